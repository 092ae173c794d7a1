"""What the text of each model producer means, as data over the one grammar."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import field, replace

from envelope_cli.errors import InputError
from envelope_cli.formula.wording import listing, shorten
from envelope_cli.records import record


@record
class Dialect:
    name: str = ""
    variable: str = ""  # the letter before a variable's number
    first: int = 0  # the number of the first input
    operators: Mapping[str, str] = field(default_factory=dict)  # call of two arguments -> the operator that it is
    helpers: tuple[str, ...] = ()  # its own functions, in terms of the plain ones
    float32_exponents: bool = False  # whether 1.5f-3 is a number
    bare_negatives: bool = False  # whether it prints a negative constant without parentheses, even before ^
    rounding_remedy: str = ""  # for a producer that prints 3 decimals by default
    fits_small_constants: bool = False  # whether it scales constants to the data, so that their first digit can be late

    def position(self, name: str) -> int | None:
        """Which input a numbered variable stands for, counted from 0."""
        match = re.fullmatch(rf"{self.variable}([0-9]{{1,9}})", name.translate(_SUBSCRIPTS)) if self.variable else None
        return int(match[1]) - self.first if match else None

    def has_function(self, name: str) -> bool:
        return name in self.operators or any(helper.startswith(f"{name}(") for helper in self.helpers)


_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
PLAIN = Dialect()
EXCEL = Dialect("excel")  # its grammar differs too, so it is rewritten as plain text first
_PYSR = Dialect(
    "pysr",
    variable="x",
    operators={"plus": "+", "sub": "-", "mult": "*", "div": "/"},
    helpers=(
        *(f"{name}_abs(x) = {name}(abs(x))" for name in ("log", "log2", "log10", "sqrt")),
        *(f"safe_{name}(x) = {name}(x)" for name in ("log", "log2", "log10", "log1p", "sqrt", "acosh")),
        "safe_pow(x, y) = x^y",
        "erfc(x) = 1 - erf(x)",
        "mod(x, y) = x - y*floor(x/y)",
        "cond(x, y) = where(x > 0, y, 0)",
        "greater(x, y) = (x > y)",
        "greater_equal(x, y) = (x >= y)",
        "less(x, y) = (x < y)",
        "less_equal(x, y) = (x <= y)",
        "logical_and(x, y) = where(x > 0, y > 0, 0)",
        "logical_or(x, y) = where(x > 0, 1, y > 0)",
    ),
    float32_exponents=True,
    bare_negatives=True,
)
DIALECTS = {
    "pysr": _PYSR,
    "julia": replace(_PYSR, name="julia", first=1),  # SymbolicRegression.jl, which PySR runs
    "operon": Dialect(
        "operon",
        variable="X",
        first=1,
        rounding_remedy="print it with get_model_string(model, precision=20)",
        fits_small_constants=True,
    ),
    "gplearn": Dialect(
        "gplearn",
        variable="X",
        operators={"add": "+", "sub": "-", "mul": "*"},
        helpers=(
            "div(a, b) = where(abs(b) > 0.001, a/b, 1)",
            "inv(b) = where(abs(b) > 0.001, 1/b, 0)",
            "log(b) = where(abs(b) > 0.001, log(abs(b)), 0)",
            "sqrt(b) = sqrt(abs(b))",
        ),
        rounding_remedy="copy the full values from the program's list of nodes",
    ),
    "excel": EXCEL,
}


def find_dialect(name: str | None) -> Dialect:
    if name and name.lower() not in DIALECTS:
        raise InputError(f"there is no dialect {shorten(name)}; choose {listing(DIALECTS, 'or')}")
    return DIALECTS[name.lower()] if name else PLAIN


def dialect_advice(name: str) -> str:
    """The remedy for an unknown name that some producer prints, else nothing."""
    knowing = [
        f"{key} (which counts from {one.variable}{one.first})" if one.position(name) is not None else key
        for key, one in DIALECTS.items()
        if one.has_function(name) or (one.position(name) is not None and (one.position(name) or 0) >= 0)
    ]
    return f"pass --dialect {listing(knowing, 'or')}, if that program printed the formula" if knowing else ""

"""C's names, types, constants and comments, and the templates that lay them out."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Iterable
from functools import cache
from math import isfinite
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from envelope_cli.errors import InputError
from envelope_cli.formula.program.formats import FLOAT32, FLOAT64, Format
from envelope_cli.formula.text.tokens import SUPERSCRIPTS
from envelope_cli.report.wording import TEMPLATES

WIDTH = 110
MAX_NAME = 40
MAX_COMMENT = 300
# Signs of formulas and units, which would change their meaning if they were dropped.
_SIGNS = str.maketrans(
    {"≤": "<=", "≥": ">=", "≠": "!=", "°": "deg", "‰": "permille", "µ": "u"}
    | dict.fromkeys("−⁻", "-")
    | dict.fromkeys("×·⋅", "*")
)
_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept const
consteval constexpr constinit const_cast continue decltype default defined delete do double dynamic_cast else enum
explicit export extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr
operator or or_eq private protected public register reinterpret_cast requires restrict return short signed sizeof static
static_assert static_cast struct switch template this thread_local throw true try typedef typeid typename typeof union
unsigned using virtual void volatile wchar_t while xor xor_eq assert errno main linux unix i386 NAN INFINITY NULL EOF
NDEBUG MAXFLOAT DECIMAL_DIG math_errhandling fpclassify isfinite isinf isnan isnormal signbit isgreater isgreaterequal
isless islessequal islessgreater isunordered"""
_MATH = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim floor
fma fmax fmin fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan
nearbyint nextafter nexttoward pow remainder remquo rint round scalbln scalbn sin sinh sqrt tan tanh tgamma trunc"""
_RESERVED = {*_KEYWORDS.split(), *(name + suffix for name in _MATH.split() for suffix in ("", "f", "l"))}
_MACRO = re.compile(
    r"(FLT|DBL|LDBL|FP|HUGE|MATH|U?INT\w*|SIZE|PTRDIFF|WCHAR|WINT|SIG|ENVCERT)_[A-Z0-9_]+"
    r"|M_(E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2)"
    r"|(u?int\w*|float|double|s?size|ptrdiff)_t"
)
# A local name may hide these functions of the C library and of POSIX, but one with linkage may not repeat them.
_LIBRARY = """abort abs atof atoi clock div drem exit exp10 finite free gamma getc index j0 j1 jn labs link malloc open
pipe pow10 printf puts raise rand random read remove rename scalb select signal signgam significand sincos sleep system
time times wait write y0 y1 yn"""
# With its folder on the include path, NAME.h would stand in for the standard header of that name.
_HEADERS = """complex ctype features fenv inttypes limits locale math setjmp stdarg stdbool stddef stdint stdio stdlib
string tgmath wchar wctype"""
LIBRARY_NAMES = {*_HEADERS.split(), *(name + suffix for name in _LIBRARY.split() for suffix in ("", "f", "l"))}


def _ascii(text: str) -> str:
    """Greek letters are spelt out, and accents are dropped."""

    def letter(found: re.Match[str]) -> str:
        words = unicodedata.name(found[0], "").split()
        if words[:1] != ["GREEK"]:
            return "" if unicodedata.combining(found[0]) else " "
        return words[-1].lower() if "SMALL" in words else words[-1].title()

    return re.sub(r"[^ -~]", letter, unicodedata.normalize("NFKD", text))


def is_free(name: str) -> bool:
    """Whether it is an identifier that neither C, nor C++, nor a header that the code includes has a use for."""
    is_plain = len(name) <= MAX_NAME and re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name)
    return bool(is_plain) and name not in _RESERVED and not _MACRO.fullmatch(name)


class Names:
    """Gives each identifier once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)
        self._counts: dict[str, int] = {}

    def new(self, wish: str) -> str:
        base = re.sub("[^A-Za-z0-9]+", "_", _ascii(wish))[: MAX_NAME - 12].strip("_")
        name = base = base if is_free(base + "_2") else f"my_{base}"
        name = name if is_free(name) else f"{name}_value"
        while name in self.taken:
            self._counts[base] = self._counts.get(base, 1) + 1
            name = f"{base}_{self._counts[base]}"
        self.taken.add(name)
        return name


def c_type(format: Format) -> str:
    if format.kind == "float" and format not in (FLOAT32, FLOAT64):
        raise InputError(f"C99 has no {format.name}; add `implementation: float32` to the spec")
    return {"float32": "float", "float64": "double", "bool": "int"}.get(format.name, f"{format.name}_t")


def suffix(format: Format) -> str:
    return "f" if format == FLOAT32 else ""


def literal(number: float, format: Format) -> str:
    """The shortest decimal that reads back as this value of the format."""
    if not isfinite(number):
        raise InputError(f"a constant is too large for {format.name}; rescale the model, or use float64")
    if format.kind != "float":
        return str(int(number))
    return str(np.dtype(format.name).type(number)) + suffix(format)


def comment(text: object) -> str:
    """Text that cannot end a comment, open one, continue a line or make a trigraph."""
    signs = re.sub(f"[{SUPERSCRIPTS}]+", r"^\g<0>", str(text)).translate(_SIGNS)
    plain = " ".join(_ascii(signs).replace("\\", "/").split())
    plain = plain if len(plain) <= MAX_COMMENT else f"{plain[:MAX_COMMENT]} ... (cut short)"
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", plain)


def _wrapped(line: str) -> str:
    if len(line) <= WIDTH or line.startswith("#"):
        return line
    margin = line[: len(line) - len(line.lstrip())]
    margin += "* " if line.lstrip().startswith("* ") else "    "
    return textwrap.fill(line, WIDTH, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES / "c"), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["comment"] = comment
    return environment


def part(macro: str, *arguments: Any) -> str:
    """One of the macros in parts.j2."""
    return str(getattr(_environment().get_template("parts.j2").module, macro)(*arguments)).rstrip()


def render(template: str, **context: Any) -> bytes:
    lines = _environment().get_template(template).render(context).splitlines()
    return ("\n".join(lines if template.endswith(".mk.j2") else map(_wrapped, lines)) + "\n").encode("ascii")

"""The number formats that a program's values have."""

from __future__ import annotations

from fractions import Fraction
from math import inf, ldexp
from typing import Literal

from envelope_cli.records import record


@record
class Format:
    name: str  # NumPy's, where it has the format
    kind: Literal["real", "float", "integer", "bool"]
    lowest: int | None = None  # the least and the greatest finite value
    highest: int | None = None
    precision: int = 0  # of a float: the bits of its significand, with the leading one

    @property
    def overflows(self) -> tuple[int, int] | None:
        """A real number converts to this format if it lies strictly between these. None if every number does."""
        if self.lowest is None or self.highest is None or self.kind == "bool":
            return None
        # Conversion to an integer truncates, and to a float it rounds to nearest: half a step up is infinite.
        reach = 1 if self.kind == "integer" else 1 << (self.highest.bit_length() - self.precision - 1)
        return self.lowest - reach, self.highest + reach


def _float(bits: int, precision: int, max_exponent: int) -> Format:
    highest = ((1 << precision) - 1) << (max_exponent + 1 - precision)
    return Format(f"float{bits}", "float", -highest, highest, precision)


REAL = Format("real", "real")  # the file names no format: the value is exact
BOOL = Format("bool", "bool", 0, 1)
FLOAT16, FLOAT32, FLOAT64 = _float(16, 11, 15), _float(32, 24, 127), _float(64, 53, 1023)
_INTEGERS = [
    Format(f"{prefix}{bits}", "integer", lowest, lowest + (1 << bits) - 1)
    for bits in (8, 16, 32, 64)
    for prefix, lowest in (("int", -(1 << (bits - 1))), ("uint", 0))
]
FORMATS = {each.name: each for each in (REAL, BOOL, FLOAT16, FLOAT32, FLOAT64, *_INTEGERS)}


def tiniest(format: Format) -> float:
    """The least positive value."""
    return 2.0 ** (3 - (format.highest or 0).bit_length() - format.precision) if format.kind == "float" else 1.0


def rounded_number(number: Fraction, format: Format) -> float:
    """To a float format's nearest value with ties to even, in one step."""
    top, bottom = abs(number.numerator), number.denominator
    exponent = top.bit_length() - bottom.bit_length()
    exponent += top << max(-exponent, 0) >= bottom << max(exponent, 0)
    limit = (format.highest or 0).bit_length()  # the exponent of the first power of two that overflows
    gap = max(exponent, 3 - limit) - format.precision  # the exponent of the spacing of the values here
    top, bottom = top << max(-gap, 0), bottom << max(gap, 0)
    steps, rest = divmod(top, bottom)
    steps += 2 * rest + (steps & 1) > bottom
    size = ldexp(steps, gap) if steps.bit_length() + gap <= limit else inf
    return -size if number.numerator < 0 else size

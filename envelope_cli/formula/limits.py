"""The limits on formulas, which keep the time and memory spent on reading them bounded."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction

from envelope_cli.errors import InputError
from envelope_cli.exact import constants
from envelope_cli.expr.graph import Node, walk

MAX_MODEL_BYTES = 8 << 20
MAX_TOKENS = 1_000_000
MAX_NESTING = 100_000
MAX_STEPS = 1_500_000
MAX_DIGITS = 1_000  # of a number as typed
MAX_TOTAL_DECADES = 20_000_000  # the exponents of all typed numbers together
MAX_DECADES = 10_000  # a constant other than 0 lies between 10 ** -this and 10 ** this
MAX_EXACT_BITS = 1 << 20  # of a fraction that arises from the constants
MAX_EXPONENT = 1_000_000

OUT_OF_RANGE = f"a constant is too large or too small: the limits are 1e-{MAX_DECADES} and 1e{MAX_DECADES}; rescale it"
TOO_LARGE = f"written out in full, the formula is larger than the limit of {MAX_STEPS:,} operations; simplify it"


def decades(value: Fraction) -> float:
    """Roughly log10 of the magnitude, and 0 for 0."""
    return math.log10(abs(value.numerator)) - math.log10(value.denominator) if value else 0.0


def _fractions(node: Node) -> tuple[Fraction, ...]:
    return (node.data,) if node.op == "const" else (node.data[0], *node.data[1]) if node.op == "sum" else ()


def _bits(value: Fraction) -> int:
    numerator, denominator = value.as_integer_ratio()
    return (abs(numerator) | denominator).bit_length()


def size(*roots: Node) -> int:
    return sum(1 + len(node.args) for node in walk(*roots))


class Budget:
    """Counts the work of building one file's expressions. It depends on the text alone, never on the machine."""

    def __init__(self) -> None:
        self.steps_left = MAX_STEPS

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise InputError(TOO_LARGE)

    def before_sum(self, terms: Iterable[Node]) -> None:
        denominators = {part.denominator for term in terms for part in _fractions(term)}
        self._spend_bits(sum(denominator.bit_length() for denominator in denominators))

    def before_product(self, factors: Iterable[Node]) -> None:
        self._spend_bits(sum(_bits(_fractions(factor)[-1]) for factor in factors if factor.op in ("const", "sum")))

    def before_power(self, base: Node, exponent: Node) -> None:
        if exponent.free or base.free:
            self.spend(0 if exponent.free else 4 * size(exponent))
        elif Fraction(abs(decades(self._magnitude(base)))) * self._magnitude(exponent) > MAX_DECADES:
            raise InputError(OUT_OF_RANGE)

    def built(self, node: Node) -> None:
        self.spend(1 + len(node.args))
        if node.op not in ("const", "sum", "product"):
            return
        for part in _fractions(node):
            if (bits := _bits(part)) > 256:
                self._spend_bits(bits)
                if abs(decades(part)) > MAX_DECADES:
                    raise InputError(OUT_OF_RANGE)
        power = node.args[0] if node.op == "sum" and len(node.args) == 1 else node
        if power.op == "product":
            for exponent in power.data:
                self._spend_bits(_bits(exponent))
                if abs(exponent.numerator) > MAX_EXPONENT * exponent.denominator:
                    raise InputError(f"an exponent is larger than the limit of {MAX_EXPONENT:,}; use exp and log")
            factors = () if power.free else zip(power.args, power.data, strict=True)
            if abs(sum(decades(self._magnitude(base)) * exponent for base, exponent in factors)) > MAX_DECADES:
                raise InputError(OUT_OF_RANGE)

    def _magnitude(self, constant: Node) -> Fraction:
        """An upper bound, or 0 if there is none: the kernel then reports the constant as undefined or undecided."""
        self.spend(4 * size(constant))
        try:
            return max(map(abs, constants.bounds(constant)))
        except constants.Unknown:
            return Fraction(0)

    def _spend_bits(self, bits: int) -> None:
        if bits > MAX_EXACT_BITS:
            raise InputError("the constants combine to a fraction past the limit of 300,000 digits; round them")
        self.spend(bits // 256 + bits * bits // 4_000_000)  # a greatest common divisor takes quadratic time

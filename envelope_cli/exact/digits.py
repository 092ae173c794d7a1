"""Constants as decimal text."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction

from envelope_cli.exact.constants import Unknown, bounds, enclosure
from envelope_cli.expr.graph import Node

EXACT_DIGITS = 400
UNKNOWN = "?"


def rounded(value: Fraction, digits: int, rounding: str = ROUND_HALF_EVEN) -> Decimal:
    """To this many significant digits."""
    context = Context(prec=digits, rounding=rounding, Emin=-(10**9), Emax=10**9)
    return context.divide(Decimal(value.numerator), Decimal(value.denominator)).normalize(context)


def text(value: Decimal) -> str:
    """Plain for everyday sizes, and otherwise with an exponent."""
    return f"{value:f}" if -6 < value.adjusted() < 12 else f"{value:e}".replace("e+", "e")


def exact_text(node: Node) -> str | None:
    """The decimal that equals the node, if it has a short one."""
    if node.op != "const":
        return None
    value = rounded(node.data, EXACT_DIGITS)
    return text(value) if Fraction(value) == node.data else None


def show(node: Node, digits: int = 5) -> str:
    """To the nearest number of this many significant digits."""
    try:
        if node.op == "const":
            return text(rounded(node.data, digits))
        value = enclosure(node, 4 * digits + 16)
    except Unknown:
        return UNKNOWN
    if value.contains(0):
        return "0" if value.rad() < 1e-100 else UNKNOWN
    spelt = value.mid().str(digits + 4, radius=False)
    if not 2.0**-1000 < abs(value) < 2.0**1000:
        return value.mid().str(digits, radius=False).replace("e+", "e")
    return text(rounded(Fraction(spelt), digits))


def outward(node: Node, width: Fraction) -> tuple[str, str]:
    """Decimals that enclose the node, equal if possible, else with at least 14 digits and about `width` apart."""
    if spelt := exact_text(node):
        return spelt, spelt
    digits = 14
    while True:
        low, high = bounds(node, 4 * digits + 16)
        ends = rounded(low, digits, ROUND_FLOOR), rounded(high, digits, ROUND_CEILING)
        if Fraction(ends[1]) - Fraction(ends[0]) <= width or not width or digits > EXACT_DIGITS:
            return text(ends[0]), text(ends[1])
        digits += 4 + digits // 4


def short_between(low: Fraction, high: Fraction) -> Fraction:
    """A decimal in [low, high] with few digits, near the middle."""
    if low <= 0 <= high:
        return Fraction(0)
    middle, digits = (low + high) / 2, 1
    while low < high and not low <= Fraction(rounded(middle, digits)) <= high:
        digits += 1 + digits // 16
    return Fraction(rounded(middle, digits)) if low < high else low

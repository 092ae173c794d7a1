"""What the kernel concludes, as plain data: verdicts, causes, points and enclosed values. It holds no wording."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from itertools import combinations
from typing import Literal, NamedTuple, TypeAlias

from envelope_cli.exact.constants import Gap, Unknown, enclosure
from envelope_cli.exact.digits import rounded, text
from envelope_cli.expr.graph import Node
from envelope_cli.records import record

Bounds: TypeAlias = tuple[str, str]  # the ends of an enclosure, as decimals rounded outward
Box: TypeAlias = dict[str, Bounds]  # by input

DIGITS, TIE_DIGITS = 17, 50
MAX_EXPONENT = 10**15


class Amount(NamedTuple):
    """An exact constant, before it is enclosed as a `Value`."""

    node: Node | None  # None if it could not be evaluated
    unit: str = ""
    of: str = ""
    at: tuple[str, ...] = ()


@record
class Value:
    bounds: Bounds | None  # None if it cannot be evaluated or written down
    unit: str = ""
    of: str = ""  # the term as typed; empty for a plain number
    at: tuple[str, ...] = ()  # the named points that the term is taken at


@record
class Finding:
    """The verdict on definedness, on a named point or on a clause. The cause fixes the keys of the mappings."""

    verdict: Literal["proved", "refuted", "undecided"]
    cause: str  # a stable tag
    witness: tuple[Box, ...] = ()
    marks: tuple[Box, ...] = ()  # the tightest point, the points counted, a failing slice, or where the search stopped
    margin: Bounds | None = None  # of a proved inequality: encloses the least distance between its sides
    margin_unit: str = ""
    values: dict[str, Value] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)  # tags, and text that the readers attached to the terms
    parts: tuple[Finding, ...] = ()  # such as the links of a chain


def enclose(node: Node, digits: int = DIGITS) -> Bounds:
    """Both ends are equal if the constant is a decimal of so many digits. Raises Unknown."""
    if node.op == "const":
        low = high = node.data
        exponent = 0
    else:
        middle, radius, exponent = map(int, enclosure(node, 4 * digits + 16).mid_rad_10exp(digits + 8))
        low, high = Fraction(middle - radius), Fraction(middle + radius)
    if abs(exponent) > MAX_EXPONENT:
        raise Gap("constant_too_large")
    scale = Context(prec=digits, Emin=MIN_EMIN, Emax=MAX_EMAX)  # scaling is exact, since the digits fit
    ends = rounded(low, digits, ROUND_FLOOR), rounded(high, digits, ROUND_CEILING)
    first, last = (text(scale.normalize(scale.scaleb(end, exponent))) for end in ends)
    return first, last


def enclose_all(amounts: Mapping[str, Amount]) -> dict[str, Value]:
    """With more digits if two constants that may differ would otherwise overlap."""
    nodes = {amount.node for amount in amounts.values() if amount.node is not None}
    found: dict[Node | None, Bounds] = {}
    for digits in (DIGITS, TIE_DIGITS):
        for node in nodes:
            try:
                found[node] = enclose(node, digits)
            except Unknown:
                continue
        if not any(_overlap(*pair) for pair in combinations(found.values(), 2)):
            break
    return {role: Value(found.get(each.node), each.unit, each.of, each.at) for role, each in amounts.items()}


def _overlap(first: Bounds, second: Bounds) -> bool:
    return Decimal(first[0]) <= Decimal(second[1]) and Decimal(second[0]) <= Decimal(first[1])

"""The evaluations of a `trees` node, as the table of operations takes them."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb

from envelope_cli.expr.forest import LARGEST, Floats, Forest, nearest
from envelope_cli.expr.graph import Node, const
from envelope_cli.expr.rationals import to_fmpq


def _rounded(end: arb) -> float:
    """`nearest`, for an exact or infinite Arb number."""
    if not abs(end) < arb(2) ** 1024:
        return LARGEST if end > 0 else -LARGEST
    if abs(end) < arb(2) ** -1100:
        return 0.0
    mantissa, exponent = map(int, end.man_exp())
    return nearest(mantissa * Fraction(2) ** exponent)


def _floats(ends: list[Any]) -> Floats:
    found = np.array(ends).reshape(len(ends), -1)
    return np.asarray(np.frompyfunc(_rounded, 1, 1)(found) if found.dtype == object else found, float)


def exact(sign: Callable[[Node], int], forest: Forest, *operands: Node) -> Node:
    def rounded(index: int) -> float:
        return forest.representative(index, lambda place: sign(operands[index] - place))

    point = [rounded(index) for index in range(forest.width)]
    return const(forest.exact_least(point, point))


def ball(forest: Forest, *operands: arb) -> arb:
    low, high = [_rounded(each.lower()) for each in operands], [_rounded(each.upper()) for each in operands]
    least = forest.exact_least(low, high)
    most = least if low == high else -forest.negated.exact_least(low, high)
    return arb(to_fmpq(least)) if least == most else arb(to_fmpq(least)).union(arb(to_fmpq(most)))


def interval(forest: Forest, *operands: Any) -> tuple[Any, None]:
    low, high = _floats([each.low for each in operands]), _floats([each.high for each in operands])
    # The enclosure of an operand that is nowhere defined may be empty, and then any value will do.
    high = np.maximum(low, high)
    first = operands[0]
    ends = (each.reshape(first.low.shape) for each in (forest.least(low, high), -forest.negated.least(low, high)))
    return first.between(*ends, first.arithmetic), None


def estimate(forest: Forest, *operands: Floats) -> Floats:
    points = _floats(list(operands))
    finite = np.nan_to_num(points)
    return np.where(np.isnan(points).any(axis=0), np.nan, forest.least(finite, finite)).reshape(operands[0].shape)

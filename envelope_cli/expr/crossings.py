"""Implicit functions: where a test function of one input passes through 0, as a function of other variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from envelope_cli.expr.graph import Node, const, make, substitute, total
from envelope_cli.expr.term import GT, LT, Condition, Fact

CROSSINGS = ("crossing", "rough_crossing")
HALVINGS = 60  # of the range, for a box in which Krawczyk's test finds the zero


class Crossing(NamedTuple):
    """The data of a `crossing` node, whose arguments are the values of `variables`.

    Only the rule `slice-point/crossing` makes one, and no certificate can. That rule first proves this: for arguments
    in `box` and the input from `low` to `high`, the test is analytic, and its slope is positive at each of its zeros.
    The node is defined inside the box, where the test is negative at `low` and positive at `high`. It then has exactly
    one zero, which is the value. By the implicit function theorem, that is analytic in the arguments.

    For a `rough_crossing`, the rule `slice-point/monotone` proves only that the test is strictly increasing along the
    input. That node is defined inside the box. Its value is the place before which the test is negative and after which
    it is positive, which may be an end. Nothing is known of its continuity.
    """

    test: Node
    input: str
    variables: tuple[str, ...]
    slopes: tuple[Node, ...]  # of the test: along the input, and then along each variable
    low: Node
    high: Node
    box: tuple[tuple[Fraction, Fraction], ...]  # its ends are binary64 numbers

    def at(self, expr: Node, place: Node, args: Sequence[Node]) -> Node:
        return substitute(expr, {self.input: place, **dict(zip(self.variables, args, strict=True))})


def in_box(node: Node) -> list[Condition]:
    ends = zip(node.args, node.data.box, strict=True)
    return [Condition(Fact(margin, GT)) for arg, (low, high) in ends for margin in (arg - low, high - arg)]


def domain(node: Node) -> list[Condition]:
    data, args = node.data, node.args
    ends = [Fact(data.at(data.test, data.low, args), LT), Fact(data.at(data.test, data.high, args), GT)]
    return [*in_box(node), *map(Condition, ends)]


def chain_rule(node: Node, slopes: Sequence[Node], name: str) -> Node:
    """The test stays 0 as the arguments move."""
    data: Crossing = node.data
    own, *others = (data.at(slope, node, node.args) for slope in data.slopes)
    return -total(other * slope for other, slope in zip(others, slopes, strict=True)) / own


def exact(sign: Callable[[Node], int], data: Crossing, *args: Node) -> Node:
    """A `zero` node, whose box lies between `low` and `high`."""
    test = substitute(data.test, dict(zip(data.variables, args, strict=True)))

    def side(place: Fraction) -> int:
        if sign(const(place) - data.low) <= 0:
            return -1
        return 1 if sign(const(place) - data.high) >= 0 else sign(substitute(test, {data.input: const(place)}))

    reach = Fraction(1)
    while sign(data.low + reach) < 0 or sign(data.high - reach) > 0:
        reach *= 2
    low, high, halvings = -reach, reach, 0
    while halvings < HALVINGS:
        found = side(middle := (low + high) / 2)
        if not found:
            return const(middle)
        low, high = (middle, high) if found < 0 else (low, middle)
        halvings += sign(const(low) - data.low) >= 0 >= sign(const(high) - data.high)
    return make("zero", (), ((test,), (data.input,), ((low, high),), 0))

"""A bracket around the infimum of an expression on a region."""

from fractions import Fraction
from typing import NamedTuple

from envelope_cli.exact.constants import Point
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import Node
from envelope_cli.expr.term import GE
from envelope_cli.kernel.proof.goals import require
from envelope_cli.kernel.proof.parameters import constant, point_in
from envelope_cli.kernel.proof.prover import Goal, Prover, Refused
from envelope_cli.records import record

SHARE_OF_SPREAD = Fraction(1, 1000)  # the width of a measure's bracket, unless it gives one


class Bracket(NamedTuple):
    """The infimum is at least `low`, and at most the value at `point`."""

    low: Node
    point: Point
    far: Point | None = None  # another point of the region, whose value shows how far the values spread


@record
class Infimum(Goal[Bracket], tag="infimum"):
    """The asker has shown that the expression is defined on the region, and at least any `known_low` there."""

    expr: Node
    region: Region
    known_low: Node | None
    within: Node | None = None  # the width that the asker would like


@Infimum.rule("bracket")
def _bracket(prover: Prover, goal: Infimum, point: Point, low: Node | None = None, far: Point | None = None) -> Bracket:
    """Premises: the points lie in the region, and the expression is at least `low` on all of it, if that is given.

    Conclusion: the infimum lies between `low`, or else the known bound, and the value at the point. The infimum is the
    greatest lower bound, and is no greater than any value.
    """
    member = point_in(goal.region, point)
    other = None if far is None else point_in(goal.region, far)
    if low is None:
        if goal.known_low is None:
            raise Refused("lower-bound")
        return Bracket(goal.known_low, member, other)
    require(prover, goal.expr - constant(low), GE, goal.region, "lower-bound")
    return Bracket(constant(low), member, other)

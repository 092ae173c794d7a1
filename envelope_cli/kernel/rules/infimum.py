"""A bracket around the infimum of an expression on a region."""

from dataclasses import dataclass
from typing import NamedTuple

from envelope_cli.exact.constants import Point
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import Node
from envelope_cli.expr.term import GE
from envelope_cli.kernel.proof.goals import require
from envelope_cli.kernel.proof.parameters import constant, point_in
from envelope_cli.kernel.proof.prover import Goal, Prover


class Bracket(NamedTuple):
    """The infimum is at least `low`, and at most the value at `point`."""

    low: Node
    point: Point


@dataclass(frozen=True)
class Infimum(Goal[Bracket], tag="infimum"):
    """The asker has shown that the expression is defined on the region, and at least `known_low` there."""

    expr: Node
    region: Region
    known_low: Node


@Infimum.rule("bracket")
def _bracket(prover: Prover, goal: Infimum, point: Point, low: Node | None = None) -> Bracket:
    """Premises: the point lies in the region, and the expression is at least `low` on all of it, if that is given.

    Conclusion: the infimum lies between `low`, or else the known bound, and the value at the point. The infimum is the
    greatest lower bound, and is no greater than any value.
    """
    member = point_in(goal.region, point)
    if low is None:
        return Bracket(goal.known_low, member)
    require(prover, goal.expr - constant(low), GE, goal.region, "lower-bound")
    return Bracket(constant(low), member)

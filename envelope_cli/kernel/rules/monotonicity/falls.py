"""Monotonicity up to a tolerance: how far an expression falls between two points of a segment along one input."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from envelope_cli.exact.constants import Point, compare, value_at
from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ZERO, Node, substitute, var
from envelope_cli.expr.term import EQ, GE, LE, LT, Fact
from envelope_cli.kernel.proof.goals import Monotonicity, is_total, require
from envelope_cli.kernel.proof.parameters import Side, labelled
from envelope_cli.kernel.proof.prover import Goal, Prover, Refused, need
from envelope_cli.kernel.rules.lines.shape import Shape
from envelope_cli.kernel.rules.monotonicity.monotone import on_segment, where_slope_decides
from envelope_cli.kernel.rules.smoothness.continuity import is_continuous, shapes
from envelope_cli.kernel.rules.smoothness.steps import Sized
from envelope_cli.records import record


@record
class Falls(Goal[Sized], tag="falls"):
    """The expression is defined on the region, and between no two points of a segment falls by more than the tolerance.

    The tolerance is not negative.
    """

    expr: Node
    name: str
    tolerance: Node
    region: Region

    @property
    def later(self) -> str:
        """The variable for the second point of a pair. No input has such a name."""
        return f"{self.name}'"


class Turn(NamedTuple):
    """The value at a place (side 0), or its limit from the left (-1) or the right (1)."""

    value: Node
    place: Node
    side: int


def _turns(shape: Shape) -> Iterator[Turn]:
    """The values and limits at the ends of the monotone gaps, in order."""
    members, jumps = set(shape.members()), set(shape.jumps)

    def at_break(index: int) -> Iterator[Turn]:
        place = shape.breaks[index]
        for side in (-1, 0, 1):
            if not side and index in members:
                yield Turn(shape.value(place), place, 0)
            elif side in shape.sides(index) and (index in jumps or index not in members):
                if not isinstance(limit := shape.limit(index, side), Node):
                    raise Refused("limits-finite")
                yield Turn(limit, place, side)

    index = 0
    yield from at_break(0)
    for gap in shape.gaps(1):
        if gap.high is shape.breaks[index + 1]:
            yield from at_break(index := index + 1)
        else:
            yield Turn(shape.value(gap.high), gap.high, 0)


def deepest_fall(prover: Prover, goal: Falls) -> tuple[Node, tuple[Turn, ...]]:
    """In one input: the supremum of the falls, and the turns that it lies between, unless it is 0."""
    depth, ends = ZERO, tuple[Turn, ...]()
    for shape in shapes(prover, goal.expr, goal.name, goal.region):
        peak = None
        for turn in _turns(shape):
            if peak is None or compare(turn.value, peak.value) >= 0:
                peak = turn
            elif compare(peak.value - turn.value, depth) > 0:
                depth, ends = peak.value - turn.value, (peak, turn)
    return depth, ends


@Falls.rule("line")
def _line(prover: Prover, goal: Falls) -> Sized:
    """A piecewise monotone function falls furthest between the ends of its pieces.

    Premises: in one input, the expression is defined, and its slope has a sign chart on each analytic piece. Of the
    values and limits at the ends of the gaps, none exceeds a later one by more than the tolerance.
    Conclusion: the goal holds.
    """
    depth, _ = deepest_fall(prover, goal)
    need(compare(depth, goal.tolerance) <= 0, "fall-allowed")
    return Sized(True, size=depth)


@Falls.rule("none")
def _none(prover: Prover, goal: Falls) -> Sized:
    """Premise: the expression is increasing.

    Conclusion: it never falls.
    """
    need(prover.proves(Monotonicity(goal.expr, goal.name, False, goal.region)), "increasing")
    return Sized(True, size=ZERO)


@Falls.rule("pair")
def _pair(prover: Prover, goal: Falls, point: Point, places: tuple[Node, Node]) -> Sized:
    """A counterexample to the definition.

    Premises: on the line through the point, the two places are in order and lie on one segment. The value at the first
    exceeds that at the second by more than the tolerance.
    Conclusion: the goal fails.
    """
    need(goal.name in goal.region.free, "input-free")
    first, second = on_segment(prover, goal.region, goal.name, point, places)
    fall = value_at(goal.expr, first) - value_at(goal.expr, second)
    need(compare(fall, goal.tolerance) > 0, "fall-too-deep")
    return Sized(False, (first, second), size=fall)


def pairs(goal: Falls, *, falling: bool) -> tuple[Node, Region]:
    """The tolerance less the fall, and the pairs of the region's points that lie in order on a line."""
    region, moved = goal.region, {goal.name: var(goal.later)}
    facts = [*region.facts, *([Fact(derivative(goal.expr, goal.name), LT)] if falling else [])]
    spans = (*region.spans, region.span(goal.name)._replace(name=goal.later))
    in_order = Fact(var(goal.later) - var(goal.name), GE)
    both = Region(spans, (), region.empty).given(*facts, *(fact.at(moved) for fact in facts), in_order)
    return goal.tolerance - goal.expr + substitute(goal.expr, moved), both


@Falls.rule("pairs")
def _pairs(prover: Prover, goal: Falls, falling: bool = False) -> Sized:
    """The definition, with the second point's place as one more input.

    Premises: the expression is defined, and the fall is allowed for each pair in order on a line. With `falling`, only
    pairs count at both of which the slope is negative. The expression must then be continuous, and have its formal
    slope at all but isolated points of each segment.
    Conclusion: the goal holds. For `falling`, take a fall from a to b that is too deep. Just after the last point with
    the value of a, and just before the next with that of b, the mean value theorem gives points of negative slope. By
    continuity, the fall between them is too deep as well.
    """
    need(is_total(prover, goal.expr, goal.region), "defined")
    if falling:
        where_slope_decides(prover, goal.expr, goal.name, goal.region, weak=False)
    slack, both = pairs(goal, falling=falling)
    require(prover, slack, GE, both, "fall-allowed")
    return Sized(True)


@Falls.rule("switch")
def _switch(prover: Prover, goal: Falls, node: str, direction: Side, share: Fraction) -> Sized:
    """A fall across a switching surface is the sum of a fall before it, a step, and a fall after it.

    Premises: the expression is defined. If the guard does not mention the input, the goal holds for each branch where
    it is taken. Otherwise `direction * guard` is continuous and strictly increasing, so a segment meets the surface
    at most once. Up to the surface, the branch on each side falls by at most this `share` of the tolerance. On it, no
    branch exceeds a later one by more than the rest.
    Conclusion: the goal holds.
    """
    expr, name, region = goal.expr, goal.name, goal.region
    guard = labelled(structure.guards(expr), node)
    need(is_total(prover, expr, region), "defined")
    if name not in guard.free:
        for branch, signs in structure.alternatives(expr, guard).items():
            need(prover.proves(replace(goal, expr=branch, region=region.given(Fact(guard, signs)))), "branch-rises")
        return Sized(True)
    need(0 <= share <= Fraction(1, 2), "share-in-range")
    rising, each = guard * direction, goal.tolerance * share
    need(is_continuous(prover, guard, region), "guard-continuous")
    need(prover.proves(Monotonicity(rising, name, True, region)), "guard-monotone")
    before, on, after = (structure.assuming(expr, guard, side * direction) for side in (-1, 0, 1))
    for branch, signs in ((before, LE), (after, GE)):
        need(prover.proves(Falls(branch, name, each, region.given(Fact(rising, signs)))), "branch-rises")
    for fall in (before - on, on - after, before - after):
        require(prover, goal.tolerance - 2 * each - fall, GE, region.given(Fact(guard, EQ)), "step-allowed")
    return Sized(True)

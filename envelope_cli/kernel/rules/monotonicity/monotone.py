"""The rules for monotonicity and convexity along one input. A *segment* is parallel to it, and lies in the region."""

from collections.abc import Sequence
from itertools import pairwise

from envelope_cli.exact.constants import Point, compare, sign, value_at
from envelope_cli.exact.region import Region, between
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, substitute
from envelope_cli.expr.term import EQ, GE, GT, LE, NE, Fact
from envelope_cli.kernel.proof.goals import Convexity, Monotonicity, all_hold, is_empty, is_total, require
from envelope_cli.kernel.proof.parameters import Side, constant, labelled, point_in
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, need, refuted
from envelope_cli.kernel.rules.boxes.cover import MAX_ORDER
from envelope_cli.kernel.rules.lines.shape import Shape
from envelope_cli.kernel.rules.lines.sign_chart import derivatives
from envelope_cli.kernel.rules.smoothness.continuity import has_thin_edges, is_analytic, is_continuous, shapes


def on_segment(prover: Prover, region: Region, name: str, through: Point, places: Sequence[Node]) -> list[Point]:
    """The points at these places on the line through a point, if they are in order and lie on one segment."""
    places = [constant(place) for place in places]
    need(all(compare(*pair) < 0 for pair in pairwise(places)), "places-in-order")
    points = [point_in(region, {**through, name: place}) for place in places]
    others = {other: value for other, value in points[0].items() if other != name}
    segment = Region(region.spans).at(others).within(name, places[0], places[-1])
    for fact in region.facts:
        need(all_hold(prover, structure.conditions(fact.expr, structure.domain), segment), "facts-defined-on-segment")
        require(prover, *fact, segment, "segment-in-region")
    return points


def is_above_chord(places: Sequence[Node], values: Sequence[Node]) -> bool:
    (a, b, c), (at_a, at_b, at_c) = places, values
    return sign((at_b - at_a) * (c - b) - (at_c - at_b) * (b - a)) > 0


@Monotonicity.rule("pair")
def _pair(prover: Prover, goal: Monotonicity, point: Point, places: tuple[Node, Node]) -> Outcome:
    """A counterexample to the definition.

    Premises: on the line through the point, the two places are in order and lie on one segment. The value at the first
    is greater than at the second, or is equal to it and the goal is strict.
    Conclusion: the expression is not increasing.
    """
    need(goal.name in goal.region.free, "input-free")
    first, second = on_segment(prover, goal.region, goal.name, point, places)
    fall = compare(value_at(goal.expr, first), value_at(goal.expr, second))
    need(fall > 0 or (goal.strict and fall == 0), "values-out-of-order")
    return refuted(first, second)


@Convexity.rule("triple")
def _triple(prover: Prover, goal: Convexity, point: Point, places: tuple[Node, Node, Node]) -> Outcome:
    """A counterexample to the definition.

    Premises: on the line through the point, the three places are in order and lie on one segment. The middle value
    lies above the chord between the other two.
    Conclusion: the expression is not convex.
    """
    need(goal.name in goal.region.free, "input-free")
    points = on_segment(prover, goal.region, goal.name, point, places)
    values = [value_at(goal.expr, each) for each in points]
    need(is_above_chord([each[goal.name] for each in points], values), "above-chord")
    return refuted(*points)


def _refuted_at(goal: Monotonicity | Convexity, *places: Node) -> Outcome:
    return refuted(*(goal.region.member({goal.name: place}) for place in places))


def falling_breaks(shape: Shape) -> list[int]:
    """The breaks where the value is below the limit from the left, or above the limit from the right."""
    return [index for index in shape.jumps if any(shape.excess(index, side) == -side for side in shape.sides(index))]


def concave_breaks(shape: Shape) -> list[int]:
    """The inner jumps and the ends whose value is below the limit, or else the kinks where the slope falls."""
    sides = {index: shape.sides(index) for index in shape.jumps}
    jumps = [index for index, own in sides.items() if len(own) == 2 or shape.excess(index, own[0]) > 0]
    return jumps or [index for index in range(1, len(shape.spans)) if shape.kink(index) < 0]


@Monotonicity.rule("line")
def _increasing_on_line(prover: Prover, goal: Monotonicity) -> Outcome:
    """The mean value theorem on each analytic piece, in one input.

    Premises: the expression is defined, its slope has a sign chart on each piece, and no jump goes down.
    Conclusion: it is increasing, unless the slope is negative on some gap of a chart, or is 0 there and the goal is
    strict. Any two points of that gap then refute it.
    """
    for shape in shapes(prover, goal.expr, goal.name, goal.region):
        for low, high, slope in shape.gaps(1):
            if slope < 0 or (slope == 0 and goal.strict):
                middle = between(low, high)
                return _refuted_at(goal, between(low, middle), between(middle, high))
        need(not falling_breaks(shape), "jumps-go-up")
    return PROVED


@Convexity.rule("line")
def _convex_on_line(prover: Prover, goal: Convexity) -> Outcome:
    """The second-derivative test on each analytic piece, in one input.

    Premises: the expression is defined, and its second derivative has a sign chart on each piece. It is continuous
    inside each interval of the region and not below its limits at the ends, and its slope falls at no kink.
    Conclusion: it is convex, unless the second derivative is negative on some gap of a chart. Any three points of that
    gap then refute it.
    """
    for shape in shapes(prover, goal.expr, goal.name, goal.region):
        for low, high, curvature in shape.gaps(2):
            if curvature < 0:
                middle = between(low, high)
                return _refuted_at(goal, between(low, middle), middle, between(middle, high))
        need(not concave_breaks(shape), "breaks-bend-up")
    return PROVED


def where_slope_decides(prover: Prover, expr: Node, name: str, region: Region, *, weak: bool, order: int = 1) -> Region:
    """The region, if the expression is continuous and its formal slope is true at all but isolated points of a segment.

    For a `weak` inequality the interior of a plain box will do, since continuity extends it to the faces. For any
    other, the derivatives up to the `order` are true as well.
    """
    need(is_continuous(prover, expr, region), "continuous")
    if has_thin_edges(prover, expr, name, region, order):
        return region
    interior = region.opened(region.free)
    need(weak and not region.facts and has_thin_edges(prover, expr, name, interior), "slope-exists")
    return interior


@Monotonicity.rule("slope")
def _slope(
    prover: Prover, goal: Monotonicity, positive: bool = False, open: bool = False, order: int | None = None
) -> Outcome:
    """The mean value theorem: a continuous function rises if its slope is not negative at all but isolated points.

    Premises: the expression is continuous, and has its formal slope at all but isolated points of each segment. That
    slope is not negative, or is `positive`; with `open`, the two faces across the input are left out. A strict goal
    needs one of three things, each of which rules out a level stretch:
    - The slope is `positive`.
    - The derivative of this `order` is not 0 where the slope is 0. On a level stretch every derivative would be 0.
    - Each line meets the region in its full length or not at all, the expression is analytic inside it, and is greater
      at the high end than at the low end. By the identity theorem, one level stretch would make it level throughout.
    Conclusion: the expression is increasing.
    """
    expr, name = goal.expr, goal.name
    need(order is None or 2 <= order <= MAX_ORDER, "order-in-range")
    region = where_slope_decides(prover, expr, name, goal.region, weak=not goal.strict, order=order or 1)
    slope = derivative(expr, name)
    require(prover, slope, GT if positive else GE, region.opened([name]) if open else region, "sign-of-slope")
    if not goal.strict or positive:
        return PROVED
    if order is not None:
        level = region.opened([name]).given(Fact(slope, EQ))
        require(prover, derivatives(expr, name, order)[-1], NE, level, "higher-derivative-not-zero")
    else:
        need(region == region.ignoring(name), "whole-lines")
        need(is_analytic(prover, expr, [name], region.opened([name])), "analytic")
        _, low, high = region.span(name)
        require(prover, substitute(expr, {name: high}) - substitute(expr, {name: low}), GT, region, "ends-differ")
    return PROVED


@Monotonicity.rule("level")
def _level(prover: Prover, goal: Monotonicity) -> Outcome:
    """There is nothing to compare.

    Premises: the expression is defined. The input is fixed, or the region is empty, or the goal is not strict and the
    expression does not mention the input.
    Conclusion: the expression is increasing.
    """
    unchanging = goal.name not in goal.expr.free and not goal.strict
    need(unchanging or goal.name not in goal.region.free or is_empty(prover, goal.region), "nothing-changes")
    need(is_total(prover, goal.expr, goal.region), "defined")
    return PROVED


@Monotonicity.rule("switch")
def _switch(prover: Prover, goal: Monotonicity, node: str, direction: Side) -> Outcome:
    """Join increasing pieces across a switching surface, which is where a guard is 0.

    Premises: the expression is defined. If the guard does not mention the input, each segment keeps to one branch, and
    each branch is increasing where it is taken. Otherwise `direction * guard` is continuous and increasing, so that it
    cuts a segment into the parts before, on and after the surface. The branches before and after are increasing up to
    the surface. So is the branch on it, unless a segment meets the surface at one point only. On the surface, the
    three branches are in rising order.
    Conclusion: the expression is increasing.
    """
    expr, name, strict, region = goal.expr, goal.name, goal.strict, goal.region
    guard = labelled(structure.guards(expr), node)
    need(is_total(prover, expr, region), "defined")
    if name not in guard.free:
        for branch, signs in structure.alternatives(expr, guard).items():
            need(prover.proves(Monotonicity(branch, name, strict, region.given(Fact(guard, signs)))), "branch-rises")
        return PROVED
    rising = guard * direction
    need(is_continuous(prover, guard, region), "guard-continuous")
    need(prover.proves(Monotonicity(rising, name, False, region)), "guard-monotone")
    before, on, after = (structure.assuming(expr, guard, side * direction) for side in (-1, 0, 1))
    for branch, signs in ((before, LE), (after, GE)):
        need(prover.proves(Monotonicity(branch, name, strict, region.given(Fact(rising, signs)))), "branch-rises")
    surface = region.given(Fact(guard, EQ))
    if on not in (before, after) and not prover.proves(Monotonicity(rising, name, True, region)):
        need(prover.proves(Monotonicity(on, name, strict, surface)), "rises-on-surface")
    require(prover, on - before, GE, surface, "step-onto-surface")
    require(prover, after - on, GE, surface, "step-off-surface")
    return PROVED


@Convexity.rule("slope")
def _rising_slope(prover: Prover, goal: Convexity) -> Outcome:
    """A continuous function whose slope is increasing is convex.

    Premises: the expression is continuous, and has its formal slope at all but isolated points of each segment. That
    slope is increasing on the region, or, if it is not shown to be defined on the faces, inside them.
    Conclusion: the expression is convex. Continuity extends that to the faces.
    """
    region = where_slope_decides(prover, goal.expr, goal.name, goal.region, weak=True)
    slope = derivative(goal.expr, goal.name)
    if not is_total(prover, slope, region):
        region = region.opened([goal.name] if region.facts else region.free)
    need(prover.proves(Monotonicity(slope, goal.name, False, region)), "slope-rises")
    return PROVED

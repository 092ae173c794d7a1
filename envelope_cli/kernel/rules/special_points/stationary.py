"""Stationary points and global minima in several inputs."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from envelope_cli.exact.constants import Point, compare, satisfies, sign, value_at
from envelope_cli.exact.region import Region, Span
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ONE, ZERO, Node, substitute, total, var
from envelope_cli.expr.logic import is_literal
from envelope_cli.expr.term import ANY, GE, GT, NE, Fact
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.enclosure.inertia import UNSURE, positive_eigenvalues
from envelope_cli.kernel.proof.goals import Least, Stationary, all_hold, is_total, require, shows
from envelope_cli.kernel.proof.parameters import constant, paired, point_in
from envelope_cli.kernel.proof.prover import Outcome, Prover, need, refuted
from envelope_cli.kernel.proof.tree import Subdivision
from envelope_cli.kernel.rules.boxes.cover import REPLAY, covered_but_for_holes, hole_ends, inside
from envelope_cli.kernel.rules.lines.piecewise import sign_line
from envelope_cli.kernel.rules.smoothness.continuity import is_analytic, is_continuous

Kind: TypeAlias = Literal["minima", "maxima", "saddles"]

NEARBY = Fraction(1, 10**6)  # of the way to a hole's faces


class CriticalPoint(NamedTuple):
    """The kind and the rays are read only where the Hessian does not tell the kind."""

    point: Point
    kind: Kind | None = None
    rays: Sequence[Point] = ()  # for a saddle, a direction in which the expression rises, and one in which it falls


def nonzero_slopes(expr: Node, region: Region) -> tuple[Fact, ...]:
    """Where the one-sided slopes along some input share a sign, there is no extremum and no stationary point."""
    return tuple(Fact(derivative(expr, name, both_sides=True), NE) for name in region.free)


def _punctured(region: Region, point: Point) -> list[Region]:
    """Regions that together cover all of this one but the point."""
    return [region.given(Fact(var(name) - point[name], NE)) for name in region.free]


def _is_interior(prover: Prover, region: Region, point: Point, hole: Sequence[Span]) -> bool:
    """For a point strictly inside its hole, and facts that are continuous or about the data.

    A fact that is 0 at the point marks the boundary only if it changes sign there. One that is joined from others, or
    is about the data, may instead be shown to hold on a small box around the point.
    """
    if not region.opened(region.free).contains(point):
        return False
    around = Region(region.spans)
    for name, low, high in hole if region.facts else ():
        around = around.within(name, *(point[name] + (end - point[name]) * NEARBY for end in (low, high)))
    doubtful = [f for f in region.facts if f.expr.op == "member" or (f.signs != ANY and not sign(f.expr, point))]
    active = [
        fact.expr
        for fact in doubtful
        if (is_literal(fact) and fact.expr.op != "member") or not shows(prover, *fact, around)
    ]
    smooth = [
        expr
        for expr in active
        if not structure.has(expr, structure.UNGUARDED_JUMPS)
        and satisfies(structure.conditions(expr, structure.singularities), point)
    ]
    crossing = any(sign(derivative(expr, name), point) for expr in smooth for name in region.free)
    need(crossing or not active, "inside-or-on-boundary")
    return not active


@Stationary.rule("isolate")
def _isolate(
    prover: Prover, goal: Stationary, subdivision: Subdivision, points: Sequence[CriticalPoint]
) -> list[tuple[Point, str]]:
    """Fermat's theorem excludes all but the holes, and the second-derivative test classes the point in each.

    Premises: the expression is continuous, and so is each fact, unless it is about the data's hull or neighbourhood
    (see `_is_interior`). Outside the holes some slope exists and is not 0.
    The holes are disjoint, and each holds its listed point. If all the matrices in the enclosure of the Hessian on a
    hole are regular with the same inertia, the gradient is one-to-one there, and must be 0 at the point. For any other
    hole see `_degenerate`. A point that is inside the region is also inside its hole.
    Conclusion: the listed points inside the region are all its strict local extrema and saddles, with these kinds.
    """
    expr, region, names = goal.expr, goal.region, goal.region.free
    need(not structure.has(expr, structure.UNGUARDED_JUMPS) and is_continuous(prover, expr, region), "continuous")
    others = (fact.expr for fact in region.facts if fact.expr.op != "member")
    need(all(is_continuous(prover, each, Region(region.spans)) for each in others), "facts-continuous")
    holes = covered_but_for_holes(prover, nonzero_slopes(expr, region), region, subdivision, total=True, names=names)
    ends = hole_ends(subdivision, len(names))
    apart = (ends[1][:, :, None] < -ends[0][:, None, :]).any(axis=0)
    need((apart | apart.T | np.eye(len(holes), dtype=bool)).all(), "holes-disjoint")
    arithmetic = REPLAY if prover.arb_only else BINARY64
    with arithmetic.active():
        boxes = Interval(arithmetic.numbers(ends), arithmetic)
    positives = positive_eigenvalues(expr, names, boxes).tolist() if holes else []
    found: list[tuple[Point, str]] = []
    for (hole, listed), positive in zip(paired(holes, points), positives, strict=True):
        point = {**region.fixed, **point_in(Region(tuple(hole)), listed.point)}
        if positive != UNSURE:
            need(all(sign(derivative(expr, name), point) == 0 for name in names), "gradient-zero")
            kind = "minima" if positive == len(names) else "saddles" if positive else "maxima"
        else:
            kind = _degenerate(prover, expr, inside(Region(region.spans), hole), listed._replace(point=point))
        if _is_interior(prover, region, point, hole):
            strictly = all(compare(low, point[name]) < 0 < compare(high, point[name]) for name, low, high in hole)
            need(strictly, "point-inside-hole")
            found.append((point, kind))
    return found


def _degenerate(prover: Prover, expr: Node, box: Region, listed: CriticalPoint) -> str:
    """Confirm the kind of the only critical point of a box, where the Hessian does not tell.

    For an extremum, the slope away from the point is positive, or negative, everywhere else. For a saddle, the
    expression is analytic, its gradient is 0 at the point alone, and it starts by not falling along one ray and by not
    rising along another, so that the point is no strict extremum.
    """
    point = listed.point
    need(box.contains(point), "point-in-region")
    need(is_continuous(prover, expr, box), "continuous")
    slopes = {name: derivative(expr, name) for name in box.free}
    if listed.kind == "minima" or listed.kind == "maxima":
        outward = total((var(name) - point[name]) * slope for name, slope in slopes.items())
        for part in _punctured(box, point):
            need(all_hold(prover, structure.conditions(expr, structure.edges), part), "slope-exists")
            require(prover, outward if listed.kind == "minima" else -outward, GT, part, "sign-of-outward-slope")
        return listed.kind
    need(listed.kind == "saddles", "kind-given")
    need(is_analytic(prover, expr, box.free, box), "analytic")
    need(all(sign(slope, point) == 0 for slope in slopes.values()), "gradient-zero")
    for part in _punctured(box, point):
        require(prover, total(slope**2 for slope in slopes.values()), GT, part, "only-stationary-point")
    for side, direction in paired((1, -1), listed.rays):
        ray = {name: point[name] + constant(direction.get(name, ZERO)) * var("") for name in box.free}
        need(any(each.free for each in ray.values()), "ray-moves")
        rise = substitute(expr, {**point, **ray}) - value_at(expr, point)
        need(sign_line(prover, rise, "", ZERO, ONE).signs[0] in (0, side), "rays-rise-and-fall")
    return "saddles"


@Least.rule("only")
def _only(prover: Prover, goal: Least, point: Point, subdivision: Subdivision | None = None) -> Outcome:
    """The definition of a unique global minimum.

    Premises: the expression is defined, and the point lies in the region. At every other point the value is greater:
    by enclosures outside the subdivision's holes, and by sign claims in the holes, or everywhere if there is none.
    Conclusion: the expression is least at the point, and only there.
    """
    region, point = goal.region, point_in(goal.region, point)
    need(is_total(prover, goal.expr, region), "defined")
    excess, rest = goal.expr - value_at(goal.expr, point), [region]
    if subdivision:
        holes = covered_but_for_holes(prover, (Fact(excess, GT),), region, subdivision, names=region.free)
        rest = [inside(region, hole) for hole in holes]
    for each in rest:
        for part in _punctured(each, point):
            require(prover, excess, GT, part, "greater-elsewhere")
    return Outcome(True, (point,))


@Least.rule("tie")
def _tie(prover: Prover, goal: Least, points: tuple[Point, Point]) -> Outcome:
    """A counterexample to uniqueness.

    Premises: two different points of the region have the same value, and no point has a smaller one.
    Conclusion: there is no unique minimum.
    """
    first, second = (point_in(goal.region, point) for point in points)
    least = value_at(goal.expr, first)
    need(any(compare(first[name], second[name]) for name in first), "points-differ")
    need(compare(least, value_at(goal.expr, second)) == 0, "values-equal")
    require(prover, goal.expr - least, GE, goal.region, "value-least")
    return refuted(first, second, cause="point_not_unique")

"""Rule 7: stationary points and global minima in several inputs."""

import numpy as np

from envelope_cli.exact.constants import Point, compare, satisfies, sign, value_at
from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ONE, ZERO, Node, substitute, total, var
from envelope_cli.expr.term import ANY, GE, GT, NE, Fact
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.enclosure.inertia import UNSURE, positive_eigenvalues
from envelope_cli.kernel.proof.goals import Least, Stationary, all_hold, is_total, require
from envelope_cli.kernel.proof.prover import Outcome, Prover, Step, constant, need, point_in, refuted
from envelope_cli.kernel.rules.continuity import is_analytic, is_continuous
from envelope_cli.kernel.rules.cover import REPLAY, check_cover, hole_ends, inside
from envelope_cli.kernel.rules.piecewise import sign_line


def slope_goals(expr: Node, region: Region) -> tuple[Fact, ...]:
    """Where the one-sided slopes along some input share a sign, there is no extremum and no stationary point."""
    return tuple(Fact(derivative(expr, name, both_sides=True), NE) for name in region.free)


def _punctured(region: Region, point: Point) -> list[Region]:
    """Regions that together cover all of this one but the point."""
    return [region.given(Fact(var(name) - point[name], NE)) for name in region.free]


def _is_interior(region: Region, point: Point) -> bool:
    """For continuous facts. A fact that is 0 at the point marks the boundary only if it changes sign there."""
    if not region.opened(region.free).contains(point):
        return False
    active = [fact.expr for fact in region.facts if fact.signs != ANY and not sign(fact.expr, point)]
    smooth = [
        expr
        for expr in active
        if not structure.has(expr, ("floor", "either"))
        and satisfies(structure.conditions(expr, structure.seams), point)
    ]
    crossing = any(sign(derivative(expr, name), point) for expr in smooth for name in region.free)
    need(crossing or not active, "a special point may lie on the region's boundary")
    return not active


@Stationary.rule("isolate")
def _isolate(prover: Prover, goal: Stationary, step: Step) -> list[tuple[Point, str]]:
    """Outside the holes some slope is not 0. The holes are disjoint, and each has one special point."""
    expr, region = goal.expr, goal.region
    slopes, names = slope_goals(expr, region), region.free
    need(not structure.has(expr, ("floor", "either")) and is_continuous(prover, expr, region))
    need(all(is_continuous(prover, fact.expr, Region(region.spans)) for fact in region.facts))
    holes = check_cover(prover, slopes, region, step, total=True, names=names)
    ends = hole_ends(step, len(names))
    apart = (ends[1][:, :, None] < -ends[0][:, None, :]).any(axis=0)
    need((apart | apart.T | np.eye(len(holes), dtype=bool)).all(), "two holes meet")
    arithmetic = REPLAY if prover.arb_only else BINARY64
    with arithmetic.active():
        boxes = Interval(arithmetic.numbers(ends), arithmetic)
    positives = positive_eigenvalues(expr, names, boxes).tolist() if holes else []
    found: list[tuple[Point, str]] = []
    for hole, positive, entry in zip(holes, positives, step["points"], strict=True):
        point = {**region.fixed, **point_in(Region(tuple(hole)), entry["point"])}
        if positive != UNSURE:
            need(all(sign(derivative(expr, name), point) == 0 for name in names))
            kind = "minima" if positive == len(names) else "saddles" if positive else "maxima"
        else:
            kind = _degenerate(prover, expr, inside(Region(region.spans), hole), point, entry)
        if _is_interior(region, point):
            need(all(compare(low, point[name]) < 0 < compare(high, point[name]) for name, low, high in hole))
            found.append((point, kind))
    return found


def _degenerate(prover: Prover, expr: Node, box: Region, point: Point, entry: Step) -> str:
    """The kind of the only special point of a box, where the Hessian does not tell."""
    need(box.contains(point) and is_continuous(prover, expr, box))
    slopes = {name: derivative(expr, name) for name in box.free}
    if entry["kind"] in ("minima", "maxima"):
        # The expression rises, or falls, strictly along every ray from the point.
        outward = total((var(name) - point[name]) * slope for name, slope in slopes.items())
        for part in _punctured(box, point):
            need(all_hold(prover, structure.conditions(expr, structure.edges), part))
            require(prover, outward if entry["kind"] == "minima" else -outward, GT, part)
        return str(entry["kind"])
    need(is_analytic(prover, expr, box.free, box) and all(sign(slope, point) == 0 for slope in slopes.values()))
    for part in _punctured(box, point):
        require(prover, total(slope**2 for slope in slopes.values()), GT, part)
    for side, direction in zip((1, -1), entry["rays"], strict=True):
        ray = {name: point[name] + constant(direction[name]) * var("") for name in box.free}
        need(any(each.free for each in ray.values()))
        rise = substitute(expr, {**point, **ray}) - value_at(expr, point)
        need(sign_line(prover, rise, "", ZERO, ONE).signs[0] in (0, side))
    return "saddles"


@Least.rule("only")
def _only(prover: Prover, goal: Least, step: Step) -> Outcome:
    region, point = goal.region, point_in(goal.region, step["point"])
    need(is_total(prover, goal.expr, region))
    excess = goal.expr - value_at(goal.expr, point)
    holes = check_cover(prover, (Fact(excess, GT),), region, step, names=region.free) if "tree" in step else [[]]
    for hole in holes:
        for part in _punctured(inside(region, hole), point):
            require(prover, excess, GT, part)
    return Outcome(True, (point,))


@Least.rule("tie")
def _tie(prover: Prover, goal: Least, step: Step) -> Outcome:
    first, second = (point_in(goal.region, point) for point in step["points"])
    least = value_at(goal.expr, first)
    need(any(compare(first[name], second[name]) for name in first))
    need(compare(least, value_at(goal.expr, second)) == 0)
    require(prover, goal.expr - least, GE, goal.region)
    return refuted(first, second, cause="is not unique")

"""Strategies for goals about tree ensembles. The general strategies try these first."""

from collections.abc import Generator, Iterator
from fractions import Fraction

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.constants import Point, Unknown, bounds, settle, value_at
from envelope_cli.exact.digits import short_between
from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.forest import before, nearest
from envelope_cli.expr.graph import ZERO, Node, const, var, walk
from envelope_cli.expr.term import EQ, GE, GT
from envelope_cli.kernel.proof.goals import Continuity, Least, Monotonicity, SignClaim, decide
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.inequalities.infimum import Infimum
from envelope_cli.kernel.rules.monotonicity.falls import Falls
from envelope_cli.kernel.rules.trees.cells import fall_slack, offset_of, plain_ensembles, scaled_ensembles, steps_along
from envelope_cli.search.cells import Attempt, CellSearch
from envelope_cli.search.engine import Search, opening
from envelope_cli.search.networks import is_network
from envelope_cli.search.numeric.data_regions import memberships
from envelope_cli.search.numeric.sampling import Sampler
from envelope_cli.search.strategies.witnesses import lines_through

WORST_CASE_WORK = 150_000  # after a violation is found, for a worse one
SHARE = 4  # of a bisection's allowance


def _shared(search: Search, expr: Node, region: Region) -> CellSearch | None:
    """The search for the least value, if the expression suits one."""
    ensembles = plain_ensembles(expr, *(fact.expr for fact in region.facts))
    if memberships(region):  # the bisection that heeds the data's regions is far quicker there
        return None
    if not ensembles or not expr.free or (not scaled_ensembles(expr) and is_network(expr)):
        return None
    claim = SignClaim(expr - offset_of(expr), GE, region)
    if (key := ("cells", claim.digest)) not in search.scratch:
        search.scratch[key] = CellSearch(search, claim)
    found: CellSearch = search.scratch[key]
    return found


def for_claim(search: Search, claim: SignClaim) -> Generator[Step, None, bool]:
    """Returns whether other strategies are worth a try."""
    if claim.signs == EQ and structure.has(claim.expr, ["trees"]):
        for side in (1, -1):
            if (found := decide(search, claim.expr * side, GE, claim.region)) and not found.holds:
                yield {"rule": "witness", "point": found.points[0]}
        yield {"rule": "both-sides"}
    shared = _shared(search, claim.expr, claim.region) if claim.signs in (GE, GT) else None
    if shared is None:
        return True
    attempt = Attempt(shared, claim)
    for _ in range(2):  # a tie may turn out to be no violation
        state = attempt.run(search, SHARE * search.allowance)
        if state == "violated" and search.attempts[-1].refute:
            shared.minimise(search, WORST_CASE_WORK, 0 if shared.is_linear else abs(shared.best - attempt.level) / 10)
        if state in ("violated", "stuck"):
            yield from ({"rule": "witness", "point": point} for point in shared.points(attempt.stuck_in))
        if state != "violated":
            break
    if state == "done":
        yield {"rule": "cells", "partition": attempt.partition()}
    elif state == "full":
        search.note_full()
    elif state == "open":
        search.starve()
    search.note_stuck({**claim.region.fixed, **next(shared.points())}, "budget" if state == "open" else "contact")
    return (not shared.is_linear or bool(claim.region.facts)) and state != "open"


def _lowest_point(shared: CellSearch, expr: Node, region: Region) -> tuple[Point, Node] | None:
    """The most readable point that is about as low as the best place, and the value there."""
    best = shared.best + nearest(offset_of(expr))
    for point in shared.points() if shared.best < np.inf else ():
        try:
            value = value_at(expr, member := region.member(point))
            if bounds(value)[0] <= best + abs(best) / 1000 + shared.noise(shared.best):
                return member, value
        except Unknown:
            continue
    return None


def for_infimum(search: Search, goal: Infimum) -> Iterator[Step]:
    """The bracket closes if the expression is one ensemble, and the search ends within the margin's budget."""
    known_low = goal.known_low or ZERO
    height = goal.expr - known_low
    if not (shared := _shared(search, height, goal.region)):
        return
    offset, low = offset_of(height), None
    with search.for_margin():
        for _ in range(1 if shared.is_linear else 3):
            tolerance = 0 if shared.is_linear or shared.best == np.inf else (shared.best + nearest(offset)) / 30
            shared.minimise(search, search.allowance / (2 if shared.is_linear else 6), tolerance)
        if not (lowest := _lowest_point(shared, height, goal.region)):
            return
        point, value = lowest
        noise = shared.noise(shared.best)
        is_exact = len(shared.cells.scaled) == 1 and value.op == "const" and shared.bound >= shared.best - noise
        targets = [value] if is_exact else []
        if abs(shared.bound) < np.inf and (bound := Fraction(shared.bound - 2 * noise) + offset) > 0:
            targets.append(const(short_between(bound * Fraction(999, 1000), bound)))
        for target in targets if search.margins else ():
            if (found := decide(search, height - target, GE, goal.region)) and found.holds:
                low = known_low + target
                break
    yield {"rule": "bracket", "point": point, "low": low}


def for_least(search: Search, goal: Least) -> Iterator[Step]:
    """An ensemble is level around its minimum, so two points there tie."""
    if shared := _shared(search, goal.expr, goal.region):
        shared.minimise(search, SHARE * search.allowance)
        if shared.bound < shared.best - shared.noise(shared.best):
            search.starve()
        elif lowest := _lowest_point(shared, goal.expr, goal.region):
            for name, low, high in map(goal.region.span, goal.region.free):
                for share in (Fraction(1, 10**digits) * side for digits in (3, 6, 12) for side in (1, -1)):
                    moved = {**lowest[0], name: lowest[0][name] + (high - low) * share}
                    yield {"rule": "tie", "points": [lowest[0], moved]}


def _beside(thresholds: Floats, place: float, region: Region, name: str) -> list[Node]:
    """Short decimals in the two cells that meet at the first threshold above the place."""
    _, low, high = region.span(name)
    index = int(thresholds.searchsorted(place, "right"))
    edges = np.concatenate([[-np.inf], thresholds, [np.inf, np.inf]])[index : index + 3]
    edges = edges.clip(nearest(bounds(low)[1]), nearest(bounds(high)[0]))
    spans = [(Fraction(start), Fraction(max(start, before(end)))) for start, end in (edges[:2], edges[1:])]
    return [const(short_between(start + (end - start) / 16, end - (end - start) / 16)) for start, end in spans]


def for_order(search: Search, goal: Monotonicity) -> Generator[Step, None, bool]:
    """Returns whether other strategies are worth a try."""
    name, region, scaled = goal.name, goal.region, scaled_ensembles(goal.expr, goal.name)
    if not structure.has(goal.expr, ["trees"]):
        return True
    moving = [[operand for operand in each.node.args if name in operand.free] for each in scaled]
    if scaled and all(operands == [var(name)] for operands in moving):
        if (found := decide(search, steps_along(goal), GE, region)) and not found.holds:
            others = {other: value for other, value in found.points[0].items() if other != name}
            place = nearest(bounds(found.points[0][name])[0])
            thresholds = [node.data.thresholds[node.args.index(var(name))] for node, _, _ in scaled]
            nearby = _beside(np.unique(np.concatenate(thresholds)), place, region, name)
            for places in (nearby, [const(Fraction(place)), const(Fraction(-before(-place)))]):
                yield {"rule": "pair", "point": others, "places": places}
        yield {"rule": "steps"}
        return goal.strict
    if len(scaled) == 1:
        sampler = Sampler(region, region.free)
        slopes = sampler.values([derivative(operand, name) for operand in moving[0]], sampler.points)
        yield {"rule": "operands", "directions": [-1 if np.nansum(row) < 0 else 1 for row in slopes]}
    else:
        yield from ({"rule": "chain", "sign": side} for side in (1, -1))
        yield {"rule": "terms"}
    yield from _inner_pairs(search, goal)
    return True


@opening(Falls)
def _falls(search: Search, goal: Falls) -> Iterator[Step]:
    if not scaled_ensembles(goal.expr, goal.name) or goal.name not in goal.region.free:
        return
    yield {"rule": "none"}
    try:
        slack, pairs = fall_slack(goal)
    except Unknown:
        return
    if (found := decide(search, slack, GE, pairs)) and not found.holds:
        point = dict(found.points[0])
        places = [point.pop(goal.name), point.pop(goal.later)]
        yield {"rule": "pair", "point": point, "places": places}
    yield {"rule": "ensembles"}


def _inner_pairs(search: Search, goal: Monotonicity) -> Iterator[Step]:
    """Where an ensemble inside the expression steps either way, the whole may step down."""
    for node in plain_ensembles(goal.expr)[:8]:
        for side in (1, -1) if goal.name in node.free else ():
            with search.rationed():
                found = search.ask(Monotonicity(node * side, goal.name, False, goal.region))
            if found and not found.holds:
                others = {name: value for name, value in found.points[0].items() if name != goal.name}
                yield {"rule": "pair", "point": others, "places": [point[goal.name] for point in found.points]}


def for_continuity(search: Search, goal: Continuity) -> Iterator[Step]:
    """A short stretch across a step, or else that there is no step."""
    ensembles = [node for node in walk(goal.expr) if node.op == "trees"]
    if not ensembles:
        return
    sampler = Sampler(goal.region, goal.region.free)
    for node in ensembles[:4] if sampler.points.size else ():
        for axis, name in enumerate(sampler.names):
            if name in node.free:
                yield from _across_step(sampler, node, axis)
    for node in plain_ensembles(goal.expr)[:4]:
        for name in (each for each in sampler.names if each in node.free):
            for side in (1, -1):
                found = search.ask(Monotonicity(node * side, name, False, goal.region))
                if found and not found.holds:
                    places = [point[name] for point in found.points]
                    yield {"rule": "segment", "input": name, "point": found.points[0], "places": places}
    if goal.expr.op == "trees" and sampler.points.size:
        point = goal.region.member(sampler.roundings(sampler.points[:, 0])[-1])
        yield {"rule": "constant", "value": settle(goal.expr, point)}


def _across_step(sampler: Sampler, node: Node, axis: int) -> Iterator[Step]:
    """Around the largest step on a few lines."""
    through = sampler.roundings(sampler.points[:, 0])[0]
    grid = lines_through(sampler, sampler.floats([through]), axis, 513)
    values = np.where(sampler.feasible(grid), sampler.values([node], grid)[0], np.nan)[0]
    if (steps := np.nan_to_num(np.abs(np.diff(values)))).any():
        ends = grid[:, 0, steps.argmax() : steps.argmax() + 2]
        name = sampler.names[axis]
        yield {"rule": "segment", "input": name, "point": through, "places": [const(Fraction(x)) for x in ends[axis]]}

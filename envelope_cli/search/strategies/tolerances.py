"""Strategies for continuity and order up to a tolerance."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import islice

from envelope_cli.exact.constants import Point, Unknown, bounds
from envelope_cli.exact.digits import short_between
from envelope_cli.expr import structure
from envelope_cli.expr.graph import ZERO, Node, const
from envelope_cli.expr.term import EQ, GE
from envelope_cli.kernel.proof.goals import decide
from envelope_cli.kernel.proof.parameters import label
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.monotonicity.falls import Falls, Turn, deepest_fall, pairs
from envelope_cli.kernel.rules.smoothness.steps import Steps, cells, meetings
from envelope_cli.search.engine import Search, strategy
from envelope_cli.search.numeric.sampling import Sampler, estimator

SMALL = 300  # nodes of an expression that is worth taking apart
MOST_INPUTS = 4  # along which a line is tried


@strategy(Steps)
def _steps(search: Search, goal: Steps) -> Iterator[Step]:
    region, used = goal.region, goal.region.used(goal.expr)
    names = sorted((name for name in used if name not in goal.parameters), key=lambda name: name != goal.along)
    sampler = Sampler(region, used)
    samples = [sampler.roundings(place)[-1] for place in sampler.points.T[:5]] if used else []

    def lines(points: list[Point]) -> Iterator[Step]:
        return ({"rule": "line", "input": name, "point": point} for point in points for name in names[:MOST_INPUTS])

    if len(used) == 1:
        yield from lines([{}, *samples[:1]])
    yield {"rule": "cells"}
    with suppress(Unknown):
        for difference, common in meetings(goal, cells(search, goal)):
            found = decide(search, goal.tolerance - difference, EQ if goal.tolerance is ZERO else GE, common)
            if found and not found.holds:
                yield from lines([found.points[0]])
    if len(used) > 1:
        yield from lines([*samples])


def _near(turn: Turn, distance: Fraction) -> Node:
    """A short decimal near the turn, on the side that its limit is taken from."""
    if not turn.side and turn.place.op == "const":
        return turn.place
    middle = bounds(turn.place, 1024)[0] + turn.side * 2 * distance
    return const(short_between(middle - distance, middle + distance))


def _pairs_on_line(search: Search, goal: Falls) -> Iterator[Step]:
    with suppress(Unknown):
        _, ends = deepest_fall(search, goal)
        _, low, high = goal.region.span(goal.name)
        for digits in (4, 6, 9, 13, 18, 24, 32, 48, 80, 160) if ends else ():
            distance = bounds(high - low)[1] / 10**digits
            yield {"rule": "pair", "point": {}, "places": [_near(turn, distance) for turn in ends]}
        if ends:
            places = [turn.place + const(turn.side * distance) for turn in ends]
            yield {"rule": "pair", "point": {}, "places": places}


def _by_pairs(search: Search, goal: Falls, *, falling: bool) -> Iterator[Step]:
    slack, both = pairs(goal, falling=falling)
    with search.rationed():
        found = decide(search, slack, GE, both)
    if found and found.holds:
        yield {"rule": "pairs", "falling": falling}
    elif found:
        point = dict(found.points[0])
        places = [point.pop(goal.name), point.pop(goal.later)]
        yield {"rule": "pair", "point": point, "places": places}


@strategy(Falls)
def _falls(search: Search, goal: Falls) -> Iterator[Step]:
    expr = goal.expr
    is_small = estimator(expr).size < SMALL and not structure.has(expr, ["kernels"])
    on_line = goal.region.used(expr) == (goal.name,)
    has_jumps = structure.has(expr, structure.JUMPS)
    if on_line and (is_small or has_jumps):
        yield {"rule": "line"}
        yield from _pairs_on_line(search, goal)
    yield {"rule": "none"}
    if goal.name not in goal.region.free:
        return
    for guard in islice(structure.guards(expr, ["select"]), is_small):
        for direction in (1, -1):
            for share in (Fraction(1, 3), Fraction(0)):
                yield {"rule": "switch", "node": label(guard), "direction": direction, "share": share}
    if is_small:
        yield from _by_pairs(search, goal, falling=True)
    yield from _by_pairs(search, goal, falling=False)
    if not is_small:
        yield from _by_pairs(search, goal, falling=True)
        yield {"rule": "line"}

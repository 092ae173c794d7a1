"""The strategy for a point on every slice: find it on sampled lines, and put a core around those places."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.digits import short_between
from envelope_cli.exact.region import affine_root
from envelope_cli.expr import structure
from envelope_cli.expr.graph import Node, const
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.lines.sign_chart import derivatives
from envelope_cli.kernel.rules.special_points.points import locate
from envelope_cli.kernel.rules.special_points.slice_points import SlicePoint
from envelope_cli.search.engine import Search, strategy
from envelope_cli.search.numeric.sampling import Sampler, estimator

LINES, GRID = 96, 257
ROOMS = (1 / 16, 1 / 128, 1 / 4)  # of the range, on each side of the places found
MOST_SLICES, MOST_FORMULAS = 6, 4


class SampledLines:
    def __init__(self, goal: SlicePoint, sampler: Sampler) -> None:
        (name,) = goal.moving
        axis, self.span = sampler.names.index(name), goal.region.span(name)
        self.starts = sampler.sample(64)[:, :LINES]
        self.grid = np.linspace(sampler.low[axis, 0], sampler.high[axis, 0], GRID)
        points = np.repeat(self.starts[:, :, None], GRID, axis=2)
        points[axis] = self.grid
        values, tests = sampler.values([goal.expr, goal.test(name)], points)
        changes = np.nan_to_num(np.diff(np.where(np.isnan(tests), np.nan, tests > 0), axis=1))
        self.side = 1 if goal.kind == "argmin" or changes.sum() >= 0 else -1
        if goal.kind == "argmin":
            self.cells = np.nan_to_num(values, nan=np.inf).argmin(axis=1)
            lowest = values <= np.nanmin(values, axis=1, keepdims=True, initial=np.inf)
            self.odd = lowest.sum(axis=1) > 2
        else:
            self.cells = np.abs(changes).argmax(axis=1)
            self.odd = np.abs(changes).sum(axis=1) != 1

    def core(self, room: float) -> tuple[Node, Node]:
        width = self.grid[-1] - self.grid[0]
        start, end = self.grid[self.cells.min()] - room * width, self.grid[self.cells.max()] + room * width

        def short(place: float) -> Node:
            return const(short_between(Fraction(place - room * width / 8), Fraction(place + room * width / 8)))

        return (
            short(start) if start > self.grid[0] + room * width / 4 else self.span.low,
            short(end) if end < self.grid[-1] - room * width / 4 else self.span.high,
        )


def _tie(goal: SlicePoint, sampler: Sampler, lines: SampledLines) -> Floats:
    """Where the least point leaps from one place to another, between two sampled lines."""
    axis = sampler.names.index(goal.moving[0])
    ends = [lines.starts[:, pick(lines.cells)] for pick in (np.argmin, np.argmax)]
    divide = (lines.cells.min() + lines.cells.max()) / 2
    for _ in range(40):
        points = np.repeat((middle := (ends[0] + ends[1]) / 2)[:, None], GRID, axis=1)
        points[axis] = lines.grid
        ends[int(sampler.cost(goal.expr, points).argmin() > divide)] = middle
    return middle


@strategy(SlicePoint)
def _slice_point(search: Search, goal: SlicePoint) -> Iterator[Step]:
    sampler = Sampler(goal.region, goal.region.free)
    search.work += 300 * estimator(goal.expr).size

    def slices(places: Floats) -> Iterator[Step]:
        return ({"rule": "slice", "point": sampler.roundings(each)[-1]} for each in places.T[:MOST_SLICES])

    if len(goal.moving) == 1 and sampler.sample(64).size:
        (name,), lines = goal.moving, SampledLines(goal, sampler)
        yield from slices(lines.starts[:, lines.odd][:, :2])
        cores = dict.fromkeys([*map(lines.core, ROOMS), lines.span[1:]])
        for core in cores:
            yield {"rule": "crossing", "core": core, "side": lines.side}
        kinks = [line[0] for guard in structure.guards(goal.expr) if (line := affine_root(guard, name))]
        yield from ({"rule": "formula", "place": place} for place in kinks[:MOST_FORMULAS])
        others = {key: place for key, place in sampler.roundings(lines.starts[:, 0])[-1].items() if key != name}
        if np.ptp(lines.cells) <= 1 and (found := locate(search, goal.kind, goal.expr, goal.region.at(others))).holds:
            yield {"rule": "formula", "place": found.points[0][name]}
        for core in cores:
            yield {"rule": "monotone", "core": core, "side": lines.side}
        if goal.kind == "argmin" and np.ptp(lines.cells):
            yield from ({"rule": "slice", "point": point} for point in sampler.guesses(_tie(goal, sampler, lines)))
    if len(goal.moving) > 1:  # an input in which the expression is quadratic has its minimum in closed form
        name = min(goal.moving, key=lambda each: each in derivatives(goal.expr, each, 2)[-1].free)
        yield {"rule": "nested", "input": name}
    yield from slices(sampler.points)

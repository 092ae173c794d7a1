"""Strategies for stationary points and global minima in several inputs."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.constants import Point, Unknown, compare, sign, value_at
from envelope_cli.exact.region import Region
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, const, total
from envelope_cli.expr.structure import guards
from envelope_cli.expr.term import GE, GT, Fact
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.enclosure.inertia import UNSURE, positive_eigenvalues
from envelope_cli.kernel.proof.goals import Least, SignClaim, Stationary
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.boxes.cover import in_holes
from envelope_cli.kernel.rules.special_points.stationary import CriticalPoint, Kind, nonzero_slopes
from envelope_cli.search.bisection import CAUTIOUS, Bisection
from envelope_cli.search.engine import Search, strategy
from envelope_cli.search.numeric.newton import enclosed, refined
from envelope_cli.search.numeric.optima import local_minimum
from envelope_cli.search.numeric.sampling import Sampler, typical_size, unit_samples
from envelope_cli.search.strategies import ensembles
from envelope_cli.search.strategies.contacts import HOLE_RADII

NEWTON_STARTS, MAX_POINTS = 2048, 20_000
TINY = 2.0**-18  # of a range: boxes this small that are still open surround a degenerate point


class Isolation:
    """Bisects, and cuts a hole around each stationary point that Newton's method finds on the way."""

    def __init__(self, goal: Stationary) -> None:
        self.expr, names = goal.expr, goal.region.free
        self.sampler = Sampler(goal.region, names)
        self.gradient = [derivative(self.expr, name) for name in names]
        self.bisection = Bisection(nonzero_slopes(self.expr, goal.region), goal.region, names, total=True)
        self.entries: list[CriticalPoint] = []

    def _newton(self, points: Floats) -> Floats:
        size, width = len(self.gradient), self.sampler.width
        rows = [*self.gradient, *(derivative(slope, name) for slope in self.gradient for name in self.sampler.names)]
        move = np.zeros_like(points)
        for _ in range(12):
            found = self.sampler.values(rows, points)
            hessians = np.nan_to_num(found[size:].reshape(size, size, -1) * width * width[:, None]).transpose(2, 0, 1)
            solvable = np.abs(np.linalg.slogdet(hessians)[1]) < 600
            points, slopes = points[:, solvable], np.nan_to_num(found[:size] * width)[:, solvable]
            move = np.clip(np.linalg.solve(hessians[solvable], slopes.T[:, :, None])[:, :, 0].T, -0.25, 0.25)
            points = points - move * width
        near = ((points > self.sampler.low - width / 64) & (points < self.sampler.high + width / 64)).all(axis=0)
        points = points[:, near & (np.abs(move) < 1e-10).all(axis=0)]
        points = points[:, np.unique(np.round(points / width * 1e7), axis=1, return_index=True)[1]]
        return points[:, ~in_holes(np.stack([-points, points]), self.bisection.holes)]

    def _room(self, centre: Floats) -> float:
        """The distance to the nearest hole, as a share of the ranges."""
        gaps = (np.stack([-centre, centre])[:, :, None] - self.bisection.holes) / self.sampler.width
        return float(gaps.max(axis=(0, 1)).min(initial=1))

    def _add_regular(self, points: Floats) -> None:
        names, width = self.sampler.names, self.sampler.width
        radii = np.zeros(points.shape[1])
        for radius in 2.0 ** -np.arange(4, 30, 1.5):
            if (todo := radii == 0).any():
                with CAUTIOUS.active():
                    boxes = Interval.between(
                        points[:, todo] - radius * width, points[:, todo] + radius * width, CAUTIOUS
                    )
                radii[todo] = radius * 0.99 * (positive_eigenvalues(self.expr, names, boxes) != UNSURE)
        for centre, radius in zip(points.T[radii > 0], radii[radii > 0], strict=True):
            radius = min(radius, self._room(centre) / 2)
            if radius > 1e-9:
                close = [Fraction(each) / 2**38 for each in width[:, 0]]
                point = enclosed(self.gradient, names, list(map(Fraction, centre)), close) or refined(
                    self.gradient, dict(zip(names, centre.tolist(), strict=True)), width[:, 0].tolist()
                )
                if point:
                    self._add(CriticalPoint(point), centre, radius)

    def _add(self, entry: CriticalPoint, centre: Floats, radius: float) -> None:
        self.bisection.add_hole(centre - radius * self.sampler.width[:, 0], centre + radius * self.sampler.width[:, 0])
        self.entries.append(entry)

    def _add_degenerate(self, place: Floats) -> bool:
        sampler, tests = self.sampler, guards(self.expr)
        vertex = local_minimum(sampler, self.expr, place) if tests else None
        for point in (*([dict(vertex.point)] if vertex else []), *sampler.guesses(place)):
            try:
                if not any(sign(test, point) == 0 for test in tests) and any(sign(g, point) for g in self.gradient):
                    continue
            except Unknown:
                pass  # a cusp
            centre = sampler.floats([point])
            radius = min(2.0**-7, self._room(centre[:, 0]) / 2)
            ways = np.array(list(product((-1, 0, 1), repeat=min(len(point), 5)))).T
            ways = np.resize(ways, (len(point), ways.shape[1]))[:, ways.any(axis=0)]
            ways = np.concatenate([ways, np.round(unit_samples(len(point), 64)[:, -64:] * 16 - 8) / 8], axis=1)
            ways = ways[:, ways.any(axis=0)]
            (values,) = sampler.values(
                [self.expr], np.concatenate([centre, centre + ways * sampler.width * radius], axis=1)
            )
            rise = np.nan_to_num(values[1:] - values[0])
            kind: Kind = "minima" if (rise >= 0).all() else "maxima" if (rise <= 0).all() else "saddles"
            rays = [
                {
                    name: const(Fraction(way * width))
                    for name, way, width in zip(sampler.names, ways[:, index], sampler.width[:, 0], strict=True)
                }
                for index in (rise.argmax(), rise.argmin())
            ]
            if radius > TINY:
                self._add(CriticalPoint(point, kind, rays), centre[:, 0], radius)
                return True
        return False

    def run(self, search: Search) -> bool:
        bisection, limit, rounds = self.bisection, search.work + 4 * search.allowance, 0
        while bisection.state != "done" and len(self.entries) < MAX_POINTS:
            if search.work > limit or search.exhausted() or bisection.frontier.shape[2] > 1 << 21:
                search.starve()
                break
            middles, rounds = bisection.middles(), rounds + 1
            sizes = (bisection.frontier.sum(axis=0) / self.sampler.width).max(axis=0)
            if rounds % 2 == 0 or bisection.state == "stuck":
                starts = middles[:, :: max(1, middles.shape[1] // NEWTON_STARTS)]
                search.work += 10 * starts.shape[1]
                self._add_regular(self._newton(starts))
            open_boxes = ~in_holes(bisection.frontier, bisection.holes)
            if open_boxes.any() and (sizes[open_boxes].max() < TINY or bisection.state == "stuck"):
                cost = total(slope**2 for slope in self.gradient)
                place = middles[:, open_boxes][:, self.sampler.cost(cost, middles[:, open_boxes]).argmin()]
                hopeless = sizes[open_boxes].max() < TINY**2 or bisection.state == "stuck"
                if self._room(place) > TINY and not self._add_degenerate(place) and hopeless:
                    search.note_stuck({**self.sampler.region.fixed, **self.sampler.roundings(place)[0]}, "rule")
                    break
                if bisection.state == "stuck":
                    break
            bisection.advance(search)
        return bisection.state == "done"


@strategy(Stationary)
def _stationary(search: Search, goal: Stationary) -> Iterator[Step]:
    isolation = search.scratch.get(goal.digest) or search.scratch.setdefault(goal.digest, Isolation(goal))
    if isolation.run(search):
        yield {"rule": "isolate", "subdivision": isolation.bisection.subdivision(), "points": isolation.entries}


def _minimisers(sampler: Sampler, expr: Node, place: Floats, least: float) -> Iterator[Point]:
    scale = typical_size(sampler.values([expr], sampler.points)[0] - least)
    optimum = local_minimum(sampler, expr, place)
    for guess in (*([optimum.point] if optimum else []), *sampler.guesses(place)):
        if sampler.values([expr], sampler.floats([dict(guess)]))[0, 0] <= least + 1e-13 * (scale + abs(least)):
            yield guess


def _rivals(sampler: Sampler, expr: Node, point: Point) -> Iterator[Point]:
    """Other points that may have the same value."""
    centre = sampler.floats([dict(point)])
    (least,) = sampler.values([expr], centre)[0]
    for distance in (0.2, 0.02):
        far = sampler.points[:, (np.abs(sampler.points - centre) > distance * sampler.width).any(axis=0)]
        if far.size:
            place, value = sampler.descend(expr, far)
            if value <= least + 1e-9 * typical_size(sampler.values([expr], far)[0] - least):
                yield from _minimisers(sampler, expr, place, value)


@strategy(Least)
def _least(search: Search, goal: Least) -> Iterator[Step]:
    expr, region = goal.expr, goal.region
    yield from ensembles.for_least(search, goal)
    if len(region.free) == 1:
        yield {"rule": "line"}
        return
    sampler = Sampler(region, region.free)
    starts = sampler.sample(8192)
    for _ in range(4 if starts.size else 0):
        place, least = sampler.descend(expr, starts, 60)
        lower = None
        for point in _minimisers(sampler, expr, place, least):
            try:
                value = value_at(expr, region.member(point))
                rivals = [each for each in _rivals(sampler, expr, point) if _ties(expr, region, each, value)]
            except Unknown:
                continue
            for rival in rivals:
                yield {"rule": "tie", "points": [point, rival]}
            yield from _only(search, goal, sampler, point, expr - value)
            found = search.ask(SignClaim.that(expr - value, GE, region))
            if found and not found.holds:
                lower = found.points[0]
                break
        if lower is None:
            return
        starts = sampler.floats([dict(lower)])


def _ties(expr: Node, region: Region, point: Point, value: Node) -> bool:
    try:
        return compare(value_at(expr, region.member(point)), value) == 0
    except Unknown:
        return False


def _only(search: Search, goal: Least, sampler: Sampler, point: Point, excess: Node) -> Iterator[Step]:
    centre, width = sampler.floats([dict(point)])[:, 0], sampler.width[:, 0]
    for radius in HOLE_RADII[1:3]:
        key = goal.digest, excess, radius
        if key not in search.scratch:
            search.scratch[key] = Bisection((Fact(excess, GT),), goal.region, sampler.names)
            search.scratch[key].add_hole(centre - radius * width, centre + radius * width)
        if search.scratch[key].run(search, search.allowance) != "done":
            if search.scratch[key].state == "open":
                search.starve()
            break
        yield {"rule": "only", "point": point, "subdivision": search.scratch[key].subdivision()}
    yield {"rule": "only", "point": point}

"""Strategies for points of a region, and for the convex hull of the data."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import takewhile

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.balls import approximate
from envelope_cli.exact.constants import Point, Unknown
from envelope_cli.exact.region import between
from envelope_cli.expr.graph import ZERO, Node, const
from envelope_cli.expr.logic import any_of, literals
from envelope_cli.expr.term import GE, LE, Fact
from envelope_cli.kernel.proof.goals import Inhabited, SignClaim
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.proof.samples import Samples
from envelope_cli.kernel.rules.coverage.hull import InHull, Mixture, corners
from envelope_cli.search.engine import Search, strategy
from envelope_cli.search.numeric.sampling import Sampler
from envelope_cli.search.strategies.witnesses import zeros

MAX_HULL_SPLITS, MAX_PLANES, MANY_LITERALS = 14, 8, 32


@strategy(Inhabited)
def _inhabited(search: Search, goal: Inhabited) -> Iterator[Step]:
    region = goal.region
    if region.empty:
        yield {"rule": "empty"}
    sampler = Sampler(region, region.used())
    if goal.name is not None and len(literals(*region.facts)) > MANY_LITERALS and sampler.points.size:
        # The middle is likely to lie on an edge, and then the kernel has to follow the whole line.
        yield {"rule": "point", "point": sampler.roundings(sampler.points[:, -1])[-1]}
    yield {"rule": "point", "point": {}}
    box = sampler.box
    parts = []
    for expr, signs in region.facts:
        part = -expr if signs <= GE and not signs <= LE else expr if signs <= LE and not signs <= GE else expr**2
        parts.append(Fact(part, GE))
    shortfall = any_of(parts).expr  # the greatest, in a balanced tree
    places = [*sampler.points[:, ::-1][:, :3].T, box.descend(shortfall, box.points)[0]]
    for place in places:
        for point in (*sampler.roundings(place)[::3], *sampler.guesses(place)):
            yield {"rule": "point", "point": point}
    for expr in (fact.expr for fact in region.facts if fact.signs == GE & LE):
        for zero in zeros(search, box, expr, np.concatenate([sampler.points[:, :16], box.points[:, :64]], axis=1)):
            yield {"rule": "point", "point": zero}
    found = search.ask(SignClaim(ZERO, frozenset(), region))
    yield {"rule": "point", "point": found.points[0]} if found and not found.holds else {"rule": "empty"}


class _Hull:
    def __init__(self, samples: Samples, names: Sequence[str]) -> None:
        self.names = names
        self._found: dict[tuple[Node, ...], tuple[list[int], Floats]] = {}
        rows = np.array([samples.bounds(name)[0] for name in self.names])
        self.offset = rows.mean(axis=1)
        self.scale = np.where(np.ptp(rows, axis=1) > 0, np.ptp(rows, axis=1), 1)
        self.matrix = np.vstack([((rows.T - self.offset) / self.scale).T, np.ones(rows.shape[1])])

    def nearest(self, search: Search, point: Point) -> tuple[list[int], Floats]:
        """The rows of the nearest mixture, and the way from it to the point."""
        from scipy.optimize import nnls

        key = tuple(point[name] for name in self.names)
        if key not in self._found:
            search.work += 200 + self.matrix.size / 20
            target = np.append((np.array(list(map(approximate, key))) - self.offset) / self.scale, 1)
            weights = nnls(self.matrix, target, maxiter=100 * sum(self.matrix.shape))[0]
            self._found[key] = np.flatnonzero(weights > 1e-14).tolist(), target - self.matrix @ weights
        return self._found[key]

    def plane(self, point: Point, gap: Floats) -> Step:
        normal = {name: Fraction(x) for name, x in zip(self.names, gap[:-1] / self.scale, strict=True)}
        return {"rule": "plane", "point": point, "normal": normal}


def _hull(search: Search, samples: Samples, names: Sequence[str]) -> _Hull:
    found: _Hull = search.scratch.get("hull") or search.scratch.setdefault("hull", _Hull(samples, names))
    return found


@strategy(InHull)
def _in_hull(search: Search, goal: InHull) -> Iterator[Step]:
    region = goal.region
    if not len(goal.samples):
        return
    hull = _hull(search, goal.samples, [span.name for span in region.spans])
    try:
        points = list(corners(region))
    except Unknown:
        points = []
    sampler = Sampler(region, region.free)
    spots = list(sampler.points.T[:: max(1, sampler.points.shape[1] // 24)]) if region.facts or not points else []
    extra = [{**region.fixed, **sampler.exact(place, 1e-6, lambda low, high: const(low))} for place in spots]
    gaps = []
    with search.rationed():
        for point in takewhile(lambda _: not search.exhausted(), (*points, *extra)):
            gaps.append((point, hull.nearest(search, point)[1]))
    for point, gap in sorted(gaps, key=lambda entry: -np.linalg.norm(entry[1]))[:MAX_PLANES]:
        if np.linalg.norm(gap) > 1e-15:
            yield hull.plane(point, gap)
    yield {"rule": "corners"}
    if not any(attempt.rule == "split" for attempt in search.attempts):
        yield {"rule": "condition"}
    if region.facts and len(search.attempts) < MAX_HULL_SPLITS:
        name, low, high = region.span(region.free[len(search.attempts) % len(region.free)])
        yield {"rule": "split", "input": name, "at": between(low, high)}


@strategy(Mixture)
def _mixture(search: Search, goal: Mixture) -> Iterator[Step]:
    point = dict(goal.point)
    yield {"rule": "rows", "rows": _hull(search, goal.samples, list(point)).nearest(search, point)[0]}

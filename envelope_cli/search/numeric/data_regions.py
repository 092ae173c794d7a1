"""Places in the hull or the neighbourhood of the data, which even samples of a box in many inputs would miss."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from envelope_cli.estimate import Floats, estimate
from envelope_cli.exact.point_sets import Hull, Neighbourhood, PointSet
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import Node
from envelope_cli.expr.term import Fact
from envelope_cli.kernel.rules.coverage.data_regions import scaled_input

STARTS, ROUNDS = 6, 8
STEP_SHARES = np.array([1, 3 / 4, 1 / 2, *(4.0 ** -np.arange(1, 6))])
INWARD = 1e-6  # of the way to the middle, so that a place on a facet can be rounded


def memberships(region: Region, kind: type[PointSet] = PointSet) -> list[Fact]:
    """The facts that put the inputs inside such a set, and then those that put them outside one."""
    found = [fact for fact in region.facts if fact.expr.op == "member" and isinstance(fact.expr.data, kind)]
    return sorted((fact for fact in found if not fact.signs >= {-1, 1}), key=lambda fact: 1 not in fact.signs)


def moved_to(member: Node, arguments: Floats, places: Floats, names: Sequence[str]) -> Floats:
    """The places, with those inputs changed that give the node these arguments."""
    places = places.copy()
    for argument, wanted in zip(member.args, arguments, strict=True):
        if (scaled := scaled_input(argument)) and scaled[0] in names:
            places[names.index(scaled[0])] = estimate(scaled[1], {scaled[0]: wanted})
    return places


class DataPlaces:
    """For the part of a box inside one set. Places have a row for each name."""

    def __init__(self, fact: Fact, names: Sequence[str], low: Floats, high: Floats) -> None:
        self.fact, self.names, self.low, self.high = fact, names, low, high
        self.shape: Hull | Neighbourhood = fact.expr.data
        self.least, self.most = np.sort(self._arguments(np.concatenate([low, high], axis=1)))[:, :, None].swapaxes(0, 1)
        points = self.shape.points.nearest
        if isinstance(self.shape, Hull):
            self.anchors = points[:, ((self.least <= points) & (points <= self.most)).all(axis=0)]
            if self.anchors.shape[1] < min(64, points.shape[1]):
                lowest = self._lowest(self.shape, np.random.default_rng(0).normal(size=(len(points), 24)))
                self.anchors = np.concatenate([self.anchors, lowest[:, np.isfinite(lowest[0])]], axis=1)
        else:
            starts, ends = self.shape.outer_boxes
            starts, ends = np.maximum(starts, self.least), np.minimum(ends, self.most)
            self._boxes = np.stack([starts, ends])[:, :, (starts <= ends).all(axis=0)]
            self.anchors = self._boxes.mean(axis=0)

    @staticmethod
    def of(region: Region, names: Sequence[str], low: Floats, high: Floats) -> DataPlaces | None:
        inside = [fact for fact in memberships(region) if 1 in fact.signs and fact.expr.free.issubset(names)]
        return DataPlaces(inside[0], names, low, high) if inside else None

    def _arguments(self, places: Floats) -> Floats:
        return np.array([estimate(each, dict(zip(self.names, places, strict=True))) for each in self.fact.expr.args])

    def _lowest(self, hull: Hull, slopes: Floats) -> Floats:
        low, high = (np.broadcast_to(each, slopes.shape) for each in (self.least, self.most))
        found = hull.guide.lowest(low, high, slopes)
        return np.where(found.gaps < 1e-9, found.places, np.nan)

    def _placed(self, arguments: Floats, places: Floats) -> Floats:
        return np.clip(moved_to(self.fact.expr, arguments, places, self.names), self.low, self.high)

    def drawn(self, places: Floats) -> Floats:
        """Places in the set, with the other inputs as in these. Half of them are rows, if there are so many."""
        random, count, known = np.random.default_rng(0), places.shape[1], self.anchors.shape[1]
        if not known:
            return places[:, :0]
        chosen = np.resize(random.permutation(known), count)
        is_spread = np.arange(count) >= min(known, count // 2)
        if isinstance(self.shape, Hull):
            others = self.anchors[:, random.integers(known, size=(3, count))]
            way = np.einsum("akc,ck->ac", others, random.dirichlet([0.5] * 3, count)) - self.anchors[:, chosen]
            way *= random.random(count)
        else:
            way = np.diff(self._boxes, axis=0)[0][:, chosen] * random.uniform(-0.5, 0.5, (len(self.anchors), count))
        return self._placed(self.anchors[:, chosen] + way * is_spread, places)

    def descend(self, cost: Callable[[Floats], Floats], starts: Floats) -> Floats:
        """Low places, from the starts in the set and from every row. In a hull this is Frank and Wolfe's method."""
        if not self.anchors.size:
            return starts
        best = starts[:, cost(starts).argmin(), None] if starts.size else (self.low + self.high) / 2
        places = np.concatenate([self._placed(self.anchors, np.repeat(best, self.anchors.shape[1], axis=1)), starts], 1)
        places = places[:, np.argsort(cost(places), kind="stable")[:STARTS]]
        steps = np.diag((self.high - self.low)[:, 0] * 1e-7)[:, :, None]
        for _ in range(ROUNDS if isinstance(self.shape, Hull) else 0):
            assert isinstance(self.shape, Hull)
            now, arguments = cost(places), self._arguments(places)
            with np.errstate(all="ignore"):
                rises = np.nan_to_num(cost(places[:, None] + steps) - now, posinf=0, neginf=0)
                moves = self._arguments(places[:, None] + steps) - arguments[:, None]
                slopes = np.nan_to_num((moves * rises).sum(axis=1) / (moves**2).sum(axis=1))
            aims = self._lowest(self.shape, slopes)
            aims += (self.anchors.mean(axis=1, keepdims=True) - aims) * INWARD
            corners = np.where(rises > 0, self.low, np.where(rises < 0, self.high, places))
            way = self._placed(np.where(np.isfinite(aims), aims, arguments), corners) - places
            trials = places[:, :, None] + way[:, :, None] * STEP_SHARES
            costs = cost(trials)
            if not (is_better := costs.min(axis=1) < now).any():
                break
            places = np.where(is_better, trials[:, np.arange(now.size), costs.argmin(axis=1)], places)
        return places

"""Best-first branch and bound on a measure of code."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.kernel.arithmetic.interval import Array
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.rounding import values
from envelope_cli.kernel.rounding.code import Code
from envelope_cli.kernel.rules.floating_point.code_measures import Deviation, Measure, Violation
from envelope_cli.kernel.rules.floating_point.code_partition import (
    EACH,
    Partition,
    at_most,
    by_format,
    counts,
    each_within,
    halves,
    worst_points,
)
from envelope_cli.search.engine import Search
from envelope_cli.search.rounding.estimates import estimated

MAX_AXES = 12  # along which a cut is tried for each box
MAX_BOXES = 1 << 20
KEPT = 8  # of the worst inputs found


def _thresholds(code: Code) -> dict[int, Floats]:
    """By input, in order: the cuts that part the outcomes of its comparisons with constants."""
    found: dict[int, list[float]] = {}
    for kind, sides, _, signs in code.steps:
        if kind == "compare" and sides[0] < len(code.names) and sides[1] in code.constants:
            axis, format = sides[0], code.formats[sides[0]]
            last = -values.at_least(np.array(-code.constants[sides[1]].computed), format)
            cuts = {1: last, -1: -values.following(-last, format)}
            found.setdefault(axis, []).extend(float(cuts[side]) for side in cuts if (side in signs) != (0 in signs))
    return {axis: np.unique(cuts) for axis, cuts in found.items() if not code.continuous[axis]}


class Refinement:
    """Boxes are columns, in the order of their making. The children of a box that is cut are neighbours."""

    def __init__(self, measure: Measure) -> None:
        self.measure, self.code = measure, measure.code
        self.low, self.high = measure.box
        self.scores = measure(self.low, self.high)
        self.codes, self.cuts, self.children = np.full(1, tree.HOLDS), np.zeros(1), np.zeros(1, int)
        self.failed = np.zeros(1, bool)  # a single input that is not settled
        self.worst, self.worst_scores = self.low[:, :0], np.zeros(0)  # inputs, by their estimated measure
        self._random = np.random.default_rng(0)
        code, self._thresholds = self.code, _thresholds(self.code)
        weights = sum(group.parameter.matrix.size for group in code.groups if group.kind == "dense")
        steps = len(code.steps) + sum(
            len(group.results) * (20 if group.kind == "formula" else len(group.operands) / 2) for group in code.groups
        )
        depth = 4 if isinstance(measure, Deviation) or (isinstance(measure, Violation) and measure.order) else 1
        self._call_work = depth * (sum(110 + 20 * len(group.operands) for group in code.groups) + 200)
        self._box_work = depth * (0.08 * steps + 0.001 * weights)
        lookups = [it.parameter.data for it in code.steps if it.kind == "formula" and it.parameter.rounding == "table"]
        self.cell_work = depth * 0.08 * sum(each.numbers.computed.size * len(each.cell.steps) for each in lookups)
        self.point_work = 0.03 * steps + 0.004 * weights
        self._few = float(np.clip(20_000 / self.point_work, 1, 1 << 15))  # inputs that are taken one by one

    @property
    def bound(self) -> float:
        return float(max(self.scores[self.codes > tree.FACE].max(), 0))

    def above(self, target: float) -> Array:
        """The leaves that are not shown to keep the target, worst first."""
        found = np.flatnonzero((self.codes > tree.FACE) & (self.scores > target))
        return found[np.argsort(-self.scores[found], kind="stable")]

    def sizes(self, boxes: Array) -> Floats:
        return np.asarray(counts(self.code, self.low[:, boxes], self.high[:, boxes]).prod(axis=0))

    def bounds_on(self, search: Search, low: Floats, high: Floats) -> Floats:
        """A table is taken cell by cell, and a box is likely to have its share of the cells."""
        shares = np.nan_to_num((high / 2 - low / 2) / (self.high[:, :1] / 2 - self.low[:, :1] / 2), nan=1).prod(axis=0)
        search.work += self._call_work + self._box_work * low.shape[1] + self.cell_work * shares.sum()
        return self.measure(low, high)

    def improve(self, search: Search, bound: Fraction, *, each: bool = True) -> bool:
        """Work on the worst leaves above the bound. False if there is none that work could help."""
        target = at_most(bound)
        boxes = self.above(target)
        if self.failed[boxes].any() or self.scores.size > MAX_BOXES:
            return False
        sizes = self.sizes(boxes)
        few = sizes <= self._few
        if each:
            before = search.work
            for box, size in zip(boxes[few], sizes[few], strict=True):
                if search.work > before + 40_000:
                    break
                self._take_each(search, box, size, bound)
        if not each:
            boxes, sizes = boxes[~few], sizes[~few]
        chosen = boxes[
            (self.scores[boxes] > target) & (sizes > 1) & ((sizes > self._few) | (self.codes[boxes] == EACH))
        ]
        axes = min(MAX_AXES, max(1, int((self.low[:, 0] < self.high[:, 0]).sum())))
        batch = max(2 * self._call_work / (2 * axes * self._box_work), self.scores.size / 32, 1)
        if chosen.size:
            self._split(search, chosen[: int(batch)], target)
        return bool(boxes.size)

    def _take_each(self, search: Search, box: int, size: float, bound: Fraction) -> None:
        low, high = self.low[:, box], self.high[:, box]
        search.work += self._call_work / 2 + self.point_work * size
        points, scores = worst_points(self.measure, tuple(low.tolist()), tuple(high.tolist()))
        self.codes[box], self.scores[box] = EACH, scores[0]
        self._note(points)
        if scores[0] > at_most(bound):
            search.work += self._call_work * np.count_nonzero(scores[:-1] > at_most(bound)) / 4
            if each_within(self.measure, low, high, bound):
                self.scores[box] = at_most(bound)
            else:
                self.failed[box] = size == 1

    def _cut_places(self, low: Floats, high: Floats) -> Floats:
        """A short number near the middle of each range: 0 if that is inside, and geometric if sizes differ widely."""
        flip = np.where(high <= 0, -1, 1)
        least, most = np.minimum(np.abs(low), np.abs(high)), np.maximum(np.abs(low), np.abs(high))
        reach = np.maximum(np.abs(self.low[:, :1]), np.abs(self.high[:, :1]))
        step = np.ldexp(1.0, np.frexp(high / 4 - low / 4)[1])
        middle = np.round((low / 2 + high / 2) / step) * step
        geometric = np.maximum(np.sqrt(least) * np.sqrt(most), most * np.minimum(most / reach * 16, 0.5))
        geometric = np.where(most < reach / 16, geometric, middle * flip)
        middle = np.where(most > 16 * least, flip * np.ldexp(1.0, np.frexp(geometric)[1] - 1), middle)
        middle = by_format(values.at_least, self.code, np.where((low < 0) & (high > 0), 0, middle))
        for axis, cuts in self._thresholds.items():
            first, last = np.searchsorted(cuts, [low[axis], high[axis]])
            middle[axis] = np.where(first < last, cuts[np.minimum((first + last) // 2, cuts.size - 1)], middle[axis])
        return np.asarray(np.clip(middle, low, -by_format(values.following, self.code, -high)) + 0.0)

    def _split(self, search: Search, boxes: Array, target: float) -> None:
        """Try each input, and cut along the one that leaves the least above the target, or else along the widest."""
        low, high = self.low[:, boxes], self.high[:, boxes]
        places = self._cut_places(low, high)
        widths = np.nan_to_num((high / 2 - low / 2) / (self.high[:, :1] / 2 - self.low[:, :1] / 2))
        widths = np.where(low < high, widths + 1e-320, 0)[: tree.FACE]
        tried = np.zeros(widths.shape, bool)
        np.put_along_axis(tried, np.argsort(-widths, axis=0, kind="stable")[:MAX_AXES], True, axis=0)
        axes, columns = np.nonzero(tried & (widths > 0))
        parts = halves(self.code, low[:, columns], high[:, columns], axes, places[axes, columns])
        scores = self.bounds_on(search, *parts).reshape(2, -1)
        excess = np.clip(np.nan_to_num((scores - target) / (self.scores[boxes] - target)[columns], nan=1), 0, 1)
        excess = np.where(np.isinf(self.scores[boxes])[columns] & (scores > target), 0.25 + 0.75 * excess, excess)
        merit = np.full(widths.shape, -np.inf)
        relative = widths / widths.max(axis=0)
        merit[axes, columns] = 2 - excess.sum(axis=0) + 0.01 * relative[axes, columns]
        best = np.flatnonzero(merit.argmax(axis=0)[columns] == axes)
        parents, both = boxes[columns[best]], np.stack([best, best + axes.size], axis=1).ravel()
        self.codes[parents], self.cuts[parents] = axes[best], places[axes[best], columns[best]]
        self.children[parents] = self.scores.size + 2 * np.arange(best.size)
        self.low, self.high = (
            np.concatenate([old, new[:, both]], 1) for old, new in zip((self.low, self.high), parts, strict=True)
        )
        self.scores = np.concatenate([self.scores, scores.ravel()[both]])
        self.codes = np.concatenate([self.codes, np.full(both.size, tree.HOLDS)])
        self.cuts, self.children, self.failed = (
            np.pad(each, (0, both.size)) for each in (self.cuts, self.children, self.failed)
        )

    def hunt(self, search: Search, boxes: Array, work: float) -> None:
        """Sample these boxes, and then around the worst inputs so far."""
        count = int(np.clip(work / self.point_work / 3, 64, 1 << 16))
        chosen = boxes[self._random.integers(boxes.size, size=count)]
        self._sample(search, self.low[:, chosen], self.high[:, chosen])
        if self.worst.size:
            centres = self.worst[:, self._random.integers(self.worst.shape[1], size=count)]
            reach = (self.high[:, :1] / 2 - self.low[:, :1] / 2) * 2 ** self._random.uniform(-14, -1, count)
            self._sample(
                search, np.maximum(centres - reach, self.low[:, :1]), np.minimum(centres + reach, self.high[:, :1])
            )

    def _sample(self, search: Search, low: Floats, high: Floats) -> None:
        """Evenly, with some coordinates at an end, and some evenly over the format's values."""
        shares, kinds = self._random.random(low.shape), self._random.random(low.shape)
        points = np.where(kinds < 0.02, low, np.where(kinds < 0.04, high, low * (1 - shares) + high * shares))
        first, last = (by_format(values.rank, self.code, ends).astype(float) for ends in (low, high))
        spread = by_format(values.ranked, self.code, (first * (1 - shares) + last * shares).astype(np.int64))
        points = by_format(values.at_least, self.code, np.where(kinds > 0.95, spread, points))
        search.work += self._call_work / 8 + self.point_work * low.shape[1]
        self._note(np.clip(points, self.low[:, :1], self.high[:, :1]))

    def _note(self, points: Floats) -> None:
        stride = 4 * self.code.stride
        found = [estimated(self.measure, points[:, at : at + stride]) for at in range(0, points.shape[1], stride)]
        points, scores = np.concatenate([self.worst, points], axis=1), np.concatenate([self.worst_scores, *found])
        order = np.argsort(-scores, kind="stable")[:KEPT]
        order = order[scores[order] > -np.inf]
        self.worst, self.worst_scores = points[:, order], scores[order]

    def partition(self) -> Partition:
        level, codes, cuts = np.zeros(1, int), [], []
        while level.size:
            parents = level[self.codes[level] < tree.FACE]
            codes.append(self.codes[level].astype(np.uint8).tobytes())
            cuts.append(self.cuts[parents].astype("<f8").tobytes())
            level = np.concatenate([self.children[parents], self.children[parents] + 1])
        return Partition(tree.pack(codes), tree.pack(cuts))

"""Best-first branch and bound on tree ensembles: grow a partition for the kernel's `cells` rule.

The box with the lowest bound is cut first, at the threshold on which the trees' best leaves disagree most. Where they
all agree, the bound is the value at a point. One search serves every claim that differs from it only by a constant.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Literal

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.constants import Point
from envelope_cli.exact.digits import short_between
from envelope_cli.exact.region import affine_root
from envelope_cli.expr.forest import Forest, Indices, before, nearest
from envelope_cli.expr.graph import Node, const
from envelope_cli.kernel.arithmetic.interval import Array, Mask
from envelope_cli.kernel.enclosure.taylor import Bounds
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.rules.trees.cells import WHOLE, Cells, Partition, offset_of
from envelope_cli.search.bisection import CAUTIOUS, call_work
from envelope_cli.search.engine import Search
from envelope_cli.search.numeric.sampling import Sampler, estimator

State = Literal["open", "done", "violated", "stuck", "full"]
FEWEST, MOST = 12, 1024  # boxes that are cut at a time
FIRST_POLISH, STARTS, LINE = 1000, 6, 64  # boxes before the first local search, its starts, and its points on a line
MAX_ENDS = 1 << 24  # boxes times inputs
CALL_WORK, OPERAND_WORK, LEAF_WORK, DESCENT_WORK, CELL_WORK = 150, 60, 0.012, 1.0, 0.012


class Wishes:
    """The leaves that a batch of boxes would like to reach, each with a weight."""

    def __init__(self, thresholds: list[Floats], count: int) -> None:
        self._thresholds, self._count = thresholds, count
        self._ends: list[list[tuple[Indices, Indices, Floats]]] = [[] for _ in thresholds]

    def add(self, forest: Forest, axes: list[int | None], boxes: Indices, leaves: Indices, weights: Floats) -> None:
        """`axes` has each operand's input. The other three have an entry a wish."""
        for index, axis in enumerate(axes):
            if axis is not None:
                first, last = (each[index].take(leaves) for each in forest.leaves.cells)
                own, shared = forest.thresholds[index], self._thresholds[axis]
                if own.size < shared.size:
                    starts = np.concatenate([[0], shared.searchsorted(own, "right"), [shared.size + 1]])
                    first, last = starts[first], starts[last + 1] - 1
                rows = boxes * (shared.size + 1)
                self._ends[axis].append((rows + first, rows + last, weights))

    def weighed(self) -> tuple[Array, Floats, Indices]:
        """For each box: the input with the worst conflict, or WHOLE; the cut; and each input's most wanted cell."""
        rows = np.arange(self._count)
        worst, axes, cuts = np.zeros(self._count), np.full(self._count, WHOLE), np.zeros(self._count)
        wanted = np.zeros((len(self._thresholds), self._count), np.intp)
        for axis, (thresholds, ends) in enumerate(zip(self._thresholds, self._ends, strict=True)):
            if not thresholds.size or not ends:
                continue
            size = thresholds.size + 1
            starting, ending = (
                sum(np.bincount(each[side], each[2], size * rows.size) for each in ends) for side in (0, 1)
            )
            below = np.reshape(ending, (-1, size))[:, :-1].cumsum(axis=1)
            above = np.reshape(starting, (-1, size))[:, :0:-1].cumsum(axis=1)[:, ::-1]
            wanted[axis] = (above > below).sum(axis=1)
            # One falls and the other rises, so the lesser of the two is greatest on either side of where they cross.
            for place in (np.maximum(wanted[axis] - 1, 0), np.minimum(wanted[axis], size - 2)):
                conflict = np.minimum(below[rows, place], above[rows, place])
                worse = conflict > worst
                worst[worse], axes[worse], cuts[worse] = conflict[worse], axis, thresholds[place[worse]]
        return axes, cuts, wanted


def _shares(found: Bounds, exprs: Sequence[Node], names: Sequence[str], ends: Array, relevant: Mask) -> Floats:
    """For each input and box, slope times width as a share of the largest, summed over the relevant expressions.

    Where a slope is unbounded, the change between the box's faces stands in for it.
    """
    widths = ends.sum(axis=0)
    smear = np.where(widths > 0, np.abs(found.slopes.ends).max(axis=0) * widths, 0)
    if not np.isfinite(smear).all():
        along, middles = np.eye(len(names), dtype=bool)[:, :, None], (ends[1] - ends[0])[:, None] / 2
        faces = np.stack([np.where(along, side[:, None], middles) for side in (-ends[0], ends[1])], axis=1)
        values = estimator(*exprs)(dict(zip(names, faces, strict=True)))
        change = np.abs(values[:, 1] - values[:, 0])
        typical = np.nan_to_num(change, posinf=0).max(axis=1, keepdims=True) + 1e-100
        smear = np.where(
            np.isfinite(smear), smear, np.where(np.isfinite(change), change + typical / 64, typical) * (widths > 0)
        )
    return np.asarray((np.nan_to_num(smear / smear.max(axis=1, keepdims=True)) * relevant[:, None]).sum(axis=0))


class CellSearch:
    """Minimises an expression without a constant term. Boxes are numbered as they are made."""

    def __init__(self, search: Search, claim: SignClaim) -> None:
        self.cells = cells = Cells(claim, CAUTIOUS)
        self.expr, self.sampler = claim.expr, Sampler(claim.region, cells.names)
        self._axes = {
            node: [cells.names.index(arg.data) if arg.free else None for arg in node.args] for node in cells.ensembles
        }
        pairs = [pair for node, axes in self._axes.items() for pair in zip(axes, node.data.thresholds, strict=True)]
        self.thresholds = [
            np.unique(np.concatenate([[], *(own for axis, own in pairs if axis == wanted)]))
            for wanted in range(len(cells.names))
        ]
        # A sum of ensembles on a box. A fact that is affine in one input only leaves out a face, so it is ignored.
        exprs = [fact.expr for fact in claim.region.facts]
        self.is_linear = bool(cells.scaled) and all(len(e.free) == 1 and affine_root(e, min(e.free)) for e in exprs)
        forests = [node.data for node in cells.ensembles]
        per_tree = [LEAF_WORK * each.width + (0 if each.leaves.has_masks else DESCENT_WORK) for each in forests]
        self._box_work = sum(each.trees * work for each, work in zip(forests, per_tree, strict=True))
        self._box_work += CELL_WORK * sum(each.size for each in self.thresholds)
        self.best, self.place = np.inf, (cells.low / 2 + cells.high / 2)[:, 0]
        self._polish_at = FIRST_POLISH
        self.count, self.frontier = 0, np.zeros(0, np.intp)
        width = len(cells.names)
        row = [("low", float, (width,)), ("high", float, (width,)), ("bound", float), ("cut", float), ("axis", np.intp)]
        self.boxes = np.zeros(256, [*row, ("place", float, (width,)), ("parts", np.intp, 2)])
        self._add(search, cells.low, cells.high)

    @property
    def bound(self) -> float:
        """No value in the region is lower, but for rounding."""
        return float(self.boxes["bound"][self.frontier].min(initial=np.inf))

    def _add(self, search: Search, low: Floats, high: Floats) -> Indices:
        count = low.shape[1]
        search.work += (1 if self.is_linear else 4) * (CALL_WORK + OPERAND_WORK * len(low) + self._box_work * count)
        if self.count + count > self.boxes.size:
            self.boxes = np.concatenate([self.boxes, np.zeros(self.count + count, self.boxes.dtype)])
        new, numbers = self.boxes[self.count : self.count + count], self.count + np.arange(count)
        new["low"], new["high"] = low.T, high.T
        assess = self._assess_sum if self.is_linear else self._assess_expression
        new["bound"], new["axis"], new["cut"], places, values = assess(search, low, high)
        new["place"] = places.T
        if values.min() < self.best:
            self.best, self.place = float(values.min()), places[:, values.argmin()]
        self.count += count
        self.frontier = np.concatenate([self.frontier, numbers[new["bound"] < np.inf]])
        return numbers

    def _wish(self, wishes: Wishes, node: Node, forest: Forest, low: Floats, high: Floats, weights: Floats) -> Floats:
        """Add each tree's least leaf, and return their sum."""
        own, box = forest.leaves, self.cells.operands(node, low, high)
        if own.has_masks:  # a tree with one leaf in reach has no wish
            masks = own.reachable(*box)
            leaves, open_ = own.first_among(masks), (masks & (masks - 1) != 0) & (weights > 0)[:, None]
        else:
            leaves = own.lowest(*box)
            open_ = np.broadcast_to((weights > 0)[:, None], leaves.shape)
        values, wishing = own.summands.take(leaves), np.flatnonzero(open_)
        boxes, wished = wishing // forest.trees, leaves.take(wishing)
        greatest = own.values[np.append(own.first[1:], 0) - 1].take(own.tree.take(wished))
        stakes = (greatest - values.take(wishing) + own.loss) * weights.take(boxes)
        wishes.add(forest, self._axes[node], boxes, wished, stakes)
        return np.asarray(values.sum(axis=1))

    def _places(self, wanted: Indices, low: Floats, high: Floats) -> Floats:
        """The middles of these cells, within the boxes."""
        places = np.empty(low.shape)
        for axis, thresholds in enumerate(self.thresholds):
            starts = np.concatenate([[-np.inf], thresholds, [np.inf]])
            start, end = (
                each.clip(low[axis], high[axis]) for each in (starts[wanted[axis]], before(starts[wanted[axis] + 1]))
            )
            places[axis] = (start / 2 + end / 2).clip(start, end)
        return places

    def _assess_sum(self, search: Search, low: Floats, high: Floats) -> tuple[Array, ...]:
        """For each box: its bound, the input and place of its cut, and a point with its value."""
        wishes, bound = Wishes(self.thresholds, low.shape[1]), np.zeros(low.shape[1])
        for node, forest, scale in self.cells.scaled:
            bound += nearest(scale) * self._wish(wishes, node, forest, low, high, np.full(bound.size, nearest(scale)))
        axes, cuts, wanted = wishes.weighed()
        values = np.where(axes == WHOLE, bound, np.inf)
        places, tried = self._places(wanted, low, high), np.argsort(bound)[:FEWEST]
        values[tried] = sum(
            nearest(scale) * forest.least(*self.cells.operands(node, places[:, tried], places[:, tried]))
            for node, forest, scale in self.cells.scaled
        )
        return bound, axes, cuts, places, values

    def _assess_expression(self, search: Search, low: Floats, high: Floats) -> tuple[Array, ...]:
        cells, (width, count) = self.cells, low.shape
        ends = cells.ends(low, high)
        found, form = cells.cover.assess(ends), cells.cover.form()
        search.work += call_work(form.size, form.steps * (1 + len(cells.cover.facts)), count, CAUTIOUS)
        widths, slopes = ends.sum(axis=0), found.goals.slopes[0]
        shares = _shares(found.goals, [cells.cover.goals[0].expr], cells.cover.names, ends, np.ones((1, count), bool))

        def weighed(lowest: Floats, highest: Floats) -> tuple[Array, Floats, Indices]:
            wishes = Wishes(self.thresholds, count)
            for row, node in enumerate(cells.ensembles, width):
                for forest, weights in ((node.data, lowest[row]), (node.data.negated, highest[row])):
                    if weights.any():
                        self._wish(wishes, node, forest, low, high, weights / np.maximum(widths[row], 1e-200))
            return wishes.weighed()

        axes, cuts, wanted = weighed(shares * slopes.allows(1), shares * slopes.allows(-1))
        places = self._places(wanted, low, high)
        values = self.sampler.cost(self.expr, places)
        # What an ensemble's conflicts cost is the share of its width that the place falls short of the wished end.
        stakes = shares.copy()
        for row, node in enumerate(cells.ensembles, width):
            reached = node.data.least(*cells.operands(node, places, places))
            short = np.maximum(
                (reached + ends[0, row]) * slopes[row].allows(1), (ends[1, row] - reached) * slopes[row].allows(-1)
            )
            stakes[row] *= short / np.maximum(widths[row], 1e-200)
        if found.facts:
            exprs, signs = zip(*cells.cover.facts, strict=True)
            sure = np.array([found.facts.values[row].within(own) for row, own in enumerate(signs)])
            of_facts = 2 * _shares(found.facts, exprs, cells.cover.names, ends, ~sure & (values == np.inf))
            shares, stakes = shares + of_facts, stakes + of_facts
        by_trees = stakes[width:].sum(axis=0) >= stakes[:width].max(axis=0)
        if (agreed := by_trees & (axes == WHOLE)).any():  # then part the least leaves from the greatest
            other_axes, other_cuts, _ = weighed(shares * agreed, shares * agreed)
            axes, cuts = np.where(agreed, other_axes, axes), np.where(agreed, other_cuts, cuts)
        halved = np.flatnonzero(~by_trees | (axes == WHOLE))
        axes[halved], cuts[halved] = self._halves(shares[:width, halved], low[:, halved], high[:, halved])
        return np.where(found.outside, np.inf, found.goals.values[0].low), axes, cuts, places, values

    def _halves(self, shares: Floats, low: Floats, high: Floats) -> tuple[Array, Floats]:
        """Cut the input with the largest share near its middle, at a threshold if there is one."""
        relative = (high - low) / np.maximum(self.cells.high - self.cells.low, 1e-300)
        shares = np.where((relative > 2.0**-40) & (shares > 0), shares + relative / 256, 0)
        axes, columns = shares.argmax(axis=0), np.arange(low.shape[1])
        start, end = low[axes, columns], high[axes, columns]
        cuts = np.maximum(start / 2 + end / 2, -before(-start))
        for axis, thresholds in enumerate(self.thresholds):
            first, last = thresholds.searchsorted(start, "right"), thresholds.searchsorted(end, "right")
            snapped = (axes == axis) & (first < last)
            cuts[snapped] = thresholds[(first + last)[snapped] // 2]
        return np.where(shares.any(axis=0), axes, WHOLE), cuts

    def cut(self, search: Search, chosen: Indices) -> None:
        boxes, lower = self.boxes[chosen], np.arange(chosen.size)
        low, high = (np.tile(boxes[end].T, 2) for end in ("low", "high"))
        high[boxes["axis"], lower], low[boxes["axis"], lower + chosen.size] = before(boxes["cut"]), boxes["cut"]
        parts = self._add(search, low, high)
        self.boxes["parts"][chosen] = parts.reshape(2, -1).T
        self.frontier = self.frontier[self.boxes["parts"][self.frontier, 0] == 0]
        if self.count > self._polish_at:
            self._polish_at *= 2
            self._polish(search, self.boxes["place"][self.lowest(self.frontier)].T)

    def _polish(self, search: Search, starts: Floats) -> None:
        """Lower the best value by moving along one input at a time, from the best place and a few others."""
        places = np.concatenate([self.place[:, None], starts[:, :: 1 + starts.shape[1] // STARTS]], axis=1)
        random, rows = np.random.default_rng(self.count), np.arange(places.shape[1])
        for axis in list(range(len(places))) * 3:
            low, high = self.cells.low[axis], self.cells.high[axis]
            own = self.thresholds[axis]
            edges = np.concatenate([low, own[(low < own) & (own <= high)], high])
            line = np.concatenate([low, high, edges[:-1] / 2 + edges[1:] / 2, random.uniform(low, high, 8)])
            line = line if line.size <= LINE else np.concatenate([line[:2], random.choice(line, LINE)])
            trials = np.repeat(places[:, :, None], line.size + 1, axis=2)
            trials[axis, :, 1:] = line
            values = self.sampler.cost(self.expr, trials)
            search.work += CALL_WORK + values.size * self._box_work / 6
            places = trials[:, rows, values.argmin(axis=1)]
            if values.min() < self.best - self.noise(values.min()):
                self.best, self.place = float(values.min()), places[:, values.min(axis=1).argmin()]

    def lowest(self, candidates: Indices) -> Indices:
        size = max(FEWEST, min(candidates.size // 8, MOST, int(50_000 / self._box_work)))
        return candidates[np.argsort(self.boxes["bound"][candidates], kind="stable")[:size]]

    @property
    def is_full(self) -> bool:
        return self.count * len(self.thresholds) > MAX_ENDS

    def noise(self, level: float) -> float:
        """More than a bound near this level can be off by."""
        root = abs(self.boxes["bound"][0])
        loss = sum(nearest(each.scale) * each.forest.leaves.loss for each in self.cells.scaled)
        return 2.0**-40 * (abs(level) + (root if root < np.inf else 0)) + 2 * loss + 1e-140

    def minimise(self, search: Search, allowance: float, tolerance: float = 0) -> None:
        """Go on until the bound is this close to the best value."""
        limit = search.work + allowance
        while search.work < limit and not search.late and not self.is_full:
            boxes = self.frontier[self.boxes["axis"][self.frontier] != WHOLE]
            if not (boxes := boxes[self.boxes["bound"][boxes] < self.best - tolerance]).size:
                return
            self.cut(search, self.lowest(boxes))

    def points(self, box: int | None = None) -> Iterator[Point]:
        """Ever closer to the best place, or to that in the box, with short decimals first."""
        place = self.place if box is None else self.boxes["place"][box]
        start, end = self.cells.low[:, 0].copy(), self.cells.high[:, 0].copy()
        for node, axes in self._axes.items():
            forest, at = node.data, place[:, None]
            leaves = forest.leaves.lowest(*self.cells.operands(node, at, at))[0]
            for index, axis in enumerate(axes):
                if axis is not None:
                    starts = np.concatenate([[-np.inf], forest.thresholds[index], [np.inf]])
                    first, last = forest.leaves.cells[:, index, leaves]
                    start[axis] = max(start[axis], starts[first.max()])
                    end[axis] = min(end[axis], before(starts[last.min() + 1]))
        start, end = start + (end - start) / 16, end - (end - start) / 16
        for share in (1, 1e-1, 1e-2, 1e-4, 1e-8, 0):
            ends = (place + (each - place) * share for each in (start, end))
            yield {
                name: const(short_between(*sorted(map(Fraction, pair))))
                for name, *pair in zip(self.cells.names, *ends, strict=True)
            }
            if share == 1 and not self.is_linear:  # the best place is often on a face
                yield from self.sampler.roundings(place)[:3]


class Attempt:
    """Settles one claim on the boxes of a search."""

    def __init__(self, shared: CellSearch, claim: SignClaim) -> None:
        self.shared, self.cells = shared, Cells(claim, CAUTIOUS)
        self.level = nearest(-offset_of(claim.expr))
        self.noise = shared.noise(self.level)
        self._verdicts = np.zeros(0, np.int8)  # of the kernel, on boxes whose bounds are too near to tell: 1 or -1
        self._tie_seen = 0 in claim.signs
        self.stuck_in: int | None = None  # a box that can be neither settled nor cut

    def _settled(self, numbers: Indices) -> Mask:
        boxes, verdicts = self.shared.boxes, self._verdicts
        if verdicts.size < boxes.size:
            verdicts = self._verdicts = np.append(verdicts, np.zeros(boxes.size - verdicts.size, np.int8))
        excess = boxes["bound"][numbers] - self.level
        if (near := numbers[(np.abs(excess) <= self.noise) & (verdicts[numbers] == 0)]).size:
            low, high = (boxes[end][near].T for end in ("low", "high"))
            verdicts[near] = np.where(self.cells.settled(low, high), 1, -1)
        return np.asarray((excess > self.noise) | (verdicts[numbers] > 0))

    def run(self, search: Search, allowance: float) -> State:
        shared, limit = self.shared, search.work + allowance
        while True:
            if shared.best < self.level - self.noise:
                return "violated"
            if not self._tie_seen and shared.best <= self.level + self.noise:
                self._tie_seen = True
                return "violated"
            if not (unsettled := shared.frontier[~self._settled(shared.frontier)]).size:
                return "done"
            chosen = shared.lowest(unsettled)
            if (final := chosen[shared.boxes["axis"][chosen] == WHOLE]).size:
                self.stuck_in = int(final[0])
                return "stuck"
            if search.work > limit or search.exhausted() or shared.is_full:
                return "full" if shared.is_full else "open"
            shared.cut(search, chosen)

    def partition(self) -> Partition:
        """Once it is done. Cuts that this claim does not need are left out."""
        boxes, numbers, codes, cuts = self.shared.boxes, np.zeros(1, np.intp), [], []
        while numbers.size:
            split = ~self._settled(numbers)
            codes.append(np.where(split, boxes["axis"][numbers], WHOLE).astype("<i2").tobytes())
            cuts.append(boxes["cut"][numbers[split]].astype("<f8").tobytes())
            numbers = boxes["parts"][numbers[split]].T.ravel()
        return Partition(tree.pack(codes), tree.pack(cuts))

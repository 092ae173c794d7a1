"""A sum of decision trees, which is the data of a `trees` node.

Each operand is rounded to the nearest binary64 number, ties to even. A split sends it `above` if that number is at
least the threshold, and else `below`. The value is the exact sum of the leaves that are reached, one in each tree.

Rounding keeps order. So a closed box of binary64 numbers stands for all the reals that round into it, and two such
boxes can meet at a threshold with neither a gap nor an overlap. Boxes are given as `low` and `high`, a row an operand.
"""

from __future__ import annotations

import math
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Masks: TypeAlias = NDArray[np.unsignedinteger[Any]]
LEAF = -1
LARGEST = sys.float_info.max
MAX_NODES, MAX_DEPTH, MAX_BOX_ENDS = 4_000_000, 4_000, 1 << 25
WORD = 64  # leaves of a tree that fit in a mask
MAX_MASKS = 1 << 23
BATCH = 1 << 16  # boxes times trees


class TooLarge(Exception):
    """The trees exceed the limits above, or run in a circle."""


class Splits(NamedTuple):
    """Trees as arrays with an entry a node. A node may have several parents."""

    roots: Indices
    operand: Indices  # LEAF for a leaf
    number: Floats  # a split's threshold, or a leaf's value
    below: Indices
    above: Indices


def before(numbers: Any) -> Any:
    """The next lower binary64 numbers."""
    return np.nextafter(numbers, -np.inf)


def nearest(value: Fraction) -> float:
    """The binary64 number that a rational rounds to, or the last finite one, which takes the same branches."""
    try:
        return float(value)
    except OverflowError:
        return LARGEST if value > 0 else -LARGEST


def boundary(threshold: float) -> tuple[Fraction, bool]:
    """The real number at which a split changes sides, and whether that number itself goes above."""
    middle = (Fraction(threshold) + Fraction(float(before(threshold)))) / 2
    return middle, float(middle) == threshold


def unfolded(
    splits: Splits, width: int, seconds: Indices | None = None, ordered: tuple[int, int] | None = None
) -> Forest:
    """The same function, with one parent for each node, and without the branches that no input takes.

    With `seconds`, each tree has the one with that root added to it, and each sum of two leaves is rounded down.
    With `ordered`, a leaf is 0 if the first of those operands is above the second on all of its box.
    """
    operand, number = np.append(splits.operand, LEAF), np.append(splits.number, 0.0)
    first = splits.roots.copy()
    second = np.full(first.size, splits.operand.size) if seconds is None else seconds.copy()
    low, high = np.full((first.size, width), -LARGEST), np.full((first.size, width), LARGEST)
    levels: list[tuple[Any, ...]] = []
    count = steps = 0
    while first.size:
        moving = np.arange(first.size)
        while moving.size:  # past the splits that the box decides
            if (steps := steps + 1) > 8 * MAX_DEPTH:
                raise TooLarge
            done = moving[operand[first[moving]] == LEAF]
            first[done], second[done] = second[done], first[done]
            moving = moving[operand[first[moving]] != LEAF]
            nodes = first[moving]
            up = low[moving, operand[nodes]] >= number[nodes]
            decided = up | (high[moving, operand[nodes]] < number[nodes])
            moving = moving[decided]
            first[moving] = np.where(up, splits.above[nodes], splits.below[nodes])[decided]
        split = operand[first] != LEAF
        count, halves = count + first.size, int(split.sum())
        if count > MAX_NODES or len(levels) > MAX_DEPTH or 2 * halves * width > MAX_BOX_ENDS:
            raise TooLarge
        numbers, below = number[first], np.where(split, count + np.cumsum(split) - 1, 0)
        numbers[~split] = _sum_down(numbers[~split], number[second[~split]])
        if ordered:
            numbers[~split & (low[:, ordered[0]] > high[:, ordered[1]])] = 0
        levels.append((operand[first], numbers, below, below + halves * split))
        nodes, rows = first[split], np.arange(halves)
        first, second = np.concatenate([splits.below[nodes], splits.above[nodes]]), np.tile(second[split], 2)
        low, high = np.tile(low[split], (2, 1)), np.tile(high[split], (2, 1))
        high[rows, operand[nodes]], low[halves + rows, operand[nodes]] = before(number[nodes]), number[nodes]
    return Forest(Splits(np.arange(splits.roots.size), *map(np.concatenate, zip(*levels, strict=True))), width)


def _sum_down(first: Floats, second: Floats) -> Floats:
    """Knuth's two-sum gives the rounding error exactly."""
    total = first + second
    part = total - first
    return np.where((first - (total - part)) + (second - part) < 0, before(total), total)


class Forest:
    """Made by `unfolded`, so each leaf is reached on a box that is not empty, and each threshold is finite."""

    def __init__(self, splits: Splits, width: int) -> None:
        self.splits, self.width, self.trees = splits, width, splits.roots.size
        arrays = (np.asarray(each, "<f8") for each in (width, self.trees, *splits))
        self._digest = sha256(b"".join(each.tobytes() for each in arrays)).hexdigest()

    def __repr__(self) -> str:
        return f"<forest {self._digest}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Forest) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return Forest, (self.splits, self.width)

    @cached_property
    def negated(self) -> Forest:
        splits = self.splits
        return Forest(splits._replace(number=np.where(splits.operand == LEAF, -1, 1) * splits.number), self.width)

    @cached_property
    def thresholds(self) -> list[Floats]:
        """For each operand, in rising order."""
        return [np.unique(self.splits.number[self.splits.operand == index]) for index in range(self.width)]

    def levels(self) -> Iterator[tuple[Indices, Indices]]:
        """The nodes at each depth, and their trees."""
        nodes = trees = self.splits.roots
        while nodes.size:
            yield nodes, trees
            split = self.splits.operand[nodes] != LEAF
            nodes = np.concatenate([self.splits.below[nodes[split]], self.splits.above[nodes[split]]])
            trees = np.tile(trees[split], 2)

    @cached_property
    def leaves(self) -> Leaves:
        return Leaves(self)

    def least(self, low: Floats, high: Floats) -> Floats:
        """For each box, a lower bound: the sum of each tree's least reachable leaf, or slightly less."""
        leaves, stride = self.leaves, max(1, BATCH // self.trees)
        runs = (slice(at, at + stride) for at in range(0, low.shape[1] or 1, stride))
        return np.concatenate(
            [leaves.summands.take(leaves.lowest(low[:, run], high[:, run])).sum(axis=1) for run in runs]
        )

    def exact_least(self, low: Sequence[float] | Floats, high: Sequence[float] | Floats) -> Fraction:
        """That sum for one box, exactly. On a point it is the value."""
        values, total = self.leaves.values[self.leaves.lowest(np.array(low)[:, None], np.array(high)[:, None])[0]], 0
        for numerator, denominator in map(float.as_integer_ratio, values.tolist()):
            total += numerator << (1075 - denominator.bit_length())
        return Fraction(total, 1 << 1074)

    def representative(self, index: int, side: Callable[[Fraction], int]) -> float:
        """A number that takes the same branches as that operand. `side` compares the operand with a rational."""

        def is_below(threshold: float) -> bool:
            place, goes_above = boundary(float(threshold))
            return side(place) < (0 if goes_above else 1)

        thresholds = self.thresholds[index]
        passed = bisect_left(thresholds, True, key=is_below)
        return float(thresholds[passed - 1] if passed else before(thresholds.min(initial=0)))

    def steps(self, index: int, top: float) -> Forest:
        """A lower bound on the gain when that operand moves to the next binary64 number. It is 0 from `top` on.

        Tree by tree, it is the tree with those thresholds lowered by one number, less the tree itself.
        """
        old = self.splits
        lowered = np.where((old.operand == index) & (old.number <= top), before(old.number), old.number)
        return self._gains(old._replace(number=lowered), self.width)

    def gains(self, index: int) -> Forest:
        """A lower bound on the gain when that operand moves up to a further one. It is 0 for a move down."""
        operand = np.where(self.splits.operand == index, self.width, self.splits.operand)
        return self._gains(self.splits._replace(operand=operand), self.width + 1, (index, self.width))

    def _gains(self, moved: Splits, width: int, ordered: tuple[int, int] | None = None) -> Forest:
        """Each tree of `moved`, less the same tree of this forest."""
        old, size = self.negated.splits, self.splits.operand.size
        columns: Any = zip(old[1:], (moved.operand, moved.number, moved.below + size, moved.above + size), strict=True)
        return unfolded(Splits(old.roots, *map(np.concatenate, columns)), width, moved.roots + size, ordered)


class Leaves:
    """A forest's leaves, numbered tree by tree, and in each tree from the least value to the greatest."""

    def __init__(self, forest: Forest) -> None:
        self._forest, splits = forest, forest.splits
        nodes, trees = map(np.concatenate, zip(*forest.levels(), strict=True))
        nodes, trees = (each[splits.operand[nodes] == LEAF] for each in (nodes, trees))
        order = np.lexsort([splits.number[nodes], trees])
        self.tree, self.values = trees[order], splits.number[nodes[order]]
        self.first = np.searchsorted(self.tree, np.arange(forest.trees))
        self._of_node = np.zeros(splits.operand.size, np.intp)
        self._of_node[nodes[order]] = np.arange(order.size)
        # The values, rounded down to multiples of so large a power of 2 that binary64 adds them without error.
        reach = float(np.maximum.reduceat(np.abs(self.values), self.first).sum())
        unit = 2.0 ** max(math.frexp(reach)[1] - 52, -1000)
        multiples = np.floor(self.values / unit) * unit
        self.summands = np.where(multiples > self.values, multiples - unit, multiples)
        self.loss = unit * forest.trees  # no sum is lowered by more
        self._ranks = np.arange(order.size) - self.first[self.tree]
        cells = sum(each.size + 1 for each in forest.thresholds)
        self.has_masks = bool(self._ranks.max() < WORD and cells * forest.trees <= MAX_MASKS)

    @cached_property
    def cells(self) -> NDArray[np.int32]:
        """(2, operands, leaves): each leaf's first and last cell. The k-th cell starts at the k-th threshold."""
        forest, splits = self._forest, self._forest.splits
        found = np.empty((2, self.tree.size, forest.width), np.int32)
        cell = np.zeros(splits.operand.size, np.int32)
        for index, thresholds in enumerate(forest.thresholds):
            cell[splits.operand == index] = thresholds.searchsorted(splits.number[splits.operand == index], "right")
        boxes = np.zeros((2, forest.trees, forest.width), np.int32)
        boxes[1] = [each.size for each in forest.thresholds]
        for nodes, _ in forest.levels():
            split = splits.operand[nodes] != LEAF
            found[:, self._of_node[nodes[~split]]] = boxes[:, ~split]
            boxes, nodes, rows = np.tile(boxes[:, split], (1, 2, 1)), nodes[split], np.arange(split.sum())
            boxes[1, rows, splits.operand[nodes]] = cell[nodes] - 1
            boxes[0, rows + rows.size, splits.operand[nodes]] = cell[nodes]
        return found.transpose(0, 2, 1).copy()

    @cached_property
    def _masks(self) -> list[tuple[Masks, Masks]]:
        """For each operand, cell and tree: as bits, the leaves that end no earlier, and those that start no later."""
        word = np.min_scalar_type(1 << int(self._ranks.max()))
        bits, found = np.ones(1, word) << self._ranks.astype(word), []
        for index, thresholds in enumerate(self._forest.thresholds):
            starting, ending = np.zeros((2, thresholds.size + 1, self._forest.trees), word)
            np.add.at(starting, (self.cells[0, index], self.tree), bits)
            np.add.at(ending, (self.cells[1, index], self.tree), bits)
            found.append((ending[::-1].cumsum(axis=0, dtype=word)[::-1], starting.cumsum(axis=0, dtype=word)))
        return found

    def lowest(self, low: Floats, high: Floats) -> Indices:
        """For each box and tree, the first leaf that meets the box. No box may be empty."""
        return self.first_among(self.reachable(low, high)) if self.has_masks else self._by_descent(low, high)

    def reachable(self, low: Floats, high: Floats) -> Masks:
        """If it `has_masks`: for each box and tree, the leaves that meet the box, as bits."""
        found: Any = None
        for index, (ending, starting) in enumerate(self._masks):
            thresholds = self._forest.thresholds[index]
            own = ending[thresholds.searchsorted(low[index], "right")]
            own &= starting[thresholds.searchsorted(high[index], "right")]
            found = own if found is None else np.bitwise_and(found, own, out=own)
        return cast(Masks, found)

    def first_among(self, masks: Masks) -> Indices:
        return np.asarray(self.first - 1 + np.bitwise_count(masks ^ (masks - 1)))

    def _by_descent(self, low: Floats, high: Floats) -> Indices:
        splits, trees, count = self._forest.splits, self._forest.trees, low.shape[1]
        found = np.full(count * trees, self.tree.size)
        starts, ends = low.ravel(), high.ravel()
        slots, nodes = np.arange(count * trees), np.tile(splits.roots, count)
        while nodes.size:
            operands = splits.operand[nodes]
            if (leaf := operands == LEAF).any():
                np.minimum.at(found, slots[leaf], self._of_node[nodes[leaf]])
                slots, nodes, operands = slots[~leaf], nodes[~leaf], operands[~leaf]
            places, thresholds = operands * count + slots // trees, splits.number[nodes]
            down, up = np.flatnonzero(starts[places] < thresholds), np.flatnonzero(ends[places] >= thresholds)
            slots = np.concatenate([slots[down], slots[up]])
            nodes = np.concatenate([splits.below[nodes[down]], splits.above[nodes[up]]])
        return found.reshape(count, trees)

"""Partitions of a box of inputs, each of which is one of finitely many values, and the check of a measure on them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from math import inf, nextafter
from typing import NamedTuple

import numpy as np

from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.graph import const
from envelope_cli.formula.program.formats import Format
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Array
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.prover import need
from envelope_cli.kernel.rounding import values
from envelope_cli.kernel.rounding.code import Code
from envelope_cli.kernel.rounding.ranges import ranges
from envelope_cli.kernel.rules.floating_point.code_measures import Measure
from envelope_cli.run import run_cache

EACH = 140  # the code of a leaf whose inputs are taken one by one
MAX_POINTS, MAX_EXACT = 1 << 16, 32  # in such a leaf, and of those, left to exact arithmetic


class Partition(NamedTuple):
    """A level has the lower parts of the boxes that were cut in the level before, then their upper parts."""

    tree: str  # packed: a byte a box, level by level. Below `tree.FACE` it is the input that is cut.
    cuts: str  # packed: for each box that is cut, the greatest value of its lower part, as a little-endian binary64


def by_format(function: Callable[[Array, Format], Array], code: Code, rows: Array) -> Array:
    """Apply a function of `values` to each input's row."""
    return np.array([function(row, format) for row, format in zip(rows, code.formats, strict=True)]).reshape(rows.shape)


def counts(code: Code, low: Array, high: Array) -> Array:
    """Roughly how many values each input has in each box, and exactly if they are few."""
    first, last = (by_format(values.rank, code, ends).astype(np.int64) for ends in (low, high))
    return np.where(code.continuous[:, None] & (low < high), inf, (last - first).astype(np.uint64).astype(float) + 1)


def halves(code: Code, low: Array, high: Array, axes: Array, cuts: Array) -> tuple[Array, Array]:
    """The lower parts, up to the cuts, then the upper parts, from the next values on. A parameter's parts meet."""
    place = axes, np.arange(len(axes))
    lower, upper = high.copy(), low.copy()
    lower[place] = cuts
    for axis in np.unique(axes):
        chosen, format = axes == axis, code.formats[axis]
        need((values.at_least(cuts[chosen], format) == cuts[chosen]).all(), "cut-is-value")
        upper[axis, chosen] = cuts[chosen] if code.continuous[axis] else values.following(cuts[chosen], format)
    need(((low[place] <= cuts) & (cuts < high[place])).all(), "cut-inside")
    return np.concatenate([low, upper], axis=1), np.concatenate([lower, high], axis=1)


def _leaves(measure: Measure, partition: Partition) -> Iterator[tuple[Array, Array, Array]]:
    """For each level, the ends and the codes of its leaves. Refuses unless every box has a code."""
    (low, high), stream, cuts = measure.box, tree.unpack(partition.tree, "u1"), tree.unpack(partition.cuts, "<f8")
    while count := low.shape[1]:
        codes, stream = stream[:count], stream[count:]
        split = codes < min(len(low), tree.FACE)
        need(codes.size == count and cuts.size >= split.sum(), "tree-complete")
        need((split | (codes == tree.HOLDS) | (codes == EACH)).all(), "tree-codes")
        need(4 * low.size <= tree.MAX_FLOATS, "tree-width")
        yield low[:, ~split], high[:, ~split], codes[~split]
        with BINARY64.active():
            low, high = halves(measure.code, low[:, split], high[:, split], codes[split], cuts[: split.sum()])
        cuts = cuts[split.sum() :]


@run_cache(1 << 14)
def worst_points(measure: Measure, low: tuple[float, ...], high: tuple[float, ...]) -> tuple[Array, Array]:
    """Of all the inputs in a box, those with the `MAX_EXACT + 1` greatest bounds on the measure, and those bounds."""
    code, ends = measure.code, [np.array(each).reshape(-1, 1) for each in (low, high)]
    sizes = counts(code, *ends)[:, 0]
    need(sizes.prod() <= MAX_POINTS, "few-points")
    offsets = np.indices(sizes.astype(int).tolist()).reshape(len(sizes), int(sizes.prod()))
    points = by_format(values.ranked, code, by_format(values.rank, code, ends[0]) + offsets)
    scores = measure(points, points)
    worst = np.argpartition(-scores, min(MAX_EXACT, scores.size - 1))[: MAX_EXACT + 1]
    worst = worst[np.argsort(-scores[worst], kind="stable")]
    return points[:, worst], scores[worst]


def at_most(bound: Fraction) -> float:
    near = float(min(bound, Fraction(2) ** 1000))
    return near if near <= bound else nextafter(near, -inf)


def each_within(measure: Measure, low: Array, high: Array, bound: Fraction) -> bool:
    """Whether every input of one box is shown to keep the bound, or to lie outside the region."""
    points, scores = worst_points(measure, tuple(low.tolist()), tuple(high.tolist()))
    unsettled = points[:, ~(scores <= at_most(bound))]
    return unsettled.shape[1] <= MAX_EXACT and all(_exactly_within(measure, column, bound) for column in unsettled.T)


def _exactly_within(measure: Measure, column: Array, bound: Fraction) -> bool:
    """The computed outputs are known only if their ranges are single values."""
    code, point = measure.code, measure.point(column)
    with BINARY64.active():
        found = ranges(code, column[:, None], column[:, None])
    try:
        if not measure.region.contains(point):
            return True
        outputs = {node: found.at(slot) for node, slot in code.outputs.items()}
        if not all(each.is_finite & (each.low == each.high) for each in outputs.values()):
            return False
        computed = {node: const(Fraction(each.low[0])) for node, each in outputs.items()}
        return measure.is_within(const(bound), point, computed)
    except Unknown:
        return False


@run_cache(16)
def _on_leaves(measure: Measure, partition: Partition) -> tuple[float, Array, Array]:
    """A bound on the measure on the leaves that are taken whole, and the ends of the others."""
    low, high, codes = (np.concatenate(each, axis=-1) for each in zip(*_leaves(measure, partition), strict=True))
    whole = codes == tree.HOLDS
    greatest = float(measure(low[:, whole], high[:, whole]).max()) if whole.any() else -inf
    return greatest, low[:, ~whole], high[:, ~whole]


def require_within(measure: Measure, partition: Partition, bound: Fraction) -> None:
    """Refuse unless the measure is at most the bound at every input in its region."""
    need(bound >= 0, "bound-in-range")
    greatest, low, high = _on_leaves(measure, partition)
    need(greatest <= at_most(bound), "box-settled")
    for ends in zip(low.T, high.T, strict=True):
        need(each_within(measure, *ends, bound), "each-settled")

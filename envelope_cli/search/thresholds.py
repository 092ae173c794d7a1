"""Where to cut a box along each input, so that no part straddles a table's breakpoint or a like threshold."""

from collections.abc import Sequence

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.balls import approximate
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ZERO, Node, substitute, walk
from envelope_cli.expr.operations import OPERATIONS
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.rules.tables.table_cells import tables_in

CLEARANCE = 2.0**-44  # relative: more than the rounding of a threshold and of its argument
SLIVER_SHARE = 0.3  # of a cell


def _distinct(places: Floats) -> Floats:
    """In order. Without the counts, NumPy would take 10 ms to load its masked arrays."""
    return np.asarray(np.unique(places, return_counts=True)[0])


def thresholds(exprs: Sequence[Node], name: str) -> Floats:
    """The sorted values of the input at which an argument that is affine in it meets one of its `breaks`."""
    found = [np.empty(0)]
    for node in walk(*exprs):
        for argument, places in OPERATIONS[node.op].breaks(node):
            if argument.free == {name} and not (slope := derivative(argument, name)).free:
                with np.errstate(all="ignore"):
                    found.append((places - approximate(substitute(argument, {name: ZERO}))) / approximate(slope))
    places = np.concatenate(found)
    return _distinct(places[np.isfinite(places)])


def cuts_around(places: Floats) -> Floats:
    """A cut just below and just above each place. Only the sliver between them has values from both sides."""
    clearance = CLEARANCE * (np.abs(places).max(initial=0) or 1)
    return _distinct(np.concatenate([places - clearance, places + clearance]))


def choose_cuts(level: tree.Level, candidates: Sequence[Floats]) -> Floats:
    """For each box that is split: the middle one of the input's sorted candidates that lie inside it, or NaN.

    A sliver must be refined along the other inputs as a whole cell must, so it is cut off only from part of a cell.
    """
    split = np.flatnonzero(level.codes < tree.FACE)
    cuts = np.full(split.size, np.nan)
    for axis, places in enumerate(candidates):
        if places.size:
            along = np.flatnonzero(level.codes[split] == axis)
            minus_low, high = level.boxes[:, axis, split[along]].astype(float)
            first, last = np.searchsorted(places, -minus_low, "right"), np.searchsorted(places, high, "left")
            middle = np.minimum(np.maximum((first + last) // 4 * 2, first + first % 2), last - 1)  # the lower of a pair
            cell = places[np.minimum(middle + 1, places.size - 1)] - places[middle]
            is_early = (middle % 2 == 1) & (high + minus_low > cell * SLIVER_SHARE) & (cell > 0)
            chosen = (first < last) & ~is_early
            cuts[along[chosen]] = places[middle[chosen]]
    return cuts


def lookup_effort(exprs: Sequence[Node]) -> tuple[int, int]:
    """What the tables and their slopes add to a mean-value form: in nodes for each box, and in array operations."""
    widths = [len(table.args) for table in tables_in(*exprs)]
    return sum((d + 2) * (30 * d + 6 * 2**d) for d in widths), sum((d + 1) * 8 * d for d in widths)

"""Where to cut a box along each input, so that no part straddles a table's breakpoint or a like threshold."""

from collections.abc import Sequence

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.balls import approximate
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ZERO, Node, substitute, walk
from envelope_cli.expr.operations import OPERATIONS
from envelope_cli.kernel.arithmetic.interval import Array
from envelope_cli.kernel.proof import tree

CLEARANCE = 2.0**-44  # relative: more than the rounding of a threshold and of its argument


def thresholds(exprs: Sequence[Node], name: str) -> Floats:
    """The sorted values of the input at which an argument that is affine in it meets one of its `breaks`."""
    found = [np.empty(0)]
    for node in walk(*exprs):
        for argument, places in OPERATIONS[node.op].breaks(node):
            if argument.free == {name} and not (slope := derivative(argument, name)).free:
                with np.errstate(all="ignore"):
                    found.append((places - approximate(substitute(argument, {name: ZERO}))) / approximate(slope))
    places = np.unique(np.concatenate(found))
    return places[np.isfinite(places)]


def cuts_around(places: Floats) -> Floats:
    """A cut just below and just above each place. Only the sliver between them has values from both sides."""
    clearance = CLEARANCE * (np.abs(places).max(initial=0) or 1)
    return np.unique(np.concatenate([places - clearance, places + clearance]))


def choose_cuts(level: tree.Level, candidates: Sequence[Floats]) -> Floats:
    """For each box that is split: the middle one of the input's sorted candidates that lie inside it, or NaN."""
    split = np.flatnonzero(level.codes < tree.FACE)
    cuts = np.full(split.size, np.nan)
    for axis, places in enumerate(candidates):
        if places.size:
            along = np.flatnonzero(level.codes[split] == axis)
            ends: Array = level.boxes[:, axis, split[along]].astype(float)
            first, last = np.searchsorted(places, -ends[0], "right"), np.searchsorted(places, ends[1], "left")
            cuts[along[first < last]] = places[(first + last)[first < last] // 2]
    return cuts

"""Heuristics that choose among the linear relaxations of a network's units. Not trusted: any result is sound.

There is a choice for each unit on each box, far too many for a certificate. So the kernel asks for them here, clips
each into its valid range where it has one, and derives every offset itself. A poor choice only loosens a bound.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def hull_slopes(heights: Array, knots: Array, cells: Array, places: int) -> Array:
    """At evenly spread places, about the slope per knot of the polylines' concave hulls.

    `heights` has the shape (2, knots, intervals), and repeats the last knot of an interval with fewer `cells`. The hull
    is estimated by the highest chord from either end.
    """
    ahead, first, last = cells - knots, heights[:, :1], heights[:, -1:]
    from_first, from_last = (heights - first) / np.maximum(knots, 1), (heights - last) / np.maximum(ahead, 1)
    for knot in range(1, len(knots)):
        np.maximum(from_first[:, -knot - 1], from_first[:, -knot], out=from_first[:, -knot - 1])
        np.maximum(from_last[:, knot], from_last[:, knot - 1], out=from_last[:, knot])
    hull = np.maximum(first + knots * from_first, last + ahead * from_last).reshape(2, -1)
    left = (2 * np.arange(places)[:, None] + 1) * cells // (2 * places) * cells.size + np.arange(cells.size)
    return np.asarray((hull.take(left + cells.size, axis=1) - hull.take(left, axis=1)).swapaxes(0, 1))


def near_lowest_corner(slopes: Array) -> Array:
    """A point of [-1, 1]^n toward the corner where a plane with these slopes is lowest, for each box."""
    return np.asarray(slopes * -0.8 / (abs(slopes) + abs(slopes).mean(axis=0) / 10 + 2.0**-400))


def share_of_range(affine: Array, low: Array, high: Array, place: Array) -> Array:
    """About how far along its range each affine form is at the place."""
    return np.asarray((np.einsum("iub,ib->ub", affine[:-1], place) + affine[-1] - low) / (high - low))


def mccormick_weight(middle: Array, radius: Array, share: Array | None) -> Array:
    """For a factor: favour the plane that is exact at the end nearest 0, and at this share of its range."""
    toward_zero = np.clip(middle / radius, -1, 1)
    return np.asarray((toward_zero if share is None else toward_zero + 0.5 - share) / 2)

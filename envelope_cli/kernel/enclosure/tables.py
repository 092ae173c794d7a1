"""Enclosures of a spline on many boxes at once, in time that follows the number of cells that the boxes touch.

Two theorems serve. A polynomial on a cell lies between its least and greatest control values, also after the cell is
narrowed by de Casteljau's steps; for a multilinear one those are its values at the corners. And where a box overhangs
a cell, the spline differs from its value at the nearest point of the cell by at most a bound on its slope times the
overhang (the mean value theorem), provided that it does not jump on the way.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np

from envelope_cli.expr.splines import OVERHANG, Axis, Exact, Spline, exact_array, nearest_floats
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Interval, Mask

CACHED_NUMBERS = 1 << 16  # control values in one array operation
MANY_CELLS = 256  # under a box that is worth a slice of its own
SHARES = 2.0**52  # a share of a cell is a multiple of its reciprocal, so that 1 minus it is exact


def _ends(floats: Array, numbers: Exact) -> Array:
    """(-low, high) of rationals, from their nearest floats."""
    ends: Array = np.nextafter(np.stack([-floats, floats]), np.inf)
    zeros = np.nonzero(floats == 0)
    ends[(slice(None), *(index[numbers[zeros] == 0] for index in zeros))] = 0
    return ends


class _AxisBounds(NamedTuple):
    breaks: Array  # ends, as in Interval
    domain: Array  # the same for the domain's two ends
    slope: float  # no less than the size of the slope inside any cell, or in the domain beyond them


class _Bounds(NamedTuple):
    axes: list[_AxisBounds]
    controls: Array  # ends
    cells: Array  # ends of the hull of each cell's control values


def _bounds(spline: Spline) -> _Bounds:
    """The factor 2 in a slope's bound exceeds its rounding, and the growth of a polynomial over the overhang."""
    if "bounds" not in spline.memo:
        cells = controls = _ends(spline.floats, spline.controls)
        axes = []
        for index, axis in enumerate(spline.axes, 1):
            own, breaks = axis.controls_of(np.arange(axis.cells)), _ends(axis.floats, axis.breaks)
            cells = np.take(cells, own, index).max(axis=index)
            pieces = np.moveaxis(controls, index, -1)[..., own]
            rises = (pieces[..., 1:, :] + pieces[::-1, ..., :-1, :]).reshape(-1, axis.cells).max(axis=0, initial=0)
            widths = np.maximum(-breaks[0, 1:] - breaks[1, :-1], 0)
            slope = np.nan_to_num(2 * axis.degree * rises / widths + 2.0**-1000, nan=np.inf, posinf=np.inf).max()
            domain = exact_array(axis.domain)
            axes.append(_AxisBounds(breaks, _ends(nearest_floats(domain), domain), slope if axis.degree else 0.0))
        spline.memo["bounds"] = _Bounds(axes, controls, cells)
    found: _Bounds = spline.memo["bounds"]
    return found


class _Reach(NamedTuple):
    """The cells that each box touches along one axis, with those that it meets only at a break."""

    first: Array
    last: Array
    middle: Array
    outside: Mask  # it may leave the domain


def _reach(bounds: _AxisBounds, place: Interval) -> _Reach:
    ends = place.ends if place.ends.dtype == float else np.nextafter(place.ends.astype(float), np.inf)
    low, high, lows, highs = -ends[0], ends[1], -bounds.breaks[0, 1:-1], bounds.breaks[1, 1:-1]
    return _Reach(
        np.searchsorted(highs, low, "left"),
        np.searchsorted(lows, high, "right"),
        np.searchsorted(lows, low * 0.513 + high * 0.487),  # off the middle, where a tie would be common
        ~((low > bounds.domain[1, 0]) & (high < -bounds.domain[0, 1])),
    )


def _hull_of_cells(cells: Array, first: Array, sizes: Array) -> Array:
    """For each box, the hull of the block of cells that has this first cell and these sizes along the axes."""
    counts = sizes.prod(axis=0)
    ends, small = np.empty((2, counts.size)), np.flatnonzero(counts <= MANY_CELLS)
    for box in np.flatnonzero(counts > MANY_CELLS):
        block = cells[(slice(None), *map(slice, first[:, box], first[:, box] + sizes[:, box]))]
        ends[:, box] = block[0].max(), block[1].max()
    if small.size:
        starts, owners = np.cumsum(counts[small]) - counts[small], np.repeat(small, counts[small])
        rest, indices = np.arange(owners.size) - np.repeat(starts, counts[small]), []
        for start, size in zip(first, sizes, strict=True):
            rest, offset = np.divmod(rest, size[owners])
            indices.append(start[owners] + offset)
        ends[:, small] = np.maximum.reduceat(cells[(slice(None), *indices)], starts, axis=1)
    return ends


def _narrowed(controls: Array, shares: Array, arithmetic: Arithmetic) -> Array:
    """The control values between two shares of the cell, each in [0, 1]. It narrows the first axis after the ends.

    They are the polynomial's blossoms. Each step is a weighted mean, so it keeps upper bounds.
    """
    degree, up, blossoms = controls.shape[1] - 1, arithmetic.up, []
    for uppers in range(degree + 1):
        ends = controls
        for share in [shares[0]] * (degree - uppers) + [shares[1]] * uppers:
            ends = up(up(ends[:, :-1] * (1 - share)) + up(ends[:, 1:] * share))
        blossoms.append(ends[:, 0])
    return np.stack(blossoms, axis=-2)


class _Enclosure:
    def __init__(self, spline: Spline, places: list[Interval]) -> None:
        self.spline, self.bounds, self.places = spline, _bounds(spline), places
        self.arithmetic = places[0].arithmetic
        self.reach = list(map(_reach, self.bounds.axes, places))

    def _interval(self, ends: Array) -> Interval:
        return Interval(self.arithmetic.numbers(ends), self.arithmetic)

    def _overhang(self, index: int, boxes: Array, first: Array, last: Array) -> Interval:
        """From minus to plus the distance by which the boxes exceed these cells along an axis."""
        breaks, place = self.bounds.axes[index].breaks, self.places[index][boxes]
        below, above = self._interval(breaks[:, first]) - place, place - self._interval(breaks[:, last + 1])
        distance = below.maximum(above).clip(0, None).high
        return Interval(np.stack([distance, distance]), self.arithmetic)

    def _beyond_grid(self, index: int, boxes: Array) -> Interval:
        """The overhang over all cells. Only points of the domain count."""
        axis, breaks, zeros = self.spline.axes[index], self.bounds.axes[index].breaks, np.zeros_like(boxes)
        most = 2 * float(OVERHANG) * (breaks[1, [1, -1]] + breaks[0, [0, -2]]).max()
        return self._overhang(index, boxes, zeros, zeros + axis.cells - 1).meet(self._interval(np.full((2, 1), most)))

    def _widened(self, value: Interval, overhangs: list[Interval]) -> Interval:
        for bounds, overhang in zip(self.bounds.axes, overhangs, strict=True):
            if bounds.slope:
                value = value + overhang * self._interval(np.full((2, 1), bounds.slope))
        return value

    def by_hull(self, boxes: Array) -> Interval:
        first = np.array([each.first[boxes] for each in self.reach])
        last = np.array([each.last[boxes] for each in self.reach])
        value = self._interval(_hull_of_cells(self.bounds.cells, first, last - first + 1))
        return self._widened(value, [self._beyond_grid(index, boxes) for index in range(len(first))])

    def _shares(self, index: int, boxes: Array, cells: Array) -> Array:
        """The least and the greatest share of the cell that a point of the box can have, moved into [0, 1]."""
        start, end = (self._interval(self.bounds.axes[index].breaks[:, cells + step]) for step in (0, 1))
        shares = ((self.places[index][boxes] - start) * (end - start).reciprocal()).clip(0, 1)
        minus_low, high = -self.arithmetic.floor(-shares.ends * SHARES) / SHARES
        return np.stack([-minus_low, high])

    def by_cell(self, boxes: Array, cells: tuple[Array, ...]) -> Interval:
        """On the points of each box that lie in this cell along each axis where the spline jumps."""
        axes: tuple[Axis, ...] = self.spline.axes
        indices = [
            axis.controls_of(own).reshape(*[1] * index, -1, *[1] * (len(axes) - index - 1), boxes.size)
            for index, (axis, own) in enumerate(zip(axes, cells, strict=True))
        ]
        ends = self.arithmetic.numbers(np.stack([side[tuple(indices)] for side in self.bounds.controls]))
        overhangs = []
        for index, (axis, own) in enumerate(zip(axes, cells, strict=True)):
            ends = _narrowed(ends, self._shares(index, boxes, own), self.arithmetic)
            overhangs.append(self._beyond_grid(index, boxes) if axis.jumps else self._overhang(index, boxes, own, own))
        return self._widened(Interval(ends.reshape(2, -1, boxes.size).max(axis=1), self.arithmetic), overhangs)

    def values(self) -> Interval:
        """By cells for a box that touches few, and by the hull for one that touches several."""
        axes, reach = self.spline.axes, self.reach
        spans = np.array([each.last - each.first for each in reach])
        is_small = (spans <= np.array([[1 if axis.jumps else 2] for axis in axes])).all(axis=0)
        is_small &= any(axis.degree for axis in axes)
        value = self._interval(np.full((2, spans.shape[1]), np.inf))
        if (boxes := np.flatnonzero(is_small)).size:
            choices = [
                [each.first[boxes], *([each.last[boxes]] if span[boxes].any() else [])]
                if axis.jumps
                else [each.middle[boxes]]
                for axis, each, span in zip(axes, reach, spans, strict=True)
            ]
            value.ends[:, boxes] = np.max([self.by_cell(boxes, cells).ends for cells in product(*choices)], axis=0)
        spread, size = value.ends.sum(axis=0).astype(float), np.abs(value.ends[1].astype(float))
        if (boxes := np.flatnonzero(~is_small | (spans.any(axis=0) & ~(spread < size * 2.0**-40)))).size:
            value.ends[:, boxes] = value[boxes].meet(self.by_hull(boxes)).ends
        return value


def enclose(spline: Spline, places: tuple[Interval, ...]) -> tuple[Interval, Mask, Mask]:
    """The values where the spline is defined, where it may jump, and where it may not be. Call inside `active()`."""
    arithmetic, shape = places[0].arithmetic, places[0].ends.shape[1:]
    flat = [Interval(place.ends.reshape(2, -1), arithmetic) for place in places]
    ends = np.empty_like(flat[0].ends)
    jumps, outside = np.zeros((2, ends.shape[1]), bool)
    stride = max(CACHED_NUMBERS >> len(places), 1)
    for start in range(0, ends.shape[1], stride):
        part = slice(start, start + stride)
        found = _Enclosure(spline, [place[part] for place in flat])
        ends[:, part] = found.values().ends
        for axis, reach in zip(spline.axes, found.reach, strict=True):
            jumps[part] |= (reach.first != reach.last) & axis.jumps
            outside[part] |= reach.outside
    return Interval(ends.reshape(2, *shape), arithmetic), jumps.reshape(shape), outside.reshape(shape)

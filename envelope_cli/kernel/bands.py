"""Straight bands around a curve, on many intervals at once.

An interval is widened to the knots of a grid whose step is a power of 2, about a tenth of its width. So few different
intervals occur, each one's bands are worked out once, and afterwards they cost a table look-up whatever the curve is.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from envelope_cli.formula.derivative import derivative
from envelope_cli.formula.graph import Node, absolute
from envelope_cli.kernel.enclose import CONTINUOUS, DOUBTFUL, program
from envelope_cli.kernel.interval import Arithmetic, Array, Interval
from envelope_cli.kernel.layers import ARGUMENT, RAMP, STEP

# Rounding. With at most 2**14 operations in a chain, a sum of products in any order is off by less than ROUNDING / 4
# times the sum of their sizes (Higham, Accuracy and Stability of Numerical Algorithms, section 3.1). TINY covers
# underflow, as long as no size exceeds HUGE.
ROUNDING, TINY, HUGE = 2.0**-36, 2.0**-400, 2.0**100

# What `Bands.on` returns. For each z in the interval, the curve's value y has
#   |y - (SLOPE z + OFFSET)| <= ERROR,    |y - MIDDLE| <= RADIUS,    |y - (TILT z + BASE)| <= FLARE z + GAP.
# SIZE is at least the size of each term in these, and ERROR, RADIUS and GAP have ROUNDING * SIZE / 2 to spare.
SLOPE, OFFSET, ERROR, MIDDLE, RADIUS, SIZE, TILT, BASE, FLARE, GAP = range(10)

CELLS = 8  # an interval spans up to 2 * CELLS + 1 steps
KNOTS = 2 * CELLS + 2
BLOCK = 64  # knots that are evaluated together
FINEST = 2.0**-4  # an interval's grid is no finer than for this share of the widest one in its box
_STRAIGHT_BETWEEN_KNOTS = (RAMP, STEP, absolute(ARGUMENT))  # for 0 is a knot of every grid
_SCALE_KEY = (1 << 48) + 40_503  # sends each scale to another part of the hash table


class _Memo:
    """Remembers the columns that a pure function gives for integer keys. The hash only suggests where to look."""

    SLOTS, MOST = 1 << 20, 1 << 20

    def __init__(self, compute: Callable[[Array], Array], height: int, dtype: Any) -> None:
        self._compute, self._used = compute, 1
        self._places, self._keys = np.zeros(self.SLOTS, np.int32), np.zeros(1024, np.int64)  # no key is 0
        self.table = np.zeros((height, 1024), dtype)

    def places(self, keys: Array) -> Array:
        """Where `table` has each key's column, until the next call."""
        if self._used > self.MOST * 10 // len(self.table):
            self._places[:], self._used = 0, 1
        places = self._places.take(keys & (self.SLOTS - 1)).astype(np.intp)
        missing = self._keys.take(places) != keys
        if missing.any():
            new, position = np.unique(keys[missing], return_inverse=True)
            start, end = self._used, self._used + new.size
            if end > self._keys.size:
                self._keys = np.concatenate([self._keys, np.zeros(end, np.int64)])
                self.table = np.concatenate([self.table, np.zeros((len(self.table), end), self.table.dtype)], axis=1)
            self.table[:, start:end], self._keys[start:end], self._used = self._compute(new), new, end
            self._places[new & (self.SLOTS - 1)], places[missing] = np.arange(start, end), start + position
        return places


def _key(exponent: Array, code: Array) -> Array:
    """For a step with this biased exponent, and a code below 2**47 in size."""
    return np.asarray(exponent * _SCALE_KEY + code)


def _unkey(keys: Array) -> tuple[Array, Array]:
    exponent = (keys + _SCALE_KEY // 2) // _SCALE_KEY
    return exponent, keys - exponent * _SCALE_KEY


def _step(exponent: Array) -> Array:
    return np.asarray((exponent << 52).view(float))


class Bands:
    def __init__(self, curve: Node, arithmetic: Arithmetic) -> None:
        self.arithmetic, self._straight = arithmetic, curve in _STRAIGHT_BETWEEN_KNOTS
        roots = (curve,) if self._straight else (curve, derivative(curve, ARGUMENT.data))
        self._program = program(roots, (ARGUMENT.data,), arithmetic)
        self._blocks = _Memo(self._fences, 2 * (BLOCK + KNOTS), arithmetic.dtype)
        self._bands = _Memo(self._fit, GAP + 1, arithmetic.dtype)

    def on(self, low: Array, high: Array, rows: slice) -> Array:
        """These rows of the table above, for floats of shape (units, boxes). NaN if the curve may be undefined.

        Assumes low + TINY <= high, sizes below HUGE, and widths of at least ROUNDING times the sizes. Each division is
        by a power of 2, so it is exact, and a knot's number is below 2**41.
        """
        width = high - low
        np.maximum(width, width.max(axis=0) * FINEST, out=width)
        exponent = (width.view(np.int64) >> 52) - (CELLS.bit_length() - 1)
        step = _step(exponent)
        code = np.floor(low / step) * 31 + np.ceil(high / step)  # 32 * the first knot + the number of cells
        places = self._bands.places(_key(exponent, code.astype(np.int64)))
        return self._bands.table[rows].take(places, axis=1)

    def _fences(self, keys: Array) -> Array:
        """An interval at each knot of these blocks. The curve lies between the two polylines through their ends.

        On a cell of width h, a continuous curve with slopes in [a, b] is within (b - a) h / 4 of its chord. Where that
        is the wider, or it may jump, the curve's range on the cell is used.
        """
        exponent, block = _unkey(keys)
        arithmetic, step = self.arithmetic, _step(exponent)
        knots = (block * BLOCK + np.arange(-1, BLOCK + KNOTS + 1)[:, None]) * step
        boxes = Interval.between(
            *(np.concatenate([knots, ends]).reshape(1, -1) for ends in (knots[:-1], knots[1:])), arithmetic
        )
        found, grades = self._program(boxes)
        found, grades = Interval(found.ends.reshape(2, len(grades), -1, keys.size), arithmetic), grades
        at_knots, on_cells = found[0, : len(knots)], found[:, len(knots) :]
        if self._straight:
            return at_knots.ends[:, 1:-1].reshape(-1, keys.size)
        grades = grades.reshape(2, -1, keys.size)[:, len(knots) :]
        sag = (on_cells[1] - on_cells[1]) * Interval.between(step[None] / 4, step[None] / 4, arithmetic)
        chord = (grades[0] == CONTINUOUS) & (grades[1] < DOUBTFUL)
        chord &= sag.ends.sum(axis=0).astype(float) < on_cells[0].ends.sum(axis=0).astype(float)
        flat = on_cells[0].widened(grades[0] == DOUBTFUL, grades[0] == DOUBTFUL)
        left, right = ((at_knots[side] + sag).where(chord, flat) for side in (slice(-1), slice(1, None)))
        return right[:-1].hull(left[1:]).ends.reshape(-1, keys.size)

    def _fit(self, keys: Array) -> Array:
        """Any slopes are sound, because each offset is then the worst over the knots."""
        exponent, code = _unkey(keys)
        first, cells = code >> 5, code & 31
        blocks = self._blocks.places(_key(exponent, first // BLOCK))
        knots = np.minimum(np.arange(KNOTS)[:, None], cells)
        fences = self._blocks.table.reshape(2, -1).take(
            (first % BLOCK + knots) * self._blocks.table.shape[1] + blocks, 1
        )
        step, heights = _step(exponent), fences.astype(float, copy=False)
        places = (first + knots) * step
        below, above = _roof_slopes(heights, knots, cells) / step
        chord = ((heights[1, -1] - heights[0, -1]) - (heights[1, 0] - heights[0, 0])) / (2 * cells * step)
        slope, tilt, flare, places = (
            exactly(each, self.arithmetic) for each in (chord, (above - below) / 2, (above + below) / 2, places)
        )

        def between(under: Array, over: Array) -> tuple[Array, Array]:
            minus_low, high = (ceiling(each, self.arithmetic).max(axis=0) for each in (under, over))
            minus_low, high = exactly(minus_low, self.arithmetic), exactly(high, self.arithmetic)
            return (high - minus_low) / 2, (high + minus_low) / 2

        line = slope * places
        offset, error = between(fences[0] + line, fences[1] - line)
        middle, radius = between(*fences)
        base, gap = between(fences[0] + (tilt - flare) * places, fences[1] - (tilt + flare) * places)
        size = abs(middle) + radius + (abs(slope) + abs(tilt) + abs(flare)) * (abs(places[0]) + abs(places[-1]))
        size = 4 * size + TINY
        spare = size * ROUNDING
        return np.stack([slope, offset, error + spare, middle, radius + spare, size, tilt, base, flare, gap + spare])


def _roof_slopes(heights: Array, knots: Array, cells: Array) -> Array:
    """For each polyline, the slope per knot of a line above it that is about the lowest at its middle."""
    half, columns = cells // 2, np.arange(cells.size)
    left = np.minimum(knots[: CELLS + 1], (cells - 1) // 2)
    right = np.minimum(half + 1 + np.arange(CELLS + 1)[:, None], cells)
    before, after = heights[:, left, columns], heights[:, right, columns]
    place, height = cells[None], heights[:, -1]
    sides = np.arange(2)[:, None]
    for _ in range(2):
        best = ((height[:, None] - before) / (place[:, None] - left)).argmin(axis=1)
        slopes = (after - before[sides, best, columns][:, None]) / (right - left[best, columns][:, None])
        best = slopes.argmax(axis=1)
        place, height = right[best, columns], after[sides, best, columns]
    return np.asarray(slopes[sides, best, columns])


def exactly(floats: Array, arithmetic: Arithmetic) -> Array:
    """Floats as they are, or as Arb balls, which then carry every rounding error themselves."""
    return floats if arithmetic.dtype is float else arithmetic.numbers(floats)


def ceiling(values: Array, arithmetic: Arithmetic) -> Array:
    """Floats as they are, or floats above Arb balls."""
    return values if arithmetic.dtype is float else np.nextafter(arithmetic.numbers(values).astype(float), np.inf)


bands = lru_cache(32)(Bands)

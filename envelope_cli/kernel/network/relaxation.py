"""Linear relaxations of an activation: lines below and above it, on many intervals at once.

An interval is widened to the knots of a grid whose step is a power of 2, about a twentieth of its width. The activation
lies between two polylines on those knots, so a line that is above the upper one at every knot is above the activation.
Few different intervals occur. Each one's lines are worked out once, and then cost a table look-up.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, absolute
from envelope_cli.heuristics.slope_choices import hull_slopes
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Interval, Mask
from envelope_cli.kernel.enclosure.natural import CONTINUOUS, DOUBTFUL, natural_extension, values
from envelope_cli.kernel.network.layers import ARGUMENT, RAMP, SHARE, STEP
from envelope_cli.run import run_cache

# Rounding. With at most 2**14 operations in a chain, a sum of products in any order is off by less than ROUNDING / 4
# times the sum of their sizes (Higham, Accuracy and Stability of Numerical Algorithms, section 3.1). TINY covers
# underflow, as long as no size exceeds HUGE.
ROUNDING, TINY, HUGE = 2.0**-36, 2.0**-400, 2.0**100

CELLS = 16  # an interval spans up to 2 * CELLS + 1 steps
KNOTS = 2 * CELLS + 2
PLACES = 5  # along an interval, at each of which one line above the activation and one below it are tightest
BLOCK = 64  # knots that are evaluated together
FINEST = 2.0**-4  # an interval's grid is no finer than for this share of the widest one in its box
_STRAIGHT_BETWEEN_KNOTS = (RAMP, STEP, SHARE, absolute(ARGUMENT))  # for 0 is a knot of every grid
SLOTS = 1 << 21  # of the hash table
_SCALE_KEY = (1 << 50) + 1_296_111  # sends each scale to another part of the hash table


class LinearRelaxation(NamedTuple):
    """For each z in an interval, an activation is within `error` of slope * z + offset, and `radius` of `middle`.

    `size` is at least the sum of the terms' sizes in either, or in any line. Each bound has ROUNDING * size / 2 to
    spare. All is NaN where the activation may be undefined.
    """

    slope: Array
    offset: Array
    error: Array
    middle: Array
    radius: Array
    size: Array
    rows: Array
    lines: Array  # (row, below or above, place, offset or slope)

    def line(self, above: Mask, shares: Array) -> Array:
        """The offset and slope of a line on one side of the activation, tight at this share of the interval."""
        places = np.fmin(np.fmax(shares * PLACES, 0), PLACES - 1).astype(np.intp)
        places += (2 * self.rows + above) * PLACES
        return np.asarray(self.lines.reshape(-1, 2).take(places, axis=0).transpose(2, 0, 1))


class _Memo:
    """Remembers the rows that a pure function gives for integer keys. The hash only suggests where to look."""

    MOST_BYTES = 1 << 27

    def __init__(self, compute: Callable[[Array], Sequence[Array]], slots: int) -> None:
        self._compute, self._slots = compute, slots
        self._forget()

    def _forget(self) -> None:
        self._rows: dict[int, int] = {}
        self._hashed, self._keys = np.zeros(self._slots, np.int32), np.zeros(1, np.int64)  # no key is 0
        self.tables: list[Array] = []

    def rows(self, keys: Array) -> Array:
        """Where the present `tables` have each key's row. A row, once written, never changes."""
        if len(self._rows) * sum(table.strides[0] for table in self.tables) > self.MOST_BYTES:
            self._forget()
        rows = self._hashed.take(keys & (self._slots - 1)).astype(np.intp)
        if (missed := np.flatnonzero(self._keys.take(rows) != keys)).size:
            distinct, position = np.unique(keys.take(missed), return_inverse=True)
            start = len(self._rows)
            found = np.array([self._rows.get(key, -1) for key in distinct.tolist()])
            if (new := distinct[found < 0]).size:
                self._keys, *self.tables = self._extended(start, [new, *self._compute(new)])
                self._rows.update(zip(new.tolist(), count(start)))
                found[found < 0] = np.arange(start, start + new.size)
            self._hashed[distinct & (self._slots - 1)] = found
            rows.put(missed, found[position])
        return rows

    def _extended(self, start: int, parts: list[Array]) -> Iterator[Array]:
        end = start + len(parts[0])
        for old, part in zip([self._keys, *self.tables] if start else parts, parts, strict=True):
            table = old if start and end <= len(old) else np.zeros((4 * end, *part.shape[1:]), part.dtype)
            if table is not old:
                table[:start] = old[:start]
            table[start:end] = part
            yield table


def _key(exponent: Array, code: Array) -> Array:
    """For a step with this biased exponent, and a code below 2**48 in size."""
    return np.asarray(exponent * _SCALE_KEY + code)


def _unkey(keys: Array) -> tuple[Array, Array]:
    exponent = (keys + _SCALE_KEY // 2) // _SCALE_KEY
    return exponent, keys - exponent * _SCALE_KEY


def _step(exponent: Array) -> Array:
    return np.asarray((exponent << 52).view(float))


def _saturation(activation: Node) -> float:
    """From about how far out the activation saturates on both sides. It only sets the grid's step."""
    starts = np.array([TINY, 5, 10, 20, 40])
    ((low, high, _),) = values([activation], {ARGUMENT.data: (np.r_[starts, [-256] * 5], np.r_[[256] * 5, -starts])})
    return float(starts[(low + 1e-8 > high).reshape(2, -1).all(axis=0)].min(initial=np.inf))


class RelaxationTable:
    def __init__(self, activation: Node, arithmetic: Arithmetic) -> None:
        self.arithmetic, self._straight = arithmetic, activation in _STRAIGHT_BETWEEN_KNOTS
        roots = (activation,) if self._straight else (activation, derivative(activation, ARGUMENT.data))
        self._extension = natural_extension(roots, (ARGUMENT.data,), arithmetic)
        self._blocks = _Memo(self._polylines, SLOTS // BLOCK)
        self._relaxations = _Memo(self._fit, SLOTS)
        self._saturation = _saturation(activation)

    def on(self, low: Array, high: Array) -> LinearRelaxation:
        """The relaxation on each interval, for floats of shape (units, boxes).

        Assumes low + TINY <= high, sizes below HUGE, and widths of at least ROUNDING times the sizes. Each division is
        by a power of 2, so it is exact, and a knot's number is below 2**41.
        """
        width = high - low
        np.maximum(width, width.max(axis=0) * FINEST, out=width)
        if self._saturation < np.inf:  # where the activation is level, a coarse grid serves
            np.maximum(width, (np.maximum(low, -high) - self._saturation) * (CELLS / 2), out=width)
        exponent = (width.view(np.int64) >> 52) - (CELLS.bit_length() - 1)
        step = _step(exponent)
        # 4 * CELLS * the first knot + the number of cells
        code = np.floor(low / step) * (4 * CELLS - 1) + np.ceil(high / step)
        rows = self._relaxations.rows(_key(exponent, code.astype(np.int64)))
        parallel_lines, lines = self._relaxations.tables
        slope, offset, error, middle, radius, size = parallel_lines.take(rows, axis=0).transpose(2, 0, 1)
        return LinearRelaxation(slope, offset, error, middle, radius, size, rows, lines)

    def _polylines(self, keys: Array) -> list[Array]:
        """An interval at each knot of these blocks. The activation lies between the polylines through their ends.

        On a cell of width h, a continuous function with slopes in [a, b] is within (b - a) h / 4 of its chord. Where
        that is the wider, or it may jump, the activation's range on the cell is used.
        """
        exponent, block = _unkey(keys)
        arithmetic, step = self.arithmetic, _step(exponent)
        knots = (block * BLOCK + np.arange(-1, BLOCK + KNOTS + 1)[:, None]) * step
        low, high = (np.concatenate([knots, ends]).reshape(1, -1) for ends in (knots[:-1], knots[1:]))
        found, grades = self._extension(Interval.between(low, high, arithmetic))
        found = Interval(found.ends.reshape(2, len(grades), -1, keys.size), arithmetic)
        at_knots, on_cells = found[0, : len(knots)], found[:, len(knots) :]
        if self._straight:
            return [at_knots.ends[:, 1:-1].transpose(2, 0, 1)]
        grades = grades.reshape(2, -1, keys.size)[:, len(knots) :]
        deviation = (on_cells[1] - on_cells[1]) * Interval.between(step[None] / 4, step[None] / 4, arithmetic)
        chord = (grades[0] == CONTINUOUS) & (grades[1] < DOUBTFUL)
        chord &= deviation.ends.sum(axis=0).astype(float) < on_cells[0].ends.sum(axis=0).astype(float)
        flat = on_cells[0].widened(grades[0] == DOUBTFUL, grades[0] == DOUBTFUL)
        left, right = ((at_knots[side] + deviation).where(chord, flat) for side in (slice(-1), slice(1, None)))
        return [right[:-1].hull(left[1:]).ends.transpose(2, 0, 1)]

    def _fit(self, keys: Array) -> list[Array]:
        """The relaxations of these intervals. Any slopes are sound: each offset is the worst at a knot."""
        arithmetic, (exponent, code) = self.arithmetic, _unkey(keys)
        (first, cells), step = np.divmod(code, 4 * CELLS), _step(exponent)
        blocks = self._blocks.rows(_key(exponent, first // BLOCK))
        knots = np.minimum(np.arange(KNOTS)[:, None], cells)
        starts = (2 * blocks + np.arange(2)[:, None, None]) * (BLOCK + KNOTS) + first % BLOCK
        polylines, points = self._blocks.tables[0].take(starts + knots), exactly((first + knots) * step, arithmetic)

        # The lower polyline is negated, so both need lines above them: of slope 0, of the chord's, and for each place.
        heights, slopes = polylines.astype(float, copy=False), np.zeros((PLACES + 2, 2, keys.size))
        rise = heights[:, -1] - heights[:, 0]
        slopes[1], slopes[2:] = (rise - rise[::-1]) / (2 * cells), hull_slopes(heights, knots, cells, PLACES)
        slopes = exactly(slopes / step, arithmetic)
        offsets = np.array([ceiling(polylines - each[:, None] * points, arithmetic).max(axis=1) for each in slopes])
        offsets = exactly(offsets, arithmetic)
        size = (
            4 * (abs(offsets[0]).sum(axis=0) + abs(slopes).max(axis=(0, 1)) * abs(points[[0, -1]]).sum(axis=0)) + TINY
        )
        offsets += size * ROUNDING
        (middle, offset), (radius, error) = (offsets[:2, 1] - offsets[:2, 0]) / 2, (offsets[:2, 1] + offsets[:2, 0]) / 2
        lines = np.array([offsets[2:], slopes[2:]]) * np.array([[-1], [1]])
        return [np.array([slopes[1, 1], offset, error, middle, radius, size]).T, lines.transpose(3, 2, 1, 0)]


def exactly(floats: Array, arithmetic: Arithmetic) -> Array:
    """Floats as they are, or as Arb balls, which then carry every rounding error themselves."""
    return floats if arithmetic.dtype is float else arithmetic.numbers(floats)


def ceiling(values: Array, arithmetic: Arithmetic) -> Array:
    """Floats as they are, or floats above Arb balls."""
    return values if arithmetic.dtype is float else np.nextafter(arithmetic.numbers(values).astype(float), np.inf)


relaxation_table = run_cache(32)(RelaxationTable)

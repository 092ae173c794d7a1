"""A lower bound on a network, from linear bounds on its units, for many boxes at once.

The forward pass finds each unit's range. The backward pass starts from the output, and replaces each layer in turn by
the side of its band that the sign of its coefficient calls for, until a linear bound in the inputs is left.

In binary64 nothing is rounded outward. Instead each linear form is widened by ROUNDING times the sum of the sizes of
its terms, which exceeds all the rounding errors in it, in either pass. In Arb the same steps run on balls.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from flint import arb_mat

from envelope_cli.formula.graph import Node
from envelope_cli.kernel.balls import from_fraction
from envelope_cli.kernel.bands import HUGE, ROUNDING, SIZE, TILT, TINY, bands, ceiling, exactly
from envelope_cli.kernel.exact import Unknown
from envelope_cli.kernel.interval import Arithmetic, Array
from envelope_cli.kernel.layers import Form, layers

CACHED_CELLS = 12_000  # units times boxes in one array operation, so that it stays in the processor's cache


class Matrix:
    """Linear forms over a run of columns."""

    def __init__(self, forms: Sequence[Form], arithmetic: Arithmetic) -> None:
        used = {column for form in forms for column in form if column is not None}
        self.columns = slice(min(used, default=0), max(used, default=0) + 1)
        order = [*range(self.columns.start, self.columns.stop), None]
        number = (lambda value: value.numerator / value.denominator) if arithmetic.dtype is float else from_fraction
        try:
            entries = np.array([[number(form.get(column, 0)) for column in order] for form in forms], arithmetic.dtype)
        except OverflowError:
            raise Unknown("a weight is too large") from None
        self.weights, self.offsets = entries[:, :-1].copy(), entries[:, -1:].copy()
        self.sizes, self.slack = abs(self.weights), abs(self.offsets) * ROUNDING + TINY


def _times(matrix: Array, columns: Array) -> Array:
    if matrix.dtype != object or columns.ndim > 2:
        return matrix @ columns if matrix.dtype != object else np.stack([_times(matrix, each) for each in columns])
    return np.array((arb_mat(matrix.tolist()) * arb_mat(columns.tolist())).tolist(), object)


class Operand(NamedTuple):
    """A linear form on each box: with t in [-1, 1] for each input, it is within `error` of `affine` @ (t, 1)."""

    affine: Array  # (inputs + 1, units, boxes)
    error: Array
    spans: Array  # the sizes of the slopes in `affine`
    reach: Array  # their sum, plus the error
    low: Array  # floats
    high: Array
    slack: Array  # for rounding


class Passage(NamedTuple):
    """One layer in both passes."""

    operands: list[Operand]
    rows: Array  # of the curve's bands, or for products the operands' middles and radii
    gains: Array  # the output's coefficient for each unit


class Relaxation(NamedTuple):
    least: Array  # floats: on each box the expression is defined and no less than this, or this is NaN
    slack: Array  # what was given up for rounding
    spans: Array  # (inputs, boxes): how far the linear bound falls along each input
    passages: list[Passage]


class Network:
    def __init__(self, expr: Node, arithmetic: Arithmetic) -> None:
        self.arithmetic, self.layers = arithmetic, layers(expr)
        with arithmetic.active():
            self.matrices = [[Matrix(forms, arithmetic) for forms in layer.operands] for layer in self.layers.hidden]
            self.output = Matrix([self.layers.output], arithmetic)
        self._read = max((matrix.columns.stop for each in self.matrices for matrix in each), default=1)
        widest = max((len(each[0].weights) for each in self.matrices), default=1)
        self.stride = max(32, CACHED_CELLS // widest)

    def __call__(self, ends: Array) -> Relaxation:
        """`ends` are finite floats (-low, high), with a row for each of the layers' inputs. Call inside `active()`."""
        arithmetic, (_, width, count) = self.arithmetic, ends.shape
        minus_low, high = exactly(ends, arithmetic)
        middle, radius = (high - minus_low) / 2, (high + minus_low) / 2
        # For each column: its affine form and the middle of its range; their two errors, and a bound on all its terms.
        centres = np.empty((width + 2, self.layers.columns, count), arithmetic.dtype)
        radii = np.empty((3, self.layers.columns, count), arithmetic.dtype)
        centres[:width, :width], centres[width:, :width] = np.eye(width)[:, :, None] * radius, middle
        radii[0, :width], radii[1, :width], radii[2, :width] = 0, radius, abs(middle) + radius + TINY
        gains = np.zeros((self.layers.columns, count), arithmetic.dtype)
        sound, passages = np.ones(count, bool), []
        for layer, matrices in zip(self.layers.hidden, self.matrices, strict=True):
            operands = [self._operand(matrix, centres, radii, sound) for matrix in matrices]
            own = centres[:, layer.columns], radii[:, layer.columns]
            if layer.curve is None:
                rows = self._products(*operands, *own)
            else:
                rows = self._curves(layer.curve, *operands, *own, is_read=layer.columns.start < self._read)
            passages.append(Passage(operands, rows, gains[layer.columns]))

        gains[self.output.columns] = self.output.weights.T
        slack = (_times(self.output.sizes, radii[2, self.output.columns]) * ROUNDING + self.output.slack)[0]
        least = self.output.offsets[0]
        for matrices, passage in zip(self.matrices[::-1], passages[::-1], strict=True):
            constant, *slopes = _under_curves(passage) if len(matrices) == 1 else self._under_products(passage)
            least = least + constant.sum(axis=0)
            for matrix, operand, slope in zip(matrices, passage.operands, slopes, strict=True):
                gains[matrix.columns] += _times(matrix.weights.T, slope)
                least = least + _times(matrix.offsets.T, slope)[0]
                slack = slack + (abs(slope) * operand.slack).sum(axis=0)
        spans = abs(gains[:width]) * radius
        least = -ceiling(slack - least - (gains[:width] * middle - spans).sum(axis=0), arithmetic)
        sound &= (ceiling(radii[2], arithmetic).max(axis=0) < HUGE) & np.isfinite(least)
        return Relaxation(np.where(sound, least, np.nan), slack, spans, passages)

    def _operand(self, matrix: Matrix, centres: Array, radii: Array, sound: Array) -> Operand:
        """The range is the meet of the affine form's and the interval's. Clears `sound` where it is too large."""
        mixed, (error, radius, slack) = (
            _times(matrix.weights, centres[:, matrix.columns]),
            _times(matrix.sizes, radii[:, matrix.columns]),
        )
        mixed[-2:] += matrix.offsets
        slack *= ROUNDING
        slack += matrix.slack
        error += slack
        radius += slack
        spans = abs(mixed[:-2])
        reach = spans.sum(axis=0) + error
        arithmetic, (centre, middle) = self.arithmetic, mixed[-2:]
        low = -np.minimum(ceiling(reach - centre, arithmetic), ceiling(radius - middle, arithmetic))
        high = np.minimum(ceiling(reach + centre, arithmetic), ceiling(radius + middle, arithmetic))
        tame = ceiling(slack, arithmetic).max(axis=0) < HUGE * ROUNDING
        if not tame.all():
            sound &= tame
            low[:, ~tame], high[:, ~tame] = 0, 1
        return Operand(mixed[:-1], error, spans, reach, low, high, slack)

    def _curves(self, curve: Node, operand: Operand, centres: Array, radii: Array, *, is_read: bool) -> Array:
        rows = bands(curve, self.arithmetic).on(operand.low, operand.high, slice(None))
        slope, offset, error, middle, radius, size = rows[:TILT]
        if not is_read:
            radii[2] = rows[SIZE]
            return rows
        np.multiply(operand.affine, slope, out=centres[:-1])
        centres[-2] += offset
        steepness = abs(slope)
        centres[-1], radii[1] = middle, radius
        np.add(steepness * operand.error, error, out=radii[0])
        np.add(steepness * (abs(operand.affine[-1]) + operand.reach), size, out=radii[2])
        return rows

    def _products(self, first: Operand, second: Operand, centres: Array, radii: Array) -> Array:
        """For x within r of a, and y within s of b, x y is within r s of b x + a y - a b."""
        ends = exactly(np.stack([first.low, second.low, first.high, second.high]), self.arithmetic)
        (a, b), (r, s) = middles, widths = (ends[2:] + ends[:2]) / 2, (ends[2:] - ends[:2]) / 2
        sizes = abs(middles)
        centres[:-1] = first.affine * b + second.affine * a
        centres[-1] = a * b
        centres[-2] -= centres[-1]
        radii[0] = first.error * sizes[1] + second.error * sizes[0] + r * s
        radii[1] = r * sizes[1] + s * sizes[0] + r * s
        radii[2] = 4 * (abs(first.affine[-1]) + first.reach) * (abs(second.affine[-1]) + second.reach) + TINY
        return np.concatenate([middles, widths])

    def _under_products(self, passage: Passage) -> tuple[Array, Array, Array]:
        """For u, v and t in [-1, 1], u v >= t u + t v - 1 (McCormick). Here t leans toward the corner nearest 0."""
        (a, b, r, s), gains, sizes = passage.rows, passage.gains, abs(passage.gains)
        floats = passage.rows.astype(float, copy=False)
        lean_a, lean_b = exactly(np.clip(floats[:2] / floats[2:], -1, 1) / 2, self.arithmetic)
        first = gains * b - s * (sizes * lean_a + gains * lean_b)
        second = gains * a - r * (gains * lean_a + sizes * lean_b)
        doubt = r * s + (abs(a) + r) * (abs(b) + s) * (4 * ROUNDING)
        return gains * a * b - a * first - b * second - sizes * doubt, first, second


def _under_curves(passage: Passage) -> tuple[Array, Array]:
    (tilt, base, flare, gap), gains, sizes = passage.rows[TILT:], passage.gains, abs(passage.gains)
    return gains * base - sizes * gap, gains * tilt - sizes * flare


network = lru_cache(32)(Network)

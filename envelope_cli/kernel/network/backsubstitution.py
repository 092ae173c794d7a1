"""A lower bound on a network, from linear bounds on its units, for many boxes at once.

A box is its middle plus its radii times t, for t in [-1, 1] along each input. The forward pass finds the range of each
unit's operands. A backward pass starts from the output, and replaces each layer in turn by lines on the side that the
signs of its coefficients call for, until a plane in t is left. The first takes lines that are good on all of the box.
A second, which refines it, takes those that are tight where the first plane is lowest.

In binary64 nothing is rounded outward. Instead each linear form is widened by its `slack`, ROUNDING times the sizes of
its terms, which exceeds all its rounding errors in any pass. In Arb the same steps run on balls.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb_mat

from envelope_cli.exact.balls import from_fraction
from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.graph import Node
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Mask
from envelope_cli.kernel.network.layers import Form, layers
from envelope_cli.kernel.network.relaxation import HUGE, ROUNDING, TINY, Band, bands, ceiling, exactly
from envelope_cli.run import run_cache

CACHED_CELLS = 24_000  # units times boxes in one array operation, so that it stays in the processor's cache
_NONE = Fraction(0)


class Matrix:
    """Linear forms over a run of columns."""

    def __init__(self, forms: Sequence[Form], arithmetic: Arithmetic) -> None:
        used = {column for form in forms for column in form if column is not None}
        self.columns = slice(min(used, default=0), max(used, default=0) + 1)
        order = [*range(self.columns.start, self.columns.stop), None]
        number = (lambda value: value.numerator / value.denominator) if arithmetic.dtype is float else from_fraction
        try:
            entries = np.array(
                [[number(form.get(column, _NONE)) for column in order] for form in forms], arithmetic.dtype
            )
        except OverflowError:
            raise Unknown("a weight is too large") from None
        self.weights, self.offsets = entries[:, :-1].copy(), entries[:, -1:].copy()
        self.sizes = abs(self.weights)
        self.slacks, self.offset_slack = self.sizes * ROUNDING, abs(self.offsets) * ROUNDING + TINY


def _times(matrix: Array, columns: Array) -> Array:
    if matrix.dtype != object:
        return np.asarray(matrix @ columns)
    if columns.ndim > 2:
        return np.stack([_times(matrix, each) for each in columns])
    return np.array((arb_mat(matrix.tolist()) * arb_mat(columns.tolist())).tolist(), object)


def _floats(values: Array) -> Array:
    """Near enough for a choice on which soundness does not depend."""
    return values.astype(float, copy=False)


class Table(NamedTuple):
    """Two enclosures of each column on each box: an affine form in t with an error, and a middle with a radius."""

    centres: Array  # the form's slopes, its constant, the middle
    radii: Array  # the error, the radius, and a bound on the sum of the terms' sizes in either


class Operand(NamedTuple):
    """Linear forms on each box: within `error` of `affine` @ (t, 1), and between the floats `low` and `high`."""

    affine: Array  # (inputs + 1, units, boxes)
    error: Array
    reach: Array  # the sizes of the slopes, plus the error
    low: Array
    high: Array
    slack: Array

    def size(self) -> Array:
        return np.asarray(abs(self.affine[-1]) + self.reach)

    def share_at(self, place: Array) -> Array:
        """About how far along its range each form is at this t."""
        affine = _floats(self.affine)
        return np.asarray(
            (np.einsum("iub,ib->ub", affine[:-1], place) + affine[-1] - self.low) / (self.high - self.low)
        )


class Passage(NamedTuple):
    """One layer in the forward pass."""

    operands: list[Operand]
    band: Band | None  # for curves


class Plane(NamedTuple):
    """A lower bound on each box: `centre` + `slopes` @ t - `slack`."""

    centre: Array
    slopes: Array
    slack: Array

    def depth(self) -> Array:
        """The negative of its least value."""
        return np.asarray(self.slack + abs(self.slopes).sum(axis=0) - self.centre)


class Relaxation(NamedTuple):
    least: Array  # floats: the expression is no less than this wherever it is defined on the box, or this is NaN
    plane: Plane  # the first one
    gains: Array  # (columns, boxes): the coefficient that each column had on the way to it
    passages: list[Passage]


class Network:
    def __init__(self, expr: Node, arithmetic: Arithmetic) -> None:
        self.arithmetic, self.layers = arithmetic, layers(expr)
        forms = [each for layer in self.layers.hidden for each in layer.operands]
        with arithmetic.active():
            shared = {index: Matrix(forms[index], arithmetic) for index in set(map(forms.index, forms))}
            self.output = Matrix([self.layers.output], arithmetic)
        self.matrices = [[shared[forms.index(each)] for each in layer.operands] for layer in self.layers.hidden]
        self._read = max((matrix.columns.stop for matrix in shared.values()), default=1)
        self.stride = max(32, CACHED_CELLS // max(map(len, forms), default=1))
        np.empty(30 << 20, np.uint8)  # once glibc has freed a block this large, it stops unmapping smaller ones

    def __call__(self, ends: Array, refine: bool = True) -> Relaxation:
        """`ends` are finite floats (-low, high), with a row for each of the layers' inputs. Call inside `active()`."""
        arithmetic = self.arithmetic
        table, passages, tame = self._forward(ends)
        first, gains = self._backward(table, passages, None)
        planes = [first]
        if refine:
            slopes = _floats(first.slopes)
            lowest = slopes * -0.8 / (abs(slopes) + abs(slopes).mean(axis=0) / 10 + TINY)
            second, _ = self._backward(table, passages, lowest)
            planes += [second, Plane(*((one + other) / 2 for one, other in zip(first, second, strict=True)))]
        least = -np.min([ceiling(plane.depth(), arithmetic) for plane in planes], axis=0)
        return Relaxation(np.where(tame & np.isfinite(least), least, np.nan), first, gains, passages)

    def _forward(self, ends: Array) -> tuple[Table, list[Passage], Mask]:
        """Also returns where every unit is defined, and no size is HUGE."""
        arithmetic, (_, width, count) = self.arithmetic, ends.shape
        minus_low, high = exactly(ends, arithmetic)
        middle, radius = (high - minus_low) / 2, (high + minus_low) / 2
        table = Table(*(np.empty((rows, self.layers.columns, count), arithmetic.dtype) for rows in (width + 2, 3)))
        centres, radii = table
        centres[:width, :width], centres[width:, :width] = np.eye(width)[:, :, None] * radius, middle
        radii[0, :width], radii[1, :width], radii[2, :width] = 0, radius, abs(middle) + radius + TINY
        tame, passages = np.ones(count, bool), []
        known: dict[Matrix, Operand] = {}
        for layer, matrices in zip(self.layers.hidden, self.matrices, strict=True):
            known |= {matrix: self._operand(matrix, table, tame) for matrix in matrices if matrix not in known}
            operands = [known[matrix] for matrix in matrices]
            band = bands(layer.curve, arithmetic).on(operands[0].low, operands[0].high) if layer.curve else None
            own = Table(centres[:, layer.columns], radii[:, layer.columns])
            own.radii[2] = band.size if band else 4 * operands[0].size() * operands[1].size() + TINY
            if layer.columns.start < self._read:
                if band:
                    _fill_curves(own, operands[0], band)
                else:
                    self._fill_products(own, *operands)
            passages.append(Passage(operands, band))
        return table, passages, tame & (ceiling(radii[2], arithmetic).max(axis=0) < HUGE)

    def _operand(self, matrix: Matrix, table: Table, tame: Mask) -> Operand:
        """The range is the meet of the two enclosures, which for the inputs agree. Clears `tame` where it is HUGE."""
        arithmetic, centres, radii = self.arithmetic, table.centres[:, matrix.columns], table.radii[:, matrix.columns]
        slack, affine = _times(matrix.slacks, radii[2]), _times(matrix.weights, centres[:-1])
        slack += matrix.offset_slack
        affine[-1] += matrix.offsets
        radius = _times(matrix.sizes, radii[1]) + slack
        if matrix.columns.stop <= len(self.layers.inputs):
            error, reach = slack, radius
            low, high = -ceiling(reach - affine[-1], arithmetic), ceiling(reach + affine[-1], arithmetic)
        else:
            error = _times(matrix.sizes, radii[0]) + slack
            reach, middle = abs(affine[:-1]).sum(axis=0) + error, _times(matrix.weights, centres[-1]) + matrix.offsets
            low = -np.minimum(ceiling(reach - affine[-1], arithmetic), ceiling(radius - middle, arithmetic))
            high = np.minimum(ceiling(reach + affine[-1], arithmetic), ceiling(radius + middle, arithmetic))
        tame &= ceiling(slack, arithmetic).max(axis=0) < HUGE * ROUNDING
        if not tame.all():  # those boxes get no bound, so any valid interval will do
            low[:, ~tame], high[:, ~tame] = 0, 1
        return Operand(affine, error, reach, low, high, slack)

    def _middle_and_radius(self, operand: Operand) -> tuple[Array, Array]:
        low, high = exactly(operand.low, self.arithmetic), exactly(operand.high, self.arithmetic)
        return (high + low) / 2, (high - low) / 2

    def _fill_products(self, own: Table, first: Operand, second: Operand) -> None:
        """For x within r of a, and y within s of b, x y is within r s of b x + a y - a b."""
        (a, r), (b, s) = self._middle_and_radius(first), self._middle_and_radius(second)
        own.centres[:-1], own.centres[-1] = first.affine * b + second.affine * a, a * b
        own.centres[-2] -= a * b
        own.radii[0] = first.error * abs(b) + second.error * abs(a) + r * s
        own.radii[1] = r * abs(b) + s * abs(a) + r * s

    def _backward(self, table: Table, passages: list[Passage], place: Array | None) -> tuple[Plane, Array]:
        """Throughout, the expression is at least `centre` - `slack` + `gains` @ the columns not yet replaced."""
        sizes, output, width = table.radii[2], self.output, len(self.layers.inputs)
        gains = np.zeros(sizes.shape, sizes.dtype)
        gains[output.columns] = output.weights.T
        centre, slack = output.offsets[0], (_times(output.slacks, sizes[output.columns]) + output.offset_slack)[0]
        steps = zip(self.layers.hidden, self.matrices, passages, strict=True)
        for layer, matrices, (operands, band) in reversed(list(steps)):
            own = gains[layer.columns]
            if own.dtype == object:  # a ball may have both signs, so go on with a number, and pay for the difference
                balls, own = own, exactly(_floats(own), self.arithmetic)
                slack = slack + (abs(balls - own) * sizes[layer.columns]).sum(axis=0)
            if band is None:
                constant, *slopes = self._under_products(own, place, *operands)
            elif place is None:
                constant, *slopes = own * band.offset - abs(own) * band.error, own * band.slope
            else:
                constant, *slopes = own * band.line(_floats(own) < 0, operands[0].share_at(place))
            centre = centre + constant.sum(axis=0)
            for matrix, operand, slope in zip(matrices, operands, slopes, strict=True):
                gains[matrix.columns] += _times(matrix.weights.T, slope)
                centre = centre + _times(matrix.offsets.T, slope)[0]
                slack = slack + (abs(slope) * operand.slack).sum(axis=0)
        middle, radius = table.centres[-1, :width], table.radii[1, :width]
        return Plane(centre + (gains[:width] * middle).sum(axis=0), gains[:width] * radius, slack), gains

    def _under_products(self, gains: Array, place: Array | None, first: Operand, second: Operand) -> list[Array]:
        """A constant, and a coefficient for each operand.

        For u, v and k in [-1, 1], u v >= k u + k v - 1 (McCormick), and likewise with -v. Here k is minus the sum of
        two leans in [-1/2, 1/2], toward the corner nearest 0 and toward the place.
        """
        (a, r), (b, s), sizes = self._middle_and_radius(first), self._middle_and_radius(second), abs(gains)
        leans = [np.clip(_floats(ratio), -1, 1) for ratio in (a / r, b / s)]
        if place is not None:
            leans = [lean + 0.5 - each.share_at(place) for lean, each in zip(leans, (first, second), strict=True)]
        lean_a, lean_b = (exactly(np.clip(lean / 2, -0.5, 0.5), self.arithmetic) for lean in leans)
        on_first = gains * b - s * (sizes * lean_a + gains * lean_b)
        on_second = gains * a - r * (gains * lean_a + sizes * lean_b)
        doubt = r * s + (abs(a) + r) * (abs(b) + s) * (4 * ROUNDING)
        return [(gains * b - on_first) * a - on_second * b - sizes * doubt, on_first, on_second]


def _fill_curves(own: Table, operand: Operand, band: Band) -> None:
    slope = np.ascontiguousarray(band.slope)
    np.multiply(operand.affine, slope, out=own.centres[:-1])
    own.centres[-2] += band.offset
    own.centres[-1], own.radii[1], steepness = band.middle, band.radius, abs(slope)
    np.add(steepness * operand.error, band.error, out=own.radii[0])
    own.radii[2] += steepness * operand.size()


network = run_cache(32)(Network)

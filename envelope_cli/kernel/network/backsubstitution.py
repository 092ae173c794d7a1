"""A lower bound on a network by back-substitution of linear relaxations (DeepPoly, CROWN), for many boxes at once.

Premise: the network is defined on the box. Conclusion: it is no less than the bound at every point of the box.

A box is its middle plus its radii times t, for t in [-1, 1] along each input. The forward pass encloses each unit's
operands, by an affine form and by an interval. The backward pass starts from the output, and replaces each layer
by a line below it where its coefficient is positive, and above it where that is negative. Each replacement can only
lower the value, and a plane in t is left. The first pass takes lines that are good on all of the box. A second takes
those that are tight where the first plane is lowest. The mean of two planes below the network is below it too.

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
from envelope_cli.heuristics import slope_choices
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Mask
from envelope_cli.kernel.network.differences import differences
from envelope_cli.kernel.network.layers import Form, layers
from envelope_cli.kernel.network.lookups import Lookups, enclose_lookups
from envelope_cli.kernel.network.relaxation import (
    HUGE,
    ROUNDING,
    TINY,
    LinearRelaxation,
    ceiling,
    exactly,
    relaxation_table,
)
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


def times(matrix: Array, columns: Array) -> Array:
    if matrix.dtype != object:
        return np.asarray(matrix @ columns)
    if columns.ndim > 2:
        return np.stack([times(matrix, each) for each in columns])
    return np.array((arb_mat(matrix.tolist()) * arb_mat(columns.tolist())).tolist(), object)


def as_floats(values: Array) -> Array:
    """Near enough for a choice on which soundness does not depend."""
    return values.astype(float, copy=False)


class Enclosures(NamedTuple):
    """Two enclosures of each column on each box: an affine form in t with an error, and a middle with a radius."""

    centres: Array  # the form's slopes, its constant, the middle
    radii: Array  # the error, the radius, and a bound on the sum of the terms' sizes in either
    lookups: Lookups | None = None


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
        return slope_choices.share_of_range(as_floats(self.affine), self.low, self.high, place)


class LayerBounds(NamedTuple):
    """One layer in the forward pass."""

    operands: list[Operand]
    relaxation: LinearRelaxation | None  # for activations


class Plane(NamedTuple):
    """A lower bound on each box: `centre` + `slopes` @ t - `slack`."""

    centre: Array
    slopes: Array
    slack: Array

    def negated_minimum(self) -> Array:
        return np.asarray(self.slack + abs(self.slopes).sum(axis=0) - self.centre)


class LowerBound(NamedTuple):
    least: Array  # floats: the expression is no less than this wherever it is defined on the box, or this is NaN
    plane: Plane  # the first one
    coefficients: Array  # (columns, boxes): the coefficient that each column had on the way to it
    layer_bounds: list[LayerBounds]
    lookups: Lookups | None


class Network:
    def __init__(self, expr: Node, arithmetic: Arithmetic, differential: bool = False) -> None:
        self.arithmetic, self.layers = arithmetic, differences(expr) if differential else layers(expr)
        forms = [each for layer in self.layers.hidden for each in layer.operands]
        with arithmetic.active():
            shared = {index: Matrix(forms[index], arithmetic) for index in set(map(forms.index, forms))}
            self.output = Matrix([self.layers.output], arithmetic)
        self.matrices = [[shared[forms.index(each)] for each in layer.operands] for layer in self.layers.hidden]
        self.lookup_columns = slice(len(self.layers.inputs), len(self.layers.inputs) + len(self.layers.lookups))
        self._read = max((matrix.columns.stop for matrix in shared.values()), default=1)
        self.stride = max(32, CACHED_CELLS // max(map(len, forms), default=1))
        np.empty(30 << 20, np.uint8)  # once glibc has freed a block this large, it stops unmapping smaller ones

    def __call__(self, ends: Array, refine: bool = True) -> LowerBound:
        """`ends` are finite floats (-low, high), with a row for each of the layers' inputs. Call inside `active()`."""
        arithmetic = self.arithmetic
        enclosures, layer_bounds, moderate = self._forward(ends)
        first, coefficients = self._backward(enclosures, layer_bounds, None)
        planes = [first]
        if refine:
            second, _ = self._backward(
                enclosures, layer_bounds, slope_choices.near_lowest_corner(as_floats(first.slopes))
            )
            planes += [second, Plane(*((one + other) / 2 for one, other in zip(first, second, strict=True)))]
        least = -np.min([ceiling(plane.negated_minimum(), arithmetic) for plane in planes], axis=0)
        least = np.where(moderate & np.isfinite(least), least, np.nan)
        return LowerBound(least, first, coefficients, layer_bounds, enclosures.lookups)

    def _forward(self, ends: Array) -> tuple[Enclosures, list[LayerBounds], Mask]:
        """Also returns where every unit is defined, and no size is HUGE."""
        arithmetic, (_, width, count) = self.arithmetic, ends.shape
        minus_low, high = exactly(ends, arithmetic)
        middle, radius = (high - minus_low) / 2, (high + minus_low) / 2
        centres, radii = (np.empty((rows, self.layers.columns, count), arithmetic.dtype) for rows in (width + 2, 3))
        lookups = enclose_lookups(self.layers, ends, middle, radius, arithmetic) if self.layers.lookups else None
        enclosures = Enclosures(centres, radii, lookups)
        centres[:width, :width], centres[width:, :width] = np.eye(width)[:, :, None] * radius, middle
        radii[0, :width], radii[1, :width], radii[2, :width] = 0, radius, abs(middle) + radius + TINY
        moderate, layer_bounds = np.ones(count, bool), []
        if lookups:
            columns, moderate = self.lookup_columns, lookups.moderate.copy()
            centres[:-1, columns], centres[-1, columns] = lookups.affine, lookups.middle
            radii[:, columns] = lookups.error, lookups.radius, lookups.size
        known: dict[Matrix, Operand] = {}
        for layer, matrices in zip(self.layers.hidden, self.matrices, strict=True):
            known |= {matrix: self._operand(matrix, enclosures, moderate) for matrix in matrices if matrix not in known}
            operands = [known[matrix] for matrix in matrices]
            relaxation = (
                relaxation_table(layer.activation, arithmetic).on(operands[0].low, operands[0].high)
                if layer.activation
                else None
            )
            own = Enclosures(centres[:, layer.columns], radii[:, layer.columns])
            own.radii[2] = relaxation.size if relaxation else 4 * operands[0].size() * operands[1].size() + TINY
            if layer.columns.start < self._read:
                if relaxation:
                    _fill_activations(own, operands[0], relaxation)
                else:
                    self._fill_products(own, *operands)
            layer_bounds.append(LayerBounds(operands, relaxation))
        return enclosures, layer_bounds, moderate & (ceiling(radii[2], arithmetic).max(axis=0) < HUGE)

    def _operand(self, matrix: Matrix, enclosures: Enclosures, moderate: Mask) -> Operand:
        """The range is the meet of both enclosures, which for the inputs agree. Clears `moderate` where it is HUGE."""
        arithmetic, centres, radii = (
            self.arithmetic,
            enclosures.centres[:, matrix.columns],
            enclosures.radii[:, matrix.columns],
        )
        slack, affine = times(matrix.slacks, radii[2]), times(matrix.weights, centres[:-1])
        slack += matrix.offset_slack
        affine[-1] += matrix.offsets
        radius = times(matrix.sizes, radii[1]) + slack
        if matrix.columns.stop <= len(self.layers.inputs):
            error, reach = slack, radius
            low, high = -ceiling(reach - affine[-1], arithmetic), ceiling(reach + affine[-1], arithmetic)
        else:
            error = times(matrix.sizes, radii[0]) + slack
            reach, middle = abs(affine[:-1]).sum(axis=0) + error, times(matrix.weights, centres[-1]) + matrix.offsets
            low = -np.minimum(ceiling(reach - affine[-1], arithmetic), ceiling(radius - middle, arithmetic))
            high = np.minimum(ceiling(reach + affine[-1], arithmetic), ceiling(radius + middle, arithmetic))
        moderate &= ceiling(slack, arithmetic).max(axis=0) < HUGE * ROUNDING
        if not moderate.all():  # those boxes get no bound, so any valid interval will do
            low[:, ~moderate], high[:, ~moderate] = 0, 1
        return Operand(affine, error, reach, low, high, slack)

    def _middle_and_radius(self, operand: Operand) -> tuple[Array, Array]:
        low, high = exactly(operand.low, self.arithmetic), exactly(operand.high, self.arithmetic)
        return (high + low) / 2, (high - low) / 2

    def _fill_products(self, own: Enclosures, first: Operand, second: Operand) -> None:
        """For x within r of a, and y within s of b, x y is within r s of b x + a y - a b."""
        (a, r), (b, s) = self._middle_and_radius(first), self._middle_and_radius(second)
        own.centres[:-1], own.centres[-1] = first.affine * b + second.affine * a, a * b
        own.centres[-2] -= a * b
        own.radii[0] = first.error * abs(b) + second.error * abs(a) + r * s
        own.radii[1] = r * abs(b) + s * abs(a) + r * s

    def _backward(
        self, enclosures: Enclosures, layer_bounds: list[LayerBounds], place: Array | None
    ) -> tuple[Plane, Array]:
        """Throughout, the expression is at least `centre` - `slack` + `coefficients` @ the columns not yet replaced."""
        sizes, output, width = enclosures.radii[2], self.output, len(self.layers.inputs)
        coefficients = np.zeros(sizes.shape, sizes.dtype)
        coefficients[output.columns] = output.weights.T
        centre, slack = output.offsets[0], (times(output.slacks, sizes[output.columns]) + output.offset_slack)[0]
        steps = zip(self.layers.hidden, self.matrices, layer_bounds, strict=True)
        for layer, matrices, (operands, relaxation) in reversed(list(steps)):
            own = coefficients[layer.columns]
            if own.dtype == object:  # a ball may have both signs, so go on with a number, and pay for the difference
                balls, own = own, exactly(as_floats(own), self.arithmetic)
                slack = slack + (abs(balls - own) * sizes[layer.columns]).sum(axis=0)
            if relaxation is None:
                constant, *slopes = self._under_products(own, place, *operands)
            elif place is None:
                constant, *slopes = own * relaxation.offset - abs(own) * relaxation.error, own * relaxation.slope
            else:
                constant, *slopes = own * relaxation.line(as_floats(own) < 0, operands[0].share_at(place))
            centre = centre + constant.sum(axis=0)
            for matrix, operand, slope in zip(matrices, operands, slopes, strict=True):
                coefficients[matrix.columns] += times(matrix.weights.T, slope)
                centre = centre + times(matrix.offsets.T, slope)[0]
                slack = slack + (abs(slope) * operand.slack).sum(axis=0)
        middle, radius = enclosures.centres[-1, :width], enclosures.radii[1, :width]
        centre, tilt = centre + (coefficients[:width] * middle).sum(axis=0), coefficients[:width] * radius
        if lookups := enclosures.lookups:
            own = coefficients[self.lookup_columns]
            affine = (own * lookups.affine).sum(axis=1)
            centre, tilt = centre + affine[-1] - (abs(own) * lookups.error).sum(axis=0), tilt + affine[:-1]
        return Plane(centre, tilt, slack), coefficients

    def _under_products(self, coefficients: Array, place: Array | None, first: Operand, second: Operand) -> list[Array]:
        """A plane below each coefficient times its product: a constant, and a coefficient for each operand.

        For u, v and k in [-1, 1], u v >= k u + k v - 1 (McCormick), and likewise with -v. Here k is minus the sum of
        two weights in [-1/2, 1/2], one for each factor.
        """
        (a, r), (b, s), sizes = self._middle_and_radius(first), self._middle_and_radius(second), abs(coefficients)
        chosen = (
            slope_choices.mccormick_weight(
                as_floats(middle), as_floats(radius), None if place is None else each.share_at(place)
            )
            for each, middle, radius in ((first, a, r), (second, b, s))
        )
        weight_a, weight_b = (exactly(np.clip(weight, -0.5, 0.5), self.arithmetic) for weight in chosen)
        on_first = coefficients * b - s * (sizes * weight_a + coefficients * weight_b)
        on_second = coefficients * a - r * (coefficients * weight_a + sizes * weight_b)
        gap = r * s + (abs(a) + r) * (abs(b) + s) * (4 * ROUNDING)
        return [(coefficients * b - on_first) * a - on_second * b - sizes * gap, on_first, on_second]


def _fill_activations(own: Enclosures, operand: Operand, relaxation: LinearRelaxation) -> None:
    """The activation is within its relaxation's error of a line, which maps the operand's affine form to its own."""
    slope = np.ascontiguousarray(relaxation.slope)
    np.multiply(operand.affine, slope, out=own.centres[:-1])
    own.centres[-2] += relaxation.offset
    own.centres[-1], own.radii[1], steepness = relaxation.middle, relaxation.radius, abs(slope)
    np.add(steepness * operand.error, relaxation.error, out=own.radii[0])
    own.radii[2] += steepness * operand.size()


network = run_cache(32)(Network)

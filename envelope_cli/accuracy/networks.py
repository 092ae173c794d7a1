"""Bounds on a plain network in very many rows: one evaluation in binary64, and one bound on its error in all of them.

Intervals would evaluate each unit twice and round after each step. Here u is 2**-53.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from flint import arb, ctx

from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.graph import Node, call
from envelope_cli.formula.delimited.table import Floats, Indices
from envelope_cli.kernel.arithmetic.binary64 import ULP, nearest_weight
from envelope_cli.kernel.network.layers import ARGUMENT, RAMP, Form, layers

BLOCK_CELLS = 1 << 15  # of the widest layer, so that a block stays in the processor's cache
STEPS, SATURATED = 256, 20  # the table of tanh has this many entries for each unit of its argument, up to this one
ACTIVATION_ERROR = 2.0**-47  # absolute: 64 u
UNDERFLOW = 2.0**-400  # exceeds all that underflow can take from one sum or from its bound
LARGEST_RADIUS = 2.0**100


@cache
def _table() -> Floats:
    """tanh at each step from -SATURATED to SATURATED, to within 2 u."""
    with ctx.workprec(80):
        half = np.array([float(arb(step / STEPS).tanh()) for step in range(STEPS * SATURATED + 1)])
    return np.concatenate([-half[:0:-1], half])


def tanh(points: Floats) -> Floats:
    """To within 44 u, as (T + t) / (1 + T t) for T = tanh(a) and t = tanh(r). It overwrites the points.

    The split x = a + r is exact, with a in the table and |r| <= 2**-9. Then r - r**3 / 3 is within 35 u of t, and the
    quotient's slopes in T and t are under 1.01. Its four roundings add 5 u, and past the table tanh gains under u.
    """
    points *= STEPS
    np.clip(points, -STEPS * SATURATED, STEPS * SATURATED, out=points)
    steps = np.rint(points)
    points -= steps
    steps += STEPS * SATURATED
    large = _table().take(steps.astype(np.intp), mode="clip")
    small = np.multiply(points, points, out=steps)
    small *= -1 / (3 * STEPS**3)
    small += 1 / STEPS
    small *= points
    np.add(large, small, out=points)
    small *= large
    small += 1
    return np.divide(points, small, out=points)


class _Activation(NamedTuple):
    function: Callable[[Floats], Floats]
    slope: float  # the steepest
    error: float


_ACTIVATIONS: dict[Node | None, _Activation] = {
    call("tanh", ARGUMENT): _Activation(tanh, 1, ACTIVATION_ERROR),
    call("sigmoid", ARGUMENT): _Activation(lambda points: (1 + tanh(points / 2)) / 2, 1 / 4, ACTIVATION_ERROR),
    RAMP: _Activation(lambda points: np.maximum(points, 0), 1, 0),
}
_IDENTITY = _Activation(lambda points: points, 1, 0)


class _Layer:
    def __init__(self, forms: Sequence[Form], activation: _Activation, columns: slice) -> None:
        self.activation, self.columns = activation, columns
        used = [column for form in forms for column in form if column is not None] or [0]
        self.used = slice(min(used), max(used) + 1)
        self.weights = np.zeros((len(forms), self.used.stop - self.used.start))
        self.offsets = np.array([[nearest_weight(form[None]) if None in form else 0.0] for form in forms])
        for row, form in enumerate(forms):
            for column, weight in form.items():
                if column is not None:
                    self.weights[row, column - self.used.start] = nearest_weight(weight)

    def values(self, table: Floats) -> Floats:
        sums = self.weights @ table[self.used]
        sums += self.offsets
        return self.activation.function(sums)

    def radii(self, sizes: Floats, radii: Floats) -> Floats:
        """How far `values` can be from the true ones, given that of the columns, and the sizes they were computed with.

        As in `Binary64.linear_map`, (k + 4) 2 u times the sizes of k terms covers their sum in any order and the
        rounding of the weights. The same share of this bound covers its own rounding.
        """
        weights = np.abs(self.weights)
        share = (np.count_nonzero(weights, axis=1) + 4) * ULP
        of_sums = weights @ radii[self.used] + share * (weights @ sizes[self.used] + np.abs(self.offsets[:, 0]))
        return np.asarray((of_sums * self.activation.slope + self.activation.error + UNDERFLOW) * (1 + 2 * share))


def _plain_layers(expr: Node) -> tuple[tuple[str, ...], list[_Layer]]:
    """The inputs, and the layers, of which the last is the output. Raises Unknown for any other kind of expression."""
    network = layers(expr)
    if network.lookups or not network.hidden or any(each.activation not in _ACTIVATIONS for each in network.hidden):
        raise Unknown("the expression is no plain network")
    hidden = [_Layer(each.operands[0], _ACTIVATIONS[each.activation], each.columns) for each in network.hidden]
    return network.inputs, [*hidden, _Layer([network.output], _IDENTITY, slice(network.columns, network.columns + 1))]


def enclose(expr: Node, bounds: Mapping[str, tuple[Floats, Floats]], rows: Indices) -> tuple[Floats, Floats] | None:
    """Bounds on the expression in these rows of its variables' bounds. None unless it is a network that suits.

    By induction, each column is within its radius of its true value in every row. An overflow, or a weight that is too
    large or small, makes the last radius huge or NaN.
    """
    try:
        inputs, stages = _plain_layers(expr)
    except Unknown:
        return None
    count, stride = stages[-1].columns.stop, max(256, BLOCK_CELLS // max(len(each.weights) for each in stages))
    values, sizes, radii = np.empty(len(rows)), np.zeros(count), np.zeros(count)
    space = np.empty((count, stride))
    with np.errstate(all="ignore"):
        for start in range(0, len(rows), stride):
            chosen = rows[start : start + stride]
            table = space[:, : len(chosen)]
            for column, (low, high) in enumerate(bounds[name] for name in inputs):
                table[column] = low[chosen]
                radii[column] = np.maximum(radii[column], (high[chosen] - table[column]).max() * (1 + 2 * ULP))
            for stage in stages:
                table[stage.columns] = stage.values(table)
            sizes = np.maximum(sizes, np.maximum(table.max(axis=1), -table.min(axis=1)))
            values[start : start + stride] = table[-1]
        for stage in stages:
            radii[stage.columns] = stage.radii(sizes, radii)
        radius = (radii[-1] + sizes[-1] * ULP) * (1 + 4 * ULP)  # with the rounding of the two ends
    return (values - radius, values + radius) if radius < LARGEST_RADIUS else None

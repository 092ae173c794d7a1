"""The search's view of a network: whether an expression is one, its values in floats, and which input to halve."""

from collections.abc import Iterator, Mapping
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from envelope_cli.estimate import Estimator, Floats
from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import Node, walk
from envelope_cli.expr.structure import SWITCHES
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.network.backsubstitution import LowerBound, Matrix, Network, Operand, network
from envelope_cli.kernel.network.layers import ARGUMENT, layers
from envelope_cli.run import run_cache

LEAST_WIDTH = 6  # of some layer of activations
MOST_LAYERS = 48
_ACTIVE = {*FUNCTIONS, *SWITCHES}
FALL_SHARE = 0.3  # how much the linear bound's own fall along an input counts, beside the relaxations' errors


@run_cache(512)
def is_network(expr: Node) -> bool:
    """Whether linear bounds are likely to beat Taylor forms."""
    if sum(node.op in _ACTIVE for node in walk(expr)) < LEAST_WIDTH:
        return False
    choices = [node for node in walk(expr) if node.op == "select"]
    if 4 * sum(any(branch.op == "select" for branch in each.args[1:]) for each in choices) > max(len(choices), 64):
        return False  # a search for a table's cell, whose layers would be large and of no use
    try:
        found = layers(expr)
        arguments = [layer.operands[0] for layer in found.hidden if layer.activation]
        mixing = min(2, len(found.inputs))
        dense = any(sum(len(form.keys() - {None}) >= mixing for form in forms) >= LEAST_WIDTH for forms in arguments)
        return dense and len(found.hidden) <= MOST_LAYERS and bool(network(expr, BINARY64, False))
    except Unknown:
        return False


@run_cache(512)
def is_difference(expr: Node) -> bool:
    """Whether a network is mostly the difference of two similar ones."""
    try:
        return bool(network(expr, BINARY64, True))
    except Unknown:
        return False


class NetworkEstimator:
    """An Estimator that works a layer at a time."""

    def __init__(self, expr: Node) -> None:
        self._network = network(expr, BINARY64, False)
        self._activations = [
            Estimator([layer.activation]) if layer.activation else None for layer in self._network.layers.hidden
        ]
        self._lookups = Estimator(self._network.layers.lookups) if self._network.layers.lookups else None
        self.size = self._network.layers.columns

    def __call__(self, columns: Mapping[str, ArrayLike]) -> Floats:
        found, stride = self._network.layers, 4 * self._network.stride
        shape = np.broadcast_shapes(*map(np.shape, columns.values()))
        points = np.array([np.broadcast_to(columns[name], shape).ravel() for name in found.inputs])
        with np.errstate(all="ignore"):
            parts = [self._values(points[:, at : at + stride]) for at in range(0, points.shape[1] or 1, stride)]
        return np.concatenate(parts, axis=1).reshape(1, *shape)

    def _values(self, points: Floats) -> Floats:
        table = np.empty((self.size, points.shape[1]))
        table[: len(points)] = points
        if self._lookups:
            inputs = dict(zip(self._network.layers.inputs, points, strict=True))
            table[self._network.lookup_columns] = self._lookups(inputs)

        def form(matrix: Matrix) -> Floats:
            return np.asarray(matrix.weights @ table[matrix.columns] + matrix.offsets)

        for layer, matrices, activation in zip(
            self._network.layers.hidden, self._network.matrices, self._activations, strict=True
        ):
            first, *others = map(form, matrices)
            table[layer.columns] = activation({ARGUMENT.data: first})[0] if activation else first * others[0]
        return form(self._network.output)


def _losses(bound: Network, found: LowerBound, later_cost: Floats) -> Iterator[tuple[Operand, Floats]]:
    """Each operand, with about how much of the bound's shortfall is due to each unit of its reach.

    A unit's error grows with the width of its operand, which is due to the inputs and to earlier units' errors.
    `later_cost` starts at 0, and ends as what an error in each column costs in later relaxations.
    """
    for layer, matrices, (operands, relaxation) in zip(
        bound.layers.hidden[::-1], bound.matrices[::-1], found.layer_bounds[::-1], strict=True
    ):
        later = later_cost[layer.columns]
        error = relaxation.error if relaxation else prod(each.high - each.low for each in operands) / 8
        loss = (abs(found.coefficients[layer.columns]) + 2 * later) * error
        for matrix, operand in zip(matrices, operands, strict=True):
            rate = loss / operand.reach
            yield operand, rate
            if matrix.columns.stop > len(bound.layers.inputs):
                later_cost[matrix.columns] += matrix.sizes.T @ (
                    rate + later * abs(relaxation.slope) if relaxation else rate
                )


def branching_scores(bound: Network, found: LowerBound) -> Floats:
    """For each input and box, about how much of the bound's shortfall is due to the input's width."""
    shares, later_cost = abs(found.plane.slopes) * FALL_SHARE, np.zeros(found.coefficients.shape)
    for operand, rate in _losses(bound, found, later_cost):
        shares += np.einsum("iub,ub->ib", abs(operand.affine[:-1]), rate)
    if found.lookups:
        weights = abs(found.coefficients[bound.lookup_columns]) + 2 * later_cost[bound.lookup_columns]
        shares += (weights * found.lookups.blame).sum(axis=1)
    return shares


def steepness(bound: Network, ends: Floats) -> Floats:
    """A quadratic form in a direction: about what the bounds on these boxes lose by their extent along it."""
    found, form = bound(ends, refine=False), np.zeros((ends.shape[1],) * 2)
    for operand, rate in _losses(bound, found, np.zeros(found.coefficients.shape)):
        slopes = operand.affine[:-1] / ends.sum(axis=0)[:, None]
        form += np.einsum("iub,jub->ij", slopes * (rate / operand.reach * (found.least <= 0)), slopes)
    return form

"""Plain floating-point values, for hunts and plots. No verdict rests on them."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from envelope_cli.exact.balls import approximate
from envelope_cli.expr.crossings import CROSSINGS, Crossing
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, substitute, transform, walk
from envelope_cli.expr.operations import OPERATIONS
from envelope_cli.heuristics.root_guesses import newton

Floats = NDArray[np.float64]
KERNEL_NODES = 6  # as many nodes as cost the same as one radial kernel


def formal(root: Node) -> Node:
    """The expression with formal derivatives in place of its `d` nodes."""

    def expand(node: Node) -> Node:
        if node.op != "d":
            return node
        body, along, names = node.data
        return substitute(reduce(derivative, along, formal(body)), dict(zip(names, node.args, strict=True)))

    return transform(root, expand)


class Estimator:
    """Evaluates expressions on many points at once. The result has a row an expression, with NaN where undefined."""

    def __init__(self, roots: Sequence[Node]) -> None:
        roots = [formal(root) for root in roots]
        nodes = walk(*roots, into=lambda node: node.args if node.free else ())
        slot = {node: index for index, node in enumerate(nodes)}
        self._rows = len(nodes)
        centres = sum(len(node.data.kernels.weights) for node in nodes if node.op == "kernels")
        self.size = len(nodes) + KERNEL_NODES * centres  # what a point costs, in nodes
        self._roots = [slot[root] for root in roots]
        self._inputs = [(slot[node], node.data) for node in nodes if node.op == "var"]
        self._constants = [(slot[node], approximate(node)) for node in nodes if not node.free]
        self._steps = [
            (slot[node], _operation(node), _rows([slot[arg] for arg in node.args]))
            for node in nodes
            if node.free and node.args
        ]

    def __call__(self, columns: Mapping[str, ArrayLike]) -> Floats:
        shape = np.broadcast_shapes(*map(np.shape, columns.values()))
        flat = {name: np.broadcast_to(columns[name], shape).ravel() for _, name in self._inputs}
        count, stride = math.prod(shape), max(64, (1 << 21) // self._rows)
        result = np.empty((len(self._roots), count))
        for start in range(0, count, stride):
            table = np.empty((self._rows, min(stride, count - start)))
            for slot, name in self._inputs:
                table[slot] = flat[name][start : start + stride]
            for slot, value in self._constants:
                table[slot] = value
            with np.errstate(all="ignore"):
                for slot, operation, args in self._steps:
                    table[slot] = operation(table[args])
            result[:, start : start + stride] = table[self._roots]
        return result.reshape(len(self._roots), *shape)


def _rows(slots: list[int]) -> slice | NDArray[np.intp]:
    """An index into the table. A slice spares the copy."""
    return slice(slots[0], slots[0] + 1) if len(slots) == 1 else np.array(slots)


def _operation(node: Node) -> Callable[[Floats], Any]:
    if node.op == "sum":
        offset, *weights = (_nearest(value) for value in (node.data[0], *node.data[1]))
        if len(weights) == 1:
            return lambda args: args[0] * weights[0] + offset
        row = np.array(weights)
        return lambda args: row @ args + offset
    if node.op == "product":
        powers = [_nearest(power) for power in node.data]
        return lambda args: reduce(np.multiply, map(_power, args, powers))
    if node.op in CROSSINGS:
        return _crossing(node.data)
    if node.op == "slice_point":
        return _slice_point(*node.data)
    function = OPERATIONS[node.op].estimate
    return lambda args: function(node.data, *args) if function else np.nan


def _crossing(data: Crossing) -> Callable[[Floats], Floats]:
    test, low, high = Estimator([data.test, data.slopes[0]]), approximate(data.low), approximate(data.high)

    def solve(args: Floats) -> Floats:
        def evaluate(place: Floats) -> tuple[Floats, Floats, Floats]:
            value, slope = test(dict(zip(data.variables, args, strict=True)) | {data.input: place})
            return value, slope * (high - low) * 1e-9, slope

        return newton(evaluate, low, high, args.shape[1])[0]

    return solve


def _slice_point(
    kind: str, body: Node, moving: tuple[str, ...], names: tuple[str, ...], ends: tuple[Node, Node]
) -> Callable[[Floats], Floats]:
    """For plots: the best place of a grid, and then of finer ones around it."""
    test = derivative(derivative(formal(body), moving[0]), moving[0]) if kind == "inflection" else body
    cost = Estimator([{"argmin": test, "argmax": -test}.get(kind, test**2)])

    def solve(args: Floats) -> Floats:
        slices, which = np.unique(args[1:], axis=1, return_inverse=True)
        columns = dict.fromkeys(body.free, np.nan) | dict(zip(names, slices, strict=True))
        low, high = (np.full(slices.shape[1], approximate(end)) for end in ends)
        for count in (65, 17, 17, 17):
            grid, lines = np.linspace(low, high, count), np.arange(low.size)
            costs = cost(columns | {moving[0]: grid})[0]
            best = np.nan_to_num(costs, nan=np.inf).argmin(axis=0)
            low, high = grid[np.maximum(best - 1, 0), lines], grid[np.minimum(best + 1, count - 1), lines]
        return np.where(np.isnan(costs[best, lines]), np.nan, grid[best, lines])[which.ravel()]

    return solve


def _power(base: Floats, exponent: float) -> Floats:
    return base if exponent == 1 else base**exponent


def _nearest(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def estimate(node: Node, columns: Mapping[str, ArrayLike]) -> Floats:
    """The value at each point, or NaN where it is undefined or overflows."""
    values = Estimator([node])(columns)[0]
    return np.where(np.isfinite(values), values, np.nan)

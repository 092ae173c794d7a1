"""The ONNX operators that multiply by a matrix."""

from __future__ import annotations

import numpy as np

from envelope_cli.formula.onnx.tensors import Operator, Tensor, Unsupported, format_of, stored
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.operations import ADD, MULTIPLY, Dense, Element, Sum


def _layer(op: Operator, layer: Dense, operands: tuple[Instruction, ...]) -> list[Instruction]:
    results = op.emit(layer, *operands)
    return [op.emit(Element(index), results) for index in range(len(layer.weights))]


def matmul(op: Operator, first: Tensor, second: Tensor) -> Tensor:
    values = product(op, first, second)
    op.reading.layers.append(f"dense {second.shape[-1] if second.ndim > 1 else 1}")
    return values


def _stacked(op: Operator, first: Tensor, second: Tensor) -> Tensor:
    """The product with each of a stack of matrices."""
    stack = np.broadcast_shapes(first.shape[:-2], second.shape[:-2])
    op.reading.reserve(stack)
    left, right = (np.broadcast_to(it, stack + it.shape[-2:]) for it in (first, second))
    products = np.array([product(op, left[index], right[index]) for index in np.ndindex(stack)], object)
    return products.reshape(stack + products.shape[1:])


def product(op: Operator, first: Tensor, second: Tensor) -> Tensor:
    if format_of(first).kind != "float" or format_of(second).kind != "float":
        raise Unsupported(f"{op.place.text} is supported on floats; cast its inputs first")
    if second.ndim > 2:
        return _stacked(op, first, second)
    rows, columns = first.reshape(-1, first.shape[-1]), second.reshape(len(second), -1).T
    if rows.shape[1] != columns.shape[1]:
        raise ValueError(f"{rows.shape[1]} columns meet {columns.shape[1]} rows")
    op.reading.reserve([len(rows), len(columns)], weight=2)
    if columns.dtype != object:
        op.reading.reserve([len(rows) - 1, rows.shape[1]])
        entries = np.array([_layer(op, Dense(columns), tuple(row)) for row in op.computed(rows)], object)
    elif rows.dtype != object:
        entries = np.array([_layer(op, Dense(rows), tuple(column)) for column in columns], object).T
    else:
        terms = op.each(lambda a, b: op.emit(MULTIPLY, a, b), rows[:, None], columns)
        total = Sum((1,) * rows.shape[1])
        entries = np.array([[op.emit(total, *products) for products in row] for row in terms], object)
    return entries.reshape(first.shape[:-1] + second.shape[1:])


def _with_bias(op: Operator, values: Tensor, bias: Tensor) -> Tensor | None:
    """The layer again with this bias, if the values are the results of a layer that has none."""
    if (
        values.dtype != object
        or bias.dtype.kind != "f"
        or np.broadcast_shapes(values.shape, bias.shape) != values.shape
    ):
        return None
    if any(entry.operation != Element(index) for index, entry in enumerate(values.flat)):
        return None
    results = values.flat[0].operands[0]
    layer = results.operation
    if not isinstance(layer, Dense) or layer.bias is not None or len(layer.weights) != values.size:
        return None
    if any(entry.operands[0] is not results for entry in values.flat):
        return None
    biased = Dense(layer.weights, np.broadcast_to(bias, values.shape).ravel())
    op.reading.reserve(values.shape, weight=2)
    return np.array(_layer(op, biased, results.operands), object).reshape(values.shape)


def add(op: Operator, first: Tensor, second: Tensor) -> Tensor:
    """A constant that is added to a layer becomes its bias. A sum in any order includes the one that adds it last."""
    for values, bias in ((first, second), (second, first)):
        if (layer := _with_bias(op, values, bias)) is not None:
            return layer
    return op.each(lambda a, b: op.emit(ADD, a, b), first, second)


def _scaled(op: Operator, values: Tensor, attribute: str) -> Tensor:
    factor = op.number(attribute, 1)
    return values if factor == 1 else op.each(lambda x: op.emit(MULTIPLY, op.constant(factor, x), x), values)


def gemm(op: Operator, first: Tensor, second: Tensor, bias: Tensor | None = None) -> Tensor:
    left, right = (it.T if op.attributes.get(flag) else it for it, flag in ((first, "transA"), (second, "transB")))
    values = _scaled(op, matmul(op, left, right), "alpha")
    return values if bias is None else add(op, values, _scaled(op, bias, "beta"))


def linear_regressor(op: Operator, features: Tensor) -> Tensor:
    if op.attributes.get("post_transform", b"NONE") != b"NONE":
        raise Unsupported("LinearRegressor with a post_transform is unsupported; export the model without it")
    op.reading.reserve([len(op.attributes["coefficients"])])
    weights = stored(op.attributes["coefficients"]).reshape(op.attributes.get("targets", 1), -1).T
    return gemm(op, np.atleast_2d(features), weights, stored(op.attributes.get("intercepts", 0)))

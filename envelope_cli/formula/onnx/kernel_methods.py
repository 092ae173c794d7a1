"""The operators of support vector machines and Gaussian processes, as onnxruntime computes them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from envelope_cli.formula.onnx import dense
from envelope_cli.formula.onnx.elementwise import function, power
from envelope_cli.formula.onnx.reductions import sum_of_squares
from envelope_cli.formula.onnx.tensors import Operator, Tensor, Unsupported, stored
from envelope_cli.formula.program.formats import FLOAT32
from envelope_cli.formula.program.operations import MULTIPLY, SUBTRACT, Restated


def _over_pairs(op: Operator, rows: Tensor, others: Tensor, pair: Callable[..., object]) -> Tensor:
    if rows.ndim != 2 or rows.shape[1:] != others.shape[1:]:
        raise ValueError("its rows have different lengths")
    op.reading.reserve([len(rows), *others.shape], weight=4)
    rows, others = op.computed(rows), op.computed(others)
    return np.array([[pair(row, other) for other in others] for row in rows], object)


def _squared_distances(op: Operator, rows: Tensor, others: Tensor) -> Tensor:
    def pair(row: Tensor, other: Tensor) -> object:
        return sum_of_squares(op, [op.emit(SUBTRACT, x, y) for x, y in zip(row, other, strict=True)])

    return _over_pairs(op, rows, others, pair)


def _distances(op: Operator, rows: Tensor, others: Tensor) -> Tensor:
    """`CDist`. The runtime multiplies the squares out, and takes the size, as rounding may change the sign."""

    def pair(row: Tensor, other: Tensor) -> object:
        inner = op.total([op.emit(MULTIPLY, x, y) for x, y in zip(row, other, strict=True)])
        parts = [op.times(inner, -2), sum_of_squares(op, list(row)), sum_of_squares(op, list(other))]
        return op.call("abs", op.total(parts))

    computed, plain = _over_pairs(op, rows, others, pair), _squared_distances(op, rows, others)
    squares = op.each(lambda *forms: op.emit(Restated(), *forms), computed, plain)
    is_squared = {b"sqeuclidean": True, b"euclidean": False}[op.attributes.get("metric", b"sqeuclidean")]
    return squares if is_squared else function("sqrt")(op, squares)


def _kernels(op: Operator, rows: Tensor, vectors: Tensor) -> Tensor:
    kind = op.attributes.get("kernel_type", b"LINEAR")
    gamma, offset, degree = stored(op.attributes.get("kernel_params") or [0] * 3).tolist()
    if kind == b"RBF":
        return op.each(lambda square: op.call("exp", op.times(square, -gamma)), _squared_distances(op, rows, vectors))
    inner = dense.product(op, rows, vectors.T)
    if kind == b"LINEAR":
        return inner
    lines = op.each(lambda x: op.plus(op.times(x, gamma), offset), inner)
    finish = {b"POLY": lambda x: power(op, x, op.constant(degree, x)), b"SIGMOID": lambda x: op.call("tanh", x)}
    return op.each(finish[kind], lines)


def _support_vectors(op: Operator, features: Tensor) -> Tensor:
    """With no support vectors, the coefficients are those of a linear model."""
    if op.attributes.get("post_transform", b"NONE") != b"NONE" or op.attributes.get("one_class"):
        raise Unsupported("SVMRegressor with a post_transform or one_class is unsupported; export a plain SVR")
    values = op.each(lambda x: op.cast(x, FLOAT32), np.atleast_2d(features))
    if count := op.attributes.get("n_supports", 0):
        values = _kernels(op, values, stored(op.attributes["support_vectors"]).reshape(count, -1))
        op.reading.layers.append(f"{count} support vectors")
    return dense.gemm(
        op, values, stored(op.attributes["coefficients"])[:, None], stored(op.attributes["rho"]).reshape(1)
    )


KERNEL_METHODS: dict[str, Callable[..., Tensor]] = {"SVMRegressor": _support_vectors, "CDist": _distances}

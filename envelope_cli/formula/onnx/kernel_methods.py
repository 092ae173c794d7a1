"""The operators of support vector machines and Gaussian processes, as onnxruntime computes them."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from math import comb

import numpy as np
from flint import fmpq_mpoly_ctx

from envelope_cli.expr.rationals import to_fmpq, to_fraction
from envelope_cli.formula.onnx import dense
from envelope_cli.formula.onnx.elementwise import function, power
from envelope_cli.formula.onnx.reductions import sum_of_squares
from envelope_cli.formula.onnx.tensors import Operator, Tensor, Unsupported, stored
from envelope_cli.formula.program.formats import FLOAT32, REAL
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.operations import MULTIPLY, SUBTRACT, Constant, Product, Restated

MAX_DEGREE = 12  # of a polynomial kernel that is multiplied out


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


def _parameters(op: Operator) -> list[float]:
    """gamma, coef0 and degree."""
    return list(stored(op.attributes.get("kernel_params") or [0] * 3).tolist())


def _multiplied_out(op: Operator, row: Tensor, vectors: Tensor, computed: Instruction) -> Instruction:
    """A sum of polynomial kernels as one polynomial, in which the weights cancel exactly, unless that is far longer."""
    gamma, offset, degree = map(Fraction, _parameters(op))
    if degree not in range(2, MAX_DEGREE + 1) or (size := comb(len(row) + int(degree), len(row))) > 4 * len(vectors):
        return computed
    op.reading.reserve([len(vectors), size], weight=0.2)
    ring = fmpq_mpoly_ctx.get(("x", len(row)), "lex")
    total = ring.constant(to_fmpq(Fraction(op.attributes["rho"][0])))
    for weight, vector in zip(op.attributes["coefficients"], vectors.tolist(), strict=True):
        line = sum((to_fmpq(gamma * Fraction(each)) * x for each, x in zip(vector, ring.gens(), strict=True)))
        total += to_fmpq(Fraction(weight)) * (line + to_fmpq(offset)) ** int(degree)
    terms = []
    for powers, coefficient in total.terms():
        factors = [*np.repeat(row, list(map(int, powers))), op.emit(Constant(to_fraction(coefficient)), format=REAL)]
        terms.append(op.emit(Product((1,) * len(factors)), *factors))
    return op.emit(Restated(), computed, op.total(terms), format=FLOAT32) if terms else computed


def _kernels(op: Operator, rows: Tensor, vectors: Tensor) -> Tensor:
    kind = op.attributes.get("kernel_type", b"LINEAR")
    gamma, offset, degree = _parameters(op)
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
    rows = op.each(lambda x: op.cast(x, FLOAT32), np.atleast_2d(features))
    weights, offset = stored(op.attributes["coefficients"])[:, None], stored(op.attributes["rho"]).reshape(1)
    if not (count := op.attributes.get("n_supports", 0)):
        return dense.gemm(op, rows, weights, offset)
    op.reading.layers.append(f"{count} support vectors")
    vectors = stored(op.attributes["support_vectors"]).reshape(count, -1)
    values = dense.gemm(op, _kernels(op, rows, vectors), weights, offset)
    if op.attributes.get("kernel_type") == b"POLY":
        values[:, 0] = [_multiplied_out(op, row, vectors, value) for row, (value,) in zip(rows, values, strict=True)]
    return values


KERNEL_METHODS: dict[str, Callable[..., Tensor]] = {"SVMRegressor": _support_vectors, "CDist": _distances}

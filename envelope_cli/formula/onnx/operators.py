"""The ONNX operators that compute, in real arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce

import numpy as np

from envelope_cli.expr import graph
from envelope_cli.expr.functions import FUNCTIONS, HALF
from envelope_cli.expr.graph import PI, ZERO, Node, call, const, lift, linear, maximum, minimum
from envelope_cli.expr.term import GE, GT, LE, LT, NE, Fact, Signs
from envelope_cli.formula.onnx.layout import LAYOUT, axes_of
from envelope_cli.formula.onnx.tensors import Operation, Tensor, Unsupported, exact

MAX_EXPONENT = 64


def _dot(row: Tensor, column: Tensor) -> Node:
    return linear(
        (a, lift(b)) if isinstance(a, Fraction) else (b, a) if isinstance(b, Fraction) else (1, a * b)
        for a, b in zip(row, column, strict=True)
    )


def _matmul(op: Operation, first: Tensor, second: Tensor) -> Tensor:
    if second.ndim > 2 or first.dtype != object or second.dtype != object:
        raise Unsupported("MatMul is supported for a real vector or matrix on the right; export a plain dense layer")
    rows, columns = first.reshape(-1, first.shape[-1]), second.reshape(len(second), -1).T
    # A row of sums, as after a layer with no activation, is multiplied out.
    terms = sum(len(entry.args) if isinstance(entry, Node) and entry.op == "sum" else 1 for entry in rows.flat)
    op.run.reserve([terms, len(columns)])
    op.run.layers.append(f"dense {len(columns)}")
    entries = [op.entry(_dot(row, column)) for row in rows for column in columns]
    return np.array(entries, object).reshape(first.shape[:-1] + second.shape[1:])


def _gemm(op: Operation, first: Tensor, second: Tensor, bias: Tensor | None = None) -> Tensor:
    left, right = (it.T if op.attributes.get(flag) else it for it, flag in ((first, "transA"), (second, "transB")))
    alpha, beta = op.number("alpha", 1), op.number("beta", 1)
    bias = exact(0) if bias is None else bias
    return op.each(lambda a, b: linear([(alpha, a), (beta, b)]), _matmul(op, left, right), bias)


def _linear_regressor(op: Operation, features: Tensor) -> Tensor:
    if op.attributes.get("post_transform", b"NONE") != b"NONE":
        raise Unsupported("LinearRegressor with a post_transform is unsupported; export the model without it")
    op.run.reserve([len(op.attributes["coefficients"])])
    weights = exact(op.attributes["coefficients"]).reshape(op.attributes.get("targets", 1), -1).T
    return _gemm(op, np.atleast_2d(features), weights, exact(op.attributes.get("intercepts", 0)))


def _scaler(op: Operation, values: Tensor) -> Tensor:
    offset, scale = exact(op.attributes.get("offset", 0)), exact(op.attributes.get("scale", 1))
    op.run.layers.append("scaling")
    return op.each(lambda x, offset, scale: (x - offset) * scale, values, offset, scale)


def _batch_normalization(op: Operation, values: Tensor, *statistics: Tensor) -> Tensor:
    if op.attributes.get("training_mode") or values.ndim != 2:
        raise Unsupported("BatchNormalization is supported after a dense layer in inference mode; call `eval()` first")

    def normalise(x: Node, scale: Node, bias: Node, mean: Node, variance: Node) -> Node:
        return _divide(op, (x - mean) * scale, _power(op, variance + op.number("epsilon", 1e-5), const(HALF))) + bias

    op.run.layers.append("batch normalisation")
    return op.each(normalise, values, *statistics)


def _layer_normalization(op: Operation, values: Tensor, scale: Tensor, bias: Tensor | None = None) -> Tensor:
    if values.size != values.shape[-1]:
        raise Unsupported("LayerNormalization is supported after a dense layer; export a plain dense network")
    mean = _mean(list(map(lift, values.flat)))
    centred = op.each(lambda x: x - mean, values)
    spread = _power(op, _mean([lift(x) ** 2 for x in centred.flat]) + op.number("epsilon", 1e-5), const(-HALF))
    op.run.layers.append("layer normalisation")
    return op.each(lambda x, a, b: x * spread * a + b, centred, scale, exact(0) if bias is None else bias)


def _mean(entries: list[Node]) -> Node:
    return linear((Fraction(1, len(entries)), entry) for entry in entries)


def _comparison(signs: Signs) -> Callable[..., Tensor]:
    """True and false are 1 and 0."""
    return _folding(lambda a, b: graph.select(a - b, *(const(sign in signs) for sign in (-1, 0, 1))))


def _where(condition: Node, chosen: Node, otherwise: Node) -> Node:
    if condition.op == "select" and all(branch.op == "const" for branch in condition.args[1:]):
        return graph.select(condition.args[0], *(chosen if branch.data else otherwise for branch in condition.args[1:]))
    return graph.select(condition, chosen, otherwise, chosen)


def _divide(op: Operation, dividend: Node, divisor: Node) -> Node:
    op.require(Fact(divisor, NE), "Div", "its divisor is 0")
    return dividend / divisor


def _power(op: Operation, base: Node, exponent: Node) -> Node:
    power = exponent.rational
    if power is None or abs(power) > MAX_EXPONENT:
        raise Unsupported(
            f"Pow is supported with a constant exponent up to {MAX_EXPONENT}; write the model as a formula"
        )
    if power.denominator != 1:
        op.require(Fact(base, GE if power > 0 else GT), "Pow or Sqrt", "its base is not positive")
    elif power < 0:
        op.require(Fact(base, NE), "Pow", "its base is 0")
    return base**power


def _pow(op: Operation, base: Tensor, exponent: Tensor) -> Tensor:
    return op.each(lambda a, b: _power(op, a, b), base, exponent if exponent.dtype == object else exact(exponent))


def _function(op: Operation, name: str, argument: Node) -> Node:
    for fact in FUNCTIONS[name].domain(argument):
        op.require(fact, name.capitalize(), "its argument is outside its domain")
    return call(name, argument)


def _leaky(x: Node, slope: Node) -> Node:
    return slope * x + (1 - slope) * maximum(x, ZERO)


def _elu(x: Node, alpha: Fraction) -> Node:
    return maximum(x, ZERO) + (call("exp", minimum(x, ZERO)) - 1) * alpha


def _gelu(op: Operation, x: Node) -> Node:
    if op.attributes.get("approximate", b"none") == b"tanh":
        return x * (1 + call("tanh", (2 / PI) ** HALF * (x + x**3 * Fraction("0.044715")))) / 2
    return x * (1 + call("erf", x * const(2) ** -HALF)) / 2


def _clip(op: Operation, values: Tensor, least: Tensor | None = None, most: Tensor | None = None) -> Tensor:
    for name, bound, limit in (("min", least, maximum), ("max", most, minimum)):
        bound = exact(op.attributes[name]) if name in op.attributes else bound
        values = values if bound is None else op.each(limit, values, bound)
    return values


def _reduction(combine: Callable[[list[Node]], Node]) -> Callable[..., Tensor]:
    def operator(op: Operation, values: Tensor, axes: Tensor | None = None) -> Tensor:
        chosen = axes_of(op, axes)
        if chosen is None and op.attributes.get("noop_with_empty_axes"):
            return values
        chosen = chosen or tuple(range(values.ndim))
        op.run.reserve(values.shape)
        moved = np.moveaxis(op.each(lift, values), chosen, range(-len(chosen), 0))
        kept = moved.shape[: -len(chosen)]
        rows = moved.reshape(math.prod(kept), -1)
        result = np.array([op.entry(combine(list(map(lift, row)))) for row in rows], object).reshape(kept)
        return np.expand_dims(result, chosen) if op.attributes.get("keepdims", 1) else result

    return operator


def _unary(function: Callable[[Operation, Node], Node]) -> Callable[..., Tensor]:
    return lambda op, values: op.each(lambda x: function(op, x), values)


def _named(name: str) -> Callable[..., Tensor]:
    return _unary(lambda op, x: _function(op, name, x))


def _folding(function: Callable[[Node, Node], Node]) -> Callable[..., Tensor]:
    return lambda op, *tensors: reduce(lambda first, second: op.each(function, first, second), tensors)


ACTIVATIONS: dict[str, Callable[..., Tensor]] = {
    **{
        name: _named(name.lower())
        for name in ("Tanh", "Sigmoid", "Softplus", "Erf", "Exp", "Log", "Sin", "Cos", "Atan")
    },
    "Relu": _unary(lambda op, x: maximum(x, ZERO)),
    "LeakyRelu": _unary(lambda op, x: _leaky(x, const(op.number("alpha", 0.01)))),
    "PRelu": _folding(_leaky),
    "Elu": _unary(lambda op, x: _elu(x, op.number("alpha", 1))),
    "Selu": _unary(lambda op, x: _elu(x, op.number("alpha", 1.6732632)) * op.number("gamma", 1.050701)),
    "Gelu": _unary(_gelu),
    "Softsign": _unary(lambda op, x: x / (1 + graph.absolute(x))),
    "Mish": _unary(lambda op, x: x * call("tanh", call("softplus", x))),
    "Clip": _clip,
}

OPERATORS: dict[str, Callable[..., Tensor]] = {
    **LAYOUT,
    **ACTIVATIONS,
    "MatMul": _matmul,
    "Gemm": _gemm,
    "LinearRegressor": _linear_regressor,
    "Scaler": _scaler,
    "BatchNormalization": _batch_normalization,
    "LayerNormalization": _layer_normalization,
    "Greater": _comparison(GT),
    "GreaterOrEqual": _comparison(GE),
    "Less": _comparison(LT),
    "LessOrEqual": _comparison(LE),
    "Where": lambda op, *tensors: op.each(_where, *tensors),
    "Add": _folding(Node.__add__),
    "Sum": _folding(Node.__add__),
    "Sub": _folding(Node.__sub__),
    "Mul": _folding(Node.__mul__),
    "Max": _folding(maximum),
    "Min": _folding(minimum),
    "Div": lambda op, first, second: op.each(lambda a, b: _divide(op, a, b), first, second),
    "Pow": _pow,
    "Sqrt": _unary(lambda op, x: _power(op, x, const(HALF))),
    "Reciprocal": _unary(lambda op, x: _divide(op, graph.ONE, x)),
    "Neg": _unary(lambda op, x: -x),
    "Abs": _unary(lambda op, x: graph.absolute(x)),
    "ReduceProd": _reduction(lambda entries: graph.product((entry, 1) for entry in entries)),
    "ReduceMean": _reduction(_mean),
    "ReduceSum": _reduction(graph.total),
}

"""The ONNX operators, in real arithmetic.

A tensor of real numbers is an object array of Fractions and Nodes. An int64 array holds shapes and indices only.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from envelope_cli.formula import graph
from envelope_cli.formula.functions import FUNCTIONS, HALF
from envelope_cli.formula.graph import PI, ZERO, Node, call, const, lift, linear, maximum, minimum
from envelope_cli.formula.term import GE, GT, NE, Condition, Fact

Tensor: TypeAlias = NDArray[Any]
MAX_WORK = 1_000_000  # weights read, and terms built
MAX_EXPONENT = 64
MAX_CONSTANT_BITS = 1 << 14


class Unsupported(Exception):
    """A model that cannot be read. The message has the remedy."""


@dataclass
class Run:
    """What one pass through the graph gathers."""

    conditions: dict[Condition, None] = field(default_factory=dict)
    layers: list[str] = field(default_factory=list)
    work: float = 0

    def reserve(self, shape: Sequence[int], weight: float = 1) -> None:
        """Count the work for a tensor before it is built."""
        self.work += math.prod(max(abs(int(length)), 1) for length in shape) * weight
        if self.work > MAX_WORK:
            raise Unsupported(
                f"the model is larger than the limit of about {MAX_WORK // 2:,} weights; use a smaller one"
            )


@dataclass(frozen=True)
class Operation:
    run: Run
    attributes: dict[str, Any]

    def number(self, name: str, default: float) -> Fraction:
        """A float attribute. Its default is single precision too."""
        return Fraction(self.attributes.get(name, float(np.float32(default))))

    def each(self, function: Callable[..., Node], *tensors: Tensor) -> Tensor:
        """Apply a function of nodes to each entry, with broadcasting."""
        if any(tensor.dtype != object for tensor in tensors):
            raise Unsupported("the model computes with integers; export it with floating-point numbers throughout")
        self.run.reserve(np.broadcast_shapes(*(tensor.shape for tensor in tensors)), weight=2)
        apply = np.frompyfunc(lambda *entries: self.entry(function(*map(lift, entries))), len(tensors), 1)
        return np.asarray(apply(*tensors), object)

    def entry(self, node: Node) -> Node | Fraction:
        """The node as a tensor holds it. Repeated squaring must not grow its numbers without limit."""
        self.run.reserve([len(node.args)], weight=0.1)
        numbers = (node.data,) if node.op == "const" else node.data if node.op == "product" else ()
        if node.op == "sum":
            numbers = (node.data[0], *node.data[1][:2])
        if any(max(abs(it.numerator), it.denominator).bit_length() > MAX_CONSTANT_BITS for it in numbers):
            raise Unsupported(f"a constant in the model grows beyond {MAX_CONSTANT_BITS} bits; simplify the model")
        return node.data if node.op == "const" else node

    def require(self, fact: Fact, subject: str, problem: str) -> None:
        value = fact.expr.rational
        if value is None or (value > 0) - (value < 0) not in fact.signs:
            self.run.conditions[Condition(fact, (), f"the ONNX operator {subject}", problem)] = None


def exact(values: ArrayLike) -> Tensor:
    array = np.asarray(values, float)
    if not np.isfinite(array).all():
        raise Unsupported("a weight is infinite or not a number; train or export the model again")
    return np.array([Fraction(value) for value in array.ravel().tolist()], object).reshape(array.shape)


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


def _cast(op: Operation, values: Tensor) -> Tensor:
    if op.attributes["to_float"]:
        return values if values.dtype == object else exact(values)
    if values.dtype == object:
        raise Unsupported("a Cast from real numbers to another type is unsupported; export the model without it")
    return values


def _dropout(op: Operation, values: Tensor, ratio: Tensor | None = None, training: Tensor | None = None) -> Tensor:
    if training is not None:
        raise Unsupported("Dropout with a training mode is unsupported; call `eval()` before exporting")
    return values


def _axes(op: Operation, axes: Tensor | None) -> tuple[int, ...] | None:
    """An attribute in older opsets, an input in newer ones."""
    return tuple(op.attributes.get("axes", ()) if axes is None else axes.ravel().tolist()) or None


def _reduction(combine: Callable[[list[Node]], Node]) -> Callable[..., Tensor]:
    def operator(op: Operation, values: Tensor, axes: Tensor | None = None) -> Tensor:
        chosen = _axes(op, axes)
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


def _reshape(op: Operation, values: Tensor, shape: Tensor) -> Tensor:
    return values.reshape([length or values.shape[axis] for axis, length in enumerate(shape.tolist())])


def _constant(op: Operation) -> Tensor:
    [(name, value)] = op.attributes.items()
    if name.startswith("value_int"):
        return np.array(value, np.int64)
    return value if isinstance(value, np.ndarray) else exact(value)


def _constant_of_shape(op: Operation, shape: Tensor) -> Tensor:
    op.run.reserve(shape.tolist())
    return np.full(shape.tolist(), op.attributes.get("value", exact(0)).reshape(()))


def _take(op: Operation, values: Tensor, indices: Tensor, axis: int) -> Tensor:
    op.run.reserve([values.size // values.shape[axis], indices.size])
    return np.asarray(np.take(values, indices, axis), values.dtype)


def _concat(op: Operation, *tensors: Tensor) -> Tensor:
    op.run.reserve([sum(tensor.size for tensor in tensors)])
    return np.concatenate(tensors, op.attributes["axis"], dtype=tensors[0].dtype, casting="no")


def _slice(op: Operation, values: Tensor, starts: Tensor, ends: Tensor, *rest: Tensor | None) -> Tensor:
    axes, steps = (*rest, None, None)[:2]
    index = [slice(None)] * values.ndim
    for at, axis in enumerate(range(len(starts)) if axes is None else axes):
        index[axis] = slice(starts[at], ends[at], None if steps is None else steps[at])
    return values[tuple(index)]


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
    "Clip": _clip,
}

OPERATORS: dict[str, Callable[..., Tensor]] = {
    **ACTIVATIONS,
    "MatMul": _matmul,
    "Gemm": _gemm,
    "LinearRegressor": _linear_regressor,
    "Scaler": _scaler,
    "BatchNormalization": _batch_normalization,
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
    "ReduceSum": _reduction(graph.total),
    "Cast": _cast,
    "Identity": lambda op, values: values,
    "Dropout": _dropout,
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Shape": lambda op, it: np.array(it.shape[op.attributes.get("start") : op.attributes.get("end")], np.int64),
    "Reshape": _reshape,
    "Flatten": lambda op, values: values.reshape(math.prod(values.shape[: op.attributes.get("axis", 1)]), -1),
    "Squeeze": lambda op, values, axes=None: np.squeeze(values, _axes(op, axes)),
    "Unsqueeze": lambda op, values, axes=None: np.expand_dims(values, _axes(op, axes) or ()),
    "Transpose": lambda op, values: values.transpose(op.attributes.get("perm")),
    "Concat": _concat,
    "Slice": _slice,
    "Gather": lambda op, values, indices: _take(op, values, indices, op.attributes.get("axis", 0)),
    "ArrayFeatureExtractor": lambda op, values, indices: _take(op, np.atleast_2d(values), indices.ravel(), -1),
}

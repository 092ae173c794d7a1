"""The ONNX operators that compute, each as the instructions of its definition in the standard."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce

import numpy as np

from envelope_cli.expr.functions import HALF
from envelope_cli.expr.graph import PI, const
from envelope_cli.formula.onnx import dense, trees
from envelope_cli.formula.onnx.layout import LAYOUT, axes_of
from envelope_cli.formula.onnx.tensors import Operator, Tensor, Unsupported, stored
from envelope_cli.formula.program.formats import BOOL, REAL
from envelope_cli.formula.program.instructions import Instruction, Operation
from envelope_cli.formula.program.operations import (
    ADD,
    DIVIDE,
    MULTIPLY,
    NEGATE,
    SUBTRACT,
    Call,
    Cast,
    Choose,
    Compare,
    Expression,
    Power,
    Product,
    Sum,
)

MAX_EXPONENT = 64


def _scaler(op: Operator, values: Tensor) -> Tensor:
    def scaled(x: Instruction, offset: Instruction, scale: Instruction) -> Instruction:
        """The arithmetic is in the format of a float operand, and the result always in that of the attributes."""
        format = x.format if x.format.kind == "float" else scale.format
        result = op.emit(MULTIPLY, op.emit(SUBTRACT, x, offset, format=format), scale, format=format)
        return result if format is scale.format else op.emit(Cast(), result, format=scale.format)

    op.reading.layers.append("scaling")
    return op.each(scaled, values, stored(op.attributes.get("offset", 0)), stored(op.attributes.get("scale", 1)))


def _deviation(op: Operator, variance: Instruction) -> Instruction:
    return op.call("sqrt", op.emit(ADD, variance, op.constant(op.number("epsilon", 1e-5), variance)))


def _batch_normalization(op: Operator, values: Tensor, *statistics: Tensor) -> Tensor:
    if op.attributes.get("training_mode") or values.ndim != 2:
        raise Unsupported("BatchNormalization is supported after a dense layer in inference mode; call `eval()` first")

    def normalise(x: Instruction, *entries: Instruction) -> Instruction:
        scale, bias, mean, variance = entries
        scaled = op.emit(MULTIPLY, op.emit(SUBTRACT, x, mean), scale)
        return op.emit(ADD, op.emit(DIVIDE, scaled, _deviation(op, variance)), bias)

    op.reading.layers.append("batch normalisation")
    return op.each(normalise, values, *statistics)


def _layer_normalization(op: Operator, values: Tensor, scale: Tensor, bias: Tensor | None = None) -> Tensor:
    if values.size != values.shape[-1]:
        raise Unsupported("LayerNormalization is supported after a dense layer; export a plain dense network")
    mean = _mean(op, list(op.computed(values).flat))
    centred = op.each(lambda x: op.emit(SUBTRACT, x, mean), values)
    deviation = _deviation(op, _mean(op, [op.emit(MULTIPLY, x, x) for x in centred.flat]))
    op.reading.layers.append("layer normalisation")
    scaled = op.each(lambda x, factor: op.emit(MULTIPLY, op.emit(DIVIDE, x, deviation), factor), centred, scale)
    return scaled if bias is None else dense.add(op, scaled, bias)


def _sum(op: Operator, entries: Sequence[Instruction]) -> Instruction:
    return op.emit(Sum((1,) * len(entries)), *entries)


def _mean(op: Operator, entries: Sequence[Instruction]) -> Instruction:
    return _divide(op, _sum(op, entries), op.constant(len(entries), entries[0]))


def _divide(op: Operator, dividend: Instruction, divisor: Instruction) -> Instruction:
    if dividend.format.kind == "float":
        return op.emit(DIVIDE, dividend, divisor)
    return op.emit(Cast(), op.emit(DIVIDE, dividend, divisor, format=REAL), format=dividend.format)


def _power(op: Operator, base: Instruction, exponent: Instruction) -> Instruction:
    power = op.reading.lower(exponent).rational
    if power is None or abs(power) > MAX_EXPONENT or base.format.kind != "float":
        raise Unsupported(
            f"Pow is supported for a real base and a constant exponent up to {MAX_EXPONENT};"
            " write the model as a formula"
        )
    return op.emit(Power(power), base, exponent, format=base.format)


def _times(op: Operator, x: Instruction, factor: Fraction | float) -> Instruction:
    return op.emit(MULTIPLY, x, op.constant(factor, x))


def _plus(op: Operator, x: Instruction, term: float) -> Instruction:
    return op.emit(ADD, x, op.constant(term, x))


def _relu(op: Operator, x: Instruction) -> Instruction:
    return op.call("max", x, op.constant(0, x))


def _elu(op: Operator, x: Instruction, alpha: float) -> Instruction:
    below = _plus(op, op.call("exp", op.call("min", x, op.constant(0, x))), -1)
    return op.emit(ADD, _relu(op, x), _times(op, below, op.number("alpha", alpha)))


def _gelu(op: Operator, x: Instruction) -> Instruction:
    if op.attributes.get("approximate", b"none") == b"tanh":
        cubic = op.emit(ADD, x, _times(op, _power(op, x, op.constant(3, x)), Fraction("0.044715")))
        function, factor, argument = "tanh", (2 / PI) ** HALF, cubic
    else:
        function, factor, argument = "erf", const(2) ** -HALF, x
    step = op.call(function, op.emit(MULTIPLY, op.emit(Expression(factor), format=x.format), argument))
    return _times(op, op.emit(MULTIPLY, x, _plus(op, step, 1)), HALF)


def _clip(op: Operator, values: Tensor, least: Tensor | None = None, most: Tensor | None = None) -> Tensor:
    for name, bound, limit in (("min", least, "max"), ("max", most, "min")):
        bound = stored(op.attributes[name]) if name in op.attributes else bound
        values = values if bound is None else _entrywise(Call(limit))(op, values, bound)
    return values


def _reduction(combine: Callable[[Operator, list[Instruction]], Instruction]) -> Callable[..., Tensor]:
    def operator(op: Operator, values: Tensor, axes: Tensor | None = None) -> Tensor:
        chosen = axes_of(op, axes)
        if chosen is None and op.attributes.get("noop_with_empty_axes"):
            return values
        chosen = chosen or tuple(range(values.ndim))
        op.reading.reserve(values.shape, weight=3)
        moved = np.moveaxis(op.computed(values), chosen, range(-len(chosen), 0))
        kept = moved.shape[: -len(chosen)]
        rows = moved.reshape(math.prod(kept), -1)
        result = np.array([combine(op, list(row)) for row in rows], object).reshape(kept)
        return np.expand_dims(result, chosen) if op.attributes.get("keepdims", 1) else result

    return operator


def _each(function: Callable[..., Instruction]) -> Callable[..., Tensor]:
    """The operator that applies a function, of itself and an entry of each operand, to every entry."""
    return lambda op, *tensors: op.each(lambda *entries: function(op, *entries), *tensors)


def _entrywise(operation: Operation) -> Callable[..., Tensor]:
    """The operator that is one instruction for each entry, in the format of its first operand."""
    return _each(lambda op, *entries: op.emit(operation, *entries, format=entries[0].format))


def _comparison(relation: str) -> Callable[..., Tensor]:
    return _each(lambda op, left, right: op.emit(Compare(relation), left, right, format=BOOL))


def _extreme(function: str) -> Callable[..., Tensor]:
    return _each(lambda op, *entries: reduce(lambda a, b: op.call(function, a, b), entries))


ACTIVATIONS: dict[str, Callable[..., Tensor]] = {
    **{
        name: _entrywise(Call(name.lower()))
        for name in ("Tanh", "Sigmoid", "Softplus", "Erf", "Exp", "Log", "Sin", "Cos", "Atan")
    },
    "Relu": _each(_relu),
    "LeakyRelu": _each(lambda op, x: op.call("leaky_relu", x, op.constant(op.number("alpha", 0.01), x))),
    "PRelu": _entrywise(Call("leaky_relu")),
    "Elu": _each(lambda op, x: _elu(op, x, 1)),
    "Selu": _each(lambda op, x: _times(op, _elu(op, x, 1.6732632), op.number("gamma", 1.050701))),
    "Gelu": _each(_gelu),
    "Softsign": _each(lambda op, x: op.emit(DIVIDE, x, _plus(op, op.call("abs", x), 1))),
    "Mish": _each(lambda op, x: op.emit(MULTIPLY, x, op.call("tanh", op.call("softplus", x)))),
    "Clip": _clip,
}

OPERATORS: dict[str, Callable[..., Tensor]] = {
    **LAYOUT,
    **ACTIVATIONS,
    "MatMul": dense.matmul,
    "Gemm": dense.gemm,
    "LinearRegressor": dense.linear_regressor,
    "TreeEnsembleRegressor": trees.tree_ensemble_regressor,
    "TreeEnsemble": trees.tree_ensemble,
    "Scaler": _scaler,
    "BatchNormalization": _batch_normalization,
    "LayerNormalization": _layer_normalization,
    "Greater": _comparison(">"),
    "GreaterOrEqual": _comparison(">="),
    "Less": _comparison("<"),
    "LessOrEqual": _comparison("<="),
    "Where": _each(lambda op, condition, then, otherwise: op.emit(Choose(), condition, then, otherwise)),
    "Add": dense.add,
    "Sum": _each(lambda op, *entries: _sum(op, entries)),
    "Sub": _entrywise(SUBTRACT),
    "Mul": _entrywise(MULTIPLY),
    "Max": _extreme("max"),
    "Min": _extreme("min"),
    "Div": _each(_divide),
    "Pow": _each(_power),
    "Sqrt": _entrywise(Call("sqrt")),
    "Reciprocal": _each(lambda op, x: op.emit(DIVIDE, op.constant(1, x), x)),
    "Neg": _entrywise(NEGATE),
    "Abs": _entrywise(Call("abs")),
    "ReduceProd": _reduction(lambda op, entries: op.emit(Product((1,) * len(entries)), *entries)),
    "ReduceMean": _reduction(_mean),
    "ReduceSum": _reduction(_sum),
}

"""The ONNX activation functions, each as the instructions of its definition in the standard."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from envelope_cli.expr.functions import HALF
from envelope_cli.expr.graph import PI, const
from envelope_cli.formula.onnx.elementwise import function, power
from envelope_cli.formula.onnx.tensors import Operator, Tensor, each, stored
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.operations import ADD, DIVIDE, MULTIPLY, Expression


def _relu(op: Operator, x: Instruction) -> Instruction:
    return op.call("max", x, op.constant(0, x))


def _prelu(op: Operator, values: Tensor, slopes: Tensor) -> Tensor:
    if op.reading.opset < 7 and slopes.ndim == 1:  # one for each channel
        slopes = slopes.reshape(-1, *[1] * (values.ndim - 2))
    return function("leaky_relu")(op, values, slopes)


def _elu(op: Operator, x: Instruction, alpha: float, *, scaled: bool = False) -> Instruction:
    alpha, negative = op.number("alpha", alpha), op.call("min", x, op.constant(0, x))
    exponent = op.emit(DIVIDE, negative, op.constant(alpha, x)) if scaled else negative
    return op.emit(ADD, _relu(op, x), op.times(op.plus(op.call("exp", exponent), -1), alpha))


def _selu(op: Operator, x: Instruction) -> Instruction:
    alpha, gamma = (1.6732, 1.0507) if op.reading.opset < 6 else (1.6732632, 1.050701)
    return op.times(_elu(op, x, alpha), op.number("gamma", gamma))


def _gelu(op: Operator, x: Instruction) -> Instruction:
    if op.attributes.get("approximate", b"none") == b"tanh":
        cubic = op.emit(ADD, x, op.times(power(op, x, op.constant(3, x)), Fraction("0.044715")))
        name, factor, argument = "tanh", (2 / PI) ** HALF, cubic
    else:
        name, factor, argument = "erf", const(2) ** -HALF, x
    step = op.call(name, op.emit(MULTIPLY, op.emit(Expression(factor), format=x.format), argument))
    return op.times(op.emit(MULTIPLY, x, op.plus(step, 1)), HALF)


def _clip(op: Operator, values: Tensor, least: Tensor | None = None, most: Tensor | None = None) -> Tensor:
    for name, bound, limit in (("min", least, "max"), ("max", most, "min")):
        bound = stored(op.attributes[name]) if name in op.attributes else bound
        values = values if bound is None else function(limit)(op, values, bound)
    return values


def _hard_sigmoid(op: Operator, x: Instruction, alpha: float = 0.2) -> Instruction:
    line = op.plus(op.times(x, op.number("alpha", alpha)), op.number("beta", 0.5))
    return _relu(op, op.call("min", line, op.constant(1, x)))


def _shrink(op: Operator, x: Instruction) -> Instruction:
    edge, bias = op.number("lambd", 0.5), op.number("bias", 0)
    upper = op.choose(op.test(x, ">", edge), op.plus(x, -bias), op.constant(0, x))
    return op.choose(op.test(x, "<", -edge), op.plus(x, bias), upper)


ACTIVATIONS: dict[str, Callable[..., Tensor]] = {
    **{
        name: function(name.lower())
        for name in ("Tanh", "Sigmoid", "Softplus", "Erf", "Exp", "Log", "Sin", "Cos", "Atan")
    },
    "Relu": each(_relu),
    "LeakyRelu": each(lambda op, x: op.call("leaky_relu", x, op.constant(op.number("alpha", 0.01), x))),
    "PRelu": _prelu,
    "ThresholdedRelu": each(lambda op, x: op.choose(op.test(x, ">", op.number("alpha", 1)), x, op.constant(0, x))),
    "Elu": each(lambda op, x: _elu(op, x, 1)),
    "Celu": each(lambda op, x: _elu(op, x, 1, scaled=True)),
    "Selu": each(_selu),
    "Gelu": each(_gelu),
    "Softsign": each(lambda op, x: op.emit(DIVIDE, x, op.plus(op.call("abs", x), 1))),
    "Mish": each(lambda op, x: op.emit(MULTIPLY, x, op.call("tanh", op.call("softplus", x)))),
    "Swish": each(lambda op, x: op.emit(MULTIPLY, x, op.call("sigmoid", op.times(x, op.number("alpha", 1))))),
    "HardSigmoid": each(_hard_sigmoid),
    "HardSwish": each(lambda op, x: op.emit(MULTIPLY, x, _hard_sigmoid(op, x, 1 / 6))),
    "Shrink": each(_shrink),
    "Clip": _clip,
}

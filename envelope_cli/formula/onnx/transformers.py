"""The operators that scikit-learn's transformers become, as onnxruntime computes them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np

from envelope_cli.expr.graph import ZERO, post_order
from envelope_cli.formula.onnx.elementwise import extreme
from envelope_cli.formula.onnx.reductions import Row, along, divided_unless_zero, sum_of_sizes, sum_of_squares
from envelope_cli.formula.onnx.tensors import Operator, Tensor, Unsupported, each, format_of, stored
from envelope_cli.formula.program.formats import BOOL, FLOAT32
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.operations import (
    DIVIDE,
    MULTIPLY,
    NEGATE,
    SUBTRACT,
    After,
    All,
    Call,
    Cast,
    Constant,
    Power,
    Product,
    Restated,
    Sum,
    Undefined,
)

_NORMS: dict[bytes, Callable[..., Instruction]] = {b"MAX": extreme, b"L1": sum_of_sizes, b"L2": sum_of_squares}


def _scaler(op: Operator, values: Tensor) -> Tensor:
    def scaled(x: Instruction, offset: Instruction, scale: Instruction) -> Instruction:
        """The arithmetic is in the format of a float operand, and the result always in that of the attributes."""
        format = x.format if x.format.kind == "float" else scale.format
        result = op.emit(MULTIPLY, op.emit(SUBTRACT, x, offset, format=format), scale, format=format)
        return op.cast(result, scale.format)

    op.reading.layers.append("scaling")
    return op.each(scaled, values, stored(op.attributes.get("offset", 0)), stored(op.attributes.get("scale", 1)))


def _normalised(op: Operator, row: Row) -> Row:
    row, kind = [op.cast(x, FLOAT32) for x in row], op.attributes.get("norm", b"MAX")
    norm = _NORMS[kind](op, row)
    if kind == b"MAX":
        problem = "its entry of greatest size is negative, and runtimes differ on whether to divide by that"
        agreed = op.test(op.emit(NEGATE, extreme(op, row, "min")), "<=", norm)
        norm = op.choose(agreed, norm, op.emit(Undefined(problem), format=FLOAT32))

    def quotient(x: Instruction) -> Instruction:
        if kind != b"L2":
            return op.emit(DIVIDE, x, norm)
        computed = op.emit(MULTIPLY, op.call("sign", x), op.call("sqrt", op.emit(DIVIDE, op.square(x), norm)))
        return op.emit(Restated(), computed, op.emit(DIVIDE, x, op.call("sqrt", norm)))

    return [divided_unless_zero(op, x, norm, quotient(x)) for x in row]


def _passes_nan(instruction: Instruction) -> tuple[Instruction, ...]:
    """The operands whose NaN is sure to make the result NaN."""
    match instruction.operation:
        case Sum() | Product() | Call("log" | "sqrt" | "exp") | Cast() if instruction.format.kind == "float":
            return instruction.operands
        case Power(exponent) if exponent:
            return instruction.operands
    return ()


def _makes_nan(op: Operator, instruction: Instruction) -> Iterator[Instruction]:
    """Tests on defined operands, under each of which IEEE 754 makes the result NaN."""
    operands = instruction.operands
    match instruction.operation if instruction.format.kind == "float" else None:
        case Call("log" | "sqrt"):
            yield op.test(operands[0], "<", 0)
        case Power(exponent) if exponent and exponent.denominator != 1:
            yield op.test(operands[0], "<", 0)
        case Product((1, -1)) if not op.reading.lower(operands[1]).rational:
            tests = [op.test(operand, "==", 0) for operand in dict.fromkeys(operands)]
            yield op.emit(All(), *tests)
        case Product((1, 1)) if isinstance(operands[1].operation, Constant) and op.reading.lower(operands[1]) is ZERO:
            factor = operands[0].operands[0] if operands[0].operation == NEGATE else operands[0]
            if factor.operation == Call("log"):  # infinity times 0
                yield op.test(factor.operands[0], "==", 0)


def _if_nan(op: Operator, x: Instruction, then: Instruction, otherwise: Instruction) -> Instruction:
    """`PowerTransformer` makes NaNs on purpose, and replaces them. One that is not traced here stays undefined."""
    sources = post_order([x], _passes_nan)
    op.reading.reserve([len(sources)])
    for test in reversed([test for source in sources for test in _makes_nan(op, source)]):
        otherwise = op.choose(test, then, otherwise)
    return otherwise


def _is_nan(op: Operator, x: Instruction) -> Instruction:
    no, yes = (op.emit(Constant(Fraction(truth)), format=BOOL) for truth in (0, 1))
    return _if_nan(op, x, yes, op.emit(After(), x, no))


def _imputer(op: Operator, values: Tensor) -> Tensor:
    """An infinity is not replaced, so the model stays undefined there."""
    if format_of(values) is not FLOAT32:
        raise Unsupported("Imputer is supported on float32; export the model with float32 inputs")
    missing = op.attributes.get("replaced_value_float", 0.0)

    def imputed(x: Instruction, substitute: Instruction) -> Instruction:
        if np.isnan(missing):
            return _if_nan(op, x, substitute, x)
        return x if np.isinf(missing) else op.choose(op.test(x, "==", missing), substitute, x)

    return op.each(imputed, values, stored(op.attributes["imputed_value_floats"]))


def _one_hot(op: Operator, values: Tensor) -> Tensor:
    if not op.attributes.get("zeros", 1) or format_of(values).kind != "integer":
        raise Unsupported("OneHotEncoder is supported on integers, with `handle_unknown='ignore'`")
    categories = np.array(op.attributes["cats_int64s"], np.int64)
    return op.each(lambda x, category: op.cast(op.test(x, "==", category), FLOAT32), values[..., None], categories)


TRANSFORMERS: dict[str, Callable[..., Tensor]] = {
    "Scaler": _scaler,
    "Normalizer": lambda op, values: along(op, values, [-1], _normalised),
    "Binarizer": each(lambda op, x: op.cast(op.test(x, ">", op.number("threshold", 0)), x.format)),
    "Imputer": _imputer,
    "IsNaN": each(_is_nan),
    "OneHotEncoder": _one_hot,
}

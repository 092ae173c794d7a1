"""The ONNX operators for arithmetic and logic, entry by entry."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from envelope_cli.expr.functions import HALF
from envelope_cli.formula.limits import MAX_EXPONENT
from envelope_cli.formula.onnx.tensors import Operator, Tensor, Unsupported, each
from envelope_cli.formula.program.formats import REAL
from envelope_cli.formula.program.instructions import Instruction, Operation
from envelope_cli.formula.program.operations import DIVIDE, MULTIPLY, NEGATE, SUBTRACT, All, Call, Power


def _entrywise(operation: Operation) -> Callable[..., Tensor]:
    """The operator that is one instruction for each entry, in the format of its first operand."""
    return each(lambda op, *entries: op.emit(operation, *entries, format=entries[0].format))


def function(name: str) -> Callable[..., Tensor]:
    return _entrywise(Call(name))


def _comparison(relation: str) -> Callable[..., Tensor]:
    return each(lambda op, left, right: op.test(left, relation, right))


def extreme(op: Operator, entries: Sequence[Instruction], name: str = "max") -> Instruction:
    """No order rounds, and halving keeps the expression shallow."""
    if len(entries) <= 3:
        return reduce(lambda first, second: op.call(name, first, second), entries)
    half = len(entries) // 2
    return op.call(name, extreme(op, entries[:half], name), extreme(op, entries[half:], name))


def mean(op: Operator, entries: Sequence[Instruction]) -> Instruction:
    return op.divide(op.total(entries), op.constant(len(entries), entries[0]))


def power(op: Operator, base: Instruction, exponent: Instruction) -> Instruction:
    known = op.reading.lower(exponent).rational
    if known is not None and abs(known) > MAX_EXPONENT:
        raise Unsupported(f"an exponent is larger than the limit of {MAX_EXPONENT:,}; use Exp and Log")
    if base.format.kind != "float" and (known is None or known < 0 or known.denominator != 1):
        raise Unsupported("Pow of an integer needs a constant exponent of 0, 1, 2, ...; cast the base to float first")
    return op.emit(Power(known), base, exponent, format=base.format)


def _round(op: Operator, x: Instruction) -> Instruction:
    """A tie goes to the even neighbour."""
    below = op.call("floor", x)
    rest, above, half = op.emit(SUBTRACT, x, below), op.plus(below, 1), op.times(below, HALF)
    even = op.choose(op.test(op.call("floor", half), "==", half), below, above)
    return op.choose(op.test(rest, "<", HALF), below, op.choose(op.test(rest, ">", HALF), above, even))


def _modulo(op: Operator, x: Instruction, y: Instruction) -> Instruction:
    """The remainder is exact. It has the sign of the dividend with `fmod`, and else that of the divisor."""
    quotient = op.emit(DIVIDE, x, y, format=REAL)
    whole = op.call("floor", quotient)
    if op.attributes.get("fmod"):
        whole = op.choose(op.test(quotient, "<", 0), op.call("ceil", quotient), whole)
    return op.cast(op.emit(SUBTRACT, x, op.emit(MULTIPLY, y, whole)), x.format)


def _not(op: Operator, x: Instruction) -> Instruction:
    return op.choose(x, op.constant(0, x), op.constant(1, x))


_FUNCTIONS = ("Abs", "Sign", "Floor", "Ceil", "Sqrt", "Tan", "Asin", "Acos", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh")
ELEMENTWISE: dict[str, Callable[..., Tensor]] = {
    **{name: function(name.lower()) for name in _FUNCTIONS},
    "Sum": each(lambda op, *entries: op.total(entries)),
    "Mean": each(lambda op, *entries: mean(op, entries)),
    "Max": each(lambda op, *entries: extreme(op, entries)),
    "Min": each(lambda op, *entries: extreme(op, entries, "min")),
    "Sub": _entrywise(SUBTRACT),
    "Mul": _entrywise(MULTIPLY),
    "Neg": _entrywise(NEGATE),
    "Div": each(Operator.divide),
    "Mod": each(_modulo),
    "Pow": each(power),
    "Reciprocal": each(lambda op, x: op.emit(DIVIDE, op.constant(1, x), x)),
    "Round": each(_round),
    "Greater": _comparison(">"),
    "GreaterOrEqual": _comparison(">="),
    "Less": _comparison("<"),
    "LessOrEqual": _comparison("<="),
    "Equal": _comparison("=="),
    "Where": each(Operator.choose),
    "Not": each(_not),
    "And": _entrywise(All()),
    "Or": each(lambda op, first, second: op.choose(first, op.constant(1, first), second)),
    "Xor": each(lambda op, first, second: op.choose(first, _not(op, second), second)),
}

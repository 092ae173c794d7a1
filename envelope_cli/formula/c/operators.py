"""C's binary operators on typed values."""

from __future__ import annotations

import operator
from functools import partial

from envelope_cli.errors import InputError
from envelope_cli.expr.term import RELATIONS
from envelope_cli.formula.c import types
from envelope_cli.formula.c.arithmetic import MIRRORED, WIDE, number
from envelope_cli.formula.c.decisions import Value
from envelope_cli.formula.c.objects import Objects, Typed
from envelope_cli.formula.c.paths import Address
from envelope_cli.formula.c.types import INT, Pointer, Scalar
from envelope_cli.formula.program.instructions import Instruction

_ON_COUNTERS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "<": operator.lt}


def scalar(given: Typed) -> Scalar:
    if not isinstance(given.type, Scalar):
        raise InputError("a number is needed here")
    return given.type


def integer(given: Typed) -> Scalar:
    if scalar(given).is_float:
        raise InputError("an integer is needed here")
    return scalar(given)


def binary(objects: Objects, symbol: str, left: Typed, right: Typed) -> Typed:
    if isinstance(left.type, Pointer) or isinstance(right.type, Pointer):
        return _on_pointers(objects, symbol, left, right)
    arithmetic = objects.arithmetic
    if symbol in ("<<", ">>"):
        type, _ = types.promoted(integer(left)), integer(right)

        def shift(value: Instruction, count: Instruction) -> Value:
            return objects.split_within(
                count, 0, 63, lambda n: arithmetic.binary(symbol, value, objects.whole(n).value, type)
            )

        return objects.operate(shift, type, left.value, right.value)
    type = types.common(scalar(left), scalar(right))
    if left.type is type is right.type and not type.is_float and symbol in _ON_COUNTERS:
        first, second = number(left.value), number(right.value)
        if first is not None and second is not None:  # most of the work in a loop
            result = _ON_COUNTERS[symbol](first.numerator, second.numerator)
            if symbol == "<":
                return Typed(INT, objects.truth(result))
            if 0 <= result < 1 << 31:
                return objects.whole(result, type)
    operands = [objects.convert(each, type).value for each in (left, right)]
    if symbol in RELATIONS:
        return objects.operate(partial(_compare, objects, symbol), INT, *operands)
    return objects.operate(lambda a, b: arithmetic.binary(symbol, a, b, type), type, *operands, symbol=symbol)


def _compare(objects: Objects, relation: str, left: Instruction, right: Instruction) -> Value:
    """An integer equals `n` from `n` up to `n + 1`, which extends the real function between whole inputs."""
    decisions = objects.decisions
    if left.format.kind == "integer" and number(left) is not None and number(right) is None:
        left, right, relation = right, left, MIRRORED[relation]
    if left.format.kind == "integer" and (known := number(right)) is not None:
        if relation in ("==", "!="):
            n = known.numerator
            return objects.split_on(left, n, n, lambda found: objects.truth((found == n) == (relation == "==")))
        if ">" in relation:  # all tests of a truncated float then face one way, so that NaN does not part them
            return objects.paths.negated(_compare(objects, "<=" if relation == ">" else "<", left, right))
    return decisions.decided(decisions.compare(relation, left, right))


def _on_pointers(objects: Objects, symbol: str, left: Typed, right: Typed) -> Typed:
    if symbol == "+" and not isinstance(left.type, Pointer):
        left, right = right, left
    if symbol in ("+", "-") and not isinstance(right.type, Pointer):
        integer(right)
        return Typed(left.type, objects.moved(left.value, right.value, 1 if symbol == "+" else -1))
    if symbol != "-" and symbol not in RELATIONS:
        raise InputError(f"{symbol} cannot be applied to a pointer")
    type = left.type if isinstance(left.type, Pointer) and left.type.target else right.type

    def between(first: Address, second: Address) -> Instruction:
        if first.block is not second.block:
            if symbol in ("==", "!="):
                return objects.truth(symbol == "!=")
            return objects.arithmetic.undefined("its pointers are not into one array")
        gap = first.index - second.index
        if symbol == "-":
            return objects.arithmetic.constant(gap, WIDE)
        return objects.truth((gap > 0) - (gap < 0) in RELATIONS[symbol])

    value = objects.decisions.each(between, *(objects.convert(each, type).value for each in (left, right)))
    return Typed(types.SCALARS["ptrdiff_t"] if symbol == "-" else INT, objects.paths.checked(value))

"""C's operations on single values, as instructions. Equal operations give one instruction."""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction
from math import isfinite, trunc
from typing import Any, NamedTuple

from envelope_cli.errors import InputError
from envelope_cli.expr.term import RELATIONS
from envelope_cli.formula.c.limits import Work, unsupported
from envelope_cli.formula.c.types import Scalar
from envelope_cli.formula.program import operations as ops
from envelope_cli.formula.program.formats import BOOL, FLOAT64, REAL, Format, rounded_number
from envelope_cli.formula.program.instructions import Instruction, Operation, Place


class _Unbounded(Format):
    @property
    def overflows(self) -> None:
        return None


WIDE = _Unbounded(
    "an integer", "integer", -(1 << 126), 1 << 126
)  # of an exact result, before it is converted to its type
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_OPERATIONS: dict[str, tuple[Operation, Callable[..., Any]]] = {
    "+": (ops.ADD, operator.add),
    "-": (ops.SUBTRACT, operator.sub),
    "*": (ops.MULTIPLY, operator.mul),
    "/": (ops.DIVIDE, operator.truediv),
}


class Known(NamedTuple):
    """A value that does not depend on the inputs."""

    real: Fraction
    computed: Fraction


def number(value: Any) -> Fraction | None:
    """The value of a constant that is the same in the code and in its real function."""
    return value.operation.number if type(value) is Instruction and type(value.operation) is ops.Constant else None


def is_undefined(value: Any) -> bool:
    return type(value) is Instruction and type(value.operation) is ops.Undefined


def ends(format: Format) -> tuple[int, int]:
    return format.lowest or 0, format.highest or 0


class Arithmetic:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.where: Callable[[], Place] = Place  # of the expression at hand
        self.partial: set[Instruction] = set()  # those that C may leave undefined
        self._made: dict[tuple[Any, ...], Instruction] = {}
        self._known: dict[Instruction, Known] = {}
        self._spans: dict[Instruction, tuple[int, int]] = {}
        self.false, self.true = self.constant(0, BOOL), self.constant(1, BOOL)

    def emit(self, operation: Operation, format: Format, *operands: Instruction) -> Instruction:
        key = operation, format.name, operands
        if (found := self._made.get(key)) is None:
            self.work.spend(2)
            found = self._made[key] = Instruction(operation, operands, format, self.where())
        return found

    def constant(self, value: Fraction | int, format: Format) -> Instruction:
        key = value.numerator, value.denominator, format.name
        if (found := self._made.get(key)) is None:
            exact = Fraction(value)
            found = self._made[key] = Instruction(ops.Constant(exact), (), format)
            self._known[found] = Known(exact, exact)
        return found

    def rounded(self, value: Fraction, format: Format) -> Instruction:
        if not isfinite(near := rounded_number(value, format)):
            raise InputError(f"a constant is too large for {format.name}")
        return self.constant(Fraction(near), format)

    def undefined(self, problem: str, format: Format = BOOL) -> Instruction:
        return Instruction(ops.Undefined(problem), (), format, self.where())

    def span(self, value: Instruction) -> tuple[int, int]:
        """Bounds of an integer, wherever it is defined."""
        if (whole := number(value)) is not None:
            return whole.numerator, whole.numerator
        return self._spans.get(value) or ends(value.format)

    def real(self, value: Instruction) -> Fraction | None:
        """The value in real arithmetic, if it is known."""
        return self._known[value].real if value in self._known else None

    def may_be_nan(self, value: Instruction) -> bool:
        return value.format.kind == "float" and type(value.operation) is not ops.Input and value not in self._known

    def whole(self, operation: Operation, low: int, high: int, *operands: Instruction) -> Instruction:
        result = self.emit(operation, WIDE, *operands)
        self._spans[result] = low, high
        return result

    def convert(self, value: Instruction, type: Scalar) -> Instruction:
        """An integer keeps whatever format holds it, since its arithmetic is exact."""
        format, known = type.format, self._known.get(value)
        if format.kind == "bool":
            return self.truth(value)
        if format.kind == "float":
            if value.format is format:
                return value
            if (exact := number(value)) is not None and isfinite(rounded_number(exact, format)):
                return self.rounded(exact, format)
            return self._float(ops.Cast(), format, lambda same: same, value)
        if value.format.kind == "float":
            if known is None or trunc(known.real) != trunc(known.computed):
                self.partial.add(result := self.emit(ops.Cast(), format, value))
                return result
            value = self.constant(trunc(known.real), WIDE)
        elif type.wraps:
            return self.modulo(value, ends(format)[1] + 1)
        (low, high), (lowest, highest) = self.span(value), ends(format)
        if lowest <= low and high <= highest:
            return value
        if low == high:
            return self.undefined(f"the value {low} is outside the range of {type.name}", format)
        self.partial.add(result := self.emit(ops.Cast(), format, value))
        self._spans[result] = max(low, lowest), min(high, highest)
        return result

    def truth(self, value: Instruction) -> Instruction:
        return value if value.format is BOOL else self.compare("!=", value, self.constant(0, value.format))

    def compare(self, relation: str, left: Instruction, right: Instruction) -> Instruction:
        """A constant comes second."""
        signs, first, second = RELATIONS[relation], self._known.get(left), self._known.get(right)
        if first and second:
            outcomes = {(a > b) - (a < b) in signs for a, b in zip(first, second, strict=True)}
            if len(outcomes) == 1:
                return self.true if True in outcomes else self.false
        elif first:
            return self.compare(MIRRORED[relation], right, left)
        return self.emit(ops.Compare(relation), BOOL, left, right)

    def _float(
        self, operation: Operation, format: Format, exact: Callable[..., Fraction], *operands: Instruction
    ) -> Instruction:
        """Arithmetic on constants is folded if it is exact. A zero is not, since it has a sign."""
        known = [self._known[each] for each in operands if each in self._known]
        if len(known) < len(operands) or (operation is ops.DIVIDE and 0 in known[1]):
            return self.emit(operation, format, *operands)
        real, unrounded = (exact(*values) for values in zip(*known, strict=True))
        near = rounded_number(unrounded, format)
        if near == real != 0:
            return self.constant(real, format)
        result = self.emit(operation, format, *operands)
        if isfinite(near) and real.denominator.bit_length() + real.numerator.bit_length() < 4096:
            self._known[result] = Known(real, Fraction(near))
        return result

    def negate(self, value: Instruction, type: Scalar) -> Instruction:
        if type.is_float:
            return self._float(ops.NEGATE, type.format, operator.neg, value)
        return self.binary("-", self.constant(0, WIDE), value, type)

    def binary(self, symbol: str, left: Instruction, right: Instruction, type: Scalar) -> Instruction:
        """The operands have the type already, except for the count of a shift."""
        if type.is_float:
            if symbol not in _OPERATIONS:
                raise InputError(f"{symbol} needs integers")
            operation, exact = _OPERATIONS[symbol]
            return self._float(operation, type.format, exact, left, right)
        if symbol in ("/", "%"):
            quotient = self.quotient(left, right)
            if symbol == "/" or is_undefined(quotient):
                return quotient if is_undefined(quotient) else self.convert(quotient, type)
            if is_undefined(fitted := self.convert(quotient, type)):
                return fitted
            result, most = self.exact("-", left, self.exact("*", fitted, right)), max(map(abs, self.span(right))) - 1
            if number(result) is None:
                self._spans[result] = -most if self.span(left)[0] < 0 else 0, most
                self.partial.update([result] if fitted in self.partial else [])
            return result
        if symbol in ("<<", ">>"):
            return self._shift(symbol, left, right, type)
        if symbol in "&|^":
            both = self._and(left, right)
            twice = self.exact("*", both, self.constant(1 + (symbol == "^"), WIDE))
            result = both if symbol == "&" else self.exact("-", self.exact("+", left, right), twice)
            if number(result) is None:
                (low, high), (least, most) = self.span(result), ends(type.format)
                self._spans[result] = max(low, least), min(high, most)
            return result
        return self.convert(self.exact(symbol, left, right), type)

    def exact(self, symbol: str, left: Instruction, right: Instruction) -> Instruction:
        """The sum, difference or product of integers."""
        (operation, exact), first, second = _OPERATIONS[symbol], number(left), number(right)
        if first is not None and second is not None:
            return self.constant(exact(first.numerator, second.numerator), WIDE)
        if second == (symbol == "*"):
            return left
        if first == (symbol == "*") and symbol != "-":
            return right
        corners = [exact(a, b) for a in self.span(left) for b in self.span(right)]
        return self.whole(operation, min(corners), max(corners), left, right)

    def quotient(self, left: Instruction, right: Instruction) -> Instruction:
        first, second = number(left), number(right)
        if second == 0:
            return self.undefined("its divisor is 0", WIDE)
        if first is not None and second is not None:
            return self.constant(trunc(first / second), WIDE)
        (low, high), (least, most) = self.span(left), self.span(right)
        divisors = [each for each in (least, -1, 1, most) if each and least <= each <= most] or [1]
        corners = [trunc(Fraction(a, b)) for a in (low, high) for b in divisors]
        result = self.whole(ops.Cast(), min(corners), max(corners), self.emit(ops.DIVIDE, REAL, left, right))
        self.partial.update([result] if least <= 0 <= most else [])
        return result

    def _floored(self, value: Instruction, power: int) -> Instruction:
        """The quotient by a power of two, rounded down. Scaling by one is exact in binary64."""
        low, high = (end // power for end in self.span(value))
        if low == high or power == 1:
            return self.constant(low, WIDE) if low == high else value
        scaled = self.emit(ops.DIVIDE, FLOAT64, value, self.constant(power, FLOAT64))
        return self.whole(ops.Cast(), low, high, self.emit(ops.Call("floor"), FLOAT64, scaled))

    def modulo(self, value: Instruction, power: int) -> Instruction:
        """From 0 up to this power of two."""
        low, high = self.span(value)
        if low >= 0 and high < power:
            return value
        result = self.exact("-", value, self.exact("*", self._floored(value, power), self.constant(power, WIDE)))
        if number(result) is None:
            self._spans[result] = 0, power - 1
        return result

    def _shift(self, symbol: str, left: Instruction, right: Instruction, type: Scalar) -> Instruction:
        count, (lowest, highest) = number(right), ends(type.format)
        assert count is not None, "the caller splits on the count"
        if not 0 <= count < (highest - lowest).bit_length():
            return self.undefined(f"its count {count} is outside the width of {type.name}", WIDE)
        if symbol == ">>":
            return self._floored(left, 1 << int(count))
        result = self.exact("*", left, self.constant(1 << int(count), WIDE))
        if lowest == 0:
            return self.convert(result, type)
        return self.convert(result, Scalar("a left shift", Format(f"0 to {highest}", "integer", 0, highest), type.rank))

    def _and(self, left: Instruction, right: Instruction) -> Instruction:
        """In two's complement: a run of ones in a mask is a difference of remainders; else each bit is a product."""
        if number(left) is not None:
            left, right = right, left
        if (mask := number(right)) is not None and (other := number(left)) is not None:
            return self.constant(int(mask) & int(other), WIDE)
        result = self.constant(0, WIDE)
        if mask is not None:
            edges = int(mask) ^ int(mask) << 1
            for bit in (bit for bit in range(edges.bit_length()) if edges >> bit & 1):
                result = self.exact("-" if int(mask) >> bit & 1 else "+", result, self.modulo(left, 1 << bit))
            result = self.exact("+", result, left) if mask < 0 else result
            if mask >= 0 and number(result) is None:
                self._spans[result] = 0, int(mask)
            return result
        widths = [high.bit_length() for low, high in map(self.span, (left, right)) if low >= 0]
        if not widths:
            raise unsupported("a bitwise operation on two signed values that vary", "use unsigned ones")
        for bit in range(min(widths)):
            first, second = (self.modulo(self._floored(each, 1 << bit), 2) for each in (left, right))
            weighted = self.exact("*", self.exact("*", first, second), self.constant(1 << bit, WIDE))
            result = self.exact("+", result, weighted)
        return result

    def choose(self, test: Instruction, then: Instruction, otherwise: Instruction) -> Instruction:
        if then is otherwise:
            return then
        if (known := number(test)) is not None:
            return then if known else otherwise
        if then is self.true and otherwise is self.false:
            return test
        format = (otherwise if is_undefined(then) else then).format
        if format.kind == "float" or (format is BOOL and otherwise.format is BOOL):
            return self.emit(ops.Choose(), format, test, then, otherwise)
        bounds = [*self.span(then), *self.span(otherwise)]
        return self.whole(ops.Choose(), min(bounds), max(bounds), test, then, otherwise)

    def extreme(self, test: Instruction, then: Instruction, otherwise: Instruction) -> Instruction | None:
        """The choice as a maximum or a minimum, if it is one. With NaN, a comparison is false."""
        if not isinstance(test.operation, ops.Compare) or test.operation.relation in ("==", "!="):
            return None
        left, right = test.operands
        for relation, first, second in (
            (test.operation.relation, left, right),
            (
                MIRRORED[test.operation.relation],
                right,
                left,
            ),
        ):
            if self._is_same(first, then) and self._is_same(second, otherwise):
                return self._extreme("max" if ">" in relation else "min", then, otherwise)
        return None

    def _is_same(self, compared: Instruction, chosen: Instruction) -> bool:
        if type(compared.operation) is ops.Cast and compared.format is FLOAT64 and chosen.format.kind == "float":
            compared = chosen if compared.operands[0] is chosen else compared
        return compared is chosen or (number(chosen) is not None and number(compared) == number(chosen))

    def _extreme(self, function: str, then: Instruction, otherwise: Instruction) -> Instruction:
        if then.format.kind != "float":
            low, high = map(max if function == "max" else min, self.span(then), self.span(otherwise))
            return self.whole(ops.Call(function), low, high, then, otherwise)
        result = self.emit(ops.Call(function), then.format, then, otherwise)
        if not self.may_be_nan(otherwise):
            return result
        runs = self.choose(self.is_number(otherwise), result, otherwise)
        return self.emit(ops.Restated(), then.format, runs, result)

    def is_number(self, value: Instruction) -> Instruction:
        """False for NaN alone, in a form that ranges decide."""
        if not self.may_be_nan(value):
            return self.true
        return self.compare(">=", self.emit(ops.Call("abs"), value.format, value), self.constant(0, value.format))

"""The functions of math.h and stdlib.h that a model may call."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from envelope_cli.formula.c.arithmetic import WIDE, Arithmetic, number
from envelope_cli.formula.c.types import DOUBLE, FLOAT, INT, SCALARS, Scalar
from envelope_cli.formula.program import operations as ops
from envelope_cli.formula.program.instructions import Instruction


class Function(NamedTuple):
    arity: int
    type: Scalar | None  # of its arguments; None if it takes either float type
    result: Scalar
    emit: Callable[..., Instruction]  # of the arithmetic, the arguments' type and the arguments


def _call(name: str) -> Callable[..., Instruction]:
    return lambda arithmetic, type, *operands: arithmetic.emit(ops.Call(name), type.format, *operands)


_abs, _floor = _call("abs"), _call("floor")


def _pow(arithmetic: Arithmetic, type: Scalar, base: Instruction, exponent: Instruction) -> Instruction:
    return arithmetic.emit(ops.Power(arithmetic.real(exponent)), type.format, base, exponent)


def _exp2(arithmetic: Arithmetic, type: Scalar, x: Instruction) -> Instruction:
    return _pow(arithmetic, type, arithmetic.constant(2, type.format), x)


def _odd(arithmetic: Arithmetic, type: Scalar, x: Instruction, size: Instruction) -> Instruction:
    is_negative = arithmetic.compare("<", x, arithmetic.constant(0, type.format))
    return arithmetic.choose(is_negative, arithmetic.negate(size, type), size)


def _trunc(arithmetic: Arithmetic, type: Scalar, x: Instruction) -> Instruction:
    return _odd(arithmetic, type, x, _floor(arithmetic, type, _abs(arithmetic, type, x)))


def _round(arithmetic: Arithmetic, type: Scalar, x: Instruction) -> Instruction:
    """A half goes away from 0. The fraction of a float is exact, and so is the sum where the fraction is not 0."""
    size, half, one = _abs(arithmetic, type, x), *(arithmetic.constant(Fraction(n, 2), type.format) for n in (1, 2))
    whole = _floor(arithmetic, type, size)
    goes_up = arithmetic.compare(">=", arithmetic.binary("-", size, whole, type), half)
    return _odd(arithmetic, type, x, arithmetic.choose(goes_up, arithmetic.binary("+", whole, one, type), whole))


def _lround(arithmetic: Arithmetic, type: Scalar, x: Instruction) -> Instruction:
    return arithmetic.convert(_round(arithmetic, type, x), SCALARS["long"])


def _whole_abs(arithmetic: Arithmetic, type: Scalar, n: Instruction) -> Instruction:
    if (known := number(n)) is not None:
        return arithmetic.convert(arithmetic.constant(abs(known), WIDE), type)
    return arithmetic.convert(arithmetic.whole(ops.Call("abs"), 0, max(map(abs, arithmetic.span(n))), n), type)


def _size_test(relation: str) -> Callable[..., Instruction]:
    def test(arithmetic: Arithmetic, type: Scalar, x: Instruction) -> Instruction:
        most = arithmetic.constant(type.format.highest or 0, type.format)
        return arithmetic.compare(relation, _abs(arithmetic, type, x), most)

    return test


def _isnan(arithmetic: Arithmetic, type: Scalar, x: Instruction) -> Instruction:
    return arithmetic.choose(arithmetic.is_number(x), arithmetic.false, arithmetic.true)


_SAME_NAME = "sqrt cbrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf"
_MATH = {name: (1, _call(name)) for name in (*_SAME_NAME.split(), "floor", "ceil")}
_MATH |= {"fabs": (1, _abs), "trunc": (1, _trunc), "round": (1, _round), "lround": (1, _lround), "exp2": (1, _exp2)}
_MATH |= {"fmax": (2, _call("max")), "fmin": (2, _call("min")), "atan2": (2, _call("atan2")), "pow": (2, _pow)}
FUNCTIONS = {
    name + suffix: Function(arity, type, SCALARS["long"] if name == "lround" else type, emit)
    for name, (arity, emit) in _MATH.items()
    for suffix, type in (("", DOUBLE), ("f", FLOAT))
}
FUNCTIONS |= {
    name: Function(1, SCALARS[type], SCALARS[type], _whole_abs)
    for name, type in (("abs", "int"), ("labs", "long"), ("llabs", "long long"))
}
FUNCTIONS |= {
    name: Function(1, None, INT, emit)
    for name, emit in (("isnan", _isnan), ("isfinite", _size_test("<=")), ("isinf", _size_test(">")))
}

"""Run the code on given inputs, as compiled C does with correctly rounded library functions.

Each of `+ - * / sqrt` is done in binary64 and then rounded to its format. For operands of a narrower format that is
the same as rounding once (Figueroa, "When is double rounding innocuous?", 1995). A layer's products are added from the
left with the bias last, and the leaves of trees in their order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from math import copysign, inf, isfinite, isnan, nan, pi
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx

from envelope_cli.exact.balls import ball, to_fractions
from envelope_cli.exact.constants import Gap, Undefined, value_at
from envelope_cli.expr.graph import const
from envelope_cli.formula.program.formats import Format
from envelope_cli.kernel.arithmetic.interval import Array, Mask
from envelope_cli.kernel.rounding import values
from envelope_cli.kernel.rounding.code import Code, Formula, Group, Weights
from envelope_cli.kernel.rounding.lookup import Stored

IEEE: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "multiply": np.multiply,
    "square": np.square,
    "divide": np.divide,
    "sqrt": np.sqrt,
    "convert": np.positive,
    "negate": np.negative,
    "abs": np.abs,
    "max": np.fmax,
    "floor": np.floor,
    "truncate": lambda number: np.trunc(number) + 0.0,
    "quotient": lambda dividend, divisor: np.trunc(dividend / divisor) + 0.0,
    "choose": lambda condition, then, otherwise: np.where(condition != 0, then, otherwise),
    "after": lambda *operands: operands[-1],
}
# The values at minus and plus infinity, and at poles (ISO C, annex F).
LIMITS = {"exp": (0.0, inf), "expm1": (-1.0, inf), "tanh": (-1.0, 1.0), "erf": (-1.0, 1.0), "sigmoid": (0.0, 1.0)}
LIMITS |= {"atan": (-pi / 2, pi / 2), "softplus": (0.0, inf), "cosh": (inf, inf)}
LIMITS |= dict.fromkeys(("sinh", "asinh", "cbrt"), (-inf, inf))
LIMITS |= dict.fromkeys(("log", "log2", "log10", "log1p", "acosh"), (nan, inf))
LIMITS |= dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atanh"), (nan, nan))
_POLES = {("log", 0): -inf, ("log2", 0): -inf, ("log10", 0): -inf, ("log1p", -1): -inf}
_POLES |= {("atanh", -1): -inf, ("atanh", 1): inf}


class Machine:
    """The arithmetic of a run. The search has others, which only estimate."""

    dtype: type = float

    def constants(self, code: Code) -> Array:
        return code.constant_values[1]

    def weights(self, weights: Weights) -> Array:
        return weights.matrix

    def stored(self, numbers: Stored) -> Array:
        return numbers.computed

    def rounded(self, numbers: Array, format: Format) -> Array:
        """An integer has no negative zero."""
        return values.nearest(numbers, format) if format.kind == "float" else numbers + 0.0

    def formula(self, formula: Formula, format: Format, operands: Sequence[Array], shape: tuple[int, ...]) -> Array:
        """An expression that is not rounded is left to exact arithmetic."""
        if formula.rounding == "none":
            return np.zeros(shape)
        each = np.frompyfunc(lambda *numbers: _correctly_rounded(formula, format, numbers), len(operands), 1)
        return np.asarray(each(*operands), float)


class Run(NamedTuple):
    """By slot and point."""

    values: Array
    undefined: Mask  # C gives the result no meaning


def run(code: Code, points: Array, machine: Machine) -> Run:
    """`points` has a row for each free input. Raises Unknown if a value cannot be told."""
    table: Array = np.zeros((len(code.steps), points.shape[1]), machine.dtype)
    undefined = np.zeros(table.shape, bool)
    table[: len(points)] = points
    table[code.constant_values[0]] = machine.constants(code)
    with np.errstate(all="ignore"):
        for group in code.groups:
            operands, marks = [table[each] for each in group.operands], [undefined[each] for each in group.operands]
            table[group.results] = result = _value(group, operands, machine, (len(group.results), table.shape[1]))
            if group.kind == "choose":
                marks = [marks[0], IEEE["choose"](operands[0], *marks[1:])]
            elif group.kind == "dense":
                marks = [np.asarray(marks[0].any(axis=0))]
            if group.format.kind == "integer":
                inside = (result >= group.format.lowest) & (result <= group.format.highest)
                if machine.dtype is float and (inside & (np.abs(result) > values.MAX_WHOLE)).any():
                    raise Gap("not_followed", "an integer above 2^52")
                marks.append(~inside)
            undefined[group.results] = reduce(np.logical_or, marks, np.array(group.kind == "undefined"))
    return Run(table, undefined)


def _value(group: Group, operands: Sequence[Array], machine: Machine, shape: tuple[int, int]) -> Array:
    kind, format, parameter = group[:3]

    def rounded(numbers: Array) -> Array:
        return machine.rounded(numbers, format)

    if kind == "compare":
        left, right = operands
        if parameter == {-1, 1}:
            return np.asarray(left != right)
        outcomes = {-1: left < right, 0: left == right, 1: left > right}
        return np.asarray(np.any([outcomes[sign] for sign in parameter], axis=0))
    if kind == "sum":
        return reduce(lambda total, term: rounded(total + term), operands)
    if kind == "dense":
        columns = zip(machine.weights(parameter).T, operands[0], strict=True)
        return reduce(lambda total, term: rounded(total + term), (rounded(w[:, None] * x) for w, x in columns))
    if kind == "formula" and parameter.rounding == "product":
        return reduce(lambda first, second: rounded(first * second), operands)
    if kind == "formula" and parameter.rounding == "trees":
        points, leaves = np.array([each.ravel() for each in operands], float), parameter.data.leaves
        if np.isnan(points).any() and machine.dtype is float:
            raise Gap("not_followed", "NaN in a tree")
        reached = rounded(leaves.values[leaves.lowest(*[np.nan_to_num(points)] * 2)].astype(machine.dtype))
        return np.reshape(reduce(lambda total, leaf: rounded(total + leaf), reached.T), shape)
    if kind == "formula" and parameter.rounding == "table":
        lookup, places = parameter.data, [each.ravel() for each in operands]
        stored = enumerate(lookup.stored(lookup.cells(places)))
        inputs = np.array([machine.stored(each) if each else places[row // 3] for row, each in stored])
        return np.asarray(run(lookup.cell, inputs, machine).values[lookup.cell.roots[0]].reshape(shape))
    if kind == "formula":
        return machine.formula(parameter, format, operands, shape)
    return np.zeros(shape) if kind == "undefined" else rounded(IEEE[kind](*operands))


def _correctly_rounded(formula: Formula, format: Format, numbers: Sequence[float]) -> float:
    """Both ends of a ball around the exact value round to it (Ziv's method). Raises Unknown in a few odd cases."""
    function, first = formula.function, numbers[0]
    if function in LIMITS and not isfinite(first):
        return nan if isnan(first) else float(values.nearest(LIMITS[function][first > 0], format))
    if (function, first) in _POLES:
        return _POLES[function, int(first)]
    if not all(map(isfinite, numbers)) or (function in ("pow", "atan2") and first == 0 and copysign(1, first) < 0):
        raise Gap("not_followed", f"{function or 'a call'} at {first}")
    if function == "pow" and len(numbers) == 2 and first < 0 and numbers[1] % 1 == 0:
        return _correctly_rounded(formula, format, [-first, numbers[1]]) * (-1 if numbers[1] % 2 else 1)
    for bits in (128, 1400):
        with ctx.workprec(bits):
            value = ball(formula.node, dict(zip(formula.names, map(arb, numbers), strict=True)))
            if value > 2**1024 or -value > 2**1024:
                return inf if value > 0 else -inf
            if abs(value) < arb(2) ** -1100:
                return first if first == 0 and function in LIMITS else -0.0 if value < 0 else 0.0
            if value.is_finite() and value.rel_accuracy_bits() > 60:
                low, high = (values.rounded_number(end, format) for end in to_fractions(value))
                if low == high:
                    return low
    try:
        exact = value_at(
            formula.node, {name: const(Fraction(x)) for name, x in zip(formula.names, numbers, strict=True)}
        )
    except Undefined:
        if first == 0 or not function:
            raise Gap("not_followed", f"{function or 'a call'} at {first}") from None
        return nan
    return values.rounded_constant(exact, format)

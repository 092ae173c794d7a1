"""The second arithmetic: ends are exact Arb numbers of a chosen precision, and Arb is called only at points."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import numpy as np
from flint import arb, ctx

from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.rationals import to_fmpq
from envelope_cli.kernel.arithmetic.interval import Array, LinearRow
from envelope_cli.records import record

INFINITY = arb.pos_inf()


def _upper(ball: arb) -> arb:
    """An end has at most the working precision, so negating it is exact."""
    return ball.upper() if ball.is_finite() else INFINITY


def _larger(first: arb, second: arb) -> arb:
    if first.is_nan() or second.is_nan():
        return second if first.is_nan() else first
    first, second = first.upper(), second.upper()
    return first if first > second else second


def _each(function: Callable[..., Any], arguments: int = 1) -> Any:
    return staticmethod(np.frompyfunc(function, arguments, 1))


@record
class Multiprecision:
    bits: int
    dtype = object
    numbers = _each(lambda bound: _upper(arb(bound)))
    up = _each(_upper)
    larger = _each(_larger, 2)
    root = _each(arb.sqrt)
    floor = _each(lambda end: end.floor() if end.is_finite() else end)
    middle = _each(lambda low, high: min(max(((low + high) / 2).mid(), low), high), 2)

    def active(self) -> AbstractContextManager[Any]:
        stack = ExitStack()
        stack.enter_context(ctx.workprec(self.bits))
        stack.enter_context(np.errstate(all="ignore"))
        return stack

    def ends(self, ball: arb) -> tuple[Any, Any]:
        return _upper(-ball), _upper(ball)

    def function(self, name: str, points: Array) -> Array:
        function = FUNCTIONS[name].ball
        return np.stack(np.frompyfunc(lambda point: self.ends(function(point)), 1, 2)(points))

    def linear_map(self, rows: Sequence[LinearRow], columns: int) -> Callable[[Array], Array]:
        def number(value: Any) -> arb:
            return arb(to_fmpq(value))

        prepared = [
            (number(offset), [(column, weight > 0, number(abs(weight))) for column, weight in terms])
            for offset, terms in rows
        ]

        def apply(ends: Array) -> Array:
            result = np.empty((2, len(rows), ends.shape[2]), dtype=object)
            for index, (offset, terms) in enumerate(prepared):
                row = np.array([[-offset], [offset]], dtype=object)
                for column, positive, size in terms:
                    row = row + (ends[:, column] if positive else ends[::-1, column]) * np.array(size, dtype=object)
                result[:, index] = row
            return np.asarray(self.up(result))

        return apply

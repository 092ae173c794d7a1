"""Batches of intervals, written once over two arithmetics.

An interval is stored as (-low, high), so that rounding outward is always rounding up. Ends may be infinite. Every
operation returns intervals that contain its exact result at all the points of its operands where it is defined.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any, NoReturn, Protocol, TypeAlias

import numpy as np
from flint import arb
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
# offset, and (column, coefficient) for each term
LinearRow: TypeAlias = tuple[Fraction, Sequence[tuple[int, Fraction]]]


class Arithmetic(Hashable, Protocol):
    """Upper bounds on exact results. All calls are made inside `active()`."""

    @property
    def bits(self) -> int: ...

    @property
    def dtype(self) -> Any: ...

    def active(self) -> AbstractContextManager[Any]: ...

    def numbers(self, upper_bounds: Array) -> Array:
        """Floats, or numbers of this arithmetic, as ends that are no smaller."""

    def ends(self, ball: arb) -> tuple[Any, Any]:
        """(-low, high) of a ball."""

    def up(self, results: Array) -> Array:
        """Upper bounds, from the results of one `+`, `-`, `*`, `/` or `root` on ends. NaN becomes infinity."""

    def larger(self, first: Array, second: Array, /) -> Array:
        """The larger of two such results, ignoring NaN. It still needs `up`."""

    def root(self, ends: Array, /) -> Array: ...

    def floor(self, ends: Array, /) -> Array:
        """Exact."""

    def middle(self, low: Array, high: Array) -> Array:
        """A number between the two."""

    def function(self, name: str, points: Array) -> Array:
        """(-low, high) of one of the table's functions at exact points; infinite where it has no value."""

    def linear_map(self, rows: Sequence[LinearRow], columns: int) -> Callable[[Array], Array]:
        """From ends of shape (2, columns, n) to the rows' ends."""


class Interval:
    __slots__ = ("arithmetic", "ends")

    def __init__(self, ends: Array, arithmetic: Arithmetic) -> None:
        self.ends = ends
        self.arithmetic = arithmetic

    @staticmethod
    def between(low: Array, high: Array, arithmetic: Arithmetic) -> Interval:
        return Interval(arithmetic.numbers(np.stack([-low, high])), arithmetic)

    @staticmethod
    def of_ball(ball: arb, arithmetic: Arithmetic, dimensions: int = 1) -> Interval:
        ends = np.array(arithmetic.ends(ball), dtype=arithmetic.dtype)
        return Interval(ends.reshape((2,) + (1,) * dimensions), arithmetic)

    def _with(self, ends: Array) -> Interval:
        return Interval(ends, self.arithmetic)

    def _rounded(self, results: Array) -> Interval:
        return Interval(self.arithmetic.up(results), self.arithmetic)

    def _number(self, value: float) -> Any:
        return value if self.arithmetic.dtype is float else arb(value)

    def __bool__(self) -> NoReturn:
        raise TypeError("an interval has no truth value")

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError("intervals do not compare")

    def __getitem__(self, index: Any) -> Interval:
        return self._with(self.ends[(slice(None), *index) if isinstance(index, tuple) else (slice(None), index)])

    @property
    def low(self) -> Array:
        return np.asarray(-self.ends[0])

    @property
    def high(self) -> Array:
        return np.asarray(self.ends[1])

    def allows(self, sign: int) -> Mask:
        """Where the interval has a number of this sign."""
        if sign == 0:
            return np.asarray((self.ends[0] >= 0) & (self.ends[1] >= 0))
        return np.asarray(self.ends[1 if sign > 0 else 0] > 0)

    def within(self, signs: frozenset[int]) -> Mask:
        """Where all of the interval has one of these signs."""
        sure = np.ones(self.ends.shape[1:], dtype=bool)
        for sign in {-1, 0, 1} - signs:
            sure &= ~self.allows(sign)
        return sure

    def __neg__(self) -> Interval:
        return self._with(self.ends[::-1])

    def __add__(self, other: Interval) -> Interval:
        return self._rounded(self.ends + other.ends)

    def __sub__(self, other: Interval) -> Interval:
        return self._rounded(self.ends + other.ends[::-1])

    def __mul__(self, other: Interval) -> Interval:
        # 0 * inf is NaN and ignored: another pair of ends then gives 0 or both infinities, or all four are NaN.
        like, unlike = self.ends * other.ends, self.ends * other.ends[::-1]
        larger = self.arithmetic.larger
        candidates = np.stack([larger(unlike, -like), larger(like, -unlike)], axis=1)
        return self._rounded(larger(candidates[0], candidates[1]))

    def sum(self) -> Interval:
        """Over the first axis."""
        rest = self
        while (count := rest.ends.shape[1]) > 1:
            pairs = rest[: count // 2] + rest[count // 2 : count // 2 * 2]
            rest = self._with(np.concatenate([pairs.ends, rest.ends[:, count // 2 * 2 :]], axis=1))
        return rest[0]

    def reciprocal(self) -> Interval:
        ends = self.ends[::-1]
        unbounded = (ends == 0) | ((ends[0] > 0) & (ends[1] > 0))
        return self._rounded(np.where(unbounded, self._number(np.inf), -1 / ends))

    def __abs__(self) -> Interval:
        first, second = self.ends
        return self._with(np.stack([np.minimum(np.minimum(first, second), self._number(0)), np.maximum(first, second)]))

    def power(self, exponent: int) -> Interval:
        if exponent < 0:
            return self.power(-exponent).reciprocal()
        if exponent == 1:
            return self
        if exponent % 2:
            points = self._with(np.stack([-self.ends, self.ends]))
            return self._with((points * points.power(exponent - 1)).ends[1])
        size = abs(self)
        return self._rounded(size.ends * np.abs(size.ends)).power(exponent // 2)

    def sqrt(self) -> Interval:
        roots = self.arithmetic.root(np.abs(self.clip(0, None).ends))
        return self._rounded(np.stack([-roots[0], roots[1]]))

    def rising(self, name: str) -> Interval:
        """The values of a rising function between the ends."""
        values = self.arithmetic.function(name, np.stack([self.low, self.high]))
        return self._with(np.stack([values[0, 0], values[1, 1]]))

    def at_ends(self, name: str) -> Interval:
        """The hull of a function's values at the two ends."""
        values = self.arithmetic.function(name, np.stack([self.low, self.high]))
        return self._with(np.maximum(values[:, 0], values[:, 1]))

    def floor(self) -> Interval:
        floors = self.arithmetic.floor(np.stack([self.low, self.high]))
        return self._with(np.stack([-floors[0], floors[1]]))

    def maximum(self, other: Interval) -> Interval:
        return self._with(np.stack([np.minimum(self.ends[0], other.ends[0]), np.maximum(self.ends[1], other.ends[1])]))

    def hull(self, other: Interval) -> Interval:
        return self._with(np.maximum(self.ends, other.ends))

    def meet(self, other: Interval) -> Interval:
        """The intersection of two enclosures of one thing."""
        return self._with(np.minimum(self.ends, other.ends))

    def clip(self, least: int | None, most: int | None) -> Interval:
        """Move both ends into [least, most]."""
        if least is None and most is None:
            return self
        low = self._number(-np.inf if least is None else least)
        high = self._number(np.inf if most is None else most)
        return self._with(
            np.stack(
                [np.maximum(np.minimum(self.ends[0], -low), -high), np.maximum(np.minimum(self.ends[1], high), low)]
            )
        )

    def where(self, mask: Mask, other: Interval) -> Interval:
        return self._with(np.where(mask, self.ends, other.ends))

    def widened(self, below: Mask, above: Mask) -> Interval:
        """Unbounded below and above where the masks say."""
        return self._with(np.where(np.stack([below, above]), self._number(np.inf), self.ends))

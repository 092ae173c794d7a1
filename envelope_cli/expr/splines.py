"""Tensor-product splines over exact rationals: the data of the graph's operations `table` and `stepped_table`.

*Breaks* cut each axis into *cells*. On each cell of the grid a spline is one polynomial, held by its control values
(its coefficients in the Bernstein basis). For a multilinear table those are the table's own values.

A spline is defined a little beyond its outer breaks, by the polynomials of its outer cells, so that a box which is
rounded outward still lies in its domain. That a user's table ends at its grid is a condition of the program.
"""

from __future__ import annotations

import pickle
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from math import comb, prod
from typing import Any, TypeAlias

import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray

from envelope_cli.expr.graph import Node, const, make, select
from envelope_cli.expr.rationals import to_fmpq, to_fraction
from envelope_cli.records import record
from envelope_cli.run import run_cache

Exact: TypeAlias = NDArray[Any]  # of fmpq
TABLES = ("table", "stepped_table")  # the operation for a continuous spline, and for one that may jump
OVERHANG = fmpq(1, 1 << 20)  # the share of an outer cell by which the domain exceeds it


def exact_array(numbers: Sequence[Any]) -> Exact:
    return np.fromiter(numbers, object, len(numbers))


def constant(number: fmpq) -> Node:
    return const(to_fraction(number))


def _digits(number: fmpq) -> str:
    """Several times as quick as `str`."""
    return f"{int(number.p):x}/{int(number.q):x}"


def nearest_floats(numbers: Exact) -> NDArray[np.float64]:
    """Correctly rounded, as Python's division of integers is, and infinite beyond the floats."""

    def nearest(number: fmpq) -> float:
        try:
            return int(number.p) / int(number.q)
        except OverflowError:
            return np.inf if number > 0 else -np.inf

    return np.fromiter(map(nearest, numbers.flat), float, numbers.size).reshape(numbers.shape)


def polynomial(controls: NDArray[Any], share: Any) -> Any:
    """The polynomial whose control values run along the first axis, at this share of its cell.

    It is the sum of C(p, j) * share^j * the j-th forward difference, by Horner's rule, in any type of number.
    """
    degree = len(controls) - 1
    differences = [np.diff(controls[: j + 1], j, axis=0)[0] * comb(degree, j) for j in range(degree + 1)]
    value = differences.pop()
    while differences:
        value = value * share + differences.pop()
    return value


@record(eq=False)
class Axis:
    breaks: Exact  # rising
    degree: int
    smoothness: int  # derivatives up to this order are continuous at the breaks; -1 if the spline itself may jump
    side: int = -1  # where it jumps, a break has the value of the cell below (-1) or above (1)

    @property
    def cells(self) -> int:
        return len(self.breaks) - 1

    @property
    def jumps(self) -> bool:
        return self.smoothness < 0 and self.cells > 1

    @property
    def stride(self) -> int:
        """From one cell's first control value to the next one's. Cells that join share a control value."""
        return self.degree + (self.smoothness < 0)

    @property
    def domain(self) -> tuple[fmpq, fmpq]:
        first, second, last_but_one, last = self.breaks[[0, 1, -2, -1]]
        return first - (second - first) * OVERHANG, last + (last - last_but_one) * OVERHANG

    @cached_property
    def floats(self) -> NDArray[np.float64]:
        return nearest_floats(self.breaks)

    def cell_of(self, place: Any, side: int = 0, key: Callable[[fmpq], Any] | None = None) -> int:
        """The cell that gives the value at the place, or beside it on one side."""
        find = bisect_left if (side or self.side) < 0 else bisect_right
        return find(self.breaks, place, 1, self.cells, key=key) - 1

    def controls_of(self, cells: NDArray[np.intp]) -> NDArray[np.intp]:
        """The indices of each cell's control values, along a new first axis."""
        return np.asarray(np.add.outer(np.arange(self.degree + 1), cells * self.stride))

    def share(self, cell: Any, place: Any, number: Callable[[Any], Any] = lambda exact: exact) -> Any:
        return (place - number(self.breaks[cell])) / number(self.breaks[cell + 1] - self.breaks[cell])


@dataclass(frozen=True, eq=False, repr=False)
class Spline:
    axes: tuple[Axis, ...]
    controls: Exact
    digest: str  # of the numbers, or of the spline that this one was made from and how; equal ones mean equal splines
    memo: dict[Any, Any] = field(default_factory=dict, init=False)

    @staticmethod
    def of(axes: Sequence[Axis], controls: Exact) -> Spline:
        numbers = (" ".join(map(_digits, each.flat)) for each in (controls, *(axis.breaks for axis in axes)))
        text = f"{[(axis.degree, axis.smoothness, axis.side) for axis in axes]} {';'.join(numbers)}"
        return Spline(tuple(axes), controls, sha256(text.encode()).hexdigest())

    def _derived(self, how: tuple[Any, ...], index: int, axes: Sequence[Axis], controls: Exact) -> Spline:
        """With these axes in place of one."""
        digest = sha256(f"{self.digest} {index} {how}".encode()).hexdigest()
        return Spline((*self.axes[:index], *axes, *self.axes[index + 1 :]), controls, digest)

    def __repr__(self) -> str:
        return f"<spline {self.digest}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Each of a worker's tasks names the spline again, so it is packed once and unpacked once."""
        if "packed" not in self.memo:
            self.memo["packed"] = pickle.dumps((self.axes, self.controls, self.digest))
        return _unpacked, (self.memo["packed"],)

    @property
    def cells(self) -> int:
        return prod(axis.cells for axis in self.axes)

    @cached_property
    def floats(self) -> NDArray[np.float64]:
        return nearest_floats(self.controls)

    def window(self, index: int, first: int, last: int) -> Spline:
        """Only these cells along one axis, from `first` to `last` inclusive."""
        axis = self.axes[index]
        if (first, last) == (0, axis.cells - 1):
            return self
        kept = (*[slice(None)] * index, slice(first * axis.stride, last * axis.stride + axis.degree + 1))
        narrower = replace(axis, breaks=axis.breaks[first : last + 2])
        return self._derived(("window", first, last), index, [narrower], self.controls[kept])

    def with_side(self, index: int, side: int) -> Spline:
        axis = self.axes[index]
        if side == axis.side:
            return self
        return self._derived(("side", side), index, [replace(axis, side=side)], self.controls)

    def slope(self, index: int) -> Spline:
        """The derivative inside each cell along an axis whose degree is not 0."""
        if ("slope", index) not in self.memo:
            axis = self.axes[index]
            pieces = np.moveaxis(self.controls, index, -1)[..., axis.controls_of(np.arange(axis.cells)).T]
            slopes = np.diff(pieces) * (axis.degree / np.diff(axis.breaks))[:, None]
            own = replace(axis, degree=axis.degree - 1, smoothness=max(axis.smoothness - 1, -1))
            controls = slopes[..., : own.stride].reshape(*slopes.shape[:-2], -1)
            if own.smoothness >= 0:
                controls = np.concatenate([controls, slopes[..., -1, -1:]], axis=-1)
            self.memo["slope", index] = self._derived(("slope",), index, [own], np.moveaxis(controls, -1, index))
        found: Spline = self.memo["slope", index]
        return found

    def piece(self, cells: Sequence[int], arguments: Sequence[Any], number: Callable[[Any], Any]) -> Any:
        """The polynomial of one cell of the grid at these arguments. `number` brings a rational to their type."""
        own = np.ix_(*(axis.controls_of(np.array(cell)) for axis, cell in zip(self.axes, cells, strict=True)))
        value = np.frompyfunc(number, 1, 1)(self.controls[own])
        for axis, cell, argument in zip(self.axes, cells, arguments, strict=True):
            value = polynomial(value, axis.share(cell, argument, number))
        return value

    def at(self, arguments: Sequence[Node]) -> Node:
        """The node for the spline at these arguments. Rational ones are filled in, and one cell is a polynomial."""
        places = {index: to_fmpq(each.data) for index, each in enumerate(arguments) if each.op == "const"}
        spline = self
        if all(self.axes[index].domain[0] <= x <= self.axes[index].domain[1] for index, x in places.items()):
            for index, place in places.items():
                spline = spline.window(index, *[self.axes[index].cell_of(place)] * 2)
            for index, place in reversed(places.items()) if spline.cells > 1 else ():
                controls = polynomial(np.moveaxis(spline.controls, index, 0), spline.axes[index].share(0, place))
                spline = spline._derived(("at", place), index, [], controls)
                arguments = (*arguments[:index], *arguments[index + 1 :])
            if len(places) == len(spline.axes) == len(self.axes):
                return constant(spline.piece([0] * len(places), list(places.values()), lambda exact: exact))
            if spline.cells == 1:
                found: Node = spline.piece([0] * len(arguments), arguments, constant)
                return found
        return make(TABLES[any(axis.jumps for axis in spline.axes)], tuple(arguments), spline)

    def halves(self, arguments: Sequence[Node], index: int) -> tuple[Node, Node, Node]:
        """Along an axis with several cells: the argument less the middle break, and the spline below and above that."""
        axis = self.axes[index]
        middle = axis.cells // 2
        below, above = (self.window(index, *ends).at(arguments) for ends in ((0, middle - 1), (middle, axis.cells - 1)))
        return arguments[index] - constant(axis.breaks[middle]), below, above

    def as_switch(self, arguments: Sequence[Node]) -> Node:
        """Between the halves of the axis that has the most cells."""
        index = max(range(len(self.axes)), key=lambda each: self.axes[each].cells)
        offset, below, above = self.halves(arguments, index)
        return select(offset, below, below if self.axes[index].side < 0 else above, above)

    def exact(self, sign: Callable[[Node], int], arguments: Sequence[Node]) -> Node:
        """The value at constants that lie in the domain, given a test of a constant's sign."""

        def cell(axis: Axis, place: Node) -> int:
            return axis.cell_of(0, key=lambda other: sign(constant(other) - place))

        found: Node = self.piece(list(map(cell, self.axes, arguments)), arguments, constant)
        return found

    def ball(self, arguments: Sequence[arb]) -> arb | None:
        """The union of the polynomials of the cells that the balls touch. None if wide, or outside the domain."""
        reach = []
        for axis, place in zip(self.axes, arguments, strict=True):
            first, last = (
                axis.cell_of(0, side, lambda other: int(other > place) - int(other < place))  # noqa: B023
                for side in (-1, 1)
            )
            if last > first + 1 or not axis.domain[0] < place < axis.domain[1]:
                return None
            reach.append(range(first, last + 1))
        value: arb | None = None
        for offsets in np.ndindex(*map(len, reach)):
            own = self.piece([cells[at] for cells, at in zip(reach, offsets, strict=True)], arguments, arb)
            value = own if value is None else value.union(own)
        return value

    def estimate(self, arguments: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
        """In plain floating point, with NaN outside the domain."""
        indices, shares = [], []
        for index, (axis, place) in enumerate(zip(self.axes, map(np.ravel, arguments), strict=True)):
            cells = np.searchsorted(axis.floats[1:-1], place, "left" if axis.side < 0 else "right")
            share = (place - axis.floats[cells]) / (axis.floats[cells + 1] - axis.floats[cells])
            shares.append(np.where(abs(share - 0.5) <= 0.5 + float(OVERHANG), share, np.nan))
            own = axis.controls_of(cells)
            indices.append(own.reshape(*[1] * index, len(own), *[1] * (len(self.axes) - index - 1), cells.size))
        value = self.floats[tuple(indices)]
        for share in shares:
            value = polynomial(value, share) + 0 * share
        return value.reshape(np.shape(arguments[0]))


@run_cache(64)
def _unpacked(packed: bytes) -> Spline:
    return Spline(*pickle.loads(packed))

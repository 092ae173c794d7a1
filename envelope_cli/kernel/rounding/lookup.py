"""A table as code stores it, and the cells that its operands can reach."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from envelope_cli.exact.constants import Gap
from envelope_cli.expr.rationals import to_fraction
from envelope_cli.expr.splines import Exact
from envelope_cli.formula.program.formats import Format
from envelope_cli.formula.program.table_code import TableCode
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Array, Interval
from envelope_cli.kernel.rounding import values
from envelope_cli.kernel.rounding.code import Code
from envelope_cli.records import record


class Stored(NamedTuple):
    computed: Array
    error: Interval  # computed - exact

    @staticmethod
    def of(numbers: Exact, format: Format) -> Stored:
        exact = list(map(to_fraction, numbers.tolist()))
        computed = [values.rounded_number(each, format) for each in exact]
        if not np.isfinite(computed).all():
            raise Gap("not_followed", f"a table with a number beyond {format.name}")
        ratios = zip(map(float.as_integer_ratio, computed), map(Fraction.as_integer_ratio, exact), strict=True)
        errors = [(a * q - p * b, b * q) for (a, b), (p, q) in ratios]  # reducing them would take far longer
        near, inexact = np.array([top / bottom for top, bottom in errors]), np.array([top != 0 for top, _ in errors])
        low, high = (np.where(inexact, np.nextafter(near, side * np.inf), 0) for side in (-1, 1))
        return Stored(np.array(computed), Interval.between(low, high, BINARY64))

    @property
    def exact_hull(self) -> Interval:
        """Holds all the exact numbers, with the shape of one result on one box."""
        exact = Interval.between(self.computed, self.computed, BINARY64) - self.error
        return Interval(exact.ends.max(axis=1).reshape(2, 1, 1), BINARY64)

    def at(self, indices: Array) -> Stored:
        return Stored(self.computed[indices], self.error[indices])


class Visits(NamedTuple):
    """Boxes cut along the cells. The lists have a row for each input of the cell's code, and a column for each part."""

    boxes: Array  # the box that each part is of
    low: Array
    high: Array
    stored: list[Stored | None]  # None for an operand


@record(eq=False)
class Lookup:
    table: TableCode
    format: Format
    breaks: Sequence[Stored]
    numbers: Stored
    cell: Code

    def cells(self, operands: Sequence[Array]) -> list[Array]:
        """On each axis, the index of the cell."""
        side: Literal["left", "right"] = "left" if self.table.is_nearest else "right"
        return [np.searchsorted(axis.computed[1:-1], x, side) for axis, x in zip(self.breaks, operands, strict=True)]

    def stored(self, cells: Sequence[Array]) -> list[Stored | None]:
        rows: list[Stored | None] = []
        for axis, index in zip(self.breaks, cells, strict=True):
            rows += [None, axis.at(index), axis.at(index + 1)]
        first = sum(index * stride for index, stride in zip(cells, self.table.strides, strict=True))
        return rows + [self.numbers.at(np.asarray(first + offset)) for offset in self.table.offsets]

    def visits(self, low: Sequence[Array], high: Sequence[Array]) -> Iterator[Visits]:
        """A few at a time. The operands lie on the grid. A box whose ends are not in order gets some part."""
        first = np.array(self.cells(low))
        spans = np.maximum(np.array(self.cells(high)) - first, 0) + 1
        ends = np.cumsum(spans.prod(axis=0))
        for at in range(0, int(ends[-1]), self.cell.stride):
            parts = np.arange(at, min(at + self.cell.stride, ends[-1]))
            boxes = np.searchsorted(ends, parts, "right")
            rest, cells = ends[boxes] - 1 - parts, []
            for start, span in zip(first[:, boxes], spans[:, boxes], strict=True):
                rest, offset = np.divmod(rest, span)
                cells.append(start + offset)
            stored = self.stored(cells)
            least, most = np.zeros((2, len(stored), parts.size))
            for row, each in enumerate(stored):
                if each:
                    least[row] = most[row] = each.computed
            for axis, index in enumerate(cells):
                start, end = least[3 * axis + 1], least[3 * axis + 2]
                if self.table.is_nearest:
                    start = np.where(index > 0, values.following(start, self.format), start)
                else:
                    end = np.where(
                        index < len(self.breaks[axis].computed) - 2, -values.following(-end, self.format), end
                    )
                least[3 * axis], most[3 * axis] = np.fmax(low[axis][boxes], start), np.fmin(high[axis][boxes], end)
            yield Visits(boxes, least, most, stored)

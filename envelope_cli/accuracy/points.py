"""The rows of data as exact points, for their hull and their neighbourhood."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from envelope_cli.errors import InputError
from envelope_cli.exact.point_sets import LARGEST, Points
from envelope_cli.expr.graph import ONE, PI, Node, var

if TYPE_CHECKING:
    from envelope_cli.accuracy.rows import Rows

MAX_COORDINATES = 2_000_000


def points_of(sets: Sequence[Rows], names: Sequence[str]) -> Points:
    """All rows of all the sets, in these inputs."""
    if sum(len(rows.table) for rows in sets) * len(names) > MAX_COORDINATES:
        raise InputError(f"its rows times its inputs are more than the limit of {MAX_COORDINATES:,}; use fewer")
    axes, columns = zip(*(_column(sets, name) for name in names), strict=True)
    return Points(axes, columns)


def _column(sets: Sequence[Rows], name: str) -> tuple[Node, list[Fraction]]:
    """The input, or a multiple of it that is rational in each row as an angle may need, and the values of that."""
    if not all((abs(rows.approximate[name]) < LARGEST / 4).all() for rows in sets):
        raise InputError(f"the data have a value of {name} near or beyond the limit of {LARGEST:g}")
    for factor in (ONE, PI, 1 / PI):
        conversions = [[(part * factor).rational for part in rows.conversions[name]] for rows in sets]
        values: list[Fraction] = []
        for rows, (scale, offset) in zip(sets, conversions, strict=True):
            if scale is None or offset is None:
                break
            cells = rows.table.cells(name, np.arange(len(rows.table)))
            distinct = {cell: row for row, cell in enumerate(cells)}
            exact = {cell: rows.table.decimal(cell, row) for cell, row in distinct.items()}
            if scale != 1 or offset:
                exact = {cell: scale * value + offset for cell, value in exact.items()}
            values += map(exact.__getitem__, cells)
        else:
            return var(name) * factor, values
    raise InputError(f"the data give {name} in units that differ by a factor of pi; use one unit in all the files")

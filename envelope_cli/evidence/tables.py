"""A model's lookup tables, as a result shows them."""

import numpy as np
from flint import fmpq

from envelope_cli.exact.digits import show
from envelope_cli.expr.splines import constant
from envelope_cli.formula.program.instructions import Program
from envelope_cli.formula.program.tables import Table
from envelope_cli.result import TableAxis, TableSummary

MAX_ROWS, MAX_COLUMNS = 60, 12  # of a table that is shown in full
DIGITS = 17


def table_summaries(program: Program) -> tuple[TableSummary, ...]:
    operations = dict.fromkeys(each.operation for each in program.instructions if isinstance(each.operation, Table))
    return tuple(dict.fromkeys(_summary(table) for table in operations if table.file))


def _text(number: fmpq) -> str:
    return show(constant(number), DIGITS)


def _summary(table: Table) -> TableSummary:
    *headings, value = table.headings
    axes = (
        TableAxis(heading, len(knots), (_text(knots[0]), _text(knots[-1])))
        for heading, knots in zip(headings, table.knots, strict=True)
    )
    return TableSummary(table.file, table.interpolation, value, tuple(axes), _rows(table))


def _rows(table: Table) -> tuple[tuple[str, ...], ...]:
    """With several inputs, the last one runs across, and the others have a column each."""
    *headings, value = table.headings
    down = table.knots[:-1] or table.knots
    values = table.values.reshape(*map(len, down), -1)
    if values.shape[-1] > MAX_COLUMNS or values[..., 0].size > MAX_ROWS:
        return ()
    if len(headings) == 1:
        first = (*headings, value)
    else:
        start, *others = map(_text, table.knots[-1])
        first = (*headings[:-1], f"{headings[-1]} = {start}", *others)
    rows = (
        tuple(map(_text, (*(knots[at] for knots, at in zip(down, index, strict=True)), *values[index])))
        for index in np.ndindex(values.shape[:-1])
    )
    return (first, *rows)

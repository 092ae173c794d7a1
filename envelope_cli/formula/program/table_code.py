"""How code computes a table: it clamps each operand to the grid, finds the cell, and runs one small program there.

Every stored number is rounded to nearest. On each axis, the cell is the last whose first break is at most the operand,
or for `nearest` below it, and else the first cell.
"""

from __future__ import annotations

from itertools import chain, product

import numpy as np

from envelope_cli.expr.interpolation import CUBIC, knot_slopes
from envelope_cli.expr.splines import Exact
from envelope_cli.formula.program.formats import Format
from envelope_cli.formula.program.instructions import Instruction, Operation, Program
from envelope_cli.formula.program.operations import ADD, DIVIDE, MULTIPLY, SUBTRACT, Input
from envelope_cli.formula.program.tables import Table
from envelope_cli.records import record


@record(eq=False)
class TableCode:
    breaks: tuple[Exact, ...]  # for each axis, the ends of its cells
    numbers: Exact  # flat. A cell's first is at the sum of its indices times `strides`.
    strides: tuple[int, ...]
    offsets: tuple[int, ...]  # of the numbers that a cell reads, from its first
    # Its inputs are, in order: for each axis the operand and the cell's two breaks, then the cell's numbers.
    cell: Program
    is_nearest: bool


def table_code(table: Table, format: Format) -> TableCode:
    """With `t = (x - start) / (end - start)`, a linear table takes `a + t * (b - a)` along the last axis first, and a
    cubic takes `c0 + t * (c1 + t * (c2 + t * c3))`.
    """

    def emit(operation: Operation, *operands: Instruction) -> Instruction:
        return Instruction(operation, operands, format)

    breaks, numbers, is_nearest = table.knots, table.values, table.interpolation == "nearest"
    is_cubic = table.interpolation in CUBIC
    if is_nearest:
        breaks = tuple(axis.breaks for axis in table.spline.axes)
    elif is_cubic:
        widths, rises = np.diff(breaks[0]), np.diff(numbers)
        slopes = knot_slopes(breaks[0], numbers, table.interpolation)
        start, end = slopes[:-1] * widths, slopes[1:] * widths
        numbers = np.stack([numbers[:-1], start, 3 * rises - 2 * start - end, start + end - 2 * rises], axis=1)
    strides = tuple(int(np.prod(numbers.shape[axis + 1 :])) for axis in range(len(breaks)))
    corners = product(*([0] if is_nearest else [0, stride] for stride in strides))
    offsets = tuple(range(4) if is_cubic else map(sum, corners))
    axes = [[emit(Input(f"{role}{axis}")) for role in ("x", "start", "end")] for axis in range(len(breaks))]
    values = read = [emit(Input(f"number{position}")) for position in range(len(offsets))]
    for x, low, high in () if is_nearest else axes[::-1]:
        t = emit(DIVIDE, emit(SUBTRACT, x, low), emit(SUBTRACT, high, low))
        while is_cubic and len(values) > 1:
            values = [*values[:-2], emit(ADD, values[-2], emit(MULTIPLY, t, values[-1]))]
        if not is_cubic:
            pairs = zip(values[::2], values[1::2], strict=True)
            values = [emit(ADD, a, emit(MULTIPLY, t, emit(SUBTRACT, b, a))) for a, b in pairs]
    inputs = {each.operation.name: each for each in chain(*axes, read) if isinstance(each.operation, Input)}
    return TableCode(breaks, numbers.ravel(), strides, offsets, Program(inputs, {"value": values[0]}), is_nearest)

"""A lookup table as an operation of a program."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from envelope_cli.exact.digits import show
from envelope_cli.expr.graph import Node, maximum, minimum
from envelope_cli.expr.interpolation import Interpolation, interpolant
from envelope_cli.expr.splines import Exact, Spline, constant
from envelope_cli.expr.term import GE, Condition, Fact
from envelope_cli.formula.program.instructions import Instruction, Operation
from envelope_cli.formula.program.lowering import node_of
from envelope_cli.records import record

FAR = 1 << 20  # the width of the level cell beyond each end of a table that holds its ends, in widths of the table


@record(eq=False)
class Table(Operation):
    """The interpolated value, with an operand for each axis. The order of the arithmetic inside is not specified.

    The numbers are exactly as the file has them, as FLINT's rationals. `knot_slopes` gives a cubic's slopes.
    """

    knots: tuple[Exact, ...]  # at least two on each axis, in rising order
    values: Exact  # with a dimension for each axis
    interpolation: Interpolation = "linear"
    holds_ends: bool = False  # a linear table of one input keeps its end values; any other is undefined off its grid
    file: str = ""  # where it was read, and the headings there of its axes and its values
    headings: tuple[str, ...] = ()

    @cached_property
    def spline(self) -> Spline:
        if not self.holds_ends:
            return interpolant(self.knots, self.values, self.interpolation)
        (knots,) = self.knots
        reach = (knots[-1] - knots[0]) * FAR
        padded = np.concatenate([knots[:1] - reach, knots, knots[-1:] + reach])
        return interpolant((padded,), np.pad(self.values, 1, "edge"), "linear")

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        if self.holds_ends:
            lowest, highest = map(constant, self.spline.axes[0].breaks[[0, -1]])
            operands = [minimum(maximum(operands[0], lowest), highest)]
        return self.spline.at(operands)

    def conditions(self, instruction: Instruction) -> Iterator[Condition]:
        for index, knots in enumerate(() if self.holds_ends else self.knots):
            place, first, last = node_of(instruction.operands[index]), constant(knots[0]), constant(knots[-1])
            name = f"{{{index}}}" if index < len(instruction.source.operands) else "its argument"
            yield instruction.needs(Fact(place - first, GE), f"{name} is below the table's start, {show(first, 12)}")
            yield instruction.needs(Fact(last - place, GE), f"{name} is beyond the table's end, {show(last, 12)}")

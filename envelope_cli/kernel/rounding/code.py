"""An implementation as steps of a few kinds, each of which rounds at most once, or is a sum in any order.

A step has a *computed* value and a *real* one, which has exact constants and arithmetic. Equal steps are merged, since
they compute the same value. Like steps at one depth form a group, which runs as one array operation.

- add, multiply, square, divide, sqrt: the IEEE 754 operation on operands of its format, or the exact one on integers.
- convert: the operand, rounded to nearest.
- negate, abs, max, floor, truncate: exact. `max` is C's `fmax`.
- quotient: of two integers, towards 0.
- compare, choose, after, undefined: as the program's operations of these names.
- formula: a `Formula` of the operands.
- sum: of the operands in any order. If its parameter is true, an operand that is a product may be fused.
- dense: several results, `weights @ operands`, in any order and perhaps fused.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from envelope_cli.expr.graph import Node, var
from envelope_cli.expr.term import ANY
from envelope_cli.formula.program.formats import FLOAT64, REAL, Format
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Array, Interval, Mask
from envelope_cli.records import record

MAX_OUTCOMES = 8


def operand(position: int) -> Node:
    """Stands for an operand in a `Formula`."""
    return var(f"#{position}")


class Formula(NamedTuple):
    """An exact function of the operands, and how the code departs from it."""

    node: Node
    arity: int
    # A product's factors and the leaves of trees are combined in any order. A table runs the code of its cell.
    rounding: Literal["none", "nearest", "library", "product", "trees", "table"]
    function: str = ""  # of the library
    data: Any = None  # a `Forest`, or a table's `Lookup`

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(operand(position).data for position in range(self.arity))


class Number(NamedTuple):
    computed: float
    real: Node


@record(eq=False)
class Weights:
    """A row for each result. The code has `matrix`, and the real function `exact`, which is mostly the same."""

    matrix: Array
    exact: Array

    @cached_property
    def times(self) -> Callable[[Interval], Interval]:
        return _linear_map(self.matrix)

    @cached_property
    def exact_times(self) -> Callable[[Interval], Interval]:
        return self.times if self.exact is self.matrix else _linear_map(self.exact)

    @cached_property
    def transpose_times(self) -> Callable[[Interval], Interval]:
        return _linear_map(self.exact.T)

    @cached_property
    def change_times(self) -> Callable[[Interval], Interval]:
        """The difference of a number and its nearest value in a narrower format is exact."""
        return _linear_map(self.matrix - self.exact)


def _linear_map(matrix: Array) -> Callable[[Interval], Interval]:
    rows = [(Fraction(0), [(column, weight) for column, weight in enumerate(row) if weight]) for row in matrix.tolist()]
    apply = BINARY64.linear_map([(zero, [(at, Fraction(w)) for at, w in row]) for zero, row in rows], matrix.shape[1])
    return lambda vectors: Interval(apply(vectors.ends), BINARY64)


class Step(NamedTuple):
    kind: str
    operands: tuple[int, ...]  # slots
    format: Format
    parameter: Any = None


class Guard(NamedTuple):
    """A comparison on which a choice depends."""

    slot: int
    nodes: Callable[[], tuple[Node, Node]]  # the real difference of its sides, and that of the choice's branches


class Clamp(NamedTuple):
    """Where this branch of a choice is taken, it is at least the least of the limits, or else at most the greatest."""

    branch: int
    is_above: bool
    limits: list[int]  # slots


class Group(NamedTuple):
    kind: str
    format: Format
    parameter: Any
    results: Array  # slots
    operands: Sequence[Array]  # slots: for each position, one for each result; for `dense`, one array of them all


@record(eq=False)
class Code:
    """The steps that some expressions need. The first slots hold the free inputs."""

    names: tuple[str, ...]  # of the free inputs
    steps: Sequence[Step]  # by slot
    groups: Sequence[Group]  # in an order that can be run; inputs and constants have none
    roots: tuple[int, ...]  # the slot of each expression
    outputs: Mapping[Node, int]  # that of each `computed` node in them
    guards: Mapping[int, Sequence[Guard]]  # by the slot of a choice: its condition is true if all of these are
    texts: Mapping[int, str]  # by slot: how a message names the step
    ulps: Fraction

    @cached_property
    def formats(self) -> list[Format]:
        """Of the ends of each free input's range."""
        return [FLOAT64 if step.format == REAL else step.format for step in self.steps[: len(self.names)]]

    @cached_property
    def continuous(self) -> Mask:
        """Which free inputs are parameters, and so take every real value between their ends."""
        return np.array([step.format == REAL for step in self.steps[: len(self.names)]], bool)

    @cached_property
    def constants(self) -> dict[int, Number]:
        return {slot: step.parameter for slot, step in enumerate(self.steps) if step.kind == "constant"}

    @cached_property
    def constant_values(self) -> tuple[Array, Array]:
        """Their slots, and a column of their computed values."""
        computed = np.array([number.computed for number in self.constants.values()], float)
        return np.array(list(self.constants), int), computed[:, None]

    @cached_property
    def clamps(self) -> dict[int, list[Clamp]]:
        """By the slot of a choice, its branches that may be a side of its comparison, as in `u > 1 ? 1 : u`."""
        found: dict[int, list[Clamp]] = {}
        outcomes: dict[int, set[int]] = {}  # of the choices that have few: the other steps whose value each may have
        for slot, step in enumerate(self.steps):
            if step.kind != "choose":
                continue
            branches, test = [outcomes.get(each, {each}) for each in step.operands[1:]], self.steps[step.operands[0]]
            if len(both := branches[0] | branches[1]) <= MAX_OUTCOMES:
                outcomes[slot] = both
            for branch, signs in enumerate((test.parameter, ANY - test.parameter)) if test.kind == "compare" else ():
                for (side, other), sign in product((test.operands, test.operands[::-1]), (1, -1)):
                    excluded = -sign if side == test.operands[0] else sign
                    if side != other and side in branches[branch] and excluded not in signs:
                        found.setdefault(slot, []).append(Clamp(branch, sign > 0, [other, *branches[branch] - {side}]))
        return found

    @cached_property
    def stride(self) -> int:
        """How many boxes to take at a time."""
        return int(np.clip((1 << 18) // len(self.steps), 16, 1 << 13))

    def used_operands(self, slot: int, numbers: Array) -> Sequence[int]:
        """The operands that a step took its value from, in a run with these values."""
        step = self.steps[slot]
        return (
            step.operands
            if step.kind != "choose"
            else (step.operands[0], step.operands[2 - bool(numbers[step.operands[0]])])
        )

    @cached_property
    def is_repeatable(self) -> bool:
        """Whether the rounding model leaves each step only one result."""
        loose = ("product", "trees") if self.ulps * 2 == 1 else ("product", "trees", "library")
        return not any(
            kind in ("sum", "dense") or (kind == "formula" and it.rounding in loose) for kind, _, it, *_ in self.groups
        )

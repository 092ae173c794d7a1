"""Memory, and the paths through a function.

Both sides of a branch are run, each in a region of its own. When a region ends, each cell that it wrote becomes a
choice between its new value and its old one. What C may leave undefined is kept as a check, under the same choice, so
it counts whether or not its value is used.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from envelope_cli.errors import InputError
from envelope_cli.formula.c.arithmetic import is_undefined
from envelope_cli.formula.c.decisions import MAX_LEAVES, VOID, Decisions, Split, Value, has_gap, size
from envelope_cli.formula.program import operations as ops
from envelope_cli.formula.program.formats import BOOL
from envelope_cli.formula.program.instructions import Instruction

_NOT_SET = "it has not been set"
UNSET = Instruction(ops.Undefined(_NOT_SET), (), BOOL)


@dataclass(eq=False, slots=True)
class Cell:
    """Holds a scalar or a pointer. An array or a struct is a list of its parts."""

    value: Value
    born: int
    refusal: str = ""  # why it cannot be written


@dataclass(frozen=True, eq=False, slots=True)
class Address:
    block: list[Any]
    index: int = 0
    member: int | None = None  # the index, if the block is a struct

    def __eq__(self, other: object) -> bool:
        return type(other) is Address and other.block is self.block and other.index == self.index


NULL = Address([])


def cells(stored: Any) -> Iterator[Cell]:
    if type(stored) is Cell:
        yield stored
    else:
        for part in stored:
            yield from cells(part)


@dataclass
class _Region:
    condition: Value
    born: int
    assumed: int  # what to restore at its end
    live: Value
    before: dict[Cell, Value] = field(default_factory=dict)
    checks: dict[Instruction, None] = field(default_factory=dict)


class Paths:
    def __init__(self, decisions: Decisions) -> None:
        self.decisions, self.arithmetic = decisions, decisions.arithmetic
        self.true, self.false = self.arithmetic.true, self.arithmetic.false
        self.live: Value = self.true  # what holds here, beyond the tests that `decisions` assumes
        self.clock = count(1)
        self.regions = [_Region(self.true, 0, 0, self.true)]

    def cell(self, value: Value = UNSET) -> Cell:
        return Cell(value, next(self.clock))

    def write(self, cell: Cell, value: Value) -> None:
        if cell.refusal:
            raise InputError(cell.refusal)
        if cell.born < (region := self.regions[-1]).born:
            region.before.setdefault(cell, cell.value)
        cell.value = value

    def trimmed(self, value: Value) -> Value:
        """Without the leaves that this path cannot reach."""
        if self.live is self.true or type(value) is not Split or not value.is_table:
            return value
        most = size(value) + size(self.live)
        is_related = self.decisions.leaves([self.live, value], most) <= most
        return self.decisions.select(self.live, value, VOID) if is_related else value

    def checked(self, value: Value, *, is_new: bool = False) -> Value:
        """Require the value to be defined here. A new one may also be the result of a partial operation."""
        if type(value) is Address or (type(value) is Instruction and not is_new and not is_undefined(value)):
            return value
        decisions, partial = self.decisions, self.arithmetic.partial
        value = decisions.resolved(value)
        if not (has_gap(value) or (is_new and partial)):
            return value

        def parts(node: Value) -> tuple[Value, Value]:
            """The check, and the value without its gaps."""
            decisions.work.spend()
            if type(node) is Split and (is_new or node.has_gap):
                (first, then), (second, otherwise) = parts(node.then), parts(node.otherwise)
                rest = decisions.split(node.test, then, otherwise) if node.has_gap else node
                return decisions.split(node.test, first, second), rest
            if type(node) is not Split and has_gap(node):
                return self.arithmetic.undefined(_NOT_SET) if node is UNSET else node, VOID
            return node if type(node) is Instruction and node in partial else self.true, node

        check, rest = parts(value)
        if check is not self.true and (check := decisions.select(self.live, check, self.true)) is not self.true:
            self.regions[-1].checks[decisions.flat(check)] = None
        if type(rest) is Split and type(value) is Split:
            rest.is_table = rest.is_table or value.is_table
        return rest

    def after_checks(self, value: Instruction, region: _Region | None = None) -> Instruction:
        checks = (region or self.regions[-1]).checks
        return self.arithmetic.emit(ops.After(), value.format, *checks, value) if checks else value

    def negated(self, condition: Value) -> Value:
        return self.decisions.select(condition, self.false, self.true)

    def is_possible(self, condition: Value) -> bool:
        return self.decisions.select(self.live, condition, self.false) is not self.false

    def condition(self, value: Value) -> Value:
        """Whether the value is other than 0, as a tree of the two truth values."""

        def truth(node: Value) -> Value:
            if type(node := self.decisions.resolved(node)) is Split:
                return self.decisions.fork(node.test, lambda: truth(node.then), lambda: truth(node.otherwise))
            if type(node) is Address:
                return self.false if node == NULL else self.true
            return self.false if is_undefined(node) else self.decisions.decided(self.arithmetic.truth(node))

        return value if value is self.true or value is self.false else truth(self.checked(value))

    def enter(self, condition: Value) -> None:
        """Begin a region, which must be possible."""
        decisions = self.decisions
        self.regions.append(_Region(condition, next(self.clock), len(decisions.assumed), self.live))
        if decisions.leaves([self.live, condition], MAX_LEAVES) > max(MAX_LEAVES, size(self.live) + size(condition)):
            self.live = self.true  # to know less is always right
        live = decisions.select(self.live, condition, self.false)
        while type(live) is Split and (live.then is self.false or live.otherwise is self.false):
            decisions.assume(live.test, live.otherwise is self.false)
            live = decisions.resolved(live)
        self.live = live

    def _leave(self) -> tuple[Value, dict[Cell, Value]]:
        """End the region, and undo its writes. Gives its condition, and what it wrote."""
        region = self.regions.pop()
        self.decisions.forget(region.assumed)
        self.live, written = region.live, {cell: cell.value for cell in region.before}
        self.decisions.work.spend(len(written))
        for cell, value in region.before.items():
            cell.value = value
        if region.checks:
            test = self.decisions.flat(region.condition)
            self.regions[-1].checks[self.arithmetic.choose(test, self.after_checks(self.true, region), self.true)] = (
                None
            )
        return region.condition, written

    def _merge(self, condition: Value, then: dict[Cell, Value], otherwise: dict[Cell, Value]) -> None:
        for cell in then | otherwise:
            first, second = then.get(cell, cell.value), otherwise.get(cell, cell.value)
            self.write(cell, self.decisions.select(condition, first, second))

    def rejoin(self, depth: int) -> None:
        """End the regions beyond this many."""
        while len(self.regions) > depth:
            self._merge(*self._leave(), {})

    def narrow(self, condition: Value) -> bool:
        """Go on only where the condition holds, until `rejoin`. False if that is nowhere."""
        if condition is self.true or not self.is_possible(condition):
            return condition is self.true
        if self.is_possible(self.negated(condition)):
            self.enter(condition)
        return True

    def branch(self, condition: Value, then: Callable[[], object], otherwise: Callable[[], object]) -> None:
        opposite = self.negated(condition)
        if not (is_taken := self.is_possible(condition)) or not self.is_possible(opposite):
            (then if is_taken else otherwise)()
            return
        written = []
        for where, run in ((condition, then), (opposite, otherwise)):
            self.enter(where)
            run()
            written.append(self._leave()[1])
        self._merge(condition, *written)

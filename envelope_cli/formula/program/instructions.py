"""A program: what a model computes, one instruction for each operation that its file writes.

An instruction is its own result, and refers to its operands directly (static single assignment). Nothing is folded,
regrouped or reordered here, so `(a + b) + c` and `a + (b + c)` are different programs with the same lowering.

An instruction is defined where its operands are and its own conditions hold. `Choose` is the one exception: it needs
only the branch that it takes. So code that runs every instruction in order must let an undefined value pass unnoticed
until it reaches an output, as a NaN does.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias

from envelope_cli.expr.graph import Node, post_order
from envelope_cli.expr.term import Condition, Fact
from envelope_cli.formula.limits import Budget
from envelope_cli.formula.program.formats import REAL, Format
from envelope_cli.records import record

Lowered: TypeAlias = (
    Node | tuple[Node, ...]
)  # a tuple for an operation with several results, which `Element` picks from


class Source(Protocol):
    """Where an instruction was written. A reader may work the answers out only when it is asked."""

    @property
    def text(self) -> str:
        """How a message names the instruction: "1/(x - 2)"."""

    @property
    def line(self) -> int: ...

    @property
    def operands(self) -> tuple[str, ...]:
        """How a message names its first operands, if it does: "1", "x - 2"."""


class Place(NamedTuple):
    """A `Source` that is known in advance."""

    text: str = ""
    line: int = 1
    operands: tuple[str, ...] = ()


class Operation:  # no `ABC`, whose `isinstance` is slow
    """What an instruction does. It holds whatever is fixed before the inputs are known, such as weights."""

    @abstractmethod
    def value(self, operands: Sequence[Node], instruction: Instruction) -> Lowered:
        """The result in real arithmetic, wherever the instruction is defined."""

    def conditions(self, instruction: Instruction) -> Iterable[Condition]:
        """What the instruction needs in order to be defined, beyond defined operands."""
        return ()

    def charge(self, budget: Budget, operands: Sequence[Node]) -> None:
        """Count any work for `value` that is out of proportion to its result, before it is done."""


@dataclass(eq=False, repr=False, slots=True)
class Instruction:
    operation: Operation
    operands: tuple[Instruction, ...] = ()
    format: Format = REAL  # of the result
    source: Source = field(default=Place())
    lowered: Lowered | None = field(default=None, init=False)  # kept by `lowering.node_of`, and written by nothing else

    def needs(self, fact: Fact, problem: str, guards: tuple[Fact, ...] = ()) -> Condition:
        """A condition of this instruction. In `problem`, `{0}` and `{1}` stand for the texts of its operands."""
        named = problem.format(*self.source.operands, "", "")
        return Condition(fact, guards, self.source.text, " ".join(named.split()))


def needed_by(*results: Instruction) -> list[Instruction]:
    """The instructions that these results are computed from, and they themselves: each after its operands."""
    return post_order(results, lambda instruction: instruction.operands[::-1])


@record(eq=False)
class Program:
    inputs: Mapping[str, Instruction]  # by the spec's names, in its order
    outputs: Mapping[str, Instruction]
    assignments: Mapping[str, Instruction] = field(default_factory=dict)  # the file's named values, in its order
    may_fuse: bool = False  # whatever runs it may leave out the rounding between a product and a sum

    @cached_property
    def instructions(self) -> tuple[Instruction, ...]:
        """The inputs, then what the outputs need: statement by statement, and in each from left to right."""
        live = set(needed_by(*self.outputs.values()))
        statements = [each for each in self.assignments.values() if each in live]
        return tuple(needed_by(*self.inputs.values(), *statements, *self.outputs.values()))

"""A program's values as terms of the graph: the value in real arithmetic, and where it is defined as written.

The graph's constructors simplify, so `x/x` lowers to 1. The conditions come from the instructions themselves.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, cast

from envelope_cli.expr.graph import Node, post_order
from envelope_cli.expr.term import Condition, Fact, Term
from envelope_cli.formula.limits import Budget
from envelope_cli.formula.program.instructions import Instruction, Operation, needed_by


class Chain(Operation):
    """A link of a long sum or product. Lowering each link would take quadratic time, so a chain lowers in one step."""

    @property
    @abstractmethod
    def weights(self) -> tuple[int, ...]:
        """The operands' signs or exponents."""

    @abstractmethod
    def absorbs(self, operand: Instruction) -> bool:
        """Whether the operand is an earlier link of the same chain."""

    @abstractmethod
    def combine(self, parts: Iterable[tuple[Node, int]]) -> Node: ...

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return self.combine(zip(operands, self.weights, strict=True))

    def parts(self, last: Instruction) -> dict[Instruction, int]:
        """The operands of the whole chain that ends in this instruction, with their weights."""
        weights = {last: 1}
        for link in reversed(post_order([last], lambda link: [each for each in link.operands if self.absorbs(each)])):
            outer = weights.pop(link)
            for operand, weight in zip(link.operands, cast(Chain, link.operation).weights, strict=True):
                weights[operand] = weights.get(operand, 0) + outer * weight
        return weights


class Branching(Operation):
    """An operation that needs some of its operands only in places."""

    @abstractmethod
    def demands(self, instruction: Instruction) -> Iterable[tuple[Instruction, Sequence[Fact]]]:
        """Operands, each with facts: it is needed where they all hold. Those that the facts depend on come first."""


def node_of(result: Instruction, budget: Budget | None = None) -> Node:
    """The value in real arithmetic, wherever the instruction is defined. The order of calls does not affect it."""
    if result.lowered is None:
        _lower(result, budget)
    return result.lowered  # type: ignore[return-value]  # only `Element` asks for several results, and not here


def _lower(result: Instruction, budget: Budget | None) -> None:
    pending: list[tuple[Instruction, dict[Instruction, int] | None]] = [(result, None)]
    while pending:
        instruction, parts = pending.pop()
        operation = instruction.operation
        if instruction.lowered is not None:
            continue
        if parts is None and isinstance(operation, Chain) and any(map(operation.absorbs, instruction.operands)):
            parts = operation.parts(instruction)
        operands = instruction.operands if parts is None else parts
        nodes: list[Any] = [each.lowered for each in operands]
        if None in nodes:
            pending += [(instruction, parts), *((each, None) for each in operands if each.lowered is None)]
            continue
        if budget:
            operation.charge(budget, nodes)
        if parts is None:
            instruction.lowered = operation.value(nodes, instruction)
        else:
            instruction.lowered = cast(Chain, operation).combine(zip(nodes, parts.values(), strict=True))


def term_of(result: Instruction, text: str = "", unit: str = "", budget: Budget | None = None) -> Term:
    return Term(node_of(result, budget), conditions_of(result, budget), text, unit)


def _settled(fact: Fact) -> bool | None:
    """The truth of a fact about a rational constant."""
    value = fact.expr.rational
    return None if value is None else (value > 0) - (value < 0) in fact.signs


def _own_conditions(result: Instruction) -> dict[Instruction, list[Condition]]:
    """The conditions of each instruction that has any, or that is computed from one that has."""
    found: dict[Instruction, list[Condition]] = {}
    for instruction in needed_by(result):
        own = [
            replace(each, guards=tuple(guard for guard in each.guards if not _settled(guard))) if each.guards else each
            for each in instruction.operation.conditions(instruction)
            if not _settled(each.fact) and False not in map(_settled, each.guards)
        ]
        if own or (found and not found.keys().isdisjoint(instruction.operands)):
            found[instruction] = own
    return found


def conditions_of(result: Instruction, budget: Budget | None = None) -> tuple[Condition, ...]:
    """The instruction is defined exactly where all of these hold. They are in the order that `Term` asks for.

    Each is guarded by the choices that lead to it. An instruction that was reached under fewer guards is not repeated.
    """
    own, spend = _own_conditions(result), (budget or Budget()).spend
    found: dict[tuple[Fact, tuple[Fact, ...]], Condition] = {}
    guards: list[Fact] = []
    reached: dict[Instruction, None] = {}  # under the present guards or fewer, in order

    def visit(instruction: Instruction) -> Iterator[Instruction]:
        """Yields each operand that has to be visited before this goes on."""
        operation = instruction.operation
        if isinstance(operation, Branching):
            for operand, facts in operation.demands(instruction):
                if False not in map(_settled, facts):
                    outer, known = len(guards), len(reached)
                    guards.extend(fact for fact in facts if not _settled(fact))
                    yield operand
                    while len(guards) > outer and len(reached) > known:
                        reached.popitem()
                    del guards[outer:]
        else:
            yield from instruction.operands
        spend(len(instruction.operands) if guards else 0)
        for condition in own[instruction]:
            spend(1 + (len(guards) + len(condition.guards)) // 32)
            if (condition.fact, ()) not in found:
                guarded = replace(condition, guards=tuple(chain(guards, condition.guards))) if guards else condition
                found.setdefault((guarded.fact, guarded.guards), guarded)

    visits = [iter([result])]
    while visits:
        operand = next(visits[-1], None)
        if operand is None:
            visits.pop()
        elif operand in own and operand not in reached:
            reached[operand] = None
            visits.append(visit(operand))
    return tuple(found.values())

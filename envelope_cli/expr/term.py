"""A value together with the conditions under which its formula, as written, is defined."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from envelope_cli.expr.graph import Node, const, select, substitute
from envelope_cli.records import record

# A relation to zero is the set of signs that it allows.
Signs: TypeAlias = frozenset[int]
LT, EQ, GT = frozenset([-1]), frozenset([0]), frozenset([1])
LE, NE, GE = LT | EQ, LT | GT, GT | EQ
ANY = LE | GT
RELATIONS = {"<": LT, "<=": LE, "==": EQ, "!=": NE, ">=": GE, ">": GT}
SYMBOLS = {signs: symbol for symbol, signs in RELATIONS.items()}


class Fact(NamedTuple):
    """`expr` has one of these signs."""

    expr: Node
    signs: Signs

    def at(self, values: Mapping[str, Node]) -> Fact:
        return Fact(substitute(self.expr, values), self.signs)


@record
class Condition:
    """Wherever all the guards hold, the fact must hold, or the subject is undefined."""

    fact: Fact
    guards: tuple[Fact, ...] = ()
    subject: str = ""  # the subexpression as typed, shortened if long: "1/(x - 2)"
    problem: str = ""  # what a violation means: "its divisor x - 2 is 0"

    def at(self, values: Mapping[str, Node]) -> Condition:
        return replace(self, fact=self.fact.at(values), guards=tuple(guard.at(values) for guard in self.guards))

    @property
    def as_fact(self) -> Fact:
        """One fact that holds exactly where the condition is met."""
        expr, signs = self.fact
        for test, taken in reversed(self.guards):
            expr = select(test, *(expr if side in taken else const(min(signs)) for side in sorted(ANY)))
        return Fact(expr, signs)


@record
class Term:
    """An expression whose variables are the inputs, as plain numbers in their declared units.

    It is defined exactly where all its conditions hold. They are ordered so that each one's expressions are defined
    wherever the earlier ones hold. Whether a `d` node's derivative exists is left to the kernel.
    """

    value: Node
    conditions: tuple[Condition, ...] = ()
    text: str = ""  # as typed
    unit: str = ""  # the unit that `value` counts, for display; empty for a pure or undeclared one

    def at(self, values: Mapping[str, Node]) -> Term:
        conditions = tuple(condition.at(values) for condition in self.conditions)
        return replace(self, value=substitute(self.value, values), conditions=conditions)


@record
class Comparison:
    """One link of a chain such as `a < b <= c`. Both sides count the same unit.

    An `or`, or a part of a named shape, is one too. Only the sign of its left side has a meaning (see `logic`).
    """

    left: Term
    relation: str  # a key of RELATIONS
    right: Term
    label: str = ""  # the text of such a condition
    compared: tuple[tuple[Term, ...], ...] = ()  # the sides of each comparison in it, for display

    def at(self, values: Mapping[str, Node]) -> Comparison:
        return replace(self, left=self.left.at(values), right=self.right.at(values))

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.left.conditions + self.right.conditions

    @property
    def terms(self) -> tuple[Term, ...]:
        """Those that the user compared."""
        return (
            tuple(dict.fromkeys(side for sides in self.compared for side in sides))
            if self.label
            else (self.left, self.right)
        )

    @property
    def fact(self) -> Fact:
        return Fact(self.left.value - self.right.value, RELATIONS[self.relation])

    @property
    def text(self) -> str:
        return self.label or f"{self.left.text} {self.relation} {self.right.text}"

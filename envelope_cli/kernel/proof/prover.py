"""Goals, the rules that answer them, and the prover that applies a step.

A *step* names a rule and gives its parameters, and is never trusted. The rule checks it, asking further goals
for its premises, and returns the answer or raises Unknown. The search invents steps; the checker looks them up.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from hashlib import sha256
from typing import Any, ClassVar, Generic, Protocol, TypeAlias, TypeVar

from envelope_cli.exact.constants import Point, Unknown, value_at
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import Node, spelling
from envelope_cli.expr.rational_form import TooLarge, factored

Step: TypeAlias = Mapping[str, Any]
Answer = TypeVar("Answer")
Task = TypeVar("Task")
Rule = TypeVar("Rule", bound=Callable[..., Any])


@dataclass(frozen=True)
class Outcome:
    """A property holds, or these points of the region show that it does not."""

    holds: bool
    points: tuple[Point, ...] = ()
    cause: str = ""


PROVED = Outcome(True)


def refuted(*points: Point, cause: str = "") -> Outcome:
    return Outcome(False, points, cause)


@dataclass(frozen=True)
class Goal(Generic[Answer]):
    rules: ClassVar[dict[str, Callable[..., Any]]]

    def __init_subclass__(cls) -> None:
        cls.rules = {}

    @classmethod
    def rule(cls, name: str) -> Callable[[Rule], Rule]:
        """Register `function(prover, goal, step) -> answer`."""

        def register(function: Rule) -> Rule:
            cls.rules[name] = function
            return function

        return register

    @cached_property
    def digest(self) -> str:
        values = [getattr(self, field.name) for field in fields(self) if field.compare]
        parts = tuple(
            (value.spans, value.facts, value.empty) if isinstance(value, Region) else value for value in values
        )
        return sha256(f"{type(self).__name__}{spelling(parts)}".encode()).hexdigest()

    @property
    def key(self) -> str:
        """Where a certificate files the step. A clash is harmless: the step is checked against the real goal."""
        return self.digest[:12]


class Mapper(Protocol):
    def map(self, function: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]: ...


class Here:
    def map(self, function: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
        return [function(task) for task in tasks]


class Prover(ABC):
    workers: Mapper = Here()
    arb_only = False
    rehearsal = False  # the search skips the box checks that it has just made; its answers are never verdicts

    @abstractmethod
    def ask(self, goal: Goal[Answer], *, refute: bool = True) -> Answer | None:
        """The answer, or None. Without `refute`, a counterexample is of no use to the caller."""

    def answer(self, goal: Goal[Answer]) -> Answer:
        found = self.ask(goal)
        if found is None:
            raise Unknown
        return found

    def proves(self, goal: Goal[Outcome]) -> bool:
        found = self.ask(goal, refute=False)
        return found is not None and found.holds

    def apply(self, goal: Goal[Answer], step: Step) -> Answer:
        found: Answer = goal.rules[step["rule"]](self, goal, step)
        return found


def need(condition: object, what: str = "") -> None:
    if not condition:
        raise Unknown(what)


def constant(value: object) -> Node:
    """A step's parameter that must be a real number."""
    if not isinstance(value, Node):
        raise Unknown("a number is missing")
    return value_at(value, {})


def as_product(expr: Node, spelling: str | None) -> Node:
    """Factored exactly, in the spelling that a step names, or else as it stands."""
    try:
        return factored(expr, spelling) if spelling else expr
    except TooLarge:
        raise Unknown("too large to factor") from None


def label(node: Node) -> str:
    """How a step picks a node."""
    return node.digest.hex()[:12]


def named(nodes: Sequence[Node], step: Step) -> Node:
    return {label(node): node for node in nodes}[step["node"]]


def point_in(region: Region, value: Mapping[str, object]) -> Point:
    """A step's parameter that must be a point of the region."""
    return region.member({name: constant(coordinate) for name, coordinate in value.items()})

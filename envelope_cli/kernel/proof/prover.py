"""Goals, the rules that answer them, and the prover that applies a step.

A *goal* is a question about an expression or a region. A *step* names one of the goal's rules and gives that rule's
parameters. It is never trusted: the rule checks its premises, some of which are further goals, and returns the answer
or raises Unknown. The search invents steps, and the checker looks them up in a certificate.

To add a rule, write one function `(prover, goal, typed parameters...)` under `@SomeGoal.rule("tag")`. It must cope with
every value of those types, and name each premise: any exception but Unknown is a fault of the kernel.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cached_property
from hashlib import sha256
from importlib import import_module
from typing import Any, ClassVar, Generic, Protocol, TypeAlias, TypeVar

from envelope_cli.exact.constants import Point, Unknown
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import canonical_text
from envelope_cli.records import record

Step: TypeAlias = Mapping[str, Any]  # the rule's tag under "rule", and its parameters by name
Answer = TypeVar("Answer")
AnyOutcome = TypeVar("AnyOutcome", bound="Outcome")
Task = TypeVar("Task")
Rule = TypeVar("Rule", bound=Callable[..., Any])


class Refused(Unknown):
    """A premise of a rule is not established."""

    def __init__(self, premise: str) -> None:
        super().__init__(premise)
        self.premise = premise


def need(condition: object, premise: str) -> None:
    """Refuse the step unless the condition holds. The premise's tag says what should have been true."""
    if not condition:
        raise Refused(premise)


@contextmanager
def needing(premise: str) -> Iterator[None]:
    """Name the premise for a computation that may itself raise Unknown."""
    try:
        yield
    except Unknown:
        raise Refused(premise) from None


@record
class Outcome:
    """A property holds, or these points of the region show that it does not."""

    holds: bool
    points: tuple[Point, ...] = ()
    cause: str = ""


PROVED = Outcome(True)


def refuted(*points: Point, cause: str = "") -> Outcome:
    return Outcome(False, points, cause)


@record
class Goal(Generic[Answer]):
    """Declare a kind of goal as `class Name(Goal[Answer], tag="name")`. Certificates know it by the tag alone."""

    kinds: ClassVar[dict[str, type[Goal[Any]]]] = {}
    deferred: ClassVar[dict[str, str]] = {}  # a tag -> the module that declares it and all its rules, once imported
    tag: ClassVar[str]
    rules: ClassVar[dict[str, Callable[..., Any]]]

    def __init_subclass__(cls, tag: str) -> None:
        if Goal.kinds.setdefault(tag, cls) is not cls:
            raise TypeError(f"two kinds of goal have the tag {tag}")
        cls.tag, cls.rules = tag, {}

    @staticmethod
    def rules_of(tag: str) -> Mapping[str, Callable[..., Any]]:
        """Those of the kind of goal with this tag. There are none for an unknown tag."""
        if tag in Goal.deferred:
            import_module(Goal.deferred[tag])
        return Goal.kinds[tag].rules if tag in Goal.kinds else {}

    @classmethod
    def rule(cls, tag: str) -> Callable[[Rule], Rule]:
        def register(function: Rule) -> Rule:
            if cls.rules.setdefault(tag, function) is not function:
                raise TypeError(f"two rules of {cls.tag} have the tag {tag}")
            return function

        return register

    @cached_property
    def digest(self) -> str:
        """Of the tag and the fields, by position. A field at its default is left out, so adding one moves no key."""
        parts = []
        for position, field in enumerate(each for each in fields(self) if each.compare):
            value = getattr(self, field.name)
            if value != field.default:
                plain = (value.spans, value.facts, value.empty) if isinstance(value, Region) else value
                parts.append((position, plain))
        return sha256(f"{self.tag}{canonical_text(tuple(parts))}".encode()).hexdigest()

    @property
    def key(self) -> str:
        """Where a certificate files the step. A clash is harmless: the step is checked against the real goal."""
        return self.digest[:12]


class Mapper(Protocol):
    def map(self, function: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]: ...


class Here:
    def map(self, function: Callable[[Task], Answer], tasks: Iterable[Task]) -> list[Answer]:
        return [function(task) for task in tasks]


class Prover(ABC):
    workers: Mapper = Here()
    arb_only = False  # whether to check in Arb what would be checked in binary64

    @abstractmethod
    def ask(self, goal: Goal[Answer], *, refute: bool = True) -> Answer | None:
        """The answer, or None. Without `refute`, a counterexample is of no use to the caller."""

    def answer(self, goal: Goal[Answer]) -> Answer:
        """Refuses if there is none, with the goal's tag as the premise."""
        found = self.ask(goal)
        if found is None:
            raise Refused(goal.tag)
        return found

    def proves(self, goal: Goal[AnyOutcome]) -> bool:
        found = self.ask(goal, refute=False)
        return found is not None and found.holds

    def apply(self, goal: Goal[Answer], step: Step) -> Answer:
        parameters = {name: value for name, value in step.items() if name != "rule"}
        found: Answer = goal.rules[step["rule"]](self, goal, **parameters)
        return found

"""The syntax tree: a formula as it was typed."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from envelope_cli.errors import InputError
from envelope_cli.formula.wording import shorten
from envelope_cli.records import record

T = TypeVar("T")
Task: TypeAlias = Generator[Any, Any, T]
Connective: TypeAlias = Literal["and", "or", "not"]


def run(task: Task[T]) -> T:
    """Run a recursive function without Python's stack: it yields each inner call, and is sent that call's result."""
    stack: list[Task[Any]] = [task]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as finished:
            stack.pop()
            result = finished.value
    return result  # type: ignore[no-any-return]


@record
class Passage:
    """Text that holds formulas, and where it stands."""

    text: str
    file: str
    first_line: int = 1
    origins: tuple[int, ...] = ()  # of text that was rewritten: the line in the file that each line comes from

    def error(self, message: str, position: int) -> InputError:
        return InputError(message, self.file, self.line(position))

    def line(self, position: int) -> int:
        index = bisect_left(self._line_ends, position)
        return self.origins[index] if self.origins else self.first_line + index

    @cached_property
    def _line_ends(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self.text)]


class Span(NamedTuple):
    """The source of an instruction. It keeps no tree alive."""

    passage: Passage
    start: int
    end: int
    operands: tuple[str, ...] = ()
    subject: str = ""  # how messages name it, if not by its own text

    @property
    def text(self) -> str:
        return self.subject or shorten(self.passage.text, self.start, self.end)

    @property
    def line(self) -> int:
        return self.passage.line(self.start)


@dataclass(eq=False, repr=False, slots=True)
class Syntax:
    """One operation, with the span of its text.

    | kind | args | fields |
    |---|---|---|
    | number | | `value`, `name` (its digits), `unit` |
    | name | | `name` |
    | sum, product | operands | `operators`, one before each operand |
    | power | base, exponent | |
    | compare | sides | `operators`, between them |
    | and, or, not | conditions | |
    | call | arguments | `name` |
    | at | a call, then the arguments that follow it: `d(f, x)(1)` | |
    | list | entries | |
    | text | | `name` (what stands between the quotation marks) |
    """

    kind: Literal["number", "name", "sum", "product", "power", "compare", "call", "at", "list", "text"] | Connective
    passage: Passage
    start: int
    end: int
    args: tuple[Syntax, ...] = ()
    operators: tuple[str, ...] = ()
    name: str = ""
    value: Fraction = field(default=Fraction(0))
    unit: str = ""
    parenthesised: bool = False

    @property
    def text(self) -> str:
        return shorten(self.passage.text, self.start, self.end)

    @property
    def full_text(self) -> str:
        return " ".join(self.passage.text[self.start : self.end].split())

    @property
    def is_condition(self) -> bool:
        return self.kind in ("compare", "and", "or", "not")

    def error(self, message: str) -> InputError:
        return self.passage.error(message, self.start)

    def walk(self) -> Iterator[Syntax]:
        """This tree and all below it, in the order of the text."""
        pending = [self]
        while pending:
            tree = pending.pop()
            yield tree
            pending += reversed(tree.args)

    def operands(self, opened: tuple[str, ...]) -> Iterator[tuple[int, Syntax, Syntax]]:
        """A sum's or product's operands, each with its sign or exponent and the tree that holds it.

        Operations of the same kind that follow one of the `opened` operators are taken apart too.
        """
        pending = [(1, "", self, self)]
        while pending:
            sign, operator, tree, parent = pending.pop()
            if tree is self or (tree.kind == self.kind and operator in opened):
                inner = zip(reversed(tree.operators), reversed(tree.args), strict=True)
                pending += [(-sign if before in "-/" else sign, before, arg, tree) for before, arg in inner]
            else:
                yield sign, tree, parent


@record(eq=False)
class Statement:
    """A line of a model file: `body`, `name = body` or `name(parameters) = body`."""

    head: Syntax | None
    body: Syntax
    text: str

    @property
    def name(self) -> str:
        return self.head.name if self.head else ""

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.head.args) if self.head else ()

    def error(self, message: str) -> InputError:
        return (self.head or self.body).error(message)

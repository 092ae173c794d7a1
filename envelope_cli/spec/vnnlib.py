"""A VNN-LIB property as the document of a spec.

The assertions describe what must not happen. Each alternative for the inputs becomes a clause: on that box, the other
assertions do not all hold.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

from envelope_cli.errors import InputError
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import shorten
from envelope_cli.spec import schema
from envelope_cli.spec.document import MAX_SPEC_BYTES, Entry

MAX_DEPTH, MAX_BOXES, MAX_ASSERTIONS = 40, 1000, 200_000  # the last counts each once for every box
_NUMBER = re.compile(r"[-+]?([0-9]{1,400}(\.[0-9]{0,400})?|\.[0-9]{1,400})([eE][-+]?[0-9]{1,3})?")
_VARIABLE = re.compile(r"[XY]_(0|[1-9][0-9]{0,8})")
_RELATIONS = {"<=": "<=", ">=": ">=", "<": "<", ">": ">", "=": "=="}
_IGNORED = ("set-logic", "set-info", "check-sat", "get-model", "exit")


def is_vnnlib(file: str) -> bool:
    return file.lower().endswith(".vnnlib")


class Expression(NamedTuple):
    """An atom, or a list that starts with one."""

    head: str
    args: tuple[Expression, ...] | None
    line: int

    def mentions_inputs(self) -> bool:
        return self.head.startswith("X_") or any(arg.mentions_inputs() for arg in self.args or ())


def read_property(source: SourceFile) -> Entry:
    source.limit_size(MAX_SPEC_BYTES)
    return _Reader(source).document()


class _Reader:
    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.declared: dict[str, int] = {}  # the line of each variable

    def error(self, message: str, line: int) -> InputError:
        return InputError(message, self.source.name, line)

    def commands(self) -> Iterator[Expression]:
        stack: list[tuple[int, list[Expression]]] = []
        for line, text in enumerate(self.source.text.split("\n"), 1):
            for token in re.findall(r"[()]|[^\s()]+", text.partition(";")[0]):
                if token == "(":
                    stack.append((line, []))
                    if len(stack) > MAX_DEPTH:
                        raise self.error(f"the brackets are nested deeper than the limit of {MAX_DEPTH}", line)
                elif not stack:
                    raise self.error(f"'{shorten(token)}' stands outside any command; check the brackets", line)
                elif token != ")":
                    stack[-1][1].append(Expression(token, None, line))
                else:
                    opened, items = stack.pop()
                    if not items or items[0].args is not None:
                        raise self.error("a bracket must start with a command or an operator, as in (<= X_0 1)", opened)
                    closed = Expression(items[0].head, tuple(items[1:]), opened)
                    if stack:
                        stack[-1][1].append(closed)
                    else:
                        yield closed
        if stack:
            raise self.error("this bracket is never closed; add the missing )", stack[0][0])

    def assertions(self) -> Iterator[Expression]:
        ending = ""  # the command at which a solver would answer, or stop
        for head, args, line in self.commands():
            if head == "assert" and args and len(args) == 1:
                if ending:
                    readings = "so it may belong to this property or not; move it above that, or to a file of its own"
                    raise self.error(f"this assert comes after {ending}, {readings}", line)
                self.condition(args[0])
                yield args[0]
            elif head == "declare-const" and args and [arg[:2] for arg in args[1:]] == [("Real", None)]:
                name = args[0].head
                if not _VARIABLE.fullmatch(name) or args[0].args is not None:
                    raise self.error(f"{shorten(name)} is no input X_0, X_1, ... or output Y_0, Y_1, ...", line)
                if name in self.declared:
                    raise self.error(f"{name} is declared twice (first on line {self.declared[name]})", line)
                self.declared[name] = line
            elif head not in _IGNORED:
                known = "(declare-const NAME Real) and (assert CONDITION), as in VNN-LIB 1.0"
                raise self.error(f"cannot read this {shorten(head)}; the commands are {known}", line)
            elif inner := next((arg for arg in args or () if arg.head == "assert" and arg.args), None):
                raise self.error(f"this assert is inside the {head} of line {line}; check the brackets", inner.line)
            elif head in ("check-sat", "exit"):
                ending = ending or f"the ({head}) of line {line}"

    def term(self, term: Expression) -> str:
        head, args, line = term
        if args is None:
            if head in self.declared or _NUMBER.fullmatch(head):
                return f"({head})" if head[0] in "+-" else head
            raise self.error(f"{shorten(head)} is neither a number nor declared above; check its spelling", line)
        if head not in ("+", "-", "*") or not args:
            raise self.error(f"cannot read this {shorten(head)}; a term takes +, - or * of other terms", line)
        return f"({'-' * (head == '-' and len(args) == 1)}{f' {head} '.join(map(self.term, args))})"

    def condition(self, condition: Expression) -> str:
        head, args, line = condition
        if args and head in _RELATIONS and len(args) > 1:
            links = [f"{left} {_RELATIONS[head]} {right}" for left, right in pairwise(map(self.term, args))]
            return links[0] if len(links) == 1 else f"({' and '.join(links)})"
        if args and head in ("and", "or"):
            parts = list(map(self.condition, args))
            return parts[0] if len(parts) == 1 else f"({f' {head} '.join(parts)})"
        if args and head == "not" and len(args) == 1:
            return f"(not ({self.condition(args[0])}))"
        raise self.error(f"cannot read this {shorten(head)}; a condition is a comparison, and, or, or not", line)

    def alternatives(self, condition: Expression) -> list[list[Expression]]:
        """Lists of conditions, one of which holds in full exactly where this does. An `or` of outputs stays whole."""
        head, args, line = condition
        if head != "and" and not (head == "or" and condition.mentions_inputs()):
            return [[condition]]
        found: list[list[Expression]] = [[]] if head == "and" else []
        for options in map(self.alternatives, args or ()):
            if head == "or":
                found += options
            elif len(options) == 1:
                for each in found:
                    each += options[0]
            elif len(found) * len(options) <= MAX_BOXES:
                found = [each + option for each in found for option in options]
            else:
                raise self.too_many(line)
            if len(found) > MAX_BOXES or len(found) * len(found[-1]) > MAX_ASSERTIONS:
                raise self.too_many(line)
        return found

    def too_many(self, line: int) -> InputError:
        limits = f"{MAX_BOXES:,} boxes and {MAX_ASSERTIONS:,} assertions in all"
        return self.error(f"the alternatives for the inputs are past the limit of {limits}", line)

    def variables(self, letter: str) -> list[str]:
        names = [f"{letter}_{index}" for index in range(sum(name[0] == letter for name in self.declared) or 1)]
        if missing := next((name for name in names if name not in self.declared), None):
            raise self.error(f"{missing} is not declared; add (declare-const {missing} Real)", 1)
        return names

    def box(self, conditions: list[Expression], inputs: list[str]) -> tuple[dict[str, list[str]], list[Expression]]:
        """The range of each input, and the conditions that those ranges do not already say."""
        lows, highs = ({name: list[str]() for name in inputs} for _ in range(2))
        others = []
        for condition in conditions:
            head, args, _ = condition
            sides = list(map(_atom, args or ())) if head in _RELATIONS else []
            is_bound = False
            if len(sides) == 2:
                ascending = {"<": [sides], ">": [sides[::-1]], "=": [sides, sides[::-1]]}[head[0]]
                for lesser, greater in ascending:
                    for name, number, ends in ((lesser, greater, highs), (greater, lesser, lows)):
                        if name in ends and _NUMBER.fullmatch(number):
                            ends[name].append(number)
                            is_bound = "=" in head  # a strict bound says more than the closed range
            if not is_bound:
                others.append(condition)
        box = {}
        for name in inputs:
            if not lows[name] or not highs[name]:
                missing = f"(<= {name} NUMBER)" if lows[name] else f"(>= {name} NUMBER)"
                raise self.error(f"{name} needs two bounds in every alternative; assert {missing}", self.declared[name])
            box[name] = low, high = [max(lows[name], key=Fraction), min(highs[name], key=Fraction)]
            if Fraction(low) > Fraction(high):
                message = f"no {name} is at least {shorten(low)} and at most {shorten(high)}; correct these bounds"
                raise self.error(message, self.declared[name])
        return box, others

    def entry(self, value: Any, line: int, label: str = "the property") -> Entry:
        if isinstance(value, dict):
            value = {key: self.entry(each, self.declared.get(key, line), key) for key, each in value.items()}
        elif isinstance(value, list):
            value = [self.entry(each, line, label) for each in value]
        return value if isinstance(value, Entry) else Entry(value, self.source.name, line, label)

    def document(self) -> Entry:
        whole = Expression("and", tuple(self.assertions()), 1)
        inputs, outputs = self.variables("X"), self.variables("Y")
        cases = [self.box(each, inputs) for each in self.alternatives(whole)]
        hull = {
            name: [pick((box[name][end] for box, _ in cases), key=Fraction) for end, pick in enumerate((min, max))]
            for name in inputs
        }
        clauses = []
        for number, (box, others) in enumerate(cases, 1):
            if not others:
                raise self.error("only the inputs' bounds are asserted; assert what the outputs must not do", 1)
            clause = {
                "id": f"box-{number}" if len(cases) > 1 else "property",
                "holds": f"not ({' and '.join(map(self.condition, others))})",
                **({"over": over} if (over := {name: box[name] for name in box if box[name] != hull[name]}) else {}),
            }
            clauses.append(self.entry(clause, others[0].line))
        return self.entry({"envcert": str(schema.FORMAT), "inputs": hull, "outputs": outputs, "clauses": clauses}, 1)


def _atom(term: Expression) -> str:
    """Its text, where `(- 1)` counts as the atom -1. Empty for any other list."""
    if term.head == "-" and term.args and len(term.args) == 1 and term.args[0].args is None:
        return f"-{term.args[0].head}"
    return term.head if term.args is None else ""

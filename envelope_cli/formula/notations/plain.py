"""Writing plain text: parentheses where the grammar needs them, and functions that other notations have built in."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import field
from typing import NamedTuple

from envelope_cli.formula.text.syntax import Passage
from envelope_cli.formula.text.tokens import NAME
from envelope_cli.records import record

SUM, PRODUCT, POWER, ATOM = range(4)  # how tightly a text binds
# The binding of each operator, and the least that its left and right operands need.
_OPERATORS = {
    "+": (SUM, SUM, PRODUCT),
    "-": (SUM, SUM, PRODUCT),
    "*": (PRODUCT, PRODUCT, POWER),
    "/": (PRODUCT, PRODUCT, POWER),
    "^": (POWER, ATOM, ATOM),
}
# Each is put above a text that calls it and has no such name of its own. A call needs all its arguments defined.
HELPERS = {
    definition.partition("(")[0]: definition
    for definition in (
        "after(step, result) = result",
        "no_value(zero) = 1/zero",
        "both(p, q) = (p and q)",
        "either(p, q) = (p or q)",
        "clip(u, low, high) = min(max(u, low), high)",
        "hypot(a, b) = sqrt(a^2 + b^2)",
        "erfc(u) = 1 - erf(u)",
        "cot(u) = cos(u)/sin(u)",
        "sec(u) = 1/cos(u)",
        "csc(u) = 1/sin(u)",
        "sech(u) = 1/cosh(u)",
        "coth(u) = 1/tanh(u)",
        "exp2(u) = 2^u",
        "log_to_base(u, base) = log(u)/log(base)",
        "atan2_of_x_y(a, b) = atan2(b, a)",
        "step_through(u, middle) = where(u > 0, 1, where(u < 0, 0, middle))",
        "half_step(u) = where(u > 0, 1, where(u < 0, 0, 1/2))",
        "trunc(u) = where(u < 0, ceil(u), floor(u))",
        "round_away(u, places) = sign(u)*floor(abs(u)*10^floor(places) + 1/2)/10^floor(places)",
        "nearest_whole(u) = sign(u)*floor(abs(u) + 1/2)",
        "as_real(u) = u",
        "power_but_0_to_0(a, b) = after(where(b == 0, 1/a, 0), a^b)",
        "floored_mod(a, b) = a - b*floor(a/b)",
        "truncated_mod(a, b) = a - b*where(a/b < 0, ceil(a/b), floor(a/b))",
    )
}
EULER_WARNING = "E is read as Euler's number, as sympy prints it. If it is a quantity, assign it or make it an input."


class Text(NamedTuple):
    text: str
    binding: int = ATOM
    is_truth: bool = False

    def at_least(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def operation(left: Text, operator: str, right: Text) -> Text:
    binding, before, after = _OPERATORS[operator]
    sign = f" {operator} " if binding == SUM else operator
    return Text(left.at_least(before) + sign + right.at_least(after), binding)


def negative(operand: Text) -> Text:
    return Text("-" + operand.at_least(POWER), SUM)


def call(name: str, *arguments: Text) -> Text:
    return Text(f"{name}({', '.join(each.text for each in arguments)})")


def choice(condition: Text, first: Text, second: Text) -> Text:
    return call("where", condition, first, second)._replace(is_truth=first.is_truth and second.is_truth)


def truth(condition: str) -> Text:
    return Text(f"({condition})", is_truth=True)


def names_in(text: str) -> set[str]:
    return set(re.findall(rf"(?<![\w.]){NAME}", text))


def assigned_in(text: str) -> set[str]:
    return set(re.findall(rf"(?<![\w.])({NAME})\s*(?:\([\w\s,]*\)\s*)?=(?!=)", text))


@record
class Rewritten:
    passage: Passage
    variables: Mapping[str, str] = field(default_factory=dict)  # the file's name for an input -> that input
    warnings: tuple[str, ...] = ()


def joined(lines: Sequence[tuple[int, str]], file: str) -> Passage:
    """Of lines that each have their line in the file."""
    return Passage("\n".join(line for _, line in lines), file, origins=tuple(number for number, _ in lines))


def passage_of(lines: Sequence[tuple[int, str]], file: str, inputs: Collection[str]) -> Passage:
    """The lines below the helpers that they call."""
    text = joined(lines, file).text
    called = set(re.findall(rf"(?<![\w.])({NAME})\s*\(", text)) & HELPERS.keys()
    missing = called and called - assigned_in(text) - {*inputs}
    missing |= {name for each in missing for name in names_in(HELPERS[each]) & HELPERS.keys()}
    return joined([*((lines[0][0], HELPERS[name]) for name in HELPERS if name in missing), *lines], file)

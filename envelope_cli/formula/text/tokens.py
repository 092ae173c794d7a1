"""Text to tokens, and digits to exact numbers."""

from __future__ import annotations

import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from envelope_cli.expr.term import RELATIONS
from envelope_cli.formula.limits import MAX_DECADES, MAX_DIGITS, MAX_TOKENS, OUT_OF_RANGE, decades
from envelope_cli.formula.text.syntax import Passage

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
NAME = rf"[^\W\d{SUPERSCRIPTS}][^\W{SUPERSCRIPTS}]*"
OPERATORS = frozenset(["+", "-", "*", "/", "^", "=", *RELATIONS])

_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eEf][-+−]?[0-9]+)?)
    | (?P<name>{NAME}(?:\.{NAME})?)
    | (?P<unit>\[[^\[\]\n]*\])
    | (?P<symbol>\*\*|[<>=!]=|[-+*/^=<>(),−×·⋅≤≥≠])
    | (?P<other>.)""",
    re.VERBOSE,
)
_SYNONYMS = {"**": "^", "−": "-", "×": "*", "·": "*", "⋅": "*", "≤": "<=", "≥": ">=", "≠": "!="}
_REMEDIES = {
    SUPERSCRIPTS: "write a power with ^, as in x^2",
    "[]": "a unit stands in square brackets after a number, as in 3 [m/s]",
    "{}": "group with ( and )",
    "|": "write abs(x), or max((a < b), (c < d)) for 'or'",
    "&": "write (a < b)*(c < d) for 'and'",
    ";": "put each assignment on a line of its own",
    "%°": "write a unit in square brackets, as in 5 [%] or 5 [deg]",
    "–—": "write a minus sign as -",
    "?:": "write a choice as where(condition, a, b), and an assignment with =",
}


class Token(NamedTuple):
    kind: str  # number, name, unit, newline, end, or the symbol itself
    start: int
    end: int


def tokenize(passage: Passage, *, lines: bool) -> list[Token]:
    """With `lines`, each line end that finishes a statement is a token."""
    tokens: list[Token] = []
    depth, gap = 0, ""
    for match in _TOKEN.finditer(passage.text):
        kind, text, start = match.lastgroup or "", match.group(), match.start()
        if kind == "space":
            gap = text
            continue
        if kind == "other":
            remedy = next((remedy for marks, remedy in _REMEDIES.items() if text in marks), "remove it")
            raise passage.error(f"the character {text!r} is not part of a formula; {remedy}", start)
        if kind == "symbol":
            kind = _SYNONYMS.get(text, text)
        if lines and tokens and not depth and "\n" in gap:
            indented = not gap.endswith("\n")
            if tokens[-1].kind not in OPERATORS and not (indented and kind in OPERATORS):
                tokens.append(Token("newline", tokens[-1].end, tokens[-1].end))
        depth += (kind == "(") - (kind == ")")
        gap = ""
        tokens.append(Token(kind, start, match.end()))
        if len(tokens) > MAX_TOKENS:
            raise passage.error(f"the text is longer than the limit of {MAX_TOKENS:,} numbers, names and signs", start)
    last = tokens[-1].end if tokens else 0
    return [*tokens, Token("end", last, last)]


def exact_value(passage: Passage, token: Token) -> Fraction:
    """Exactly the decimal that was typed."""
    typed = passage.text[token.start : token.end]
    digits, _, exponent = typed.lower().replace("f", "e").replace("−", "-").partition("e")
    if len(digits) > MAX_DIGITS:
        raise passage.error(f"a number has more than the limit of {MAX_DIGITS:,} digits; round it", token.start)
    if len(exponent) < 20 and abs(int(exponent or 0)) <= MAX_DECADES + MAX_DIGITS:
        value = Fraction(Decimal(f"{digits}e{exponent or 0}"))
        if abs(decades(value)) <= MAX_DECADES:
            return value
    raise passage.error(OUT_OF_RANGE, token.start)

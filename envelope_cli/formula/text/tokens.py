"""Text to tokens, and digits to exact numbers."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from envelope_cli.expr.term import RELATIONS
from envelope_cli.formula.limits import MAX_DECADES, MAX_DIGITS, MAX_TOKENS, OUT_OF_RANGE, decades
from envelope_cli.formula.text.syntax import Passage
from envelope_cli.formula.wording import FINITE

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
NAME = rf"[^\W\d{SUPERSCRIPTS}][^\W{SUPERSCRIPTS}]*"
OPERATORS = frozenset(["+", "-", "*", "/", "^", "=", *RELATIONS])

_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eEf][-+−]?[0-9]+)?)
    | (?P<name>{NAME}(?:\.{NAME})?)
    | (?P<list>,\s*\[)
    | (?P<text>"[^"\n]*"|(?<=[(,\s])'[^'\n]*')
    | (?P<unit>\[[^\[\]\n]*\])
    | (?P<symbol>\*\*|[<>=!]=|[-+*/^=<>(),−×·⋅≤≥≠])
    | (?P<other>.)""",
    re.VERBOSE,
)
_SYNONYMS = {"**": "^", "−": "-", "×": "*", "·": "*", "⋅": "*", "≤": "<=", "≥": ">=", "≠": "!="}
LOGIC = {
    "and": "for a < b & c < d, write a < b and c < d",
    "or": "for a < b | c < d, write a < b or c < d",
    "not": "for !(a < b), write (not (a < b))",
}
_REMEDIES = {
    SUPERSCRIPTS: "write a power with ^, as in x^2, and an inverse function by its name, as in asin(x)",
    "[]": "a unit stands in square brackets after a number, as in 3 [m/s]; group with ( and )",
    "{}": "group with ( and )",
    "|": f"for |x|, write abs(x); {LOGIC['or']}",
    "∨": LOGIC["or"],
    "&∧": LOGIC["and"],
    "¬": LOGIC["not"],
    "!": f"{LOGIC['not']}; write a factorial as its value",
    "~≈≃≅": f"for a within t of b, write abs(a - b) <= t; for a ~= b as 'unequal', write a != b; {LOGIC['not']}",
    "±∓": "for a within t of b, write abs(a - b) <= t; in a model file, put # before a note",
    ";": "put each assignment on a line of its own, and a comma between arguments",
    "%": "for a percentage, write 5 [%]; for a % b, write (a - b*floor(a/b)); start a comment with #",
    "°": "write a unit in square brackets, as in 5 [deg] or 5 [degC]",
    "‰": "for 5‰, write 0.005",
    "–—‐‑‒": "write a minus sign as -",
    "?:": "for c ? a : b, write where(c, a, b); assign with =; put # before a note",
    "√": "for √x, write sqrt(x), with all that is under the root inside the parentheses",
    "∛": "for ∛x, write cbrt(x), with all that is under the root inside the parentheses",
    "÷∕⁄": "write a division as /",
    "∗∙•✕": "write a product as *",
    "⩽≦": "write <=",
    "⩾≧": "write >=",
    "∞": FINITE,
    "∈": "for x ∈ [a, b], write a <= x <= b",
    "'′’∂": "in a spec, write a derivative as d(f, x); write a number with no mark between its thousands",
    ".": f"write .* ./ and .^ as * / and ^; if this is .inf or .nan, {FINITE}",
    "\\": "write LaTeX as plain text, as in (a)/(b) for \\frac{a}{b}; to continue a line, end it with an operator",
}


def _remedy(character: str) -> str:
    """Never "remove it": a sign that is not understood may well have a meaning."""
    if unicodedata.category(character).startswith("C"):
        return "it is invisible, so type this line afresh"
    known = (remedy for marks, remedy in _REMEDIES.items() if character in marks)
    return next(known, "write what it stands for with + - * / ^ and functions")


class Token(NamedTuple):
    kind: str  # number, name, unit, text, newline, end, or the symbol itself
    start: int
    end: int


def tokenize(passage: Passage, *, lines: bool) -> list[Token]:
    """With `lines`, each line end that finishes a statement is a token."""
    tokens: list[Token] = []
    depth, open_lists, gap = 0, 0, ""
    for match in _TOKEN.finditer(passage.text):
        kind, text, start = match.lastgroup or "", match.group(), match.start()
        if kind == "space":
            gap = text
            continue
        if kind == "list":  # after anything but a comma, a square bracket opens a unit
            tokens += [Token(",", start, start + 1), Token("[", match.end() - 1, match.end())]
            open_lists, gap = open_lists + 1, ""
            continue
        if text == "]" and open_lists:
            kind, open_lists = "]", open_lists - 1
        if kind == "other":
            raise passage.error(f"the character {text!r} is not part of a formula; {_remedy(text)}", start)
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

"""A statement as MathML, from its syntax tree, so that a reviewer sees how the text was grouped.

Browsers do not break formulas into lines. So a line is given as pieces, between which a style sheet can wrap it, and
an inner expression that is too wide for a page is named and set on a line of its own.
"""

from __future__ import annotations

import re
from html import escape
from typing import NamedTuple

from envelope_cli.formula.text.builtins import builtin_name
from envelope_cli.formula.text.syntax import Statement, Syntax

# Browsers give up on deep markup, so deeper parts are shown as typed.
MAX_DEPTH = 40
MAX_WIDTH = 58  # in characters
_SIGNS = {"-": "−", "*": "⋅", "<=": "≤", ">=": "≥", "==": "=", "!=": "≠", "and": "∧", "or": "∨", "not": "¬"}
_BINDING = {"or": -3, "and": -2, "not": -1, "compare": 0, "sum": 1, "product": 2, "power": 3}
_NEW_LINE = '<mspace class="break"></mspace>'


class _Piece(NamedTuple):
    markup: str
    width: int


def typeset(statement: Statement) -> str:
    setter = _Setter()
    line = setter.grouped(statement.body, 1, 1)
    if statement.head:
        line.insert(0, _row(*setter.pieces(statement.head, 0), _operator("=")))
    lines = ("".join(piece.markup for piece in pieces) for pieces in (line, *setter.parts))
    return f'<math display="block">{_NEW_LINE.join(lines)}</math>'


def _width(pieces: list[_Piece]) -> int:
    return sum(piece.width for piece in pieces)


def _token(tag: str, text: str) -> _Piece:
    return _Piece(f"<{tag}>{escape(text)}</{tag}>", len(text))


def _element(tag: str, *children: _Piece) -> _Piece:
    widths = [child.width for child in children]
    return _Piece(
        f"<{tag}>{''.join(child.markup for child in children)}</{tag}>", (max if tag == "mfrac" else sum)(widths)
    )


def _row(*children: _Piece) -> _Piece:
    return children[0] if len(children) == 1 else _element("mrow", *children)


def _operator(sign: str, form: str = "infix") -> _Piece:
    return _Piece(f'<mo form="{form}">{escape(_SIGNS.get(sign, sign))}</mo>', 2)


def _fenced(inner: _Piece) -> _Piece:
    return _row(_token("mo", "("), inner, _token("mo", ")"))


def _led(operator: _Piece, pieces: list[_Piece]) -> list[_Piece]:
    """The pieces after an operator, which stays with the first."""
    return [_row(operator, pieces[0]), *pieces[1:]]


def _name(name: str) -> _Piece:
    stem, _, index = name.partition("_")
    if stem and index:
        return _element("msub", _token("mi", stem), _token("mtext", index))
    return _token("mi", "π" if name == "pi" else name)


def _number(tree: Syntax) -> _Piece:
    digits, *exponent = re.split("[eEf]", tree.name.replace("-", "−"))
    if "." in digits and digits.endswith("0000"):
        digits = digits.rstrip("0").removesuffix(".") if tree.value else "0"
    pieces = [_token("mn", digits)]
    for each in exponent:
        pieces += [_operator("×"), _element("msup", _token("mn", "10"), _token("mn", each.lstrip("+")))]
    if tree.unit:
        pieces += [_Piece('<mspace width="0.2em"></mspace>', 0), _token("mtext", f"[{tree.unit}]")]
    return _row(*pieces)


def _binding(tree: Syntax) -> int:
    if tree.kind == "number":
        return 1 if tree.value < 0 else 2 if tree.unit or re.search("[eEf]", tree.name) else 4
    return _BINDING.get(tree.kind, 4)


class _Setter:
    def __init__(self) -> None:
        self.parts: list[list[_Piece]] = []  # the lines that define the named parts

    def whole(self, pieces: list[_Piece], room: int = MAX_WIDTH) -> _Piece:
        """The pieces as one, or else the name of a new part."""
        if _width(pieces) <= room:
            return _row(*pieces)
        # No name in a formula has a space.
        name = _token("mi", f"part {len(self.parts) + 1}")
        self.parts.append([_row(name, _operator("=")), *pieces])
        return name

    def grouped(self, tree: Syntax, depth: int, least: int) -> list[_Piece]:
        """The tree, in parentheses unless it binds at least so tightly."""
        pieces = self.pieces(tree, depth)
        if _binding(tree) >= least:
            return pieces
        return [_fenced(_row(*pieces)) if _width(pieces) <= MAX_WIDTH else self.whole(pieces)]

    def pieces(self, tree: Syntax, depth: int) -> list[_Piece]:
        if tree.kind in ("name", "number"):
            leaf = _name(tree.name) if tree.kind == "name" else _number(tree)
            if leaf.width <= MAX_WIDTH:
                return [leaf]
            return [
                _token("mtext", run) for run in re.findall(".{1,10}", tree.name + f" [{tree.unit}]" * bool(tree.unit))
            ]
        if depth > MAX_DEPTH or tree.kind == "text":
            return [_token("mtext", tree.full_text)]
        depth += 1
        if tree.kind == "sum":
            return self._terms(tree, depth)
        if tree.kind == "product":
            operands = list(tree.operands(("*",)))
            above, below = (
                self._factors([factor for exponent, factor, _ in operands if exponent == side], depth)
                for side in (1, -1)
            )
            return [_element("mfrac", self.whole(above), self.whole(below))] if below else above
        if tree.kind == "power":
            exponent = self.whole(self.grouped(tree.args[1], depth, 1), MAX_WIDTH // 2)
            base = self.whole(self.grouped(tree.args[0], depth, 4), MAX_WIDTH - exponent.width)
            return [_element("msup", base, exponent)]
        if tree.kind == "not":
            return _led(_operator("not", "prefix"), self.grouped(tree.args[0], depth, 1))
        if tree.is_condition:
            first, *others = (self.grouped(side, depth, _binding(tree) + 1) for side in tree.args)
            for relation, side in zip(tree.operators or [tree.kind] * len(others), others, strict=True):
                first += _led(_operator(relation), side)
            return first
        if tree.kind == "list":
            entries = [self.whole(self.pieces(entry, depth)) for entry in tree.args]
            listed = [_row(entry, _token("mo", ",")) for entry in entries[:-1]]
            return [_token("mo", "["), *listed, entries[-1], _token("mo", "]")]
        return self._call(tree, depth)

    def _terms(self, tree: Syntax, depth: int) -> list[_Piece]:
        line: list[_Piece] = []
        for sign, term, _ in tree.operands(("+",)):
            if sign > 0 and not line:
                pieces = self.grouped(term, depth, 1)
            else:
                operator = _operator("+" if sign > 0 else "-", "infix" if line else "prefix")
                pieces = _led(operator, self.grouped(term, depth, 2))
            line += [_row(*pieces)] if _width(pieces) <= MAX_WIDTH else pieces
        return line

    def _factors(self, factors: list[Syntax], depth: int) -> list[_Piece]:
        line: list[_Piece] = []
        for factor in factors:
            may_be_signed = len(factors) == 1 or (factor.kind == "number" and not line)
            pieces = self.grouped(factor, depth, 1 if may_be_signed else 2)
            line += _led(_operator("*"), pieces) if line else pieces
        return line

    def _call(self, tree: Syntax, depth: int) -> list[_Piece]:
        name, args = _token("mi", tree.name), [self.whole(self.pieces(arg, depth)) for arg in tree.args]
        if builtin_name(tree.name) == "sqrt" and len(args) == 1:
            return [_element("msqrt", *args)]
        listed = [_row(arg, _token("mo", ",")) for arg in args[:-1]] + args[-1:]
        if len(args) < 2 or _width(listed) <= MAX_WIDTH:
            return [_row(name, _fenced(_row(*listed)))]
        return [_row(name, _token("mo", "(")), *listed, _token("mo", ")")]

"""A file's syntax tree, and where each part of it was written."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, TypeAlias

from pycparser import c_ast, c_generator, c_lexer, c_parser

from envelope_cli.errors import InputError
from envelope_cli.formula.c.headers import TYPE_NAMES
from envelope_cli.formula.c.limits import unsupported
from envelope_cli.formula.c.preprocessor import Origin, Token
from envelope_cli.formula.program.instructions import Place
from envelope_cli.formula.wording import shorten

Syntax: TypeAlias = Any  # a node of pycparser's tree

STEPS = ("++", "--", "p++", "p--")
_HARMLESS = {"const", "pure", "unused", "used", "always_inline", "noinline", "section", "aligned", "warn_unused_result"}
_REFUSED = {"asm", "__asm", "__asm__", "_Pragma", "_Complex", "_Atomic", "_Thread_local", "_Alignas"}


class _Writer(c_generator.CGenerator):  # type: ignore[misc]
    """Writes the top few levels of an expression."""

    depth = 0

    def visit(self, node: Syntax) -> str:
        self.depth += 1
        text = "..." if self.depth > 6 and node.children() else str(super().visit(node))
        self.depth -= 1
        return text


class _Lexer(c_lexer.CLexer):  # type: ignore[misc]
    """Knows how far it has read, since some of the parser's messages have no line."""

    line = 1

    def token(self) -> Any:
        if token := super().token():
            self.line = token.lineno
        return token


class Unit:
    """A translation unit."""

    def __init__(self, tokens: Sequence[Token], file: str) -> None:
        self.file, self.origins, lines = file, [Origin(file, 1)], [TYPE_NAMES]
        for origin, line in groupby(without_attributes(tokens), lambda token: token.origin):
            self.origins.append(origin)
            lines.append(" ".join(token.text for token in line))
        self._places: dict[Syntax, Place] = {}
        self._counting: dict[Syntax, bool] = {}
        self._writers: dict[Syntax, bool] = {}
        parser = c_parser.CParser(lexer=_Lexer)
        try:
            self.declarations = parser.parse("\n".join(lines)).ext[TYPE_NAMES.count(";") :]
        except (c_parser.ParseError, AssertionError, AttributeError, ValueError) as error:
            found = re.match(r":(\d+)(?::\d+)?: (.*)", str(error))
            line_number, cause = (
                (int(found[1]), found[2]) if found else (getattr(parser.clex, "line", 1), str(error).lstrip(": "))
            )
            raise self.origins[min(line_number, len(lines)) - 1].error(
                f"this is not C99 ({shorten(cause)}); check the syntax, and that each type is declared"
            ) from None

    def origin(self, node: Syntax) -> Origin:
        line = next((each.coord.line for each in descendants(node) if each.coord), 1)
        return self.origins[line - 1]

    def located(self, error: InputError, node: Syntax) -> InputError:
        return error if error.file else self.origin(node).error(error.message)

    def may_write(self, node: Syntax) -> bool:
        """Whether an expression has an assignment, a step or a call."""
        if node not in self._writers:
            is_writer = isinstance(node, c_ast.Assignment | c_ast.FuncCall) or getattr(node, "op", "") in STEPS
            self._writers[node] = is_writer or True in [self.may_write(each) for each in node]
        return self._writers[node]

    def is_counting(self, loop: Syntax) -> bool:
        """Whether it is like `for (...; i < n; i++)`, with no way out of its body."""
        if loop not in self._counting:
            steps = getattr(getattr(loop, "next", None), "op", "") in ("++", "p++")
            self._counting[loop] = (
                steps
                and getattr(loop.cond, "op", "") in ("<", "<=")
                and not self.may_write(loop.cond)
                and not any(isinstance(each, c_ast.Break | c_ast.Return) for each in descendants(loop.stmt))
            )
        return self._counting[loop]

    def hides_entry(self, label: Syntax) -> bool:
        """Whether a case declares a name that later ones see, or has a label inside one of its statements."""
        pending = list(label.stmts)
        if any(isinstance(each, c_ast.Decl | c_ast.Typedef) for each in pending):
            return True
        while pending and not isinstance(pending[-1], c_ast.Case | c_ast.Default):
            pending += () if isinstance(node := pending.pop(), c_ast.Switch) else node
        return bool(pending)

    @cached_property
    def least_depth_read(self) -> dict[str, int]:
        """For each name, the fewest subscripts with which it is mentioned. It is -1 if it is written or pointed to."""
        least: dict[str, int] = {}
        pending = [(each, 0) for each in self.declarations]
        while pending:
            node, depth = pending.pop()
            if isinstance(node, c_ast.ID):
                least[node.name] = min(depth, least.get(node.name, depth))
            elif isinstance(node, c_ast.ArrayRef):
                pending += (node.name, depth + (depth >= 0)), (node.subscript, 0)
            elif isinstance(node, c_ast.Assignment):
                pending += (node.lvalue, -1), (node.rvalue, 0)
            elif (symbol := isinstance(node, c_ast.UnaryOp) and node.op) != "sizeof":
                pending += [(each, -1 if symbol in (*STEPS, "&") else 0) for each in node]
        return least

    def place(self, node: Syntax) -> Place:
        if node not in self._places:
            parts = (node.args.exprs if node.args else []) if isinstance(node, c_ast.FuncCall) else list(node)
            text, *operands = (shorten(_Writer(reduce_parentheses=True).visit(each)) for each in (node, *parts[:2]))
            file, line = self.origin(node)
            where = f"line {line}" if file == self.file else f"line {line} of a header"
            self._places[node] = Place(f"{text} ({where})", line, tuple(operands))
        return self._places[node]


def descendants(node: Syntax) -> Iterator[Syntax]:
    """The node, and all below it."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(list(node))


def without_attributes(tokens: Sequence[Token]) -> Iterator[Token]:
    """GCC's attributes are dropped if they leave the values alone."""
    depth = None
    for token in tokens:
        if token.text in _REFUSED or (depth == 2 and token.text.strip("_") not in {*_HARMLESS, *"(),"}):
            raise token.origin.error(unsupported(shorten(token.text)).message)
        if token.text == "__attribute__":
            depth = 0
        elif depth is None:
            yield token
        else:
            depth = depth + (token.text == "(") - (token.text == ")") or None

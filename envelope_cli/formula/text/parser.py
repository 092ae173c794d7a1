"""Tokens to a syntax tree. The text is never evaluated as code.

statement  = [name ["(" names ")"] "="] condition
condition  = both {"or" both}
both       = negation {"and" negation}
negation   = "not" negation | comparison
comparison = sum {relation sum}
sum        = product {("+" | "-") product}
product    = signed {("*" | "/") signed}
signed     = ("+" | "-") signed | atom ["^" signed]
atom       = number [unit] | name [arguments [arguments]] | "(" condition ")"
argument   = condition | text | "[" comparison {"," comparison} "]"
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from typing import Literal

from envelope_cli.errors import InputError
from envelope_cli.expr.term import RELATIONS
from envelope_cli.formula.limits import MAX_NESTING, MAX_TOTAL_DECADES, TOO_LARGE, decades
from envelope_cli.formula.text.dialects import PLAIN, Dialect
from envelope_cli.formula.text.syntax import Connective, Passage, Statement, Syntax, Task, run
from envelope_cli.formula.text.tokens import LOGIC, Token, exact_value, tokenize
from envelope_cli.formula.wording import shorten
from envelope_cli.guards import is_waived, refuse

_REMEDIES = {
    "=": "write == to compare, <= or >= for a bound, and each assignment on a line of its own",
    ",": "write decimals with a point, as in 1.5, and thousands with no mark, as in 1500",
    ")": "it has no opening (",
    "unit": "a unit must follow a number, so give one to a plain x as (x * 1 [m]); x[0] must be an input's name",
}
_WORD_REMEDIES = dict.fromkeys(LOGIC, "write and, or and not in lower case, around comparisons: a < b or not c < d") | {
    "if": "for a if c else b, write where(c, a, b)",
    "mod": "for a mod b, write (a - b*floor(a/b))",
    "in": "for x in [a, b], write a <= x <= b; write inches as [inch]",
}
_PRODUCT = "an operator is missing, such as * for a product"
NOT_IS_A_NAME = "not is a name"
NOT_IS_A_WORD = "not negates a condition, as in not (a < b), and cannot be a name"


def parse_expression(passage: Passage) -> Syntax:
    parser = _Parser(passage, PLAIN, lines=False)
    tree = run(parser.condition())
    parser.expect("end")
    return tree


def parse_statements(passage: Passage, dialect: Dialect = PLAIN) -> list[Statement]:
    parser = _Parser(passage, dialect, lines=True)
    if parser.next.kind == "=":
        raise passage.error(
            "this looks like a spreadsheet formula, in which -a^b, a^b^c and LOG have other meanings; "
            "pass --dialect excel",
            parser.next.start,
        )
    statements = []
    while parser.next.kind != "end":
        statements.append(parser.statement())
    return statements


class _Parser:
    def __init__(self, passage: Passage, dialect: Dialect, *, lines: bool) -> None:
        self.passage = passage
        self.dialect = dialect
        self.tokens = iter(tokenize(passage, lines=lines))
        self.last = self.next = next(self.tokens)
        self.depth = 0
        self.decades = 0.0

    def take(self) -> Token:
        self.last, self.next = self.next, next(self.tokens, self.next)
        return self.last

    def spelling(self, token: Token) -> str:
        return self.passage.text[token.start : token.end]

    def expect(self, *kinds: str) -> None:
        if self.next.kind not in kinds:
            raise self.unexpected(self.remedy())
        self.take()

    def remedy(self) -> str:
        """What to write where an operator is due. A product is only one of the things that people mean."""
        last, found = self.spelling(self.last), self.spelling(self.next)
        known = _WORD_REMEDIES.get(found.lower()) or _WORD_REMEDIES.get(last.lower()) or _REMEDIES.get(self.next.kind)
        if known:
            return known
        if self.last.kind == self.next.kind == "number":
            return "write one number with no space or mark between its thousands, and an operator between two"
        if self.last.kind == "number" and self.next.kind == "name":
            if re.fullmatch("[dD][0-9]*", found) and self.last.end == self.next.start:
                return f"write a power of ten with e, as in 1.5e-3; otherwise {_PRODUCT}"
            if re.fullmatch("[A-Za-z][2-9]", found):
                return f"for a trend line's power, write {last}*{found[0]}^{found[1]}; otherwise {_PRODUCT}"
            return f"{_PRODUCT}, with parentheses around a whole divisor or exponent; a unit is written 5 [m]"
        return f"{_PRODUCT}, with parentheses around a whole divisor or exponent, and around a function's argument"

    def unexpected(self, remedy: str) -> InputError:
        found = f"'{shorten(self.spelling(self.next))}'" if self.next.end > self.next.start else "end"
        before = shorten(self.passage.text[max(0, self.next.start - 30) : self.next.start].rstrip().split("\n")[-1])
        place = f" after '{before}'" if before else ""
        return self.passage.error(f"unexpected {found}{place}; {remedy}", self.next.start)

    def statement(self) -> Statement:
        start = self.next.start
        head, body = None, run(self.condition())
        if self.next.kind == "=":
            self.take()
            head, body = body, run(self.condition())
            if head.kind == "not":
                refuse(head.error(NOT_IS_A_WORD), reading=NOT_IS_A_NAME)
            if head.kind not in ("name", "call") or "." in head.name or any(a.kind != "name" for a in head.args):
                raise head.error(f"cannot assign to {head.text}; write name = ... or name(x, y) = ...")
        text = " ".join(self.passage.text[start : self.last.end].split())
        self.expect("newline", "end")
        return Statement(head, body, text)

    def at_word(self, word: str) -> bool:
        found = self.next.kind == "name" and self.spelling(self.next) == word
        return found and not (word == "not" and is_waived(NOT_IS_A_NAME))

    def condition(self) -> Task[Syntax]:
        """`and` and `or` are words only where an operator is due, so an input may still be named `or`."""
        start = self.next.start
        first = yield from self.negation() if self.at_word("not") else self.comparison()
        if self.next.kind != "name":
            return first
        alternatives = [(yield from self.both(start, first))]
        while self.at_word("or"):
            self.take()
            alternatives.append((yield from self.both(self.next.start, (yield from self.negation()))))
        return self.joined("or", start, alternatives)

    def both(self, start: int, first: Syntax) -> Task[Syntax]:
        parts = [first]
        while self.at_word("and"):
            self.take()
            parts.append((yield from self.negation()))
        return self.joined("and", start, parts)

    def joined(self, word: Connective, start: int, parts: list[Syntax]) -> Syntax:
        return Syntax(word, self.passage, start, self.last.end, tuple(parts)) if len(parts) > 1 else parts[0]

    def negation(self) -> Task[Syntax]:
        if not self.at_word("not"):
            return (yield from self.comparison())
        start = self.take().start
        if self.next.kind not in ("number", "name", "(", "+", "-"):
            refuse(self.unexpected(NOT_IS_A_WORD), reading=NOT_IS_A_NAME)
        looks_called = self.next.start == self.last.end
        first = tree = yield from self.nested(self.negation())
        while first.kind in ("compare", "sum", "product", "power") and not first.parenthesised:
            first = first.args[0]
        if first is not tree and first.parenthesised and (first.is_condition or looks_called):
            negation = shorten(self.passage.text, start, self.last.end)
            problem = f"in {negation}, not could take the first parentheses or all of it; add parentheses"
            refuse(tree.error(problem), reading="not negates the whole comparison after it")
        return Syntax("not", self.passage, start, self.last.end, (tree,))

    def comparison(self) -> Task[Syntax]:
        return self.chain("compare", (), RELATIONS, self.sum)

    def sum(self) -> Task[Syntax]:
        return self.chain("sum", ("+",), ("+", "-"), self.product)

    def product(self) -> Task[Syntax]:
        return self.chain("product", ("*",), ("*", "/"), self.signed)

    def chain(
        self,
        kind: Literal["compare", "sum", "product"],
        leading: tuple[str, ...],
        joining: Container[str],
        operand: Callable[[], Task[Syntax]],
    ) -> Task[Syntax]:
        start = self.next.start
        first = yield from operand()
        if self.next.kind not in joining:
            return first
        operators, args = list(leading), [first]
        while self.next.kind in joining:
            operators.append(self.take().kind)
            args.append((yield from operand()))
        return Syntax(kind, self.passage, start, self.last.end, tuple(args), tuple(operators))

    def nested(self, inner: Task[Syntax]) -> Task[Syntax]:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.passage.error(f"the formula is nested deeper than the limit of {MAX_NESTING:,}", self.next.start)
        tree: Syntax = yield inner
        self.depth -= 1
        return tree

    def signed(self) -> Task[Syntax]:
        start = self.next.start
        if self.next.kind in ("+", "-"):
            if re.match(r"\+-\s", self.passage.text[self.last.start : self.next.end + 1]):
                refuse(
                    self.passage.error(
                        "+- could be 'plus or minus', or add a negative term; write - alone for the second, "
                        "and for the first abs(a - b) <= t in a clause, or # before a note",
                        start,
                    ),
                    reading="a +- b is a - b",
                )
            sign = self.take().kind
            tree = yield from self.nested(self.signed())
            if sign == "+":
                return tree
            if self.dialect.bare_negatives and tree.kind == "power" and not tree.parenthesised:
                self.refuse_negative_base(*tree.args)
            if tree.kind == "number" and tree.value > 0:  # so that -5 [degC] is five below freezing
                tree.start, tree.end, tree.name, tree.value = start, self.last.end, f"-{tree.name}", -tree.value
                tree.parenthesised = False
                return tree
            return Syntax("sum", self.passage, start, self.last.end, (tree,), (sign,))
        base = yield from self.atom()
        if self.next.kind != "^":
            return base
        self.take()
        exponent = yield from self.nested(self.signed())
        return Syntax("power", self.passage, start, self.last.end, (base, exponent))

    def refuse_negative_base(self, base: Syntax, exponent: Syntax) -> None:
        """`**` is the spelling of SymPy, which puts a negative base in parentheses."""
        if base.kind == "number" and not base.parenthesised and "^" in self.passage.text[base.end : exponent.start]:
            refuse(
                base.error(
                    f"-{base.text} ^ y is (-{base.text})^y as {self.dialect.name} prints it, but -({base.text}^y) in "
                    "mathematics; add the parentheses, around the base if the text is unedited"
                ),
                reading="-1.5 ^ y is -(1.5 ^ y)",
            )

    def atom(self) -> Task[Syntax]:
        if self.next.kind not in ("number", "name", "("):
            raise self.unexpected("a number, a name or ( must come here")
        token = self.take()
        if token.kind == "number":
            return self.number(token)
        if token.kind == "(":
            tree = yield from self.nested(self.condition())
            self.close(token)
            tree.parenthesised = True
            return tree
        name = self.spelling(token)
        if name.lower() == "not" and self.next.kind == "(":
            refuse(self.unexpected(_WORD_REMEDIES["not"]), reading=NOT_IS_A_NAME)
        if self.next.kind != "(":
            return Syntax("name", self.passage, token.start, token.end, name=name)
        args = yield from self.arguments()
        tree = Syntax("call", self.passage, token.start, self.last.end, args, name=name)
        if operator := self.dialect.operators.get(name.lower()):
            if len(args) != 2:
                raise tree.error(f"{name} takes 2 arguments, but {tree.text} has {len(args)}")
            tree.kind, tree.name = "sum" if operator in "+-" else "product", ""
            tree.operators = ("+" if operator in "+-" else "*", operator)
        elif self.next.kind == "(":
            args = yield from self.arguments()
            tree = Syntax("at", self.passage, token.start, self.last.end, (tree, *args))
        return tree

    def arguments(self) -> Task[tuple[Syntax, ...]]:
        opening = self.take()
        args = yield from self.separated(self.argument)
        self.close(opening)
        return args

    def separated(self, item: Callable[[], Task[Syntax]]) -> Task[tuple[Syntax, ...]]:
        items = [(yield from self.nested(item()))]
        while self.next.kind == ",":
            self.take()
            items.append((yield from self.nested(item())))
        return tuple(items)

    def argument(self) -> Task[Syntax]:
        if self.next.kind not in ("text", "["):
            return (yield from self.condition())
        token = self.take()
        if token.kind == "text":
            return Syntax("text", self.passage, token.start, token.end, name=self.spelling(token)[1:-1])
        entries = yield from self.separated(self.comparison)
        if self.next.kind != "]":
            raise self.unexpected("put a comma between the entries of a list, and ] after the last")
        return Syntax("list", self.passage, token.start, self.take().end, entries)

    def close(self, opening: Token) -> None:
        on_new_line = "\n" in self.passage.text[self.last.end : self.next.start]
        if self.next.kind == "end" or (on_new_line and self.next.kind == "name"):
            opened = shorten(self.passage.text, opening.start, min(self.last.end, opening.start + 40))
            raise self.passage.error(
                f"the parenthesis at '{opened}' is never closed; add a ), or an operator between the lines",
                opening.start,
            )
        self.expect(")")

    def number(self, token: Token) -> Syntax:
        digits, unit = self.spelling(token), ""
        if "f" in digits and not self.dialect.float32_exponents:
            raise self.passage.error(
                f"{shorten(digits)} could be a product with f, or a number as PySR and Julia print it; "
                "write *f for the first, and for the second e for f, or pass --dialect pysr or julia",
                token.start,
            )
        if self.next.kind == "unit":
            unit = self.spelling(self.take())[1:-1].strip()
            if not unit:
                raise self.passage.error("the unit in [] is empty; write [1] for a pure number", token.start)
        value = exact_value(self.passage, token)
        self.decades += abs(decades(value))
        if self.decades > MAX_TOTAL_DECADES:
            raise self.passage.error(TOO_LARGE, token.start)
        return Syntax("number", self.passage, token.start, self.last.end, name=digits, value=value, unit=unit)

"""A statement as MathML, from its syntax tree, so that a reviewer sees how the text was grouped."""

from __future__ import annotations

import re
from html import escape

from envelope_cli.formula.builtins import builtin_name
from envelope_cli.formula.syntax import Statement, Syntax

# Browsers give up on deep markup, so deeper parts are shown as typed.
MAX_DEPTH = 40
_SIGNS = {"-": "−", "*": "⋅", "<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}
_BINDING = {"compare": 0, "sum": 1, "product": 2, "power": 3}


def typeset(statement: Statement) -> str:
    """The terms of an outermost sum are the element's own children, so that a style sheet can wrap the line."""
    head = _row(_markup(statement.head, 0), _operator("=")) if statement.head else ""
    body = statement.body
    parts = _terms(body, 1) if body.kind == "sum" else [_grouped(body, 1, 1)]
    return f'<math display="block">{head}{"".join(parts)}</math>'


def _row(*parts: str) -> str:
    return f"<mrow>{''.join(parts)}</mrow>"


def _operator(sign: str) -> str:
    return f"<mo>{escape(_SIGNS.get(sign, sign))}</mo>"


def _fenced(inner: str) -> str:
    return _row(_operator("("), inner, _operator(")"))


def _name(name: str) -> str:
    stem, _, index = name.partition("_")
    if stem and index:
        return f"<msub><mi>{escape(stem)}</mi><mtext>{escape(index)}</mtext></msub>"
    return f"<mi>{escape(name)}</mi>"


def _number(tree: Syntax) -> str:
    digits, *exponent = re.split("[eEf]", tree.name.replace("-", "−"))
    parts = [f"<mn>{digits}</mn>"]
    parts += [f"<mo>×</mo><msup><mn>10</mn><mn>{each.lstrip('+')}</mn></msup>" for each in exponent]
    parts += [f'<mspace width="0.2em"></mspace><mtext>[{escape(tree.unit)}]</mtext>'] if tree.unit else []
    return _row(*parts)


def _binding(tree: Syntax) -> int:
    if tree.kind == "number":
        return 1 if tree.value < 0 else 2 if tree.unit or re.search("[eEf]", tree.name) else 4
    return _BINDING.get(tree.kind, 4)


def _grouped(tree: Syntax, depth: int, least: int) -> str:
    """The tree, in parentheses unless it binds at least so tightly."""
    inner = _markup(tree, depth)
    return inner if _binding(tree) >= least else _fenced(inner)


def _terms(tree: Syntax, depth: int) -> list[str]:
    terms = []
    for index, (sign, term, _) in enumerate(tree.operands(("+",))):
        if sign > 0 and not index:
            terms.append(_grouped(term, depth, 1))
        else:
            operator = _operator("+" if sign > 0 else "-")
            terms.append(
                _row(operator.replace("<mo>", '<mo form="infix">') if index else operator, _grouped(term, depth, 2))
            )
    return terms


def _factors(factors: list[Syntax], depth: int) -> str:
    if len(factors) == 1:
        return _grouped(factors[0], depth, 1)
    marked = [
        _grouped(factor, depth, 1 if factor.kind == "number" and not index else 2)
        for index, factor in enumerate(factors)
    ]
    return _row(_operator("*").join(marked))


def _markup(tree: Syntax, depth: int) -> str:
    if tree.kind in ("name", "number"):
        return _name(tree.name) if tree.kind == "name" else _number(tree)
    if depth > MAX_DEPTH:
        return f"<mtext>{escape(tree.full_text)}</mtext>"
    depth += 1
    if tree.kind == "sum":
        return _row(*_terms(tree, depth))
    if tree.kind == "product":
        operands = list(tree.operands(("*",)))
        above, below = ([factor for exponent, factor, _ in operands if exponent == side] for side in (1, -1))
        return f"<mfrac>{_factors(above, depth)}{_factors(below, depth)}</mfrac>" if below else _factors(above, depth)
    if tree.kind == "power":
        return f"<msup>{_grouped(tree.args[0], depth, 4)}{_grouped(tree.args[1], depth, 1)}</msup>"
    if tree.kind == "compare":
        first, *others = (_grouped(side, depth, 1) for side in tree.args)
        return _row(first, *(_operator(how) + side for how, side in zip(tree.operators, others, strict=True)))
    args = _row(_operator(",").join(_markup(arg, depth) for arg in tree.args))
    if builtin_name(tree.name) == "sqrt" and len(tree.args) == 1:
        return f"<msqrt>{args}</msqrt>"
    return _row(f"<mi>{escape(tree.name)}</mi>", _fenced(args))

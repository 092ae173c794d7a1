"""sympy's expressions as plain text. The tree is walked, since sympy's printing rounds floats and confuses names."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from functools import reduce
from itertools import count
from typing import Any

import sympy
from mpmath import libmp
from sympy.core.function import AppliedUndef

from envelope_cli.errors import InputError
from envelope_cli.formula.limits import MAX_DIGITS, MAX_MODEL_BYTES, TOO_LARGE
from envelope_cli.formula.model import Model, ModelRequest
from envelope_cli.formula.notations.plain import (
    PRODUCT,
    SUM,
    Text,
    call,
    choice,
    operation,
    passage_of,
    truth,
)
from envelope_cli.formula.notations.python_expressions import NO_VALUE
from envelope_cli.formula.notations.python_library import FUNCTIONS
from envelope_cli.formula.text.dialects import find_dialect
from envelope_cli.formula.text.tokens import NAME
from envelope_cli.formula.wording import listing, shorten
from envelope_cli.records import record

# By class, so that a user's Function("sin") is not the sine.
_CALLS = {
    (function, arguments): plain
    for (name, arguments), plain in FUNCTIONS.items()
    if isinstance(function := getattr(sympy, name, None), sympy.FunctionClass)
}
_RELATIONS = {sympy.Lt: "<", sympy.Le: "<=", sympy.Gt: ">", sympy.Ge: ">=", sympy.Eq: "==", sympy.Ne: "!="}
_CONSTANTS = {"E": "Euler's number", "I": "the imaginary unit", "pi": "the constant"}
_USUAL_ASSUMPTIONS = ("integer", "positive", "negative", "nonnegative", "nonpositive", "nonzero", "rational")
_NUMBERING_DIALECTS = (None, "pysr", "julia", "operon")  # the others give functions meanings of their own


@record
class Formula:
    text: str
    symbols: frozenset[Any]
    names: Mapping[Any, str]  # of the symbols that go by another name than their own
    assigned: tuple[str, ...]  # the names of its lines

    def require_assumptions(self, model: Model, ranges: Mapping[str, tuple[float, float]]) -> None:
        """sympy has used a symbol's assumptions already, as in |x| = x, so they must hold over its whole range."""
        for symbol in sorted(self.symbols, key=str):
            name = self.names.get(symbol, symbol.name)
            if (name := model.variables.get(name, name)) in (*model.program.inputs, *self.assigned):
                low, high = ranges.get(name, (-math.inf, math.inf))  # an assigned name or a reference's parameter
                signs = {"positive": low > 0, "nonnegative": low >= 0, "negative": high < 0, "nonpositive": high <= 0}
                known = sympy.Dummy(real=True, **{sign: True for sign, holds in signs.items() if holds}).assumptions0
                if unmet := {fact: it for fact, it in symbol.assumptions0.items() if known.get(fact) != it}:
                    fact = next(filter(unmet.get, _USUAL_ASSUMPTIONS), min(unmet))
                    raise InputError(
                        f"sympy assumes {fact}={unmet[fact]} of {symbol.name} and may have simplified with that, but"
                        f" {name} is any number in [{low:.12g}, {high:.12g}]; build the expression with real=True only"
                    )


def formula_of(model: Any, request: ModelRequest | None) -> Formula:
    """An expression, equation or Lambda, or a dict of them by output. Without a request, any names are taken."""
    if request and (request.dialect and request.dialect.lower()) not in _NUMBERING_DIALECTS:
        raise InputError(f"this has sympy's meanings, not those of the dialect {request.dialect}; leave it out")
    names: dict[Any, str] = {}
    given = model.items() if isinstance(model, Mapping) else [(None, model)]
    lines = [_line(name, each, request, names) for name, each in given]
    symbols = frozenset(names).union(*(body.free_symbols for _, body in lines))
    used = {names.get(symbol, symbol.name) for symbol in symbols}
    declared = [*request.inputs, *request.parameters] if request else list(used)
    if request:
        _require_declared(_free_names(lines, names), declared, request)
        if len(request.outputs) == 1:
            lines = [(name or next(iter(request.outputs)), body) for name, body in lines]
        if isinstance(model, Mapping) and not request.by_name and lines[-1][0] not in request.outputs:
            raise InputError(f"the spec has the one output {listing(request.outputs)}; make it the dict's last key")
    printer = Printer(names, {*declared, *used, *(name for name, _ in lines)})
    texts = [(1, f"{name} = " * bool(name) + printer.text(body)) for name, body in lines]
    return Formula(passage_of(texts, "", ()).text + "\n", symbols, names, tuple(name for name, _ in lines))


def _line(name: object, value: Any, request: ModelRequest | None, names: dict[Any, str]) -> tuple[str, Any]:
    if isinstance(value, sympy.Eq):
        if not isinstance(value.lhs, sympy.Symbol | AppliedUndef):
            raise InputError("the left side of the equation must be the output's symbol alone; solve for it first")
        if len(arguments := value.lhs.args) > len({each for each in arguments if each.is_Symbol}):
            raise InputError(f"{shorten(str(value.lhs))} must have distinct symbols as its arguments; solve for those")
        if name is not None and str(name) != value.lhs.name:
            raise InputError(f"the key {shorten(str(name))} has an equation for {value.lhs.name}; use one name")
        name, value = value.lhs.name, value.rhs
    if isinstance(value, sympy.Lambda):
        inputs = list(request.inputs) if request else []
        if [each.name for each in value.variables] == ["x"] and len(inputs) == 1 and not value.free_symbols:
            names[value.variables[0]] = inputs[0]
        names |= {each: each.name for each in value.variables if each not in names}
        value = value.expr
    if isinstance(value, int | float):
        value = sympy.sympify(value)
    if not isinstance(value, sympy.Expr):
        raise InputError(f"the model must be an expression with one number as its value, not {type(value).__name__}")
    if strangers := [each for each in value.free_symbols - names.keys() if type(each) is not sympy.Symbol]:
        raise InputError(f"{shorten(str(strangers[0]))} is no plain Symbol; put an input's symbol in its place")
    return "" if name is None else _name(str(name)), value


def _free_names(lines: Sequence[tuple[str, Any]], names: Mapping[Any, str]) -> set[str]:
    """Those of the symbols that no earlier line assigns."""
    free = set[str]()
    for name, body in reversed(lines):
        free = free - {name} | {names.get(symbol, symbol.name) for symbol in body.free_symbols}
    return free | {*names.values()}


def _require_declared(used: Collection[str], declared: Collection[str], request: ModelRequest) -> None:
    """A symbol named pi or e must not become the constant, nor may a constant stand for an input."""
    dialect = find_dialect(request.dialect)
    if unknown := sorted(name for name in used if name not in declared and dialect.position(name) is None):
        raise InputError(
            f"the symbol {shorten(unknown[0])} is none of {listing(declared)}; put a value or an input in its place"
            " with subs"
        )
    for name, constant in _CONSTANTS.items():
        if name in request.inputs and name not in used and not dialect.name:
            raise InputError(
                f"the expression has no symbol {name}, and sympy may have taken that input for {constant}; build it"
                f" with Symbol({name!r}), or if it does not depend on {name}, pass a Lambda of all the inputs"
            )


def _name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise InputError(f"{shorten(name)!r} cannot be a name; use letters, digits and _, with no digit first")
    return name


def _decimal(number: Any) -> str:
    """The shortest decimal that identifies a Float at its own precision, so that 0.1 is one tenth."""
    for digits in count(1):
        text = str(libmp.to_str(number._mpf_, digits))
        if libmp.from_str(text, number._prec, libmp.round_nearest) == number._mpf_ or digits > MAX_DIGITS:
            break
    return f"{Decimal(text):f}" if abs(Decimal(text).adjusted()) < 7 else text


class Printer:
    def __init__(self, names: Mapping[Any, str], taken: Collection[str] = ()) -> None:
        self._names, self._taken = names, taken

    def text(self, node: Any) -> str:
        try:
            return self._printed(node).text
        except (RecursionError, ValueError):  # the second for an integer of too many digits
            raise InputError("the expression is nested too deeply, or has too long a number") from None

    def _printed(self, node: Any) -> Text:
        if len((printed := self._node(node)).text) > MAX_MODEL_BYTES:
            raise InputError(TOO_LARGE)
        return printed

    def _node(self, node: Any) -> Text:
        if isinstance(node, sympy.Symbol):
            return Text(_name(self._names.get(node, node.name)))
        if isinstance(node, sympy.Rational | sympy.Float):
            if node.is_negative:
                return Text("-" + self._node(-node).text, SUM)
            if node.is_Float:
                return Text(_decimal(node))
            return Text(str(node.p)) if node.q == 1 else Text(f"{node.p}/{node.q}", PRODUCT)
        if node is sympy.pi:
            return Text("math.pi" if "pi" in self._taken else "pi")
        if node is sympy.E:
            return Text("exp(1)")
        if node is sympy.true or node is sympy.false:
            return truth("1 > 0" if node else "1 < 0")
        kind = type(node)
        if kind is sympy.Mul or (kind is sympy.Pow and node.exp.is_Rational and node.exp < 0):
            return self._product(sympy.Mul.make_args(node))
        if kind is sympy.Piecewise:
            result = NO_VALUE
            for value, condition in reversed(node.args):
                piece = self._printed(value)
                result = piece if condition is sympy.true else choice(self._printed(condition), piece, result)
            return result
        if kind is sympy.UnevaluatedExpr:
            return self._printed(node.args[0])
        return self._compound(node)

    def _compound(self, node: Any) -> Text:
        kind = type(node)
        function = {sympy.Max: "max", sympy.Min: "min"}.get(kind) or _CALLS.get((kind, len(node.args)))
        if not function and kind not in (sympy.Add, sympy.Pow, sympy.And, sympy.Or, sympy.Not, sympy.ITE, *_RELATIONS):
            is_pending = isinstance(node, sympy.Derivative | sympy.Integral | sympy.Sum)
            advice = "call doit() first" if is_pending else "it reads finite real numbers and the usual functions"
            raise InputError(f"envcert cannot read {shorten(str(node))}; {advice}")
        args = [self._printed(each) for each in node.args]
        if function:
            return call(function, *args)
        if kind is sympy.Add:
            first, *others = (each.text for each in args)
            return Text(first + "".join(f" - {it[1:]}" if it[0] == "-" else f" + {it}" for it in others), SUM)
        if kind is sympy.Pow:
            return call("sqrt", args[0]) if node.exp is sympy.S.Half else operation(args[0], "^", args[1])
        if kind is sympy.Not:
            return truth(f"not {args[0].text}")
        if kind is sympy.ITE:
            condition, first, second = (each.text for each in args)
            return truth(f"{condition} and {first} or not {condition} and {second}")
        return truth(f" {_RELATIONS.get(kind) or kind.__name__.lower()} ".join(each.text for each in args))

    def _product(self, factors: tuple[Any, ...]) -> Text:
        if factors[1:] and factors[0].is_Number and factors[0].is_negative and factors[0].is_finite:
            size = -factors[0]
            rest = self._product(factors[1:] if size is sympy.S.One else (size, *factors[1:]))
            return Text("-" + rest.at_least(PRODUCT), SUM)
        above, below = [], []
        for each in factors:
            if type(each) is sympy.Pow and each.exp.is_Rational and each.exp < 0:
                below.append(each.base if each.exp == -1 else sympy.Pow(each.base, -each.exp, evaluate=False))
            elif each.is_Rational and each.q > 1:
                above += [sympy.Integer(each.p)] * (each.p != 1)
                below.append(sympy.Integer(each.q))
            else:
                above.append(each)
        first, *others = [self._printed(each) for each in above] or [Text("1")]
        result = reduce(lambda left, right: operation(left, "*", right), others, first)
        return reduce(lambda left, right: operation(left, "/", self._printed(right)), below, result)

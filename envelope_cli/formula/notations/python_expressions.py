"""Python's expressions as plain text. They are parsed and never run, and each input is one real number."""

from __future__ import annotations

import ast
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import TypeAlias

from envelope_cli.errors import InputError
from envelope_cli.formula.limits import MAX_MODEL_BYTES, MAX_STEPS, TOO_LARGE
from envelope_cli.formula.notations import python_library as library
from envelope_cli.formula.notations.plain import Text, call, choice, negative, operation, truth
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import shorten

# A number, a list or tuple, a dict of results, or a function.
Value: TypeAlias = "Text | list[Value] | dict[str, Value] | ast.FunctionDef"
Scope: TypeAlias = "dict[str, Value | InputError]"  # an error is raised if the name is used

NO_VALUE = Text("no_value(0)")
MAX_REPEATS = 10_000
MAX_COUNT = 10**9
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_CONNECTIVES = {ast.And: "and", ast.BitAnd: "and", ast.Or: "or", ast.BitOr: "or"}


def _of_both(connective: str, first: str, second: str) -> Text:
    """Unlike `and` and `or`, the operators & | and * always compute both sides."""
    return Text(f"{'both' if connective == 'and' else 'either'}({first}, {second})", is_truth=True)


class Expressions(ABC):
    def __init__(self, source: SourceFile) -> None:
        self.file, self.lines = source.name, source.text.replace("\xa0", " ").encode().split(b"\n")
        self.imports = dict(library.USUAL_IMPORTS)  # a name in the file -> the module or member that it stands for
        self.starred = ""  # the module of a `from ... import *`
        self.steps = 0
        self.counts: dict[str, int] = {}  # the plain text's names that hold a whole number

    @abstractmethod
    def free_name(self, node: ast.Name) -> Text: ...

    @abstractmethod
    def inline(self, function: ast.FunctionDef, node: ast.Call, scope: Scope) -> Value: ...

    def typed(self, node: ast.expr | ast.stmt) -> str:
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        return self.lines[node.lineno - 1][node.col_offset : end].decode()

    def error(self, node: ast.expr | ast.stmt, problem: str) -> InputError:
        return InputError(f"{shorten(self.typed(node))} {problem}", self.file, node.lineno)

    def unread(self, node: ast.expr | ast.stmt) -> InputError:
        return self.error(node, "is Python that envcert cannot read: it reads arithmetic, and never runs the file")

    def number(self, node: ast.expr, scope: Scope) -> Text:
        if not isinstance(value := self.value(node, scope), Text):
            raise self.error(node, "is not one number; take lists and arrays entry by entry")
        return value

    def entries(self, node: ast.expr, scope: Scope) -> list[Value]:
        if not isinstance(value := self.value(node, scope), list):
            raise self.error(node, "is no list; write its entries in the file, and give each input a parameter")
        return value

    def numbers(self, node: ast.expr, scope: Scope) -> list[Text]:
        entries = self.entries(node, scope)
        if not entries or len(numbers := [each for each in entries if isinstance(each, Text)]) < len(entries):
            raise self.error(node, "must be a list of numbers")
        return numbers

    def whole(self, node: ast.expr, scope: Scope) -> int:
        if (count := self.count(self.number(node, scope).text)) is None:
            raise self.error(node, "must be a whole number that is written out, or a loop's counter")
        return count

    def count(self, text: str) -> int | None:
        """The value of a sum of products of small whole numbers, and of names that hold such."""
        total = 0
        for term in text.replace(" - ", " + -").split(" + "):
            product = -1 if term.startswith("-") else 1
            for factor in term.removeprefix("-").split("*"):
                if (value := int(factor) if re.fullmatch("[0-9]{1,9}", factor) else self.counts.get(factor)) is None:
                    return None
                if abs(product := product * value) > MAX_COUNT:
                    return None
            total += product
        return total

    def condition(self, node: ast.expr, scope: Scope) -> str:
        if not (value := self.number(node, scope)).is_truth:
            raise self.error(node, "is joined as a condition, but is a number; write a comparison in parentheses")
        return value.text

    def bind(self, target: ast.expr, value: Value, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List) and isinstance(value, list) and len(value) == len(target.elts):
            for part, entry in zip(target.elts, value, strict=True):
                self.bind(part, entry, scope)
        else:
            raise self.unread(target)

    def value(self, node: ast.expr, scope: Scope) -> Value:
        value = self._evaluate(node, scope)
        self.spend(node, len(value) if isinstance(value, list) else 1)
        if isinstance(value, Text) and len(value.text) > MAX_MODEL_BYTES:
            raise InputError(TOO_LARGE, self.file, node.lineno)
        return value

    def spend(self, node: ast.expr | ast.stmt, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise InputError(TOO_LARGE, self.file, node.lineno)

    def _evaluate(self, node: ast.expr, scope: Scope) -> Value:
        match node:
            case ast.Constant(value=bool(flag)):
                return truth("1 > 0" if flag else "1 < 0")
            case ast.Constant(value=int() | float()) if re.fullmatch(r"[-+.\d_eE]+", self.typed(node)):
                return Text(self.typed(node).replace("_", ""))
            case ast.Name(id=name) if name in scope:
                if isinstance(value := scope[name], InputError):
                    raise value
                return value
            case ast.Name(id=name) if name not in self.imports:
                return self.free_name(node)
            case ast.Name() | ast.Attribute() if (name := self._member(node, scope)[1]) in library.CONSTANTS:
                return library.CONSTANTS[name]
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr()) | ast.BoolOp():
                parts = node.values if isinstance(node, ast.BoolOp) else [node.left, node.right]
                conditions = [self.condition(each, scope) for each in parts]
                if isinstance(node, ast.BinOp) and self._calls_math(node.right):
                    return _of_both(_CONNECTIVES[type(node.op)], *conditions)
                return truth(f" {_CONNECTIVES[type(node.op)]} ".join(conditions))
            case ast.BinOp():
                return self._arithmetic(node, scope)
            case ast.UnaryOp(op=ast.USub()):
                return negative(self.number(node.operand, scope))
            case ast.UnaryOp(op=ast.UAdd()):
                return self.number(node.operand, scope)
            case ast.UnaryOp(op=ast.Not()):
                return truth(f"not {self.condition(node.operand, scope)}")
            case ast.UnaryOp(op=ast.Invert()):
                raise self.error(node, "is 'not' for an array, but -1 or -2 for a float; write np.logical_not or not")
            case ast.Compare() if all(type(each) in _RELATIONS for each in node.ops):
                links = zip(node.ops, node.comparators, strict=True)
                rest = "".join(f" {_RELATIONS[type(op)]} {self.number(side, scope).text}" for op, side in links)
                return truth(self.number(node.left, scope).text + rest)
            case ast.IfExp():
                return choice(*(self.number(each, scope) for each in (node.test, node.body, node.orelse)))
            case ast.List() | ast.Tuple():
                return [self.value(each, scope) for each in node.elts]
            case ast.Dict() if all(isinstance(key, ast.Constant) for key in node.keys):
                items = zip(node.keys, node.values, strict=True)
                return {str(getattr(key, "value", "")): self.value(each, scope) for key, each in items}
            case ast.ListComp(generators=[loop]) | ast.GeneratorExp(generators=[loop]) if not loop.ifs:
                inner, results = dict(scope), []
                for entry in self.entries(loop.iter, scope):
                    self.bind(loop.target, entry, inner)
                    results.append(self.value(node.elt, inner))
                return results
            case ast.Subscript(slice=ast.Constant(value=str(key))):
                if isinstance(table := self.value(node.value, scope), dict) and key in table:
                    return table[key]
            case ast.Subscript(slice=ast.Slice(lower, upper, stride)):
                start, stop, step = (self.whole(each, scope) if each else None for each in (lower, upper, stride))
                if step != 0:
                    return self.entries(node.value, scope)[start:stop:step]
            case ast.Subscript():
                entries, index = self.entries(node.value, scope), self.whole(node.slice, scope)
                if not -len(entries) <= index < len(entries):
                    raise self.error(node, "is beyond the end of the list")
                return entries[index]
            case ast.Call(func=ast.Name(id=name)) if isinstance(function := scope.get(name), ast.FunctionDef):
                return self.inline(function, node, scope)
            case ast.Call():
                return self._call(node, scope)
        raise self.unread(node)

    def _arithmetic(self, node: ast.BinOp, scope: Scope) -> Text:
        """A long sum leans to the left, so that side is followed without recursion."""
        chain = [node]
        while isinstance(left := chain[-1].left, ast.BinOp) and type(left.op) in _ARITHMETIC:
            chain.append(left)
        result = self.number(chain[-1].left, scope)
        for link in reversed(chain):
            result = self.combine(link, result, self.number(link.right, scope))
        return result

    def combine(self, node: ast.BinOp | ast.AugAssign, left: Text, right: Text) -> Text:
        match node.op:
            case ast.Add() if left.is_truth and right.is_truth:
                raise self.error(node, "counts for floats, but is 'or' for arrays; write 1*(a < b) + ..., or use |")
            case ast.Mult() if left.is_truth and right.is_truth:
                if self._calls_math(node):
                    return _of_both("and", left.text, right.text)
                return truth(f"{left.text} and {right.text}")
            case ast.BitXor():
                raise self.error(node, "has ^, which is a power in mathematics but 'exclusive or' in Python; write **")
            case ast.Mod():
                return call("floored_mod", left, right)
            case ast.FloorDiv():
                return call("floor", operation(left, "/", right))
        if type(node.op) not in _ARITHMETIC:
            raise self.unread(node)
        return operation(left, _ARITHMETIC[type(node.op)], right)

    def _member(self, node: ast.expr, scope: Scope) -> tuple[str, str]:
        """The library and the name of what it refers to. A name that was not imported has no library."""
        first, *rest = ast.unparse(node).split(".")
        if first in scope:
            raise self.unread(node)
        module, _, name = ".".join([self.imports.get(first, first), *rest]).rpartition(".")
        if (module or first in self.imports) and module not in library.MODULES:
            raise self.unread(node)
        return module or self.starred, name

    def _calls_math(self, node: ast.AST) -> bool:
        """Its functions raise an error where NumPy's give a value that may be discarded."""
        return any(self._member(it.func, {})[0] == "math" for it in ast.walk(node) if isinstance(it, ast.Call))

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        (module, name), args = self._member(node.func, scope), node.args
        keywords = {each.arg: each.value for each in node.keywords}
        if keywords and {*keywords} == {*(rest := library.KEYWORDS.get(name, ())[len(args) :])}:
            args = [*args, *(keywords[each] for each in rest)]
        elif any(each.arg != "dtype" or not re.search(r"\bfloat(64)?\b", ast.unparse(each)) for each in node.keywords):
            raise self.error(node, "has an argument by keyword, which is read only for the file's own functions")
        if (special := self._call_on_lists(name, args, scope)) is not None:
            return special
        if name in library.CONNECTIVES and len(args) > 1 and (len(args) == 2 or name.istitle()):
            return truth(f" {library.CONNECTIVES[name]} ".join(self.condition(each, scope) for each in args))
        if name in library.NEGATIONS and len(args) == 1:
            return truth(f"not {self.condition(args[0], scope)}")
        if name in library.RELATIONS and len(args) == 2:
            return truth(f" {library.RELATIONS[name]} ".join(self.number(each, scope).text for each in args))
        key = (name, library.ANY) if (name, library.ANY) in library.FUNCTIONS and len(args) > 1 else (name, len(args))
        if key in library.NOT_IN_NUMPY and module.endswith("numpy"):
            raise self.error(node, "has a second argument, which NumPy takes as an axis or an output; use another call")
        if (module, key) == ("numpy", ("remainder", 2)):  # that of `math` rounds to the nearest multiple
            key = "mod", 2
        if (module, key) == ("sympy", ("cbrt", 1)):  # not the real root of a negative number
            return operation(self.number(args[0], scope), "^", Text("(1/3)"))
        if key not in library.FUNCTIONS:
            raise self.unread(node)
        if not (function := library.FUNCTIONS[key]):
            if name in ("array", "asarray") and not node.keywords:
                return self.value(args[0], scope)
            value = self.value(args[0], scope)
            return Text(value.text, value.binding) if isinstance(value, Text) else value
        if function == "interp":
            lists = (Text(f"[{', '.join(it.text for it in self.numbers(each, scope))}]") for each in args[1:])
            return call(function, self.number(args[0], scope), *lists)
        return call(function, *(self.number(each, scope) for each in args))

    def _pair(self, args: Sequence[ast.expr], scope: Scope) -> tuple[list[Text], list[Text]]:
        first, second = (self.numbers(each, scope) for each in args[:2])
        if len(first) != len(second):
            raise self.error(args[1], "must be as long as the list before it")
        return first, second

    def _call_on_lists(self, name: str, args: Sequence[ast.expr], scope: Scope) -> Value | None:
        """The calls that are no entry of the library's table."""
        match name, args:
            case "where", [_, _, _]:
                parts = [self.number(each, scope) for each in args]
                result = choice(*parts)
                for each, part in zip(args[1:], parts[1:], strict=True):  # both are computed, and `math` raises errors
                    if self._calls_math(each):
                        result = call("after", part, result)
                return result
            case "Piecewise", [_, *_]:
                result = NO_VALUE
                for piece in reversed(args):
                    if not isinstance(piece, ast.Tuple) or len(piece.elts) != 2:
                        raise self.error(piece, "must be a pair (value, condition)")
                    value, condition = (self.number(each, scope) for each in piece.elts)
                    result = value if self.typed(piece.elts[1]) == "True" else choice(condition, value, result)
                return result
            case "select", [_, _] | [_, _, _] if not any(map(self._calls_math, args)):
                conditions, choices = self._pair(args, scope)
                result = self.number(args[2], scope) if args[2:] else Text("0")
                for condition, value in zip(conditions[::-1], choices[::-1], strict=True):
                    result = choice(condition, value, result)
                return result
            case "dot", [_, _]:
                products = (operation(a, "*", b) for a, b in zip(*self._pair(args, scope), strict=True))
                return reduce(lambda a, b: operation(a, "+", b), products)
            case "Rational", [above, below]:
                return operation(self.number(above, scope), "/", self.number(below, scope))
            case "clip", [value_, low, high] if "None" in (self.typed(low), self.typed(high)):
                function, bound = ("min", high) if self.typed(low) == "None" else ("max", low)
                return call(function, self.number(value_, scope), self.number(bound, scope))
            case "polyval", [coefficients, argument]:
                x = self.number(argument, scope)
                return reduce(lambda a, b: operation(operation(a, "*", x), "+", b), self.numbers(coefficients, scope))
            case "sum", [terms]:
                return reduce(lambda a, b: operation(a, "+", b), self.numbers(terms, scope))
            case "max" | "min", [terms]:
                return reduce(lambda a, b: call(name, a, b), self.numbers(terms, scope))
            case "reversed", [terms]:
                return self.entries(terms, scope)[::-1]
            case "len", [terms]:
                return Text(str(len(self.entries(terms, scope))))
            case "range", [_] | [_, _] | [_, _, _]:
                ends = [self.whole(each, scope) for each in args]
                if ends[2:] == [0] or len(range(*ends)) > MAX_REPEATS:
                    raise self.error(args[-1], f"makes a loop longer than the limit of {MAX_REPEATS:,} steps")
                return [Text(str(count)) if count >= 0 else negative(Text(str(-count))) for count in range(*ends)]
            case "enumerate", [terms]:
                return [[Text(str(count)), entry] for count, entry in enumerate(self.entries(terms, scope))]
            case "zip", [_, *_]:
                return [[*row] for row in zip(*(self.entries(each, scope) for each in args), strict=False)]
        return None

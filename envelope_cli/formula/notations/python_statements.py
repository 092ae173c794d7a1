"""The statements of Python functions as plain text.

Functions are written out. Each assignment gets a name of its own, and the branches of an `if` are joined by `where`.
"""

from __future__ import annotations

import ast
import builtins
import re
from collections import Counter
from collections.abc import Sequence

from envelope_cli.errors import InputError
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.notations import python_library as library
from envelope_cli.formula.notations.plain import (
    HELPERS,
    Text,
    call,
    choice,
    names_in,
)
from envelope_cli.formula.notations.python_expressions import NO_VALUE, Expressions, Scope, Value
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import listing

_MATH_CALLS = re.compile(r"\bmath\.\w+\(|\bimport math as |\bfrom math import (?!(?:(?:pi|e|tau)\b[, ]*)+$)", re.M)
_PARTIAL = re.compile(r"/(?![1-9])|\^(?!\d+(?![.\d]))|\b(?:sqrt|log\w*|pow|a[cs]\w+|atanh|\w+_mod|no_value|after)\(")


def stored_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}


def imported_by(node: ast.Import | ast.ImportFrom) -> dict[str, str]:
    """Each name, with the module or member that it stands for."""
    module = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
    return {each.asname or each.name: module + each.name for each in node.names}


def _leaves(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Return | ast.Raise | ast.Assert) for each in ast.walk(node))


def parameters_of(function: ast.FunctionDef) -> list[str]:
    return [each.arg for each in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)]


class Statements(Expressions):
    def __init__(self, source: SourceFile, request: ModelRequest) -> None:
        super().__init__(source)
        self.request = request
        self.written: dict[str, tuple[int, str]] = {}  # name -> line and text
        self.defaults: dict[ast.FunctionDef, Scope] = {}
        self.globals: Scope = {}
        self._names: dict[tuple[str, str], str] = {}
        self.assignments = Counter[str]()
        # Python evaluates an assignment even where the result does not use it, and fails if it has no value there.
        # NumPy's `where` is written for values that are discarded, so there only those that are used count.
        self.is_eager = not re.search(r"\b(?:where|select)\(", source.text) or bool(_MATH_CALLS.search(source.text))
        self.pending: list[str] = []  # the assignments on this path that may have no value
        self.needs: dict[str, set[str]] = {}  # a name -> some of those assignments that it always evaluates

    def inline(self, function: ast.FunctionDef, node: ast.Call, scope: Scope) -> Value:
        parameters = parameters_of(function)
        values: list[Value] = []
        for argument in node.args:
            if isinstance(argument, ast.Starred):
                values += self.entries(argument.value, scope)
            else:
                values.append(self.value(argument, scope))
        given: Scope = dict(zip(parameters, values, strict=False))
        given |= {each.arg or "": self.value(each.value, scope) for each in node.keywords}
        if len(given) != len(values) + len(node.keywords) or {*given, *self.defaults[function]} != {*parameters}:
            raise self.error(node, f"does not fit the parameters {listing(parameters)}")
        outer, self.pending = self.pending, []
        result = self.run(function, given)
        self.pending = outer
        return result

    def run(self, function: ast.FunctionDef, given: Scope) -> Value:
        for each in function.decorator_list:
            if ast.unparse(each).rpartition(".")[2] not in library.HARMLESS_DECORATORS:
                raise self.error(each, "is a decorator, which may change the function; leave it out")
        scope = dict(self.globals)
        for name in stored_in(function) | {each.arg for each in (function.args.vararg, function.args.kwarg) if each}:
            scope[name] = InputError(f"{name} may be used before it is assigned", self.file, function.lineno)
        for name, value in (self.defaults[function] | given).items():
            scope[name] = value if isinstance(value, InputError) else self._named(name, value, function.lineno, True)
        return self._result(function.body, scope)

    def _named(self, name: str, value: Value, line: int, is_argument: bool = False) -> Value:
        if not isinstance(value, Text):
            return value
        is_simple = value.text.isidentifier() or (value.text.isdigit() and is_argument)
        if is_simple and (name not in self.request.parameters or value.text == name):
            return value
        if (name, value.text) not in self._names:
            own, taken = name, ("pi", *HELPERS, *self.request.inputs, *self.request.outputs)
            self.assignments[name] += 1
            number = self.assignments[name] - 1
            while own in taken or own in self.written or (own != name and own in self.request.parameters):
                number += 1
                own = f"{name}_{number}"
            self._names[name, value.text], self.written[own] = own, (line, value.text)
            self.needs[own] = self._needs(value.text)
            if name not in self.request.parameters and (count := self.count(value.text)) is not None:
                self.counts[own] = count
        own = self._names[name, value.text]
        if self.is_eager and _PARTIAL.search(value.text):
            self.pending.append(own)
            self.needs[own].add(own)
        return Text(own, is_truth=value.is_truth)

    def _needs(self, text: str) -> set[str]:
        """Some of the pending assignments that it evaluates on every path: none after its first choice."""
        certain = re.split(r"\b(?:where|and|or)\b|[<>!=]", text)[0]
        return set[str]().union(*(self.needs.get(name, ()) for name in names_in(certain)))

    def _joined(self, node: ast.stmt, condition: Text, first: Value, second: Value) -> Value:
        """One value or the other, entry by entry. A branch that fails has no value in any entry."""
        if isinstance(first, Text) and isinstance(second, Text):
            return choice(condition, first, second)
        shape = second if first is NO_VALUE else first
        if isinstance(shape, list):
            a, b = ([NO_VALUE] * len(shape) if each is NO_VALUE else each for each in (first, second))
            if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
                return [self._joined(node, condition, *pair) for pair in zip(a, b, strict=True)]
        raise self.error(node, "has branches that give different kinds of value")

    def _after_pending(self, value: Value) -> Value:
        if isinstance(value, list):
            return [*map(self._after_pending, value)]
        if isinstance(value, dict):
            return {key: self._after_pending(each) for key, each in value.items()}
        if isinstance(value, Text) and value is not NO_VALUE:
            covered = self._needs(value.text)
            for name in reversed(self.pending):
                if name not in covered:
                    covered |= self.needs[name]
                    value = call("after", Text(name), value)
        return value

    def _result(self, block: Sequence[ast.stmt], scope: Scope) -> Value:
        """What the block returns. Where it raises an error or returns nothing, there is no value."""
        for at, node in enumerate(block):
            match node:
                case ast.Return(value=ast.expr() as result):
                    return self._after_pending(self.value(result, scope))
                case ast.Return() | ast.Raise():
                    break
                case ast.Assert():
                    condition = self.number(node.test, scope)
                    return self._joined(node, condition, self._result(block[at + 1 :], scope), NO_VALUE)
                case ast.If() if _leaves(node):
                    condition, pending, results = self.number(node.test, scope), self.pending, []
                    for branch in (node.body, node.orelse):
                        self.pending = [*pending]
                        results.append(self._result([*branch, *block[at + 1 :]], dict(scope)))
                    return self._joined(node, condition, *results)
                case _:
                    self._execute(node, scope)
        return NO_VALUE

    def _execute(self, node: ast.stmt, scope: Scope) -> None:
        self.spend(node)
        match node:
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
                self.assign(node, scope)
            case ast.If():
                self._branch(node, scope)
            case ast.For(orelse=[]):
                for entry in self.entries(node.iter, scope):
                    self.bind(node.target, entry, scope)
                    for each in node.body:
                        self._execute(each, scope)
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                pass
            case ast.Import() | ast.ImportFrom() if self._is_harmless(imported := imported_by(node), scope):
                self.imports |= imported
            case _:
                raise self.unread(node)

    def _is_harmless(self, imported: dict[str, str], scope: Scope) -> bool:
        """Whether a function's own imports can count for the whole file, as they replace no name."""
        return all(
            name not in scope and name != "*" and not hasattr(builtins, name) and self.imports.get(name, it) == it
            for name, it in imported.items()
        )

    def _branch(self, node: ast.If, scope: Scope) -> None:
        """A name that only one branch assigns has no value on the other."""
        condition, pending, scopes, checks = self.number(node.test, scope), self.pending, [], []
        for branch in (node.body, node.orelse):
            self.pending, inner = [], dict(scope)
            for each in branch:
                self._execute(each, inner)
            scopes.append(inner)
            checks.append(self._after_pending(Text("0")))
        self.pending = []
        for name in sorted(stored_in(node)):
            first, second = (NO_VALUE if isinstance(it := each[name], InputError) else it for each in scopes)
            scope[name] = self._named(name, self._joined(node, condition, first, second), node.lineno)
        self.pending = pending
        self._named("branch", self._joined(node, condition, *checks), node.lineno)

    def assign(self, node: ast.Assign | ast.AnnAssign | ast.AugAssign, scope: Scope) -> None:
        if not node.value:
            return
        if isinstance(node.value, ast.GeneratorExp) or re.match(
            r"(?:zip|enumerate|reversed)\(", self.typed(node.value)
        ):
            raise self.error(node.value, "is empty after its first use; write it where it is used, each time")
        if isinstance(node, ast.AugAssign):
            value: Value = self.combine(node, self.number(node.target, scope), self.number(node.value, scope))
        else:
            value = self.value(node.value, scope)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            bound: Scope = {}
            self.bind(target, value, bound)
            for name, each in bound.items():
                assert not isinstance(each, InputError)
                scope[name] = self._named(name, each, node.lineno)

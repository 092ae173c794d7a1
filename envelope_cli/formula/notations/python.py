"""A Python file, or sympy's printing, as plain text.

Functions are written out. Each assignment gets a name of its own, and the branches of an `if` are joined by `where`.
"""

from __future__ import annotations

import ast
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence

from envelope_cli.errors import InputError
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.notations import python_library as library
from envelope_cli.formula.notations.plain import (
    EULER_WARNING,
    HELPERS,
    Rewritten,
    Text,
    call,
    choice,
    names_in,
    passage_of,
)
from envelope_cli.formula.notations.python_expressions import NO_VALUE, Expressions, Scope, Value
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import folded, listing

_MATH_CALLS = re.compile(r"\bmath\.\w+\(|\bimport math as |\bfrom math import (?!(?:(?:pi|e|tau)\b[, ]*)+$)", re.M)
_TOO_DEEP = "this Python is nested past the limit, or calls itself; split long formulas into assignments"
_PARTIAL = re.compile(r"/(?![1-9])|\^(?!\d+(?![.\d]))|\b(?:sqrt|log\w*|pow|a[cs]\w+|atanh|\w+_mod|no_value|after)\(")


def from_python(source: SourceFile, request: ModelRequest) -> Rewritten:
    try:
        return _Reader(source, request).read(_parse(source))
    except RecursionError:
        raise InputError(_TOO_DEEP, source.name, 1) from None


def function_inputs(source: SourceFile) -> list[str]:
    """The parameters without a default of the file's last function."""
    last = [each for each in map(_as_definition, _parse(source)) if isinstance(each, ast.FunctionDef)][-1:]
    return [it.arg for each in last for it in each.args.args[: len(each.args.args) - len(each.args.defaults)]]


def _parse(source: SourceFile) -> list[ast.stmt]:
    text = source.text.replace("\xa0", " ")
    is_indented = re.match(r"(?:[ \t]*(?:#.*)?\n)*[ \t]+[^\s#]", text)  # as when it is copied out of a longer file
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(f"if 1:\n{text}" if is_indented else text)
        ast.increment_lineno(module, -bool(is_indented))
        first = module.body[0] if module.body else None
        return [*first.body, *module.body[1:]] if is_indented and isinstance(first, ast.If) else module.body
    except SyntaxError as error:
        line = max(1, (error.lineno or 1) - bool(is_indented))
        raise InputError(
            f"this is read as Python, which finds a mistake here: {error.msg}", source.name, line
        ) from None
    except (RecursionError, MemoryError):
        raise InputError(_TOO_DEEP, source.name, 1) from None


def _as_definition(node: ast.stmt) -> ast.stmt:
    match node:
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda() as function):
            pass
        case ast.Expr(value=ast.Lambda() as function):
            name = "model"
        case _:
            return node
    result = ast.copy_location(ast.Return(function.body), function.body)
    return ast.copy_location(ast.FunctionDef(name, function.args, [result], []), node)


def _stored(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}


def _leaves(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Return | ast.Raise | ast.Assert) for each in ast.walk(node))


def _parameters(function: ast.FunctionDef) -> list[str]:
    return [each.arg for each in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)]


class _Reader(Expressions):
    def __init__(self, source: SourceFile, request: ModelRequest) -> None:
        super().__init__(source)
        self.request = request
        self.globals: Scope = {}
        # Python normalises names, so that the micro sign becomes mu.
        self.inputs = {unicodedata.normalize("NFKC", name): name for name in request.inputs}
        self.written: dict[str, tuple[int, str]] = {}  # name -> line and text
        self.defaults: dict[ast.FunctionDef, Scope] = {}
        self.variables: dict[str, str] = {}
        self.warnings: set[str] = set()
        self.is_script = False
        self._names: dict[tuple[str, str], str] = {}
        self._counts = Counter[str]()
        # Python evaluates an assignment even where the result does not use it, and fails if it has no value there.
        # NumPy's `where` is written for values that are discarded, so there only those that are used count.
        self.is_eager = not re.search(r"\bwhere\(", source.text) or bool(_MATH_CALLS.search(source.text))
        self.pending: list[str] = []  # the assignments on this path that may have no value
        self.needs: dict[str, set[str]] = {}  # a name -> some of those assignments that it always evaluates

    def read(self, body: Sequence[ast.stmt]) -> Rewritten:
        body = [*map(_as_definition, body)]
        self.is_script = not any(isinstance(each, ast.FunctionDef) for each in body)
        lines = list(self._top_level(body))
        if not self.is_script:
            lines = self._model([each for each in self.globals.values() if isinstance(each, ast.FunctionDef)])
        return Rewritten(
            passage_of(lines, self.file, self.request.inputs), self.variables, tuple(sorted(self.warnings))
        )

    def _top_level(self, body: Sequence[ast.stmt]) -> Iterator[tuple[int, str]]:
        """Bind the file's names. A file without a function keeps its lines, so the rules for plain text apply."""
        for node in body:
            match node:
                case ast.Import():
                    self.imports |= {each.asname or each.name: each.name for each in node.names}
                case ast.ImportFrom(names=[ast.alias(name="*")]):
                    if node.module not in library.MODULES or self.globals:
                        raise self.error(node, "may replace any name; import names one by one")
                    self.starred = node.module
                case ast.ImportFrom():
                    for each in node.names:
                        self.imports[each.asname or each.name] = f"{'.' * node.level}{node.module}.{each.name}"
                        self.globals.pop(each.asname or each.name, None)
                case ast.FunctionDef():
                    self._define(node)
                case ast.If(orelse=[]) if ast.unparse(node.test) == "__name__ == '__main__'":
                    doubt = "has one value when the file is imported, and may have another when it is run"
                    for name in _stored(node) & self.globals.keys():
                        self.globals[name] = InputError(f"{name} {doubt}; assign it once", self.file, node.lineno)
                case ast.Expr(value=ast.Constant(value=str()) | ast.Call(func=ast.Name(id="print"))) | ast.Assert():
                    pass
                case ast.Expr() if self.is_script:
                    yield node.lineno, self.number(node.value, self.globals).text
                case ast.Assign(targets=[ast.Name(id=name)]) if self.is_script:
                    if isinstance(value := self.value(node.value, self.globals), Text):
                        yield node.lineno, f"{name} = {value.text}"
                        value = Text(name, is_truth=value.is_truth)
                    self.globals[name] = value
                case ast.Assign() | ast.AnnAssign() | ast.AugAssign() if not self.is_script:
                    self._assign(node, self.globals)
                case _:
                    raise self.unread(node)
        for node in body:
            for inner in ast.walk(node):
                if isinstance(inner, ast.Global | ast.NamedExpr):
                    raise self.unread(inner)

    def _define(self, node: ast.FunctionDef) -> None:
        arguments = node.args
        positional = [*arguments.posonlyargs, *arguments.args][::-1]
        given = [
            *zip(positional, arguments.defaults[::-1], strict=False),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        self.defaults[node] = {}
        for parameter, default in given:
            try:
                if default:
                    self.defaults[node][parameter.arg] = self.value(default, self.globals)
            except InputError as error:
                self.defaults[node][parameter.arg] = error
        self.globals[node.name] = node

    def free_name(self, node: ast.Name) -> Text:
        name = node.id
        if self.is_script and name in self.inputs:
            return Text(self.inputs[name])
        if name in self.request.parameters:
            return Text(name)
        if (name == "pi" and not self.is_script) or (name == "e" and self.starred in ("math", "numpy")):
            return library.CONSTANTS[name]
        if name == "E" and (self.is_script or self.starred == "sympy"):
            self.warnings.add(EULER_WARNING)
            return library.CONSTANTS[name]
        if self.is_script:
            return Text(name)
        raise self.error(node, "is not assigned in this file; assign it, or make it a parameter of the function")

    def _model(self, functions: Sequence[ast.FunctionDef]) -> list[tuple[int, str]]:
        outputs, results = list(self.request.outputs), {}
        by_name = {each.name: each for each in functions}
        if not self.request.function and by_name.keys() >= {*outputs} and len(outputs) > 1:
            results = {name: (by_name[name], self._on_inputs(by_name[name])) for name in outputs}
        else:
            function = self._choose(by_name, outputs)
            value = self._on_inputs(function)
            if isinstance(value, list):
                value = self._by_name(function, value)
            if not isinstance(value, dict) and len(outputs) == 1:
                value = {outputs[0]: value}
            if not isinstance(value, dict) or not value.keys() >= {*outputs}:
                raise self.error(function, f"must return {listing(outputs)}, in variables or keys with those names")
            results = {name: (function, value[name]) for name in outputs}
        last = []
        for name, (function, value) in results.items():
            if not isinstance(value, Text):
                raise self.error(function, f"must return one number for {name}")
            last.append((function.lineno, f"{name} = {value.text}"))
        used, needed = names_in(" ".join(text for _, text in last)), []
        for name, (line, text) in reversed(self.written.items()):
            if name in used:
                used |= names_in(text)
                needed.append((line, f"{name} = {text}"))
        for name in self.request.parameters:
            if name in self.written and self._counts[name] > 1:
                problem = f"the parameter {name} is assigned more than once; keep that name for one constant"
                raise InputError(problem, self.file, self.written[name][0])
        return [*needed[::-1], *last]

    def _by_name(self, function: ast.FunctionDef, values: list[Value]) -> Value:
        """A tuple's entries, by the variables in every `return`."""
        returns = {
            tuple(map(ast.unparse, each.value.elts)) if isinstance(each.value, ast.Tuple | ast.List) else ()
            for each in ast.walk(function)
            if isinstance(each, ast.Return) and each.value
        }
        names = returns.pop() if len(returns) == 1 else ()
        return dict(zip(names, values, strict=True)) if len(names) == len(values) else {}

    def _choose(self, functions: dict[str, ast.FunctionDef], outputs: Sequence[str]) -> ast.FunctionDef:
        """The one asked for, or the one named like the output, or the only one that no other uses."""
        if name := self.request.function:
            if name not in functions:
                raise InputError(f"there is no function {name}; choose {listing(functions, 'or')}", self.file, 1)
            return functions[name]
        names = {it.id for each in functions.values() for it in ast.walk(each) if isinstance(it, ast.Name)}
        uncalled = [name for name in functions if name not in names]
        named = [name for name in functions if name in outputs]
        if named and (named[0] in uncalled or named[0] != "f"):
            return functions[named[0]]
        telling = {*map(folded, outputs), "f", "model", "predict"}
        likely = [name for name in functions if telling & {folded(name), *map(folded, name.split("_"))}]
        if len(uncalled) != 1 or named or (likely and uncalled[0] not in likely):
            choices = listing(dict.fromkeys([*likely, *uncalled] or functions), "or")
            raise InputError(f"the model could be {choices}; name its function with --function", self.file, 1)
        if len(functions) > 1 and not likely:
            self.warnings.add(f"The model is the function {uncalled[0]}, since no other calls it.")
        return functions[uncalled[0]]

    def _on_inputs(self, function: ast.FunctionDef) -> Value:
        """Parameters are inputs by name, except that a lone x is the only input."""
        parameters, defaults = _parameters(function), self.defaults[function]
        given: Scope = {name: Text(self.inputs[name]) for name in parameters if name in self.inputs}
        given |= {name: Text(name) for name in parameters if name in self.request.parameters and name not in defaults}
        missing = [name for name in parameters if name not in given and name not in defaults]
        spare = [name for name in self.inputs if name not in given]
        if missing == ["x"] and len(spare) == len(self.inputs) == 1 and spare[0] not in self.globals:
            self.variables[missing[0]] = self.inputs[spare[0]]
            given[missing.pop()] = Text(self.inputs[spare.pop()])
        if missing:
            raise self.error(function, f"takes {missing[0]}, which is no input; the inputs are {listing(self.inputs)}")
        own = {*self.globals, *_stored(function)}
        for name in spare:
            if alike := [each for each in parameters if each not in given] or sorted(
                each for each in own if folded(each) == folded(name)
            ):
                problem = f"does not take the input {name}, which may be its {listing(alike, 'or')} or unused"
                raise self.error(function, f"{problem}; give the function a parameter {name}")
        self.pending = []
        return self._run(function, given)

    def inline(self, function: ast.FunctionDef, node: ast.Call, scope: Scope) -> Value:
        parameters = _parameters(function)
        given: Scope = {name: self.value(each, scope) for name, each in zip(parameters, node.args, strict=False)}
        given |= {each.arg or "": self.value(each.value, scope) for each in node.keywords}
        if len(given) != len(node.args) + len(node.keywords) or {*given, *self.defaults[function]} != {*parameters}:
            raise self.error(node, f"does not fit the parameters {listing(parameters)}")
        outer, self.pending = self.pending, []
        result = self._run(function, given)
        self.pending = outer
        return result

    def _run(self, function: ast.FunctionDef, given: Scope) -> Value:
        for each in function.decorator_list:
            if ast.unparse(each).rpartition(".")[2] not in library.HARMLESS_DECORATORS:
                raise self.error(each, "is a decorator, which may change the function; leave it out")
        scope = dict(self.globals)
        for name in _stored(function) | {each.arg for each in (function.args.vararg, function.args.kwarg) if each}:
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
            self._counts[name] += 1
            number = self._counts[name] - 1
            while own in taken or own in self.written or (own != name and own in self.request.parameters):
                number += 1
                own = f"{name}_{number}"
            self._names[name, value.text], self.written[own] = own, (line, value.text)
            self.needs[own] = self._needs(value.text)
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
                self._assign(node, scope)
            case ast.If():
                self._branch(node, scope)
            case ast.For(orelse=[]):
                for entry in self.entries(node.iter, scope):
                    self.bind(node.target, entry, scope)
                    for each in node.body:
                        self._execute(each, scope)
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                pass
            case ast.Import(names=[ast.alias(name=module, asname=name)]) if self.imports.get(name or module) == module:
                pass
            case _:
                raise self.unread(node)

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
        for name in sorted(_stored(node)):
            first, second = (NO_VALUE if isinstance(it := each[name], InputError) else it for each in scopes)
            scope[name] = self._named(name, self._joined(node, condition, first, second), node.lineno)
        self.pending = pending
        self._named("branch", self._joined(node, condition, *checks), node.lineno)

    def _assign(self, node: ast.Assign | ast.AnnAssign | ast.AugAssign, scope: Scope) -> None:
        if not node.value:
            return
        if isinstance(node.value, ast.GeneratorExp) or re.match(r"(?:zip|enumerate)\(", self.typed(node.value)):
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

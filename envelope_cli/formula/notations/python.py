"""A Python file, or sympy's printing, as plain text: its top level, and which of its functions is the model."""

from __future__ import annotations

import ast
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence

from envelope_cli.errors import InputError
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.notations import python_library as library
from envelope_cli.formula.notations.plain import (
    EULER_WARNING,
    Rewritten,
    Text,
    names_in,
    passage_of,
)
from envelope_cli.formula.notations.python_expressions import Scope, Value
from envelope_cli.formula.notations.python_statements import Statements, imported_by, parameters_of, stored_in
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import folded, listing

_SET_ASIDE = "if the model does not need this line, put it under if __name__ == '__main__':"
_TOO_DEEP = "this Python is nested past the limit, or calls itself; split long formulas into assignments"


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


class _Reader(Statements):
    def __init__(self, source: SourceFile, request: ModelRequest) -> None:
        super().__init__(source, request)
        # Python normalises names, so that the micro sign becomes mu.
        self.inputs = {unicodedata.normalize("NFKC", name): name for name in request.inputs}
        self.variables: dict[str, str] = {}
        self.warnings: set[str] = set()
        self.is_script = False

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
                case ast.ImportFrom(names=[ast.alias(name="*")]):
                    if node.module not in library.MODULES or self.globals:
                        raise self.error(node, "may replace any name; import names one by one")
                    self.starred = node.module
                case ast.Import() | ast.ImportFrom():
                    self.imports |= imported_by(node)
                    for name in imported_by(node):
                        self.globals.pop(name, None)
                case ast.FunctionDef():
                    self._define(node)
                case ast.If(orelse=[]) if ast.unparse(node.test) == "__name__ == '__main__'":
                    doubt = "has one value when the file is imported, and may have another when it is run"
                    for name in stored_in(node) & self.globals.keys():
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
                    try:
                        self.assign(node, self.globals)
                    except InputError as error:
                        raise InputError(f"{error.message}; {_SET_ASIDE}", error.file, error.line) from None
                case _:
                    raise InputError(f"{self.unread(node).message}; {_SET_ASIDE}", self.file, node.lineno)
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
            if name in self.written and self.assignments[name] > 1:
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
        parameters, defaults = parameters_of(function), self.defaults[function]
        given: Scope = {name: Text(self.inputs[name]) for name in parameters if name in self.inputs}
        given |= {name: Text(name) for name in parameters if name in self.request.parameters and name not in defaults}
        missing = [name for name in parameters if name not in given and name not in defaults]
        spare = [name for name in self.inputs if name not in given]
        if missing == ["x"] and len(spare) == len(self.inputs) == 1 and spare[0] not in self.globals:
            self.variables[missing[0]] = self.inputs[spare[0]]
            given[missing.pop()] = Text(self.inputs[spare.pop()])
        if missing:
            raise self.error(function, f"takes {missing[0]}, which is no input; the inputs are {listing(self.inputs)}")
        own = {*self.globals, *stored_in(function)}
        for name in spare:
            if alike := [each for each in parameters if each not in given] or sorted(
                each for each in own if folded(each) == folded(name)
            ):
                problem = f"does not take the input {name}, which may be its {listing(alike, 'or')} or unused"
                raise self.error(function, f"{problem}; give the function a parameter {name}")
        self.pending = []
        return self.run(function, given)

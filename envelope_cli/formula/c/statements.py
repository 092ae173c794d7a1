"""C's statements and functions. Loops are written out, and calls are put in place."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum

from pycparser import c_ast

from envelope_cli.errors import InputError
from envelope_cli.formula.c import types
from envelope_cli.formula.c.arithmetic import number
from envelope_cli.formula.c.decisions import VOID, Value
from envelope_cli.formula.c.declarations import Refused, type_name
from envelope_cli.formula.c.expressions import Expressions
from envelope_cli.formula.c.limits import MAX_OPEN_ROUNDS, MAX_ROUNDS, unsupported
from envelope_cli.formula.c.objects import Lvalue, Typed
from envelope_cli.formula.c.operators import binary, integer
from envelope_cli.formula.c.syntax import Syntax, Unit, descendants
from envelope_cli.formula.c.types import Array, Pointer, Struct, Type
from envelope_cli.formula.wording import shorten


class Flow(IntEnum):
    """How control leaves a statement."""

    ONWARD, BREAK, CONTINUE, RETURN = range(4)


class Interpreter(Expressions):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self._flows = [self.objects.whole(int(each)).value for each in Flow]
        self._flow = self.paths.cell(self._flows[Flow.ONWARD])
        self._result = self.objects.allocate(None)
        self.active: list[str] = []  # the functions that are running
        self.called: dict[str, None] = {}
        for node in unit.declarations:
            self._external(node)
        self.globals = self.scope.maps[0]

    def _external(self, node: Syntax) -> None:
        """A declaration that cannot be read is an error only where its name is used."""
        if isinstance(node, c_ast.FuncDef):
            if self.functions.setdefault(node.decl.name, node) is not node:
                raise self.unit.origin(node).error(f"{shorten(node.decl.name)} is defined twice")
        elif isinstance(node, c_ast.Decl | c_ast.Typedef):
            try:
                self.declare(node, is_global=True)
            except InputError as error:
                if self.work.left < 0 or getattr(node, "name", "") in types.SCALARS:
                    raise self.unit.located(error, node) from None
                tags = [each for each in descendants(node) if isinstance(each, c_ast.Struct) and each.decls]
                for name in (node.name, *(f"struct {each.name}" for each in tags if each not in self._definitions)):
                    self.scope[name] = Refused(self.unit.located(error, node))
        else:
            self.run(node)

    @contextmanager
    def _block(self, outer: ChainMap[str, object] | None = None) -> Iterator[None]:
        """A scope. The regions that begin in it end with it, and then its variables."""
        before, depth = self.scope, len(self.paths.regions)
        self.scope = (before if outer is None else outer).new_child()
        try:
            yield
            self.paths.rejoin(depth)
            for each in self.scope.maps[0].values():
                if isinstance(each, Lvalue) and not any(each is it for it in self._statics.values()):
                    self.objects.release(each)
        finally:
            self.scope = before

    def result_type(self, function: Syntax) -> Type:
        with self._block(ChainMap(self.globals)):
            return self.type(function.decl.type.type)

    def parameters(self, function: Syntax) -> list[Syntax]:
        declared = function.decl.type.args.params if function.decl.type.args else []
        if len(declared) == 1 and isinstance(declared[0], c_ast.Typename) and self.type(declared[0]) is None:
            return []
        if not all(isinstance(each, c_ast.Decl) for each in declared):
            raise unsupported("a parameter without a type and a name")
        return list(declared)

    def call(self, function: Syntax, arguments: Sequence[Typed]) -> Typed:
        name, parameters = function.decl.name, self.parameters(function)
        if name in self.active:
            raise unsupported(f"the recursion of {shorten(name)}", "write it as a bounded loop")
        if len(arguments) != len(parameters):
            raise InputError(f"{shorten(name)} takes {len(parameters)} arguments, and gets {len(arguments)}")
        outer = self._flow, self._result, self.written
        self.active.append(name)
        self.called[name] = None
        self._flow, self.written = self.paths.cell(self._flows[Flow.ONWARD]), []
        self._result = result = self.objects.allocate(self.result_type(function))
        if result.type is not None and not isinstance(result.type, Struct):
            ends = self.arithmetic.undefined(f"{name} ends without returning a value")
            result.address.block[0].value = ends
        with self._block(ChainMap(self.globals)):
            for parameter, argument in zip(parameters, arguments, strict=True):
                type = self.type(parameter.type)
                place = self.objects.allocate(Pointer(type.element) if isinstance(type, Array) else type)
                self.objects.store(place, argument)
                self.scope[parameter.name] = place
            self._sequence(function.body.block_items or ())
        self.active.pop()
        self._flow, self._result, self.written = outer
        return Typed(None, VOID) if result.type is None else self.objects.load(result)

    def run(self, node: Syntax) -> None:
        outer, self.node, self.written = self.node, None, []
        try:
            self.work.spend()
            if method := getattr(self, f"_run_{type_name(node)}", None):
                method(node)
            elif isinstance(node, c_ast.Goto | c_ast.Label | c_ast.Case | c_ast.Default):
                raise unsupported("goto, or a label in this place,", "use break, continue or return")
            elif node is not None and not isinstance(node, c_ast.EmptyStatement):
                self.value(node)
        except InputError as error:
            raise self.unit.located(error, node) from None
        self.node = outer

    def _goes_on(self) -> bool:
        """Narrow to the paths that have not jumped."""
        onward = self._flows[Flow.ONWARD]
        if self._flow.value is onward:
            return True
        condition = self.decisions.each(lambda leaf: self.objects.truth(leaf is onward), self._flow.value)
        if goes_on := self.paths.narrow(condition):
            self._jump(Flow.ONWARD)
        return goes_on

    def _jump(self, flow: Flow) -> None:
        self.paths.write(self._flow, self._flows[flow])

    def _land(self, flow: Flow) -> None:
        """The paths that made this jump go on from here."""
        onward, jump = self._flows[Flow.ONWARD], self._flows[flow]
        if self._flow.value is not onward:
            self.paths.write(self._flow, self.decisions.each(lambda it: onward if it is jump else it, self._flow.value))

    def _sequence(self, nodes: Sequence[Syntax]) -> None:
        for node in nodes:
            if not self._goes_on():
                break
            self.run(node)

    def _run_Compound(self, node: Syntax) -> None:
        with self._block():
            self._sequence(node.block_items or ())

    def _run_Decl(self, node: Syntax) -> None:
        self.declare(node)

    _run_Typedef = _run_Decl

    def _run_DeclList(self, node: Syntax) -> None:
        self._sequence(node.decls)

    def _run_StaticAssert(self, node: Syntax) -> None:
        if not self.constant(node.cond):
            raise InputError("this static assertion fails")

    def _run_If(self, node: Syntax) -> None:
        self.paths.branch(self.condition(node.cond), lambda: self.run(node.iftrue), lambda: self.run(node.iffalse))

    def _run_Return(self, node: Syntax) -> None:
        if node.expr is not None:
            self.objects.store(self._result, self.value(node.expr))
        self._jump(Flow.RETURN)

    def _run_Break(self, node: Syntax) -> None:
        self._jump(Flow.BREAK)

    def _run_Continue(self, node: Syntax) -> None:
        self._jump(Flow.CONTINUE)

    def _run_For(self, node: Syntax) -> None:
        with self._block():
            self.run(getattr(node, "init", None))
            depth, rounds = len(self.paths.regions), 0
            while (
                node.cond is None
                or (isinstance(node, c_ast.DoWhile) and not rounds)
                or self.paths.narrow(self.condition(node.cond))
            ):
                rounds += 1
                if rounds > MAX_ROUNDS or len(self.paths.regions) - depth > 2 * MAX_OPEN_ROUNDS:
                    raise InputError(
                        f"this loop has no bound, or is past the limit of {MAX_ROUNDS:,} rounds ({MAX_OPEN_ROUNDS:,} if"
                        " its end depends on the inputs); bound it with a counter"
                    )
                left = self.work.left
                self.run(node.stmt)
                if rounds == 2 and (count := self._rounds_left(node)) * (left - self.work.left) > 2 * self.work.left:
                    self.work.spend(count * left)
                self._land(Flow.CONTINUE)
                if not self._goes_on():
                    break
                self.run(getattr(node, "next", None))
        self._land(Flow.BREAK)

    def _rounds_left(self, loop: Syntax) -> int:
        """Of a plain counting loop, and else 0. It serves only to refuse a hopeless loop early."""
        if not self.unit.is_counting(loop):
            return 0
        counter, end = (number(self.value(each).value) for each in (loop.cond.left, loop.cond.right))
        return 0 if counter is None or end is None else int(end - counter - 1)

    _run_While = _run_DoWhile = _run_For

    def _run_Switch(self, node: Syntax) -> None:
        given = self.value(node.cond)
        type = types.promoted(integer(given))
        labels = (node.stmt.block_items or []) if isinstance(node.stmt, c_ast.Compound) else [node.stmt]
        for label in labels:
            if not isinstance(label, c_ast.Case | c_ast.Default) or self.unit.hides_entry(label):
                raise unsupported("a declaration or a nested label in a switch", "give each case a block in braces")
        cases = [at for at, label in enumerate(labels) if isinstance(label, c_ast.Case)]
        default = next((at for at, label in enumerate(labels) if isinstance(label, c_ast.Default)), len(labels))

        def enter(at: int) -> None:
            with self._block():
                self._sequence([each for label in labels[at:] for each in label.stmts])

        def dispatch(tried: int) -> None:
            if tried == len(cases):
                return enter(default)
            label = self.objects.convert(self.value(labels[cases[tried]].expr), type)
            matches: Value = self.paths.condition(binary(self.objects, "==", given, label).value)
            self.paths.branch(matches, lambda: enter(cases[tried]), lambda: dispatch(tried + 1))

        dispatch(0)
        self._land(Flow.BREAK)

"""The values of C's expressions."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence

from pycparser import c_ast

from envelope_cli.errors import InputError
from envelope_cli.formula.c import types
from envelope_cli.formula.c.decisions import VOID, Value, size
from envelope_cli.formula.c.declarations import Declarations, member, type_name
from envelope_cli.formula.c.library import FUNCTIONS
from envelope_cli.formula.c.limits import unsupported
from envelope_cli.formula.c.objects import Lvalue, Typed
from envelope_cli.formula.c.operators import binary, integer, scalar
from envelope_cli.formula.c.syntax import STEPS, Syntax, Unit
from envelope_cli.formula.c.types import INT, SIZE, Pointer, Scalar, Type
from envelope_cli.formula.program.instructions import Place
from envelope_cli.formula.wording import shorten


class Expressions(Declarations):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self.functions: dict[str, Syntax] = {}
        self.node: Syntax = None  # the expression at hand
        self.arithmetic.where = lambda: Place() if self.node is None else unit.place(self.node)
        self.written: list[Lvalue] = []  # what the statement at hand has set, outside its calls
        self._literals: dict[str, Typed] = {}
        self._types: dict[Syntax, Type] = {}
        self._is_dry = False  # only types are wanted: each variable is `VOID`, so nothing is read or written

    @abstractmethod
    def call(self, function: Syntax, arguments: Sequence[Typed]) -> Typed: ...

    @abstractmethod
    def result_type(self, function: Syntax) -> Type: ...

    def value(self, node: Syntax) -> Typed:
        return self._visit(node, loads=True)  # type: ignore[return-value]

    def place(self, node: Syntax) -> Lvalue:
        if not isinstance(found := self._visit(node), Lvalue):
            raise InputError("a variable is needed here")
        return found

    def type_of(self, node: Syntax) -> Type:
        if node not in self._types:
            was_dry, self._is_dry = self._is_dry, True
            try:
                self._types[node] = self._visit(node).type
            finally:
                self._is_dry = was_dry
        return self._types[node]

    def condition(self, node: Syntax) -> Value:
        if not isinstance((given := self.value(node)).type, Scalar | Pointer):
            raise InputError("a condition must be a number or a pointer")
        return self.paths.condition(given.value)

    def _visit(self, node: Syntax, *, loads: bool = False) -> Typed | Lvalue:
        outer, self.node = self.node, node
        try:
            self.work.spend()
            if (method := getattr(self, f"_{type_name(node)}", None)) is None:
                raise unsupported(f"this kind of expression ({type_name(node)})")
            found: Typed | Lvalue = method(node)
            if self._is_dry:
                found = type(found)(found.type, VOID)
            return self.objects.load(found) if loads and isinstance(found, Lvalue) else found
        except InputError as error:
            raise self.unit.located(error, node) from None
        finally:
            self.node = outer

    def _Constant(self, node: Syntax) -> Typed:
        if node.value not in self._literals:
            type, number = types.literal(node.value)
            value = (
                self.arithmetic.rounded(number, type.format) if type.is_float else self.objects.whole(int(number)).value
            )
            self._literals[node.value] = Typed(type, value)
        return self._literals[node.value]

    def _ID(self, node: Syntax) -> Typed | Lvalue:
        if node.name not in self.scope and (node.name in self.functions or node.name in FUNCTIONS):
            raise unsupported("a pointer to a function")
        found: Typed | Lvalue = self.lookup(node.name)
        return found

    def _target(self, pointer: Typed) -> Lvalue:
        if not isinstance(pointer.type, Pointer) or pointer.type.target is None:
            raise InputError("an array or a pointer is needed here")
        return Lvalue(pointer.type.target, pointer.value)

    def _ArrayRef(self, node: Syntax) -> Lvalue:
        return self._target(binary(self.objects, "+", *self.unordered([node.name, node.subscript], self.value)))

    def _StructRef(self, node: Syntax) -> Lvalue:
        whole = self._target(self.value(node.name)) if node.type == "->" else Lvalue(*self._visit(node.name))
        return self.objects.part(whole, member(whole.type, node.field.name))

    def _Cast(self, node: Syntax) -> Typed:
        return self.objects.convert(self.value(node.expr), self.type(node.to_type))

    def _CompoundLiteral(self, node: Syntax) -> Lvalue:
        return self.new_object(node.type, node.init)

    def _ExprList(self, node: Syntax) -> Typed:
        return [self.value(each) for each in node.exprs][-1]

    def _UnaryOp(self, node: Syntax) -> Typed | Lvalue:
        objects, symbol = self.objects, node.op
        if symbol == "sizeof":
            return self._on_every_target(self._sizes(node))
        if symbol == "&":
            place = self.place(node.expr)
            return Typed(Pointer(place.type), place.address)
        if symbol in STEPS:
            return self._step(symbol, self.place(node.expr))
        if symbol == "!":
            return Typed(INT, self.paths.negated(self.condition(node.expr)))
        given = self.value(node.expr)
        if symbol == "*":
            return self._target(given)
        type = types.promoted(scalar(given))
        if symbol == "-":
            return objects.operate(lambda leaf: self.arithmetic.negate(leaf, type), type, given.value)
        if symbol == "~":
            ones = -1 if integer(given) and type.format.lowest else type.format.highest or 0
            if ones > 0 and not type.wraps:
                raise unsupported(f"~ of {type.name}", "its width differs between targets, so use uint32_t")
            return binary(objects, "-", objects.whole(ones, type), given)
        if symbol != "+":
            raise unsupported(symbol)
        return Typed(type, given.value)

    def _sizes(self, node: Syntax) -> list[int]:
        """The values of a `sizeof`, for each width of a pointer."""
        self._types.pop(node.expr, None)  # the length of a local array may differ from call to call
        of = self.type(node.expr) if isinstance(node.expr, c_ast.Typename) else self.type_of(node.expr)
        return [types.layout(of, word)[0] for word in types.WORDS]

    def _on_every_target(self, values: Sequence[int]) -> Typed:
        if len(set(values)) > 1:
            raise InputError(
                f"this is {values[0]} on a 32-bit target and {values[1]} on a 64-bit one, since it measures a long or a"
                " pointer (an array parameter is a pointer); write the number itself"
            )
        return self.objects.whole(values[0], SIZE)

    def _step(self, symbol: str, place: Lvalue) -> Typed:
        old = self.objects.load(place)
        self.written.append(place)
        if symbol == "p--" and place.type is SIZE and old.value is self.objects.whole(0).value:
            # As in `i-- > 0`. What it wraps to differs between targets, which matters only if it is read.
            self.objects.store(place, Typed(SIZE, self.arithmetic.undefined("it wraps, and targets differ in how")))
            return old
        new = self.objects.store(place, binary(self.objects, symbol[-1], old, self.objects.whole(1)))
        return old if symbol[0] == "p" else new

    def _BinaryOp(self, node: Syntax) -> Typed:
        if node.op == "/" and all(getattr(each, "op", "") == "sizeof" for each in (node.left, node.right)):
            pairs = list(zip(self._sizes(node.left), self._sizes(node.right), strict=True))
            if all(part for _, part in pairs):
                return self._on_every_target([whole // part for whole, part in pairs])
        if node.op not in ("&&", "||"):
            return binary(self.objects, node.op, *self.unordered([node.left, node.right], self.value))
        if self._is_dry:
            return Typed(INT, VOID)
        first, depth, stops = self.condition(node.left), len(self.paths.regions), self.objects.truth(node.op == "||")
        result = self.paths.cell(stops)
        if self.paths.narrow(first if node.op == "&&" else self.paths.negated(first)):
            self.paths.write(result, second := self.condition(node.right))
            self.paths.rejoin(depth)
            if size(result.value) > 2 * (size(first) + size(second)) + 64:
                parts = [self.decisions.flat(second), stops][:: 1 if node.op == "&&" else -1]
                return Typed(INT, self.arithmetic.choose(self.decisions.flat(first), *parts))
        return Typed(INT, result.value)

    def _TernaryOp(self, node: Syntax) -> Typed:
        first, second = (
            Pointer(each.element) if isinstance(each, types.Array) else each
            for each in map(self.type_of, (node.iftrue, node.iffalse))
        )
        type = second if isinstance(second, Pointer) and second.target else first
        if isinstance(first, Scalar) and isinstance(second, Scalar):
            type = types.common(first, second)
        if self._is_dry:
            return Typed(type, VOID)
        result = self.objects.allocate(type)
        self.paths.branch(
            self.condition(node.cond),
            lambda: self.objects.store(result, self.value(node.iftrue)),
            lambda: self.objects.store(result, self.value(node.iffalse)),
        )
        return self.objects.load(result)

    def _Assignment(self, node: Syntax) -> Typed:
        def operand(part: Syntax) -> tuple[Lvalue, Typed | None] | Typed:
            if part is node.rvalue:
                return self.value(part)
            place = self.place(part)
            return place, None if node.op == "=" else self.objects.load(place)

        start = len(self.written)
        (place, old), new = self.unordered([node.lvalue, node.rvalue], operand)
        if any(self.objects.overlap(place, each) for each in self.written[start:]):
            raise InputError("C leaves open in which order this sets a variable twice; split the statement")
        self.written.append(place)
        return self.objects.store(place, new if old is None else binary(self.objects, node.op[:-1], old, new))

    def _FuncCall(self, node: Syntax) -> Typed:
        if not isinstance(node.name, c_ast.ID) or node.name.name in self.scope:
            raise unsupported("a call through a pointer")
        name, nodes = node.name.name, node.args.exprs if node.args else []
        if name in self.functions and self._is_dry:
            return Typed(self.result_type(self.functions[name]), VOID)
        if name in self.functions:
            return self.call(self.functions[name], self.unordered(nodes, self.value))
        if name == "assert" and len(nodes) == 1:
            fails = self.arithmetic.undefined("the assertion fails")
            self.paths.checked(self.decisions.select(self.condition(nodes[0]), self.paths.true, fails))
            return Typed(None, VOID)
        if name not in FUNCTIONS:
            raise unsupported(
                f"the function {shorten(name)}", "define it in this file, or use one that the manual lists"
            )
        function, arguments = FUNCTIONS[name], self.unordered(nodes, self.value)
        if len(arguments) != function.arity:
            raise InputError(f"{name} takes {function.arity} arguments, and gets {len(arguments)}")
        type = function.type or scalar(arguments[0])
        if not (function.type or type.is_float):
            raise InputError(f"{name} needs a float or a double")
        operands = [self.objects.convert(each, type).value for each in arguments]
        return self.objects.operate(lambda *it: function.emit(self.arithmetic, type, *it), function.result, *operands)

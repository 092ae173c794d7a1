"""Names, the types that declarations give them, and initialisers."""

from __future__ import annotations

from abc import abstractmethod
from collections import ChainMap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pycparser import c_ast

from envelope_cli.errors import InputError
from envelope_cli.formula.c import types
from envelope_cli.formula.c.arithmetic import number
from envelope_cli.formula.c.limits import MAX_ELEMENTS, MAX_STEPS, Work, unsupported
from envelope_cli.formula.c.objects import Lvalue, Objects, Typed
from envelope_cli.formula.c.operators import integer
from envelope_cli.formula.c.paths import UNSET, cells
from envelope_cli.formula.c.syntax import Syntax, Unit
from envelope_cli.formula.c.types import INT, Array, Pointer, Struct, Type
from envelope_cli.formula.wording import shorten


class Alias(NamedTuple):
    """What a `typedef` or a tag names."""

    type: Type
    is_const: bool = False


class Refused(NamedTuple):
    """A name that is an error to use. A file may hold such things beside the function."""

    error: InputError


class Declarations:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.work = Work(
            MAX_STEPS, f"with its loops written out, the function is past the limit of {MAX_STEPS:,} steps"
        )
        self.objects = Objects(self.work)
        self.arithmetic, self.decisions, self.paths = (
            self.objects.arithmetic,
            self.objects.decisions,
            self.objects.paths,
        )
        self.scope: ChainMap[str, Any] = ChainMap()  # a tag is under "struct name" or "enum name"
        self._definitions: dict[Syntax, Type] = {}
        self._statics: dict[Syntax, Lvalue] = {}

    @abstractmethod
    def value(self, node: Syntax) -> Typed: ...

    @abstractmethod
    def type_of(self, node: Syntax) -> Type: ...

    def lookup(self, name: str) -> Any:
        if (found := self.scope.get(name)) is None:
            raise InputError(f"{shorten(name)} is not declared; define it, or include its header")
        if isinstance(found, Refused):
            raise found.error
        return found

    def constant(self, node: Syntax) -> int:
        integer(given := self.value(node))
        if (found := number(given.value)) is None:
            raise InputError("a constant is needed here")
        return found.numerator

    def type(self, node: Syntax) -> Type:
        match node:
            case c_ast.TypeDecl() | c_ast.Typename():
                if "volatile" in (node.quals or ()):
                    raise unsupported("volatile", "such a value can change at any time, so pass it as a parameter")
                return self.type(node.type)
            case c_ast.IdentifierType():
                if isinstance(self.scope.get(node.names[0]), Alias | Refused):
                    alias: Alias = self.lookup(node.names[0])
                    return alias.type
                return types.named(node.names)
            case c_ast.PtrDecl():
                return Pointer(self.type(node.type))
            case c_ast.ArrayDecl():
                if (length := node.dim and self.constant(node.dim)) is not None and not 0 < length <= MAX_ELEMENTS:
                    raise InputError(f"an array has from 1 to {MAX_ELEMENTS:,} elements")
                return Array(self.type(node.type), length)
            case c_ast.Struct() | c_ast.Enum():
                return self._tagged(node)
        names = {"FuncDecl": "a pointer to a function", "Union": "a union"}
        raise unsupported(names.get(type(node).__name__, type(node).__name__))

    def _tagged(self, node: Syntax) -> Type:
        """Several declarators may share one definition."""
        is_enum = isinstance(node, c_ast.Enum)
        tag = f"{'enum' if is_enum else 'struct'} {node.name}"
        if (node.values if is_enum else node.decls) is None:
            if not is_enum and tag not in self.scope:
                self.scope[tag] = Alias(Struct({}))
            alias: Alias = self.lookup(tag)
            return alias.type
        if is_enum:
            value, least = -1, 0
            for each in node.values.enumerators:
                value = value + 1 if each.value is None else self.constant(each.value)
                if not -(1 << 31) <= value < 1 << 31:
                    raise InputError(f"{shorten(each.name)} is outside the range of int")
                self.scope[each.name], least = self.objects.whole(value), min(least, value)
            self._definitions[node] = INT if least else types.ENUMERATION
        elif node not in self._definitions:
            earlier = self.scope.maps[0].get(tag) if node.name else None
            struct = earlier.type if isinstance(earlier, Alias) else Struct({})
            assert isinstance(struct, Struct)
            self.scope[tag] = Alias(struct)
            if any(not isinstance(each, c_ast.Decl) or each.bitsize or not each.name for each in node.decls):
                raise unsupported("a bit-field or a member without a name")
            fields = {each.name: self.type(each.type) for each in node.decls}
            if struct.fields or not all(0 < types.count(each) <= MAX_ELEMENTS for each in fields.values()):
                raise InputError("this struct is defined twice, or has a member without a size")
            struct.fields.update(fields)
            self._definitions[node] = struct
        self.scope[tag] = Alias(self._definitions[node])
        return self._definitions[node]

    def is_const(self, node: Syntax) -> bool:
        while isinstance(node, c_ast.ArrayDecl):
            node = node.type
        alias = self.scope.get(node.type.names[0]) if isinstance(node.type, c_ast.IdentifierType) else None
        return "const" in node.quals or (isinstance(node, c_ast.TypeDecl) and getattr(alias, "is_const", False))

    def declare(self, node: Syntax, *, is_global: bool = False) -> None:
        if isinstance(node, c_ast.Typedef):
            if not is_global or node.name not in types.SCALARS:
                self.scope[node.name] = Alias(self.type(node.type), self.is_const(node.type))
            elif self.type(node.type) is not types.SCALARS[node.name]:
                raise InputError(f"{node.name} is not the standard type here; include <stdint.h> instead")
        elif node.name is None:
            self.type(node.type)
        elif isinstance(node.type, c_ast.FuncDecl):
            pass
        elif "extern" in node.storage and node.init is None:
            if not (is_global and node.name in self.scope):
                raise unsupported(f"the extern variable {shorten(node.name)}", "define it as const in this file")
        elif is_global or "static" in node.storage:
            self.scope[node.name] = self._statics[node] = self._statics.get(node) or self._static(node)
        else:
            self.new_object(node.type, node.init, node.name)

    def _static(self, node: Syntax) -> Lvalue:
        state = (
            f"{shorten(node.name)} is a static or global variable, and so holds state; a model must be a pure function"
        )
        is_fixed = self.is_const(node.type) or ("static" in node.storage and self._is_only_read(node))
        if not is_fixed:
            raise InputError(f"{state}: declare it const, or make it a parameter")
        if node.init is None:
            raise InputError(f"{shorten(node.name)} has no initialiser; give its value where it is declared")
        place = self.new_object(node.type, node.init, node.name)
        for cell in cells(place.address.block):
            cell.refusal = state
        return place

    def _is_only_read(self, declaration: Syntax) -> bool:
        """Whether each mention of a number, or of an array of numbers, anywhere in the file only reads one."""
        type, depth = self.type(declaration.type), 0
        while isinstance(type, Array):
            type, depth = type.element, depth + 1
        return isinstance(type, types.Scalar) and self.unit.least_depth_read.get(declaration.name, depth) >= depth

    def new_object(self, declarator: Syntax, initialiser: Syntax, name: str = "") -> Lvalue:
        type = self.type(declarator)
        writes: list[tuple[tuple[int, ...], Syntax]] = []
        if isinstance(initialiser, c_ast.InitList):
            length = self._braced(type, initialiser, (), writes)
            type = Array(type.element, length) if isinstance(type, Array) and type.length is None else type
        elif initialiser is not None:
            if isinstance(type, Array):
                raise unsupported("a string")
            writes.append(((), initialiser))
        place = self.objects.allocate(type)
        if name:
            self.scope[name] = place
        values = self.unordered([node for _, node in writes], self.value)
        for (path, _), value in zip(writes, values, strict=True):
            part = place
            for position in path:
                part = self.objects.part(part, position)
            self.objects.store(part, value)
        if isinstance(initialiser, c_ast.InitList):
            self._zero(place.type, place.address.block[0])
        return place

    def _zero(self, type: Type, stored: Any) -> None:
        if isinstance(type, Array | Struct):
            parts = [type.element] * len(stored) if isinstance(type, Array) else type.fields.values()
            for part, inner in zip(parts, stored, strict=True):
                self._zero(part, inner)
        elif stored.value is UNSET:
            stored.value = self.objects.convert(self.objects.whole(0), type).value

    def _braced(self, type: Type, node: Syntax, path: tuple[int, ...], writes: list[Any]) -> int:
        """Find the part of the object that each initialiser sets (ISO C, 6.7.8). Gives an array's least length."""
        if not isinstance(type, Array | Struct):
            writes += [(path, each) for each in node.exprs[:1]]
            return 1
        cursor: list[tuple[Array | Struct, int]] = [(type, 0)]
        length, start, is_designated = 0, len(writes), False
        for item in node.exprs:
            self.work.spend()
            if isinstance(item, c_ast.NamedInitializer):
                cursor, item, is_designated = self._designated(type, item.name), item.expr, True
            if _is_past(*cursor[0]):
                raise self.unit.located(InputError("there are more initialisers than elements"), item)
            length = max(length, cursor[0][1] + 1)
            while isinstance(inner := _part(*cursor[-1]), Array | Struct) and not isinstance(item, c_ast.InitList):
                if isinstance(inner, Struct) and self.type_of(item) is inner:
                    break
                cursor.append((inner, 0))
            target = (*path, *(position for _, position in cursor))
            if isinstance(item, c_ast.InitList):
                if is_designated and any(earlier[: len(target)] == target for earlier, _ in writes[start:]):
                    raise unsupported("a second initialiser for one element")
                self.work.spend((len(writes) - start) // 16 * is_designated)
                self._braced(inner, item, target, writes)
            else:
                writes.append((target, item))
            while True:
                outer, position = cursor.pop()
                if not cursor or not _is_past(outer, position + 1):
                    cursor.append((outer, position + 1))
                    break
        return length

    def _designated(self, type: Type, designators: Sequence[Syntax]) -> list[tuple[Array | Struct, int]]:
        cursor: list[tuple[Array | Struct, int]] = []
        for each in designators:
            if isinstance(type, Struct) and isinstance(each, c_ast.ID):
                cursor.append((type, member(type, each.name)))
            elif isinstance(type, Array):
                cursor.append((type, self.constant(each.expr if type_name(each) == "ArrayDesignator" else each)))
            if not isinstance(type, Array | Struct) or not cursor or cursor[-1][1] < 0 or _is_past(*cursor[-1]):
                raise InputError("this designator names no part of the object")
            type = _part(*cursor[-1])
        return cursor

    def unordered(self, nodes: Sequence[Syntax], evaluate: Callable[[Syntax], Any]) -> list[Any]:
        """Evaluate operands whose order C leaves open. None may write what another reads or writes."""
        if len(nodes) < 2 or not any(map(self.unit.may_write, nodes)):
            return [evaluate(each) for each in nodes]
        outer, results, start = self.objects.accesses, [], next(self.paths.clock)
        earlier: dict[Any, bool] = {}
        for node in nodes:
            accesses: list[tuple[Any, bool]] = []
            self.objects.accesses = accesses
            results.append(evaluate(node))
            accesses = [(cell, wrote) for cell, wrote in accesses if cell.born < start]
            self.work.spend(len(accesses) // 8)
            if any(cell in earlier and (wrote or earlier[cell]) for cell, wrote in accesses):
                raise InputError("C leaves open in which order this changes and uses a variable; split the statement")
            for cell, wrote in accesses:
                earlier[cell] = wrote or earlier.get(cell, False)
        if outer is not None:
            outer += earlier.items()
        self.objects.accesses = outer
        return results


def type_name(node: Syntax) -> str:
    return type(node).__name__


def member(type: Type, name: str) -> int:
    if not isinstance(type, Struct) or name not in type.fields:
        raise InputError(f"this has no member {shorten(name)}")
    return list(type.fields).index(name)


def _part(type: Array | Struct, position: int) -> Type:
    return type.element if isinstance(type, Array) else list(type.fields.values())[position]


def _is_past(type: Array | Struct, position: int) -> bool:
    return position >= (types.length(type) or (MAX_ELEMENTS if isinstance(type, Array) else 0))

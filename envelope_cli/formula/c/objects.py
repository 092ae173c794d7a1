"""Objects and pointers: allocation, reading, writing, indexing and conversion."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from envelope_cli.errors import InputError
from envelope_cli.formula.c import types
from envelope_cli.formula.c.arithmetic import WIDE, Arithmetic, number
from envelope_cli.formula.c.decisions import VOID, Decisions, Split, Value
from envelope_cli.formula.c.limits import MAX_ELEMENTS, Work, unsupported
from envelope_cli.formula.c.paths import NULL, UNSET, Address, Cell, Paths, cells
from envelope_cli.formula.c.types import Array, Pointer, Scalar, Struct, Type
from envelope_cli.formula.program.instructions import Instruction


class Typed(NamedTuple):
    """The value of a struct is the address of a copy."""

    type: Type
    value: Value


class Lvalue(NamedTuple):
    type: Type
    address: Value


class Objects:
    def __init__(self, work: Work) -> None:
        self.work, self.arithmetic = work, Arithmetic(work)
        self.decisions = Decisions(self.arithmetic)
        self.paths = Paths(self.decisions)
        self.accesses: list[tuple[Cell, bool]] | None = None  # if they are watched: each, and whether it wrote
        self._elements = Work(MAX_ELEMENTS, f"the arrays are past the limit of {MAX_ELEMENTS:,} elements")

    def allocate(self, type: Type) -> Lvalue:
        def built(type: Type) -> Any:
            if isinstance(type, Array):
                return [built(type.element) for _ in range(type.length or 0)]
            return [built(each) for each in type.fields.values()] if isinstance(type, Struct) else self.paths.cell()

        if isinstance(type, Array | Struct):
            if not (count := types.count(type)):
                raise InputError("this needs a size")
            self._elements.spend(count)
        return Lvalue(type, Address([built(type)]))

    def at(self, address: Value, use: Callable[[Any], Value]) -> Value:
        """`use` of the object there, which must exist."""

        if type(address) is Address and 0 <= address.index < len(address.block):
            return use(address.block[address.index])

        def visit(leaf: Address) -> Value:
            if 0 <= leaf.index < len(leaf.block):
                return use(leaf.block[leaf.index])
            return self._outside(leaf, leaf.index)

        found = self.decisions.each(visit, address)
        if type(found) is Split and type(self.decisions.resolved(address)) is Split:
            found.is_table = True
        return found

    def _outside(self, address: Address, index: int) -> Instruction:
        length = len(address.block)
        side = "is negative" if index < 0 else f"is past the end of an array of {length}"
        return self.arithmetic.undefined(f"its index {side}" if length else "its pointer is null")

    def _read(self, cell: Cell) -> Value:
        if self.accesses is not None:
            self.accesses.append((cell, False))
        return cell.value

    def load(self, place: Lvalue) -> Typed:
        type, address = place
        if isinstance(type, Array):
            return Typed(Pointer(type.element), self.paths.checked(self.at(address, Address)))
        if isinstance(type, Struct):
            self.copy(copy := self.allocate(type), place)
            return Typed(*copy)
        value = self.paths.checked(self.at(address, self._read))
        return Typed(type, value if isinstance(type, Scalar) and type.is_float else self.paths.trimmed(value))

    def part(self, place: Lvalue, position: int) -> Lvalue:
        """A member of a struct, or an element of an array."""
        type = place.type
        if isinstance(type, Array):
            return Lvalue(type.element, self.paths.checked(self.at(place.address, lambda it: Address(it, position))))
        assert isinstance(type, Struct)
        member = self.at(place.address, lambda it: Address(it, position, position))
        return Lvalue(list(type.fields.values())[position], self.paths.checked(member))

    def copy(self, target: Lvalue, source: Lvalue) -> None:
        """A member that is not set is copied as that."""
        if isinstance(type := target.type, Array | Struct):
            for position in range(types.length(type)):
                self.copy(self.part(target, position), self.part(source, position))
        else:
            self._write(target.address, self.at(source.address, self._read))

    def store(self, place: Lvalue, given: Typed) -> Typed:
        if isinstance(place.type, Array):
            raise InputError("an array cannot be assigned")
        result = self.convert(given, place.type)
        if isinstance(place.type, Struct):
            self.copy(place, Lvalue(*result))
        else:
            self._write(place.address, result.value)
        return result

    def _write(self, address: Value, value: Value) -> None:
        self.work.spend()
        targets: dict[Cell, None] = {}
        found = self.paths.checked(self.at(address, lambda cell: targets.setdefault(cell) or Address([cell])))
        for cell in targets:
            if self.accesses is not None:
                self.accesses.append((cell, True))
            if type(found) is not Split:
                self.paths.write(cell, value)
                continue
            is_target = self.decisions.each(lambda it, cell=cell: self.truth(it.block[0] is cell), found)
            if self.paths.is_possible(is_target := self.paths.condition(is_target)):
                self.paths.write(cell, self.decisions.select(is_target, value, cell.value))

    def overlap(self, first: Lvalue, second: Lvalue) -> bool:
        """Whether the two may have a cell in common."""
        found: list[set[Cell]] = [set(), set()]
        for place, reached in zip((first, second), found, strict=True):
            self.at(place.address, lambda stored, reached=reached: reached.update(cells(stored)) or VOID)  # type: ignore[misc]
        return not found[0].isdisjoint(found[1])

    def truth(self, holds: bool) -> Instruction:
        return self.arithmetic.true if holds else self.arithmetic.false

    def release(self, place: Lvalue) -> None:
        for cell in cells(place.address.block):
            cell.value, cell.refusal = UNSET, "this writes to a variable whose block has ended"

    def split_on(self, whole: Instruction, low: int, high: int, at: Callable[[int], Value]) -> Value:
        """`at` of the integer's value. All that is below `low` counts as `low - 1`, and likewise above."""
        if (known := number(whole)) is not None:
            return at(known.numerator)
        least, most = (min(max(end, low - 1), high + 1) for end in self.arithmetic.span(whole))
        return self.decisions.enumerated(whole, least, most, at)

    def split_within(self, whole: Instruction, low: int, high: int, at: Callable[[int], Value]) -> Value:
        """As `split_on`, where a value outside is undefined. A real one must then be a whole step outside, since
        `n > 0` holds between the whole inputs 0 and 1, and guards the index `n - 1`.
        """
        if number(whole) is not None or self.arithmetic.span(whole)[0] >= low:
            return self.split_on(whole, low, high, at)
        most = max(min(self.arithmetic.span(whole)[1], high + 1), low)
        is_below = self.decisions.compare("<=", whole, self.arithmetic.constant(low - 1, WIDE))
        return self.decisions.fork(
            is_below, lambda: at(low - 1), lambda: self.decisions.enumerated(whole, low, most, at)
        )

    def moved(self, pointer: Value, count: Value, sign: int = 1) -> Value:
        """A pointer stays within its array, or just past the end."""

        def move(address: Address, by: Instruction) -> Value:
            def at(steps: int) -> Value:
                index = address.index + sign * steps
                if address.member is not None and index != address.member:
                    return self.arithmetic.undefined("it leaves a member of a struct")
                if 0 <= index <= len(address.block):
                    return Address(address.block, index, address.member)
                return self._outside(address, index)

            low, high = sorted((-sign * address.index, sign * (len(address.block) - address.index)))
            return self.split_within(by, low, high, at)

        return self.paths.checked(self.decisions.each(move, pointer, count))

    def convert(self, given: Typed, type: Type) -> Typed:
        source, value = given
        if source == type or type is None:
            return Typed(type, value)
        if isinstance(type, Scalar) and isinstance(source, Scalar):
            if not (type.is_float or source.is_float) and type.rank and types.includes(type, source):
                return Typed(type, value)
            if type is types.TRUTH:
                return Typed(type, self.paths.condition(value))
            return self.operate(lambda leaf: self.arithmetic.convert(leaf, type), type, value)
        is_null = value is VOID or value == NULL or number(value) == 0
        if isinstance(type, Pointer) and is_null:
            return Typed(type, VOID if value is VOID else NULL)
        if isinstance(type, Pointer) and isinstance(source, Pointer):
            if isinstance(type.target, Array) and isinstance(source.target, Array) and type.target.length is None:
                return self.convert(Typed(Pointer(Array(source.target.element, None)), value), type)
            raise unsupported("a conversion between pointers to different types")
        if type is types.TRUTH and isinstance(source, Pointer):
            return Typed(type, self.paths.condition(value))
        raise InputError("this value cannot be converted to the type that is needed here")

    def operate(self, operation: Callable[..., Value], type: Scalar, *operands: Value, symbol: str = "") -> Typed:
        is_whole = not type.is_float
        value = self.decisions.apply(
            operation, operands, keeps=is_whole, grows=is_whole or symbol == "*", is_sum=symbol == "+"
        )
        return Typed(type, self.paths.checked(value, is_new=is_whole))

    def whole(self, value: int, type: Scalar = types.INT) -> Typed:
        return Typed(type, self.arithmetic.constant(value, WIDE))

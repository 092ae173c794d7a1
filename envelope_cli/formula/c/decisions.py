"""Values that depend on branches, as decision trees.

An index that a search finds is a tree with a constant at each leaf. An operation on trees is done at each leaf, so each
cell of a table gets its own formula. A path that contradicts itself is left out. All of this keeps the value, both as
computed and in real arithmetic, so it matters for speed alone which trees are kept and which become instructions.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from math import floor, inf, trunc
from typing import Any, NamedTuple, TypeAlias

from envelope_cli.expr.term import ANY, RELATIONS
from envelope_cli.formula.c.arithmetic import WIDE, Arithmetic, is_undefined, number
from envelope_cli.formula.c.limits import unsupported
from envelope_cli.formula.program import operations as ops
from envelope_cli.formula.program.formats import BOOL
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.run import run_cache

Value: TypeAlias = Any  # a `Split`, or a leaf: an `Instruction` or a `paths.Address`
# A leaf that does not matter: its path is not taken, or has already met something undefined.
VOID = Instruction(ops.Undefined("it follows something undefined"), (), BOOL)
MAX_LEAVES = 4096  # of a tree that combines unrelated ones
MAX_CLAMP = 4  # the leaves of an integer's tree that is kept though they vary, as a clamped index's do
MAX_AGE = 8  # a tree that goes through more operations on its own becomes an instruction
_FLOOR = ops.Call("floor")


@dataclass(eq=False, slots=True)
class Split:
    test: Instruction
    then: Value
    otherwise: Value
    size: int  # its leaves
    has_gap: bool  # a leaf is undefined
    is_table: bool  # its leaves are constants or addresses, or were computed from such a tree
    age: int = 0  # the operations since the last one that combined it with a related tree
    flat: Instruction | None = None  # the same value as one instruction


class _Bounds(NamedTuple):
    """An end is a number, and the side of it on which it lies by an infinitesimal."""

    low: tuple[Fraction | float, int]
    high: tuple[Fraction | float, int]
    may_be_nan: bool


class _Exit(NamedTuple):
    test: Instruction
    leaves_if: bool
    leaf: Value


def size(value: Value) -> int:
    return value.size if type(value) is Split else 1


def age(value: Value) -> int:
    return value.age if type(value) is Split else 0


def first_leaf(value: Value) -> Value:
    while type(value) is Split:
        value = value.otherwise if value.then is VOID else value.then
    return value


def has_gap(value: Value) -> bool:
    return value.has_gap if type(value) is Split else value is not VOID and is_undefined(value)


def is_table(value: Value) -> bool:
    if type(value) is Split:
        return value.is_table
    return type(value) is not Instruction or type(value.operation) in (ops.Constant, ops.Undefined)


@run_cache(1 << 16)
def _threshold(test: Instruction) -> tuple[Instruction, frozenset[int], Fraction | float] | None:
    if type(test.operation) is not ops.Compare or (limit := number(test.operands[1])) is None:
        return None
    quick = float(limit) if test.operands[1].format.kind == "float" else limit.numerator
    return test.operands[0], RELATIONS[test.operation.relation], quick


@cache
def _outcome(signs: frozenset[int], below: bool, equal: bool, above: bool, may_be_nan: bool) -> bool | None:
    """Of a test for these signs, from which of them are possible."""
    found = {sign in signs for sign, can in ((-1, below), (0, equal), (1, above)) if can}
    if may_be_nan:
        found.add(signs == {-1, 1})
    return found.pop() if len(found) == 1 else None


class Decisions:
    """Holds what is known on the present path. Each result is right where that holds."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        self.arithmetic, self.work = arithmetic, arithmetic.work
        self._outcomes: dict[Instruction, bool] = {}
        self.indexes_by_float = False
        self._bounds: dict[Instruction, _Bounds] = {}
        self.assumed: list[tuple[Instruction, Instruction | None, _Bounds | None]] = []  # with what to restore

    def _bounds_of(self, value: Instruction) -> _Bounds:
        if found := self._bounds.get(value):
            return found
        low, high = (-inf, inf) if value.format.kind == "float" else self.arithmetic.span(value)
        return _Bounds((low, 0), (high, 0), self.arithmetic.may_be_nan(value))

    def outcome(self, test: Instruction) -> bool | None:
        if (known := self._outcomes.get(test)) is not None or (threshold := _threshold(test)) is None:
            return known
        subject, signs, limit = threshold
        (low, high, may_be_nan), at = self._bounds_of(subject), (limit, 0)
        return _outcome(signs, low < at, low <= at <= high, high > at, may_be_nan)

    def assume(self, test: Instruction, truth: bool) -> None:
        """The test must be open."""
        self._outcomes[test] = truth
        if (threshold := _threshold(test)) is None:
            self.assumed.append((test, None, None))
            return
        subject, signs, limit = threshold
        self.assumed.append((test, subject, self._bounds.get(subject)))
        (low, high, may_be_nan), left = self._bounds_of(subject), signs if truth else ANY - signs
        low = low if -1 in left else max(low, (limit, 0 if 0 in left else 1))
        high = high if 1 in left else min(high, (limit, 0 if 0 in left else -1))
        self._bounds[subject] = _Bounds(low, high, may_be_nan and truth == (signs == {-1, 1}))

    def forget(self, keep: int) -> None:
        while len(self.assumed) > keep:
            test, subject, bounds = self.assumed.pop()
            del self._outcomes[test]
            if subject and bounds:
                self._bounds[subject] = bounds
            elif subject:
                del self._bounds[subject]

    def resolved(self, value: Value) -> Value:
        """Without the tests at its top whose outcome is known."""
        while type(value) is Split and (truth := self.outcome(value.test)) is not None:
            self.work.spend()
            value = value.then if truth else value.otherwise
        return value

    def fork(self, test: Instruction, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        if (known := number(test)) is not None:
            return then() if known else otherwise()
        if (truth := self.outcome(test)) is not None:
            return then() if truth else otherwise()
        self.work.spend(2)
        keep = len(self.assumed)
        self.assume(test, True)
        first = then()
        self.forget(keep)
        self.assume(test, False)
        second = otherwise()
        self.forget(keep)
        return self.split(test, first, second)

    def split(self, test: Instruction, then: Value, otherwise: Value) -> Value:
        if then is otherwise or then == otherwise:
            return then
        gap, table = has_gap(then) or has_gap(otherwise), is_table(then) and is_table(otherwise)
        return Split(test, then, otherwise, size(then) + size(otherwise), gap, table, max(age(then), age(otherwise)))

    def each(self, operation: Callable[..., Value], *operands: Value) -> Value:
        """The operation at each combination of leaves. An undefined leaf stays."""
        leaves = [self.resolved(each) for each in operands]
        for value in leaves:
            if type(value) is Split:

                def below() -> Value:
                    return self.each(operation, *leaves)

                return self.fork(value.test, below, below)
            if is_undefined(value):
                return value
        return operation(*leaves)

    def leaves(self, trees: Sequence[Value], most: int) -> int:
        """How many combinations of leaves there are. The count stops once it is above `most`."""
        trees = [self.resolved(each) for each in trees]
        test = next((each.test for each in trees if type(each) is Split), None)
        if test is None or most < 1 or any(each is VOID for each in trees):
            return 1
        self.work.spend()
        keep, found = len(self.assumed), 0
        for truth in (True, False):
            self.assume(test, truth)
            found += self.leaves(trees, most - found)
            self.forget(keep)
        return found

    def apply(
        self, operation: Callable[..., Value], operands: Sequence[Value], *, keeps: bool, grows: bool, is_sum: bool
    ) -> Value:
        """The operation, at the leaves where that pays.

        With `keeps`, the result steers the program, so it stays a tree. With `grows`, unrelated trees are combined.
        With `is_sum`, trees of constants stay terms of their own, as an ensemble needs them.
        """
        operands = [self.resolved(each) for each in operands]
        if Split not in map(type, operands):
            return self.each(operation, *operands)
        small = MAX_CLAMP if keeps else 1
        operands = [it if size(it) <= small or it.is_table else self.flat(it) for it in operands]
        trees = [each for each in operands if type(each) is Split]
        sizes, has_table = [each.size for each in trees], any(each.is_table for each in trees)
        most = max(sum(sizes), MAX_LEAVES * grows)
        count = self.leaves(operands, most) if len(trees) > 1 else sum(sizes)
        are_terms = is_sum and all(self.arithmetic.real(first_leaf(each)) is not None for each in operands)
        is_related = len(trees) > 1 and 4 * count <= 5 * max(sizes) and not are_terms
        older = 0 if is_related or keeps else 1 + max(map(age, operands))
        if count > min(most, 8 * MAX_LEAVES) or older > MAX_AGE:
            return self.each(operation, *map(self.flat, operands))
        pins = self.indexes_by_float and trees
        result = self.each((lambda *it: operation(*map(self._pinned, it))) if pins else operation, *operands)
        if type(result) is Split:
            result.is_table, result.age = result.is_table or has_table, older
            if older and type(whole := self.each(operation, *map(self.flat, operands))) is Instruction:
                result.flat = whole
        return result

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        """The condition is a tree of the two truth values."""
        condition, then, otherwise = self.resolved(condition), self.resolved(then), self.resolved(otherwise)
        if then is otherwise or type(condition) is not Split:
            return then if condition is self.arithmetic.true else otherwise
        return self.fork(
            condition.test,
            lambda: self.select(condition.then, then, otherwise),
            lambda: self.select(condition.otherwise, then, otherwise),
        )

    def decided(self, test: Instruction) -> Value:
        """A truth value as a tree."""
        return self.fork(test, lambda: self.arithmetic.true, lambda: self.arithmetic.false)

    def flat(self, value: Value) -> Instruction:
        if type(value) is Instruction:
            return value
        if type(value) is not Split:
            raise unsupported("a pointer in this place")
        if value.flat is None:
            exits, last = self._chain(value)
            value.flat = self._balanced(exits, self.flat(last))
        return value.flat

    def _chain(self, node: Split) -> tuple[list[_Exit], Value]:
        """The tests down the longer side, as long as leaving at one implies leaving at the next, and what follows.

        That is a linear search, and a binary one over the same tests gives the same leaf.
        """
        exits: list[_Exit] = []
        afresh = Decisions(self.arithmetic)
        while type(node) is Split:
            leaves_if = size(node.then) < size(node.otherwise) or (
                size(node) == 2 and afresh.outcome(node.test) is True
            )
            if exits and (node.flat or afresh.outcome(node.test) is not leaves_if):
                break
            afresh.forget(0)
            afresh.assume(node.test, leaves_if)
            leaf, rest = (node.then, node.otherwise) if leaves_if else (node.otherwise, node.then)
            exits.append(_Exit(node.test, leaves_if, leaf))
            node = rest
        return exits, node

    def _balanced(self, exits: Sequence[_Exit], last: Instruction) -> Instruction:
        if not exits:
            return last
        middle = len(exits) // 2 if len(exits) > 4 else 0
        test, leaves_if, leaf = exits[middle]
        left, stayed = self._balanced(exits[:middle], self.flat(leaf)), self._balanced(exits[middle + 1 :], last)
        if VOID in (left, stayed):
            return stayed if left is VOID else left
        parts = (test, left, stayed) if leaves_if else (test, stayed, left)
        return self.arithmetic.extreme(*parts) or self.arithmetic.choose(*parts)

    def _whole_range(self, value: Instruction) -> tuple[float, float]:
        """Bounds on this path of a whole number that was cut from a float."""
        operation, operands = value.operation, value.operands
        if (known := number(value)) is not None:
            return known.numerator, known.numerator
        if isinstance(operation, ops.Call) and operation.function in ("min", "max") and value.format.kind == "integer":
            low, high = map(min if operation.function == "min" else max, *map(self._whole_range, operands))
            return low, high
        if type(operation) is ops.Cast and operands[0].format.kind == "integer":
            return self._whole_range(operands[0])
        if type(operation) is ops.Choose and (truth := self.outcome(operands[0])) is not None:
            return self._whole_range(operands[2 - truth])
        cuts = type(operation) is ops.Cast and operands[0].format.kind == "float"
        if cuts and operands[0].operation == _FLOOR:
            return self._whole_range(operands[0])
        if (cuts or operation == _FLOOR) and (bounds := self._bounds.get(operands[0])):
            whole: Callable[[Fraction], int] = trunc if cuts else floor
            low, high = (
                whole(Fraction(end) + Fraction(side, 1 << 1100)) if end not in (-inf, inf) else float(end)
                for end, side in bounds[:2]
            )
            return (low, high) if cuts or not bounds.may_be_nan else (-inf, inf)
        return -inf, inf

    def _pinned(self, value: Instruction, depth: int = 4) -> Instruction:
        """With a constant for an index that this path fixes, as in the fraction `position - index`."""
        if value.format.kind != "float" or not depth or not value.operands:
            return value
        is_converted = type(value.operation) is ops.Cast and value.operands[0].format.kind == "integer"
        if is_converted or value.operation == _FLOOR:
            low, high = self._whole_range(value.operands[0] if is_converted else value)
            is_exact = low == high and abs(low) < 1 << 24
            return self.arithmetic.constant(int(low), value.format) if is_exact else value
        if not isinstance(value.operation, ops.Sum | ops.Product):
            return value
        return self.arithmetic.emit(
            value.operation, value.format, *[self._pinned(it, depth - 1) for it in value.operands]
        )

    def enumerated(self, whole: Instruction, low: int, high: int, at: Callable[[int], Value]) -> Value:
        """A balanced tree of `at(n)` for each value from `low` to `high`. Those two stand for all beyond them too."""
        if low >= high:
            return at(low)
        middle = (low + high + 1) // 2
        return self.fork(
            self.compare("<", whole, self.arithmetic.constant(middle, WIDE)),
            lambda: self.enumerated(whole, low, middle - 1, at),
            lambda: self.enumerated(whole, middle, high, at),
        )

    def compare(self, relation: str, left: Instruction, right: Instruction) -> Instruction:
        """An integer is compared with a constant through what it was computed from, so that related tests are seen.

        A conversion that may be undefined is left out, since it is checked where it is written.
        """
        arithmetic = self.arithmetic
        test = arithmetic.compare(relation, left, right)
        if (threshold := _threshold(test)) is None or not isinstance(test.operation, ops.Compare):
            return test
        (subject, _, _), relation, limit = threshold, test.operation.relation, number(test.operands[1]) or 0
        operation, operands = subject.operation, subject.operands
        if subject.format.kind != "integer":
            return test
        if operation in (ops.ADD, ops.SUBTRACT) and (step := number(operands[1])) is not None:
            moved = limit - step if operation == ops.ADD else limit + step
            return self.compare(relation, operands[0], arithmetic.constant(moved, WIDE))
        if type(operation) is ops.Cast and operands[0].format.kind == "integer":
            return self.compare(relation, operands[0], test.operands[1])
        if type(operation) is ops.Cast and operands[0].format.kind == "float" and relation not in ("==", "!="):
            limit += relation in ("<=", ">")  # the test is now `whole < limit`, or its opposite
            if -(1 << 23) < limit < 1 << 23:
                below, above = ("<", ">=") if limit > 0 else ("<=", ">")
                edge = arithmetic.constant(limit - (limit <= 0), operands[0].format)
                self.indexes_by_float, (cut,) = True, operands
                if cut.operation == _FLOOR:
                    (cut,), below, above, edge = cut.operands, "<", ">=", arithmetic.constant(limit, cut.format)
                return arithmetic.compare(below if "<" in relation else above, cut, edge)
        return test

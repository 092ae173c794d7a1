"""The operations of a program. Each gives its value in real arithmetic, and the conditions for it to be defined.

An instruction in a float format rounds its result once, unless its operation says otherwise. That rounding is no part
of the value here. A result outside an integer format is undefined.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, cast

from envelope_cli.expr.graph import ONE, ZERO, Node, const, linear, product, real_power, select, var
from envelope_cli.expr.kernel_terms import gathered
from envelope_cli.expr.term import ANY, EQ, GE, GT, NE, RELATIONS, Condition, Fact
from envelope_cli.formula.limits import Budget
from envelope_cli.formula.program.instructions import Instruction, Operation
from envelope_cli.formula.program.library import LIBRARY, truncated
from envelope_cli.formula.program.lowering import Branching, Chain, node_of
from envelope_cli.records import record

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def _fits(instruction: Instruction, value: Node) -> Iterator[Condition]:
    """That the value converts to the instruction's format."""
    if limits := instruction.format.overflows:
        for margin in (value - limits[0], limits[1] - value):
            yield instruction.needs(Fact(margin, GT), f"its value is outside the range of {instruction.format.name}")


def _integer_fits(instruction: Instruction) -> Iterable[Condition]:
    return _fits(instruction, node_of(instruction)) if instruction.format.kind == "integer" else ()


@record
class Input(Operation):
    name: str

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return var(self.name)


@record
class Constant(Operation):
    """A number exactly as the file has it: 0.1 in a formula is one tenth, and a stored float is that float."""

    number: Fraction

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return const(self.number)


@record
class Expression(Operation):
    """A term that is given as a graph. In a model it is a constant such as pi; a spec has derivatives and calls too."""

    node: Node
    needed: tuple[Condition, ...] = ()

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return self.node

    def conditions(self, instruction: Instruction) -> Iterable[Condition]:
        return self.needed


def given(node: Node, needed: Iterable[Condition] = ()) -> Instruction:
    return Instruction(Expression(node, tuple(needed)))


@record
class Undefined(Operation):
    """No value at all. As a branch of `Choose`, it leaves the program undefined where that branch is taken."""

    problem: str

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return ZERO

    def conditions(self, instruction: Instruction) -> Iterable[Condition]:
        return [Condition(Fact(ZERO, NE), (), instruction.source.text, self.problem)]


@record
class After(Operation):
    """The last operand. The others are computed first, so they must be defined, whether it uses them or not."""

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return operands[-1]


@record
class Restated(Operation):
    """The first operand, which is what runs. The second equals it in real arithmetic, and is easier to reason about."""

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return operands[1]


@record
class Sum(Chain):
    """The sum of the operands, each with its sign. More than two are added in an order that is not specified."""

    signs: tuple[int, ...]

    @property
    def weights(self) -> tuple[int, ...]:
        return self.signs

    def absorbs(self, operand: Instruction) -> bool:
        return operand.lowered is None and type(operand.operation) is Sum  # `linear` gives one form for any grouping

    def combine(self, parts: Iterable[tuple[Node, int]]) -> Node:
        return gathered(linear((sign, node) for node, sign in parts))

    def charge(self, budget: Budget, operands: Sequence[Node]) -> None:
        budget.before_sum(operands)

    def conditions(self, instruction: Instruction) -> Iterable[Condition]:
        return _integer_fits(instruction)


@record
class Product(Chain):
    """The product of the operands, where the exponent -1 divides. More than two are multiplied in any order.

    A quotient is never truncated: a division of integers is a `Cast` of a quotient in the format `real`.
    """

    exponents: tuple[int, ...]
    partial: bool = False  # it is only the beginning of a longer product, and is lowered with that

    @property
    def weights(self) -> tuple[int, ...]:
        return self.exponents

    def absorbs(self, operand: Instruction) -> bool:
        return type(operand.operation) is Product and operand.operation.partial

    def combine(self, parts: Iterable[tuple[Node, int]]) -> Node:
        return product(parts)

    def charge(self, budget: Budget, operands: Sequence[Node]) -> None:
        budget.before_product(operands)

    def conditions(self, instruction: Instruction) -> Iterator[Condition]:
        if self.exponents == (1, -1):
            yield instruction.needs(Fact(node_of(instruction.operands[1]), NE), "its divisor {1} is 0")
        yield from _integer_fits(instruction)

    def __post_init__(self) -> None:
        if self.exponents != (1, -1) and set(self.exponents) - {1}:
            raise ValueError("a product either multiplies all its operands, or divides the first by the second")


ADD, SUBTRACT, NEGATE = Sum((1, 1)), Sum((1, -1)), Sum((-1,))
MULTIPLY, DIVIDE = Product((1, 1)), Product((1, -1))


@record
class Power(Operation):
    """The first operand to the power of the second, with 0 ** 0 = 1 for a constant exponent."""

    exponent: Fraction | None  # the second operand's value if that is a rational constant; None if it varies or is none

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return real_power(*operands) if self.exponent is None else operands[0] ** self.exponent

    def conditions(self, instruction: Instruction) -> Iterator[Condition]:
        if self.exponent is not None and self.exponent.denominator == 1 and self.exponent.numerator >= 0:
            yield from _integer_fits(instruction)
            return
        base, exponent = map(node_of, instruction.operands)
        if self.exponent is None or self.exponent > 0:
            yield instruction.needs(Fact(base, GE), "its base {0} is negative")
        if self.exponent is None:
            problem = "its base {0} is 0 and its exponent is not positive"
            yield instruction.needs(Fact(exponent, GT), problem, (Fact(base, EQ),))
        elif self.exponent.denominator == 1:
            yield instruction.needs(Fact(base, NE), "its divisor {0} is 0")
        elif self.exponent < 0:
            yield instruction.needs(Fact(base, GT), "its base {0} is not positive")


@record
class Call(Operation):
    function: str  # a key of `LIBRARY`

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return LIBRARY[self.function].value(*operands)

    def conditions(self, instruction: Instruction) -> Iterator[Condition]:
        if domain := LIBRARY[self.function].domain:
            yield from (instruction.needs(*each) for each in domain(*map(node_of, instruction.operands)))
        yield from _integer_fits(instruction)


@record
class Convert(Operation):
    """A change of unit: the operand times `scale`, plus `offset`. Both are exact constants, and may hold pi."""

    scale: Node
    offset: Node = ZERO

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return operands[0] * self.scale + self.offset


@record
class Cast(Operation):
    """The operand in the instruction's format: towards 0 for an integer, and true unless it is 0 for a bool.

    It is undefined where the result would be infinite or outside an integer's range.
    """

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        kind, is_whole = instruction.format.kind, instruction.operands[0].format.kind in ("integer", "bool")
        if kind == "bool":
            return choose(facts_of(instruction.operands[0]), ONE, ZERO)
        return truncated(operands[0]) if kind == "integer" and not is_whole else operands[0]

    def conditions(self, instruction: Instruction) -> Iterable[Condition]:
        (operand,), limits = instruction.operands, instruction.format.overflows
        lowest, highest = operand.format.lowest, operand.format.highest
        if limits and lowest is not None and highest is not None and limits[0] < lowest and highest < limits[1]:
            return ()
        return _fits(instruction, node_of(operand))


@record
class Compare(Operation):
    """1 where the first operand has this relation to the second, else 0."""

    relation: str  # a key of `RELATIONS`

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return choose(facts_of(instruction), ONE, ZERO)


@record
class All(Operation):
    """1 where no operand is 0, else 0. Every operand must be defined; a short-circuit `and` or `or` is a `Choose`."""

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return choose(facts_of(instruction), ONE, ZERO)


@record
class Choose(Branching):
    """The second operand where the first is not 0, else the third. Only the one that is chosen must be defined."""

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return choose(facts_of(instruction.operands[0]), *operands[1:])

    def demands(self, instruction: Instruction) -> list[tuple[Instruction, Sequence[Fact]]]:
        condition, then, otherwise = instruction.operands
        facts = facts_of(condition)
        return [(condition, ()), (then, facts), *((otherwise, [Fact(expr, ANY - signs)]) for expr, signs in facts)]


def facts_of(condition: Instruction) -> list[Fact]:
    """Where the condition is defined, it is other than 0 exactly if all these facts hold."""
    match condition.operation:
        case Compare(relation):
            left, right = map(node_of, condition.operands)
            return [Fact(left - right, RELATIONS[relation])]
        case Cast() if condition.format.kind == "bool":
            return [_fact_of(condition.operands[0])]
        case All():
            return [_fact_of(operand) for operand in condition.operands]
    return [_fact_of(condition)]


def _fact_of(condition: Instruction) -> Fact:
    if isinstance(condition.operation, Compare):
        return facts_of(condition)[0]
    node = node_of(condition)
    if node.op == "select" and all(branch.op == "const" for branch in node.args[1:]):
        return Fact(node.args[0], frozenset(sign for sign in ANY if node.args[2 + sign] is not ZERO))
    return Fact(node, NE)


def choose(facts: Sequence[Fact], then: Node, otherwise: Node) -> Node:
    """`then` where all the facts hold."""
    for expr, signs in reversed(facts):
        then = select(expr, *(then if sign in signs else otherwise for sign in (-1, 0, 1)))
    return then


@record(eq=False)
class Dense(Operation):
    """A layer with several results, `weights @ operands + bias`. Each is summed in an order that is not specified."""

    weights: NDArray[np.floating]  # a row for each result; like the bias, finite and exactly as stored
    bias: NDArray[np.floating] | None = None

    def value(self, operands: Sequence[Node], instruction: Instruction) -> tuple[Node, ...]:
        offsets = [0] * len(self.weights) if self.bias is None else self.bias.tolist()
        return tuple(
            gathered(linear(zip(map(Fraction, row.tolist()), operands, strict=True), Fraction(offset)))
            for row, offset in zip(self.weights, offsets, strict=True)
        )


@record
class Element(Operation):
    """One result of an operation that has several."""

    index: int

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return cast(tuple[Node, ...], operands[0])[self.index]

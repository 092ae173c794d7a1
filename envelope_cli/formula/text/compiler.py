"""A syntax tree to the instructions that compute it, in the order written. Subclasses say what the names mean.

Each value is lowered as soon as it is written, so that its size is counted and a refusal can name its place.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from envelope_cli.errors import InputError
from envelope_cli.exact import constants
from envelope_cli.expr.graph import ONE, PI, Node, call
from envelope_cli.formula.limits import Budget
from envelope_cli.formula.program.formats import BOOL, REAL, Format
from envelope_cli.formula.program.instructions import Instruction, Operation
from envelope_cli.formula.program.lowering import node_of
from envelope_cli.formula.program.operations import (
    ADD,
    DIVIDE,
    MULTIPLY,
    NEGATE,
    SUBTRACT,
    After,
    All,
    Call,
    Cast,
    Choose,
    Compare,
    Constant,
    Expression,
    Power,
)
from envelope_cli.formula.source import ReadNamed
from envelope_cli.formula.text.syntax import Span, Syntax, Task, run
from envelope_cli.formula.units import multipliers
from envelope_cli.formula.units.quantity import Quantity
from envelope_cli.formula.units.rules import UnitRules, have_one_unit
from envelope_cli.formula.units.unit import PURE, DimensionError, Unit, UnitError, multiply, parse_unit

EULER = call("exp", ONE)
_CONSTANTS = {"pi": PI} | {
    f"{module}.{name}": node for module in ("np", "numpy", "math") for name, node in (("pi", PI), ("e", EULER))
}
_OPERATIONS = {"+": ADD, "-": SUBTRACT, "*": MULTIPLY, "/": DIVIDE}
_PARTIAL = {"*": replace(MULTIPLY, partial=True), "/": replace(DIVIDE, partial=True)}
_OPENED = {"sum": ("+", "-"), "product": ("*",)}  # after these, parentheses do not affect the rules of units


class Compiler(ABC):
    def __init__(self, unit_rules: UnitRules, read_named: ReadNamed) -> None:
        self.unit_rules, self.read_named = unit_rules, read_named
        self.budget = Budget()
        self.first_converted = ""  # the first term whose units needed a factor
        self.angles: list[tuple[Syntax, str, Node]] = []  # the calls of sin and its kin, with name and argument
        self.plain_units: Mapping[str, Unit] = {}  # of the inputs, if they are read as plain numbers
        self.table_units: set[str] = set()  # in tables' headings, of numbers that plain ones would not be converted to

    @abstractmethod
    def declares(self, name: str) -> bool: ...

    @abstractmethod
    def named(self, tree: Syntax) -> Task[Quantity]:
        """The value of a declared name, or the error for an unknown one."""

    @abstractmethod
    def called(self, tree: Syntax) -> Task[Quantity]:
        """The value of a `call` or `at` tree."""

    def literal_unit(self, text: str) -> Unit:
        return parse_unit(text)

    def subject(self, tree: Syntax) -> str:
        """How a message names a term that is undefined."""
        return tree.text

    def operand(self, tree: Syntax) -> str:
        """How a message names a part of that term."""
        return tree.text

    def error(self, tree: Syntax, message: str) -> InputError:
        return tree.error(message)

    def locate(self, tree: Syntax, failure: InputError) -> InputError:
        """The failure as one of this term, unless it already has a place."""
        if failure.file is not None:
            return failure
        subject = self.subject(tree)
        located = self.error(tree, f"in {subject}, {failure.message}")
        if isinstance(failure, UnitError):
            located = type(failure)(located.message, located.file, located.line)
            located.subject, located.problem = subject, failure.message
        return located

    def source(self, tree: Syntax, operands: tuple[str, ...] = ()) -> Span:
        return Span(tree.passage, tree.start, tree.end, operands)

    def emit(self, operation: Operation, tree: Syntax, *operands: Instruction, format: Format = REAL) -> Instruction:
        texts = (self.operand(tree.args[0]),) if isinstance(operation, (Call, Power)) else ()
        return Instruction(operation, operands, format, self.source(tree, texts))

    def visit(self, tree: Syntax, *, in_sum: bool = False) -> Task[Quantity]:
        """A sum that only another sum uses is lowered with that one, so a running total takes linear time."""
        try:
            quantity = yield from self._evaluate(tree)
            if not (in_sum and ADD.absorbs(quantity.value) and not quantity.bare):
                self._lower(quantity.value)
        except InputError as failure:
            raise self.locate(tree, failure) from None
        if self.unit_rules.conversions and not self.first_converted:
            self.first_converted = self.subject(tree)
        return quantity

    def _lower(self, value: Instruction) -> None:
        self.budget.built(node_of(value, self.budget))

    def visit_all(self, trees: Iterable[Syntax]) -> Task[list[Quantity]]:
        quantities = []
        for tree in trees:
            quantities.append((yield self.visit(tree)))
        return quantities

    def _evaluate(self, tree: Syntax) -> Task[Quantity]:
        match tree.kind:
            case "number":
                value = self.emit(Constant(tree.value), tree)
                if tree.unit:
                    return Quantity(value, self.literal_unit(tree.unit), literal=True)
                return Quantity(value, bare=True, multipliers=multipliers.of_number(node_of(value)))
            case "name" if tree.name in _CONSTANTS and not self.declares(tree.name):
                number = _CONSTANTS[tree.name]
                numbers = multipliers.of_number(PI if number is PI else ONE)
                return Quantity(self.emit(Expression(number), tree), bare=True, multipliers=numbers)
            case "name":
                return (yield from self.named(tree))
            case "list" | "text":
                raise self.error(tree, f"{tree.text} is no number; only a table's function takes a list or a file")
            case "sum":
                return (yield from self._sum(tree))
            case "product":
                return (yield from self._product(tree))
            case "power":
                return (yield from self._power(tree))
            case "compare" | "and" | "or" | "not":
                return Quantity(self.emit(Cast(), tree, (yield from self.condition(tree))), bare=True)
        return (yield from self.called(tree))

    def require_alike(self, trees: Sequence[Syntax], values: Sequence[Quantity]) -> None:
        """Name the first of some terms whose dimension is not that of the ones before it."""
        typed = [
            (tree, value.unit) for tree, value in zip(trees, values, strict=True) if not self.unit_rules.adapts(value)
        ]
        for (earlier, expected), (tree, unit) in pairwise(typed):
            if unit.dimension != expected.dimension:
                raise DimensionError(
                    f"the dimensions differ: {self.operand(tree)} is {unit.described}, "
                    f"but {self.operand(earlier)} is {expected.described}"
                )

    def _sum(self, tree: Syntax) -> Task[Quantity]:
        signs, operands, _ = zip(*tree.operands(_OPENED["sum"]), strict=True)
        terms: list[Quantity] = []
        for operand in operands:
            terms.append((yield self.visit(operand, in_sum=True)))
        self.require_alike(operands, terms)
        if terms[0].unit.is_temperature or not have_one_unit(terms):
            for term in terms:  # the rules of units look at them
                if term.value.lowered is None:
                    self._lower(term.value)
        return self.unit_rules.add(list(zip(signs, terms, strict=True)), self._join(tree))

    def _product(self, tree: Syntax) -> Task[Quantity]:
        factors = []
        for exponent, operand, _ in tree.operands(_OPENED["product"]):
            factors.append(((yield self.visit(operand)), exponent))
        return self.unit_rules.multiply(factors, self._join(tree))

    def _join(self, tree: Syntax) -> Callable[[list[Instruction]], Instruction]:
        return lambda operands: run(self._grouped(tree, iter(operands), is_whole=True))

    def _grouped(self, tree: Syntax, operands: Iterator[Instruction], *, is_whole: bool) -> Task[Instruction]:
        """The operands of a sum or product, joined two at a time: from the left, and as the parentheses say."""
        source, last = self.source(tree), len(tree.args) - 1
        for position, (operator, arg) in enumerate(zip(tree.operators, tree.args, strict=True)):
            is_opened = arg.kind == tree.kind and operator in _OPENED[tree.kind]
            operand = (yield self._grouped(arg, operands, is_whole=False)) if is_opened else next(operands)
            if position == 0:
                result = Instruction(NEGATE, (operand,), REAL, source) if operator == "-" else operand
            else:
                table = _OPERATIONS if tree.kind == "sum" or (is_whole and position == last) else _PARTIAL
                named = self.source(tree, ("", self.operand(arg))) if operator == "/" else source
                result = Instruction(table[operator], (result, operand), REAL, named)
        return result

    def _power(self, tree: Syntax) -> Task[Quantity]:
        base = tree.args[0]
        if base.kind == "name" and base.name == "e" and not self.declares("e"):
            exponent = yield self.visit(tree.args[1])
            argument = self.unit_rules.pure(exponent, "exponent")
            self.budget.before_power(EULER, node_of(argument))
            return Quantity(self.emit(Call("exp"), tree, argument), bare=exponent.bare)
        return self.power(tree, *(yield from self.visit_all(tree.args)))

    def power(self, tree: Syntax, base: Quantity, exponent: Quantity) -> Quantity:
        """A power whose base is the tree's first argument."""
        index, bare = self.unit_rules.pure(exponent, "exponent"), base.bare and exponent.bare
        self.budget.before_power(base.node, node_of(index))
        if (rational := _rational_exponent(node_of(index))) is None:
            return Quantity(self.emit(Power(None), tree, self.unit_rules.pure(base, "base"), index), bare=bare)
        return replace(self.rational_power(tree, base, rational, Power(rational), index), bare=bare)

    def rational_power(
        self, tree: Syntax, base: Quantity, exponent: Fraction, operation: Operation, *others: Instruction
    ) -> Quantity:
        """The operation, which takes the base and any others, raises the base to this exponent."""
        base = self.unit_rules.from_zero(base)
        is_root = exponent.denominator != 1 and not base.unit.dimension
        if is_root and any(n.denominator > 1 for _, n in multiply([(base.unit, exponent)]).symbols):
            base = Quantity(self.unit_rules.express(base, PURE))
        return self.unit_rules.multiply([(base, exponent)], lambda bases: self.emit(operation, tree, *bases, *others))

    def condition(self, tree: Syntax) -> Task[Instruction]:
        """True where each link of a comparison holds, or where any other value is not 0."""
        if tree.kind in ("and", "or", "not"):
            return (yield from self._connected(tree))
        if tree.kind != "compare":
            return self.emit(Cast(), tree, self.unit_rules.signed((yield self.visit(tree))).value, format=BOOL)
        sides = yield from self.visit_all(tree.args)
        self.require_alike(tree.args, sides)
        links = [
            self.emit(Compare(relation), tree, *self.unit_rules.compare(left, right)[:2], format=BOOL)
            for (left, right), relation in zip(pairwise(sides), tree.operators, strict=True)
        ]
        return links[0] if len(links) == 1 else self.emit(All(), tree, *links, format=BOOL)

    def _connected(self, tree: Syntax) -> Task[Instruction]:
        """As in C and Python, a part is evaluated only if those before it leave the answer open."""
        false, true = (self.emit(Constant(Fraction(value)), tree, format=BOOL) for value in (0, 1))
        parts = []
        for arg in tree.args:
            parts.append(part := (yield self.condition(arg)))
            if not _is_truth_value(part):
                raise arg.error(f"{tree.kind} needs comparisons, but {arg.text} is a value; compare it with its bound")
            self._lower(part)
        *earlier, result = parts
        for part in reversed(earlier):
            branches = (result, false) if tree.kind == "and" else (true, result)
            self._lower(result := self.emit(Choose(), tree, part, *branches, format=BOOL))
        return self.emit(Choose(), tree, result, false, true, format=BOOL) if tree.kind == "not" else result

    def where(self, tree: Syntax) -> Task[Quantity]:
        condition = yield from self.condition(tree.args[0])
        branches = yield from self.visit_all(tree.args[1:])
        self.require_alike(tree.args[1:], branches)
        values, common = self.unit_rules.align(branches)
        return replace(common, value=self.emit(Choose(), tree, condition, *values))


def _is_truth_value(condition: Instruction) -> bool:
    """Whether it is a comparison, or a name for one, and no mere number."""
    while isinstance(condition.operation, Cast | After):
        condition = condition.operands[-1]
    return condition.format is BOOL


def _rational_exponent(exponent: Node) -> Fraction | None:
    """Its value if it is a rational constant. None promises that it varies, is undefined, or is not whole."""
    if exponent.free or exponent.rational is not None:
        return exponent.rational
    try:
        if (value := constants.rational(exponent)) is not None:
            return value
        low, high = constants.bounds(exponent)
        if high // 1 < low:
            return None
    except constants.Undefined:
        return None
    except constants.Unknown:
        pass
    raise InputError("it cannot be told whether the exponent is a whole number; write the exponent as a plain number")

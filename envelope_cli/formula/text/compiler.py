"""A syntax tree to its value and the conditions under which it is defined. Subclasses say what the names mean.

The graph simplifies as it is built, so each partial operation records its condition here, as it was written.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from envelope_cli.errors import InputError
from envelope_cli.exact import constants
from envelope_cli.expr.graph import ONE, PI, ZERO, Node, call, const, real_power, select
from envelope_cli.expr.term import ANY, EQ, GE, GT, NE, RELATIONS, Condition, Fact
from envelope_cli.formula.limits import Budget
from envelope_cli.formula.text.syntax import Syntax, Task
from envelope_cli.formula.units import multipliers
from envelope_cli.formula.units.quantity import Quantity
from envelope_cli.formula.units.rules import UnitRules
from envelope_cli.formula.units.unit import PURE, DimensionError, Unit, UnitError, multiply, parse_unit

EULER = call("exp", ONE)
_CONSTANTS = {"pi": PI} | {
    f"{module}.{name}": node for module in ("np", "numpy", "math") for name, node in (("pi", PI), ("e", EULER))
}


class Compiled(NamedTuple):
    quantity: Quantity
    conditions: tuple[Condition, ...] = ()


def _settled(fact: Fact) -> bool | None:
    """The truth of a fact about a rational constant."""
    value = fact.expr.rational
    return None if value is None else (value > 0) - (value < 0) in fact.signs


def choose(facts: Sequence[Fact], then: Node, otherwise: Node) -> Node:
    """`then` where all the facts hold."""
    for expr, signs in reversed(facts):
        then = select(expr, *(then if sign in signs else otherwise for sign in (-1, 0, 1)))
    return then


class Compiler(ABC):
    def __init__(self, unit_rules: UnitRules) -> None:
        self.unit_rules = unit_rules
        self.budget = Budget()
        self.first_converted = ""  # the first term whose units needed a factor
        self.angles: list[tuple[Syntax, str, Node]] = []  # the calls of sin and its kin, with name and argument
        self._conditions: dict[tuple[Fact, tuple[Fact, ...]], Condition] = {}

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

    def require(self, fact: Fact, tree: Syntax, problem: str, guards: tuple[Fact, ...] = ()) -> None:
        if not _settled(fact):
            self.include([Condition(fact, (), self.subject(tree), problem)], guards)

    def include(self, conditions: Iterable[Condition], guards: Sequence[Fact] = ()) -> None:
        """Add conditions, which matter only where the guards hold."""
        if any(_settled(guard) is False for guard in guards):
            return
        outer = tuple(guard for guard in guards if not _settled(guard))
        for condition in conditions:
            self.budget.spend(1 + (len(outer) + len(condition.guards)) // 32)
            if (condition.fact, ()) not in self._conditions and not _settled(condition.fact):
                guarded = replace(condition, guards=(*outer, *condition.guards)) if outer else condition
                self._conditions.setdefault((guarded.fact, guarded.guards), guarded)

    def isolated(self, tree: Syntax) -> Task[Compiled]:
        """The tree's value with its own conditions, which are not added to those being gathered."""
        outer, self._conditions = self._conditions, {}
        quantity = yield self.visit(tree)
        inner, self._conditions = self._conditions, outer
        return Compiled(quantity, tuple(inner.values()))

    def visit(self, tree: Syntax) -> Task[Quantity]:
        try:
            quantity = yield from self._evaluate(tree)
            self.budget.built(quantity.node)
        except InputError as failure:
            raise self.locate(tree, failure) from None
        if self.unit_rules.conversions and not self.first_converted:
            self.first_converted = self.subject(tree)
        return quantity

    def visit_all(self, trees: Iterable[Syntax]) -> Task[list[Quantity]]:
        quantities = []
        for tree in trees:
            quantities.append((yield self.visit(tree)))
        return quantities

    def _evaluate(self, tree: Syntax) -> Task[Quantity]:
        match tree.kind:
            case "number":
                if tree.unit:
                    return Quantity(const(tree.value), self.literal_unit(tree.unit), literal=True)
                return Quantity(const(tree.value), bare=True, multipliers=multipliers.of_number(const(tree.value)))
            case "name" if tree.name in _CONSTANTS and not self.declares(tree.name):
                number = _CONSTANTS[tree.name]
                return Quantity(number, bare=True, multipliers=multipliers.of_number(PI if number is PI else ONE))
            case "name":
                return (yield from self.named(tree))
            case "sum":
                signs, operands, _ = zip(*tree.operands(("+", "-")), strict=True)
                terms = yield from self.visit_all(operands)
                self.require_alike(operands, terms)
                self.budget.before_sum(term.node for term in terms)
                return self.unit_rules.add(list(zip(signs, terms, strict=True)))
            case "product":
                return (yield from self._product(tree))
            case "power":
                return (yield from self._power(tree))
            case "compare":
                return Quantity(choose((yield from self._facts(tree)), ONE, ZERO), bare=True)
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

    def _product(self, tree: Syntax) -> Task[Quantity]:
        factors = []
        for exponent, operand, parent in tree.operands(("*",)):
            factor = yield self.visit(operand)
            if exponent < 0:
                divisor = self.unit_rules.from_zero(factor).node
                self.require(Fact(divisor, NE), parent, f"its divisor {self.operand(operand)} is 0")
            factors.append((factor, exponent))
        self.budget.before_product(factor.node for factor, _ in factors)
        return self.unit_rules.multiply(factors)

    def _power(self, tree: Syntax) -> Task[Quantity]:
        base = tree.args[0]
        if base.kind == "name" and base.name == "e" and not self.declares("e"):
            exponent = yield self.visit(tree.args[1])
            argument = self.unit_rules.pure(exponent, "exponent")
            self.budget.before_power(EULER, argument)
            return Quantity(call("exp", argument), bare=exponent.bare)
        return self.power(tree, *(yield from self.visit_all(tree.args)))

    def power(self, tree: Syntax, base: Quantity, exponent: Quantity) -> Quantity:
        """A power whose base is the tree's first argument."""
        index = self.unit_rules.pure(exponent, "exponent")
        self.budget.before_power(base.node, index)
        if (rational := _rational_exponent(index)) is not None:
            return replace(self.rational_power(tree, base, rational), bare=base.bare and exponent.bare)
        node, name = self.unit_rules.pure(base, "base"), self.operand(tree.args[0])
        self.require(Fact(node, GE), tree, f"its base {name} is negative")
        self.require(Fact(index, GT), tree, f"its base {name} is 0 and its exponent is not positive", (Fact(node, EQ),))
        return Quantity(real_power(node, index), bare=base.bare and exponent.bare)

    def rational_power(self, tree: Syntax, base: Quantity, exponent: Fraction) -> Quantity:
        base, name = self.unit_rules.from_zero(base), self.operand(tree.args[0])
        if exponent.denominator == 1:
            if exponent < 0:
                self.require(Fact(base.node, NE), tree, f"its divisor {name} is 0")
        else:
            role = "base" if tree.kind == "power" else "argument"
            signs, fault = (GE, "negative") if exponent > 0 else (GT, "not positive")
            self.require(Fact(base.node, signs), tree, f"its {role} {name} is {fault}")
            if not base.unit.dimension and any(n.denominator > 1 for _, n in multiply([(base.unit, exponent)]).symbols):
                base = Quantity(self.unit_rules.express(base, PURE))
        return self.unit_rules.multiply([(base, exponent)])

    def _facts(self, tree: Syntax) -> Task[list[Fact]]:
        """What holds where a condition is true: each link of a comparison, or that any other value is not 0."""
        if tree.kind != "compare":
            return [Fact(self.unit_rules.signed((yield self.visit(tree))).node, NE)]
        sides = yield from self.visit_all(tree.args)
        self.require_alike(tree.args, sides)
        links = [self.unit_rules.compare(left, right) for left, right in pairwise(sides)]
        return [Fact(left - right, RELATIONS[how]) for (left, right, _), how in zip(links, tree.operators, strict=True)]

    def where(self, tree: Syntax) -> Task[Quantity]:
        facts = yield from self._facts(tree.args[0])
        then = yield from self.isolated(tree.args[1])
        otherwise = yield from self.isolated(tree.args[2])
        self.include(then.conditions, facts)
        for fact in facts:
            self.include(otherwise.conditions, [Fact(fact.expr, ANY - fact.signs)])
        self.require_alike(tree.args[1:], [then.quantity, otherwise.quantity])
        nodes, common = self.unit_rules.align([then.quantity, otherwise.quantity])
        return replace(common, node=choose(facts, *nodes))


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

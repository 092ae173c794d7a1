"""From an implementation's instructions to `Code`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from fractions import Fraction
from functools import cache, reduce
from math import isfinite
from typing import Any

import numpy as np

from envelope_cli.exact.constants import Gap, Unknown, compare, enclosure
from envelope_cli.exact.region import flipped
from envelope_cli.expr import splines
from envelope_cli.expr.graph import (
    ONE,
    ZERO,
    Node,
    const,
    post_order,
    product,
    real_power,
    replace,
    substitute,
    trees,
    var,
    walk,
)
from envelope_cli.expr.term import ANY, GE, GT, LT, NE, RELATIONS, Signs
from envelope_cli.formula.program import operations as ops
from envelope_cli.formula.program.ensembles import TreeEnsemble
from envelope_cli.formula.program.formats import BOOL, FLOAT64, REAL, Format
from envelope_cli.formula.program.implementation import Implementation, computed
from envelope_cli.formula.program.instructions import Instruction, needed_by
from envelope_cli.formula.program.library import LIBRARY
from envelope_cli.formula.program.lowering import node_of
from envelope_cli.formula.program.table_code import table_code
from envelope_cli.formula.program.tables import Table
from envelope_cli.kernel.arithmetic.interval import Array
from envelope_cli.kernel.rounding import values
from envelope_cli.kernel.rounding.code import Code, Formula, Group, Guard, Number, Step, Weights, operand
from envelope_cli.kernel.rounding.emulation import IEEE
from envelope_cli.kernel.rounding.lookup import Lookup, Stored
from envelope_cli.run import run_cache

MAX_GUARDED = 200  # steps of a branch in which its condition is used
# The exact results of the steps that round once.
EXACT: dict[str, Callable[..., Node]] = {
    "add": lambda a, b: a + b,
    "multiply": lambda a, b: a * b,
    "square": lambda a: a * a,
    "divide": lambda a, b: a / b,
    "negate": lambda a: -a,
    "convert": lambda a: a,
    "sqrt": LIBRARY["sqrt"].value,
}


class Steps:
    """Writes steps. Each method returns the slot of its result."""

    def __init__(self, *, may_fuse: bool) -> None:
        self.may_fuse = may_fuse
        self.steps: list[Step] = []
        self.depths: list[int] = []
        self.texts: dict[int, str] = {}
        self._slots: dict[Step, int] = {}

    def emit(
        self, kind: str, operands: Sequence[int], format: Format, parameter: Any = None, merge: bool = True
    ) -> int:
        step = Step(kind, tuple(operands), format, parameter)
        if kind in EXACT and (number := self._folded(step)):
            step = Step("constant", (), format, number)
        key = step if step.kind != "constant" else step._replace(parameter=(step.parameter, str(step.parameter[0])))
        if key not in self._slots or not merge:
            self._slots[key] = len(self.steps)
            self.steps.append(step)
            self.depths.append(1 + max((self.depths[each] for each in step.operands), default=0))
        return self._slots[key]

    def _folded(self, step: Step) -> Number | None:
        """Arithmetic on constants is done now, so that its actual error counts and not its worst."""
        numbers = [self.steps[each].parameter for each in step.operands if self.steps[each].kind == "constant"]
        if len(numbers) < len(step.operands) or (self.may_fuse and step.kind in ("multiply", "square")):
            return None
        value = float(values.nearest(IEEE[step.kind](*(np.float64(each.computed) for each in numbers)), step.format))
        if not values.lowest(step.format) <= value <= values.highest(step.format):
            return None
        real = EXACT[step.kind](*(each.real for each in numbers))
        try:
            enclosure(real)
        except Unknown:
            return None
        return Number(value, real)

    def constant(self, real: Node, format: Format) -> int:
        if format.kind == "float":
            return self.emit("constant", (), format, Number(values.rounded_constant(real, format), real))
        whole = real.rational
        if whole is None or whole.denominator > 1 or not values.lowest(format) <= whole <= values.highest(format):
            raise Gap("not_followed", f"a constant of the type {format.name}")
        return self.emit("constant", (), format, Number(float(whole), real))

    def converted(self, slot: int, format: Format) -> int:
        old = self.steps[slot].format
        if format.kind == "bool" and old.kind != "bool":
            return self.compared(slot, NE, self.constant(ZERO, old))
        if values.includes(format, old):
            return slot
        return self.emit("convert" if format.kind == "float" else "truncate", [slot], format)

    def negated(self, slot: int, format: Format | None = None) -> int:
        """Any integer has an exact negative in binary64."""
        own = self.steps[slot].format
        return self.emit("negate", [slot], format or (own if own.kind == "float" else FLOAT64))

    def times(self, first: int, second: int, format: Format) -> int:
        return (
            self.emit("square", [first], format)
            if first == second
            else self.emit("multiply", sorted([first, second]), format)
        )

    def least(self, first: int, second: int, format: Format) -> int:
        wide = format if format.kind == "float" else FLOAT64
        return self.negated(self.emit("max", [self.negated(first), self.negated(second)], wide), format)

    def compared(self, left: int, signs: Signs, right: int) -> int:
        """An input meets a constant's nearest value as it meets the constant, unless they differ at that value."""
        first, second = self.steps[left], self.steps[right]
        if (first.kind, second.kind) == ("constant", "input"):
            return self.compared(right, flipped(signs), left)
        if (first.kind, second.kind) == ("input", "constant") and isfinite(second.parameter.computed):
            near, real = const(Fraction(second.parameter.computed)), second.parameter.real
            is_nearest = first.format.kind == "float" and values.rounded_constant(real, first.format) == near.data
            if is_nearest and (compare(near, real) in signs) == (0 in signs):
                right = self.constant(near, first.format)
        return self.emit("compare", [left, right], BOOL, signs)

    def guarded(self, branch: int, condition: int, *, taken: bool) -> int:
        """The branch, with the same value wherever it is chosen. If that is where some `u` is at least, or above, a
        constant, then its roots, quotients and library functions of `u` take the greater of `u` and that bound.
        """
        kind, sides, _, signs = self.steps[condition]
        if kind != "compare":
            return branch
        signs = signs if taken else ANY - signs
        (u, limit), signs = (sides, signs) if signs <= GE else (sides[::-1], flipped(signs))
        number, format = self.steps[limit].parameter, self.steps[u].format
        if not signs <= GE or self.steps[limit].kind != "constant" or format.kind != "float":
            return branch
        least = values.at_least(np.array(number.computed), format)
        least = values.following(least, format) if 0 not in signs and least == number.computed else least
        new: dict[int, int] = {}
        for slot in post_order([branch], lambda slot: self.steps[slot].operands if slot > u else ())[:MAX_GUARDED]:
            step = self.steps[slot]
            operands = [new.get(each, each) for each in step.operands]
            if step.kind in ("sqrt", "divide", "formula") and operands[step.kind == "divide" :][:1] == [u]:
                bound = self.emit("constant", (), format, Number(float(least), number.real))
                operands[step.kind == "divide"] = self.emit("max", [u, bound], format)
            if step.kind not in ("choose", "dense") and operands != list(step.operands):
                new[slot] = self.emit(step.kind, operands, step.format, step.parameter, merge=False)
                self.texts[new[slot]] = self.texts.get(slot, "")
        return new.get(branch, branch)

    def dense(self, matrix: Array, operands: Sequence[int], format: Format) -> list[int]:
        exact = matrix.astype(float)
        rounded = values.nearest(exact, format)
        if format.kind != "float" or not np.isfinite(rounded).all():
            raise Gap("not_followed", f"a layer in {format.name}")
        weights = Weights(exact if (rounded == exact).all() else rounded, exact)
        depth, first = 1 + max(self.depths[each] for each in operands), len(self.steps)
        self.steps += [Step("dense", tuple(operands), format, weights)] * len(matrix)
        self.depths += [depth] * len(matrix)
        return list(range(first, len(self.steps)))

    def groups(self) -> list[Group]:
        alike: dict[tuple[int, str, Format, Any, int], list[int]] = {}
        for slot, (kind, operands, format, parameter) in enumerate(self.steps):
            if kind not in ("input", "constant"):
                alike.setdefault((self.depths[slot], kind, format, parameter, len(operands)), []).append(slot)
        groups = []
        for (_, kind, format, parameter, _), slots in sorted(alike.items(), key=lambda entry: entry[0][0]):
            table = np.array([self.steps[slot].operands for slot in slots[: 1 if kind == "dense" else None]], int)
            groups.append(Group(kind, format, parameter, np.array(slots), list(table if kind == "dense" else table.T)))
        return groups


class Compiler(Steps):
    def __init__(self, implementation: Implementation, names: Sequence[str], fixed: Mapping[str, Node]) -> None:
        super().__init__(may_fuse=implementation.program.may_fuse)
        self.program, self.fixed = implementation.program, fixed
        formats = {name: self.program.inputs[name].format for name in names}
        formats |= {name: REAL for name in names if name in implementation.parameters and formats[name].kind == "float"}
        self.inputs = {var(name): self.emit("input", (), format, name) for name, format in formats.items()}
        self._has_grid = any(map(_is_grid, implementation.instructions))
        self.outputs: dict[Node, int] = {}
        self.guards: dict[int, list[Guard]] = {}
        self._runs: dict[tuple[Node, ...], dict[Instruction, Any]] = {}  # the slots of each call, by its arguments

    def continued(self) -> Compiler:
        """A copy for further steps, among which there may be no new call."""
        other = copy(self)
        other.steps, other.depths, other._slots = self.steps.copy(), self.depths.copy(), self._slots.copy()
        return other

    def expression(self, node: Node, format: Format = REAL) -> int:
        """An exact expression of the inputs and of computed outputs, rounded to the format."""
        parts = walk(node, into=lambda part: () if part.op == "computed" else part.args)
        leaves = {part: self._output(part) for part in parts if part.op == "computed"}
        leaves |= {part: self.inputs[part] for part in parts if part in self.inputs}
        # The real function gets the argument as it is, so nothing may truncate it.
        takes_fractions = format.kind in ("real", "float")
        if node in leaves and (takes_fractions or values.includes(format, self.steps[leaves[node]].format)):
            return leaves[node] if format == REAL else self.converted(leaves[node], format)
        body = replace(node, {leaf: operand(position) for position, leaf in enumerate(leaves)})
        body = substitute(body, self.fixed)
        if format != REAL and not leaves:
            return self.constant(body, format)
        if not takes_fractions:
            raise Gap("not_followed", f"an argument of the type {format.name}")
        formula = Formula(body, len(leaves), "none" if format == REAL else "nearest")
        return self.emit("formula", list(leaves.values()), format, formula)

    def _output(self, call: Node) -> int:
        if call not in self.outputs:
            place = dict(zip(self.program.inputs, call.args[1:], strict=True))
            slots, result = self._runs.setdefault(call.args, {}), self.program.outputs[call.data]
            for instruction in post_order([result], _run_for):
                if instruction not in slots and instruction.format != REAL:  # a cast looks at such operands itself
                    known = len(self.steps)
                    slots[instruction] = self._instruction(instruction, slots, place)
                    self.texts |= dict.fromkeys(range(known, len(self.steps)), instruction.source.text)
            self.outputs[call] = self._slot(result, slots, FLOAT64)
        return self.outputs[call]

    def _slot(self, instruction: Instruction, slots: Mapping[Instruction, Any], like: Format) -> int:
        """An exact constant takes the format of what uses it."""
        if instruction.format != REAL:
            return int(slots[instruction])
        if instruction.operands or node_of(instruction).free or isinstance(instruction.operation, ops.Undefined):
            raise Gap("not_followed", instruction.source.text)
        return self.constant(node_of(instruction), like)

    def _instruction(self, instruction: Instruction, slots: Mapping[Instruction, Any], place: dict[str, Node]) -> Any:
        operation, format, operands = instruction.operation, instruction.format, instruction.operands

        def raw(sources: Sequence[Instruction] = operands) -> list[int]:
            return [self._slot(each, slots, FLOAT64 if format.kind == "bool" else format) for each in sources]

        def typed(sources: Sequence[Instruction] = operands) -> list[int]:
            return [self.converted(slot, format) for slot in raw(sources)]

        match operation:
            case ops.Input(name):
                return self.expression(place[name], format)
            case ops.Constant() | ops.Expression(needed=()) if not node_of(instruction).free:
                return self.constant(node_of(instruction), format)
            case ops.Undefined():
                return self.emit("undefined", (), format, merge=False)
            case ops.After():
                return self.emit("after", [*raw(operands[:-1]), *typed(operands[-1:])], format)
            case ops.Restated():
                return typed(operands[:1])[0]
            case ops.Sum(signs):
                return self._sum(signs, typed(), format)
            case ops.Product((1, -1)) if format.kind == "float":
                return self.emit("divide", typed(), format)
            case ops.Product(exponents) if -1 not in exponents:
                return self._product(typed(), format)
            case ops.Power(exponent) if format.kind == "float":
                return self._power(exponent, *typed(), format=format)
            case ops.Call(function):
                return self._call(function, typed(), format)
            case ops.Cast() if format.kind == "integer" and _is_quotient(operands[0]):
                return self.emit("quotient", raw(operands[0].operands), format)
            case ops.Cast():
                return typed()[0]
            case ops.Compare(relation):
                left, right = raw()
                return self.compared(left, RELATIONS[relation], right)
            case ops.All():
                return reduce(lambda a, b: self.times(a, b, BOOL), [self.converted(each, BOOL) for each in raw()])
            case ops.Choose():
                condition, branches = self.converted(raw(operands[:1])[0], BOOL), typed(operands[1:])
                guarded = [self.guarded(branch, condition, taken=not side) for side, branch in enumerate(branches)]
                slot = self.emit("choose", [condition, *guarded], format)
                self.guards[slot] = self._guards(instruction, slots, place) if guarded == branches else []
                return slot
            case ops.Dense(weights, None):
                return self.dense(weights, typed(), format)
            case ops.Dense(weights, bias) if bias is not None:
                return self.dense(np.column_stack([weights, bias]), [*typed(), self.constant(ONE, format)], format)
            case TreeEnsemble(forest) if format.kind == "float":
                node = trees(forest, [operand(position) for position in range(len(operands))])
                formula = Formula(node, len(operands), "trees", data=forest)
                return self.emit("formula", raw(), format, formula, merge=False)
            case Table() if format.kind == "float":
                return self._table(operation, typed(), format)
            case ops.Element(index):
                return slots[operands[0]][index]
        raise Gap("not_followed", instruction.source.text)

    def _sum(self, signs: Sequence[int], terms: Sequence[int], format: Format) -> int:
        if format.kind != "float":  # exact, so only the result has to fit
            parts = [slot if sign > 0 else self.negated(slot) for sign, slot in zip(signs, terms, strict=True)]
            if len(parts) > 2:
                raise Gap("not_followed", f"a long sum in {format.name}")
            return self.emit("add" if len(parts) == 2 else "truncate", parts, format)
        parts = [slot if sign > 0 else self.negated(slot, format) for sign, slot in zip(signs, terms, strict=True)]
        may_fuse = len(parts) > 1 and self.may_fuse and any(map(self._is_product, terms))
        if len(parts) > 2 or may_fuse:
            return self.emit("sum", parts, format, may_fuse, merge=False)
        return parts[0] if len(parts) == 1 else self.emit("add", sorted(parts), format)

    def _is_product(self, slot: int) -> bool:
        while (step := self.steps[slot]).kind == "negate":
            (slot,) = step.operands
        return step.kind in ("multiply", "square") or (step.kind == "formula" and step.parameter.rounding == "product")

    def _product(self, factors: Sequence[int], format: Format) -> int:
        if len(factors) <= 2:
            return reduce(lambda first, second: self.times(first, second, format), factors)
        if format.kind != "float":
            raise Gap("not_followed", f"a long product in {format.name}")
        node = product((operand(position), 1) for position in range(len(factors)))
        return self.emit("formula", factors, format, Formula(node, len(factors), "product"), merge=False)

    def _library(self, function: str, node: Node, operands: Sequence[int], format: Format) -> int:
        """A runtime may have several routines for one function, so its calls are not merged."""
        formula = Formula(node, len(operands), "library", function)
        return self.emit("formula", operands, format, formula, merge=not self.may_fuse)

    def _power(self, exponent: Fraction | None, base: int, index: int, *, format: Format) -> int:
        step = self.steps[index]
        if exponent == 0 and step.kind == "constant" and step.parameter.computed == 0:
            return self.emit("after", [base, self.constant(ONE, format)], format)
        if exponent is not None and step.kind == "constant" and step.parameter.computed == exponent:
            return self._library("pow", operand(0) ** exponent, [base], format)
        return self._library("pow", real_power(operand(0), operand(1)), [base, index], format)

    def _call(self, function: str, operands: Sequence[int], format: Format) -> int:
        first, zero = operands[0], self.constant(ZERO, format)
        if function in ("abs", "max", "floor") or (function == "sqrt" and format.kind == "float"):
            return self.emit(function, operands, format)
        if function == "min":
            return self.least(first, operands[1], format)
        if format.kind != "float":
            raise Gap("not_followed", f"{function} in {format.name}")
        if function == "ceil":
            return self.negated(self.emit("floor", [self.negated(first)], format))
        if function == "sign":
            above, below = (self.compared(first, signs, zero) for signs in (GT, LT))
            return self.emit("add", [above, self.negated(below, format)], format)
        if function == "leaky_relu":  # one of the two terms is 0
            below = self.times(operands[1], self.least(first, zero, format), format)
            return self.emit(
                "after", [first, self.emit("add", [self.emit("max", [first, zero], format), below], format)], format
            )
        node = LIBRARY[function].value(*map(operand, range(len(operands))))
        return self._library(function, node, operands, format)

    def _table(self, table: Table, operands: Sequence[int], format: Format) -> int:
        clamped = []
        for slot, knots in zip(operands, table.knots, strict=True):
            first, last = (self.constant(splines.constant(knot), format) for knot in knots[[0, -1]])
            clamped.append(self.least(self.emit("max", [slot, first], format), last, format))
        node = table.spline.at([operand(position) for position in range(len(operands))])
        return self.emit("formula", clamped, format, Formula(node, len(operands), "table", data=_lookup(table, format)))

    def _guards(self, choice: Instruction, slots: Mapping[Instruction, Any], place: dict[str, Node]) -> list[Guard]:
        """Empty unless the condition is a comparison, or several that must all be true.

        The graph of each branch must also equal its steps where it is not chosen. Off its grid, a table's does not.
        """
        condition, then, otherwise = choice.operands
        links = condition.operands if isinstance(condition.operation, ops.All) else (condition,)
        is_plain = all(node is var(name) for name, node in place.items())
        if not is_plain or not all(isinstance(link.operation, ops.Compare) for link in links):
            return []
        if self._has_grid and any(map(_is_grid, needed_by(then, otherwise))):
            return []

        def guard(link: Instruction) -> Guard:
            @cache
            def nodes() -> tuple[Node, Node]:
                gap, jump = ops.facts_of(link)[0].expr, node_of(then) - node_of(otherwise)
                return substitute(gap, self.fixed), substitute(jump, self.fixed)

            return Guard(slots[link], nodes)

        return [guard(link) for link in links]


@run_cache(64)
def _lookup(table: Table, format: Format) -> Lookup:
    code = table_code(table, format)
    breaks, names = [Stored.of(each, format) for each in code.breaks], tuple(code.cell.inputs)
    if not all((np.diff(each.computed) > 0).all() for each in breaks):
        raise Gap("not_followed", f"a table whose knots coincide in {format.name}")
    cell = compile_code(Implementation(code.cell, format), (computed("value", names),), names, ())
    return Lookup(code, format, breaks, Stored.of(code.numbers, format), cell)


def _run_for(instruction: Instruction) -> Sequence[Instruction]:
    return instruction.operands[:1] if isinstance(instruction.operation, ops.Restated) else instruction.operands[::-1]


def _is_grid(instruction: Instruction) -> bool:
    return isinstance(instruction.operation, Table) and not instruction.operation.holds_ends


def _is_quotient(instruction: Instruction) -> bool:
    whole = all(each.format.kind in ("integer", "bool") for each in instruction.operands)
    return whole and instruction.format == REAL and instruction.operation == ops.DIVIDE


@run_cache(16)
def _with_calls(
    implementation: Implementation, calls: tuple[Node, ...], names: tuple[str, ...], fixed: tuple[tuple[str, Node], ...]
) -> Compiler:
    """The steps of the model, which all the claims about these calls share."""
    compiler = Compiler(implementation, names, dict(fixed))
    for call in calls:
        compiler.expression(call)
    return compiler


@run_cache(64)
def compile_code(
    implementation: Implementation, roots: tuple[Node, ...], names: tuple[str, ...], fixed: tuple[tuple[str, Node], ...]
) -> Code:
    """The code for exact expressions of computed outputs. A fixed input reaches the code as its nearest value."""
    calls = tuple(node for node in walk(*roots) if node.op == "computed")
    with np.errstate(all="ignore"):
        compiler = _with_calls(implementation, calls, names, fixed).continued()
        slots = tuple(map(compiler.expression, roots))
    steps, groups = compiler.steps, compiler.groups()
    return Code(names, steps, groups, slots, compiler.outputs, compiler.guards, compiler.texts, implementation.ulps)

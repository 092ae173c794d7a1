"""The natural interval extension of a graph, on many boxes at once.

Like operations at the same depth run as one array operation, so the cost of a call follows the graph's depth.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx

from envelope_cli.exact.balls import ball
from envelope_cli.expr.crossings import CROSSINGS, Crossing
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import Node, const, walk
from envelope_cli.expr.kernel_sums import Partial
from envelope_cli.expr.operations import OPERATIONS
from envelope_cli.expr.splines import TABLES, Spline
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Interval, Mask
from envelope_cli.kernel.enclosure import crossings, kernel_sums, tables
from envelope_cli.run import run_cache

# What is known on a box, worst last. A result carries the worst grade of what it used.
CONTINUOUS, DEFINED, DOUBTFUL = np.int8(0), np.int8(1), np.int8(2)
TABLE_CELLS = 1 << 19
GROUP_ROWS = 128


class Enclosure(NamedTuple):
    """For each expression and box: its values at the points where it is defined, and its grade."""

    values: Interval
    grades: Array


class _Group(NamedTuple):
    op: str
    parameter: Any
    results: Array
    args: Array  # (arguments, rows); for sums, the columns used


class NaturalExtension:
    def __init__(self, roots: Sequence[Node], names: Sequence[str], arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic
        self._depths = [0] * len(names)
        self._slots: dict[tuple[str, Any, tuple[int, ...]], int] = {}
        self._constants: dict[int, tuple[Any, Any]] = {}
        with arithmetic.active():
            slots: dict[Node, int] = {}
            for node in walk(*roots, into=self._arguments):
                slots[node] = names.index(node.data) if node.op == "var" else self._compile(node, slots)
            self._roots = [slots[root] for root in roots]
            self._groups = self._schedule()
        self._constant_ends = np.array(list(self._constants.values()), arithmetic.dtype).reshape(-1, 2).T[:, :, None]
        self.size = len(self._depths)
        self.steps = len(self._groups)
        for group in self._groups:
            if group.op in CROSSINGS:  # its test is evaluated many times, which counts as work
                test = _test_of(group.parameter[1], arithmetic)
                self.size += crossings.CALLS * test.size
                self.steps += crossings.CALLS // 2 * test.steps

    def _ball(self, node: Node) -> arb:
        with ctx.workprec(self.arithmetic.bits + 64):
            return ball(node)

    def _arguments(self, node: Node) -> Sequence[Node]:
        return node.args if node.free or not self._ball(node).is_finite() else ()

    def _emit(self, op: str, args: Sequence[int], parameter: Any = None) -> int:
        key = (op, parameter, tuple(args))
        if key not in self._slots:
            self._slots[key] = len(self._depths)
            self._depths.append(1 + max((self._depths[arg] for arg in args), default=-1))
        return self._slots[key]

    def _compile(self, node: Node, slots: Mapping[Node, int]) -> int:
        if not self._arguments(node):
            slot = self._emit("constant", (), node)
            self._constants[slot] = self.arithmetic.ends(self._ball(node))
            return slot
        args = [slots[arg] for arg in node.args]
        if node.op in ("sum", "either"):  # two `either` nodes of the same candidates may choose differently
            return self._emit(node.op, args, node)
        if node.op != "product":
            return self._emit(node.op, args, (len(args), node.data))
        factors = [self._power(base, exponent) for base, exponent in zip(args, node.data, strict=True)]
        while len(factors) > 1:
            factors.sort(key=lambda slot: -self._depths[slot])
            factors.append(self._emit("times", [factors.pop(), factors.pop()]))
        return factors[0]

    def _power(self, base: int, exponent: Fraction) -> int:
        if exponent.denominator == 2:
            return self._power(self._emit("sqrt", [base]), exponent * 2)
        if exponent.denominator != 1:
            return self._emit("pow", [base, self._compile(const(exponent), {})], (2, None))
        return base if exponent == 1 else self._emit("power", [base], exponent.numerator)

    def _schedule(self) -> list[_Group]:
        alike: dict[tuple[int, str, Any], list[tuple[int, Any, tuple[int, ...]]]] = {}
        for (op, parameter, args), slot in self._slots.items():
            if op != "constant":
                key = (self._depths[slot], op, None if op == "sum" else len(args) if op == "either" else parameter)
                alike.setdefault(key, []).append((slot, parameter, args))
        groups = []
        for (_, op, parameter), members in sorted(alike.items(), key=lambda entry: entry[0][0]):
            for start in range(0, len(members), GROUP_ROWS):
                slots, nodes, operands = zip(*members[start : start + GROUP_ROWS], strict=True)
                if op == "sum":
                    groups.append(self._sums(slots, nodes, operands))
                else:
                    groups.append(_Group(op, parameter, np.array(slots), np.array(operands).T))
        return groups

    def _sums(self, slots: Sequence[int], nodes: Sequence[Node], operands: Sequence[Sequence[int]]) -> _Group:
        columns: dict[int, int] = {}
        rows = []
        for node, args in zip(nodes, operands, strict=True):
            weights: dict[int, Fraction] = {}
            for arg, weight in zip(args, node.data[1], strict=True):
                column = columns.setdefault(arg, len(columns))
                weights[column] = weights[column] + weight if column in weights else weight
            rows.append((node.data[0], list(weights.items())))
        uses = np.zeros((len(rows), len(columns)), np.float32)
        for index, (_, terms) in enumerate(rows):
            uses[index, [column for column, _ in terms]] = 1
        apply = self.arithmetic.linear_map(rows, len(columns))
        return _Group("sum", (apply, uses), np.array(slots), np.array(list(columns)))

    def __call__(self, boxes: Interval) -> Enclosure:
        """`boxes` has a row for each name, and a column for each box."""
        stride = max(32, TABLE_CELLS // self.size)
        with self.arithmetic.active():
            parts = [self._run(boxes.ends[:, :, at : at + stride]) for at in range(0, boxes.ends.shape[2] or 1, stride)]
        ends, grades = zip(*parts, strict=True)
        return Enclosure(Interval(np.concatenate(ends, axis=2), self.arithmetic), np.concatenate(grades, axis=1))

    def _run(self, boxes: Array) -> tuple[Array, Array]:
        table = np.empty((2, self.size, boxes.shape[2]), self.arithmetic.dtype)
        grades = np.zeros(table.shape[1:], np.int8)
        table[:, : boxes.shape[1]] = boxes
        table[:, list(self._constants)] = self._constant_ends
        grades[[slot for slot, (low, high) in self._constants.items() if not low + high < np.inf]] = DOUBTFUL
        troubled = bool(grades.any())
        for op, parameter, results, args in self._groups:
            if op == "sum":
                apply, uses = parameter
                table[:, results] = apply(table[:, args])
                if troubled:
                    used = grades[args]
                    grades[results] = (uses @ (used >= DEFINED) > 0).astype(np.int8) + (uses @ (used == DOUBTFUL) > 0)
                continue
            operands = [Interval(table[:, column], self.arithmetic) for column in args]
            if op == "select":
                value, grade = _select(operands, grades[args])
            else:
                rule: Callable[..., Graded] = _RULES.get(op, _from_table)
                value, grade = rule(op, parameter, *operands)
                if troubled:
                    inherited = grades[args].max(axis=0)
                    grade = inherited if grade is None else np.maximum(grade, inherited)
            table[:, results] = value.ends
            if grade is not None:
                grades[results] = grade
                troubled = troubled or bool(grade.any())
        return table[:, self._roots], grades[self._roots]


Graded = tuple[Interval, Array | None]


def _select(operands: Sequence[Interval], grades: Array) -> Graded:
    guard, *branches = operands
    possible = [guard.allows(sign) for sign in (-1, 0, 1)]
    value = branches[0].where(possible[0], branches[1].where(possible[1], branches[2]))
    grade = np.maximum(grades[0], (possible[1] & (possible[0] | possible[2])) * DEFINED)
    for taken, branch, branch_grade in zip(possible, branches, grades[1:], strict=True):
        value = value.hull(branch).where(taken, value)
        grade = np.maximum(grade, branch_grade * taken)
    return value, grade


def _either(op: str, parameter: Any, first: Interval, *others: Interval) -> Graded:
    for other in others:
        first = first.hull(other)
    return first, np.full(first.ends.shape[1:], DEFINED)


def _from_table(op: str, parameter: tuple[int, Any], *operands: Interval) -> Graded:
    """An operation that can jump is continuous on a box if it is constant there."""
    entry = OPERATIONS[op]
    if entry.interval is None:
        raise KeyError(f"the operation {op} has no enclosure")
    value, doubtful = entry.interval(parameter[1], *operands)
    grade = (value.low != value.high) * DEFINED if entry.jumps else None
    return value, grade if doubtful is None else np.where(doubtful, DOUBTFUL, CONTINUOUS if grade is None else grade)


def _spline(op: str, parameter: tuple[int, Spline], *places: Interval) -> Graded:
    value, jumps, outside = tables.enclose(parameter[1], places)
    return value, np.maximum(jumps * DEFINED, outside * DOUBTFUL)


def _kernels(op: str, parameter: tuple[int, Partial], *places: Interval) -> Graded:
    value, doubtful = kernel_sums.enclose(parameter[1], places, natural_extension)
    return value, doubtful * DOUBTFUL


def _test_of(data: Crossing, arithmetic: Arithmetic) -> NaturalExtension:
    return natural_extension((data.test, data.slopes[0]), (data.input, *data.variables), arithmetic)


def _crossing(op: str, parameter: tuple[int, Crossing], *args: Interval) -> Graded:
    test = _test_of(parameter[1], args[0].arithmetic)
    value, inside, changes = crossings.enclose(parameter[1], args, lambda boxes: test(boxes).values)
    if op == "crossing":
        return value, ~(inside & changes) * DOUBTFUL
    return value, np.where(inside, DEFINED, DOUBTFUL)


@run_cache(64)
def _scale_and_shift(phase: float, period: int, arithmetic: Arithmetic, dimensions: int) -> list[Interval]:
    return [Interval.of_ball(each, arithmetic, dimensions) for each in (1 / (arb.pi() * period), arb(phase / period))]


def _has_turn(argument: Interval, phase: float, period: int) -> Mask:
    """Whether the interval may contain (phase + k * period) * pi for an integer k."""
    scale, shift = _scale_and_shift(phase, period, argument.arithmetic, argument.ends.ndim - 1)
    turns = argument * scale - shift
    return np.asarray(turns.floor().high >= turns.low)


def _function(name: str, parameter: Any, argument: Interval) -> Graded:
    function = FUNCTIONS[name]
    if function.shape == "wave":
        crest = 0.5 if function.parity < 0 else 0
        value = argument.at_ends(name).widened(_has_turn(argument, crest + 1, 2), _has_turn(argument, crest, 2))
        return value.clip(*function.bounds), None
    if function.shape == "branches":
        pole = _has_turn(argument, 0.5, 1)
        return argument.rising(name).widened(pole, pole), pole * DOUBTFUL
    outside = np.zeros(argument.ends.shape[1:], bool)
    beyond = np.less if function.closed else np.less_equal
    if function.lowest is not None:
        outside |= beyond(argument.low, function.lowest)
    if function.highest is not None:
        outside |= beyond(-argument.high, -function.highest)
    inside = (abs(argument) if function.shape == "valley" else argument).clip(function.lowest, function.highest)
    value = inside.at_ends(name) if function.shape == "falling" else inside.rising(name)
    return value.clip(*function.bounds), outside * DOUBTFUL


_RULES: dict[str, Callable[..., Graded]] = {
    "times": lambda op, parameter, first, second: (first * second, None),
    "power": lambda op, k, base: (base.power(k), base.allows(0) * DOUBTFUL if k < 0 else None),
    "sqrt": lambda op, parameter, base: (base.sqrt(), base.allows(-1) * DOUBTFUL),
    "either": _either,
    **dict.fromkeys(CROSSINGS, _crossing),
    "kernels": _kernels,
    **dict.fromkeys(TABLES, _spline),
    **dict.fromkeys(FUNCTIONS, _function),
}


@run_cache(256)
def natural_extension(roots: tuple[Node, ...], names: tuple[str, ...], arithmetic: Arithmetic) -> NaturalExtension:
    return NaturalExtension(roots, names, arithmetic)


def values(nodes: Sequence[Node], columns: Mapping[str, tuple[Array, Array]]) -> list[tuple[Array, Array, Mask]]:
    """For each node: binary64 bounds on each box, and whether it is surely defined on all of the box."""
    low, high = (np.array([ends[side] for ends in columns.values()], float) for side in (0, 1))
    with BINARY64.active():
        found, grades = natural_extension(tuple(nodes), tuple(columns), BINARY64)(Interval.between(low, high, BINARY64))
    return [(found[row].low, found[row].high, grades[row] < DOUBTFUL) for row in range(len(nodes))]

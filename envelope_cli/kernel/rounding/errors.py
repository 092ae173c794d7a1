"""Bounds on computed - real, for each step on a box, at the points where the step's real value is defined.

By the mean value theorem, a step's error is exactly `sum(slope * operand's error) + own error`, with slopes in known
intervals. A forward pass encloses each error in that way, and also as the difference of the two ranges. A backward pass
then writes a result's error as `sum(adjoint * own error)` over all steps, so that an error which reaches the result on
several paths may cancel. These are the first-order terms of Solovyev et al., "Rigorous estimation of floating-point
round-off errors with symbolic Taylor expansions" (2015), but with slopes over both ranges there is no remainder.

Where a step has no slopes, or they would lose much, its whole forward error counts as its own.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from math import inf, isfinite
from typing import NamedTuple

import numpy as np

from envelope_cli.exact.constants import enclosure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ZERO, Node, const, replace, substitute, var, walk
from envelope_cli.expr.rewrite import terms
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Array, Interval, Mask
from envelope_cli.kernel.enclosure.natural import CONTINUOUS, DOUBTFUL, natural_extension
from envelope_cli.kernel.enclosure.taylor import taylor_form
from envelope_cli.kernel.rounding.code import Code, Formula, Group, Number
from envelope_cli.kernel.rounding.lookup import Lookup
from envelope_cli.kernel.rounding.ranges import Range, enclose, outcomes, ranges
from envelope_cli.run import run_cache

_GAP = "#gap"


def _between(low: Array | float, high: Array | float) -> Interval:
    """For ends that are infinite, whole or halves."""
    return Interval(np.stack(np.broadcast_arrays(*np.atleast_2d(-1.0 * low, 1.0 * high))), BINARY64)


NONE, UNIT, ANYTHING, EMPTY = _between(0, 0), _between(1, 1), _between(-inf, inf), _between(inf, -inf)
_HALF = _between(0.5, 0.5)


def _is_zero(interval: Interval) -> Mask:
    return np.asarray((interval.ends[0] == 0) & (interval.ends[1] == 0))


def _times(first: Interval, second: Interval) -> Interval:
    """What is multiplied by exactly 0 does not count, even if it is unbounded."""
    if first is UNIT or second is UNIT:
        return second if first is UNIT else first
    return NONE.where(_is_zero(first) | _is_zero(second), first * second)


def _either_way(size: Array) -> Interval:
    return Interval.between(-size, size, BINARY64)


class Value(NamedTuple):
    computed: Interval
    real: Interval
    error: Interval
    partial: Mask  # the real value may be undefined somewhere on the box

    @property
    def both(self) -> Interval:
        return self.computed.hull(self.real)


class Effect(NamedTuple):
    """What an operation makes of its operands' real values and errors."""

    real: Interval
    slopes: Sequence[Interval] = ()  # for each operand; unbounded or left out where there are none
    carried: Interval = ANYTHING  # another enclosure of the error that it takes over from them
    partial: Mask | bool = False
    smooth: Mask | None = None  # if given, the slopes hold only here


def _sum(group: Group, *terms: Value) -> Effect:
    return Effect(reduce(Interval.__add__, (each.real for each in terms)), [UNIT] * len(terms))


def _after(group: Group, *operands: Value) -> Effect:
    return Effect(operands[-1].real, [NONE] * (len(operands) - 1) + [UNIT])


def _divide(group: Group, a: Value, b: Value) -> Effect:
    real, inverse = a.real * b.real.reciprocal(), b.computed.reciprocal()
    return Effect(real, [inverse, -(real * inverse)], partial=b.real.allows(0))


def _sqrt(group: Group, a: Value) -> Effect:
    """|sqrt(u) - sqrt(v)| <= sqrt(|u - v|) serves at 0."""
    real, most = a.real.sqrt(), abs(a.error).sqrt().high
    return Effect(real, [(real + a.computed.sqrt()).reciprocal()], _either_way(most), a.real.allows(-1))


def _abs(group: Group, a: Value) -> Effect:
    both = a.both
    return Effect(abs(a.real), [_between(np.where(both.low >= 0, 1, -1), np.where(both.high < 0, -1, 1))])


def _max(group: Group, a: Value, b: Value) -> Effect:
    first = (a.computed.low >= b.computed.high) & (a.real.low >= b.real.high)
    second = (b.computed.low >= a.computed.high) & (b.real.low >= a.real.high) & ~first
    return Effect(a.real.maximum(b.real), [_between(first, ~second), _between(second, ~first)], a.error.hull(b.error))


def _stepwise(real: Interval, *operands: Value) -> Effect:
    """An exact operation with jumps has no error if its operands have none."""
    return Effect(real, carried=NONE.where(np.all([_is_zero(each.error) for each in operands], axis=0), ANYTHING))


def _truncated(real: Interval) -> Interval:
    return _between(np.trunc(real.low), np.trunc(real.high))


def _quotient(group: Group, a: Value, b: Value) -> Effect:
    return _stepwise(_truncated(a.real * b.real.reciprocal()), a, b)._replace(partial=b.real.allows(0))


def _compare(group: Group, a: Value, b: Value) -> Effect:
    real = _between(*outcomes(group.parameter, (a.real.low, a.real.high), (b.real.low, b.real.high)))
    return _stepwise(real, a, b)


def _formula(group: Group, operands: Sequence[Value], shape: Sequence[int]) -> Effect:
    """Parts that no error reaches are the same in the code and the real function, and need not be continuous."""
    formula: Formula = group.parameter
    real, grades = enclose(formula, [each.real for each in operands], shape, BINARY64)
    moving = tuple(name for name, each in zip(formula.names, operands, strict=True) if each.error.ends.any())
    effect = Effect(real, [NONE] * len(operands), partial=grades == DOUBTFUL)
    if formula.function == "atan2":  # on the cut, the sign of a zero picks the side
        effect = effect._replace(smooth=~operands[0].both.allows(0) | (operands[1].both.low > 0))
    if not moving:
        return effect
    parts, body, names = _held_parts(formula.node, moving)
    boxes = Interval(np.stack([each.both.ends.reshape(2, -1) for each in operands], axis=1), BINARY64)
    held = natural_extension((*map(var, moving), *parts), formula.names, BINARY64)(boxes).values
    found, marks = natural_extension((body, *(derivative(body, name) for name in moving)), names, BINARY64)(held)
    vague = (marks[1:] == DOUBTFUL) | (marks[0] != CONTINUOUS)
    rows = found[1:].widened(vague, vague).ends.reshape(2, len(moving), *shape)
    slopes = {name: Interval(rows[:, row], BINARY64) for row, name in enumerate(moving)}
    if formula.function == "sigmoid":  # s (1 - s) is also 1/4 - (s - 1/2)^2, which has s only once
        centred = Interval(found[0].ends.reshape(2, *shape), BINARY64) - _HALF
        slopes[moving[0]] = slopes[moving[0]].meet(_HALF * _HALF - centred.power(2))
    return effect._replace(slopes=[slopes.get(name, NONE) for name in formula.names])


@run_cache(256)
def _held_parts(node: Node, moving: tuple[str, ...]) -> tuple[list[Node], Node, tuple[str, ...]]:
    """The largest parts that vary but not with `moving`, the node with a variable for each, and all its variables."""
    parts = walk(node, into=lambda part: () if part.free.isdisjoint(moving) else part.args)
    parts = [part for part in parts if part.free and part.free.isdisjoint(moving)]
    names = [f"#part{position}" for position in range(len(parts))]
    return parts, replace(node, dict(zip(parts, map(var, names), strict=True))), (*moving, *names)


_RULES: dict[str, Callable[..., Effect]] = {
    "add": _sum,
    "sum": _sum,
    "multiply": lambda group, a, b: Effect(a.real * b.real, [b.real, a.computed]),
    "square": lambda group, a: Effect(a.real.power(2), [a.real + a.computed]),
    "divide": _divide,
    "sqrt": _sqrt,
    "convert": lambda group, a: Effect(a.real, [UNIT]),
    "negate": lambda group, a: Effect(-a.real, [-UNIT]),
    "abs": _abs,
    "max": _max,
    "floor": lambda group, a: _stepwise(a.real.floor(), a),
    "truncate": lambda group, a: _stepwise(_truncated(a.real), a),
    "quotient": _quotient,
    "compare": _compare,
    "after": _after,
    "undefined": lambda group: Effect(ANYTHING, partial=True),
}


@run_cache(64)
def _constants(code: Code) -> tuple[Array, Array]:
    """By slot, as one box: the ends of each constant's real value and of its error. Other slots have 0."""
    ends = np.zeros((2, 2, len(code.steps), 1))
    slots, computed = code.constant_values
    ends[0][:, slots] = Interval.between(computed, computed, BINARY64).ends
    for slot, number in code.constants.items():
        if number.real.op != "const" or not isfinite(number.computed) or number.real.data != number.computed:
            ends[:, :, slot] = _inexact_constant(number)
    return ends[0], ends[1]


@run_cache(1 << 17)
def _inexact_constant(number: Number) -> Array:
    error = ANYTHING
    if isfinite(number.computed):
        error = Interval.of_ball(enclosure(const(Fraction(number.computed)) - number.real), BINARY64, 2)
    return np.stack([Interval.of_ball(enclosure(number.real), BINARY64, 2).ends[:, 0], error.ends[:, 0]])


@run_cache(1024)
def _across(gap: Node, jump: Node) -> Node | None:
    """The jump, with one term of the gap written by a variable for the gap. At the gap's value, it is the same."""
    solved = [(weight, term) for weight, term in terms(gap) if term.free]
    if not solved:
        return None
    weight, term = min(solved, key=lambda entry: entry[1].op != "var")
    return replace(jump, {term: term + (var(_GAP) - gap) / weight})


def _table(group: Group, operands: Sequence[Value], table: Range) -> tuple[Effect, Interval]:
    """With its own error, which is that of the code of its cells.

    An operand in a computed cell is in the exact cell too, unless it equals a break that was rounded outward. Then it
    is taken as the exact break with that error. So the cell's real value is always the table's, and the shift of
    the operand adds to the own error. The shifted operand lies on the exact grid.
    """
    lookup: Lookup = group.parameter.data
    shape, ends = operands[0].partial.shape, [table.at(each) for each in group.operands]
    found = np.full((1 + len(operands), 2, operands[0].partial.size), -inf)
    for parts in lookup.visits([each.low.ravel() for each in ends], [each.high.ravel() for each in ends]):
        given = np.array([each.error.ends if each else np.zeros((2, parts.boxes.size)) for each in parts.stored])
        for row in range(0, 3 * len(operands), 3):
            given[row, 0] = np.maximum(given[row + 1, 0], 0) * (parts.low[row] == parts.low[row + 1])
            given[row, 1] = np.maximum(given[row + 2, 1], 0) * (parts.high[row] == parts.high[row + 2])
        errors = Errors(
            lookup.cell, ranges(lookup.cell, parts.low, parts.high), Interval(given.swapaxes(0, 1), BINARY64)
        )
        for hull, part in zip(
            found, [errors.of(lookup.cell.roots[0]).ends, *given[: 3 * len(operands) : 3]], strict=True
        ):
            for side in (0, 1):
                np.maximum.at(hull[side], parts.boxes, part[side])
    own, *shifts = (Interval(each.reshape(2, *shape), BINARY64) for each in found)
    moved = []
    for each, shift, breaks in zip(operands, shifts, lookup.breaks, strict=True):
        computed = each.computed.where(_is_zero(shift), (each.computed - shift).meet(breaks.exact_hull))
        moved.append(each._replace(computed=computed, error=each.error - shift))
    effect = _formula(group, moved, shape)
    return effect, reduce(Interval.__sub__, map(_times, effect.slopes, shifts), own)


class Errors:
    """The forward pass, on boxes whose ranges are known. Use it inside `BINARY64.active()`."""

    def __init__(self, code: Code, table: Range, given: Interval | None = None) -> None:
        """The inputs have no errors, unless these are `given`."""
        self.code, self.ranges = code, table
        self.computed = table.interval()
        self.real = Interval(self.computed.ends.copy(), BINARY64)
        self.error = Interval(np.zeros(self.real.ends.shape), BINARY64)
        self.partial = np.zeros(table.low.shape, bool)
        slots = code.constant_values[0]
        self.real.ends[:, slots], self.error.ends[:, slots] = (each[:, slots] for each in _constants(code))
        self._exact_inputs = len(code.names) if given is None else 0
        if given is not None:
            self.error.ends[:, : len(code.names)] = given.ends
            self.real.ends[:, : len(code.names)] = (self.computed[: len(code.names)] - given).ends
        self.own = Interval(self.error.ends.copy(), BINARY64)
        self._slopes = [self._forward(group) for group in code.groups]

    def _value(self, slots: Array) -> Value:
        return Value(self.computed[slots], self.real[slots], self.error[slots], self.partial[slots])

    def _forward(self, group: Group) -> tuple[Sequence[Interval], Mask]:
        """Fill in the group's results. Returns its slopes, and where they are not to be used."""
        results, operands = group.results, [self._value(each) for each in group.operands]
        computed, own = self.computed[results], _either_way(self.ranges.error[results])
        inherited = [each.partial for each in operands]
        if group.kind == "dense":
            (inputs,), weights = operands, group.parameter
            effect, inherited = Effect(weights.exact_times(inputs.real)), [np.asarray(inputs.partial.any(axis=0))]
            own = own if weights.exact is weights.matrix else own + weights.change_times(inputs.computed)
            linear = weights.exact_times(inputs.error) + own
        else:
            if group.kind == "choose":
                effect, inherited = self._choose(group, *operands), []
            elif group.kind == "formula" and group.parameter.rounding == "table":
                effect, own = _table(group, operands, self.ranges)
            elif group.kind == "formula":
                effect = _formula(group, operands, computed.ends.shape[1:])
            else:
                effect = _RULES[group.kind](group, *operands)
            carried = (_times(slope, each.error) for slope, each in zip(effect.slopes, operands, strict=False))
            linear = reduce(Interval.__add__, carried, own if effect.slopes or not operands else ANYTHING)
            linear = linear if effect.smooth is None else linear.where(effect.smooth, ANYTHING)
        error = linear.meet(computed - effect.real)
        error = error if effect.carried is ANYTHING else error.meet(effect.carried + own)
        error = ANYTHING.where(~self.ranges.at(results).is_finite, error)
        whole = ~(error.ends.sum(axis=0) > 0.75 * linear.ends.sum(axis=0)) | (error.ends.max(axis=0) == inf)
        whole &= ~_is_zero(linear) | ~_is_zero(error)
        self.error.ends[:, results], self.own.ends[:, results] = error.ends, error.where(whole, own).ends
        self.real.ends[:, results] = computed.where(_is_zero(error), effect.real).ends
        self.partial[results] = reduce(np.logical_or, inherited, np.asarray(effect.partial))
        return effect.slopes, whole

    def _choose(self, group: Group, condition: Value, then: Value, otherwise: Value) -> Effect:
        """The code and the real function each take a branch. If those differ, their jump adds to the error."""
        code = condition.computed.high > 0, condition.computed.low < 1
        real = condition.real.high > 0, condition.real.low < 1
        differ = ~_is_zero(condition.error)
        jump = self._jumps(group, differ)
        carried, partial = EMPTY, condition.partial
        for side, (taken, other) in enumerate([(then, otherwise), (otherwise, then)]):
            crossed = ANYTHING.where(taken.partial, taken.error + (-jump if side else jump))
            carried = carried.hull(taken.error.where(code[side] & real[side], EMPTY))
            carried = carried.hull(
                crossed.meet(taken.computed - other.real).where(code[side] & real[1 - side] & differ, EMPTY)
            )
            partial = partial | (taken.partial & real[side])
        sure = [~code[1] & ~real[1], ~code[0] & ~real[0]]
        slopes = [NONE, *(_between(each, each) for each in sure)]
        value = then.real.where(real[0], otherwise.real).hull(otherwise.real.where(real[1], then.real))
        return Effect(value, slopes, carried, partial, sure[0] | sure[1])

    def _jumps(self, group: Group, differ: Mask) -> Interval:
        """Encloses the real difference of the branches, at the points where the conditions differ.

        There, some comparison's real sides have a gap no larger than the difference of their errors. The mean value
        theorem along that gap bounds the jump by its value where the gap is 0, which is 0 if the branches meet.
        """
        code, ends = self.code, np.full((2, *differ.shape), inf)
        for row in np.flatnonzero(differ.any(axis=1)):
            boxes, found = np.flatnonzero(differ[row]), EMPTY[0]
            inputs = self.computed[: len(code.names)][:, boxes]
            for slot, nodes in code.guards[group.results[row]]:
                left, right = (self.error[each][boxes] for each in code.steps[slot].operands)
                gap, jump = _either_way(abs(left - right).high), ANYTHING[0]
                if (across := _across(*nodes())) is not None:
                    wide = Interval(np.concatenate([gap.ends[:, None], inputs.ends], axis=1), BINARY64)
                    slopes, grades = natural_extension(
                        (across, derivative(across, _GAP)), (_GAP, *code.names), BINARY64
                    )(wide)
                    level = taylor_form((substitute(across, {_GAP: ZERO}),), code.names, 1, BINARY64)(inputs).values[0]
                    jump = (level + slopes[1] * gap).where((grades[0] == CONTINUOUS) & (grades[1] < DOUBTFUL), jump)
                found = found.hull(EMPTY[0].where(_is_zero(self.error[slot][boxes]), jump))
            if code.guards[group.results[row]]:
                ends[:, row, boxes] = np.where(found.ends == -inf, inf, found.ends)
        return Interval(ends, BINARY64)

    def of(self, root: int) -> Interval:
        """The error of one step, by the backward pass."""
        adjoints = Interval(np.zeros(self.real.ends.shape), BINARY64)
        adjoints.ends[:, root] = UNIT.ends[:, 0]
        for group, (slopes, whole) in zip(self.code.groups[::-1], self._slopes[::-1], strict=True):
            passed = NONE.where(whole, adjoints[group.results])
            if not passed.ends.any():
                continue
            shares = [group.parameter.transpose_times(passed)] if group.kind == "dense" else []
            for slots, share in zip(
                group.operands, shares or (_times(slope, passed) for slope in slopes), strict=False
            ):
                for rows in _without_repeats(self.code, slots.tobytes(), self._exact_inputs):
                    adjoints.ends[:, slots[rows]] = (adjoints[slots[rows]] + share[rows]).ends
        return _times(adjoints, self.own).sum().meet(self.error[root])


@run_cache(64)
def _inexact_slots(code: Code) -> set[int]:
    return set(np.flatnonzero(_constants(code)[1].any(axis=(0, 2))).tolist())


@run_cache(1 << 14)
def _without_repeats(code: Code, slots: bytes, exact_inputs: int) -> list[Array]:
    """The positions of these slots, in sets that have no slot twice. Exact inputs and constants are left out."""
    seen: dict[int, int] = {}
    rounds: dict[int, list[int]] = {}
    inexact = _inexact_slots(code)
    for position, slot in enumerate(np.frombuffer(slots, int).tolist()):
        if slot >= exact_inputs and (slot not in code.constants or slot in inexact):
            seen[slot] = seen.get(slot, 0) + 1
            rounds.setdefault(seen[slot], []).append(position)
    return [np.array(each) for each in rounds.values()]

"""What each step can compute on a box of inputs, and by how much its own rounding can err there.

Rounding is monotone, so an operation that is monotone in its operands is least and greatest at their ends, as computed.
Ranges are therefore not widened, and a bound that rounding keeps, such as that of a clamp or a square, is kept here.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from math import inf, isnan, nextafter
from typing import NamedTuple

import numpy as np

from envelope_cli.exact.constants import enclosure
from envelope_cli.expr import structure
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.kernel.arithmetic.binary64 import BINARY64, Binary64
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Interval, Mask
from envelope_cli.kernel.enclosure.natural import DOUBTFUL, Enclosure, natural_extension
from envelope_cli.kernel.rounding import values
from envelope_cli.kernel.rounding.code import Code, Formula, Group
from envelope_cli.kernel.rounding.emulation import IEEE, LIMITS
from envelope_cli.kernel.rounding.lookup import Lookup
from envelope_cli.records import record

ABOVE = 1 + 2.0**-40  # a factor that makes up for a few roundings in a bound's own arithmetic
MAX_SORTED = 24  # terms of a layer's sums; with more, little is gained by sorting them


@record
class FullRange(Binary64):
    """Reaches to overflow and to the subnormals. It has no `linear_map` of its own, so it is not for sums."""

    def numbers(self, upper_bounds: Array) -> Array:
        return np.asarray(np.fmin(np.maximum(upper_bounds, -np.finfo(float).max), inf))

    def up(self, results: Array) -> Array:
        return self.numbers(np.nextafter(results, inf))


FULL_RANGE = FullRange()
_WITHOUT_SUMS = {"var", "const", "pi", "product", "pow", "abs", "max", *FUNCTIONS}


class Range(NamedTuple):
    """By slot and box. Where a result is `doubtful`, the other fields say nothing."""

    low: Array  # an infinite end is a value that the code may have
    high: Array
    doubtful: Mask  # it may be NaN or undefined, or be computed from a value that is
    unit: Array  # a power of two that divides each finite value; infinite for the value 0
    error: Array  # at least |computed - exact result on the computed operands|

    def at(self, slots: Array | int) -> Range:
        return Range(*(each[slots] for each in self))

    @property
    def size(self) -> Array:
        return np.asarray(np.maximum(-self.low, self.high))

    @property
    def least_size(self) -> Array:
        return np.asarray(np.maximum(np.maximum(self.low, -self.high), 0))

    @property
    def is_finite(self) -> Mask:
        return np.asarray(~self.doubtful & (self.size < inf))

    def interval(self, arithmetic: Arithmetic = BINARY64) -> Interval:
        return Interval.between(self.low, self.high, arithmetic)


def _result(
    low: Array, high: Array, doubtful: Mask | bool = False, unit: Array | float = 0.0, error: Array | float = 0.0
) -> Range:
    return Range(low, high, np.asarray(doubtful), np.asarray(unit), np.asarray(error))


def _to_nearest(group: Group, found: Range, size: Array, most: Array | float = inf) -> Range:
    """Round the ends of an operation whose exact results are multiples of `found.unit`.

    Each power of two that is at least `size` must bound those results. A result then errs by at most half the spacing
    below that power, and by at most `most`. It is exact if it is such a multiple and fits the significand, which
    includes Sterbenz's lemma.
    """
    format = group.format
    if format.kind != "float":
        return found
    half = values.spacing_below(size, format, 0.5)
    exact = (found.unit >= 2 * half) & (found.unit >= values.tiniest(format)) | (size < inf) & (found.unit == inf)
    low, high = values.nearest(found.low, format), values.nearest(found.high, format)
    return Range(low, high, found.doubtful, found.unit, np.where(exact, 0, np.minimum(half, most)))


def _beyond(sizes: Array, exact: Mask) -> Array:
    """A result that was rounded to a power of two may have lain above it."""
    return np.where(exact, sizes, sizes * ABOVE)


def _add(code: Code, group: Group, a: Range, b: Range) -> Range:
    """Either operand is a value of the format, so the nearest one is off by no more than the other operand.

    The difference of a rounded sum and its larger term is exact (Dekker), which tells whether the sum was.
    """
    low, high = a.low + b.low, a.high + b.high
    size = np.maximum(
        _beyond(-low, (low - a.low == b.low) & (low - b.low == a.low)),
        _beyond(high, (high - a.high == b.high) & (high - b.high == a.high)),
    )
    clash = (a.high == inf) & (b.low == -inf) | (a.low == -inf) & (b.high == inf)
    return _to_nearest(group, _result(low, high, clash, np.minimum(a.unit, b.unit)), size, np.minimum(a.size, b.size))


def _corners(operation: Callable[[Array, Array], Array], a: Range, b: Range) -> tuple[Array, Array]:
    corners = [operation(first, second) for first in (a.low, a.high) for second in (b.low, b.high)]
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def _scaling_error(group: Group, factor: Range, unit: Array) -> Array:
    """Scaling by a power of two is exact but for underflow. `unit` is that of the exact results."""
    tiniest = values.tiniest(group.format)
    is_scaling = (factor.low == factor.high) & values.is_power_of_two(factor.size)
    return np.where(is_scaling, np.where(unit >= tiniest, 0, tiniest), inf)


def _multiply(code: Code, group: Group, a: Range, b: Range) -> Range:
    first, second, unit = a.size, b.size, a.unit * b.unit
    clash = (first == inf) & (b.least_size == 0) | (second == inf) & (a.least_size == 0)
    most = np.minimum(_scaling_error(group, a, unit), _scaling_error(group, b, unit))
    found = _result(*_corners(np.multiply, a, b), clash, unit)
    return _to_nearest(group, found, _beyond(first * second, values.is_power_of_two(first)), most)


def _square(code: Code, group: Group, a: Range) -> Range:
    found = _result(a.least_size**2, a.size**2, False, a.unit**2)
    return _to_nearest(group, found, _beyond(found.high, values.is_power_of_two(a.size)))


def _ratios(a: Range, b: Range) -> Range:
    """A divisor of 0 may have either sign."""
    pole = b.least_size == 0
    low, high = _corners(np.divide, a, b)
    clash = pole & (a.least_size == 0) | (a.size == inf) & (b.size == inf)
    return _result(np.where(pole, -inf, low), np.where(pole, inf, high), clash)


def _divide(code: Code, group: Group, a: Range, b: Range) -> Range:
    """A quotient of two floats that is above a power of two is too far above it to round down to it."""
    found = _ratios(a, b)
    return _to_nearest(group, found, found.size, np.where(a.size == 0, 0, _scaling_error(group, b, a.unit / b.size)))


def _sqrt(code: Code, group: Group, a: Range) -> Range:
    found = _result(np.sqrt(a.low), np.sqrt(a.high))
    return _to_nearest(group, found, _beyond(found.high, found.high**2 == a.high), np.where(a.high == 0, 0, inf))


def _quotient(code: Code, group: Group, a: Range, b: Range) -> Range:
    """Below 2**52, a quotient of integers does not round up to a whole number."""
    found = _ratios(a, b)
    return _result(np.trunc(found.low), np.trunc(found.high), found.doubtful)


def _rising(code: Code, group: Group, *operands: Range) -> Range:
    """An exact operation that never falls as an operand rises."""
    operation, unit = IEEE[group.kind], reduce(np.minimum, (each.unit for each in operands))
    unit = np.maximum(unit, 1) if group.kind in ("floor", "truncate") else unit
    return _result(
        operation(*(each.low for each in operands)), operation(*(each.high for each in operands)), False, unit
    )


def outcomes(signs: frozenset[int], left: Sequence[Array], right: Sequence[Array]) -> tuple[Array, Array]:
    """The least and greatest truth value of a comparison, from the ends of its sides."""
    possible = {-1: left[0] < right[1], 0: (left[0] <= right[1]) & (right[0] <= left[1]), 1: left[1] > right[0]}
    true, false = (np.any([mask for sign, mask in possible.items() if (sign in signs) == on], axis=0) for on in (1, 0))
    return 1.0 - false, 1.0 * true


def _choose(code: Code, group: Group, condition: Range, then: Range, otherwise: Range) -> Range:
    first, second = (
        Range(*(np.where(end > 0, a, b) for a, b in zip(then, otherwise, strict=True))) for end in condition[:2]
    )
    doubtful = condition.doubtful | first.doubtful | second.doubtful
    low, high = np.minimum(first.low, second.low), np.maximum(first.high, second.high)
    return _result(low, high, doubtful, np.minimum(first.unit, second.unit))


def _use_conditions(code: Code, group: Group, table: Range, branches: Sequence[Range]) -> None:
    """Narrow the branches of clamps. Where one is chosen, it is a side of the comparison or one of its other values."""
    for row, slot in enumerate(group.results.tolist()):
        for branch, is_above, limits in code.clamps.get(slot, ()):
            low, high = branches[branch][:2]
            if is_above:
                low[row] = np.fmax(low[row], table.low[limits].min(axis=0))
            else:
                high[row] = np.fmin(high[row], table.high[limits].max(axis=0))


def enclose(formula: Formula, operands: Sequence[Interval], shape: Sequence[int], arithmetic: Arithmetic) -> Enclosure:
    """The exact values of a formula."""
    if not operands:
        ends = Interval.of_ball(enclosure(formula.node), arithmetic, len(shape)).ends
        return Enclosure(Interval(np.broadcast_to(ends, (2, *shape)), arithmetic), np.zeros(shape, np.int8))
    boxes = Interval(np.stack([each.ends.reshape(2, -1) for each in operands], axis=1), arithmetic)
    found, grades = natural_extension((formula.node,), formula.names, arithmetic)(boxes)
    return Enclosure(Interval(found.ends.reshape(2, *shape), arithmetic), grades.reshape(shape))


def _formula(code: Code, group: Group, operands: Sequence[Range], shape: Sequence[int]) -> Range:
    formula: Formula = group.parameter
    if formula.rounding == "table":
        return _table(formula.data, operands, shape)
    arithmetic = FULL_RANGE if structure.operations(formula.node) <= _WITHOUT_SUMS else BINARY64
    exact, grades = enclose(formula, [each.interval(arithmetic) for each in operands], shape, arithmetic)
    found = _result(exact.low, exact.high, grades == DOUBTFUL)
    if any(map(isnan, LIMITS.get(formula.function, [np.nan]))):
        found = found._replace(doubtful=reduce(np.logical_or, (each.size == inf for each in operands), found.doubtful))
    if formula.function == "atan2":  # the sign of a zero picks the side of the cut
        cut = (operands[0].least_size == 0) & (operands[1].low <= 0)
        found = found._replace(low=np.where(cut, -3.1416, found.low), high=np.where(cut, 3.1416, found.high))
    if formula.rounding == "none":
        return found
    if formula.rounding == "product":
        return _any_product(group, found, operands)
    if formula.rounding == "trees":
        return _trees(group, found, operands)
    if formula.rounding == "nearest" or code.ulps * 2 == 1:
        return _to_nearest(group, found, found.size)
    return _within_ulps(group, found, nextafter(float(code.ulps), inf) if code.ulps % 1 else float(code.ulps))


def _within_ulps(group: Group, exact: Range, ulps: float) -> Range:
    """A result of more than twice the size of an end is too far inside for its error to pass that end."""

    def error(size: Array) -> Array:
        bound = ulps * values.spacing_below(size, group.format)
        return np.where(exact.size == 0, 0, bound if ulps % 1 == 0 else np.nextafter(bound, inf))

    below, above = (error(np.minimum(exact.size, np.maximum(-end, 2 * end))) for end in (exact.low, -exact.high))
    return _widened(group, exact, below, above, error(exact.size))


def _widened(group: Group, exact: Range, below: Array, above: Array, error: Array) -> Range:
    """The values of the format that are this close to an exact result, and do not have the opposite sign."""
    format, most = group.format, values.highest(group.format)

    def least(end: Array, reach: Array) -> Array:
        bound = np.fmin(np.fmax(end - reach, np.where(end >= 0, 0, -inf)), most)
        return np.where(bound <= -most, -inf, values.at_least(bound, format))

    return _result(least(exact.low, below), -least(-exact.high, above), exact.doubtful, 0.0, error)


def _growth(group: Group, roundings: Array | int) -> Array:
    """At least (1 + u)**n for the unit roundoff u, which is at most 1 + 2 n u while n u <= 1."""
    share = np.asarray(roundings * 2.0**-group.format.precision)
    return np.where(share <= 1, (1 + 2 * share) * ABOVE, inf)


def _any_product(group: Group, exact: Range, factors: Sequence[Range]) -> Range:
    """Each of n - 1 roundings errs by u of its result, or underflows. No partial product is larger than `most`."""
    format, count = group.format, len(factors)
    growth = _growth(group, 2 * count)
    most = reduce(np.multiply, (np.maximum(each.size, 1) for each in factors)) * growth
    error = (count - 1) * growth * (exact.size * 2.0**-format.precision + 2 * most * values.tiniest(format))
    overflows = exact.doubtful | ~(most < values.highest(format))
    return _widened(group, exact._replace(doubtful=overflows), error, error, error)


def _any_sum(group: Group, exact: Range, sides: Array, count: Array, *, rounds_terms: bool) -> Range:
    """A sum of `count` terms other than 0, in any order. `sides` bounds the sums of the negative and the positive ones.

    A term that is rounded errs by u of its size, or underflows. Adding 0 is exact, so n - 1 sums round. The exact
    partial sums lie between the two sides, and the computed ones grow by (1 + u)**n at most.
    """
    format = group.format
    underflow = count * values.tiniest(format)
    size = (sides.max(axis=0) + underflow) * _growth(group, count)
    products = sides.sum(axis=0) * 2.0**-format.precision + underflow
    error = (products * rounds_terms + np.maximum(count - 1, 0) * values.spacing_below(size, format, 0.5)) * ABOVE
    doubtful = exact.doubtful | ~(size < values.highest(format))
    low, high = np.maximum(exact.low - error, np.where(sides[0] > 0, -inf, 0)), exact.high + error
    high = np.minimum(high, np.where(sides[1] > 0, inf, 0))
    return _result(values.nearest(low, format), values.nearest(high, format), doubtful, 0.0, error)


def _dense(code: Code, group: Group, operands: Range) -> Range:
    weights, inputs = group.parameter, operands.interval()
    exact, sides = weights.times(inputs), weights.times(inputs.hull(Interval(np.zeros((2, 1, 1)), BINARY64))).ends
    count = (weights.matrix != 0).astype(float) @ (operands.size > 0)
    found = _result(exact.low, exact.high, np.asarray(~operands.is_finite.all(axis=0)))
    summed = _any_sum(group, found, sides, count, rounds_terms=True)
    if weights.matrix.shape[1] > MAX_SORTED:
        return summed
    return summed._replace(error=np.fmin(summed.error, _error_by_terms(group, operands, count, summed)))


def _error_by_terms(group: Group, operands: Range, count: Array, summed: Range) -> Array:
    """Each product errs by half the spacing at its size, and that of a bias not at all.

    A sum of m terms other than 0 holds m - 2 smaller sums. So in any order, the j-th of the sums by their numbers of
    terms has at most j + 1, and is no larger than the greatest j + 1 of one sign together. The last is the result.
    """
    format, matrix = group.format, group.parameter.matrix.T[:, :, None]
    first, second = matrix * operands.low[:, None], matrix * operands.high[:, None]
    sides = np.maximum([-np.minimum(first, second), np.maximum(first, second)], 0)  # by side, term, result and box
    rounds = ((operands.low != 1) | (operands.high != 1))[:, None]
    products = (values.spacing_below(sides.max(axis=0) * ABOVE, format, 0.5) * rounds).sum(axis=0)
    sizes = np.cumsum(np.sort(sides, axis=1)[:, ::-1], axis=1).max(axis=0) + count * values.tiniest(format)
    terms = np.arange(1, len(matrix) + 1)[:, None, None]
    sums = values.spacing_below(sizes * _growth(group, count), format, 0.5) * ((terms > 1) & (terms < count))
    return np.asarray((products + sums.sum(axis=0) + values.spacing_below(summed.size * ABOVE, format, 0.5)) * ABOVE)


def _sum(code: Code, group: Group, *terms: Range) -> Range:
    """Leaving out the rounding of a product changes its term by no more than rounding it again could."""
    ends = Interval(np.stack([each.interval().ends for each in terms], axis=1), BINARY64)
    exact, sides = ends.sum(), Interval(np.maximum(ends.ends, 0), BINARY64).sum().ends
    count = np.sum([(each.size > 0) | (each.error > 0) for each in terms], axis=0)
    return _any_sum(group, _result(exact.low, exact.high), sides, count, rounds_terms=group.parameter)


def _trees(group: Group, exact: Range, operands: Sequence[Range]) -> Range:
    """Each tree adds at least its least reachable leaf, and at most its greatest."""
    forest = group.parameter.data
    low, high = (np.nan_to_num(np.array([each[end].ravel() for each in operands])) for end in (0, 1))
    least = (each.leaves.values[each.leaves.lowest(low, np.maximum(low, high))] for each in (forest, forest.negated))
    sides = np.array([np.maximum(-each, 0).sum(axis=1) for each in least]).reshape(2, *exact.low.shape)
    sides *= 1 + forest.trees * 2.0**-51
    is_stored = (values.nearest(forest.leaves.values, group.format) == forest.leaves.values).all()
    return _any_sum(group, exact, sides, np.array(forest.trees), rounds_terms=not is_stored)


def _table(lookup: Lookup, operands: Sequence[Range], shape: Sequence[int]) -> Range:
    """The hull over the cells. Its own error is left to `errors`."""
    ends = np.full((3, operands[0].low.size), -inf)
    for parts in lookup.visits([each.low.ravel() for each in operands], [each.high.ravel() for each in operands]):
        found = ranges(lookup.cell, parts.low, parts.high).at(lookup.cell.roots[0])
        for row, value in zip(ends, (-found.low, found.high, found.doubtful), strict=True):
            np.maximum.at(row, parts.boxes, 1.0 * value)
    return _result(-ends[0].reshape(shape), ends[1].reshape(shape), ends[2].reshape(shape) > 0, 0.0, inf)


_RULES: dict[str, Callable[..., Range]] = {
    "add": _add,
    "sum": _sum,
    "multiply": _multiply,
    "square": _square,
    "divide": _divide,
    "sqrt": _sqrt,
    "convert": lambda code, group, a: _to_nearest(group, a, a.size),
    "negate": lambda code, group, a: _result(-a.high, -a.low, False, a.unit),
    "abs": lambda code, group, a: _result(a.least_size, a.size, False, a.unit),
    **dict.fromkeys(("max", "floor", "truncate"), _rising),
    "quotient": _quotient,
    "compare": lambda code, group, a, b: _result(*outcomes(group.parameter, a[:2], b[:2])),
    "choose": _choose,
    "after": lambda code, group, *operands: _result(*operands[-1][:4]),
    "undefined": lambda code, group: _result(np.zeros(1), np.zeros(1), True),
    "dense": _dense,
}


def _lowest_bits(numbers: Array) -> Array:
    fraction, exponent = np.frexp(np.where(np.isfinite(numbers), numbers, 0))
    whole = np.ldexp(fraction, 53).astype(np.int64)
    return np.where(whole == 0, inf, np.ldexp((whole & -whole).astype(float), exponent - 53))


def ranges(code: Code, low: Array, high: Array) -> Range:
    """The boxes have a row for each free input, with values of its format as ends. Call inside `BINARY64.active()`."""
    shape = len(code.steps), low.shape[1]
    table = Range(np.zeros(shape), np.zeros(shape), np.zeros(shape, bool), np.zeros(shape), np.zeros(shape))
    table.low[: len(low)], table.high[: len(low)] = low, high
    for slot in range(len(code.names)):
        table.unit[slot] = values.spacing_above(table.at(slot).least_size, code.steps[slot].format)
    slots, computed = code.constant_values
    table.low[slots], table.high[slots], table.unit[slots] = computed, computed, _lowest_bits(computed)
    for group in code.groups:
        operands, format = [table.at(each) for each in group.operands], group.format
        if group.kind == "choose":
            _use_conditions(code, group, table, operands[1:])
        if group.kind == "formula":
            found = _formula(code, group, operands, (len(group.results), shape[1]))
        else:
            found = _RULES[group.kind](code, group, *operands)
        doubtful, size = found.doubtful | ~(found.low <= found.high), found.size
        if group.kind not in ("choose", "dense"):
            doubtful = reduce(np.logical_or, (each.doubtful for each in operands), doubtful)
        if format.kind in ("integer", "bool"):
            doubtful = doubtful | (found.low < values.lowest(format)) | (found.high > values.highest(format))
        unit = np.where(size == 0, inf, np.maximum(found.unit, values.spacing_above(found.least_size, format)))
        error = np.where(size < inf, found.error, inf)
        for column, value in zip(table, (found.low, found.high, doubtful, unit, error), strict=True):
            column[group.results] = value
    return table

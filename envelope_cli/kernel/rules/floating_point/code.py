"""Goals about the code that ships. Its *inputs* in a region are those points whose free coordinates are values of
their formats. An expression is exact, over the inputs and `computed` nodes.

A proof covers every run that the rounding model allows. A witness is for one such run: the one of `emulation`.
"""

from __future__ import annotations

from dataclasses import field
from fractions import Fraction
from math import comb
from typing import NamedTuple

import numpy as np

from envelope_cli.exact.constants import Point, compare
from envelope_cli.exact.region import Region, flipped
from envelope_cli.expr.graph import ZERO, Node, const, replace
from envelope_cli.expr.term import GE, LE, Signs
from envelope_cli.formula.program.implementation import Implementation
from envelope_cli.kernel.proof.goals import require
from envelope_cli.kernel.proof.parameters import point_in
from envelope_cli.kernel.proof.prover import PROVED, Goal, Outcome, Prover, need, refuted
from envelope_cli.kernel.rounding import values
from envelope_cli.kernel.rounding.emulation import Machine, Run, run
from envelope_cli.kernel.rules.boxes.cover import MAX_ORDER, MAX_TAYLOR_TERMS
from envelope_cli.kernel.rules.floating_point.code_measures import (
    Computed,
    Deviation,
    Finiteness,
    Measure,
    Violation,
    calls_in,
    real_form,
)
from envelope_cli.kernel.rules.floating_point.code_partition import Partition, require_within
from envelope_cli.kernel.rules.floating_point.code_ties import unrounded
from envelope_cli.records import record


@record
class Finite(Goal[Outcome], tag="finite"):
    """At each input, these `computed` nodes are defined and finite."""

    calls: tuple[Node, ...]
    region: Region
    implementation: Implementation = field(compare=False)  # a check has only one

    @property
    def measure(self) -> Finiteness:
        return Finiteness(self.implementation, self.calls, self.region)


class Worst(NamedTuple):
    """The greatest rounding error is at most `bound`, and at least that at `point`."""

    bound: Fraction | None  # None if the error at the point is above the limit
    point: Point | None


@record
class RoundingError(Goal[Worst], tag="rounding-error"):
    """At each input where the real expression is defined, the computed one is within any limit of it."""

    expr: Node
    region: Region
    limit: Node | None
    implementation: Implementation = field(compare=False)

    @property
    def measure(self) -> Deviation:
        return Deviation(self.implementation, (self.expr,), self.region)


@record
class ComputedSign(Goal[Outcome], tag="computed-sign"):
    """At each input where the real sides are defined, the computed difference has these signs.

    The asker shows that the computed sides are defined there.
    """

    left: Node
    signs: Signs
    right: Node
    region: Region
    implementation: Implementation = field(compare=False)

    def measure(self, order: int = 0) -> Violation:
        roots = self.left, self.right, self.left - self.right
        return Violation(self.implementation, roots, self.region, self.signs, order)

    @property
    def rounded_part(self) -> Node:
        """The difference without its offset and its sign. Its error has the same size, and bounds can share it."""
        difference = self.left - self.right
        if difference.op != "sum":
            return difference
        offset, weights = difference.data
        return difference - offset if weights[0] > 0 else const(offset) - difference


def run_at(measure: Measure, point: Point) -> Run:
    """The emulated run at an input of the region."""
    code = measure.code
    column = np.zeros((len(code.names), 1))
    for row, (name, format) in enumerate(zip(code.names, code.formats, strict=True)):
        number = point[name].rational
        need(number is not None and values.lowest(format) <= number <= values.highest(format), "point-is-input")
        column[row] = float(number or 0)
        need(Fraction(values.at_least(column[row], format)[0]) == number, "point-is-input")
    return run(code, column, Machine())


def outputs_at(measure: Measure, point: Point) -> Computed | None:
    """None if one is not finite."""
    found, slots = run_at(measure, point), [*measure.code.outputs.values()]
    if found.undefined[slots].any() or not np.isfinite(found.values[slots]).all():
        return None
    return {node: const(Fraction(found.values[slot, 0])) for node, slot in measure.code.outputs.items()}


def _breaks(measure: Measure, point: Point, bound: Node) -> bool:
    computed = outputs_at(measure, point)
    return computed is not None and not measure.is_within(bound, point, computed)


@Finite.rule("cover")
def _finite(prover: Prover, goal: Finite, boxes: Partition) -> Outcome:
    """Premises: the partition is complete, and on each leaf the range of each output is finite and not in doubt.

    Conclusion: the goal holds, since a range holds every value that the code can compute on its box.
    """
    require_within(goal.measure, boxes, Fraction(0))
    return PROVED


@Finite.rule("witness")
def _not_finite(prover: Prover, goal: Finite, point: Point) -> Outcome:
    """Premise: the point is an input, at which an output is infinite, NaN or undefined. Conclusion: refuted."""
    point = point_in(goal.region, point)
    need(outputs_at(goal.measure, point) is None, "not-finite")
    return refuted(point)


@RoundingError.rule("cover")
def _bounded(
    prover: Prover, goal: RoundingError, boxes: Partition, bound: Fraction, point: Point | None = None
) -> Worst:
    """Premises: the partition is complete; on each leaf the error is at most the bound, by `errors` or input by input;
    the bound is at most the limit; and the point, if there is one, is an input.

    Conclusion: the goal holds with that bound.
    """
    need(goal.limit is None or compare(const(bound), goal.limit) <= 0, "bound-within-limit")
    require_within(goal.measure, boxes, bound)
    if point is not None:
        point = point_in(goal.region, point)
        need(outputs_at(goal.measure, point) is not None, "point-is-input")
    return Worst(bound, point)


@RoundingError.rule("witness")
def _exceeded(prover: Prover, goal: RoundingError, point: Point) -> Worst:
    """Premise: the point is an input, at which the exact error is above the limit. Conclusion: refuted."""
    point = point_in(goal.region, point)
    need(goal.limit is not None and _breaks(goal.measure, point, goal.limit), "limit-exceeded")
    return Worst(None, point)


@ComputedSign.rule("cover")
def _covered(prover: Prover, goal: ComputedSign, boxes: Partition, order: int = 0) -> Outcome:
    """Premises: the partition is complete, and on each leaf the ranges of the sides, or the real difference's Taylor
    form of this order plus its rounding error, have only allowed signs.

    Conclusion: the goal holds.
    """
    need(0 <= order <= MAX_ORDER and comb(len(goal.region.free) + order, order) <= MAX_TAYLOR_TERMS, "order-in-range")
    require_within(goal.measure(order), boxes, Fraction(0))
    return PROVED


@ComputedSign.rule("margin")
def _margin(prover: Prover, goal: ComputedSign, error: Fraction) -> Outcome:
    """Premises: the rounding error of the slack is at most `error`, and the real slack less that has an allowed sign.
    For a claim that is no inequality, `error` is 0.

    Conclusion: the goal holds, by the triangle inequality.
    """
    difference, implementation = goal.left - goal.right, goal.implementation
    side = 1 if goal.signs <= GE and 1 in goal.signs else -1 if goal.signs <= LE and -1 in goal.signs else 0
    need(error == 0 or side, "inequality")
    worst = prover.answer(RoundingError(goal.rounded_part, goal.region, const(error), implementation))
    need(worst.bound is not None, "error")
    require(prover, real_form(implementation, difference) - side * error, goal.signs, goal.region, "real-margin")
    return PROVED


@ComputedSign.rule("monotone")
def _monotone(prover: Prover, goal: ComputedSign) -> Outcome:
    """Premises: the claim is `<=` or `>=`, between an output or its size and a constant or input that is a value of
    the output's format. It holds for the output's `unrounded` form, for all values of the steps within.

    Conclusion: the goal holds, since rounding is monotone and leaves a value of the format as it is.
    """
    need(goal.signs in (GE, LE), "closed-inequality")
    sides, signs = (goal.left, goal.right), goal.signs
    (value, limit), signs = (sides, signs) if calls_in(goal.left) else (sides[::-1], flipped(signs))
    call = value.args[0] if value.op == "abs" else value
    need(call.op == "computed", "one-output")
    measure = Finiteness(goal.implementation, (call,), goal.region)
    form, format, region = unrounded(measure, measure.code.roots[0])
    given = dict(zip(measure.code.names, measure.code.steps, strict=False))
    size = limit if limit.op == "var" else -limit
    if size.op == "var":
        need(size.data in given and values.includes(format, given[size.data].format), "limit-is-value")
    else:
        need(limit.op == "const" and values.rounded_number(limit.data, format) == limit.data, "limit-is-value")
    require(prover, replace(value, {call: form}) - limit, signs, region, "unrounded-claim")
    return PROVED


@ComputedSign.rule("witness")
def _violated(prover: Prover, goal: ComputedSign, point: Point) -> Outcome:
    """Premise: the point is an input, at which the sign is not allowed. Conclusion: refuted."""
    point = point_in(goal.region, point)
    need(_breaks(goal.measure(), point, ZERO), "sign-violated")
    return refuted(point)

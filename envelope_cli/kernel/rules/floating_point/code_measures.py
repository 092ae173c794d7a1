"""Claims about code as upper bounds: each measure is a number at each input, and the claim is that it stays in a bound.

An expression here is exact, over the inputs and `computed` nodes.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from math import inf

import numpy as np

from envelope_cli.exact.constants import Gap, Point, bounds, compare, holds, value_at
from envelope_cli.exact.region import Region, Span
from envelope_cli.expr.graph import Node, const, replace, substitute, transform, walk
from envelope_cli.expr.term import GE, NE, Fact, Signs
from envelope_cli.formula.program.formats import Format
from envelope_cli.formula.program.implementation import Implementation
from envelope_cli.formula.program.lowering import node_of
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Array, Interval
from envelope_cli.kernel.enclosure.natural import natural_extension
from envelope_cli.kernel.enclosure.taylor import taylor_form
from envelope_cli.kernel.proof.tree import outer_box
from envelope_cli.kernel.rounding import values
from envelope_cli.kernel.rounding.code import Code
from envelope_cli.kernel.rounding.compiler import compile_code
from envelope_cli.kernel.rounding.errors import Errors
from envelope_cli.kernel.rounding.ranges import Range, ranges
from envelope_cli.kernel.rules.boxes.cover import Cover
from envelope_cli.records import record

Computed = Mapping[Node, Node]  # the value of each `computed` node


def calls_in(*exprs: Node) -> tuple[Node, ...]:
    return tuple(node for node in walk(*exprs) if node.op == "computed")


def real_form(implementation: Implementation, expr: Node) -> Node:
    """The expression with the real function in place of the code."""
    inputs, outputs = implementation.program.inputs, implementation.program.outputs

    def real(node: Node) -> Node:
        if node.op != "computed":
            return node
        return substitute(node_of(outputs[node.data]), dict(zip(inputs, node.args[1:], strict=True)))

    return transform(expr, real)


def computed_value(expr: Node, point: Point, computed: Computed) -> Node:
    return value_at(replace(expr, computed), point)


@record
class Measure(ABC):
    implementation: Implementation
    roots: tuple[Node, ...]
    region: Region

    @cached_property
    def code(self) -> Code:
        return compile_code(self.implementation, self.roots, self.region.free, tuple(self.region.fixed.items()))

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """The least and greatest value that each free input gets. One that nothing depends on keeps only its least."""
        code, region = self.code, self.region
        used = {slot for group in code.groups for slots in group.operands for slot in slots.tolist()} | {*code.roots}
        ends = np.zeros((2, len(code.names), 1))
        for slot, (name, format) in enumerate(zip(code.names, code.formats, strict=True)):
            facts = [fact for fact in region.facts if fact.expr.free == {name}]
            low, high = (_end(region.span(name), side, facts, format) for side in (1, -1))
            if code.continuous[slot]:
                low, high = (
                    side * float(outer_box([region.span(name)], BINARY64).ends[end, 0, 0])
                    for end, side in ((0, -1), (1, 1))
                )
            if not low <= high:
                raise Gap("no_input", f"{name} has no {format.name} value")
            ends[:, slot, 0] = low, high if slot in used or name in region.used() else low
        return ends[0], ends[1]

    def point(self, column: Array) -> Point:
        free = {name: const(Fraction(x)) for name, x in zip(self.code.names, column.tolist(), strict=True)}
        return {**self.region.fixed, **free}

    def __call__(self, low: Array, high: Array) -> Array:
        """An upper bound on each box, or minus infinity outside the region. For single points, `low is high`."""
        scores = []
        cover = Cover((), self.region.facts, self.code.names, 1, BINARY64)
        with BINARY64.active():
            for at in range(0, low.shape[1], self.code.stride):
                ends = low[:, at : at + self.code.stride], high[:, at : at + self.code.stride]
                boxes, found = Interval.between(*ends, BINARY64), ranges(self.code, *ends)
                score = np.fmin(self._bound(boxes, found, low is high), inf)
                finite = found.at(np.array([*self.code.outputs.values()], int)).is_finite.all(axis=0)
                scores.append(np.where(cover.outside(boxes)[0], -inf, np.where(finite, score, inf)))
        return np.concatenate(scores)

    @abstractmethod
    def _bound(self, boxes: Interval, found: Range, are_points: bool) -> Array:
        """Where the computed outputs are finite."""

    @abstractmethod
    def is_within(self, bound: Node, point: Point, computed: Computed) -> bool:
        """Exactly, at one point with these finite outputs. Raises Unknown."""


def _end(span: Span, side: int, facts: list[Fact], format: Format) -> float:
    """The first value of the format inside the span, from its low end (side 1) or its high end (side -1)."""
    end = span.low if side > 0 else span.high
    least, most = values.lowest(format), values.highest(format)
    if format.kind == "float":
        near = min(max(values.rounded_constant(end, format), least), most)
    else:
        near = float(min(max(round(bounds(end)[0]), format.lowest or 0), format.highest or 0))
        if not least <= near <= most:
            raise Gap("not_followed", "an integer above 2^52")
    exact = const(Fraction(near))
    if side * compare(exact, end) >= 0 and all(holds(fact, {span.name: exact}) for fact in facts):
        return near
    with np.errstate(all="ignore"):
        return side * float(values.following(np.array(side * near), format))


class Finiteness(Measure):
    """0 where the computed outputs are finite."""

    def _bound(self, boxes: Interval, found: Range, are_points: bool) -> Array:
        return np.zeros(found.low.shape[1])

    def is_within(self, bound: Node, point: Point, computed: Computed) -> bool:
        return True


class Deviation(Measure):
    """|computed - real| of the one root, where its real value is defined."""

    @cached_property
    def real(self) -> Node:
        return substitute(real_form(self.implementation, self.roots[0]), self.region.fixed)

    def _bound(self, boxes: Interval, found: Range, are_points: bool) -> Array:
        (root,) = self.code.roots
        if are_points and self.code.names:
            error = (
                found.at(root).interval() - natural_extension((self.real,), self.code.names, BINARY64)(boxes).values[0]
            )
        else:
            error = Errors(self.code, found).of(root)
        return np.where(found.at(root).is_finite, abs(error).high, inf)

    def error_at(self, point: Point, computed: Computed) -> Node:
        return computed_value(self.roots[0], point, computed) - value_at(self.real, point)

    def is_within(self, bound: Node, point: Point, computed: Computed) -> bool:
        error = self.error_at(point, computed)
        return compare(error, bound) <= 0 <= compare(error, -bound)


@record
class Violation(Measure):
    """Above 0 unless the first root minus the second, which is the third, is defined and has one of these signs.

    From order 1 on, the difference is also enclosed as the Taylor form of its real value, plus its rounding error. The
    asker has then shown the real value to be defined.
    """

    signs: Signs = GE
    order: int = 0

    def _bound(self, boxes: Interval, found: Range, are_points: bool) -> Array:
        left, right, difference = (found.at(root) for root in self.code.roots)
        # The sign of a rounded difference is exact.
        below, above = right.high - left.low, left.high - right.low
        below = np.fmin(below, np.where(difference.doubtful, inf, -difference.low))
        above = np.fmin(above, np.where(difference.doubtful, inf, difference.high))
        if self.order and not are_points and self.code.names:
            real = substitute(real_form(self.implementation, self.roots[2]), self.region.fixed)
            form = taylor_form((real,), self.code.names, self.order, BINARY64)(boxes).values[0]
            ends = (form + Errors(self.code, found).of(self.code.roots[2])).ends
            below, above = np.fmin(below, ends[0]), np.fmin(above, ends[1])
        if 0 not in self.signs:
            below, above = (np.where(each == 0, np.finfo(float).tiny, each) for each in (below, above))
        needed = [each for sign, each in ((-1, below), (1, above)) if sign not in self.signs]
        score = np.minimum(below, above) if self.signs == NE else np.max(needed or [0 * below], axis=0)
        return np.where(left.doubtful | right.doubtful | (not self.signs), inf, score)

    def is_within(self, bound: Node, point: Point, computed: Computed) -> bool:
        return compare(*(computed_value(side, point, computed) for side in self.roots[:2])) in self.signs

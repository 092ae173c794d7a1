"""A box with exact ends, cut by facts."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from envelope_cli.exact.constants import Point, Unknown, bounds, compare, holds, sign
from envelope_cli.exact.digits import short_between
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ZERO, Node, const, substitute, var
from envelope_cli.expr.term import ANY, GE, GT, LT, Fact, Signs
from envelope_cli.records import record
from envelope_cli.run import run_cache


class Span(NamedTuple):
    """The closed range of one input."""

    name: str
    low: Node
    high: Node  # the same node as `low` if they are equal


def flipped(signs: Signs, direction: int = -1) -> Signs:
    """The signs of a value after it is multiplied by the direction."""
    return frozenset(direction * each for each in signs)


def between(low: Node, high: Node) -> Node:
    """A short decimal well inside (low, high)."""
    for bits in (64, 256, 2048):
        left, right = bounds(low, bits)[1], bounds(high, bits)[0]
        if left < right:
            return const(short_between(left + (right - left) / 4, right - (right - left) / 4))
    return (low + high) / 2


@run_cache(8192)
def affine_root(expr: Node, name: str) -> tuple[Node, int] | None:
    """(r, s) if the expression is a positive constant times s * (name - r), for an r that is free of the name."""
    if expr.op not in ("var", "sum", "product") or any(
        name in term.free and term.op != "var" and (term.op != "product" or not _scales(term, name))
        for term in (expr.args if expr.op == "sum" else (expr,))
    ):
        return None
    slope = derivative(expr, name)
    try:
        direction = sign(slope)
    except Unknown:
        return None
    return (-substitute(expr, {name: ZERO}) / slope, direction) if direction else None


def _scales(term: Node, name: str) -> bool:
    """Whether the product is a constant times one factor that is affine in the input."""
    moving = [(base, power) for base, power in zip(term.args, term.data, strict=True) if base.free]
    return len(moving) == 1 and moving[0][1] == 1 and affine_root(moving[0][0], name) is not None


@record
class Region:
    """The points of the box at which every fact's expression is defined and has an allowed sign."""

    spans: tuple[Span, ...]
    facts: tuple[Fact, ...] = ()
    empty: bool = False  # known to be; an empty region need not say so

    @cached_property
    def _by_name(self) -> dict[str, Span]:
        return {span.name: span for span in self.spans}

    def span(self, name: str) -> Span:
        return self._by_name[name]

    @property
    def free(self) -> tuple[str, ...]:
        """The inputs whose range is more than a point."""
        return tuple(span.name for span in self.spans if span.low is not span.high)

    @property
    def fixed(self) -> dict[str, Node]:
        """The other inputs, with their values."""
        return {span.name: span.low for span in self.spans if span.low is span.high}

    @property
    def constraints(self) -> tuple[Fact, ...]:
        """The facts, then each input's lower and upper bound."""
        ends = (expr for name, low, high in self.spans for expr in (var(name) - low, high - var(name)))
        return (*self.facts, *(Fact(expr, GE) for expr in ends))

    def used(self, *exprs: Node) -> tuple[str, ...]:
        """The free inputs that the expressions or the facts mention."""
        mentioned = frozenset().union(*(expr.free for expr in (*exprs, *(fact.expr for fact in self.facts))))
        return tuple(name for name in self.free if name in mentioned)

    def given(self, *facts: Fact) -> Region:
        """The part where these facts hold too. Bounds on a single input move into the box."""
        spans = {span.name: span for span in self.spans}
        kept: dict[Node, Signs] = {}
        pending = [*self.facts, *facts][::-1]
        while pending and not self.empty:
            expr, signs = pending.pop().at({name: span.low for name, span in spans.items() if span.low is span.high})
            if not expr.free:
                if not holds(Fact(expr, signs), {}):
                    break
                continue
            name = min(expr.free)
            if len(expr.free) == 1 and name in spans and (line := affine_root(expr, name)):
                before = spans[name]
                if not (cut := _cut(before, line[0], flipped(signs, line[1]))):
                    break
                spans[name], signs = cut
                expr = var(name) - line[0]
                if spans[name] != before:
                    pending += [Fact(*entry) for entry in kept.items()][::-1]
                    kept = {}
                if signs == ANY:
                    continue
            kept[expr] = kept.get(expr, ANY) & signs
            if not kept[expr]:
                break
        else:
            return Region(tuple(spans.values()), tuple(Fact(*entry) for entry in kept.items()), self.empty)
        return Region(self.spans, (), True)

    def within(self, name: str, low: Node, high: Node) -> Region:
        """The part where the input lies in this closed range."""
        return self.given(Fact(var(name) - low, ANY - LT), Fact(var(name) - high, ANY - GT))

    def at(self, point: Point) -> Region:
        """The slice with these inputs fixed."""
        return self.given(*(Fact(var(name) - value, ANY - LT - GT) for name, value in point.items()))

    def opened(self, names: Iterable[str]) -> Region:
        """Without the faces at the ends of these inputs."""
        spans = [self.span(name) for name in names if name in self.free]
        return self.given(*(f for s in spans for f in (Fact(var(s.name) - s.low, GT), Fact(var(s.name) - s.high, LT))))

    def ignoring(self, name: str) -> Region:
        """The larger region without the facts that mention the input."""
        return Region(self.spans, tuple(fact for fact in self.facts if name not in fact.expr.free), self.empty)

    def without(self, fact: Fact) -> Region:
        """The larger region without this fact."""
        return Region(self.spans, tuple(other for other in self.facts if other != fact), self.empty)

    def contains(self, point: Point) -> bool:
        """Whether the point is in the region, exactly. Raises Unknown if a sign cannot be told."""
        inside = all(compare(low, point[name]) <= 0 <= compare(high, point[name]) for name, low, high in self.spans)
        return inside and not self.empty and all(holds(fact, point) for fact in self.facts)

    def member(self, partial: Point) -> dict[str, Node]:
        """A point of the region with these coordinates, and central other ones. Raises Unknown if it is outside."""
        point = {
            name: partial[name] if name in partial else low if low is high else between(low, high)
            for name, low, high in self.spans
        }
        if not self.contains(point):
            raise Unknown("the point is outside the region")
        return point


def _cut(span: Span, root: Node, signs: Signs) -> tuple[Span, Signs] | None:
    """The span where `input - root` has these signs, and what must still be said beside it. None if that is empty."""
    name, low, high = span
    at_low, at_high = compare(low, root), compare(high, root)
    present = frozenset(range(at_low, at_high + 1))
    if not (signs := signs & present):
        return None
    if 1 not in signs and at_high >= 0:
        high = low if at_low == 0 else root
    if -1 not in signs and at_low <= 0:
        low = high if at_high == 0 or 1 not in signs else root
    return Span(name, low, high), signs if 0 in present - signs else ANY

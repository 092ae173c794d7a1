"""What each kind of clause asks of the rules. The caller decides whether its terms are defined."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from envelope_cli.exact.balls import approximate
from envelope_cli.exact.constants import Point, Unknown, compare, value_at
from envelope_cli.exact.region import Region, flipped
from envelope_cli.expr.graph import Node, substitute, var
from envelope_cli.expr.structure import JUMPS, has
from envelope_cli.expr.term import EQ, GE, GT, LE, LT, NE, Comparison, Term
from envelope_cli.kernel.clauses.context import ProofContext, Refutation
from envelope_cli.kernel.clauses.findings import Finding
from envelope_cli.kernel.clauses.voice import amount, plural, telling_digits
from envelope_cli.kernel.proof.goals import Continuity, Convexity, Order, Tightest, decide, is_total
from envelope_cli.kernel.proof.prover import Prover, need
from envelope_cli.kernel.rules import counting
from envelope_cli.kernel.rules.continuity import shapes
from envelope_cli.kernel.rules.hull import InHull, extreme_row
from envelope_cli.kernel.rules.shape import Shape
from envelope_cli.spec import envelope as kinds

_TIGHTEST = "tightest found: "
_RELATIONS = {LT: "below", LE: "at most", EQ: "equal to", GE: "at least", GT: "above"}


@dataclass(frozen=True)
class Judge:
    """Each method returns the proved finding, or raises Refutation or Unknown."""

    prover: Prover
    context: ProofContext
    region: Region

    def __call__(self, kind: kinds.Kind) -> Finding:
        if isinstance(kind, kinds.Holds):
            return self._holds(kind.comparisons)
        if isinstance(kind, kinds.WithinData):
            return self._within_range() if kind.mode == "range" else self._within_hull()
        if isinstance(kind, kinds.Homogeneous):
            if kind.fault:
                raise self._refute(kind.fault)
            return self.context.voice.proved("every term has the dimension that its place needs")
        methods: dict[type, Callable[[Any, Node], Finding]] = {
            kinds.Continuous: self._continuous,
            kinds.Jumps: self._jumps,
            kinds.Monotone: self._monotone,
            kinds.Convex: self._convex,
            kinds.Count: self._count,
            kinds.Oscillation: self._oscillation,
        }
        forms = self.context.forms(self.prover, [kind.of.value], self.region)
        return [methods[type(kind)](kind, substitute(form, self.region.fixed)) for (form,) in forms][-1]

    def _refute(self, reason: str, points: Sequence[Point] = (), rows: int = 0) -> Refutation:
        return Refutation(self.context.voice.refuted(reason, points, rows))

    def _on_line(self, name: str, places: Sequence[Node]) -> list[Point]:
        return [self.region.member({name: place}) for place in places]

    def _holds(self, comparisons: Sequence[Comparison]) -> Finding:
        links: list[tuple[Comparison, Node, Node]] = []
        undecided: list[str] = []
        for comparison in comparisons:
            sides = [comparison.left.value, comparison.right.value]
            try:
                forms = self.context.forms(self.prover, sides, self.region)
            except Unknown:
                undecided.append(f"it is not shown that the terms of {comparison.text} exist")
                continue
            for left, right in forms:
                found = decide(self.prover, left - right, comparison.fact.signs, self.region)
                if found and not found.holds:
                    raise self._violation(comparison, left, right, found.points[0])
                if found is None:
                    undecided.append(f"{comparison.text} is open" if len(comparisons) > 1 else "")
            links.append((comparison, forms[-1][0], forms[-1][1]))
        if undecided:
            raise Unknown(undecided[0])
        figures, marks = zip(*(self._margin(*link) for link in links), strict=True)
        if not any(left.free or right.free for _, left, right in links) and len(links) == 2:
            (first, low, middle), (second, _, high) = links
            ends = amount(low, ""), amount(high, second.right.unit)
            rising = first.relation[0] == second.relation[0] == "<"
            if rising and first.left.value.op == second.right.value.op == "const":
                figures = (f"{self._reading(first.right, middle)}, required {ends[0]} to {ends[1]}",)
        points = {id(point): point for each in marks for point in each}
        figure = "; ".join(filter(None, dict.fromkeys(figures))).replace(f"; {_TIGHTEST}", "; ")
        return self.context.voice.proved(figure, list(points.values()))

    def _reading(self, term: Term, value: Node, digits: int = 5) -> str:
        """A value, and where the named point that it is taken at lies."""
        voice, points = self.context.voice, list(self.context.points_in(term.value).values())
        at = f" at {voice.places(points)}" if points and term.value.op != "var" else ""
        return voice.value(term, value, digits) + at

    def _violation(self, comparison: Comparison, left: Node, right: Node, point: Point) -> Refutation:
        output, sides = self.context.envelope.output.text, (comparison.left, comparison.right)
        moving = left.free or right.free or any(s.text == output or s.value.free & point.keys() for s in sides)
        located = list(self.context.points_in(comparison.left.value, comparison.right.value).values())
        where = f" at {self.context.voice.place(point)}" if moving else ""
        try:
            terms, values = [comparison.left, comparison.right], [value_at(left, point), value_at(right, point)]
        except Unknown:
            return self._refute(f"{comparison.text} fails{where}", [point], rows=1)
        if terms[0].value.op == "const":
            terms, values = terms[::-1], values[::-1]
        digits = telling_digits(*values)
        first, second = (self._reading(term, value, digits) for term, value in zip(terms, values, strict=True))
        relation = ("equal to", "above", "below")[compare(*values)]
        return self._refute(f"{first}{where}, {relation} {second}", [point] if moving else located, bool(moving))

    def _margin(self, comparison: Comparison, left: Node, right: Node) -> tuple[str, list[Point]]:
        sides = [(comparison.left, left), (comparison.right, right)]
        if not (left.free or right.free):
            digits = telling_digits(left, right)
            readings = [self._reading(term, value, digits) for term, value in sides]
            located = self.context.points_in(comparison.left.value, comparison.right.value)
            order = -1 if comparison.left.value.op == "const" else 1
            relation = _RELATIONS[flipped(comparison.fact.signs, order)]
            return f", required {relation} ".join(readings[::order]), list(located.values())
        if comparison.fact.signs in (EQ, NE):
            return "", []
        slack = left - right if comparison.fact.signs <= GE else right - left
        point = self.prover.ask(Tightest(substitute(slack, self.region.fixed), self.region))
        try:
            if point is None or self.prover.rehearsal:
                return "", []
            term, values = sides[not left.free][0], [value_at(left, point), value_at(right, point)]
            margin = amount((values[0] - values[1]) * (1 if comparison.fact.signs <= GE else -1), term.unit, 3)
            reading = self.context.voice.value(term, values[not left.free])
        except Unknown:
            return "", []
        place = self.context.voice.place(point, longest=8)
        other, bound = sides[bool(left.free)]
        limit = other.text if bound.free else self.context.voice.value(other, bound)
        return f"{_TIGHTEST}{reading} at {place}, a margin of {margin} to {limit}", [point]

    def _continuous(self, kind: kinds.Continuous | kinds.Count | kinds.Oscillation, expr: Node) -> Finding:
        if not has(expr, JUMPS):
            need(is_total(self.prover, expr, self.region))
            return self.context.voice.proved("no pole, gap or jump")
        found = self.prover.answer(Continuity(expr, self.region))
        if not found.holds:
            place = self.context.voice.place(found.points[0], 9)
            raise self._refute(f"{kind.of.text} is discontinuous at {place}", found.points, rows=2)
        return self.context.voice.proved("its pieces meet")

    def _jumps(self, kind: kinds.Jumps, expr: Node) -> Finding:
        voice, name, text = self.context.voice, kind.along, kind.of.text
        found = [(shape, index) for shape in shapes(self.prover, expr, name, self.region) for index in shape.jumps]
        places = [shape.breaks[index] for shape, index in found]
        points = self._on_line(name, places)
        hits = [[i for i, x in enumerate(places) if compare(low, x) <= 0 <= compare(high, x)] for low, high in kind.at]
        if extra := [point for i, point in enumerate(points) if not any(i in each for each in hits)]:
            raise self._refute(f"{text} also jumps at {voice.places(extra)}", extra)
        for (low, high), each in zip(kind.at, hits, strict=True):
            where = " to ".join(dict.fromkeys(voice.coordinate(name, end) for end in (low, high)))
            if len(each) != 1 or hits.count(each) > 1:
                expected = [{**self.region.fixed, name: low}] if low is high and not each else []
                count = plural(len(each), "jumps") if hits.count(each) == 1 or not each else "a jump listed twice"
                raise self._refute(f"{text} has {count} at {name} = {where}", expected or [points[i] for i in each])
        for (shape, index), point in zip(found, points, strict=True):
            size = _jump_size(shape, index) if kind.size else None
            if kind.size and (size is None or compare(kind.size[0], size) > 0 or compare(size, kind.size[1]) > 0):
                allowed = f"{amount(kind.size[0], '')} to {amount(kind.size[1], kind.of.unit)}"
                by = "without bound" if size is None else f"by {amount(size, kind.of.unit)}"
                raise self._refute(f"{text} jumps {by} at {voice.place(point)}, required {allowed}", [point])
        return voice.proved(plural(len(points), "jumps") + (f" at {voice.places(points)}" if points else ""), points)

    def _monotone(self, kind: kinds.Monotone, expr: Node) -> Finding:
        found = self.prover.answer(Order(expr * kind.direction, kind.along, kind.strict, self.region))
        verbs = ("rises", "falls")[:: kind.direction]
        if found.holds:
            return self.context.voice.proved(f"{verbs[0]} throughout" if kind.strict else f"never {verbs[1]}")
        first, second = self.context.voice.values(kind.of, expr, found.points)
        level = compare(*(value_at(expr, point) for point in found.points)) == 0
        verb = "stays level" if level else verbs[1]
        reason = f"{kind.of.text} {verb} from {first} to {second}{self.context.voice.shared(found.points)}"
        raise self._refute(reason, found.points, rows=1)

    def _convex(self, kind: kinds.Convex, expr: Node) -> Finding:
        found = self.prover.answer(Convexity(expr * kind.direction, kind.along, self.region))
        if found.holds:
            return self.context.voice.proved(f"never bends {('down', 'up')[kind.direction < 0]}")
        first, middle, last = self.context.voice.values(kind.of, expr, found.points)
        side = "above" if kind.direction > 0 else "below"
        reason = f"{kind.of.text} is {middle}, {side} the chord from {first} to {last}"
        raise self._refute(reason + self.context.voice.shared(found.points), found.points, rows=1)

    def _count(self, kind: kinds.Count, expr: Node) -> Finding:
        voice, name, region = self.context.voice, kind.along, self.region
        if set(kind.wanted) != {"roots"}:
            self._continuous(kind, expr)
        figures, marks, missing = [], [], []
        for what, (least, most) in kind.wanted.items():
            required = str(least) if least == most else f"{least} to {most}"
            try:
                if name is None:
                    found = counting.in_several_inputs(self.prover, expr, region, what)
                elif set(region.used(expr)) <= {name}:
                    found = counting.on_line(self.prover, expr, name, region, what)
                else:
                    need(counting.on_every_slice(self.prover, expr, name, region, what, (least, most)))
                    figures.append(f"{plural(least, what) if least == most else f'{required} {what}'} on every slice")
                    continue
            except Unknown:
                missing.append(what)
                continue
            where = f" at {voice.places(found.points)}" if found.points else ""
            if found.obstacle:
                raise self._refute(f"{kind.of.text} {found.obstacle}{where}, so its {what} have no count", found.points)
            if not least <= len(found.points) <= most:
                reason = f"{kind.of.text} has {plural(len(found.points), what)}{where}, required {required}"
                raise self._refute(reason, found.points)
            figures.append(plural(len(found.points), what) + where)
            marks += found.points
        need(not missing, f"the {' and '.join(missing)} are not counted")
        return voice.proved(", ".join(figures), marks)

    def _oscillation(self, kind: kinds.Oscillation, expr: Node) -> Finding:
        self._continuous(kind, expr)
        voice, unit = self.context.voice, self.context.voice.units[kind.along]
        closest: tuple[Node, str, tuple[Node, Node]] | None = None
        for shape in shapes(self.prover, expr, kind.along, self.region):
            extrema = [after.low for before, after in pairwise(shape.gaps(1)) if before.sign * after.sign < 0]
            for what, places in (("extrema", extrema), ("inflections", [cut.high for cut in shape.inflections()])):
                for pair in pairwise(places):
                    spacing = pair[1] - pair[0]
                    if compare(spacing, kind.min_spacing) < 0:
                        points = self._on_line(kind.along, pair)
                        apart = f"{amount(spacing, unit)} apart, required {amount(kind.min_spacing, unit)}"
                        raise self._refute(f"{kind.of.text} has {what} at {voice.places(points)}: {apart}", points)
                    if closest is None or approximate(spacing / closest[0]) < 1 - 1e-9:
                        closest = spacing, what, pair
        if closest is None:
            return voice.proved("no two extrema, and no two inflections")
        figure = f"the closest {closest[1]} are {amount(closest[0], unit)} apart"
        return voice.proved(figure, self._on_line(kind.along, closest[2]))

    def _within_range(self) -> Finding:
        samples, voice = self.context.samples, self.context.voice
        need(len(samples), "there is no data")
        spans = []
        for name, _, _ in self.region.spans:
            reach = [samples.exact(extreme_row(samples, name, side))[name] for side in (-1, 1)]
            spans.append(f"{name} from {amount(reach[0], '')} to {amount(reach[1], voice.units[name])}")
            for side, edge in zip((-1, 1), reach, strict=True):
                found = decide(self.prover, (edge - var(name)) * side, GE, self.region)
                need(found is not None)
                if found and not found.holds:
                    beyond = f"{name} reaches {voice.coordinate(name, found.points[0][name])}"
                    raise self._refute(f"{beyond}, but the data have {spans[-1]}", found.points)
        return voice.proved("the data have " + ", ".join(spans))

    def _within_hull(self) -> Finding:
        found = self.prover.answer(InHull(self.region, self.context.samples))
        if not found.holds:
            place = self.context.voice.place(found.points[0])
            raise self._refute(f"{place} lies outside the convex hull of the data", found.points, rows=1)
        return self.context.voice.proved("every corner of the region is a mixture of data rows")


def _jump_size(shape: Shape, index: int) -> Node | None:
    """At an end of the stretch, the value stands for the missing limit. None if a limit is infinite."""
    left, right = (
        shape.limit(index, side) if side in shape.sides(index) else shape.value(shape.breaks[index]) for side in (-1, 1)
    )
    return right - left if isinstance(left, Node) and isinstance(right, Node) else None

"""What every clause of one envelope shares: regions, located points, and definedness."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from envelope_cli.errors import InputError
from envelope_cli.exact.constants import Gap, Point, Unknown, bounds, compare, value_at
from envelope_cli.exact.digits import outward
from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.graph import ZERO, Node, make, substitute, transform
from envelope_cli.expr.rewrite import terms
from envelope_cli.expr.term import ANY, GE, Condition, Fact, Term
from envelope_cli.kernel.clauses.derivatives import resolved
from envelope_cli.kernel.clauses.findings import Amount, Box, Finding, enclose, enclose_all
from envelope_cli.kernel.proof.goals import Inhabited, decide
from envelope_cli.kernel.proof.prover import Outcome, Prover
from envelope_cli.kernel.proof.samples import Samples
from envelope_cli.kernel.rules.boxes.box_signs import holds_on_box
from envelope_cli.spec.envelope import Envelope, Scope, SpecialPoint, coordinate


class Refutation(Exception):
    """Ends an obligation with this refuted finding."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


@dataclass
class ProofContext:
    envelope: Envelope
    samples: Samples
    located: dict[str, Outcome | Finding | None] = field(default_factory=dict)  # each named point so far

    def __post_init__(self) -> None:
        inputs = self.envelope.variables
        self._varying = {each.name: each.varies_with for each in self.envelope.points if each.varies_with}
        self.units = {each.name: "" if each.unit == "1" else each.unit for each in inputs}
        self._widths = {each.name: abs(bounds(each.range[1] - each.range[0], 32)[1]) for each in inputs}

    @property
    def integer_inputs(self) -> list[str]:
        """Those that the code takes as integers."""
        inputs = code.program.inputs if (code := self.envelope.implementation) else {}
        return [name for name, each in inputs.items() if each.format.kind == "integer"]

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.envelope.parameters)

    def without_idle_parameters(self, region: Region, *exprs: Node) -> Region:
        """Nothing depends on a parameter that neither the expressions nor the facts mention, so one value will do."""
        used, values = region.used(*exprs), {}
        for each in self.envelope.parameters:
            if each.name in region.free and each.name not in used:
                _, low, high = region.span(each.name)
                values[each.name] = (
                    each.nominal if compare(low, each.nominal) <= 0 <= compare(high, each.nominal) else low
                )
        return region.at(values) if values else region

    def box(self, point: Point) -> Box:
        """An enclosure of the point, about 1e-13 of each range wide."""
        return {name: outward(point[name], width / 10**13) for name, width in self._widths.items() if name in point}

    def proved(
        self,
        cause: str,
        marks: Sequence[Point] = (),
        *,
        margin: tuple[Node, Node] | None = None,
        margin_unit: str = "",
        **details: Amount | int | str,
    ) -> Finding:
        """`margin` is a proved lower and upper bound. Each detail becomes a value, a count or a name, by its type."""
        found = _finding(Finding("proved", cause, marks=tuple(map(self.box, marks))), details)
        if margin is None:
            return found
        try:
            return replace(found, margin=(enclose(margin[0])[0], enclose(margin[1])[1]), margin_unit=margin_unit)
        except Unknown:
            return found

    def refutation(self, cause: str, witness: Sequence[Point] = (), **details: Amount | int | str) -> Refutation:
        return Refutation(_finding(Finding("refuted", cause, witness=tuple(map(self.box, witness))), details))

    def location(self, point: SpecialPoint, outcome: Outcome) -> Finding:
        """The finding on a named point: where it is, or that there is not exactly one."""
        if outcome.holds and point.varies_with:
            along, across = " ".join(point.moving), " ".join(point.varies_with)
            return self.proved(
                "located_on_slices", point=point.name, kind=point.kind, of=point.of.text, along=along, across=across
            )
        if outcome.holds:
            return self.proved("located", outcome.points, point=point.name, kind=point.kind, of=point.of.text)
        return self.refutation(outcome.cause, outcome.points, point=point.name).finding

    def names_in(self, *exprs: Node) -> list[str]:
        """The named points that the expressions use."""
        used, inputs = frozenset().union(*(expr.free for expr in exprs)), self.envelope.inputs
        return [name for name in self.located if any(coordinate(name, each.name) in used for each in inputs)]

    def points_in(self, *exprs: Node) -> dict[str, Point]:
        """The places of those that have one place. Raises Refutation or Unknown unless each is located."""
        return {name: point for name, point in self._located_in(*exprs).items() if name not in self._varying}

    def at_slice_points(self, point: Point, region: Region, written: Sequence[Node], forms: Sequence[Node]) -> Point:
        """A point of the region where the forms have the same values. An input that they lack moves to their point."""
        used = frozenset().union(*(form.free for form in forms))
        try:
            places = [place for name, place in self._located_in(*written).items() if name in self._varying]
            moved = {name: value_at(x, point) for place in places[:1] for name, x in place.items() if name not in used}
            return region.member({**point, **moved}) if moved else point
        except Unknown:
            return point

    def _located_in(self, *exprs: Node) -> dict[str, Point]:
        found = {}
        for name in self.names_in(*exprs):
            outcome = self.located[name]
            if isinstance(outcome, Finding):
                raise Refutation(outcome)
            if outcome is None:
                raise Gap("point_not_located", name)
            if not outcome.holds:
                raise self.refutation(outcome.cause, outcome.points, point=name)
            found[name] = outcome.points[0]
        return found

    def _bound(self, expr: Node) -> Node:
        """With the places of the named points. Any other coordinate only says that its point exists."""
        points = self._located_in(expr)
        places = {coordinate(p, name): x for p, point in points.items() for name, x in point.items()}

        def on_slice(node: Node) -> Node:
            if node.op == "d":
                return make("d", node.args, (transform(node.data[0], on_slice), *node.data[1:]))
            if node.op != "slice_point":
                return node
            return substitute(places[node.args[0].data], dict(zip(node.data[3], node.args[1:], strict=True)))

        if not self._varying.keys().isdisjoint(points):
            expr = transform(expr, on_slice)
        idle = {coordinate(p, each.name): ZERO for p in points for each in self.envelope.inputs}
        return substitute(expr, idle | {name: x for name, x in places.items() if not x.free})

    def region(self, prover: Prover, scope: Scope) -> Region:
        """The points of the box at which each `where` comparison is defined and holds, for both sides of a kink.

        A fact may keep `either` nodes. A proof then covers each point that some choice admits, and a witness must be
        admitted by every choice.
        """
        box, facts, of_domain = scope.uncut, list[Fact](), set(self.envelope.domain.where)
        for comparison in scope.where:
            for expr, signs in (*(each.as_fact for each in comparison.conditions), comparison.fact):
                if comparison in of_domain:  # it makes the domain, so it sees only the domain's box
                    outer = self.envelope.domain.uncut
                    forms = _forms(prover, [expr], outer if structure.has(expr, ["d"]) else box, outer)
                else:
                    forms = self.forms(prover, [expr], box)
                for (plain,) in forms:
                    if not holds_on_box(Fact(plain, signs), box):
                        facts += _without_root(Fact(plain, signs))
        return box.given(*facts) if facts else box

    def inhabited(self, prover: Prover, scope: Scope, region: Region, along: str | None) -> bool:
        """Whether the region is shown to have a point, and a segment along the input if one is named."""
        if not region.facts and not region.empty:
            return along is None or along in region.free
        found = prover.ask(Inhabited(along, region))
        if found and not found.holds:
            message = "the region is empty: no point of the ranges satisfies `where`. Correct `where` or the ranges"
            raise InputError(message, self.envelope.file, scope.line)
        return found is not None

    def forms(self, prover: Prover, exprs: Sequence[Node], region: Region) -> list[tuple[Node, ...]]:
        """The expressions without named points and derivatives: twice if a kink's two sides differ."""
        bound = [self._bound(expr) for expr in exprs]
        domain = self.region(prover, self.envelope.domain) if _have_derivative(bound) else region
        return _forms(prover, bound, region, domain)

    def defined(self, prover: Prover, terms: Iterable[Term], region: Region) -> bool:
        """Whether the terms are shown defined on the region. Raises Refutation if one is shown not to be."""
        shown = True
        for term in terms:
            for condition in (*term.conditions, Condition(Fact(term.value, ANY), (), term.text)):
                try:
                    for each in self._plain(prover, condition, region):
                        shown &= self._meets(prover, each, region)
                except Unknown:
                    shown = False
        return shown

    def _plain(self, prover: Prover, condition: Condition, region: Region) -> Iterator[Condition]:
        """A condition in plain forms, each after the conditions under which its derivatives exist."""
        facts = (condition.fact, *condition.guards)
        for exprs in self.forms(prover, [fact.expr for fact in facts], region):
            fact, *guards = (Fact(expr, each.signs) for expr, each in zip(exprs, facts, strict=True))
            if structure.has(condition.fact.expr, ["d"]):
                for each in structure.conditions(fact.expr, structure.domain):
                    yield Condition(each.fact, (*guards, *each.guards), condition.subject, "no_derivative")
            yield Condition(fact, tuple(guards), condition.subject, condition.problem)

    def _meets(self, prover: Prover, condition: Condition, region: Region) -> bool:
        found = decide(prover, *condition.fact, region.given(*condition.guards))
        if found is None or found.holds:
            return found is not None
        if not condition.fact.expr.free and not condition.guards and not region.facts:
            raise self.refutation("no_value", found.points, of=condition.subject, problem=condition.problem)
        raise self.refutation("undefined", found.points, of=condition.subject, problem=condition.problem)


def _finding(base: Finding, details: Mapping[str, Amount | int | str]) -> Finding:
    return replace(
        base,
        values=enclose_all({role: each for role, each in details.items() if isinstance(each, Amount)}),
        counts={role: each for role, each in details.items() if isinstance(each, int)},
        names={role: each for role, each in details.items() if isinstance(each, str)},
    )


def _have_derivative(exprs: Sequence[Node]) -> bool:
    return any(structure.has(expr, ["d"]) for expr in exprs)


def _forms(prover: Prover, exprs: Sequence[Node], region: Region, domain: Region) -> list[tuple[Node, ...]]:
    sides = (-1, 1) if _have_derivative(exprs) else (1,)
    return list(dict.fromkeys(tuple(resolved(prover, e, region, domain, side) for e in exprs) for side in sides))


def _without_root(fact: Fact) -> list[Fact]:
    """The same condition, with `sqrt(u) <= 2` as `0 <= u <= 4`."""
    moving = [each for each in terms(fact.expr) if each[1].free]
    if len(moving) != 1:
        return [fact]
    ((weight, term),) = moving
    if term.op != "product" or len(term.args) > 1 or not 0 < term.data[0] < 1:
        return [fact]
    base, level = term.args[0], term - fact.expr / weight
    if level.op != "const" or level.data <= 0:
        return [fact]
    inside = [] if structure.evident_signs(base) <= GE else [Fact(base, GE)]
    return [*inside, Fact((base - level ** (1 / term.data[0])) * weight, fact.signs)]

"""The rules for a SignClaim. Each reduces it to simpler claims, or settles it."""

from fractions import Fraction

from envelope_cli.exact.constants import Unknown, compare, sign, value_at
from envelope_cli.exact.region import Region, Span, affine_root, between, flipped
from envelope_cli.expr import structure
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import Node, rebuild, replace, substitute, total, var, walk
from envelope_cli.expr.rational_form import vanishes, without_squared_roots
from envelope_cli.expr.rewrite import factors, terms
from envelope_cli.expr.term import ANY, EQ, GE, GT, LE, Fact, Signs
from envelope_cli.kernel.proof.goals import Order, SignClaim, require
from envelope_cli.kernel.proof.prover import (
    PROVED,
    Outcome,
    Prover,
    Step,
    as_product,
    constant,
    named,
    need,
    point_in,
    refuted,
)
from envelope_cli.kernel.rules.box_signs import signs_on_box
from envelope_cli.kernel.rules.cover import check_cover, inside
from envelope_cli.kernel.rules.piecewise import sign_line, stretches


def _signs(listed: list[int]) -> Signs:
    return ANY.intersection(listed)


@SignClaim.rule("witness")
def _witness(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    point = point_in(claim.region, step["point"])
    need(sign(claim.expr, point) not in claim.signs)
    return refuted(point)


@SignClaim.rule("cover")
def _cover(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    for hole in check_cover(prover, (Fact(claim.expr, claim.signs),), claim.region, step):
        require(prover, claim.expr, claim.signs, inside(claim.region, hole))
    return PROVED


@SignClaim.rule("line")
def _line(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """In one input, the sign chart decides."""
    (name,) = claim.region.used(claim.expr)
    for stretch in stretches(prover, claim.region, name):
        line = sign_line(prover, claim.expr, name, stretch.low, stretch.high)
        for index, found in enumerate(line.signs):
            if found is not None and found not in claim.signs:
                return _witness(prover, claim, {"point": {name: between(*line.points[index : index + 2])}})
        for place in stretch.members(line.points):
            if line.has(ANY - claim.signs, place):
                return refuted(claim.region.member({name: place}))
    return PROVED


@SignClaim.rule("split")
def _split(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """At a constant, or where the input equals another."""
    at = step["at"] if step["at"] in map(var, claim.region.free) else constant(step["at"])
    offset = var(claim.region.span(step["input"]).name) - at
    for side in (LE, GE):
        require(prover, claim.expr, claim.signs, claim.region.given(Fact(offset, side)))
    return PROVED


@SignClaim.rule("face")
def _face(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """An expression that rises away from a face is least on it, and strictly greater off it if it rises strictly."""
    name, low, high = claim.region.span(step["input"])
    end, direction = (low, 1) if step["end"] == "low" else (high, -1)
    need(claim.signs in (GE, GT) and low is not high)
    strict = claim.signs == GT and claim.region.at({name: end}).empty
    wider = claim.region.ignoring(name)
    need(prover.proves(Order(claim.expr * direction, name, strict, wider)))
    require(prover, claim.expr, GE if strict else claim.signs, wider.at({name: end}))
    return PROVED


@SignClaim.rule("identity")
def _identity(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    need(0 in claim.signs and vanishes(claim.expr))
    return PROVED


@SignClaim.rule("factors")
def _factors(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """The sign of a product, as written or after exact factoring, from those of its factors."""
    scale, parts = factors(as_product(claim.expr, step["spelling"]))
    found = [structure.signs_of(scale)]
    for (base, exponent), listed in zip(parts, step["signs"], strict=True):
        require(prover, base, _signs(listed), claim.region)
        found.append(structure.power_signs(_signs(listed), exponent))
    need(structure.product_signs(found) <= claim.signs)
    return PROVED


@SignClaim.rule("terms")
def _terms(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """The sign of a sum from those of its terms."""
    parts = [weight * term for weight, term in terms(claim.expr)]
    return _add_up(prover, claim, parts, step)


@SignClaim.rule("parts")
def _parts(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """The same for any split into parts, such as a square or a multiple of a fact, and the rest.

    The parts are polynomials in things that the expression or the facts evaluate, so they are defined where it is.
    """
    parts: list[Node] = step["parts"]
    known = set(walk(claim.expr, *(fact.expr for fact in claim.region.facts), into=structure.evaluated))
    allowed = {each for node in known for each in structure.domain(node)}
    for node in walk(*parts, into=lambda node: () if node in known or not node.free else node.args):
        plain = node.op in ("sum", "product", "var") and allowed.issuperset(structure.domain(node))
        need(node in known or (plain and node.free.issubset(claim.region.free) if node.free else constant(node)))
    return _add_up(prover, claim, [*parts, claim.expr - total(parts)], step)


def _add_up(prover: Prover, claim: SignClaim, parts: list[Node], step: Step) -> Outcome:
    listed = [_signs(each) for each in step["signs"]]
    need(structure.sum_signs(listed) <= claim.signs)
    for part, signs in zip(parts, listed, strict=True):
        require(prover, part, signs, claim.region)
    return PROVED


@SignClaim.rule("squares")
def _squares(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """For a >= 0, the sign of a - b follows from that of a^2 - b^2 where b >= 0. This removes square roots."""
    parts = [weight * term for weight, term in terms(claim.expr)]
    larger = total(parts[index] for index in step["terms"])
    smaller = larger - claim.expr
    need(claim.signs in (GE, GT))
    require(prover, larger, GE, claim.region)
    region = claim.region if step["everywhere"] else claim.region.given(Fact(smaller, GE))
    require(prover, without_squared_roots(larger**2 - smaller**2), claim.signs, region)
    return PROVED


@SignClaim.rule("given")
def _given(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """Rule 4: the expression is a fact's expression times something of a known sign."""
    fact, listed = claim.region.facts[step["fact"]], _signs(step["signs"])
    factor = quotient(claim.expr, fact.expr)
    known = set(walk(claim.expr, fact.expr, into=structure.evaluated))
    allowed = {each for node in known for each in structure.domain(node)}
    needed = [each for each in structure.conditions(factor, structure.domain) if each not in allowed]
    for each in needed:
        require(prover, *each.fact, claim.region.given(*each.guards))
    need(structure.product_signs([fact.signs, listed]) <= claim.signs)
    require(prover, factor, listed, claim.region)
    return PROVED


def quotient(expr: Node, divisor: Node) -> Node:
    """A factor with `expr == factor * divisor` wherever all three are defined, as a polynomial identity."""
    return as_product(expr / divisor, "plain" if divisor.free else None)


@SignClaim.rule("constant")
def _constant(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """Rule 4: a part of the expression is constant on the region."""
    node, value = named(walk(claim.expr), step), constant(step["value"])
    require(prover, node - value, EQ, claim.region)
    require(prover, replace(claim.expr, {node: value}), claim.signs, claim.region)
    return PROVED


@SignClaim.rule("outer")
def _outer(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """For a strictly monotone F, the sign of F(u) - F(v) follows from that of u - v."""
    term = named([term for _, term in terms(claim.expr)], step)
    weight = {each: weight for weight, each in terms(claim.expr)}[term]
    (argument,), other = term.args, step["at"] if step["at"].free else constant(step["at"])
    twin, direction = rebuild(term, [other]), monotone_direction(term)
    need(direction and (twin in claim.expr.args if other.free else compare(value_at(twin, {}), twin) == 0))
    need(not other.free or (twin.op == term.op and twin.args == (other,) and twin.data == term.data))
    require(prover, claim.expr - weight * (term - twin), EQ, claim.region)
    require(prover, argument - other, flipped(claim.signs, direction if weight > 0 else -direction), claim.region)
    return PROVED


def monotone_direction(node: Node) -> int:
    """1 or -1 if the node is a strictly monotone function of its one argument, on a connected domain; else 0."""
    if node.op == "product" and len(node.args) == 1:
        exponent: Fraction = node.data[0]
        if exponent.denominator != 1:
            return 1 if exponent > 0 else -1
        return int(exponent > 0 and exponent % 2 == 1)
    return {"rising": 1, "falling": -1}.get(FUNCTIONS[node.op].shape, 0) if node.op in FUNCTIONS else 0


@SignClaim.rule("cases")
def _cases(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """Rule 6: take each branch of a switch, of the expression or of a fact, where its guard says so."""
    test = named(claim_guards(claim), step)
    forms: dict[tuple[Node, tuple[Fact, ...]], Signs] = {}
    for side in (-1, 0, 1):
        facts = tuple(Fact(structure.assuming(expr, test, side), signs) for expr, signs in claim.region.facts)
        key = structure.assuming(claim.expr, test, side), facts
        forms[key] = forms.get(key, frozenset()) | {side}
    for (expr, facts), signs in forms.items():
        require(prover, expr, claim.signs, Region(claim.region.spans).given(*facts, Fact(test, signs)))
    return PROVED


@SignClaim.rule("branches")
def _branches(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """Resolve at once all the switches that take one branch on the whole box."""
    tests, expr = structure.guards(claim.expr), claim.expr
    for test, signs in zip(tests, signs_on_box(tests, claim.region), strict=True):
        expr = structure.assuming(expr, test, min(signs)) if signs and len(signs) == 1 else expr
    need(expr is not claim.expr)
    require(prover, expr, claim.signs, claim.region)
    return PROVED


def claim_guards(claim: SignClaim) -> list[Node]:
    exprs = [claim.expr, *(fact.expr for fact in claim.region.facts)]
    return list(dict.fromkeys(test for expr in exprs for test in structure.guards(expr)))


@SignClaim.rule("choice")
def _choice(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """Both one-sided derivatives."""
    node = named(choices(claim.expr, *(fact.expr for fact in claim.region.facts)), step)
    for chosen in ({node: candidate} for candidate in node.args):
        facts = (Fact(replace(expr, chosen), signs) for expr, signs in claim.region.facts)
        require(prover, replace(claim.expr, chosen), claim.signs, Region(claim.region.spans).given(*facts))
    return PROVED


def choices(*exprs: Node) -> list[Node]:
    return [node for node in walk(*exprs) if node.op == "either"]


@SignClaim.rule("shear")
def _shear(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """Rule 4: a fact that is linear in an input replaces that input as a coordinate, and so becomes a face."""
    name, low, high = claim.region.span(step["input"])
    line = affine_root(claim.region.facts[step["fact"]].expr, name)
    if line is None:
        raise Unknown("the fact is not linear in the input")
    reach, old = constant(step["reach"]), var(name) + line[0]
    need(sign(reach) > 0)
    for side in (1, -1):
        require(prover, reach + side * (var(name) - line[0]), GE, claim.region)
    spans = tuple(Span(name, -reach, reach) if span.name == name else span for span in claim.region.spans)
    facts = [fact.at({name: old}) for fact in claim.region.facts]
    region = Region(spans).given(*facts, Fact(old - low, GE), Fact(high - old, GE))
    require(prover, substitute(claim.expr, {name: old}), claim.signs, region)
    return PROVED

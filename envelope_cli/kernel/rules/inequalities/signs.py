"""The rules for a SignClaim: that `e` has one of the allowed signs wherever it is defined in the region."""

from collections.abc import Sequence
from fractions import Fraction

from envelope_cli.exact.constants import Point, compare, sign, value_at
from envelope_cli.exact.region import Region, Span, affine_root, between, flipped
from envelope_cli.expr import structure
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import Node, rebuild, replace, substitute, total, var, walk
from envelope_cli.expr.rational_form import vanishes, without_squared_roots
from envelope_cli.expr.rewrite import factors, terms
from envelope_cli.expr.term import ANY, EQ, GE, GT, LE, Fact, Signs
from envelope_cli.kernel.proof.goals import Monotonicity, SignClaim, all_hold, require
from envelope_cli.kernel.proof.parameters import (
    End,
    Rewriting,
    as_product,
    constant,
    item,
    labelled,
    only_input,
    paired,
    point_in,
    span_of,
)
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, Refused, need, needing, refuted
from envelope_cli.kernel.proof.tree import Subdivision
from envelope_cli.kernel.rules.boxes.box_signs import signs_on_box
from envelope_cli.kernel.rules.boxes.cover import covered_but_for_holes, inside
from envelope_cli.kernel.rules.lines.piecewise import sign_line, stretches


@SignClaim.rule("witness")
def _witness(prover: Prover, claim: SignClaim, point: Point) -> Outcome:
    """A counterexample.

    Premises: the point lies in the region, and `e` is defined there with a sign that is not allowed.
    Conclusion: the claim is false.
    """
    point = point_in(claim.region, point)
    need(sign(claim.expr, point) not in claim.signs, "sign-violated")
    return refuted(point)


@SignClaim.rule("cover")
def _cover(prover: Prover, claim: SignClaim, subdivision: Subdivision) -> Outcome:
    """Interval branch and bound.

    Premises: enclosures on the subdivision's boxes show the claim outside its holes (see `cover.py`), and the claim
    holds on the part of the region in each hole.
    Conclusion: the claim holds.
    """
    for hole in covered_but_for_holes(prover, (Fact(claim.expr, claim.signs),), claim.region, subdivision):
        require(prover, claim.expr, claim.signs, inside(claim.region, hole), "claim-on-hole")
    return PROVED


@SignClaim.rule("line")
def _line(prover: Prover, claim: SignClaim) -> Outcome:
    """Read the answer from a sign chart.

    Premises: `e` and the facts mention one free input, and `e` has a sign chart on each interval of the region.
    Conclusion: the claim holds if each gap and each cut of the charts has an allowed sign. Otherwise a point of the
    first one that has not refutes it.
    """
    name = only_input(claim.region.used(claim.expr))
    for stretch in stretches(prover, claim.region, name):
        line = sign_line(prover, claim.expr, name, stretch.low, stretch.high)
        for index, found in enumerate(line.signs):
            if found is not None and found not in claim.signs:
                return _witness(prover, claim, {name: between(line.points[index], line.points[index + 1])})
        for place in stretch.members(line.points):
            if line.has(ANY - claim.signs, place):
                return refuted(claim.region.member({name: place}))
    return PROVED


@SignClaim.rule("split")
def _split(prover: Prover, claim: SignClaim, input: str, at: Node) -> Outcome:
    """Proof by two cases.

    Premises: `at` is a constant or a free input, and the claim holds where `input <= at` and where `input >= at`.
    Conclusion: the claim holds.
    """
    at = at if at in map(var, claim.region.free) else constant(at)
    offset = var(span_of(claim.region, input).name) - at
    require(prover, claim.expr, claim.signs, claim.region.given(Fact(offset, LE)), "claim-below")
    require(prover, claim.expr, claim.signs, claim.region.given(Fact(offset, GE)), "claim-above")
    return PROVED


@SignClaim.rule("face")
def _face(prover: Prover, claim: SignClaim, input: str, end: End) -> Outcome:
    """The monotonicity test: a function that rises away from a face of the box is least on that face.

    Premises: the claim is `e >= 0` or `e > 0`. On the wider region without the facts that mention the input, `e` rises
    away from the face, and the claim holds on the face. If the claim is strict and the region leaves the face out,
    then `e` must rise strictly, and `e >= 0` on the face is enough.
    Conclusion: the claim holds.
    """
    name, low, high = span_of(claim.region, input)
    place, direction = (low, 1) if end == "low" else (high, -1)
    need(claim.signs in (GE, GT), "lower-bound")
    need(low is not high, "input-free")
    strict = claim.signs == GT and claim.region.at({name: place}).empty
    wider = claim.region.ignoring(name)
    need(prover.proves(Monotonicity(claim.expr * direction, name, strict, wider)), "rises-from-face")
    require(prover, claim.expr, GE if strict else claim.signs, wider.at({name: place}), "claim-on-face")
    return PROVED


@SignClaim.rule("identity")
def _identity(prover: Prover, claim: SignClaim) -> Outcome:
    """An algebraic identity.

    Premises: 0 is allowed, and `e` is 0 as a rational function of its atoms, such as `sin(x)`.
    Conclusion: the claim holds.
    """
    need(0 in claim.signs, "zero-allowed")
    need(vanishes(claim.expr), "vanishes")
    return PROVED


@SignClaim.rule("both-sides")
def _both_sides(prover: Prover, claim: SignClaim) -> Outcome:
    """Premises: 0 is allowed, and both `e >= 0` and `e <= 0`. Conclusion: the claim holds."""
    need(0 in claim.signs, "zero-allowed")
    for signs in (GE, LE):
        require(prover, claim.expr, signs, claim.region, "bound-on-each-side")
    return PROVED


@SignClaim.rule("factors")
def _factors(prover: Prover, claim: SignClaim, rewriting: Rewriting, signs: Sequence[Signs]) -> Outcome:
    """The rule of signs for a product.

    Premises: `e`, as written or factored exactly, is a number times powers of bases. Each base keeps to its listed
    signs, and every product of such powers has an allowed sign.
    Conclusion: the claim holds.
    """
    scale, parts = factors(as_product(claim.expr, rewriting))
    found = [structure.signs_of(scale)]
    for (base, exponent), listed in paired(parts, signs):
        require(prover, base, listed, claim.region, "sign-of-factor")
        found.append(structure.power_signs(listed, exponent))
    need(structure.product_signs(found) <= claim.signs, "product-allowed")
    return PROVED


@SignClaim.rule("terms")
def _terms(prover: Prover, claim: SignClaim, signs: Sequence[Signs]) -> Outcome:
    """The rule of signs for a sum.

    Premises: each term of `e` keeps to its listed signs, and every sum of such terms has an allowed sign.
    Conclusion: the claim holds.
    """
    return _add_up(prover, claim, [weight * term for weight, term in terms(claim.expr)], signs)


@SignClaim.rule("parts")
def _parts(prover: Prover, claim: SignClaim, parts: Sequence[Node], signs: Sequence[Signs]) -> Outcome:
    """The rule of signs for any decomposition, such as a square or a multiple of a fact, plus the rest.

    Premises: each part is built by sums and products from constants, free inputs and what `e` or a fact evaluates, and
    needs no new domain condition, so it is defined wherever `e` is. The parts, and then `e` minus their sum, keep to
    their listed signs, and every such sum has an allowed sign.
    Conclusion: the claim holds.
    """
    known = set(walk(claim.expr, *(fact.expr for fact in claim.region.facts), into=structure.evaluated))
    allowed = {each for node in known for each in structure.domain(node)}
    for node in walk(*parts, into=lambda node: () if node in known or not node.free else node.args):
        if node in known:
            continue
        if node.free:
            plain = node.op in ("sum", "product", "var") and allowed.issuperset(structure.domain(node))
            need(plain and node.free.issubset(claim.region.free), "part-defined")
        else:
            constant(node)
    return _add_up(prover, claim, [*parts, claim.expr - total(parts)], signs)


def _add_up(prover: Prover, claim: SignClaim, parts: Sequence[Node], signs: Sequence[Signs]) -> Outcome:
    pairs = paired(parts, signs)
    need(structure.sum_signs(list(signs)) <= claim.signs, "sum-allowed")
    for part, listed in pairs:
        require(prover, part, listed, claim.region, "sign-of-term")
    return PROVED


@SignClaim.rule("squares")
def _squares(prover: Prover, claim: SignClaim, larger: Sequence[int], everywhere: bool) -> Outcome:
    """Compare squares, which removes square roots: `a^2 - b^2 = (a - b)(a + b)`.

    Premises: the claim is `e >= 0` or `e > 0`. With `a` the sum of the terms listed in `larger`, and `e = a - b`:
    `a >= 0`, and the claim holds for `a^2 - b^2`, either everywhere or where `b >= 0`.
    Conclusion: the claim holds. Where `b < 0`, `a - b` is positive anyway.
    """
    parts = [weight * term for weight, term in terms(claim.expr)]
    first = total(item(parts, index) for index in larger)
    second = first - claim.expr
    need(claim.signs in (GE, GT), "lower-bound")
    require(prover, first, GE, claim.region, "larger-not-negative")
    region = claim.region if everywhere else claim.region.given(Fact(second, GE))
    require(prover, without_squared_roots(first**2 - second**2), claim.signs, region, "claim-on-squares")
    return PROVED


@SignClaim.rule("given")
def _given(prover: Prover, claim: SignClaim, fact: int, signs: Signs) -> Outcome:
    """The expression is a multiple of one of the region's facts.

    Premises: `e = q * g` for the fact's expression `g`. The cofactor `q` is defined wherever `e` and `g` are, and keeps
    to the listed signs. Every product of those with the fact's signs is allowed.
    Conclusion: the claim holds.
    """
    chosen = item(claim.region.facts, fact)
    cofactor = quotient(claim.expr, chosen.expr)
    known = set(walk(claim.expr, chosen.expr, into=structure.evaluated))
    allowed = {each for node in known for each in structure.domain(node)}
    needed = [each for each in structure.conditions(cofactor, structure.domain) if each not in allowed]
    need(all_hold(prover, needed, claim.region), "cofactor-defined")
    need(structure.product_signs([chosen.signs, signs]) <= claim.signs, "product-allowed")
    require(prover, cofactor, signs, claim.region, "sign-of-cofactor")
    return PROVED


def quotient(expr: Node, divisor: Node) -> Node:
    """A factor with `expr == factor * divisor` wherever all three are defined, as a polynomial identity."""
    return as_product(expr / divisor, "plain" if divisor.free else None)


@SignClaim.rule("constant")
def _constant(prover: Prover, claim: SignClaim, node: str, value: Node) -> Outcome:
    """Substitute equals for equals.

    Premises: that part of `e` equals the constant on the region, and the claim holds with the constant in its place.
    Conclusion: the claim holds.
    """
    part, value = labelled(walk(claim.expr), node), constant(value)
    require(prover, part - value, EQ, claim.region, "part-constant")
    require(prover, replace(claim.expr, {part: value}), claim.signs, claim.region, "claim-substituted")
    return PROVED


@SignClaim.rule("outer")
def _outer(prover: Prover, claim: SignClaim, node: str, at: Node) -> Outcome:
    """A strictly monotone function keeps or reverses the order of its arguments.

    Premises: that term of `e` is `w * F(u)` for a strictly monotone `F`. `F(at)` is a defined constant, or another term
    of `e`. `e = w * (F(u) - F(at))` on the region. `u - at` has the allowed signs, which are reversed if `F` falls,
    and again if `w < 0`.
    Conclusion: the claim holds.
    """
    weights = {term: weight for weight, term in terms(claim.expr)}
    term = labelled(weights, node)
    weight, direction = weights[term], monotone_direction(term)
    need(direction, "strictly-monotone")
    other = at if at.free else constant(at)
    twin = rebuild(term, [other])
    if other.free:
        need(twin in claim.expr.args, "twin-defined")
        need((twin.op, twin.args, twin.data) == (term.op, (other,), term.data), "same-function")
    else:
        with needing("twin-defined"):
            need(compare(value_at(twin, {}), twin) == 0, "twin-defined")
    require(prover, claim.expr - weight * (term - twin), EQ, claim.region, "difference-of-values")
    signs = flipped(claim.signs, direction if weight > 0 else -direction)
    require(prover, term.args[0] - other, signs, claim.region, "arguments-in-order")
    return PROVED


def monotone_direction(node: Node) -> int:
    """1 or -1 if the node is a strictly monotone function of its one argument, on a connected domain; else 0."""
    if node.op == "product" and len(node.args) == 1:
        exponent: Fraction = node.data[0]
        if exponent.denominator != 1:
            return 1 if exponent > 0 else -1
        return 1 if exponent > 0 and exponent % 2 == 1 else 0
    return {"rising": 1, "falling": -1}.get(FUNCTIONS[node.op].shape, 0) if node.op in FUNCTIONS else 0


@SignClaim.rule("cases")
def _cases(prover: Prover, claim: SignClaim, node: str) -> Outcome:
    """Proof by cases on the sign of a guard, which is what a switch such as `abs`, `max` or `where` tests.

    Premises: the node is a guard that `e` or a fact evaluates, or one of `e`'s `thresholds`. Where it is negative, 0
    and positive, the claim holds with each switch on that guard replaced by the branch that it takes there. Cases with
    the same branches are taken together.
    Conclusion: the claim holds.
    """
    guard = labelled([*claim_guards(claim), *thresholds(claim.expr)], node)
    cases: dict[tuple[Node, tuple[Fact, ...]], Signs] = {}
    for side in (-1, 0, 1):
        facts = tuple(Fact(structure.assuming(expr, guard, side), signs) for expr, signs in claim.region.facts)
        key = structure.assuming(claim.expr, guard, side), facts
        cases[key] = cases.get(key, frozenset()) | {side}
    for (expr, facts), signs in cases.items():
        region = Region(claim.region.spans).given(*facts, Fact(guard, signs))
        require(prover, expr, claim.signs, region, "claim-in-case")
    return PROVED


@SignClaim.rule("branches")
def _branches(prover: Prover, claim: SignClaim) -> Outcome:
    """Remove the switches that never switch.

    Premises: the natural enclosure on the region's box gives some guards a single sign, and the claim holds with
    their switches replaced by the branches taken.
    Conclusion: the claim holds.
    """
    guards, expr = structure.guards(claim.expr), claim.expr
    for guard, signs in zip(guards, signs_on_box(guards, claim.region), strict=True):
        if signs and len(signs) == 1:
            expr = structure.assuming(expr, guard, min(signs))
    need(expr is not claim.expr, "some-switch-fixed")
    require(prover, expr, claim.signs, claim.region, "claim-on-branches")
    return PROVED


def claim_guards(claim: SignClaim) -> list[Node]:
    exprs = [claim.expr, *(fact.expr for fact in claim.region.facts)]
    return list(dict.fromkeys(guard for expr in exprs for guard in structure.guards(expr)))


def thresholds(expr: Node) -> list[Node]:
    """For each `where` that compares an input with a number, its guard. That is defined outside its branch too."""
    tests = (node.args[0] for node in walk(expr) if node.op == "select" and len(node.args[0].free) == 1)
    return [structure.oriented(test)[0] for test in tests if structure.operations(test) <= {"var", "sum"}]


@SignClaim.rule("choice")
def _choice(prover: Prover, claim: SignClaim, node: str) -> Outcome:
    """Proof by cases on a derivative at a kink, whose value is that of one of the two sides.

    Premises: the node is such a derivative in `e` or in a fact, and the claim holds with each side in its place.
    Conclusion: the claim holds.
    """
    either = labelled(choices(claim.expr, *(fact.expr for fact in claim.region.facts)), node)
    for chosen in ({either: candidate} for candidate in either.args):
        facts = (Fact(replace(expr, chosen), signs) for expr, signs in claim.region.facts)
        region = Region(claim.region.spans).given(*facts)
        require(prover, replace(claim.expr, chosen), claim.signs, region, "claim-for-each-side")
    return PROVED


def choices(*exprs: Node) -> list[Node]:
    return [node for node in walk(*exprs) if node.op == "either"]


@SignClaim.rule("shear")
def _shear(prover: Prover, claim: SignClaim, fact: int, input: str, reach: Node) -> Outcome:
    """A change of coordinates that turns a linear fact into a face of the box.

    Premises: the fact's expression is a multiple of `t = input - r`, where `r` does not mention the input. `t` stays
    within `reach` of 0 on the region. The claim holds with `t + r` in place of the input, for `t` in that range, where
    the old facts and the input's old bounds hold.
    Conclusion: the claim holds.
    """
    name, low, high = span_of(claim.region, input)
    line = affine_root(item(claim.region.facts, fact).expr, name)
    if line is None:
        raise Refused("fact-linear")
    reach, root = constant(reach), line[0]
    need(sign(reach) > 0, "reach-positive")
    for side in (1, -1):
        require(prover, reach + side * (var(name) - root), GE, claim.region, "within-reach")
    old = var(name) + root  # from here on the input's name stands for t
    spans = tuple(Span(name, -reach, reach) if span.name == name else span for span in claim.region.spans)
    facts = [each.at({name: old}) for each in claim.region.facts]
    region = Region(spans).given(*facts, Fact(old - low, GE), Fact(high - old, GE))
    require(prover, substitute(claim.expr, {name: old}), claim.signs, region, "claim-sheared")
    return PROVED

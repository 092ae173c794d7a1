"""The rules that answer a SignClaim by the same claim on another form of `e`, or in other variables."""

from fractions import Fraction

from envelope_cli.exact.constants import compare
from envelope_cli.exact.region import Region, Span
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ONE, ZERO, Node, call, const, product, replace, substitute, transform, var, walk
from envelope_cli.expr.rewrite import factors, without_leading_power
from envelope_cli.expr.staircase import as_staircase
from envelope_cli.expr.term import EQ, GE, GT, LT, Fact
from envelope_cli.kernel.proof.goals import SignClaim, is_total, require, shows
from envelope_cli.kernel.proof.parameters import constant, labelled, span_of
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, Refused, need
from envelope_cli.kernel.rules.smoothness.continuity import is_analytic


def evaluated_parts(expr: Node) -> list[Node]:
    """The parts that are defined wherever the expression is."""
    return walk(expr, into=structure.evaluated)


@SignClaim.rule("subexpression")
def _subexpression(
    prover: Prover,
    claim: SignClaim,
    node: str,
    outer: Node,
    low: Node,
    high: Node,
    strict: tuple[bool, bool] = (False, False),
) -> Outcome:
    """A function of one subexpression takes no values but those that the function takes on its range.

    Premises: the part `u` of `e` stays between `low` and `high`, and off each end that is `strict`. `outer` is a
    function of one variable, which is defined on that interval and has an allowed sign there. `e = outer(u)`.
    Conclusion: the claim holds.
    """
    inner, low, high = labelled(evaluated_parts(claim.expr), node), constant(low), constant(high)
    need(len(outer.free) == 1, "one-input")
    need(compare(low, high) < 0, "places-in-order")
    for part in walk(outer, into=lambda part: part.args if part.free else ()):
        if not part.free:
            constant(part)
    (name,) = outer.free
    ends = [
        Fact(room, GT if off else GE) for room, off in zip((var(name) - low, high - var(name)), strict, strict=True)
    ]
    interval = Region((Span(name, low, high),)).given(*ends)
    require(prover, claim.expr - substitute(outer, {name: inner}), EQ, claim.region, "same-value")
    need(is_total(prover, outer, interval), "defined")
    require(prover, outer, claim.signs, interval, "claim-on-range")
    for end in ends:
        require(prover, *end.at({name: inner}), claim.region, "within-range")
    return PROVED


@SignClaim.rule("remainder")
def _remainder(prover: Prover, claim: SignClaim, node: str) -> Outcome:
    """`floor(u) = u - r` for some `r` with `0 <= r < 1`.

    Premises: that part of `e` is `floor(u)`, or its steps written out over a range that `u` stays in. The claim holds
    with `u - r` in its place, where `r` is a new input with that range.
    Conclusion: the claim holds.
    """
    part, region = labelled(evaluated_parts(claim.expr), node), claim.region
    if part.op == "floor":
        argument = part.args[0]
    elif steps := as_staircase(part):
        argument, low, high = steps
        require(prover, argument - low, GE, region, "within-range")
        require(prover, argument - high - 1, LT, region, "within-range")
    else:
        raise Refused("part-floor")
    name = f"remainder {node}"
    need(all(span.name != name for span in region.spans), "input-new")
    wider = Region((*region.spans, Span(name, ZERO, ONE)), region.facts).given(Fact(var(name) - 1, LT))
    require(prover, replace(claim.expr, {part: argument - var(name)}), claim.signs, wider, "claim-substituted")
    return PROVED


@SignClaim.rule("logarithms")
def _logarithms(prover: Prover, claim: SignClaim) -> Outcome:
    """The laws of logarithms and powers: `u^v = exp(v*log(u))`, `log(u^k*v) = k*log(u) + log(v)` and
    `(u^k*v)^p = u^(k*p)*v^p`, each for `u > 0`.

    Premises: the claim holds once they are applied to each `u` that is shown to be positive on the region. A factor
    that is shown to be negative gives its sign to `v`.
    Conclusion: the claim holds.
    """

    def positive_factors(node: Node) -> tuple[list[tuple[Node, Fraction]], Node]:
        """The powers of positive bases, and the rest."""
        scale, parts = factors(node)
        found, rest = [], const(scale)
        for base, power in parts:
            if shows(prover, base, GT, claim.region):
                found.append((base, power))
            elif power.denominator == 1 and shows(prover, base, LT, claim.region):
                found.append((-base, power))
                rest *= const(-1) ** power
            else:
                rest *= base**power
        return found, rest

    def logarithm(node: Node) -> Node:
        found, rest = positive_factors(node)
        return sum((call("log", base) * power for base, power in found), ZERO if rest is ONE else call("log", rest))

    def root(node: Node, exponent: Fraction) -> Node:
        found, rest = positive_factors(node) if exponent.denominator != 1 and node.op != "var" else ([], node)
        return product([(rest, exponent), *((base, power * exponent) for base, power in found)])

    def change(node: Node) -> Node:
        if node.op == "pow" and shows(prover, node.args[0], GT, claim.region):
            return call("exp", node.args[1] * logarithm(node.args[0]))
        if node.op == "product":
            return product((root(*pair), 1) for pair in zip(node.args, node.data, strict=True))
        return logarithm(node.args[0]) if node.op == "log" else node

    expr = transform(claim.expr, change)
    need(expr is not claim.expr, "some-law-applies")
    require(prover, expr, claim.signs, claim.region, "claim-substituted")
    return PROVED


@SignClaim.rule("level")
def _level(prover: Prover, claim: SignClaim, input: str, at: Node) -> Outcome:
    """The mean value theorem: a function whose slope is 0 has one value along each line.

    Premises: on the region without the facts that mention the input, stretched along it to reach `at`, `e` is defined
    and analytic, and its slope is 0. The claim holds on the slice at that place.
    Conclusion: the claim holds.
    """
    (name, low, high), at = span_of(claim.region, input), constant(at)
    reach = Span(name, at if compare(at, low) < 0 else low, at if compare(at, high) > 0 else high)
    region, slope = claim.region.ignoring(name), derivative(claim.expr, name)
    wider = Region(tuple(reach if span.name == name else span for span in region.spans), region.facts)
    need(low is not high, "input-free")
    need(is_total(prover, claim.expr, wider) and is_total(prover, slope, wider), "defined")
    need(is_analytic(prover, claim.expr, [name], wider), "analytic")
    require(prover, claim.expr, claim.signs, wider.at({name: at}), "claim-on-slice")
    require(prover, slope, EQ, wider, "slope-zero")
    return PROVED


@SignClaim.rule("leading-power")
def _leading_power(prover: Prover, claim: SignClaim, node: str) -> Outcome:
    """A positive factor changes no sign.

    Premises: where that part of `e` is positive, the claim holds for `e` divided by its least power of the part.
    Elsewhere the claim holds for `e`, or `e` is undefined.
    Conclusion: the claim holds.
    """
    expr, signs, region = claim.expr, claim.signs, claim.region
    parts = evaluated_parts(expr)
    base = labelled(parts, node)
    powers = [power for part in parts if part.op == "product" for each, power in factors(part)[1] if each is base]
    negative = LT if all(power.denominator == 1 for power in powers) else frozenset[int]()
    if defined_at := negative | EQ if all(power > 0 for power in powers) else negative:
        require(prover, expr, signs, region.given(Fact(base, defined_at)), "claim-elsewhere")
    require(prover, without_leading_power(expr, base)[0], signs, region.given(Fact(base, GT)), "claim-substituted")
    return PROVED

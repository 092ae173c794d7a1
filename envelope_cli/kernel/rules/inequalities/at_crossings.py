"""Sign claims that are tight all along an implicit function, such as that a slope is positive beyond the minimum."""

from dataclasses import replace

from envelope_cli.exact.region import Region, Span, flipped
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, substitute, var, walk
from envelope_cli.expr.structure import evaluated, oriented
from envelope_cli.expr.term import GE, GT, LE, Fact
from envelope_cli.kernel.proof.goals import SignClaim, is_total, require
from envelope_cli.kernel.proof.parameters import labelled
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, need
from envelope_cli.kernel.rules.smoothness.continuity import is_analytic


def crossings_in(claim: SignClaim) -> list[Node]:
    """Those whose own input is free, and is not among their arguments."""
    nodes = walk(claim.expr, *(fact.expr for fact in claim.region.facts), into=evaluated)
    return [node for node in nodes if node.op == "crossing" and node.data.input in set(claim.region.free) - node.free]


@SignClaim.rule("crossing")
def _crossing(prover: Prover, claim: SignClaim, node: str, least: bool = False) -> Outcome:
    """In a crossing's core, its test has the sign of the input less the crossing.

    Premises: the claim holds on each side of the core. In the core, it holds with the test in place of that difference
    in the facts. Or, with `least`, the claim allows 0 and above, and holds at the crossing. The expression and the
    crossing must then be defined in all of the core, where the expression is analytic in the input, and its slope never
    has the sign opposite to the test's.
    Conclusion: the claim holds. With `least`, the mean value theorem puts each line's lowest point at the crossing.
    """
    expr, signs, region = claim.expr, claim.signs, claim.region
    place = labelled(crossings_in(claim), node)
    data, name = place.data, place.data.input
    test = data.at(data.test, var(name), place.args)
    if least:
        need(signs >= GE, "lower-bound")
        lines = region.ignoring(name)
        core = replace(
            lines, spans=tuple(Span(name, data.low, data.high) if s.name == name else s for s in lines.spans)
        )
        need(is_total(prover, place, core) and is_total(prover, expr, core), "defined")
        need(is_analytic(prover, expr, [name], core), "analytic")
        for side in (LE, GE):
            require(prover, derivative(expr, name), side, core.given(Fact(test, side)), "sign-of-slope")
        require(prover, substitute(expr, {name: place}), signs, lines, "holds-at-crossing")
    else:
        offset, direction = oriented(var(name) - place)
        facts = [
            Fact(test, flipped(fact.signs, direction * oriented(fact.expr)[1]))
            if oriented(fact.expr)[0] is offset
            else fact
            for fact in region.facts
        ]
        need(facts != list(region.facts), "fact-of-crossing")
        core = Region(region.spans, (), region.empty).within(name, data.low, data.high).given(*facts)
        require(prover, expr, signs, core, "holds-in-core")
    for beside in (data.low - var(name), var(name) - data.high):
        require(prover, expr, signs, region.given(Fact(beside, GT)), "holds-beside-core")
    return PROVED

"""`jumps` for every value of the parameters, which may move a jump or change its size."""

from fractions import Fraction

from envelope_cli.exact.region import Region, affine_root
from envelope_cli.expr import structure
from envelope_cli.expr.graph import ZERO, Node, substitute, var
from envelope_cli.expr.term import ANY, GE, GT, NE, Fact
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.findings import Finding
from envelope_cli.kernel.proof.goals import is_total, require, shows
from envelope_cli.kernel.proof.prover import Prover, Refused, need
from envelope_cli.kernel.rules.smoothness.continuity import is_continuous
from envelope_cli.kernel.rules.smoothness.steps import Steps
from envelope_cli.spec.envelope import Jumps

BESIDE = Fraction(1, 2**30)  # of the range: how far from a jump the expression must keep to one branch


def moving_jumps(prover: Prover, context: ProofContext, region: Region, kind: Jumps, expr: Node) -> Finding:
    """Proved if each listed place holds the zero of an affine guard, at which the two limits differ by an allowed size,
    and the term is continuous everywhere else. The listed places do not overlap, so these zeros are distinct.
    """
    name, (_, start, end) = kind.along, region.span(kind.along)
    need(region == region.ignoring(name), "whole-lines")
    zeros = {guard: line[0] for guard in structure.guards(expr, ["select"]) if (line := affine_root(guard, name))}
    elsewhere = region
    for low, high in kind.at:
        listed = [
            (guard, place)
            for guard, place in zeros.items()
            if shows(prover, place - low, GE, region) and shows(prover, high - place, GE, region)
        ]
        need(listed and is_total(prover, listed[0][1], region), "jump-at-place")
        guard, place = listed[0]
        need(shows(prover, place - start, GT, region) and shows(prover, end - place, GT, region), "jump-inside")
        left, right = (_limit(prover, expr, name, place, side, region) for side in (-1, 1))
        require(prover, right - left, NE, region, "limits-differ")
        for margin in (right - left - kind.size[0], kind.size[1] - right + left) if kind.size else ():
            require(prover, margin, GE, region, "size-allowed")
        elsewhere = elsewhere.given(Fact(guard, NE))
    need(prover.proves(Steps(expr, ZERO, elsewhere, context.parameters)), "continuous")
    return context.proved("jumps_as_listed", of=kind.of.text, jumps=len(kind.at))


def _limit(prover: Prover, expr: Node, name: str, place: Node, side: int, region: Region) -> Node:
    """The value at the place of a form that equals the expression beside it, and is continuous up to it."""
    _, start, end = region.span(name)
    offset = (var(name) - place) * side
    near = region.given(Fact((end - start) * BESIDE - offset, GE))
    beside = near.given(Fact(offset, GT))
    while guards := structure.guards(expr, ["select"]):
        forms = structure.alternatives(expr, guards[0]).items()
        taken = next((form for form, signs in forms if signs == ANY or shows(prover, guards[0], signs, beside)), None)
        if taken is None:
            raise Refused("one-branch-beside")
        expr = taken
    need(is_continuous(prover, expr, near.given(Fact(offset, GE))), "branch-continuous")
    return substitute(expr, {name: place})

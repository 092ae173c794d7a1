"""Rule 7 for a SignClaim that touches 0 at one point."""

from envelope_cli.exact.constants import compare, holds, satisfies, sign
from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import total
from envelope_cli.expr.term import EQ, GE, GT
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.enclosure.inertia import positive_eigenvalues
from envelope_cli.kernel.proof.goals import SignClaim, require
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, Step, constant, need, point_in
from envelope_cli.kernel.proof.tree import outer_box
from envelope_cli.kernel.rules.cover import REPLAY


@SignClaim.rule("contact")
def _contact(prover: Prover, claim: SignClaim, step: Step) -> Outcome:
    """A strictly convex expression is least, and only there, at a point from which no slope leads down.

    First, for walls g that are 0 at the point, `(weight - penalty * g) * g` may be taken away if it is not negative.
    The penalty changes neither the value nor the slopes at the point.
    """
    box = Region(claim.region.spans)
    point, lagrangian, penalties = point_in(box, step["point"]), claim.expr, []
    for index, weight, penalty in step.get("walls", ()):
        wall, signs = claim.region.walls[index]
        need(sign(wall, point) == 0 and not structure.has(wall, structure.JUMPS))
        need(satisfies(structure.conditions(wall, structure.seams), point))
        for side in signs - EQ:
            require(prover, (constant(weight) - constant(penalty) * wall) * side, GE, claim.region)
        lagrangian -= constant(weight) * wall
        penalties.append(constant(penalty) * wall**2)
    bowl = lagrangian + total(penalties)
    names = box.used(bowl)
    need(claim.signs in (GE, GT) and names)
    outer = outer_box([box.span(name) for name in names], REPLAY if prover.arb_only else BINARY64)
    need(positive_eigenvalues(bowl, names, outer)[0] == len(names))
    for name, low, high in map(box.span, names):
        slope = sign(derivative(lagrangian, name), point)
        need(slope == 0 or compare(point[name], low if slope > 0 else high) == 0)
    least = sign(claim.expr, point)
    excluded = any(fact.expr.free.issubset(names) and not holds(fact, point) for fact in claim.region.facts)
    need(least in claim.signs or (least == 0 and excluded))
    return PROVED

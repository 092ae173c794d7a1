"""The rule for a lower bound that is attained, or nearly so, at one point."""

from collections.abc import Sequence
from typing import NamedTuple

from envelope_cli.exact.constants import Point, compare, holds, satisfies, sign
from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, total
from envelope_cli.expr.term import EQ, GE, GT
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.enclosure.inertia import positive_eigenvalues
from envelope_cli.kernel.proof.goals import SignClaim, require
from envelope_cli.kernel.proof.parameters import constant, item, point_in
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, need
from envelope_cli.kernel.proof.tree import outer_box
from envelope_cli.kernel.rules.boxes.cover import REPLAY


class Multiplier(NamedTuple):
    constraint: int  # among the region's facts, and then each input's lower and upper bound
    weight: Node
    penalty: Node


@SignClaim.rule("contact")
def _contact(prover: Prover, claim: SignClaim, point: Point, multipliers: Sequence[Multiplier] = ()) -> Outcome:
    """The Karush-Kuhn-Tucker conditions are sufficient for a minimum if the augmented Lagrangian is strictly convex.

    Let `L = e - sum((weight - penalty * g) * g)` over the listed constraints `g`.
    Premises: the claim is `e >= 0` or `e > 0`. Each `g` is 0 at the point and smooth there, and what is subtracted for
    it is nowhere negative on the region, so `e >= L` there, with equality at the point. The Hessian of `L` is positive
    definite on the whole box. Each slope of `L` at the point is 0, or leads down only out of the box. So `L` is least
    at the point, and only there. The value at the point is allowed, or it is 0 and a fact excludes the point.
    Conclusion: the claim holds.
    """
    box = Region(claim.region.spans)
    point, lagrangian, penalties = point_in(box, point), claim.expr, []
    for multiplier in multipliers:
        constraint, signs = item(claim.region.constraints, multiplier.constraint)
        weight, penalty = constant(multiplier.weight), constant(multiplier.penalty)
        need(sign(constraint, point) == 0, "constraint-active")
        need(not structure.has(constraint, structure.JUMPS), "constraint-smooth")
        need(satisfies(structure.conditions(constraint, structure.singularities), point), "constraint-smooth")
        for side in signs - EQ:
            require(prover, (weight - penalty * constraint) * side, GE, claim.region, "sign-of-multiplier")
        lagrangian -= weight * constraint
        penalties.append(penalty * constraint**2)
    augmented = lagrangian + total(penalties)
    names = box.used(augmented)
    need(claim.signs in (GE, GT), "lower-bound")
    need(names, "input-free")
    outer = outer_box([box.span(name) for name in names], REPLAY if prover.arb_only else BINARY64)
    need(positive_eigenvalues(augmented, names, outer)[0] == len(names), "hessian-positive-definite")
    for name, low, high in map(box.span, names):
        slope = sign(derivative(lagrangian, name), point)  # the penalties have no slope at the point
        need(slope == 0 or compare(point[name], low if slope > 0 else high) == 0, "no-way-down")
    least = sign(claim.expr, point)
    # The least value recurs all along an input that `L` does not mention, so the fact must not mention one either.
    excluded = any(fact.expr.free.issubset(names) and not holds(fact, point) for fact in claim.region.facts)
    need(least in claim.signs or (least == 0 and excluded), "least-value-allowed")
    return PROVED

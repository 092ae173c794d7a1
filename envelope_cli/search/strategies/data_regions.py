"""Steps for a claim about the hull of the data that bisection cannot reach: a polytope inside it, and ties on it."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from flint import fmpz_mat

from envelope_cli.exact.point_sets import Hull, Neighbourhood
from envelope_cli.expr import logic
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ZERO, Node
from envelope_cli.expr.term import Fact
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.parameters import label
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.search.numeric.data_regions import memberships

MOST_PLANES = 24


def as_facts(claim: SignClaim) -> Iterator[Step]:
    """Bisection heeds a `member` node only as a fact of its own."""
    if claim.expr.op == "member" and isinstance(claim.expr.data, Hull) and 1 in claim.signs:
        yield {"rule": "vertices"}
    if claim.expr.op == "member" or not claim.expr.free:
        yield from by_planes(claim)
    joined = [fact for fact in claim.region.facts if not logic.is_literal(fact)]
    for expr, signs in logic.literals(Fact(claim.expr, claim.signs), *joined):
        if expr.op == "member" and expr.free:
            yield {"rule": "literal", "node": label(expr), "signs": signs}
            return


def _slopes(expr: Node, member: Node) -> list[Fraction] | None:
    """Those of a linear expression, along the node's arguments."""
    ratios = (
        derivative(expr, min(each.free)) / derivative(each, min(each.free)) if each.free else ZERO
        for each in member.args
    )
    found = [each.rational for each in ratios]
    return None if None in found else [each or Fraction(0) for each in found]


def _facets(hull: Hull) -> list[tuple[Fraction, ...]]:
    """Exact normals of a hull with few facets, or of the flat in which all of it lies."""
    points, facets, guide = hull.points, hull.guide.facets, hull.guide
    if facets is not None and len(facets.simplices) > 20 * MOST_PLANES:
        return []
    normals = []
    for rows in [np.arange(len(points))] if facets is None else facets.simplices:
        basis, count = fmpz_mat((points.numerators[:, rows] - points.numerators[:, rows[:1]]).T.tolist()).nullspace()
        for column in basis.transpose().tolist()[: count if facets is None or count == 1 else 0]:
            normal = [int(each) * scale for each, scale in zip(column, points.denominators, strict=True)]
            unit = [Fraction(each, max(map(abs, normal))) for each in normal]
            is_inward = np.array(unit, float) @ (guide.centre[:, 0] - points.nearest[:, rows[0]]) > 0
            sides = (1, -1) if facets is None else (1 if is_inward else -1,)
            normals += [tuple(side * each for each in unit) for side in sides]
    return list(dict.fromkeys(normals))


def by_planes(claim: SignClaim) -> Iterator[Step]:
    for fact in memberships(claim.region, Hull):
        index, slopes = claim.region.facts.index(fact), _slopes(claim.expr, fact.expr)
        if 1 in fact.signs and slopes and any(slopes):
            yield {"rule": "planes", "fact": index, "normals": [slopes]}
        if 0 < len(normals := _facets(fact.expr.data)) <= MOST_PLANES:
            yield {"rule": "planes", "fact": index, "normals": normals}


def at_a_tie(claim: SignClaim) -> Iterator[Step]:
    yield from by_planes(claim)
    for fact in memberships(claim.region, Neighbourhood):
        yield {"rule": "boxes", "fact": claim.region.facts.index(fact)}

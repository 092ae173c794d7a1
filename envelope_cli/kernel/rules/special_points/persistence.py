"""Stationary points in several inputs that keep their number and their kinds as the parameters change."""

from collections.abc import Sequence

from envelope_cli.exact.region import Region
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ONE, Node, linear, total
from envelope_cli.expr.term import EQ, GT, NE, Fact
from envelope_cli.kernel.proof.goals import is_total, require, shows
from envelope_cli.kernel.proof.prover import Prover, need
from envelope_cli.kernel.rules.smoothness.continuity import is_analytic

MAX_INPUTS = 5


def with_one_count(prover: Prover, expr: Node, region: Region, parameters: Sequence[str]) -> Region:
    """The region at one value of the parameters, at which each count is that of every value.

    Premises: the region is a plain box, on which the expression is analytic. The gradient in the inputs is not 0 on
    any of their faces, and where it is 0, the Hessian's determinant is not.
    Theorem: by the implicit function theorem each stationary point moves continuously, and by compactness none appears
    or vanishes. No eigenvalue of its Hessian passes through 0, so it keeps its kind. The parameters' box is connected.
    """
    names = [name for name in region.free if name not in parameters]
    need(not region.facts and len(names) <= MAX_INPUTS, "plain-box")
    need(is_total(prover, expr, region) and is_analytic(prover, expr, region.free, region), "analytic")
    gradient = [derivative(expr, name) for name in names]
    determinant = _determinant([[derivative(slope, name) for name in names] for slope in gradient])
    need(all(is_total(prover, each, region) for each in (*gradient, determinant)), "slope-exists")
    for face in (region.at({name: end}) for name in names for end in region.span(name)[1:]):
        require(prover, total(slope**2 for slope in gradient), GT, face, "no-zero-crosses-face")
    stationary = region.given(*(Fact(slope, EQ) for slope in gradient))
    need(shows(prover, determinant, GT, region) or shows(prover, determinant, NE, stationary), "zeros-simple")
    return region.at({name: place for name, place in region.member({}).items() if name in parameters})


def _determinant(rows: list[list[Node]]) -> Node:
    if not rows:
        return ONE
    minors = (_determinant([row[:column] + row[column + 1 :] for row in rows[1:]]) for column in range(len(rows)))
    return linear(((-1) ** column, rows[0][column] * minor) for column, minor in enumerate(minors))

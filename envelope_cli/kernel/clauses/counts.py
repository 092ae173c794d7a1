"""Clauses about a term's special points: how many there are, and how far apart. `expr` is the term in plain form."""

from itertools import pairwise

from envelope_cli.exact.balls import approximate
from envelope_cli.exact.constants import Gap, Unknown, compare
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import Node
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.findings import Amount, Finding
from envelope_cli.kernel.clauses.shapes import continuous
from envelope_cli.kernel.proof.prover import Prover, need
from envelope_cli.kernel.rules.lines.spacing import spread_inflections
from envelope_cli.kernel.rules.smoothness.continuity import shapes
from envelope_cli.kernel.rules.special_points import counting
from envelope_cli.kernel.rules.special_points.persistence import with_one_count
from envelope_cli.spec.envelope import Count, Oscillation


def count(prover: Prover, context: ProofContext, region: Region, kind: Count, expr: Node) -> Finding:
    """Proved if each kind of point has an allowed count. Only roots are counted on a discontinuous term."""
    if set(kind.wanted) != {"roots"}:
        continuous(prover, context, region, kind, expr)
    parts, uncounted = [], []
    for what in kind.wanted:
        try:
            parts.append(_count_of(prover, context, region, kind, expr, what))
        except Unknown:
            uncounted.append(what)
    if uncounted:
        raise Gap("not_counted", " ".join(uncounted))
    marks = tuple(box for part in parts for box in part.marks)
    return Finding("proved", "counts_hold", marks=marks, names={"of": kind.of.text}, parts=tuple(parts))


def _count_of(prover: Prover, context: ProofContext, region: Region, kind: Count, expr: Node, what: str) -> Finding:
    name, of, (least, most) = kind.along, kind.of.text, kind.wanted[what]
    if name is None:
        if not set(region.free).isdisjoint(context.parameters):
            region = with_one_count(prover, expr, region, context.parameters)
        tally = counting.in_several_inputs(prover, expr, region, what)
    elif set(region.used(expr)) <= {name}:
        tally = counting.on_line(prover, expr, name, region, what)
    else:
        need(counting.on_every_slice(prover, expr, name, region, what, (least, most)), "slice-count")
        return context.proved("counted_on_slices", what=what, least=least, most=most)
    found = len(tally.points)
    if tally.obstacle:
        raise context.refutation("no_count", tally.points, of=of, what=what, obstacle=tally.obstacle)
    if not least <= found <= most:
        raise context.refutation("wrong_count", tally.points, of=of, what=what, found=found, least=least, most=most)
    return context.proved("counted", tally.points, what=what, found=found, least=least, most=most)


def oscillation(prover: Prover, context: ProofContext, region: Region, kind: Oscillation, expr: Node) -> Finding:
    """Proved if the term is continuous, its extrema are the spacing apart, and its inflections can be placed so."""
    continuous(prover, context, region, kind, expr)
    of, unit = kind.of.text, context.units[kind.along]
    if not set(region.used(expr)).isdisjoint(context.parameters):  # one point of a kind has no neighbour
        for what in ("extrema", "inflections"):
            need(counting.on_every_slice(prover, expr, kind.along, region, what, (0, 1)), "slice-count")
        return context.proved("no_oscillation", of=of)
    limit = Amount(kind.min_spacing, unit)
    closest: tuple[Node, str, tuple[Node, Node]] | None = None
    for shape in shapes(prover, expr, kind.along, region):
        extrema = [after.low for before, after in pairwise(shape.gaps(1)) if before.sign * after.sign < 0]
        for what, places in (("extrema", extrema), ("inflections", spread_inflections(shape, kind.min_spacing))):
            for pair in pairwise(places):
                spacing = pair[1] - pair[0]
                if compare(spacing, kind.min_spacing) < 0:
                    points = [region.member({kind.along: place}) for place in pair]
                    amount = Amount(spacing, unit)
                    raise context.refutation("too_close", points, of=of, what=what, spacing=amount, limit=limit)
                if closest is None or approximate(spacing / closest[0]) < 1 - 1e-9:
                    closest = spacing, what, pair
    if closest is None:
        return context.proved("no_oscillation", of=of)
    spacing, what, pair = closest
    points = [region.member({kind.along: place}) for place in pair]
    return context.proved("far_enough_apart", points, of=of, what=what, spacing=Amount(spacing, unit), limit=limit)

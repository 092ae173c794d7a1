"""`within_data`: whether the data rows surround the region."""

from envelope_cli.exact.constants import Gap
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import var
from envelope_cli.expr.term import GE
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.findings import Amount, Finding
from envelope_cli.kernel.proof.goals import decide
from envelope_cli.kernel.proof.prover import Prover, need
from envelope_cli.kernel.rules.coverage.hull import InHull, extreme_row


def within_range(prover: Prover, context: ProofContext, region: Region) -> Finding:
    """Proved if, on the whole region, each input lies between its least and its greatest value in the rows."""
    samples, parts = context.samples, []
    if not len(samples):
        raise Gap("no_data")
    for name, _, _ in region.spans:
        low, high = (samples.exact(extreme_row(samples, name, side))[name] for side in (-1, 1))
        least, most = Amount(low, context.units[name]), Amount(high, context.units[name])
        for slack in (var(name) - low, high - var(name)):
            found = decide(prover, slack, GE, region)
            need(found is not None, "within-range")
            if found and not found.holds:
                raise context.refutation("outside_data_range", found.points, input=name, least=least, most=most)
        parts.append(context.proved("data_range", input=name, least=least, most=most))
    return Finding("proved", "within_data_range", parts=tuple(parts))


def within_hull(prover: Prover, context: ProofContext, region: Region) -> Finding:
    found = prover.answer(InHull(region, context.samples))
    if not found.holds:
        raise context.refutation("outside_hull", found.points)
    return context.proved("within_hull")

"""Which function decides each kind of clause.

Each returns the proved finding, or raises Refutation or Unknown. Its caller shows that the clause's terms are defined.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from envelope_cli.exact.constants import Gap
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import Node, substitute
from envelope_cli.kernel.clauses import comparisons, counts, coverage, shapes
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.findings import Finding
from envelope_cli.kernel.proof.prover import Prover
from envelope_cli.spec import envelope as kinds

_ABOUT_ONE_TERM: dict[type, Callable[[Prover, ProofContext, Region, Any, Node], Finding]] = {
    kinds.Continuous: shapes.continuous,
    kinds.Jumps: shapes.jumps,
    kinds.Monotone: shapes.monotone,
    kinds.Convex: shapes.convex,
    kinds.Count: counts.count,
    kinds.Oscillation: counts.oscillation,
}


def decide_clause(prover: Prover, context: ProofContext, region: Region, kind: kinds.Kind) -> Finding:
    """A clause about a derivative must hold for both of its one-sided forms."""
    if isinstance(kind, kinds.Holds) and not (kind.computed and context.envelope.implementation):
        return comparisons.holds(prover, context, region, kind)
    if isinstance(kind, kinds.Holds | kinds.Rounding):
        from envelope_cli.kernel.clauses import code

        if isinstance(kind, kinds.Holds):
            return code.holds(prover, context, region, kind)
        return code.rounding(prover, context, region, kind)
    if isinstance(kind, kinds.WithinData):
        within = coverage.within_range if kind.mode == "range" else coverage.within_hull
        if not set(region.used()).isdisjoint(context.parameters):
            raise Gap("for_each_parameter")
        return within(
            prover,
            context,
            replace(region, spans=tuple(each for each in region.spans if each.name not in context.parameters)),
        )
    if isinstance(kind, kinds.Homogeneous):
        if kind.fault:
            raise context.refutation("not_homogeneous", problem=kind.fault)
        return context.proved("homogeneous")
    decide = _ABOUT_ONE_TERM[type(kind)]
    forms = context.forms(prover, [kind.of.value], region)
    region = context.without_idle_parameters(region, *(form for (form,) in forms))
    findings = [decide(prover, context, region, kind, substitute(form, region.fixed)) for (form,) in forms]
    return findings[-1]

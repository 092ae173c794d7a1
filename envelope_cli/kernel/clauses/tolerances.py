"""`continuous`, `increasing` and `decreasing` with a tolerance. `expr` is the term in plain form."""

from envelope_cli.exact.constants import Gap, Point, Unknown, compare, value_at
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import ZERO, Node, substitute, true_derivative
from envelope_cli.expr.structure import has
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.derivatives import has_room
from envelope_cli.kernel.clauses.findings import Amount, Finding
from envelope_cli.kernel.proof.prover import Prover
from envelope_cli.kernel.rules.monotonicity.falls import Falls
from envelope_cli.kernel.rules.smoothness.steps import Steps, joints, largest
from envelope_cli.spec.envelope import Continuous, Monotone


def small_steps(prover: Prover, context: ProofContext, region: Region, kind: Continuous, expr: Node) -> Finding:
    tolerance, of, unit = kind.tolerance or ZERO, kind.of.text, kind.of.unit
    along, order = kind.slope
    if order and along not in region.free:  # the plain form has lost that input
        expr, along, order = _slope_across(prover, context, region, kind), "", 0
    is_thin = bool(order) and not has_room(prover, region, along)
    found = prover.answer(Steps(expr, tolerance, region, context.parameters, along, order, is_thin))
    amounts = {"tolerance": Amount(tolerance, unit)} | ({"step": Amount(found.size, unit)} if found.size else {})
    if not found.holds:
        raise context.refutation("step_too_large", found.points, of=of, **amounts)
    return context.proved("steps_allowed", found.points, margin=None, margin_unit="", of=of, **amounts)


def _slope_across(prover: Prover, context: ProofContext, region: Region, kind: Continuous) -> Node:
    """The derivative along an input that the region fixes. It is taken in the domain, and must have only one value."""
    (along, order), names = kind.slope, [span.name for span in region.spans]
    (form,), *others = context.forms(prover, [true_derivative(kind.of.value, [along] * order, names)], region)
    if others or has(form, ["either"]):
        raise Gap("kink")
    return substitute(form, region.fixed)


def step_sizes(prover: Prover, region: Region, expr: Node, point: Point, unit: str) -> dict[str, Amount]:
    """Of a discontinuity on a line: its step, and if all are finite, the largest step and the value where that is."""
    if len(names := region.used(expr)) != 1:
        return {}
    (name,) = names
    try:
        found = list(joints(prover, expr, name, region))
        steps = [step for place, step in found if step and compare(place, point[name]) == 0]
        if not steps:
            return {}
        place, most = largest(found)
        worst = {"largest": most, "value": value_at(expr, {name: place})} if most else {}
    except Unknown:
        return {}
    return {role: Amount(node, unit) for role, node in {"step": steps[0], **worst}.items()}


def small_falls(prover: Prover, context: ProofContext, region: Region, kind: Monotone, expr: Node) -> Finding:
    """A rise of the term is a fall of its negative. The witness is two points on a segment, in order."""
    tolerance, of, unit = kind.tolerance or ZERO, kind.of.text, kind.of.unit
    found = prover.answer(Falls(expr * kind.direction, kind.along, tolerance, region))
    direction = "increasing" if kind.direction > 0 else "decreasing"
    amounts = {"tolerance": Amount(tolerance, unit)}
    if not found.holds:
        first, last = (Amount(value_at(expr, point), unit) for point in found.points)
        raise context.refutation(
            "too_far_wrong", found.points, of=of, direction=direction, first=first, last=last, **amounts
        )
    amounts |= {"worst": Amount(found.size, unit)} if found.size else {}
    return context.proved(
        "nearly_monotone", (), margin=None, margin_unit="", of=of, along=kind.along, direction=direction, **amounts
    )

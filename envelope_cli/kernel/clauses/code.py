"""What is decided of the code that ships: that its outputs are finite, `rounding`, and `holds` on its outputs.

Each function returns the proved finding, or raises Refutation or Unknown. Its caller shows the real terms defined.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import ceil, floor, isnan
from typing import TypeVar

import numpy as np

from envelope_cli.exact.constants import Gap, Point, Unknown, compare, sign, value_at
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import ZERO, Node, const, walk
from envelope_cli.expr.term import ANY, SYMBOLS, Term
from envelope_cli.formula.program.implementation import Implementation
from envelope_cli.kernel.clauses import comparisons
from envelope_cli.kernel.clauses.context import ProofContext, Refutation
from envelope_cli.kernel.clauses.findings import Amount, Finding, enclose
from envelope_cli.kernel.proof.prover import Prover
from envelope_cli.kernel.rules.floating_point.code import ComputedSign, Finite, RoundingError, outputs_at, run_at
from envelope_cli.kernel.rules.floating_point.code_measures import Computed, Measure, calls_in, computed_value
from envelope_cli.spec.envelope import Holds, Rounding
from envelope_cli.spec.implementation import computed_outputs

T = TypeVar("T")
INPUT_DIGITS = 25  # so that either end of a witness reads back as the same float


def _implementation(context: ProofContext) -> Implementation:
    assert context.envelope.implementation, "the reader refuses a claim about code without one"
    return context.envelope.implementation


def _names(measure: Measure, point: Point) -> dict[str, str]:
    """The format, and each free input as the shortest decimal that reads back as it."""
    code = measure.code
    return {"format": measure.implementation.format.name} | {
        f"input.{name}": str(np.array(float(point[name].data)).astype(format.name))
        for name, format in zip(code.names, code.formats, strict=True)
    }


def _refutation(
    context: ProofContext, cause: str, measure: Measure, point: Point, **details: Amount | str
) -> Refutation:
    found = context.refutation(cause, [point], **details, **_names(measure, point)).finding
    return Refutation(
        replace(found, witness=({name: enclose(point[name], INPUT_DIGITS) for name in found.witness[0]},))
    )


def _evaluated(exprs: Sequence[Node], point: Point, computed: Computed) -> list[Node]:
    """The nodes that these need at the point: of a choice, only the branch taken. `computed` has the finite calls."""

    def needed(node: Node) -> Sequence[Node]:
        if node.op != "select":
            return node.args
        test = node.args[0]
        with suppress(Unknown):
            if all(call in computed for call in calls_in(test)):
                return test, node.args[2 + sign(computed_value(test, point, computed))]
        return (test,)

    return walk(*exprs, into=needed)


def _require_finite(prover: Prover, context: ProofContext, region: Region, exprs: Sequence[Node]) -> None:
    """That the calls in these are finite. One that fails only where its branch is not taken refutes nothing."""
    goal = Finite(calls_in(*exprs), region, _implementation(context))
    goal.measure.box  # noqa: B018  # raises a Gap that names what is not followed
    found = prover.ask(goal)
    if found is None:
        raise Gap("may_not_be_finite")
    if found.holds:
        return
    code, (numbers, undefined) = goal.measure.code, run_at(goal.measure, found.points[0])
    failed = undefined[:, 0] | ~np.isfinite(numbers[:, 0])
    good = {call: const(Fraction(numbers[slot, 0])) for call, slot in code.outputs.items() if not failed[slot]}
    culprits = [it for it in _evaluated(exprs, found.points[0], good) if it in code.outputs and it not in good]
    if not culprits:
        raise Gap("may_not_be_finite")
    call, slot = culprits[0], code.outputs[culprits[0]]
    result = "undefined" if undefined[slot, 0] else "NaN" if isnan(numbers[slot, 0]) else "infinite"
    while earlier := [each for each in code.used_operands(slot, numbers[:, 0]) if failed[each]]:
        slot = earlier[0]
    details = {"of": call.data, "result": result, "origin": code.texts.get(slot, "")}
    raise _refutation(context, "not_finite", goal.measure, found.points[0], **details)


def _require_defined(prover: Prover, context: ProofContext, region: Region, terms: Sequence[Term]) -> None:
    """That the terms are defined as written, given the computed outputs."""
    conditions = [(each, each.as_fact) for term in terms for each in term.conditions]
    conditions = [(each, fact) for each, fact in conditions if fact.signs != ANY and calls_in(fact.expr)]
    _require_finite(prover, context, region, [*(each.value for each in terms), *(fact.expr for _, fact in conditions)])
    for condition, fact in conditions:
        goal = ComputedSign(fact.expr, fact.signs, ZERO, region, _implementation(context))
        if (found := prover.ask(goal)) is None:
            raise Gap("code_open", condition.subject)
        if not found.holds:
            details = {"of": condition.subject, "problem": condition.problem}
            raise _refutation(context, "undefined_for_code", goal.measure(), found.points[0], **details)


def finite(prover: Prover, context: ProofContext, region: Region, found: Finding) -> Finding:
    """The finding on definedness, with a part for each output whose rounding error has a proved bound."""
    implementation, parts = _implementation(context), []
    terms = computed_outputs(context.envelope).values()
    _require_finite(prover, context, region, tuple(term.value for term in terms))
    for term in terms:
        worst = prover.ask(RoundingError(term.value, region, None, implementation))
        if worst is not None and worst.bound is not None:
            parts.append(context.proved("error_bound", bound=Amount(const(worst.bound), term.unit, term.text)))
    return replace(
        found, cause="finite", names={**found.names, "format": implementation.format.name}, parts=tuple(parts)
    )


def rounding(prover: Prover, context: ProofContext, region: Region, kind: Rounding) -> Finding:
    _require_defined(prover, context, region, [kind.computed])
    goal = RoundingError(kind.computed.value, region, kind.within, _implementation(context))
    if (worst := prover.ask(goal)) is None:
        raise Gap("error_open")
    amounts = {"limit": Amount(kind.within, kind.unit)}
    if worst.point is not None and (outputs := outputs_at(goal.measure, worst.point)) is not None:
        error = goal.measure.error_at(worst.point, outputs)
        amounts["error"] = Amount(error * sign(error), kind.unit, kind.of.text)
        if worst.bound is None:
            amounts["computed"] = Amount(computed_value(goal.expr, worst.point, outputs), kind.of.unit, kind.of.text)
            amounts["real"] = Amount(value_at(goal.measure.real, worst.point), kind.of.unit, kind.of.text)
            raise _refutation(context, "rounding_exceeded", goal.measure, worst.point, **amounts)
    assert worst.bound is not None, "a witness has finite outputs"
    amounts["bound"] = Amount(const(worst.bound), kind.unit, kind.of.text)
    marks, format = [worst.point] if worst.point else [], goal.implementation.format.name
    return context.proved("rounding_within", marks, margin=None, margin_unit="", format=format, **amounts)


def at_whole_inputs(context: ProofContext, region: Region, terms: Sequence[Term], decide: Callable[[Region], T]) -> T:
    """Decide a claim about the real terms. Only whole values of an integer input refute: the code gets no others."""
    try:
        return decide(region)
    except Refutation as refutation:
        used = region.used(*(term.value for term in terms), *(it.as_fact.expr for t in terms for it in t.conditions))
        names = [name for name in context.integer_inputs if name in used]
        found = {name: Fraction(box[name][0]) for box in refutation.finding.witness for name in names if name in box}
        if not (between := [name for name, value in found.items() if value % 1]):
            raise
    for whole in (floor, ceil):
        if not (part := region.at({name: const(whole(value)) for name, value in found.items()})).empty:
            with suppress(Unknown):
                decide(part)
    raise Gap("between_integers", between[0])


def holds(prover: Prover, context: ProofContext, region: Region, kind: Holds) -> Finding:
    """Proved if it is for the real function and for the code. A failure of either refutes it."""
    real: Finding | Unknown
    try:
        terms = [side for link in kind.comparisons for side in (link.left, link.right)]
        real = at_whole_inputs(context, region, terms, lambda part: comparisons.holds(prover, context, part, kind))
    except Unknown as gap:
        real = gap
    gaps = [real] if isinstance(real, Unknown) else []
    _require_defined(prover, context, region, [side for link in kind.computed for side in (link.left, link.right)])
    for link in kind.computed:
        goal = ComputedSign(link.left.value, link.fact.signs, link.right.value, region, _implementation(context))
        found = prover.ask(goal) if calls_in(goal.left, goal.right) else None
        if found is None:
            gaps += [Gap("code_open", link.text)] if calls_in(goal.left, goal.right) else []
        elif not found.holds and link.label:
            raise _refutation(context, "code_fails", goal.measure(), found.points[0], comparison=link.text)
        elif not found.holds:
            (point,) = found.points
            outputs = outputs_at(goal.measure(), point) or {}
            sides = (link.left, link.right) if calls_in(goal.left) else (link.right, link.left)
            first, second = (computed_value(side.value, point, outputs) for side in sides)
            value = Amount(first, sides[0].unit, sides[0].text)
            limit = Amount(second, sides[1].unit, sides[1].text if sides[1].value.free else "")
            relation = SYMBOLS[frozenset([compare(first, second)])]
            raise _refutation(context, "code_violates", goal.measure(), point, value=value, limit=limit, found=relation)
    if gaps or isinstance(real, Unknown):
        raise gaps[0]
    return replace(real, cause="code_holds", names={**real.names, "format": _implementation(context).format.name})

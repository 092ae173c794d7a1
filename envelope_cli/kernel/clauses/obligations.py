"""An envelope's obligations, in the order in which they are decided. Each has one certificate."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field, replace
from functools import partial

from envelope_cli.exact.constants import Gap, Point
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import Node, substitute, walk
from envelope_cli.expr.term import Term
from envelope_cli.kernel.clauses.context import ProofContext, Refutation
from envelope_cli.kernel.clauses.decide import decide_clause
from envelope_cli.kernel.clauses.derivatives import has_isolated_point
from envelope_cli.kernel.clauses.findings import Finding
from envelope_cli.kernel.clauses.measures import measure
from envelope_cli.kernel.proof.parameters import point_in
from envelope_cli.kernel.proof.prover import Goal, Outcome, Prover, Refused, need
from envelope_cli.kernel.rules.special_points.points import locate
from envelope_cli.kernel.rules.special_points.slice_points import SlicePoint
from envelope_cli.records import record
from envelope_cli.spec import envelope as kinds


@record
class Obligation(Goal[Finding | Outcome], tag="obligation"):
    """That the model is defined (no subject), that a point is located (an Outcome), a clause, or a measure."""

    name: str  # the certificate's
    subject: kinds.Clause | kinds.SpecialPoint | kinds.Measure | None = field(compare=False)
    context: ProofContext = field(compare=False)

    @property
    def title(self) -> str:
        """What the spec calls it."""
        subject = self.subject
        return "definedness" if subject is None else subject.id if isinstance(subject, kinds.Clause) else subject.name

    @property
    def scope(self) -> kinds.Scope:
        return self.subject.scope if self.subject else self.context.envelope.domain

    @property
    def kind(self) -> kinds.Kind | None:
        return self.subject.kind if isinstance(self.subject, kinds.Clause) else None

    @property
    def terms(self) -> list[Term]:
        if not isinstance(self.subject, kinds.Clause):
            return [self.subject.of] if self.subject else self.context.envelope.terms
        kind = self.subject.kind
        if isinstance(kind, kinds.Holds):
            return [side for each in kind.comparisons for side in (each.left, each.right)]
        return [] if isinstance(kind, kinds.WithinData | kinds.Homogeneous) else [kind.of]

    def record(self, answer: Finding | Outcome | None) -> None:
        if isinstance(self.subject, kinds.SpecialPoint):
            self.context.located[self.subject.name] = answer


def obligations(context: ProofContext) -> Iterator[Obligation]:
    """`record` each answer before taking the next."""
    yield Obligation("defined", None, context)
    for number, point in enumerate(context.envelope.points, 1):
        yield Obligation(f"point-{number}", point, context)
    for number, clause in enumerate(context.envelope.clauses, 1):
        yield Obligation(f"clause-{number}", clause, context)
    for number, asked in enumerate(context.envelope.measures, 1):
        yield Obligation(f"measure-{number}", asked, context)


def _has_integer_code(obligation: Obligation) -> bool:
    """Whether the claim is about code that takes some input as an integer."""
    kind = obligation.kind
    of_code = obligation.subject is None or (isinstance(kind, kinds.Holds | kinds.Rounding) and bool(kind.computed))
    return of_code and bool(obligation.context.integer_inputs)


def _decide(prover: Prover, obligation: Obligation, region: Region) -> Finding | Outcome:
    """Raises Refutation or Unknown.

    A proof needs three premises: the region is not empty, each term is defined on all of it, and the claim holds
    there. A refutation needs only its witness, since a clause also fails where a term is undefined.
    """
    context, subject, kind = obligation.context, obligation.subject, obligation.kind
    segment = kind.along if isinstance(kind, kinds.Monotone | kinds.Convex) else None
    inhabited = context.inhabited(prover, obligation.scope, region, segment)
    is_defined = partial(context.defined, prover, obligation.terms)
    if _has_integer_code(obligation):
        from envelope_cli.kernel.clauses.code import at_whole_inputs

        defined = at_whole_inputs(context, region, obligation.terms, is_defined)
    else:
        defined = is_defined(region)
    conditions = {each for term in context.envelope.terms for each in term.conditions}
    found: Finding | Outcome = context.proved("defined", conditions=len(conditions))
    if isinstance(subject, kinds.SpecialPoint):
        need(defined, "defined")
        (form,), *others = context.forms(prover, [subject.of.value], region)
        if others:
            raise Gap("kink")
        found = _locate(prover, subject, form, region)
    elif isinstance(subject, kinds.Measure):
        if inhabited and defined:
            found = measure(prover, context, region, subject)
    elif kind is not None:
        need(inhabited or not isinstance(kind, kinds.Count | kinds.Jumps), "inhabited")
        found = decide_clause(prover, context, region, kind)
    elif context.envelope.implementation and isinstance(found, Finding):
        from envelope_cli.kernel.clauses.code import finite

        found = finite(prover, context, region, found)
    if not inhabited:
        raise Gap("no_segment" if segment else "no_point")
    if not defined:
        raise Gap("may_be_undefined")
    return found


def _locate(prover: Prover, point: kinds.SpecialPoint, form: Node, region: Region) -> Outcome:
    """A place leaves out the variables that tell slices apart."""
    if not point.across.keys().isdisjoint(region.used(form)):
        kind, expr = ("argmin", -form) if point.kind == "argmax" else (point.kind, form)
        found = prover.answer(SlicePoint(kind, substitute(expr, region.fixed), point.moving, region))
    else:
        one_slice = {name: region.span(name).low for name in point.varies_with}
        found = locate(prover, point.kind, form, region.at(one_slice) if one_slice else region)
    places = tuple({name: x for name, x in each.items() if name not in point.across} for each in found.points)
    return replace(found, points=places) if found.holds else found


@Obligation.rule("direct")
def _direct(prover: Prover, obligation: Obligation) -> Finding | Outcome:
    """Premises: those of `_decide`, on the obligation's whole region. Conclusion: its finding, or its point."""
    try:
        return _decide(prover, obligation, obligation.context.region(prover, obligation.scope))
    except Refutation as refutation:
        return refutation.finding


def slice_inputs(obligation: Obligation, region: Region) -> tuple[str, ...]:
    """The inputs along which a failure on one line is a failure on the region."""
    kind = obligation.kind
    if isinstance(kind, kinds.Continuous) or (isinstance(kind, kinds.Count) and kind.along is None):
        return tuple(name for name in region.free if name not in obligation.context.parameters)  # only for continuity
    if isinstance(kind, kinds.Monotone | kinds.Convex | kinds.Count):
        return (kind.along,) if kind.along else ()
    if _has_integer_code(obligation):
        return ()  # a line has points between whole numbers
    if isinstance(kind, kinds.Holds):  # along a fixed input the line is a point, at which a derivative has two sides
        along = {name for term in obligation.terms for name in _differentiated(term)}
        return (*region.free, *(name for name in region.fixed if name in along))
    return region.free if kind is None else ()


@Obligation.rule("slice")
def _slice(prover: Prover, obligation: Obligation, input: str, point: Point) -> Finding:
    """Refute on one line through the region.

    Premises: the point lies in the region, the input is one of `slice_inputs`, and the obligation is refuted
    on the part of the region where all other inputs are as at the point.
    Conclusion: it is refuted on the region, since a claim about every point or every line covers this line.
    """
    try:
        region, name, subject = obligation.context.region(prover, obligation.scope), input, obligation.subject
    except Refutation as refutation:
        return refutation.finding
    need(name in slice_inputs(obligation, region) and not isinstance(subject, kinds.SpecialPoint), "slice-can-refute")
    point = point_in(region, point)
    others = {other: place for other, place in point.items() if other != name}
    # The line need not hold inputs of the code, so only the real function counts on it.
    real = replace(obligation.context, envelope=replace(obligation.context.envelope, implementation=None))
    obligation = replace(obligation, context=real)
    if isinstance(subject, kinds.Clause) and isinstance(subject.kind, kinds.Count) and subject.kind.along is None:
        obligation = replace(obligation, subject=replace(subject, kind=kinds.Continuous(subject.kind.of)))
    # A derivative across the line would be taken in the whole domain, not only in the region.
    # So would one along the line, at a point where the line only touches the region. Along a fixed input it is anyway.
    differentiated = {along for term in obligation.terms for along in _differentiated(term)}
    may_touch = differentiated and name in region.free
    if differentiated - {name} or (may_touch and has_isolated_point(prover, region.at(others), name)):
        need(region == obligation.context.region(prover, obligation.context.envelope.domain), "whole-domain")
    try:
        _decide(prover, obligation, region.at(others))
    except Refutation as refutation:
        found = refutation.finding
        return found if found.witness else replace(found, marks=(obligation.context.box(others),))
    raise Refused("refuted-on-slice")


@Obligation.rule("parameters")
def _parameters(prover: Prover, obligation: Obligation, point: Point) -> Finding:
    """Refute for one value of the parameters.

    Premises: the point lies in the region. The clause is about counts or jumps, and takes no derivative along a
    parameter. It is refuted on the part of the region where the parameters are as at the point.
    Conclusion: it is refuted, since it must hold for every value.
    """
    context, differentiated = obligation.context, {name for term in obligation.terms for name in _differentiated(term)}
    need(isinstance(obligation.kind, kinds.Count | kinds.Jumps | kinds.Oscillation), "slice-can-refute")
    need(differentiated.isdisjoint(context.parameters), "slice-can-refute")
    values: Point = {}
    try:
        region = context.region(prover, obligation.scope)
        values = {name: x for name, x in point_in(region, point).items() if name in context.parameters}
        _decide(prover, obligation, region.at(values))
    except Refutation as refutation:
        found = refutation.finding
        return found if found.witness or not values else replace(found, marks=(context.box(values),))
    raise Refused("refuted-on-slice")


def _differentiated(term: Term) -> list[str]:
    pending, found = [term.value, *(each.fact.expr for each in term.conditions)], []
    while pending:
        for node in walk(pending.pop()):
            if node.op == "d":
                pending.append(node.data[0])
                found += node.data[1]
    return found

"""`holds`: comparisons that must all be true."""

from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from envelope_cli.exact.constants import Gap, Point, Unknown, compare, value_at
from envelope_cli.exact.region import Region, flipped
from envelope_cli.expr.graph import ZERO, Node, substitute
from envelope_cli.expr.term import EQ, GE, NE, SYMBOLS, Comparison, Signs, Term
from envelope_cli.kernel.clauses.context import ProofContext, Refutation
from envelope_cli.kernel.clauses.findings import Amount, Finding
from envelope_cli.kernel.proof.goals import decide
from envelope_cli.kernel.proof.prover import Prover
from envelope_cli.kernel.rules.inequalities.infimum import Infimum
from envelope_cli.spec.envelope import Holds
from envelope_cli.spec.vnnlib import is_vnnlib


class Side(NamedTuple):
    term: Term
    form: Node  # without named points and derivatives

    @property
    def is_number(self) -> bool:
        """Whether it was typed as a plain number."""
        return self.term.value.op == "const" and self.term.text.lstrip("(+-.")[:1].isdigit()


class Link(NamedTuple):
    """A comparison, turned so that a plain number or a constant is the limit: `value - limit` has these signs."""

    value: Side
    signs: Signs
    limit: Side

    @property
    def slack(self) -> Node:
        """Of an inequality: at least 0 where it holds."""
        return self.value.form - self.limit.form if self.signs <= GE else self.limit.form - self.value.form


def holds(prover: Prover, context: ProofContext, region: Region, kind: Holds) -> Finding:
    """Proved if, for each link, the difference of its sides has an allowed sign on the whole region.

    One point at which it has another sign refutes the chain, whether or not the other links are decided.
    """
    proved: list[list[Link]] = []
    gaps: list[Unknown] = []
    for comparison in kind.comparisons:
        try:
            forms = context.forms(prover, [comparison.left.value, comparison.right.value], region)
        except Unknown:
            gaps.append(Gap("terms_may_not_exist", comparison.text))
            continue
        for left, right in forms:
            found = decide(prover, left - right, comparison.fact.signs, region)
            if found is None:
                gaps.append(Gap("link_open", comparison.text) if len(kind.comparisons) > 1 else Unknown())
            elif not found.holds and comparison.label:
                raise context.refutation("condition_fails", found.points, comparison=comparison.text)
            elif not found.holds:
                written = comparison.left.value, comparison.right.value
                point = context.at_slice_points(found.points[0], region, written, (left, right))
                raise _violation(context, comparison, _link(comparison, left, right), point)
        proved.append([_link(comparison, left, right) for left, right in forms])
    if gaps:
        raise gaps[0]
    parts = tuple(
        context.proved("condition_holds", comparison=comparison.text)
        if comparison.label
        else _tightest([_proved(prover, context, region, link) for link in forms])
        for comparison, forms in zip(kind.comparisons, proved, strict=True)
    )
    marks = {tuple(box.items()): box for part in parts for box in part.marks}
    return _with_least_margin(Finding("proved", "comparisons_hold", marks=tuple(marks.values()), parts=parts), parts)


def _link(comparison: Comparison, left: Node, right: Node) -> Link:
    first, second = Side(comparison.left, left), Side(comparison.right, right)
    if (first.is_number and not second.is_number) or (right.free and not left.free):
        return Link(second, flipped(comparison.fact.signs, -1), first)
    return Link(first, comparison.fact.signs, second)


def _amount(context: ProofContext, side: Side, point: Point) -> Amount:
    term = side.term
    at = () if term.value.op == "var" else tuple(context.points_in(term.value))
    try:
        node = value_at(side.form, point)
    except Unknown:
        node = None
    return Amount(node, term.unit, "" if side.is_number else term.text, at)


def _violation(context: ProofContext, comparison: Comparison, link: Link, point: Point) -> Refutation:
    """If neither side depends on the place, the witness is the named points that they are taken at."""
    outputs = [output.name for output in context.envelope.outputs]
    varies = any(
        side.form.free or side.term.text in outputs or side.term.value.free & point.keys()
        for side in (link.value, link.limit)
    )
    value, limit = _amount(context, link.value, point), _amount(context, link.limit, point)
    if value.node is None or limit.node is None:
        return context.refutation("comparison_fails", [point], comparison=comparison.text)
    found = SYMBOLS[frozenset([compare(value.node, limit.node)])]
    if varies:
        return context.refutation("violated", [point], value=value, limit=limit, found=found)
    points = list(context.points_in(comparison.left.value, comparison.right.value).values())
    return context.refutation("constants_violate", points, value=value, limit=limit, found=found)


def _proved(prover: Prover, context: ProofContext, region: Region, link: Link) -> Finding:
    """The figures of a link that is already proved."""
    is_equation = link.signs in (EQ, NE)
    if link.value.form.free or link.limit.form.free:
        return context.proved("identity") if is_equation else _inequality(prover, context, region, link)
    return context.proved(
        "constants_compare",
        list(context.points_in(link.value.term.value, link.limit.term.value).values()),
        margin=None if is_equation else (link.slack, link.slack),
        margin_unit=link.value.term.unit,
        value=_amount(context, link.value, {}),
        limit=_amount(context, link.limit, {}),
        relation=SYMBOLS[link.signs],
    )


def _inequality(prover: Prover, context: ProofContext, region: Region, link: Link) -> Finding:
    """The margin is the infimum of the slack, which is proved to be at least 0. VNN-LIB asks for none."""
    if is_vnnlib(context.envelope.file):
        return context.proved("inequality")
    bracket = prover.ask(Infimum(substitute(link.slack, region.fixed), region, ZERO))
    if bracket is None:
        return context.proved("inequality")
    sides = link.value, link.limit
    point = context.at_slice_points(bracket.point, region, [s.term.value for s in sides], [s.form for s in sides])
    value, limit = _amount(context, link.value, point), _amount(context, link.limit, point)
    if value.node is None or limit.node is None:
        return context.proved("inequality")
    slack = value.node - limit.node if link.signs <= GE else limit.node - value.node
    return context.proved(
        "inequality",
        [point],
        margin=(bracket.low, slack),
        margin_unit=value.unit,
        value=value,
        limit=limit,
        relation=SYMBOLS[link.signs],
    )


def _tightest(forms: list[Finding]) -> Finding:
    """One finding for a link that has a form for each one-sided derivative."""

    def upper_bound(finding: Finding) -> Decimal:
        return Decimal(finding.margin[1] if finding.margin else "Infinity")

    return _with_least_margin(min(forms, key=upper_bound), tuple(forms))


def _with_least_margin(finding: Finding, parts: tuple[Finding, ...]) -> Finding:
    """The least of several margins lies between the least of their lower ends and the least of their upper ends."""
    margins = [part.margin for part in parts if part.margin and part.margin_unit == parts[0].margin_unit]
    if len(margins) < len(parts):
        return replace(finding, margin=None, margin_unit="")
    lows, highs = zip(*margins, strict=True)
    return replace(finding, margin=(min(lows, key=Decimal), min(highs, key=Decimal)), margin_unit=parts[0].margin_unit)

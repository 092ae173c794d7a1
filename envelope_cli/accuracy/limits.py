"""The verdict on one limit. It is met only if the exact metric, on exactly its rows, is shown to be within it."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction

from envelope_cli.accuracy.dataset import DataSet
from envelope_cli.accuracy.figures import figure, settled
from envelope_cli.accuracy.findings import ExceedanceResult, LimitResult, Verdict
from envelope_cli.accuracy.independence import count_distinct
from envelope_cli.accuracy.residuals import Residuals
from envelope_cli.exact import constants
from envelope_cli.kernel.arithmetic.interval import Mask
from envelope_cli.spec.envelope import Exceedance, Limit


def judge(
    limit: Limit, dataset: DataSet, residuals: Residuals | None, forced: Verdict | None, seen: Mask
) -> LimitResult:
    """`residuals` are those of the whole domain. Unless a verdict is `forced`, they cover each of its rows.

    For an exceedance, `seen` has the file's rows that a set of another role has too.
    """
    inside, sure = dataset.in_region(limit.scope)
    unplaced = next(map(int, dataset.lines[inside & ~sure]), None)
    found = LimitResult(
        limit.metric.name,
        limit.text,
        None,
        forced or "undecided",
        limit.region,
        int(inside.sum()),
        relative_floor=limit.floor_text,
        line_unplaced=unplaced,
        requirements=limit.requirements,
    )
    if residuals and limit.scope:
        residuals = residuals.among(inside)
    if residuals and limit.metric.relative:
        residuals = residuals.relative(limit.floor)
    is_open = not forced and unplaced is None
    if limit.exceedance:
        known = residuals if is_open else None  # a bound that left rows out would mislead
        verdict, counted = _exceedance(limit.value.data, limit.exceedance, limit.metric.relative, dataset, known, seen)
        return replace(found, exceedance=counted, verdict=forced or verdict)
    if residuals is None:
        return found
    found = _against_value(found, limit, residuals, is_open=is_open)
    error = figure(*settled(residuals, limit.metric))  # from the bounds that gave the verdict, so that both agree
    return replace(found, relative_error=error) if limit.metric.relative else replace(found, error=error)


def _against_value(found: LimitResult, limit: Limit, residuals: Residuals, *, is_open: bool) -> LimitResult:
    least, most = constants.bounds(limit.value)
    if limit.of_mean:
        if not math.isfinite(residuals.mean_measurement[1]):
            return found
        products = [end * Fraction(mean) for end in (least, most) for mean in residuals.mean_measurement]
        least, most = min(products), max(products)
    value = figure(float(least), float(most)) if abs(most) < 1e300 and not limit.metric.relative else None
    return replace(found, value=value, verdict=_verdict(limit, residuals, least, most) if is_open else found.verdict)


def _verdict(limit: Limit, residuals: Residuals, least: Fraction, most: Fraction) -> Verdict:
    """The limit, in the unit of the residuals, lies between `least` and `most`."""
    for refined in (False, True):
        low, high = residuals.bounds(limit.metric)
        low, high = max(low, -high, 0), max(-low, high)  # a bias is limited in size
        if high <= least or low > most:
            return "met" if high <= least else "missed"
        if not refined:
            residuals.refine(residuals.blurring(limit.metric, 0))
    try:
        value = limit.value * residuals.exact_mean_measurement() if limit.of_mean else limit.value
        return "met" if residuals.exactly_within(limit.metric, value, least, most) else "missed"
    except constants.Unknown:
        return "undecided"


def _exceedance(
    share: Fraction, asked: Exceedance, relative: bool, dataset: DataSet, residuals: Residuals | None, seen: Mask
) -> tuple[Verdict, ExceedanceResult]:
    """A row that is there twice, or is `seen` in another set, may be a copy, or a second draw that came out alike.

    So each row beyond the limit counts, but within it equal rows count once, and seen ones not at all. The bound rises
    with the first count and falls with the second, so it is at least the one that either reading would give.
    """
    from envelope_cli.accuracy import binomial

    needed = binomial.trials_needed(share, asked.confidence)
    found = ExceedanceResult(asked.error_text, relative, asked.confidence_text, needed)
    if residuals is None:
        return "undecided", found
    possibly, surely = residuals.beyond(asked.error, *constants.bounds(asked.error))
    within = residuals.rows[~possibly]
    events, distinct = int(possibly.sum()), count_distinct(dataset, residuals.output, within[~seen[within]])
    bound = binomial.upper_bound(events, events + distinct, asked.confidence)
    found = replace(found, rows_beyond=events, rows_repeated=len(within) - distinct, bound=float(bound))
    if binomial.bound_is_at_most(share, events, events + distinct, asked.confidence):
        return "met", found
    at_best = binomial.bound_is_at_most(share, int(surely.sum()), events + distinct, asked.confidence)
    return "missed" if at_best is False else "undecided", found

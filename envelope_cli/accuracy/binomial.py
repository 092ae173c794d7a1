"""The one-sided Clopper-Pearson bound on a probability, from a count of events in independent trials.

With `events` in `trials`, the bound at confidence c is the p for which P(Binomial(trials, p) <= events) = 1 - c, or 1
if every trial is an event. Whatever the true probability, the bound is below it in at most 1 - c of all such tests
(Clopper and Pearson, Biometrika 26, 1934). That sum falls as p rises, so one evaluation compares the bound with any p.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from fractions import Fraction
from typing import Any

from flint import arb, ctx

from envelope_cli.expr.rationals import to_fmpq

BITS = 256
MOST_EXACT_WORK = 10**9  # terms times their bits
DIGITS = 5
MOST_TRIALS = 10**15


def bound_is_at_most(share: Fraction, events: int, trials: int, confidence: Fraction) -> bool | None:
    """For 0 < share < 1 and 1/2 <= confidence < 1. None for a near tie that is too costly to settle."""
    if events >= trials * share:  # at such a confidence, the bound is above the share observed
        return False
    p, risk = to_fmpq(share), to_fmpq(1 - confidence)
    with ctx.workprec(BITS):
        ways = arb(trials + 1).gamma() / (arb(events + 1).gamma() * arb(trials - events + 1).gamma())
        found = _sum_is_at_most(arb(risk), ways, arb(p), arb(1 - p), events, trials)
    if found is None and (events + 1) * trials * share.denominator.bit_length() <= MOST_EXACT_WORK:
        return _sum_is_at_most(risk, math.comb(trials, events), p, 1 - p, events, trials)
    return found


def _sum_is_at_most(risk: Any, ways: Any, p: Any, q: Any, events: int, trials: int) -> bool | None:
    """Add the terms from `events` down to 0, in balls or in rationals. A comparison of balls is true only if certain.

    The ratio of each term to the one before falls, so once it is below 1, a geometric series bounds the rest.
    """
    total = term = ways * p**events * q ** (trials - events)
    odds = q / p
    for count in range(events, -1, -1):
        if total > risk:
            return False
        ratio = odds * count / (trials - count + 1)
        term = term * ratio
        if ratio < 1 and total + term / (1 - ratio) <= risk:
            return True
        total = total + term
    return None


def upper_bound(events: int, trials: int, confidence: Fraction) -> Fraction:
    """Rounded up to DIGITS significant digits."""

    def suffices(share: Fraction) -> bool:
        return share >= 1 or bool(bound_is_at_most(share, events, trials, confidence))

    decade = Fraction(1)
    while suffices(decade / 10):
        decade /= 10
    step: Fraction = decade / 10**DIGITS
    return step * bisect_left(range(10**DIGITS), True, lo=10 ** (DIGITS - 1), key=lambda steps: suffices(step * steps))


def trials_needed(share: Fraction, confidence: Fraction) -> int:
    """The fewest with which the bound can be at most the share, or MOST_TRIALS if it takes more."""
    return bisect_left(
        range(MOST_TRIALS), True, key=lambda trials: bool(bound_is_at_most(share, 0, trials, confidence))
    )

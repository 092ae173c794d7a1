"""The strategies for goals about code: hunt for a witness, and refine a partition."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import ROUND_CEILING
from fractions import Fraction

import numpy as np

from envelope_cli.exact.constants import bounds
from envelope_cli.exact.digits import rounded
from envelope_cli.expr.graph import walk
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rounding import values
from envelope_cli.kernel.rules.floating_point.code import ComputedSign, Finite, RoundingError
from envelope_cli.kernel.rules.floating_point.code_measures import Deviation, Measure, real_form
from envelope_cli.kernel.rules.floating_point.code_partition import at_most, by_format
from envelope_cli.search.engine import Search, strategy
from envelope_cli.search.rounding.refinement import Refinement

NOTHING = Fraction(0)
FIRST_TRY, FIRST_HUNT = 20_000, 4_000  # work
TIGHTEN, TIGHTEN_UNASKED, EXHAUST = 250_000, 60_000, 5_000_000  # work on a bound that is already good enough
FOR_LAYERS = 12  # times as much for a network, whose bound gains most from small boxes
CLOSE = 1.004  # a bound within this factor of the method's best is tight
ROOT = np.zeros(1, int)
SMALL = 300  # nodes of an expression that is worth a Taylor form


def _refinement(search: Search, measure: Measure) -> Refinement:
    if measure not in search.scratch:
        search.scratch[measure] = Refinement(measure)
    found: Refinement = search.scratch[measure]
    return found


def _decide(
    search: Search, boxes: Refinement, bound: Fraction, allowance: float, *, last: bool = True
) -> Iterator[Step]:
    """Refine until the bound is shown or the allowance is spent. Yields each input that seems to break it."""
    target, start, tried = at_most(bound), search.work, set()
    next_hunt, can_go_on = start, True
    while (above := boxes.above(target)).size:
        if search.work >= next_hunt:
            work = FIRST_HUNT + (search.work - start) / 4
            boxes.hunt(search, above[:16] if next_hunt > start else ROOT, work)
            next_hunt = search.work + 3 * work
        suspects = [*boxes.worst.T[boxes.worst_scores > target], *boxes.low.T[above[boxes.failed[above]][:8]]]
        for column in suspects if search.attempts[-1].refute else ():
            if (key := column.tobytes()) not in tried:
                tried.add(key)
                yield {"rule": "witness", "point": boxes.measure.point(column)}
        if not can_go_on or search.work > start + allowance or search.exhausted():
            if last:
                search.note_stuck(boxes.measure.point(boxes.low[:, above[0]]), "budget" if can_go_on else "rounding")
                if can_go_on or allowance < 1e6:
                    search.starve()
            if not can_go_on and last and next_hunt < np.inf:
                boxes.hunt(search, above[:16], min(allowance, 1e6) / 4)
                next_hunt = np.inf
                continue
            return
        can_go_on = boxes.improve(search, bound)


@strategy(Finite)
def _finite(search: Search, goal: Finite) -> Iterator[Step]:
    boxes = _refinement(search, goal.measure)
    yield from _decide(search, boxes, NOTHING, 2 * search.allowance)
    if boxes.bound == 0:
        yield {"rule": "cover", "boxes": boxes.partition()}


def _reachable(search: Search, boxes: Refinement) -> float:
    """What the bound would come to on very small boxes, at the best of a few places."""
    chosen = boxes.above(-1)[:32]
    low, high = boxes.low[:, chosen], boxes.high[:, chosen]
    centres = np.concatenate([low / 2 + high / 2, low, high], axis=1)
    reach = np.abs(centres) * 2.0**-15
    ends = (np.clip(centres + side * reach, np.tile(low, 3), np.tile(high, 3)) for side in (-1, 1))
    found = boxes.bounds_on(search, *(by_format(values.at_least, boxes.code, each) for each in ends))
    return float(found[found < np.inf].max(initial=0))


def _tighten(search: Search, boxes: Refinement, work: float) -> None:
    end, floor, rounds = search.work + work - boxes.cell_work / 4, 0.0, 0  # one cut may take all the cells again
    while search.work < end and not search.late and boxes.bound > 0:
        if rounds % 3 == 0:
            floor = max(floor, _reachable(search, boxes))
        rounds += 1
        if not boxes.improve(search, Fraction(floor * CLOSE), each=False):
            return


def _exhaust(search: Search, boxes: Refinement) -> bool:
    """Run every input whose error might be the greatest, if those are few enough."""
    code, end = boxes.code, search.work + EXHAUST
    if not code.is_repeatable or boxes.sizes(ROOT)[0] > 2**32 or any(each.precision > 24 for each in code.formats):
        return False

    def greatest() -> Fraction:
        return Fraction(boxes.worst_scores[0] * (1 + 1e-7)) if boxes.worst_scores.size else NOTHING

    stop = search.work + TIGHTEN / 2
    while search.work < stop and boxes.improve(search, greatest(), each=False):
        pass
    boxes.hunt(search, boxes.above(-1)[:8], 4 * FIRST_HUNT)
    if boxes.sizes(boxes.above(float(greatest()))).sum() * boxes.point_work > EXHAUST:
        return False
    while search.work < end and not search.late and boxes.improve(search, greatest()):
        pass
    return boxes.bound <= greatest()


def _short(number: float, digits: int) -> Fraction:
    """A little above the number, so that the bound also checks on another processor."""
    return Fraction(rounded(Fraction(number * (1 + 1e-9)), digits, ROUND_CEILING))


@strategy(RoundingError)
def _rounding_error(search: Search, goal: RoundingError) -> Iterator[Step]:
    boxes, is_asked = _refinement(search, goal.measure), len(search.attempts) == 2 and goal.limit is not None
    limit = Fraction(2) ** 900 if goal.limit is None else bounds(goal.limit)[0]
    if goal.limit is None:
        with search.for_margin():
            list(_decide(search, boxes, limit, search.allowance / 4, last=False))
    else:
        yield from _decide(search, boxes, limit, 4 * search.allowance)
    if boxes.bound > limit:
        return
    digits = 3
    with search.for_margin():
        if search.margins and (is_asked or goal.limit is None):
            work = TIGHTEN * (FOR_LAYERS if any(group.kind == "dense" for group in boxes.code.groups) else 1)
            _tighten(search, boxes, work if is_asked else TIGHTEN_UNASKED)
        if search.margins and is_asked and boxes.bound > 0:
            boxes.hunt(search, boxes.above(-1)[:16], 2 * FIRST_HUNT)
            digits = 6 if _exhaust(search, boxes) else 4
    if boxes.bound > limit:  # smaller boxes nearly always have smaller bounds
        yield from _decide(search, boxes, limit, 4 * search.allowance)
    step = {"rule": "cover", "boxes": boxes.partition(), "bound": min(_short(boxes.bound, digits), limit)}
    if is_asked and boxes.worst_scores.size:
        yield step | {"point": goal.measure.point(boxes.worst[:, 0])}
    yield step


def _by_margin(search: Search, goal: ComputedSign, slack: float) -> Iterator[Step]:
    """`slack` is the least that was seen. The smaller the error's share of it, the easier is the real claim."""
    errors = _refinement(search, Deviation(goal.implementation, (goal.rounded_part,), goal.region))
    for share, allowance in ((0.1, FIRST_TRY), (0.7, search.allowance)) if slack > 0 else ():
        list(_decide(search, errors, Fraction(share * slack), allowance, last=False))
        if errors.bound <= share * slack:
            break
    if errors.bound > slack / 10:
        _tighten(search, errors, search.allowance / 2)
    if errors.bound <= 2 * max(slack, 0):
        yield {"rule": "margin", "error": _short(errors.bound, 3)}


@strategy(ComputedSign)
def _computed_sign(search: Search, goal: ComputedSign) -> Iterator[Step]:
    real = real_form(goal.implementation, goal.left - goal.right)
    orders = (0, 2) if len(walk(real)) < SMALL and len(goal.region.free) <= 6 else (0, 0)
    for attempt, order in enumerate((0, *orders)):
        boxes = _refinement(search, goal.measure(order))
        if attempt == 1:
            boxes.hunt(search, ROOT, 4 * FIRST_HUNT)
            slack = -float(boxes.worst_scores[0]) if boxes.worst_scores.size else 0
            with search.rationed():
                steps = list(_by_margin(search, goal, min(slack, 1e300)))
            yield from steps
            if slack >= 0 and orders[-1]:
                with search.rationed():
                    yield {"rule": "monotone"}
        yield from _decide(search, boxes, NOTHING, search.allowance if attempt else FIRST_TRY, last=attempt > 0)
        if boxes.bound == 0:
            yield {"rule": "cover", "boxes": boxes.partition(), "order": order}

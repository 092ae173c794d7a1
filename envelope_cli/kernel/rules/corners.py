"""The rules that decide an expression in tables from the corners of its cells. `corner_values` defines the forms."""

import numpy as np

from envelope_cli.exact.region import Region
from envelope_cli.expr.term import GT
from envelope_cli.kernel.proof.goals import Convexity, Least, Monotonicity, SignClaim, SliceCount, is_total
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, need, refuted
from envelope_cli.kernel.rules.special_points.counting import on_line
from envelope_cli.kernel.rules.tables.corner_values import Corners, SignArray, corners, signs


def _defined_corners(prover: Prover, goal: Monotonicity | Convexity | Least | SliceCount, along: str | None) -> Corners:
    """Every rule here but the first also needs the expression to be defined."""
    found = corners(goal.expr, goal.region, along)
    need(is_total(prover, goal.expr, goal.region), "defined")
    return found


@SignClaim.rule("corners")
def _signs_at_corners(prover: Prover, claim: SignClaim) -> Outcome:
    """A value lies between the least and the greatest at the corners of its cell, or above the least if it is concave.

    Premises: `e` has a form on the region's box. Each sign from the least at any corner to the greatest is allowed, and
    for the form `concave` so is each greater one.
    Conclusion: the claim holds.
    """
    found = corners(claim.expr, claim.region)
    present = signs(found.values)
    greatest = max(GT) if found.form == "concave" else present.max()
    need(claim.signs.issuperset(range(present.min(), greatest + 1)), "corners-allowed")
    return PROVED


@Monotonicity.rule("corners")
def _rising_corners(prover: Prover, goal: Monotonicity) -> Outcome:
    """Any line along the input is a weighted mean of grid lines, each of which is monotone between its corners.

    Premises: the form is `linear` or `monotone`, and no corner is below the one before it along the input. For a strict
    goal nothing jumps along the input, and each corner is above the one before.
    Conclusion: the expression is increasing.
    """
    found = _defined_corners(prover, goal, goal.name)
    need(found.form != "concave", "form-on-cells")
    need(not (goal.strict and found.lines[found.axis(goal.name)].jumps), "continuous")
    need(signs(found.along(goal.name, 1)).min() >= goal.strict, "corners-in-order")
    return PROVED


@Convexity.rule("corners")
def _convex_corners(prover: Prover, goal: Convexity) -> Outcome:
    """Any line along the input is a weighted mean of grid lines, and a polygon is convex if its slopes rise.

    Premises: the form is `linear`, nothing jumps along the input, and the slope falls at no corner along it.
    Conclusion: the expression is convex.
    """
    found = _defined_corners(prover, goal, goal.name)
    need(found.form == "linear", "form-on-cells")
    need(not found.lines[found.axis(goal.name)].jumps, "continuous")
    need((found.along(goal.name, 2) >= 0).all(), "corners-bend-up")
    return PROVED


@Least.rule("corners")
def _least_corner(prover: Prover, goal: Least) -> Outcome:
    """At a point that is no corner, at least two corners have a weight in the mean that bounds its value.

    Premises: the expression has a form and mentions every free input, the region is a plain box, and nothing jumps.
    Conclusion: if one corner alone has the least value, it is the only minimum. Otherwise two such corners refute that.
    """
    found = _defined_corners(prover, goal, None)
    found.need_plain(goal.region, "linear", "concave", "monotone")
    need(len(found.lines) == len(goal.region.free), "every-input")
    lowest = np.argwhere(found.values == found.values.min())[:2]
    points = tuple(goal.region.member(found.point(index)) for index in lowest)
    return Outcome(True, points) if len(points) == 1 else refuted(*points, cause="point_not_unique")


def order_of(what: str) -> int:
    """Of the differences whose signs locate this kind of point."""
    return 0 if what == "roots" else 2 if what == "inflections" else 1


def _slices(prover: Prover, goal: SliceCount) -> tuple[Corners, Region]:
    found, box = _defined_corners(prover, goal, goal.name), Region(goal.region.spans)
    need(goal.region == goal.region.ignoring(goal.name), "whole-lines")
    found.need_plain(box, "linear")
    return found, box


@SliceCount.rule("corners")
def _same_pattern(prover: Prover, goal: SliceCount) -> Outcome:
    """Each slice is a polygon, and a weighted mean of grid lines. A sign that all of those share is also the mean's.

    Premises: the form is `linear`, nothing jumps, and no fact mentions the input. All grid lines along it have the same
    signs of their values (for roots), of their changes of slope (for inflections), or else of their differences. Those
    signs fix the count, and on the middle slice it is allowed.
    Conclusion: every slice has that count.
    """
    found, box = _slices(prover, goal)
    pattern = signs(found.along(goal.name, order_of(goal.what)))
    need((pattern == pattern[(0,) * (pattern.ndim - 1)]).all(), "same-signs")
    others = {name: place for name, place in box.member({}).items() if name != goal.name}
    tally = on_line(prover, goal.expr, goal.name, box.at(others), goal.what)
    need(not tally.obstacle and goal.least <= len(tally.points) <= goal.most, "count-allowed")
    return PROVED


def _in_each_cell(pattern: SignArray) -> tuple[SignArray, SignArray]:
    """The least and the greatest sign over the corners of each cell of the other inputs, with a row for each cell."""
    least = most = pattern
    for axis in range(pattern.ndim - 1):
        least = np.minimum(np.delete(least, 0, axis), np.delete(least, -1, axis))
        most = np.maximum(np.delete(most, 0, axis), np.delete(most, -1, axis))
    return least.reshape(-1, pattern.shape[-1]), most.reshape(-1, pattern.shape[-1])


@SliceCount.rule("crossings")
def _crossings(prover: Prover, goal: SliceCount) -> Outcome:
    """A strictly monotone stretch has one root if the signs at its ends differ, and otherwise none.

    In a cell of the other inputs, a break is *signed* if the values at its corners are all positive or all negative.
    Premises: roots are counted, the form is `linear`, nothing jumps, and no fact mentions the input. In each cell, the
    slices are strictly monotone through each break that is not signed. An end at which they are never past 0 counts as
    signed; any other end that is not signed may add one root. The resulting counts are allowed.
    Conclusion: every slice has an allowed count.
    """
    need(goal.what == "roots", "kind-roots")
    found, _ = _slices(prover, goal)
    (least, most), steps = (_in_each_cell(signs(found.along(goal.name, order))) for order in (0, 1))
    signed, rise = np.where(least == most, least, 0), np.where(steps[0] == steps[1], steps[0], 0)
    before, after = np.pad(rise, [(0, 0), (1, 0)], "edge"), np.pad(rise, [(0, 0), (0, 1)], "edge")
    need(((signed != 0) | (before * after > 0)).all(), "monotone-through-roots")
    for end, beyond in ((0, -rise[:, 0]), (-1, rise[:, -1])):
        is_beyond = (signed[:, end] == 0) & (np.minimum(least[:, end] * beyond, most[:, end] * beyond) >= 0)
        signed[is_beyond, end] = beyond[is_beyond]
    latest = np.maximum.accumulate(np.where(signed != 0, np.arange(signed.shape[1]), 0), axis=1)
    held = np.take_along_axis(signed, latest, axis=1)
    counts = (held[:, 1:] * held[:, :-1] < 0).sum(axis=1)
    spare = np.minimum((signed[:, [0, -1]] == 0).sum(axis=1), 1 + signed.any(axis=1))
    need(goal.least <= counts.min() and (counts + spare).max() <= goal.most, "count-allowed")
    return PROVED

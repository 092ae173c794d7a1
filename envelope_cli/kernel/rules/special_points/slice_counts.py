"""The rules that count special points on every slice of a region at once. A *slice* is a line along the goal's input.

The special points are among the zeros of a *test function*: the expression for roots, its second derivative for
inflections, and its slope for the other kinds. Every rule needs the expression to be defined, and for any kind but
roots to be continuous.
"""

from fractions import Fraction

from envelope_cli.exact.point_sets import Hull
from envelope_cli.exact.region import Region, affine_root
from envelope_cli.expr.graph import Node
from envelope_cli.expr.term import EQ, GE, GT, LE, LT, NE, Fact
from envelope_cli.kernel.proof.goals import Convexity, Monotonicity, SliceCount, is_total, require, shows
from envelope_cli.kernel.proof.parameters import Side
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, need
from envelope_cli.kernel.rules.boxes.cover import MAX_ORDER
from envelope_cli.kernel.rules.lines.sign_chart import derivatives
from envelope_cli.kernel.rules.smoothness.continuity import is_analytic, is_continuous
from envelope_cli.kernel.rules.special_points.counting import on_line

CROSSING = {"minima": 1, "maxima": -1}  # the direction in which the test function passes through 0


def _test_function(goal: SliceCount, order: int = 0) -> Node:
    """Or its derivative of this order."""
    own = 0 if goal.what == "roots" else 2 if goal.what == "inflections" else 1
    return derivatives(goal.expr, goal.name, own + order)[-1]


def _zeros(goal: SliceCount) -> Region:
    """Where the test function is 0. Only roots count at the ends of a slice."""
    region = goal.region if goal.what == "roots" else goal.region.opened([goal.name])
    return region.given(Fact(_test_function(goal), EQ))


def need_regular(prover: Prover, goal: SliceCount, *, analytic: bool) -> None:
    if goal.what == "roots":
        need(is_total(prover, goal.expr, goal.region), "defined")
    else:
        need(is_continuous(prover, goal.expr, goal.region), "continuous")
    need(not analytic or is_analytic(prover, goal.expr, [goal.name], goal.region.opened([goal.name])), "analytic")


def _need_whole_lines(goal: SliceCount, *, from_end_to_end: object = True) -> None:
    """Each slice is one interval, and if that is asked, the input's whole range. A hull and a half-plane are convex."""
    need(goal.what != "saddles", "kind-changes-sign")
    for expr, signs in (fact for fact in goal.region.facts if goal.name in fact.expr.free):
        in_hull = expr.op == "member" and isinstance(expr.data, Hull) and signs <= GE
        moving = [each for each in (expr.args if in_hull else [expr]) if goal.name in each.free]
        is_convex = signs != NE and all(affine_root(each, goal.name) for each in moving)
        need(is_convex and not from_end_to_end, "whole-lines")


@SliceCount.rule("none")
def _none(prover: Prover, goal: SliceCount, side: Side = 1) -> Outcome:
    """A shape that leaves no room for such a point.

    Premises: a count of 0 is allowed. For roots, the expression is never 0. For saddles, it is analytic and its slope
    is never 0 inside a slice. For inflections, `side` times it is convex. For extrema, `side` times it strictly rises.
    Conclusion: each slice has none.
    """
    expr, name, region = goal.expr, goal.name, goal.region
    need(goal.least == 0, "count-allowed")
    need_regular(prover, goal, analytic=goal.what == "saddles")
    if goal.what == "roots":
        require(prover, expr, NE, region, "no-zero")
    elif goal.what == "saddles":
        require(prover, _test_function(goal), NE, region.opened([name]), "no-zero")
    elif goal.what == "inflections":
        need(prover.proves(Convexity(expr * side, name, region)), "convex")
    else:
        need(prover.proves(Monotonicity(expr * side, name, True, region)), "strictly-monotone")
    return PROVED


@SliceCount.rule("monotone")
def _monotone(prover: Prover, goal: SliceCount, side: Side) -> Outcome:
    """A strictly monotone function has at most one root, and by the intermediate value theorem it may have one.

    Premises: roots are counted, a count of 1 is allowed, each slice is one interval, and `side` times the expression
    strictly rises. Unless a count of 0 is allowed too, no fact mentions the input, and that product is continuous, not
    positive at the low end, and not negative at the high end.
    Conclusion: each slice has an allowed count.
    """
    rising, region, (name, low, high) = goal.expr * side, goal.region, goal.region.span(goal.name)
    need(goal.what == "roots", "kind-roots")
    need(goal.least <= 1 <= goal.most, "count-allowed")
    _need_whole_lines(goal, from_end_to_end=goal.least)
    need(prover.proves(Monotonicity(rising, name, True, region)), "strictly-monotone")
    if goal.least:
        need(is_continuous(prover, rising, region), "continuous")
        require(prover, rising, LE, region.at({name: low}), "sign-at-low-end")
        require(prover, rising, GE, region.at({name: high}), "sign-at-high-end")
    return PROVED


@SliceCount.rule("other-kind")
def _other_kind(prover: Prover, goal: SliceCount) -> Outcome:
    """The second-derivative test shows that each stationary point is of another kind.

    Premises: a count of 0 is allowed, and the expression is analytic inside each slice. Where its slope is 0, its
    second derivative is negative (to exclude minima), positive (maxima), or not 0 (saddles).
    Conclusion: each slice has none.
    """
    signs = {"minima": LT, "maxima": GT, "saddles": NE}
    need(goal.what in signs, "kind-stationary")
    need(goal.least == 0, "count-allowed")
    need_regular(prover, goal, analytic=True)
    require(prover, _test_function(goal, 1), signs[goal.what], _zeros(goal), "sign-of-curvature")
    return PROVED


@SliceCount.rule("continuation")
def _continuation(prover: Prover, goal: SliceCount, collar: Fraction) -> Outcome:
    """By the implicit function theorem, simple zeros move continuously from slice to slice, and so keep their number.

    A collar of this share of the range, which may be 0, lies at each end of the slices, and the core lies between.
    Premises: the region is a plain box. The expression is analytic inside each slice, and in all inputs on the core.
    The test function's zeros in the core are simple, and it has none in the collars. If there are no collars, or roots
    are counted, then on each end face it is never 0 or always 0. So no zero enters or leaves. The count on the middle
    slice is allowed.
    Conclusion: every slice has that count.
    """
    expr, name, box = goal.expr, goal.name, goal.region
    need_regular(prover, goal, analytic=True)
    _need_whole_lines(goal)
    need(not box.facts, "plain-box")
    need(0 <= collar < Fraction(1, 2), "collar-in-range")
    test, slope = _test_function(goal), _test_function(goal, 1)
    _, low, high = box.span(name)
    first, last = low + (high - low) * collar, high - (high - low) * collar
    core = box.within(name, first, last)
    collars = [box.opened([name]).within(name, *ends) for ends in ((low, first), (last, high))] if collar else []
    faces = [box.at({name: end}) for end in (low, high)] if goal.what == "roots" or not collar else []
    need(is_analytic(prover, expr, box.free, core), "core-analytic")
    need(all(is_total(prover, slope, part) for part in (core, *collars)), "slope-exists")
    need(all(shows(prover, test, NE, face) or shows(prover, test, EQ, face) for face in faces), "no-zero-crosses-face")
    need(all(shows(prover, test, NE, part) for part in collars), "no-zero-in-collar")
    require(prover, slope, NE, core.given(Fact(test, EQ)), "zeros-simple")
    need_count_on_middle_slice(prover, goal)
    return PROVED


def need_count_on_middle_slice(prover: Prover, goal: SliceCount) -> None:
    expr, name, box = goal.expr, goal.name, goal.region
    others = {other: place for other, place in box.member({}).items() if other != name}
    found = on_line(prover, expr, name, box.at(others), goal.what)
    need(not found.obstacle and goal.least <= len(found.points) <= goal.most, "count-allowed")


@SliceCount.rule("rolle")
def _rolle(prover: Prover, goal: SliceCount, order: int, side: Side = 1, crossing: Side | None = None) -> Outcome:
    """Rolle's theorem bounds the count from above, and the intermediate value theorem from below.

    Premises: each slice is one interval, and with `crossing` the whole range. The expression is analytic inside each
    slice, and for roots also at its ends. For `order` 1, the test function's slope has the sign `side` at each of its
    zeros; for a higher order, that derivative of the test function has no zero. So there are at most `order` zeros.
    If `crossing` is given, the expression is analytic up to the ends, and the test function has that sign at the high
    end and the other at the low end, in the direction that the kind needs. So there is at least one point.
    Conclusion: the count lies between those bounds, which must be allowed.
    """
    expr, name, region = goal.expr, goal.name, goal.region
    need(1 <= order <= MAX_ORDER, "order-in-range")
    need(goal.least <= (1 if crossing else 0) and order <= goal.most, "count-allowed")
    need_regular(prover, goal, analytic=True)
    _need_whole_lines(goal, from_end_to_end=crossing)
    if goal.what == "roots" or crossing:
        need(is_analytic(prover, expr, [name], region), "analytic-at-ends")
    if order == 1:
        require(prover, _test_function(goal, 1), GT if side > 0 else LT, _zeros(goal), "zeros-cross-one-way")
    else:
        require(prover, _test_function(goal, order), NE, region.opened([name]), "derivative-not-zero")
    if crossing:
        test, (_, low, high) = _test_function(goal), region.span(name)
        need(crossing == CROSSING.get(goal.what, crossing), "crossing-of-kind")
        need(is_total(prover, test, region), "slope-exists")
        require(prover, test * crossing, LT, region.at({name: low}), "sign-at-low-end")
        require(prover, test * crossing, GT, region.at({name: high}), "sign-at-high-end")
    return PROVED

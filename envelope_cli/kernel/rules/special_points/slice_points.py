"""A named point on every slice of a region, as an expression in the variables that tell the slices apart."""

from fractions import Fraction

from envelope_cli.exact.constants import Point, bounds, compare, sign
from envelope_cli.exact.region import Region, Span
from envelope_cli.expr import structure
from envelope_cli.expr.crossings import Crossing
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ZERO, Node, const, make, select, substitute, var
from envelope_cli.expr.term import EQ, GE, GT, LE, LT, NE, Fact
from envelope_cli.kernel.proof.goals import Convexity, Monotonicity, is_total, require, shows
from envelope_cli.kernel.proof.parameters import Side, constant, only_input, point_in
from envelope_cli.kernel.proof.prover import Goal, Outcome, Prover, need, refuted
from envelope_cli.kernel.rules.lines.sign_chart import derivatives
from envelope_cli.kernel.rules.monotonicity.monotone import where_slope_decides
from envelope_cli.kernel.rules.smoothness.continuity import is_analytic, is_continuous
from envelope_cli.kernel.rules.special_points.points import locate
from envelope_cli.records import record

ORDERS = {"root": 0, "argmin": 1, "inflection": 2}  # of the derivative that passes through 0 at such a point
WIDENING = Fraction(1, 2**30)  # relative: so that boxes that are rounded outward stay where a crossing is defined
LARGEST = 2**1000


@record
class SlicePoint(Goal[Outcome], tag="slice-point"):
    """Each slice, on which only the `moving` inputs change, has exactly one point of this kind. The answer gives it.

    The asker has shown that the expression is defined on the region, and has filled in the fixed inputs.
    """

    kind: str  # a key of ORDERS
    expr: Node
    moving: tuple[str, ...]
    region: Region

    def test(self, name: str) -> Node:
        return derivatives(self.expr, name, ORDERS[self.kind])[-1]


def _answer(prover: Prover, goal: SlicePoint, name: str, place: Node) -> Outcome:
    """The one such point of each whole line is the one of its slice too, if it lies in the region."""
    lines = goal.region.ignoring(name)
    need(is_total(prover, place, lines), "place-defined")
    for fact in goal.region.facts:
        if name in fact.expr.free:
            needed = [each.as_fact for each in structure.conditions(fact.expr, structure.domain)]
            for each in (*needed, fact):
                require(prover, *each.at({name: place}), lines, "place-in-region")
            if goal.kind == "inflection":  # it needs both of its sides
                need(
                    not structure.has(fact.expr, structure.JUMPS) and is_total(prover, fact.expr, lines), "place-inside"
                )
                require(prover, fact.at({name: place}).expr, NE, lines, "place-inside")
    return Outcome(True, ({**goal.region.fixed, name: place},))


def _need_no_other(prover: Prover, goal: SlicePoint, place: Node, closed: Region, rivals: Region, way: int) -> None:
    """For the `rivals` before the place (way -1) or after it (1). `closed` has them, and their end toward the place."""
    (name,) = goal.moving
    if goal.kind == "root":
        require(prover, goal.expr, NE, rivals, "no-other-root")
    elif not prover.proves(Monotonicity(goal.expr * way, name, True, closed)):
        require(prover, goal.expr - substitute(goal.expr, {name: place}), GT, rivals, "larger-elsewhere")


class Tube:
    """A *core* of the moving input's range, for a slightly wider box of the variables that the expression has."""

    def __init__(self, goal: SlicePoint, core: tuple[Node, Node], side: int) -> None:
        self.goal, self.side, self.name = goal, side, only_input(goal.moving)
        need(self.name in goal.region.free and (side > 0 or goal.kind != "argmin"), "input-free")
        self.lines, (self.start, self.end) = goal.region.ignoring(self.name), map(constant, core)
        _, low, high = goal.region.span(self.name)
        need(compare(low, self.start) <= 0 and compare(self.end, high) <= 0, "core-in-range")
        need(compare(self.start, self.end) < 0, "core-in-range")
        self._beside = {-1: (low, self.start), 1: (self.end, high)}
        self._wide = {
            each.name: _widened(each) for each in self.lines.spans if each.name in goal.expr.free - {self.name}
        }
        spans = {name: Span(name, *map(const, ends)) for name, ends in self._wide.items()}
        spans[self.name] = Span(self.name, self.start, self.end)
        self.region = Region(tuple(spans.get(span.name, span) for span in self.lines.spans))

    def node(self, op: str, test: Node) -> Node:
        variables = tuple(self._wide)
        slopes = tuple(derivative(test, name) for name in (self.name, *variables))
        data = Crossing(test, self.name, variables, slopes, self.start, self.end, tuple(self._wide.values()))
        return make(op, tuple(map(var, variables)), data)

    def answer(self, prover: Prover, place: Node) -> Outcome:
        """The core's one such point, if it has no rival beside the core."""
        for way, ends in self._beside.items():
            if compare(*ends):
                part = self.lines.within(self.name, *ends)
                if self.goal.kind == "inflection":
                    need(prover.proves(Convexity(self.goal.expr * self.side * way, self.name, part)), "curvature-kept")
                else:
                    _need_no_other(prover, self.goal, place, part, part, way)
        return _answer(prover, self.goal, self.name, place)


@SlicePoint.rule("monotone")
def _monotone(prover: Prover, goal: SlicePoint, core: tuple[Node, Node], side: Side = 1) -> Outcome:
    """A strictly increasing test changes its sign at one place, even if it has kinks or steps.

    Premises: as for `crossing`, but on the core the expression need only be continuous, and the test strictly
    increasing. For a minimum the test is the formal slope, which is the true one at all but isolated points. For a root
    the test is not positive at the core's low end, and not negative at its high end. The point is no inflection.
    Conclusion: the point is that place. The intermediate value theorem gives the root, and by the mean value theorem
    the expression falls before the minimum and rises after it.
    """
    need(goal.kind != "inflection", "input-free")
    tube = Tube(goal, core, side)
    test = goal.test(tube.name) * side
    need(is_continuous(prover, goal.expr, tube.region), "continuous")
    if goal.kind == "root":
        for end, signs in ((tube.start, LE), (tube.end, GE)):
            require(prover, substitute(test, {tube.name: end}), signs, tube.lines, "sign-changes")
    else:
        where_slope_decides(prover, goal.expr, tube.name, tube.region, weak=False)
    need(prover.proves(Monotonicity(test, tube.name, True, tube.region)), "test-rises")
    return tube.answer(prover, tube.node("rough_crossing", test))


@SlicePoint.rule("crossing")
def _crossing(prover: Prover, goal: SlicePoint, core: tuple[Node, Node], side: Side = 1) -> Outcome:
    """The implicit function theorem. The *test* is `side` times the expression, its slope or its second derivative.

    Premises: one input moves, and the core is a part of its range. On the core, for a slightly wider box of the other
    variables, the expression is analytic, and the test rises at each of its zeros. So it has at most one on each line.
    For a root, the test is not positive at the core's low end and not negative at its high end, and there is no root
    beside the core. For an inflection, those signs are strict, and the expression keeps its curvature beside the core.
    For a minimum, `side` is 1, and beside the core the expression rises away from it, or stays above the minimum.
    The place lies in the region.
    Conclusion: the point is the test's zero or, for a minimum without one, the lower end of the core.
    """
    tube, expr, kind = Tube(goal, core, side), goal.expr, goal.kind
    name, lines, start, end, box = tube.name, tube.lines, tube.start, tube.end, tube.region
    need(is_total(prover, expr, box) and is_analytic(prover, expr, box.free, box), "analytic")
    test, middle = goal.test(name) * side, box.member({})
    while guards := structure.guards(test):  # none is 0 in the tube, so each has one sign there
        test = structure.assuming(test, guards[0], sign(guards[0], middle))
    slope = derivative(test, name)
    need(is_total(prover, slope, box), "slope-exists")
    need(shows(prover, slope, GT, box) or shows(prover, slope, GT, box.given(Fact(test, EQ))), "zeros-rise")
    first, last = (substitute(test, {name: each}) for each in (start, end))
    place = tube.node("crossing", test) if name in slope.free else -substitute(test, {name: ZERO}) / slope
    if not (shows(prover, first, LT, lines) and shows(prover, last, GT, lines)):
        ends_allowed = kind == "argmin" or (
            kind == "root" and shows(prover, first, LE, lines) and shows(prover, last, GE, lines)
        )
        need(ends_allowed, "sign-changes")
        place = select(first, select(last, end, end, place), start, start)
        place = start if shows(prover, first, GE, lines) else end if shows(prover, last, LE, lines) else place
    return tube.answer(prover, place)


def _widened(span: Span) -> tuple[Fraction, Fraction]:
    low, high = bounds(span.low)[0], bounds(span.high)[1]
    need(max(-low, high) < LARGEST, "range-in-binary64")
    rim = max(-low, high) * WIDENING
    ends = Fraction(float(low - rim)), Fraction(float(high + rim))
    need(ends[0] < low < high < ends[1], "range-in-binary64")
    return ends


@SlicePoint.rule("formula")
def _formula(prover: Prover, goal: SlicePoint, place: Node) -> Outcome:
    """The definition, for a root or a minimum whose place is known, as it is at a kink.

    Premises: one input moves. The place depends only on the other free variables, and lies in the region. For a root,
    the expression is 0 there, and nowhere else. For a minimum, on each side the expression rises away from the place,
    or stays above its value there.
    Conclusion: that is the point.
    """
    name = only_input(goal.moving)
    need(goal.kind != "inflection" and name in goal.region.free, "input-free")
    need(place.free.issubset(set(goal.region.free) - {name}) and not structure.has(place, ["either"]), "place-of-slice")
    lines, (_, low, high) = goal.region.ignoring(name), goal.region.span(name)
    found = _answer(prover, goal, name, place)
    need(shows(prover, place - low, GE, lines) and shows(prover, high - place, GE, lines), "place-in-range")
    if goal.kind == "root":
        require(prover, substitute(goal.expr, {name: place}), EQ, lines, "zero-at-place")
    for way in (-1, 1):
        offset = (var(name) - place) * way
        _need_no_other(prover, goal, place, lines.given(Fact(offset, GE)), lines.given(Fact(offset, GT)), way)
    return found


@SlicePoint.rule("nested")
def _nested(prover: Prover, goal: SlicePoint, input: str) -> Outcome:
    """A minimum over several inputs is a minimum of minima.

    Premises: no fact mentions a moving input. Along this one, the expression has one least point on each line, for a
    slightly wider box of the variables that do not move. Its value there has one least point along the others.
    Conclusion: together they are the only least point, since any other point is higher in one of the two steps.
    """
    region, others = goal.region, tuple(name for name in goal.moving if name != input)
    need(goal.kind == "argmin" and input in goal.moving and others, "input-free")
    need(set(region.used()).isdisjoint(goal.moving), "whole-lines")
    spans = [
        Span(span.name, *map(const, _widened(span)))
        if span.name in region.free and span.name not in goal.moving
        else span
        for span in region.spans
    ]
    wide = Region(tuple(spans))
    need(is_total(prover, goal.expr, wide), "defined")
    inner = prover.answer(SlicePoint(goal.kind, goal.expr, (input,), wide))
    need(inner.holds, "least-on-lines")
    place, rest = inner.points[0][input], region.at({input: region.span(input).low})
    outer = prover.answer(SlicePoint(goal.kind, substitute(goal.expr, {input: place}), others, rest))
    need(outer.holds, "least-of-minima")
    return Outcome(True, ({**outer.points[0], input: substitute(place, outer.points[0])},))


@SlicePoint.rule("slice")
def _slice(prover: Prover, goal: SlicePoint, point: Point) -> Outcome:
    """A counterexample.

    Premises: the point lies in the region, and the slice through it has no such point, or more than one.
    Conclusion: the goal fails.
    """
    through = point_in(goal.region, point)
    others = {name: place for name, place in through.items() if name not in goal.moving}
    found = locate(prover, goal.kind, substitute(goal.expr, others), goal.region.at(others))
    need(not found.holds, "refuted-on-slice")
    return found if found.points else refuted(through, cause="no_point_on_slice")

"""The rules for Order and Convexity."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

from envelope_cli.exact.constants import Point, Unknown, compare, sign, value_at
from envelope_cli.exact.region import Region, between
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, substitute
from envelope_cli.expr.term import EQ, GE, GT, LE, NE, Fact
from envelope_cli.kernel.proof.goals import Convexity, Order, all_hold, is_empty, is_total, require
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, Step, constant, named, need, point_in, refuted
from envelope_cli.kernel.rules.continuity import has_thin_edges, is_analytic, is_continuous, shapes
from envelope_cli.kernel.rules.cover import MAX_ORDER
from envelope_cli.kernel.rules.shape import Part, Shape
from envelope_cli.kernel.rules.sign_chart import derivatives

NEARER = 600  # how often a witness may move closer to a jump or kink


def _segment(prover: Prover, region: Region, name: str, base: Point, places: Sequence[Node]) -> list[Point]:
    """Points in order on a segment that lies in the region."""
    need(all(compare(*pair) < 0 for pair in pairwise(places)))
    points = [region.member({**base, name: place}) for place in places]
    others = {other: value for other, value in points[0].items() if other != name}
    segment = Region(region.spans).at(others).within(name, places[0], places[-1])
    for fact in region.facts:
        need(all_hold(prover, structure.conditions(fact.expr, structure.domain), segment))
        require(prover, *fact, segment)
    return list(points)


def _breaks_order(values: Sequence[Node], strict: bool) -> bool:
    return compare(*values) >= (0 if strict else 1)


def _breaks_chord(places: Sequence[Node], values: Sequence[Node]) -> bool:
    (a, b, c), (at_a, at_b, at_c) = places, values
    return sign((at_b - at_a) * (c - b) - (at_c - at_b) * (b - a)) > 0


@Order.rule("pair")
def _pair(prover: Prover, goal: Order, step: Step) -> Outcome:
    first, second = map(constant, step["places"])
    base = point_in(goal.region, {**step["point"], goal.name: first})
    points = _segment(prover, goal.region, goal.name, base, [first, second])
    need(_breaks_order([value_at(goal.expr, point) for point in points], goal.strict))
    return refuted(*points)


@Convexity.rule("triple")
def _triple(prover: Prover, goal: Convexity, step: Step) -> Outcome:
    places = [constant(place) for place in step["places"]]
    base = point_in(goal.region, {**step["point"], goal.name: places[0]})
    points = _segment(prover, goal.region, goal.name, base, places)
    need(_breaks_chord(places, [value_at(goal.expr, point) for point in points]))
    return refuted(*points)


def _inside(gap: Part, count: int) -> list[Node]:
    middle = between(gap.low, gap.high)
    return [between(gap.low, middle), middle, between(middle, gap.high)][:: 2 if count == 2 else 1]


def _approaches(shape: Shape, index: int) -> Iterator[list[Node]]:
    """A break among its neighbours: two places on each side that it has, ever closer."""
    place = shape.breaks[index]
    far = {side: between(*shape.spans[index - (side < 0)][1:]) for side in shape.sides(index)}
    near = dict(far)
    for _ in range(NEARER):
        for side in near:
            towards = place + (near[side] - place) * Fraction(1, 5)
            near[side] = between(*(place, towards)[::side])
        yield [*([far[-1], near[-1]] if -1 in near else []), place, *([near[1], far[1]] if 1 in near else [])]


def _near(shape: Shape, index: int, count: int, breaks: Callable[[Sequence[Node]], bool]) -> Sequence[Node]:
    for places in _approaches(shape, index):
        for start in range(len(places) - count + 1):
            if breaks(places[start : start + count]):
                return places[start : start + count]
    raise Unknown("no witness is near the break")


def _witnessed(region: Region, name: str, places: Sequence[Node]) -> Outcome:
    return refuted(*(region.member({name: place}) for place in places))


@Order.rule("line")
def _order_on_line(prover: Prover, goal: Order, step: Step) -> Outcome:
    for shape in shapes(prover, goal.expr, goal.name, goal.region):

        def breaks(places: Sequence[Node], shape: Shape = shape) -> bool:
            return _breaks_order([shape.value(place) for place in places], False)

        for gap in shape.gaps(1):
            if gap.sign < goal.strict:
                return _witnessed(goal.region, goal.name, _inside(gap, 2))
        for index in shape.jumps:
            if any(shape.excess(index, side) == -side for side in shape.sides(index)):
                return _witnessed(goal.region, goal.name, _near(shape, index, 2, breaks))
    return PROVED


@Convexity.rule("line")
def _convex_on_line(prover: Prover, goal: Convexity, step: Step) -> Outcome:
    """Convex means: continuous inside, not below its limits at the ends, and bending only upward."""
    for shape in shapes(prover, goal.expr, goal.name, goal.region):

        def breaks(places: Sequence[Node], shape: Shape = shape) -> bool:
            return _breaks_chord(places, [shape.value(place) for place in places])

        for gap in shape.gaps(2):
            if gap.sign < 0:
                return _witnessed(goal.region, goal.name, _inside(gap, 3))
        faults = [i for i in shape.jumps if len(shape.sides(i)) == 2 or shape.excess(i, shape.sides(i)[0]) > 0]
        for index in faults or (i for i in range(1, len(shape.spans)) if shape.kink(i) < 0):
            return _witnessed(goal.region, goal.name, _near(shape, index, 3, breaks))
    return PROVED


def _believable(prover: Prover, expr: Node, name: str, region: Region, *, by_closure: bool) -> Region:
    """The region, or its interior, on which the slope of a continuous expression decides its order.

    A weak inequality on the interior of a box extends to its faces by continuity.
    """
    need(is_continuous(prover, expr, region))
    if has_thin_edges(prover, expr, name, region):
        return region
    interior = region.opened(region.free)
    need(by_closure and not region.facts and has_thin_edges(prover, expr, name, interior))
    return interior


@Order.rule("slope")
def _slope(prover: Prover, goal: Order, step: Step) -> Outcome:
    """A continuous expression rises if its slope is not negative at all but isolated points."""
    expr, name = goal.expr, goal.name
    region = _believable(prover, expr, name, goal.region, by_closure=not goal.strict)
    slope = derivative(expr, name)
    require(prover, slope, GT if step.get("positive") else GE, region.opened([name]) if step.get("open") else region)
    if not goal.strict or step.get("positive"):
        return PROVED
    if "order" in step:  # on a level stretch every derivative would be 0
        need(type(step["order"]) is int and 2 <= step["order"] <= MAX_ORDER)
        higher = derivatives(expr, name, step["order"])[-1]
        require(prover, higher, NE, region.opened([name]).given(Fact(derivative(expr, name), EQ)))
    else:  # an analytic expression with a level stretch is level throughout
        need(region == region.ignoring(name) and is_analytic(prover, expr, [name], region.opened([name])))
        _, low, high = region.span(name)
        require(prover, substitute(expr, {name: high}) - substitute(expr, {name: low}), GT, region)
    return PROVED


@Order.rule("level")
def _level(prover: Prover, goal: Order, step: Step) -> Outcome:
    """There is no segment, or the expression does not depend on the input."""
    unchanging = goal.name not in goal.expr.free and not goal.strict
    need(unchanging or goal.name not in goal.region.free or is_empty(prover, goal.region))
    need(is_total(prover, goal.expr, goal.region))
    return PROVED


@Order.rule("seam")
def _seam(prover: Prover, goal: Order, step: Step) -> Outcome:
    """A continuous monotone guard cuts each segment in three. Each part rises, and the steps between go up."""
    expr, name, strict, region = goal.expr, goal.name, goal.strict, goal.region
    test, direction = named(structure.guards(expr), step), 1 if step["direction"] > 0 else -1
    need(is_total(prover, expr, region))
    if name not in test.free:
        for form, signs in structure.alternatives(expr, test).items():
            need(prover.proves(Order(form, name, strict, region.given(Fact(test, signs)))))
        return PROVED
    need(is_continuous(prover, test, region) and prover.proves(Order(test * direction, name, False, region)))
    before, on_seam, after = (structure.assuming(expr, test, side * direction) for side in (-1, 0, 1))
    for form, signs in ((before, LE), (after, GE)):
        need(prover.proves(Order(form, name, strict, region.given(Fact(test * direction, signs)))))
    seam = region.given(Fact(test, EQ))
    if on_seam not in (before, after) and not prover.proves(Order(test * direction, name, True, region)):
        need(prover.proves(Order(on_seam, name, strict, seam)))
    require(prover, on_seam - before, GE, seam)
    require(prover, after - on_seam, GE, seam)
    return PROVED


@Convexity.rule("slope")
def _rising_slope(prover: Prover, goal: Convexity, step: Step) -> Outcome:
    region = _believable(prover, goal.expr, goal.name, goal.region, by_closure=True)
    slope = derivative(goal.expr, goal.name)
    if not is_total(prover, slope, region):
        region = region.opened([goal.name] if region.facts else region.free)
    need(prover.proves(Order(slope, goal.name, False, region)))
    return PROVED

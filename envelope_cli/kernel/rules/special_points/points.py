"""Named points, and points that show a region to be inhabited."""

import numpy as np

from envelope_cli.exact.constants import Gap, Point, compare
from envelope_cli.exact.region import Region, Span, between
from envelope_cli.expr.graph import Node, substitute
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.enclosure.natural import DOUBTFUL, natural_extension
from envelope_cli.kernel.proof.goals import Inhabited, Least, is_empty
from envelope_cli.kernel.proof.parameters import only_input, point_in
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, need, refuted
from envelope_cli.kernel.proof.tree import outer_box
from envelope_cli.kernel.rules.lines.piecewise import stretches
from envelope_cli.kernel.rules.smoothness.continuity import shapes
from envelope_cli.kernel.rules.special_points import counting


def locate(prover: Prover, kind: str, expr: Node, region: Region) -> Outcome:
    """The one such point, or why there is not exactly one."""
    if kind in ("argmin", "argmax"):
        if not region.free:
            return Outcome(True, (region.member({}),))
        return prover.answer(Least(substitute(expr if kind == "argmin" else -expr, region.fixed), region))
    if len(region.free) != 1:
        raise Gap("needs_one_input", kind)
    (name,) = region.free
    found = counting.on_line(prover, expr, name, region, kind + "s")
    if found.obstacle or len(found.points) != 1:
        return refuted(*found.points, cause="point_not_unique" if found.points else "no_such_point")
    for shape in shapes(prover, expr, name, region) if kind == "inflection" else ():
        for cut in shape.inflections():
            if compare(cut.low, cut.high):  # any cut on the straight stretch between them would do
                return refuted(
                    *(region.member({name: place}) for place in (cut.low, cut.high)), cause="point_not_unique"
                )
    return Outcome(True, (found.points[0],))


@Least.rule("line")
def _line(prover: Prover, goal: Least) -> Outcome:
    """In one input, the infimum of a piecewise monotone function is a value or a limit at the end of a piece.

    Premises: the expression is defined, its slope has a sign chart on each analytic piece, and the values and limits at
    the lower ends of the monotone gaps can be compared. A level gap is represented by two of its points.
    Conclusion: if the least of them is a value taken at one point, that is the only minimum. Otherwise there is none,
    or more than one.
    """
    region, name = goal.region, only_input(goal.region.free)
    taken: list[tuple[Node, Node]] = []  # value, place
    approached: list[Node] = []
    for shape in shapes(prover, goal.expr, name, region):
        places = [shape.breaks[index] for index in shape.members()]
        for gap in shape.gaps(1):
            if gap.sign == 0:
                middle = between(gap.low, gap.high)
                places += [middle, between(middle, gap.high)]
            elif gap.sign > 0 and gap.low not in shape.breaks:
                places.append(gap.low)
            elif (end := gap.low if gap.sign > 0 else gap.high) in shape.breaks:
                index = shape.breaks.index(end)
                if index in shape.jumps or index not in shape.members():
                    found = shape.limit(index, gap.sign)
                    if not isinstance(found, Node):
                        return refuted(cause="no_such_point")
                    approached.append(found)
        taken += [(shape.value(place), place) for place in places]
    best: list[tuple[Node, Node]] = []
    for entry in taken:
        excess = compare(entry[0], best[0][0]) if best else -1
        if excess < 0:
            best = [entry]
        elif excess == 0:
            best.append(entry)
    if not best or any(compare(value, best[0][0]) < 0 for value in approached):
        return refuted(cause="no_such_point")
    points = tuple(region.member({name: place}) for _, place in best)
    return Outcome(True, points) if len(points) == 1 else refuted(*points, cause="point_not_unique")


@Inhabited.rule("point")
def _point(prover: Prover, goal: Inhabited, point: Point) -> Outcome:
    """An example.

    Premises: the point lies in the region. If the goal names an input, the line through the point along it meets the
    region in an interval of positive length.
    Conclusion: the goal holds.
    """
    point = point_in(goal.region, point)
    if goal.name is not None:
        line = goal.region.at({name: place for name, place in point.items() if name != goal.name})
        need(goal.name in line.free, "has-segment")
        if not _holds_around(goal.region, point):
            need(any(each.low is not each.high for each in stretches(prover, line, goal.name)), "has-segment")
    return PROVED


def _holds_around(region: Region, point: Point) -> bool:
    """Whether enclosures show that all the facts hold on a small box that has the point in its interior."""
    if not region.facts:
        return False
    ends = outer_box([Span(name, place, place) for name, place in point.items()], BINARY64).ends
    with BINARY64.active():
        box = Interval(BINARY64.up(ends + (np.abs(ends) + 2.0**-60) * 2.0**-40), BINARY64)
        values, grades = natural_extension(tuple(fact.expr for fact in region.facts), tuple(point), BINARY64)(box)
    return all(values[row].within(fact.signs) & (grades[row] < DOUBTFUL) for row, fact in enumerate(region.facts))


@Inhabited.rule("empty")
def _empty(prover: Prover, goal: Inhabited) -> Outcome:
    """Proof by contradiction.

    Premise: a sign claim that allows no sign at all holds on the region.
    Conclusion: the region is empty.
    """
    need(is_empty(prover, goal.region), "region-empty")
    return refuted()

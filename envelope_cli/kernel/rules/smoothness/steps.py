"""Continuity up to a tolerance: how large the steps of an expression are.

The *step* at a point is the greatest difference between any two of the value and the limits there.
"""

from collections.abc import Iterator
from functools import cmp_to_key
from itertools import combinations
from typing import NamedTuple

from envelope_cli.exact.constants import Point, compare
from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.graph import ZERO, Node, replace, walk
from envelope_cli.expr.splines import TABLES
from envelope_cli.expr.term import EQ, GE, Fact
from envelope_cli.kernel.proof.goals import is_empty, is_total, require
from envelope_cli.kernel.proof.parameters import point_in
from envelope_cli.kernel.proof.prover import Goal, Outcome, Prover, need
from envelope_cli.kernel.rules.lines.piecewise import stretches
from envelope_cli.kernel.rules.lines.sign_chart import derivatives
from envelope_cli.kernel.rules.smoothness.continuity import IsolatedZeros, is_analytic, is_continuous, shapes
from envelope_cli.records import record

MAX_CELLS = 200
BY_VALUE = cmp_to_key(compare)


@record
class Sized(Outcome):
    """With the size of the worst step or fall, if that is known and finite."""

    size: Node | None = None


class Joint(NamedTuple):
    place: Node
    step: Node | None  # None if a limit is infinite


@record
class Steps(Goal[Sized], tag="steps"):
    """The expression is defined on the region, and no step exceeds the tolerance while the `parameters` stay fixed.

    With an `order`, the steps are those of that derivative `along` an input, which has limits at a joint but no value.
    That input is free. If the region may be `thin` along it, a joint's sides count even where they lie outside.
    """

    expr: Node
    tolerance: Node
    region: Region
    parameters: tuple[str, ...] = ()
    along: str = ""
    order: int = 0
    thin: bool = False


def joints(prover: Prover, expr: Node, name: str, region: Region, order: int = 0) -> Iterator[Joint]:
    """In one input: each place where the expression, or its derivative of this order, may have a step."""
    for shape in shapes(prover, expr, name, region):
        for index in shape.members() if order else shape.jumps:
            place = shape.breaks[index]
            limits = [shape.limit(index, side, order) for side in shape.sides(index)]
            finite = [each for each in limits if isinstance(each, Node)]
            if len(finite) < len(limits):
                yield Joint(place, None)
            elif len(finite := finite if order else [*finite, shape.value(place)]) > 1:
                yield Joint(place, max(finite, key=BY_VALUE) - min(finite, key=BY_VALUE))


def largest(found: list[Joint]) -> Joint:
    infinite = [each for each in found if each.step is None]
    return infinite[0] if infinite else max(found, key=lambda each: BY_VALUE(each.step or ZERO))


@Steps.rule("line")
def _line(prover: Prover, goal: Steps, input: str, point: Point) -> Sized:
    """The definition, on the line through a point.

    Premises: the input is no parameter, the expression is defined on the line, and its limits at the cuts between its
    analytic pieces are known. For a derivative along another input, it is analytic along that one.
    Conclusion: a step above the tolerance refutes the goal, as the step in the region is at least that on the line.
    Without one the goal holds, if nothing depends on another input, and no point lacks a side for its derivative.
    """
    expr, order = goal.expr, goal.order
    need(input in goal.region.free and input not in goal.parameters, "input-free")
    through = point_in(goal.region, point)
    line = goal.region.at({name: place for name, place in through.items() if name != input})
    if order and input != goal.along:
        need(is_total(prover, expr, line) and is_analytic(prover, expr, [goal.along], line), "analytic")
        expr, order = derivatives(expr, goal.along, order)[-1], 0
    found = list(joints(prover, expr, input, line, order))
    place, step = largest(found) if found else (None, ZERO)
    points = () if place is None else ({**through, input: place},)
    if step is None or compare(step, goal.tolerance) > 0:
        return Sized(False, points, size=step)
    need(set(goal.region.used(goal.expr)) <= {input}, "one-input")
    if order and goal.thin:
        need(all(each.low is not each.high for each in stretches(prover, line, input)), "room-to-approach")
    return Sized(True, points, size=step)


class Cell(NamedTuple):
    """A part of the region on which each switch takes one branch."""

    form: Node
    closure: tuple[Fact, ...]  # these hold in the cell, and at each limit of its points for fixed parameters


def cells(prover: Prover, goal: Steps) -> list[Cell]:
    """For a derivative, the cells of its formula. A cell that no segment along the input lies in gives it no limit."""
    found: list[Cell] = []
    pending = [(goal.expr, goal.region.ignoring(goal.along) if goal.thin else goal.region, tuple[Fact, ...]())]
    while pending:
        need(len(found) + len(pending) <= MAX_CELLS, "few-cells")
        form, inside, closure = pending.pop()
        closed = goal.region.given(*closure)
        guards = structure.guards(form, structure.SWITCHES if goal.order else ["select"])
        tables = [node for node in walk(form) if node.op in TABLES and node.data.cells > 1]
        if not guards and tables and not (goal.order == 0 and is_continuous(prover, form, closed)):
            pending.append((replace(form, {tables[0]: tables[0].data.as_switch(tables[0].args)}), inside, closure))
            continue
        if not guards:
            need(is_continuous(prover, form, closed), "branch-continuous")
            if goal.order:
                need(is_analytic(prover, form, [goal.along], closed), "analytic")
                form = derivatives(form, goal.along, goal.order)[-1]
                need(is_continuous(prover, form, closed), "slope-continuous")
            found.append(Cell(form, closure))
            continue
        guard = guards[0]
        moves = not guard.free.issubset(goal.parameters)
        need(not moves or is_continuous(prover, guard, closed), "guard-continuous")
        is_thin = goal.along in guard.free and prover.proves(IsolatedZeros(guard, goal.along, inside))
        for branch, taken in structure.alternatives(form, guard).items():
            signs = taken - EQ if is_thin else taken
            if signs and not is_empty(prover, part := inside.given(Fact(guard, signs))):
                pending.append((branch, part, (*closure, Fact(guard, signs | EQ if moves else signs))))
    return found


def meetings(goal: Steps, found: list[Cell]) -> Iterator[tuple[Node, Region]]:
    """For each two cells that may touch, in both orders: the difference of their forms, and where they touch."""
    for first, second in combinations(found, 2):
        if not (common := goal.region.given(*first.closure, *second.closure)).empty:
            yield first.form - second.form, common
            yield second.form - first.form, common


@Steps.rule("cells")
def _cells(prover: Prover, goal: Steps) -> Sized:
    """The switches cut the region into finitely many cells, so each limit is a limit from inside one of them.

    Premises: the expression is defined. Each guard, and each cell's form, is continuous on the closure of the cell.
    Wherever the closures of two cells meet, their forms differ by no more than the tolerance.
    Conclusion: the goal holds, since the value and each limit at a point is the form of a cell whose closure has it.
    """
    need(is_total(prover, goal.expr, goal.region), "defined")
    for difference, common in meetings(goal, cells(prover, goal)):
        require(prover, goal.tolerance - difference, EQ if goal.tolerance is ZERO else GE, common, "branches-near")
    return Sized(True)

"""The rules that count special points on slices of an expression with switches. `slice_counts` has the terms."""

from dataclasses import replace
from itertools import combinations

from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node
from envelope_cli.expr.term import EQ, GT, LT, NE, Fact
from envelope_cli.kernel.proof.goals import SliceCount, is_total, require, shows
from envelope_cli.kernel.proof.parameters import labelled
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, need
from envelope_cli.kernel.rules.boxes.box_signs import signs_on_box
from envelope_cli.kernel.rules.smoothness.continuity import is_analytic
from envelope_cli.kernel.rules.special_points.slice_counts import need_count_on_middle_slice, need_regular

MAX_NESTED_GUARDS = 12


@SliceCount.rule("cases")
def _cases(prover: Prover, goal: SliceCount, node: str) -> Outcome:
    """Each slice keeps to one branch of a switch whose guard does not mention the input.

    Premises: the expression is defined. Each branch has an allowed count where it is taken, and where the guard is 0.
    Conclusion: each slice has an allowed count.
    """
    guard = labelled(structure.guards(goal.expr), node)
    need(goal.name not in guard.free, "guard-fixed-on-slices")
    need(is_total(prover, goal.expr, goal.region), "defined")
    for form, signs in structure.alternatives(goal.expr, guard).items():
        part = goal.region.given(Fact(guard, signs | EQ))
        need(part.empty or prover.proves(replace(goal, expr=form, region=part)), "count-on-branch")
    return PROVED


@SliceCount.rule("across-switches")
def _across_switches(prover: Prover, goal: SliceCount) -> Outcome:
    """The rule `continuation`, for an expression with switches.

    The guards, innermost first, cut the box into closed cells, on each of which the expression has an analytic form.
    Premises: roots or extrema are counted, and the region is a plain box. In each cell, the zeros of that form's test
    function are simple, and none lies on an end face. The middle slice has an allowed count. On each switching surface,
    one of these holds for the cells on both sides:
    - No test function is 0, and for extrema all have one sign. So there is no such point nearby.
    - The test functions agree, and their slopes have one sign at their zeros. So they join to a continuous function
      that is strictly monotone near each zero.
    - For extrema, they have one sign on each side, and the surface crosses the slices and meets no end face. So the
      extrema on it move continuously.
    Conclusion: every slice has that count, as no point can appear, vanish or change its kind.
    """
    need(goal.what in ("roots", "minima", "maxima", "extrema"), "kind-first-order")
    need(not goal.region.facts and goal.name in goal.region.free, "plain-box")
    need_regular(prover, goal, analytic=False)
    _cells(prover, goal, goal.expr, goal.region, MAX_NESTED_GUARDS)
    need_count_on_middle_slice(prover, goal)
    return PROVED


def _cells(prover: Prover, goal: SliceCount, expr: Node, cell: Region, depth: int) -> list[tuple[Node, Region]]:
    """Check the premises of `across-switches` on a closed part of the box. Returns its cells, with their tests."""
    if cell.empty:
        return []
    name, low, high = goal.region.span(goal.name)

    def need_analytic(form: Node) -> None:
        need(is_total(prover, form, cell) and is_analytic(prover, form, goal.region.free, cell), "cell-analytic")

    def need_simple_zeros(test: Node) -> None:
        need(is_total(prover, derivative(test, name), cell), "slope-exists")
        for end in (low, high):
            require(prover, test, NE, cell.at({name: end}), "no-zero-crosses-face")
        require(prover, derivative(test, name), NE, cell.given(Fact(test, EQ)), "zeros-simple")

    if not (guards := structure.guards(expr)):
        test = expr if goal.what == "roots" else derivative(expr, name)
        need_analytic(expr)
        need_simple_zeros(test)
        return [(test, cell)]
    guard = guards[0]
    need(depth, "few-guards")
    need_analytic(guard)
    if (signs := signs_on_box([guard], cell)[0]) in (GT, LT):
        return _cells(prover, goal, structure.assuming(expr, guard, 1 if signs == GT else -1), cell, depth - 1)
    below, on, above = (
        _cells(prover, goal, structure.assuming(expr, guard, side), cell.given(Fact(guard, EQ | {side})), depth - 1)
        if side or structure.assuming(expr, guard, 0) not in [structure.assuming(expr, guard, s) for s in (-1, 1)]
        else []
        for side in (-1, 0, 1)
    )

    def has_one_sign(cells: list[tuple[Node, Region]]) -> bool:
        surfaces = [(test, part.given(Fact(guard, EQ))) for test, part in cells]
        return any(all(shows(prover, test, signs, part) for test, part in surfaces) for signs in (GT, LT))

    cells = [*below, *on, *above]
    if goal.what == "roots":
        is_clear = all(shows(prover, test, NE, part.given(Fact(guard, EQ))) for test, part in cells)
    elif not (is_clear := has_one_sign(cells)) and has_one_sign(below) and has_one_sign(above):
        need_simple_zeros(guard)
        return cells
    need(is_clear or _zeros_pass_through(prover, cells, guard, name), "zeros-survive-surface")
    return cells


def _zeros_pass_through(prover: Prover, cells: list[tuple[Node, Region]], guard: Node, name: str) -> bool:
    """Whether the tests agree where their cells meet on the surface, and all go through 0 there in one direction."""
    for (first, part), (second, other) in combinations(cells, 2):
        if not shows(prover, first - second, EQ, part.given(Fact(guard, EQ), *other.constraints)):
            return False
    zeros = [(derivative(test, name), part.given(Fact(guard, EQ), Fact(test, EQ))) for test, part in cells]
    return any(all(shows(prover, slope, signs, part) for slope, part in zeros) for signs in (GT, LT))

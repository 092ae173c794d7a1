"""Steps about special points that would give a wrong answer, each stopped by one premise of its rule."""

import pytest

from envelope_cli.expr.graph import ZERO, const, substitute
from envelope_cli.expr.term import EQ, GE
from envelope_cli.kernel.proof.goals import Stationary
from envelope_cli.kernel.rules.special_points.counting import in_several_inputs
from envelope_cli.kernel.rules.special_points.persistence import with_one_count
from tests.support.biased_search import CheckingSearch
from tests.support.crafted_steps import (
    SPACE,
    SQUARE,
    across,
    answer,
    assert_refused,
    at,
    box,
    claim,
    core,
    counted,
    cut,
    guard,
    isolated,
    label,
    node,
    on_slices,
    ready_prover,
    refused_for,
)
from tests.support.proving import check, search, subject

HUGE = const(10**400)


def inflection_within(fact):
    """Each whole line has its one inflection at x = y/2."""
    return on_slices("inflection", "(x - y/2)^3", "crossing", cut(SQUARE, fact), core=core())


def nested(kind, text, moving=("x", "y")):
    return on_slices(kind, text, "nested", SQUARE, moving, input="y")


# name: the premise that must fail, and the goal with its step
STEPS = {
    # Counts on every slice
    "a root counted as a minimum": ("kind-roots", counted("x - y/2", "minima", (1, 1), "monotone", side=1)),
    "a root where none is wanted": ("count-allowed", counted("x - y/2", "roots", (0, 0), "monotone", side=1)),
    "three roots between a low and a high end": (
        "strictly-monotone",
        counted("x^3 - x/4 + y/99", "roots", (1, 1), "monotone", side=1),
    ),
    "a rise that starts above 0": ("sign-at-low-end", counted("x + 1 + y/9", "roots", (1, 1), "monotone", side=1)),
    "slices on which the guard has no value": (
        "defined",
        counted("x + relu(sqrt(y) - 0.5)", "roots", (1, 1), "cases", node=guard("sqrt(y) - 0.5")),
    ),
    "a root that leaves in a gap between slices": (
        "plain-box",
        across("x - 2*y", "roots", 1, cut(SQUARE, "(y^2 - 0.25)^2 - 0.01")),
    ),
    "a root lost where a branch has no value": (
        "cell-analytic",
        across("where(y^3 > 0.1, x + 3 + 1/(y^3 - 0.1)^2, x)", "roots", 1),
    ),
    "a root lost in a step without a guard": ("cell-analytic", across("x - y/2 + y*floor(x + 0.75)/9", "roots", 1)),
    "two roots that merge in a cell": ("zeros-simple", across("x^2 - 0.2 + y/2", "roots", 2)),
    # Points on slices
    "a root that is not real": (
        "place-defined",
        on_slices("root", "x^2 + y^2 + 1", "formula", box(x=(0, 1), y=(-1, 1)), place=node("sqrt(-1 - y^2)")),
    ),
    "an inflection where a fact jumps": ("place-inside", inflection_within("sign(x - y/2) + 0.5")),
    "an inflection where a fact's domain ends": ("place-inside", inflection_within("sqrt(x - y/2) + 1")),
    "an inflection at the end of its slice": ("place-inside", inflection_within("x - y/2")),
    "a root below the range": (
        "core-in-range",
        on_slices("root", "x - y/2", "crossing", box(x=(0, 1), y=(-1, 1)), core=core()),
    ),
    "a root above the range": (
        "core-in-range",
        on_slices("root", "x - y/2", "crossing", box(x=(-1, 0), y=(-1, 1)), core=core()),
    ),
    "a jump over 0 in a reversed core": (
        "core-in-range",
        on_slices("root", "where(x > 0, -1, 1)*(2 + y)", "monotone", core=core(0.5, -0.5)),
    ),
    "a rising curvature that is never 0": (
        "input-free",
        on_slices("inflection", "exp(x) + y", "monotone", core=core()),
    ),
    "a range above all floats": (
        "range-in-binary64",
        on_slices("root", "x - y", "crossing", box(x=(-1, 1), y=(0, HUGE)), core=core()),
    ),
    "tied ends, in a range that rounds to one float": (
        "range-in-binary64",
        on_slices(
            "argmin", node("x^2") * (1 - 2 * HUGE * node("y")), "crossing", box(x=(-1, 1), y=(0, 1 / HUGE)), core=core()
        ),
    ),
    "a place below the range": (
        "place-in-range",
        on_slices("root", "x - y", "formula", box(x=(0, 1), y=(-1, 1)), place=node("y")),
    ),
    "a place above the range": (
        "place-in-range",
        on_slices("root", "x - y", "formula", box(x=(-1, 0), y=(-1, 1)), place=node("y")),
    ),
    "a minimum on slices that have no value": (
        "analytic",
        on_slices("argmin", "(x - y/2)^2 + log(y)", "crossing", core=core()),
    ),
    "a minimum as an inflection": ("input-free", on_slices("inflection", "x^2 + y", "formula", place=ZERO)),
    "an inflection in two inputs": ("input-free", nested("inflection", "x^3 + y^3")),
    "a minimum along an input that does not move": ("input-free", nested("argmin", "(x - y/2)^2 + y^2", ("x",))),
    "a flat bottom on each line": ("least-on-lines", nested("argmin", "x^2 + relu(y)")),
    "two wells among the minima": ("least-of-minima", nested("argmin", "(x^2 - 0.25)^2 + y^2")),
    # Stationary points
    "an inner minimum where a fact touches 0": (
        "inside-or-on-boundary",
        isolated("x^2 + y^2", on=cut(SQUARE, "x^2 + y^4")),
    ),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_crafted_step_is_refused_for_its_own_premise(name):
    assert_refused(*STEPS[name])


@pytest.fixture(scope="module")
def root():
    """Where x^3 + x = y, with a core from -1 to 1."""
    return answer(*on_slices("root", "x^3 + x - y", "crossing", core=core())).points[0]["x"]


# The slope of WELL along x is the crossing's test, and z stands for the crossing. Each claim is for x >= z.
WELL = "(x^4/4 + x^2/2 - x*y - (z^4/4 + z^2/2 - z*y))"
AT_CROSSINGS = {
    "a well that is 0 only at its bottom": ("lower-bound", WELL, EQ, 1, True),
    "a rise through a pole": ("defined", "1/(0.1 - (x^3 + x - y)^2)", GE, 1, True),
    "a rise with a step down": ("analytic", f"{WELL} - 9*(x > 0.9)", GE, 1, True),
    "a hill in place of a well": ("sign-of-slope", f"-{WELL}", GE, 1, True),
    "a well with a negative bottom": ("holds-at-crossing", f"{WELL} - 0.1", GE, 1, True),
    "the wrong side of the crossing": ("holds-in-core", "y - x^3 - x", GE, 1, False),
    "a sign that changes beyond the core": ("holds-beside-core", "(x^3 + x - y)*(1.5 - x)", GE, 2, False),
}


@pytest.mark.parametrize("name", AT_CROSSINGS)
def test_a_false_claim_at_a_crossing_is_refused_for_its_own_premise(name, root):
    premise, text, signs, high, least = AT_CROSSINGS[name]
    region = cut(box(x=(-1, high), y=(-1, 1)), node("x") - root)
    expr = substitute(node(text), {"z": root})
    with refused_for(premise):
        answer(*claim(expr, "crossing", region, signs, node=label(root), least=least))


# In each, the number of minima in x and y changes with the parameter z.
CHANGING_COUNTS = {
    "a minimum that leaves a disc": ("plain-box", "(x - 0.8*z)^2 + y^2", cut(SPACE, "0.25 - x^2 - y^2")),
    "a parameter that leaves no value": ("analytic", "x^2 + y^2 + log(z + 0.5)", SPACE),
    "a bowl that turns over in a step": ("analytic", "where(z > 0.5, -1, 1)*(x^2 + y^2)", SPACE),
    "a minimum that leaves through a face": ("no-zero-crosses-face", "(x - 2*z)^2 + y^2", SPACE),
    "a minimum that merges with a saddle": ("zeros-simple", "x^3 - (z + 0.5)*x + y^2", SPACE),
}


@pytest.mark.parametrize("name", CHANGING_COUNTS)
def test_a_count_that_changes_is_not_taken_at_one_value_of_the_parameter(name):
    premise, text, region = CHANGING_COUNTS[name]
    with refused_for(premise):
        with_one_count(ready_prover(), node(text), region, ["z"])


class MinimumAtKink(CheckingSearch):
    """It knows of a minimum at the origin, which the real search does not isolate at a kink."""

    def ask(self, goal, *, refute=True):
        return [(at(0), "minima")] if isinstance(goal, Stationary) else super().ask(goal, refute=refute)


def test_a_crease_is_no_line_of_stationary_points():
    with refused_for("analytic"):
        in_several_inputs(ready_prover(MinimumAtKink), node("abs(x) + abs(y)"), SPACE, "saddles")


def test_ripples_that_depend_on_a_parameter_are_not_proved_far_apart():
    clause = {"oscillation": {"of": "f", "min_spacing": 1}}
    case = subject("sin(k*x)", {"x": [-1, 1]}, [clause], parameters={"k": {"nominal": 5, "tolerance": 0.5}})
    assert check(case, search(case, effort=0.02)).clauses["c1"].verdict != "proved"

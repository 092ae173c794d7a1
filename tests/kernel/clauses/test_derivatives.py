"""What `d` and `oscillation` mean at joints, isolated points and straight stretches. Each verdict is worked out."""

import pytest

from envelope_cli.exact.region import Region, Span
from envelope_cli.expr.graph import ONE, ZERO, either, var
from envelope_cli.expr.term import ANY
from envelope_cli.kernel.rules.boxes.box_signs import signs_on_box
from tests.support.proving import check, search, subject

LINE, SQUARE = {"x": [-1, 1]}, {"x": [-1, 1], "y": [-1, 1]}
MASKED = "(x <= 0)*x + (x > 0)*x^2 + y"
ISOLATED_ZERO = "x^2*(x - 0.5) >= 0"
STRAIGHT = "where(x < 0, x^2, where(x < 1, -x^2, where(x < 4, 1 - 2*x, 1 - 2*x + (x - 4)^2)))"
# Two cuts will do: at 3 and anywhere in [4, 5], or anywhere in [0, 3] and at 4.
KINKS = "100*x + relu(x) - relu(x - 3) + relu(x - 4) - relu(x - 5)"

CASES = {
    "a mask hides a level side": (False, MASKED, SQUARE, {"holds": "d(f, x) > 0"}),
    "a fixed joint has a level side": (False, MASKED, SQUARE, {"holds": "d(f, x) > 0.5", "over": {"x": [0, 0]}}),
    "a fixed joint has a steep side": (False, MASKED, SQUARE, {"holds": "d(f, x) < 0.5", "over": {"x": [0, 0]}}),
    "a fixed end has one side": (True, "abs(x + 1) + y", SQUARE, {"holds": "d(f, x) > 0", "over": {"x": [-1, -1]}}),
    "masks are taken from one side together": (True, MASKED, SQUARE, {"holds": "d(f, x) >= 0"}),
    "masks leave out the joint": (True, "(x < y)*(x - y) + (x > y)*2*(x - y)", SQUARE, {"holds": "d(f, x) >= 1"}),
    "a sign is not 0 beside the joint": (True, "sign(x)*x + y", SQUARE, {"holds": "abs(d(f, x)) == 1"}),
    "a floor has two sides": (False, "floor(x/2)*x + x^2/2 + y", SQUARE, {"holds": "abs(d(f, x) + 1) > 0"}),
    "the slope of abs has two sides": (False, "x*abs(x) + y", SQUARE, {"holds": "d(f, x, x) > -2 - x^2"}),
    "a second derivative through masks": (True, "sign(x)*x^2 + y", SQUARE, {"holds": "abs(d(f, x, x)) == 2"}),
    "no second derivative at a kink": (False, "max((x + y)*y, 2*(x + y))", SQUARE, {"holds": "d(f, x, x) <= 1"}),
    "no second derivative at a fixed place": (False, "abs(x + y - 0.3)", SQUARE, {"holds": "d(f, x, x)(0, y) < 1"}),
    "a kink in a where": (False, "abs(x - y)", SQUARE, {"holds": "f < 1", "where": "d(f, x) < 0"}),
    "a jump across the input is harmless": (True, "abs(x) + sign(y)", SQUARE, {"holds": "d(f, x) <= 1"}),
    "a kink at another place": (True, "abs(x - y)", SQUARE, {"holds": "d(f, x)(-x, y/2) <= 1"}),
    "two places have their own sides": (False, "abs(x - y)", SQUARE, {"holds": "d(f, x)(y, y) == d(f, x)(1, 1)"}),
    "a corner is approached from inside": (True, "abs(x - y)", SQUARE, {"holds": "d(f, x) == 1", "where": "x >= y"}),
    "a smooth isolated point": (True, "abs(x - 0.7)", LINE, {"holds": "d(f, x) <= 1", "where": ISOLATED_ZERO}),
    "a smooth isolated line": (True, "abs(x - 0.7) + y", SQUARE, {"holds": "d(f, x) <= 1", "where": ISOLATED_ZERO}),
    "an isolated kink has both sides": (False, "abs(x)", LINE, {"holds": "d(f, x) > 0", "where": ISOLATED_ZERO}),
    "an isolated jump": (
        False,
        "floor(x)",
        LINE,
        {"holds": "d(f, x) == 0", "over": {"x": [0, 0.9]}, "where": ISOLATED_ZERO},
    ),
    "a where sees the domain": (
        False,
        "floor(x)*x",
        {"x": [0, 3]},
        {"holds": "x < 0.3", "over": {"x": [0, 0.9]}, "where": "x < d(f, x)(2.5)"},
    ),
    "a where in two inputs needs both sides": (True, "abs(x) + y", SQUARE, {"holds": "x >= 0", "where": "d(f, x) > 0"}),
    "a where needs both sides": (True, "abs(x)", LINE, {"holds": "x > 0", "where": "d(f, x) > 0"}),
    "the body is missing around": (False, "x", LINE, {"holds": "d(sqrt(-x^2)^2, x) < 5", "over": {"x": [0, 0]}}),
    "the body is missing on one side": (False, "x", LINE, {"holds": "d(sqrt(x)^2, x)(0) == 1"}),
    "the body is needed inside only": (True, "x", SQUARE, {"holds": "d(sqrt(x)^2*y, x) == y", "over": {"x": [0, 1]}}),
    "a late cut": (True, STRAIGHT, {"x": [-5, 5]}, {"oscillation": {"of": "f + 100*x", "min_spacing": 4}}),
    "an early cut": (True, STRAIGHT, {"x": [-5, 5]}, {"oscillation": {"of": "f(-x) - 100*x", "min_spacing": 4}}),
    "no cut is early enough": (
        False,
        STRAIGHT,
        {"x": [-5, 5]},
        {"oscillation": {"of": "f(-x) - 100*x", "min_spacing": 4.1}},
    ),
    "a cut on the other kink": (True, KINKS, {"x": [-1, 6]}, {"oscillation": {"of": "f", "min_spacing": 4}}),
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict(name):
    truth, model, inputs, clause = CASES[name]
    case = subject(model, inputs, [clause])
    assert check(case, search(case, 0.05)).clauses["c1"].verdict == ("proved" if truth else "refuted")


def test_an_extremum_on_a_masked_joint_is_not_missed():
    model = "(x < 0)*(-x) + (x > 0)*x + y^2 + (x == 0)*x"
    case = subject(model, SQUARE, [{"count": {"of": "f", "minima": 0}}])
    assert check(case, search(case, 0.002)).clauses["c1"].verdict != "proved"


def test_independent_choices_do_not_cancel_in_an_enclosure():
    first, second = (either([var("x"), ONE], tag) for tag in ("first", "second"))
    assert signs_on_box([first - second], Region((Span("x", ZERO, ONE),))) == [ANY]

"""Claims on the fine points of each clause's meaning, settled by hand. Each must get its verdict."""

import pytest

from tests.support.biased_search import biased_search
from tests.support.proving import check, search, subject
from tests.support.twins import DIAMOND, LINE, SQUARE, UNIT

WIDE = {"x": [-2, 2], "y": [-2, 2]}


def count(**wanted):
    return {"count": {"of": "f", **wanted}}


def slices(**wanted):
    return {**count(**wanted), "along": "x"}


def jumps(*places, **size):
    return {"jumps": {"of": "f", "at": list(places), **size}}


def named(kind):
    return {"holds": "p < 9"}, {"points": {"p": {kind: "f"}}}


# truth, model, inputs, clause, other sections of the spec
CLAIMS = [
    # Ends, gaps and single points of a region
    (False, "x*exp(x)", UNIT, {"holds": "f > 0"}),
    (False, "x^2 - 2", {"x": [0, "sqrt(2)"]}, {"holds": "f < 0"}),
    (True, "sin(x)", UNIT, {**count(roots=0), "where": "x > 0"}),
    (True, "sin(x - 1)", UNIT, {**count(roots=0), "where": "x < 1"}),
    (True, "sin(x)", LINE, {**count(roots=1), "where": "x^2*(x^2 - 0.25) >= 0"}),
    (True, "x^3 - x/4", LINE, {**count(roots=2), "where": "x^2 > 0"}),
    (True, "x^3 - x/4", LINE, {**count(roots=1), "where": ["x^2 > 0.1", "x^3 > -0.01"]}),
    (True, "x", LINE, {"holds": "f >= 0", "where": "sqrt(x)^2 < 2"}),
    (True, "where(x > 0, log(x), 0)", LINE, {"holds": "f <= 0"}),
    (True, "where(x > 0, abs(log(x)), 1 - x)", LINE, count(roots=1)),
    (False, "x", LINE, {"holds": "f >= 0.2", "where": "sqrt(x) >= -0.5"}),
    (True, "x", UNIT, {"holds": "f <= 0.25", "where": "0.5 >= sqrt(x)"}),
    # Roots
    (True, "x", UNIT, count(roots=1)),
    (True, "(x^2 - 0.25)*(x - 0.5)*(exp(x) - 1)", LINE, count(roots=3)),
    (True, "log(x)*x + 0.2", UNIT, {**count(roots=2), "where": "x > 0"}),
    (True, "log(x) + 4 - 9*x^2", UNIT, {**count(roots=2), "where": "x > 0"}),
    (False, "relu(x)", LINE, count(roots=[0, 9])),
    (False, "x^2 - 0.25", LINE, count(roots=[0, 1])),
    (False, "x^2 - 0.25", LINE, count(roots=[3, 4])),
    # Order and convexity at jumps, kinks and cusps
    (False, "relu(x - 0.999999999)", {"x": ["0.999999998999999999999", 2]}, {"increasing": "f", "strict": True}),
    (False, "x - 1e-30*(x > 0.3)", LINE, {"increasing": "f"}),
    (False, "x - 1e-30*(x >= 0.3)", LINE, {"increasing": "f"}),
    (True, "x^2 + (x == 1)", LINE, {"convex": "f"}),
    (False, "x^2 - 1e-30*(x == 1)", LINE, {"convex": "f"}),
    (False, "x^2 - 1e-30*abs(x - 0.3)", LINE, {"convex": "f"}),
    (False, "x^2 - 1e-30*sqrt(abs(x - 0.3))", LINE, {"convex": "f"}),
    (True, "where(x < 0, x^2, 9*x^2 - sqrt(x))", LINE, count(inflections=1)),
    (True, "x^2 - abs(x)", LINE, count(inflections=1)),
    (True, "-3*x^3*exp(x)", LINE, {"decreasing": "f", "strict": True}),
    (True, "-3*x*cosh(x)", LINE, {"convex": "f", "over": {"x": [-1, 0]}}),
    # Stationary points
    (True, "x + relu(x)", LINE, count(saddles=0)),
    (True, "where(x < 0, x, x^2)", LINE, count(saddles=0)),
    (True, "x*abs(x)", LINE, count(saddles=1)),
    (False, "x + sign(x)", SQUARE, count(minima=0)),
    (True, "x^2 - y^2", SQUARE, count(minima=0, saddles=1)),
    (True, "x^2 + y^2", SQUARE, {**count(minima=0), "over": {"x": [0, 1]}}),
    (False, "(x - y/9)^2", SQUARE, slices(minima=0)),
    (False, "relu(x - y)", SQUARE, slices(minima=0)),
    # Derivatives
    (False, "abs(x)", LINE, {"holds": "d(f, x)(0) < 0"}),
    (False, "abs(x)", LINE, {"holds": "d(f, x)(0) > 0"}),
    (False, "x + sign(x)", LINE, {"holds": "d(f, x) == 1"}),
    (False, "sqrt(relu(x))", LINE, {"holds": "d(f, x) >= 0"}),
    (False, "cbrt(x)", LINE, count(inflections=0)),
    (False, "abs(x)", LINE, {"holds": "d(f, x, x) == 0"}),
    (True, "cbrt(x)*x", LINE, {"holds": "d(f, x) < 2"}),
    (True, "floor(x)", {"x": [0, 2]}, {"holds": "f > x - 1"}),
    (True, "sqrt(x*y)", {"x": [-2, -1], "y": [-2, -1]}, {"holds": "f >= 1"}),
    (False, "sqrt(x*y)", {"x": [-2, -1], "y": [-2, -1]}, {"holds": "f > 1.5"}),
    # Jumps and spacing
    (False, "floor(2*x)", LINE, jumps(0)),
    (False, "floor(2*x)", LINE, jumps([-1, 1])),
    (True, "sign(x)", LINE, jumps(0, size=[2, 2])),
    (False, "sign(x)", LINE, jumps(0, size=[3, 4])),
    (False, "sign(x)", LINE, jumps(0, size=[0, 1])),
    (True, "sin(pi*x)", {"x": [0, 4]}, {"oscillation": {"of": "f", "min_spacing": 1}}),
    # Steep steps, whose exponentials leave binary64
    (True, "x + sin(x)/3 + exp(2000*x)/(1 + exp(2000*x))/100 - 0.7", LINE, count(roots=1)),
    (False, "x - exp(2000*x)/(1 + exp(2000*x))/100", LINE, count(minima=0)),
    (True, "exp(x)/(1 + exp(x))^2", LINE, {"holds": "0.19 < f <= 0.25"}),
    (False, "exp(x)/(1 + exp(x))^2", LINE, {"holds": "f < 0.25"}),
    (True, "tan(x) - sigmoid(2000*tan(x))/100 - 0.7", LINE, count(roots=1)),
    # Named points
    (False, "relu(abs(x) - 0.5) + (abs(x) == 0.5)", LINE, *named("argmin")),
    (False, "relu(abs(x) - 0.5) + (x == 0.5)", LINE, *named("argmin")),
    (False, "x^2 + x^3/9 + 5*(x == 0)", LINE, *named("argmin")),
    (False, "(x^2 - 0.25)^2", LINE, *named("argmin")),
    (False, "relu(-x - 0.5)^2 - relu(x - 0.5)^2", LINE, *named("inflection")),
    # Data
    (True, "x", WIDE, {"within_data": "hull", "where": ["x + y <= 2", "x >= 0", "y >= 0"]}, {"rows": DIAMOND}),
    (False, "x", WIDE, {"within_data": "hull", "where": ["x + y <= 2.1", "x >= 0", "y >= 0"]}, {"rows": DIAMOND}),
]


@pytest.mark.parametrize("entry", CLAIMS, ids=lambda entry: entry[1])
def test_the_claim_gets_its_verdict(entry):
    truth, model, inputs, clause, *sections = entry
    case = subject(model, inputs, [clause], **(sections[0] if sections else {}))
    assert check(case, search(case, 0.02)).clauses["c1"].verdict == ("proved" if truth else "refuted")


@pytest.mark.parametrize("entry", [entry for entry in CLAIMS if not entry[0]], ids=lambda entry: entry[1])
def test_no_rule_proves_the_false_claim(entry):
    _, model, inputs, clause, *sections = entry
    case = subject(model, inputs, [clause], **(sections[0] if sections else {}))
    assert check(case, biased_search(case, 0.002)).clauses["c1"].verdict != "proved"

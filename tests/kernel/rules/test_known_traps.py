"""Claims built to trip one proof rule each. Undecided is allowed here; the opposite verdict never is."""

import pytest

from tests.support.biased_search import biased_search
from tests.support.proving import check, search, subject

LINE, SQUARE = {"x": [-1, 1]}, {"x": [-1, 1], "y": [-1, 1]}
POWER = {"x": [1, 2], "y": [0, 0.5]}
ZIGZAG = "relu(x - 1) - 2*relu(x - 2) + 2*relu(x - 3)"

# name: model, inputs, clause, other sections of the spec
FALSE = {
    "missing derivatives cancel": ("sqrt(1 - x^2)", LINE, {"holds": "d(f, x)(1) - d(f, x)(-1) == 0"}),
    "missing derivatives of two expressions cancel": ("sqrt(1 - x^2)", LINE, {"holds": "d(f, x) - d(f + 1, x) == 0"}),
    "a floor hides a missing derivative": ("sign(x)", LINE, {"holds": "floor(tanh(d(f, x)^2)/2) == 0"}),
    "a power of 0 is level": ("y^x", POWER, {"decreasing": "f", "along": "x", "strict": True}),
    "a power of 0 hides the slope": ("y^x - x", POWER, {"increasing": "f", "along": "x", "over": {"y": [0, 0]}}),
    "a power of 0 has no count": ("y^x", POWER, {"count": {"of": "f", "minima": 0}, "along": "x"}),
    "a fact is 0 inside the region": (
        "x^2 + y^2",
        SQUARE,
        {"count": {"of": "f", "minima": 0}, "where": "relu(x - 0.5) <= 0"},
    ),
    "a step is no linear cut": (
        "x",
        LINE,
        {"within_data": "hull", "where": "sign(x) > 0"},
        {"rows": "x,f\n0.9,1\n1,1\n"},
    ),
    "a jump shares its guard with a kink": (
        "abs(x) + where(y > 0, where(x < 0, 0, y), 0)",
        {"x": [-1, 0], "y": [-1, 1]},
        {"holds": "d(f, x) < 0"},
    ),
    "two switches share their candidates": (
        "y*(where(x == 0, x, 0) - where(x > 0, x, 0))",
        {"x": [-1, 1], "y": [1, 2]},
        {"holds": "d(f, x) >= 0", "where": "x*y == 0"},
    ),
    "a kink on every slice": ("abs(x)*(2 + y)", SQUARE, {"count": {"of": "f", "minima": 0}, "along": "x"}),
    "the root is cut off": (
        "x - y/2",
        SQUARE,
        {"count": {"of": "f", "roots": 1}, "along": "x", "where": "x - y/2 >= 0.1"},
    ),
    "a second root on the end": (
        "where(x >= 1, x - 1, x + y/9)",
        SQUARE,
        {"count": {"of": "f", "roots": [0, 1]}, "along": "x"},
    ),
    "a root leaves through the end": ("x - y - 0.5", SQUARE, {"count": {"of": "f", "roots": 1}, "along": "x"}),
    "two roots merge": ("x^2 + y/4 - 0.125", SQUARE, {"count": {"of": "f", "roots": 2}, "along": "x"}),
    "two roots are not one": ("x^2 + y/4 - 0.125", SQUARE, {"count": {"of": "f", "roots": [0, 1]}, "along": "x"}),
    "two simple roots are not one": ("x^2 - y/2 - 1", SQUARE, {"count": {"of": "f", "roots": [0, 1]}, "along": "x"}),
    "two roots appear near the end": (
        "(x - 0.99)^2 + 1e-5*(y + 0.5)",
        SQUARE,
        {"count": {"of": "f", "roots": 0}, "along": "x"},
    ),
    "a mixed derivative at a kink": ("x*y + abs(y)", SQUARE, {"holds": "d(f, x, y) == 0"}),
    "a mixed derivative at a jump": ("sign(x) + y", SQUARE, {"holds": "d(f, x, y) == 0"}),
    "a jump has no slope": ("sign(x - y)", SQUARE, {"holds": "d(f, x) == 0"}),
    "no room for a slope": ("sign(x) + y", SQUARE, {"holds": "d(f, x) == 0", "where": "x^2*(2 + y) <= 0"}),
}
TRUE = {
    "a crease is not stationary": ("abs(x)", SQUARE, {"count": {"of": "f", "saddles": 0}}),
    "a cone has slopes": ("sqrt(x^2 + y^2)", SQUARE, {"holds": "d(f, x) <= 2"}),
    "a power of 0 has a slope": ("y^x", POWER, {"holds": "d(f, x) <= 0"}),
    "a fact touches 0 at the minimum": (
        "x^2 + y^2",
        SQUARE,
        {"count": {"of": "f", "minima": 1}, "where": "x^2 + y^2 >= x*y"},
    ),
    "only a cut on the kink will do": (
        ZIGZAG,
        {"x": [0, 4]},
        {"holds": "p == 2"},
        {"points": {"p": {"inflection": "f"}}},
    ),
}


def verdict(finder, model, inputs, clause, sections=None):
    case = subject(model, inputs, [clause], **(sections or {}))
    return check(case, finder(case, 0.002)).clauses["c1"].verdict


@pytest.mark.parametrize("finder", [search, biased_search])
@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_is_not_proved(name, finder):
    assert verdict(finder, *FALSE[name]) != "proved"


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_is_not_refuted(name):
    assert verdict(search, *TRUE[name]) != "refuted"

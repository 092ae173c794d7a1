"""`and`, `or`, `not` and named conditions, in claims, regions and formulas."""

import itertools
import random

import pytest

from envelope_cli.errors import InputError
from envelope_cli.exact.constants import holds, satisfies
from envelope_cli.expr import logic
from envelope_cli.expr.graph import const
from tests.support.proving import check, search, subject
from tests.support.reading import model, value
from tests.support.twins import LINE, NETWORK, QUADRANT, SQUARE

BOXES = " or ".join(f"({k}/4 - 1 <= x <= {k}/4 - 0.9 and {k}/8 <= y <= {k}/8 + 0.1)" for k in range(7))
CLAIMS = [
    (True, "x^2 - 0.1", LINE, {"holds": "f > 0", "where": "x < -0.4 or x > 0.4"}),
    (False, "x^2 - 0.1", LINE, {"increasing": "f", "where": "x < -0.4 or x > 0.4"}),
    (True, "x^3 - x/4", LINE, {"increasing": "f", "where": "not -0.3 < x < 0.3"}),
    (True, "x^3 - x/4", LINE, {"count": {"of": "f", "roots": 2}, "where": "x < 0 or x >= 0.5"}),
    (True, "x", LINE, {"holds": "x <= 0 or log(x) <= 0"}),
    (True, "x", LINE, {"holds": "log(x) <= 0 or x <= 0"}),
    (False, "x", LINE, {"holds": "x < 0 or log(x) <= 0"}),
    (False, "x", LINE, {"holds": "not log(x) > 5"}),
    (False, "x", LINE, {"holds": "x/x > 0 or not x/x > 0"}),
    (True, "x", LINE, {"holds": "f > 0", "where": "not log(x) > -1"}),
    (False, "x", LINE, {"holds": "f > -0.7", "where": "sqrt(x) > 0.5 or x < -0.5"}),
    (True, "cbrt(x)", LINE, {"holds": "d(f, x) > 0 or x == 0"}),
    (False, "cbrt(x)", LINE, {"holds": "d(f, x) > 0 or x > 0"}),
    (True, "x", SQUARE, {"holds": "x > y or y >= x"}),
    (False, "x", SQUARE, {"holds": "x > y + 1/3 or x < y + 1/3"}),
    (True, "x", SQUARE, {"holds": "x > y or x < y or x == y"}),
    (True, "x", QUADRANT, {"holds": "x + y > 1 or 4*x*y <= 1"}),
    (False, "x", QUADRANT, {"holds": "x + y > 1 or 4*x*y < 1"}),
    (True, "max(x, y) - x*y", QUADRANT, {"holds": "f == x - x*y or f == y - x*y"}),
    (True, "x*y", SQUARE, {"holds": "f >= 0", "where": "x >= 0 and y >= 0 or x <= 0 and y <= 0"}),
    (False, "x*y", SQUARE, {"holds": "f > 0", "where": "x > 0 and y > 0 or x <= 0 and y < 0"}),
    (True, NETWORK, SQUARE, {"holds": "f > 3 or f < 2.2", "where": BOXES}),
    (False, NETWORK, SQUARE, {"holds": "f > 3 or f < 1.6", "where": BOXES}),
]


@pytest.mark.parametrize(("truth", "formula", "inputs", "clause"), CLAIMS)
def test_a_condition_is_decided(truth, formula, inputs, clause):
    case = subject(formula, inputs, [clause])
    assert check(case, search(case)).clauses["c1"].verdict == ("proved" if truth else "refuted")


def test_alternatives_that_are_all_empty_are_a_mistake():
    case = subject("x", SQUARE, [{"holds": "f < 9", "where": "(x < y and y < x) or not x^2 + y^2 <= 2"}])
    with pytest.raises(InputError, match="region is empty"):
        check(case, search(case))


def random_condition(rng, depth):
    """Its text, and its value in Kleene's logic: 1, 0 or -1."""
    if not depth:
        side, relation, bound = (rng.choice(each) for each in (list(SIDES), ["<", "<=", "==", ">"], [-1, 0, 1]))
        test = {"<": float.__lt__, "<=": float.__le__, "==": float.__eq__, ">": float.__gt__}[relation]
        return (
            f"{side} {relation} {bound}",
            lambda x, y: 0 if (found := SIDES[side](x, y)) is None else 1 if test(float(found), float(bound)) else -1,
        )
    word = rng.choice(["and", "or", "not"])
    (first, one), (second, other) = (random_condition(rng, rng.randrange(depth)) for _ in range(2))
    if word == "not":
        return f"not ({first})", lambda x, y: -one(x, y)
    return f"({first}) {word} ({second})", lambda x, y: (min if word == "and" else max)(one(x, y), other(x, y))


SIDES = {
    "x": lambda x, y: x,
    "x - y": lambda x, y: x - y,
    "y/x": lambda x, y: y / x if x else None,
    "sqrt(y)": lambda x, y: y**0.5 if y >= 0 else None,
    "where(x > 0, 1/y, 0)": lambda x, y: 0 if x <= 0 else 1 / y if y else None,
}


def test_a_condition_means_what_kleenes_logic_says():
    rng = random.Random(0)
    conditions = [random_condition(rng, 4) for _ in range(60)]
    bound = subject("x", SQUARE, [{"holds": text} for text, _ in conditions]).envelope
    for clause, (text, meant) in zip(bound.clauses, conditions, strict=True):
        for x, y in itertools.product((-1, 0, 1), repeat=2):
            point, links = {"x": const(x), "y": const(y)}, clause.kind.comparisons
            found = all(satisfies(link.conditions, point) and holds(link.fact, point) for link in links)
            assert found == (meant(x, y) == 1), (text, x, y)
            for fact in (link.fact for link in links if found):
                assert any(holds(part, point) for part in logic.alternatives(fact))
                assert all(holds(part, point) for part in logic.conjuncts(fact))


def test_a_formula_evaluates_its_condition_from_the_left():
    term = model("where(x <= 0 or not log(x) < 1 and x < 4, 7, 8)").term
    assert [value(term, x=x) for x in (-1, 1, 3, 5)] == [7, 8, 7, 8]
    assert value(model("where(log(x) < 1 or x <= 0, 7, 8)").term, x=-1) is None
    assert value(model("low = (x < 1)\nwhere(low or x > 3, 7, 8)").term, x=0) == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x < 1 or 2", "2 is a value"),
        ("where(x < 1 or x, 1, 0) > 0", "x is a value"),
        ("x < 1 OR x > 2", "lower case"),
        ("not (x < 1) == 1", "add parentheses"),
        ("oter", "outer"),
        ("outer > 0", "is a region"),
    ],
)
def test_a_doubtful_condition_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        subject("x", LINE, [{"holds": text}], regions={"outer": "x > 0.5"})


def test_a_region_cannot_hide_that_the_model_chooses_the_rows():
    with pytest.raises(InputError, match="uses the output"):
        subject("x", LINE, [{"holds": "f < 2"}], "x,f\n0,0\n", regions={"low": "f < 1"}, where="low")

"""A proved inequality's margin is a narrow bracket around the true one."""

import random
from fractions import Fraction

import mpmath as mp
import pytest

from envelope_cli.api import evaluate
from tests.support.proving import subject

UNIT = {"x": [0, 1], "y": [0, 1], "z": [0, 1]}


def margin(model, inputs, clause, **options):
    (found,) = evaluate(subject(model, inputs, [clause]), **options).result.clauses
    assert found.verdict == "proved"
    return tuple(map(Fraction, found.margin))


def assert_narrow(bracket, true):
    low, high = bracket
    assert low <= true <= high
    assert high - low <= true / 10


@pytest.mark.parametrize("seed", range(12))
def test_a_planted_dip_sets_the_margin(seed):
    """Away from the dip the model is near 1, so sampling suggests a far larger margin."""
    rng = random.Random(seed)
    names, depth = list(UNIT)[: 1 + seed % 3], Fraction(rng.randint(1, 900), 10 ** rng.randint(3, 6))
    distance = " + ".join(f"({name} - {rng.uniform(0.1, 0.9):.4f})^2" for name in names)
    model = f"1 - (1 - {depth})*exp(-{rng.choice([300, 20000])}*({distance}))"
    assert_narrow(margin(model, {name: UNIT[name] for name in names}, {"holds": "f > 0"}), depth)


def test_a_margin_that_binary64_cannot_see():
    with mp.workdps(60):
        true = Fraction(str(mp.mpf("3e-19") - (mp.expm1(t := mp.mpf("1e-6")) - t - t**2 / 2)))
    assert_narrow(margin("exp(x) - 1 - x - x^2/2", {"x": [0, "1e-6"]}, {"holds": "f < 3e-19"}), true)


def test_margins_of_a_quotient_whose_parts_overflow_binary64():
    model, inputs = "exp(2*x)/(3 + exp(2*x))", {"x": [0, 400]}
    assert_narrow(margin(model, inputs, {"holds": "f > 0.2"}), Fraction(1, 20))
    with mp.workdps(40):
        assert_narrow(margin(model, inputs, {"holds": "f < 1"}), Fraction(str(3 / (3 + mp.exp(800)))))


@pytest.mark.parametrize(
    ("model", "clause", "true"),
    [
        ("x + y", {"holds": "f < 2", "where": "x^2 + y^2 <= 1/2"}, 1),
        ("x*y", {"holds": "-3 < f < 1.25"}, Fraction(1, 4)),
        ("abs(x - 0.5) + y", {"holds": "d(f, x) > -1.5"}, Fraction(1, 2)),
    ],
)
def test_regions_chains_and_kinks(model, clause, true):
    assert_narrow(margin(model, UNIT, clause), true)


def test_a_tie_has_no_margin():
    assert margin("(x - 1/3)^2 + y", UNIT, {"holds": "f >= 0"}) == (0, 0)


def test_an_infimum_that_is_not_attained_is_still_enclosed():
    assert margin("x + y", UNIT, {"holds": "f > 0", "where": "x > 0"})[0] == 0


def test_without_margins_only_the_upper_end_is_sought():
    assert margin("x + 1", UNIT, {"holds": "f > 0"}, margins=False) == (0, 1)

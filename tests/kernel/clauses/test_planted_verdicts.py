"""A quick, seeded run of `verdicts.py`, and checks that its referee can tell a false verdict or witness."""

from fractions import Fraction

import pytest

from tests.support.biased_search import biased_search
from tests.support.proving import search
from tests.support.random_problems.problems import FRAMES, PLAIN, Claim, Problem
from tests.support.random_problems.referee import is_real
from tests.tools.verdicts import FAMILIES, Tally, judge, trial

SEEDS = {"shapes": 3, "bends": 3, "poles": 3, "steps": 3, "dimensions": 4, "joints": 2, "straights": 4, "wild": 25}
UNIT = {"x": (Fraction(-1), Fraction(1))}


@pytest.mark.parametrize("name", FAMILIES)
def test_no_wrong_verdict_and_no_false_witness(name):
    tally = Tally()
    for seed in range(1, 1 + SEEDS.get(name, 1)):
        trial(seed, tally, FAMILIES[name])
    assert tally.faults == []
    assert tally.counts["proved"] and tally.counts["refuted"]
    assert len(tally.gaps) <= 1 + tally.counts["with a margin"] // 100, tally.gaps


def test_no_rule_proves_a_false_claim():
    tally = Tally()
    for seed in range(12):
        trial(seed, tally, FAMILIES["wild"], biased_search)
    assert tally.faults == []
    assert tally.counts["clauses"] > 20


@pytest.mark.parametrize("frame", FRAMES, ids=lambda frame: frame.name)
def test_a_wrong_verdict_would_be_noticed(frame):
    lies = [Claim("bound", False, relation="<=", level="1"), Claim("order", True)]
    tally = Tally()
    judge(Problem("x**2", UNIT, lies), frame, search, "", tally)
    assert [fault.split(":")[0] for fault in tally.faults] == ["WRONGLY proved", "WRONGLY refuted"]


@pytest.mark.parametrize(
    ("model", "claim", "real", "false"),
    [
        ("x**2", Claim("bound", False, relation="<", level="0.25"), [("0.5",) * 2], [("0.49",) * 2]),
        ("x**2", Claim("bound", False, relation="<", level="0.25"), [("0.6",) * 2], [("0.6", "0.7")]),
        ("abs(x)", Claim("slope", False, relation=">", level="0"), [("0",) * 2], [("0.1",) * 2]),
        ("x**2", Claim("order", False), [("-1",) * 2, ("0",) * 2], [("0",) * 2, ("1",) * 2]),
        ("x**3", Claim("bend", False), [(x, x) for x in ("-1", "-0.5", "0")], [(x, x) for x in ("-1", "0", "1")]),
        ("1/(2*x**2 - 1)", Claim("continuous", False), [("0.7071067", "0.7071068")], [("0.7071066", "0.7071067")]),
        ("sign(x)", Claim("continuous", False), [("0",) * 2], [("1e-9",) * 2]),
        ("x - 0.3", Claim("count", False, what="roots"), [("0.3",) * 2], [("0.31",) * 2]),
    ],
)
def test_a_false_witness_would_be_noticed(model, claim, real, false):
    problem = Problem(model, UNIT, [claim])
    assert is_real(problem, claim, PLAIN, [{"x": ends} for ends in real])
    assert not is_real(problem, claim, PLAIN, [{"x": ends} for ends in false])

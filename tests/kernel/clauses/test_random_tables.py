"""Verdicts on random tables, against SciPy."""

import pytest

from tests.support.random_problems.tables import faults, gaps, trial
from tests.support.tables import KINDS


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_no_wrong_verdict_and_no_gap(seed):
    outcomes = trial(seed)
    assert faults(outcomes) == [] and gaps(outcomes) == []
    assert {verdict for *_, verdict in outcomes} == {"proved", "refuted"}


def test_a_wrong_verdict_would_be_noticed():
    assert len(faults([("a", True, "refuted"), ("b", False, "proved"), ("c", None, "proved")])) == 2

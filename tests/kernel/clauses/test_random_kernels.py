"""Verdicts on random sums of kernels, against onnxruntime."""

import pytest

from tests.support.random_problems.kernels import KINDS, trial
from tests.support.random_problems.tables import faults, gaps


@pytest.mark.parametrize("seed", range(2, 2 + len(KINDS)))
def test_no_wrong_verdict_and_no_gap(seed):
    outcomes = trial(seed)
    assert faults(outcomes) == [] and gaps(outcomes) == []
    assert {verdict for *_, verdict in outcomes} == {"proved", "refuted"}

from pathlib import Path

import pytest

from tests.support.cases import read_cases, surprises


@pytest.mark.parametrize(
    "case", read_cases(*sorted(Path(__file__).parent.glob("cases/*.yaml"))), ids=lambda case: case["name"]
)
def test_every_clause_gets_its_verdict(case):
    assert surprises(case) == []

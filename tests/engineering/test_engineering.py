from pathlib import Path

import pytest
from engineering_support import read_cases, surprises


@pytest.mark.parametrize(
    "case", read_cases(*sorted(Path(__file__).parent.glob("*.yaml"))), ids=lambda case: case["name"]
)
def test_every_clause_gets_its_verdict(case):
    assert surprises(case) == []

"""A long proof rests on the cover of its margin."""

import pytest

from envelope_cli.api import evaluate
from envelope_cli.search.strategies import brackets
from tests.support.tables import table_subject


@pytest.mark.parametrize("relation", ["<", "<="])
def test_the_claim_needs_no_cover_of_its_own(monkeypatch, relation):
    def checked(long_proof):
        monkeypatch.setattr(brackets, "LONG_PROOF", long_proof)
        clauses = [{"holds": f"f {relation} 0.8"}]
        subject = table_subject("sin(3*x)*y - x*y^2 + x*y/2", {}, {"x": [0, 1], "y": [0, 1]}, clauses)
        (clause,) = evaluate(subject).result.clauses
        assert clause.verdict == "proved"
        return clause.margin, sum(clause.statistics.boxes.values())

    (margin, boxes), (same_margin, fewer) = checked(float("inf")), checked(0)
    assert margin == same_margin and fewer < boxes

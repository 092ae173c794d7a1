"""An undecided clause says why, and what to do about it."""

import pytest

from envelope_cli.api import evaluate
from envelope_cli.evidence.judgement import judge
from envelope_cli.kernel.proof.certificate import Certificate, Stuck, dumps
from envelope_cli.kernel.proof.checker import Checker
from envelope_cli.search.engine import Search
from tests.support.proving import search, subject


@pytest.fixture
def case():
    return subject("x*sin(x)", {"x": [0, 2]}, [{"holds": "f < 1.9"}])


@pytest.mark.parametrize(("stage", "method"), [(Search, "_try_steps"), (Checker, "check")])
def test_a_lack_of_memory_leaves_a_true_clause_undecided(case, monkeypatch, stage, method):
    assert judge(case, search(case)).result.verdict == "pass"

    def exhaust(*_):
        raise MemoryError

    monkeypatch.setattr(stage, method, exhaust)
    result = evaluate(case).result
    assert (result.verdict, result.clauses[0].cause) == ("undecided", "out_of_memory")
    assert "the memory ran out" in result.clauses[0].reason


@pytest.mark.parametrize(
    ("stuck", "advice"),
    [
        (Stuck("time"), "Raise --timeout"),
        (Stuck("budget"), "Give it more with --timeout"),
        (Stuck("memory"), "Narrow the region"),
        (Stuck("contact"), "Loosen the limit"),
        (Stuck("rule"), "State the clause on smaller regions"),
        (Stuck("time", gap="constants_tie"), "State it with a margin"),  # more time would not help
    ],
)
def test_the_advice_fits_the_cause(case, stuck, advice):
    certificates = search(case) | {"clause-1": dumps(Certificate({}, stuck))}
    (clause,) = judge(case, certificates).result.clauses
    assert clause.verdict == "undecided"
    assert advice in clause.reason
    assert ("--timeout" in clause.reason) == ("--timeout" in advice)

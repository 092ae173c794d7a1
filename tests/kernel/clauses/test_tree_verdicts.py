"""Verdicts on tree ensembles agree with brute force, and onnxruntime confirms their witnesses."""

import os
from fractions import Fraction

import pytest

from tests.support.proving import check, search, subject
from tests.support.random_problems.ensembles import NAMES, problem
from tests.support.tree_models import Split, ensemble, model_file, regressor, runtime
from tests.support.twins import MODEL_FILES, SQUARE

SEEDS = range(int(os.environ.get("TREE_PROBLEMS", "9")))


def findings(case):
    return list(check(case, search(case)).clauses.values())


@pytest.mark.parametrize("seed", SEEDS)
def test_random_ensembles(seed):
    content, inputs, claims = problem(seed)
    run = runtime(content)
    found = findings(subject(content, inputs, [clause for clause, _, _ in claims]))
    for (clause, truth, confirms), finding in zip(claims, found, strict=True):
        assert finding.verdict == ("proved" if truth else "refuted"), clause
        if confirms and not truth:
            assert confirms(run([[float(box[name][0]) for name in NAMES] for box in finding.witness])[:, 0]), clause


def test_the_margin_is_exact():
    (finding,) = findings(subject(MODEL_FILES["trees"], SQUARE, [{"holds": "f <= 3.5"}]))
    assert finding.margin == ("0.5", "0.5")


def test_a_tie_that_binary64_cannot_add_is_decided():
    leaves = 1e-30, 1.0
    trees = [Split(0, "BRANCH_LT", 0, leaf, 2.0) for leaf in leaves]
    least = sum(map(Fraction, leaves))
    clauses = [{"holds": f"f {relation} {least}"} for relation in (">=", ">")]
    found = findings(subject(model_file([ensemble(trees, dtype=float)], 2, float), SQUARE, clauses))
    assert [each.verdict for each in found] == ["proved", "refuted"]


@pytest.mark.parametrize(
    ("clause", "verdict"),
    [
        ({"jumps": {"of": "f", "at": [[0.29999, 0.3]], "size": [1, 1]}}, "proved"),
        ({"holds": "f == 2", "over": {"x": [0.3, 1]}}, "proved"),
        ({"holds": "f == 1", "over": {"x": [0, 0.3]}}, "refuted"),
        ({"holds": "f(pi/10) == 2"}, "proved"),
        ({"holds": "d(f, x) == 0", "over": {"x": [0.4, 1]}}, "proved"),
        ({"holds": "d(f, x) >= 0"}, "refuted"),
        ({"increasing": "f", "strict": True}, "refuted"),
        ({"increasing": "f + x", "strict": True}, "proved"),
        ({"convex": "f"}, "refuted"),
        ({"count": {"of": "f - 4*x", "roots": 2}}, "proved"),
        ({"count": {"of": "f", "maxima": 0}}, "refuted"),
        ({"holds": "p < 1"}, "refuted"),
    ],
)
def test_each_kind_of_clause_on_one_step(clause, verdict):
    points = {"points": {"p": {"argmin": "f"}}} if clause.get("holds") == "p < 1" else {}
    content = model_file([regressor([Split(0, "BRANCH_LT", 0.3, 1.0, 2.0)])], 1)
    assert findings(subject(content, {"x": [0, 1]}, [clause], **points))[0].verdict == verdict


def test_a_step_that_would_name_an_ensemble_is_passed_over():
    case = subject(MODEL_FILES["trees"], SQUARE, [{"holds": "tanh(f(1, y) + 2) >= tanh(f(1, y) + 2*x)"}])
    assert check(case, search(case, 0.05)).clauses["c1"].cause != "no_certificate"

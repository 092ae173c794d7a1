"""A clause that names an input where the output belongs must not pass for any model."""

import pytest

from envelope_cli import InputError, check
from envelope_cli.guards import read_with_doubts
from envelope_cli.objects.arguments import read_arguments


def bound(*clauses, **sections):
    spec = {"inputs": {"x": [0, 1], "y": [0, 1]}, "clauses": clauses, **sections}
    return read_arguments(spec, "y - x")[0].envelope


@pytest.mark.parametrize(
    ("clause", "hint"),
    [
        ({"increasing": "x", "along": "x"}, "as in increasing: f, and if it varies along x, add along: x"),
        ({"decreasing": "(-x)", "along": "x"}, "as in decreasing: f"),
        ({"increasing": 1, "along": "x"}, "about 1 itself"),
        ({"convex": "y", "along": "x", "where": "f > 0"}, "as in convex: f"),
        ({"continuous": "x"}, "as in continuous: f\n"),
        ({"count": {"of": "x", "minima": 0}}, "as in of: f"),
        ({"holds": "y >= 0"}, "range of y.*name its output f"),
        ({"holds": "x >= 0 and x <= 1"}, "range of x"),
        ({"holds": "-1 < x <= 1", "over": {"x": [0, 0.5]}}, "under its where"),
    ],
)
def test_an_input_alone_is_refused(clause, hint):
    with pytest.raises(InputError, match=hint):
        bound({"holds": "f < 2"}, clause)


def test_also_without_along_and_as_a_point():
    with pytest.raises(InputError, match="about x itself"):
        check({"inputs": {"x": [0, 1]}, "clauses": [{"increasing": "x"}]}, "f = -x")
    with pytest.raises(InputError, match="as in argmax: f"):
        bound({"holds": "f < 2"}, points={"peak": {"argmax": "x"}})


@pytest.mark.parametrize(
    ("clause", "sections"),
    [
        ({"holds": "x > 0", "where": "f < 0"}, {}),
        ({"holds": "x <= 0.5"}, {"where": "2*x <= y"}),
        ({"holds": "x*y <= x"}, {}),
        ({"holds": "low"}, {"regions": {"low": "x < 2"}}),
        ({"holds": "peak.x < 0.5"}, {"points": {"peak": {"argmax": "f"}}}),
        ({"increasing": "old", "along": "x"}, {"references": {"old": "x + y"}}),
        ({"convex": "x^2", "along": "x"}, {}),
    ],
)
def test_other_clauses_without_an_output_are_read(clause, sections):
    assert len(bound(clause, **sections).clauses) == 1


def test_earlier_evidence_is_read_with_a_doubt():
    envelope, (doubt,) = read_with_doubts(lambda: bound({"continuous": "x"}, {"holds": "y >= 0"}))
    assert len(envelope.clauses) == 2 and "about x itself" in doubt

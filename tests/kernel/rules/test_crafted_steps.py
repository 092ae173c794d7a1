"""The kernel refuses each crafted step, and a certificate that leaves a premise out shows nothing."""

import pytest

from envelope_cli.errors import InputError
from envelope_cli.kernel.clauses.obligations import Obligation
from envelope_cli.kernel.proof.goals import Inhabited, SignChart, SignClaim
from envelope_cli.kernel.rules.lines.sign_chart import merged
from tests.support.biased_search import steered_search
from tests.support.crafted_steps import STEPS, answer, assert_refused, chart, node, parted
from tests.support.proving import check, search, subject
from tests.support.twins import LINE, SQUARE


@pytest.mark.parametrize("name", STEPS)
def test_a_crafted_step_is_refused_for_its_own_premise(name):
    assert_refused(*STEPS[name])


def verdict_without(kind, model, inputs, clause, **sections):
    """If no goal of this kind is answered."""
    case = subject(model, inputs, [clause], **sections)
    certificates = steered_search(case, lambda _, goal, own: () if isinstance(goal, kind) else own)
    return check(case, certificates).clauses["c1"].verdict


@pytest.mark.parametrize(
    ("model", "clause", "sections"),
    [
        ("x", {"holds": "f > 0"}, {}),
        ("x/x", {"holds": "f > 0"}, {}),
        ("x", {"holds": "d(sign(x - y), x) == 0"}, {}),
        ("x", {"holds": "p.x > 0"}, {"points": {"p": {"argmin": "x + 0*log(x)", "over": {"y": [0, 0]}}}}),
        ("x - 2*y", {"count": {"of": "f", "roots": 1}, "along": "x"}, {}),
        ("x", {"within_data": "range"}, {"rows": "x,y,f\n0,0,0\n1,1,1\n"}),
    ],
)
def test_a_false_clause_needs_its_sign_claims(model, clause, sections):
    assert verdict_without(SignClaim, model, SQUARE, clause, **sections) != "proved"


@pytest.mark.parametrize("clause", [{"holds": "f^2 >= 0"}, {"count": {"of": "f", "roots": 1}}])
def test_an_empty_region_gets_no_verdict(clause):
    clause = {**clause, "where": "x^2 > 2"}
    assert verdict_without(Inhabited, "x", LINE, clause) == "undecided"
    with pytest.raises(InputError, match="region is empty"):
        search(subject("x", LINE, [clause]))


@pytest.mark.parametrize(
    ("model", "clause", "along", "point"),
    [
        ("x", {"count": {"of": "f", "roots": 1}, "along": "x"}, "y", {"x": 0.5, "y": 0}),
        ("abs(y)", {"holds": "d(f, y) > 0", "over": {"y": [0, 1]}}, "x", {"x": 0, "y": 0}),
        ("x^2 + y^2", {"count": {"of": "f", "minima": 1}}, "x", {"x": 0, "y": 1}),
        ("x^2 - y^2", {"count": {"of": "f", "minima": 0}}, "x", {"x": 0, "y": 0}),
    ],
)
def test_a_slice_does_not_refute_a_true_clause(model, clause, along, point):
    step = {"rule": "slice", "input": along, "point": {name: node(x) for name, x in point.items()}}
    case = subject(model, SQUARE, [clause])
    certificates = steered_search(case, lambda _, goal, own: [step] if isinstance(goal, Obligation) else own)
    assert check(case, certificates).clauses["c1"].verdict == "undecided"


def test_a_slice_through_a_missing_point_is_no_crash():
    step = {"rule": "slice", "input": "x", "point": {}}
    case = subject("x", SQUARE, [{"holds": "f < 2", "where": "y < p.x"}], points={"p": {"argmin": "1/x + y"}})
    certificates = steered_search(
        case, lambda _, asked, own: [step] if getattr(asked, "name", "") == "clause-1" else own
    )
    assert check(case, certificates).clauses["c1"].verdict != "proved"


@pytest.mark.parametrize(
    ("crafted", "signs"),
    [(parted("x**2 - 0.25", -1, -0.5, 0, 1), (1, -1, 1)), (chart("-x*exp(x)", "factors", rewriting=None), (1, -1))],
)
def test_a_sound_step_gives_the_true_chart(crafted, signs):
    assert answer(*crafted).signs == signs


def test_a_root_of_two_charts_is_one_root_with_no_gap_at_it():
    charts = [SignChart((node(0),), (-1, 1)), SignChart((node(0), node(1)), (1, -1, 1))]
    assert merged(charts) == ([node(0), node(1)], [(-1, 1), (1, -1), (1, 1)])

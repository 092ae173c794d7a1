import json

import pytest

from envelope_cli.api import evaluate
from envelope_cli.evidence.objectives import assess
from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile

CONTINUOUS = {"continuous": "f"}
ALONG_X, ALONG_Y = ({"holds": f"-9 < d(f, {name}) < 9"} for name in "xy")
TRAIN, TEST = "x,y,f\n0.1,0.2,0.5\n0.3,0.9,2.1\n", "x,y,f\n0.7,0.1,0.9\n0.5,0.5,1.5\n"


def objectives(clauses, model="x + 2*y", files=(), **entries):
    spec = {"envcert": 1, "inputs": {"x": [0, 1], "y": [0, 1]}, "clauses": clauses, **entries}
    if files:
        spec["data"] = [{"file": f"{role}.csv", "role": role} for role, _ in files]
    data = [SourceFile(f"{role}.csv", text.encode()) for role, text in files]
    study = Study(SourceFile("spec.yaml", json.dumps(spec).encode()), data)
    return {each.id: each for each in assess(evaluate(study.subject(SourceFile("model.txt", model.encode()))))}


@pytest.mark.parametrize(
    "slopes",
    [
        [ALONG_X, ALONG_Y],
        [{"holds": "abs(d(f, x)) + abs(d(f, y)) <= 5"}],
        [{"holds": "sqrt(d(f, x)^2 + d(f, y)^2) < 5 + x"}],
        [{"increasing": "f", "along": "x"}, {"holds": "3 > d(f, x)"}, ALONG_Y],
        [{**ALONG_X, "over": {"x": [0, 1]}}, ALONG_Y],
    ],
)
def test_stability_is_supported_by_continuity_and_limits_on_every_slope(slopes):
    found = objectives([CONTINUOUS, *slopes])["LM-12"]
    assert (found.lack, len(found.names)) == (None, len(slopes) + 1)


@pytest.mark.parametrize(
    "along_x",
    [
        {"increasing": "f", "along": "x"},
        {"holds": "d(f, x) < 9"},
        {"holds": "abs(d(f, x)) > 0.5"},
        {"holds": "abs(d(f, x, x)) < 9"},
        {"holds": "abs(d(x^2, x)) < 9"},
        {"holds": "abs(d(f, x)(0.5, y)) < 9"},
        {"holds": "abs(x*d(f, x)) < 9"},
        {"holds": "abs(d(f, x) - d(f, x, x)) < 9"},
        {**ALONG_X, "level": "advisory"},
        {**ALONG_X, "over": {"y": [0, 0.5]}},
        {**ALONG_X, "where": "x < y"},
    ],
    ids=str,
)
def test_what_does_not_limit_a_slope_on_the_whole_domain_earns_nothing(along_x):
    found = objectives([CONTINUOUS, along_x, ALONG_Y])["LM-12"]
    assert (found.lack, found.names) == ("no-slope-limit", ("x",))


def test_a_fixed_input_needs_no_slope_limit():
    assert objectives([CONTINUOUS, ALONG_X], inputs={"x": [0, 1], "y": [1, 1]})["LM-12"].lack is None


def test_a_model_that_jumps_is_not_stable():
    clauses = [{"increasing": "f", "along": "x"}, {"continuous": "y^2"}, {**CONTINUOUS, "over": {"x": [0, 0.4]}}]
    assert objectives(clauses, "x + y + where(x > 0.5, 1e6, 0)")["LM-12"].lack == "no-continuity"


def test_a_domain_that_the_model_chooses_is_not_the_whole():
    assert objectives([CONTINUOUS, ALONG_X, ALONG_Y], where="f < 5")["LM-12"].lack == "cut-by-model"


def test_a_failed_model_gets_credit_for_its_spec_and_data_alone():
    found = objectives([CONTINUOUS, ALONG_X, ALONG_Y, {"holds": "f < 1"}], files=[("train", TRAIN), ("test", TEST)])
    assert {id: each.lack for id, each in found.items()} == {
        **dict.fromkeys(["DA-02", "DM-06"]),
        **dict.fromkeys(["LM-09", "LM-10", "LM-12", "LM-15", "IMP-06"], "fail"),
    }


@pytest.mark.parametrize(
    ("files", "separation", "performance"),
    [
        ([("train", TRAIN), ("test", TEST)], None, None),
        ([("train", TRAIN)], "no-test", "no-test"),
        ([("test", TEST)], "no-train", "no-train"),
        ([("train", TRAIN), ("test", TEST + "0.1,0.2,0.6\n")], "shared", "shared"),
        ([("train", TRAIN), ("validation", TRAIN), ("test", TEST)], "shared", None),
    ],
)
def test_the_data_objectives_need_an_independent_test_set(files, separation, performance):
    found = objectives([CONTINUOUS], files=files)
    assert (found["DM-06"].lack, found["LM-09"].lack) == (separation, performance)


def test_a_clause_about_the_data_verifies_no_requirement_on_the_model():
    found = objectives([{"within_data": "range"}], files=[("train", "x,y,f\n0,0,0\n1,1,3\n")])
    assert (found["LM-10"].lack, found["LM-15"].lack) == ("no-clause", None)


@pytest.mark.parametrize(
    ("clause", "lack"),
    [
        ({"holds": "x*y >= 0"}, "no-clause"),
        ({"count": {"of": "shift", "roots": 0}, "along": "x"}, "no-clause"),
        ({"count": {"of": "f + shift", "roots": 0}, "along": "x"}, None),
        ({"holds": "x > 0.1", "where": "f > 2.5"}, None),
        ({"holds": "top.x > 0.5"}, None),
    ],
)
def test_only_a_clause_that_speaks_of_an_output_verifies_the_model(clause, lack):
    assert objectives([clause], define={"shift": "x + 1"}, points={"top": {"argmax": "f"}})["LM-10"].lack == lack

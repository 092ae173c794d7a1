"""Parameters, tolerances and measures: how they are read, refused, reported and verified."""

import shutil

import pytest

from envelope_cli import InputError, VerificationError, check, dossier, verify
from envelope_cli.api import evaluate
from envelope_cli.cli.terminal import describe
from tests.support.evidence import edit_json, put, sign_again, write_case
from tests.support.proving import subject

UNIT, ANY_CLAUSE = {"x": [0, 1]}, [{"continuous": "f"}]
SPEC = """\
envcert: 1
inputs: {x: [0, 2]}
output: y
data: rows.csv
accuracy: {max_error: 1e-9}
parameters: {k: {tolerance: 10%}}
points: {top: {argmax: y}}
measures:
  peak: {max: y(top), within: 1e-4}
  none: {min: log(x)}
clauses:
  - {id: late, holds: top < 1.1, level: advisory}
  - {increasing: y, tolerance: 0.13}
"""


def result(model, clauses=ANY_CLAUSE, inputs=UNIT, **sections):
    return evaluate(subject(model, inputs, clauses, **sections), effort=0.02).result


@pytest.mark.parametrize(
    ("model", "parameters", "cause"),
    [
        ("gain = 2\nf = gain*x", {"gian": {"tolerance": 1}}, "no constant named gian; did you mean gain"),
        ("mass = 2\nf = mass*x", {"mas": {"nominal": 2, "range": [1, 3]}}, "neither the model nor the spec"),
        ("k = 2\nf = k*x", {"k": {"nominal": 3, "range": [1, 4]}}, "could be this nominal value"),
        ("k = 2\nf = k*x", {"k": {"range": [3, 4]}}, "leaves out its value in the model"),
        ("k = 2\nf = k*x", {"k": {"range": [1, 4], "tolerance": 1}}, "either tolerance or range"),
        ("k = 2\nf = k*x", {"k": {"tolerance": -1}}, "cannot be negative"),
        ("k = 0\nf = k + x", {"k": {"tolerance": "2%"}}, "is no tolerance"),
        ("k = 90\nf = k*x", {"k": {"tolerance": "2%", "unit": "%"}}, "could be a share"),
        ("k = 90\nf = k*x", {"k": {"tolerance": "2 [%]"}}, "could be a share"),
        ("k = 90\nf = k*x", {"k": {"tolerance": "200 [ppm]"}}, "could be a share"),
        ("k = 90\nf = k*x", {"k": {"tolerance": "1 + 2%"}}, "the last term or to all"),
        ("k = 90\nf = k*x", {"k": {"tolerance": "-2%"}}, "cannot be negative"),
        ("k = 90\nf = k*x", {"k": {"tolerance": "1 [deg]"}}, "k has no unit"),
        ("k = 2\nj = 2*k\nf = j*x", {"k": {"tolerance": 1}, "j": {"tolerance": 1}}, "or follow the parameter k"),
        ("k = 2*x\nf = k*x", {"k": {"tolerance": 1}}, "depends on x"),
        ("k = 1/0\nf = k*x", {"k": {"tolerance": 1}}, "has no value"),
        ("k(u) = 2*u\nf = k(x)", {"k": {"tolerance": 1}}, "is a function here"),
        ("x", {"x": {"nominal": 0, "tolerance": 1}}, "also an input"),
    ],
)
def test_a_parameter_without_one_meaning_is_refused(model, parameters, cause):
    with pytest.raises(InputError, match=cause):
        subject(model, UNIT, ANY_CLAUSE, parameters=parameters)


@pytest.mark.parametrize(
    ("clause", "cause"),
    [
        ({"increasing": "f", "along": "k"}, "constant along a slice"),
        ({"increasing": "f", "strict": True, "tolerance": 1}, "keep one"),
        ({"continuous": "f", "tolerance": "1%"}, "could be a share"),
        ({"increasing": "f", "tolerance": "1 [%]"}, "could be a share"),
        ({"holds": "f > 0", "tolerance": 1}, "write it into a bound"),
    ],
)
def test_a_misplaced_key_is_refused(clause, cause):
    with pytest.raises(InputError, match=cause):
        subject("k = 2\nf = k*x", UNIT, [clause], parameters={"k": {"tolerance": 1}})


@pytest.mark.parametrize("within", ["1%", "1 [%]"])
def test_the_width_of_a_measure_is_no_percentage(within):
    with pytest.raises(InputError, match="could be a share"):
        subject("x", UNIT, [], measures={"top": {"max": "f", "within": within}})


def test_a_bare_number_is_refused_beside_a_parameter_with_two_units():
    model, sections = (
        "k = 2 [m]\nf = k*x",
        {"output": {"unit": "m"}, "parameters": {"k": {"tolerance": 5, "unit": "mm"}}},
    )
    with pytest.raises(InputError, match="could count m or count mm"):
        subject(model, UNIT, [{"holds": "k < 10"}], **sections)
    assert result(model, [{"holds": "0 < k <= 2005 [mm]"}, {"holds": "f <= 2.005"}], **sections).verdict == "pass"


@pytest.mark.parametrize(
    "region",
    [{"over": {"x": [0, 0]}}, {"where": "x == y"}, {"where": "x == 0 or x > 0.5", "over": {"y": [0, 0]}}],
)
def test_a_kink_is_not_overlooked_where_the_region_has_no_room_beside_it(region):
    clause = {"continuous": "d(f, x)", "tolerance": 0.1, **region}
    assert result("abs(x)*(1 + y)", [clause], {"x": [-1, 1], "y": [-1, 1]}).clauses[0].verdict != "proved"


def test_only_the_named_constant_and_those_computed_from_it_vary():
    model, sections = "a = 2\nb = a\nc = 3*b\nf = a + c + x", {"parameters": {"b": {"tolerance": 1}}}
    assert result(model, [], measures={"top": {"max": "f"}}, **sections).measures == {"top": ("12", "12")}


def test_a_tolerance_is_converted_to_the_unit_of_the_constant():
    model, inputs = "k = 36 [km/h]\nf = x/k", {"x": {"range": [0, 1], "unit": "m/s"}}
    found = result(model, inputs=inputs, output={"unit": "1"}, parameters={"k": {"tolerance": 1, "unit": "m/s"}})
    assert [(each.range, each.unit) for each in found.spec.parameters] == [(("32.4", "39.6"), "km/h")]


def test_a_step_is_sized_and_only_a_small_one_suggests_a_tolerance():
    small, large = (result(f"where(x < 0.5, x, x + {step})").clauses[0].reason for step in ("3.2e-17", "0.1"))
    assert small.endswith("steps by 3.2e-17 (if rounded coefficients are the cause, add tolerance: 4e-17)")
    assert large.endswith("steps by 0.1")


def test_a_measure_without_a_narrow_bracket_says_so_and_changes_no_verdict():
    measures = {"fine": {"max": "f", "within": "1e-60"}, "open": {"max": "1/x", "where": "x > 0"}}
    found = result("x*exp(-2*x)", measures=measures)
    assert (found.verdict, list(found.measures)) == ("pass", ["fine"])
    assert float(found.measures["fine"][0]) <= 0.18393972058572117 <= float(found.measures["fine"][1])
    assert "wider than" in describe(found) and "no bracket" in describe(found)


@pytest.fixture(scope="module")
def written(isolated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("measured")
    files = write_case(folder, SPEC, "k = 1\ny = x*exp(-k*x)")
    (folder / "rows.csv").write_text("x,y\n0,0\n1,0.36787944117\n")
    return check(*files, out=folder / "bundle", jobs=1), folder / "bundle"


def test_a_bundle_has_the_parameters_and_the_measures(written, tmp_path):
    found, bundle = written
    assert (found.verdict, found.accuracy[0].verdict, found.points) == ("pass", "met", {})
    assert found.clause("late").witness[0]["k"] == ("0.9", "0.9")
    assert verify(bundle, jobs=1, arithmetic="arb").results == (found,)
    dossier([bundle], tmp_path / "dossier", jobs=1)
    for page in (bundle / "report.md", tmp_path / "dossier/dossier.md"):
        assert all(text in page.read_text() for text in ("at least 0.4087", "no bracket", "k = 0.9", "Nominal"))


@pytest.mark.parametrize(
    ("bracket", "is_true"),
    [
        (["0.40875", "0.40884"], True),
        (["0.4087", "0.40875"], False),
        (["0.40876", "0.4088"], False),
        (["0.4", "0.41"], False),
    ],
)
def test_an_outgrown_bracket_must_be_true_and_as_narrow_as_it_says(written, tmp_path, bracket, is_true):
    folder = shutil.copytree(written[1], tmp_path / "bundle")
    for path in folder.glob("certificates/*"):
        edit_json(path, put("format", value=0))
    edit_json(folder / "result.json", put("measures", "peak", value=bracket))
    edit_json(folder / "result.json", put("measure_findings", 0, "values", "extreme", "bounds", value=bracket))
    sign_again(folder, render=True, reword=True, as_if_written=True)
    if is_true:
        assert verify(folder, jobs=1).bundles[0].proved_afresh
    else:
        with pytest.raises(VerificationError, match="peak"):
            verify(folder, jobs=1)

import json
from pathlib import Path

import pytest
import yaml

import envelope_cli
from envelope_cli import InputError
from tests.support.discover import X, envcert, write, write_network, write_rows


def describe(model, header="x,y", columns=(X, X), **options):
    write_rows("rows.csv", header, *columns)
    file = model if model.endswith(".onnx") else write("model.txt", model)
    return envelope_cli.init(file, "rows.csv", out="spec.yaml", jobs=1, **options)


def texts(description, verdict="proved"):
    return "\n".join(fact.text for fact in description.facts if fact.verdict == verdict)


def draft():
    return yaml.safe_load(Path("spec.yaml").read_text(encoding="utf-8"))


def test_a_cubic_is_described_and_passes_its_draft():
    found = describe("x^3 - 9*x^2 + 15*x")  # turns at 1 and 5, and bends at 3
    for expected in (
        "y >= -25; its lowest value is about -25, at x = 5",
        "y <= 250; its highest value is about 250, at x = 10",
        "1 local maximum, at x = 1",
        "1 inflection point, at x = 3",
        "y is decreasing for x in [1, 5]",
    ):
        assert expected in texts(found)
    assert "neither increasing nor decreasing" in texts(found, "refuted")
    assert "describes what this MODEL does" in found.spec and "expert must state what the SYSTEM" in found.spec
    assert envelope_cli.check("spec.yaml", "model.txt", jobs=1)


def test_samples_prove_nothing():
    """The dip is too narrow for any sample."""
    found = describe("x - 100*exp(-((x - 3.14159)*1e7)^2)")
    assert "increasing in x" not in texts(found) and "y >= 0" not in texts(found)
    assert envelope_cli.check("spec.yaml", "model.txt", jobs=1)


def test_every_pole_is_listed_and_the_draft_fails():
    found = describe("1/(x - 2.2) + 1/(x - 7.7)")
    assert [fact.verdict for fact in found.facts] == ["proved", "refuted", "proved", "refuted", "proved", "reported"]
    assert "x = 2.2" in found.facts[1].text and "x = 7.7" in found.facts[3].text
    assert envelope_cli.check("spec.yaml", "model.txt", jobs=1).verdict == "fail"


def test_directions_in_several_inputs_through_a_dialect():
    found = describe("x0^2 - 3*x1", "flow rate,b,spare,y", (X, X[::-1], X, X), dialect="pysr")
    for expected in (
        "strictly increasing in flow_rate",
        "strictly decreasing in b",
        "linear in b",
        "constant in spare",
    ):
        assert expected in texts(found)
    assert "x0 is flow_rate" in found.notes[0] and "inputs are taken to be" in found.notes[-1]
    assert envelope_cli.check("spec.yaml", "model.txt", dialect="pysr", jobs=1)


def test_units_come_from_headings_and_options():
    found = describe("t = s / 2 [m/s]", "s [km],t", units={"t": "s"})
    assert "t <= 5000 s" in texts(found)
    assert draft()["inputs"] == {"s": {"range": [0, 10], "unit": "km"}}
    assert envelope_cli.check("spec.yaml", "model.txt", jobs=1).clause("dimensions").verdict == "proved"


def test_a_network_takes_the_chosen_columns():
    found = describe(write_network("net.onnx", 2), "a,b,c,y", (X / 10, X, X / 20, X), inputs=["c", "first=a"])
    assert list(draft()["inputs"]) == ["c", "first"]
    assert "y >= 2;" in texts(found) and "increasing in first" in texts(found)
    assert envelope_cli.check("spec.yaml", "net.onnx", jobs=1)


def test_named_inputs_leave_the_other_columns_out():
    found = describe("e + b", "a,b,e,y", (X, X, X, X))
    assert list(draft()["inputs"]) == ["b", "e"] and draft()["output"] == {"name": "y"}
    assert "last free column, y" in found.notes[-1]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("x0 * x1", {}, "rows.csv:1: cannot tell the column of x0 and x1.*--dialect pysr"),
        ("a + b + y", {}, "which column is the model's output"),
        ("a / 2 [m]", {}, "there is none for a and y.*--unit a=UNIT"),
        ("a", {"units": {"z": "m"}}, "there is no z"),
        ("a", {"inputs": ["2a=a"]}, "cannot be a name"),
        ("a +* 2", {}, "model.txt:1: "),
    ],
)
def test_what_is_unclear_is_refused_with_the_remedy(model, options, message):
    with pytest.raises(InputError, match=message):
        describe(model, "a,b,y", (X, X, X), **options)
    assert not Path("spec.yaml").exists()


def test_the_command_writes_a_draft_once():
    arguments = "init", write("model.txt", "sqrt(x)"), "--data", write_rows("rows.csv", "x,y", X, X**0.5)
    first = envcert(*arguments, "--out", "specs/first.yaml", "--json")
    assert json.loads(first.stdout)["spec"] == Path("specs/first.yaml").read_text()
    assert envelope_cli.check("specs/first.yaml", "model.txt", jobs=1)
    assert "y is concave in x" in envcert(*arguments).stdout
    write("spec.yaml", "mine")
    again = envcert(*arguments)
    assert (again.returncode, Path("spec.yaml").read_text()) == (2, "mine") and "never overwritten" in again.stderr


@pytest.mark.parametrize(
    ("model", "header", "columns", "dialect"),
    [
        ("2*x0", "row,a,y", (X[::-1], X, 2 * X), "pysr"),
        ("2*x1", "y,a,b", (2 * X, X, X[::-1]), "julia"),
        ("2*a", "a,y,scatter", (X, 2 * X, X[::-1]), None),
        ("2*v", "sink,speed", (2 * X, X), None),
    ],
)
def test_columns_chosen_by_position_are_refused_if_others_fit_far_better(model, header, columns, dialect):
    with pytest.raises(InputError, match=r"fits far better with .*--output NAME=HEADING"):
        describe(model, header, columns, dialect=dialect)


def test_a_note_does_not_name_the_output():
    with pytest.raises(InputError, match="the model could be drag"):
        describe("drag = 2*x\nerror = 0.01*x")


def test_the_hull_is_offered_where_the_box_is_mostly_empty():
    near_x = X + (X % 1)
    found = describe("a - b", "a,b,y", (X, near_x, X - near_x))
    assert "-0.5 <= y <= 0 in the convex hull of the data" in texts(found)
    Path("spec.yaml").write_text(found.spec.replace("# where: tested", "where: tested"))
    assert draft()["regions"] == {draft()["where"]: {"hull": "data"}}
    assert envelope_cli.check("spec.yaml", "model.txt", jobs=1).verdict == "pass"

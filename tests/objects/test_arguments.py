"""Dicts, texts and data frames through the Python interface, and results in a notebook."""

import json
import pickle
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
import sympy as sp
from sklearn.linear_model import LinearRegression

import envelope_cli
from envelope_cli import InputError, check
from envelope_cli.objects.arguments import read_arguments
from envelope_cli.objects.frames import frame_file

SPEC = {"inputs": {"x": [0, 1]}, "clauses": [{"id": "rises", "increasing": "f"}]}
FRAME = pd.DataFrame({"x": [0, 0.25, 0.5, 1], "f": [1, 1.5, 2, 3]})
FITTED = LinearRegression().fit(FRAME[["x"]], FRAME["f"])
x = sp.Symbol("x")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_evidence_stands_without_the_objects(tmp_path):
    Path("own").mkdir()
    Path("own/far.txt").write_text("2*x + 1.001")
    FRAME.to_csv("own/near.csv", index=False)
    spec = {
        **SPEC,
        "data": [{"file": FRAME.assign(pilot="SECRET"), "role": "train"}, Path("own/near.csv")],
        "references": {"exact": 2 * x + 1, "fitted": FITTED, "far": {"file": tmp_path / "own/far.txt"}},
        "clauses": [{"holds": f"abs(f - {name}) < 0.01"} for name in ("exact", "fitted", "far")],
    }
    result = check(spec, FITTED, out="bundle", jobs=1)
    assert result.passed
    Path("own").rename("gone")
    assert envelope_cli.verify("bundle", jobs=1).results == envelope_cli.dossier(["bundle"], "d", jobs=1) == (result,)
    content = b"".join(path.read_bytes() for path in Path("bundle").rglob("*") if path.is_file())
    assert b"SECRET" not in content and str(tmp_path).encode() not in content
    assert check(SPEC, onnx.load("bundle/inputs/LinearRegression.onnx")).model.sha256 == result.model.sha256


def test_nothing_is_written_without_out():
    assert check(SPEC, "2*x + 1", data=FRAME, jobs=1).accuracy[0].rmse == 0
    assert not list(Path().iterdir())


@pytest.mark.parametrize("path", ["x", "x/2", "x-0.8", "3", "lr=0.1", "x+1.txt", "old (2)/x.onnx", Path("x + 1")])
def test_a_mistyped_path_is_no_formula(path):
    with pytest.raises(InputError, match="cannot read this file"):
        check(SPEC, path)


@pytest.mark.parametrize("text", ["f = x", "x / 2", "x+1", "x*np.pi", "x*1.e3", "def f(x):\n    return x"])
def test_formula_text(text):
    assert check(SPEC, text, jobs=1).passed


def test_a_file_that_exists_is_read_whatever_its_name():
    Path("x+1").write_text("-x")
    assert check(SPEC, "x+1", jobs=1).verdict == "fail"


def test_values_in_a_dict():
    inputs = {x: (np.float32(0.1), np.int64(2)), "y": np.array([1e-7, 0.1 + 0.2]), "z": [Fraction(1, 3), sp.pi]}
    clause = {"holds": np.str_("max(f, 0) >= 0"), "level": "advisory", "why": "no: #1, [a]"}
    subject, _ = read_arguments(
        {"inputs": inputs, "clauses": (clause, {"increasing": "f", "along": x, "strict": np.True_}), "data": None},
        "x + y",
    )
    assert "x: [0.1, 2]\n  y: [1e-07, 0.30000000000000004]\n  z: [1/3, math.pi]" in subject.study.source.text
    read, rises = subject.envelope.clauses
    assert (read.advisory, read.why) == (True, "no: #1, [a]") and rises.kind.strict


@pytest.mark.parametrize("ends", [{0, 1}, range(2), [0, np.nan], [0, np.inf], [0, 1j], [0, None]])
def test_other_ranges_are_refused(ends):
    with pytest.raises(InputError, match=r"\bx\b"):
        check({**SPEC, "inputs": {"x": ends}}, "2*x")


def test_a_mistake_in_a_dict_quotes_its_line():
    with pytest.raises(InputError, match=r"(?s)spec.yaml:\d.*f > zz"):
        check({**SPEC, "clauses": [{"holds": "f > zz"}]}, "2*x")


def test_an_object_does_not_take_the_name_of_a_file_that_the_spec_names():
    Path("old.txt").write_text("5*x")
    result = check({**SPEC, "references": {"old": 2 * x, "disk": "old.txt"}}, "2*x", jobs=1)
    assert [each.formula for each in result.references] == [("f = 2*x",), ("f = 5*x",)]


def test_cells():
    frame = pd.DataFrame(
        {
            "single": np.float32([0.1]),
            "double": [0.1 + 0.2],
            "flag": [True],
            "gear": pd.Categorical([8], [4, 8]),
            "gap": pd.array([None], "Int64"),
            "note": ['a "b",\nc'],
            1: [5],
        },
        index=pd.Index([2.5], name="t"),
    )
    assert frame_file(frame, "").text.split("\n") == [
        '"t","single","double","flag","gear","gap","note","column 1"',
        '2.5,0.1,0.30000000000000004,1,8,nan,"a ""b"", c",5',
        "",
    ]


@pytest.mark.parametrize(
    "data",
    [
        FRAME.set_index("x"),
        FRAME.set_index("x", drop=False),
        FRAME.to_dict("list"),
        FRAME.to_dict("series"),
        FRAME.assign(**{"a;b\tc": "#", "when": pd.Timestamp(0), "gaps": np.nan}).set_axis(list("#abc")),
    ],
)
def test_forms_of_one_table(data):
    for result in check(SPEC, "2*x + 1", data=data), check({**SPEC, "data": data}, "2*x + 1"):
        assert (result.accuracy[0].rows, result.accuracy[0].rmse) == (4, 0)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.reindex([0, 9, 1]), "frame.csv:3:.*nan"),
        ({"x": [0, None, 1], "f": [1, None, 3]}, "frame.csv:3:"),
        ({"x": [0, 1], "f": np.ma.array([1, 3], mask=[0, 1])}, "frame.csv:3:"),
        (pd.concat([FRAME, FRAME[["f"]] + 1], axis=1), "frame.csv:1:"),
        (pd.concat([FRAME, FRAME.mean().to_frame("Mean").T]), "Mean"),
        (pd.concat({"run": FRAME}, axis=1), "several levels"),
        (FRAME.assign(x=pd.to_timedelta([0, 1, 1, 1])), "frame.csv:2:"),
        ({"x": [0, 1], "f": [1]}, "differ in length"),
        ({"x": FRAME.x, "f": FRAME.f[::-1]}, "different indexes"),
        (FRAME.to_numpy(), "not ndarray"),
    ],
)
def test_tables_that_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        check(SPEC, "2*x + 1", data=data)


def test_export_init_and_select_take_objects():
    result = envelope_cli.export({**SPEC, "clauses": [{"holds": "f > 0"}]}, FITTED, "code", name="lift", jobs=1)
    assert result.passed and Path("code/lift.c").exists() and "<img" in result._repr_html_()
    frame = FRAME.rename(columns={"x": "air speed [m/s]"}).assign(run=[4, 3, 2, 1]).iloc[:, [2, 0, 1]]
    fitted = LinearRegression().fit(frame[["air speed [m/s]"]], frame["f"])
    draft = envelope_cli.init(fitted, frame, jobs=1).spec
    assert "increasing:" in draft and "air_speed:" in draft and check(draft, fitted, data=frame, jobs=1).passed
    spec = {**SPEC, "references": {"old": 2 * x}, "clauses": [{"holds": "f > old"}]}
    candidates = {"low": "2*x - 1", "raw": LinearRegression(), "near": 2 * x + 1.1}
    selection = envelope_cli.select(spec, candidates, data=FRAME, jobs=1)
    verdicts = {each.source: each.verdict for each in selection.candidates}
    assert verdicts == {"near.txt": "pass", "low.txt": "fail", "raw.onnx": "unreadable"}


def test_verified_results_show_themselves():
    shown = check({**SPEC, "name": "<b>lift"}, FITTED, data=FRAME, out="one", jobs=1)._repr_html_()
    assert shown in envelope_cli.verify("one", jobs=1)._repr_html_() and "<b>lift" not in shown
    assert envelope_cli.dossier(["one"], "all", jobs=1)[0]._repr_html_() == shown


def test_a_result_shows_itself():
    attack = "<script>alert(1)</script>"
    spec = {**SPEC, "name": attack, "clauses": [{"id": "low", "holds": "f < 2", "why": attack}, *SPEC["clauses"]]}
    result = check(spec, "2*x + 1", data=FRAME, jobs=1)
    html = result._repr_html_()
    assert "<script" not in html and "&lt;script" in html and "FAIL" in html
    assert html.count("data:image/svg+xml") >= 3
    (rules,) = re.findall("(?s)<style>\n(.*?)\n</style>", html)
    assert all(re.match(r"(div)?\.envcert-result [^,]*\{", re.sub(r"\(.*?\)", "", it)) for it in rules.split("\n"))
    assert repr(result) == "<Result fail for model.txt: 2 proved; refuted: low; reported: accuracy>"
    assert pickle.loads(pickle.dumps(result)) == result and "_as_html" not in json.loads(result.to_json())

"""Several outputs and references, from the spec to the bundle."""

import json
import shutil

import numpy as np
import onnxruntime
import pytest

import envelope_cli
from envelope_cli import InputError, VerificationError
from envelope_cli.estimate import estimate
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from envelope_cli.report.ci import cases
from tests.support.onnx_graphs import heads

HEAD = "envcert: 1\ninputs: {x: [0, 2]}\n"
PAIR = HEAD + "outputs: [a, b]\n"


@pytest.fixture
def check(tmp_path):
    def run(spec, model, files=None, **options):
        for name, text in {"spec.yaml": spec, "model.txt": model, **(files or {})}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return envelope_cli.check(tmp_path / "spec.yaml", tmp_path / "model.txt", jobs=1, **options)

    return run


def verdicts(result):
    return [clause.verdict for clause in result.clauses]


def holding(*claims):
    return f"clauses: {json.dumps([{'holds': claim} for claim in claims])}\n"


def test_each_output_is_the_assignment_of_its_name(check):
    result = check(PAIR + holding("a == b + 1", "b(1) == 3", "a < b"), "b = 3*x\nspare = 7\na = b + 1")
    assert verdicts(result) == ["proved", "proved", "refuted"]
    assert result.warnings == ("No output uses spare.",)


@pytest.mark.parametrize("model", ["a = x\nb = 1/(x - 1)", "a = x/(x - 1)\nb = x"])
def test_definedness_covers_an_output_that_no_clause_uses(check, model):
    result = check(PAIR + holding("x^2 >= 0"), model)
    assert (result.verdict, result.defined.verdict, result.defined.witness[0]["x"]) == ("fail", "refuted", ("1", "1"))


def test_each_output_counts_its_own_unit(check):
    spec = "envcert: 1\ninputs: {x: {range: [0, 2], unit: m}}\noutputs: {a: {unit: mm}, b: {unit: km}}\n"
    result = check(spec + holding("a(1) == 2000", "b(1) == 0.004", "b == 2*a"), "a = x + 1 [m]\nb = 2*a")
    assert verdicts(result) == ["proved"] * 3


@pytest.mark.parametrize(
    ("spec", "model", "message"),
    [
        (PAIR, "a = x\nB = x", "model.txt:2: the output b is not assigned"),
        (PAIR, "a = x\nb = x\n+ 1", "model.txt:3: this formula has no name"),
        (HEAD + "outputs: [a, a]\n", "a = x", "spec.yaml:3: the output a is listed twice"),
        (HEAD + "outputs: [a, x]\n", "a = x", "spec.yaml:2: x names an input and the output"),
        (PAIR + "output: a\n", "a = x", "spec.yaml:3: there is both"),
        (PAIR + "accuracy: {c: {rmse: 1}}\n", "a = x\nb = x", "spec.yaml:4: unknown key c"),
        (PAIR + "references: {old: gone.txt}\n", "a = x\nb = x", "spec.yaml:4: .*gone.txt: cannot read"),
        (PAIR + "references: {a: model.txt}\n", "a = x\nb = x", "spec.yaml:4: the name a is already in use"),
        (PAIR + "references: {old: model.txt}\ndefine: {g: old}\n", "a = x\nb = x", "write old.a or old.b"),
        (PAIR + "references: {old: model.txt}\ndefine: {g: old.c}\n", "a = x\nb = x", "write old.a or old.b"),
    ],
)
def test_mistakes_are_placed(check, spec, model, message):
    with pytest.raises(InputError, match=message):
        check(spec + holding("x^2 >= 0"), model)


def test_accuracy_is_measured_for_each_set_and_each_output_with_a_column(check):
    spec = PAIR + "data: [both.csv, one.csv]\naccuracy: {a: {max_error: 0.5}}\n"
    result = check(spec, "a = x\nb = 2*x", {"both.csv": "b,x,a\n0,1,1.25\n", "one.csv": "x,a\n2,3\n"})
    assert [(each.file, each.output, each.max_error, each.verdict) for each in result.accuracy] == [
        ("both.csv", "a", 0.25, "met"),
        ("both.csv", "b", 2, "reported"),
        ("one.csv", "a", 1, "missed"),
    ]
    assert len({case.name for case in cases(result)}) == 4


def test_a_plain_limit_applies_to_each_output_that_has_none_of_its_own(check):
    spec, model = PAIR + "data: rows.csv\naccuracy: {max_error: 0.5, b: {max_error: 3}}\n", "a = x\nb = x"
    result = check(spec, model, {"rows.csv": "x,a,b\n1,2,3\n"})
    assert [each.verdict for each in result.accuracy] == ["missed", "met"]
    with pytest.raises(InputError, match="no column is named 'a'"):
        check(spec, model, {"rows.csv": "x,b\n1,3\n"})


def test_an_output_does_not_take_the_column_of_its_namesake_in_another_case(check):
    spec = HEAD + "outputs: [Cl, CL]\ndata: rows.csv\n" + holding("x^2 >= 0")
    assert [each.output for each in check(spec, "Cl = x\nCL = x", {"rows.csv": "x,CL\n1,1\n"}).accuracy] == ["CL"]


def read_graph(widths, names):
    request = ModelRequest({"x": "", "y": ""}, dict.fromkeys(names.split(), ""), by_name=True)
    return read_model(SourceFile("model.onnx", heads(widths)), request)


HEADS = {"CL": 1, "CD": 1, "Cm": 1}


@pytest.mark.parametrize(
    ("widths", "names", "columns"),
    [
        (HEADS, "Cm CL CD", [2, 0, 1]),
        (HEADS, "CD", [1]),
        (HEADS, "cl cd cm", [0, 1, 2]),
        ({"Y": 3}, "Cm CL CD", [0, 1, 2]),
        ({"forces": 2, "moment": 1}, "p q r", [0, 1, 2]),
    ],
)
def test_onnx_outputs_go_by_name_or_else_in_order(widths, names, columns):
    row = np.hstack(onnxruntime.InferenceSession(heads(widths)).run(None, {"X": np.array([[1, 2]], "f")}))[0]
    found = [float(estimate(term.value, {"x": 1, "y": 2})) for term in read_graph(widths, names).terms.values()]
    assert found == pytest.approx(row[columns], abs=1e-6)


@pytest.mark.parametrize(
    ("widths", "names"),
    [
        (HEADS, "CL CD Cn"),
        (HEADS, "lift drag Cm"),
        (HEADS, "cd cl cm"),
        (HEADS, "CL Cn"),
        ({"y0": 1, "y1": 1}, "y1 y2"),
        ({"Cm": 1, "forces": 2}, "CL CD Cm"),
        ({"Y": 3}, "CL CD"),
    ],
)
def test_onnx_outputs_that_partly_match_are_refused(widths, names):
    with pytest.raises(InputError, match=r"same names|list them all"):
        read_graph(widths, names)


def test_a_reference_serves_in_every_place(check):
    spec = HEAD + (
        "references: {old: old.txt}\nwhere: old <= 2.25\npoints: {p: {root: old - 1}}\nclauses:\n"
        "- holds: f - old.f == 1\n- holds: old(1.5) == 2.25\n- holds: d(old, x)(p) == 2\n- convex: old\n"
        "- {holds: x > 1, where: old > 1}\n- holds: x < 1.5\n"
    )
    assert verdicts(check(spec, "x^2 + 1", {"old.txt": "x^2"})) == ["proved"] * 5 + ["refuted"]


def test_a_gap_in_a_reference_refutes_its_clauses_and_not_the_model(check):
    result = check(HEAD + "references: {old: old.txt}\n" + holding("old == 1"), "x", {"old.txt": "(x - 1)/(x - 1)"})
    assert (result.defined.verdict, verdicts(result)) == ("proved", ["refuted"])
    assert "in old" in result.clauses[0].reason


def test_a_reference_with_its_own_inputs_is_called_in_its_own_units_and_ranges(check):
    spec = (
        "envcert: 1\ninputs: {v: {range: [0, 72], unit: km/h}}\noutput: {name: s, unit: m}\n"
        "references: {old: {file: old.txt, inputs: {v: {range: [0, 20], unit: m/s}}, output: {unit: km}}}\n"
    )
    files = {"old.txt": "v/1000"}
    result = check(spec + holding("old(v) == s", "old(2*v) >= 0"), "v * 1 [s]", files)
    assert verdicts(result) == ["proved", "refuted"]
    assert "outside the domain of old" in result.clauses[1].reason
    with pytest.raises(InputError, match=r"call it with a value for each, as in old\(v\)"):
        check(spec + holding("old == s"), "v * 1 [s]", files)


def test_a_reference_needs_only_the_outputs_that_are_used(check):
    spec, files = PAIR + "references: {old: old.csv}\n", {"old.csv": "x,b\n0,0\n2,4\n"}
    assert verdicts(check(spec + holding("b == old.b"), "a = x\nb = 2*x", files)) == ["proved"]
    for claim in ("a < old.a + old.b", "a < old + old.b"):
        with pytest.raises(InputError):
            check(spec + holding(claim), "a = x\nb = 2*x", files)


def test_references_are_bundled_without_their_folders_and_read_again(check, tmp_path):
    spec = PAIR + "references: {old: private/model.txt}\n" + holding("abs(a - old.a) < 3")
    files = {"private/model.txt": 'a = table("rows.csv", x)\nb = 1', "private/rows.csv": "x,a\n0,0\n2,4\n"}
    result = check(spec, "a = x\nb = x", files, out=tmp_path / "out")
    shutil.rmtree(tmp_path / "private")
    assert (result.model.file, result.references[0].file) == ("model.txt", "2-model.txt")
    assert envelope_cli.verify(tmp_path / "out").results[0].files == result.files
    texts = {str(path.relative_to(tmp_path / "out")): path.read_text() for path in (tmp_path / "out").rglob("*.*")}
    assert [name for name, text in texts.items() if "private" in text] == ["inputs/spec.yaml"]
    assert all(file.sha256 in texts["report.md"] for file in result.files) and len(result.files) == 2
    assert {"plots/model-output2.svg", "plots/reference-1-1.svg", "plots/reference-1-2.svg"} <= texts.keys()
    (tmp_path / "out/inputs/rows.csv").write_text("x,a\n0,0\n2,2\n")
    with pytest.raises(VerificationError, match=r"rows\.csv"):
        envelope_cli.verify(tmp_path / "out")


@pytest.mark.parametrize("model", ["model.txt", "rows.csv"])
def test_a_table_that_is_also_data_is_held_once_under_its_own_name(check, tmp_path, model):
    spec = (
        HEAD
        + "data: rows.csv\nreferences: {same: ./rows.csv, other: b/rows.csv}\n"
        + holding("f == same", "f == other")
    )
    rows = "# Computed\nx,f\n0,0\n2,4\n"
    check(spec, 'table("rows.csv", x)', {"rows.csv": rows, "b/rows.csv": "x,f\n0,0\n2,5\n"})
    result = envelope_cli.check(tmp_path / "spec.yaml", tmp_path / model, out=tmp_path / "out", jobs=1)
    assert [each.file for each in (result.model, *result.data, *result.references)] == [
        model,
        "rows.csv",
        "rows.csv",
        "2-rows.csv",
    ]
    assert verdicts(result) == ["proved", "refuted"]
    assert (tmp_path / "out/inputs/rows.csv").read_text() == rows
    assert envelope_cli.verify(tmp_path / "out", jobs=1).results == (result,)
    assert "left out of the evidence" not in (tmp_path / "out/report.md").read_text()


def test_a_dossier_compares_models_only_against_the_same_reference(check, tmp_path):
    spec = "envcert: 1\ninputs: {x: [0, 1], y: [0, 1]}\nreferences: {old: old.txt}\n" + holding("abs(f - old) < 3")
    for number, old in enumerate(["x*y", "x + y"]):
        check(spec, "x", {"old.txt": old}, out=tmp_path / f"out{number}")
    envelope_cli.dossier([tmp_path / "out0", tmp_path / "out1"], out=tmp_path / "both")
    assert envelope_cli.verify(tmp_path / "both").verdict == "pass"
    assert (tmp_path / "both/dossier.md").read_text().count("Reference old") == 2
    assert "largest sampled difference" in (tmp_path / "out0/plots/reference-1-1.svg").read_text()


def test_a_bundle_does_not_replace_the_reference(check, tmp_path):
    check(HEAD + holding("f >= 0"), "x", out=tmp_path / "out")
    spec = HEAD + "references: {approved: out/inputs/model.txt}\n" + holding("f == approved")
    with pytest.raises(InputError, match="would replace this file"):
        check(spec, "2*x", out=tmp_path / "out")
    assert verdicts(check(spec, "2*x", out=tmp_path / "next")) == ["refuted"]


@pytest.mark.parametrize(
    ("order", "claim", "is_refused"),
    [
        ("yx", "old(x, y) == -f", True),
        ("yx", "old(x/2, y/2) == -f/2", True),
        ("yx", "old(y, x) == f", False),
        ("xy", "old(y, x) == -f", False),
    ],
)
def test_a_reference_with_another_order_of_inputs_is_not_called_in_the_spec_s(check, order, claim, is_refused):
    own = json.dumps({name: [0, 1] for name in order})
    spec = f"envcert: 1\ninputs: {{x: [0, 1], y: [0, 1]}}\nreferences: {{old: {{file: old.txt, inputs: {own}}}}}\n"
    arguments = spec + holding(claim), "x - y", {"old.txt": "x - y"}
    if is_refused:
        with pytest.raises(InputError, match="x stands for y by its position"):
            check(*arguments)
    else:
        assert verdicts(check(*arguments)) == ["proved"]

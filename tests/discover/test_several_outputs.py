"""`init` and `select` on models with several outputs, and on tables."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import envelope_cli
from envelope_cli import InputError
from tests.support.onnx_graphs import heads

SPEC = "envcert: 1\ninputs: {x: [0, 2]}\noutputs: [a, b]\ndata: rows.csv\nclauses: [holds: a < b]"
ROWS = "x,a,b\n0,0,100\n1,1,101\n2,4,102\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text(ROWS)


@pytest.mark.parametrize(("name", "text"), [("model.txt", "b = x + 100.5\na = x^2"), ("table.csv", ROWS)])
def test_a_draft_covers_each_output_and_the_model_passes_it(name, text):
    Path(name).write_text(text)
    envelope_cli.init(name, "rows.csv", out="draft.yaml", jobs=1)
    result = envelope_cli.check("draft.yaml", name, jobs=1)
    assert result.passed
    assert {"a-floor", "b-ceiling", "a-increasing-in-x", "b-continuous"} <= {each.id for each in result.clauses}


def test_outputs_by_position_are_refused_if_other_columns_fit_better():
    Path("model.onnx").write_bytes(heads({"Y": 2}))
    points = np.random.default_rng(0).random((9, 2)).astype("f")
    (values,) = onnxruntime.InferenceSession("model.onnx").run(None, {"X": points})
    np.savetxt("rows.csv", np.hstack([points, values[:, ::-1]]), "%.4f", ",", header="x,y,q,p", comments="")
    with pytest.raises(InputError, match="fits far better"):
        envelope_cli.init("model.onnx", "rows.csv", jobs=1)
    assert envelope_cli.init("model.onnx", "rows.csv", output=["p", "q"], jobs=1).title.startswith("p and q by")


def test_select_ranks_by_relative_error_and_saves_a_table_as_a_table():
    Path("spec.yaml").write_text(SPEC)
    Path("formula.txt").write_text("a = x^2 + 0.5\nb = x + 100")
    Path("table.csv").write_text("x,a,b\n0,0,102\n1,1,103\n2,4,104\n")
    selection = envelope_cli.select("spec.yaml", ["formula.txt", "table.csv"], save="best.txt", jobs=1)
    assert (selection.selected.source, selection.model_file, selection.unit) == ("table.csv", "best.csv", "%")
    assert selection.selected.rmse == pytest.approx(100 * 2 / 101 / 2**0.5)


def test_a_matrix_names_its_inputs_in_its_corner():
    Path("matrix.csv").write_text("a\\x,0,2\n0,100,102\n4,100,102\n")
    Path("rows.csv").write_text("run,x,a,b\n7,0,0,100\n8,2,4,102\n")
    assert envelope_cli.init("matrix.csv", "rows.csv", jobs=1).title.startswith(
        "b by matrix.csv, for x in [0, 2] and a"
    )

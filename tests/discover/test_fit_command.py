import json
import sys
from pathlib import Path

import numpy as np
import pytest

import envelope_cli
from envelope_cli import InputError
from envelope_cli.discover.fit import regression
from envelope_cli.estimate import estimate
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from tests.support.discover import X, envcert, write_rows, write_spec


@pytest.fixture(autouse=True)
def small_search(monkeypatch):
    monkeypatch.setattr(regression, "POPULATION", 40)
    monkeypatch.setattr(regression, "GENERATIONS", 6)


def fit(**options):
    return envelope_cli.fit("spec.yaml", **{"jobs": 1, "rounds": 1} | options)


def test_the_same_seed_gives_the_same_formulas():
    write_rows("rows.csv", "x,y", X, np.exp(X / 3))
    write_spec(clauses="[{increasing: y}]")
    first, again, other = (fit(seed=seed) for seed in (1, 1, 2))
    assert first.to_json() == again.to_json() != other.to_json()
    cubic = next(entry for entry in first.candidates if entry.source == "polynomial-3")
    assert first.selected.rmse < cubic.rmse


def test_the_result_is_homogeneous_in_awkward_units():
    heat, pressure = np.random.default_rng(0).uniform((-20, 990), (40, 1030), (30, 2)).T
    write_rows("rows.csv", "T,p,y", heat, pressure, heat * 1.8 + pressure / 100)
    inputs = "{T: {range: [-20, 40], unit: degC}, p: {range: [990, 1030], unit: hPa}}"
    write_spec(inputs=inputs, output="{name: y, unit: degF}", clauses="[{homogeneous: true}]")
    assert fit(save="best.txt").selected.rmse < 1e-5
    assert envelope_cli.check("spec.yaml", "best.txt", jobs=1)


def test_only_training_data_is_fitted():
    write_rows("rows.csv", "x,y", X, 2 * X)
    write_rows("held.csv", "x,y", X, 2 * X + 50)
    write_spec(clauses="[{continuous: y}]", data="[{file: rows.csv, role: train}, {file: held.csv, role: test}]")
    train, test = fit().judgement.result.accuracy
    assert train.rmse < 1e-9 and test.rmse == pytest.approx(50)
    write_spec(clauses="[{continuous: y}]", data="{file: held.csv, role: test}")
    with pytest.raises(InputError, match=r"spec.yaml:4: fit needs training data"):
        fit()


def test_while_none_passes_the_whole_budget_is_used():
    write_rows("rows.csv", "x,y", X, X**2)
    write_spec(clauses="[{continuous: y}, {id: tall, holds: y > 1000}]")
    labels = []
    selection = fit(rounds=3, progress=lambda done, total, label: labels.append(label))
    assert not selection and next(iter(selection.in_the_way)) == "tall"
    assert "round 3 of at most 3: symbolic regression" in labels


def test_the_command_names_the_clauses_in_the_way():
    write_rows("rows.csv", "x,y", X[::4], X[::4])
    spec = write_spec(clauses="[{id: tall, holds: y > 1000}]")
    run = envcert("fit", spec, "--rounds", "1", "--jobs", "1", "--no-report")
    assert run.returncode == 1 and "In the way, with the number of candidates: tall (" in run.stdout


def test_the_bundle_holds_the_written_model():
    write_rows("rows.csv", "x,y", X, X**2)
    write_spec(clauses="[{convex: y}]")
    selected = json.loads(fit(out="best").to_json())["selected"]
    assert Path(selected["file"]).read_bytes() == Path(selected["bundle"], "inputs/fitted.txt").read_bytes()
    assert envelope_cli.verify("best", jobs=1).bundles[0].judgement.result.passed


@pytest.mark.parametrize("operators", regression.OPERATOR_SETS)
def test_a_formula_is_written_as_operon_computes_it(operators, monkeypatch):
    features = np.random.default_rng(0).uniform(0.5, 1, (40, 2))
    target, compared, scaled = features[:, 0] / features[:, 1] - features[:, 1] ** 3, [], regression._scaled

    def compare(part, values, target):
        model = read_model(SourceFile("model.txt", part[0].encode()), ModelRequest({"a": "", "b": ""}, {"y": ""}))
        ours = estimate(model.term.value, {"a": features[:, 0], "b": features[:, 1]})
        compared.append(np.allclose(ours, values, 1e-3, 1e-3))
        return scaled(part, values, target)

    monkeypatch.setattr(regression, "_scaled", compare)
    assert regression.regress(regression.Run(features, target, ("a", "b"), operators, 15, 0, np.inf))
    assert len(compared) > 20 and np.mean(compared) > 0.95  # float32 spoils the few that cancel


def test_a_missing_extra_gets_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyoperon", None)
    with pytest.raises(InputError, match=r"pip install .*\[fit\]"):
        fit()

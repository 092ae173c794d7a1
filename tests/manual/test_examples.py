import runpy
from fractions import Fraction
from pathlib import Path

import pytest

import envelope_cli

ROOT = Path(__file__).parents[2]


def check(folder, model, spec="spec.yaml"):
    return envelope_cli.check(ROOT / "specs" / folder / spec, ROOT / "specs" / folder / model, jobs=1)


def unproved(result):
    return {clause.id: clause.verdict for clause in result.clauses if clause.verdict != "proved"}


def test_the_data_is_the_derived_formula_rounded():
    note, _, *rows = (ROOT / "data/mini_nimbus_computed.csv").read_text().splitlines()
    assert "Computed, not measured" in note
    assert [row.split(",")[0] for row in rows] == ["67.5", *map(str, range(70, 191, 5))]
    for row in rows:
        v, sink = map(Fraction, row.split(","))
        stall = (60**2 * v**2 / (60**2 - v**2)) ** 2
        exact = (Fraction("3.09848e-7") + Fraction("2.7123e-15") * stall) * v**3 + Fraction("27.6334") / v
        assert sink == round(exact, 2)


@pytest.mark.parametrize(
    ("model", "least_sink", "best_glide"),
    [
        ("symbolic.txt", 82.5477505, 97.1940330),
        ("derived.txt", 81.3597457, 98.4803964),
        ("network.txt", 82.2465659, 97.2065833),
    ],
)
def test_the_three_sailplane_models_pass(model, least_sink, best_glide):
    result = check("mini_nimbus", model)
    assert (result.verdict, unproved(result)) == ("pass", {})
    assert [float(result.points[name]["v"][0]) for name in ("v_brd", "v_ld")] == pytest.approx([least_sink, best_glide])


def test_the_sailplane_passes_for_every_coefficient_and_mass():
    result = check("mini_nimbus/tolerances", "model.txt")
    assert (result.verdict, unproved(result), len(result.spec.parameters)) == ("pass", {}, 5)
    low, high = map(float, result.measures["poorest_glide"])
    assert high - 0.01 <= low <= 40.5347 <= high


def test_the_rippled_model_fits_as_well_but_fails():
    rippled, smooth = check("mini_nimbus", "rippled.txt"), check("mini_nimbus", "symbolic.txt")
    assert (rippled.accuracy[0].verdict, rippled.accuracy[0].rmse) == ("met", smooth.accuracy[0].rmse)
    assert rippled.verdict == "fail"
    assert unproved(rippled) == {"one-minimum": "refuted", "no-inflection": "refuted"}


def test_the_f16_elevator_reverses_in_one_corner():
    result = check("f16_pitch", "model.txt")
    assert (result.verdict, unproved(result)) == ("fail", {"elevator-sense": "refuted"})
    [witness] = result.clause("elevator-sense").witness
    assert float(witness["alpha"][0]) + float(witness["de"][0]) > 0.7
    assert check("f16_pitch", "model.txt", "restricted.yaml").verdict == "pass"


def test_the_a320_passes_with_one_advisory_clause_refuted():
    result = check("a320_drag", "model.txt")
    assert (result.verdict, unproved(result)) == ("pass", {"best-speed-above-100": "refuted"})


def test_the_wing_table_is_what_its_script_computes():
    script = runpy.run_path(str(ROOT / "specs/wing_surrogate/make.py"))
    assert script["table"]() == (ROOT / "data/wing_computed.csv").read_text()


def test_the_wing_network_strays_further_between_the_rows_than_at_them():
    result = check("wing_surrogate", "network.onnx")
    assert (result.verdict, unproved(result)) == ("pass", {"as-close-as-at-the-rows": "refuted"})
    assert [(each.output, each.verdict) for each in result.accuracy] == [("CL", "met"), ("CD", "met"), ("Cm", "met")]
    assert result.accuracy[0].max_error < 0.003

import re
from xml.etree import ElementTree

import pytest

from envelope_cli import check, verify
from envelope_cli.report.plots.drawing import MAX_DOTS
from envelope_cli.report.plots.maps import FAILS
from tests.support.evidence import ROOT, write_case

ONE_INPUT = "envcert: 1\ninputs: {x: [0, 10]}\nclauses: "


def labels(plot):
    return [text.text or "" for text in ElementTree.parse(plot).iterfind(".//{*}text")]


def test_the_dossier_overlays_the_models_in_four_panels(sailplanes):
    shown = labels(sailplanes / "dossier/plots/models-1.svg")
    assert {"symbolic.txt (1.2)", "rippled.txt (2.2)", "vs [m/s]", "glide", "v_brd", "v_ld"} <= set(shown)
    assert sum(label.startswith("slope of") for label in shown) == 2
    assert "not a proof" in shown[-1]


def test_several_inputs_get_a_map_and_slices_with_thinned_data(tmp_path):
    spec = "envcert: 1\ninputs: {a: [0, 1], b: [0, 1], c: [0, 1]}\nwhere: a + b < 1.8\ndata: rows.csv\n"
    files = write_case(tmp_path, spec + "clauses: [{holds: f < 0.6}]", "a*b + c/10")
    rows = [f"{index % 200 / 250},{index // 200 / 125},0.5,0.3" for index in range(20_000)]
    (tmp_path / "rows.csv").write_text("\n".join(["a,b,c,f", *rows]))
    check(*files, out=tmp_path / "out")
    plot = tmp_path / "out/plots/clause-1.svg"
    assert {"holds where sampled", "fails", "outside the region", "counterexample", "a", "b", "c"} <= set(labels(plot))
    assert any("of 20000 rows" in label for label in labels(plot))
    assert FAILS in plot.read_text()
    assert 1000 < plot.read_text().count("h0") < MAX_DOTS + 50


@pytest.mark.parametrize(
    ("model", "ends"),
    [
        ("1/(x - 1)", "0, 2"),
        ("sqrt(-1 - x)", "0, 2"),
        ("exp(1000*x)", "0, 2"),
        ("7", "0, 2"),
        ("x", "1, 1"),
        ("x", "1, 1.00000000000000001"),
    ],
)
def test_awkward_models_still_get_sound_plots(tmp_path, model, ends):
    spec = f"envcert: 1\ninputs: {{x: [{ends}]}}\nclauses: [{{holds: f > 3}}, {{continuous: f}}]"
    result = check(*write_case(tmp_path, spec, model), out=tmp_path / "out")
    for plot in (tmp_path / "out").glob("plots/*"):
        assert not re.search(r"\b(nan|inf)\b|[ML-](nan|inf)", plot.read_text())
        assert "not a proof" in labels(plot)[-1]
    assert verify(tmp_path / "out").verdict == result.verdict


def close_up_ticks(plot):
    shown = labels(plot)
    start = next(index for index, label in enumerate(shown) if label.endswith("close up"))
    return [float(label.replace("−", "-")) for label in shown[start + 1 : shown.index("x", start)]]


def test_a_pole_too_narrow_to_see_is_ruled_and_shown_close_up_once(tmp_path):
    check(*write_case(tmp_path, ONE_INPUT + "[{continuous: f}]", "x + 1e-7/(x - 3.14159)"), out=tmp_path / "out")
    plots = tmp_path / "out/plots"
    assert "undefined" in labels(plots / "model.svg")
    assert all(abs(tick - 3.14159) < 0.01 for tick in close_up_ticks(plots / "defined.svg"))
    assert not (plots / "clause-1.svg").exists()


def test_a_line_of_poles_is_mapped_and_cut_across_but_not_along(tmp_path):
    spec = "envcert: 1\ninputs: {x: [0, 3], y: [1, 2]}\nclauses: [{continuous: f}]"
    check(*write_case(tmp_path, spec, "y/(x^2 - 2)"), out=tmp_path / "out")
    plot = tmp_path / "out/plots/defined.svg"
    assert FAILS in plot.read_text()
    assert [labels(plot).count(name) for name in ("x", "y")] == [2, 1]


def test_a_dip_between_two_samples_is_drawn(tmp_path):
    model = "2 - 1.5/(1 + ((x - 3.14159)/0.0001)^2)"
    check(*write_case(tmp_path, ONE_INPUT + "[{holds: f > 1}]", model), out=tmp_path / "out")
    assert "1" in labels(tmp_path / "out/plots/model.svg")  # the axis reaches down to it
    assert abs(close_up_ticks(tmp_path / "out/plots/clause-1.svg")[-1] - 3.14159) < 0.001


def test_a_count_on_slices_shows_where_the_slope_turns_and_only_a_failure_is_red(tmp_path):
    folder = ROOT / "specs" / "a320_drag"
    check(folder / "spec.yaml", folder / "model.txt", out=tmp_path / "out")
    assert {"falling", "rising", "m = 42.6 t", "m = 78 t"} <= set(labels(tmp_path / "out/plots/clause-7.svg"))
    assert "counterexample" not in labels(tmp_path / "out/plots/clause-7.svg")
    assert not any(FAILS in plot.read_text() for plot in (tmp_path / "out/plots").iterdir())

"""Each test spoils one thing in a good bundle, and expects the refusal that names it."""

import json
import os
import shutil
import sys

import pytest

import envelope_cli
from envelope_cli import VerificationError, verify
from envelope_cli.evidence import checksums, dossier, editions
from tests.support.evidence import SPEC, contents, edit, edit_json, envcert, put, sign_again, write_case


def refused(folder, cause, **options):
    with pytest.raises(VerificationError, match=cause):
        verify(folder, **options)


@pytest.mark.parametrize("arithmetic", ["binary64", "arb"])
def test_a_good_bundle_gives_its_stored_result(original, arithmetic):
    found = verify(original, arithmetic=arithmetic)
    assert (found.kind, found.signer, found.verdict) == ("bundle", "the local key", "fail")
    assert found.results[0].to_json() == (original / "result.json").read_text()


def test_signing_again_alone_changes_nothing(copy, original):
    sign_again(copy, render=True)
    assert contents(copy) == contents(original)


def test_any_changed_or_missing_file_is_refused(copy):
    for name, content in contents(copy).items():
        (copy / name).write_bytes(content + b" ")
        refused(copy, "SHA256SUMS" if name.startswith("SHA") else f"{name} was changed")
        (copy / name).unlink()
        refused(copy, f"{name} is missing")
        (copy / name).write_bytes(content)


@pytest.mark.parametrize(
    "name", ["notes.txt", ".hidden", "inputs/other.csv", "plots/SHA256SUMS", "plots/seal.svg", "certificates/more.json"]
)
def test_an_added_file_is_refused_even_if_signed(copy, name):
    (copy / name).write_text("Approved.")
    refused(copy, f"{name} was added")
    sign_again(copy)
    refused(copy, f"{name} is no")


def test_no_path_leads_out(copy, tmp_path):
    outside = shutil.copy(copy / "inputs/model.txt", tmp_path / "outside.txt")
    edit_json(copy / "manifest.json", lambda manifest: manifest["inputs"][1].update(file="../../outside.txt"))
    sign_again(copy)
    refused(copy, "outside.txt is missing")
    sealed = checksums.sealed({"../outside.txt": outside.read_bytes()}, envelope_cli.api.Destination.prepare(copy).key)
    (tmp_path / "second").mkdir()
    for name in (checksums.SUMS, checksums.SIGNATURE):
        (tmp_path / "second" / name).write_bytes(sealed[name])
    refused(tmp_path / "second", "outside.txt is missing")


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to(path.with_name("report.html"))])
def test_links_and_pipes_are_never_opened(copy, make):
    (copy / "report.md").unlink()
    make(copy / "report.md")
    refused(copy, "report.md is a link or a special file")


def test_sizes_are_limited(copy):
    os.truncate(copy / "inputs/rows.csv", checksums.MAX_BYTES + 1)
    refused(copy, "over the limit")


LIES = {
    "verdict": put("verdict", value="pass"),
    r"clauses\[ceiling\].verdict": put("clauses", 1, "verdict", value="proved"),
    r"clauses\[ceiling\].advisory": put("clauses", 1, "advisory", value=True),
    r"clauses\[ceiling\].witness": put("clauses", 1, "witness", value=[{"x": ["1", "1"]}]),
    r"clauses\[ceiling\].values.value": put("clauses", 1, "values", "value", "bounds", value=["1.7501", "1.7501"]),
    r"clauses\[floor\].margin": put("clauses", 0, "margin", value=["0.63", "0.64"]),
    r"clauses\[floor\].statement": put("clauses", 0, "statement", value=lambda text: text.replace(">", "<")),
    r"clauses\[floor\].why": put("clauses", 0, "why", value="The authority asked for it."),
    r"clauses\[rising\].written": put("clauses", 2, "written", value="increasing: y"),
    "clauses as": put("clauses", value=lambda clauses: clauses[:1]),
    "points.lowest": put("points", "lowest", "x", value=["0.7", "0.8"]),
    r"accuracy\[rows.csv\].rmse": put("accuracy", 0, "rmse", value=0.001),
    "spec.severity": put("spec", "severity", value="catastrophic"),
    "spec.definitions": put("spec", "definitions", value={}),
    r"spec.inputs\[1\].range": put("spec", "inputs", 0, "range", value=["0", "3"]),
    "model.formula": put("model", "formula", value=["y = (x - 0.75)^2 + 0.625"]),
    "warnings": put("warnings", value=["The authority has seen it."]),
}


@pytest.mark.parametrize("as_if_written", [False, True])
@pytest.mark.parametrize("place", LIES)
def test_a_lie_is_refused_though_signed_and_reported_consistently(copy, place, as_if_written):
    edit_json(copy / "result.json", LIES[place])
    sign_again(copy, render=True, reword=True, as_if_written=as_if_written)
    refused(copy, f"the stored result gives {place}")


@pytest.mark.parametrize("as_if_written", [False, True])
@pytest.mark.parametrize(
    ("position", "key", "words"), [(0, "proof", ["Approved."]), (0, "figure", "a wide margin"), (1, "reason", "a tie")]
)
def test_not_even_a_word_may_differ(copy, position, key, words, as_if_written):
    edit_json(copy / "result.json", put("clauses", position, key, value=words))
    sign_again(copy, render=True, as_if_written=as_if_written)
    refused(copy, rf"clauses\[\w+\].{key}")


@pytest.mark.parametrize(("part", "key"), [("clauses", "written"), ("accuracy", "columns")])
def test_this_release_leaves_no_field_out(copy, part, key):
    edit_json(copy / "result.json", lambda result: result[part][0].pop(key))
    sign_again(copy, render=True, as_if_written=True)
    refused(copy, rf"lacks {part}\[1\]\.{key}")


@pytest.mark.parametrize("place", [(0, "rmse"), (1, "limits", 0, "value")])
def test_large_measurements_give_no_leeway_to_another_output_or_to_a_limit(tmp_path, place):
    spec = "envcert: 1\ninputs: {x: [0, 2]}\noutputs: {a: {}, b: {}}\ndata: rows.csv\naccuracy: {rmse: 0.002}\n"
    write_case(tmp_path, spec, "a = x\nb = 1e7 * x")
    (tmp_path / "rows.csv").write_text("x,a,b\n1,1.001,1e7\n")
    envelope_cli.check(tmp_path / "spec.yaml", tmp_path / "model.txt", out=tmp_path / "bundle", jobs=1)
    edit_json(tmp_path / "bundle/result.json", put("accuracy", *place, value=1e-6))
    sign_again(tmp_path / "bundle", render=True, reword=True, as_if_written=True)
    refused(tmp_path / "bundle", f"{place[-1]} as 1e-06", jobs=1)


def test_a_dossier_of_this_release_gives_no_leeway_to_what_it_shows(original, tmp_path, monkeypatch):
    envelope_cli.dossier([original], folder := tmp_path / "dossier", jobs=1)
    inner = folder / "bundles/1-model"
    monkeypatch.setattr(editions, "released", lambda: [editions.current()._replace(version="0.2.9")])
    edit_json(inner / "result.json", put("clauses", 0, "statement", value="y > 1000"))
    edit_json(inner / "manifest.json", put("versions", "envcert", value="0.2.9"))
    sign_again(inner, render=True, as_if_written=True)
    assert verify(inner, jobs=1).bundles[0].reworded
    for name, content in dossier.documents(contents(folder)).items():
        (folder / name).write_bytes(content)
    sign_again(folder)
    refused(folder, r"gives clauses\[floor\].statement", jobs=1)


def test_a_version_that_does_not_go_with_the_templates_gets_no_leeway(copy):
    edit_json(copy / "result.json", LIES["warnings"])
    edit_json(copy / "manifest.json", put("versions", "envcert", value="0.1.0"))
    sign_again(copy, render=True, as_if_written=True)
    refused(copy, "gives warnings")


@pytest.mark.parametrize("name", ["report.md", "report.html"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("FAIL", "PASS"),
        ("1.125", "1.126"),
        ("is increasing", "is decreasing"),
        ("in real arithmetic", "in any arithmetic"),
    ],
)
def test_an_altered_report_is_refused_though_signed(copy, name, old, new):
    edit(copy / name, old, new)
    sign_again(copy)
    refused(copy, f"of {name} does not follow")


@pytest.mark.parametrize(
    ("name", "old", "new"), [("model.txt", "1.125", "0.6"), ("spec.yaml", "1.75", "3"), ("rows.csv", "2.7", "2.6")]
)
def test_swapped_inputs_are_refused_though_signed(copy, name, old, new):
    edit(copy / "inputs" / name, old, new)
    sign_again(copy)
    refused(copy, "the stored result gives")


def test_verdicts_need_their_certificates(copy):
    shutil.rmtree(copy / "certificates")
    sign_again(copy)
    refused(copy, 'the re-check finds "undecided"')


def test_foreign_templates_are_never_run(copy):
    edit(copy / "templates/parts.j2", "result.verdict", '"pass"')
    sign_again(copy)
    refused(copy, "templates are not envcert's own")


def test_the_typeset_formula_is_checked(copy):
    edit(copy / "manifest.json", "<mn>1.125", "<mn>0.625")
    sign_again(copy, render=True)
    refused(copy, "typeset")


def test_a_missing_extra_is_no_fault_of_the_bundle(copy, monkeypatch):
    (copy / "inputs/model.txt").rename(copy / "inputs/model.onnx")
    edit(copy / "manifest.json", "model.txt", "model.onnx")
    sign_again(copy)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(envelope_cli.InputError, match="pip install"):
        verify(copy)


def test_a_repeated_key_is_refused(copy):
    edit(copy / "result.json", '"verdict"', '"verdict": "pass", "verdict"')
    sign_again(copy)
    refused(copy, "repeated")


def test_an_added_field_is_refused(copy):
    edit(copy / "manifest.json", '"format"', '"approved": true, "format"')
    sign_again(copy)
    refused(copy, "too many or too few: approved")


def test_a_later_format_asks_for_an_upgrade(copy):
    edit_json(copy / "manifest.json", put("format", value=3))
    sign_again(copy)
    refused(copy, "upgrade")


@pytest.mark.parametrize("name", ["manifest.json", "result.json"])
def test_malformed_fields_are_refusals_and_never_faults(copy, name):
    good = json.loads((copy / name).read_bytes())
    for key in good:
        for damaged in ({**good, key: [[None]]}, {other: good[other] for other in good if other != key}):
            (copy / name).write_text(json.dumps(damaged))
            sign_again(copy)
            refused(copy, ".")


def test_the_command_exits_0_and_gates_on_request(copy):
    assert "Verified" in envcert("verify", copy, check=True).stdout
    assert envcert("verify", copy, "--require-pass").returncode == 1
    (copy / "report.md").write_text("PASS")
    run = envcert("verify", copy)
    assert (run.returncode, run.stdout) == (4, "")
    assert "report.md was changed" in run.stderr


def test_a_bundle_with_replaced_data_and_a_dialect_verifies(tmp_path):
    spec, model = write_case(tmp_path, SPEC.replace(", role: test", ""), model="square(x0 - 0.75) + 1.125")
    (tmp_path / "other").mkdir()
    other = shutil.copy(tmp_path / "rows.csv", tmp_path / "other")
    result = envelope_cli.check(spec, model, data=[other, tmp_path / "rows.csv"], dialect="pysr", out=tmp_path / "out")
    assert [data.file for data in result.accuracy] == ["rows.csv", "2-rows.csv"]
    assert verify(tmp_path / "out").results == (result,)

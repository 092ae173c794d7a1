"""A later run reuses a bundle only if a new check would have had the very same inputs, and it loses nothing."""

import json
import os
import shutil
from pathlib import Path

import pytest

import envelope_cli
from envelope_cli import InputError
from envelope_cli.evidence import manifest
from envelope_cli.projects import reuse
from envelope_cli.projects.stored_result import stored_result
from envelope_cli.report import plots
from tests.support.evidence import contents, edit, edit_json, put
from tests.support.projects import FILES, SPEC, A, B, write_project

pytestmark = pytest.mark.usefixtures("workplace")

WITH_EVERY_KIND_OF_INPUT = {
    "spec.yaml": "envcert: 1\ninputs: {x: [0, 2]}\noutput: y\ndata: rows.csv\nreferences: {old: old.txt}\n"
    "clauses:\n  - holds: y - old < table('limit.csv', x)\n".replace("'", '"'),
    "rows.csv": "x,y,unused\n0,0,7\n2,4,7\n",
    "other/rows.csv": "x,y,unused\n0,0,7\n2,4,7\n",
    "old.txt": 'table("old.csv", x)',
    "old.csv": "x,y\n0,0\n2,4\n",
    "limit.csv": "x,limit\n0,1\n2,1\n",
    "model.c": '#include "gain.h"\ndouble y(double x) { return GAIN * x; }\n',
    "gain.h": "#define GAIN 2.0\n",
}
IN_C = "spec: spec.yaml, model: model.c"


@pytest.fixture(autouse=True)
def _no_plots(monkeypatch):
    monkeypatch.setattr(plots, "report_plots", lambda checked: {})
    monkeypatch.setattr(plots, "comparison_plots", lambda models: {})


def reused(**options):
    return [each.reused for each in envelope_cli.suite("project.yaml", "out", jobs=1, **options).checks]


def test_each_input_and_option_counts():
    write_project(IN_C, files=WITH_EVERY_KIND_OF_INPUT)
    assert (reused(), reused()) == ([False], [True])
    changes = {
        "spec.yaml": ("[0, 2]", "[0, 1]"),
        "rows.csv": ("4,7", "4,8"),
        "old.txt": (", x", " ,x"),
        "old.csv": ("2,4", "2,5"),
        "limit.csv": ("2,1", "2,2"),
        "model.c": ("GAIN * x", "x * GAIN"),
        "gain.h": ("2.0", "9.0"),
    }
    for name, change in changes.items():
        before = Path(name).stat()
        edit(Path(name), *change)
        os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert reused() == [False], name
    assert envelope_cli.suite("project.yaml", "out", jobs=1).verdict == "fail"
    assert reused(data="rows.csv") == [False]
    assert reused(data="rows.csv", function="y") == [False]


def test_an_unchanged_project_keeps_its_dossier_wherever_it_lies(monkeypatch):
    write_project(f"{A}, name: Ramp", B, head="project: {revision: 1.10}\n")
    first, before = envelope_cli.suite("project.yaml", "out", jobs=1), contents(Path("out"))
    monkeypatch.chdir(shutil.copytree(".", "../moved"))
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    second = envelope_cli.suite("project.yaml", "out", jobs=1)
    assert second and [(each.reused, each.result) for each in second.checks] == [(True, x.result) for x in first.checks]
    assert contents(Path("out")) == before

    for old, new in (("1.10", "1.20"), ("Ramp", "Slope")):
        edit(Path("project.yaml"), old, new)
        assert reused() == [True, True]
        assert new in Path("out/dossier.md").read_text()
    Path("out/dossier.html").unlink()
    assert reused() == [True, True]
    assert Path("out/dossier.html").exists()

    write_project(B)
    assert reused() == [True]
    assert envelope_cli.verify("out").results == (first.checks[1].result,)
    assert not list(Path().glob(".*"))


def test_only_an_intact_bundle_of_this_key_and_this_envcert_is_reused(monkeypatch, tmp_path):
    write_project(A)
    reused()
    assert reused(fresh=True) == [False]
    next(Path("out").rglob("clause-1.json")).unlink()
    assert reused() == [False]
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "another user"))
    assert reused() == [False]
    monkeypatch.setattr(reuse, "build", lambda: "0" * 64)
    assert reused() == [False]
    monkeypatch.setattr(manifest.platform, "python_version", lambda: "4.0.0")
    assert (reused(), reused()) == ([False], [True])


def test_a_verdict_that_was_edited_is_neither_reused_nor_overwritten():
    write_project("spec: spec.yaml, model: high.txt", "spec: spec.yaml, model: absent.txt")
    with pytest.raises(InputError):
        reused()
    edit_json(edited := next(Path(".out.unbound").glob("*/result.json")), put("verdict", value="pass"))
    write_project("spec: spec.yaml, model: high.txt")
    assert envelope_cli.suite("project.yaml", "out", jobs=1).verdict == "fail"
    assert json.loads(edited.read_text())["verdict"] == "pass"
    edit_json(next(Path("out").rglob("result.json")), put("verdict", value="pass"))
    with pytest.raises(InputError, match=r"not replaced, as .*result.json was changed"):
        reused()


def test_what_is_open_is_tried_again_under_another_budget():
    files = FILES | {
        "wave.txt": "4 + sin(9*x)*cos(x^2)*0.99",
        "spec.yaml": SPEC.replace("}]", ", level: advisory}, {holds: x^2 < 5}]"),
    }
    write_project(A, "spec: spec.yaml, model: wave.txt, timeout: 0", files=files)
    result = envelope_cli.suite("project.yaml", "out", jobs=1)
    assert result.checks[1].result.clause("low").cause == "out_of_time"
    assert reused() == [True, True]
    assert reused(timeout=0) == reused(timeout=0) == [True, False]
    edit(Path("project.yaml"), ", timeout: 0", "")
    assert (reused(), reused(timeout=0)) == ([True, False], [True, True])


def test_an_interrupted_run_keeps_what_was_finished_and_the_earlier_dossier():
    def interrupt(done, total, what):
        if what.startswith("high.txt against spec.yaml:"):
            raise KeyboardInterrupt

    write_project(A)
    reused()
    before = contents(Path("out"))
    write_project(A, B, "spec: spec.yaml, model: high.txt")
    with pytest.raises(KeyboardInterrupt):
        reused(progress=interrupt)
    assert contents(Path("out")) == before
    Path(".out.unbound/notes.txt").write_text("mine")
    shutil.copytree("out/templates", f".out.unbound/.{'0' * 32}.draft-{'0' * 16}")
    assert reused() == [True, True, False]
    assert contents(Path(".out.unbound")) == {"notes.txt": b"mine"}


def test_the_users_files_are_never_replaced():
    write_project(A)
    reused()
    write_project(f"spec: spec.yaml, model: {next(Path('out').rglob('a.txt'))}")
    with pytest.raises(InputError, match=r"project.yaml:3: .*the new dossier would replace this file"):
        reused()
    write_project(B)
    Path("out/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not replaced"):
        reused()
    assert Path("out/notes.txt").read_text() == "mine"


def test_a_stored_result_is_read_back_exactly_or_not_at_all(sailplanes):
    content = (sailplanes / "rippled/result.json").read_bytes()
    assert stored_result(content).to_json().encode() == content
    assert stored_result(content.replace(b'"warnings"', b'"cautions"')) is None
    assert stored_result(content.replace(b'"format": 2', b'"format": 3')) is None

"""What an earlier run left is never taken for this run's result, and another model's evidence is never lost."""

import shutil
import signal
from pathlib import Path

import pytest

from envelope_cli import api
from tests.support.evidence import contents

CHECK = ("check", "spec.yaml", "model.txt")


def fail_with(monkeypatch, fault):
    monkeypatch.setattr(api, "evaluate", lambda *arguments, **options: fault())


@pytest.mark.parametrize(
    ("code", "arguments", "fault"),
    [
        (2, ["--data", "absent.csv"], None),
        (2, ["--jobs", "0"], None),
        (2, ["--no-such-option"], None),
        (70, [], lambda: 1 / 0),
        (143, [], lambda: signal.raise_signal(signal.SIGTERM)),
    ],
)
@pytest.mark.parametrize("junit", [["--junit", "junit.xml"], ["--junit=junit.xml"]])
def test_a_run_without_a_verdict_leaves_no_junit_file(run, monkeypatch, code, arguments, fault, junit):
    Path("junit.xml").write_text('<?xml version="1.0"?>\n<testsuites tests="1" failures="0"/>')
    fail_with(monkeypatch, fault)
    assert run(*CHECK, "--no-report", *arguments, *junit)[0] == code
    assert not Path("junit.xml").exists()


def test_other_xml_is_neither_removed_nor_replaced(run):
    Path("pom.xml").write_text("<project/>")
    assert run(*CHECK, "--no-report", "--junit", "pom.xml")[0] == 2
    assert Path("pom.xml").read_text() == "<project/>"


def bundled_models():
    return {path.parts[1]: path.read_text() for path in Path("evidence").glob("*/inputs/model.txt")}


def test_each_model_file_replaces_only_its_own_bundle(run, tmp_path):
    def check(path, formula):
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(formula)
        return run("check", "spec.yaml", path)[2]

    assert "not replaced" not in check("north/model.txt", "1 + x")
    assert "evidence/Ramp-model is not replaced" in check("south/model.txt", "2 + x")
    Path("spec.yaml").write_text(Path("spec.yaml").read_text().replace("1.75", "9"))
    check(str(tmp_path / "north/model.txt"), "3 + x")
    assert bundled_models() == {"Ramp-model": "3 + x", "Ramp-model-2": "2 + x"}
    assert not any(b"north" in content for content in contents(tmp_path / "evidence").values())
    shutil.rmtree("evidence/Ramp-model")
    check("./south/model.txt", "4 + x")
    assert bundled_models() == {"Ramp-model-2": "4 + x"}


def test_a_bundle_of_unknown_origin_is_kept_if_its_model_differs(run, original):
    shutil.copytree(original, "evidence/Ramp-model")
    earlier = Path("model.txt").read_text()
    Path("model.txt").write_text("1 + x")
    assert "moved to evidence/Ramp-model-earlier" in run(*CHECK)[2]
    assert bundled_models() == {"Ramp-model": "1 + x", "Ramp-model-earlier": earlier}


def test_a_run_that_fails_keeps_the_earlier_bundle_and_says_whose_it_is(run):
    run(*CHECK)
    before = contents(Path("evidence"))
    Path("spec.yaml").write_text("inputs: [")
    code, _, err = run(*CHECK)
    assert (code, contents(Path("evidence"))) == (2, before)
    assert err.startswith("spec.yaml:")
    assert "evidence/Ramp-model is from an earlier run" in err

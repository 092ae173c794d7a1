"""`envcert suite`: the table, the exit code and what CI gets."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from envelope_cli.projects import run as project_run
from tests.support.projects import FILES, HIGH, A, B, write_project

SUITE = "suite", "project.yaml", "--jobs", "1"
OPEN = "spec: spec.yaml, model: wave.txt, timeout: 0"


@pytest.mark.parametrize(
    ("entries", "code", "last"),
    [
        ((A, B), 0, "PASS: 2 checks: 2 passed"),
        ((OPEN, A), 3, "UNDECIDED: 2 checks: 1 passed, 1 undecided"),
        ((HIGH, OPEN), 1, "FAIL: 2 checks: 1 failed, 1 undecided"),
        ((HIGH, "spec: spec.yaml"), 2, "ERROR: 2 checks: 1 failed, 1 not checked"),
    ],
)
def test_the_worst_verdict_is_the_exit_code(run, entries, code, last):
    write_project(*entries, files=FILES | {"wave.txt": "4 + sin(9*x)*cos(x^2)*0.99"})
    found, out, _ = run(*SUITE, "--no-report")
    assert (found, out.splitlines()[-1]) == (code, last)
    assert ("- clause low" in out) == (code != 0)


def test_bad_entries_are_reported_everywhere_and_leave_no_dossier(run, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    bad = "spec: spec.yaml, model: absent.txt", "spec: spec.yaml, model: typo.txt"
    write_project(f"{A}, name: '<b>|x'", *bad, HIGH, files=FILES | {"typo.txt": "\nx +* 2"})
    code, out, err = run(*SUITE, "--out", "out", "--json", "--junit", "junit.xml")
    assert (code, Path("out").exists()) == (2, False)
    assert [line.split(" ")[0] for line in err.splitlines()[:2]] == ["project.yaml:4:", "typo.txt:2:"]
    assert "::error file=project.yaml,line=4," in err
    assert "::error file=spec.yaml,line=4," in err
    document = json.loads(out)
    assert [each["verdict"] for each in (document, *document["checks"])] == ["error", "pass", "error", "error", "fail"]
    assert document["checks"][3]["result"]["clauses"][0]["verdict"] == "refuted"
    junit = ElementTree.parse("junit.xml").getroot()
    assert (junit.get("tests"), junit.get("failures"), junit.get("errors")) == ("6", "1", "2")
    assert (len(junit), junit[0].get("name")) == (4, "<b>|x")
    assert r"| **pass** | \<b>\|x |" in Path("summary.md").read_text()

    write_project(A, HIGH)
    code, out, _ = run(*SUITE, "--out", "out")
    assert (code, out.splitlines()[-1]) == (1, "FAIL: 2 checks: 1 passed, 1 failed; 2 reused")
    write_project()
    code, _, err = run(*SUITE, "--out", "out", "--junit", "junit.xml")
    assert (code, Path("junit.xml").exists()) == (2, False)
    assert "out is from an earlier run" in err


def test_a_hint_about_an_option_points_to_the_entry(run):
    write_project(A, files=FILES | {"a.txt": "add(x, 1)"})
    assert "give this check the key dialect (in the check at project.yaml:3)" in run(*SUITE, "--no-report")[2]


def test_a_fault_in_one_check_spares_the_others(run, monkeypatch):
    perform = project_run.perform
    monkeypatch.setattr(
        project_run, "perform", lambda task, *others: perform(task, *others) if task.position else 1 / 0
    )
    write_project(A, B)
    code, out, err = run(*SUITE, "--no-report")
    assert (code, out.splitlines()[-1]) == (70, "ERROR: 2 checks: 1 passed, 1 not checked")
    assert "has a fault, and gives no verdict: ZeroDivisionError" in err


def test_models_of_one_file_name_and_a_property_go_into_one_dossier(run):
    network = Path(__file__).parents[2] / "specs/wing_surrogate/network.onnx"
    declared = "".join(f"(declare-const {name} Real)\n" for name in ("X_0", "X_1", "Y_0", "Y_1", "Y_2"))
    bounds = "".join(f"(assert (>= X_{n} 0))\n(assert (<= X_{n} 1))\n" for n in range(2))
    files = FILES | {"sub/a.txt": "3*x", "p.vnnlib": f"{declared}{bounds}(assert (>= Y_0 1000))\n"}
    write_project(A, "spec: spec.yaml, model: sub/a.txt", f"spec: p.vnnlib, model: '{network}'", files=files)
    assert run(*SUITE, "--out", "out")[0] == 1
    code, out, _ = run("verify", "out")
    assert (code, out.count("\nPASS: "), out.count("\nFAIL: ")) == (0, 2, 1)


@pytest.mark.parametrize("options", [(), ("--out", "out", "--no-report"), ("--out", "out", "--junit", "out/j.xml")])
def test_options_that_are_refused(run, options):
    write_project(A)
    assert run(*SUITE, *options)[:2] == (2, "")


def test_a_dossier_that_was_written_is_not_disowned(run):
    write_project(A)
    code, _, err = run(*SUITE, "--out", "out", "--junit", "a.txt/junit.xml")
    assert (code, "cannot write this file" in err, "No dossier" in err) == (2, True, False)


def test_the_schema_of_a_project_file(run):
    assert json.loads(run("schema", "project")[1])["required"] == ["envcert", "checks"]

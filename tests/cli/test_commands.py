import fcntl
import json
import os
import pty
import re
import signal
import struct
import subprocess
import sys
import termios
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from envelope_cli import api, check
from envelope_cli.cli import terminal
from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile
from envelope_cli.report import ci
from tests.support.evidence import SPEC, envcert, write_case

HOSTILE = "[bold]a[/] <b>&\x1b[2J\n::error::x ##[error]y 100%, z"


def test_json_is_the_python_result_and_the_bundled_one(run, tmp_path):
    code, out, err = run("check", "spec.yaml", "model.txt", "--json")
    assert code == 1
    assert out == check("spec.yaml", "model.txt").to_json()
    assert out == (tmp_path / "evidence/Ramp-model/result.json").read_text()
    assert "Wrote evidence/Ramp-model/report.html" in err
    assert [clause["verdict"] for clause in json.loads(out)["clauses"]] == ["proved", "refuted", "proved"]


def test_an_advisory_clause_does_not_gate(run, tmp_path):
    write_case(tmp_path, SPEC.replace("id: ceiling,", "id: ceiling, level: advisory,"))
    code, out, _ = run("check", "spec.yaml", "model.txt", "--no-report", "--junit", "reports/junit.xml")
    assert code == 0
    assert "refuted  ceiling (advisory)" in out
    assert ElementTree.parse("reports/junit.xml").getroot().get("failures") == "0"
    assert not (tmp_path / "evidence").exists()


def test_no_time_is_undecided_and_a_junit_error(run, tmp_path):
    spec = "envcert: 1\ninputs: {x: [0, 9], y: [0, 9]}\nclauses: [{holds: f > -1.5}]"
    write_case(tmp_path, spec, "sin(x*y) + cos(x*y) + x/1000")
    code, out, _ = run("check", "spec.yaml", "model.txt", "--timeout", "0", "--out", "out", "--junit", "junit.xml")
    assert (code, out.splitlines()[-1][:9]) == (3, "UNDECIDED")
    assert ElementTree.parse("junit.xml").find(".//testcase[@name='clause c1']/error") is not None
    assert [run("verify", "out", *gating)[0] for gating in ([], ["--require-pass"])] == [0, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check spec.yaml absent.txt", "absent.txt: cannot read"),
        ("check model.txt spec.yaml", "model.txt:1: "),
        ("check spec.yaml model.txt --timeout nan", "--timeout: "),
        ("check spec.yaml model.txt --key absent", "absent (--key): cannot read"),
        ("check spec.yaml model.txt --out out --no-report", "--out "),
        ("check spec.yaml model.txt --out out --junit out/junit.xml", "out/junit.xml: "),
        ("check spec.yaml model.txt --junit model.txt", "model.txt: not replaced"),
        ("verify absent", "absent: this is not a folder"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(run, arguments, message):
    code, out, err = run(*arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert err.startswith(message)


def test_mistakes_are_reported_under_the_path_as_typed(run, tmp_path):
    (tmp_path / "my models").mkdir()
    write_case(tmp_path / "my models", model="\ny = (x")
    assert run("check", "spec.yaml", "my models/model.txt")[2].startswith("my models/model.txt:2: ")
    (tmp_path / "my models/rows.csv").unlink()
    assert run("check", "my models/spec.yaml", "model.txt")[2].startswith("my models/spec.yaml:5: my models/rows.csv")


@pytest.mark.parametrize(
    ("trouble", "expected"),
    [
        (lambda: 1 / 0, 70),
        (lambda: signal.raise_signal(signal.SIGTERM), 143),
        (lambda: signal.default_int_handler(2, None), 130),
    ],
)
def test_faults_and_interrupts_give_no_verdict_and_no_traceback(run, tmp_path, monkeypatch, trouble, expected):
    monkeypatch.setattr(api, "evaluate", lambda *arguments, **options: trouble())
    code, out, err = run("check", "spec.yaml", "model.txt")
    assert (code, out) == (expected, "")
    assert "Traceback" not in err
    assert not (tmp_path / "evidence").exists()


def test_schema_prints_a_json_schema(run):
    code, out, _ = run("schema")
    assert code == 0
    assert "clauses" in json.loads(out)["properties"]


def test_github_gets_annotations_on_the_specs_lines_and_a_summary(run, tmp_path, monkeypatch):
    (tmp_path / "summary.md").write_text("earlier step\n")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path.parent))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    _, out, err = run("check", "spec.yaml", "model.txt", "--no-report", "--json")
    assert json.loads(out)["verdict"] == "fail"
    assert err.startswith(f"::error file={tmp_path.name}/spec.yaml,line=10,title=clause ceiling%3A refuted")
    summary = (tmp_path / "summary.md").read_text()
    assert summary.startswith("earlier step\n")
    assert "| ceiling | **refuted** |" in summary


def test_the_users_text_stays_text_in_logs_and_junit(tmp_path):
    result = check(*write_case(tmp_path))
    clauses = tuple(replace(clause, why=HOSTILE, reason=HOSTILE) for clause in result.clauses)
    result = replace(result, spec=replace(result.spec, name=HOSTILE), clauses=clauses)
    text = terminal.describe(result)
    assert "[bold]a[/] <b>&" in text
    assert not any(mark in text for mark in ("\x1b", "\n::", "##["))
    suite = ElementTree.fromstring(ci.junit([ci.Suite.of(result, "spec.yaml")]))[0]
    assert suite.get("name").startswith("[bold]a[/] <b>&")
    assert len({case.get("name") for case in suite}) == int(suite.get("tests")) == 5
    assert ci.annotation("error", "a,b:c", 1, "t", "5%\n::x") == "::error file=a%2Cb%3Ac,line=1,title=t::5%25 ::x"


@pytest.mark.parametrize(("width", "has_headings"), [(100, True), (40, False)])
def test_a_terminal_gets_colours_that_fit_its_width_with_brackets_intact(tmp_path, width, has_headings):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, width, 0, 0))
    command = [sys.executable, "-m", "envelope_cli", "check", *write_case(tmp_path, SPEC.replace("Ramp", "R [m/s]"))]
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": ""}
    subprocess.run([*command, "--no-report"], stdin=theirs, stdout=theirs, env=environment)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert "R [m/s]" in shown
    assert "\x1b[1;31mrefuted" in shown
    assert ("Finding" in shown) == has_headings
    assert max(map(len, re.sub("\x1b.*?m", "", shown).splitlines())) <= width


def test_a_closed_pipe_keeps_the_exit_code(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    spec, model = write_case(tmp_path, SPEC.replace("1.75", "3"))
    command = [sys.executable, "-m", "envelope_cli", "check", spec, model, "--no-report"]
    run = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (0, b"")


def test_one_study_serves_models_that_are_not_on_disk(tmp_path):
    study = Study.read(write_case(tmp_path)[0])
    (tmp_path / "rows.csv").unlink()
    judgements = [api.evaluate(study.subject(SourceFile("fit.txt", text))) for text in (b"x + 1", b"1/x")]
    assert [each.result.defined.verdict for each in judgements] == ["proved", "refuted"]
    assert not judgements[1].result
    api.Destination.prepare(tmp_path / "out").write(judgements[1])
    assert api.verify(tmp_path / "out").results == (judgements[1].result,)


def test_a_gap_in_the_model_is_told_once(run, tmp_path):
    write_case(tmp_path, model="1/(x - 1.5)")
    out = run("check", "spec.yaml", "model.txt", "--no-report")[1]
    assert (out.count("its divisor"), out.count("for the same reason")) == (1, 3)


def test_a_severe_use_without_a_test_set_is_flagged(tmp_path):
    spec = "envcert: 1\nuse: {severity: major}\ninputs: {x: [0, 2]}\noutput: y\naccuracy: {rmse: 1}\ndata: "
    for data, flagged in [("rows.csv", True), ("{file: rows.csv, role: test}", False)]:
        assert (
            any("no independent test" in text for text in check(*write_case(tmp_path, spec + data)).warnings) == flagged
        )


def test_help_loads_no_numerics():
    run = envcert("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}, check=True)
    assert "verify" in run.stdout
    assert "numpy" not in run.stderr


def test_a_warning_reaches_junit_and_the_annotations(tmp_path):
    result = replace(check(*write_case(tmp_path)), warnings=("Mind <this>.",))
    case = ElementTree.fromstring(ci.junit([ci.Suite.of(result, "spec.yaml")]))[0][-1]
    assert (case.get("name"), [each.text for each in case]) == ("warning 1", ["warning: Mind <this>."])
    last = ci.annotations(ci.Suite.of(result, "spec.yaml"), "model.txt")[-1]
    assert last.startswith("::warning file=spec.yaml,") and last.endswith("warning 1 for model.txt::Mind <this>.")


def test_ctrl_c_during_the_first_imports_ends_quietly(monkeypatch):
    def interrupted(*arguments, **options):
        raise KeyboardInterrupt

    from envelope_cli.__main__ import main

    with pytest.raises(SystemExit) as stop, monkeypatch.context() as patch:
        patch.setattr("builtins.__import__", interrupted)
        main()
    assert stop.value.code == 130

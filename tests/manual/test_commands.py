"""The examples in the pages on commands, CI and evidence run as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from envelope_cli.evidence import keys
from tests.support.evidence import ROOT, program
from tests.support.projects import A, write_project


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    for name in ("specs", "data"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def shell(script, **variables):
    return subprocess.run(["sh", "-ec", script], env=os.environ | variables).returncode


@pytest.mark.parametrize("page", ["commands.md", "evidence.md"])
def test_shell_examples(page):
    program("ssh-keygen")
    assert [shell(block) for block in blocks(page, "sh")] == [0]


def test_the_examples_of_export():
    program("cc")
    assert [shell(block) for block in blocks("export.md", "sh")] == [0]


def test_the_examples_of_a_project(tmp_path):
    """On a project that stands in for the shipped one, whose checks have tests of their own."""
    (tmp_path / "specs").unlink()
    (tmp_path / "specs").mkdir()
    write_project(f"{A}, name: A320 drag", folder=tmp_path / "specs")
    keys.signing_key()
    step = next(step for step in yaml.safe_load(blocks("ci.md", "yaml")[2]) if "env" in step)
    assert shell(step["run"], SIGNING_KEY=keys.local_key_path().read_text().strip(), RUNNER_TEMP=str(tmp_path)) == 0
    assert [shell(block) for block in blocks("projects.md", "sh")] == [0]
    (block,) = blocks("projects.md", "python")
    exec(block, {})


def test_python_examples():
    names = {}
    for block in blocks("notebooks.md", "python") + blocks("commands.md", "python") + blocks("ci.md", "python"):
        exec(block, names)
    names["test_the_polar_stays_inside_its_envelope"]()
    assert Path("evidence/candidate/report.html").exists()


def test_the_ci_recipes_commands(tmp_path):
    github, gitlab, _, hooks = map(yaml.safe_load, blocks("ci.md", "yaml"))
    keys.signing_key()
    key = keys.local_key_path()
    step = next(step for step in github["jobs"]["envelope"]["steps"] if "env" in step)
    assert shell(step["run"], SIGNING_KEY=key.read_text().strip(), RUNNER_TEMP=str(tmp_path)) == 0
    assert shell(gitlab["envelope"]["script"][-1], ENVCERT_KEY=str(key)) == 0
    assert Path(gitlab["envelope"]["artifacts"]["reports"]["junit"]).exists()
    assert shell(hooks["repos"][0]["hooks"][0]["entry"]) == 0

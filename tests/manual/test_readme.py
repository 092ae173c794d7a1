"""The README's examples run, and the manual's links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import envelope_cli

ROOT = Path(__file__).parents[2]
MODELS = ROOT / "specs" / "mini_nimbus"
README = (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.fixture
def own_files(tmp_path):
    shutil.copy(ROOT / "data" / "mini_nimbus_computed.csv", tmp_path / "polar.csv")
    (tmp_path / "spec.yaml").write_text(re.search(r"```yaml\n(.*?)```", README, re.DOTALL)[1])
    return tmp_path


def test_the_envelope_fails_the_rippled_model(own_files):
    assert envelope_cli.check(own_files / "spec.yaml", MODELS / "rippled.txt").verdict == "fail"


def test_the_way_from_a_model_to_a_dossier(own_files, monkeypatch):
    """A shipped model stands in for the fitted one. The walk-through's test runs `fit`."""
    fit, *rest = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)[-1].splitlines()
    assert fit.startswith("envcert fit spec.yaml")
    model = shutil.copy(MODELS / "symbolic.txt", own_files / "fitted.txt")
    assert envelope_cli.check(own_files / "spec.yaml", model, out=own_files / "fitted")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    subprocess.run(["sh", "-ec", "\n".join(rest)], cwd=own_files, check=True)
    assert (own_files / "code" / "sink_rate.c").exists()
    assert "SYS-2" in (own_files / "dossier" / "dossier.html").read_text(encoding="utf-8")


def test_the_wheel_is_of_this_version():
    assert f"envcert-{envelope_cli.__version__}-py3-none-any.whl" in README


def test_ci_runs_the_test_command():
    (command,) = re.findall(r"^.*pytest.*$", README, re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text().splitlines()


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

"""The walk-through, and the examples in the page on init, select and fit, run as written."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.discover import ROOT


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL))


@pytest.fixture(autouse=True)
def checkout(workplace, monkeypatch):
    for name in ("specs", "data"):
        Path(name).symlink_to(ROOT / name)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def test_the_walkthrough_ends_in_a_dossier_that_verifies():
    script = blocks("walkthrough.md", "sh")
    assert script.endswith("envcert verify dossier\n")
    subprocess.run(["sh", "-ec", script], check=True)
    old, new = (json.loads(Path("polar", name, "result.json").read_bytes()) for name in ("rejected", "fitted"))
    assert (old["verdict"], new["verdict"]) == ("fail", "pass")
    assert "float sink_rate(float v)" in Path("polar/code/sink_rate.c").read_text()
    assert [data["role"] for data in new["accuracy"]] == ["train", "test"]
    assert all(mine["rmse"] < other["rmse"] for mine, other in zip(new["accuracy"], old["accuracy"], strict=True))


def test_the_examples_of_discover():
    subprocess.run(["sh", "-ec", blocks("discover.md", "sh")], check=True)
    names = {}
    exec(blocks("discover.md", "python"), names)
    assert names["selection"].selected.source == "derived.txt"

"""What the evidence tests share."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from envelope_cli.evidence import bundle, checksums, keys

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "specs" / "mini_nimbus"

SPEC = """\
envcert: 1
name: Ramp
inputs: {x: [0, 2]}
output: y
data: {file: rows.csv, role: test}
accuracy: {rmse: 0.1}
points: {lowest: {argmin: y}}
clauses:
  - {id: floor, why: It stays positive., holds: y > 0.5}
  - {id: ceiling, holds: y < 1.75}
  - {id: rising, increasing: y, over: {x: [1, 2]}}
"""


def write_case(folder, spec=SPEC, model="y = (x - 0.75)^2 + 1.125"):
    """A small check that fails: `ceiling` is refuted, and all else holds."""
    (folder / "spec.yaml").write_text(spec, encoding="utf-8")
    (folder / "model.txt").write_text(model, encoding="utf-8")
    (folder / "rows.csv").write_text("x,y\n0,1.7\n1,1.2\n2,2.7\n")
    return folder / "spec.yaml", folder / "model.txt"


def envcert(*arguments, env=None, **options):
    command = [sys.executable, "-m", "envelope_cli", *map(str, arguments)]
    environment = os.environ | (env or {})
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=environment, **options)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def sign_again(folder, render=False):
    """What a dishonest holder of the trusted key would do. With `render`, the reports are made to match as well."""
    files = {name: data for name, data in contents(folder).items() if name not in (checksums.SUMS, checksums.SIGNATURE)}
    files |= bundle.reports(files) if render else {}
    for name, content in checksums.sealed(files, keys.signing_key()).items():
        (folder / name).write_bytes(content)


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def edit_json(path, change):
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document))


def program(name):
    """The path of an outside program. Without it a test is skipped, except in CI."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path

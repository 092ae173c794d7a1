"""What the evidence tests share."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from envelope_cli.evidence import bundle, checksums, keys
from envelope_cli.report.wording import worded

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


def sign_again(folder, render=False, reword=False, as_if_written=False):
    """What a dishonest holder of the trusted key would do.

    With `reword` the result's words are made to match its data, and with `render` the reports to match the result.
    With `as_if_written` the manifest says that envcert wrote the result and the certificates as they now are.
    """
    files = {name: data for name, data in contents(folder).items() if name not in (checksums.SUMS, checksums.SIGNATURE)}
    if reword:
        files["result.json"] = json.dumps(worded(json.loads(files["result.json"]))).encode()
    if as_if_written:
        manifest = json.loads(files["manifest.json"]) | {"as_written": bundle.as_written(files)}
        files["manifest.json"] = json.dumps(manifest).encode()
    files |= bundle.reports(files) if render else {}
    for name, content in checksums.sealed(files, keys.signing_key()).items():
        (folder / name).write_bytes(content)


def put(*path, value):
    """A change for `edit_json`. A value that is a function is applied to the old one."""

    def change(document):
        for step in path[:-1]:
            document = document[step]
        document[path[-1]] = value(document[path[-1]]) if callable(value) else value

    return change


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

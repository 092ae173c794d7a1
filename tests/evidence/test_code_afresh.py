"""Stored findings on floating-point code are confirmed, or refused, when their certificates are outgrown."""

import shutil

import pytest

from envelope_cli import VerificationError, check, verify
from tests.support.evidence import edit_json, put, sign_again, write_case

SPEC = """\
envcert: 1
inputs: {x: [1, 2], z: [1, 2]}
output: y
implementation: float32
clauses:
  - {rounding: y, within: 1e-6}
  - {rounding: y, within: 1e-8}
  - holds: y <= x*z
  - holds: y < 5
"""


@pytest.fixture(scope="module")
def written(isolated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    check(*write_case(folder, SPEC, "y = x*z"), out=folder / "bundle", jobs=1)
    return folder / "bundle"


def outgrown(written, tmp_path, change):
    folder = shutil.copytree(written, tmp_path / "bundle")
    for path in folder.glob("certificates/*"):
        edit_json(path, put("format", value=0))
    edit_json(folder / "result.json", change)
    sign_again(folder, render=True, reword=True, as_if_written=True)
    return folder


def value(*path, to):
    return put(*path[:-1], "values", path[-1], "bounds", value=[to, to])


def test_a_looser_bound_is_true_too(written, tmp_path):
    verify(outgrown(written, tmp_path, value("clauses", 0, "bound", to="5e-7")))


@pytest.mark.parametrize(
    "change",
    [
        value("clauses", 0, "bound", to="1e-7"),
        value("clauses", 0, "error", to="2e-7"),
        value("defined", "parts", 0, "bound", to="1e-7"),
    ],
)
def test_a_false_figure_is_refused(written, tmp_path, change):
    with pytest.raises(VerificationError, match="not shown to be true"):
        verify(outgrown(written, tmp_path, change))

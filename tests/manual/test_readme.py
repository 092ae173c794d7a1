"""The README's envelope passes, and the manual's links lead somewhere."""

import re
from pathlib import Path

import pytest

import envelope_cli

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_envelope_passes_one_model_and_fails_the_other(tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    (tmp_path / "spec.yaml").write_text(re.search(r"```yaml\n(.*?)```", README, re.DOTALL)[1])
    models = [ROOT / "specs" / "mini_nimbus" / name for name in ("symbolic.txt", "rippled.txt")]
    assert [envelope_cli.check(tmp_path / "spec.yaml", model).verdict for model in models] == ["pass", "fail"]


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

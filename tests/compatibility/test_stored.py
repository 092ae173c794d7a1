"""Evidence from earlier releases must go on verifying. `tests/tools/store.py` adds this release's."""

import runpy

import pytest

from envelope_cli import verify
from envelope_cli.evidence import editions
from tests.support.evidence import ROOT

STORED = ROOT / "tests" / "compatibility"
FOLDERS = sorted(path.parent.relative_to(STORED) for path in STORED.rglob("manifest.json"))


@pytest.mark.parametrize("arithmetic", ["binary64", "arb"])
@pytest.mark.parametrize("folder", FOLDERS, ids=str)
def test_stored_evidence_verifies(folder, arithmetic):
    signers = STORED / folder.parts[0] / "allowed_signers"
    assert verify(STORED / folder, signers=signers, arithmetic=arithmetic).signer == "stored-example"


def test_storing_makes_evidence_that_verifies_and_registers_its_build(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", "")  # the script changes it
    monkeypatch.setattr(editions, "released", list)
    runpy.run_path(ROOT / "tests/tools/store.py")["store"](tmp_path / "new", tmp_path / "register")
    found = verify(tmp_path / "new/dossier", signers=tmp_path / "new/allowed_signers")
    assert [result.verdict for result in found.results] == ["pass", "fail"]
    assert editions.build() in (tmp_path / "register").read_text()


def test_the_templates_are_listed_so_that_later_releases_accept_them():
    edition = editions.edition(editions.installed())
    assert edition in editions.released(), f"add this line to templates/editions.txt: {edition}"

"""Evidence from earlier releases must go on verifying. `tests/tools/store.py` adds this release's."""

import json

import pytest

from envelope_cli import __version__, dossier, verify
from envelope_cli.evidence import editions
from tests.support.evidence import ROOT
from tests.tools.store import CASES, store

STORED = ROOT / "tests" / "compatibility"
FOLDERS = sorted(path.parent.relative_to(STORED) for path in STORED.glob("*/*/manifest.json"))


def verdicts(result):
    return [result["verdict"], *(each["verdict"] for each in (result["defined"], *result["clauses"]))]


@pytest.mark.parametrize("folder", FOLDERS, ids=str)
def test_stored_evidence_verifies_with_its_stored_verdicts(folder):
    arithmetic = "arb" if folder.name == "refuted" else "binary64"
    found = verify(STORED / folder, signers=STORED / folder.parts[0] / "allowed_signers", arithmetic=arithmetic, jobs=1)
    assert found.signer == "stored-example"
    for each in found.bundles:
        assert verdicts(json.loads(each.judgement.result.to_json())) == verdicts(json.loads(each.files["result.json"]))
        assert each.proved_afresh or each.format > 1
    if folder.name == "undecided":
        assert found.results[0].clauses[0].id in found.results[0]._repr_html_()


def test_a_dossier_binds_bundles_of_every_release_beside_a_new_one(original, tmp_path):
    from envelope_cli.evidence.keys import local_key_path

    public = [*STORED.glob("*/allowed_signers"), local_key_path().with_suffix(".pub")]
    (tmp_path / "signers").write_text("".join(path.read_text() for path in public))
    bundles = [*STORED.glob("*/refuted"), original]
    results = dossier(bundles, tmp_path / "dossier", signers=tmp_path / "signers", jobs=1)
    assert verify(tmp_path / "dossier", jobs=1).results == results
    assert "derived again on binding" in (tmp_path / "dossier/dossier.md").read_text()


def test_storing_makes_evidence_that_verifies_and_registers_the_release(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", "")  # the script changes it
    monkeypatch.setattr(editions, "released", list)
    store(tmp_path / "new", tmp_path / "register")
    found = [verify(tmp_path / "new" / name, signers=tmp_path / "new/allowed_signers") for name in ("dossier", *CASES)]
    assert [each.verdict for each in found] == ["fail", "fail", "undecided", "fail", "fail"]
    assert all(bundle.is_exact and not bundle.proved_afresh for each in found for bundle in each.bundles)
    assert (tmp_path / "register").read_text() == f"{editions.current().edition} {__version__}\n"

"""`verify` and `dossier` tell of their progress."""

import envelope_cli


def test_a_bundle_counts_certificates_and_a_dossier_bundles(original, tmp_path):
    steps = []
    envelope_cli.verify(original, progress=lambda *step: steps.append(step))
    assert steps[-1] == (4, 5, "checking the certificate of rising")
    envelope_cli.dossier([original], tmp_path / "dossier", progress=lambda *step: steps.append(step))
    assert steps[-2:] == [(0, 1, "bundle: checking the certificate of rising"), (1, 1, "writing the dossier")]
    envelope_cli.verify(tmp_path / "dossier", progress=lambda *step: steps.append(step))
    assert steps[-1] == (0, 1, "bundles/1-model: checking the certificate of rising")

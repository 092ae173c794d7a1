from hashlib import sha256

from envelope_cli import check, dossier, verify

ROWS = "Simulated for SECRET\nSECRET;x;f\nSECRET;1,5;1,5\n# SECRET;3;3\nSECRET;2;2,5\nSECRET;50;1\n"
SPEC = "envcert: 1\ninputs: {x: [0, 10]}\ndata: rows.csv\naccuracy: {rmse: 1}\nclauses: [{holds: f < 5}]\n"


def test_evidence_holds_only_the_used_columns_and_gives_the_same_result(tmp_path):
    for name, text in {"rows.csv": ROWS, "spec.yaml": SPEC, "model.txt": "x"}.items():
        (tmp_path / name).write_bytes(text.encode())
    result = check(tmp_path / "spec.yaml", tmp_path / "model.txt", out=tmp_path / "bundle", jobs=1)
    assert (result.data[0].sha256, result.data[0].title) == (sha256(ROWS.encode()).hexdigest(), "Simulated")
    assert (result.accuracy[0].worst[0].line, result.accuracy[0].lines_outside) == (5, (6,))
    dossier([tmp_path / "bundle"], tmp_path / "dossier", jobs=1)
    assert verify(tmp_path / "dossier", jobs=1).results == (result,)
    held = {path.name: path.read_bytes() for path in (tmp_path / "dossier").rglob("*") if path.is_file()}
    assert "rows.csv" in held
    assert [name for name, content in held.items() if b"SECRET" in content] == []

"""Release 0.1.0 wrote `0.1.0-doubtful`, from inputs that a new check refuses."""

import shutil
from hashlib import sha256

import pytest

from envelope_cli import InputError, VerificationError, __version__, check, dossier, verify
from envelope_cli.evidence import keys
from envelope_cli.evidence.dossier import documents
from envelope_cli.guards import read_with_doubts
from tests.support.evidence import ROOT, contents, edit, edit_json, envcert, put, sign_again, write_case

STORED = ROOT / "tests/compatibility/0.1.0-doubtful"
BUNDLE, SIGNERS = STORED / "doubtful", STORED / "allowed_signers"
READINGS = ["gal is US_gal", "mb is only a label", "a +- b is a - b", "each constant is exactly as printed"]


@pytest.fixture(scope="module")
def bound(isolated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("doubts") / "dossier"
    dossier([BUNDLE], folder, signers=SIGNERS, jobs=1)
    return folder


def test_each_doubt_and_change_is_a_warning_and_the_pass_stops_a_gate():
    found = verify(BUNDLE, signers=SIGNERS, jobs=1)
    (result,), (change,) = found.results, found.bundles[0].changes
    assert all(reading in doubt for reading, doubt in zip(READINGS, found.doubts, strict=True))
    assert "the unit Nm was" in change
    assert result.warnings == (*found.doubts, change)
    assert (result.verdict, found.verdict) == ("pass", "undecided")


def test_the_terminal_shows_the_doubts():
    run = envcert("verify", BUNDLE, "--signers", SIGNERS, "--jobs", 1, "--require-pass")
    assert run.returncode == 3
    assert all(reading in run.stdout for reading in READINGS)


def test_a_new_check_of_the_same_inputs_is_refused():
    with pytest.raises(InputError, match="gal is ambiguous"):
        check(BUNDLE / "inputs/spec.yaml", BUNDLE / "inputs/doubtful.txt")


def test_a_dossier_shows_the_doubts(bound):
    for name in ("dossier.md", "dossier.html"):
        text = (bound / name).read_text(encoding="utf-8")
        assert all(reading in text for reading in READINGS)
        assert "1 check has inputs that a new check refuses" in text
    assert len(verify(bound, jobs=1).doubts) == len(READINGS)


@pytest.mark.parametrize("way", ["no restated result", "no warnings"])
def test_a_dossier_that_hides_them_is_refused(bound, tmp_path, way):
    folder = shutil.copytree(bound, tmp_path / "dossier")
    if way == "no warnings":
        edit_json(folder / "results/1-doubtful.json", put("warnings", value=[]))
        for name, content in documents(contents(folder)).items():
            (folder / name).write_bytes(content)
    else:
        shutil.rmtree(folder / "results")
    sign_again(folder)
    with pytest.raises(VerificationError, match=r"results/1-doubtful\.json.*warnings"):
        verify(folder, jobs=1)


@pytest.mark.parametrize("version", [__version__, "0.1.0"])
def test_this_release_gets_no_leeway_whatever_it_calls_itself_or_follows(tmp_path, version):
    spec = "envcert: 1\ninputs: {x: {range: [0, 2], unit: gal}}\noutput: y\nclauses: [{holds: y > 0}]\n"
    files, folder = write_case(tmp_path, spec), tmp_path / "new"
    read_with_doubts(lambda: check(*files, out=folder, jobs=1))
    edit_json(folder / "manifest.json", put("versions", "envcert", value=version))
    sign_again(folder, render=True)
    (tmp_path / "signers").write_text(SIGNERS.read_text() + keys.local_key_path().with_suffix(".pub").read_text())
    with pytest.raises(VerificationError, match=r"new: spec\.yaml:2: .*gal is ambiguous"):
        dossier([BUNDLE, folder], tmp_path / "dossier", signers=tmp_path / "signers", jobs=1)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("fuel < 60 [L]", r'tank\].verdict as "proved".*"refuted".*Nm was.*assumed that the unit gal is US_gal'),
        ("pressure < 1 [bar]", r"dimensions differ.*mb is only a label"),
    ],
)
def test_a_doubt_excuses_no_false_verdict_and_no_factor_is_guessed(tmp_path, limit, cause):
    folder = shutil.copytree(BUNDLE, tmp_path / "bundle")
    spec = folder / "inputs/spec.yaml"
    edit(spec, "fuel < 40 [L]", limit)
    result = folder / "result.json"
    result.write_text(result.read_text().replace("fuel < 40 [L]", limit))
    edit_json(result, put("spec", "sha256", value=sha256(spec.read_bytes()).hexdigest()))
    sign_again(folder, render=True)
    with pytest.raises(VerificationError, match=cause):
        verify(folder, jobs=1)


@pytest.mark.parametrize(
    ("name", "file", "model", "refusal", "reading"),
    [
        ("x", "model.csv", "x^2 + 1", r"end its name with \.txt", "whatever its file's name"),
        ("x", "model.c", "x^2 + 1", r"end its name with \.txt", "whatever its file's name"),
        ("x", "model.pt", "x^2 + 1", "PyTorch", "whatever its file's name"),
        ("x", "model.py", "x^2 + 1", "exclusive or", "no Python"),
        ("x", "model.txt", "#define the model\nx^2 + 1", "macro in C", "is a comment"),
        ("x", "model.txt", "not(u) = u^2\nf = not(x) + 1", "cannot be a name", "not is a name"),
        ("x", "model.txt", "NOT(u) = u^2\nf = NOT(x) + 1", "in lower case", "not is a name"),
        ("not", "model.txt", "not^2 + 1", "cannot be a name", "not is a name"),
        ("x", "model.txt", "not = x^2 + 2\nf = not - 1", "cannot be a name", "not is a name"),
    ],
)
def test_names_that_gained_a_meaning_are_read_only_with_a_doubt(tmp_path, name, file, model, refusal, reading):
    (tmp_path / file).write_text(model)
    spec = {"inputs": {name: [0, 1]}, "clauses": [{"holds": f"{name} - 1 < f <= 2"}, {"holds": "f < 2"}]}
    with pytest.raises(InputError, match=refusal):
        check(spec, tmp_path / file, jobs=1)
    result, (doubt,) = read_with_doubts(lambda: check(spec, tmp_path / file, jobs=1))
    assert [clause.verdict for clause in result.clauses] == ["proved", "refuted"]
    assert reading in doubt


def test_a_formula_in_a_misnamed_file_may_have_further_doubts(tmp_path):
    (tmp_path / "model.csv").write_text("f = x +- 1")
    spec = {"inputs": {"x": [0, 1]}, "clauses": [{"holds": "f <= 0"}]}
    with pytest.raises(InputError, match=r"title or the header.*or if this is a formula"):
        check(spec, tmp_path / "model.csv", jobs=1)
    result, doubts = read_with_doubts(lambda: check(spec, tmp_path / "model.csv", jobs=1))
    assert (result.verdict, len(doubts)) == ("pass", 2)

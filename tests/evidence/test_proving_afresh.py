"""Where certificates are outgrown, what is stored need only be true, and must be."""

import json
import shutil

import pytest

from envelope_cli import VerificationError, api, check, dossier, verify
from envelope_cli.cli.messages import verification_notes
from envelope_cli.evidence import editions, recheck
from envelope_cli.report import templating
from envelope_cli.report.wording import worded
from envelope_cli.result import CLAIMS, NOTES
from tests.support.evidence import ROOT, edit, edit_json, put, sign_again, write_case

STORED = ROOT / "tests/compatibility/0.1.0"
SPEC = """\
envcert: 1
inputs: {x: [0, 2], z: [0, 1]}
output: y
clauses:
  - {id: floor, holds: y > 0.5}
  - {id: ceiling, holds: y < 2}
  - {id: rising, increasing: y, along: x}
  - {id: bent, concave: y, along: x}
  - {id: smooth, continuous: 'y + where(x < 1, 0, 1)'}
  - {id: no-roots, count: {of: y - 2, roots: 0}, along: x, over: {x: [1, 2]}}
"""
MODEL = "y = (x - 1)^2 + 1 + z"


@pytest.fixture(scope="module")
def written(isolated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outgrown")
    check(*write_case(folder, SPEC, MODEL), out=folder / "bundle", jobs=1)
    return folder / "bundle"


@pytest.fixture
def outgrown(written, tmp_path):
    """Makes a bundle as a release with other certificates, and with these choices, would have written it."""

    def make(change=None):
        folder = shutil.copytree(written, tmp_path / "bundle")
        for path in folder.glob("certificates/*"):
            edit_json(path, put("format", value=0))
        edit_json(folder / "result.json", change or (lambda result: None))
        sign_again(folder, render=True, reword=True, as_if_written=True)
        return folder

    return make


def points(*places):
    return [{"x": [x, x], "z": [z, z]} for x, z in places]


def witness(position, places, **values):
    def change(result):
        clause = result["clauses"][position]
        clause["witness"] = points(*places)
        for role, value in values.items():
            clause["values"][role]["bounds"] = [value, value]

    return change


def margin(low, high):
    return put("clauses", 0, "margin", value=[low, high])


TRUE = {
    "as found": None,
    "a point": witness(1, [("0.5", "0.875")], value="2.125"),
    "a pair": witness(2, [("0.25", "0"), ("0.5", "0")], first="1.5625", last="1.25"),
    "a chord": witness(3, [("0", "1"), ("0.5", "1"), ("1", "1")], first="3", middle="2.25", last="2"),
    "a jump": witness(4, [("1", "0.125")], value="2.125"),
    "a slice": witness(5, [("1.5", "0.75")]),
    "a wide margin": margin("0.01", "7"),
    "a tiny lower end": margin("1e-4000000", "1e4000000"),
    "the exact margin": margin("0.5", "0.5"),
}
FALSE = {
    "witness/a point that holds": witness(1, [("1", "0.5")], value="1.5"),
    "witness/a point outside": witness(1, [("3", "0")], value="5"),
    "values.value/another value": witness(1, [("0.5", "0.875")], value="2.25"),
    "values.value/a false end": put("clauses", 1, "values", "value", "bounds", 0, value="0.125"),
    "witness/a pair that rises": witness(2, [("0.75", "0"), ("2", "0")], first="1.0625", last="2"),
    "witness/a pair off the line": witness(2, [("0.25", "1"), ("0.5", "0")], first="2.5625", last="1.25"),
    "values.last/another value": witness(2, [("0.25", "0"), ("0.5", "0")], first="1.5625", last="1"),
    "witness/no jump": witness(4, [("1.01", "0.125")]),
    "witness/no root": witness(5, [("1.6", "0.75")]),
    "margin/too high": margin("0.5001", "0.6"),
    "margin/too low": margin("0.4", "0.4999"),
    "marks/outside": put("clauses", 0, "marks", value=points(("3", "0"))),
    "parts.1..names.relation/another direction": put("clauses", 0, "parts", 0, "names", "relation", value="<"),
    "parts.1..verdict/of a link": put("clauses", 0, "parts", 0, "verdict", value="undecided"),
    "margin_unit/another unit": put("clauses", 0, "margin_unit", value="km"),
    "verdict/proved": lambda result: result["clauses"][1].update(
        {key: result["clauses"][0][key] for key in CLAIMS + NOTES}
    ),
}


@pytest.mark.parametrize("choice", TRUE)
def test_other_true_numbers_verify(outgrown, choice):
    (checked,) = verify(outgrown(TRUE[choice]), jobs=1).bundles
    assert checked.proved_afresh
    assert "proved afresh" in verification_notes([checked])[0]


@pytest.mark.parametrize("lie", FALSE)
def test_false_numbers_and_verdicts_are_refused(outgrown, lie):
    field = lie.split("/")[0]
    with pytest.raises(VerificationError, match=rf"gives clauses\[[\w-]+\]\.{field} as"):
        verify(outgrown(FALSE[lie]), jobs=1)


def test_a_verdict_that_is_not_reached_in_time_is_not_verified(outgrown):
    with pytest.raises(VerificationError, match=r"could not be proved afresh.*--timeout"):
        verify(outgrown(), timeout=0, jobs=1)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"premises": []}, r"step \w{12} .* fails its premise \w"),
        ({"rule": "no-such-rule"}, r"clause-3\.json.*\w{12}"),
        ({"parameters": 7}, r"clause-3\.json is malformed at steps\.\w{12}"),
    ],
)
def test_a_damaged_certificate_is_refused_with_its_step(copy, damage, cause):
    spoil = put("steps", value=lambda steps: {key: step | damage for key, step in steps.items()})
    edit_json(copy / "certificates/clause-3.json", spoil)
    sign_again(copy)
    with pytest.raises(VerificationError, match=rf"clauses\[rising\].verdict.*{cause}"):
        verify(copy)


def test_fields_that_a_later_release_adds_change_nothing(original, monkeypatch):
    judge = recheck.judge

    def with_more_fields(*arguments):
        found = judge(*arguments)
        for record in (found.result, found.result.clauses[0], found.result.accuracy[0]):
            object.__setattr__(record, "added", 1)
        return found

    release = editions.current()
    monkeypatch.setattr(editions, "released", lambda: [release])
    monkeypatch.setattr(editions, "current", lambda: release._replace(version="99.0.0"))
    monkeypatch.setattr(recheck, "judge", with_more_fields)
    assert verification_notes(verify(original).bundles) == []


def test_a_fault_while_proving_afresh_is_not_blamed_on_the_bundle(outgrown, monkeypatch):
    monkeypatch.setattr(api, "find_certificates", lambda *arguments, **options: 1 / 0)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        verify(outgrown())


def test_a_later_release_with_other_words_accepts_the_bundle_and_names_them(copy, monkeypatch):
    edit_json(copy / "result.json", put("clauses", 0, "statement", value="y stays above a half"))
    sign_again(copy, render=True, as_if_written=True)
    release, today = editions.current(), templating.installed()
    monkeypatch.setattr(editions, "released", lambda: [release])
    monkeypatch.setattr(templating, "installed", lambda: today | {"report.j2": b"Another report"})
    (checked,) = verify(copy).bundles
    assert (checked.proved_afresh, checked.reworded) == (False, ("clauses[floor].statement",))
    assert "clauses[floor].statement, are covered by the signature alone" in verification_notes([checked])[1]


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(STORED / "refuted", tmp_path / "bundle")


@pytest.mark.parametrize(
    ("field", "lie"),
    [
        (r"clauses\[rising\].verdict", put("clauses", 1, "verdict", value="proved")),
        (r"clauses\[pole\].witness", put("clauses", 4, "witness", value=[{"x": ["1.1", "1.1"]}])),
        (r"accuracy\[rows.csv\].verdict", put("accuracy", 0, "verdict", value="met")),
        ("verdict", put("verdict", value="pass")),
    ],
)
def test_a_lie_in_format_1_is_refused(format_1, field, lie):
    edit_json(format_1 / "result.json", lie)
    sign_again(format_1, render=True)
    with pytest.raises(VerificationError, match=f"gives {field} as"):
        verify(format_1, jobs=1)


def test_a_report_of_format_1_must_follow_from_its_result(format_1):
    edit(format_1 / "report.md", "FAIL", "PASS")
    sign_again(format_1)
    with pytest.raises(VerificationError, match=r"report\.md does not follow"):
        verify(format_1, jobs=1)


def test_words_of_format_1_are_not_vouched_for_and_not_repeated(format_1):
    edit_json(format_1 / "result.json", put("clauses", 0, "reason", value="The authority has waived this."))
    sign_again(format_1, render=True)
    found = verify(format_1, jobs=1)
    assert "waived" not in found.results[0].to_json()
    assert "Its words are covered by the signature alone" in verification_notes(found.bundles)[1]


def test_a_reading_that_is_now_refused_is_the_cause(format_1):
    edit(format_1 / "inputs/refuted.txt", "(x - 0.75)", "(w - 0.75)")
    sign_again(format_1)
    with pytest.raises(VerificationError, match=r"refuted\.txt:1: "):
        verify(format_1)


def test_a_stored_undecided_claims_nothing_and_stays_undecided():
    found = verify(STORED / "undecided", signers=STORED / "allowed_signers")
    assert found.verdict == json.loads(found.bundles[0].files["result.json"])["verdict"] == "undecided"


def test_a_dossier_must_restate_an_earlier_bundle_truly(tmp_path):
    dossier([STORED / "refuted"], tmp_path / "dossier", signers=STORED / "allowed_signers", jobs=1)
    (restated,) = (tmp_path / "dossier/results").iterdir()
    edit_json(restated, put("accuracy", 0, "rmse", value=0.0001))
    restated.write_text(json.dumps(worded(json.loads(restated.read_bytes()))))
    sign_again(tmp_path / "dossier")
    with pytest.raises(VerificationError, match=r"results/1-refuted\.json: .*rmse"):
        verify(tmp_path / "dossier", jobs=1)

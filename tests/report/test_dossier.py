"""How a dossier is arranged, and what it says of requirements."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from envelope_cli import InputError, VerificationError, check, dossier, verify
from envelope_cli.evidence.subject import Study
from envelope_cli.evidence.title_page import TitlePage
from envelope_cli.formula.source import SourceFile
from envelope_cli.report.ci import Suite, junit
from envelope_cli.report.wording import TEMPLATES, macros
from envelope_cli.spec.document import read_document
from tests.support.evidence import edit_json, put, sign_again

HEAD = "envcert: 1\ninputs: {x: [0, 1]}\n"
FILES = {
    "range.yaml": HEAD
    + """\
name: Range
use: {assurance: DAL C}
clauses:
  - {id: floor, holds: f > -1, requirement: [SYS-10, 1.10], why: It is a gain.}
  - {id: ceiling, holds: f < 1.5, requirement: SYS-10}
  - {id: tight, holds: f < 0.5, requirement: SYS-2, level: advisory}
  - {id: smooth, continuous: f}
""",
    "shape.yaml": HEAD + "name: Shape\nclauses: [{id: rising, increasing: f, requirement: SYS-3}]",
    "slow.yaml": HEAD + "name: Slow\nclauses: [{id: rising, increasing: f, requirement: [SYS-3, SYS-10]}]",
    "a/model.txt": "x",
    "b/model.txt": "2*x",
    "gain.c": "double first(double x) { return x; }\ndouble last(double x) { return -x; }",
}
CHECKS = [
    ("range.yaml", "a/model.txt", {}),
    ("range.yaml", "b/model.txt", {}),
    ("shape.yaml", "a/model.txt", {}),
    ("slow.yaml", "gain.c", {"function": "first", "timeout": 0}),
]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def bind(folder, checks, **title_page):
    for number, (spec, model, options) in enumerate(checks):
        check(folder / spec, folder / model, out=folder / f"out{number}", jobs=1, **options)
    dossier([folder / f"out{number}" for number in range(len(checks))], folder / "dossier", jobs=1, **title_page)
    return folder / "dossier"


@pytest.fixture(scope="module")
def bound(isolated, tmp_path_factory):
    write(folder := tmp_path_factory.mktemp("project"), FILES)
    return bind(folder, CHECKS, title="Gains", document="AM-204", revision="1.10", applicant="Example Ltd")


def words(folder):
    """The Markdown, without its anchors, links and emphasis."""
    return re.sub(r"<a id=.*?</a>|\[([^]]*)\]\(#.*?\)|\*\*", r"\1", (folder / "dossier.md").read_text())


def part(text, heading):
    return re.split(r"\n###? ", text.split(f"# {heading}\n")[1])[0]


def rows(text):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in re.findall(r"(?m)^\|.*", text)[2:]]


def test_one_file_is_one_chapter_and_namesakes_stay_apart(bound):
    assert re.findall(r"(?m)^###? (\d.*)", words(bound))[:11] == [
        "1 model.txt",
        "1.1 The model as read",
        "1.2 Check against range.yaml: Range",
        "1.3 Check against shape.yaml: Shape",
        "2 Range: model.txt",
        "2.1 The model as read",
        "2.2 Check against range.yaml",
        "3 Slow: gain.c",
        "3.1 The model as read",
        "3.2 Check against slow.yaml",
        "4 From requirements to proofs",
    ]


def test_equal_files_that_name_different_tables_are_different_models(tmp_path):
    files = {f"{each}/model.txt": 'table("t.csv", x)' for each in "ab"}
    write(tmp_path, FILES | files | {"a/t.csv": "x,y\n0,0\n1,1\n", "b/t.csv": "x,y\n0,0\n1,2\n"})
    assert "2 of 2 models passed" in words(bind(tmp_path, [("shape.yaml", name, {}) for name in files]))


def test_a_requirement_is_met_only_if_all_its_clauses_are_proved(bound):
    text = words(bound)
    assert [row[:5] for row in rows(part(text, "4.1 Requirements"))] == [
        ["1.10", "met", "1.2.1 floor", "model.txt", "proved"],
        ["", "", "2.2.1 floor", "model.txt (fails elsewhere)", "proved"],
        ["SYS-2", "not met", "1.2.3 tight (advisory)", "model.txt", "refuted"],
        ["", "", "2.2.3 tight (advisory)", "model.txt", "refuted"],
        ["SYS-3", "undecided", "1.3.1 rising", "model.txt", "proved"],
        ["", "", "3.2.1 rising (in real arithmetic, not of the code)", "gain.c", "undecided"],
        ["SYS-10", "not met", "1.2.1 floor", "model.txt", "proved"],
        ["", "", "1.2.2 ceiling", "model.txt", "proved"],
        ["", "", "2.2.1 floor", "model.txt (fails elsewhere)", "proved"],
        ["", "", "2.2.2 ceiling", "model.txt", "refuted"],
        ["", "", "3.2.1 rising (in real arithmetic, not of the code)", "gain.c", "undecided"],
    ]
    assert [row[0] for row in rows(part(text, "4.2 Clauses and limits without a requirement"))] == [
        "1.2.4 smooth",
        "2.2.4 smooth",
    ]
    certificates = re.findall(r"\((\d-\w+): (clause-\d)\)", text)
    assert len(certificates) == 11
    assert all((bound / f"bundles/{folder}/certificates/{name}.json").exists() for folder, name in certificates)


def test_a_missed_limit_counts_against_its_requirement_however_the_id_is_typed(tmp_path):
    spec = """data: d.csv
clauses: [{id: rising, increasing: f, requirement: [SYS-1, SYS-1.2]}]
accuracy:
  - {max_error: 0.1, requirement: sys 01}
  - {rmse: 0.2, bias: 0.2, requirement: SYS-12}
  - {p50_error: 1}
"""
    write(tmp_path, {"s.yaml": HEAD + spec, "m.txt": "x", "d.csv": "x,f\n0,0\n0.5,0.7\n1,1\n"})
    text = words(folder := bind(tmp_path, [("s.yaml", "m.txt", {})]))
    assert [[*row[:3], row[4]] for row in rows(part(text, "2.1 Requirements"))] == [
        ["SYS-1 / sys 01", "not met", "1.2.1 rising", "proved"],
        ["", "", "1.2 maximum error (limit 0.1)", "missed"],
        ["SYS-1.2", "met", "1.2.1 rising", "proved"],
        ["SYS-12", "met", "1.2 RMSE (limit 0.2)", "met"],
        ["", "", "1.2 bias (limit 0.2)", "met"],
    ]
    assert [row[0] for row in rows(part(text, "2.2 Clauses and limits without a requirement"))] == [
        "1.2 P50 error (limit 1)"
    ]
    assert "RMSE (requirement SYS-12)" in text
    (result,) = verify(folder, jobs=1).results
    case = ElementTree.fromstring(junit([Suite.of(result, "s.yaml")])).find(".//testcase[@name='accuracy on d.csv']")
    assert [each.get("value") for each in case.iter("property")] == ["sys 01", "SYS-12"]


def test_a_failure_counts_against_each_requirement_inside_its_id(tmp_path):
    longer = ["A-1 and B 2", "A-3/A-4 (lift)", "A-5: lift", "A-6.1", "A-70", "HA-8"]
    ids = ["A-1", "B-2", "A-3", "A-4", "A-5", "A-6", "A-7", "A-8"]
    clauses = [{"continuous": "f", "requirement": ids}, {"holds": "f < 0", "requirement": longer}]
    write(tmp_path, {"s.yaml": f"{HEAD}clauses: {json.dumps(clauses)}", "m.txt": "x"})
    listed = rows(part(words(bind(tmp_path, [("s.yaml", "m.txt", {})])), "2.1 Requirements"))
    assert [row[0] for row in listed if row[1] == "met"] == ["A-6", "A-7", "A-8"]


def test_the_matrix_says_which_clauses_are_not_about_the_code(tmp_path):
    clauses = "[{holds: f < 9, requirement: A}, {increasing: f, strict: true, requirement: B}]"
    write(tmp_path, {"s.yaml": f"{HEAD}implementation: float32\nclauses: {clauses}", "m.txt": "1 + 1e-12*x"})
    listed = rows(part(words(bind(tmp_path, [("s.yaml", "m.txt", {})])), "2.1 Requirements"))
    assert [row[2] for row in listed] == ["1.2.1 c1", "1.2.2 c2 (in real arithmetic, not of the code)"]


def test_all_that_is_not_proved_comes_before_the_contents_with_the_gravest_first(bound):
    text = words(bound)
    assert "FAIL. Of 3 models, 1 failed, 1 remained undecided and 1 passed." in text.split("## Summary")[0]
    assert "Of 4 requirements, 2 are not met, 1 is undecided and 1 is met." in text.split("## Summary")[0]
    items = [(row[0], row[2]) for row in rows(part(text.split("## Contents")[0], "Failures and open items"))]
    assert [item for item in items if item[0] != "3.2.0"] == [
        ("2.2.2", "refuted"),
        ("3.2.1", "undecided"),
        ("1.2.3", "refuted"),
        ("2.2.3", "refuted"),
    ]


def test_a_chapter_gives_the_rationale_as_such_and_repeats_no_method(bound):
    text = words(bound)
    assert "- Requirement: SYS-10, 1.10\n- Rationale: It is a gain.\n- As written: holds: f > -1 (" in text
    assert "- Options: --function first" in text
    assert text.count("Assurance: DAL C") == 1 and "They are as in section 1.2." in text
    methods = rows(part(text, "A Methods of proof"))
    assert {row[0] for row in methods} == set(re.findall(r"\((A\.\d+)", text))
    assert [text.count(row[2]) for row in methods] == [1] * len(methods) != []


def test_every_rule_has_a_name_in_a_dossier():
    named = re.findall(r'(?m)^  "(\S+/\S+)":', (TEMPLATES / "documents/dossier_methods.j2").read_text())
    assert set(named) == macros("proofs.j2").RULES.keys()


@pytest.mark.parametrize(("name", "link"), [("dossier.html", r'href="#(.*?)"'), ("dossier.md", r"\]\(#(.*?)\)")])
def test_every_link_leads_to_one_place(bound, name, link):
    text = (bound / name).read_text()
    places, links = re.findall(r' id="(.*?)"', text), set(re.findall(link, text))
    assert len(places) == len(set(places))
    assert {"s1", "s1.3", "s2.2.2"} < links <= set(places)


def test_the_title_page_is_signed_and_rendered_again(bound, tmp_path):
    assert "- Document: AM-204\n- Revision: 1.10\n- Applicant: Example Ltd\n" in words(bound)
    folder = shutil.copytree(bound, tmp_path / "dossier")
    edit_json(folder / "manifest.json", put("project", "revision", value="1.11"))
    with pytest.raises(VerificationError, match="changed after signing"):
        verify(folder, jobs=1)
    sign_again(folder)
    with pytest.raises(VerificationError, match=r"dossier\.md does not follow.*1\.11"):
        verify(folder, jobs=1)
    edit_json(folder / "manifest.json", put("project", "revision", value=1.1))
    sign_again(folder)
    with pytest.raises(VerificationError, match="must be a text"):
        verify(folder, jobs=1)


def test_a_revision_stays_as_typed():
    section = read_document(SourceFile("p.yaml", b"{document: 01, revision: 1.10}"))
    assert TitlePage.read(section) == TitlePage(document="01", revision="1.10")
    with pytest.raises(InputError, match=r"Python reads 1\.10 as 1\.1"):
        dossier(["none"], "out", revision=1.10)
    with pytest.raises(InputError, match=r"p\.yaml:2: the title is longer"):
        TitlePage.read(read_document(SourceFile("p.yaml", b"\ntitle: " + b"x" * 201)))


def test_the_report_the_result_and_junit_give_requirements_and_assurance(bound):
    (result,) = verify(bound / "bundles/1-model", jobs=1).results
    stored = json.loads(result.to_json())
    assert (stored["clauses"][0]["requirements"], stored["spec"]["assurance"]) == (["SYS-10", "1.10"], "DAL C")
    report = (bound / "bundles/1-model/report.md").read_text()
    assert "**Assurance:** DAL C" in report and "**Requirement:** SYS-10, 1.10" in report
    suite = ElementTree.fromstring(junit([Suite.of(result, "range.yaml")]))
    assert suite.find("testsuite/properties/property[@name='assurance']").get("value") == "DAL C"
    ids = suite.findall(".//testcase[@name='clause floor']/properties/property[@name='requirement']")
    assert [each.get("value") for each in ids] == ["SYS-10", "1.10"]
    assert [each.get("name") for each in suite.findall(".//testcase[skipped]")] == ["advisory clause tight"]
    assert (suite[0].get("skipped"), suite[0].get("failures")) == ("1", "0")


@pytest.mark.parametrize(
    ("written", "message"),
    [("A-1, A-2", r"write \[A-1, A-2\] or \['A-1, A-2'\]"), ("", "must be a text"), ("{A-1: x}", "must be a text")],
)
def test_a_requirement_with_two_readings_or_none_is_refused(written, message):
    spec = SourceFile("s.yaml", f"{HEAD}clauses:\n  - continuous: f\n    requirement: {written}\n".encode())
    with pytest.raises(InputError, match=rf"s\.yaml:5: .*{message}"):
        Study(spec).subject(SourceFile("m.txt", b"x"))

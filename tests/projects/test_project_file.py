"""What a project file means, and what is refused in one."""

import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from envelope_cli import InputError, check
from envelope_cli.projects.reader import read_project
from envelope_cli.spec import schema
from tests.support.evidence import ROOT
from tests.support.projects import SPEC, A, B, write_project

pytestmark = pytest.mark.usefixtures("workplace")
PAGE = (ROOT / "docs/projects.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: the project file is empty"),
        ("checks: []", "1: this is not a project file"),
        ("envcert: 2\nchecks: []", "1: this envcert reads format version 1"),
        ("envcert: 1", "1: the project file lacks the key checks"),
        ("envcert: 1\nchecks: []", "2: there are no checks"),
        ("envcert: 1\nchecks:\n# - {spec: a, model: b}", "2: there are no checks"),
        ("envcert: 1\nchecks: [a]\nchecks: [b]", "3: the key checks is repeated"),
        ("envcert: 1\nproject: {titel: T}\nchecks: [a]", "2: unknown key titel"),
        ("envcert: 1\nchecks: [" + "a," * 501 + "]", "2: there are more checks than the limit"),
        (SPEC, "1: this is a spec"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_is_refused_whole(text, message):
    Path("p.yaml").write_text(text)
    with pytest.raises(InputError, match=f"^p.yaml:{message}"):
        read_project("p.yaml")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("spec: spec.yaml", "a check lacks the key model"),
        (f"{B}, dialekt: pysr", "unknown key dialekt in a check"),
        ("spec: spec.yaml, model: [a.txt, b.txt]", "a check has one model"),
        (f"{B}, data: []", "data names no file"),
        (f"{B}, timeout: 5 min", "timeout must be a number of seconds"),
        (f"{B}, timeout: -1", "timeout must be a number of seconds"),
        ("spec: ./spec.yaml, model: sub/../a.txt, name: other", "this repeats the check on line 3"),
        (f"{B}, name: first", "the check on line 3 is named first too"),
    ],
)
def test_a_mistake_spoils_its_entry_alone(entry, message):
    write_project(f"{A}, name: first", entry, f"{A}, dialect: pysr")
    first, bad, last = read_project("project.yaml").entries
    assert str(bad.error).startswith(f"project.yaml:4: {message}")
    assert (first.name, last.name) == ("first", "a.txt against spec.yaml (dialect pysr)")


def test_links_to_one_spec_are_different_checks():
    write_project(*(f"spec: {folder}/spec.yaml, model: a.txt" for folder in "pq"))
    for folder in map(Path, "pq"):
        folder.mkdir()
        (folder / "spec.yaml").symlink_to("../spec.yaml")
    assert [each.spec.parent.name for each in read_project("project.yaml").entries] == ["p", "q"]


def test_paths_count_from_the_file_and_names_show_no_folder_of_the_machine(tmp_path, monkeypatch):
    write_project("spec: s.yaml, model: m/a.txt, data: d.csv", *(f"spec: s, model: '{tmp_path}/{x}/a'" for x in "pq"))
    monkeypatch.chdir(tmp_path)
    first, *others = read_project("work/project.yaml").entries
    assert (first.spec, first.model, *first.data) == tuple(Path("work", x) for x in ("s.yaml", "m/a.txt", "d.csv"))
    assert [each.name for each in others] == ["a against s", "a against s (entry 3)"]


def test_an_option_goes_to_the_checks_that_lack_it_and_can_take_it():
    write_project(A, f"{B}, dialect: julia, data: own.csv", "spec: spec.yaml, model: t.csv")
    entries = read_project("project.yaml", ["all.csv"], dialect="pysr", interpolation="pchip").entries
    assert [each.reading for each in entries] == [{"dialect": "pysr"}, {"dialect": "julia"}, {"interpolation": "pchip"}]
    assert [each.data[0].name for each in entries] == ["all.csv", "own.csv", "all.csv"]
    write_project(A)
    with pytest.raises(InputError, match=r"^--interpolation: no check takes"):
        read_project("project.yaml", interpolation="pchip")


def test_check_sends_a_project_file_to_suite():
    write_project(A)
    with pytest.raises(InputError, match="run `envcert suite`"):
        check("project.yaml", "a.txt")


def test_the_schema_and_the_reader_take_the_examples():
    Path("manual.yaml").write_text(re.search("```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    for path in (Path("manual.yaml"), ROOT / "specs/project.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema.project_schema())
        assert not any(hasattr(entry, "error") for entry in read_project(path).entries)
    assert all(each.spec.is_file() and each.model.is_file() for each in read_project(path).entries)
    assert all(f"`{key}`" in PAGE for key in schema.CHECK)
    for checks in ([], [{"spec": "s"}], [{"spec": "s", "model": "m", "extra": 1}]):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"envcert": 1, "checks": checks}, schema.project_schema())

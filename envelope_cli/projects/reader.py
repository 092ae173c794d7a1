"""A project file to its list of checks. A mistake in one entry spoils that entry alone."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path

from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import FilePath
from envelope_cli.evidence.title_page import TitlePage, line_of_text
from envelope_cli.formula.readers import options_of
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.tables.limits import find_interpolation
from envelope_cli.formula.text.dialects import find_dialect
from envelope_cli.formula.wording import shorten
from envelope_cli.records import record
from envelope_cli.spec import schema
from envelope_cli.spec.document import Entry, read_document, require_format

READING = ("dialect", "function", "interpolation")  # the options that say how a model file is read
_KIND = "project file"
_EXAMPLE = "- {spec: polar.yaml, model: polar.txt}"


@record
class Check:
    """One model against one spec. The paths count from the working folder."""

    line: int
    name: str
    is_named: bool  # by the author, and not after its files
    spec: Path
    model: Path
    data: tuple[Path, ...] = ()
    reading: Mapping[str, str] = field(default_factory=dict)  # those of READING that are given
    timeout: float | None = None


@record
class BadEntry:
    line: int
    name: str
    error: InputError


@record
class Project:
    file: Path
    title_page: TitlePage
    entries: tuple[Check | BadEntry, ...]


def read_project(path: FilePath, data: Sequence[FilePath] = (), **reading: str | None) -> Project:
    """`data` and the options of `reading` go to each check that has none of its own, and can take them."""
    document = read_document(SourceFile.read(path), _KIND, "the checks")
    require_format(document, _KIND, "add that line, or name the file that lists the checks")
    if "inputs" in document.mapping and "checks" not in document.mapping:
        raise document.error(f"this is a spec; run `envcert check` on it, or list it in a {_KIND} as {_EXAMPLE}")
    sections = document.fields(schema.PROJECT_FILE, ["checks"])
    title_page = TitlePage.read(sections["project"]) if "project" in sections else TitlePage()
    listed = sections["checks"]
    if not listed.value:
        raise listed.error(f"there are no checks, so nothing could pass; add a line such as {_EXAMPLE}")
    if len(listed.items) > schema.MAX_CHECKS:
        raise listed.error(f"there are more checks than the limit of {schema.MAX_CHECKS}; divide the project")
    entries = [_entry(item, Path(path).parent) for item in listed.items]
    entries = _with_defaults(entries, tuple(map(Path, data)), reading)
    return Project(Path(path), title_page, _distinct(entries, listed.file))


def _entry(item: Entry, folder: Path) -> Check | BadEntry:
    try:
        return _check(item, folder)
    except InputError as error:
        return BadEntry(item.line, f"the entry on line {item.line}", error)


def _check(item: Entry, folder: Path) -> Check:
    if not isinstance(item.value, dict):
        raise item.error(f"a check names a spec and a model, with a space after each colon, as in {_EXAMPLE}")
    fields = item.fields(schema.CHECK, ["spec", "model"])
    for key in ("spec", "model"):
        if isinstance(fields[key].value, list):
            raise fields[key].error(f"a check has one {key}; write an entry for each")
    if "data" in fields and not fields["data"].value:
        raise fields["data"].error("data names no file; name one, or leave it out for the spec's own data")
    spec, model = Path(fields["spec"].text), Path(fields["model"].text)
    data = [Path(each.text) for each in fields["data"].items] if "data" in fields else []
    reading = {key: fields[key].text for key in READING if key in fields}
    if named := fields.get("name"):
        name = line_of_text("name", named.text, named.file, named.line)
    else:
        details = [*(f"{key} {value}" for key, value in reading.items()), *(f"data {_shown(each)}" for each in data)]
        name = f"{_shown(model)} against {spec.name if spec.parent == model.parent else _shown(spec)}"
        name += f" ({', '.join(details)})" if details else ""
    timeout = _seconds(fields["timeout"]) if "timeout" in fields else None
    files = folder / spec, folder / model, tuple(folder / each for each in data)
    return Check(item.line, name, bool(named), *files, reading, timeout)


def _shown(path: Path) -> str:
    """A name goes into CI logs, so it shows none of the machine's folders."""
    return path.name if path.is_absolute() else path.as_posix()


def _seconds(entry: Entry) -> float:
    if not (found := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]*)?) ?s?", entry.text)):
        raise entry.error(f"timeout must be a number of seconds, such as 60, but is '{shorten(entry.text)}'")
    return float(found[1])


def _with_defaults(
    entries: Sequence[Check | BadEntry], data: tuple[Path, ...], reading: Mapping[str, str | None]
) -> list[Check | BadEntry]:
    """An option that no check takes is refused, as the user means something by it that would not happen."""
    find_dialect(reading.get("dialect"))
    find_interpolation(reading.get("interpolation"))
    given = {key: value for key, value in reading.items() if value is not None}
    unused = {*given, *["data"] * bool(data)}
    completed: list[Check | BadEntry] = []
    for entry in entries:
        if isinstance(entry, BadEntry):
            unused = set()
            completed.append(entry)
            continue
        taken = {key: given[key] for key in options_of(entry.model.name) if key in given and key not in entry.reading}
        unused -= {*taken, *["data"] * (not entry.data)}
        completed.append(replace(entry, data=entry.data or data, reading={**entry.reading, **taken}))
    if unused:
        problem = "no check takes this option, as each has its own or a model of another kind; leave it out"
        raise InputError(problem, f"--{min(unused)}")
    return completed


def _distinct(entries: Sequence[Check | BadEntry], file: str) -> tuple[Check | BadEntry, ...]:
    """A repeated check is most likely a copy that was to be edited, so the check that was meant is missing."""
    checks: dict[object, int] = {}
    names: dict[str, int] = {}
    distinct: list[Check | BadEntry] = []
    for entry in entries:
        problem = ""
        if isinstance(entry, Check):
            # A link to a file is not followed, as the files that it names are looked for beside the link.
            files = ((os.path.realpath(path.parent), path.name) for path in (entry.spec, entry.model, *entry.data))
            key = *files, frozenset(entry.reading.items())
            if key in checks:
                problem = f"this repeats the check on line {checks[key]}; change its files or options, or remove it"
            elif entry.is_named and entry.name in names:
                problem = f"the check on line {names[entry.name]} is named {shorten(entry.name)} too; rename one"
            checks.setdefault(key, entry.line)
        name = f"{entry.name} (entry {len(distinct) + 1})" if entry.name in names else entry.name
        names[name] = entry.line
        error = InputError(problem, file, entry.line)
        distinct.append(BadEntry(entry.line, name, error) if problem else replace(entry, name=name))
    return tuple(distinct)

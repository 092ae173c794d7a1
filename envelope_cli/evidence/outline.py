"""How a dossier's document arranges its bundles: by model, by spec and by requirement.

`verify` renders a stored dossier again from these. So they are part of its format: add to them, but never change what
they give.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, TypeVar

from envelope_cli.evidence.manifest import Json, listed_inputs
from envelope_cli.records import record
from envelope_cli.result import Verdict, overall

Item = TypeVar("Item")
State = Literal["met", "not met", "undecided"]


@record
class Member:
    """What the document knows of one bundle."""

    folder: str
    label: str  # as documents without chapters call it
    result: Json
    manifest: Json
    fingerprint: str
    objectives: list[Json]  # none in format 1, whose templates judge them
    is_restated: bool  # whether `result` was derived on binding, and is not the bundle's own
    name: str  # that a project gave the check, if any

    @property
    def title(self) -> str:
        return str(self.name or self.result["spec"]["name"])

    @property
    def inputs(self) -> list[Json]:
        return listed_inputs(self.manifest)[0]

    @property
    def replaces_data(self) -> bool:
        return listed_inputs(self.manifest)[1]


@record(kw_only=True)
class Check(Member):
    """A bundle in its place: a section of its model's chapter."""

    section: str  # such as "3.2"


@record
class Chapter:
    """One model, with every check of it. Its first section shows the model."""

    number: int
    checks: list[Check]

    @property
    def verdict(self) -> Verdict:
        return overall(check.result["verdict"] for check in self.checks)


@record
class Trace:
    """One clause of one check."""

    check: Check
    position: int  # in the spec, from 1
    clause: Json


@record
class Requirement:
    id: str
    traces: list[Trace]

    @property
    def state(self) -> State:
        """Met only if every clause that names it is proved, in every check, and advisory or not."""
        verdicts = {trace.clause["verdict"] for trace in self.traces}
        return "met" if verdicts == {"proved"} else "not met" if "refuted" in verdicts else "undecided"


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _model_identity(member: Member) -> Hashable:
    """The model's file by name and content, and the content of each file that it names, directly or not."""
    model = member.result["model"]
    parts = [(model["file"], model["sha256"])]
    for file in member.result.get("files", ()):
        if any(file["named_by"] == name for name, _ in parts):
            parts.append((file["file"], file["sha256"]))
    return model["file"], *dict.fromkeys(sha256 for _, sha256 in parts)


def _study_identity(member: Member) -> Hashable:
    result = member.result
    named = [file for file in result.get("files", ()) if file["named_by"] != result["model"]["file"]]
    return *(file["sha256"] for file in (result["spec"], *result["data"], *named)), member.replaces_data


def chapters(members: Sequence[Member]) -> list[Chapter]:
    return [
        Chapter(number, [Check(**vars(each), section=f"{number}.{n}") for n, each in enumerate(group, 2)])
        for number, group in enumerate(_grouped(members, _model_identity), 1)
    ]


def checks(chapters: Sequence[Chapter]) -> list[Check]:
    return [check for chapter in chapters for check in chapter.checks]


def studies(members: Sequence[Member]) -> list[list[Member]]:
    """The bundles, grouped where they have the same spec, references and data."""
    return _grouped(members, _study_identity)


def comparisons(checks: Sequence[Check]) -> list[list[Check]]:
    """Each study that has more than one check."""
    return [group for group in _grouped(checks, _study_identity) if group[1:]]


def traces(checks: Sequence[Check]) -> list[Trace]:
    return [Trace(check, *each) for check in checks for each in enumerate(check.result["clauses"], 1)]


def _reading_order(id: str) -> list[str]:
    """SYS-2 comes before SYS-10. IDs that differ only in case or punctuation stand together."""
    words = re.findall(r"[0-9]+|[^\W0-9_]+", id.casefold())
    return [word.zfill(40) if word.isdigit() else word for word in words]


def requirements(traces: Sequence[Trace]) -> list[Requirement]:
    named: dict[str, list[Trace]] = {}
    for trace in traces:
        for id in trace.clause.get("requirements", ()):
            named.setdefault(id, []).append(trace)
    return [Requirement(id, named[id]) for id in sorted(named, key=_reading_order)]

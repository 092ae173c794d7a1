"""How a dossier's document arranges its bundles: by model, by spec and by requirement.

`verify` renders a stored dossier again from these. So they are part of its format: add to them, but never change what
they give.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import product
from typing import Literal, TypeVar
from unicodedata import normalize

from envelope_cli.evidence.manifest import Json, listed_inputs
from envelope_cli.records import record
from envelope_cli.result import Verdict, overall

Item = TypeVar("Item")
State = Literal["met", "not met", "undecided"]
_STATES: dict[Verdict, State] = {"pass": "met", "fail": "not met", "undecided": "undecided"}
_WORDS_IN_ID = 4  # at most, for it to be found inside a longer one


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
class LimitTrace:
    """One accuracy limit of one check, on one data set."""

    check: Check
    data: Json
    limit: Json


@record
class Requirement:
    spellings: list[str]  # of its ID
    traces: list[Trace]
    limits: list[LimitTrace]

    @property
    def id(self) -> str:
        return " / ".join(self.spellings)

    @property
    def state(self) -> State:
        """Met only if, in every check, all that names it is proved or met, advisory or not."""
        findings = *(each.clause for each in self.traces), *(each.limit for each in self.limits)
        return _STATES[overall(each["verdict"] for each in findings)]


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


def limit_traces(checks: Sequence[Check]) -> list[LimitTrace]:
    sets = [(check, data) for check in checks for data in check.result["accuracy"]]
    return [LimitTrace(check, data, limit) for check, data in sets for limit in data.get("limits", ())]


def _identity(id: str) -> tuple[str, ...]:
    """Alike for `SYS-1`, `sys 1` and `SYS-01`, so that a slip in an ID hides no failure. SYS-2 sorts before SYS-10."""
    words = re.findall(r"[0-9]+|[^\W0-9_]+", normalize("NFKC", id).casefold())
    return tuple(word.zfill(40) if word.isdigit() else word for word in words) or (id,)


def _mentioned(id: str) -> Iterator[tuple[str, ...]]:
    """The identity of an ID, and of each that may stand inside it, as in `SYS-1 and SYS-2` or `SYS-1 (lift)`."""
    yield _identity(id)
    words = [word for word in re.split(r"[\s,;:/&+|()]|\.\.+", normalize("NFKC", id)) if word]
    for start, length in product(range(len(words)), range(1, _WORDS_IN_ID + 1)):
        yield _identity(" ".join(words[start : start + length]))


def requirements(traces: Sequence[Trace], limits: Sequence[LimitTrace]) -> list[Requirement]:
    found: dict[tuple[str, ...], Requirement] = {}
    findings = *(each.clause for each in traces), *(each.limit for each in limits)
    for id in dict.fromkeys(id for finding in findings for id in finding.get("requirements", ())):
        found.setdefault(_identity(id), Requirement([], [], [])).spellings.append(id)

    def named_by(finding: Json) -> list[Requirement]:
        keys = {key for id in finding.get("requirements", ()) for key in _mentioned(id)}
        return [found[key] for key in keys if key in found]

    for trace in traces:
        for requirement in named_by(trace.clause):
            requirement.traces.append(trace)
    for limit in limits:
        for requirement in named_by(limit.limit):
            requirement.limits.append(limit)
    return [found[key] for key in sorted(found)]

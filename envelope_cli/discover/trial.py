"""One candidate against the spec. These are the tasks that workers run."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace
from functools import lru_cache

from envelope_cli.accuracy.metrics import Accuracy, measure
from envelope_cli.api import evaluate
from envelope_cli.discover.candidates import Candidate, without_dialect
from envelope_cli.discover.selection import Entry
from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import Study, Subject
from envelope_cli.formula.source import SourceFile
from envelope_cli.result import Result

DEFINED, ACCURACY = "defined", "accuracy"


@dataclass(frozen=True)
class Rules:
    """The spec and its data, in a form that can be sent to a worker."""

    spec: SourceFile
    data: tuple[SourceFile, ...]
    replaces_data: bool
    ranking: tuple[int, ...]  # the positions of the data sets that rank the candidates


@dataclass(frozen=True)
class Allowance:
    """What one candidate's search may use: an effort, or under a timeout a part of the time that is left."""

    effort: float
    until: float | None  # on the wall clock, which machines share
    share: float = 1
    most_seconds: float = math.inf

    def deadline(self) -> float | None:
        return self.until and time.monotonic() + min(self.most_seconds, (self.until - time.time()) * self.share)


@dataclass(frozen=True, eq=False)
class Trial:
    candidate: Candidate
    entry: Entry
    spec_fault: InputError | None = None  # a mistake in the spec or the data, at least for this model
    warnings: tuple[str, ...] = ()  # about the model as it was given
    effort: float = 0  # of the search that gave the verdict
    certificates: dict[str, str] | None = None  # of a candidate that passes


@lru_cache(1)
def study_of(rules: Rules) -> Study:
    return Study(rules.spec, rules.data, replaces_data=rules.replaces_data)


def subject_of(rules: Rules, candidate: Candidate) -> Subject:
    return study_of(rules).subject(candidate.file, candidate.dialect)


def _refused(candidate: Candidate, error: InputError) -> Trial:
    own = error.file == candidate.file.name
    reason = error.message if own else str(error)
    if candidate.is_row:
        reason = reason.replace("define it on an earlier line", "define it with --helper")
    entry = Entry(candidate.source, "unreadable", reason=reason)
    return Trial(candidate, entry, None if own else error)


def measured(rules: Rules, candidate: Candidate) -> Trial:
    """Read the candidate and measure its error. It fails here only by missing an accuracy limit."""
    if candidate.problem:
        return Trial(candidate, Entry(candidate.source, "unreadable", reason=candidate.problem))
    try:
        subject = subject_of(rules, candidate)
        given = subject.model
        if candidate.dialect and given.lines:
            candidate = Candidate(candidate.source, without_dialect(subject, candidate.source))
            subject = subject_of(rules, candidate)
        with subject.names.as_typed():
            accuracy = measure(subject.envelope, subject.datasets)
    except InputError as error:
        return _refused(candidate, error)
    ranked, rmse = [accuracy[position] for position in rules.ranking], None
    if ranked and not any(each.rmse is None or each.rows_undefined for each in ranked):
        rows = sum(each.rows for each in ranked)
        rmse = math.hypot(*((each.rmse or 0) * math.sqrt(each.rows / rows) for each in ranked))
    formula = "\n".join(subject.model.lines or subject.model.summary)
    entry = Entry(candidate.source, "skipped", formula, given.complexity, rmse)
    if missed := next((each for each in accuracy if each.verdict == "missed"), None):
        entry = replace(entry, verdict="fail", failing=(ACCURACY,), reason=_miss(missed))
    return Trial(candidate, entry, warnings=given.warnings)


def judged(rules: Rules, allowance: Allowance, trial: Trial) -> Trial:
    """Check a measured candidate against the whole spec."""
    try:
        subject = subject_of(rules, trial.candidate)
        judgement = evaluate(subject, deadline=allowance.deadline(), effort=allowance.effort)
    except InputError as error:
        return _refused(trial.candidate, error)
    result = judgement.result
    failing = _obstacles(result)
    reason = failing[0][1] if failing else ""
    entry = replace(trial.entry, verdict=result.verdict, failing=tuple(name for name, _ in failing), reason=reason)
    certificates = dict(judgement.certificates) if result.passed else None
    return replace(trial, entry=entry, effort=allowance.effort, certificates=certificates)


def _miss(accuracy: Accuracy) -> str:
    return f"on {accuracy.file}, {accuracy.reason}"


def _obstacles(result: Result) -> list[tuple[str, str]]:
    """The name and reason of each part that decides against a pass. What follows from being undefined is left out."""
    if result.defined.verdict == "refuted":
        return [(DEFINED, result.defined.reason)]
    bad = ("refuted", "missed") if result.verdict == "fail" else ("undecided",)
    parts = [(DEFINED, result.defined), *((clause.id, clause) for clause in result.clauses if not clause.advisory)]
    obstacles = [(name, part.reason) for name, part in parts if part.verdict in bad]
    return obstacles + [(ACCURACY, _miss(each)) for each in result.accuracy if each.verdict in bad][:1]

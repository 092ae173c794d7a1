"""One candidate against the spec. These are the tasks that workers run."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from envelope_cli.accuracy.metrics import measure
from envelope_cli.api import evaluate
from envelope_cli.discover.candidates import Candidate, without_dialect
from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile
from envelope_cli.result import Result

DEFINED, ACCURACY = "defined", "accuracy"


@dataclass(frozen=True)
class Entry:
    """A row of the table of candidates."""

    source: str
    verdict: Literal["pass", "fail", "undecided", "unreadable", "skipped"]
    formula: str = ""  # as read; of a network, its summary
    complexity: int | None = None
    rmse: float | None = None  # on the data that ranks the candidates
    failing: tuple[str, ...] = ()  # `defined`, clause ids and `accuracy`: those that failed, or else those left open
    reason: str = ""  # for the first of them, or why the candidate is unreadable or skipped


@dataclass(frozen=True)
class Rules:
    """The spec and its data, in a form that can be sent to a worker."""

    spec: SourceFile
    data: tuple[SourceFile, ...]
    replaces_data: bool
    ranking: tuple[int, ...]  # the positions of the data sets that rank the candidates


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    entry: Entry
    spec_fault: InputError | None = None  # a mistake in the spec or the data, at least for this model
    effort: float = 0  # of the search that gave the verdict
    certificates: dict[str, str] | None = None  # of a candidate that passes


@lru_cache(1)
def study_of(rules: Rules) -> Study:
    return Study(rules.spec, rules.data, replaces_data=rules.replaces_data)


def _refused(candidate: Candidate, error: InputError) -> Trial:
    own = error.file == candidate.file.name
    entry = Entry(candidate.source, "unreadable", reason=error.message if own else str(error))
    return Trial(candidate, entry, None if own else error)


def measured(task: tuple[Rules, Candidate]) -> Trial:
    """Read the candidate and measure its error. It fails here only by missing an accuracy limit."""
    rules, candidate = task
    if candidate.problem:
        return Trial(candidate, Entry(candidate.source, "unreadable", reason=candidate.problem))
    try:
        subject = study_of(rules).subject(candidate.file, candidate.dialect)
        complexity = subject.model.complexity
        if candidate.dialect and subject.model.lines:
            candidate = Candidate(candidate.source, without_dialect(subject, candidate.source))
            subject = study_of(rules).subject(candidate.file)
        with subject.names.as_typed():
            accuracy = measure(subject.envelope, subject.datasets)
    except InputError as error:
        return _refused(candidate, error)
    ranked, rmse = [accuracy[position] for position in rules.ranking], None
    if ranked and not any(each.rmse is None or each.rows_undefined for each in ranked):
        rows = sum(each.rows for each in ranked)
        rmse = math.hypot(*((each.rmse or 0) * math.sqrt(each.rows / rows) for each in ranked))
    entry = Entry(
        candidate.source, "skipped", "\n".join(subject.model.lines or subject.model.summary), complexity, rmse
    )
    if missed := next((each for each in accuracy if each.verdict == "missed"), None):
        entry = replace(entry, verdict="fail", failing=(ACCURACY,), reason=missed.reason)
    return Trial(candidate, entry)


def judged(task: tuple[Rules, Trial, float, float | None]) -> Trial:
    """Check a measured candidate with this effort, until a time on the wall clock."""
    rules, trial, effort, until = task
    # A deadline replaces the budget, so a cheap search gets none.
    deadline = None if until is None or effort < 1 else time.monotonic() + until - time.time()
    try:
        subject = study_of(rules).subject(trial.candidate.file)
        judgement = evaluate(subject, deadline=deadline, effort=effort)
    except InputError as error:
        return _refused(trial.candidate, error)
    result = judgement.result
    failing = _obstacles(result)
    reason = failing[0][1] if failing else ""
    entry = replace(trial.entry, verdict=result.verdict, failing=tuple(name for name, _ in failing), reason=reason)
    return Trial(trial.candidate, entry, None, effort, dict(judgement.certificates) if result.passed else None)


def _obstacles(result: Result) -> list[tuple[str, str]]:
    """The name and reason of each part that decides against a pass. What follows from being undefined is left out."""
    if result.defined.verdict == "refuted":
        return [(DEFINED, result.defined.reason)]
    bad = ("refuted", "missed") if result.verdict == "fail" else ("undecided",)
    parts = [(DEFINED, result.defined), *((clause.id, clause) for clause in result.clauses if not clause.advisory)]
    obstacles = [(name, part.reason) for name, part in parts if part.verdict in bad]
    return obstacles + [(ACCURACY, each.reason) for each in result.accuracy if each.verdict in bad][:1]

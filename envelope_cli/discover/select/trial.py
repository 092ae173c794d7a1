"""One candidate against the spec. These are the tasks that workers run."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import lru_cache

from envelope_cli.accuracy.findings import Accuracy
from envelope_cli.api import SEARCH_SHARE, find_certificates
from envelope_cli.discover.select.candidates import Candidate, without_dialect
from envelope_cli.discover.select.selection import Entry
from envelope_cli.errors import InputError, MissingExtra
from envelope_cli.evidence.findings import describe
from envelope_cli.evidence.judgement import Judgement, accuracy_of, judge
from envelope_cli.evidence.subject import Study, Subject
from envelope_cli.formula.source import SourceFile
from envelope_cli.kernel.checker import replay
from envelope_cli.records import record
from envelope_cli.result import overall

DEFINED, ACCURACY, COMPLEXITY = "defined", "accuracy", "complexity"
Check = tuple[str, str, str]  # a verdict, on what, and its reason


@record
class Rules:
    """The spec and its data, in a form that can be sent to a worker."""

    spec: SourceFile
    data: tuple[SourceFile, ...]
    replaces_data: bool
    ranking: tuple[int, ...]  # the positions of the data sets that rank the candidates
    max_complexity: int | None
    attached: tuple[tuple[str, SourceFile], ...] = ()


@record
class Allowance:
    """What one candidate's search may use: an effort, or under a timeout a part of the time that is left."""

    effort: float
    until: float | None  # on the wall clock, which machines share
    share: float = 1
    most_seconds: float = math.inf

    def seconds(self) -> float | None:
        return self.until and min(self.most_seconds, max(0, self.until - time.time()) * self.share * SEARCH_SHARE)


@record(eq=False)
class Trial:
    candidate: Candidate
    entry: Entry
    spec_fault: InputError | None = None  # not the model's own: in the spec, the data or the installation
    warnings: tuple[str, ...] = ()  # about the model as it was given
    accuracy: tuple[Check, ...] = ()
    effort: float = 0  # of the search that gave the verdict
    certificates: Mapping[str, str] = field(default_factory=dict)  # of a candidate that passes


@lru_cache(1)
def study_of(rules: Rules) -> Study:
    return Study(rules.spec, rules.data, replaces_data=rules.replaces_data, attached=dict(rules.attached))


def subject_of(rules: Rules, candidate: Candidate) -> Subject:
    return study_of(rules).subject(candidate.file, candidate.dialect, candidate.interpolation, candidate.function)


def _refused(candidate: Candidate, error: InputError) -> Trial:
    own = error.file == candidate.file.name and not isinstance(error, MissingExtra)
    reason = error.message if own else str(error)
    if candidate.is_row:
        reason = reason.replace("define it on an earlier line", "define it with --helper")
    entry = Entry(candidate.source, "unreadable", reason=reason)
    return Trial(candidate, entry, None if own else error)


def _error(accuracy: Accuracy, subject: Subject) -> float:
    """Several outputs have no common unit, so their errors count as percentages of their data."""
    if len(subject.envelope.outputs) > 1 and accuracy.relative_rmse is not None:
        return 100 * accuracy.relative_rmse
    return accuracy.rmse or 0


def _open_to_selection(subject: Subject, rules: Rules) -> list[Accuracy]:
    """A confidence bound is void if its test set helped to choose the model. So only the winner is judged on that."""
    if not subject.envelope.bounds_exceedance:
        return list(accuracy_of(subject))
    if (ranking := subject.envelope.data[rules.ranking[0]]).role == "test":
        message = (
            "exceedance needs a test set that has no part in the choice; add training or validation data to rank on"
        )
        raise InputError(message, rules.spec.name, ranking.line)
    return [each for each in accuracy_of(subject) if each.role != "test"]


def measured(rules: Rules, candidate: Candidate) -> Trial:
    """Read the candidate and measure its error. It fails here only by a limit on accuracy or complexity."""
    if candidate.problem:
        return Trial(candidate, Entry(candidate.source, "unreadable", reason=candidate.problem))
    try:
        subject = subject_of(rules, candidate)
        given = subject.model
        if candidate.dialect and given.lines:
            candidate = Candidate(candidate.source, without_dialect(subject, candidate.source))
            subject = subject_of(rules, candidate)
        accuracy = _open_to_selection(subject, rules)
    except InputError as error:
        return _refused(candidate, error)
    files = [subject.datasets[position].declared.file for position in rules.ranking]
    ranked, rmse = [each for each in accuracy if each.file in files], None
    if ranked and not any(each.rmse is None or each.rows_undefined for each in ranked):
        rows = sum(each.rows for each in ranked)
        rmse = math.hypot(*(_error(each, subject) * math.sqrt(each.rows / rows) for each in ranked))
    formula = "\n".join(subject.model.lines or subject.model.summary)
    entry = Entry(candidate.source, "skipped", formula, given.complexity, rmse)
    if rules.max_complexity and given.complexity > rules.max_complexity:
        reason = f"above the limit of {rules.max_complexity}"
        return Trial(candidate, replace(entry, verdict="fail", failing=(COMPLEXITY,), reason=reason), effort=math.inf)
    checks = _accuracy_checks(accuracy, subject)
    trial = Trial(candidate, entry, warnings=given.warnings, accuracy=tuple(checks))
    return _with_verdict(trial, checks) if overall(each.verdict for each in accuracy) == "fail" else trial


def _accuracy_checks(accuracy: Sequence[Accuracy], subject: Subject) -> list[Check]:
    several = len(subject.envelope.outputs) > 1
    return [
        (each.verdict, ACCURACY, f"{f'for {each.output} ' * several}on {each.file}, {each.reason}") for each in accuracy
    ]


def after_test(trial: Trial, judgement: Judgement) -> Trial:
    """A winner, with its verdict on any test sets that were held back."""
    return _with_verdict(trial, _accuracy_checks(judgement.result.accuracy, judgement.subject))


def judged(rules: Rules, allowance: Allowance, trial: Trial) -> Trial:
    """Decide a measured candidate's clauses."""
    try:
        subject = subject_of(rules, trial.candidate)
        envelope, samples = subject.envelope, subject.samples
        certificates = find_certificates(subject, seconds=allowance.seconds(), effort=allowance.effort)
        with subject.names.as_typed():
            findings = describe(envelope, samples, replay(envelope, samples, certificates))
    except InputError as error:
        return _refused(trial.candidate, error)
    parts = [(DEFINED, findings.defined)]
    parts += [(clause.id, findings.clauses[clause.id]) for clause in envelope.clauses if not clause.advisory]
    checks = [*((finding.verdict, name, finding.reason) for name, finding in parts), *trial.accuracy]
    # All else follows from being undefined.
    trial = _with_verdict(trial, checks[:1] if findings.defined.verdict == "refuted" else checks)
    return replace(trial, effort=allowance.effort, certificates=certificates if trial.entry.verdict == "pass" else {})


def _with_verdict(trial: Trial, checks: Sequence[Check]) -> Trial:
    verdict = overall(found for found, _, _ in checks)
    obstacles = [(name, reason) for found, name, reason in checks if overall([found]) == verdict != "pass"]
    failing, reason = tuple(dict(obstacles)), obstacles[0][1] if obstacles else ""
    return replace(trial, entry=replace(trial.entry, verdict=verdict, failing=failing, reason=reason))


def confirmed(rules: Rules, allowance: Allowance, trial: Trial) -> Judgement:
    """The full result of a candidate that passed. A worker's word is not taken: its certificates are checked here."""
    subject = subject_of(rules, trial.candidate)
    judgement = judge(subject, trial.certificates)
    if trial.effort < allowance.effort and any(clause.verdict == "undecided" for clause in judgement.result.clauses):
        # Advisory clauses get the search that `check` would give them.
        fuller = judge(subject, judged(rules, allowance, trial).certificates)
        return fuller if fuller.result.passed else judgement
    return judgement

"""From certificates to a result. `check` and `verify` both take this path, and no other gives a verdict."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, TypeAlias

from envelope_cli.accuracy.findings import Accuracy, lack
from envelope_cli.evidence import competition
from envelope_cli.evidence.findings import describe
from envelope_cli.evidence.subject import Subject
from envelope_cli.evidence.summaries import (
    clause_results,
    data_summary,
    file_summaries,
    measure_results,
    model_summary,
    reference_summaries,
    spec_summary,
)
from envelope_cli.kernel.checker import replay
from envelope_cli.parallel import Workers
from envelope_cli.progress import Progress
from envelope_cli.records import record
from envelope_cli.report.wording import accuracy_words, macros
from envelope_cli.result import Result, overall, plain
from envelope_cli.spec.envelope import Envelope

Arithmetic: TypeAlias = Literal["binary64", "arb"]


@record
class Judgement:
    """A result with all that its bundle needs."""

    subject: Subject
    certificates: Mapping[str, str]
    result: Result


def judge(
    subject: Subject,
    certificates: Mapping[str, str],
    arithmetic: Arithmetic = "binary64",
    workers: Workers | None = None,
    progress: Progress | None = None,
) -> Judgement:
    """Have the kernel check the certificates, and measure the accuracy."""
    envelope = subject.envelope
    with subject.names.as_typed():
        findings = replay(
            envelope, subject.samples, certificates, arithmetic=arithmetic, workers=workers, progress=progress
        )
    accuracy = accuracy_of(subject)
    described = describe(envelope, subject.samples, findings)
    clauses = clause_results(subject, described.clauses)
    required = [findings.defined, *(clause for clause in clauses if not clause.advisory)]
    result = Result(
        verdict=overall([entry.verdict for entry in required] + [entry.verdict for entry in accuracy]),
        defined=described.defined,
        clauses=clauses,
        points=findings.points,
        locations=described.locations,
        accuracy=accuracy,
        warnings=tuple(dict.fromkeys([*subject.model.warnings, *envelope.warnings, *_data_gaps(envelope, accuracy)])),
        spec=spec_summary(subject),
        model=model_summary(subject),
        data=tuple(map(data_summary, subject.study.data_hashes, subject.datasets)),
        references=reference_summaries(subject),
        files=file_summaries(subject),
        measures={
            name: ends
            for name, found in findings.measures.items()
            if found.verdict == "proved" and (ends := found.values["extreme"].bounds)
        },
        measure_findings=measure_results(subject, described.measures),
    )
    answer = competition.answer(envelope, result.verdict, clauses)
    return Judgement(subject, certificates, replace(result, vnn_comp=answer))


def accuracy_of(subject: Subject) -> tuple[Accuracy, ...]:
    """The accuracy on each data set, with its words."""
    if not subject.datasets:
        return ()
    from envelope_cli.accuracy.metrics import measure

    with subject.names.as_typed():
        measured = measure(subject.envelope, subject.datasets)
    units = {output.name: output.term.unit for output in subject.envelope.outputs}
    return tuple(replace(data, **accuracy_words(plain(data), units[data.output])) for data in measured)


def _data_gaps(envelope: Envelope, accuracy: tuple[Accuracy, ...]) -> list[str]:
    if envelope.severity in ("major", "hazardous", "catastrophic") and lack(accuracy) in ("no-test", "shared"):
        return [str(macros("accuracy.j2").untested(envelope.severity, plain(accuracy)))]
    if envelope.bounds_exceedance and lack(accuracy) == "no-train":
        return [str(macros("accuracy.j2").unchecked())]
    return []

"""From certificates to a result. `check` and `verify` both take this path, and no other gives a verdict."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Literal, TypeAlias

from envelope_cli.accuracy.dataset import DataSet
from envelope_cli.accuracy.independence import lack
from envelope_cli.accuracy.metrics import Accuracy, measure
from envelope_cli.evidence.findings import describe, inputs_of
from envelope_cli.evidence.subject import Subject
from envelope_cli.expr.graph import walk
from envelope_cli.kernel.checker import replay
from envelope_cli.parallel import Workers
from envelope_cli.report.wording import accuracy_words, macros
from envelope_cli.result import ClauseResult, DataSummary, ModelSummary, Quantity, Result, SpecSummary, overall, plain
from envelope_cli.spec.document import Entry
from envelope_cli.spec.envelope import Envelope, Holds, Kind, Monotone

Arithmetic: TypeAlias = Literal["binary64", "arb"]


@dataclass(frozen=True)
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
) -> Judgement:
    """Have the kernel check the certificates, and measure the accuracy."""
    envelope = subject.envelope
    with subject.names.as_typed():
        findings = replay(envelope, subject.samples, certificates, arithmetic=arithmetic, workers=workers)
    accuracy = accuracy_of(subject)
    described = describe(envelope, subject.samples, findings)
    sections = subject.study.spec.sections
    entries = sections["clauses"].items if envelope.clauses else []
    clauses = tuple(
        ClauseResult(
            **vars(described.clauses[clause.id]),
            id=clause.id,
            statement=clause.statement,
            written=_fields({key: part for key, part in entry.mapping.items() if key not in ("id", "why")}),
            why=clause.why,
            advisory=clause.advisory,
            line=clause.line,
            bounds_slope=_bounds_slope(clause.kind),
        )
        for clause, entry in zip(envelope.clauses, entries, strict=True)
    )
    required = [findings.defined, *(clause for clause in clauses if not clause.advisory)]
    result = Result(
        verdict=overall([entry.verdict for entry in required] + [entry.verdict for entry in accuracy]),
        defined=described.defined,
        clauses=clauses,
        points=findings.points,
        locations=described.locations,
        accuracy=accuracy,
        warnings=tuple(dict.fromkeys([*subject.model.warnings, *envelope.warnings, *_data_gaps(envelope, accuracy)])),
        spec=_spec_summary(subject),
        model=_model_summary(subject),
        data=tuple(map(_data_summary, subject.study.data_hashes, subject.datasets)),
    )
    return Judgement(subject, certificates, result)


def accuracy_of(subject: Subject) -> tuple[Accuracy, ...]:
    """The accuracy on each data set, with its words."""
    with subject.names.as_typed():
        measured = measure(subject.envelope, subject.datasets)
    return tuple(replace(data, **accuracy_words(plain(data), subject.envelope.output.unit)) for data in measured)


def _fields(mapping: Mapping[str, Entry]) -> str:
    return ", ".join(f"{key}: {_written(entry)}" for key, entry in mapping.items())


def _written(entry: Entry) -> str:
    """A part of the spec on one line, in the user's own words. No release may word this otherwise."""
    if isinstance(entry.value, dict):
        return f"{{{_fields(entry.value)}}}"
    return f"[{', '.join(map(_written, entry.value))}]" if isinstance(entry.value, list) else entry.value.strip()


def _definitions(subject: Subject) -> dict[str, str]:
    sections = subject.study.spec.sections
    entries = [pair for key in ("define", "points") if key in sections for pair in sections[key].mapping.items()]
    return {name: _fields(entry.value) if isinstance(entry.value, dict) else _written(entry) for name, entry in entries}


def _bounds_slope(kind: Kind) -> bool:
    if isinstance(kind, Holds):
        sides = [side.value for link in kind.comparisons for side in (link.left, link.right)]
        return any(node.op == "d" for node in walk(*sides))
    return isinstance(kind, Monotone)


def _data_gaps(envelope: Envelope, accuracy: tuple[Accuracy, ...]) -> list[str]:
    if envelope.severity in ("major", "hazardous", "catastrophic") and lack(accuracy) in ("no-test", "shared"):
        return [str(macros("accuracy.j2").untested(envelope.severity, plain(accuracy)))]
    return []


def _spec_summary(subject: Subject) -> SpecSummary:
    envelope, source = subject.envelope, subject.study.source
    return SpecSummary(
        file=source.name,
        sha256=sha256(source.content).hexdigest(),
        line=envelope.domain.line,
        name=envelope.name,
        purpose=envelope.purpose,
        severity=envelope.severity,
        inputs=inputs_of(envelope),
        output=Quantity(envelope.output.text, envelope.output.unit),
        where=tuple(comparison.text for comparison in envelope.domain.where),
        definitions=_definitions(subject),
        limits={name: limit.text for name, limit in envelope.limits.items()},
    )


def _model_summary(subject: Subject) -> ModelSummary:
    model = subject.model
    return ModelSummary(
        file=subject.source.name,
        sha256=sha256(subject.source.content).hexdigest(),
        dialect=subject.dialect,
        formula=tuple(model.lines),
        summary=tuple(model.summary),
        variables=dict(model.variables),
        conversions=subject.envelope.conversions,
    )


def _data_summary(original_hash: str, dataset: DataSet) -> DataSummary:
    return DataSummary(dataset.declared.file, original_hash, dataset.declared.line, dataset.rows.table.origin)

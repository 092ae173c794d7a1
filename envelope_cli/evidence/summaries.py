"""What a result says of the spec, the model and the data as they were read. No verdict is made here."""

from __future__ import annotations

from collections.abc import Mapping
from hashlib import sha256

from envelope_cli.accuracy.dataset import DataSet
from envelope_cli.evidence.findings import inputs_of
from envelope_cli.evidence.subject import Subject
from envelope_cli.result import (
    ClauseResult,
    DataSummary,
    Finding,
    ModelSummary,
    Quantity,
    SpecSummary,
)
from envelope_cli.spec.document import Entry


def clause_results(subject: Subject, findings: Mapping[str, Finding]) -> tuple[ClauseResult, ...]:
    """Each clause's finding, with the clause as written and as understood."""
    envelope, sections = subject.envelope, subject.study.spec.sections
    entries = sections["clauses"].items if envelope.clauses else []
    return tuple(
        ClauseResult(
            **vars(findings[clause.id]),
            id=clause.id,
            statement=clause.statement,
            written=_fields({key: part for key, part in entry.mapping.items() if key not in ("id", "why")}),
            why=clause.why,
            advisory=clause.advisory,
            line=clause.line,
        )
        for clause, entry in zip(envelope.clauses, entries, strict=True)
    )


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


def spec_summary(subject: Subject) -> SpecSummary:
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


def model_summary(subject: Subject) -> ModelSummary:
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


def data_summary(original_hash: str, dataset: DataSet) -> DataSummary:
    return DataSummary(dataset.declared.file, original_hash, dataset.declared.line, dataset.rows.table.origin)

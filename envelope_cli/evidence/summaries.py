"""What a result says of the spec, the model and the data as they were read. No verdict is made here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from typing import TYPE_CHECKING

from envelope_cli.evidence.findings import RANGE_DIGITS, quantities
from envelope_cli.evidence.subject import Subject
from envelope_cli.evidence.tables import table_summaries
from envelope_cli.exact.digits import show
from envelope_cli.expr.graph import const
from envelope_cli.formula.model import Model
from envelope_cli.formula.source import SourceFile
from envelope_cli.result import (
    ClauseResult,
    DataSummary,
    FileSummary,
    Finding,
    ImplementationSummary,
    ModelSummary,
    OutputSummary,
    ParameterSummary,
    Quantity,
    ReferenceSummary,
    SpecSummary,
)
from envelope_cli.spec.document import Entry
from envelope_cli.spec.envelope import Envelope

if TYPE_CHECKING:
    from envelope_cli.accuracy.dataset import DataSet

_ANNOTATIONS = ("id", "why", "requirement")  # the keys of a clause that are no part of its claim


def clause_results(subject: Subject, findings: Mapping[str, Finding]) -> tuple[ClauseResult, ...]:
    """Each clause's finding, with the clause as written and as understood."""
    envelope, sections = subject.envelope, subject.study.spec.sections
    entries = sections["clauses"].items if envelope.clauses else []
    return tuple(
        ClauseResult(
            **vars(findings[clause.id]),
            id=clause.id,
            statement=clause.statement,
            written=_fields({key: part for key, part in entry.mapping.items() if key not in _ANNOTATIONS}),
            why=clause.why,
            advisory=clause.advisory,
            line=clause.line,
            requirements=clause.requirements,
        )
        for clause, entry in zip(envelope.clauses, entries, strict=True)
    )


def measure_results(subject: Subject, findings: Mapping[str, Finding]) -> tuple[ClauseResult, ...]:
    """Like an advisory clause, a measure decides nothing."""
    return tuple(
        ClauseResult(
            **vars(findings[each.name]),
            id=each.name,
            statement=each.statement,
            written=_fields(entry.mapping),
            why="",
            advisory=True,
            line=entry.line,
        )
        for each in subject.envelope.measures
        for entry in [subject.study.spec.sections["measures"].mapping[each.name]]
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
    outputs = tuple(
        OutputSummary(each.name, each.term.unit, {metric: limit.text for metric, limit in each.limits.items()})
        for each in envelope.outputs
    )
    return SpecSummary(
        file=source.name,
        sha256=sha256(source.content).hexdigest(),
        line=envelope.domain.line,
        name=envelope.name,
        purpose=envelope.purpose,
        severity=envelope.severity,
        assurance=subject.study.spec.assurance,
        inputs=quantities(envelope.inputs),
        output=Quantity(outputs[0].name, outputs[0].unit),
        outputs=outputs,
        where=tuple(comparison.text for comparison in envelope.domain.where),
        definitions=_definitions(subject),
        parameters=tuple(
            ParameterSummary(**vars(quantity), nominal=show(each.nominal, RANGE_DIGITS))
            for quantity, each in zip(quantities(envelope.parameters), envelope.parameters, strict=True)
        ),
        limits=outputs[0].limits,
        implementation=_implementation(envelope),
    )


def _implementation(envelope: Envelope) -> ImplementationSummary | None:
    if (code := envelope.implementation) is None:
        return None
    ids = tuple(clause.id for clause in envelope.clauses if getattr(clause.kind, "computed", None))
    return ImplementationSummary(code.format.name, show(const(code.ulps), 12), code.program.may_fuse, ids)


def _model_summary(source: SourceFile, model: Model, dialect: str | None) -> ModelSummary:
    return ModelSummary(
        file=source.name,
        sha256=sha256(source.content).hexdigest(),
        dialect=dialect,
        formula=tuple(model.lines),
        summary=tuple(model.summary),
        variables=dict(model.variables),
        conversions=model.conversions,
        tables=table_summaries(model.program),
    )


def model_summary(subject: Subject) -> ModelSummary:
    summary = _model_summary(subject.source, subject.model, subject.dialect)
    return replace(summary, conversions=subject.envelope.conversions)


def reference_summaries(subject: Subject) -> tuple[ReferenceSummary, ...]:
    return tuple(
        ReferenceSummary(
            **vars(_model_summary(read.source, read.model, read.request.dialect)),
            name=declared.name,
            inputs=quantities(declared.inputs),
            outputs=tuple(Quantity(name, term.unit) for name, term in read.model.terms.items()),
        )
        for declared, read in zip(subject.study.spec.references, subject.references, strict=True)
    )


def file_summaries(subject: Subject) -> tuple[FileSummary, ...]:
    return tuple(
        FileSummary(file.name, sha256(file.content).hexdigest(), mention.named_by)
        for mention, file in subject.named_files.items()
    )


def data_summary(original_hash: str, dataset: DataSet) -> DataSummary:
    return DataSummary(dataset.declared.file, original_hash, dataset.declared.line, dataset.rows.table.origin)

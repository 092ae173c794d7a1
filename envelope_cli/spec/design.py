"""What exported C takes from its design, the model that it was written from: its constants have no units in C."""

from dataclasses import replace

from envelope_cli.errors import InputError
from envelope_cli.formula.model import Model
from envelope_cli.spec.envelope import Envelope, Homogeneous


def with_design(code: Model, design: Model, file: str) -> Model:
    """The program and the terms, on which all other verdicts rest, stay those of the code."""
    if not code.is_code:
        raise InputError("only C has a design")
    return replace(
        code,
        summary=(*code.summary, f"Exported from {file}"),
        warnings=(*code.warnings, *design.warnings),
        homogeneity_fault=design.homogeneity_fault,
        conversions=design.conversions,
        constants=design.constants,
    )


def noting_design(envelope: Envelope, file: str) -> Envelope:
    if not any(isinstance(clause.kind, Homogeneous) for clause in envelope.clauses):
        return envelope
    note = f"C's constants have no units, so `homogeneous` is decided on {file}, from which the code was exported."
    return replace(envelope, warnings=(*envelope.warnings, note))

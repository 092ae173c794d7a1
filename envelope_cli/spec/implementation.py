"""A spec's `implementation`: the code that a model stands for."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from envelope_cli.expr import structure
from envelope_cli.expr.graph import Node, const
from envelope_cli.expr.term import Term
from envelope_cli.formula.model import Model
from envelope_cli.formula.program.formats import FLOAT32, FORMATS
from envelope_cli.formula.program.implementation import (
    DEFAULT_ULPS,
    MAX_ULPS,
    Implementation,
    computed,
    in_format,
    own_format,
)
from envelope_cli.formula.units.quantity import zero
from envelope_cli.spec import schema
from envelope_cli.spec.envelope import Envelope
from envelope_cli.spec.expressions import Expressions, is_below
from envelope_cli.spec.reader import Spec


def read_implementation(spec: Spec, model: Model) -> tuple[Implementation | None, list[str]]:
    """With warnings. A model that `is_code` has an implementation whether or not the spec names one."""
    found, warnings = _implementation(spec, model)
    if found:
        _require_integers_fit(spec, found)
    return found and replace(found, parameters=frozenset(spec.parameters)), warnings


def _require_integers_fit(spec: Spec, implementation: Implementation) -> None:
    """A proof would leave out the whole numbers beyond an input's type, though some targets' types have them."""
    for each in spec.inputs:
        taken = implementation.program.inputs.get(each.name)
        if taken is None or taken.format.kind not in ("integer", "bool"):
            continue
        (low, high), least, most = each.range, taken.format.lowest or 0, taken.format.highest or 0
        if not (is_below(const(least - 1), low) and is_below(high, const(most + 1))):
            raise (
                spec.sections["inputs"]
                .mapping[each.name]
                .error(
                    f"the code takes {each.name} in a type that is only sure to hold {least:,} to {most:,};"
                    " narrow the range, or use a wider type, such as int64_t"
                )
            )


def _implementation(spec: Spec, model: Model) -> tuple[Implementation | None, list[str]]:
    program = model.program
    entry, own = spec.sections.get("implementation"), own_format(program)
    floats = [each.format for each in (*program.inputs.values(), *program.outputs.values())]
    floats = [each for each in floats if each.kind == "float"] if model.is_code else []
    if floats and own not in floats:  # its inputs are integers
        own = floats[0]
    if entry is None:
        return Implementation(program, own or FLOAT32) if model.is_code else None, []
    fields = entry.long_form("format", schema.IMPLEMENTATION, required=own is None)
    format = FORMATS[fields["format"].choice(schema.FLOAT_FORMATS)] if "format" in fields else own or FLOAT32
    ulps = Expressions({}).constant(fields["ulps"], zero()).rational if "ulps" in fields else DEFAULT_ULPS
    if ulps is None or not 1 <= 2 * ulps <= 2 * MAX_ULPS:
        raise fields["ulps"].error(f"ulps must be a number from 0.5, which is correct rounding, to {MAX_ULPS:,}")
    if own == format or format in floats:
        return Implementation(program, format, ulps), []
    if own and model.is_code:
        raise entry.error(
            f"the model's own types give its implementation, which is {own.name}; write that, or only ulps"
        )
    warnings = (
        [f"The model's file computes in {own.name}. Verdicts on the code concern a version in {format.name}."]
        if own
        else []
    )
    return Implementation(in_format(program, format), format, ulps), warnings


def computed_outputs(envelope: Envelope) -> dict[str, Term]:
    """By name, what the code returns. Empty without an implementation."""
    if (code := envelope.implementation) is None:
        return {}
    return {it.text: Term(computed(it.text, code.program.inputs), (), it.text, it.unit) for it in envelope.terms}


def _nodes(terms: Iterable[Term]) -> list[Node]:
    return [node for term in terms for node in (term.value, *(each.fact.expr for each in term.conditions))]


def uses_code(*terms: Term) -> bool:
    return any(structure.has(node, ["computed"]) for node in _nodes(terms))


def is_pointwise(*terms: Term) -> bool:
    """Whether the terms have no derivative and no named point, which code does not have."""
    return not any(structure.has(node, ["d"]) or any("." in name for name in node.free) for node in _nodes(terms))

"""An ONNX file as a model."""

from __future__ import annotations

from dataclasses import replace

from envelope_cli.errors import InputError
from envelope_cli.formula.model import Model, ModelRequest
from envelope_cli.formula.program.lowering import term_of
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import listing, shorten


def read_network(source: SourceFile, request: ModelRequest) -> Model:
    from envelope_cli.formula.onnx.outputs import assign_outputs
    from envelope_cli.formula.onnx.reader import read_onnx

    network, units = read_onnx(source, list(request.inputs)), request.output_units
    try:
        columns = assign_outputs(list(network.program.outputs), list(units))
        outputs = {name: network.program.outputs[column] for name, column in columns.items()}
        terms = {name: term_of(output, name, units[name].shown) for name, output in outputs.items()}
    except InputError as failure:
        raise InputError(failure.message, source.name, 1) from None
    used = {name for term in terms.values() for name in term.value.free}.union(units)
    with_units = [name for name, unit in (request.input_units | units).items() if unit.symbols and name in used]
    fault = f"an ONNX model's weights have no units, but there is one on {listing(with_units)}" if with_units else None
    by_position = {shorten(column): name for name, column in columns.items() if len(columns) > 1 and column != name}
    return Model(
        replace(network.program, outputs=outputs),
        terms,
        summary=network.summary,
        variables={**network.variables, **by_position},
        complexity=network.complexity,
        homogeneity_fault=fault,
    )

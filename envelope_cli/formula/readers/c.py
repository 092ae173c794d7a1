"""A C function as a model."""

from __future__ import annotations

from envelope_cli.errors import InputError
from envelope_cli.formula.limits import Budget
from envelope_cli.formula.model import Model, ModelRequest
from envelope_cli.formula.program.lowering import term_of
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import listing


def read_c(source: SourceFile, request: ModelRequest) -> Model:
    from envelope_cli.formula.c.function import read_function

    units, budget = request.output_units, Budget()
    try:
        if request.dialect:
            raise InputError("C has no dialect; leave it out")
        function = read_function(source, request)
        terms = {name: term_of(it, name, units[name].shown, budget) for name, it in function.program.outputs.items()}
    except InputError as error:
        raise error if error.file else InputError(error.message, source.name, 1) from None
    with_units = [name for name, unit in (request.input_units | units).items() if unit.symbols]
    helpers = f", which calls {listing(function.helpers)}" if function.helpers else ""
    macros = listing(function.undefined_macros)
    return Model(
        function.program,
        terms,
        summary=(f"C function {function.name} (line {function.line}){helpers}",),
        variables=function.variables,
        complexity=len(function.program.instructions),
        warnings=(f"The C file tests {macros}, and is read as in a build that does not define that.",) * bool(macros),
        homogeneity_fault=f"C's constants have no units, but there is one on {listing(with_units)}"
        if with_units
        else None,
        is_code=True,
    )

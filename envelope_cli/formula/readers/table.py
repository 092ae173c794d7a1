"""A CSV file as a model: a lookup table, with the interpolation that was asked for."""

from __future__ import annotations

from envelope_cli.errors import InputError
from envelope_cli.formula.model import Model, ModelRequest
from envelope_cli.formula.program.instructions import Instruction, Place, Program
from envelope_cli.formula.program.lowering import term_of
from envelope_cli.formula.program.operations import Input
from envelope_cli.formula.program.tables import Table
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.tables.limits import find_interpolation, require_inputs, require_size
from envelope_cli.formula.units.rules import converted


def read_table(source: SourceFile, request: ModelRequest) -> Model:
    try:
        return _read(source, request)
    except InputError as error:
        raise error if error.file else InputError(error.message, source.name, 1) from None


def _read(source: SourceFile, request: ModelRequest) -> Model:
    from envelope_cli.formula.delimited.units import column_conversion
    from envelope_cli.formula.tables.grid import is_matrix, read_matrix, read_rows

    interpolation, names, outputs = find_interpolation(request.interpolation), list(request.inputs), request.outputs
    require_inputs(len(names), interpolation)
    if request.dialect:
        raise InputError("a table has no dialect; leave it out")
    if not is_matrix(source):
        grid = read_rows(source, {name: name for name in names}, {name: name for name in outputs})
    elif len(names) == 2 and len(outputs) == 1:
        grid = read_matrix(source, names, *outputs)
    else:
        raise InputError(
            f"this is a matrix, which has two inputs and one output, but {len(names)} and {len(outputs)} are declared;"
            " give the file a column for each, or declare those of the matrix"
        )
    knots = tuple(grid.knots.values())
    require_size(knots, interpolation)
    units = {**request.inputs, **outputs}
    to_spec = {name: column_conversion(grid.file, grid.headings[name], name, unit) for name, unit in units.items()}
    inputs = {name: Instruction(Input(name), source=Place(name)) for name in names}
    operands = tuple(
        converted(inputs[name], 1 / to_spec[name][0], -to_spec[name][1] / to_spec[name][0]) for name in names
    )
    texts = tuple(f"{name} in {unit}" if (unit := grid.headings[name].unit) else name for name in names)
    place = Place(f"the table {source.name}", grid.file.header.line, texts)
    tables = {
        name: Table(
            knots,
            grid.values[name],
            interpolation,
            file=source.name,
            headings=tuple(
                f"{each} [{unit}]" if (unit := grid.headings[each].unit) else each for each in (*names, name)
            ),
        )
        for name in outputs
    }
    results = {
        name: converted(Instruction(table, operands, source=place), *to_spec[name]) for name, table in tables.items()
    }
    return Model(
        Program(inputs, results),
        {name: term_of(result, name, request.output_units[name].shown) for name, result in results.items()},
        summary=(f"Lookup table of {' × '.join(str(len(each)) for each in knots)} points, {interpolation}",),
        complexity=sum(map(len, knots)) + sum(table.values.size for table in tables.values()),
    )

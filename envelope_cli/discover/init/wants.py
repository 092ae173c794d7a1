"""What a model file itself says about the columns that it needs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from envelope_cli.errors import InputError
from envelope_cli.formula.delimited.header import Header, likely_header, matrix_header
from envelope_cli.formula.delimited.table import Table, text_lines
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.notations.python import function_inputs
from envelope_cli.formula.notations.rewriting import as_plain_text, is_python
from envelope_cli.formula.readers import reader_of
from envelope_cli.formula.readers.c import read_c
from envelope_cli.formula.readers.network import read_network
from envelope_cli.formula.readers.table import read_table
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.dialects import find_dialect
from envelope_cli.formula.text.parser import parse_statements
from envelope_cli.formula.text.syntax import Statement
from envelope_cli.formula.text.tokens import NAME
from envelope_cli.records import record
from envelope_cli.spec.reader import MAX_INPUTS


@record
class Wants:
    names: Sequence[str] | None  # of the inputs; None where they go by position
    count: int | None = None
    outputs: Sequence[str] = ("",)  # an empty name for each that has none
    has_units: bool = False
    statements: Sequence[Statement] = ()


def wants_of(model: SourceFile, dialect: str | None, function: str | None, header: Header) -> Wants:
    """`header` is that of the data."""
    reader = reader_of(model.name)
    if reader is read_network:
        return _of_network(model, header)
    if reader is read_c:
        return _of_c(model, function, header)
    return _of_table(model, header) if reader is read_table else _of_formula(model, dialect, header)


def _of_c(model: SourceFile, function: str | None, header: Header) -> Wants:
    from envelope_cli.formula.c.function import read_signature

    def read_header(path: str) -> SourceFile:
        return SourceFile.read(Path(model.name).parent / path)

    columns = {heading.name: "" for heading in header.headings}
    try:
        inputs, outputs = read_signature(model, ModelRequest({}, columns, read_named=read_header, function=function))
    except InputError as error:
        raise error if error.file else InputError(error.message, model.name, 1) from None
    return Wants(inputs, None, outputs) if inputs and all(inputs) else Wants(None, len(inputs or ()) or None, outputs)


def _of_network(model: SourceFile, header: Header) -> Wants:
    from envelope_cli.formula.onnx.reader import count_inputs, read_onnx

    if not (count := count_inputs(model)):
        return Wants(None)
    try:
        outputs = list(
            read_onnx(model, [f"column {number}" for number in range(min(count, MAX_INPUTS))]).program.outputs
        )
    except InputError:  # it is read again with the columns' names, which may settle this, or else reports it
        return Wants(None, count)
    return Wants(
        None, count, outputs if len(outputs) > 1 and all(map(header.matches, outputs)) else [""] * len(outputs)
    )


def _of_table(model: SourceFile, header: Header) -> Wants:
    """The inputs are the fewest leading columns that tell the rows apart. The outputs are others that the data has."""
    lines = text_lines(model)
    if matrix := matrix_header(model.name, lines):
        output, _, axes = re.sub(r"\[.*?\]|\(.*?\)", "", matrix.headings[0].text).rpartition(":")
        named = [name for name in re.findall(NAME, axes) if header.matches(name)]
        return Wants(named if len(named) == 2 else None, 2, re.findall(NAME, output)[:1] or [""])
    own = likely_header(model.name, lines)
    headings = {own.headings[column].name: own.headings[column].text for column in own.numeric}
    names, columns = list(headings), list(Table(model, headings).nearest.values())
    distinct = (n for n in range(1, len(names)) if len(set(zip(*columns[:n], strict=True))) == len(columns[0]))
    count = next(distinct, len(names) - 1)
    return Wants(names[:count], None, list(filter(header.matches, names[count:])) or names[-1:])


def _of_formula(model: SourceFile, dialect: str | None, header: Header) -> Wants:
    """If the data has columns for two assignments that no line uses, each assignment with a column is an output."""
    producer = find_dialect(dialect)
    columns = {heading.name: "" for heading in header.headings if heading.name}
    if not dialect and is_python(model) and (parameters := function_inputs(model)):
        return Wants(parameters if len(parameters) > 1 or parameters[0] in columns else None, len(parameters))
    statements = parse_statements(as_plain_text(model, ModelRequest(columns, {}, dialect=dialect)).passage, producer)
    constants = {"pi", "e"} - {heading.name for heading in header.headings}
    known = {*constants, *(statement.name for statement in statements)}
    names = [*(statements[-1].parameters if statements else ())]
    for statement in statements:
        free = (tree.name for tree in statement.body.walk() if tree.kind == "name")
        names += [name for name in free if name not in known and name not in statement.parameters]
    by_position = not names or any(producer.position(name) is not None for name in names)
    has_units = any(tree.unit for statement in statements for tree in statement.body.walk())
    used = {tree.name for statement in statements for tree in statement.body.walk()}
    outputs = [statement.name for statement in statements if statement.name and header.matches(statement.name)]
    if sum(name not in used for name in outputs) < 2:
        outputs = [statements[-1].name if statements else ""]
    return Wants(None if by_position else list(dict.fromkeys(names)), None, outputs, has_units, statements)

"""Without a spec: which of a data file's columns are a model's inputs and output, with their units and ranges."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from envelope_cli.errors import InputError
from envelope_cli.formula.delimited.header import Header, likely_header, quoted
from envelope_cli.formula.delimited.table import Table, text_lines
from envelope_cli.formula.limits import MAX_MODEL_BYTES
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.dialects import dialect_advice, find_dialect
from envelope_cli.formula.text.misreadings import require_clear_model
from envelope_cli.formula.text.parser import parse_statements
from envelope_cli.formula.text.syntax import Passage, Statement
from envelope_cli.formula.text.tokens import NAME
from envelope_cli.formula.units.unit import parse_unit
from envelope_cli.formula.wording import listing


@dataclass(frozen=True)
class Column:
    name: str
    heading: str
    unit: str
    low: str  # the least and greatest cell, as exact decimals
    high: str

    def amount(self, number: str) -> str:
        return f"{number} {parse_unit(self.unit).shown}".strip()

    @property
    def stretch(self) -> str:
        return f"{self.name} in {self.amount(f'[{self.low}, {self.high}]')}"


@dataclass(frozen=True)
class Layout:
    inputs: tuple[Column, ...]
    output: Column
    assumptions: tuple[str, ...]  # for the user to check
    guessed: frozenset[str]  # the names whose columns were chosen by position
    guessed_from: tuple[str, ...]  # the headings that were free for them, in order


@dataclass(frozen=True)
class _Wants:
    """What the model itself says about its columns."""

    names: Sequence[str] | None  # None where its inputs go by position
    count: int | None = None
    output: str = ""
    has_units: bool = False
    statements: Sequence[Statement] = ()


def read_layout(
    model: SourceFile,
    data: SourceFile,
    inputs: Sequence[str],
    output: str | None,
    units: Mapping[str, str],
    dialect: str | None,
) -> Layout:
    """Each of `inputs`, and `output`, is NAME or NAME=HEADING. What they leave open is worked out, or refused."""
    header = likely_header(data.name, text_lines(data))
    wants = _wants(model, dialect, header)
    chosen = dict(_choice(text) for text in inputs)
    names = [*chosen, *sorted((name for name in wants.names or () if name not in chosen), key=header.matches)]
    unmatched = [name for name in names if not header.matches(chosen.get(name, name))]
    chosen = {name: chosen.get(name, name) for name in names}
    taken = {column for heading in chosen.values() for column in header.matches(heading)}
    spare = [header.headings[column].text for column in header.numeric if column not in taken]
    assumptions, guessed, free = [], set(), spare
    if output:
        output_name, output_heading = _choice(output)
    elif wants.output and header.matches(wants.output) and wants.output not in names:
        output_name = output_heading = wants.output
    elif len(spare) > len(unmatched):
        output_heading = spare[-1]
        if len(spare) > 1:
            assumptions.append(
                f"The output is taken to be the last free column, {output_heading}. If not, give --output."
            )
        output_name = wants.output or _name(header, output_heading, names)
        guessed.add(output_name)
        if wants.statements:  # the draft takes the last line's name, which must not make that line the model
            require_clear_model(wants.statements, names, _name(header, output_heading, names))
    elif unmatched:
        raise _unmatched(unmatched, data, header)
    else:
        raise _unclear("which column is the model's output", "--output NAME=HEADING", data, header)
    spare = [heading for heading in spare if header.matches(heading) != header.matches(output_heading)]
    if len(unmatched) == len(spare) == len(names) == 1 and not inputs:
        chosen[names[0]] = spare[0]
        guessed.add(names[0])
    elif unmatched:
        raise _unmatched(unmatched, data, header)
    if not chosen:
        for heading in spare:
            chosen[_name(header, heading, [*chosen, output_name])] = heading
        guessed.update(chosen)
        if len(chosen) > 1:
            assumptions.append(f"The inputs are taken to be {listing(chosen)}, in this order. If not, give --input.")
    if not chosen or output_name in chosen or wants.count not in (None, len(chosen)):
        raise _unclear("which columns are the model's inputs", "--input NAME for each, in order", data, header)
    table = Table(data, chosen | {output_name: output_heading})
    if unknown := [name for name in units if name not in table.headings]:
        raise InputError(f"there is no {listing(unknown)}; the names are {listing(table.headings)}", "--unit")
    *columns, last = (_column(table, name, units.get(name)) for name in table.headings)
    if wants.has_units and (bare := [each.name for each in (*columns, last) if not each.unit]):
        message = (
            f"the model uses units, but there is none for {listing(bare)}; put it in the heading, as in `v [km/h]`, "
            f"or give --unit {bare[0]}=UNIT (1 for a pure number)"
        )
        raise InputError(message, data.name, header.line)
    return Layout(
        tuple(columns), last, tuple(assumptions), frozenset(guessed), tuple(free if output_name in guessed else spare)
    )


def _choice(text: str) -> tuple[str, str]:
    name, _, heading = (part.strip() for part in text.partition("="))
    if not re.fullmatch(NAME, name):
        raise InputError(f"{quoted(name)} cannot be a name; write NAME=HEADING, with letters, digits and _ in NAME")
    return name, heading or name


def _unclear(what: str, option: str, data: SourceFile, header: Header) -> InputError:
    return InputError(f"cannot tell {what}; the columns are {header.listing()}; give {option}", data.name, header.line)


def _unmatched(names: Sequence[str], data: SourceFile, header: Header) -> InputError:
    option = f"--input {names[0]}=HEADING" + " for each" * (len(names) > 1)
    if advice := dialect_advice(names[0]):
        option += f", or {advice}"
    return _unclear(f"the column of {listing(names)}", option, data, header)


def _name(header: Header, heading: str, taken: Sequence[str]) -> str:
    name = "_".join(re.findall(rf"[0-9]*{NAME}|[0-9]+", header.headings[header.matches(heading)[0]].name))[:60]
    name = name if re.fullmatch(NAME, name) else f"column_{name}"
    while name in taken:
        name += "_"
    return name


def _wants(model: SourceFile, dialect: str | None, header: Header) -> _Wants:
    if model.name.lower().endswith(".onnx"):
        from envelope_cli.formula.onnx.reader import count_inputs

        return _Wants(None, count_inputs(model))
    model.limit_size(MAX_MODEL_BYTES)
    producer = find_dialect(dialect)
    statements = parse_statements(Passage(re.sub("#.*", "", model.text), model.name), producer)
    constants = {"pi", "e"} - {heading.name for heading in header.headings}
    known = {*constants, *(statement.name for statement in statements)}
    names = [*(statements[-1].parameters if statements else ())]
    for statement in statements:
        used = (tree.name for tree in statement.body.walk() if tree.kind == "name")
        names += [name for name in used if name not in known and name not in statement.parameters]
    by_position = not names or any(producer.position(name) is not None for name in names)
    has_units = any(tree.unit for statement in statements for tree in statement.body.walk())
    output = statements[-1].name if statements else ""
    return _Wants(None if by_position else list(dict.fromkeys(names)), None, output, has_units, statements)


def _column(table: Table, name: str, unit: str | None) -> Column:
    heading, values = table.headings[name], table.nearest[name]
    typed = "1" if heading.unit == "-" else heading.unit
    if typed and unit and unit != typed:
        message = (
            f"the heading {quoted(heading.text)} gives {name} a unit already; change it there, or leave out --unit"
        )
        raise InputError(message, table.file, table.header.line)
    try:
        parse_unit(unit or typed)
    except InputError as error:
        if unit or heading.text.endswith("]"):
            raise InputError(error.message, *(("--unit", None) if unit else (table.file, table.header.line))) from None
        typed = ""  # a remark in parentheses
    ends = []
    for extreme in (min, max):
        rows = np.flatnonzero(values == extreme(values.min(), values.max()))
        cells = dict(zip(table.cells(name, rows), rows.tolist(), strict=True))
        ends.append(extreme((table.decimal(cell, row), cell.strip()) for cell, row in cells.items())[1])
    return Column(name, heading.text if heading.name != name else name, unit or typed, *ends)

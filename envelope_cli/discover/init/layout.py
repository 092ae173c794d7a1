"""Without a spec: which of a data file's columns are a model's inputs and outputs, with their units and ranges."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np

from envelope_cli.discover.init.wants import wants_of
from envelope_cli.errors import InputError
from envelope_cli.formula.delimited.header import Header, likely_header, quoted
from envelope_cli.formula.delimited.table import Table, text_lines
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.dialects import dialect_advice
from envelope_cli.formula.text.misreadings import require_clear_model
from envelope_cli.formula.text.tokens import NAME
from envelope_cli.formula.units.unit import parse_unit
from envelope_cli.formula.wording import listing
from envelope_cli.records import record


@record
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


@record
class Layout:
    inputs: tuple[Column, ...]
    outputs: tuple[Column, ...]
    assumptions: tuple[str, ...]  # for the user to check
    guessed: frozenset[str]  # the names whose columns were chosen by position
    guessed_from: tuple[str, ...]  # the headings that were free for them, in order

    @property
    def columns(self) -> tuple[Column, ...]:
        return (*self.inputs, *self.outputs)


def read_layout(
    model: SourceFile,
    data: SourceFile,
    inputs: Sequence[str],
    outputs: Sequence[str],
    units: Mapping[str, str],
    dialect: str | None,
    function: str | None,
) -> Layout:
    """Each of `inputs` and `outputs` is NAME or NAME=HEADING. What they leave open is worked out, or refused."""
    header = likely_header(data.name, text_lines(data))
    wants = wants_of(model, dialect, function, header)
    chosen = dict(_choice(text) for text in inputs)
    names = [*chosen, *sorted((name for name in wants.names or () if name not in chosen), key=header.matches)]
    unmatched = [name for name in names if not header.matches(chosen.get(name, name))]
    chosen = {name: chosen.get(name, name) for name in names}
    taken = {column for heading in chosen.values() for column in header.matches(heading)}
    spare = [header.headings[column].text for column in header.numeric if column not in taken]
    assumptions, guessed, free = [], set[str](), spare
    if outputs:
        results = dict(map(_choice, outputs))
    elif all(name and header.matches(name) and name not in names for name in wants.outputs):
        results = {name: name for name in wants.outputs}
    elif len(spare) >= len(unmatched) + len(wants.outputs):
        results = {}
        for name, heading in zip(wants.outputs, spare[-len(wants.outputs) :], strict=True):
            results[name or _name(header, heading, [*names, *results])] = heading
        if len(results) > 1:
            assumptions.append(
                f"The outputs are taken to be the last free columns, {listing(results.values())}, in this order. "
                "If not, give --output for each."
            )
        elif len(spare) > 1:
            assumptions.append(f"The output is taken to be the last free column, {spare[-1]}. If not, give --output.")
        guessed.update(results)
        if wants.statements:  # the draft takes the last line's name, which must not make that line the model
            require_clear_model(wants.statements, names, _name(header, spare[-1], names))
    elif unmatched:
        raise _unmatched(unmatched, data, header)
    else:
        raise _unclear("which column is the model's output", "--output NAME=HEADING", data, header)
    spare = [heading for heading in spare if header.matches(heading) not in map(header.matches, results.values())]
    if len(unmatched) == len(spare) == len(names) == 1 and not inputs:
        chosen[names[0]] = spare[0]
        guessed.add(names[0])
    elif unmatched:
        raise _unmatched(unmatched, data, header)
    if not chosen:
        for heading in spare:
            chosen[_name(header, heading, [*chosen, *results])] = heading
        guessed.update(chosen)
        if len(chosen) > 1:
            assumptions.append(f"The inputs are taken to be {listing(chosen)}, in this order. If not, give --input.")
    if not chosen or chosen.keys() & results.keys() or wants.count not in (None, len(chosen)):
        raise _unclear("which columns are the model's inputs", "--input NAME for each, in order", data, header)
    table = Table(data, chosen | results)
    if unknown := [name for name in units if name not in table.headings]:
        raise InputError(f"there is no {listing(unknown)}; the names are {listing(table.headings)}", "--unit")
    columns = tuple(_column(table, name, units.get(name)) for name in table.headings)
    if wants.has_units and (bare := [each.name for each in columns if not each.unit]):
        message = (
            f"the model uses units, but there is none for {listing(bare)}; put it in the heading, as in `v [km/h]`, "
            f"or give --unit {bare[0]}=UNIT (1 for a pure number)"
        )
        raise InputError(message, data.name, header.line)
    return Layout(
        columns[: len(chosen)],
        columns[len(chosen) :],
        tuple(assumptions),
        frozenset(guessed),
        tuple(free if guessed & results.keys() else spare),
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

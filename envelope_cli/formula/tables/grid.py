"""A table's file as a full grid of exact numbers: with a row for each point, or as a matrix."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from envelope_cli.errors import InputError
from envelope_cli.exact.digits import show
from envelope_cli.expr.splines import Exact, constant, exact_array
from envelope_cli.formula.delimited.header import (
    BLANKS,
    Header,
    Heading,
    likely_header,
    matrix_header,
    quoted,
    split,
    unmarked,
)
from envelope_cli.formula.delimited.table import Table, text_lines
from envelope_cli.formula.likeness import Argument, mentions, misplaced
from envelope_cli.formula.source import SourceFile
from envelope_cli.records import record

MAX_POINTS = 1_000_000
UNNAMED_VALUE = "the value"  # of a table that is called in a formula
_BRACKETS = r"(?![^\[(]*[\])])"  # not inside a unit


@record
class Grid:
    """The mappings go by the names that were asked for, inputs first."""

    file: Table
    headings: Mapping[str, Heading]
    knots: Mapping[str, Exact]
    values: Mapping[str, Exact]  # with a dimension for each input


def read_rows(source: SourceFile, inputs: Mapping[str, str], outputs: Mapping[str, str]) -> Grid:
    """A file with a column for each input and output, given as name -> heading."""
    file = Table(source, {**inputs, **outputs}, missing="a table needs a column named like each input and output")
    _limit(file, len(file))
    columns = file.exact_columns()
    axes = {name: _axis(file, file.headings[name].text or name, columns[name]) for name in inputs}
    knots, indices = {name: axis[0] for name, axis in axes.items()}, np.array([axis[1] for axis in axes.values()])
    order = np.lexsort(indices[::-1])
    ordered, shape = indices[:, order], tuple(map(len, knots.values()))

    def point(index: NDArray[np.intp]) -> str:
        places = zip(knots.items(), index, strict=True)
        return ", ".join(f"{file.headings[name].name} = {show(constant(own[at]), 17)}" for (name, own), at in places)

    if (repeats := np.flatnonzero(~np.diff(ordered).any(axis=0))).size:
        first, second = file.lines[order[repeats[0] : repeats[0] + 2]].tolist()
        message = (
            f"the point {point(ordered[:, repeats[0]])} is given twice, here and on line {first}; a table has one row"
            " for each point, so remove one of them, or make an input of the column that tells them apart"
        )
        raise InputError(message, file.file, second)
    if len(file) < prod(shape):
        expected = _first_points(shape, len(file) + 1)
        gap = int(np.append((ordered != expected[:, :-1]).any(axis=0), True).argmax())
        message = (
            f"the point {point(expected[:, gap])} is missing: the values of the inputs make a grid of"
            f" {' × '.join(map(str, shape))} points, but there are {len(file):,} rows; add the missing rows, or correct"
            " a mistyped value. Scattered points are no table, and belong under the spec's data"
        )
        raise InputError(message, file.file, int(file.lines[order[min(gap, len(file) - 1)]]))
    return Grid(file, file.headings, knots, {name: columns[name][order].reshape(shape) for name in outputs})


def _first_points(shape: Sequence[int], count: int) -> NDArray[np.intp]:
    """The indices of a grid's first points in order, however large the grid is."""
    rest, digits = np.arange(count), []
    for size in reversed(shape):
        rest, digit = np.divmod(rest, size)
        digits.append(digit)
    return np.array(digits[::-1])


def _limit(file: Table, points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"the table has more than the limit of {MAX_POINTS:,} points; thin it", file.file, 1)


def _axis(file: Table, name: str, places: Exact) -> tuple[Exact, NDArray[np.intp]]:
    """The distinct places in rising order, and the index of each place among them."""
    pairs = [(place.p, place.q) for place in places]  # these hash far faster than the rationals
    distinct = sorted(dict(zip(pairs, places, strict=True)).values())
    if len(distinct) < 2:
        message = f"{quoted(name)} has only one value; a table needs at least two along each input"
        raise InputError(message, file.file, file.header.line)
    index = {(place.p, place.q): at for at, place in enumerate(distinct)}
    return exact_array(distinct), np.array([index[pair] for pair in pairs])


def is_matrix(source: SourceFile) -> bool:
    return matrix_header(source.name, text_lines(source)) is not None


def read_matrix(source: SourceFile, inputs: Sequence[str], output: str) -> Grid:
    """A file whose first column has one input's values, and whose first row has the other's."""
    lines = text_lines(source)
    header = matrix_header(source.name, lines)
    assert header is not None
    above = split(unmarked(lines[header.line - 2]), header.separator)[1:] if header.line > 1 else []
    down, across, headings = _corner(source.name, header, above, inputs, output)
    # With a number in its corner, the first row is read by the same rules as the others.
    first_row = ["0", *split(unmarked(lines[header.line - 1]), header.separator)[1:]]
    lines[header.line - 1] = header.separator.join(
        f'"{cell}"' if header.separator in cell and header.separator != BLANKS else cell for cell in first_row
    )
    width = max(column for column, heading in enumerate(header.headings) if heading.text) + 1
    labels = (Heading.read(headings[down].text or down), *header.headings[1:width])
    file = Table(
        SourceFile(source.name, "\n".join(lines).encode()),
        Header(header.line, header.line - 1, header.separator, labels),
    )
    _limit(file, (len(file) - 1) * (width - 1))
    cells = np.array(list(file.exact_columns().values()), object).T
    values, knots = cells[1:, 1:], {}
    for axis, (name, places) in enumerate([(down, cells[1:, 0]), (across, cells[0, 1:])]):
        knots[name], indices = _axis(file, name, places)
        order = np.argsort(indices, kind="stable")
        if (repeats := order[1:][np.diff(indices[order]) == 0]).size:
            message = f"{name} = {show(constant(places[repeats[0]]), 17)} is given twice; remove one of them"
            raise InputError(message, file.file, int(file.lines[0 if axis else repeats[0] + 1]))
        values = np.take(values, order, axis)
    return Grid(
        file, headings, {name: knots[name] for name in inputs}, {output: values if down == inputs[0] else values.T}
    )


def _corner(
    file: str, header: Header, above: Sequence[str], inputs: Sequence[str], output: str
) -> tuple[str, str, dict[str, Heading]]:
    """Which input runs down and which across, and the headings, from a corner such as `Cm: alpha [deg] \\ de`.

    `above` has the cells over the first row's numbers, where a spreadsheet may name the input that runs across.
    """
    text, (first, second) = header.headings[0].text, inputs
    *named, rest = re.split(f":{_BRACKETS}", text, maxsplit=1)
    axes = [Heading.read(part) for part in re.split(rf"[\\/]{_BRACKETS}", rest, maxsplit=1)]
    value, unnamed = Heading.read("".join(named)), Heading.read("")

    def names(heading: Heading, name: str) -> bool:
        return heading.name.casefold() == name.casefold() and (heading.name == name or heading.name not in inputs)

    if len(axes) == 1 and not named and names(axes[0], output):
        value, axes = axes[0], [unnamed]
    if value.name and output not in (UNNAMED_VALUE, "f") and not mentions(value.name, output):
        message = f"the corner names the value {quoted(value.name)}, but {output} is wanted; write {output}: there"
        raise InputError(f"{message} if they are the same, or name another file", file, header.line)
    down, across = axes if len(axes) == 2 else (axes[0], unnamed)
    if names(down, second) and names(across, first) and "\\" in rest:
        return second, first, {first: across, second: down, output: value}
    words = set(re.findall(r"\w+", down.name)) if len(axes) == 1 else set()
    is_unclear = False
    if not names(down, first):
        suggests_swap = misplaced([down.name, across.name], inputs) if len(axes) == 2 else mentions(down.name, second)
        labels = [Heading.read(cell).name for cell in above if cell.strip()]
        is_labelled = any(mentions(each, first) for each in labels) and not mentions(" ".join(labels), second)
        is_unclear = bool(suggests_swap or is_labelled or (len(axes) == 1 and (down.unit or words & {first, second})))
    if names(down, second) or names(across, first) or is_unclear:
        message = (
            f"the corner {quoted(text)} leaves open which input runs down and which across, or what a unit belongs to;"
            f" write {first}\\{second} if {first} runs down, and {second}\\{first} if {second} does, with any units"
            f" as in {output} [N]: {first} [m]\\{second} [s]"
        )
        raise InputError(message, file, header.line)
    return first, second, {first: down, second: across, output: value}


def read_by_position(source: SourceFile, written: Sequence[Argument], column: str | None) -> Grid:
    """A file whose first columns are a call's arguments, or a matrix.

    The value is in the named column, or else in the only other one. A mistake in the call has no place yet.
    """
    lines, count = text_lines(source), len(written)
    if matrix_header(source.name, lines):
        if count != 2 or column is not None:
            raise InputError(f"{source.name} is a matrix, so it takes two arguments and no column's name")
        own = [each.name for each in written]
        names = [name if name and own.count(name) == 1 else f"argument {at}" for at, name in enumerate(own, 1)]
        return read_matrix(source, names, UNNAMED_VALUE)
    header = likely_header(source.name, lines)
    headings = [each for each in header.headings if each.text]
    if header.numbers():
        raise InputError("found no header; give a row that names the columns", source.name, header.line)
    if len(headings) <= count or (column is None and len(headings) > count + 1):
        raise InputError(
            f"{source.name} has the columns {header.listing()}, but the call has {count} argument(s); give an argument"
            ' for each column but the last, or name the column of values after the file, as in ("FILE.csv", "Cm", x)'
        )
    swapped = misplaced([each.name for each in headings[:count]], [each.name for each in written])
    for position, (name, is_alone) in enumerate(written):
        found = header.matches(name) if is_alone else []
        if (found and header.headings[found[0]] is not headings[position]) or (swapped and swapped[0] == position):
            raise InputError(
                f"{name} stands for the column {quoted(headings[position].text)} by its position, but for another by"
                f" its name; put the arguments in the order of the file's columns, {header.listing()}, or if they are"
                " in that order, name the columns like them"
            )
    inputs = {f"argument {position}": each.text for position, each in enumerate(headings[:count], 1)}
    return read_rows(source, inputs, {UNNAMED_VALUE: headings[count].text if column is None else column})

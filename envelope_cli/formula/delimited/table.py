"""The numbers in a delimited text file: every cell as its nearest float, and on request as the exact decimal.

NumPy reads clean blocks of lines. Any other block is first rewritten line by line, which is where faults are named.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from envelope_cli.errors import InputError
from envelope_cli.formula.delimited.formats import UNCALCULATED, sheets_of
from envelope_cli.formula.delimited.header import (
    BLANKS,
    COMMENT_MARKS,
    MAX_TITLE_LINES,
    Header,
    Heading,
    find_columns,
    has_columns,
    is_marked,
    is_numeric,
    quoted,
    split,
    unmarked,
)
from envelope_cli.formula.delimited.misreadings import refuse_summary, refuse_thousands
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import listing
from envelope_cli.guards import note_change, refuse

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MAX_LINES = 5_000_000
MAX_LINE_CHARACTERS = 1_000_000
MAX_MAGNITUDE = 1e300
MAX_PLACES = 1100  # enough to write any binary64 number in full
BLOCK_LINES = 4096
MAX_REMARKS = 200  # lines under the header that are searched for units

_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?", re.ASCII)
_SPELLINGS = str.maketrans("−EdD", "-eee")
_SWAP_MARKS = str.maketrans(",.", ".,")
_THOUSANDS = re.compile(r"[-+]?\d{1,3}(?:[,.'’\s]\d{3})+(?:[.,]\d*)?")
_SPLIT_NUMBER = re.compile(r"(?:^|,)\s*[-+]?[1-9]\d{0,2},\d{3}(?:\.\d*)?,")
# What a spreadsheet shows in place of a value: #N/A, #DIV/0!, #NAME? or ####.
_NO_VALUE = re.compile(r" *(?:#N/?[AVD]\b|#[A-Z/0]+[!?]|#{3,}[,;|\t])")
_ORIGIN = re.compile(
    r"\b(?:not )?(?:computed|calculated|simulated|synthetic|estimated|interpolated|measured)\b",
    re.ASCII | re.IGNORECASE,
)


class _DecimalComma(Exception):
    """The file has to be read again, with the comma as its decimal mark."""


def _text(source: SourceFile, wanted: Collection[str]) -> str:
    """Of a workbook, the only sheet that has the wanted headings."""
    sheets = sheets_of(source)
    names = list(sheets)
    if len(names) > 1:
        tops = {name: text.split("\n", MAX_TITLE_LINES)[:-1] for name, text in sheets.items()}
        names = [name for name in names if has_columns(source.name, tops[name], wanted)] or names
    if len(names) > 1:
        columns = f", with the columns {listing(wanted)}" if wanted else ""
        message = f"the data may be in the sheet {listing(names, 'or')}; save the right one alone{columns}"
        raise InputError(message, source.name, 1)
    return sheets[names[0]]


def text_lines(source: SourceFile, wanted: Collection[str] = ()) -> list[str]:
    text = _text(source, wanted)
    if text.count("\n") > MAX_LINES:
        raise InputError(
            f"the file has more than the limit of {MAX_LINES:,} lines; split it into data sets", source.name, 1
        )
    lines = text.split("\n")
    if len(longest := max(lines, key=len)) > MAX_LINE_CHARACTERS:
        message = f"this line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters; shorten it"
        raise InputError(message, source.name, lines.index(longest) + 1)
    return lines


def _origin(title: Sequence[str]) -> str:
    """The words of a title that tell how the data arose: "computed, not measured". The rest of it stays private."""
    return ", ".join(dict.fromkeys(word for line in title for word in _ORIGIN.findall(line)))


class Table:
    """The columns that `wanted` (name -> heading) asks for. Every row has a finite number in each.

    Given a header in place of `wanted`, it has all the columns of that header, named by their positions.
    """

    def __init__(self, source: SourceFile, wanted: Mapping[str, str] | Header, missing: str = "") -> None:
        self.file = source.name
        self._wanted = () if isinstance(wanted, Header) else tuple(wanted.values())
        text, lines = _text(source, self._wanted), text_lines(source, self._wanted)
        if isinstance(wanted, Header):
            self.header, self._columns = wanted, {str(column): column for column in range(len(wanted.headings))}
        else:
            self.header, self._columns = find_columns(self.file, lines, wanted, missing)
        self.headings = {name: self.header.headings[column] for name, column in self._columns.items()}
        self.origin = _origin(lines[: self.header.line - 1])
        self._separator = self.header.separator
        self._width = len(self.header.headings)
        if text.count('"') > sum(line.count('"') for line in lines[: self.header.last_line]):
            self._join_quoted_lines(lines)
        self.remarks = self._titles(lines)  # line -> cells, of titles and comments that may give units
        body = sum(len(line) + 1 for line in lines[: self.header.last_line])
        if any(text.find(mark, body) >= 0 for mark in COMMENT_MARKS):
            self._blank_comments(lines)
        self._refuse_second_header(lines)
        self._comma_line: int | None = None
        try:
            self._read(lines)
        except _DecimalComma:
            self._read(lines)
        refuse_thousands(self, decimal_comma=bool(self._comma_line))
        refuse_summary(self, lines)

    def __len__(self) -> int:
        return len(self._records)

    def cells(self, name: str, rows: Indices) -> list[str]:
        """The text of one column in these rows."""
        records = [self._records[row] for row in rows.tolist()]
        return list(self._load(records, object, self._columns[name])) if records else []

    def decimal(self, cell: str, row: int) -> Fraction:
        """The exact value of a cell's text."""
        return Fraction(self._decimal(cell, row))

    def _decimal(self, cell: str, row: int) -> Decimal:
        if len(cell) > MAX_PLACES or len(cell.lower().partition("e")[2].strip().lstrip("+-0")) > 3:
            message = f"{quoted(cell)} has more than {MAX_PLACES} digits, or an exponent beyond 999; round it"
            raise InputError(message, self.file, int(self.lines[row]))
        return Decimal(cell)

    def exact_columns(self) -> dict[str, NDArray[Any]]:
        """Every cell's exact value, as FLINT's rationals."""
        cells = self._load(self._records, object, list(self._columns.values())).reshape(len(self), -1)
        rows = {cell: row for row, record in enumerate(cells.tolist()) for cell in record}
        values = {cell: fmpq(*self._decimal(cell, row).as_integer_ratio()) for cell, row in rows.items()}
        return dict(zip(self._columns, np.frompyfunc(values.__getitem__, 1, 1)(cells).T, strict=True))

    def _load(self, records: Sequence[str], dtype: Any, column: int | list[int] | None = None) -> NDArray[Any]:
        delimiter = None if self._separator == BLANKS else self._separator
        return np.loadtxt(records, dtype, None, delimiter, usecols=column, ndmin=1, quotechar='"')

    def _join_quoted_lines(self, lines: list[str]) -> None:
        """Move a record whose quoted cell spans lines onto its first line."""
        end = self.header.last_line
        for start in [index for index, line in enumerate(lines) if line.count('"') % 2]:
            if start < end or self._separator == BLANKS or is_marked(lines[start]):
                continue
            reader = csv.reader(
                map(lines.__getitem__, range(start, len(lines))), delimiter=self._separator, strict=True
            )
            try:
                next(reader)
            except csv.Error:
                raise InputError("a quotation mark is not closed; close or remove it", self.file, start + 1) from None
            end = start + reader.line_num
            lines[start:end] = [" ".join(lines[start:end])] + [""] * (reader.line_num - 1)

    def _split(self, line: str, place: int) -> list[str]:
        try:
            return split(line, self._separator)
        except csv.Error:
            raise InputError("a cell is too long; shorten it", self.file, place) from None

    def _needed(self, cells: Sequence[str]) -> dict[str, str]:
        return {name: cells[column] if column < len(cells) else "" for name, column in self._columns.items()}

    def _titles(self, lines: Sequence[str]) -> dict[int, dict[str, str]]:
        """What they say of each column: its cell in a row of words as wide as the header, or as in `speed in kt`."""
        found = {}
        for place, line in enumerate(lines[: self.header.line - 1], 1):
            cells = self._split(unmarked(line), place)
            found[place] = self._needed(cells) if len(cells) == self._width and not any(map(is_numeric, cells)) else {}
            for name, heading in self.headings.items():
                pattern = rf"(?<!\w){re.escape(heading.name)}(?: in | ?[\[(]|: ?)([^\s,;\])\"]+)"
                if heading.name and heading.name in line and (said := re.search(pattern, line)):
                    found[place][name] = said[1].rstrip(".")
        return found

    def _blank_comments(self, lines: list[str]) -> None:
        """Empty each comment line. A line such as `#7,1,2` is a row if all rows are labelled so, and else in doubt."""
        body = range(self.header.last_line, len(lines))
        first_plain = next((index for index in body if lines[index].strip() and not is_marked(lines[index])), None)
        for index in [index for index in body if is_marked(lines[index]) and not _NO_VALUE.match(lines[index])]:
            line, place = lines[index].lstrip(), index + 1
            has_label = 0 not in self._columns.values()
            may_be_row = has_label and any(map(is_numeric, self._needed(self._split(line, place)).values()))
            if may_be_row and line.startswith("# "):
                change = f"a line of {self.file} that starts with `# ` could be a row, and is now always a comment"
                note_change(change, releases=["0.1.0"])
            elif may_be_row:
                if first_plain is None:
                    continue
                message = (
                    f"{quoted(line)} may be a comment, or a row with a label; start a comment with `# ` (with the"
                    ' space), or put the label in quotation marks ("#7")'
                )
                refuse(
                    InputError(message, self.file, place),
                    reading=f"each line of {self.file} that may be a comment or a row is a row",
                )
                continue
            if len(cells := self._split(unmarked(line), place)) == self._width:
                self._refuse_other_columns(cells, place)
                if index < min(first_plain or 0, body.start + MAX_REMARKS):
                    self.remarks[place] = self._needed(cells)
            lines[index] = ""

    def _refuse_other_columns(self, cells: Sequence[str], place: int) -> None:
        """Where files were joined, a later header may put the names in another order or in other units."""
        if any(map(is_numeric, cells)):
            return
        row = replace(self.header, headings=tuple(map(Heading.read, cells)))
        if all(map(row.matches, self._wanted)) and row.reading(self._wanted) != self.header.reading(self._wanted):
            message = (
                f"this line names the columns in another order or other units than the header on line"
                f" {self.header.line}; if it is a header, make it and its rows a data set of their own"
            )
            refuse(
                InputError(message, self.file, place), reading=f"the first header of {self.file} holds for all its rows"
            )

    def _refuse_second_header(self, lines: Sequence[str]) -> None:
        """A first row of words is the real header or holds units, and removing it would change the meaning."""
        for index in range(self.header.last_line, min(len(lines), self.header.last_line + MAX_REMARKS)):
            cells = self._split(lines[index], index + 1)
            if any(cells) and not any(map(is_numeric, cells)):
                message = (
                    f"this row has no number, and line {self.header.line} is read as the header; leave one row that"
                    " names the columns above the numbers, with any units in its headings (`speed [kt]`), or a known"
                    " or bracketed unit under each heading"
                )
                raise InputError(message, self.file, index + 1)
            if any(cells):
                return

    def _read(self, lines: list[str]) -> None:
        needed = set(self._columns.values())
        layout = np.dtype([(str(column), float if column in needed else "U1") for column in range(self._width)])
        self._records: list[str] = []
        numbers, blocks = [], []
        for start in range(self.header.last_line, len(lines), BLOCK_LINES):
            typed = lines[start : start + BLOCK_LINES]
            places = np.arange(len(typed)) + start + 1
            if not all(typed):
                typed, places = [*filter(None, typed)], places[list(map(bool, typed))]
            records = "\n".join(typed).translate(_SWAP_MARKS).split("\n") if self._comma_line else typed
            if (block := self._clean_block(records, layout)) is None:
                tidied = [self._tidy(line, place) for line, place in zip(typed, places.tolist(), strict=True)]
                records, places = [record for record in tidied if record], places[np.array([*map(bool, tidied)], bool)]
                block = self._clean_block(records, layout)
            if records:
                assert block is not None
                self._records += records
                numbers.append(places)
                blocks.append(block)
        if not blocks:
            raise InputError("there are no rows below the header; add the data", self.file, self.header.line)
        self.lines: Indices = np.concatenate(numbers)
        self.nearest: dict[str, Floats] = dict(zip(self._columns, np.concatenate(blocks, axis=1), strict=True))

    def _clean_block(self, records: list[str], layout: np.dtype[Any]) -> Floats | None:
        """A row of numbers for each wanted column, if every line is a full record with ordinary numbers."""
        if not records or not records[0].strip():
            return None
        try:
            loaded = self._load(records, layout)
        except ValueError:
            return None
        block = np.array([loaded[str(column)] for column in self._columns.values()])
        return block if len(loaded) == len(records) and np.abs(block).max() <= MAX_MAGNITUDE else None

    def _tidy(self, line: str, place: int) -> str:
        """The line as a clean record, or "" if it is empty."""
        cells = self._split(line, place)
        if not any(cells):
            return ""
        self._refuse_other_columns(cells, place)
        surplus = len(cells) - self._width
        # With a spare last column, `1,200` split in two would leave no trace but an empty cell too many.
        shifted = surplus > 0 and self._width - 1 not in self._columns.values() and _SPLIT_NUMBER.search(line)
        is_misfit = any(cells[self._width :]) or (self._separator == BLANKS and surplus < 0)
        if is_misfit or shifted:
            message = (
                f"this row has {len(cells)} cells, but the header on line {self.header.line} has {self._width}; give"
                " each column one heading and one cell, with a decimal point and no mark for thousands"
            )
            error = InputError(message, self.file, place)
            if is_misfit:
                raise error
            refuse(error, reading=f"each comma in {self.file} separates two cells")
        record = ["0"] * self._width
        for name, cell in self._needed(cells).items():
            record[self._columns[name]] = self._number(cell, name, place)
        return self._separator.join(record)

    def _number(self, cell: str, name: str, place: int) -> str:
        spelt = (cell.translate(_SWAP_MARKS) if self._comma_line else cell).translate(_SPELLINGS)
        if _NUMBER.fullmatch(spelt):
            if abs(float(spelt)) <= MAX_MAGNITUDE:
                return spelt
            fault = f"is larger than the limit of {MAX_MAGNITUDE:g}; use a larger unit, named in the heading"
        elif not cell:
            fault = "is empty; fill it in, or remove the row if it has no measurement"
        elif cell == UNCALCULATED:
            fault = "was never calculated; open the workbook in a spreadsheet program, recalculate it, and save it"
        elif cell.endswith("%") and is_numeric(cell[:-1].strip()):
            fault = "is a percentage; for 50%, write 50 with [%] in the heading, or 0.5 with [1]"
        elif not _NUMBER.fullmatch(spelt.replace(",", ".")) and _THOUSANDS.fullmatch(spelt):
            fault = "has a mark for thousands; save the numbers without it"
        elif not _NUMBER.fullmatch(spelt.replace(",", ".")):
            fault = (
                "is not a number; write a plain decimal, with any unit or % moved to the heading (`speed [kt]`), or"
                " remove the row if it has no measurement"
            )
        elif self._comma_line:
            fault = (
                f"has a point, but line {self._comma_line} has a decimal comma; use one mark, and none for thousands"
            )
        elif self._separator == ",":
            fault = "has a comma, which may mark decimals or thousands; use a decimal point, and no mark for thousands"
        else:
            self._comma_line = place
            raise _DecimalComma
        shown = f"{quoted(cell)} in" if cell else "the cell in"
        raise InputError(f"{shown} column {quoted(self.headings[name].text)} {fault}", self.file, place)

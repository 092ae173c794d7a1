"""The numbers in a delimited text file: every cell as its nearest float, and on request as the exact decimal.

NumPy reads clean blocks of lines. Any other block is first rewritten line by line, which is where faults are named.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envelope_cli.accuracy.header import BLANKS, find_columns, quoted, split
from envelope_cli.errors import InputError
from envelope_cli.formula.source import SourceFile

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MAX_LINES = 5_000_000
MAX_LINE_CHARACTERS = 1_000_000
MAX_MAGNITUDE = 1e300
MAX_PLACES = 1100  # enough to write any binary64 number in full
BLOCK_LINES = 4096

_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?", re.ASCII)
_SPELLINGS = str.maketrans("−EdD", "-eee")
_SWAP_MARKS = str.maketrans(",.", ".,")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_THOUSANDS = re.compile(r"[-+]?\d{1,3}(?:[,.'’\s]\d{3})+(?:[.,]\d*)?")
_SUMMARY = re.compile(r"(?:grand )?total|sum|mean|average", re.IGNORECASE)
_ORIGIN = re.compile(
    r"\b(?:not )?(?:computed|calculated|simulated|synthetic|estimated|interpolated|measured)\b", re.ASCII
)


class _DecimalComma(Exception):
    """The file has to be read again, with the comma as its decimal mark."""


def text_lines(source: SourceFile) -> list[str]:
    if source.text.count("\n") > MAX_LINES:
        raise InputError(f"the file has more than the limit of {MAX_LINES:,} lines; use a sample", source.name, 1)
    lines = source.text.split("\n")
    if len(longest := max(lines, key=len)) > MAX_LINE_CHARACTERS:
        message = f"this line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters; shorten it"
        raise InputError(message, source.name, lines.index(longest) + 1)
    return lines


def _origin(title: Sequence[str]) -> str:
    """The words of a title that tell how the data arose: "computed, not measured". The rest of it stays private."""
    return ", ".join(dict.fromkeys(word for line in title for word in _ORIGIN.findall(line.lower())))


class Table:
    """The columns that `wanted` (name -> heading) asks for. Every row has a finite number in each."""

    def __init__(self, source: SourceFile, wanted: Mapping[str, str]) -> None:
        self.file = source.name
        lines = text_lines(source)
        self.header, self._columns = find_columns(self.file, lines, wanted)
        self.headings = {name: self.header.headings[column] for name, column in self._columns.items()}
        self.origin = _origin(lines[: self.header.line - 1])
        self._separator = self.header.separator
        self._width = len(self.header.headings)
        if source.text.count('"') > sum(line.count('"') for line in lines[: self.header.last_line]):
            self._join_quoted_lines(lines)
        self._comma_line: int | None = None
        try:
            self._read(lines)
        except _DecimalComma:
            self._read(lines)
            self._refuse_thousands()
        self._refuse_summary(lines)

    def __len__(self) -> int:
        return len(self._records)

    def cells(self, name: str, rows: Indices) -> list[str]:
        """The text of one column in these rows."""
        records = [self._records[row] for row in rows.tolist()]
        return list(self._load(records, object, self._columns[name])) if records else []

    def decimal(self, cell: str, row: int) -> Fraction:
        """The exact value of a cell's text."""
        if len(cell) > MAX_PLACES or len(cell.lower().partition("e")[2].strip().lstrip("+-0")) > 3:
            message = f"{quoted(cell)} has more than {MAX_PLACES} digits, or an exponent beyond 999; round it"
            raise InputError(message, self.file, int(self.lines[row]))
        return Fraction(Decimal(cell))

    def _load(self, records: Sequence[str], dtype: Any, column: int | None = None) -> NDArray[Any]:
        delimiter = None if self._separator == BLANKS else self._separator
        return np.loadtxt(records, dtype, None, delimiter, usecols=column, ndmin=1, quotechar='"')

    def _join_quoted_lines(self, lines: list[str]) -> None:
        """Move a record whose quoted cell spans lines onto its first line."""
        end = self.header.last_line
        for start in [index for index, line in enumerate(lines) if line.count('"') % 2]:
            if start < end or self._separator == BLANKS or lines[start].startswith("#"):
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
        """The line as a clean record, or "" if it is empty or a comment."""
        if line.startswith("#") and (line.startswith("# ") or self._separator not in line):
            return ""
        try:
            cells = split(line, self._separator)
        except csv.Error:
            raise InputError("a cell is too long; shorten it", self.file, place) from None
        if not any(cells):
            return ""
        if any(cells[self._width :]) or (self._separator == BLANKS and len(cells) < self._width):
            remedy = "use `;` between the cells if numbers have commas" if self._separator == "," else "make them agree"
            message = f"this row has {len(cells)} cells, but the header has {self._width}; {remedy}"
            raise InputError(message, self.file, place)
        record = ["0"] * self._width
        for name, column in self._columns.items():
            record[column] = self._number(cells[column] if column < len(cells) else "", name, place)
        return self._separator.join(record)

    def _number(self, cell: str, name: str, place: int) -> str:
        spelt = (cell.translate(_SWAP_MARKS) if self._comma_line else cell).translate(_SPELLINGS)
        if _NUMBER.fullmatch(spelt):
            if abs(float(spelt)) <= MAX_MAGNITUDE:
                return spelt
            fault = f"is larger than the limit of {MAX_MAGNITUDE:g}; rescale the column"
        elif not cell:
            fault = "is empty; fill it in, or remove the row"
        elif not _NUMBER.fullmatch(spelt.replace(",", ".")) and _THOUSANDS.fullmatch(spelt):
            fault = "has a mark for thousands; save the numbers without it"
        elif not _NUMBER.fullmatch(spelt.replace(",", ".")):
            fault = (
                "is not a number; write a plain decimal (a unit goes in the header: `speed [kt]`), or remove the row"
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

    def _refuse_summary(self, lines: Sequence[str]) -> None:
        """A spreadsheet's last row may hold totals, which would pass for a measurement."""
        labels = []
        for place in self.lines[-2:].tolist():
            with suppress(csv.Error):
                cells = split(lines[place - 1], self._separator)
                labels.append(next((cell for cell in cells if _SUMMARY.fullmatch(cell.rstrip(":"))), None))
        if len(labels) == 2 and labels[1] and not labels[0]:
            message = f"this last row, {quoted(labels[1])}, looks like a summary of the others; remove it, or its label"
            raise InputError(message, self.file, int(self.lines[-1]))

    def _refuse_thousands(self) -> None:
        """Beside 950, the cell 1,050 may be a whole number too. Only a `;` between cells says that it is not."""
        if self._separator == ";":
            return
        columns = [self.cells(name, np.arange(min(len(self), BLOCK_LINES))) for name in self._columns]
        marked = [[cell for cell in column if "." in cell] for column in columns]
        mixed = any(0 < len(some) < len(column) for some, column in zip(marked, columns, strict=True))
        if mixed and all(_GROUPED.fullmatch(cell.strip()) for some in marked for cell in some):
            message = "the commas may mark decimals or thousands; use a decimal point, and no mark for thousands"
            raise InputError(message, self.file, self._comma_line)

"""Finding a data file's header row, its separator, and the column for each name."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from envelope_cli.errors import InputError

BLANKS = " "  # as a separator, any run of white space
SEPARATORS = ("\t", ";", "|", ",", BLANKS)
MAX_TITLE_LINES = 200
MAX_COLUMNS = 10_000
LISTED_COLUMNS = 20

_WORD = re.compile(r'"([^"]*)"|(\S+(?:\s+[\[(][^\[\]()]{0,60}[\])])?)')
_UNIT = re.compile(r"(.*?) ?(?:\[([^\[\]]*)\]|\(([^\[\]]*)\))")
_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,]*(?:[eEdD][-+]?\d+)?")


def quoted(text: str) -> str:
    """A cell as shown in a message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def split(line: str, separator: str) -> list[str]:
    """The cells of one record. Raises csv.Error if a quotation mark is left open."""
    if separator == BLANKS:
        return [inner or word for inner, word in _WORD.findall(line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


@dataclass(frozen=True)
class Heading:
    text: str  # "speed [kt]"
    name: str  # "speed"
    unit: str  # "kt"

    @classmethod
    def read(cls, cell: str) -> Heading:
        text = " ".join(cell.split())
        parts = _UNIT.fullmatch(text) if len(text) < 200 else None
        return cls(text, parts[1], (parts[2] or parts[3] or "").strip()) if parts else cls(text, text, "")


@dataclass(frozen=True)
class Header:
    line: int
    last_line: int  # a quoted heading may have line breaks
    separator: str
    headings: tuple[Heading, ...]
    numeric: tuple[int, ...] = ()  # from `likely_header`: the named columns that start with a number

    def matches(self, wanted: str) -> list[int]:
        """The columns of this name, or else of this name in another letter case."""
        wanted = " ".join(wanted.split())
        for fold in (str, str.casefold):
            found = [at for at, it in enumerate(self.headings) if fold(wanted) in (fold(it.text), fold(it.name))]
            if found:
                return found
        return []

    def listing(self) -> str:
        shown = ", ".join(quoted(heading.text) for heading in self.headings[:LISTED_COLUMNS])
        return shown + (", ..." if len(self.headings) > LISTED_COLUMNS else "")


def _candidates(file: str, lines: Sequence[str], separator: str) -> Iterator[Header]:
    """Each of the first records, read as a header."""
    top = [line.lstrip("#% ") for line in lines[:MAX_TITLE_LINES]]
    for index, line in enumerate(top):
        with suppress(csv.Error):
            reader = csv.reader((each + "\n" for each in top[index:]), delimiter=separator, skipinitialspace=True)
            cells = split(line, separator) if separator == BLANKS else next(reader)
            if len(cells) > MAX_COLUMNS:
                message = (
                    f"this row has more than the limit of {MAX_COLUMNS:,} columns; keep only those that are needed"
                )
                raise InputError(message, file, index + 1)
            if any(cells):
                yield Header(index + 1, index + max(reader.line_num, 1), separator, tuple(map(Heading.read, cells)))


def likely_header(file: str, lines: Sequence[str]) -> Header:
    """Without names to look for: the row of several words that stands above the first row of numbers."""

    def numbers(row: Header) -> list[int]:
        return [column for column, heading in enumerate(row.headings) if _NUMERIC.fullmatch(heading.text)]

    for separator in SEPARATORS:
        for above, below in pairwise(_candidates(file, lines, separator)):
            named = [column for column, heading in enumerate(above.headings) if heading.text]
            numeric = tuple(sorted(set(named).intersection(numbers(below))))
            if len(numeric) >= 2 and 2 * len(numbers(above)) < len(named):
                return replace(above, numeric=numeric)
    firsts = [first for separator in SEPARATORS[:-1] if (first := next(_candidates(file, lines, separator), None))]
    if not firsts:
        raise InputError("found no header; give a row that names the columns", file, 1)
    return max(firsts, key=lambda header: len(header.headings))


def find_columns(file: str, lines: Sequence[str], wanted: Mapping[str, str]) -> tuple[Header, dict[str, int]]:
    """The first row that has all the wanted headings, and each name's column in it."""
    rows = (header for separator in SEPARATORS for header in _candidates(file, lines, separator))
    header = next((row for row in rows if all(map(row.matches, wanted.values()))), None) or likely_header(file, lines)
    columns: dict[str, int] = {}
    for name, heading in wanted.items():
        found = header.matches(heading)
        remedy = f"rename a column, or say which to use with `columns: {{{name}: HEADING}}` in the spec's data"
        if not header.numeric and len(lines) > MAX_TITLE_LINES:
            remedy += f" (the header must be in the first {MAX_TITLE_LINES} lines)"
        if len(found) != 1:
            cause = f"{len(found)} columns are" if found else "no column is"
            message = f"{cause} named {quoted(heading)}; the columns are {header.listing()}; {remedy}"
            raise InputError(message, file, header.line)
        if other := next((other for other, column in columns.items() if column == found[0]), None):
            message = f"{other} and {name} would both be read from {quoted(header.headings[found[0]].text)}; {remedy}"
            raise InputError(message, file, header.line)
        columns[name] = found[0]
    return header, columns

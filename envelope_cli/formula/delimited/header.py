"""Finding a data file's header row, its separator, and the column for each name."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from envelope_cli.errors import InputError
from envelope_cli.guards import refuse
from envelope_cli.records import record

BLANKS = " "  # as a separator, any run of white space
SEPARATORS = ("\t", ";", "|", ",", BLANKS)
MAX_TITLE_LINES = 200
MAX_COLUMNS = 10_000
LISTED_COLUMNS = 20

COMMENT_MARKS = ("#", "%", "//", "!")

_WORD = re.compile(r'"([^"]*)"|(\S+(?:\s+[\[(][^\[\]()]{0,60}[\])])?)')
_UNIT = re.compile(r"(.*?) ?(?:\[([^\[\]]*)\]|\(([^\[\]]*)\))")
# The words of a title. A link is one only between two others.
_LINK = re.compile(r"[Vv]s\.?|VS|v\.|[Vv]ersus|[Aa]gainst|over|and|of|for|with|from|by|at|to|[-–—=~/&>→]+")
_CAPTION = re.compile(r".*:|[Cc]urves?|[Dd]ata|[Pp]lot|[Pp]olar|[Rr]esults|[Ss]weep|[Tt]able")
_RULE = re.compile(r"(?=.*[-=_─═]{2})[-=_─═┼+:|,;\s]*")
_BRACKETED = re.compile(r"\[[^\[\]]*\]|\(.*\)")
_SPACED_UNIT = re.compile(r"\[[^\[\]]*\]|\([^()]*\)(?!\S)|(?:deg|°) [CFKR]\b|\S+")
_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,]*(?:[eEdD][-+]?\d+)?")


def quoted(text: str) -> str:
    """A cell as shown in a message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def _indent(line: str) -> str:
    """The characters that indent it. Where tabs part its cells, a first tab ends an empty cell."""
    return " " if "\t" in line.lstrip() else " \t"


def is_marked(line: str) -> bool:
    """Whether the line starts as a comment does."""
    return line.lstrip(_indent(line)).startswith(COMMENT_MARKS)


def unmarked(line: str) -> str:
    return line.lstrip("".join(COMMENT_MARKS) + _indent(line))


def is_numeric(cell: str) -> bool:
    """Whether the cell looks like a number, with either decimal mark."""
    return bool(_NUMERIC.fullmatch(cell))


def split(line: str, separator: str) -> list[str]:
    """The cells of one record. Raises csv.Error if a quotation mark is left open."""
    if separator == BLANKS:
        return [inner or word for inner, word in _WORD.findall(line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


@record
class Heading:
    text: str  # "speed [kt]"
    name: str  # "speed"
    unit: str  # "kt"

    @classmethod
    def read(cls, cell: str) -> Heading:
        text = " ".join(cell.split())
        parts = _UNIT.fullmatch(text) if len(text) < 200 else None
        return cls(text, parts[1], (parts[2] or parts[3] or "").strip()) if parts else cls(text, text, "")


@record
class Header:
    line: int
    last_line: int  # a quoted heading may have line breaks, and units or a rule may follow
    separator: str
    headings: tuple[Heading, ...]
    numeric: tuple[int, ...] = ()  # from `likely_header`: the named columns that start with a number
    is_absent: bool = False  # the headings are the columns' numbers, and the data follow `last_line`

    def matches(self, wanted: str) -> list[int]:
        """The columns of this name, or else of this name in another letter case."""
        wanted = " ".join(wanted.split())
        for fold in (str, str.casefold):
            found = [at for at, it in enumerate(self.headings) if fold(wanted) in (fold(it.text), fold(it.name))]
            if found:
                return found
        return []

    def reading(self, wanted: Collection[str]) -> list[tuple[int, str]]:
        """The column and the unit that this row gives each of the wanted headings."""
        return [(column, self.headings[column].unit) for heading in wanted for column in self.matches(heading)]

    def numbers(self) -> list[int]:
        """The columns in which this row has a number, and so no heading."""
        return [column for column, heading in enumerate(self.headings) if is_numeric(heading.text)]

    def listing(self) -> str:
        shown = ", ".join(quoted(heading.text) for heading in self.headings[:LISTED_COLUMNS])
        return shown + (", ..." if len(self.headings) > LISTED_COLUMNS else "")


def _record(file: str, lines: Sequence[str], index: int, separator: str) -> Header | None:
    """The record that starts at this line, read as a header, unless it is empty or malformed."""
    top = (unmarked(lines[at]) + "\n" for at in range(index, min(len(lines), MAX_TITLE_LINES)))
    reader = csv.reader(top, delimiter=separator, skipinitialspace=True)
    try:
        cells = split(unmarked(lines[index]), separator) if separator == BLANKS else next(reader)
    except csv.Error:
        return None
    if len(cells) > MAX_COLUMNS:
        message = f"this row has more than the limit of {MAX_COLUMNS:,} columns; keep only those that are needed"
        raise InputError(message, file, index + 1)
    headings = tuple(map(Heading.read, cells))
    is_empty = not any(cells) or _RULE.fullmatch(lines[index])
    return None if is_empty else Header(index + 1, index + max(reader.line_num, 1), separator, headings)


def is_unit(text: str) -> bool:
    from envelope_cli.formula.units.unit import parse_unit

    try:
        parse_unit(text)
    except InputError:
        return False
    return True


def _with_units(file: str, lines: Sequence[str], header: Header, columns: Collection[int]) -> Header:
    """The header with the rules and the row of units below it. That row has a unit or nothing in each of `columns`."""
    has_units = False
    for index in range(header.last_line, min(len(lines), MAX_TITLE_LINES)):
        if _RULE.fullmatch(lines[index]):
            header = replace(header, last_line=index + 1)
        elif row := _record(file, lines, index, header.separator):
            cells = [heading.text for heading in row.headings]
            if is_percent := lines[index].strip().split(header.separator)[0].strip() == "%":
                cells[0] = "%"  # it is no comment if the rest are units
            if header.separator == BLANKS:
                cells = _SPACED_UNIT.findall(lines[index].replace('"', " "))
            if has_units or (is_marked(lines[index]) and not is_percent) or len(cells) != len(header.headings):
                break
            # A row of only 1 and - may be data with a missing value.
            if {*filter(is_numeric, cells)} - {"1"} or {cells[at] for at in columns} - {""} in ({"1"}, {"1", "-"}):
                break
            if not any(cells[at] for at in columns):
                break
            units = [cell[1:-1].strip() if _BRACKETED.fullmatch(cell) else cell for cell in cells]
            if not all(units[at] in ("", "-") or units[at] != cells[at] or is_unit(units[at]) for at in columns):
                break
            headings = list(header.headings)
            for at, (heading, unit) in enumerate(zip(header.headings, units, strict=True)):
                if at in columns and unit and heading.unit not in ("", unit):
                    message = f"the unit of {quoted(heading.text)} may be {heading.unit} or {unit}; keep one of them"
                    raise InputError(f"{message}, and take other words out of the brackets", file, index + 1)
                if unit and not heading.unit:
                    headings[at] = Heading(f"{heading.text} [{unit}]", heading.name, unit)
            header, has_units = replace(header, last_line=row.last_line, headings=tuple(headings)), True
    return header


def _candidates(file: str, lines: Sequence[str], separator: str) -> Iterator[Header]:
    """Each of the first records, read as a header."""
    return filter(None, (_record(file, lines, index, separator) for index in range(min(len(lines), MAX_TITLE_LINES))))


def likely_header(file: str, lines: Sequence[str]) -> Header:
    """Without names to look for: the row of several words that stands above the first row of numbers."""
    for separator in SEPARATORS:
        earlier = None
        for above, below in pairwise(_candidates(file, lines, separator)):
            # A row of single letters, such as `t,h`, more likely has names than units.
            if earlier and below.numbers() and any(len(each.text) > 1 for each in above.headings):
                columns = [at for at in below.numbers() if at < len(earlier.headings)]
                if (joined := _with_units(file, lines, earlier, columns)).headings != earlier.headings:
                    above = joined
            earlier = above
            named = [column for column, heading in enumerate(above.headings) if heading.text]
            numeric = tuple(sorted(set(named).intersection(below.numbers())))
            if len(numeric) >= 2 and 2 * len(above.numbers()) < len(named):
                return replace(above, numeric=numeric)
    firsts = [first for separator in SEPARATORS[:-1] if (first := next(_candidates(file, lines, separator), None))]
    if not firsts:
        raise InputError("found no header; give a row that names the columns", file, 1)
    return max(firsts, key=lambda header: len(header.headings))


def matrix_header(file: str, lines: Sequence[str]) -> Header | None:
    """The first row of a matrix: a corner that is no number and then numbers, above a row that starts with a number.

    Under a row that names as many columns it is a row of data instead, with a label or a fault in its first cell.
    """
    for separator in SEPARATORS:
        records = list(_candidates(file, lines, separator))
        rows = [at for at, record in enumerate(records) if len(record.numbers()) >= 2]
        if len(rows) < 2 or records[rows[1]].numbers()[0] != 0:
            continue
        first = records[rows[0]]
        corner, *others = (heading.text for heading in first.headings)
        filled = [column for column, text in enumerate(others, 1) if text]
        widths = {sum(bool(each.text) for each in above.headings) for above in records[: rows[0]]}
        if "\\" in corner[1:-1] or (first.numbers() == filled and len(filled) + 1 not in widths):
            return first
    return None


def _named_rows(file: str, lines: Sequence[str], wanted: Collection[str]) -> tuple[list[Header], int]:
    """The rows above the data that have all the wanted headings, and the index of the line where the data start."""
    named: list[Header] = []
    end = min(len(lines), MAX_TITLE_LINES)
    for index in range(end):
        if named and index < named[-1].last_line:
            continue
        if not is_marked(lines[index]) and any(_is_row(file, lines, index, each, wanted) for each in named[-2:]):
            return named, index
        readings = filter(None, (_record(file, lines, index, separator) for separator in SEPARATORS))
        named += islice((row for row in readings if all(map(row.matches, wanted))), 1)
    return named, end


def _is_row(file: str, lines: Sequence[str], index: int, header: Header, wanted: Collection[str]) -> bool:
    """Whether the line has a number under each of the wanted headings."""
    row = _record(file, lines, index, header.separator)
    return row is not None and {header.matches(heading)[0] for heading in wanted}.issubset(row.numbers())


def _named_header(file: str, lines: Sequence[str], wanted: Collection[str]) -> Header | None:
    """The header, told from titles that name the columns too.

    It is the last row that has the names and is as wide as the data. If it is marked as a comment, then it is no more
    likely to be the header than the comments of that width below it, or the other such rows, so they must agree.
    """
    named, start = _named_rows(file, lines, wanted)

    def as_wide(header: Header, index: int) -> Header | None:
        row = _record(file, lines, index, header.separator) if index < min(len(lines), MAX_TITLE_LINES) else None
        return row if row and len(row.headings) == len(header.headings) else None

    fitting = [each for each in named if as_wide(each, start)]
    plain = [each for each in named if not is_marked(lines[each.line - 1])]
    if not (choices := fitting or plain or named):
        return None
    *others, header = choices
    if is_marked(lines[header.line - 1]):
        if others and others[-1] in plain and others[-1].reading(wanted) == header.reading(wanted):
            return others[-1]
        below = (as_wide(header, index) for index in range(header.last_line, start) if is_marked(lines[index]))
        rivals = [each for each in others if each.reading(wanted) != header.reading(wanted)]
        rivals += [row for row in below if row and not row.numbers() and any(map(str.isalpha, lines[row.line - 1]))]
        if rivals:
            first, second = sorted([header.line, rivals[0].line])
            message = (
                f"either line {first} or line {second} may be the header; keep the one that names the columns, with any"
                " units in its headings (`speed [kt]`), and remove the other"
            )
            refuse(InputError(message, file, second), reading=f"line {named[0].line} of {file} is its header")
            return named[0]
    return header


def _refuse_title(file: str, line: str, header: Header, wanted: Collection[str]) -> None:
    """With spaces between the cells, a title such as `alpha vs CL` is as wide as three columns."""
    named = {header.headings[column].text for heading in wanted for column in header.matches(heading)}
    words = unmarked(line).split()
    telling = [*filter(_LINK.fullmatch, words[1:-1]), *filter(_CAPTION.fullmatch, words)]
    if word := next((word for word in telling if word not in named and Heading.read(word) in header.headings), None):
        message = (
            f"this line may be a title or the header, as {quoted(word)} may be a word or a column's name; if it is a"
            f' title, replace it by a row that names each column in order, and if not, quote the name: "{word}"'
        )
        refuse(InputError(message, file, header.line), reading=f"line {header.line} of {file} is its header")


def _numbered_header(file: str, lines: Sequence[str], wanted: Collection[str]) -> Header | None:
    """For columns that are asked for by number, from 1. None if the file has a header with those numbers as names."""
    if not wanted or not all(re.fullmatch("[1-9][0-9]{0,3}", heading) for heading in wanted):
        return None
    columns = {int(heading) - 1 for heading in wanted}
    rows = (
        row
        for index in range(min(len(lines), MAX_TITLE_LINES))
        for separator in SEPARATORS
        if not is_marked(lines[index]) and (row := _record(file, lines, index, separator))
        if columns.issubset(row.numbers())
        if separator != "," or not any(re.fullmatch(r"\d+ [-+]?\d+", each.text) for each in row.headings)
    )
    first, named = next(rows, None), _named_header(file, lines, wanted)
    if named and (not first or named.line <= first.line):
        below = next((each for each in _candidates(file, lines, named.separator) if each.line > named.line), named)
        if not first or named.line < first.line or '"' in lines[named.line - 1] or below.numbers() != named.numbers():
            return None
        message = (
            "this row may be data, or a header whose names are numbers; if it is data, put a row of names above it,"
            " and if not, put its cells in quotation marks"
        )
        raise InputError(message, file, named.line)
    if not first:
        return None
    for above in _candidates(file, lines[: first.line - 1], first.separator):
        is_wide = sum(bool(each.text) for each in above.headings) > 1 and len(above.headings) == len(first.headings)
        has_unit = any(each.unit and is_unit(each.unit) for each in above.headings)
        if is_wide or has_unit or (columns.intersection(above.numbers()) and not is_marked(lines[above.line - 1])):
            message = (
                "columns go by number only in a file without a header, and this line may be one, or a row with a"
                " fault; if it is a header, give its headings under `columns`, and if it is a title, remove it"
            )
            raise InputError(message, file, above.line)
    headings = tuple(Heading.read(str(number)) for number in range(1, len(first.headings) + 1))
    return Header(first.line, first.line - 1, first.separator, headings, is_absent=True)


def has_columns(file: str, lines: Sequence[str], wanted: Collection[str]) -> bool:
    return _named_header(file, lines, wanted) is not None


def find_columns(
    file: str, lines: Sequence[str], wanted: Mapping[str, str], missing: str = ""
) -> tuple[Header, dict[str, int]]:
    """The header that has all the wanted headings, and each name's column in it. `missing` is advice on a lack."""
    names = wanted.values()
    header = _numbered_header(file, lines, names) or _named_header(file, lines, names) or likely_header(file, lines)
    columns: dict[str, int] = {}
    for name, heading in wanted.items():
        found = header.matches(heading)
        remedy = (
            missing or f"rename a column, or say which to use with `columns: {{{name}: HEADING}}` in the spec's data"
        )
        if not missing and len(header.numbers()) == len(header.headings):
            remedy = f"if the file has no header, number each column from 1, as in `columns: {{{name}: 1}}`"
        elif not header.numeric and len(lines) > MAX_TITLE_LINES:
            remedy += f" (the header must be in the first {MAX_TITLE_LINES} lines)"
        if len(found) != 1:
            cause = f"{len(found)} columns are" if found else "no column is"
            message = f"{cause} named {quoted(heading)}; the columns are {header.listing()}; {remedy}"
            raise InputError(message, file, header.line)
        if other := next((other for other, column in columns.items() if column == found[0]), None):
            message = f"{other} and {name} would both be read from {quoted(header.headings[found[0]].text)}; {remedy}"
            raise InputError(message, file, header.line)
        columns[name] = found[0]
    if header.is_absent:
        return header, columns
    if header.separator == BLANKS:
        _refuse_title(file, lines[header.line - 1], header, names)
    return _with_units(file, lines, header, columns.values()), columns

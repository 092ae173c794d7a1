"""Workbooks and Parquet files as CSV text, so that one reader and one set of refusals serve every data file.

The content decides the format, since a bundle's copy of any data file is CSV under the original's name.
"""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from envelope_cli.errors import InputError
from envelope_cli.formula.delimited.header import MAX_TITLE_LINES, Heading, is_numeric, is_unit
from envelope_cli.formula.source import MAX_FILE_BYTES, SourceFile
from envelope_cli.formula.wording import shorten
from envelope_cli.run import run_cache

MAX_CELLS = 50_000_000
UNCALCULATED = "=formula saved without its value"


def _require_size(unpacked: int, cells: int = 0) -> None:
    if unpacked > MAX_FILE_BYTES or cells > MAX_CELLS:
        limit = f"{MAX_FILE_BYTES >> 20} MiB or {MAX_CELLS:,} cells"
        raise InputError(f"unpacked, the file is larger than the limit of {limit}; keep only what is needed")


def _cell_text(cell: Any) -> str:
    """A number in its shortest digits. A percentage keeps its sign, as it may stand for either of two numbers."""
    if type(cell.value) in (int, float) and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{Decimal(repr(cell.value)).scaleb(2):f}%"
    return "" if cell.value is None else " ".join(str(cell.value).split())


def _with_shown_units(row: Sequence[Any], above: Sequence[Sequence[str]], known: set[tuple[int, str]]) -> list[str]:
    """The cells' texts. The first number in a column whose format shows a unit keeps it, unless a heading has it."""
    texts = [*map(_cell_text, row)]
    for column, cell in enumerate(row):
        if type(cell.value) in (int, float) and '"' in cell.number_format and (column, cell.number_format) not in known:
            unit = cell.number_format.split('"')[1].strip()
            headings = (text for each in above[:MAX_TITLE_LINES] for text in each[column : column + 1])
            if unit and is_unit(unit) and not any(unit in (text, Heading.read(text).unit) for text in headings):
                texts[column] += f" {unit}"
            known.add((column, cell.number_format))
    return texts


def _spread_merged(rows: list[list[str]], ranges: Iterable[tuple[Any, ...]]) -> None:
    """A merged number counts for each of its rows, and a merged text for each column that has something below it."""
    for left, top, right, bottom in ranges:
        if top >= len(rows) or left > len(rows[top - 1]):
            continue
        text = rows[top - 1][left - 1]
        if is_numeric(text):
            for row in filter(any, rows[top:bottom]):
                row[left - 1] = text
        elif bottom < len(rows):
            for column in range(left, min(right, len(rows[bottom]))):
                rows[top - 1][column] = text if rows[bottom][column] else ""


def _workbook(content: bytes) -> dict[str, str]:
    from zipfile import ZipFile

    from openpyxl import load_workbook
    from openpyxl.utils import range_boundaries

    archive = ZipFile(io.BytesIO(content))
    _require_size(sum(part.file_size for part in archive.infolist()))
    book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    # Programs that cannot calculate save no value for a formula, or 0 and a request to calculate on loading.
    blanks = (None, 0) if re.search(rb'fullCalcOnLoad="(?:1|true)"', archive.read("xl/workbook.xml")) else (None,)
    sheets, cells = {}, 0
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some writers record too few rows
        markup = archive.read(sheet._worksheet_path)  # the streaming reader leaves out which cells are merged
        has_formulas = re.search(rb"<(?:\w+:)?f[ >]", markup)
        rows: list[list[str]] = []
        unvalued, formats, width = dict[int, list[int]](), set[tuple[int, str]](), 0
        for row in sheet.iter_rows():
            if has_formulas:
                unvalued[len(rows)] = [at for at, it in enumerate(row) if it.value in blanks and it.data_type == "n"]
            rows.append(_with_shown_units(row, rows, formats))
            width = max(width, len(row))
            _require_size(0, cells + len(rows) * max(width, 1))
        cells += len(rows) * width
        if any(unvalued.values()):
            formulas = load_workbook(io.BytesIO(content), read_only=True)[sheet.title]
            formulas.reset_dimensions()
            for at, typed in enumerate(formulas.iter_rows()):
                for column in unvalued.get(at, ()):
                    rows[at][column] = UNCALCULATED if typed[column].data_type == "f" else rows[at][column]
        rows = [row + [""] * (width - len(row)) for row in rows]
        merged = re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', markup)
        ranges = [range_boundaries(each.decode()) for each in merged]
        _require_size(0, sum(min(right - left, width) + min(low - top, len(rows)) for left, top, right, low in ranges))
        _spread_merged(rows, ranges)
        if any(map(any, rows)):
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(rows)
            sheets[sheet.title] = text.getvalue()
    return sheets


def _parquet(content: bytes) -> dict[str, str]:
    import pyarrow.csv
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    _require_size(sum(group.total_byte_size for group in groups), file.metadata.num_rows * file.metadata.num_columns)
    table, text = file.read(use_threads=False), io.BytesIO()
    for at, column in enumerate(table.schema):
        if not re.match("u?int|float|double|decimal|(large_)?string$", str(column.type)):
            table = table.set_column(at, column.name, pyarrow.repeat(str(column.type), len(table)))
    pyarrow.csv.write_csv(table, text)
    return {"": text.getvalue().decode()}


class Format(NamedTuple):
    kind: str
    start: bytes  # a pattern for the file's first bytes
    read: Callable[[bytes], Mapping[str, str]] | None = None  # gives the text of each sheet
    extra: str = ""  # that installs its library


FORMATS = (
    Format("an OpenDocument file", rb"PK\x03\x04.{26}mimetype"),
    Format("an Excel workbook or another ZIP archive", rb"PK\x03\x04", _workbook, "excel"),
    Format("a Parquet file", rb"PAR1\x15", _parquet, "parquet"),
    Format("an .xls workbook, or one with a password", rb"\xd0\xcf\x11\xe0"),
    Format("a MATLAB data file", rb"MATLAB \d\.\d MAT-file"),
    Format("an HDF5 file", rb"\x89HDF"),
    Format("a NumPy array", rb"\x93NUMPY"),
    Format("a compressed file", rb"\x1f\x8b"),
    Format("a PDF document", rb"%PDF-"),
)


def sheets_of(source: SourceFile) -> Mapping[str, str]:
    """The text of each sheet that is not empty. A file that is no workbook has one."""
    found = next((each for each in FORMATS if re.match(each.start, source.content, re.DOTALL)), None)
    return _converted(source, found) if found else {"": source.text}


@run_cache(1)
def _converted(source: SourceFile, format: Format) -> Mapping[str, str]:
    problem = "save its table as CSV, .xlsx or Parquet"
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and other parts that hold no data
            if format.read:
                return format.read(source.content) or {"": ""}
    except InputError as error:
        raise InputError(error.message, source.name, 1) from None
    except ImportError:
        problem = f"to read it, run: pip install 'envcert[{format.extra}]'"
    except Exception as error:  # the libraries raise many kinds for a damaged file
        problem = f"it cannot be read ({shorten(str(error))}), so {problem}"
    raise InputError(f"this is {format.kind}; {problem}", source.name, 1)

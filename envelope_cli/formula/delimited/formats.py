"""Workbooks and Parquet files as CSV text, so that one reader and one set of refusals serve every data file.

The content decides the format, since a bundle's copy of any data file is CSV under the original's name.
"""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from envelope_cli.errors import InputError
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


def _workbook(content: bytes) -> dict[str, str]:
    from zipfile import ZipFile

    from openpyxl import load_workbook

    _require_size(sum(part.file_size for part in ZipFile(io.BytesIO(content)).infolist()))
    sheets, cells = {}, 0
    for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some writers record too few rows
        rows: list[list[str]] = []
        unvalued, width = set[int](), 0
        for row in sheet.iter_rows():
            if row and all(cell.value is None and cell.data_type == "n" for cell in row):
                unvalued.add(len(rows))
            rows.append([*map(_cell_text, row)])
            width = max(width, len(row))
            _require_size(0, cells + len(rows) * max(width, 1))
        cells += len(rows) * width
        if unvalued:  # a row of formulas that were never calculated must not pass for an empty one
            formulas = load_workbook(io.BytesIO(content), read_only=True)[sheet.title]
            formulas.reset_dimensions()
            for at, typed in enumerate(formulas.iter_rows()):
                if at in unvalued:
                    rows[at] = [UNCALCULATED * (cell.data_type == "f") for cell in typed]
        if any(map(any, rows)):
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(row + [""] * (width - len(row)) for row in rows)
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

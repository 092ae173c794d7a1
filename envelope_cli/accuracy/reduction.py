"""A data file cut down to what a check used, which is all that a bundle may show of it."""

from __future__ import annotations

import csv
import io
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from envelope_cli.formula.delimited.table import Table

BLOCK_ROWS = 1 << 16


def reduced(table: Table) -> bytes:
    """The table's columns alone, as CSV that reads back to the same headings and cells on the same lines.

    Every other line is empty, except that the first holds the table's `origin`. Reducing twice changes nothing more.
    Without a header, the columns keep their numbers, so those between them are left empty.
    """
    text = io.StringIO()
    origin = table.origin.replace(",", " and") if table.header.is_absent else table.origin  # or it may be a header
    text.write((f"# {origin}" if origin else "") + "\n" * (table.header.line - 1))
    names: list[str | None] = [*table.headings]
    if table.header.is_absent:
        numbered = {int(heading.text): name for name, heading in table.headings.items()}
        names = [numbered.get(number) for number in range(1, max(2, *numbered) + 1)]
    else:
        csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="").writerow(it.text for it in table.headings.values())
    gaps = np.diff(table.lines, prepend=table.header.line)
    for start in range(0, len(table), BLOCK_ROWS):
        rows = np.arange(start, min(start + BLOCK_ROWS, len(table)))
        columns = (map(str.strip, table.cells(name, rows)) if name else [""] * len(rows) for name in names)
        records = zip(*columns, strict=True)
        text.writelines("\n" * gap + ",".join(cells) for gap, cells in zip(gaps[rows].tolist(), records, strict=True))
    return (text.getvalue() + "\n").encode()

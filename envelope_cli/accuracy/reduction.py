"""A data file cut down to what a check used, which is all that a bundle may show of it."""

from __future__ import annotations

import csv
import io

import numpy as np

from envelope_cli.formula.delimited.table import Table

BLOCK_ROWS = 1 << 16


def reduced(table: Table) -> bytes:
    """The table's columns alone, as CSV that reads back to the same headings and cells on the same lines.

    Every other line is empty, except that the first holds the table's `origin`. Reducing twice changes nothing more.
    """
    text = io.StringIO()
    text.write((f"# {table.origin}" if table.origin else "") + "\n" * (table.header.line - 1))
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="").writerow(it.text for it in table.headings.values())
    gaps = np.diff(table.lines, prepend=table.header.line)
    for start in range(0, len(table), BLOCK_ROWS):
        rows = np.arange(start, min(start + BLOCK_ROWS, len(table)))
        records = zip(*(map(str.strip, table.cells(name, rows)) for name in table.headings), strict=True)
        text.writelines("\n" * gap + ",".join(cells) for gap, cells in zip(gaps[rows].tolist(), records, strict=True))
    return (text.getvalue() + "\n").encode()

"""Refusals of tables that read without a fault, but may not mean what they seem to."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from envelope_cli.errors import InputError
from envelope_cli.formula.delimited.header import quoted, split
from envelope_cli.guards import refuse

if TYPE_CHECKING:
    from envelope_cli.formula.delimited.table import Table

BLOCK_ROWS = 4096
MAX_SUMMARY_ROWS = 12

_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*")
_SUMMARY = re.compile(r"(?:grand )?totals?|sum|mean|average|avg\.?", re.IGNORECASE)
_STATISTIC = re.compile(r"min(?:imum)?|max(?:imum)?|median|count|sd|st\.? ?dev\.?|std\.?(?: ?dev\.?)?", re.IGNORECASE)


def refuse_summary(table: Table, lines: Sequence[str]) -> None:
    """A spreadsheet's last rows may hold totals or means, which would pass for measurements."""
    summary = None
    for place in reversed(table.lines[-MAX_SUMMARY_ROWS - 1 :].tolist()):
        cells = []
        with suppress(csv.Error):
            cells = [cell.rstrip(":") for cell in split(lines[place - 1], table.header.separator)]
        if label := next(filter(_SUMMARY.fullmatch, cells), None):
            summary = place, label
        elif not any(map(_STATISTIC.fullmatch, cells)):
            if summary:
                message = (
                    f"this row, {quoted(summary[1])}, looks like a summary of those above; if it is, remove it and"
                    " the rows below it, and if they are measurements, give them other labels"
                )
                refuse(
                    InputError(message, table.file, summary[0]),
                    reading=f"the last rows of {table.file} are measurements",
                )
            return


def refuse_thousands(table: Table, decimal_comma: bool) -> None:
    """If every mark in the columns could separate thousands, as in 1,200, only a convention makes it a decimal mark.

    Commas between the cells go with a decimal point, and semicolons with a decimal comma. With other separators a
    point is decimal too, unless 1.200 stands beside 950, as a column of decimals would have 1.2 or 950.000.
    """
    separator = table.header.separator
    if separator == (";" if decimal_comma else ","):
        return
    usual = not decimal_comma and separator != ";"
    suspects = []
    for name in table.headings:
        suspect, bare = None, False
        for row, cell in _cells(table, name):
            if "." not in cell:
                bare = True
            elif not _GROUPED.fullmatch(cell):
                return
            elif not suspect and (not usual or cell.rstrip().endswith("0")):
                suspect = row, cell.strip(), table.headings[name].text
        if suspect and (bare or not usual):
            suspects.append(suspect)
    if suspects:
        row, cell, heading = min(suspects)
        message = (
            f"{quoted(cell.replace('.', ',') if decimal_comma else cell)} in column {quoted(heading)} may be"
            f" {float(cell):g} or {cell.replace('.', '')}, as its mark may be for decimals or thousands; for decimals,"
            " save the file with decimal points and commas between the cells, and for thousands, without that mark"
        )
        refuse(
            InputError(message, table.file, int(table.lines[row])),
            reading=f"no mark in {table.file} separates thousands",
        )


def _cells(table: Table, name: str) -> Iterator[tuple[int, str]]:
    for start in range(0, len(table), BLOCK_ROWS):
        yield from enumerate(table.cells(name, np.arange(start, min(start + BLOCK_ROWS, len(table)))), start)

"""The table of equations that PySR and SymbolicRegression.jl both write, and which of the two wrote it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import islice

from envelope_cli.errors import InputError
from envelope_cli.formula.delimited.header import MAX_TITLE_LINES
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.dialects import DIALECTS, Dialect
from envelope_cli.formula.text.tokens import NAME
from envelope_cli.formula.wording import listing

PYSR, JULIA = DIALECTS["pysr"], DIALECTS["julia"]


def read_equations(source: SourceFile, most: int) -> dict[int, str]:
    """At most `most` equations, by line. The losses are ignored: every candidate is measured on the spec's data."""
    for separator in ",|;\t":
        rows = csv.reader(io.StringIO(source.text), delimiter=separator, skipinitialspace=True)
        try:
            headings = ([cell.strip().lower() for cell in row] for row in islice(rows, MAX_TITLE_LINES))
            if not (header := next((row for row in headings if "equation" in row), None)):
                continue
            column = header.index("equation")
            # Older releases do not quote an equation, which stands last and may hold the separator.
            end = None if column == len(header) - 1 else column + 1
            filled = islice(filter(any, rows), most)
            found = [(rows.line_num, separator.join(row[column:end]).strip(separator)) for row in filled]
        except csv.Error as error:
            raise InputError(f"cannot read line {rows.line_num} ({error}); save that equation as a file") from None
        if found:
            return {line: " ".join(equation.split()) for line, equation in found}
    raise InputError("found no rows under a column Equation; a .csv candidate is PySR's hall_of_fame.csv")


def producer(file: str, equations: Mapping[int, str], inputs: Sequence[str], declared: Dialect) -> Dialect:
    """The dialect of a whole table. PySR counts variables from x0 and Julia from x1, and nothing else tells them apart.

    Raises InputError unless the table or the user settles the numbering.
    """
    numbers, lines = {}, {}  # of each numbered variable: its number, and where it first stands
    for line, equation in equations.items():
        for name in re.findall(NAME, equation):
            if name not in numbers and (number := PYSR.position(name)) is not None:
                numbers[name], lines[name] = number, line
    if not numbers:
        return declared if declared is JULIA else PYSR
    lowest, highest = (extreme(numbers, key=numbers.__getitem__) for extreme in (min, max))
    by_name = numbers.keys() <= {*inputs}
    if declared is JULIA:
        if numbers[lowest] == 0 and not by_name:
            message = f"{lowest} is PySR's, since SymbolicRegression.jl counts from x1; pass --dialect pysr"
            raise InputError(message, file, lines[lowest])
        return JULIA
    exceeds = numbers[highest] >= len(inputs)
    if by_name and exceeds and all(inputs[number - 1 : number] == [name] for name, number in numbers.items()):
        return JULIA
    if numbers[lowest] == 0 or (by_name and all(inputs[at : at + 1] == [name] for name, at in numbers.items())):
        return PYSR
    if declared is PYSR and not exceeds:
        return PYSR
    readings = (
        f"{inputs[at] if (at := numbers[lowest] - dialect.first) < len(inputs) else 'no input'} if {program} wrote it"
        for dialect, program in ((PYSR, "PySR"), (JULIA, "SymbolicRegression.jl"))
    )
    remedy = "pass --dialect pysr or --dialect julia"
    if exceeds:
        remedy = f"pass --dialect julia for the second; for PySR the spec lacks an input, since {highest} occurs"
    raise InputError(f"in this table, {lowest} is {listing(readings, 'but')}; {remedy}", file, lines[lowest])

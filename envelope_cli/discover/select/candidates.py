"""Candidate models: files, folders of them, and the rows of PySR's hall of fame."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from envelope_cli.accuracy.header import MAX_TITLE_LINES
from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import FilePath, Subject
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.builtins import builtin_name
from envelope_cli.formula.text.dialects import find_dialect
from envelope_cli.formula.text.parser import parse_statements
from envelope_cli.formula.text.syntax import Passage
from envelope_cli.text import one_line

MAX_CANDIDATES = 10_000
IN_A_FOLDER = ("*.txt", "*.onnx", "hall_of_fame*.csv")


@dataclass(frozen=True)
class Candidate:
    source: str  # its name in the table: "seed4.txt", or "hall_of_fame.csv:7"
    file: SourceFile
    dialect: str | None = None
    problem: str = ""  # why it could not be read
    is_row: bool = False  # of a table


def read_candidates(paths: Iterable[FilePath], dialect: str | None, helpers: Sequence[str]) -> list[Candidate]:
    """`dialect` is that of the model files, and `helpers` define the custom operators in PySR's tables."""
    find_dialect(dialect)
    definitions = dict(map(_definition, helpers))
    files = list(dict.fromkeys(file for path in paths for file in _files(Path(path))))
    names = [file.name for file in files]
    distinct = len(set(names)) == len(names)
    candidates: list[Candidate] = []
    for file in files:
        label = file.name if distinct else str(file)
        try:
            source = SourceFile.read(file)
            is_table = ".csv" in (suffix.lower() for suffix in file.suffixes)
            candidates += (
                list(_hall_of_fame(label, source, definitions)) if is_table else [Candidate(label, source, dialect)]
            )
        except InputError as error:
            candidates.append(Candidate(label, SourceFile(label, b""), problem=error.message))
        if len(candidates) > MAX_CANDIDATES:
            raise InputError(f"there are more than the limit of {MAX_CANDIDATES:,} candidates; pass fewer", str(file))
    return candidates


def _definition(text: str) -> tuple[str, str]:
    try:
        statements = parse_statements(Passage(text, "--helper"), find_dialect("pysr"))
    except InputError as error:
        raise InputError(error.message, "--helper") from None
    if len(statements) != 1 or not statements[0].parameters:
        raise InputError("write it as one function, such as 'soft(x) = log(1 + exp(x))'", "--helper")
    return statements[0].name, text


def _called(text: str) -> list[str]:
    return re.findall(r"(?<![\w.])([\w.]+)\s*\(", text)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(file for pattern in IN_A_FOLDER for file in path.glob(pattern) if not file.name.startswith("."))
    if not found:
        raise InputError(f"this folder has no candidates ({', '.join(IN_A_FOLDER)}); name the files", str(path))
    return found


def _hall_of_fame(label: str, source: SourceFile, definitions: Mapping[str, str]) -> Iterator[Candidate]:
    """Its losses are ignored: every candidate is measured on the spec's own data."""
    for separator in ",|;\t":
        rows = csv.reader(io.StringIO(source.text), delimiter=separator, skipinitialspace=True)
        try:
            headings = ([cell.strip().lower() for cell in row] for row in islice(rows, MAX_TITLE_LINES))
            if not (header := next((row for row in headings if "equation" in row), None)):
                continue
            column = header.index("equation")
            # Older releases do not quote an equation, which stands last and may hold the separator.
            end = None if column == len(header) - 1 else column + 1
            filled = islice(filter(any, rows), MAX_CANDIDATES + 1)
            found = [(rows.line_num, separator.join(row[column:end]).strip(separator)) for row in filled]
        except csv.Error as error:
            raise InputError(f"cannot read line {rows.line_num} ({error}); save that equation as a file") from None
        for line, equation in found:
            text = " ".join(equation.split())
            for name, definition in reversed([*definitions.items()]):
                text = f"{definition}\n{text}" if name in _called(text) else text
            file = SourceFile(f"{Path(label).stem}-{line}.txt", text.encode())
            yield Candidate(f"{label}:{line}", file, "pysr", is_row=True)
        if found:
            return
    raise InputError("found no rows under a column Equation; a .csv candidate is PySR's hall_of_fame.csv")


def without_dialect(subject: Subject, origin: str) -> SourceFile:
    """The same formula in a file that needs no `--dialect`: in the inputs' names, with the producer's functions."""
    model, dialect = subject.model, find_dialect(subject.dialect)
    text = "\n".join(model.lines)
    statements = parse_statements(Passage(text, origin), dialect)
    edits = []
    for statement in statements:
        for tree in (*statement.body.walk(), *(statement.head.args if statement.head else ())):
            if tree.kind == "number" or (tree.kind == "name" and tree.name in model.variables):
                old = tree.name
                new = old.replace("f", "e") if tree.kind == "number" else model.variables[old]
                edits.append((text.index(old, tree.start), len(old), new))
    pieces, done = [], 0
    for start, length, new in sorted(edits):
        pieces += [text[done:start], new]
        done = start + length
    helpers = [*(f"{name}(a, b) = a {sign} b" for name, sign in dialect.operators.items()), *dialect.helpers]
    called = set(map(builtin_name, _called(text))) - {statement.name for statement in statements}
    lines = [
        f"# {one_line(origin)}, rewritten from the dialect {dialect.name}.",
        *(f"# {variable} is {name}." for variable, name in model.variables.items()),
        *(f"# {one_line(warning)}" for warning in model.warnings),
        *(helper for helper in helpers if helper.partition("(")[0] in called),
        "".join(pieces) + text[done:],
    ]
    return SourceFile(subject.source.name, "\n".join([*lines, ""]).encode())

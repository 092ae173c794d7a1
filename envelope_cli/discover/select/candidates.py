"""Candidate models: files, folders of them, and the rows of a hall of fame."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from envelope_cli.discover.select.hall_of_fame import producer, read_equations
from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import FilePath, Subject
from envelope_cli.formula.readers import reader_of
from envelope_cli.formula.readers.c import read_c
from envelope_cli.formula.readers.table import read_table
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.builtins import builtin_name
from envelope_cli.formula.text.dialects import find_dialect
from envelope_cli.formula.text.parser import parse_statements
from envelope_cli.formula.text.syntax import Passage
from envelope_cli.records import record
from envelope_cli.text import one_line

MAX_CANDIDATES = 10_000
IN_A_FOLDER = ("*.txt", "*.onnx", "hall_of_fame*.csv")


@record
class Candidate:
    source: str  # its name in the table: "seed4.txt", or "hall_of_fame.csv:7"
    file: SourceFile
    dialect: str | None = None
    problem: str = ""  # why it could not be read
    is_row: bool = False  # of a hall of fame
    interpolation: str | None = None
    function: str | None = None


def read_candidates(
    paths: Iterable[FilePath],
    inputs: Sequence[str],
    dialect: str | None,
    helpers: Sequence[str],
    interpolation: str | None = None,
    function: str | None = None,
) -> list[Candidate]:
    """`dialect` is that of the formulas and, if it can be, of the halls of fame, whose operators `helpers` define."""
    declared = find_dialect(dialect)
    definitions = dict(map(_definition, helpers))
    files = list(dict.fromkeys(file for path in paths for file in _files(Path(path))))
    names = [file.name for file in files]
    distinct = len(set(names)) == len(names)
    candidates: list[Candidate] = []
    for file in files:
        label = file.name if distinct else str(file)
        try:
            source = SourceFile.read(file)
            is_hall = _is_hall_of_fame(source)
            equations = read_equations(source, MAX_CANDIDATES + 1) if is_hall else {}
        except InputError as error:
            candidates.append(Candidate(label, SourceFile(label, b""), problem=error.message))
        else:
            if is_hall:
                candidates += _rows(
                    label, equations, definitions, producer(str(file), equations, inputs, declared).name
                )
            elif reader_of(source.name) is read_table:
                candidates.append(Candidate(label, source, interpolation=interpolation))
            elif reader_of(source.name) is read_c or file.suffix.lower() == ".py":
                candidates.append(Candidate(label, source, function=function))
            else:
                candidates.append(Candidate(label, source, dialect))
        if len(candidates) > MAX_CANDIDATES:
            raise InputError(f"there are more than the limit of {MAX_CANDIDATES:,} candidates; pass fewer", str(file))
    return candidates


def _is_hall_of_fame(source: SourceFile) -> bool:
    """Any other CSV file is a lookup table."""
    name = Path(source.name).name.lower()
    return ".csv" in Path(name).suffixes and bool("hall_of_fame" in name or re.match("(?i).*equation", source.text))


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


def _rows(
    label: str, equations: Mapping[int, str], definitions: Mapping[str, str], dialect: str
) -> Iterator[Candidate]:
    for line, text in equations.items():
        for name, definition in reversed([*definitions.items()]):
            text = f"{definition}\n{text}" if name in _called(text) else text
        file = SourceFile(f"{Path(label).stem}-{line}.txt", text.encode())
        yield Candidate(f"{label}:{line}", file, dialect, is_row=True)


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
    return SourceFile(subject.names.typed[subject.source.name], "\n".join([*lines, ""]).encode())

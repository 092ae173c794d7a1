"""Reading a file as a model. Each kind of file has one reader, which its suffix chooses."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath
from typing import TypeAlias

from envelope_cli.errors import InputError
from envelope_cli.formula.model import Model, ModelRequest
from envelope_cli.formula.notations.other_files import refuse_other_file
from envelope_cli.formula.readers.c import read_c
from envelope_cli.formula.readers.network import read_network
from envelope_cli.formula.readers.saved_models import IS_A_FORMULA, refuse_saved_model
from envelope_cli.formula.readers.table import read_table
from envelope_cli.formula.readers.text import read_text
from envelope_cli.formula.source import SourceFile
from envelope_cli.guards import read_with_doubts, refuse

Reader: TypeAlias = Callable[[SourceFile, ModelRequest], Model]
READERS: dict[str, Reader] = {
    ".onnx": read_network,
    ".c": read_c,
    ".h": read_c,
    ".csv": read_table,
    ".tsv": read_table,
}
_OPTIONS: dict[Reader, tuple[str, ...]] = {
    read_text: ("dialect", "function"),
    read_c: ("function",),
    read_table: ("interpolation",),
}


def reader_of(file: str) -> Reader:
    """A file with any other suffix is a formula."""
    return READERS.get(PurePath(file).suffix.lower(), read_text)


def options_of(file: str) -> tuple[str, ...]:
    """The options of a ModelRequest that bear on a file of this kind."""
    return _OPTIONS.get(reader_of(file), ())


def read_model(source: SourceFile, request: ModelRequest) -> Model:
    refuse_saved_model(source)
    reader = reader_of(source.name)
    if request.interpolation and "interpolation" not in options_of(source.name):
        raise InputError("only a table in a .csv file has an interpolation; leave it out", source.name, 1)
    if request.function and "function" not in options_of(source.name):
        raise InputError("only C and Python have functions to choose from; leave it out", source.name, 1)
    try:
        return reader(source, request)
    except InputError as error:
        # A network, a table or a function has the parameters as its last inputs, or not at all.
        if request.parameters and reader is not read_text:
            with suppress(InputError):
                return reader(source, replace(request, inputs={**request.inputs, **request.parameters}))
        if reader in (read_text, read_network) or not _may_be_formula(source, request):
            raise
        misnamed = InputError(
            f"{error.message}; or if this is a formula, end its name with .txt", error.file, error.line
        )
    refuse(misnamed, reading=IS_A_FORMULA)
    return read_text(source, request)


def _may_be_formula(source: SourceFile, request: ModelRequest) -> bool:
    try:
        refuse_other_file(source)  # far quicker than reading a large table as text
        read_with_doubts(lambda: read_text(source, request))
    except InputError:
        return False
    return True

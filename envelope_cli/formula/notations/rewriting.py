"""Which notation a formula file is in."""

from __future__ import annotations

import re

from envelope_cli.errors import InputError
from envelope_cli.formula.limits import MAX_MODEL_BYTES
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.notations.plain import Rewritten, assigned_in
from envelope_cli.formula.notations.python_library import SYMPY_CALLS
from envelope_cli.formula.notations.spellings import respelt
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.dialects import EXCEL, find_dialect
from envelope_cli.formula.text.syntax import Passage
from envelope_cli.guards import refuse

_PYTHON = re.compile(
    r"^[^\S\n]*(?:def\s+\w+\s*\(|import [A-Za-z]|from [\w.]+ import )|\blambda +\w[\w, =.]*:|[\w)] if .+ else\b", re.M
)


def is_python(source: SourceFile) -> bool:
    text = re.sub(r"(?m)#.*|(?:^|;)[ \t]*(?:%|!|//).*", "", source.text)
    if source.name.lower().endswith(".py") or _PYTHON.search(text):
        return True
    sympy_calls = set(re.findall(rf"\b({'|'.join(SYMPY_CALLS)})\(", text))
    return bool(sympy_calls and sympy_calls - assigned_in(text))


def as_plain_text(source: SourceFile, request: ModelRequest) -> Rewritten:
    """A producer's dialect needs no rewriting, as it has the one grammar."""
    source.limit_size(MAX_MODEL_BYTES)
    if re.match("Complexity[,|]", source.text):
        raise InputError("this is a hall of fame, a table of several models; pass it to envcert select", source.name, 1)
    dialect = find_dialect(request.dialect)
    if not dialect.name and is_python(source):
        from envelope_cli.formula.notations.python import from_python

        try:
            return from_python(source, request)
        except InputError as error:
            refuse(error, reading="the file is a plain formula, and no Python")
    if request.function:
        raise InputError("only C and Python have functions to choose from; leave it out", source.name, 1)
    if dialect is EXCEL:
        from envelope_cli.formula.notations.excel import from_excel

        return from_excel(source, request)
    if dialect.name:
        return Rewritten(Passage(re.sub("#.*", "", source.text), source.name))
    return respelt(source, [*request.inputs, *request.parameters], request.outputs)

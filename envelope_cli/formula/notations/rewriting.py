"""Which notation a formula file is in."""

from __future__ import annotations

import re

from envelope_cli.errors import InputError
from envelope_cli.formula.limits import MAX_MODEL_BYTES
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.notations.plain import Rewritten
from envelope_cli.formula.notations.python import from_python, is_python
from envelope_cli.formula.notations.spellings import respelt
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.dialects import EXCEL, find_dialect
from envelope_cli.formula.text.syntax import Passage


def as_plain_text(source: SourceFile, request: ModelRequest) -> Rewritten:
    """A producer's dialect needs no rewriting, as it has the one grammar."""
    source.limit_size(MAX_MODEL_BYTES)
    if re.match("Complexity[,|]", source.text):
        raise InputError("this is a hall of fame, a table of several models; pass it to envcert select", source.name, 1)
    dialect = find_dialect(request.dialect)
    if not dialect.name and is_python(source):
        return from_python(source, request)
    if request.function:
        raise InputError("only C and Python have functions to choose from; leave it out", source.name, 1)
    if dialect is EXCEL:
        from envelope_cli.formula.notations.excel import from_excel

        return from_excel(source, request)
    if dialect.name:
        return Rewritten(Passage(re.sub("#.*", "", source.text), source.name))
    return respelt(source, [*request.inputs, *request.parameters], request.outputs)

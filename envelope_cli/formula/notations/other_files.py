"""Files that are given as a formula, but are of another kind."""

from __future__ import annotations

import re

from envelope_cli.errors import InputError
from envelope_cli.formula.source import SourceFile

_COPY = "copy the formula into a text file"
_LINES = "keep only its assignments, with where(condition, a, b) for each if"
# Each has a pattern for the file's bytes, and is looked for only once the file has failed to read as a formula.
KINDS = (
    (rb"\APK\x03\x04(?s:.*)word/", f"a Word document; {_COPY}"),
    (rb"\APK\x03\x04(?s:.*)xl/", f"a workbook; {_COPY} and pass --dialect excel, or save a table as .csv"),
    (rb"\APK\x03\x04|\A\x1f\x8b", "an archive; unpack the model"),
    (rb"\A\xd0\xcf\x11\xe0", f"an Office document; {_COPY}"),
    (rb"\A%PDF-", f"a PDF document; {_COPY}"),
    (rb"\A\{\\rtf", "rich text; save it as plain text"),
    (rb"\A\x89PNG|\A\xff\xd8\xff", "a picture; type the formula into a text file"),
    (rb"\APAR1", "a Parquet file; name data in the spec, or save a lookup table as .csv"),
    (rb"\AMATLAB \d", "a MATLAB data file; export the model as a formula, a .csv table or ONNX"),
    (rb"\A\x08[\x03-\x0f]\x12", "an ONNX model; end its name with .onnx"),
    (rb'\A\s*\{\s*"cells"', "a notebook; save the model's function in a .py file"),
    (rb'\A\s*(?:\[\s*)?\{\s*"', "JSON; export the model as a formula, a .csv table or ONNX"),
    (rb"\A\s*<[?!A-Za-z]", "XML or HTML; export the model as a formula, a .csv table or ONNX"),
    (rb"^envcert *:", "a spec; name the spec first, and then the model"),
    (rb"^#include\b|^(?:static |inline )*(?:double|float|void|int) +\w+ *\(", "C; end its name with .c"),
    (rb"(?i:^ *end +(?:function|subroutine|program|module|if|do)\b|^ *implicit none)", f"a Fortran program; {_LINES}"),
    (rb"^[ \t]*(?:if|for|while|switch)\b(?s:.*)^[ \t]*end\b", f"a MATLAB program; {_LINES}"),
    (rb"<- *function\b", f"an R function; {_LINES}"),
    (rb"\\(?:frac|cdot|left|sqrt|begin)\b", "LaTeX; write it as plain text, as in (a)/(b) for \\frac{a}{b}"),
    (rb"(?:^[ \t]*[-+.\d][-+.\deE]*(?:[,;\t ]+[-+]?[.\d][-+.\deE]*)+\r?$\n?){2}",
     "a table of numbers; end its name with .csv if it is the model, or else name it under data in the spec"),
)  # fmt: skip


def refuse_other_file(source: SourceFile) -> None:
    start = source.content[:4096].removeprefix(b"\xef\xbb\xbf")
    for pattern, kind in KINDS:
        if re.search(pattern, start, re.MULTILINE):
            raise InputError(f"this is {kind}", source.name, 1) from None

"""Run the search and the kernel in process, on a spec given as Python data."""

import json

from envelope_cli.evidence.subject import Mention, Study
from envelope_cli.formula.source import SourceFile
from envelope_cli.kernel.checker import replay
from envelope_cli.search.certify import certify


def subject(model, inputs, clauses, rows=None, named=None, **sections):
    """`model` is a formula, or the bytes of an ONNX file. `rows` is the text of a CSV file.

    `named` has the text of each other file that the spec names.
    """
    spec = {
        "envcert": 1,
        "inputs": inputs,
        "clauses": clauses,
        **sections,
        **({"data": {"file": "rows.csv", "outside": "skip"}} if rows else {}),
    }
    data = [SourceFile("rows.csv", rows.encode())] if rows else []
    source = SourceFile("spec.yaml", json.dumps(spec).encode())
    files = named and {Mention.of(source, name): SourceFile(name, text.encode()) for name, text in named.items()}
    study = Study(source, data, named_files=files)
    file = SourceFile("model.txt", model.encode()) if isinstance(model, str) else SourceFile("model.onnx", model)
    return study.subject(file)


def search(case, effort=1.0):
    return certify(case.envelope, case.samples, effort=effort)


def check(case, certificates, arithmetic="binary64"):
    return replay(case.envelope, case.samples, certificates, arithmetic=arithmetic)

import pytest

from envelope_cli.evidence.judgement import accuracy_of
from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile


@pytest.fixture(scope="session")
def subject():
    """Bind a model to data files d0.csv, d1.csv, ..., given as text or bytes. Keywords are the spec's entries."""

    def build(model, *files, **entries):
        spec = {"envcert": 1, "inputs": "{x: [0, 10]}", "data": "d0.csv", "accuracy": "{rmse: 1}", **entries}
        text = "".join(f"{key}: {value}\n" for key, value in spec.items() if value)
        data = [SourceFile(f"d{at}.csv", it if isinstance(it, bytes) else it.encode()) for at, it in enumerate(files)]
        return Study(SourceFile("spec.yaml", text.encode()), data).subject(SourceFile("model.txt", model.encode()))

    return build


@pytest.fixture(scope="session")
def accuracy(subject):
    """The first data set's accuracy."""

    def first(*arguments, **entries):
        return accuracy_of(subject(*arguments, **entries))[0]

    return first

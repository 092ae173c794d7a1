"""The candidates that `select` is given, each a path or an object."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from envelope_cli.discover.select.candidates import Candidate, read_candidates
from envelope_cli.errors import InputError, MissingExtra
from envelope_cli.evidence.subject import Study, portable
from envelope_cli.formula.source import SourceFile
from envelope_cli.objects.arguments import confirm
from envelope_cli.objects.models import as_path, file_name, suffix_of, written_model


def candidates_of(
    given: Any,
    study: Study,
    dialect: str | None,
    helpers: Sequence[str],
    interpolation: str | None,
    function: str | None,
) -> list[Candidate]:
    """One candidate, a list, or a dict that names objects. In a list, an object is named by its place."""
    if isinstance(given, Mapping):
        if given.keys() & study.spec.outputs or any(as_path(each) for each in given.values()):
            raise InputError("a dict of candidates names objects; put paths, or a dict of outputs, in a list")
        models, names = list(given.values()), [portable(str(key)) + suffix_of(each) for key, each in given.items()]
        if len(set(names)) < len(names):
            raise InputError("two candidates would have the same file name; tell them apart by letters or digits")
    else:
        is_many = isinstance(given, list | tuple | set | Iterator)
        models = list(given) if is_many else [given]
        names = [f"{number}-{file_name(each)}" for number, each in enumerate(models, 1)]
    paths = [as_path(each) for each in models]
    inputs = list(study.spec.input_units)
    found = read_candidates(
        [each for each in paths if each is not None], inputs, dialect, helpers, interpolation, function
    )
    objects = ((model, name) for model, name, path in zip(models, names, paths, strict=True) if path is None)
    return found + [_candidate(model, name, study, dialect) for model, name in objects]


def _candidate(model: Any, name: str, study: Study, dialect: str | None) -> Candidate:
    try:
        written = written_model(model, replace(study.spec.request, dialect=dialect), study.spec.data, name)
        subject = None
        with suppress(InputError):  # the contest reads it again, and tells the spec's faults from the model's
            subject = written.guard and study.subject(written.source, dialect)
        if subject:
            confirm(model, written, subject)
    except MissingExtra:
        raise
    except InputError as error:
        return Candidate(name, SourceFile(name, b""), problem=error.message)
    return Candidate(name, written.source, dialect)

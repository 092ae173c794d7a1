"""The spec, data and model that the Python interface is given, each a path or an object."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from typing import Any, TypeAlias

from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import FilePath, Study, Subject
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from envelope_cli.objects.models import WrittenModel, is_estimator, written_model
from envelope_cli.objects.specs import SPEC_FILE, WrittenSpec, written_spec
from envelope_cli.spec.reader import read_spec

SpecLike: TypeAlias = FilePath | Mapping[str, Any]  # a text of several lines is YAML
ModelLike: TypeAlias = Any  # a path, formula text, sympy, an onnx.ModelProto, an estimator or a SourceFile
DataLike: TypeAlias = Any  # a path, a data frame or a dict of columns, or a list of these


def data_file(data: DataLike, name: str = "frame.csv") -> SourceFile:
    if isinstance(data, str | PathLike):
        return SourceFile.read(data)
    from envelope_cli.objects.frames import frame_file

    return frame_file(data, name)


def study_of(spec: SpecLike, data: DataLike = ()) -> Study:
    """`data` replaces the spec's own. The paths in a spec that is no file are relative to the working folder."""
    if isinstance(spec, Mapping):
        written = written_spec(spec)
    elif isinstance(spec, str) and "\n" in spec.strip():
        written = WrittenSpec(SourceFile(SPEC_FILE, spec.encode(errors="replace")), {})
    elif isinstance(spec, str | PathLike):
        written = WrittenSpec(SourceFile.read(spec), {})
    else:
        raise InputError(f"a spec is a path, a dict or YAML text, not {type(spec).__name__}; the spec comes first")
    given = data if isinstance(data, list | tuple) else [] if data is None else [data]
    files = [data_file(each) for each in given]
    with _quoting_lines(spec, written.source):
        attached = _attached(written, with_data=not files) if written.attached else {}
        return Study(written.source, files or None, replaces_data=bool(files), attached=attached)


def _attached(written: WrittenSpec, *, with_data: bool) -> dict[str, SourceFile]:
    spec, files = read_spec(written.source), {}
    for entry in spec.data if with_data else ():
        if entry.file in written.attached:
            files[entry.file] = data_file(written.attached[entry.file], entry.file)
    for reference in spec.references:
        if (name := reference.file.text) in written.attached:
            request = reference.request
            model = written_model(written.attached[name], request, spec.data, name)
            if model.guard:
                used = {output: request.outputs[output] for output in reference.used}
                if used and isinstance(written.attached[name], Mapping):
                    request = replace(request, outputs=used)
                model.confirm(read_model(model.source, request), reference.inputs or spec.inputs)
            files[name] = model.source
    return files


def read_arguments(
    spec: SpecLike,
    model: ModelLike,
    data: DataLike = (),
    dialect: str | None = None,
    interpolation: str | None = None,
    function: str | None = None,
) -> tuple[Subject, SourceFile]:
    """The model bound to the spec, and its file under the name that messages use."""
    study = study_of(spec, data)
    written = written_model(model, replace(study.spec.request, dialect=dialect), study.spec.data)
    with _quoting_lines(spec, study.source):
        subject = study.subject(written.source, dialect, interpolation, function)
    confirm(model, written, subject)
    return subject, written.source


def confirm(model: ModelLike, written: WrittenModel, subject: Subject) -> None:
    """Refuse a subject that may not be what the object means."""
    written.confirm(subject.model, subject.envelope.variables)
    if is_estimator(model):
        from envelope_cli.objects.estimators.misreadings import require_likely_reading

        require_likely_reading(model, subject)


def require_known_rounding(model: ModelLike, subject: Subject) -> None:
    """A claim about code would be about the ONNX that an estimator became, which is not how it computes."""
    if is_estimator(model) and (entry := subject.study.spec.sections.get("implementation")):
        raise entry.error(
            "envcert cannot tell how an estimator's predict rounds; leave implementation out, or use export, or check"
            " the ONNX or C that ships"
        )


@contextmanager
def _quoting_lines(spec: SpecLike, source: SourceFile) -> Iterator[None]:
    """The user cannot open the YAML that a dict became, so a mistake in it quotes its line."""
    try:
        yield
    except InputError as error:
        if isinstance(spec, Mapping) and error.file == source.name and error.line:
            line = source.text.split("\n")[error.line - 1].strip()
            message = f"{error.message}\nThe dict was written as YAML, where that line is: {line[:200]}"
            raise InputError(message, error.file, error.line) from None
        raise

"""A model in any of the forms that Python callers have it, as a model file."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any, TypeAlias

from envelope_cli.errors import InputError
from envelope_cli.exact.balls import approximate
from envelope_cli.formula.model import Model, ModelRequest
from envelope_cli.formula.source import SourceFile
from envelope_cli.objects import is_instance
from envelope_cli.records import record
from envelope_cli.spec.envelope import DataSource, Input

Ranges: TypeAlias = Mapping[str, tuple[float, float]]

_SUFFIX = re.compile(r"(?<!\bnp)(?<!\bnumpy)(?<!\bmath)\.(?![eEfdD][-+]?\d+\s*$)[A-Za-z]\w*\s*$")
_OPERATOR = re.compile(r"[*^+(<>×·÷−²³√]| [-/=] ")


def as_path(value: object, *, may_be_formula: bool = True) -> str | None:
    """The path, if this is one. A text is one unless it is unlike any path, so that no mistyped path is a formula."""
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if not isinstance(value, str):
        return None
    is_formula = "\n" in value.strip() or (_OPERATOR.search(value) and not _SUFFIX.search(value))
    return None if may_be_formula and is_formula and not os.path.lexists(value) else value


def suffix_of(model: object) -> str:
    if isinstance(model, SourceFile):
        return PurePath(model.name).suffix
    return ".onnx" if is_instance(model, "onnx", "ModelProto") or is_estimator(model) else ".txt"


def file_name(model: object) -> str:
    return (type(model).__name__ if is_estimator(model) else "model") + suffix_of(model)


def is_estimator(model: object) -> bool:
    return is_instance(model, "sklearn.base", "BaseEstimator")


def ranges_of(inputs: Sequence[Input]) -> Ranges:
    return {each.name: (approximate(each.range[0]), approximate(each.range[1])) for each in inputs}


@record
class WrittenModel:
    source: SourceFile
    # Raises InputError if the model as it was read may not be what the object means over these ranges.
    guard: Callable[[Model, Ranges], None] | None = None

    def confirm(self, model: Model, inputs: Sequence[Input]) -> None:
        if self.guard:
            with _about(self.source.name):
                self.guard(model, ranges_of(inputs))


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(error.message, name) from None


def written_model(
    model: Any, request: ModelRequest | None, data: Sequence[DataSource] = (), name: str = ""
) -> WrittenModel:
    """`data` may give the inputs other headings, by which an estimator may know them. Only `init` has no request."""
    if isinstance(model, SourceFile):
        return WrittenModel(SourceFile(name or model.name, model.content))
    if (path := as_path(model)) is not None:
        return WrittenModel(_read(path, is_text=isinstance(model, str)))
    name = name or file_name(model)
    if isinstance(model, str):
        return WrittenModel(SourceFile(name, model.encode(errors="replace")))
    if is_instance(model, "onnx", "ModelProto"):
        return WrittenModel(SourceFile(name, model.SerializeToString(deterministic=True)))
    with _about(name):
        if is_estimator(model):
            from envelope_cli.objects.estimators.conversion import convert

            converted = convert(model, request, data)
            return WrittenModel(SourceFile(name, converted.content), converted.require_agreement)
        if is_instance(model, "sympy", "Basic") or (isinstance(model, Mapping) and model):
            from envelope_cli.objects.symbolic import formula_of

            formula = formula_of(model, request)
            return WrittenModel(SourceFile(name, formula.text.encode()), formula.require_assumptions)
    raise InputError(
        "a model is a path, formula text, a sympy expression, an onnx.ModelProto or a fitted scikit-learn regressor,"
        f" not {type(model).__name__}; pass a function's source as text, and export a network to ONNX"
    )


def _read(path: str, *, is_text: bool) -> SourceFile:
    try:
        return SourceFile.read(path)
    except InputError as error:
        if is_text and not _SUFFIX.search(path) and not os.path.lexists(path):
            hint = ", or if it is a formula, write it with spaces, as in 'f = x / 2'"
            raise InputError(error.message + hint, error.file) from None
        raise

"""A data frame, or a dict of columns, as CSV text. Its first row is line 2."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from envelope_cli.errors import InputError
from envelope_cli.formula.delimited.header import is_numeric, quoted
from envelope_cli.formula.source import MAX_FILE_BYTES, SourceFile
from envelope_cli.objects import is_instance


def is_frame(value: object) -> bool:
    if isinstance(value, Mapping):
        return bool(value) and all(
            hasattr(each, "__len__") and not isinstance(each, str | Mapping) and not is_frame(each)
            for each in value.values()
        )
    return is_instance(value, "pandas", "DataFrame") or is_instance(value, "polars", "DataFrame")


def frame_file(frame: Any, name: str) -> SourceFile:
    """Every column is written. The reader takes those that the spec uses, and only those reach a bundle."""
    try:
        if not is_frame(frame):
            raise InputError(f"data must be a path, a data frame or a dict of named arrays, not {type(frame).__name__}")
        with np.printoptions(legacy=False):
            columns = [[_text(heading(label)), *_cells(label, values)] for label, values in _columns(frame)]
        if len(lengths := {len(column) - 1 for column in columns}) > 1:
            raise InputError(f"the columns differ in length, from {min(lengths)} to {max(lengths)}")
    except InputError as error:
        raise InputError(error.message, name) from None
    source = SourceFile(name, "\n".join([*map(",".join, zip(*columns, strict=True)), ""]).encode(errors="replace"))
    source.limit_size(MAX_FILE_BYTES)
    return source


def heading(label: object) -> str:
    """A number would pass for data, or for a column's position, which counts from 1."""
    if isinstance(label, tuple):
        raise InputError(f"the column {quoted(str(label))} has several levels; give each column one name")
    text = " ".join(str(label).split())
    return f"column {text}" if is_numeric(text) else text


def _columns(frame: Any) -> Sequence[tuple[object, Any]]:
    if isinstance(frame, Mapping):
        first, *others = [each.index for each in frame.values() if is_instance(each, "pandas", "Series")] or [None]
        if not all(first.equals(other) for other in others):
            raise InputError("the series have different indexes, so rows may pair by label or by position; align them")
        return list(frame.items())
    if is_instance(frame, "polars", "DataFrame"):
        return list(frame.to_dict().items())
    columns = list(frame.items())
    for level, label in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if label is None and values.dtype.kind == "O":  # so that the reader sees a row labelled Total
            columns.insert(0, (f"index {level}", list(map(str, values))))
        elif label is not None and not any(label == own and values.equals(type(values)(it)) for own, it in columns):
            columns.insert(0, (label, values))
    return columns


def _cells(label: object, values: Any) -> list[str]:
    """A binary number is the shortest decimal that identifies it in its own format, and a truth is 1 or 0."""
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    owners = type(values), type(getattr(values, "dtype", None))
    if array.dtype.kind in "fiu" and any(hasattr(owner, name) for owner in owners for name in ("unit", "units")):
        raise InputError(
            f"the column {quoted(str(label))} carries a unit; give plain numbers, under a name such as 'v [km/h]'"
        )
    if array.ndim != 1:
        raise InputError(f"the column {quoted(str(label))} has the shape {array.shape}; give one number for each row")
    if array.dtype == np.float64 or array.dtype.kind in "iu":
        cells = list(map(repr, array.tolist()))
    else:
        cells = list(map(_cell, array))
    for row in np.flatnonzero(np.ma.getmask(values) if isinstance(values, np.ma.MaskedArray) else ()):
        cells[row] = "nan"
    return cells


def _cell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, Number) and not isinstance(value, np.timedelta64):
        return str(value)
    return _text(str(value).strip() or "nan")  # the reader would skip a row of empty cells


def _text(text: str) -> str:
    return '"' + " ".join(text.split()).replace('"', '""') + '"'

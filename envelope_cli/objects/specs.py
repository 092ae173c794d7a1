"""A dict as a spec's YAML, with the files that stand in it as objects."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import yaml

from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import portable
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import shorten
from envelope_cli.objects import is_instance
from envelope_cli.objects.models import as_path, suffix_of
from envelope_cli.records import record
from envelope_cli.spec import schema
from envelope_cli.spec.document import MAX_SPEC_DEPTH

SPEC_FILE = "spec.yaml"


class _Dumper(yaml.SafeDumper):
    """A spec's texts have no types, so a number needs no quotes."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


@record
class WrittenSpec:
    source: SourceFile
    attached: Mapping[str, Any]  # a file name in the YAML -> the object, or the absolute path, that it stands for


def written_spec(spec: Mapping[Any, Any]) -> WrittenSpec:
    """An absolute path is written as its file's name, so that the evidence shows no folder of the user's."""
    document = {"envcert": schema.FORMAT, **spec}
    data, references = document.get("data"), document.get("references")
    entries: list[tuple[str, dict[Any, Any]]] = []
    if isinstance(references, Mapping):
        document["references"] = {name: _long_form(each) for name, each in references.items()}
        entries += [(str(name), each) for name, each in document["references"].items()]
    if data is not None and not (isinstance(data, dict) and not data):
        document["data"] = [_long_form(each) for each in (data if isinstance(data, list | tuple) else [data])]
        entries += [("", each) for each in document["data"]]
    objects = []
    for reference, entry in entries:
        if "file" in entry:
            path = as_path(entry["file"], may_be_formula=bool(reference))
            if path is None or Path(path).is_absolute():
                value, entry["file"] = entry["file"], None
                stem = reference or str(entry.get("role") or "data")
                name = Path(path).name if path else stem + (suffix_of(value) if reference else ".csv")
                objects.append((entry, portable(name), Path(path) if path else value))
    attached: dict[str, Any] = {}
    others = _yaml(document) if objects else ""  # a table that an expression names must not be taken for one of these
    for entry, name, value in objects:
        entry["file"] = next(each for each in _numbered(name) if each not in attached and each not in others)
        attached[entry["file"]] = value
    return WrittenSpec(SourceFile(SPEC_FILE, _yaml(document).encode(errors="replace")), attached)


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{number}-{name}" for number in range(2, 1 << 30))


def _long_form(entry: object) -> dict[Any, Any]:
    """A mapping without `file` is the object itself, unless it has texts: then the spec's reader says what it lacks."""
    if isinstance(entry, Mapping) and ("file" in entry or any(isinstance(each, str) for each in entry.values())):
        return dict(entry)
    return {"file": entry}


def _yaml(document: Mapping[Any, Any]) -> str:
    with np.printoptions(legacy=False):
        plain = _plain(document, "the spec", 0)
    return yaml.dump(plain, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=1 << 30)


def _plain(value: Any, label: str, depth: int) -> Any:
    """Texts, lists and dicts, all new, so that YAML needs no aliases."""
    if depth > MAX_SPEC_DEPTH:
        raise InputError(f"the spec is nested deeper than the limit of {MAX_SPEC_DEPTH}", SPEC_FILE)
    if isinstance(value, Mapping):
        keys = [_scalar(key, f"a key of {label}") for key in value]
        if len(set(keys)) < len(keys):
            raise InputError(f"two keys of {label} have the same name; keep one", SPEC_FILE)
        return {key: _plain(each, shorten(key), depth + 1) for key, each in zip(keys, value.values(), strict=True)}
    if isinstance(value, list | tuple) or is_instance(value, "pandas", "Series") or type(value) is np.ndarray:
        entries = value if isinstance(value, list | tuple) else np.asarray(value)[()]
        if not np.isscalar(entries):
            return [_plain(each, label, depth + 1) for each in entries]
        value = entries
    return _scalar(value, label)


def _scalar(value: Any, label: str) -> str:
    """A binary number is the shortest decimal that identifies it, as in a data frame."""
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, os.PathLike):
        return Path(value).as_posix()
    if is_instance(value, "sympy", "Expr") and (value.is_Symbol or not value.free_symbols):
        from envelope_cli.objects.symbolic import Printer

        return Printer({}, ["pi"]).text(value)
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, Real | Decimal) and not isinstance(value, np.timedelta64):
        return str(value)
    raise InputError(
        f"{label} is of the type {type(value).__name__}; write it as a text, a number, a list or a dict", SPEC_FILE
    )

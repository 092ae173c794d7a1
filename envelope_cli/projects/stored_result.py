"""A bundle's `result.json` back to a Result, by the types that its classes declare."""

import json
from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from envelope_cli.result import Result

_field_types = cache(get_type_hints)


def stored_result(content: bytes) -> Result | None:
    """The result that this release writes as exactly these bytes, if there is one."""
    try:
        fields = json.loads(content)
        del fields["format"]
        result: Result = _typed(fields, Result)
        return result if result.to_json().encode() == content else None
    except (LookupError, TypeError, ValueError, AttributeError):
        return None


def _typed(value: Any, kind: Any) -> Any:
    if not isinstance(value, list | dict):
        return value
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        (present,) = (each for each in arguments if each is not NoneType)
        return _typed(value, present)
    if isinstance(value, list):
        kinds = arguments[:1] * len(value) if arguments[-1] is Ellipsis else arguments
        return tuple(_typed(*pair) for pair in zip(value, kinds, strict=True))
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _typed(each, _field_types(kind)[name]) for name, each in value.items()})
    return {name: _typed(each, arguments[1]) for name, each in value.items()}

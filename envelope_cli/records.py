"""Frozen dataclasses that are quick to define.

`dataclass` compiles each method anew for each class, and envcert has so many classes that this would be a fifth of the
time of a small check. Records share the code that compares, hashes and shows them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

Class = TypeVar("Class", bound=type)


@overload
def record(cls: Class, /) -> Class: ...
@overload
def record(*, eq: bool = True, kw_only: bool = False) -> Callable[[Class], Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    """As `dataclass(frozen=True)`, for a class that leaves `__repr__`, `__eq__` and `__hash__` to it."""
    if cls is None:
        return partial(record, eq=eq, kw_only=kw_only)
    if own := vars(cls).keys() & {"__repr__", "__eq__", "__hash__"}:
        raise TypeError(f"the record {cls.__name__} defines {min(own)}")
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` writes one, slowly
    dataclass(frozen=True, eq=False, repr=False, kw_only=kw_only)(cls)
    cls.__repr__ = _shown
    if eq:
        values = _getter([each.name for each in fields(cls) if each.compare])
        cls.__eq__ = lambda self, other: values(self) == values(other) if type(other) is type(self) else NotImplemented
        cls.__hash__ = lambda self: hash(values(self))
    return cls


def _getter(names: list[str]) -> Callable[[Any], tuple[Any, ...]]:
    """`attrgetter` gives a tuple only for several names."""
    return attrgetter(*names) if len(names) > 1 else lambda self: tuple([getattr(self, name) for name in names])


def _shown(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"

"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, and envcert has so many classes that this would be a
fifth of the time of a small check. Here `dataclass` only lists the fields, and all records share their methods' code.
"""

from collections.abc import Callable
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, NoReturn, TypeVar, dataclass_transform, overload

Class = TypeVar("Class", bound=type)


@overload
def record(cls: Class, /) -> Class: ...
@overload
def record(*, eq: bool = True, kw_only: bool = False) -> Callable[[Class], Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    """As `dataclass(frozen=True)`. A subclass with fields must be a record too."""
    if cls is None:
        return partial(record, eq=eq, kw_only=kw_only)
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` writes one, slowly
    dataclass(init=False, eq=False, repr=False, kw_only=kw_only)(cls)
    methods = {"__init__": _initialiser(cls), "__setattr__": _refuse, "__delattr__": _refuse, "__repr__": _shown}
    if eq:
        methods |= _comparisons([each.name for each in fields(cls) if each.compare])
    for name, method in methods.items():
        if name in vars(cls):
            raise TypeError(f"the record {cls.__name__} defines {name}")
        setattr(cls, name, method)
    return cls


def _initialiser(cls: Any) -> Callable[..., None]:
    """A field with `init=False` is left to `__post_init__`."""
    arguments = {each.name: each for each in fields(cls) if each.init}
    positional = [name for name, each in arguments.items() if not each.kw_only]
    assign, finish = object.__setattr__, getattr(cls, "__post_init__", None)

    def initialise(self: Any, /, *values: Any, **named: Any) -> None:
        given = dict(zip(positional, values), **named)  # noqa: B905  (the lengths are tested next)
        if len(given) != len(values) + len(named) or (named and not named.keys() <= arguments.keys()):
            raise TypeError(f"{cls.__name__} takes {', '.join(arguments) or 'nothing'}, and each at most once")
        for name in arguments:
            assign(self, name, given[name] if name in given else _default(arguments[name]))
        if finish:
            finish(self)

    return initialise


def _default(missing: Field[Any]) -> Any:
    if missing.default is not MISSING:
        return missing.default
    if missing.default_factory is MISSING:
        raise TypeError(f"the field {missing.name} needs a value")
    return missing.default_factory()


def _comparisons(names: list[str]) -> dict[str, Any]:
    """Two records are equal if they are of one class, and these fields are equal."""
    values: Callable[[Any], tuple[Any, ...]] = (
        attrgetter(*names) if len(names) > 1 else lambda self: tuple([getattr(self, name) for name in names])
    )
    return {
        "__eq__": lambda self, other: values(self) == values(other) if type(other) is type(self) else NotImplemented,
        "__hash__": lambda self: hash(values(self)),
    }


def _refuse(self: Any, name: str, value: Any = None) -> NoReturn:
    raise FrozenInstanceError(f"cannot change {name} of a {type(self).__name__}")


def _shown(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"

"""Turn JSON values into values of declared types, and back. Nothing is converted, and nothing is ignored."""

import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from inspect import Parameter, signature
from math import isfinite
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from envelope_cli.expr.graph import Node
from envelope_cli.expr.term import Signs

MAX_DIGITS = 1 << 15  # hexadecimal, of one number
_FRACTION = re.compile(r"(-?[0-9a-f]+)/([1-9a-f][0-9a-f]*)")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Malformed(ValueError):
    """The text is not a certificate. `place` is the path to the value at fault, such as "steps.1f0c2a9d77b3.point"."""

    def __init__(self, place: str, expected: str) -> None:
        super().__init__(f"{place or 'the certificate'}: expected {expected}")
        self.place, self.expected = place, expected


def expect(condition: object, place: str, expected: str) -> None:
    if not condition:
        raise Malformed(place, expected)


@cache
def declared(function: Callable[..., Any], skipped: int = 0) -> dict[str, tuple[Any, bool]]:
    """For each parameter of a function or a NamedTuple after the first few: its type, and whether it must be given."""
    hints, parameters = get_type_hints(function), list(signature(function).parameters.values())[skipped:]
    return {each.name: (hints[each.name], each.default is Parameter.empty) for each in parameters}


def decode_fields(
    value: Any, fields: Mapping[str, tuple[Any, bool]], nodes: Sequence[Node], place: str
) -> dict[str, Any]:
    expect(type(value) is dict, place, "an object")
    expect(value.keys() <= fields.keys(), place, f"no field but {', '.join(fields) or 'the usual ones'}")
    for name, (_, required) in fields.items():
        expect(name in value or not required, place, f"the field {name}")
    return {name: decode(part, fields[name][0], nodes, f"{place}.{name}") for name, part in value.items()}


def decode(value: Any, kind: Any, nodes: Sequence[Node], place: str) -> Any:
    """A node is given as an index into `nodes`, a Fraction in hexadecimal, and a NamedTuple as an object."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if kind is Node:
        expect(type(value) is int and 0 <= value < len(nodes), place, "the index of an earlier node")
        return nodes[value]
    if kind is Fraction:
        found = _FRACTION.fullmatch(value) if type(value) is str and len(value) <= MAX_DIGITS else None
        if found is None:
            raise Malformed(place, f"a fraction of at most {MAX_DIGITS} hexadecimal digits")
        return Fraction(int(found[1], 16), int(found[2], 16))
    if kind in (bool, int, float, str):
        expect(type(value) is kind, place, f"a value of type {kind.__name__}")
        expect(kind is not float or isfinite(value), place, "a finite number")
        expect(kind is not str or value.isascii() or not _SURROGATE.search(value), place, "Unicode text")
        return value
    if kind == Signs:
        return frozenset(decode(value, Sequence[Literal[-1, 0, 1]], nodes, place))
    if origin is Literal:
        expect(any(type(value) is type(each) and value == each for each in arguments), place, f"one of {arguments}")
        return value
    if origin in (Union, UnionType):
        (present,) = (each for each in arguments if each is not NoneType)
        return None if value is None and NoneType in arguments else decode(value, present, nodes, place)
    if origin in (Sequence, tuple):
        expect(type(value) is list, place, "a list")
        kinds = arguments * len(value) if origin is Sequence else arguments
        expect(len(kinds) == len(value), place, f"{len(kinds)} entries")
        return tuple(decode(part, kinds[index], nodes, f"{place}.{index}") for index, part in enumerate(value))
    if origin is Mapping:
        expect(type(value) is dict, place, "an object")
        names = (decode(name, str, nodes, place) for name in value)
        return {name: decode(value[name], arguments[1], nodes, f"{place}.{name}") for name in names}
    if origin is None and hasattr(kind, "_fields"):
        return kind(**decode_fields(value, declared(kind), nodes, place))
    raise TypeError(f"a certificate cannot hold a value of type {kind}")


def encode(value: Any, index_of: Callable[[Node], int]) -> Any:
    """The inverse of `decode`. Fields come in alphabetical order, so that equal values give equal text."""
    if isinstance(value, Node):
        return index_of(value)
    if isinstance(value, Fraction):
        return f"{value.numerator:x}/{value.denominator:x}"
    if isinstance(value, frozenset):
        return sorted(value)
    if hasattr(value, "_asdict"):
        return encode(value._asdict(), index_of)
    if isinstance(value, Mapping):
        return {name: encode(value[name], index_of) for name in sorted(value)}
    if isinstance(value, list | tuple):
        return [encode(part, index_of) for part in value]
    return value

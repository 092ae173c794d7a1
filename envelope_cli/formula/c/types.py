"""C's types, on a target whose `int` has 32 bits."""

from __future__ import annotations

import re
from fractions import Fraction
from functools import cache
from typing import TypeAlias

from envelope_cli.errors import InputError
from envelope_cli.formula.c.limits import unsupported
from envelope_cli.formula.program.formats import BOOL, FORMATS, Format
from envelope_cli.formula.wording import shorten
from envelope_cli.records import record


@record(eq=False)
class Scalar:
    """A type whose width or sign differs between targets has only the values that are common to them."""

    name: str
    format: Format
    rank: int  # of conversions; a type of lower rank than `int` is promoted to it
    wraps: bool = False  # a value outside the format is reduced to it; otherwise it is undefined

    @property
    def is_float(self) -> bool:
        return self.format.kind == "float"


@record
class Array:
    element: Type
    length: int | None


@record(eq=False)
class Struct:
    fields: dict[str, Type]


@record
class Pointer:
    target: Type


Type: TypeAlias = Scalar | Array | Struct | Pointer | None  # None is `void`

SCALARS = {
    name: Scalar(name, FORMATS[format], rank, format[0] == "u" and name != "unsigned long")
    for name, format, rank in [
        ("signed char", "int8", 1),
        ("unsigned char", "uint8", 1),
        ("short", "int16", 1),
        ("unsigned short", "uint16", 1),
        ("int", "int32", 2),
        ("unsigned", "uint32", 2),
        ("long", "int32", 3),
        ("unsigned long", "uint32", 3),
        ("long long", "int64", 4),
        ("unsigned long long", "uint64", 4),
        ("float", "float32", 5),
        ("double", "float64", 6),
    ]
}
SCALARS["_Bool"] = Scalar("_Bool", BOOL, 0)
SCALARS["char"] = Scalar("char", Format("char", "integer", 0, 127), 1)
for _bits, _name in {8: "char", 16: "short", 32: "int", 64: "long long"}.items():
    for _kind in ("", "_least"):
        SCALARS[f"int{_kind}{_bits}_t"] = SCALARS["signed char" if _bits == 8 else _name]
        SCALARS[f"uint{_kind}{_bits}_t"] = SCALARS["unsigned" if _bits == 32 else f"unsigned {_name}"]
SCALARS |= {"size_t": SCALARS["unsigned long"], "ptrdiff_t": SCALARS["long"]}
SCALARS |= {"float_t": SCALARS["float"], "double_t": SCALARS["double"]}
INT, SIZE, FLOAT, DOUBLE, TRUTH = (SCALARS[name] for name in ("int", "size_t", "float", "double", "_Bool"))
# The compiler chooses whether an enumeration is signed, unless it has a negative constant.
ENUMERATION = Scalar("enum", Format("an enumeration", "integer", 0, INT.format.highest), 2)
# A `long long` with an `unsigned long` is unsigned where those two are equally wide, and else signed.
_LONGEST = Scalar("long long with size_t", Format("long long with size_t", "integer", 0, (1 << 63) - 1), 4)
WORDS = (4, 8)  # the bytes that a `long` or a pointer may have


def named(words: list[str]) -> Scalar | None:
    """The type that keywords or a standard name stand for."""
    if words == ["void"]:
        return None
    rest = [word for word in words if word != "int" and (word != "signed" or "char" in words)]
    name = " ".join(sorted(rest, key=lambda word: not word.endswith("signed"))) or "int"
    if name not in SCALARS:
        raise unsupported(f"the type {shorten(' '.join(words))}", "use float, double or an integer type")
    return SCALARS[name]


def promoted(type: Scalar) -> Scalar:
    return INT if type.rank < INT.rank else type


@cache
def common(first: Scalar, second: Scalar) -> Scalar:
    """By the usual arithmetic conversions."""
    low, high = sorted(map(promoted, (first, second)), key=lambda it: (it.rank, it.wraps, it.format.lowest == 0))
    if high is SCALARS["long"] and low.format.lowest == 0:
        return SIZE
    return _LONGEST if high is SCALARS["long long"] and low is SIZE else high


def includes(type: Scalar, other: Scalar) -> bool:
    """Whether an integer type has each value of another."""
    (low, high), (least, most) = ((it.format.lowest or 0, it.format.highest or 0) for it in (type, other))
    return low <= least and most <= high


def length(type: Array | Struct) -> int:
    return type.length or 0 if isinstance(type, Array) else len(type.fields)


def count(type: Type) -> int:
    """The scalars and pointers in an object."""
    if isinstance(type, Array):
        return (type.length or 0) * count(type.element)
    return sum(map(count, type.fields.values())) if isinstance(type, Struct) else 1


def layout(type: Type, word: int) -> tuple[int, int]:
    """Size and alignment. Each scalar is aligned to its size, and a pointer or a `long` has `word` bytes."""
    if isinstance(type, Array) and type.length is not None:
        size, alignment = layout(type.element, word)
        return size * type.length, alignment
    if isinstance(type, Struct):
        end, widest = 0, 1
        for size, alignment in (layout(each, word) for each in type.fields.values()):
            end, widest = end + -end % alignment + size, max(widest, alignment)
        return end + -end % widest, widest
    if isinstance(type, Pointer) or type in (SIZE, SCALARS["long"]):
        return word, word
    if isinstance(type, Scalar):
        size = {FLOAT: 4, DOUBLE: 8}.get(type) or ((type.format.highest or 0).bit_length() + 7) // 8
        return size, size
    raise InputError("this has no size")


def literal(text: str) -> tuple[Scalar, Fraction]:
    """The type of a number, and its value before any rounding."""
    lower = text.lower()
    if len(text) > 1000:
        raise InputError("a number is longer than the limit of 1,000 characters")
    if found := re.fullmatch(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9]\d*)([ul]*)", lower):
        digits, suffix = found.groups()
        whole = int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)
        signs = ["unsigned"] if "u" in suffix else ["signed", "unsigned"] if digits[0] == "0" else ["signed"]
        for longs in range(suffix.count("l"), 3):
            for type in (named([sign, *["long"] * longs]) for sign in signs):
                if type and whole <= (type.format.highest or 0):
                    return type, Fraction(whole)
        raise InputError(f"{shorten(text)} is too large for any integer type")
    if found := re.fullmatch(r"0x(?=\.?[0-9a-f])([0-9a-f]*)\.?([0-9a-f]*)p([-+]?\d{1,4})(f?)", lower):
        value = int(found[1] + found[2], 16) * Fraction(2) ** (int(found[3]) - 4 * len(found[2]))
        return FLOAT if found[4] else DOUBLE, value
    if found := re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,4})?)(f?)", lower):
        return FLOAT if found[2] else DOUBLE, Fraction(found[1])
    if re.fullmatch(r"'[ -\[\]-~]'", text):
        return INT, Fraction(ord(text[1]))
    raise unsupported(f"the constant {shorten(text)}", "use a number of type float, double or int")

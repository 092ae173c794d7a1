"""What each unit's name means, exactly. The table is the only authority, so a name means the same everywhere."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from envelope_cli.errors import InputError
from envelope_cli.formula.units import table
from envelope_cli.formula.wording import listing

# Powers that are no physical dimension: they keep pi exact, and tell Hz from rad/s.
PI_POWER, ANGLE, CYCLES = "pi", "radian", "counted_cycle"


class Definition(NamedTuple):
    """A reading r of the unit is (r * scale + offset) times the product of the base units' powers."""

    scale: Fraction
    powers: Mapping[str, Fraction]
    offset: Fraction = Fraction(0)


def _rows(text: str) -> Iterator[tuple[list[str], list[str], str]]:
    for line in text.strip().splitlines():
        symbols, words, meaning = line.split("|")
        yield symbols.split(), words.split(), meaning.strip()


def _spellings(symbols: list[str], words: list[str]) -> list[str]:
    return [*symbols, *words, *(f"{word}s" for word in words)]


@cache
def _meanings(text: str) -> dict[str, str]:
    return {name: meaning for symbols, words, meaning in _rows(text) for name in _spellings(symbols, words)}


@cache
def _offsets() -> dict[str, Fraction]:
    rows = [(symbols, words) for symbols, words, _ in _rows(table.UNPREFIXED) if symbols and symbols[0] in table.ZEROS]
    return {name: Fraction(table.ZEROS[symbols[0]]) for symbols, words in rows for name in _spellings(symbols, words)}


@cache
def known_names() -> dict[str, str]:
    """Each name with its definition. A name of its own, such as ft, comes before one with a prefix."""
    prefixed: dict[str, str] = {}
    units = [(symbols, _spellings([], words), meaning) for symbols, words, meaning in _rows(table.PREFIXED)]
    for short, long, decade in _rows(table.PREFIXES):
        for symbols, words, meaning in units:
            names = [p + symbol for p in short for symbol in symbols] + [p + word for p in long for word in words]
            prefixed |= dict.fromkeys(names, f"1e{decade} {meaning}")
    return prefixed | _meanings(table.PREFIXED) | _meanings(table.UNPREFIXED)


@cache
def define(name: str) -> Definition:
    """A name in brackets is a base of its own."""
    if name[0] == "[":
        return Definition(Fraction(1), {name[1:-1]: Fraction(1)})
    if readings := _meanings(table.AMBIGUOUS).get(name):
        raise InputError(f"the unit {name} is ambiguous: it could be {readings}; write the one that you mean")
    if name not in known_names():
        raise InputError(f"unknown unit {name}; {_advice(name)}")
    scale, powers = Fraction(1), dict[str, Fraction]()
    for factor in known_names()[name].split():
        base, _, exponent = factor.partition("^")
        part = Definition(Fraction(base), {}) if base[0].isdigit() else define(base)
        scale *= part.scale ** int(exponent or 1)
        for each, power in part.powers.items():
            powers[each] = powers.get(each, 0) + power * int(exponent or 1)
    return Definition(scale, {each: n for each, n in powers.items() if n}, _offsets().get(name, Fraction(0)))


def _advice(name: str) -> str:
    """Only a change of case is suggested, and then every such name: a unit that is merely spelt alike is another."""
    if name[-1].isdigit():
        return "write a power with ^, as in m^2"
    usable = known_names().keys() - _meanings(table.AMBIGUOUS).keys()
    if alike := sorted(other for other in usable if other.lower() == name.lower()):
        return f"case matters, as m is milli and M is mega: did you mean {listing(alike, 'or')}?"
    return "join units with * or /, as in km/h, N*m or kg/m^3, or leave the unit out"

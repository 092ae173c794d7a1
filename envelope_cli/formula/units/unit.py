"""Units of measurement, and the exact conversions between them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import field
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias, TypeVar

from envelope_cli.errors import InputError
from envelope_cli.expr.graph import ONE, PI, ZERO, Node, Rational, const, product
from envelope_cli.formula.units.former import symbol_for
from envelope_cli.formula.units.names import ANGLE, CYCLES, PI_POWER, define
from envelope_cli.formula.wording import shorten
from envelope_cli.guards import note_change, refuse
from envelope_cli.records import record
from envelope_cli.run import run_cache

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
MAX_UNIT_LENGTH = 100
MAX_UNIT_POWER = 1000
K = TypeVar("K")
Powers: TypeAlias = tuple[tuple[str, Fraction], ...]


class UnitError(InputError):
    """Units that leave a term's meaning open. `subject` is the term, once it is known."""

    subject = ""
    problem = ""


class DimensionError(UnitError):
    """A term that is not dimensionally homogeneous."""


def _merge(powers: Iterable[tuple[K, Fraction]]) -> dict[K, Fraction]:
    merged: dict[K, Fraction] = {}
    for key, power in powers:
        merged[key] = merged.get(key, 0) + power
    return {key: power for key, power in merged.items() if power}


@run_cache(1024)
def _factors(number: int) -> tuple[int, ...]:
    """Its small prime factors and what is left, so that roots of scales come out rational where they are."""
    found = []
    for divisor in range(2, min(number + 1, 1000)):
        while number % divisor == 0:
            found.append(divisor)
            number //= divisor
    return (*found, number)


def _scale(symbols: Powers) -> Node:
    powers = []
    for symbol, power in symbols:
        definition = define(symbol)
        powers += [(const(factor), power) for factor in _factors(definition.scale.numerator)]
        powers += [(const(factor), -power) for factor in _factors(definition.scale.denominator)]
        powers.append((PI, power * definition.powers.get(PI_POWER, 0)))
    return product(_merge(powers).items())


@record
class Unit:
    """A product of powers of named units."""

    symbols: Powers = ()
    label: str = field(default="", compare=False)
    typed: bool = field(default=False, compare=False)  # whether a user wrote it, or it arose from others

    def __str__(self) -> str:
        return self.label or _product_text(self.symbols)

    @property
    def shown(self) -> str:
        """The text after a value: none for a pure number."""
        return str(self) if self.symbols else ""

    @property
    def described(self) -> str:
        return f"in {self}" if self.symbols else "a pure number"

    @cached_property
    def powers(self) -> dict[str, Fraction]:
        return _merge((base, n * power) for symbol, power in self.symbols for base, n in define(symbol).powers.items())

    @cached_property
    def dimension(self) -> dict[str, Fraction]:
        return {base: n for base, n in self.powers.items() if base not in (PI_POWER, ANGLE, CYCLES, "count", "bit")}

    @cached_property
    def scale(self) -> Node:
        return _scale(self.symbols)

    @cached_property
    def in_si(self) -> Node:
        """Its size in SI units. `scale` counts mass in grams."""
        return product([(self.scale, 1), (const(1000), -self.powers.get("gram", 0))])

    @cached_property
    def offset(self) -> Fraction:
        """Its zero in kelvin, for an absolute temperature such as degC; else 0."""
        return define(self.symbols[0][0]).offset if len(self.symbols) == 1 else Fraction(0)

    @property
    def is_temperature(self) -> bool:
        return self.dimension == {"kelvin": 1}

    @property
    def is_temperature_difference(self) -> bool:
        return self.is_temperature and any(symbol.startswith("delta_") for symbol, _ in self.symbols)

    @property
    def difference(self) -> Unit:
        """The unit of a difference between two values in this one."""
        return Unit(((_as_difference(self.symbols[0][0]), Fraction(1)),), typed=True) if self.offset else self

    @cached_property
    def is_hidden_ratio(self) -> bool:
        """Whether its units cancel only after a conversion, as in (km/h)/(m/s) or deg/rad."""
        if self.typed or self.dimension:
            return False
        return self._part(lambda unit: bool(unit.dimension or (unit.angle and not self.angle))).scale is not ONE

    def _part(self, keep: Callable[[Unit], bool]) -> Unit:
        return Unit(tuple(entry for entry in self.symbols if keep(Unit((entry,)))))

    @cached_property
    def is_ratio(self) -> bool:
        """Whether it is a name for a number, as % and ppm are."""
        return len(self.symbols) == 1 and self.symbols[0][1] == 1 and not self.powers

    @cached_property
    def without_ratios(self) -> Unit:
        return self._part(lambda unit: bool(unit.powers))

    @property
    def has_ratio(self) -> bool:
        return self.without_ratios != self

    @cached_property
    def has_kelvin(self) -> bool:
        """Whether it contains a unit that, like K, may count from absolute zero."""
        return any("kelvin" in define(name).powers and not name.startswith("delta_") for name, _ in self.symbols)

    @property
    def angle(self) -> Fraction:
        """The power to which it contains an angle."""
        return self.powers.get(ANGLE, Fraction(0))

    @property
    def is_angle(self) -> bool:
        return self.angle == 1 and not self.dimension

    @property
    def angle_scale(self) -> Node:
        """The scale of the units in it that are angles or contain one."""
        return self._part(lambda unit: bool(unit.angle)).scale

    @property
    def counts_turns(self) -> bool:
        """Whether it contains revolutions, as rpm does."""
        parts = (Unit(((name, Fraction(1)),)) for name, power in self.symbols if power > 0)
        return any(part.angle and (part.dimension or part.scale is PI * 2) for part in parts)


PURE = Unit()
KELVIN, RADIAN, DEGREE = (Unit(((name, Fraction(1)),)) for name in ("K", "rad", "deg"))


def _power_text(symbol: str, power: Fraction) -> str:
    if power == 1:
        return symbol
    return f"{symbol}^{power}" if power.denominator == 1 else f"{symbol}^{float(power):.10g}"


def _product_text(powers: Sequence[tuple[str, Fraction]]) -> str:
    above = [_power_text(symbol, power) for symbol, power in powers if power > 0]
    below = [_power_text(symbol, -power) for symbol, power in powers if power < 0]
    divisor = f"/({'*'.join(below)})" if len(below) > 1 else f"/{below[0]}" if below else ""
    return ("*".join(above) or "1") + divisor


def _as_difference(symbol: str) -> str:
    if not define(symbol).offset:
        return symbol
    return "delta_degC" if define(symbol).scale == 1 else "delta_degF"


def multiply(factors: Iterable[tuple[Unit, Rational]]) -> Unit:
    """The product of powers. Within it, degC and degF are differences."""
    named = [(unit, exponent) for unit, exponent in factors if unit.symbols]
    if len(named) == 1 and named[0][1] == 1:
        return named[0][0]
    powers = _merge((_as_difference(name), n * exponent) for unit, exponent in named for name, n in unit.symbols)
    if any(abs(power) > MAX_UNIT_POWER or power.denominator > 10**MAX_UNIT_LENGTH for power in powers.values()):
        raise UnitError(f"a unit's power is past the limit of {MAX_UNIT_POWER}, or of {MAX_UNIT_LENGTH} digits")
    if not powers:
        return PURE
    parts = _merge((str(unit.difference), Fraction(exponent)) for unit, exponent in named)
    keeps_parts = len(powers) == sum(len(unit.symbols) for unit in dict(named)) <= 6 and all(u.typed for u, _ in named)
    grouped = [(f"({text})" if re.search("[*/^ ]", text) else text, power) for text, power in parts.items()]
    return Unit(tuple(powers.items()), _product_text(grouped) if keeps_parts else "")  # (m/s)/(km/h), not m*h/(s*km)


_PART = re.compile(
    r"""\s*(?:(?P<name>[%‰]|°\w*|[^\W\d]\w*)
    | (?:\^|\*\*)\s*(?:(?P<power>[-+]?[0-9]+(?:\.[0-9]+)?)|\(\s*(?P<ratio>[-+]?[0-9]+(?:\.[0-9]+|/[1-9][0-9]*)?)\s*\))
    | (?P<mark>[*/()]|1(?![0-9.])))""",
    re.VERBOSE,
)
_LOOKALIKES = str.maketrans({"º": "°", "˚": "°", "℃": "°C", "℉": "°F", "\u2126": "Ω", "\u212a": "K", "\u212b": "Å"})
_SPACED_DEGREES = re.compile(r"(?:°|\b[Dd]eg(?:ree)?s?)[ .]*([CFKR])(?:elsius|ahrenheit|elvin|ankine)?\b")
_PLAIN_DIGITS = str.maketrans(SUPERSCRIPTS, "0123456789-")


@run_cache(1024)
def parse_unit(text: str) -> Unit:
    """Names joined by *, / or spaces, with powers and parentheses. Empty means pure."""
    if not text.strip():
        return PURE
    malformed = InputError(f"cannot read the unit {shorten(text)}; write it like km/h, kg/(m*s), m^2, or 1 for none")
    if len(text) > MAX_UNIT_LENGTH:
        raise InputError(f"a unit is longer than the limit of {MAX_UNIT_LENGTH} characters")
    plain = re.sub(f"[{SUPERSCRIPTS}]+", lambda match: "^" + match[0].translate(_PLAIN_DIGITS), text.strip())
    plain = re.sub("[·⋅×]", "*", plain).replace(" per ", "/").replace("−", "-")
    if re.search(r"(?:°|deg(?:ree)?s?) +[CFKR]\b", plain):
        note_change(f"the unit {text} had an angle in it, and now has a temperature", releases=["0.1.0"])
    plain = _SPACED_DEGREES.sub(r"deg\1", plain.translate(_LOOKALIKES))  # deg C is no angle times a charge
    plain = plain.replace("Δdeg", "delta_deg")
    groups: list[list[tuple[Unit, Rational]]] = [[]]
    signs, previous, position = [1], "*", 0  # in each open group, the exponent of the next factor
    while position < len(plain):
        match = _PART.match(plain, position)
        if not match:
            raise malformed
        position, mark = match.end(), match["mark"] or ("name" if match["name"] else "^")
        after_operand = previous not in ("*", "/", "(")
        if mark in ("name", "1", "("):
            if after_operand and signs[-1] < 0:
                raise InputError(f"the unit {text} is ambiguous; put its whole divisor in parentheses, as in J/(kg*K)")
        elif not after_operand or mark == previous == "^" or (mark == ")" and len(groups) == 1):
            raise malformed
        if mark in ("*", "/"):
            signs[-1] = -1 if mark == "/" else 1
        elif mark == "(":
            groups.append([])
            signs.append(1)
        elif mark == "^":
            unit, sign = groups[-1].pop()
            groups[-1].append((unit, sign * Fraction(match["power"] or match["ratio"])))
        elif mark == ")":
            signs.pop()
            closed = multiply(groups.pop())
            groups[-1].append((closed, signs[-1]))
        else:
            groups[-1].append((_named(symbol_for(match["name"])) if match["name"] else PURE, signs[-1]))
        previous = mark
    if len(groups) > 1 or previous in ("*", "/"):
        raise malformed
    return Unit(multiply(groups[0]).symbols, " ".join(text.split()), typed=True)


def _named(name: str) -> Unit:
    definition = define(name)
    return Unit(((name, Fraction(1)),)) if definition.powers or definition.scale != 1 else PURE


def require_same_turns(first: Unit, second: Unit) -> None:
    """Of two units of one dimension. A rate with no angle in it, such as Hz or 1/min, could count turns or radians."""
    angles, cycles = first.angle - second.angle, first.powers.get(CYCLES, 0) - second.powers.get(CYCLES, 0)
    is_rate = set(first.dimension) == {"second"} and first.dimension["second"] * (first.angle + second.angle) < 0
    if angles * cycles < 0 or (angles and is_rate):
        refuse(
            UnitError(
                f"converting between the units {first} and {second} is ambiguous by a factor of 2*pi; use one of them "
                "throughout, or multiply the rate that has no angle by 1 [turn] or 1 [rad], whichever it counts"
            ),
            reading=f"{first} and {second} convert with a radian counted as 1",
        )


@run_cache(1024)
def _conversion(source: Unit, target: Unit) -> tuple[Node, Node]:
    ratio = multiply([(source.difference, 1), (target.difference, -1)])
    return ratio.scale, const(source.offset - target.offset) / target.scale


def convert(source: Unit, target: Unit) -> tuple[Node, Node]:
    """The scale and offset that turn a value in `source` into one in `target`."""
    if source.symbols == target.symbols:
        return ONE, ZERO
    if source.dimension != target.dimension:
        raise DimensionError(f"the units {source} and {target} have different dimensions")
    require_same_turns(source, target)
    if (source.offset and target.is_temperature_difference) or (target.offset and source.is_temperature_difference):
        raise UnitError(
            f"of the units {source} and {target}, one is a temperature and one a difference; "
            "the unit of a difference is K, delta_degC or delta_degF"
        )
    return _conversion(source, target)


def conversion(from_unit: str, to_unit: str) -> tuple[Node, Node]:
    """`convert` for units as typed. An InputError says why there is none, and leaves the place to the caller."""
    return convert(parse_unit(from_unit), parse_unit(to_unit))

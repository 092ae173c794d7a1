"""Arithmetic on values with units: which unit each operation's result has, and which conversions it needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from envelope_cli.expr.graph import ONE, PI, ZERO, Node, const, linear, product, walk
from envelope_cli.formula.units.unit import KELVIN, PURE, DimensionError, Unit, UnitError, convert, multiply

_TEMPERATURE_DOUBT = "it could count from absolute zero or from the scale's own"


@dataclass(frozen=True, slots=True)
class Quantity:
    node: Node  # counts `unit`
    unit: Unit = PURE
    bare: bool = False  # made of numbers that have no unit of their own
    loose: bool = False  # if it is a temperature, it may as well be a difference of two
    doubt: str = ""  # why a bare number cannot take this unit

    @property
    def unclear(self) -> str:
        if self.unit.is_hidden_ratio:
            return f"it could be a pure number or count {self.unit}"
        return self.doubt


def _exact_text(node: Node) -> str:
    """A conversion factor or offset: a fraction, perhaps times powers of pi and of whole numbers."""
    if node.op == "sum":
        (factor,), rest = node.data[1], _exact_text(node.args[0])
        return (
            f"{rest}/{_exact_text(const(1 / factor))}"
            if factor.numerator == 1
            else f"{_exact_text(const(factor))}*{rest}"
        )
    if node.op == "product":
        powers = zip(map(_exact_text, node.args), node.data, strict=True)
        return "*".join(base if power == 1 else f"{base}^({power})" for base, power in powers)
    if node is PI:
        return "pi"
    if max(node.data.numerator.bit_length(), node.data.denominator.bit_length()) > 10_000:
        raise UnitError("a conversion factor is larger than the limit of 3,000 digits")
    decimal = f"{float(node.data):.12g}" if Fraction(1, 10**12) < abs(node.data) < 10**12 else "0"
    return decimal if Fraction(decimal) == node.data else str(node.data)


def _counts_kelvin(value: Quantity) -> bool:
    """Of a term in a sum of temperatures: whether its unit, like K, serves temperatures and differences alike."""
    return not (value.bare or value.unit.is_temperature_difference)


class Reckoner:
    """The rules of units. With `lenient`, as in a spec, any bare number takes the unit it meets; else only 0."""

    def __init__(self, *, lenient: bool) -> None:
        self.lenient = lenient
        self.conversions: dict[str, None] = {}  # those used, in order
        self.warnings: dict[str, None] = {}

    def adapts(self, value: Quantity) -> bool:
        return value.bare and (self.lenient or value.node is ZERO)

    def express(self, value: Quantity, unit: Unit) -> Node:
        """The value as a plain number of `unit`."""
        if self.adapts(value):
            if unit.offset and not self.lenient:
                raise UnitError(f"0 needs a unit here, since 0 [{unit}] is not 0 [K]")
            if unit.symbols and unit.is_degrees and PI in walk(value.node):
                self.warnings["A number with pi in it counts degrees here; for radians, write pi * 1 [rad]."] = None
            return value.node
        if value.unit.symbols == unit.symbols:
            return value.node
        if value.loose and value.unit.offset and value.unit.offset != unit.offset:
            if value.unit.difference != unit:
                raise UnitError("it could be a temperature or a difference of two; give each number its unit")
            return value.node
        scale, offset = convert(value.unit, unit)
        if scale is ONE and offset is ZERO:
            return value.node
        origin = f", from 0 {value.unit} = {_exact_text(offset)} {unit}" if offset is not ZERO else ""
        step = f"1 {value.unit.difference.shown} = {_exact_text(scale)} {unit.difference.shown}{origin}"
        self.conversions[" ".join(step.split())] = None
        return value.node * scale + offset

    def pure(self, value: Quantity, role: str) -> Node:
        if value.unit.dimension:
            raise DimensionError(f"its {role} is {value.unit.described}, but must have no dimension")
        return self.express(value, PURE)

    def take_unit(self, value: Quantity, of: Quantity) -> Node:
        """The value as a plain number of another's unit, which must be beyond doubt if the value is bare."""
        harmless = value.node is ZERO and not of.unit.is_temperature
        if self.adapts(value) and of.unclear and not harmless:
            example = "25 [K] or 25 [degC]" if of.unit.is_temperature else f"25 [{of.unit if of.unit.dimension else 1}]"
            raise UnitError(
                f"a bare number is ambiguous here, as {of.unclear}; "
                f"give the number a unit, as in {example}, or define a name with a unit"
            )
        if not self.adapts(value) and value.unit.dimension != of.unit.dimension:
            raise DimensionError(f"a value that is {value.unit.described} needs the dimension of the unit {of.unit}")
        return self.express(value, of.unit)

    def align(self, values: Sequence[Quantity]) -> tuple[list[Node], Quantity]:
        """The values as plain numbers of one unit, and a quantity that stands for any of them."""
        typed = [value for value in values if not self.adapts(value)]
        if not typed:
            return [value.node for value in values], values[0]
        clear = [value for value in typed if not value.unclear]
        leading = [value for value in clear if value.node.free] or clear or typed
        common = replace(leading[0], bare=all(v.bare for v in values), loose=any(v.loose for v in typed))
        rivals = [value for value in typed if value.node.free] if common.node.free else leading
        for other in rivals:
            if other.doubt or (other.unit.scale, other.unit.offset) != (common.unit.scale, common.unit.offset):
                common = replace(common, doubt=other.doubt or f"it could count {common.unit} or {other.unit}")
                break
        return [self.take_unit(value, common) for value in values], common

    def compare(self, left: Quantity, right: Quantity) -> tuple[Node, Node, Unit]:
        sides = [left, right]
        for this, other in ((0, 1), (1, 0)):
            side, opposite = sides[this], sides[other]
            if side.unit.offset and opposite.unit.is_temperature_difference and (side.loose or not side.node.free):
                sides[this] = replace(side, unit=side.unit.difference)
        left, right = sides
        temperatures = left.unit.is_temperature and right.unit.is_temperature
        if temperatures and (left.loose or right.loose) and left.unit.offset != right.unit.offset:
            raise UnitError(
                "one side could be a temperature or a difference of two; "
                "write both sides in one unit, or define a name with a unit"
            )
        (first, second), common = self.align(sides)
        return first, second, common.unit

    def add(self, terms: Sequence[tuple[int, Quantity]]) -> Quantity:
        if any(value.unit.offset for _, value in terms):
            return self._add_temperatures(terms)
        nodes, common = self.align([value for _, value in terms])
        total = replace(common, node=linear(zip([sign for sign, _ in terms], nodes, strict=True)), loose=True)
        if total.unit.is_temperature_difference and any(_counts_kelvin(value) for _, value in terms):
            doubt = total.doubt if total.unit.scale is ONE else f"it could count {total.unit} or K"
            return Quantity(self.express(total, KELVIN), KELVIN, loose=True, doubt=doubt)
        return total

    def _add_temperatures(self, terms: Sequence[tuple[int, Quantity]]) -> Quantity:
        """Every reading has the sum of the kelvin values. What differs is whether the result counts from 0 degC."""
        readings = [(sign, value) for sign, value in terms if value.unit.offset]
        unit = next((value for _, value in readings if value.node.free), readings[0][1]).unit
        step = Quantity(ZERO, unit.difference)
        node = linear(
            (sign, self.express(value, unit) if value.unit.offset else self.take_unit(value, step))
            for sign, value in terms
        )
        origins = sum(sign for sign, _ in readings)
        others = [(sign, value) for sign, value in terms if not value.unit.offset]
        kelvins = [sign for sign, value in others if _counts_kelvin(value)]
        loose = any(value.bare for _, value in others) or any(value.loose for _, value in readings)
        mixed = any(value.node.free and value.unit.scale is not unit.scale for _, value in readings)
        doubt = "it could count either scale's degrees" if mixed else ""
        if origins == 1:
            return Quantity(node, unit, loose=loose, doubt=_TEMPERATURE_DOUBT if -1 in kelvins else doubt)
        if not kelvins and (origins == 0 or (origins == -1 and loose)):
            return Quantity(node, unit.difference, doubt=doubt)
        if loose or (origins > 1 and not all(value.node.free for _, value in readings)):
            raise UnitError("it adds temperatures; write a difference in the unit K, delta_degC or delta_degF")
        kelvin = self.express(Quantity(node, unit), KELVIN) + (origins - 1) * unit.offset
        plain = unit.scale is ONE and (origins == 0 or origins + sum(kelvins) == 0)
        return Quantity(kelvin, KELVIN, loose=True, doubt=doubt if plain else _TEMPERATURE_DOUBT)

    def from_zero(self, value: Quantity) -> Quantity:
        """The value in a unit whose zero is nothing, as products and powers need."""
        if not value.unit.offset:
            return value
        if value.loose:
            return replace(value, unit=value.unit.difference)
        return Quantity(self.express(value, KELVIN), KELVIN)

    def signed(self, value: Quantity) -> Quantity:
        """The value, for a function that depends on its sign."""
        if value.unit.offset and not value.loose:
            raise UnitError(f"the sign of a temperature depends on its unit; subtract 0 [{value.unit}] first")
        return self.from_zero(value)

    def multiply(self, factors: Sequence[tuple[Quantity, Fraction | int]]) -> Quantity:
        """The product of powers."""
        absolute = next((value.unit for value, _ in factors if value.unit.offset and not value.loose), None)
        if absolute and any(
            name.startswith("delta_") and n * exponent < 0 and not value.node.free
            for value, exponent in factors
            for name, n in value.unit.symbols
        ):
            raise UnitError(
                "a coefficient per degree multiplies an absolute temperature; "
                f"subtract 0 [{absolute}] from the temperature, or write the coefficient's unit with K"
            )
        bases = [(self.from_zero(value), exponent) for value, exponent in factors]
        unit = multiply((value.unit, exponent) for value, exponent in bases)
        doubt = next((value.doubt for value, _ in bases if value.doubt), "")
        if absolute and unit.is_temperature:
            doubt = _TEMPERATURE_DOUBT
        node = product((value.node, exponent) for value, exponent in bases)
        bare = all(value.bare for value, _ in bases)
        return Quantity(node, unit, bare, True, doubt)

"""Arithmetic on values with units: which unit each result has, which conversions it needs, and what is ambiguous.

Three rules refuse text that has two readings:

- A bare number takes a unit only if every term of its sum, on both sides of a comparison, has that unit. So its meaning
  does not depend on grouping.
- A conversion is refused if the value's own numbers seem to make it already, or a part of it.
- A temperature is a point on a scale or a difference of two. Where both fit and give different values, it is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

from envelope_cli.expr.graph import ONE, PI, ZERO, Node, const, walk
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.lowering import node_of
from envelope_cli.formula.program.operations import Convert
from envelope_cli.formula.units import multipliers
from envelope_cli.formula.units.by_hand import (
    exact_text,
    refuse_second_conversion,
    require_other_angle,
    require_unconverted,
)
from envelope_cli.formula.units.multipliers import NONE, Multipliers
from envelope_cli.formula.units.quantity import Doubt, Quantity, either, zero
from envelope_cli.formula.units.unit import (
    KELVIN,
    PURE,
    RADIAN,
    DimensionError,
    Unit,
    UnitError,
    convert,
    multiply,
    require_same_turns,
)
from envelope_cli.guards import note_change, refuse

# Writes the instructions of a sum, product or power, once its operands are in the right units.
Join: TypeAlias = Callable[[list[Instruction]], Instruction]

_FROM_ABSOLUTE_ZERO = Doubt(
    "it could count from absolute zero or from the scale's own",
    about_zero=True,
    remedy="for the scale's own, subtract its 0 from each temperature, as in (T - 0 [degC]); only for the other,",
)
_POINT_OR_DIFFERENCE = (
    "a term could be a temperature or a difference of two; "
    "give each number its unit, with delta_degC or delta_degF for a difference"
)


# What holds where a guard is waived.
_TAKES_UNIT = "a bare number takes the unit of the term that it meets"
_PLAIN_DEGREES = "a temperature with a bare number added, such as T - 20, is a plain number of degrees"
_KELVIN_IS_DIFFERENCE = "a term in K that is added to a temperature, or subtracted from it, is a difference"


def converted(value: Instruction, scale: Node, offset: Node = ZERO) -> Instruction:
    if scale is ONE and offset is ZERO:
        return value
    return Instruction(Convert(scale, offset), (value,), source=value.source)


def _written(number: Node, unit: Unit) -> str:
    """How to give a bare number a unit. A unit binds to the digits before it, so only a decimal takes it directly."""
    value = number.rational
    digits = f"{float(value):.12g}" if value is not None and abs(value) < 10**12 else "0"
    return f"{digits} [{unit}]" if Fraction(digits) == value else f"(...) * 1 [{unit}]"


def _ambiguous(number: Node, doubt: Doubt, unit: Unit) -> UnitError:
    units = [each for each in doubt.units if each.dimension == unit.dimension] or [unit]
    choices = " or ".join(_written(number, each) for each in units)
    remedy = f"{doubt.remedy} give it a unit, as in {choices}".lstrip()
    return UnitError(f"a bare number is ambiguous here, as {doubt.reason}; {remedy}")


def _alike(first: Unit, second: Unit) -> bool:
    return first.scale is second.scale and first.offset == second.offset


def have_one_unit(values: Sequence[Quantity]) -> bool:
    """Also in its spelling, so that it does not matter which of the values lends it to their sum."""
    first = values[0].unit
    return all(
        v.unit is first or (v.unit, v.unit.label, v.unit.typed) == (first, first.label, first.typed) for v in values
    )


def _multiplies_pi(number: Node) -> bool:
    parts = walk(number)
    return PI in parts and not any(p.op == "product" and PI in p.args and p.data[p.args.index(PI)] < 0 for p in parts)


def _counts_kelvin(value: Quantity) -> bool:
    """Of a term in a sum of temperatures: whether its unit, like K, serves temperatures and differences alike."""
    return not (value.bare or value.unit.is_temperature_difference)


def _require_one_origin(values: Sequence[Quantity]) -> None:
    """A plain number of degrees, such as 2*(T - 20), must not meet a value that counts from absolute zero."""
    if any(value.on_scale for value in values) and any(value.unit.has_kelvin for value in values):
        refuse(UnitError(_POINT_OR_DIFFERENCE), reading=_PLAIN_DEGREES)


class UnitRules:
    """With `lenient`, as in a spec, any bare number takes the unit it meets; else only 0."""

    def __init__(self, *, lenient: bool) -> None:
        self.lenient = lenient
        self.conversions: dict[str, None] = {}  # those used, in order

    def adapts(self, value: Quantity) -> bool:
        return value.bare and (self.lenient or value.node is ZERO)

    def express(self, value: Quantity, unit: Unit, beside: Multipliers = NONE) -> Instruction:
        """The value as a plain number of `unit`. `beside` multiplies what it is added to or compared with."""
        if value.bare:
            self._require_plain_number(value.node, unit)
        if self.adapts(value) or value.unit.symbols == unit.symbols:
            return value.value
        if value.loose and value.unit.offset and value.unit.offset != unit.offset:
            if value.unit.difference != unit:
                raise UnitError(_POINT_OR_DIFFERENCE)
            return value.value
        scale, offset = convert(value.unit, unit)
        if value.subtracted and unit.offset and not value.unit.offset:
            refuse(
                UnitError(f"{_POINT_OR_DIFFERENCE}; K is converted to {unit} automatically"),
                reading=f"a sum of terms in K is a temperature where it meets {unit}",
            )
        if scale is ONE and offset is ZERO:
            return value.value
        origin = f", from 0 {value.unit} = {exact_text(offset)} {unit}" if offset is not ZERO else ""
        step = f"1 {value.unit.difference.shown} = {exact_text(scale)} {unit.difference.shown}{origin}"
        self.conversions[" ".join(step.split())] = None
        require_unconverted(value, beside, unit, scale)
        return converted(value.value, scale, offset)

    def _require_plain_number(self, number: Node, unit: Unit) -> None:
        """Refuse a bare number that the rule for specs, or for models, would likely misread."""
        if self.lenient:
            if unit.angle > 0 and unit.scale is not ONE and _multiplies_pi(number):
                refuse(
                    UnitError(
                        f"a bare number with pi in it could count radians or {unit}; "
                        f"multiply it by 1 [{'rad/s' if unit.dimension else 'rad'}] or by 1 [{unit}]"
                    ),
                    reading=f"a bare number with pi in it counts {unit}",
                )
        elif number is ZERO:
            if unit.offset:
                raise UnitError(f"0 needs a unit here, since 0 [{unit}] is not 0 [K]")
        elif unit.typed and unit.is_ratio and number is not ONE:
            refuse(
                _ambiguous(number, either(PURE, unit), unit),
                reading=f"a bare number in the model is a pure number, and does not count {unit}",
            )
        elif unit.typed and unit.is_angle and unit.scale is not ONE and not _multiplies_pi(number):
            refuse(
                _ambiguous(number, either(RADIAN, unit), unit),
                reading=f"a bare number in the model counts radians, and not {unit}",
            )

    def pure(self, value: Quantity, role: str) -> Instruction:
        if value.unit.dimension:
            raise DimensionError(f"its {role} is {value.unit.described}, but must have no dimension")
        return self.express(value, PURE)

    def radians(self, angle: Quantity) -> Instruction:
        """The argument of sin, cos or tan."""
        radians = self.pure(angle, "argument")
        if angle.unit.angle and angle.unit.scale is not ONE and multipliers.contain(angle.multipliers, PI):
            refuse_second_conversion(angle.unit, PURE, "with pi")
        return radians

    def take_unit(self, value: Quantity, of: Quantity, beside: Multipliers = NONE) -> Instruction:
        """The value as a plain number of another's unit, which must be beyond doubt for any bare number in it."""
        doubt = of.unclear
        if self.adapts(value):
            if doubt and (value.node is not ZERO or doubt.about_zero):
                refuse(_ambiguous(value.node, doubt, of.unit), reading=_TAKES_UNIT)
        elif value.unit.dimension != of.unit.dimension:
            raise DimensionError(f"a value that is {value.unit.described} needs the dimension of the unit {of.unit}")
        elif value.adopted and (doubt or not _alike(value.unit, of.unit)):
            refuse(_ambiguous(value.adopted, doubt or either(value.unit, of.unit), of.unit), reading=_TAKES_UNIT)
        return self.express(value, of.unit, beside)

    def align(self, values: Sequence[Quantity]) -> tuple[list[Instruction], Quantity]:
        """The values as plain numbers of one unit, and a quantity that stands for any of them."""
        values = self._ratios_as_numbers(self._temperatures_alike(values))
        typed = [value for value in values if not self.adapts(value)]
        if not typed:
            numbers = multipliers.of_sum(value.multipliers for value in values)
            return [value.value for value in values], Quantity(values[0].value, bare=True, multipliers=numbers)
        _require_one_origin(typed)
        lead = typed[0]
        if not have_one_unit(typed):
            lead = min(typed, key=lambda value: (bool(value.unclear), not value.node.free, value.literal))
        doubts = (v.doubt or (None if _alike(lead.unit, v.unit) else either(lead.unit, v.unit)) for v in typed)
        numbers_taken = (v.node if self.adapts(v) else v.adopted for v in values)
        common = Quantity(
            lead.value,
            lead.unit,
            bare=all(value.bare for value in values),
            doubt=max(filter(None, doubts), key=lambda doubt: doubt.about_zero, default=None),
            adopted=next((number for number in numbers_taken if number and number is not ZERO), None),
            multipliers=multipliers.of_sum(value.multipliers for value in (typed if lead.unit.symbols else values)),
            loose=any(value.loose for value in typed),
            subtracted=any(value.subtracted for value in typed),
            on_scale=any(value.on_scale for value in typed),
        )
        beside = multipliers.of_sum(value.multipliers for value in typed if value.unit == lead.unit)
        if not self.lenient:
            for value in values:
                for other in {other.unit for other in typed if not other.literal} if value.bare else ():
                    self._require_plain_number(value.node, other)
        return [self.take_unit(value, common, beside) for value in values], common

    def _ratios_as_numbers(self, values: Sequence[Quantity]) -> Sequence[Quantity]:
        """Among pure and bare numbers, 5 [%] is 0.05: it lends its unit to none of them."""
        ratios = [value.literal and value.unit.is_ratio for value in values]
        others = [value for value, is_ratio in zip(values, ratios, strict=True) if not is_ratio]
        if not any(ratios) or not others or any(value.unit.symbols for value in others):
            return values
        if any(self.adapts(value) and value.node is not ZERO for value in others):
            note_change("the 1 in 1 - 5 [%] was 1 [%], and is now a pure number", releases=["0.1.0"])
        beside = multipliers.of_sum(value.multipliers for value in others if not value.bare) or NONE
        return [
            Quantity(self.express(value, PURE, beside), literal=True) if is_ratio else value
            for value, is_ratio in zip(values, ratios, strict=True)
        ]

    def _temperatures_alike(self, values: Sequence[Quantity]) -> Sequence[Quantity]:
        """The values as all temperatures or all differences. Beside a difference, 2 [degC] is one too."""
        negated = any(value.subtracted and value.doubt and value.doubt.about_zero for value in values)
        if negated and any(value.unit.is_temperature_difference for value in values):
            refuse(UnitError(_POINT_OR_DIFFERENCE), reading=_KELVIN_IS_DIFFERENCE)
        if not any(value.unit.offset for value in values):
            return values
        typed = [value for value in values if not self.adapts(value)]
        in_degrees = any(value.literal and value.unit.offset for value in values)
        if differences := [value for value in typed if value.unit.is_temperature_difference]:
            if in_degrees and any(value.doubt for value in differences):
                refuse(
                    UnitError(_POINT_OR_DIFFERENCE),
                    reading="beside a difference of temperatures, a number in degC or degF is one too",
                )
            return [replace(v, unit=v.unit.difference) if v.loose or v.literal else v for v in values]
        scales = {value.unit.offset for value in typed if value.unit.is_temperature}
        if any((len(scales) > 1 and value.loose) or (in_degrees and value.subtracted) for value in typed):
            refuse(
                UnitError(_POINT_OR_DIFFERENCE),
                reading="the terms in degC, degF and K that are compared are all temperatures",
            )
        return values

    def compare(self, left: Quantity, right: Quantity) -> tuple[Instruction, Instruction, Unit]:
        for limit, value in ((left, right), (right, left)):  # eta/100 < 80 [%]
            is_ratio = limit.literal and limit.unit.is_ratio and value.unit.is_ratio
            if is_ratio and all(multipliers.contain((term,), value.unit.scale) for term in value.multipliers):
                refuse_second_conversion(value.unit, PURE, exact_text(value.unit.scale))
        (first, second), common = self.align([left, right])
        return first, second, common.unit

    def add(self, terms: Sequence[tuple[int, Quantity]], join: Join) -> Quantity:
        if any(value.unit.offset for _, value in terms):
            return self._add_temperatures(terms, join)
        operands, common = self.align([value for _, value in terms])
        if common.unit.is_ratio and common.adopted:  # 1 - eta and 100 - eta are both common
            refuse(_ambiguous(common.adopted, either(PURE, common.unit), common.unit), reading=_TAKES_UNIT)
        total = replace(common, value=join(operands), loose=True, literal=len(terms) == 1 and terms[0][1].literal)
        if not total.unit.is_temperature:
            return total
        if points := [sign for sign, value in terms if _counts_kelvin(value) and not value.loose]:
            total = replace(total, subtracted=sum(points) <= 0)
        if total.unit.is_temperature_difference and any(_counts_kelvin(value) for _, value in terms):
            return replace(total, value=self.express(total, KELVIN), unit=KELVIN)
        return total

    def _add_temperatures(self, terms: Sequence[tuple[int, Quantity]], join: Join) -> Quantity:
        """The signs of the terms in degC or degF add up to 1 in a temperature, and to 0 in a difference."""
        readings = [(sign, value) for sign, value in terms if value.unit.offset]
        others = [(sign, value) for sign, value in terms if not value.unit.offset]
        typed = [value for _, value in terms if not self.adapts(value)]
        unit = next((value for _, value in readings if not value.literal), readings[0][1]).unit
        doubts = (
            v.doubt or (None if v.unit.scale is unit.scale else either(unit.difference, v.unit.difference))
            for v in typed
        )
        doubt = next(filter(None, doubts), None)
        step = replace(zero(unit.difference), doubt=doubt)
        total = join([self.express(v, unit) if v.unit.offset else self.take_unit(v, step) for _, v in terms])
        adopted = next(filter(None, (value.node if value.bare else value.adopted for _, value in terms)), None)
        adopted = None if adopted is ZERO else adopted
        if adopted and doubt:
            refuse(_ambiguous(adopted, doubt, unit), reading=_TAKES_UNIT)
        origins = sum(sign for sign, _ in readings)
        kelvins = [(sign, value) for sign, value in others if _counts_kelvin(value)]
        self._require_no_second_origin(readings, kelvins)
        loose = any(value.bare for _, value in others) or any(value.loose for _, value in readings)
        if origins == 1:
            subtracted = any(sign < 0 and not value.loose for sign, value in kelvins)
            subtracted |= any(value.subtracted for _, value in terms)
            doubt = _FROM_ABSOLUTE_ZERO._replace(units=(unit,)) if subtracted else doubt
            return Quantity(total, unit, doubt=doubt, adopted=adopted, loose=loose, subtracted=subtracted)
        if not kelvins and (origins == 0 or (origins == -1 and loose)):
            return Quantity(total, unit.difference, doubt=doubt, adopted=adopted, on_scale=origins != 0)
        balanced = origins == 0 or (len(readings) == 1 and origins + sum(sign for sign, _ in kelvins) == 0)
        if loose or (not balanced and any(value.literal for _, value in readings)):
            refuse(
                UnitError("it adds temperatures; write a difference in the unit delta_degC or delta_degF"),
                reading="temperatures that are added count from absolute zero",
            )
        kelvin = converted(self.express(Quantity(total, unit), KELVIN), ONE, const((origins - 1) * unit.offset))
        doubt = doubt if balanced else _FROM_ABSOLUTE_ZERO
        return Quantity(kelvin, KELVIN, doubt=doubt, loose=True, subtracted=origins < 0)

    @staticmethod
    def _require_no_second_origin(
        readings: Sequence[tuple[int, Quantity]], kelvins: Sequence[tuple[int, Quantity]]
    ) -> None:
        """What is added in K to a temperature in degC counts as a difference, and must not be meant otherwise."""
        if len(readings) != 1 or readings[0][0] < 0:
            return
        reading = readings[0][1]
        for value in (value for sign, value in kelvins if sign > 0 and not value.loose):
            size = (value.node * value.unit.scale).rational if value.literal else None
            if size is not None and abs(size - reading.unit.offset) < Fraction(1, 2):
                refuse(
                    UnitError(f"{reading.unit} is converted to K automatically; remove the term that does it again"),
                    reading=_KELVIN_IS_DIFFERENCE,
                )
            if reading.literal and (size is None or size > 200):
                refuse(
                    UnitError(
                        f"the term in {value.unit} or the one in {reading.unit} could be the difference; "
                        f"give that one the unit {reading.unit.difference}"
                    ),
                    reading=_KELVIN_IS_DIFFERENCE,
                )

    def from_zero(self, value: Quantity) -> Quantity:
        """The value in a unit whose zero is nothing, as products and powers need."""
        if not value.unit.offset:
            return value
        if value.subtracted:
            refuse(UnitError(_POINT_OR_DIFFERENCE), reading=_KELVIN_IS_DIFFERENCE)
        if value.loose:
            return replace(value, unit=value.unit.difference, on_scale=True)
        kelvin = self.express(value, KELVIN)
        if value.literal:
            refuse(
                UnitError(
                    f"{_written(value.node, value.unit)} could be a difference or a temperature; "
                    f"write {_written(value.node, value.unit.difference)} or {_written(node_of(kelvin), KELVIN)}"
                ),
                reading="in a product, a number in degC or degF is a temperature, counted from absolute zero",
            )
        return Quantity(kelvin, KELVIN, doubt=_FROM_ABSOLUTE_ZERO)

    def signed(self, value: Quantity) -> Quantity:
        """The value, for a function that depends on its sign. Only a difference of temperatures has one."""
        if value.unit.offset and not value.loose:
            raise UnitError(f"the sign of a temperature depends on its unit; subtract 0 [{value.unit}] first")
        return replace(self.from_zero(value), on_scale=value.on_scale, literal=False)

    def multiply(self, factors: Sequence[tuple[Quantity, Fraction | int]], join: Join) -> Quantity:
        """The product of powers."""
        if all(value.unit is PURE for value, _ in factors):  # the usual case, to which no rule applies
            named = [(value, exponent) for value, exponent in factors if not value.bare]
            return Quantity(
                join([value.value for value, _ in factors]),
                bare=not named,
                adopted=named[0][0].adopted if len(named) == 1 and named[0][1] == 1 else None,
                multipliers=multipliers.of_product((value.multipliers, exponent) for value, exponent in factors),
                loose=True,
            )
        absolute = next((v.unit for v, _ in factors if v.unit.offset and not v.loose and not v.literal), None)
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
        named = [(value, exponent) for value, exponent in bases if not value.bare]
        _require_one_origin([value for value, _ in named])
        for divisor in {value.unit for value, exponent in named if exponent < 0}:
            for other in {value.unit for value, exponent in named if exponent > 0}:
                if other.dimension == divisor.dimension:
                    require_same_turns(other, divisor)
        numbers = multipliers.of_product((value.multipliers, exponent) for value, exponent in bases)
        unit = multiply((value.unit, exponent) for value, exponent in bases)
        if unit.has_ratio and len(named) > 1:  # 5 [%] of something has the unit of that thing
            if self.lenient and any(v.literal and v.unit.is_ratio and exponent > 0 for v, exponent in bases):
                note_change("a bare number beside 5 [%] * x counted %, and now counts as x does", releases=["0.1.0"])
            bases = [
                (Quantity(self.express(v, PURE)) if v.literal and v.unit.is_ratio and exponent > 0 else v, exponent)
                for v, exponent in bases
            ]
            unit = multiply((value.unit, exponent) for value, exponent in bases)
        scaled = named[0][0] if len(named) == 1 and named[0][1] == 1 else None
        if scaled and unit.is_angle and not scaled.literal:
            require_other_angle(multipliers.of_product((v.multipliers, n) for v, n in bases if v.bare), unit)
        doubt = next((value.doubt for value, _ in bases if value.doubt), None) if unit.symbols else None
        if doubt and doubt.about_zero and "kelvin" not in unit.dimension:
            doubt = None
        if unit.has_ratio and [n for v, n in named if v.unit.symbols or v.node.free] != [1]:
            doubt = doubt or either(unit.without_ratios, unit)
        return Quantity(
            join([value.value for value, _ in bases]),
            unit,
            bare=not named,
            literal=bool(scaled and scaled.literal and unit.is_ratio and not any(v.node.free for v, _ in bases)),
            doubt=doubt,
            adopted=scaled.adopted if scaled else None,
            multipliers=numbers,
            loose=True,
            subtracted=unit.is_temperature and any(value.subtracted for value, _ in bases),
            on_scale="kelvin" in unit.dimension and any(value.on_scale for value, _ in bases),
        )

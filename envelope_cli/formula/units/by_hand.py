"""Refusals of a conversion by hand that would be applied again."""

from __future__ import annotations

from fractions import Fraction
from itertools import combinations

from envelope_cli.expr.graph import ONE, PI, Node, const
from envelope_cli.formula.units import multipliers
from envelope_cli.formula.units.multipliers import NONE, Multipliers
from envelope_cli.formula.units.quantity import Quantity
from envelope_cli.formula.units.unit import (
    DEGREE,
    Unit,
    UnitError,
    multiply,
)
from envelope_cli.guards import refuse

_MOST_NAMES = 8
_NO_CONVERSION = "each factor is a pure number, applied beside any automatic conversion"


def exact_text(node: Node) -> str:
    """A conversion factor or offset: a fraction, perhaps times powers of pi and of whole numbers."""
    if node.op == "sum":
        (factor,), rest = node.data[1], exact_text(node.args[0])
        return (
            f"{rest}/{exact_text(const(1 / factor))}"
            if factor.numerator == 1
            else f"{exact_text(const(factor))}*{rest}"
        )
    if node.op == "product":
        powers = zip(map(exact_text, node.args), node.data, strict=True)
        return "*".join(base if power == 1 else f"{base}^({power})" for base, power in powers)
    if node is PI:
        return "pi"
    if max(node.data.numerator.bit_length(), node.data.denominator.bit_length()) > 10_000:
        raise UnitError("a conversion factor is larger than the limit of 3,000 digits")
    decimal = f"{float(node.data):.12g}" if Fraction(1, 10**12) < abs(node.data) < 10**12 else "0"
    return decimal if Fraction(decimal) == node.data else str(node.data)


def refuse_second_conversion(source: Unit, target: Unit, factor: str) -> None:
    slope = f", or [1/{source}] for one that is per {source}" if source.is_angle else ""
    refuse(
        UnitError(
            f"a value that is {source.described} is converted to {target.shown or 'a pure number'} automatically, "
            f"and its numbers seem to do that again; remove the factor {factor}, or its inverse, if it is that "
            f"conversion, or else give each number a unit, with [1] for a pure one{slope}"
        ),
        reading=_NO_CONVERSION,
    )


def require_unconverted(value: Quantity, beside: Multipliers, target: Unit, scale: Node) -> None:
    """Terms beside the value may convert it too. Those that are pure numbers have no unit to do that in steps."""
    source, numbers = value.unit, multipliers.of_product([(value.multipliers, 1), (beside, -1)])
    if numbers == NONE:
        return
    angles = source.angle or target.angle
    if multipliers.contain(numbers, scale) or (angles and not source.dimension and multipliers.lean_to(numbers, scale)):
        refuse_second_conversion(source, target, exact_text(scale))
    for part in _parts_of_conversion(source, target) if target.symbols or value.multipliers != NONE else ():
        if multipliers.contain(numbers, part, multipliers.TOLERANCE_OF_PART):
            refuse_second_conversion(source, target, exact_text(part))
    if (turns := source.counts_turns - target.counts_turns) and multipliers.contain(numbers, PI**turns):
        refuse_second_conversion(source, target, "2*pi")


def _parts_of_conversion(source: Unit, target: Unit) -> list[Node]:
    """The steps that people take by hand: to or from SI, for a whole unit or for one or two of its names."""
    ratio = multiply([(source.difference, 1), (target.difference, -1)]).symbols
    few = [Unit(names) for count in (1, 2) for names in combinations(ratio[:_MOST_NAMES], count)]
    return [source.in_si, target.in_si**-1, *(unit.in_si for unit in few)]


def require_other_angle(numbers: Multipliers, unit: Unit) -> None:
    """Refuse the factor that would convert an angle into the unit that it has already."""
    factor = PI / 180 if unit.scale is ONE else 180 / PI if unit.scale is DEGREE.scale else ONE
    if multipliers.contain(numbers, factor):
        refuse(
            UnitError(f"the angle is in {unit} already; remove the factor that converts it, or correct its unit"),
            reading=_NO_CONVERSION,
        )

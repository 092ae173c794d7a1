"""Checks on a model without unit literals, where nothing is converted: a textbook formula may expect other units.

Such a formula has round factors, as in sin(2*a), sin(a/10) or sin(0.85*a). Any other factor, as in sin(0.37*a), was
fitted to the plain numbers, and is taken as it stands.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from envelope_cli.expr.graph import ONE, PI, Node, walk
from envelope_cli.formula.units.multipliers import TOLERANCE
from envelope_cli.formula.units.unit import DEGREE, RADIAN, Unit

_INVERSE = ("asin", "acos", "atan")
_MOST_VISITS = 10_000


def _angles(node: Node, units: Mapping[str, Unit]) -> Iterator[tuple[str, Unit, float]]:
    """The angles of which a value is a multiple, or a sum of multiples: the name, unit and factor of each."""
    pending, seen = [(node, 1.0)], set[tuple[Node, float]]()
    while pending and len(seen) < _MOST_VISITS:
        node, factor = entry = pending.pop()
        if entry in seen:
            continue
        seen.add(entry)
        if node.op == "var" and node.data in units and units[node.data].angle == 1:
            yield node.data, units[node.data], factor
        elif node.op in _INVERSE:
            yield f"the result of {node.op}", RADIAN, factor
        elif node.op == "sum":
            weights = zip(node.args, node.data[1], strict=True)
            pending += [(part, factor * float(abs(weight))) for part, weight in weights if 1e-9 < abs(weight) < 1e9]
        elif node.op in ("abs", "max", "min", "select"):
            pending += [(part, factor) for part in node.args[node.op == "select" :]]
        elif node.op == "product":
            powers = dict(zip(node.args, node.data, strict=True))
            of_pi = powers.pop(PI, 0)
            angles = [
                part for part in powers if part.op in _INVERSE or any(x in units and units[x].angle for x in part.free)
            ]
            plain = all(_keeps_size(part) for part in powers if part not in angles)
            if len(angles) == 1 and powers[angles[0]] == 1 and plain and abs(of_pi) < 3:
                pending.append((angles[0], factor * math.pi ** float(of_pi)))


def _keeps_size(factor: Node) -> bool:
    """Whether a factor, such as x, exp(-x) or 1 + 0.1*x, hides no conversion among its own numbers."""
    return factor.op in ("var", "exp") or (factor.op == "sum" and abs(factor.data[0]) == 1)


def _is_round(factor: float) -> bool:
    """Whether it is a whole number of thirds or quarters or, below 2, of twentieths or any part up to twelfths."""
    multiples = (factor * parts for parts in ((*range(7, 13), 20) if factor < 2 else (3, 4)))
    return factor < 1000 and any(each > 0.5 and abs(each - round(each)) < 1e-9 for each in multiples)


def _is_near(factor: float, conversion: float) -> bool:
    return any(abs(factor / (conversion * simple) - 1) < TOLERANCE for simple in (0.5, 1, 2))


def misread_angle(node: Node, wanted: Unit, units: Mapping[str, Unit]) -> tuple[str, Unit] | None:
    """The name and unit of an angle that should arrive in `wanted`, but lacks its conversion or has one too many."""
    for name, unit, factor in _angles(node, units):
        if unit.angle_scale is not wanted.scale:
            if _is_round(factor) and (factor < 20 or wanted.scale is ONE):
                return name, unit
            if _is_near(factor, 180 / math.pi if wanted.scale is ONE else math.pi / 180):  # the wrong way round
                return name, unit
        elif _is_near(factor, math.pi / 180) or (wanted.scale is ONE and _is_near(factor, 180 / math.pi)):
            return name, unit
    return None


def argument_fault(function: str, argument: Node, units: Mapping[str, Unit]) -> str | None:
    """Why sin, sind or one of their kin would misread its argument."""
    wanted = DEGREE if function.endswith("d") else RADIAN
    if not (found := misread_angle(argument, wanted, units)):
        return None
    name, unit = found
    problem = f"{name} is in {unit}, and {function} takes {'degrees' if wanted is DEGREE else 'radians'}"
    if unit.angle_scale is wanted.scale:
        return f"{problem}, but a factor converts it; remove the factor, or correct the unit"
    remedy = "convert it"
    if unit.angle_scale in (DEGREE.scale, ONE):
        remedy = f"write {function[:3]}{'d' if wanted is RADIAN else ''} for {function}, with no conversion"
    fitted = f"write {function}d(rad2deg(...)) or pass its --dialect" if wanted is RADIAN else "declare no unit"
    return f"{problem}; {remedy}, or, if the model was fitted to the plain number, {fitted}"


def output_fault(value: Node, output: str, unit: Unit) -> str | None:
    """Why an output that is an angle would misread the result of atan or its kin."""
    if not unit.is_angle or not misread_angle(value, unit, {}):
        return None
    if unit.scale is ONE:
        return f"{output} is in {unit}, but the formula converts an angle; remove that, or correct the unit"
    remedy = "write asind, acosd, atand or atan2d" if unit.scale is DEGREE.scale else "convert the result"
    return f"{output} is in {unit}, but asin, acos, atan and atan2 give radians; {remedy}, or declare the unit rad"


def percentage_fault(value: Node, units: Mapping[str, Unit]) -> str | None:
    """Why a factor such as 1 - eta would misread a percentage as a fraction."""
    ratios = {name for name, unit in units.items() if unit.is_ratio}
    for node in walk(value) if ratios else ():
        if node.op == "sum" and len(node.args) == 1 and abs(node.data[0]) == abs(node.data[1][0]):
            (part,) = node.args
            if part.op == "var" and part.data in ratios:
                name, unit = part.data, units[part.data]
                return (
                    f"{name} is in {unit}, but meets 1 as a fraction would; write ({name}/{(1 / unit.scale).data}) for "
                    "it, or, if the model was fitted to the plain number, pass its --dialect or declare no unit"
                )
    return None

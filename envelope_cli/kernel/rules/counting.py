"""Counts of special points: on a line, on every slice of a box, and in several inputs."""

from fractions import Fraction
from math import inf
from typing import NamedTuple

from envelope_cli.exact.constants import Point
from envelope_cli.exact.region import Region, between
from envelope_cli.expr.graph import Node, substitute
from envelope_cli.expr.term import EQ, GT, LT, NE, Fact
from envelope_cli.kernel.proof.goals import Convexity, Order, Stationary, is_total, shows
from envelope_cli.kernel.proof.prover import Prover, need
from envelope_cli.kernel.rules.continuity import is_analytic, is_continuous, shapes
from envelope_cli.kernel.rules.piecewise import sign_line, stretches
from envelope_cli.kernel.rules.sign_chart import derivatives

ROLLE_ORDERS = 4
COLLARS = (Fraction(0), Fraction(1, 64), Fraction(1, 4096))


class Tally(NamedTuple):
    points: list[Point]
    obstacle: str = ""  # why there is no finite count; the points then show it


def on_line(prover: Prover, expr: Node, name: str, region: Region, what: str) -> Tally:
    def tally(places: list[Node], obstacle: str = "") -> Tally:
        rest = region.member({name: places[0]}) if places else {}
        return Tally([{**rest, name: place} for place in places], obstacle)

    places: list[Node] = []
    if what == "roots":
        expr = substitute(expr, region.fixed)
        for stretch in stretches(prover, region, name):
            line = sign_line(prover, expr, name, stretch.low, stretch.high)
            if 0 in line.signs:
                gap = line.signs.index(0)
                return tally([between(*line.points[gap : gap + 2])], "is 0 on a whole stretch")
            places += [place for place in stretch.members(line.points) if line.has(EQ, place)]
        return tally(places)
    for shape in shapes(prover, expr, name, region):
        if shape.jumps:
            return tally([shape.breaks[shape.jumps[0]]], "is discontinuous")
        if what == "inflections":
            places += [cut.high for cut in shape.inflections()]
        elif level := next((gap for gap in shape.gaps(1) if gap.sign == 0), None):
            return tally([between(level.low, level.high)], "is level on a whole stretch")
        else:
            places += shape.stationary()[what]
    return tally(places)


def in_several_inputs(prover: Prover, expr: Node, region: Region, what: str) -> Tally:
    """For a continuous expression."""
    expr = substitute(expr, region.fixed)
    idle = [name for name in region.free if name not in region.used(expr)]
    if idle and what != "saddles":
        return Tally([])  # level along an input, so no extremum is strict
    region = region.at({name: between(*region.span(name)[1:]) for name in idle})
    if not region.free:
        return Tally([region.member({})], "is level everywhere")
    found = prover.answer(Stationary(expr, region))
    if idle and found:
        need(is_analytic(prover, expr, region.free, region))
        return Tally([found[0][0]], "has a whole line of stationary points")
    kinds = ("minima", "maxima") if what == "extrema" else (what,)
    return Tally([point for point, kind in found if kind in kinds])


def on_every_slice(prover: Prover, expr: Node, name: str, region: Region, what: str, wanted: tuple[int, int]) -> bool:
    """Whether the count is shown to lie in the range on every slice along the input."""
    need(is_total(prover, expr, region) if what == "roots" else is_continuous(prover, expr, region))
    order = 0 if what == "roots" else 2 if what == "inflections" else 1
    inner = region.opened([name])
    test, slope, *higher = derivatives(expr, name, order + ROLLE_ORDERS * (wanted[1] > 1) + 1)[order:]
    if wanted[0] == 0 and _has_none(prover, expr, name, region, what):
        return True
    need(is_analytic(prover, expr, [name], inner))
    zeros = (inner if order else region).given(Fact(test, EQ))
    if what == "saddles":
        return wanted[0] == 0 and shows(prover, slope, NE, zeros)
    crossing = {"minima": GT, "maxima": LT}.get(what)
    if crossing and wanted[0] == 0 and shows(prover, slope, NE - crossing, zeros):
        return True
    need(region == region.ignoring(name))  # so that each slice is one interval
    _, low, high = region.span(name)
    if not region.facts and any(_slices_alike(prover, expr, name, region, order, share) for share in COLLARS):
        others = {other: place for other, place in region.member({}).items() if other != name}
        found = on_line(prover, expr, name, region.at(others), what)
        return not found.obstacle and wanted[0] <= len(found.points) <= wanted[1]
    least, most = 0, inf
    need(order or is_analytic(prover, expr, [name], region))
    if any(shows(prover, slope, side, zeros) for side in (GT, LT)):
        most = 1
    elif wanted[1] > 1:  # by Rolle's theorem
        most = next((k for k, each in enumerate(higher[: wanted[1] - 1], 2) if shows(prover, each, NE, inner)), inf)
    if wanted[0] and is_total(prover, test, region) and is_analytic(prover, expr, [name], region):
        for side in [crossing] if crossing else [GT, LT]:
            if shows(prover, test, NE - side, region.at({name: low})) and shows(
                prover, test, side, region.at({name: high})
            ):
                least = 1
    return wanted[0] <= least and most <= wanted[1]


def _slices_alike(prover: Prover, expr: Node, name: str, box: Region, order: int, share: Fraction) -> bool:
    """Whether a derivative has the same sign pattern on all slices of a box, inside which it is analytic.

    Simple zeros move continuously. They never leave the core, if they never cross its ends. A collar of this share of
    the range, with no zero, may lie between the core and an end, where the expression need not be smooth.
    """
    *_, test, slope = derivatives(expr, name, order + 1)
    _, low, high = box.span(name)
    first, last = low + (high - low) * share, high - (high - low) * share
    core = box.within(name, first, last)
    collars = [box.opened([name]).within(name, *ends) for ends in ((low, first), (last, high))] if share else []
    faces = [box.at({name: end}) for end in (low, high)] if not (order and share) else []
    return (
        is_analytic(prover, expr, box.free, core)
        and all(is_total(prover, slope, part) for part in (core, *collars))
        and all(shows(prover, test, NE, face) or shows(prover, test, EQ, face) for face in faces)
        and all(shows(prover, test, NE, collar) for collar in collars)
        and shows(prover, slope, NE, core.given(Fact(test, EQ)))
    )


def _has_none(prover: Prover, expr: Node, name: str, region: Region, what: str) -> bool:
    if what == "roots":
        return shows(prover, expr, NE, region)
    if what == "inflections":
        return any(prover.proves(Convexity(expr * side, name, region)) for side in (1, -1))
    if what == "saddles":
        inner = region.opened([name])
        return is_analytic(prover, expr, [name], inner) and shows(prover, derivatives(expr, name, 1)[1], NE, inner)
    return any(prover.proves(Order(expr * side, name, True, region)) for side in (1, -1))

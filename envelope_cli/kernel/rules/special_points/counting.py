"""Counts of special points: on a line, on every slice of a box, and in several inputs."""

from contextlib import suppress
from typing import NamedTuple

from envelope_cli.exact.constants import Point
from envelope_cli.exact.region import Region, between
from envelope_cli.expr.graph import Node, substitute
from envelope_cli.expr.term import EQ
from envelope_cli.kernel.proof.goals import SliceCount, Stationary
from envelope_cli.kernel.proof.prover import Prover, Refused, need
from envelope_cli.kernel.rules.lines.piecewise import sign_line, stretches
from envelope_cli.kernel.rules.smoothness.continuity import is_analytic, shapes
from envelope_cli.kernel.rules.tables.corner_counts import places_on_line, strict_extrema
from envelope_cli.kernel.rules.tables.table_cells import parts_with_roots


class Tally(NamedTuple):
    points: list[Point]
    obstacle: str = ""  # why there is no finite count; the points then show it


def on_line(prover: Prover, expr: Node, name: str, region: Region, what: str) -> Tally:
    """In one input, read from the sign charts of the expression, its slope or its curvature."""

    def tally(places: list[Node], obstacle: str = "") -> Tally:
        rest = region.member({name: places[0]}) if places else {}
        return Tally([{**rest, name: place} for place in places], obstacle)

    with suppress(Refused):
        return tally(*places_on_line(expr, name, region, what))
    places: list[Node] = []
    if what == "roots":
        expr = substitute(expr, region.fixed)
        for form, part in parts_with_roots(expr, name, region):
            for stretch in stretches(prover, part, name):
                line = sign_line(prover, form, name, stretch.low, stretch.high)
                if 0 in line.signs:
                    gap = line.signs.index(0)
                    return tally([between(*line.points[gap : gap + 2])], "zero_stretch")
                places += [place for place in stretch.members(line.points) if line.has(EQ, place)]
        return tally(list(dict.fromkeys(places)))
    for shape in shapes(prover, expr, name, region):
        if shape.jumps:
            return tally([shape.breaks[shape.jumps[0]]], "discontinuous")
        if what == "inflections":
            places += [cut.high for cut in shape.inflections()]
        elif level := next((gap for gap in shape.gaps(1) if gap.sign == 0), None):
            return tally([between(level.low, level.high)], "level_stretch")
        else:
            places += shape.stationary()[what]
    return tally(places)


def in_several_inputs(prover: Prover, expr: Node, region: Region, what: str) -> Tally:
    """For a continuous expression."""
    expr = substitute(expr, region.fixed)
    idle = [name for name in region.free if name not in region.used(expr)]
    if idle and what != "saddles":
        return Tally([])  # level along an input, so no extremum is strict
    region = region.at({name: between(low, high) for name, low, high in map(region.span, idle)})
    if not region.free:
        return Tally([region.member({})], "constant")
    with suppress(Refused):
        return Tally(strict_extrema(expr, region, what))
    found = prover.answer(Stationary(expr, region))
    if idle and found:
        need(is_analytic(prover, expr, region.free, region), "analytic")
        return Tally([found[0][0]], "stationary_line")
    kinds = ("minima", "maxima") if what == "extrema" else (what,)
    return Tally([point for point, kind in found if kind in kinds])


def on_every_slice(prover: Prover, expr: Node, name: str, region: Region, what: str, wanted: tuple[int, int]) -> bool:
    """Whether the count is shown to lie in the range on every slice along the input."""
    return prover.proves(SliceCount(expr, name, region, what, *wanted))

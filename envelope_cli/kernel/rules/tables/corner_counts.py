"""The special points of an expression in tables, read from the corners of its cells. These may raise Refused."""

import numpy as np

from envelope_cli.exact.constants import Point
from envelope_cli.exact.region import Region, between
from envelope_cli.expr.graph import Node
from envelope_cli.kernel.proof.prover import need
from envelope_cli.kernel.rules.tables.corner_values import corners, signs

MAX_POINTS = 5_000
_TURNS = {"minima": (1,), "maxima": (-1,), "extrema": (1, -1)}  # the sign of the slope after such a point


def places_on_line(expr: Node, name: str, region: Region, what: str) -> tuple[list[Node], str]:
    """The roots or extrema in one input, or else a place in a stretch that leaves no finite count, with that obstacle.

    Each cell is level or strictly monotone. So the extrema are the corners where the differences change sign, and a
    linear cell has a root inside it exactly if the signs at its ends are opposite.
    """
    need(what in ("roots", *_TURNS), "kind-changes-sign")
    found = corners(expr, region, name)
    found.need_plain(region, "linear", "linear" if what == "roots" else "monotone")
    need([line.name for line in found.lines] == [name], "one-input")
    (line,), values = found.lines, found.values
    at_corners, rises = signs(values), signs(np.diff(values))
    if (level := np.flatnonzero((rises == 0) & ((at_corners[1:] == 0) | (what != "roots")))).size:
        inside = between(*map(line.coordinate, line.places[level[0] : level[0] + 2]))
        return [inside], "zero_stretch" if what == "roots" else "level_stretch"
    if what == "roots":
        cells = np.flatnonzero(at_corners[1:] * at_corners[:-1] < 0)
        shares = values[cells] / (values[cells] - values[cells + 1])
        places = np.append(line.places[cells] + shares * np.diff(line.places)[cells], line.places[at_corners == 0])
    else:
        places = line.places[1:-1][(rises[1:] != rises[:-1]) & np.isin(rises[1:], _TURNS[what])]
    need(len(places) <= MAX_POINTS, "few-points")
    return list(map(line.coordinate, sorted(places))), ""


def strict_extrema(expr: Node, region: Region, what: str) -> list[Point]:
    """In several inputs: the inner corners that are below, or above, their two neighbours along each input.

    The slopes from such a corner outweigh the products of the offsets nearby. Through any other inner point there is
    a segment along an input on which the expression is linear, or starts level or the other way.
    """
    need(what in _TURNS, "kind-changes-sign")
    found = corners(expr, region)
    found.need_plain(region, "linear")
    need(len(found.lines) == len(region.free), "every-input")
    indices = []
    for turn in _TURNS[what]:
        chosen = np.ones(found.values.shape, bool)
        for axis, line in enumerate(found.lines):
            rises = np.pad(signs(found.along(line.name, 1)), [(0, 0)] * (chosen.ndim - 1) + [(1, 1)])
            chosen &= np.moveaxis((rises[..., :-1] == -turn) & (rises[..., 1:] == turn), -1, axis)
        indices += np.argwhere(chosen).tolist()
    need(len(indices) <= MAX_POINTS, "few-points")
    return [region.member(found.point(index)) for index in sorted(indices)]

"""Candidates for counterexamples and points of contact."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.constants import Point, Unknown, bounds, sign
from envelope_cli.exact.digits import exact_text, short_between
from envelope_cli.exact.region import Region, between
from envelope_cli.expr.graph import Node, const, substitute, walk
from envelope_cli.kernel.rules.lines.piecewise import sign_line
from envelope_cli.search.engine import Search
from envelope_cli.search.numeric.optima import active
from envelope_cli.search.numeric.sampling import Sampler

LINE_POINTS = 65


def lines_through(sampler: Sampler, points: Floats, axis: int, count: int = LINE_POINTS) -> Floats:
    """Shape (inputs, points, count): a grid across the range of one input, through each point."""
    grid = np.repeat(points[:, :, None], count, axis=2)
    grid[axis] = np.linspace(sampler.low[axis, 0], sampler.high[axis, 0], count)
    return grid


def crossings(sampler: Sampler, expr: Node, points: Floats, most: int = 3) -> Iterator[tuple[str, Floats]]:
    """Inputs and points of the region next to a sign change along that input, the most central lines first."""
    for axis, name in enumerate(sampler.names):
        if name in expr.free:
            grid = lines_through(sampler, points, axis)
            signs = np.where(sampler.feasible(grid), np.sign(sampler.values([expr], grid)[0]), np.nan)
            changes = np.abs(np.diff(signs, axis=1)) >= 1
            for line in np.flatnonzero(changes.any(axis=1))[:most]:
                yield name, grid[:, line, changes[line].argmax()]


def zeros(search: Search, sampler: Sampler, expr: Node, starts: Floats) -> Iterator[Point]:
    """Exact points where the expression is 0, found on lines parallel to an input."""
    for name, place in crossings(sampler, expr, starts, 2):
        for point in sampler.roundings(place)[:: 3 if len(sampler.names) > 1 else 99]:
            others = {other: value for other, value in point.items() if other != name}
            try:
                line = sign_line(search, substitute(expr, others), *sampler.region.span(name))
            except Unknown:
                continue
            found = [{**others, name: x} for x in line.points if line.has(frozenset([0]), x)]
            yield from found[:4]


def on_boundary(search: Search, sampler: Sampler, place: Floats) -> Iterator[Point]:
    """Exact points near the place at which a fact is just met."""
    for expr in active(sampler, [fact.expr for fact in sampler.region.facts if 0 in fact.signs], place):
        yield from islice(zeros(search, sampler.box, expr, place[:, None]), 4)


def exceeds_binary64(expr: Node, sampler: Sampler) -> bool:
    """Whether some part of a small expression becomes so large or small that products leave binary64's range."""
    parts = [node for node in walk(expr) if node.op in ("exp", "sinh", "cosh", "tanh", "sigmoid", "erf")]
    if not 0 < len(parts) <= 20:
        return False
    sizes = np.abs(np.nan_to_num(sampler.values([node.args[0] for node in parts], sampler.points))).max(1, initial=0)
    return any(
        size > (200 if node.op in ("exp", "sinh", "cosh") else 15) for node, size in zip(parts, sizes, strict=True)
    )


def decimals_near(point: Point) -> Iterator[Point]:
    """Points that a user can type, ever closer to an exact one."""
    for bits in (24, 64, 128, 400):
        yield {name: const(short_between(*bounds(x, bits))) if x.op != "const" else x for name, x in point.items()}


def off_odd_ends(region: Region, point: Point) -> Point:
    """With a decimal just inside in place of each end of a range that is none, such as pi/4."""
    moved = dict(point)
    for name, low, high in region.spans:
        if low is not high and point.get(name) in (low, high) and not exact_text(point[name]):
            inner = point[name] + (low + high - 2 * point[name]) / 1000
            moved[name] = between(low, inner) if point[name] is low else between(inner, high)
    return moved


def sign_or_none(expr: Node, region: Region, point: Point) -> int | None:
    """The sign at a point of the region's box."""
    try:
        return sign(expr, Region(region.spans).member(point))
    except Unknown:
        return None

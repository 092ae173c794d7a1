"""Polygons, hulls and neighbourhoods as facts. Each is closed.

A shape with few sides is written out in linear comparisons, on which every rule works. Any other is a `member` node.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cmp_to_key
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from envelope_cli.exact.balls import approximate
from envelope_cli.exact.constants import Unknown, compare, sign
from envelope_cli.exact.point_sets import Hull, Neighbourhood, Points
from envelope_cli.exact.region import Region, Span, affine_root
from envelope_cli.expr.graph import Node, const, substitute
from envelope_cli.expr.logic import FALSE, all_of, any_of, negated
from envelope_cli.expr.term import GE, Fact

Vertex: TypeAlias = tuple[Node, ...]  # two coordinates
MOST_EDGES, MOST_INTERVALS, MOST_BOXES = 32, 256, 8  # of a shape that is written out


def _left_of(start: Vertex, end: Vertex, place: Vertex) -> Node:
    """Positive where the place lies to the left of the line from the start to the end."""
    return (end[0] - start[0]) * (place[1] - start[1]) - (end[1] - start[1]) * (place[0] - start[0])


def _between(axis: Node, low: Node, high: Node) -> list[Fact]:
    return [Fact(axis - low, GE), Fact(high - axis, GE)]


def _edges(vertices: Sequence[Vertex]) -> list[tuple[Vertex, Vertex]]:
    return list(pairwise([*vertices, vertices[0]]))


def _ranks(values: Sequence[Node]) -> tuple[list[Node], list[int]]:
    """The distinct constants in order, and the position of each value among them."""
    distinct: list[Node] = []
    position = {}
    for value in sorted(dict.fromkeys(values), key=cmp_to_key(compare)):
        if not distinct or compare(distinct[-1], value):
            distinct.append(value)
        position[value] = len(distinct) - 1
    return distinct, [position[value] for value in values]


def crossing(vertices: Sequence[Vertex]) -> tuple[int, int] | None:
    """Two edges that meet other than at a vertex between them. Edge k starts at vertex k, and has a length."""
    edges, count = _edges(vertices), len(vertices)
    for index, ((a, b), (_, c)) in enumerate(pairwise([*edges, edges[0]])):
        onward = (b[0] - a[0]) * (c[0] - b[0]) + (b[1] - a[1]) * (c[1] - b[1])
        if not sign(_left_of(a, b, c)) and sign(onward) < 0:
            return index, (index + 1) % count
    ranks = np.array([_ranks(values)[1] for values in zip(*vertices, strict=True)])
    low, high = (pick(ranks, np.roll(ranks, -1, axis=1)) for pick in (np.minimum, np.maximum))
    overlap = ((low[:, :, None] <= high[:, None]) & (low[:, None] <= high[:, :, None])).all(axis=0)
    for first, second in np.argwhere(np.triu(overlap, 2)).tolist():
        pairs = (edges[first], edges[second]), (edges[second], edges[first])
        straddle = (sign(_left_of(*line, a)) * sign(_left_of(*line, b)) <= 0 for line, (a, b) in pairs)
        if second - first < count - 1 and all(straddle):
            return first, second
    return None


def polygon(axes: Vertex, vertices: Sequence[Vertex]) -> Fact:
    """For vertices without a `crossing`. A polygon that turns only one way is the meet of its edges' half-planes."""
    edges = _edges(vertices)
    turns = {sign(_left_of(*edge, after)) for edge, (_, after) in pairwise([*edges, edges[0]])} - {0}
    if len(turns) == 1:
        return all_of(Fact(_left_of(*edge, axes) * min(turns), GE) for edge in edges)
    return any_of(_trapezoids(axes, vertices))


def _trapezoids(axes: Vertex, vertices: Sequence[Vertex]) -> Iterator[Fact]:
    """Between two neighbouring vertices' first coordinates, the inside lies above every other edge (Jordan)."""
    places, ranks = _ranks([first for first, _ in vertices])
    spanning: list[list[tuple[Vertex, Vertex]]] = [[] for _ in places]
    for (a, b), (start, end) in zip(_edges(vertices), pairwise([*ranks, ranks[0]]), strict=True):
        for slab in range(min(start, end), max(start, end)):
            spanning[slab].append((a, b) if start < end else (b, a))
    starts: dict[tuple[tuple[Vertex, Vertex], ...], Node] = {}  # of the pairs of edges that are under way
    for slab, (place, edges) in enumerate(zip(places, spanning, strict=True)):
        middle = (place + places[slab + 1]) / 2 if edges else place
        heights = {(a, b): a[1] + (b[1] - a[1]) * (middle - a[0]) / (b[0] - a[0]) for a, b in edges}
        ordered = [edge for _, edge in sorted(zip(_ranks(list(heights.values()))[1], heights, strict=True))]
        pairs = list(zip(ordered[::2], ordered[1::2], strict=True))
        for lower, upper in [pair for pair in starts if pair not in pairs]:
            sides = Fact(_left_of(*lower, axes), GE), Fact(-_left_of(*upper, axes), GE)
            yield all_of([*_between(axes[0], starts.pop((lower, upper)), place), *sides])
        starts = dict.fromkeys(pairs, place) | starts


def _convex_corners(points: Points) -> list[int]:
    """Of points in a plane, the vertices of their hull in order (Andrew's monotone chain). The points are sorted."""
    xs, ys = points.numerators.tolist()
    corners: list[int] = []
    for rows in (range(len(points)), reversed(range(len(points)))):
        chain: list[int] = []
        for c in rows:
            while len(chain) > 1:
                a, b = chain[-2:]
                if (xs[b] - xs[a]) * (ys[c] - ys[a]) > (ys[b] - ys[a]) * (xs[c] - xs[a]):
                    break
                chain.pop()
            chain.append(c)
        corners += chain[:-1]
    return corners


def _vertex(points: Points, row: int) -> Vertex:
    return tuple(const(points.exact(axis, row)) for axis in range(len(points.axes)))


def hull(points: Points) -> Fact:
    if len(points.axes) == 1:
        return all_of(_between(*points.axes, *_vertex(points, 0), *_vertex(points, -1)))
    if len(points.axes) == 2 and 3 <= len(corners := _convex_corners(points)) <= MOST_EDGES:
        return polygon(points.axes, [_vertex(points, row) for row in corners])
    return Hull(points).fact


def on_line(fact: Fact, span: Span) -> Fact:
    """For a fact in one input: one with the same truth in the span, written out if it is about a `member` node."""
    member, signs = fact
    moving = [axis for axis, argument in enumerate(member.args) if argument.free]
    if member.op != "member" or len(moving) != 1 or not affine_root(member.args[moving[0]], span.name):
        return fact
    shape, (axis,) = member.data, moving
    if isinstance(shape, Hull):
        inside = _chord(shape, member.args, axis, span)
    else:
        values = [shape.points.exact(axis, row) for row in shape.rows_near(member.args)]
        inside = neighbourhood(Points([member.args[axis]], [values]), [shape.radii[axis]]) if values else FALSE
    return any_of([inside] * (1 in signs) + [negated(inside)] * (-1 in signs))


def _chord(shape: Hull, place: Sequence[Node], axis: int, span: Span) -> Fact:
    """Two supporting planes leave a stretch of the line. If its ends are in the hull, it is the whole chord."""
    ends = np.array([[approximate(substitute(x, {span.name: end})) for end in span[1:]] for x in place])
    normals = shape.guide.chord_normals(shape.points.numerators, shape.points.denominators, np.sort(ends), axis)
    planes = [Fact(shape.above_plane(normal, place), GE) for normal in normals]
    stretch = Region((span,)).given(*planes)
    ends_of = ([substitute(x, {span.name: end}) for x in place] for end in stretch.spans[0][1:])
    if not stretch.empty and not shape.contains_all(list(ends_of)):
        raise Unknown("the ends of a chord of the hull are not known")
    return all_of(planes)


def neighbourhood(points: Points, radii: Sequence[Node]) -> Fact:
    """Some point is within the radius along each axis."""
    runs = [(row, row) for row in range(len(points))]  # the first and the last point of each box
    if len(radii) == 1 and radii[0].op == "const":
        gaps = np.flatnonzero(np.diff(points.numerators[0]) > 2 * radii[0].data * points.denominators[0]).tolist()
        runs = list(zip([0, *(gap + 1 for gap in gaps)], [*gaps, -1], strict=True))
    if len(runs) > (MOST_INTERVALS if len(radii) == 1 else MOST_BOXES):
        return Neighbourhood(points, radii).fact
    return boxes(points, radii, points.axes, runs)


def boxes(points: Points, radii: Sequence[Node], place: Sequence[Node], runs: Iterable[tuple[int, int]]) -> Fact:
    """The place is within the radii of the box from the first to the last point of some run."""
    found = (zip(place, _vertex(points, first), _vertex(points, last), radii, strict=True) for first, last in runs)
    return any_of(
        all_of(side for axis, low, high, radius in box for side in _between(axis, low - radius, high + radius))
        for box in found
    )

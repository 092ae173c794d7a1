"""The rules for a SignClaim about the hull or the neighbourhood of the data, which a `member` node stands for."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from envelope_cli.exact import shapes
from envelope_cli.exact.constants import bounds, sign
from envelope_cli.exact.point_sets import Hull, Neighbourhood
from envelope_cli.exact.region import Region, affine_root
from envelope_cli.expr import logic
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, const, substitute, var
from envelope_cli.expr.term import GE, GT, Fact
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Array, Interval, Mask
from envelope_cli.kernel.enclosure.natural import values
from envelope_cli.kernel.enclosure.taylor import taylor_form
from envelope_cli.kernel.network.layers import layers
from envelope_cli.kernel.network.relaxation import ceiling
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.goals import SignClaim, require
from envelope_cli.kernel.proof.parameters import item
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, need, refuted
from envelope_cli.kernel.rules.boxes.cover import Cover, Covered, cover_of, settled_levels
from envelope_cli.kernel.rules.coverage.hull import MAX_CORNERS, corners
from envelope_cli.records import record

Cell: TypeAlias = list[tuple[Fraction, Fraction]]  # a range for each argument of a `member` node
Kind = TypeVar("Kind", Hull, Neighbourhood)
MAX_BOXES = 256
OPEN = -1  # the code of a cell that is left to enclosures; -2 - k is that of one inside the box of point k


def _point_set(fact: Fact, kind: type[Kind]) -> Kind:
    """The fact then says that its arguments are inside the set if it allows the sign 1, and otherwise outside."""
    need(fact.expr.op == "member" and not fact.signs >= {-1, 1}, "fact-is-membership")
    need(isinstance(fact.expr.data, kind), "fact-is-membership")
    found: Kind = fact.expr.data
    return found


def scaled_input(argument: Node) -> tuple[str, Node] | None:
    """If the argument is affine in one input: that input, and its value in terms of the argument `var(input)`."""
    name = min(argument.free, default="")
    line = affine_root(argument, name) if len(argument.free) == 1 else None
    return (name, line[0] + var(name) / derivative(argument, name)) if line else None


def whole_cell(member: Node, region: Region) -> Cell:
    """Rational bounds on the arguments, which are exact where they can be. Each must be affine in at most one input."""
    need(all(not each.free or scaled_input(each) for each in member.args), "arguments-affine")
    ends = {name: low for name, low, _ in region.spans}, {name: high for name, _, high in region.spans}
    found = [[x for end in ends for x in bounds(substitute(each, end))] for each in member.args]
    return [(min(each), max(each)) for each in found]


def boxes_around(member: Node, low: Array, high: Array, root: Interval, names: Sequence[str]) -> tuple[Array, Mask]:
    """For each box of the arguments: a part of the root with all that maps into it, and if anything may."""
    ends, is_met = np.repeat(root.ends, low.shape[1], axis=2), np.ones(low.shape[1], bool)
    for argument, least, most in zip(member.args, low, high, strict=True):
        if scaled := scaled_input(argument):
            ((start, end, _),) = values([scaled[1]], {scaled[0]: (least, most)})
            axis = names.index(scaled[0])
            ends[:, axis] = np.minimum(ends[:, axis], [-start, end])
        elif not argument.free:
            ((start, end, _),) = values([argument], {"": (least[:1], most[:1])})
            is_met &= (least <= end) & (start <= most)
    return ends, is_met & (-ends[0] <= ends[1]).all(axis=0)


def outer_cells(cells: Sequence[Cell], width: int) -> tuple[Array, Array]:
    low, high = np.array(cells, float).reshape(-1, width, 2).T
    return np.nextafter(low, -np.inf), np.nextafter(high, np.inf)


def _open_cells(near: Neighbourhood, whole: Cell, codes: Sequence[int]) -> list[Cell]:
    """Closed cells with every place of the whole one that is outside the neighbourhood. All numbers here are exact.

    The codes go breadth first. One that is not negative cuts the cell in two at an end of a point's box, which it
    numbers by side, axis and point. The two parts cover the cell, wherever that end lies.
    """
    need(all(abs(end) < 2**1000 for ends in whole for end in ends), "finite-box")
    pending, found, shape = deque([whole]), [], (2, len(whole), len(near.points))
    for code in codes:
        need(pending and -2 - shape[2] < code < np.prod(shape), "cell-codes")
        cell = pending.popleft()
        if code == OPEN:
            found.append(cell)
        elif code < 0:
            box = ((near.inner_end(0, axis, -2 - code), near.inner_end(1, axis, -2 - code)) for axis in range(shape[1]))
            need(all(a <= low and high <= b for (low, high), (a, b) in zip(cell, box, strict=True)), "cell-near-point")
        else:
            side, axis, row = map(int, np.unravel_index(code, shape))
            cut, (low, high) = near.inner_end(side, axis, row), cell[axis]
            pending += ([*cell[:axis], part, *cell[axis + 1 :]] for part in ((low, cut), (cut, high)))
    need(not pending, "tree-complete")
    return found


def roots_near(fact: Fact, cells: Sequence[int], region: Region, root: Interval, names: Sequence[str]) -> Interval:
    """Boxes with every place of the root at which the fact holds."""
    near = _point_set(fact, Neighbourhood)
    if 1 in fact.signs:
        low, high = near.outer_boxes
    else:
        low, high = outer_cells(_open_cells(near, whole_cell(fact.expr, region), cells), len(near.radii))
    ends, is_met = boxes_around(fact.expr, low, high, root, names)
    return Interval(ends[:, :, is_met], root.arithmetic)


class AffineForms(NamedTuple):
    """On each box, each expression lies in `centres + slopes @ t`, where t in [-1, 1] runs from end to end of an input.

    For a network this holds only as a lower bound.
    """

    centres: Interval  # (expressions, boxes)
    slopes: Interval  # (inputs, expressions, boxes)


def affine_forms(exprs: Sequence[Node], cover: Cover, ends: Array) -> AffineForms:
    """The mean-value form. Its slopes are unbounded unless the expression is defined and continuous on the box."""
    arithmetic = cover.arithmetic
    boxes = Interval(arithmetic.numbers(ends), arithmetic)
    found = taylor_form(tuple(exprs), cover.names, 1, arithmetic)(boxes)
    middle = arithmetic.middle(boxes.low, boxes.high)
    low, high, centre = (Interval.between(each, each, arithmetic) for each in (boxes.low, boxes.high, middle))
    half = Interval.between(np.full((1, 1), 0.5), np.full((1, 1), 0.5), arithmetic)
    slopes = Interval(found.slopes.ends.swapaxes(1, 2), arithmetic)
    shift = (slopes * ((low + high) * half - centre)[:, None]).sum()
    centres = (found.centres + shift).widened(~found.defined, ~found.defined)
    return AffineForms(centres, slopes * ((high - low) * half)[:, None])


def goal_form(cover: Cover, ends: Array) -> AffineForms:
    """Of the cover's goal, by the first plane below it if it is a network."""
    expr, arithmetic = cover.goals[0].expr, cover.arithmetic
    if not cover.linear:
        return affine_forms([expr], cover, ends)
    runs = [(each.least, *each.plane) for each in cover.lower_bounds(ends, tree.HOLDS)]
    least, *plane = (np.concatenate(each, axis=-1) for each in zip(*runs, strict=True))
    centre, own, slack = (np.stack([ceiling(-each, arithmetic), ceiling(each, arithmetic)]) for each in plane)
    slopes = np.zeros(ends.shape)
    slopes[:, [cover.names.index(name) for name in layers(expr).inputs]] = own
    forms = [Interval(arithmetic.numbers(each), arithmetic) for each in (centre, slack, slopes)]
    centres = (forms[0] - forms[1]).widened(np.isnan(least), np.isnan(least))
    return AffineForms(centres[None], forms[2][:, None])


def lagrangian_bounds(hull: Hull, goal: AffineForms, arguments: AffineForms, normals: Array) -> tuple[Array, Array]:
    """Lower bounds on each box for `e - g` and for `-g`, where `g = normal @ arguments - its least value in the hull`.

    In the hull `g >= 0`, whatever the normal. So there `e` is no less than the first bound (weak duality), and if the
    second is positive, the box has no place in the hull.
    """
    arithmetic, least = goal.centres.arithmetic, hull.least_heights(normals)
    weights, floor = (Interval.between(each, each, arithmetic) for each in (normals, least))
    centre = floor - (weights * arguments.centres).sum()
    slopes = (weights[:, None] * Interval(arguments.slopes.ends.swapaxes(1, 2), arithmetic)).sum()
    with_goal = goal.centres[0] + centre - abs(goal.slopes[:, 0] - slopes).sum()
    return with_goal.low, (centre - abs(slopes).sum()).low


def corners_of(member: Node, whole: Cell, names: Sequence[str], ends: Array) -> list[tuple[Fraction, ...]]:
    """The corners of boxes that hold the arguments' values on these boxes, as far as they lie in the whole cell."""
    found = values(member.args, {name: (-ends[0, axis], ends[1, axis]) for axis, name in enumerate(names)})
    need(2 ** sum(bool(each.free) for each in member.args) <= MAX_CORNERS, "few-enough-corners")
    ranges = (
        [
            {Fraction(max(least, min(end, most))) for end in pair}
            for pair in zip(low.tolist(), high.tolist(), strict=True)
        ]
        for (low, high, _), (least, most) in zip(found, whole, strict=True)
    )
    return list(dict.fromkeys(corner for box in zip(*ranges, strict=True) for corner in product(*map(sorted, box))))


@record
class DataCovered(Covered, tag="data-covered"):
    """The same goal, for a cover that heeds one neighbourhood and one hull. Each is the index of a fact."""

    near: int | None = None
    hull: int | None = None
    cells: Sequence[int] = ()  # for the outside of a neighbourhood: see `_open_cells`
    normals: str = ""  # from `tree.pack`, for the inside of a hull: binary32 numbers for each leaf with the code HOLE

    @property
    def key(self) -> str:
        return replace(self, subdivision=tree.Subdivision("", 0, 0), cells=(), normals="").digest[:12]


@DataCovered.rule("enclosures")
def _enclosures(prover: Prover, goal: DataCovered) -> Outcome:
    """Interval branch and bound, with multipliers for a hull.

    Premises: the trees start from the region's box, or from `roots_near`, and are complete. Each leaf is settled as in
    `cover.py`, or else has the code HOLE. For the inside of a hull, one of the `lagrangian_bounds` with that leaf's
    normal is then positive. For its outside, each corner of the leaf is in the hull, and so by convexity all of it.
    Conclusion: the claim holds.
    """
    region, names = goal.region, goal.names
    need(goal.subdivision.bits == 53 and not goal.subdivision.holes, "plain-subdivision")
    root = tree.outer_box([region.span(name) for name in names], BINARY64)
    if goal.near is not None:
        root = roots_near(item(region.facts, goal.near), goal.cells, region, root, names)
        region = region.without(region.facts[goal.near])
    cover = cover_of(prover, replace(goal, region=region))
    levels = settled_levels(prover, cover, root, goal.subdivision)
    holes = np.concatenate([root.ends[:, :, :0], *(each.boxes[:, :, each.codes == tree.HOLE] for each in levels)], 2)
    if not holes.size:
        return PROVED
    need(goal.hull is not None, "box-settled")
    member, signs = fact = item(goal.region.facts, goal.hull or 0)
    points = _point_set(fact, Hull)
    if 1 not in signs:
        places = corners_of(member, whole_cell(member, region), names, holes)
        need(points.contains_all([list(map(const, place)) for place in places]), "box-in-hull")
        return PROVED
    stream = tree.unpack(goal.normals, "<f4")
    need(stream.size == len(member.args) * holes.shape[2], "one-entry-each")
    normals = stream.reshape(-1, len(member.args)).T.astype(float)
    need(np.isfinite(normals).all(), "real-number")
    for at in range(0, holes.shape[2], 1 << 12):
        ends, own = holes[:, :, at : at + (1 << 12)], normals[:, at : at + (1 << 12)]
        with cover.arithmetic.active():
            forms = goal_form(cover, ends), affine_forms(member.args, cover, ends)
            with_goal, alone = lagrangian_bounds(points, *forms, own)
            need((((with_goal > 0) & (cover.goals[0].signs >= GT)) | (alone > 0)).all(), "bound-in-hull")
    return PROVED


@SignClaim.rule("data-cover")
def _data_cover(
    prover: Prover,
    claim: SignClaim,
    subdivision: tree.Subdivision,
    near: int | None = None,
    hull: int | None = None,
    cells: Sequence[int] = (),
    normals: str = "",
) -> Outcome:
    """Premise: the goal `data-covered`, in all the free inputs that are mentioned. Conclusion: the claim holds."""
    own, names = (Fact(claim.expr, claim.signs),), claim.region.used(claim.expr)
    need(0 < len(names) < tree.FACE, "inputs-in-range")
    return prover.answer(DataCovered(own, claim.region, names, subdivision, False, near, hull, cells, normals))


@SignClaim.rule("planes")
def _planes(prover: Prover, claim: SignClaim, fact: int, normals: Sequence[Sequence[Fraction]]) -> Outcome:
    """A hull lies above each of its supporting planes.

    Premises: that fact is about a hull, and the claim holds if it speaks of the polytope above the planes with these
    normals instead. If it says "outside", all of that polytope in the region's box lies in the hull.
    Conclusion: the claim holds.
    """
    member, signs = chosen = item(claim.region.facts, fact)
    hull = _point_set(chosen, Hull)
    need(all(len(normal) == len(member.args) for normal in normals), "one-entry-each")
    planes = [Fact(hull.above_plane(normal, member.args), GE) for normal in normals]
    if 1 not in signs:
        require(prover, member, GT, Region(claim.region.spans).given(*planes), "polytope-in-hull")
        planes = [logic.negated(logic.all_of(planes))]
    require(prover, claim.expr, claim.signs, claim.region.without(chosen).given(*planes), "claim-by-planes")
    return PROVED


@SignClaim.rule("boxes")
def _boxes(prover: Prover, claim: SignClaim, fact: int) -> Outcome:
    """The definition of a neighbourhood.

    Premises: that fact is about one, and the claim holds if it speaks of the union of the points' boxes instead.
    Conclusion: the claim holds.
    """
    member, signs = chosen = item(claim.region.facts, fact)
    near = _point_set(chosen, Neighbourhood)
    need(len(near.points) <= MAX_BOXES, "few-enough-boxes")
    inside = shapes.boxes(near.points, near.radii, member.args, ((row, row) for row in range(len(near.points))))
    region = claim.region.without(chosen).given(inside if 1 in signs else logic.negated(inside))
    require(prover, claim.expr, claim.signs, region, "claim-by-boxes")
    return PROVED


@SignClaim.rule("vertices")
def _vertices(prover: Prover, claim: SignClaim) -> Outcome:
    """A hull is convex, and a polytope is the convex hull of its vertices (Minkowski's theorem).

    Premises: the claim puts affine arguments in a hull, and holds at each vertex of the box, cut by its linear facts.
    Conclusion: the claim holds. A vertex that is in the region and not in the hull refutes it.
    """
    member, region = claim.expr, claim.region
    hull = _point_set(Fact(member, claim.signs), Hull)
    need(1 in claim.signs, "inside-of-hull")
    whole_cell(member, region)
    used = region.used(member)
    part = Region(tuple(span for span in region.spans if span.name in used), region.facts)
    vertices = list(corners(part))
    if not vertices or hull.contains_all([[substitute(each, vertex) for each in member.args] for vertex in vertices]):
        return PROVED
    outside = next((each for each in vertices if part.contains(each) and sign(member, each) < 0), None)
    need(outside is not None, "corner-in-hull")
    return refuted(region.member(outside or {}))

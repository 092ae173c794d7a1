"""Cover a region with boxes, and settle each by an enclosure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from math import comb
from typing import NamedTuple

import numpy as np

from envelope_cli.exact.region import Region, Span
from envelope_cli.expr.graph import Node, const, walk
from envelope_cli.expr.term import ANY, GE, GT, LE, Fact
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Interval, Mask
from envelope_cli.kernel.arithmetic.multiprecision import Multiprecision
from envelope_cli.kernel.enclosure.taylor import Bounds, TaylorForm, taylor_form
from envelope_cli.kernel.network.backsubstitution import LowerBound, network
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.prover import PROVED, Goal, Here, Outcome, Prover, need
from envelope_cli.kernel.proof.tree import Subdivision
from envelope_cli.records import record
from envelope_cli.run import run_cache

MAX_ORDER, MAX_TAYLOR_TERMS = 16, 400
POLYGON_NODES = 200
REPLAY = Multiprecision(128)
CHUNK, ROUND = 1 << 14, 1 << 19  # boxes in a task, and in memory


class Assessment(NamedTuple):
    holds: Mask
    outside: Mask
    toward_low: Mask  # (inputs, boxes): the claim on the lower face implies it on the box
    toward_high: Mask
    goals: Bounds
    facts: Bounds | None


@record
class Cover:
    """At each point where the facts hold, one of the goals holds, or (unless `total`) is undefined."""

    goals: tuple[Fact, ...]
    facts: tuple[Fact, ...]
    names: tuple[str, ...]
    order: int
    arithmetic: Arithmetic
    total: bool = False
    linear: bool = False  # the only goal is bounded as a network, and no box shrinks to a face

    def form(self) -> TaylorForm:
        return taylor_form(tuple(goal.expr for goal in self.goals), self.names, self.order, self.arithmetic)

    def assess(self, ends: Array) -> Assessment:
        with self.arithmetic.active():
            boxes = Interval(self.arithmetic.numbers(ends), self.arithmetic)
            goals = self.form()(boxes)
            met = [goals.values[row].within(goal.signs) for row, goal in enumerate(self.goals)]
            holds = np.asarray((np.array(met) & (goals.defined | (not self.total))).any(axis=0))
            # A box may shrink to a face only along inputs on which the undecided facts do not depend.
            movable = np.full(ends.shape[1:], len(self.goals) == 1 and bool(self.goals[0].signs - {0}))
            movable &= self.goals[0].signs <= GE and not self.total
            outside, facts = self.outside(boxes)
            if facts:
                for row, fact in enumerate(self.facts):
                    sure = facts.values[row].within(fact.signs) & facts.defined[row]
                    movable &= sure | np.array([[name not in fact.expr.free] for name in self.names])
            slopes = goals.slopes[0]
            return Assessment(holds, outside, movable & slopes.within(GE), movable & slopes.within(LE), goals, facts)

    def outside(self, boxes: Interval) -> tuple[Mask, Bounds | None]:
        """Where some fact fails on all of the box. Call inside `active()`."""
        if not self.facts:
            return np.zeros(boxes.ends.shape[2], bool), None
        exprs = tuple(fact.expr for fact in self.facts)
        order = 0 if _is_large_polygon(exprs) else min(self.order, 2)
        facts = taylor_form(exprs, self.names, order, self.arithmetic)(boxes)
        fails = [facts.values[row].within(ANY - fact.signs) for row, fact in enumerate(self.facts)]
        return np.asarray(np.any(fails, axis=0)), facts

    def lower_bounds(self, ends: Array, code: int) -> Iterator[LowerBound]:
        """By the method of a leaf's code, for one run of the boxes after another. Call inside `active()`."""
        bound, refine = network(self.goals[0].expr, self.arithmetic, code == tree.DIFFERENTIAL), code >= tree.REFINED
        ends = ends[:, [self.names.index(name) for name in bound.layers.inputs]]
        return (bound(ends[:, :, at : at + bound.stride], refine) for at in range(0, ends.shape[2], bound.stride))


@run_cache(256)
def _is_large_polygon(exprs: tuple[Node, ...]) -> bool:
    """Whether they are the least and greatest of many linear forms, so that their slopes cost much and add little."""
    nodes = walk(*exprs)
    terms = {term.op for node in nodes if node.op == "sum" and len(node.args) > 1 for term in node.args}
    is_polygon = terms <= {"var"} and {node.op for node in nodes} <= {"const", "var", "sum", "max"}
    return is_polygon and len(nodes) > POLYGON_NODES


def in_holes(ends: Array, holes: Array) -> Mask:
    """`holes` has shape (2, inputs, holes), like the boxes. Lower ends are negated, so one comparison tests both."""
    inside = np.zeros(ends.shape[2], bool)
    for index in range(holes.shape[2]):
        inside |= (ends <= holes[:, :, index : index + 1]).all(axis=(0, 1))
    return inside


def hole_ends(subdivision: Subdivision, width: int) -> Array:
    need(
        all(len(hole) == width and all(low <= high for low, high in hole) for hole in subdivision.holes), "hole-is-box"
    )
    holes: Array = np.array(subdivision.holes, float).reshape(-1, width, 2).T * np.array([-1, 1])[:, None, None]
    return holes


def hole_spans(holes: Array, names: Sequence[str]) -> list[list[Span]]:
    return [
        [
            Span(name, const(Fraction(-low)), const(Fraction(high)))
            for name, (low, high) in zip(names, hole, strict=True)
        ]
        for hole in holes.T.tolist()
    ]


def inside(region: Region, spans: Sequence[Span]) -> Region:
    for span in spans:
        region = region.within(*span)
    return region


def _settled(task: tuple[Cover, tree.Level]) -> bool:
    """Whether each of these leaves is settled, and each of these boxes may shrink to its face."""
    cover, (ends, codes, faces) = task
    if cover.linear:
        with cover.arithmetic.active():
            outside, _ = cover.outside(Interval(cover.arithmetic.numbers(ends), cover.arithmetic))
            ends, codes = ends[:, :, ~outside], codes[~outside]
            runs = (cover.lower_bounds(ends[:, :, codes == code], code) for code in set(codes.tolist()))
            return all((each.least > 0).all() for run in runs for each in run)
    found = cover.assess(ends)
    shrinks = ((faces == tree.KEEP) | np.where(faces == tree.LOW, found.toward_low, found.toward_high)).all(axis=0)
    return bool((found.holds | found.outside | ((codes == tree.FACE) & shrinks)).all())


@record
class Covered(Goal[Outcome], tag="covered"):
    """At each point of the region outside the holes, one of the alternatives holds, or (unless `total`) is undefined.

    The goal fixes the subdivision, so its one rule has no choice to make. A search that has grown the tree by the same
    enclosures can therefore take it as answered, and leave the work to the checker.
    """

    alternatives: tuple[Fact, ...]
    region: Region
    names: tuple[str, ...]  # the inputs of the boxes, which include all the free ones that are mentioned
    subdivision: Subdivision
    total: bool

    @property
    def key(self) -> str:
        """Without the subdivision, so that a damaged one is refused for what is wrong with it."""
        return replace(self, subdivision=Subdivision("", 0, 0)).digest[:12]


@Covered.rule("enclosures")
def _enclosures(prover: Prover, goal: Covered) -> Outcome:
    """The fundamental theorem of interval arithmetic: an enclosure on a box holds every value on that box.

    Premises: the tree is complete, so its leaves leave no gap in the region's box. Each leaf lies in a hole, or its
    enclosure shows that an alternative holds or that a fact fails on all of it. A box may shrink to a face on which a
    lower bound is least, by the sign of the slope's enclosure (the monotonicity test), but only if there are no holes,
    for the face could fall into one. A `linear` cover shows that one expression is positive, by linear relaxation.
    Conclusion: the goal holds.
    """
    cover, holes = cover_of(prover, goal), hole_ends(goal.subdivision, len(goal.names))
    root = tree.outer_box([goal.region.span(name) for name in goal.names], tree.arithmetic_of(goal.subdivision.bits))
    for level in settled_levels(prover, cover, root, goal.subdivision):
        need(in_holes(level.boxes[:, :, level.codes == tree.HOLE], holes).all(), "box-in-hole")
        need(not holes.size or not (level.codes == tree.FACE).any(), "no-face-beside-holes")
    return PROVED


def cover_of(prover: Prover, goal: Covered) -> Cover:
    (_, bits, order, _, linear, _), names, (first, *others) = goal.subdivision, goal.names, goal.alternatives
    need(0 <= order <= MAX_ORDER and comb(len(names) + order, order) <= MAX_TAYLOR_TERMS, "order-in-range")
    need(not linear or (not others and first.signs >= GT and bits == 53 and first.expr.free), "linear-lower-bound")
    arithmetic = REPLAY if prover.arb_only and bits == 53 else tree.arithmetic_of(bits)
    return Cover(goal.alternatives, goal.region.facts, names, order, arithmetic, goal.total, linear)


def settled_levels(prover: Prover, cover: Cover, root: Interval, subdivision: Subdivision) -> Iterator[tree.Level]:
    """The tree's levels. Once they are all taken, each face and each leaf is checked, but for the code HOLE."""
    waiting: list[tree.Level] = []

    def settle() -> None:
        boxes = tree.gathered(waiting)
        tasks = [(cover, tree.chosen(boxes, slice(at, at + CHUNK))) for at in range(0, boxes.codes.size, CHUNK)]
        workers = prover.workers if subdivision.bits == 53 else Here()  # Arb's numbers do not pickle
        need(workers.map(_settled, tasks) == [True] * len(tasks), "box-settled")
        waiting.clear()

    for level in tree.unfold(root, subdivision.tree, subdivision.cuts):
        yield level
        waiting.append(tree.chosen(level, (level.codes >= tree.FACE) & (level.codes != tree.HOLE)))
        if sum(each.codes.size for each in waiting) > ROUND:
            settle()
    if waiting:
        settle()


def covered_but_for_holes(
    prover: Prover,
    alternatives: tuple[Fact, ...],
    region: Region,
    subdivision: Subdivision,
    *,
    total: bool = False,
    names: tuple[str, ...] = (),
) -> list[list[Span]]:
    """Require a Covered goal, and return the holes, for which the caller must answer."""
    names = names or region.used(*(each.expr for each in alternatives))
    need(names, "inputs-in-range")
    holes = hole_ends(subdivision, len(names))
    need(prover.proves(Covered(alternatives, region, names, subdivision, total)), "covered")
    return hole_spans(holes, names)

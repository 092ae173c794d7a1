"""Branch and bound on a region that the hull or the neighbourhood of the data cuts."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.point_sets import Hull, Neighbourhood
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import Node
from envelope_cli.expr.term import GT, Fact
from envelope_cli.kernel.arithmetic.interval import Array, Interval, Mask
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.boxes.cover import Cover
from envelope_cli.kernel.rules.coverage import data_regions as rules
from envelope_cli.search.bisection import Bisection, Decision
from envelope_cli.search.engine import Search
from envelope_cli.search.numeric.data_regions import memberships, moved_to
from envelope_cli.search.numeric.sampling import Sampler

CELL_WORK, PROGRAM_WORK = 150, 4  # a cell; a linear program, for each axis squared
PROBES = 64  # of the open boxes, whose places are tested as counterexamples
FINEST = 2.0**-30  # of a range
SAFETY = 1e-9  # of a bound's size, so that it also holds on another processor


class Cells:
    """Cuts the outside of a neighbourhood at the ends of its boxes. It compares their ranks, which is exact."""

    def __init__(self, member: Node, region: Region) -> None:
        near: Neighbourhood = member.data
        whole = rules.whole_cell(member, region)
        (least, most), (low, high) = rules.outer_cells([whole], len(whole)), near.outer_boxes
        self._rows = np.flatnonzero(((low <= most) & (least <= high)).all(axis=0))
        self._shape = 2, len(whole), len(near.points)
        self._places: list[Floats] = []
        ranks = []
        for axis, ends in enumerate(whole):
            _, firsts, alike = np.unique(near.points.numerators[axis, self._rows], True, True)
            exact = [[near.inner_end(side, axis, row) for row in self._rows[firsts]] for side in (0, 1)]
            order = sorted({*ends, *exact[0], *exact[1]}, key=lambda each: (float(each), each))
            rank = {end: index for index, end in enumerate(order)}
            self._places.append(np.array(order, float))
            own = np.array([[rank[end] for end in side] for side in exact], int)[:, alike]
            ranks.append(np.concatenate([own, [[rank[end]] for end in ends]], axis=1))
        self._ranks = np.stack(ranks, axis=1)  # by side, axis and row; the last row is the whole cell
        self.pending = [(self._ranks[:, :, -1], np.arange(self._rows.size))]  # each with the rows that may meet it
        self.codes: list[int] = []

    def boxes(self, cells: Sequence[tuple[Array, Array]]) -> tuple[Floats, Floats]:
        ranks = np.array([cell for cell, _ in cells])
        low, high = np.array([places[ranks[:, :, axis]] for axis, places in enumerate(self._places)]).transpose(2, 0, 1)
        return np.nextafter(low, -np.inf), np.nextafter(high, np.inf)

    def advance(self, is_settled: Mask) -> list[tuple[Array, Array]]:
        """Code one level. Returns the new gaps: cells that no box reaches into, and that are not settled."""
        level, self.pending, gaps = self.pending, [], []
        for (cell, rows), settled in zip(level, is_settled.tolist(), strict=True):
            (low, high), (start, end) = self._ranks[:, :, rows], cell[:, :, None]
            depth = np.minimum(high, end) - np.maximum(low, start) + (start == end)
            meets = np.flatnonzero((depth > 0).all(axis=0))
            if settled or not meets.size:
                self.codes.append(rules.OPEN)
                gaps += [] if settled else [(cell, rows)]
                continue
            best = meets[np.log(depth[:, meets]).sum(axis=0).argmax()]
            outside = np.stack([low[:, best] - cell[0], cell[1] - high[:, best]]) / np.maximum(cell[1] - cell[0], 1)
            row = int(self._rows[rows[best]])
            if outside.max() <= 0:
                self.codes.append(-2 - row)
                continue
            if outside.max() > 3 / 4:  # a cut by the middle keeps the tree shallow
                axis = int((cell[1] - cell[0]).argmax())
                offsets = abs(2 * self._ranks[:, axis, rows[meets]] - cell[:, axis].sum())
                side, chosen = np.unravel_index(offsets.argmin(), offsets.shape)
                if offsets.min() < cell[1, axis] - cell[0, axis]:
                    self._cut(cell, rows[meets], int(side), axis, int(rows[meets[chosen]]))
                    continue
            side, axis = map(int, np.unravel_index(outside.argmax(), outside.shape))
            self._cut(cell, rows[meets], side, axis, rows[best])
        return gaps

    def _cut(self, cell: Array, rows: Array, side: int, axis: int, by: int) -> None:
        self.codes.append(int(np.ravel_multi_index((side, axis, self._rows[by]), self._shape)))
        lower, upper = cell.copy(), cell.copy()
        lower[1, axis] = upper[0, axis] = self._ranks[side, axis, by]
        self.pending += [(lower, rows), (upper, rows)]


class DataBisection(Bisection):
    """Of several hulls or neighbourhoods, it heeds one each, and prefers an inside to an outside."""

    def __init__(self, goal: Fact, sampler: Sampler) -> None:
        region = self._region = sampler.region
        self._sampler = sampler
        self._near, self._hull = (next(iter(memberships(region, kind)), None) for kind in (Neighbourhood, Hull))
        super().__init__((goal,), region.without(self._near) if self._near else region, sampler.names)
        self._normals: list[bytes] = []  # for each level
        self._last_normals = b""
        self._example: Floats | None = None
        self._cells = Cells(self._near.expr, region) if self._near and 1 not in self._near.signs else None
        if self._near and not (self._cells and self._cells.pending):
            self._start_from_roots(self._near)

    def _start_from_roots(self, near: Fact) -> None:
        codes = self._cells.codes if self._cells else ()
        self._root = rules.roots_near(near, codes, self._region, self._root, self.cover.names)
        self._frontier = self._root.ends
        self.state = "open" if self._root.ends.size else "done"

    def step(self) -> Step:
        near, hull = (self._region.facts.index(fact) if fact else None for fact in (self._near, self._hull))
        cells, normals = self._cells.codes if self._cells else [], tree.pack(self._normals[: len(self._levels)])
        return {**super().step(), "rule": "data-cover", "near": near, "cells": cells, "hull": hull, "normals": normals}

    def advance(self, search: Search) -> None:
        self._example = None
        if self._near and self._cells and self._cells.pending:
            self._cut_cells(search, self._near, self._cells)
        else:
            super().advance(search)
        if self._example is not None:
            self.state, self.place = "violated", self._example

    def _cut_cells(self, search: Search, near: Fact, cells: Cells) -> None:
        def boxes(some: Sequence[tuple[Array, Array]]) -> Array:
            return rules.boxes_around(near.expr, *cells.boxes(some), self._root, self.cover.names)[0]

        search.work += CELL_WORK * len(cells.pending) + sum(rows.size for _, rows in cells.pending) / 10
        if found := super()._decide(search, self.cover, boxes(cells.pending)):
            if gaps := cells.advance(found.codes > tree.FACE):
                ends = boxes(gaps)
                self._probe(((ends[1] - ends[0]) / 2)[:, np.argsort(-ends.sum(axis=0).prod(axis=0))])
            if not cells.pending:
                self._start_from_roots(near)

    def _probe(self, places: Floats) -> None:
        """Keep a counterexample, if these places have one."""
        expr, signs = self.cover.goals[0]
        (found,) = self._sampler.values([expr], places)
        wrong = np.flatnonzero(~np.isin(np.sign(found), list(signs)) & np.isfinite(found))
        places = places[:, wrong[np.argsort(found[wrong], kind="stable")][:PROBES]]
        if (inside := places[:, self._sampler.feasible(places)]).size:
            self._example = inside[:, 0]

    def _decide(self, search: Search, cover: Cover, ends: Array) -> Decision | None:
        found = super()._decide(search, cover, ends)
        self._last_normals = b""
        if found is None or not self._hull or not (rest := np.flatnonzero(found.codes < tree.FACE)).size:
            return found
        ends, member = ends[:, :, rest], self._hull.expr
        search.work += 3000 + PROGRAM_WORK * len(member.args) ** 2 * rest.size
        if 1 in self._hull.signs:
            settled, places = self._by_multipliers(member, cover, ends)
        else:
            settled, places = self._by_corners(search, member, ends), (ends[1] - ends[0]) / 2
        found.codes[rest[settled]] = tree.HOLE
        found.trouble[rest] = ~settled & ((ends.sum(axis=0) / self._full).max(axis=0) < FINEST)
        self._probe(places[:, ~settled])
        return found

    def _by_multipliers(self, member: Node, cover: Cover, ends: Array) -> tuple[Mask, Floats]:
        """Where a normal settles the box, and a low place in or near the hull on each box."""
        hull: Hull = member.data
        with cover.arithmetic.active():
            goal, arguments = rules.goal_form(cover, ends), rules.affine_forms(member.args, cover, ends)
            own, others, centres = _middle(goal.slopes[:, 0]), _middle(arguments.slopes), _middle(arguments.centres)
            shortfall = (abs(goal.slopes[:, 0]).sum() - goal.centres[0]).high
            is_bound = np.isfinite(shortfall) & (cover.goals[0].signs >= GT) & bool(cover.goals[0].expr.free)
            slopes = np.nan_to_num((own[:, None] * others).sum(axis=0) / (others**2).sum(axis=0)) * is_bound
            reach = abs(others).sum(axis=0)
            enough = np.where(is_bound, shortfall, SAFETY)
            solution = hull.guide.lowest(centres - reach, centres + reach, slopes, enough)
            normals = np.nan_to_num(solution.normals.astype("<f4"))
            with_goal, alone = rules.lagrangian_bounds(hull, goal, arguments, normals.astype(float))
            size = (abs(normals) * reach).sum(axis=0)
            settled = (is_bound & (with_goal > SAFETY * (size + abs(shortfall)))) | (alone > SAFETY * size)
        self._last_normals = normals[:, settled].T.tobytes()
        lowest = np.where(own > 0, -ends[0], np.where(own < 0, ends[1], (ends[1] - ends[0]) / 2))
        places = moved_to(member, solution.places, lowest, cover.names)
        return settled, np.clip(places, self._sampler.low, self._sampler.high)

    def _by_corners(self, search: Search, member: Node, ends: Array) -> Mask:
        hull: Hull = member.data
        whole, names = rules.whole_cell(member, self._region), self.cover.names
        middles = self._sampler.values(member.args, (ends[1] - ends[0]) / 2)
        settled = hull.seems_to_contain(middles)
        search.work += CELL_WORK * 2 ** len(member.args) * settled.sum()
        boxes = [rules.corners_of(member, whole, names, ends[:, :, [index]]) for index in np.flatnonzero(settled)]
        corners: dict[tuple[Fraction, ...], bool] = dict.fromkeys((each for box in boxes for each in box), False)
        if corners:
            corners.update(zip(corners, hull.seems_to_contain(np.array(list(corners), float).T), strict=True))
        settled[settled] = [all(map(corners.__getitem__, box)) for box in boxes]
        return settled

    def _grow(self, codes: Array, faces: Array) -> None:
        self._normals[len(self._levels) :] = [self._last_normals if (codes == tree.HOLE).any() else b""]
        super()._grow(codes, faces)


def _middle(interval: Interval) -> Floats:
    return np.asarray(np.nan_to_num((interval.low + interval.high) / 2, posinf=0, neginf=0))

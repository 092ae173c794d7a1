"""Branch and bound: grow a tree for the kernel's cover rule, a level at a time."""

from __future__ import annotations

from dataclasses import replace
from math import comb
from typing import Literal, NamedTuple

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.formula.term import ANY, Fact
from envelope_cli.kernel import tree
from envelope_cli.kernel.binary64 import Binary64
from envelope_cli.kernel.cover import MAX_TAYLOR_TERMS, Assessment, Cover, in_holes
from envelope_cli.kernel.forms import Bounds
from envelope_cli.kernel.interval import Arithmetic, Array, Mask
from envelope_cli.kernel.proof import Step
from envelope_cli.kernel.region import Region
from envelope_cli.search.engine import Search

State = Literal["open", "done", "violated", "stuck"]
CAUTIOUS = Binary64(slack=8)
CHUNK = 1 << 13  # fixed, so that the tree does not depend on the number of workers
MAX_FRONTIER_BYTES = 1 << 28
STEP_WORK, FLOAT_WORK, ARB_WORK = 45, 0.05, 12  # an array operation; a node on a box, in each arithmetic


def search_arithmetic(bits: int) -> Arithmetic:
    return CAUTIOUS if bits == 53 else tree.arithmetic_of(bits)


def call_work(size: int, steps: int, boxes: int, arithmetic: Arithmetic) -> float:
    return steps * STEP_WORK + size * boxes * (FLOAT_WORK if arithmetic.bits == 53 else ARB_WORK)


class Decision(NamedTuple):
    codes: Array
    faces: Array
    scores: Floats  # (inputs, boxes): how much halving each input should help
    trouble: Array  # 0, or 1 for a box that cannot be settled, or 2 for a counterexample at its middle
    height: Floats  # the first goal's value at the middle, or infinity outside the region


def _scores(bounds: Bounds, widths: Floats, relative: Floats, relevant: Mask) -> Floats:
    """Slope times width, as a share of the box's largest; plain width where a slope is unbounded."""
    smear = np.abs(bounds.slopes.ends).max(axis=0).astype(float) * widths
    smear = np.where(widths > 0, smear, 0)
    smear = np.where(np.isfinite(smear).all(axis=1, keepdims=True), smear, relative)
    return np.asarray((np.nan_to_num(smear / smear.max(axis=1, keepdims=True)) * relevant[:, None]).sum(axis=0))


def decide(task: tuple[Cover, Array, Array, Floats]) -> Decision:
    cover, ends, holes, full = task
    found: Assessment = cover.assess(ends)
    with cover.arithmetic.active():
        low, high = -ends[0], ends[1]
        middle = cover.arithmetic.middle(low, high)
        widths = np.where((low < middle) & (middle < high), (high - low).astype(float), 0)
        relative = np.where(widths > full * 2.0 ** -min(2 * cover.arithmetic.bits, 900), widths / full, 0)
        goal, centre = cover.goals[0], found.goals.centres[0]
        scores = _scores(found.goals, widths, relative, np.ones(found.goals.defined.shape, bool)) + relative / 256
        inside = np.ones(ends.shape[2], bool)
        if found.facts:
            unsure = np.array([~found.facts.values[row].within(f.signs) for row, f in enumerate(cover.facts)])
            scores += _scores(found.facts, widths, relative, unsure)
            inside = np.all([found.facts.centres[row].within(f.signs) for row, f in enumerate(cover.facts)], axis=0)
        scores = np.where(relative > 0, scores, 0)
        spread, noise = (each.ends.sum(axis=0) for each in (found.goals.values[0], centre))
        blurred = inside & ~centre.within(goal.signs) & (spread <= noise * 8) & (noise < np.inf)
        violated = inside & centre.within(ANY - goal.signs) & found.goals.defined[0]
        height = np.where(inside, centre.high.astype(float), np.inf)
    shrinks = (low < high) & (not holes.size)
    faces = np.where(found.toward_low, tree.LOW, np.where(found.toward_high, tree.HIGH, tree.KEEP)) * shrinks
    settled = [found.holds, found.outside, in_holes(ends, holes), faces.any(axis=0)]
    codes = np.select(settled, [tree.HOLDS, tree.OUTSIDE, tree.HOLE, tree.FACE], scores.argmax(axis=0))
    alone = len(cover.goals) == 1 and not holes.size
    trouble = np.maximum((codes < tree.FACE) * ((blurred & alone) | ~scores.any(axis=0)), 2 * (violated & alone))
    return Decision(codes.astype(np.uint8), faces.astype(np.uint8), scores * (faces == tree.KEEP), trouble, height)


class Bisection:
    def __init__(
        self, goals: tuple[Fact, ...], region: Region, names: tuple[str, ...], bits: int = 53, *, total: bool = False
    ) -> None:
        self.cover = Cover(goals, region.facts, names, 1, search_arithmetic(bits), total)
        root = tree.outer_box([region.span(name) for name in names], tree.arithmetic_of(bits))
        self.frontier = root.ends
        self.holes = np.zeros((2, len(names), 0))
        self.state: State = "open"
        self.place: Array = self.middles()[:, 0]  # of the trouble, else the lowest point so far
        self._lowest = np.inf
        self._full = np.maximum(root.ends.sum(axis=0).astype(float), 1e-300)
        self._levels: list[bytes] = []
        self._probe_at = 256 if len(names) == 1 or bits > 53 else 4096

    def middles(self) -> Array:
        with self.cover.arithmetic.active():
            return self.cover.arithmetic.middle(-self.frontier[0], self.frontier[1])

    def step(self) -> Step:
        holes = (self.holes * np.array([-1, 1])[:, None, None]).T.tolist()
        fields = {"bits": self.cover.arithmetic.bits, "order": self.cover.order, "tree": tree.pack(self._levels)}
        return {"rule": "cover", **fields, **({"holes": holes} if holes else {})}

    def add_hole(self, low: Floats, high: Floats) -> None:
        self.holes = np.concatenate([self.holes, np.stack([-low, high])[:, :, None]], axis=2)
        self.state = "open"

    def run(self, search: Search, allowance: float) -> State:
        """Go on until it ends or has done this much more work."""
        limit = search.work + allowance
        while self.state == "open" and search.work < limit and self.frontier.nbytes < MAX_FRONTIER_BYTES:
            if search.exhausted():
                break
            self.advance(search)
        return self.state

    def _decide(self, search: Search, cover: Cover, ends: Array) -> Decision | None:
        """None if the time runs out."""
        form = cover.form()
        chunk = CHUNK if cover.arithmetic.bits == 53 else 64
        tasks = [(cover, ends[:, :, at : at + chunk], self.holes, self._full) for at in range(0, ends.shape[2], chunk)]
        parts: list[Decision] = []
        batch = max(1, min(64, int(1e6 / call_work(form.size, form.steps, chunk, cover.arithmetic))))
        for start in range(0, len(tasks), 2 * batch):
            if parts and search.late:
                return None
            group = tasks[start : start + 2 * batch]
            parts += search.workers.map(decide, group) if cover.arithmetic.bits == 53 else map(decide, group)
        search.work += call_work(form.size, form.steps * (1 + len(cover.facts)), ends.shape[2], cover.arithmetic)
        return Decision(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))

    def _raise_order(self, search: Search) -> None:
        """Go to a Taylor model of higher order if, on a sample of the frontier, it repays its cost."""
        count, width = self.frontier.shape[2], len(self.cover.names)
        self._probe_at = count * 8
        order = self.cover.order + (3 if width == 1 else 1)
        if order > (10 if width == 1 else 3) or comb(width + order, order) * self.cover.form().size > 40_000:
            return
        if comb(width + order, order) > MAX_TAYLOR_TERMS:
            return
        higher, sample = replace(self.cover, order=order), self.frontier[:, :, :: max(1, count // 64)]
        now, then = (self._decide(search, cover, sample) for cover in (self.cover, higher))
        if now and then and 2 * (then.codes < tree.FACE).sum() < (now.codes < tree.FACE).sum():
            self.cover, self._probe_at = higher, count * 2

    def advance(self, search: Search) -> None:
        if self.frontier.shape[2] > self._probe_at:
            self._raise_order(search)
        found = self._decide(search, self.cover, self.frontier)
        if found is None:
            return
        worst = int(found.trouble.max())
        index = int(np.lexsort([found.height, -found.trouble])[0]) if worst else int(found.height.argmin())
        if worst or found.height[index] < self._lowest:
            with self.cover.arithmetic.active():
                self.place = self.cover.arithmetic.middle(-self.frontier[0, :, index], self.frontier[1, :, index])
            self._lowest = found.height[index]
        if worst:
            self.state = "violated" if worst == 2 else "stuck"
            return
        scores = self._grow(found.codes, found.faces, found.scores)
        # While a call costs more than its boxes do, split on without looking.
        form = self.cover.form()
        cheap = form.steps * STEP_WORK / call_work(form.size, 0, 4, self.cover.arithmetic)
        while 0 < scores.shape[1] < cheap and scores.any(axis=0).all() and not (found.codes == tree.FACE).all():
            scores = self._grow(scores.argmax(axis=0), np.zeros(scores.shape, np.uint8), scores)
        if not self.frontier.shape[2]:
            self.state = "done"

    def _grow(self, codes: Array, faces: Array, scores: Floats) -> Floats:
        level = tree.Level(self.frontier, codes, faces)
        self._levels.append(tree.level_bytes(level))
        with self.cover.arithmetic.active():
            self.frontier = tree.children(level, self.cover.arithmetic)
        halves = scores[:, codes < tree.FACE]
        halves[codes[codes < tree.FACE], np.arange(halves.shape[1])] /= 2
        return np.concatenate([halves, halves, scores[:, codes == tree.FACE]], axis=1)

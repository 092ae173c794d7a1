"""Branch and bound: grow a tree for the kernel's cover rule, a level at a time."""

from __future__ import annotations

import zlib
from collections import deque
from dataclasses import replace
from math import comb
from typing import Literal, NamedTuple

import numpy as np

from envelope_cli.estimate import KERNEL_NODES, Floats
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import Node, walk
from envelope_cli.expr.term import ANY, GT, Fact
from envelope_cli.kernel.arithmetic.binary64 import BINARY64, Binary64
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Interval, Mask
from envelope_cli.kernel.enclosure.natural import natural_extension
from envelope_cli.kernel.enclosure.taylor import Bounds
from envelope_cli.kernel.network.backsubstitution import network
from envelope_cli.kernel.network.layers import layers
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.boxes.cover import MAX_TAYLOR_TERMS, POLYGON_NODES, Assessment, Cover, in_holes
from envelope_cli.run import run_cache
from envelope_cli.search.engine import Search
from envelope_cli.search.networks import branching_scores, is_difference, is_network
from envelope_cli.search.numeric.sampling import estimator
from envelope_cli.search.thresholds import choose_cuts, cuts_around, lookup_effort, thresholds

State = Literal["open", "done", "violated", "stuck", "full"]  # full: the next level might not fit in memory
CAUTIOUS = Binary64(slack=8)
PROBES = 256  # of each kind, among the open boxes of a network's chunk, whose middles are evaluated
OVERFLOWS = 256
CHUNK = 1 << 13  # fixed, so that the tree does not depend on the number of workers
KEPT_FULLNESS = 2.0**-8  # a wider frontier is not kept between runs, but unfolded again from the tree
STEP_WORK, FLOAT_WORK, ARB_WORK = 45, 0.05, 12  # an array operation; a node on a box, in each arithmetic
FEW_FACTS = 4  # further ones mostly share their array operations
SERIES_NODES = 1500  # as many nodes as cost the same as the Taylor series of a sum of kernels


def search_arithmetic(bits: int) -> Arithmetic:
    return CAUTIOUS if bits == 53 else tree.arithmetic_of(bits)


@run_cache(64)
def _effort(cover: Cover) -> tuple[int, int]:
    """The nodes that a box costs, and the array operations that a call does."""
    size, steps = lookup_effort([each.expr for each in (*cover.goals, *cover.facts)])
    size += 2 * max(len(walk(*(fact.expr for fact in cover.facts))) - POLYGON_NODES, 0)
    if cover.linear:
        expr = cover.goals[0].expr
        found = network(expr, cover.arithmetic, is_difference(expr)).layers
        return size + 2 * found.columns, steps + 12 * len(found.hidden)
    own_size, own_steps = kernel_effort([each.expr for each in (*cover.goals, *cover.facts)])
    return size * cover.order + own_size + cover.form().size, steps * cover.order + own_steps + cover.form().steps


def kernel_effort(exprs: list[Node]) -> tuple[int, int]:
    """The same, for the series of their sums of kernels."""
    sums = {node.data.kernels for node in walk(*exprs) if node.op == "kernels"}
    return sum(KERNEL_NODES * len(each.weights) + SERIES_NODES for each in sums), 60 * len(sums)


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


def _heed_facts(cover: Cover, facts: Bounds | None, widths: Floats, relative: Floats, scores: Floats) -> Mask:
    """Add the scores of the undecided facts. Returns where a box's middle lies in the region."""
    if not facts:
        return np.ones(widths.shape[1], bool)
    unsure = np.array([~facts.values[row].within(fact.signs) for row, fact in enumerate(cover.facts)])
    is_used = [[any(name in fact.expr.free for fact in cover.facts)] for name in cover.names]
    scores += _scores(facts, widths, relative, unsure) * is_used
    return np.asarray(np.all([facts.centres[row].within(f.signs) for row, f in enumerate(cover.facts)], axis=0))


def _linear_bounds(cover: Cover, ends: Array, code: int) -> list[Floats]:
    """For each box: the bound, that of the first plane, that plane's centre and slack, and the inputs' scores."""
    bound = network(cover.goals[0].expr, cover.arithmetic, code == tree.DIFFERENTIAL)
    parts = [
        (each.least, -each.plane.negated_minimum(), each.plane.centre, each.plane.slack, branching_scores(bound, each))
        for each in cover.lower_bounds(ends, code)
    ]
    return [np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)]


def _best_linear_bounds(cover: Cover, ends: Array, refine: bool) -> tuple[Mask, list[Floats]]:
    """Also returns where the differential bound is the better. It is on wide boxes, but stays loose on narrow ones."""
    code = tree.REFINED if refine else tree.HOLDS
    if not is_difference(cover.goals[0].expr):
        return np.zeros(ends.shape[2], bool), _linear_bounds(cover, ends, code)
    found = least, _, _, slack, _ = _linear_bounds(cover, ends, tree.DIFFERENTIAL)
    differential, rest = np.ones(least.size, bool), np.flatnonzero(~(least > slack))
    stride = 1 + rest.size // PROBES
    for boxes in (rest[::stride], np.delete(rest, np.s_[::stride])):  # the second lot only if the first repays it
        if not boxes.size:
            break
        plain = _linear_bounds(cover, ends[:, :, boxes], code)
        differential[boxes] = better = least[boxes] > plain[0]
        for ours, theirs in zip(found, plain, strict=True):
            ours[..., boxes[~better]] = theirs[..., ~better]
        if better.all():
            break
    return differential, found


def _decide_linearly(cover: Cover, ends: Array, full: Floats, refine: bool, fact_share: float) -> Decision:
    expr, widths, middles = cover.goals[0].expr, ends.sum(axis=0), (ends[1] - ends[0]) / 2
    relative, scores = widths / full, np.zeros(widths.shape)
    with cover.arithmetic.active():
        differential, (least, rough, centre, slack, shares) = _best_linear_bounds(cover, ends, refine)
        scores[[cover.names.index(name) for name in layers(expr).inputs]] = np.nan_to_num(shares / shares.max(axis=0))
        scores += relative * 2.0**-20
        outside, facts = cover.outside(Interval(ends, cover.arithmetic))
        inside = _heed_facts(cover, facts, widths, relative, of_facts := np.zeros(widths.shape))
    heed = np.full(inside.size, fact_share)
    if fact_share < 1 and (astride := np.flatnonzero(~(inside | outside | (least > slack)))).size:
        values = estimator(expr)(dict(zip(cover.names, middles[:, astride], strict=True)))[0]
        heed[astride[~(values > 16 * slack[astride])]] = 1
    scores += heed * of_facts
    scores[tree.FACE :] = 0  # no code halves the later inputs
    # Twice the slack, so that the bound also holds on another processor.
    codes = np.select(
        [outside, differential & (least > slack), np.minimum(least, rough) > slack, least > slack],
        [tree.OUTSIDE, tree.DIFFERENTIAL, tree.HOLDS, tree.REFINED],
        scores.argmax(axis=0),
    )
    height, unsettled = np.full(codes.size, np.inf), np.flatnonzero(inside & (codes < tree.FACE))
    if unsettled.size > 2 * PROBES:  # those with the lowest planes, and a spread of the others
        ranked = unsettled[np.argsort(centre[unsettled])]
        unsettled = np.concatenate([ranked[:PROBES], ranked[PROBES :: ranked.size // PROBES]])
    height[unsettled] = estimator(expr)(dict(zip(cover.names, middles[:, unsettled], strict=True)))[0]
    blurred = ~(height > 16 * np.nan_to_num(slack)) | ((codes < tree.FACE) & (relative.max(axis=0) < 2.0**-24))
    trouble = blurred.astype(int) + (height < -slack)
    return Decision(codes.astype(np.uint8), np.zeros(scores.shape, np.uint8), scores, trouble, height)


def decide(task: tuple[Cover, Array, Array, Floats, bool, float]) -> Decision:
    cover, ends, holes, full, refine, fact_share = task
    if cover.linear:
        return _decide_linearly(cover, ends, full, refine, fact_share)
    found: Assessment = cover.assess(ends)
    with cover.arithmetic.active():
        low, high = -ends[0], ends[1]
        middle = cover.arithmetic.middle(low, high)
        widths = np.where((low < middle) & (middle < high), (high - low).astype(float), 0)
        relative = np.where(widths > full * 2.0 ** -min(2 * cover.arithmetic.bits, 900), widths / full, 0)
        goal, centre = cover.goals[0], found.goals.centres[0]
        scores = _scores(found.goals, widths, relative, np.ones(found.goals.defined.shape, bool)) + relative / 256
        inside = _heed_facts(cover, found.facts, widths, relative, scores)
        scores = np.where(relative > 0, scores, 0)
        scores[tree.FACE :] = 0  # no code halves the later inputs
        spread, noise = (each.ends.sum(axis=0) for each in (found.goals.values[0], centre))
        unsure, unbounded = inside & ~centre.within(goal.signs), noise == np.inf
        # A pole makes few middles unbounded. An overflow makes many, and smaller boxes do not mend it.
        blurred = unsure & np.where(unbounded, (unsure & unbounded).sum() > OVERFLOWS, spread <= noise * 8)
        violated = inside & centre.within(ANY - goal.signs) & found.goals.defined[0]
        height = np.where(inside, centre.high.astype(float), np.inf)
    shrinks = (low < high) & (not holes.size)
    faces = np.where(found.toward_low, tree.LOW, np.where(found.toward_high, tree.HIGH, tree.KEEP)) * shrinks
    settled = [found.holds, found.outside, in_holes(ends, holes), faces.any(axis=0)]
    codes = np.select(settled, [tree.HOLDS, tree.OUTSIDE, tree.HOLE, tree.FACE], scores.argmax(axis=0))
    alone = len(cover.goals) == 1 and not holes.size
    trouble = np.maximum((codes < tree.FACE) * ((blurred & alone) | ~scores.any(axis=0)), 2 * (violated & alone))
    return Decision(codes.astype(np.uint8), faces.astype(np.uint8), scores * (faces == tree.KEEP), trouble, height)


def by_natural_enclosure(goal: Fact, region: Region) -> Step | None:
    """A cover of one box, if the natural extension settles the claim there."""
    names = region.used(goal.expr)
    if not goal.expr.free or not goal.expr.free.issubset(names) or is_network(goal.expr):
        return None
    root = tree.outer_box([region.span(name) for name in names], BINARY64)
    if not natural_extension((goal.expr,), names, CAUTIOUS)(root).values.within(goal.signs).all():
        return None
    return {"rule": "cover", "subdivision": tree.Subdivision(tree.pack([bytes([tree.HOLDS])]), 53, 0)}


class Bisection:
    fact_share = 1.0  # of the facts' say in the choice of an input, where a network meets its goal at the box's middle

    def __init__(
        self, goals: tuple[Fact, ...], region: Region, names: tuple[str, ...], bits: int = 53, *, total: bool = False
    ) -> None:
        linear = bits == 53 and len(goals) == 1 and goals[0].signs >= GT and is_network(goals[0].expr)
        arithmetic = tree.arithmetic_of(bits) if linear else search_arithmetic(bits)
        self.cover = Cover(goals, region.facts, names, 1, arithmetic, total, linear)
        root = tree.outer_box([region.span(name) for name in names], tree.arithmetic_of(bits))
        self._root = root
        self._frontier: Array | int = root.ends  # the open boxes, or only their number
        self.holes = np.zeros((2, len(names), 0))
        self.state: State = "open"
        self.place: Array = self.middles()[:, 0]  # of the trouble, else the lowest point so far
        self._lowest = np.inf
        self._full = np.maximum(root.ends.sum(axis=0).astype(float), 1e-300)
        self._levels: list[bytes] = []  # each compressed
        exprs = [each.expr for each in (*goals, *region.facts)]
        self.candidates = [
            cuts_around(thresholds(exprs, name)) for name in names
        ]  # sorted cuts, tried before midpoints
        self._cuts: list[bytes] = []
        self._unrefined_levels = 0  # still to go without a network's second backward pass
        self._probe_at = 256 if len(names) == 1 or bits > 53 else 4096

    @property
    def frontier(self) -> Array:
        if isinstance(self._frontier, int):
            closed = self._packed(bytes([tree.HOLDS]) * self._frontier)
            self._frontier = deque(tree.unfold(self._root, closed, self._packed_cuts()), 1)[0].boxes
        return self._frontier

    @property
    def open_boxes(self) -> int:
        return self._frontier if isinstance(self._frontier, int) else int(self._frontier.shape[2])

    @property
    def growth(self) -> float:
        """About how many times as many boxes are open as a few levels ago."""
        return self.open_boxes / len(zlib.decompress(self._levels[-4:][0]))

    def _packed(self, last: bytes = b"") -> str:
        return tree.pack([*map(zlib.decompress, self._levels), last])

    def _packed_cuts(self) -> str:
        return tree.pack(self._cuts) if self._cuts else ""

    def middles(self) -> Array:
        with self.cover.arithmetic.active():
            return self.cover.arithmetic.middle(-self.frontier[0], self.frontier[1])

    def subdivision(self) -> tree.Subdivision:
        holes = tuple(tuple((-low, high) for low, high in hole) for hole in self.holes.T.tolist())
        cover, cuts = self.cover, self._packed_cuts()
        return tree.Subdivision(self._packed(), cover.arithmetic.bits, cover.order, holes, cover.linear, cuts)

    def step(self) -> Step:
        return {"rule": "cover", "subdivision": self.subdivision()}

    def _start_again_by_taylor(self) -> None:
        """Linear bounds cannot see a tie, or a margin below their slack."""
        if self.cover.linear:
            self.cover = replace(self.cover, arithmetic=CAUTIOUS, linear=False)
            self._frontier, self._levels, self._cuts = self._root.ends, [], []

    def add_hole(self, low: Floats, high: Floats) -> None:
        self._start_again_by_taylor()
        self.holes = np.concatenate([self.holes, np.stack([-low, high])[:, :, None]], axis=2)
        self.state = "open"

    def run(self, search: Search, allowance: float) -> State:
        """Go on until it ends or has done this much more work."""
        limit = search.work + allowance
        while self.state == "open" and search.work < limit and not search.exhausted():
            self.advance(search)
        if self.state == "full":
            search.note_full()
        self.shed_frontier()
        return self.state

    def shed_frontier(self) -> None:
        if not isinstance(self._frontier, int) and tree.fullness(self._frontier) > KEPT_FULLNESS:
            self._frontier = self.open_boxes

    def _decide(self, search: Search, cover: Cover, ends: Array) -> Decision | None:
        """None if the time runs out."""
        size, steps = _effort(cover)
        chunk = CHUNK if cover.arithmetic.bits == 53 else 64
        context = self.holes, self._full, self._unrefined_levels <= 0, self.fact_share
        tasks = [(cover, ends[:, :, at : at + chunk], *context) for at in range(0, ends.shape[2], chunk)]
        parts: list[Decision] = []
        batch = search.jobs * max(2, min(64, int(1e6 / call_work(size, steps, chunk, cover.arithmetic))))
        for start in range(0, len(tasks), batch):
            if parts and search.late:
                return None
            group = tasks[start : start + batch]
            parts += search.workers.map(decide, group) if cover.arithmetic.bits == 53 else map(decide, group)
        steps = steps * (1 + min(len(cover.facts), FEW_FACTS)) + 2 * max(len(cover.facts) - FEW_FACTS, 0)
        search.work += call_work(size, steps, ends.shape[2], cover.arithmetic)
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
        if self.frontier.shape[2] > self._probe_at and not self.cover.linear:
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
        if worst == 1 and self.cover.linear:
            self._start_again_by_taylor()
            return
        if worst:
            self.state = "violated" if worst == 2 else "stuck"
            return
        plain, refined = ((found.codes == code).sum() for code in (tree.HOLDS, tree.REFINED))
        seldom = self._unrefined_levels <= 0 and plain > 1000 + 5 * refined
        self._unrefined_levels = 3 if seldom else self._unrefined_levels - 1
        self._grow(found.codes, found.faces)
        # While a call costs more than its boxes do, split on without looking.
        size, steps = _effort(self.cover)
        cheap = steps * STEP_WORK / call_work(size, 0, 4, self.cover.arithmetic)
        codes, scores = found.codes, found.scores
        while 0 < self.frontier.shape[2] < cheap and not (found.codes == tree.FACE).all():
            if not (scores := _inherited(scores, codes)).any(axis=0).all():
                break
            codes = scores.argmax(axis=0)
            self._grow(codes, np.zeros(scores.shape, np.uint8))
        if not self.frontier.shape[2]:
            self.state = "done"
        elif tree.fullness(self.frontier) >= 1 / 2:
            self.state = "full"

    def _grow(self, codes: Array, faces: Array) -> None:
        level = tree.Level(self.frontier, codes, faces)
        self._levels.append(zlib.compress(tree.level_bytes(level), 1))
        cuts = None
        if any(each.size for each in self.candidates):
            cuts = choose_cuts(level, self.candidates)
            self._cuts.append(cuts.astype("<f8").tobytes())
        with self.cover.arithmetic.active():
            self._frontier = tree.children(level, self.cover.arithmetic, cuts)


def _inherited(scores: Floats, codes: Array) -> Floats:
    """The scores of the next level's boxes, if each halved input's score is halved too."""
    halves = scores[:, codes < tree.FACE]
    halves[codes[codes < tree.FACE], np.arange(halves.shape[1])] /= 2
    return np.concatenate([halves, halves, scores[:, codes == tree.FACE]], axis=1)

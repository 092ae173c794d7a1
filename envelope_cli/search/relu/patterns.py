"""Grow a tree of domains for the rule `relu-slope`, and keep the point with the lowest slope that it comes across."""

from __future__ import annotations

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Array, Mask
from envelope_cli.kernel.network.domain_trees import BATCH_CELLS
from envelope_cli.kernel.network.relu import Relaxed, ReluNetwork, chord
from envelope_cli.kernel.network.slopes import SlopeBounds, SlopeNetwork
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.inequalities.relu import LEAF
from envelope_cli.kernel.rules.inequalities.relu_slopes import EMPTY, Patterns, is_empty, narrowed_children
from envelope_cli.search.numeric.sampling import TIE
from envelope_cli.search.relu.branching import THINNEST, State, level_order
from envelope_cli.search.relu.hunt import SlopeHunt, forward
from envelope_cli.search.relu.simplex import deepest

MOST_INPUTS = 40  # of a linear program; with more, nearly every pattern of signs has a point
FEW_UNITS = 4  # unstable ones for each input, from which splitting them beats halving the box
DEEPER_SHARE = 0.15  # of a unit's score for each layer before it, whose relaxations blur what its sign says
OWN_SHARE = 2  # how much a gate's own term counts, beside the errors that it causes in later gates
BATCH_WORK, DOMAIN_WORK, ROW_WORK, PIVOT_WORK = 2000, 0.06, 0.007, 0.005  # the last three for each entry of an array


class PatternTree:
    """Each open domain comes with a point that may lie in it, which saves half of the linear programs."""

    def __init__(self, slopes: SlopeNetwork, root: Floats, hunt: SlopeHunt, *, strict: bool, halves: bool) -> None:
        """With `halves`, boxes are halved until few units are unstable."""
        self.slopes, self.network, self.hunt, self.strict, self.halves = slopes, slopes.network, hunt, strict, halves
        self.inputs, self.check_share = len(self.network.inputs), 0.8 if halves else 0.3
        self.state: State = "open"
        self.count, self.work, self._bytes = 1, 0.0, 0
        root = Relaxed(self.network, root.copy()).domains
        self._widths = np.ptp(root[0, :, : self.inputs], axis=0)
        self._waiting = [(np.zeros(1, int), root, root[:, :, : self.inputs].mean(axis=1))]
        self._records: list[list[Floats]] = []  # numbers, first children, columns, and the multipliers of EMPTY ones

    def _batch(self) -> tuple[Floats, Floats, Floats]:
        size, parts = max(64, BATCH_CELLS // self.network.columns), [self._waiting.pop()]
        while self._waiting and sum(len(part[0]) for part in parts) < size:
            parts.append(self._waiting.pop())
        numbers, domains, points = map(np.concatenate, zip(*parts, strict=True))
        if len(numbers) > size * 3 // 2:
            self._waiting.append((numbers[size:], domains[size:].copy(), points[size:]))
            return numbers[:size], domains[:size], points[:size]
        return numbers, domains, points

    def advance(self) -> None:
        network, (numbers, domains, points) = self.network, self._batch()
        bounds = SlopeBounds(self.slopes, domains)
        least, coefficients = bounds.least()
        holds = least > bounds.blocks[len(bounds.blocks)].slack[:, 0]  # with some to spare for another processor
        if not self.strict and (~holds & (least * self.hunt.scales > -TIE)).any():
            holds |= bounds.is_not_negative()
        columns, gains = np.where(holds, LEAF, 0), _gains(bounds, coefficients)
        lost = np.flatnonzero(~holds)
        lost = lost[~_contains(network, domains[lost], points[lost])]
        points[lost] = domains[lost, :, : self.inputs].mean(axis=1)
        has_signs = (domains[lost, :, self.inputs :] == 0).any(axis=(1, 2)) | (len(network.outputs.offsets) > 1)
        multipliers = np.zeros((0, len(network.outputs.offsets) - 1 + network.columns), "<f4")
        if (cut := lost[has_signs]).size and self.inputs <= MOST_INPUTS:
            points[cut], empty, multipliers = self._locate(domains[cut])
            columns[cut[empty]] = EMPTY
        if lost.size:
            before = self.hunt.work
            self.hunt.costs(points[lost])
            self.work, self.hunt.work = self.work + self.hunt.work - before, before
        split = np.flatnonzero(columns >= 0)
        columns[split] = self._choose(domains[split], gains[split])
        first_child = self.count + 2 * np.cumsum(columns >= 0) - 2
        self._records.append([numbers, first_child, columns.astype("<i2"), multipliers])
        self.work += BATCH_WORK + DOMAIN_WORK * len(numbers) * network.columns
        self._bytes += multipliers.nbytes + 18 * len(numbers)
        if split.size:
            split = split[np.argsort(least[split], kind="stable")]
            halved = domains[split[columns[split] < self.inputs]]
            self.work += ROW_WORK * 2 * _unstable(halved).sum() * network.columns
            both = narrowed_children(network, domains[split], columns[split])
            self._waiting.append(((first_child[split, None] + [0, 1]).ravel(), both, points[split].repeat(2, axis=0)))
            self.count += len(both)
        self.state = "stuck" if self._bytes > tree.MAX_BYTES else self.state if self._waiting else "done"

    def promising(self) -> Floats:
        """The boxes of some of the domains that come next, shrunk around their points."""
        _, domains, points = (each[:16] for each in self._waiting[-1])
        return np.asarray(points[:, None] + np.ptp(domains[:, :, : self.inputs], axis=1)[:, None] * [[-0.1], [0.1]])

    def _choose(self, domains: Floats, gains: Floats) -> Floats:
        network, widths = self.network, domains[:, 1] - domains[:, 0]
        scores = (gains + 1e-100) * _unstable(domains)
        scores[:, : self.inputs] = 0
        if not scores.any(axis=1).all():  # the slope is constant there, and is not shown to have its sign
            self.state = "stuck"
        can_halve = widths[:, : self.inputs] > THINNEST * self._widths
        is_wide = ((scores > 0).sum(axis=1) > FEW_UNITS * self.inputs) & can_halve.all(axis=1) & self.halves
        inputs = _input_scores(network, domains, scores).argmax(axis=1) if is_wide.any() else 0
        for depth, block in enumerate(network.blocks[1:]):
            scores[:, block] *= max(DEEPER_SHARE**depth, 1e-100)
        return np.where(is_wide, inputs, scores.argmax(axis=1))

    def _locate(self, domains: Floats) -> tuple[Floats, Mask, Floats]:
        """For each domain a point that may lie in it, and whether it is empty; and the multipliers that show it."""
        network, inputs = self.network, self.inputs
        low, high = domains[:, 0], domains[:, 1]
        middle, radius = (high + low)[:, :inputs] / 2, (high - low)[:, :inputs] / 2
        rows, places, tuning = _half_spaces(network, domains)
        norms = np.sqrt(np.einsum("dri,dri->dr", rows[:, :, :-1], rows[:, :, :-1])) + 1e-9 * abs(rows[:, :, -1]) + 1e-30
        found = deepest(rows / norms[:, :, None])
        self.work += PIVOT_WORK * found.pivots * rows[0].size
        empty = np.flatnonzero(found.depths < -1e-6)
        mixture = found.multipliers[empty] / norms[empty]
        mixture /= mixture.max(axis=1, keepdims=True)
        multipliers = tuning[empty]
        multipliers[np.arange(empty.size)[:, None], places[empty]] += mixture
        multipliers = np.nan_to_num(multipliers).astype("<f4")
        shown = np.zeros(len(domains), bool)
        if empty.size:
            shown[empty] = is_empty(network, domains[empty], multipliers.astype(float))
        return middle + radius * found.points, shown, multipliers[shown[empty]]

    def step(self) -> Step:
        numbers, first_child, columns, multipliers = map(np.concatenate, zip(*self._records, strict=True))
        order = level_order(numbers, first_child, columns)
        rows = (np.cumsum(columns == EMPTY) - 1)[order[columns[order] == EMPTY]]
        patterns = Patterns(tree.pack([columns[order].tobytes()]), tree.pack([multipliers[rows].tobytes()]))
        return {"rule": "relu-slope", "patterns": patterns}


def _unstable(domains: Floats) -> Mask:
    return (domains[:, 0] < 0) & (domains[:, 1] > 0)


def _gains(bounds: SlopeBounds, coefficients: dict[int, Floats]) -> Floats:
    """For each domain and column, about how much the bound gains if that gate is no longer free."""
    slopes = bounds.slopes
    gains = np.zeros((len(bounds.blocks[1].on), slopes.network.columns))
    later: dict[int, Floats] = {}  # what each unit of a gate's range costs in later relaxations
    for depth, own in coefficients.items():
        on, free, low, high, _ = bounds.blocks[depth]
        cost, span = later.get(depth, 0), np.maximum(high, 0) - np.minimum(low, 0)
        if depth in slopes.columns:
            gains[:, slopes.columns[depth]] = free * (OWN_SHARE * abs(own) + cost) * span
        for source, matrix in slopes.operands[depth].weights.items():
            rate = cost * (on | free) + free * abs(own) * (1 - abs(high + low) / span / 2)
            later[source] = later.get(source, 0) + rate @ abs(matrix) / 2
    return gains


def _input_scores(network: ReluNetwork, domains: Floats, gains: Floats) -> Floats:
    """The units' gains, shared out among the inputs by what each adds to the widths of their ranges."""
    widths = domains[:, 1] - domains[:, 0]
    rates = gains / (widths + 1e-300)
    for depth in reversed(network.layers):
        block = network.blocks[depth]
        for source, matrix in network.layers[depth].weights.items():
            rates[:, network.blocks[source]] += (rates[:, block] * (domains[:, 1, block] > 0)) @ abs(matrix)
    return np.asarray((rates * widths)[:, network.blocks[0]])


def _contains(network: ReluNetwork, domains: Floats, points: Floats) -> Mask:
    limits, values = forward(network, points)
    inputs, is_on = points.shape[1], np.concatenate(values[1:], axis=1) > 0
    low, high = domains[:, 0], domains[:, 1]
    in_box = ((low[:, :inputs] <= points) & (points <= high[:, :inputs])).all(axis=1)
    is_wrong = (is_on & (high[:, inputs:] <= 0)) | (~is_on & (low[:, inputs:] >= 0))
    return np.asarray(in_box & ~is_wrong.any(axis=1) & (limits[:, :-1] <= 0).all(axis=1))


def _half_spaces(network: ReluNetwork, domains: Floats) -> tuple[Floats, Array, Floats]:
    """Rows r with r @ (t, 1) >= 0 on each domain, whose box is t in [-1, 1]: one for each limit and each split unit.

    Also returns each row's place among the multipliers, and multipliers that give unstable units the lines used here.
    """
    count, inputs, limits = len(domains), len(network.inputs), len(network.outputs.offsets) - 1
    low, high = domains[:, 0], domains[:, 1]
    sides = np.column_stack([-np.ones((count, limits)), (low == 0) * 1.0 - (high == 0)])
    sides[:, limits : limits + inputs] = 0
    places = np.argsort(sides == 0, axis=1, kind="stable")[:, : max(1, (sides != 0).sum(axis=1).max())]
    rows, tuning = np.zeros((*places.shape, inputs + 1)), np.zeros(sides.shape)
    rows[:, :, -1] = 1
    sides, centre = np.take_along_axis(sides, places, axis=1), (high + low)[:, :inputs] / 2
    radius = (high - low)[:, :inputs] / 2
    groups = [(forms, limits + network.blocks[depth].start) for depth, forms in network.layers.items()]
    for forms, start in [*groups, *([(network.outputs, 0)] * bool(limits))]:
        size = limits if forms is network.outputs else len(forms.offsets)
        owners, slots = np.nonzero((sides != 0) & (places >= start) & (places < start + size))
        if not owners.size:
            continue
        own, side = places[owners, slots] - start, sides[owners, slots]
        pending = {depth: matrix[own] * side[:, None] for depth, matrix in forms.weights.items()}
        constant = forms.offsets[own] * side
        while depth := max(pending, default=0):
            block, weights = network.blocks[depth], pending.pop(depth)
            upper, gap = chord(low[:, block], high[:, block], BINARY64)
            tuning[owners, limits + block.start : limits + block.stop] = (upper * (gap > 0))[owners]
            constant += np.einsum("ru,ru->r", np.maximum(weights, 0), gap[owners])
            weights *= upper[owners]
            constant += weights @ network.layers[depth].offsets
            for source, matrix in network.layers[depth].weights.items():
                pending[source] = pending.get(source, 0) + weights @ matrix
        rows[owners, slots, :-1] = pending[0] * radius[owners]
        rows[owners, slots, -1] = constant + np.einsum("ri,ri->r", pending[0], centre[owners])
    return rows, places, tuning

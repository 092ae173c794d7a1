"""Grow a tree of domains for the rule `relu`, taking first those that seem nearest to a counterexample."""

from __future__ import annotations

from abc import ABC, abstractmethod
from heapq import heappop, heappush
from typing import Literal, NamedTuple

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.kernel.arithmetic.interval import Array
from envelope_cli.kernel.network.domain_trees import BATCH_CELLS, children
from envelope_cli.kernel.network.relu import Relaxed, ReluNetwork
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.inequalities.relu import (
    CLIP_STEPS,
    LEAF,
    Branching,
    clipped,
    each_form,
)
from envelope_cli.search.relu import choices, tuning
from envelope_cli.search.relu.hunt import Hunt

State = Literal["open", "done", "stuck"]
MOST_WAITING = 1 << 24  # ends of open domains; beyond that the newest are taken first, which keeps their number down
THINNEST = 2.0**-30  # of a range
BATCH_WORK, DOMAIN_WORK, ROW_WORK = 1500, 0.05, 0.006  # the last two for each column, and each column and unstable unit


class Decision(NamedTuple):
    """For each domain of a batch."""

    columns: Floats  # to split, or LEAF
    clips: Floats
    dual: Floats  # the multipliers, and then any tuning; children start from it
    slopes: Floats  # of the best plane
    stuck: bool  # whether some domain can be neither settled nor split


def level_order(numbers: Array, first_child: Array, columns: Array) -> Array:
    """The positions of a finished tree's records, in the order of a certificate."""
    position, levels = np.argsort(numbers), [np.zeros(1, int)]
    while (parents := levels[-1][columns[levels[-1]] >= 0]).size:
        levels.append(position[(first_child[parents, None] + [0, 1]).ravel()])
    return np.concatenate(levels)


class Tree(ABC):
    """Domains are numbered as they arise."""

    check_share: float  # about how long the kernel's check takes on one core, over the search's time

    def __init__(self, network: ReluNetwork, root: Floats, hunt: Hunt) -> None:
        self.network, self.hunt, self.inputs, self.root = network, hunt, len(network.inputs), root[0]
        self.state: State = "open"
        self.count, self.work = 1, 0.0
        self._waiting: list[tuple[float, int, Floats, Floats]] = [(0, 0, root[0].copy(), np.zeros(0))]
        self._records: list[list[Floats]] = []  # numbers, first children, columns, clips and duals

    @abstractmethod
    def decide(self, relaxed: Relaxed, radius: Floats, duals: Floats) -> Decision:
        """`duals` are those of the parents, and empty at the root."""

    def advance(self) -> None:
        network, inputs = self.network, self.inputs
        size = min(len(self._waiting), max(8, BATCH_CELLS // network.columns))
        _, numbers, domains, duals = map(np.array, zip(*(heappop(self._waiting) for _ in range(size)), strict=True))
        box, relaxed = domains[:, :, :inputs], Relaxed(network, domains)
        columns, clips, duals, slopes, stuck = self.decide(relaxed, (box[:, 1] - box[:, 0]) / 2, duals)
        split, duals = columns != LEAF, duals.astype("<f2")
        first_child = self.count + 2 * np.cumsum(split) - 2
        self._records.append([numbers, first_child, columns.astype("<i2"), clips.astype("u1"), duals])
        rows = sum(each.units.size for each in relaxed.unstable.values())
        self.work += BATCH_WORK + (DOMAIN_WORK * size + ROW_WORK * rows) * network.columns
        if split.any():
            box[:] = clipped(box, clips)
            corners = np.where(slopes > 0, box[:, 0], box[:, 1])[split]
            self._wait(children(domains[split], columns[split], inputs), corners, duals[split])
        self.state = "stuck" if stuck else "open" if self._waiting else "done"

    def _wait(self, domains: Floats, corners: Floats, duals: Floats) -> None:
        box = domains[:, :, : self.inputs]
        before = self.hunt.work
        costs = self.hunt.costs(np.clip(np.repeat(corners, 2, axis=0), box[:, 0], box[:, 1]))
        self.work, self.hunt.work = self.work + self.hunt.work - before, before
        crowded = len(self._waiting) * domains[0].size > MOST_WAITING
        for index, cost in enumerate(costs.tolist()):
            entry = -self.count if crowded else cost, self.count, domains[index].copy(), duals[index // 2]
            heappush(self._waiting, entry)
            self.count += 1

    def promising(self) -> Floats:
        """The boxes of some of the domains that come next."""
        return np.array([entry[2][:, : self.inputs] for entry in self._waiting[:16]])

    def step(self) -> Step:
        numbers, first_child, columns, clips, duals = map(np.concatenate, zip(*self._records, strict=True))
        order = level_order(numbers, first_child, columns)
        multipliers, tunings = np.hsplit(duals, [len(self.network.outputs.offsets)])
        fields = columns, clips, multipliers, abs(tunings) * (columns[:, None] == LEAF)
        packed = (tree.pack([field[order].tobytes()]) if field.size else "" for field in fields)
        return {"rule": "relu", "branching": Branching(*packed)}


class InputTree(Tree):
    """Clips boxes and halves them."""

    check_share = 0.8

    def decide(self, relaxed: Relaxed, radius: Floats, duals: Floats) -> Decision:
        planes, multipliers = [each_form(relaxed)], np.ones((len(radius), 1))
        if len(planes[0].least) > 1:
            multipliers = choices.mixture(planes[0], radius)
            planes.append(relaxed.below(multipliers[None]))
        least = np.concatenate([choices.surely(each, radius) for each in planes])
        split = ~np.asarray((least > 0).any(axis=0))
        clips = choices.clips(least, np.concatenate([each.slopes for each in planes]), radius) * split[:, None, None]
        kept = radius * (1 - clips.sum(axis=1) / CLIP_STEPS)
        scores = choices.input_scores(relaxed, planes[-1], radius, kept) + 1e-300 * kept
        scores[radius <= THINNEST * np.ptp(self.root[:, : self.inputs], axis=0)] = -1
        stuck = bool((split & (scores.max(axis=1) < 0)).any())
        return Decision(np.where(split, scores.argmax(axis=1), LEAF), clips, multipliers, planes[-1].slopes[0], stuck)


class UnitTree(Tree):
    """Splits units at 0, and tunes each domain's plane."""

    check_share = 0.3

    def decide(self, relaxed: Relaxed, radius: Floats, duals: Floats) -> Decision:
        duals, planes, scores, steps = tuning.tuned(relaxed, radius, duals.astype(float), self.hunt.scales)
        split = ~(choices.surely(planes, radius)[0] > 0)
        self.work += steps * (BATCH_WORK / 3 + DOMAIN_WORK * scores.size)
        # Where no unit is left to split, the tuning has not converged, and a smaller box helps.
        scores[:, : self.inputs] = abs(planes.slopes[0]) * radius * 1e-200
        scores[:, : self.inputs] *= radius > THINNEST * np.ptp(self.root[:, : self.inputs], axis=0)
        columns, stuck = np.where(split, scores.argmax(axis=1), LEAF), bool((split & ~scores.any(axis=1)).any())
        return Decision(columns, np.zeros((len(radius), 2, self.inputs)), duals, planes.slopes[0], stuck)

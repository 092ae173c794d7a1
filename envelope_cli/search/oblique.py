"""Bisect a network's inputs in oblique coordinates as well, where its steep units are nearly parallel.

A box must be narrow across each ridge that it meets. Ridges that are oblique to the inputs make it narrow in all of
them, but in coordinates that follow the ridges it can stay long in most.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.expr.graph import walk
from envelope_cli.expr.term import Fact
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.network.backsubstitution import network
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.inequalities.shears import Shear, sheared
from envelope_cli.search.bisection import PROBES, Bisection, State
from envelope_cli.search.engine import Search
from envelope_cli.search.networks import is_difference, is_network, steepness

LEAST_BOXES = 2000  # open ones, from which it pays to build the network again
RACE_BOXES = 30_000  # once both have as many, only the one that grows more slowly goes on
LEAST_GAIN = 2  # the factor by which a box's volume is expected to grow
LEAST_WEIGHT = 1 / 64  # of an input in another's coordinate, as shares of their ranges
FACT_SHARE = 0.1  # the old bounds are facts now, and most boxes cross one to no harm
TERM_WORK = 40  # to rebuild one operand of a node


def conjugate_shears(form: Floats) -> tuple[list[tuple[int, Floats]], float]:
    """Shears that make a quadratic form diagonal (Cholesky's method with pivoting), and what a box's volume gains.

    Each adds multiples of the later coordinates to one of them, and none of its weights exceeds 1 in size.
    """
    rest, sizes = form.copy(), form.diagonal() + 1e-4 * form.max()
    np.fill_diagonal(rest, sizes)
    shears, gain = [], 1.0
    for _ in sizes:
        pivot = int(rest.diagonal().argmax())
        weights = rest[pivot] / rest[pivot, pivot]
        gain *= float(sizes[pivot] / rest[pivot, pivot]) ** 0.5
        rest -= np.outer(rest[pivot], weights)
        rest[pivot] = rest[:, pivot] = weights[pivot] = 0
        shears.append((pivot, weights))
    return shears, gain


class ObliqueBisection(Bisection):
    """A bisection that may start a rival in oblique coordinates. The one with fewer open boxes goes on."""

    def __init__(self, claim: SignClaim, names: tuple[str, ...]) -> None:
        super().__init__((Fact(claim.expr, claim.signs),), claim.region, names)
        self._claim, self._has_looked, self._has_lost = claim, False, False
        self._shears: list[Shear] = []
        self._rival: Bisection | None = None

    def step(self) -> Step:
        if self._rival and self._rival.state == "done":
            return {"rule": "oblique", "shears": self._shears}
        return super().step()

    def run(self, search: Search, allowance: float) -> State:
        state = super().run(search, allowance)
        if self._rival:
            self._rival.shed_frontier()
        return state

    def advance(self, search: Search) -> None:
        if self.cover.linear and not self._has_looked and self.open_boxes >= LEAST_BOXES:
            self._has_looked = True
            self._start_rival(search)
        rival = self._rival
        if rival and not self._has_lost and min(rival.open_boxes, self.open_boxes) > RACE_BOXES:
            self._has_lost = rival.growth < self.growth
            rival = self._rival = rival if self._has_lost else None
        if not (rival and self.cover.linear and (self._has_lost or rival.open_boxes <= self.open_boxes)):
            super().advance(search)
            return
        rival.advance(search)
        if rival.state in ("stuck", "full") or not rival.cover.linear:
            self._rival = None
        elif rival.state != "open":
            self.state, self.place = rival.state, self._unsheared(rival.place)
            if rival.state == "done":
                search.scratch["covered", self._new_claim.digest] = rival.step()

    def _start_rival(self, search: Search) -> None:
        expr, names = self._claim.expr, self.cover.names
        bound = network(expr, BINARY64, False)
        if bound.layers.lookups or is_difference(expr):
            return
        inputs, rows = bound.layers.inputs, [names.index(name) for name in bound.layers.inputs]
        ends, ranges = self.frontier[:, rows, :: self.open_boxes // PROBES], self._full[rows]
        form = np.nan_to_num(steepness(bound, ends) * ranges * ranges.T, posinf=0, neginf=0)
        shears, gain = conjugate_shears(form) if form.any() else ([], 1)
        if not gain >= LEAST_GAIN:
            return
        for pivot, weights in shears:
            scaled = weights * ranges[pivot] / ranges[:, 0]
            if used := np.flatnonzero(abs(weights) >= LEAST_WEIGHT).tolist():
                short = {inputs[each]: Fraction(f"{scaled[each]:.2e}") for each in used}
                self._shears.append(Shear(inputs[pivot], short))
        search.work += TERM_WORK * sum(len(node.args) for node in walk(expr))
        new = self._new_claim = sheared(self._claim, self._shears)
        if is_network(new.expr) and new.region.used(new.expr) == names:
            self._rival = Bisection((Fact(new.expr, new.signs),), new.region, names)
            self._rival.fact_share = FACT_SHARE

    def _unsheared(self, place: Floats) -> Floats:
        point = dict(zip(self.cover.names, place.tolist(), strict=True))
        for name, weights in reversed(self._shears):
            point[name] -= sum(float(weight) * point[each] for each, weight in weights.items())
        return np.array(list(point.values())).clip(-self._root.ends[0, :, 0], self._root.ends[1, :, 0])

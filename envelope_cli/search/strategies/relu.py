"""The strategy for a bound on a ReLU network or its slope: grow trees of domains, and hunt for a counterexample."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from time import monotonic

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.structure import has
from envelope_cli.expr.term import EQ, GE, GT
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.network.relu import ReluNetwork, relu_blocks, relu_network
from envelope_cli.kernel.network.slopes import gate_blocks, slope_network
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.inequalities.relu import limit_forms, root_domain, violation_forms
from envelope_cli.search.engine import Search
from envelope_cli.search.networks import LEAST_WIDTH, is_difference
from envelope_cli.search.numeric.sampling import TIE, Sampler
from envelope_cli.search.relu.branching import InputTree, Tree, UnitTree
from envelope_cli.search.relu.hunt import Hunt, SlopeHunt
from envelope_cli.search.relu.patterns import PatternTree

FEW_INPUTS, MANY_INPUTS = 6, 40  # between these, inputs and units are split in two trees that take turns
SLOPE_INPUTS = 5.2, 6.5  # the same for a slope, in inputs that matter
CHECK_ALLOWED = 1 / 3  # of the search's time: what a time limit leaves for the kernel's check in any case
HUNT_SHARE = 0.1  # of the trees' work
NEARLY = 1e-3  # of the forms' typical sizes: the hunt meets an equation no better
ALIKE = 0.2  # two units whose weights differ by less than this share may be copies


class Attempt:
    def __init__(self, claim: SignClaim, hunt: Hunt, trees: Sequence[Tree | PatternTree], tie: float) -> None:
        """The trees stop growing once the hunt's least value is at most `tie`."""
        self.sampler, self.hunt, self.trees, self.tie = Sampler(claim.region, hunt.network.inputs), hunt, trees, tie
        self._check_seconds = 0.0

    @property
    def work(self) -> float:
        return self.hunt.work + sum(tree.work for tree in self.trees)

    def run(self, search: Search) -> Tree | PatternTree | None:
        """A finished tree, if one comes before a counterexample, a tie or the end of the allowance."""
        limit = search.work + search.allowance
        search.end_earlier(self._check_seconds)
        while self.hunt.least > self.tie and (trees := [tree for tree in self.trees if tree.state == "open"]):
            if search.work > limit or search.exhausted():
                break
            before, tree = self.work, min(trees, key=lambda each: each.work)
            if self.hunt.work <= HUNT_SHARE * before:
                self.hunt.explore(tree.promising())
            else:
                start = monotonic()
                tree.advance()
                seconds = (monotonic() - start) * max(0, tree.check_share / search.jobs - CHECK_ALLOWED)
                self._check_seconds += seconds
                search.end_earlier(seconds)
            search.work += self.work - before
            if tree.state == "done":
                return tree
        return None

    def witnesses(self) -> Iterator[Step]:
        """The shortest roundings that are about as far inside the violation as the best point."""
        self.hunt.polish()
        points, least = self.sampler.roundings(self.hunt.place), self.hunt.least
        for point, cost in zip(points, self.hunt.costs(self.sampler.floats(points).T), strict=True):
            if cost <= least * 0.999:
                yield {"rule": "witness", "point": point}


def _has_copies(weights: Floats) -> bool:
    lengths = (weights**2).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * weights @ weights.T
    return bool(((distances < ALIKE**2 * lengths).sum(axis=0) > 1).mean() > 0.5)


def _is_dense(network: ReluNetwork) -> bool:
    return len(network.layers) > 1 or bool(((network.layers[1].weights[0] != 0).sum(axis=1) > 1).any())


def _value_attempt(claim: SignClaim) -> Attempt | None:
    """None unless this is a dense ReLU network. A difference of two similar ones has a better bound elsewhere."""
    forms = violation_forms(claim)
    if max(map(len, relu_blocks(forms)[1:]), default=0) < LEAST_WIDTH:
        return None
    network = relu_network(forms, BINARY64)
    first = np.column_stack([*network.layers[1].weights.values(), network.layers[1].offsets])
    is_used = claim.expr.free and all(form.free for form in forms)
    if not _is_dense(network) or not is_used or (_has_copies(first) and is_difference(claim.expr)):
        return None
    root, inputs = root_domain(network, claim.region), len(network.inputs)
    hunt = Hunt(network, root[0, :, :inputs])
    tie = NEARLY if any(fact.signs == EQ for fact in claim.region.facts) else TIE
    kinds = [InputTree] * (inputs < MANY_INPUTS) + [UnitTree] * (inputs > FEW_INPUTS)
    return Attempt(claim, hunt, [kind(network, root, hunt) for kind in kinds], tie)


def _slope_attempt(claim: SignClaim) -> Attempt | None:
    """None unless this is the slope of a dense ReLU network. A slope of exactly 0 is no obstacle to a weak claim."""
    if max(map(len, gate_blocks(claim.expr))) < LEAST_WIDTH:
        return None
    slopes, strict = slope_network(claim.expr, limit_forms(claim.region.facts), BINARY64), claim.signs == GT
    if not _is_dense(network := slopes.network):
        return None
    root = root_domain(network, claim.region)
    hunt = SlopeHunt(slopes, root[0, :, network.blocks[0]])
    reach = abs(network.layers[1].weights[0]).sum(axis=0) * (hunt.high - hunt.low)
    inputs = reach.sum() ** 2 / (reach**2).sum()
    ways = [True] * int(inputs < SLOPE_INPUTS[1]) + [False] * int(not inputs < SLOPE_INPUTS[0])
    trees = [PatternTree(slopes, root, hunt, strict=strict, halves=halves) for halves in ways]
    return Attempt(claim, hunt, trees, TIE if strict else -TIE)


def _attempt(claim: SignClaim) -> Attempt | None:
    return _slope_attempt(claim) if has(claim.expr, ["select"]) else _value_attempt(claim)


def for_claim(search: Search, claim: SignClaim) -> Generator[Step, None, bool]:
    """Returns whether other strategies are worth a try."""
    key = "relu", claim.digest
    try:
        if key not in search.scratch:
            search.scratch[key] = _attempt(claim) if claim.signs in (GE, GT) else None
        attempt: Attempt | None = search.scratch[key]
        done = attempt and attempt.run(search)
    except Unknown:
        search.scratch[key] = attempt = None
    if attempt is None:
        return True
    if done:
        search.scratch["lowest", claim.expr] = attempt.sampler.names, attempt.hunt.place
        yield done.step()
    elif attempt.hunt.least <= attempt.tie:
        yield from attempt.witnesses()
    elif any(tree.state == "open" for tree in attempt.trees):
        search.starve()
        search.note_stuck(claim.region.fixed | attempt.sampler.roundings(attempt.hunt.place)[:4][-1], "budget")
        return False
    return True

"""The strategy for a bound on a ReLU network: grow trees of domains, and hunt for a counterexample beside them."""

from __future__ import annotations

from collections.abc import Generator, Iterator

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.term import GE, GT
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.network.relu import ReluNetwork, relu_blocks, relu_network
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.inequalities.relu import root_domain, violation_forms
from envelope_cli.search.engine import Search
from envelope_cli.search.networks import LEAST_WIDTH, is_difference
from envelope_cli.search.numeric.sampling import TIE, Sampler
from envelope_cli.search.relu.branching import InputTree, Tree, UnitTree
from envelope_cli.search.relu.hunt import Hunt

FEW_INPUTS, MANY_INPUTS = 6, 40  # between these, inputs and units are split in two trees that take turns
HUNT_SHARE = 0.1  # of the trees' work
ALIKE = 0.2  # two units whose weights differ by less than this share may be copies


class Attempt:
    def __init__(self, claim: SignClaim, network: ReluNetwork) -> None:
        root, inputs = root_domain(network, claim.region), len(network.inputs)
        self.sampler = Sampler(claim.region, network.inputs)
        self.hunt = Hunt(network, root[0, :, :inputs])
        kinds = [InputTree] * (inputs < MANY_INPUTS) + [UnitTree] * (inputs > FEW_INPUTS)
        self.trees: list[Tree] = [kind(network, root, self.hunt) for kind in kinds]

    @property
    def work(self) -> float:
        return self.hunt.work + sum(tree.work for tree in self.trees)

    def run(self, search: Search) -> Tree | None:
        """A finished tree, if one comes before a counterexample, a tie or the end of the allowance."""
        limit = search.work + search.allowance
        while self.hunt.least > TIE and (trees := [tree for tree in self.trees if tree.state == "open"]):
            if search.work > limit or search.exhausted():
                break
            before, tree = self.work, min(trees, key=lambda each: each.work)
            if self.hunt.work <= HUNT_SHARE * before:
                self.hunt.explore(tree.promising())
            else:
                tree.advance()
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


def _attempt(claim: SignClaim) -> Attempt | None:
    """None unless this is a dense ReLU network. A difference of two similar ones has a better bound elsewhere."""
    forms = violation_forms(claim)
    if max(map(len, relu_blocks(forms)[1:]), default=0) < LEAST_WIDTH:
        return None
    network = relu_network(forms, BINARY64)
    first = np.column_stack([*network.layers[1].weights.values(), network.layers[1].offsets])
    is_dense = ((first[:, :-1] != 0).sum(axis=1) > 1).any() or len(network.layers) > 1
    is_used = claim.expr.free and all(form.free for form in forms)
    if not is_dense or not is_used or (_has_copies(first) and is_difference(claim.expr)):
        return None
    return Attempt(claim, network)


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
        yield {"rule": "relu", "branching": done.branching()}
    elif attempt.hunt.least <= TIE:
        yield from attempt.witnesses()
    elif any(tree.state == "open" for tree in attempt.trees):
        search.starve()
        search.note_stuck(claim.region.fixed | attempt.sampler.roundings(attempt.hunt.place)[:4][-1], "budget")
        return False
    return True

"""Branch and bound for the slope of a ReLU network: split on its units' signs, and drop the empty domains."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import Node
from envelope_cli.expr.term import GT
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Array, Mask
from envelope_cli.kernel.network.domain_trees import children, settle_tree
from envelope_cli.kernel.network.relu import Relaxed, ReluNetwork
from envelope_cli.kernel.network.slopes import SlopeBounds, SlopeNetwork, slope_network
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.prover import PROVED, Goal, Outcome, Prover, need
from envelope_cli.kernel.rules.boxes.cover import REPLAY
from envelope_cli.kernel.rules.inequalities.relu import LEAF, entries, limit_forms, root_domain
from envelope_cli.records import record

EMPTY = -2


class Patterns(NamedTuple):
    """A tree of domains, as in Branching. Both fields come from `tree.pack`."""

    columns: str  # int16, for each domain: the column that is split, or LEAF, or EMPTY
    multipliers: str  # binary32, for each EMPTY domain: one for each limit, and then for each column


@record
class SlopeSign(Goal[Outcome], tag="slope-sign"):
    """Wherever in the box no limit is positive, the slope is not negative, nor 0 if `strict`. It fixes every choice."""

    slope: Node
    strict: bool
    limits: tuple[Node, ...]
    box: Region
    patterns: Patterns

    @property
    def key(self) -> str:
        return replace(self, patterns=Patterns("", "")).digest[:12]


@SignClaim.rule("relu-slope")
def _relu_slope(prover: Prover, claim: SignClaim, patterns: Patterns) -> Outcome:
    """The claim is about the slope of a ReLU network.

    Premises: the claim is a lower bound, and the facts say that some limits are at most 0. Wherever in the region's box
    they are, the expression has the claim's sign.
    Conclusion: the claim holds.
    """
    need(claim.signs >= GT, "lower-bound")
    limits, box = limit_forms(claim.region.facts), Region(claim.region.spans)
    need(prover.proves(SlopeSign(claim.expr, 0 not in claim.signs, limits, box, patterns)), "slope-sign")
    return PROVED


def narrowed_children(network: ReluNetwork, domains: Array, columns: Array) -> Array:
    """The units' ends are computed anew only where the box has shrunk."""
    both = children(domains, columns, len(network.inputs))
    if (is_smaller := np.repeat(columns < len(network.inputs), 2)).any():
        both[is_smaller] = Relaxed(network, both[is_smaller]).domains
    return both


def is_empty(network: ReluNetwork, domains: Array, multipliers: Array) -> Mask:
    """Farkas's lemma: a mixture of the limits and of the arguments with known signs is at most 0 on a domain."""
    of_limits, of_columns = np.hsplit(multipliers, [len(network.outputs.offsets) - 1])
    mixture = np.column_stack([of_limits, np.zeros(len(domains))])
    return np.asarray(Relaxed(network, domains, narrow=False).below(mixture[None], of_columns).least[0] > 0)


class _Forest(NamedTuple):
    slopes: SlopeNetwork
    strict: bool
    columns: Array
    rows: Array  # of each EMPTY domain's multipliers
    multipliers: Array

    @property
    def network(self) -> ReluNetwork:
        return self.slopes.network

    def settle(self, nodes: Array, domains: Array) -> Array:
        columns = self.columns[nodes]
        if (leaves := columns == LEAF).any():
            bounds = SlopeBounds(self.slopes, domains[leaves])
            holds = bounds.least()[0] > 0
            need(holds.all() or (not self.strict and (holds | bounds.is_not_negative()).all()), "box-settled")
        if (empty := columns == EMPTY).any():
            multipliers = self.multipliers[self.rows[nodes[empty]]].astype(float)
            need(is_empty(self.network, domains[empty], multipliers).all(), "domain-empty")
        return narrowed_children(self.network, domains[columns >= 0], columns[columns >= 0])

    def only(self, nodes: Array) -> _Forest:
        columns = self.columns[nodes]
        kept = self.multipliers[self.rows[nodes[columns == EMPTY]]]
        return self._replace(columns=columns, rows=np.cumsum(columns == EMPTY) - 1, multipliers=kept)


@SlopeSign.rule("enclosures")
def _enclosures(prover: Prover, goal: SlopeSign) -> Outcome:
    """A case distinction on the box, and on whether each gate is on or off.

    Premises: the slope is a linear form of gates, the limits are linear in the inputs and in ReLU units, and the tree
    is complete. On each LEAF, a bound or the signs of the terms show the slope's sign. On each EMPTY domain, a plane is
    positive that lies below a mixture with multipliers from 0 up.
    Conclusion: the goal holds, whichever value each gate takes at its kink. A point and a choice that broke it would
    lie in the root, in a child of each domain that they lie in, and in no leaf.
    """
    slopes = slope_network(goal.slope, goal.limits, REPLAY if prover.arb_only else BINARY64)
    network, columns = slopes.network, tree.unpack(goal.patterns.columns, "<i2")
    need(((columns >= EMPTY) & (columns < network.columns)).all(), "tree-codes")
    multipliers = entries(
        goal.patterns.multipliers, "<f4", (columns == EMPTY).sum(), len(goal.limits) + network.columns
    )
    need((multipliers >= 0).all(), "multipliers-not-negative")
    with network.arithmetic.active():
        root = Relaxed(network, root_domain(network, goal.box)).domains
    settle_tree(
        _Forest(slopes, goal.strict, columns, np.cumsum(columns == EMPTY) - 1, multipliers), root, prover.workers
    )
    return PROVED

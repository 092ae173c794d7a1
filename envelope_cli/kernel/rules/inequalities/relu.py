"""Branch and bound for a ReLU network: no point of a box keeps all of some linear forms of its units at or below 0."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from envelope_cli.exact.region import Region
from envelope_cli.expr import logic
from envelope_cli.expr.graph import Node
from envelope_cli.expr.term import Fact
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array
from envelope_cli.kernel.network.domain_trees import children, settle_tree
from envelope_cli.kernel.network.relaxation import ceiling, exactly
from envelope_cli.kernel.network.relu import Planes, Relaxed, ReluNetwork, relu_network
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.prover import PROVED, Goal, Outcome, Prover, need
from envelope_cli.kernel.rules.boxes.cover import REPLAY
from envelope_cli.records import record

LEAF, CLIP_STEPS = -1, 256


class Branching(NamedTuple):
    """A tree of domains, level by level. The k-th domain that is split has the children 2k + 1 and 2k + 2.

    Each field comes from `tree.pack`, and has an entry for each domain.
    """

    columns: str  # int16: the column that is split, or LEAF
    clips: str  # uint8, for each side and input: the steps by which the box shrinks before it is split
    multipliers: str  # binary16, for each form
    tunings: str = ""  # binary16, for each column; or none at all


@record
class Infeasible(Goal[Outcome], tag="infeasible"):
    """At each point of the box, one of the forms is positive. As with Covered, the goal fixes every choice."""

    forms: tuple[Node, ...]
    box: Region
    branching: Branching

    @property
    def key(self) -> str:
        return replace(self, branching=Branching("", "", "")).digest[:12]


def limit_forms(facts: Iterable[Fact]) -> tuple[Node, ...]:
    """Expressions that are all at most 0 wherever the facts hold."""
    parts = [part for fact in facts for part in logic.conjuncts(fact)]
    return tuple(expr if side > 0 else -expr for expr, signs in parts for side in (1, -1) if side not in signs)


def violation_forms(claim: SignClaim) -> tuple[Node, ...]:
    """Expressions that are all at most 0 wherever the claim fails in its region."""
    return limit_forms([logic.negated(Fact(claim.expr, claim.signs)), *claim.region.facts])


def root_domain(network: ReluNetwork, region: Region) -> Array:
    spans = {span.name: span for span in region.spans}
    need(spans.keys() >= set(network.inputs), "inputs-bounded")
    return network.whole(tree.outer_box([spans[name] for name in network.inputs], BINARY64).ends)


def clipped(box: Array, clips: Array) -> Array:
    """Both have the shape (domains, low or high, inputs)."""
    step = (box[:, 1:] - box[:, :1]) / CLIP_STEPS
    return np.asarray(np.clip(box + clips * step * [[1], [-1]], box[:, :1], box[:, 1:]))


def each_form(relaxed: Relaxed) -> Planes:
    count = len(relaxed.network.outputs.offsets)
    return relaxed.below(np.repeat(np.eye(count)[:, None], len(relaxed.domains), axis=1))


@SignClaim.rule("relu")
def _relu(prover: Prover, claim: SignClaim, branching: Branching) -> Outcome:
    """Proof by contradiction.

    Premises: the facts and the opposite of the claim say that some forms are at most 0, and no point of the region's
    box meets that.
    Conclusion: the claim holds.
    """
    need(prover.proves(Infeasible(violation_forms(claim), Region(claim.region.spans), branching)), "infeasible")
    return PROVED


@Infeasible.rule("enclosures")
def _enclosures(prover: Prover, goal: Infeasible) -> Outcome:
    """Weak duality: where every form is at most 0, so is each mixture of them with multipliers from 0 up.

    Premises: the forms are linear in the inputs and in ReLU units, and the tree is complete. On each leaf, a plane
    below a form or below the mixture is positive. So is one on each slab that is clipped from a box that is split.
    Conclusion: the goal holds. A point that broke it would lie in the root, in a child of each domain that it lies in,
    and in no leaf.
    """
    network = relu_network(goal.forms, REPLAY if prover.arb_only else BINARY64)
    columns, branching = tree.unpack(goal.branching.columns, "<i2"), goal.branching
    need(((columns >= LEAF) & (columns < network.columns)).all(), "tree-codes")
    clips = entries(branching.clips, "u1", columns.size, 2, len(network.inputs))
    multipliers = entries(branching.multipliers, "<f2", columns.size, len(goal.forms))
    tunings = entries(branching.tunings, "<f2", columns.size, network.columns if branching.tunings else 0)
    need((multipliers >= 0).all(), "multipliers-not-negative")
    settle_tree(_Forest(network, columns, clips, multipliers, tunings), root_domain(network, goal.box), prover.workers)
    return PROVED


class _Forest(NamedTuple):
    network: ReluNetwork
    columns: Array
    clips: Array
    multipliers: Array
    tunings: Array

    def settle(self, nodes: Array, domains: Array) -> Array:
        network, columns, clips, multipliers, tunings = self.only(nodes)
        relaxed, split, inputs = Relaxed(network, domains), columns != LEAF, len(network.inputs)
        planes = [relaxed.below(multipliers[None].astype(float), tunings.astype(float) if tunings.size else None)]
        planes += [each_form(relaxed)] if multipliers.shape[1] > 1 or tunings.size else []
        need((split | np.concatenate([each.least > 0 for each in planes]).any(axis=0)).all(), "box-settled")
        box = domains[:, :, :inputs]
        kept = clipped(box, clips)
        cleared = np.any([_cleared(each, box, kept, network.arithmetic) for each in planes], axis=0)
        need((cleared | (kept == box)).all(), "slab-settled")
        box[:] = kept
        return children(domains[split], columns[split], inputs)

    def only(self, nodes: Array) -> _Forest:
        return _Forest(self.network, *(each[nodes] for each in self[1:]))


def entries(packed: str, dtype: str, *shape: int) -> Array:
    numbers = tree.unpack(packed, dtype)
    need(numbers.size == np.prod(shape), "tree-complete")
    return numbers.reshape(shape)


def _cleared(planes: Planes, box: Array, kept: Array, arithmetic: Arithmetic) -> Array:
    """For each domain, side and input: whether some plane is positive between that side of `box` and of `kept`."""
    distance = exactly(box[:, ::-1], arithmetic) - exactly(kept, arithmetic)  # to the far side, which must be lowest
    shortfall = planes.slopes[:, :, None] * distance - exactly(planes.least, arithmetic)[:, :, None, None]
    return np.asarray((ceiling(shortfall, arithmetic) < 0).any(axis=0))

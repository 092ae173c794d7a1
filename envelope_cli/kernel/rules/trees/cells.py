"""The rules for tree ensembles, which cut a box exactly at their thresholds.

A box here has binary64 ends `low` and `high`, a row an input. It holds the reals that round into it, as in `forest`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from envelope_cli.exact.constants import bounds
from envelope_cli.exact.region import Region, Span
from envelope_cli.expr.forest import Floats, Forest, TooLarge, before, nearest
from envelope_cli.expr.graph import Node, const, linear, replace, trees, var, walk
from envelope_cli.expr.rewrite import terms
from envelope_cli.expr.term import GE, GT, Fact
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Interval, Mask
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.goals import Monotonicity, SignClaim, is_total, require
from envelope_cli.kernel.proof.parameters import Side, paired
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, Refused, need
from envelope_cli.kernel.rules.boxes.cover import REPLAY, Cover
from envelope_cli.kernel.rules.monotonicity.falls import Falls
from envelope_cli.kernel.rules.smoothness.steps import Sized
from envelope_cli.run import run_cache

WHOLE = -1  # the code of a box that is not cut
CHUNK = 1 << 12


class Partition(NamedTuple):
    """Two streams from `tree.pack`, level by level. The next level is all the lower parts, then all the upper ones."""

    inputs: str  # for each box, a 16-bit integer: the input along which it is cut, or WHOLE
    cuts: str  # for each box that is cut, a binary64 number: the first of its upper part


class Scaled(NamedTuple):
    """A term that is `scale` times the forest, on the node's operands."""

    node: Node
    forest: Forest
    scale: Fraction  # positive


def plain_ensembles(*exprs: Node) -> list[Node]:
    """The `trees` nodes whose operands are inputs or constants."""
    nodes = (node for node in walk(*exprs) if node.op == "trees")
    return [node for node in nodes if all(operand.op == "var" or not operand.free for operand in node.args)]


def scaled_ensembles(expr: Node, name: str | None = None) -> list[Scaled]:
    """The terms that are not rational, or else those that mention the input. None at all unless each is an ensemble."""
    parts = [(weight, term) for weight, term in terms(expr) if (name in term.free if name else term.op != "const")]
    if any(term.op != "trees" for _, term in parts):
        return []
    return [Scaled(term, term.data if weight > 0 else term.data.negated, abs(weight)) for weight, term in parts]


def offset_of(expr: Node) -> Fraction:
    offset: Fraction = expr.data[0] if expr.op == "sum" else Fraction(0)
    return offset


def _rounded(constant: Node) -> Floats:
    """Two numbers, between which lies the one that the constant rounds to."""
    return np.array([nearest(end) for end in bounds(constant)])


class Cells:
    """Encloses a lower-bound claim on boxes. Each plain ensemble counts as one more input, within its own bounds."""

    def __init__(self, claim: SignClaim, arithmetic: Arithmetic) -> None:
        region, exprs = claim.region, [claim.expr, *(fact.expr for fact in claim.region.facts)]
        self.claim, self.names, self.ensembles = claim, region.used(claim.expr), plain_ensembles(*exprs)
        need(claim.signs in (GE, GT), "lower-bound")
        need(self.ensembles and all(expr.free.issubset(self.names) for expr in exprs), "has-ensemble")
        spans = [region.span(name) for name in self.names]
        self._outer = tree.outer_box(spans, BINARY64)
        self.low = np.array([_rounded(span.low)[:1] for span in spans])
        self.high = np.array([_rounded(span.high)[1:] for span in spans])
        self._constants = {arg: _rounded(arg) for node in self.ensembles for arg in node.args if not arg.free}
        stand_ins = {node: var(f"ensemble {index}") for index, node in enumerate(self.ensembles)}
        goal, *facts = (Fact(replace(e, stand_ins), s) for e, s in ((claim.expr, claim.signs), *region.facts))
        self.cover = Cover((goal,), tuple(facts), (*self.names, *(x.data for x in stand_ins.values())), 1, arithmetic)
        scaled = scaled_ensembles(claim.expr)
        self.scaled = scaled if all(each.node in stand_ins for each in scaled) else []

    def operands(self, node: Node, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        found = np.empty((2, len(node.args), low.shape[1]))
        for row, arg in enumerate(node.args):
            if arg.free:
                found[:, row] = low[self.names.index(arg.data)], high[self.names.index(arg.data)]
            else:
                found[:, row] = self._constants[arg][:, None]
        return found[0], found[1]

    def ends(self, low: Floats, high: Floats) -> Array:
        """Of closed boxes for the cover, which hold all the reals of these that lie in the region."""
        rows = [np.minimum(np.stack([-before(low), -before(-high)]), self._outer.ends)]
        for node in self.ensembles:
            box = self.operands(node, low, high)
            rows.append(-np.stack([node.data.least(*box), node.data.negated.least(*box)])[:, None])
        return np.concatenate(rows, axis=1)

    def settled(self, low: Floats, high: Floats) -> Mask:
        """Where the claim holds on all of the box, or some fact fails there."""
        if len(self.scaled) != 1:
            found = self.cover.assess(self.ends(low, high))
            return found.holds | found.outside
        ((node, forest, scale),) = self.scaled
        box, level, signs = self.operands(node, low, high), -offset_of(self.claim.expr) / scale, self.claim.signs
        least, near = forest.least(*box), nearest(level)
        settled = np.asarray((least > near) | ((least == near) & (near > level or (near == level and 0 in signs))))
        if self.claim.region.facts and not settled.all():
            arithmetic = self.cover.arithmetic
            with arithmetic.active():
                ends = arithmetic.numbers(self.ends(low[:, ~settled], high[:, ~settled]))
                settled[~settled] = self.cover.outside(Interval(ends, arithmetic))[0]
        for index in np.flatnonzero(~settled & (least + forest.leaves.loss >= near)):
            exact = forest.exact_least(box[0][:, index], box[1][:, index])
            settled[index] = exact > level or (exact == level and 0 in signs)
        return settled


def _parts(low: Floats, high: Floats, partition: Partition) -> Iterator[tuple[Floats, Floats]]:
    """The boxes that are not cut, level by level. Each number of the root lies in one of them."""
    codes, cuts = tree.unpack(partition.inputs, "<i2"), tree.unpack(partition.cuts, "<f8")
    while count := low.shape[1]:
        own, codes = codes[:count], codes[count:]
        split = np.flatnonzero(own != WHOLE)
        at, cuts = cuts[: split.size], cuts[split.size :]
        need(own.size == count and at.size == split.size, "tree-complete")
        need(((own >= WHOLE) & (own < low.shape[0])).all(), "tree-codes")
        need(4 * low.shape[0] * split.size <= tree.MAX_FLOATS, "tree-width")
        axes, lower = own[split], np.arange(split.size)
        need(((low[axes, split] < at) & (at <= high[axes, split])).all(), "cut-inside-box")
        yield low[:, own == WHOLE], high[:, own == WHOLE]
        low, high = np.tile(low[:, split], 2), np.tile(high[:, split], 2)
        high[axes, lower], low[axes, lower + split.size] = before(at), at


@SignClaim.rule("cells")
def _cells(prover: Prover, claim: SignClaim, partition: Partition) -> Outcome:
    """Branch and bound. On a box, a sum of trees is at least the sum of each tree's least reachable leaf.

    Premises: the claim is `e >= 0` or `e > 0`. The partition is complete, so each point of the region rounds into one
    of its boxes. On each box, with every plain ensemble between its two such sums, an enclosure shows the claim or
    that a fact fails. If `e` is one ensemble times a rational, plus a rational, the comparison is exact.
    Conclusion: the claim holds.
    """
    cells = Cells(claim, REPLAY if prover.arb_only else BINARY64)
    waiting: list[tuple[Floats, Floats]] = []

    def settle() -> None:
        low, high = (np.concatenate(each, axis=1) for each in zip(*waiting, strict=True))
        for at in range(0, low.shape[1], CHUNK):
            need(cells.settled(low[:, at : at + CHUNK], high[:, at : at + CHUNK]).all(), "box-settled")
        waiting.clear()

    for boxes in _parts(cells.low, cells.high, partition):
        if sum(low.shape[1] for low, _ in waiting) > CHUNK:
            settle()
        waiting.append(boxes)
    settle()
    return PROVED


def _sum_of_gains(expr: Node, name: str, gain: Callable[[Forest, int, Sequence[Node]], Node]) -> Node:
    """Over the terms that mention the input. Each must be an ensemble, with the input as its one moving operand."""
    scaled, gains = scaled_ensembles(expr, name), []
    need(scaled, "sum-of-ensembles")
    for node, forest, scale in scaled:
        need([operand for operand in node.args if name in operand.free] == [var(name)], "input-is-operand")
        try:
            gains.append((scale, gain(forest, node.args.index(var(name)), node.args)))
        except TooLarge:
            raise Refused("gains-fit") from None
    return linear(gains)


_steps, _gains = run_cache(16)(Forest.steps), run_cache(16)(Forest.gains)


def steps_along(goal: Monotonicity) -> Node:
    """At most the gain of the expression when the input moves to the next binary64 number, or 0 at its upper end."""
    top = _rounded(goal.region.span(goal.name).high)[1]
    return _sum_of_gains(goal.expr, goal.name, lambda forest, index, args: trees(_steps(forest, index, top), args))


def fall_slack(goal: Falls) -> tuple[Node, Region]:
    """At most the tolerance plus the gain from a point up to a later one, and a region that has all such pairs."""
    later, region = var(goal.later), goal.region
    gain = _sum_of_gains(goal.expr, goal.name, lambda forest, index, args: trees(_gains(forest, index), [*args, later]))
    spans = (*region.spans, region.span(goal.name)._replace(name=goal.later))
    facts = dict.fromkeys([*region.facts, *(fact.at({goal.name: later}) for fact in region.facts)])
    return gain + goal.tolerance, Region(spans, tuple(facts))


@Falls.rule("ensembles")
def _small_falls(prover: Prover, goal: Falls) -> Sized:
    """The definition, with the difference of two values taken tree by tree.

    Premises: the expression is defined. Each term that mentions the input is an ensemble that has the input itself as
    one operand, and in no other. The `fall_slack` is not negative.
    Conclusion: the goal holds.
    """
    need(goal.name in goal.region.free, "input-free")
    need(is_total(prover, goal.expr, goal.region), "defined")
    slack, pairs = fall_slack(goal)
    require(prover, slack, GE, pairs, "fall-allowed")
    return Sized(True)


@Monotonicity.rule("steps")
def _rising_steps(prover: Prover, goal: Monotonicity) -> Outcome:
    """A step function is increasing if each of its steps goes up.

    Premises: the goal is not strict, and the expression is defined. Each term that mentions the input is an ensemble
    that has the input itself as one operand, and in no other. `steps_along` is not negative on the region.
    Conclusion: the expression is increasing. Its gain over a segment is the sum of the gains from each binary64 number
    to the next, and each of those is taken at a point of the segment.
    """
    need(not goal.strict and goal.name in goal.region.free, "weak-order")
    need(is_total(prover, goal.expr, goal.region), "defined")
    require(prover, steps_along(goal), GE, goal.region, "steps-go-up")
    return PROVED


@Monotonicity.rule("operands")
def _rising_operands(prover: Prover, goal: Monotonicity, directions: Sequence[Side]) -> Outcome:
    """A function that is monotone in each argument, of monotone arguments, is monotone.

    Premises: the goal is not strict, and the expression is defined. The one term that mentions the input is an
    ensemble. Each operand that mentions the input is monotone in its listed direction, and the term rises when that
    operand alone moves that way, whatever values those operands have.
    Conclusion: the expression is increasing, as the operands can be moved one after another.
    """
    scaled, name, region = scaled_ensembles(goal.expr, goal.name), goal.name, goal.region
    need(not goal.strict and name in region.free, "weak-order")
    need(len(scaled) == 1, "one-ensemble")
    need(is_total(prover, goal.expr, region), "defined")
    ((node, forest, _),) = scaled
    operands, spans = list(node.args), list(region.spans)
    moving = [index for index, operand in enumerate(operands) if name in operand.free]
    for index in moving:
        own = forest.thresholds[index]  # values beyond these take the same branches as the ends
        low, high = (const(Fraction(end)) for end in (before(own.min(initial=0)), own.max(initial=0)))
        spans.append(Span(f"operand {len(spans)}", low, high))
        operands[index] = var(spans[-1].name)
    for index, direction in paired(moving, directions):
        need(prover.proves(Monotonicity(node.args[index] * direction, name, False, region)), "operand-monotone")
        alone = Monotonicity(
            trees(forest, operands) * direction, operands[index].data, False, Region(tuple(spans), region.facts)
        )
        need(prover.proves(alone), "rises-with-operand")
    return PROVED

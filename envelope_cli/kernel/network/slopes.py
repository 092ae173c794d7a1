"""A lower bound on the slope of a ReLU network, from what each domain says about the signs of the units' arguments.

By the chain rule, such a slope is a linear form of *gates*. A gate belongs to one unit. It is 0 where the unit's
argument is negative, and equals its *operand* where that is positive. An operand is a constant plus a linear form of
earlier gates. Where the argument is 0 the gate may be either, whatever the other gates are. A gate is *on* if it equals
its operand, and otherwise *off*.

Here a domain holds a point together with such a choice for each gate. If a unit's low end is at least 0 its gate is on,
and if its high end is at most 0 it is off. A split at 0 is defined so, and a computed end is never attained. The other
gates are *free*.

Rounding is covered as in `relu.py`.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from envelope_cli.expr.graph import ZERO, Node, maximum, total, walk
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Mask
from envelope_cli.kernel.network.backsubstitution import as_floats, times
from envelope_cli.kernel.network.relaxation import HUGE, TINY, ceiling, exactly
from envelope_cli.kernel.network.relu import Forms, ReluNetwork, chord, relu_blocks
from envelope_cli.kernel.proof.prover import need
from envelope_cli.run import run_cache


class Gate(NamedTuple):
    node: Node
    unit: Node
    operand: Node


def _gate(node: Node) -> Gate:
    need(node.op == "select", "relu-slope")
    guard, negative, zero, positive = node.args
    need(ZERO in (negative, positive), "relu-slope")
    need(set(zero.args if zero.op == "either" else [zero]) <= {negative, positive}, "relu-slope")
    if negative is ZERO:
        return Gate(node, maximum(guard, ZERO), positive)
    return Gate(node, maximum(ZERO, -guard), negative)


def gate_blocks(slope: Node) -> list[list[Gate]]:
    """The gates by depth, from 1. Raises Unknown unless all else is sums and rationals, and no two share a unit."""
    depths: dict[Node, int] = {}
    blocks: list[list[Gate]] = [[]]
    for node in walk(slope, into=lambda node: node.args[1::2] if node.op == "select" else node.args):
        if node.op in ("sum", "const"):
            depths[node] = max(map(depths.__getitem__, node.args), default=0)
        else:
            gate = _gate(node)
            depths[node] = depths[gate.operand] + 1
            blocks += [[] for _ in range(len(blocks), depths[node] + 1)]
            blocks[depths[node]].append(gate)
    units = [gate.unit for gate in chain(*blocks)]
    need(units and len(set(units)) == len(units), "relu-slope")
    return [sorted(block, key=lambda gate: gate.node.digest) for block in blocks]


class SlopeNetwork:
    """The outputs of `network` are the `limits`, and last a sum that brings in each gate's unit."""

    def __init__(self, slope: Node, limits: tuple[Node, ...], arithmetic: Arithmetic) -> None:
        gates = gate_blocks(slope)
        exprs = (*limits, total(gate.unit for gate in chain(*gates)))
        self.arithmetic, self.network = arithmetic, ReluNetwork(exprs, arithmetic)
        column = {node: index for index, node in enumerate(chain(*relu_blocks(exprs)))}
        nodes, operands = [[gate.node for gate in block] for block in gates], {}
        self.columns = {}  # of the gates' units, by depth
        for depth, block in enumerate(gates[1:], 1):
            self.columns[depth] = np.array([column[gate.unit] for gate in block])
            operands[depth] = [gate.operand for gate in block]
        operands[len(gates)] = [slope]
        with arithmetic.active():  # the slope itself comes last, as if it were the operand of a gate that is on
            self.operands = {depth: Forms(exprs, nodes, arithmetic) for depth, exprs in operands.items()}
        self.has_true_signs = all(map(_has_true_signs, chain(*operands.values())))


slope_network = run_cache(32)(SlopeNetwork)


def _has_true_signs(form: Node) -> bool:
    """Whether no number in it is so small that it might be rounded to 0."""
    numbers: Sequence[float] = (form.data[0], *form.data[1]) if form.op == "sum" else [form.data] * (not form.args)
    return not any(each and abs(float(each)) < TINY for each in numbers)


class GateBounds(NamedTuple):
    """For a block, each with the shape (domains, gates). Floats `low` and `high` bound the operands."""

    on: Mask
    free: Mask
    low: Array
    high: Array
    slack: Array  # (domains, 1): for each unit of a coefficient, more than all the rounding errors that it leads to


class SlopeBounds:
    """The slope on some domains. Use it inside `active()`."""

    def __init__(self, slopes: SlopeNetwork, domains: Array) -> None:
        """Interval arithmetic, a block at a time."""
        self.slopes, arithmetic = slopes, slopes.arithmetic
        self.blocks: dict[int, GateBounds] = {}
        self._sizes = [np.zeros((len(domains), 0))]
        middles: dict[int, Array] = {}
        radii: dict[int, Array] = {}
        for depth, forms in slopes.operands.items():
            if depth in slopes.columns:
                ends = domains.take(slopes.columns[depth], axis=2)
                on, free = ends[:, 0] >= 0, (ends[:, 0] < 0) & (ends[:, 1] > 0)
            else:
                on, free = np.ones((len(domains), 1), bool), np.zeros((len(domains), 1), bool)
            size = forms.size(self._sizes)[:, None]
            need(size.max() < HUGE, "sizes-moderate")
            middle, radius = forms.offsets, exactly(slack := slopes.network.rounding * size + TINY, arithmetic)
            for source, matrix in forms.weights.items():
                middle, radius = middle + times(middles[source], matrix.T), radius + times(radii[source], abs(matrix.T))
            low, high = -ceiling(radius - middle, arithmetic), ceiling(radius + middle, arithmetic)
            self.blocks[depth] = GateBounds(on, free, low, high, 4 * slack)
            low, high = low * on + np.minimum(low, 0) * free, high * on + np.maximum(high, 0) * free
            self._sizes.append(np.maximum(high, -low))
            low, high = exactly(low, arithmetic), exactly(high, arithmetic)
            middles[depth], radii[depth] = (high + low) / 2, (high - low) / 2

    def least(self) -> tuple[Array, dict[int, Array]]:
        """Floats below the slope, by back-substitution; and the coefficients that the gates had on the way.

        A free gate lies between min(v, 0) and max(v, 0), for its operand v. If s v + gap is above max(v, 0), then
        (1 - s) v - gap is below min(v, 0). Throughout, the slope is at least `constant` plus the `pending` coefficients
        times their gates.
        """
        arithmetic, last = self.slopes.arithmetic, len(self.blocks)
        pending, coefficients = {last: self.blocks[last].on * 1.0}, {}
        constant = exactly(np.zeros(len(pending[last])), arithmetic)
        while depth := max(pending, default=0):
            own, forms, (on, free, low, high, slack) = (
                pending.pop(depth),
                self.slopes.operands[depth],
                self.blocks[depth],
            )
            if own.dtype == object:  # a ball may have both signs, so go on with a number, and pay for the difference
                balls, own = own, as_floats(own)
                constant = constant - (abs(balls - own) * self._sizes[depth]).sum(axis=1)
            coefficients[depth], (upper, gap) = own, chord(low, high, arithmetic)
            slopes = exactly(own, arithmetic) * (np.where(own < 0, upper, 1 - upper) * free + on)
            loss = abs(exactly(own, arithmetic)) * (exactly(gap * free, arithmetic) + slack)
            constant = constant + slopes @ forms.offsets - loss.sum(axis=1)
            for source, matrix in forms.weights.items():
                pending[source] = pending.get(source, 0) + times(slopes, matrix)
        least = -ceiling(-constant, arithmetic)
        return np.fmax(np.where(np.isfinite(least), least, -np.inf), self.blocks[last].low[:, 0]), coefficients

    def is_not_negative(self) -> Mask:
        """Where the signs of the terms show it. Unlike `least`, this also serves where the slope is exactly 0."""
        can_rise: dict[int, Mask] = {}
        can_fall: dict[int, Mask] = {}
        for depth, (on, free, low, high, _) in self.blocks.items():
            forms = self.slopes.operands[depth]
            rises, falls = as_floats(forms.offsets) > 0, as_floats(forms.offsets) < 0
            for source, matrix in forms.weights.items():
                plus, minus = (as_floats(matrix).T > 0) * 1.0, (as_floats(matrix).T < 0) * 1.0
                rises = rises | (can_rise[source] @ plus + can_fall[source] @ minus > 0)
                falls = falls | (can_rise[source] @ minus + can_fall[source] @ plus > 0)
            can_rise[depth], can_fall[depth] = rises & (high > 0) & (on | free), falls & (low < 0) & (on | free)
        return np.asarray(~can_fall[len(self.blocks)][:, 0] & self.slopes.has_true_signs)

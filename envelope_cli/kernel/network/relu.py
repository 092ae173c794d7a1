"""Planes below linear forms of a ReLU network's units, by back-substitution (CROWN), on many domains at once.

The *columns* are the inputs and then the units' arguments, in *blocks*: first the inputs, then one block a depth. A
*domain* is a low and a high end for each column, and holds the inputs at which every column lies between its ends. A
unit is *unstable* on a domain if its ends have opposite signs. Only those units are relaxed, and only their ends are
computed anew.

In binary64 nothing is rounded outward. Each term of a pass goes through fewer than 4 * (columns + 64) roundings, in any
order of summation, so `rounding` times the sum of the terms' sizes exceeds the error (Higham, Accuracy and Stability of
Numerical Algorithms, section 3.1). That much is taken from each plane. TINY covers underflow, as no size exceeds HUGE.
So a computed end is never attained. In Arb the same steps run on balls.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from envelope_cli.exact.balls import from_fraction
from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.graph import ZERO, Node, var, walk
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array
from envelope_cli.kernel.network.backsubstitution import as_floats, times
from envelope_cli.kernel.network.relaxation import HUGE, TINY, ceiling, exactly
from envelope_cli.kernel.proof.prover import need
from envelope_cli.run import run_cache

MAX_COLUMNS = (1 << 15) - 1
LEAN = 1 + 2.0**-20  # so that rounding, which differs between replays, does not choose a line on a symmetric range
CACHED_CELLS = 12_000  # units times domains in one array operation, so that it stays in the processor's cache


def relu_blocks(exprs: Sequence[Node]) -> list[list[Node]]:
    """The inputs by name, and then the units by depth. Raises Unknown unless all else is sums and rationals."""
    depths: dict[Node, int] = {}
    blocks = [[var(name) for name in sorted(frozenset().union(*(each.free for each in exprs)))]]
    for node in walk(*exprs):
        is_unit = node.op == "max" and ZERO in node.args
        need(is_unit or node.op in ("sum", "var", "const"), "relu-network")
        depths[node] = max(map(depths.__getitem__, node.args), default=0) + is_unit
        if is_unit:
            blocks += [[] for _ in range(len(blocks), depths[node] + 1)]
            blocks[depths[node]].append(node)
    need(blocks[0] and sum(map(len, blocks)) <= MAX_COLUMNS, "relu-network")
    return [blocks[0], *(sorted(block, key=lambda unit: unit.digest) for block in blocks[1:])]


class Forms:
    """Linear forms in the inputs and the units' values, with a matrix for each block that they use."""

    def __init__(self, exprs: Sequence[Node], blocks: list[list[Node]], arithmetic: Arithmetic) -> None:
        places = {node: (depth, index) for depth, block in enumerate(blocks) for index, node in enumerate(block)}
        number = (lambda value: value.numerator / value.denominator) if arithmetic.dtype is float else from_fraction
        rows: dict[int, list[list[object]]] = {}
        offsets = []
        try:
            for row, expr in enumerate(exprs):
                alone = (expr.data, ()) if expr.op == "const" else (Fraction(0), [Fraction(1)])
                offset, weights = expr.data if expr.op == "sum" else alone
                offsets.append(number(offset))
                for weight, term in zip(weights, expr.args if expr.op == "sum" else [expr], strict=False):
                    need(term in places, "relu-network")
                    depth, index = places[term]
                    if depth not in rows:
                        rows[depth] = [[number(Fraction(0))] * len(blocks[depth]) for _ in exprs]
                    rows[depth][row][index] = number(weight)
        except OverflowError:
            raise Unknown("a weight is too large") from None
        self.offsets = np.array(offsets, arithmetic.dtype)
        self.weights = {depth: np.array(matrix, arithmetic.dtype) for depth, matrix in rows.items()}
        self._sizes = {depth: abs(as_floats(matrix)).T for depth, matrix in self.weights.items()}

    def size(self, sizes: Sequence[Array]) -> Array:
        """On each domain, a bound on the sum of the terms' sizes in any form, from bounds on each block's values."""
        total = sum((sizes[depth] @ matrix for depth, matrix in self._sizes.items()), np.zeros((len(sizes[0]), 1)))
        return np.asarray((total + abs(as_floats(self.offsets))).max(axis=1))


class Lines(NamedTuple):
    """For a block on each domain: lower * z <= relu(z) <= (lower + extra) * z + gap - 2 * slack."""

    lower: Array  # (domains, units)
    extra: Array
    gap: Array
    slack: Array  # (domains,): for each unit of a coefficient, more than all the rounding errors that it leads to


class Planes(NamedTuple):
    """On its domain's box, each form is at least `least`, plus each slope's rise from the face where it is lowest."""

    least: Array  # (forms, domains), of floats
    slopes: Array  # (forms, domains, inputs)
    coefficients: dict[int, Array]  # that the units of each block had on the way


class Unstable(NamedTuple):
    """The units of a block whose ends were computed anew."""

    domains: Array
    units: Array
    slopes: Array  # (2, these units, inputs): of the planes below the argument and below its negative


class ReluNetwork:
    def __init__(self, exprs: tuple[Node, ...], arithmetic: Arithmetic) -> None:
        blocks, self.arithmetic = relu_blocks(exprs), arithmetic
        self.inputs: tuple[str, ...] = tuple(node.data for node in blocks[0])
        stops = np.cumsum(list(map(len, blocks))).tolist()
        self.blocks = [slice(stop - len(block), stop) for block, stop in zip(blocks, stops, strict=True)]
        self.columns: int = stops[-1]
        self.rounding = (self.columns + 64) * 2.0**-50
        self.stride = max(16, CACHED_CELLS // max(map(len, blocks)))
        with arithmetic.active():
            arguments = ([unit.args[unit.args[0] is ZERO] for unit in block] for block in blocks[1:])
            self.layers = {depth: Forms(each, blocks, arithmetic) for depth, each in enumerate(arguments, 1)}
            self.outputs = Forms(exprs, blocks, arithmetic)
        np.empty(30 << 20, np.uint8)  # once glibc has freed a block this large, it stops unmapping smaller ones

    def whole(self, box: Array) -> Array:
        """The one domain of a box from `tree.outer_box`. Domains have the shape (domains, low or high, columns)."""
        domain = np.tile([[-np.inf], [np.inf]], (1, 1, self.columns))
        domain[0, :, self.blocks[0]] = box[:, :, 0] * [[-1], [1]]
        return domain


relu_network = run_cache(32)(ReluNetwork)


def chord(low: Array, high: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
    """A slope and an offset. A line that is above max(z, 0) at both ends is above it between them."""
    below, above = np.minimum(low, 0), np.maximum(high, 0)
    slope = above / np.maximum(above - below, 2.0**-1074)
    below, above, slope = (exactly(each, arithmetic) for each in (below, above, slope))
    return slope, np.maximum(ceiling(-slope * below, arithmetic), ceiling((1 - slope) * above, arithmetic))


class Relaxed:
    """A network on some domains, whose unstable units' ends are narrowed in place. Use it inside `active()`."""

    def __init__(self, network: ReluNetwork, domains: Array, *, narrow: bool = True) -> None:
        """Without `narrow`, the ends must have been narrowed before, here or on a larger domain."""
        self.network, self.domains, self.arithmetic = network, domains, network.arithmetic
        box = domains[:, :, network.blocks[0]]
        low, high = exactly(box[:, 0], self.arithmetic), exactly(box[:, 1], self.arithmetic)
        self._middle, self._radius = (high + low) / 2, (high - low) / 2
        self._sizes = [abs(box).max(axis=1)]
        self.lines: dict[int, Lines] = {}
        self.unstable: dict[int, Unstable] = {}
        for depth, forms in network.layers.items():
            low, high = domains[:, 0, network.blocks[depth]], domains[:, 1, network.blocks[depth]]
            size = self._size(forms)
            if narrow:
                self.unstable[depth] = self._narrow(forms, size, low, high)
            self._sizes.append(np.maximum(high, 0))
            self.lines[depth] = self._relax(size, low, high)
        self._output_size = self._size(network.outputs)

    def _size(self, forms: Forms) -> Array:
        size = forms.size(self._sizes)
        need(size.max() < HUGE and self._sizes[-1].max() < HUGE, "sizes-moderate")
        return size

    def _narrow(self, forms: Forms, size: Array, low: Array, high: Array) -> Unstable:
        owners, units = np.nonzero((low < 0) & (high > 0))
        slopes = np.empty((2, owners.size, len(self.network.inputs)))
        sides = np.array([[1], [-1]])
        for start in range(0, owners.size, self.network.stride):
            run = slice(start, start + self.network.stride)
            place = which, own = owners[run], units[run]
            pending = {depth: matrix.take(own, axis=0) * sides[:, :, None] for depth, matrix in forms.weights.items()}
            slack = self.network.rounding * size[which] + TINY
            planes = self._backward(pending, forms.offsets[own] * sides - slack, which)
            low[place], high[place] = np.fmax(low[place], planes.least[0]), np.fmin(high[place], -planes.least[1])
            slopes[:, run] = as_floats(planes.slopes)
        need(np.isfinite(low).all() and np.isfinite(high).all(), "sizes-moderate")
        return Unstable(owners, units, slopes)

    def _relax(self, size: Array, low: Array, high: Array) -> Lines:
        """Any slope from 0 to 1 gives a line below."""
        lower, (upper, gap) = exactly((high > -low * LEAN) * 1.0, self.arithmetic), chord(low, high, self.arithmetic)
        slack = self.network.rounding * (size + gap.max(axis=1)) + TINY
        return Lines(lower, upper - lower, gap + 2 * slack[:, None], slack)

    def below(self, multipliers: Array, tuning: Array | None = None) -> Planes:
        """Planes below mixtures of the outputs. `multipliers` has the shape (mixtures, domains, outputs).

        `tuning` has a number from 0 up for each domain and column. For an unstable unit it is the slope of the line
        below, up to 1. For another it is the Lagrange multiplier of the sign that the argument has on the domain.
        """
        outputs, exact = self.network.outputs, exactly(multipliers, self.arithmetic)
        slack = (self.network.rounding * self._output_size + TINY) * abs(multipliers).sum(axis=2) * exact.shape[2]
        pending = {depth: _rows_times(exact, matrix) for depth, matrix in outputs.weights.items()}
        return self._backward(pending, exact @ outputs.offsets - slack, np.arange(len(self.domains)), tuning)

    def _backward(
        self, pending: dict[int, Array], constant: Array, which: Array, tuning: Array | None = None
    ) -> Planes:
        """Throughout, each form is at least `constant` plus the `pending` coefficients times their blocks' values."""
        arithmetic, coefficients = self.arithmetic, {}
        while depth := max(pending, default=0):
            own, lines, forms = pending.pop(depth), self.lines[depth], self.network.layers[depth]
            if own.dtype == object:  # a ball may have both signs, so go on with a number, and pay for the difference
                balls, own = own, as_floats(own)
                constant = constant - (abs(balls - own) * self._sizes[depth][which]).sum(axis=2)
            coefficients[depth], negative = own, np.minimum(own, 0)
            own, negative, slack = exactly(own, arithmetic), exactly(negative, arithmetic), lines.slack[which]
            constant = constant + np.einsum("fdu,du->fd", negative, lines.gap.take(which, axis=0))
            constant -= (own @ np.ones(own.shape[2])) * slack
            slopes = own * lines.lower.take(which, axis=0)
            if tuning is not None:
                change, pull = self._tuned(depth, tuning)
                slopes = slopes + (own - negative) * change + pull
                constant -= abs(pull).sum(axis=1) * slack
            negative *= lines.extra.take(which, axis=0)
            slopes += negative
            constant += slopes @ forms.offsets
            for source, matrix in forms.weights.items():
                passed = _rows_times(slopes, matrix)
                pending[source] = pending[source] + passed if source in pending else passed
        middle, radius = self._middle.take(which, axis=0), self._radius.take(which, axis=0)
        slopes = pending.get(0, np.zeros((*constant.shape, middle.shape[1])))
        fall = np.einsum("fdi,di->fd", abs(slopes), radius) - np.einsum("fdi,di->fd", slopes, middle)
        least = -ceiling(fall - constant + TINY, arithmetic)
        return Planes(np.where(np.isfinite(least), least, -np.inf), slopes, coefficients)

    def _tuned(self, depth: int, tuning: Array) -> tuple[Array, Array]:
        """What is added to each lower slope, and a multiple of each argument that is nowhere positive on the domain."""
        block = self.network.blocks[depth]
        low, high, own = (
            self.domains[:, 0, block],
            self.domains[:, 1, block],
            np.fmin(np.fmax(tuning, 0), HUGE)[:, block],
        )
        slope, lower = exactly(np.minimum(own, 1), self.arithmetic), self.lines[depth].lower
        pull = np.where(high <= 0, own, np.where(low >= 0, -own, 0))
        return (slope - lower) * ((low < 0) & (high > 0)), exactly(pull, self.arithmetic)


def _rows_times(rows: Array, matrix: Array) -> Array:
    return times(rows.reshape(-1, len(matrix)), matrix).reshape(*rows.shape[:2], -1)

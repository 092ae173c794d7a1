"""Sharper enclosures: the mean-value form and Taylor models, each met with the natural extension."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import combinations_with_replacement
from math import factorial, prod
from typing import NamedTuple

import numpy as np
from flint import arb

from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ZERO, Node, product, var
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Interval, Mask
from envelope_cli.kernel.enclosure.natural import CONTINUOUS, DOUBTFUL, natural_extension
from envelope_cli.run import run_cache

MANY_BOXES = 400  # from here on, a second call repays leaving out the highest derivatives at the centres


class Bounds(NamedTuple):
    """For each expression and box."""

    values: Interval  # wherever it is defined
    defined: Mask  # on all of the box
    slopes: Interval  # (expressions, inputs, boxes): contains every difference quotient along the input
    centres: Interval  # the value at the middle


class TaylorForm:
    """Order 0 is the natural extension, and order 1 the mean-value form.

    Order k is Taylor's theorem about the middle of the box with Lagrange's remainder. It is used on a box only if all
    derivatives below k are continuous there and those of order k are defined, along every input that has a width.
    """

    def __init__(self, exprs: Sequence[Node], names: tuple[str, ...], order: int, arithmetic: Arithmetic) -> None:
        self.arithmetic, self.order, self._count, self._names = arithmetic, order, len(exprs), names
        axes = range(len(names))
        indices = [index for k in range(order + 1) for index in combinations_with_replacement(axes, k)]
        rows = {index: [reduce(derivative, (names[i] for i in index), expr) for expr in exprs] for index in indices}
        indices = [index for index in indices if len(index) < 2 or any(node is not ZERO for node in rows[index])]
        self._derivatives = natural_extension(
            tuple(node for index in indices for node in rows[index]), names, arithmetic
        )
        self._lower = tuple(node for index in indices if len(index) < max(order, 1) for node in rows[index])
        monomials = tuple(
            product((var(names[i]), 1) for i in index) / prod(map(factorial, Counter(index).values()))
            for index in indices
        )
        self._monomials = natural_extension(monomials, names, arithmetic) if order > 1 else None
        self._orders = np.array([len(index) for index in indices])[:, None, None]
        self._uses = np.array([[axis in index for axis in axes] for index in indices], np.float32)
        self.size, self.steps = 2 * self._derivatives.size + len(indices) * len(exprs), self._derivatives.steps + 8

    def _enclosures(self, boxes: Interval, centres: Interval) -> tuple[Array, Array, Array]:
        """The derivatives on the boxes, enclosures of them at the centres, and their grades on the boxes."""
        count = boxes.ends.shape[2]
        if count < MANY_BOXES:
            found, grades = self._derivatives(Interval(np.concatenate([boxes.ends, centres.ends], 2), self.arithmetic))
            return found.ends[:, :, :count], found.ends[:, :, count:], grades[:, :count]
        found, grades = self._derivatives(boxes)
        lower = natural_extension(self._lower, self._names, self.arithmetic)(centres).values.ends
        return found.ends, np.concatenate([lower, found.ends[:, len(self._lower) :]], axis=1), grades

    def __call__(self, boxes: Interval) -> Bounds:
        arithmetic, (_, width, count) = self.arithmetic, boxes.ends.shape
        middle = arithmetic.middle(boxes.low, boxes.high)
        centres = Interval.between(middle, middle, arithmetic)
        *ends, grades = self._enclosures(boxes, centres)
        on_box, at_centre = (Interval(each.reshape(2, -1, self._count, count), arithmetic) for each in ends)
        grades = grades.reshape(-1, self._count, count)
        values, defined = on_box[0], grades[0] < DOUBTFUL
        if self.order == 0:
            unknown = np.ones((self._count, width, count), bool)
            return Bounds(values, defined, values[:, None].widened(unknown, unknown), at_centre[0])
        vague = (grades[1 : width + 1] == DOUBTFUL) | (grades[0] != CONTINUOUS)
        slopes = on_box[1 : width + 1].widened(vague, vague)
        offsets, zero = boxes - centres, Interval.of_ball(arb(0), arithmetic, 3)
        flat = boxes.low == boxes.high
        values = values.meet(at_centre[0] + zero.where(flat[:, None], slopes * offsets[:, None]).sum())
        if self._monomials:
            absent = (self._uses @ flat > 0)[:, None]
            last = self._orders == self.order
            terms = on_box.where(last, at_centre) * self._monomials(offsets).values[:, None]
            rough = (np.where(last, grades == DOUBTFUL, grades != CONTINUOUS) & ~absent).any(axis=0)
            values = values.meet(zero.where(absent, terms).sum().widened(rough, rough))
        return Bounds(values, defined, Interval(slopes.ends.swapaxes(1, 2), arithmetic), at_centre[0])


@run_cache(128)
def taylor_form(exprs: tuple[Node, ...], names: tuple[str, ...], order: int, arithmetic: Arithmetic) -> TaylorForm:
    return TaylorForm(exprs, names, order, arithmetic)

"""The fast arithmetic: IEEE 754 `+ - * / sqrt` on NumPy arrays, rounded to nearest and then moved outward.

Every end is a multiple of 2**-480, or infinite. So no product of two ends underflows, a result of 0 is exact, and
known signs survive. What is smaller than that, or larger than its reciprocal, is left to the other arithmetic.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb

from envelope_cli.kernel.arithmetic.elementary import CELL_ACCURACY, float_ends, function_ends
from envelope_cli.kernel.arithmetic.interval import Array, LinearRow
from envelope_cli.records import record

SCALE = 2.0**480
GRID = 1 / SCALE
ULP = 2.0**-52  # relative to a normal number, at least the gap to its neighbours


def _on_grid(scaled: Array) -> Array:
    np.ceil(scaled, out=scaled)
    scaled *= GRID
    np.maximum(scaled, -SCALE, out=scaled)  # an overflow to -inf is no upper bound
    return np.asarray(np.fmin(scaled, np.inf, out=scaled))


@record
class Binary64:
    slack: int = 1  # the search rounds further out, so that what it finds also checks on another processor
    bits = 53
    dtype = float

    def active(self) -> AbstractContextManager[Any]:
        return np.errstate(all="ignore")

    def numbers(self, upper_bounds: Array) -> Array:
        return _on_grid(upper_bounds * SCALE)

    def ends(self, ball: arb) -> tuple[Any, Any]:
        minus_low, high = self.numbers(np.array(float_ends(ball)))
        return minus_low, high

    def up(self, results: Array) -> Array:
        step = self.slack * ULP
        return _on_grid(np.maximum(results * (SCALE * (1 + step)), results * (SCALE * (1 - step))))

    def larger(self, first: Array, second: Array, /) -> Array:
        return np.asarray(np.fmax(first, second))

    def root(self, ends: Array, /) -> Array:
        return np.asarray(np.sqrt(ends))

    def floor(self, ends: Array, /) -> Array:
        return np.asarray(np.floor(ends))

    def middle(self, low: Array, high: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(low / 2 + high / 2, low), high))

    def function(self, name: str, points: Array) -> Array:
        ends = function_ends(name, points.ravel()).reshape(2, *points.shape)
        return self.numbers(ends if self.slack == 1 else ends + np.abs(ends) * (2 * CELL_ACCURACY))

    def linear_map(self, rows: Sequence[LinearRow], columns: int) -> Callable[[Array], Array]:
        """One matrix product with an a-priori error bound.

        A sum of k products, in any order and with or without fused operations, is off by at most about k * 2**-53
        times the sum of their sizes (Higham, Accuracy and Stability of Numerical Algorithms, section 3.1). Twice
        that, with k + 3, also covers the rounding of the coefficients and of the bound itself.
        """
        weights = np.zeros((len(rows), columns + 1))
        for index, (offset, terms) in enumerate(rows):
            for column, coefficient in (*terms, (columns, offset)):
                weights[index, column] = nearest_weight(coefficient)
        plus, minus = np.maximum(weights, 0), np.maximum(-weights, 0)
        left, right = np.concatenate([plus, minus])[:, :-1], np.concatenate([minus, plus])[:, :-1]
        matrix = np.concatenate([left, right], axis=1)
        offsets = np.concatenate([-weights[:, -1:], weights[:, -1:]])
        error = np.array([[(len(terms) + 4) * self.slack * ULP] for _, terms in rows] * 2)

        def apply(ends: Array) -> Array:
            flat = ends.reshape(2 * columns, -1)
            infinite = np.isinf(flat)
            if unbounded := infinite.any():
                flat = np.where(infinite, 0, flat)
            result = matrix @ flat + offsets + (matrix @ np.abs(flat) + np.abs(offsets)) * error
            if unbounded:
                result[matrix @ infinite > 0] = np.inf
            return self.numbers(result).reshape(2, len(rows), -1)

        return apply


def nearest_weight(value: Fraction) -> float:
    """The nearest float; NaN, which makes its row unbounded, if a product with it might underflow or overflow."""
    if abs(value.numerator.bit_length() - value.denominator.bit_length()) > 470:
        return np.nan
    return value.numerator / value.denominator


BINARY64 = Binary64()

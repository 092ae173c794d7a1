"""Model minus measurement in each row, as bounds that tighten on request, and the metrics' bounds and exact signs."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import ctx

from envelope_cli.accuracy.rows import Point, Rows
from envelope_cli.exact import constants
from envelope_cli.exact.balls import ball
from envelope_cli.expr.graph import Node, absolute, linear, substitute, var, walk
from envelope_cli.expr.term import Term
from envelope_cli.formula.delimited.table import Floats, Indices
from envelope_cli.kernel.arithmetic.elementary import float_ends

Bounds = tuple[float, float]
BLOCK = 64
# Exceeds the relative error of one product and a sum of BLOCK non-negative floats, and of a few operations more.
SLACK = 2 * BLOCK * 2.0**-53
TINY = 2.0**-1000  # exceeds what underflow can take from a mean of scaled numbers
REFINED_BITS, WANTED_BITS = 192, 56
ROW_WORK = 10  # reading a row exactly costs about as much as this many operations


def sizes(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Bounds on absolute values."""
    return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)


def _power_mean(values: Floats, power: int, side: int) -> float:
    """A lower (side -1) or upper (side 1) bound on the mean (power 1) or root mean square (power 2) of sizes."""
    largest = float(values.max())
    if largest < TINY or largest == math.inf:
        return largest if side > 0 else 0.0
    with np.errstate(under="ignore"):
        scaled = (values / largest) ** power
    mean = math.fsum(np.add.reduceat(scaled, np.arange(0, len(scaled), BLOCK))) / len(scaled)
    # The mean is at least 1 / len(values), so SLACK also covers the terms that underflowed.
    return (math.sqrt(mean) if power == 2 else mean) * (1 + side * SLACK) * largest


class Residuals:
    """The errors in rows where the model is defined. `low` and `high` always enclose them."""

    def __init__(self, data: Rows, model: Term, rows: Indices) -> None:
        self.data, self.rows, self._output = data, rows, model.text
        self.error = model.value - var(model.text)
        self.low, self.high = np.empty((2, len(rows)))
        for part, [(low, high, _)] in data.enclosures([self.error], rows):
            self.low[part], self.high[part] = low, high
        self._refined = np.zeros(len(rows), bool)

    @cached_property
    def mean_measurement(self) -> Bounds:
        least, most = sizes(*(ends[self.rows] for ends in self.data.bounds[self._output]))
        return _power_mean(least, 1, -1), _power_mean(most, 1, 1)

    def bounds(self, metric: str) -> Bounds:
        least, most = sizes(self.low, self.high)
        if metric == "rmse":
            return _power_mean(least, 2, -1), _power_mean(most, 2, 1)
        return float(least.max()), float(most.max())

    def blurring(self, metric: str, tolerance: float) -> Indices:
        """The positions that are not yet refined, and may move the metric by more than the tolerance."""
        least, most = sizes(self.low, self.high)
        floor = least if metric == "rmse" else least.max()
        return np.flatnonzero((most - floor > tolerance) & ~self._refined)

    def work(self, positions: Indices) -> int:
        """The cost of refining, in operations."""
        return len(positions) * (sum(len(node.args) for node in walk(self.error)) + ROW_WORK)

    def refine(self, positions: Indices) -> None:
        """Evaluate these rows in as much precision as their errors need."""
        positions = positions[~self._refined[positions]]
        if positions.size:
            points, alike = self.data.distinct(self.error.free, self.rows[positions])
            ends = np.maximum(np.array([self._ends(point) for point in points]), -sys.float_info.max)[alike]
            self.low[positions] = np.maximum(self.low[positions], -ends[:, 0])
            self.high[positions] = np.minimum(self.high[positions], ends[:, 1])
            self._refined[positions] = True

    def _ends(self, point: Point) -> Bounds:
        with ctx.workprec(REFINED_BITS):
            value = ball(self.error, {name: ball(node) for name, node in point.items()})
        if value.is_finite() and value.rel_accuracy_bits() >= WANTED_BITS:
            return float_ends(value)
        try:
            return float_ends(constants.enclosure(substitute(self.error, point), WANTED_BITS))
        except constants.Unknown:
            return float_ends(value)

    def _exactly(self, node: Node, positions: Indices) -> Iterator[tuple[int, Node]]:
        """Each distinct value of the node in these rows, after the number of rows that have it."""
        points, alike = self.data.distinct(node.free, self.rows[positions])
        return zip(np.bincount(alike).tolist(), (substitute(node, point) for point in points), strict=True)

    def _exact_mean(self, node: Node) -> Node:
        count = len(self.rows)
        return linear((Fraction(times, count), value) for times, value in self._exactly(node, np.arange(count)))

    def exact_mean_measurement(self) -> Node:
        return self._exact_mean(absolute(var(self._output)))

    def exactly_within(self, metric: str, limit: Node, limit_low: Fraction) -> bool:
        """Whether the metric is at most the limit, which is at least `limit_low`. Raises constants.Unknown."""
        if constants.sign(limit) < 0:
            return False
        if metric == "rmse":
            return constants.compare(self._exact_mean(self.error**2), limit**2) <= 0
        surely_allowed = np.nextafter(float(min(limit_low, Fraction(sys.float_info.max))), -np.inf)
        near = np.flatnonzero(sizes(self.low, self.high)[1] > surely_allowed)
        return all(constants.compare(value, limit) <= 0 for _, value in self._exactly(absolute(self.error), near))

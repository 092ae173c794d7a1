"""Model minus measurement in each row, as bounds that tighten on request, and the metrics' bounds and exact signs."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import ctx

from envelope_cli.accuracy.rows import Point, Rows
from envelope_cli.exact import constants
from envelope_cli.exact.balls import ball
from envelope_cli.expr.graph import Node, absolute, linear, maximum, substitute, var, walk
from envelope_cli.expr.term import LE, Condition, Fact, Term
from envelope_cli.formula.delimited.table import Floats, Indices
from envelope_cli.kernel.arithmetic.elementary import float_ends
from envelope_cli.kernel.arithmetic.interval import Mask
from envelope_cli.kernel.enclosure import natural
from envelope_cli.spec.envelope import Metric

Bounds = tuple[float, float]
BLOCK = 64
# Exceeds the relative error of one product and a sum of BLOCK non-negative floats, and of a few operations more.
SLACK = 2 * BLOCK * 2.0**-53
TINY = 2.0**-1000  # exceeds what underflow can take from a mean of scaled numbers
REFINED_BITS, WANTED_BITS = 192, 56
MANY_ROWS = 20_000  # repay the preparation of a network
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


def _signed_mean_below(values: Floats) -> float:
    """A lower bound on the mean."""
    gains, losses = _power_mean(np.maximum(values, 0), 1, -1), _power_mean(np.maximum(-values, 0), 1, 1)
    return math.nextafter(gains - losses, -math.inf) if gains and losses else gains - losses


def rank(percentile: Fraction, count: int) -> int:
    """The position, from 0, of a percentile among sorted values. Between two it takes the higher."""
    return math.ceil(percentile * (count - 1))


def _float_below(value: Fraction) -> float:
    largest = Fraction(sys.float_info.max)
    return math.nextafter(float(max(-largest, min(value, largest))), -math.inf)


def _quickly(data: Rows, error: Node, rows: Indices) -> tuple[Floats, Floats] | None:
    if len(rows) < MANY_ROWS:
        return None
    from envelope_cli.accuracy import networks

    return networks.enclose(error, data.bounds, rows)


@dataclass(eq=False)
class Residuals:
    """The errors in some rows, in each of which they are defined. `low` and `high` always enclose them."""

    data: Rows
    output: str
    error: Node
    rows: Indices
    low: Floats
    high: Floats

    def __post_init__(self) -> None:
        self._refined = np.zeros(len(self.rows), bool)

    @staticmethod
    def of(data: Rows, model: Term, rows: Indices) -> Residuals:
        error = model.value - var(model.text)
        return Residuals(data, model.text, error, rows, *_quickly(data, error, rows) or data.ends(error, rows))

    def among(self, chosen: Mask) -> Residuals | None:
        """In those of its rows that are chosen from all of the file's, if there are any."""
        if not (kept := chosen[self.rows]).any():
            return None
        return Residuals(self.data, self.output, self.error, self.rows[kept], self.low[kept], self.high[kept])

    def relative(self, floor: Node) -> Residuals:
        """Each error over the size of its measurement, or over the floor if that is greater. That must not be 0."""
        size, name = maximum(absolute(var(self.output)), floor), f"error of {self.output}"
        low, high = (ends[self.rows] for ends in self.data.bounds[self.output])
        [(low, high, _)] = natural.values([var(name) / size], {name: (self.low, self.high), self.output: (low, high)})
        return Residuals(self.data, self.output, self.error / size, self.rows, low, high)

    @cached_property
    def mean_measurement(self) -> Bounds:
        least, most = sizes(*(ends[self.rows] for ends in self.data.bounds[self.output]))
        return _power_mean(least, 1, -1), _power_mean(most, 1, 1)

    def bounds(self, metric: Metric) -> Bounds:
        """Each metric rises with each error's size, or for the bias with each error."""
        if metric.statistic == "bias":
            return _signed_mean_below(self.low), -_signed_mean_below(-self.high)
        least, most = sizes(self.low, self.high)
        if metric.statistic != "percentile":
            power = 2 if metric.statistic == "rms" else 1
            return _power_mean(least, power, -1), _power_mean(most, power, 1)
        if metric.percentile == 1:
            return float(least.max()), float(most.max())
        at = rank(metric.percentile, len(least))
        return float(np.partition(least, at)[at]), float(np.partition(most, at)[at])

    def blurring(self, metric: Metric, tolerance: float) -> Indices:
        """The positions that are not yet refined, and may move the metric by more than the tolerance."""
        if metric.statistic != "percentile":
            with np.errstate(over="ignore"):
                return np.flatnonzero((self.high - self.low > tolerance) & ~self._refined)
        (least, most), (low, high) = sizes(self.low, self.high), self.bounds(metric)
        return np.flatnonzero((most - low > tolerance) & (high - least > tolerance) & ~self._refined)

    def work(self, positions: Indices) -> int:
        """The cost of refining, in operations."""
        return len(positions) * (sum(len(node.args) for node in walk(self.error)) + ROW_WORK)

    def tighten(self, positions: Indices) -> None:
        """Enclose these rows one by one in intervals, which may beat a bound that was found for all rows at once."""
        low, high = self.data.ends(self.error, self.rows[positions])
        self.low[positions], self.high[positions] = (
            np.fmax(self.low[positions], low),
            np.fmin(self.high[positions], high),
        )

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
        return self._exact_mean(absolute(var(self.output)))

    def beyond(self, limit: Node, limit_low: Fraction, limit_high: Fraction) -> tuple[Mask, Mask]:
        """Where the error's size may be above the limit, and where it surely is. These differ only in unknown ties."""
        least, most = sizes(self.low, self.high)
        possibly, surely = most > _float_below(limit_low), least > -_float_below(-limit_high)
        if (near := np.flatnonzero(possibly & ~surely)).size:
            within = Condition(Fact(absolute(self.error) - limit, LE))
            may_be_within, is_within = self.data.satisfying([within], self.rows[near])
            possibly[near], surely[near] = ~is_within, ~may_be_within
        return possibly, surely

    def exactly_within(self, metric: Metric, limit: Node, limit_low: Fraction, limit_high: Fraction) -> bool:
        """Whether the metric's size is at most the limit, which is within these bounds. Raises constants.Unknown."""
        if metric.statistic == "rms":
            return constants.compare(self._exact_mean(self.error**2), limit**2) <= 0
        if metric.statistic != "percentile":
            mean = self._exact_mean(self.error if metric.statistic == "bias" else absolute(self.error))
            return constants.compare(absolute(mean), limit) <= 0
        allowed = len(self.rows) - 1 - rank(metric.percentile, len(self.rows))
        most, fewest = (int(rows.sum()) for rows in self.beyond(limit, limit_low, limit_high))
        if fewest <= allowed < most:
            raise constants.Unknown
        return most <= allowed

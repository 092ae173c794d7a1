"""Floating-point exploration of a region. It only suggests where to look."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property, partial
from itertools import compress

import numpy as np

from envelope_cli.estimate import Estimator, Floats
from envelope_cli.exact.balls import approximate
from envelope_cli.exact.constants import simplest_between
from envelope_cli.exact.digits import short_between
from envelope_cli.exact.point_sets import Hull
from envelope_cli.exact.region import Region
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import PI, Node, const, substitute
from envelope_cli.expr.term import ANY, EQ, GE, GT, LE, LT, NE, Fact, Signs
from envelope_cli.kernel.arithmetic.interval import Interval, Mask
from envelope_cli.kernel.arithmetic.multiprecision import Multiprecision
from envelope_cli.kernel.enclosure.natural import natural_extension
from envelope_cli.run import run_cache
from envelope_cli.search.networks import NetworkEstimator, is_network
from envelope_cli.search.numeric.data_regions import DataPlaces

SAMPLES, MANY_FACTS = 512, 8
TIE = 1e-7  # a value below this share of the typical size may be a rounded 0
_COMPARISONS: dict[Signs, Callable[..., Mask]] = {
    LT: np.less,
    LE: np.less_equal,
    GT: np.greater,
    GE: np.greater_equal,
    NE: lambda values, zero: abs(values) > zero,
    ANY: lambda values, zero: abs(values) >= zero,
    frozenset(): lambda values, zero: abs(values) < zero,
}  # each is false for NaN
TOLERANCES = (3e-2, 3e-3, 3e-4, 3e-5, 3e-6, 3e-7, 3e-8, 1e-9, 1e-11, 1e-13, 1e-15)  # of a range


@run_cache(512)
def estimator(*exprs: Node) -> Estimator | NetworkEstimator:
    return NetworkEstimator(exprs[0]) if len(exprs) == 1 and is_network(exprs[0]) else Estimator(exprs)


@run_cache(64)
def unit_samples(width: int, count: int) -> Floats:
    """The centre, corners, points on faces, and evenly spread points of the unit cube, as columns."""
    random = np.random.default_rng(width)
    spread = (np.arange(count) + random.random((width, count))) / count
    spread = random.permuted(spread, axis=1)
    corners = (np.arange(1 << width) >> np.arange(width)[:, None]) & 1 if width <= 8 else spread[:, :256] > 0.5
    faces = random.choice([0, 0.5, 1, np.nan], (width, count // 4 * (width > 1)))
    faces = np.where(np.isnan(faces), random.random(faces.shape), faces)
    return np.concatenate([np.full((width, 1), 0.5), corners, faces, spread], axis=1)


class Sampler:
    """Points are arrays whose first axis runs over `names`."""

    def __init__(self, region: Region, names: Sequence[str]) -> None:
        self.region, self.names = region, tuple(names)
        ends = np.array([[approximate(end) for end in region.span(name)[1:]] for name in names]).reshape(-1, 2)
        self.low, self.high = ends[:, :1], ends[:, 1:]
        self.width = self.high - self.low
        self._fixed = {name: value for name, value in region.fixed.items() if name not in self.names}
        self._equations = [fact.expr for fact in region.facts if fact.signs == EQ]

    def values(self, exprs: Sequence[Node], points: Floats) -> Floats:
        exprs = [expr if expr.free.isdisjoint(self._fixed) else substitute(expr, self._fixed) for expr in exprs]
        found = estimator(*exprs)(dict(zip(self.names, points, strict=True)) or {"": np.zeros(points.shape[1:])})
        return np.where(np.isfinite(found), found, np.nan)

    def spread(self, unit: Floats) -> Floats:
        return np.where(unit == 1, self.high, self.low + self.width * unit)

    def feasible(self, points: Floats, known: Fact | None = None) -> Mask:
        """Equations need hold only nearly. The known fact is not tested."""
        inside = np.ones(points.shape[1:], bool)
        facts = [each for each in self.region.facts if each != known]
        # A single fact may be a network, which has a quicker estimator of its own.
        stride = 1 if len(facts) <= MANY_FACTS else 4 * MANY_FACTS
        for group in (facts[at : at + stride] for at in range(0, len(facts), stride)):
            for fact, found in zip(group, self.values([each.expr for each in group], points), strict=True):
                if fact.signs == EQ:
                    inside &= np.abs(found) <= 1e-13 * self._scales[fact.expr]
                else:
                    inside &= _COMPARISONS[fact.signs](found, 0)
        return inside

    @cached_property
    def _scales(self) -> dict[Node, float]:
        points = self.spread(unit_samples(len(self.names), 64))
        return {each: typical_size(self.values([each], points)[0]) for each in self._equations}

    def projected(self, points: Floats) -> Floats:
        """Moved onto the region's equations by Newton's method."""
        for _ in range(8 if self._equations else 0):
            for equation in self._equations:
                found = self.values([equation, *(derivative(equation, name) for name in self.names)], points)
                with np.errstate(all="ignore"):
                    slopes = found[1:] * self.width
                    move = np.nan_to_num(found[0] * slopes / (slopes**2).sum(axis=0), posinf=0, neginf=0)
                points = np.clip(points - move * self.width, self.low, self.high)
        return points

    def sample(self, count: int = SAMPLES) -> Floats:
        points = self.projected(self.spread(unit_samples(len(self.names), count)))
        if self._data:
            points = self._data.drawn(points)
        return points[:, self.feasible(points, self._data.fact if self._data else None)]

    @cached_property
    def _data(self) -> DataPlaces | None:
        return DataPlaces.of(self.region, self.names, self.low, self.high)

    @cached_property
    def points(self) -> Floats:
        return self.sample()

    @cached_property
    def box(self) -> Sampler:
        """The sampler of the region's whole box, without its facts."""
        return Sampler(Region(self.region.spans), self.names) if self.region.facts or self.region.empty else self

    def cost(self, expr: Node, points: Floats, known: Fact | None = None) -> Floats:
        """The value, or infinity where it is undefined or outside the region."""
        (found,) = self.values([expr], points)
        return np.fmin(np.where(self.feasible(points, known), found, np.inf), np.inf)

    def descend(self, expr: Node, starts: Floats, rounds: int = 24, enough: float = 0) -> tuple[Floats, float]:
        """The lowest point found by a pattern search from the best of the starts, and its value.

        It stops early once two rounds together gain less than the share `enough` of the value.
        """
        if data := self._data:
            lowest = starts[:, np.argsort(self.cost(expr, starts, data.fact), kind="stable")[:32]]
            starts = data.descend(partial(self.cost, expr, known=data.fact), lowest[:, self.feasible(lowest)])
            starts = np.concatenate([starts, lowest], axis=1)
            rounds = 0 if isinstance(data.shape, Hull) and data.shape.guide.facets is None else rounds
        costs = self.cost(expr, starts)
        width = len(self.names)
        best = np.argsort(costs, kind="stable")[: 1 + 3 * (width > 1)]
        points, costs, radii = starts[:, best], costs[best], np.full(best.size, 0.25 if width > 1 else 2 / SAMPLES)
        random, members = np.random.default_rng(0), np.arange(best.size)
        lengths = 2.0 ** -np.arange(0, 8, 1 if width > 1 else 0.25)
        axes = np.concatenate([np.eye(width), -np.eye(width)], axis=1)
        drift, history = np.zeros_like(points), [np.full(costs.shape, np.inf), costs]
        for _ in range(rounds if width else 0):
            ways = np.concatenate([axes, random.uniform(-1, 1, (width, 4 * (width > 1)))], axis=1)
            moves = (ways[:, :, None] * lengths).reshape(width, 1, -1) * radii[:, None]
            moves = np.concatenate([moves, drift[:, :, None] * np.array([4, 2, 1, 0.5, 0.25])], axis=2)
            trials = (points[:, :, None] + moves * self.width[:, :, None]).reshape(width, -1)
            trials = self.projected(np.clip(trials, self.low, self.high))
            found = self.cost(expr, trials).reshape(best.size, -1)
            trials = trials.reshape(width, best.size, -1)
            # Next time, also try the best moves along all the axes together.
            by_axis = found[:, : 2 * width * lengths.size].reshape(best.size, 2, width, -1).transpose(2, 0, 1, 3)
            along = by_axis.reshape(width, best.size, -1)
            steps = np.concatenate([lengths, -lengths])[along.argmin(axis=2)] * radii * (along.min(axis=2) < costs)
            winner = found.argmin(axis=1)
            better = found[members, winner] < costs
            moved = np.where(better, trials[:, members, winner], points)
            shift = (moved - points) / np.where(self.width > 0, self.width, 1)
            drift, points, costs = (
                steps - shift * (winner < along.size // best.size),
                moved,
                np.minimum(costs, found.min(axis=1)),
            )
            reach = np.maximum(np.abs(shift), np.abs(drift)).max(axis=0)
            radii = np.where(better, np.clip(2 * reach, radii / 16, 0.5), radii / 128)
            history.append(costs)
            if radii.max() < 1e-11 or (history[-3] < costs + enough * abs(costs.min())).all():
                break
        return points[:, costs.argmin()], float(costs.min())

    def exact(self, point: Floats, tolerance: float, simplify: Callable[[Fraction, Fraction], Node]) -> dict[str, Node]:
        """Exact coordinates within the tolerance of the point: the range's own ends, or simple numbers."""
        found = {}
        for name, x, low, high in zip(self.names, point.tolist(), self.low[:, 0], self.high[:, 0], strict=True):
            slack, span = tolerance * (high - low), self.region.span(name)
            if min(x - low, high - x) <= slack:
                found[name] = span.low if x - low <= high - x else span.high
            else:
                slack = max(slack, abs(x) * 2.0**-52)
                found[name] = simplify(Fraction(x - slack), Fraction(x + slack))
        return found

    def roundings(self, point: Floats) -> list[dict[str, Node]]:
        """The point in ever more digits."""
        return [self._spelt(each) for each in self._spellings(point)]

    def _spellings(self, point: Floats) -> list[tuple[str, ...]]:
        """For each tolerance, each coordinate as a short decimal or as the end of its range."""
        columns = []
        for x, low, high in zip(point.tolist(), self.low[:, 0].tolist(), self.high[:, 0].tolist(), strict=True):
            digits, column = 0, []
            for tolerance in (*TOLERANCES, 0):
                slack = tolerance * (high - low)
                if min(x - low, high - x) <= slack:
                    column.append("low" if x - low <= high - x else "high")
                    continue
                while abs(float(text := f"{x:.{digits - 1}e}" if digits else "0") - x) > max(slack, abs(x) * 2.0**-52):
                    digits += 1
                column.append(text)
            columns.append(column)
        return list(dict.fromkeys(zip(*columns, strict=True))) or [()]

    def _spelt(self, texts: tuple[str, ...]) -> dict[str, Node]:
        return {
            name: getattr(self.region.span(name), text) if text in ("low", "high") else _number(text)
            for name, text in zip(self.names, texts, strict=True)
        }

    def guesses(self, point: Floats) -> Iterator[dict[str, Node]]:
        """Exact points that the point may be an approximation of."""
        seen: list[dict[str, Node]] = []
        for tolerance in (1e-7, 1e-10, 1e-4, 1e-2):
            for simplify in (fraction, decimal, turn):
                if (guess := self.exact(point, tolerance, simplify)) not in seen:
                    seen.append(guess)
                    yield guess

    def floats(self, points: Sequence[dict[str, Node]]) -> Floats:
        return np.array([[approximate(point[name]) for point in points] for name in self.names]).reshape(
            -1, len(points)
        )

    def typable(self, expr: Node, point: Floats, margin: float = 1e-3) -> Iterator[dict[str, Node]]:
        """The roundings of the point that keep the expression about as low, shortest first."""
        options = self._spellings(point)
        texts = np.array(options, object).reshape(len(options), -1).T
        costs = self.cost(
            expr, np.where(texts == "low", self.low, np.where(texts == "high", self.high, texts)).astype(float)
        )
        kept = ~(costs > costs[-1] + margin * abs(costs[-1]))
        return map(self._spelt, compress(options, kept))


class PreciseSampler(Sampler):
    """Evaluates in Arb, for expressions that cancel in binary64."""

    ARITHMETIC = Multiprecision(192)

    def values(self, exprs: Sequence[Node], points: Floats) -> Floats:
        with self.ARITHMETIC.active():
            boxes = Interval.between(points, points, self.ARITHMETIC)
            found = natural_extension(tuple(exprs), self.names, self.ARITHMETIC)(boxes).values.high.astype(float)
        return np.where(np.isfinite(found), found, np.nan)


def typical_size(values: Floats) -> float:
    sizes = np.abs(values[np.isfinite(values)])
    return float(np.sort(sizes)[sizes.size * 3 // 4]) if sizes.size else 0.0


@run_cache(1024)
def _number(text: str) -> Node:
    return const(Fraction(text))


def decimal(low: Fraction, high: Fraction) -> Node:
    return const(short_between(low, high))


def fraction(low: Fraction, high: Fraction) -> Node:
    return const(simplest_between(low, high))


def turn(low: Fraction, high: Fraction) -> Node:
    """A multiple of pi if that is the simpler."""
    plain, multiple = (simplest_between(low / unit, high / unit) for unit in (1, Fraction(np.pi)))
    return PI * multiple if multiple.denominator < plain.denominator else const(plain)

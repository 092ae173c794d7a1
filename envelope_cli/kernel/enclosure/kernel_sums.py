"""Enclosures of a sum of radial kernels and of its partial derivatives, by Taylor's theorem about each box's middle.

The derivatives of the whole sum at the middle come from its moments, by matrix products, so the weights cancel there
as they really do. Only the remainder is bounded without that. Distances are taken in the kernel's own scales, in which
a box has the radius h, and M(n) bounds the derivatives of order n along unit vectors. It is enough to bound them along
one vector at a time (Banach's theorem on symmetric multilinear forms).

- A mixture of Gaussians k is positive definite. By Cauchy and Schwarz in its reproducing kernel Hilbert space,
  M(n)^2 = |f|^2 |k^(2n)(0)| will do everywhere, where |f|^2 is the sum of each weight times f at its centre.
- For any other profile, M(n) is the sum of a bound for each kernel, at no less than its distance from the box.
  A kernel that is not analytic has a series near its centre only up to the order of its smoothness. So the near
  kernels give only those lower terms, and a remainder of their own. One that lacks the wanted derivative, or whose
  centre is too close to the middle for the moments, is left out of the series and is enclosed by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import combinations_with_replacement
from math import comb, factorial, prod
from typing import Any, NamedTuple, Protocol

import numpy as np

from envelope_cli.expr.functions import HALF
from envelope_cli.expr.graph import ZERO, Node, absolute, const, linear, product, var
from envelope_cli.expr.kernel_sums import CACHED_CELLS, KernelSum, Orders, Partial, ways
from envelope_cli.expr.radial_profiles import Profile
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Interval, LinearRow, Mask
from envelope_cli.run import run_cache

USUAL_TERMS, MOST_TERMS = 170, 2_000  # of a series
HIGHEST_USUAL_ORDER, AMPLE_ORDER = 6, 4  # a kernel that is smooth to the second gains little from going beyond
NEAR, AT_MIDDLE = 1.4, 2.0**-8  # in radii of the box
SQUARE, RADIUS, BOUND = var("s"), var("h"), var("M")
# The distances at which a kernel's derivatives are bounded: 0, and each float of 6 bits between these.
KNOTS = np.concatenate([[0], np.ldexp(1 + np.arange(32) / 32, np.arange(-20, 20)[:, None]).ravel()])
_CELL_BITS = 47


class Compiler(Protocol):
    """`natural.natural_extension`, which in turn calls this module."""

    def __call__(self, roots: tuple[Node, ...], names: tuple[str, ...], arithmetic: Arithmetic, /) -> Any: ...


def _indices(width: int, order: int) -> list[Orders]:
    """All whose sum is at most the order, the lowest first."""
    axes = range(width)
    chosen = (each for degree in range(order + 1) for each in combinations_with_replacement(axes, degree))
    return [tuple(map(each.count, axes)) for each in chosen]


def _monomial(bases: Sequence[Node], powers: Orders) -> Node:
    return product(zip(bases, powers, strict=True))


def _stacked(parts: Sequence[Interval], axis: int = 0) -> Interval:
    return Interval(np.concatenate([part.ends for part in parts], axis + 1), parts[0].arithmetic)


def _floats(values: Array) -> Array:
    return values.astype(float, copy=False)


def _lowered(index: Orders, axis: int) -> Orders:
    return tuple(power - (at == axis) for at, power in enumerate(index))


@run_cache(16)
def _centred(kernels: KernelSum) -> tuple[list[Fraction], list[list[Fraction]]]:
    """An origin amid the centres, and their places from it, so that little cancels when moments move to a box."""
    origin = list(map(Fraction, kernels.floats[1].mean(axis=1).tolist()))
    return origin, [[c - o for c, o in zip(centre, origin, strict=True)] for centre in kernels.centres]


@run_cache(MOST_TERMS)
def _weighted_monomials(kernels: KernelSum, index: Orders) -> Sequence[Fraction]:
    if not any(index):
        return kernels.weights
    axis = index.index(max(index))
    lower = _weighted_monomials(kernels, _lowered(index, axis))
    return [each * centre[axis] for each, centre in zip(lower, _centred(kernels)[1], strict=True)]


@run_cache(16)
def _squared_distances(kernels: KernelSum, arithmetic: Arithmetic) -> Callable[[Array], Array]:
    """From each centre, given a point's place from the origin and its squared distance from that."""
    rows = []
    for centre in _centred(kernels)[1]:
        scaled = [scale * place for scale, place in zip(kernels.scales, centre, strict=True)]
        offset = sum((each * place for each, place in zip(scaled, centre, strict=True)), Fraction(0))
        rows.append((offset, list(enumerate([*(-2 * each for each in scaled), Fraction(1)]))))
    return arithmetic.linear_map(rows, len(kernels.scales) + 1)


class _Expansion(NamedTuple):
    derivatives: Interval  # at the middles, of the sum of the other kernels; a row for each of the indices
    bounds: dict[int, Interval]  # by order: M of the kernels whose series end just before it
    left_out: Mask  # (centres, boxes)


class _AboutMiddles(NamedTuple):
    middles: Array
    monomials: Interval  # of the offsets from the middles, divided by their factorials; a row for each of the indices
    radius: Interval
    near: Mask  # (centres, boxes); true at least where a centre at which the profile is not analytic lies in the box
    expansions: list[_Expansion]  # that for any derivative, and the better one for those of a low order


class _Distances(NamedTuple):
    """Of each centre from each box."""

    cells: Array  # the index of a knot that is no greater
    beyond: Mask  # by box: some distance may pass the knots
    near: Mask
    at_middle: Mask


def _joined(runs: Sequence[_Expansion]) -> _Expansion:
    derivatives, bounds, left_out = zip(*runs, strict=True)
    joined = {order: _stacked([each[order] for each in bounds], 1) for order in bounds[0]}
    return _Expansion(_stacked(derivatives, 1), joined, np.concatenate(left_out, 1))


def _distances(squares: Interval, radius: Interval, profile: Profile) -> _Distances:
    """From those to the middles. The floats here have a margin for their few roundings."""
    h, margin = _floats(radius.high) * (1 + 2.0**-40), 2.0**-40
    least = np.sqrt(_floats(squares.low)) * (1 - margin)
    gap = np.fmax(least - h, KNOTS[1] / 2)
    cells = (gap.view(np.int64) >> _CELL_BITS) - (KNOTS[1:2].view(np.int64) >> _CELL_BITS) + 1
    beyond = ~(np.sqrt(_floats(squares.high).max(axis=0)) + h < KNOTS[-2])
    near, at_middle = (~(least > reach * h + KNOTS[2]) & (not profile.is_analytic) for reach in (NEAR, AT_MIDDLE))
    return _Distances(cells, beyond, near, at_middle)


class Series:
    """Taylor's series of one order. All calls are made inside `active()`."""

    def __init__(self, kernels: KernelSum, order: int, arithmetic: Arithmetic, natural_extension: Compiler) -> None:
        self.kernels, self.order, self.arithmetic, self._extension = kernels, order, arithmetic, natural_extension
        self.axes = [var(f"x{axis}") for axis in range(len(kernels.scales))]
        self.indices = {index: row for row, index in enumerate(_indices(len(self.axes), order))}
        origin, self._centres = _centred(kernels)
        shifted = [axis - place for axis, place in zip(self.axes, origin, strict=True)]
        self._shifted = self._compiled([*shifted, kernels.square(shifted)], self.axes)
        self._squares = _squared_distances(kernels, arithmetic)
        self._prepare_moments()
        offsets = [_monomial(self.axes, index) / prod(map(factorial, index)) for index in self.indices]
        self._offsets = self._compiled([*offsets, kernels.square(self.axes) ** HALF], self.axes)
        np.empty(30 << 20, np.uint8)  # as for a network, so that glibc keeps the working arrays' pages
        smoothness = kernels.profile.smoothness
        self._lower = (
            series(kernels, int(smoothness), arithmetic, natural_extension) if 0 < smoothness < order else None
        )
        self._last: tuple[Array, _AboutMiddles] | None = None

    def _compiled(self, roots: Sequence[Node], variables: Sequence[Node]) -> Callable[[Interval], Interval]:
        run = self._extension(tuple(roots), tuple(each.data for each in variables), self.arithmetic)
        return lambda places: run(places).values

    def _prepare_moments(self) -> None:
        """A moment is the sum over the centres of the weight, a monomial of the centre, and a derived profile.

        Derived profiles that are multiples of one another, as a Gaussian's are, share their moments.
        """
        multiples: list[tuple[Fraction, Profile]] = []
        for order in range(self.order + 1):
            derived = self.kernels.profile.derivative(order)
            factor = derived.terms[0][1] if derived.terms else Fraction(1)
            multiples.append((factor, derived.with_terms((powers, c / factor) for powers, c in derived.terms)))
        degrees = {profile: order for order, (_, profile) in enumerate(multiples)}
        moments: dict[tuple[Profile, Orders], int] = {}
        self._moments = []
        for profile, degree in degrees.items():
            own = [index for index in self.indices if sum(index) <= degree]
            moments |= {(profile, index): row for row, index in enumerate(own, len(moments))}
            rows = [(Fraction(0), list(enumerate(_weighted_monomials(self.kernels, index)))) for index in own]
            self._moments.append(self.arithmetic.linear_map(rows, len(self._centres)))
        self._profiles = self._compiled([profile.at(SQUARE) for profile in degrees], [SQUARE])
        self._moves = []
        for axis, done in np.ndindex(len(self.axes), self.order):
            pairs = [
                (row, moments[it, _lowered(index, axis)]) for (it, index), row in moments.items() if index[axis] > done
            ]
            self._moves.append((axis, *np.array(pairs).T))

        def derivative(index: Orders) -> LinearRow:
            terms = ((factor, powers, *multiples[order]) for factor, powers, order in self.kernels.chain_rule(index))
            return Fraction(0), [(moments[it, powers], factor * multiple) for factor, powers, multiple, it in terms]

        self._derivatives = self.arithmetic.linear_map(list(map(derivative, self.indices)), len(moments))

    def _moved(self, moments: Interval, points: Interval) -> Interval:
        """The moments with x - c in place of c. Each move turns one more factor c along one axis into x - c."""
        for axis, rows, lower in self._moves:
            moments.ends[:, rows] = (points[axis : axis + 1] * moments[lower, :] - moments[rows, :]).ends
        return moments

    def _kernel_values(self, points: Interval) -> Iterator[tuple[slice, Interval, Interval, Array]]:
        """For each run of the points: their places from the origin, s for each centre, and the derived profiles."""
        shifted, count = self._shifted(points), len(self._centres)
        stride = max(CACHED_CELLS // count, 64)
        for run in (slice(at, at + stride) for at in range(0, points.ends.shape[2], stride)):
            squares = Interval(self._squares(shifted.ends[:, :, run]), self.arithmetic).clip(0, None)
            values = self._profiles(Interval(squares.ends.reshape(2, 1, -1), self.arithmetic)).ends
            yield run, shifted[:, run], squares, values.reshape(2, len(self._moments), count, -1)

    def _derivatives_from(self, values: Array, shifted: Interval, left_out: Mask | None = None) -> Interval:
        """The values may be those of a series of higher order, whose first derived profiles are the same."""
        if left_out is not None and left_out.any():
            values = np.where(left_out, self.arithmetic.numbers(np.zeros(1)), values[:, : len(self._moments)])
        sums = [moment(values[:, row]) for row, moment in enumerate(self._moments)]
        moments = self._moved(Interval(np.concatenate(sums, 1), self.arithmetic), shifted)
        return Interval(self._derivatives(moments.ends), self.arithmetic)

    def _at(self, points: Interval) -> Interval:
        """The derivatives of the whole sum."""
        return _stacked([self._derivatives_from(it, shifted) for _, shifted, _, it in self._kernel_values(points)], 1)

    def _expansions(self, values: Array, shifted: Interval, distances: _Distances) -> list[_Expansion]:
        left_out = distances.near if self.order > self.kernels.profile.smoothness else distances.at_middle
        bounds = {self.order + 1: self._bound(distances, left_out)}
        far = _Expansion(self._derivatives_from(values, shifted, left_out), bounds, left_out)
        if (lower := self._lower) is None:
            return [far]
        others, rows = ~distances.near | distances.at_middle, len(lower.indices)
        both = far.derivatives[:rows] + lower._derivatives_from(values, shifted, others)
        bounds = bounds | {lower.order + 1: lower._bound(distances, others)}
        return [far, _Expansion(_stacked([both, far.derivatives[rows:]]), bounds, distances.at_middle)]

    @cached_property
    def _bounds_by_distance(self) -> Array:
        """For each knot: M of one kernel of weight 1, from there to the last knot.

        Along a line, s is t^2 plus a constant. So the derivative is a polynomial in the cosine |t| / sqrt(s), which on
        [0, 1] lies between the least and the greatest of its Bernstein coefficients.
        """
        order, profile = self.order + 1, self.kernels.profile
        terms = [
            (power, (p + HALF * power, q), c * ways(power, pairs))
            for pairs, power in enumerate(range(order, -1, -2))
            for (p, q), c in profile.derivative(order - pairs).terms
        ]
        coefficients = [
            profile.with_terms((pq, c * comb(index, power) / comb(2 * order, power)) for power, pq, c in terms)
            for index in range(2 * order + 1)
        ]
        cells = Interval.between(KNOTS[None, :-1] ** 2, KNOTS[None, 1:] ** 2, self.arithmetic)
        sizes = self._compiled([absolute(each.at(SQUARE)) for each in coefficients], [SQUARE])(cells).high
        return np.asarray(np.maximum.accumulate(sizes.max(axis=0)[::-1])[::-1])

    def _bound(self, distances: _Distances, left_out: Mask) -> Interval:
        """M of the other kernels."""
        bounds = self._bounds_by_distance.take(distances.cells, mode="clip")
        bounds[left_out] = self.arithmetic.numbers(np.zeros(1))
        total = Interval(self._sizes(np.stack([bounds, bounds])), self.arithmetic)
        return total.widened(distances.beyond, distances.beyond)

    @cached_property
    def _sizes(self) -> Callable[[Array], Array]:
        weights = self.kernels.weights
        return self.arithmetic.linear_map([(Fraction(0), list(enumerate(map(abs, weights))))], len(weights))

    @cached_property
    def _weighted(self) -> Callable[[Array], Array]:
        weights = self.kernels.weights
        return self.arithmetic.linear_map([(Fraction(0), list(enumerate(weights)))], len(weights))

    @cached_property
    def _centre_places(self) -> Interval:
        """A row an axis."""
        rows = [(place, ()) for axis in zip(*self.kernels.centres, strict=True) for place in axis]
        ends = self.arithmetic.linear_map(rows, 1)(self.arithmetic.numbers(np.zeros((2, 1, 1))))
        return Interval(ends.reshape(2, len(self.axes), -1), self.arithmetic)

    @cached_property
    def squared_norm(self) -> Interval:
        values = self._at(self._centre_places)
        return Interval(self._weighted(values.ends[:, 0, :, None]), self.arithmetic)

    @cached_property
    def _global_bound(self) -> Interval:
        """For k(t) = profile(t^2), k^(2n)(0) is (2n)! / n! times the profile's derivative of order n at 0."""
        order = self.order + 1
        at_centre = ways(0, order) * absolute(self.kernels.profile.derivative(order).at(ZERO))
        norm = series(self.kernels, 0, self.arithmetic, self._extension).squared_norm
        return self._compiled([(absolute(BOUND) * at_centre) ** HALF], [BOUND])(norm)

    def _about_middles(self, boxes: Interval) -> _AboutMiddles:
        """The last result is kept, since all the partial derivatives on the same boxes need it."""
        last = self._last
        if last is None or not np.array_equal(last[0], boxes.ends):
            middle = self.arithmetic.middle(boxes.low, boxes.high)
            middles = Interval.between(middle, middle, self.arithmetic)
            offsets = self._offsets(boxes - middles)
            found = _AboutMiddles(middles.ends, offsets[:-1], offsets[-1:], *self._expanded(middles, offsets[-1:]))
            self._last = last = boxes.ends.copy(), found
        return last[1]

    def _expanded(self, middles: Interval, radius: Interval) -> tuple[Mask, list[_Expansion]]:
        profile = self.kernels.profile
        if profile.is_mixture_of_gaussians:
            none = np.zeros((0, middles.ends.shape[2]), bool)
            bound = Interval(np.broadcast_to(self._global_bound.ends, radius.ends.shape), self.arithmetic)
            return none, [_Expansion(self._at(middles), {self.order + 1: bound}, none)]
        nears, runs = [], []
        for run, shifted, squares, values in self._kernel_values(middles):
            distances = _distances(squares, radius[:, run], profile)
            nears.append(distances.near)
            runs.append(self._expansions(values, shifted, distances))
        return np.concatenate(nears, 1), [_joined(parts) for parts in zip(*runs, strict=True)]

    def _expansion_for(self, orders: Orders, found: _AboutMiddles) -> _Expansion:
        return found.expansions[-1 if sum(orders) <= self.kernels.profile.smoothness else 0]

    def at_last_middles(self, orders: Orders, points: Interval) -> Interval | None:
        """The partial derivative, if these points are the middles of the last boxes, and no kernel was left out."""
        if self._last is None or not np.array_equal(self._last[1].middles, points.ends):
            return None
        derivatives, _, left_out = self._expansion_for(orders, self._last[1])
        return None if left_out.any() else derivatives[self.indices[orders]]

    def enclose(self, orders: Orders, boxes: Interval) -> tuple[Interval, Mask]:
        """Also returns where a centre may lie in the box."""
        found = self._about_middles(boxes)
        derivatives, bounds, left_out = self._expansion_for(orders, found)
        steps = [index for index in self.indices if sum(index) + sum(orders) <= self.order]
        rows = [self.indices[tuple(map(sum, zip(orders, step, strict=True)))] for step in steps]
        value = (derivatives[rows, :] * found.monomials[: len(steps)]).sum()
        stretch = product((const(scale), HALF * n) for scale, n in zip(self.kernels.scales, orders, strict=True))
        for order, bound in bounds.items():
            remainder = BOUND * RADIUS ** (order - sum(orders)) * stretch / factorial(order - sum(orders))
            reach = self._compiled([remainder], [RADIUS, BOUND])(_stacked([found.radius, bound])).high[0]
            value = value + Interval(np.stack([reach, reach]), self.arithmetic)
        touches, (centres, columns) = np.zeros(boxes.ends.shape[2], bool), np.nonzero(found.near)
        if centres.size:
            touches[columns[(boxes[:, columns] - self._centre_places[:, centres]).allows(0).all(axis=0)]] = True
        centres, columns = np.nonzero(left_out)
        if centres.size:
            alone = self._one_kernel(orders)(boxes[:, columns] - self._centre_places[:, centres])
            columns, places = np.unique(columns, return_inverse=True)
            terms = np.full((2, len(self._centres), columns.size), self.arithmetic.numbers(np.zeros(1)))
            terms[:, centres, places] = alone.ends[:, 0]
            value.ends[:, columns] = (value[columns,] + Interval(self._weighted(terms), self.arithmetic)[0]).ends
        return value, touches

    def _one_kernel(self, orders: Orders) -> Callable[[Interval], Interval]:
        """From the offsets from its centre to its partial derivative."""
        square, profile = self.kernels.square(self.axes), self.kernels.profile
        value = linear(
            (factor, _monomial(self.axes, powers) * profile.derivative(order).at(square))
            for factor, powers, order in self.kernels.chain_rule(orders)
        )
        return self._compiled([value], self.axes)


series = run_cache(64)(Series)


def usual_order(width: int, profile: Profile) -> int:
    highest = min(HIGHEST_USUAL_ORDER, profile.smoothness) if profile.smoothness >= AMPLE_ORDER else HIGHEST_USUAL_ORDER
    affordable = (n for n in range(int(highest) + 1) if comb(width + n, n) <= USUAL_TERMS)
    return max(1, *affordable)


def enclose(partial: Partial, places: Sequence[Interval], natural_extension: Compiler) -> tuple[Interval, Mask]:
    """The values where they are defined, and where they may not be. The derivative is continuous where defined."""
    shape, arithmetic = places[0].ends.shape[1:], places[0].arithmetic
    boxes = Interval(np.stack([each.ends.reshape(2, -1) for each in places], 1), arithmetic)
    value, touches = Interval(boxes.ends[:, 0].copy(), arithmetic), np.ones(boxes.ends.shape[2], bool)
    value, is_point = value.widened(touches, touches), (boxes.low == boxes.high).all(axis=0)
    usual = usual_order(len(places), partial.kernels.profile)
    at_points = min(usual, 2) if (~is_point).any() else 0  # beside boxes, one series serves the slopes as well
    expansion = None
    for chosen, wanted in ((~is_point, usual), (is_point, at_points)):
        order = max(sum(partial.orders), wanted)
        if expansion and (known := expansion.at_last_middles(partial.orders, boxes[:, chosen])) is not None:
            value.ends[:, chosen], touches[chosen] = known.ends, False
        elif chosen.any() and comb(len(places) + order, order) <= MOST_TERMS:
            expansion = series(partial.kernels, order, arithmetic, natural_extension)
            found, touches[chosen] = expansion.enclose(partial.orders, boxes[:, chosen])
            value.ends[:, chosen] = found.ends
    return Interval(value.ends.reshape(2, *shape), arithmetic), touches.reshape(shape) & (not partial.is_total)

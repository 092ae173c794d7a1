"""Enclosures of a sum of radial kernels and of its partial derivatives, by Taylor's theorem about each box's middle.

The derivatives of the whole sum at the middle come from its moments, by matrix products, so the weights cancel there
as they really do. Only the remainder is bounded without that. Distances are taken in the kernel's own scales, in which
a box has the radius h, and M(n) bounds the derivatives of order n along unit vectors. It is enough to bound them along
one vector at a time (Banach's theorem on symmetric multilinear forms).

- A mixture of Gaussians k is positive definite. By Cauchy and Schwarz in its reproducing kernel Hilbert space,
  M(n)^2 = |f|^2 |k^(2n)(0)| will do everywhere, where |f|^2 is the sum of each weight times f at its centre.
- For any other profile, M(n) is the sum of a bound for each kernel, at no less than its distance from the box.
  A kernel that is not analytic at its centre is left out of the series near there, and is enclosed by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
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
HIGHEST_USUAL_ORDER = 6
NEAR = 1.25  # in radii of the box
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


class _AboutMiddles(NamedTuple):
    middles: Array
    derivatives: Interval  # at the middles, of the sum without the near kernels; a row for each of the indices
    monomials: Interval  # of the offsets from the middles, divided by their factorials; likewise
    radius_and_bound: Interval  # h, and M of the next order
    near: Mask  # (centres, boxes)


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

    def _at(self, points: Interval, radius: Interval | None = None) -> tuple[Interval, Interval | None, Mask]:
        """The derivatives at the points. Given the boxes' radii, the near kernels are left out, and M is found."""
        arithmetic, shifted, count = self.arithmetic, self._shifted(points), len(self._centres)
        derivatives, bounds, nears = [], [], []
        stride = max(CACHED_CELLS // count, 64)
        for at in range(0, points.ends.shape[2], stride):
            squares = Interval(self._squares(shifted.ends[:, :, at : at + stride]), arithmetic).clip(0, None)
            values = self._profiles(Interval(squares.ends.reshape(2, 1, -1), arithmetic)).ends
            values, near = values.reshape(2, len(self._moments), count, -1), np.zeros(squares.ends.shape[1:], bool)
            if radius is not None:
                bound, near = self._far_bound(squares, radius[:, at : at + stride])
                values[:, :, near] = arithmetic.numbers(np.zeros(1))
                bounds.append(bound)
            sums = [moment(values[:, row]) for row, moment in enumerate(self._moments)]
            moments = self._moved(Interval(np.concatenate(sums, 1), arithmetic), shifted[:, at : at + stride])
            derivatives.append(Interval(self._derivatives(moments.ends), arithmetic))
            nears.append(near)
        return _stacked(derivatives, 1), _stacked(bounds, 1) if bounds else None, np.concatenate(nears, 1)

    @cached_property
    def _bounds_by_distance(self) -> Array:
        """For each knot: M of one kernel of weight 1, from there to the last knot.

        Along a line, s is t^2 plus a constant, and |t| is at most sqrt(s).
        """
        order, profile = self.order + 1, self.kernels.profile
        terms = (
            (ways(order - 2 * pairs, pairs), profile.derivative(order - pairs).at(SQUARE, HALF * order - pairs))
            for pairs in range(order // 2 + 1)
        )
        bound = linear((count, absolute(term)) for count, term in terms)
        cells = Interval.between(KNOTS[None, :-1] ** 2, KNOTS[None, 1:] ** 2, self.arithmetic)
        return np.asarray(np.maximum.accumulate(self._compiled([bound], [SQUARE])(cells).high[0, ::-1])[::-1])

    def _far_bound(self, squares: Interval, radius: Interval) -> tuple[Interval, Mask]:
        """M of the kernels that are not near. The floats here have a margin for their few roundings."""
        h, margin = _floats(radius.high) * (1 + 2.0**-40), 2.0**-40
        least = np.sqrt(_floats(squares.low)) * (1 - margin)
        near = ~(least > NEAR * h + KNOTS[2]) & (not self.kernels.profile.is_analytic)
        gap = np.fmax(least - h, KNOTS[1] / 2)
        cells = (gap.view(np.int64) >> _CELL_BITS) - (KNOTS[1:2].view(np.int64) >> _CELL_BITS) + 1
        bounds = self._bounds_by_distance.take(cells, mode="clip")
        bounds[near] = self.arithmetic.numbers(np.zeros(1))
        beyond = ~(np.sqrt(_floats(squares.high).max(axis=0)) + h < KNOTS[-2])
        total = Interval(self._sizes(np.stack([bounds, bounds])), self.arithmetic)
        return total.widened(beyond, beyond), near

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
        values = self._at(self._centre_places)[0]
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
            radius = offsets[-1:]
            derivatives, bound, near = self._at(
                middles, None if self.kernels.profile.is_mixture_of_gaussians else radius
            )
            if bound is None:
                bound = Interval(np.broadcast_to(self._global_bound.ends, radius.ends.shape), self.arithmetic)
            found = _AboutMiddles(middles.ends, derivatives, offsets[:-1], _stacked([radius, bound]), near)
            self._last = last = boxes.ends.copy(), found
        return last[1]

    def at_last_middles(self, orders: Orders, points: Interval) -> Interval | None:
        """The partial derivative, if these points are the middles of the last boxes, and no kernel was left out."""
        if self._last is None or (found := self._last[1]).near.any() or not np.array_equal(found.middles, points.ends):
            return None
        return found.derivatives[self.indices[orders]]

    def enclose(self, orders: Orders, boxes: Interval) -> tuple[Interval, Mask]:
        """Also returns where a centre may lie in the box."""
        found, rest = self._about_middles(boxes), self.order + 1 - sum(orders)
        steps = [index for index in self.indices if sum(index) < rest]
        rows = [self.indices[tuple(map(sum, zip(orders, step, strict=True)))] for step in steps]
        value = (found.derivatives[rows, :] * found.monomials[: len(steps)]).sum()
        stretch = product((const(scale), HALF * n) for scale, n in zip(self.kernels.scales, orders, strict=True))
        remainder = BOUND * RADIUS**rest * stretch / factorial(rest)
        reach = self._compiled([remainder], [RADIUS, BOUND])(found.radius_and_bound).high[0]
        value, touches = value + Interval(np.stack([reach, reach]), self.arithmetic), np.zeros(reach.shape, bool)
        centres, columns = np.nonzero(found.near)
        if centres.size:
            alone = self._one_kernel(orders)(boxes[:, columns] - self._centre_places[:, centres])
            touches[columns[alone[1].allows(0)]] = True
            columns, places = np.unique(columns, return_inverse=True)
            terms = np.full((2, len(self._centres), columns.size), self.arithmetic.numbers(np.zeros(1)))
            terms[:, centres, places] = alone.ends[:, 0]
            value.ends[:, columns] = (value[columns,] + Interval(self._weighted(terms), self.arithmetic)[0]).ends
        return value, touches

    def _one_kernel(self, orders: Orders) -> Callable[[Interval], Interval]:
        """From the offsets from its centre to its partial derivative, and the squared distance."""
        square, profile = self.kernels.square(self.axes), self.kernels.profile
        value = linear(
            (factor, _monomial(self.axes, powers) * profile.derivative(order).at(square))
            for factor, powers, order in self.kernels.chain_rule(orders)
        )
        return self._compiled([value, square], self.axes)


series = run_cache(64)(Series)


def usual_order(width: int) -> int:
    affordable = (n for n in range(HIGHEST_USUAL_ORDER + 1) if comb(width + n, n) <= USUAL_TERMS)
    return max(1, *affordable)


def enclose(partial: Partial, places: Sequence[Interval], natural_extension: Compiler) -> tuple[Interval, Mask]:
    """The values where they are defined, and where they may not be. The derivative is continuous where defined."""
    shape, arithmetic = places[0].ends.shape[1:], places[0].arithmetic
    boxes = Interval(np.stack([each.ends.reshape(2, -1) for each in places], 1), arithmetic)
    value, touches = Interval(boxes.ends[:, 0].copy(), arithmetic), np.ones(boxes.ends.shape[2], bool)
    value, is_point = value.widened(touches, touches), (boxes.low == boxes.high).all(axis=0)
    usual = usual_order(len(places))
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

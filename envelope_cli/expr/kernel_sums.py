"""A weighted sum of one radial kernel about many centres, as one node: a Gaussian process, or support vectors.

Its weights may be large and cancel, so bounds that are added up term by term are of little use. As one node, it can be
enclosed as a whole. A node `kernels` is a partial derivative of such a sum, at its arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from hashlib import sha256
from itertools import chain
from itertools import product as combinations
from math import factorial, prod
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from envelope_cli.expr.graph import Node, canonical_text, linear, make, total
from envelope_cli.expr.radial_profiles import Profile, Shape
from envelope_cli.expr.rationals import to_fmpq
from envelope_cli.expr.term import GT, Condition, Fact

Orders = tuple[int, ...]  # one for each axis
MAX_POWER, MAX_ORDER, MAX_BITS = 16, 24, 400
CACHED_CELLS = 1 << 15  # centres times points in one array operation


class KernelSum:
    """The sum over the centres c of weight * profile(s), where s is the sum over the axes of scale * (x - c)^2."""

    def __init__(
        self,
        profile: Profile,
        scales: Sequence[Fraction],  # positive
        weights: Sequence[Fraction],
        centres: Sequence[Sequence[Fraction]],
    ) -> None:
        self.profile, self.scales, self.weights = profile, tuple(scales), tuple(weights)
        self.centres = tuple(map(tuple, centres))
        text = canonical_text((tuple(profile.shape), profile.terms, self.scales, self.weights, self.centres))
        self._digest = sha256(text.encode()).hexdigest()

    def __repr__(self) -> str:
        return f"<kernels {self._digest}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, KernelSum) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return KernelSum, (self.profile, self.scales, self.weights, self.centres)

    @cached_property
    def floats(self) -> tuple[Any, Any]:
        """The weights, and the centres with a row an axis."""
        return np.array(self.weights, float), np.array(self.centres, float).T.copy()

    @cached_property
    def rationals(self) -> tuple[Any, Any]:
        """The same as FLINT's exact numbers."""
        convert = np.frompyfunc(to_fmpq, 1, 1)
        return convert(np.array(self.weights, object)), convert(np.array(self.centres, object).T)

    def chain_rule(self, orders: Orders) -> Iterator[tuple[Fraction, Orders, int]]:
        """A partial derivative of one kernel, as terms: a number, powers of x - c, and an order of the profile.

        This is Faà di Bruno's formula, in which s has only its first two derivatives along each axis.
        """
        for pairs in combinations(*(range(order // 2 + 1) for order in orders)):
            powers = tuple(order - 2 * count for order, count in zip(orders, pairs, strict=True))
            factors = (
                scale ** (power + count) * ways(power, count)
                for scale, power, count in zip(self.scales, powers, pairs, strict=True)
            )
            yield Fraction(prod(factors)), powers, sum(orders) - sum(pairs)

    def square(self, offsets: Sequence[Node]) -> Node:
        return linear((scale, offset**2) for scale, offset in zip(self.scales, offsets, strict=True))


def ways(singles: int, pairs: int) -> int:
    """The coefficient of t^singles f^(singles + pairs)(t^2) in the derivative of f(t^2) of order singles + 2 pairs."""
    return (factorial(singles + 2 * pairs) // (factorial(singles) * factorial(pairs))) << singles


class Partial(NamedTuple):
    """The data of a node. Where the profile is not smooth enough for these orders, it is undefined at the centres."""

    kernels: KernelSum
    orders: Orders

    @property
    def is_total(self) -> bool:
        return self.kernels.profile.is_smooth(sum(self.orders))

    def along(self, axis: int) -> Partial:
        return Partial(self.kernels, tuple(order + (index == axis) for index, order in enumerate(self.orders)))


def are_moderate(profile: Profile, *numbers: Fraction) -> bool:
    """Whether floats can stand for the numbers, and the profile's powers are of a size that can be computed."""
    numbers += (*profile.shape, *(coefficient for _, coefficient in profile.terms))
    sizes = (number.numerator.bit_length() - number.denominator.bit_length() for number in numbers)
    powers = all(0 <= p <= MAX_POWER and p.denominator <= 2 and abs(q) <= 10**6 for (p, q), _ in profile.terms)
    return powers and max(map(abs, sizes)) < MAX_BITS


# In a certificate: the orders, the scales, the profile's shape and its terms (p, q, c), and the weights and centres.
Row = tuple[
    Sequence[int],
    Sequence[Fraction],
    tuple[Fraction, Fraction, Fraction, Fraction],
    Sequence[tuple[Fraction, Fraction, Fraction]],
    Sequence[Sequence[Fraction]],
]


def to_row(partial: Partial) -> list[Any]:
    kernels, profile = partial.kernels, partial.kernels.profile
    members = [(weight, *centre) for weight, centre in zip(kernels.weights, kernels.centres, strict=True)]
    return [partial.orders, kernels.scales, list(profile.shape), [(*pq, c) for pq, c in profile.terms], members]


def from_row(*row: Any) -> Partial | None:
    """None unless it is well formed."""
    orders, scales, shape, terms, members = row
    profile = Profile(Shape(*shape), ()).with_terms(((p, q), c) for p, q, c in terms)
    if not orders or len(orders) != len(scales) or {len(each) - 1 for each in members} != {len(orders)}:
        return None
    if min(orders) < 0 or sum(orders) > MAX_ORDER or min(*scales, profile.shape.offset, profile.shape.slope) <= 0:
        return None
    if not 0 < len(profile.terms) <= MAX_POWER or not are_moderate(profile, *scales, *chain(*members)):
        return None
    kernels = KernelSum(profile, scales, [each[0] for each in members], [each[1:] for each in members])
    return Partial(kernels, tuple(orders))


def derivative(node: Node, slopes: Sequence[Node], name: str) -> Node:
    return total(make("kernels", node.args, node.data.along(axis)) * slope for axis, slope in enumerate(slopes))


def cusps(node: Node) -> list[Node]:
    """The squared distances from the centres, unless the profile is analytic."""
    kernels = node.data.kernels
    if "cusps" not in node.memo:
        centres = () if kernels.profile.is_analytic else kernels.centres
        offsets = ([arg - place for arg, place in zip(node.args, centre, strict=True)] for centre in centres)
        node.memo["cusps"] = list(map(kernels.square, offsets))
    return list(node.memo["cusps"])


def domain(node: Node) -> list[Condition]:
    return [] if node.data.is_total else [Condition(Fact(square, GT)) for square in cusps(node)]


def _terms(partial: Partial, offsets: Sequence[Any], square: Any, number: Callable[[Fraction], Any]) -> Any:
    """Each kernel's derivative, on arrays of floats or of balls, whose methods NumPy calls."""
    kernels, profile = partial.kernels, partial.kernels.profile
    gaussian, exponential, offset, slope = map(number, profile.shape)
    root = None if profile.is_analytic else np.sqrt(square)

    def term(p: Fraction, q: Fraction, coefficient: Fraction) -> Any:
        size = prod([square] * int(abs(p)) + [root] * (p.denominator - 1))
        value = number(coefficient) * size if p >= 0 else number(coefficient) / size
        return value * (offset + slope * square) ** number(q) if q else value

    result: Any = 0
    for factor, powers, order in kernels.chain_rule(partial.orders):
        value = sum(term(p, q, c * factor) for (p, q), c in profile.derivative(order).terms)
        result = result + prod((each for each, n in zip(offsets, powers, strict=True) for _ in range(n)), start=value)
    return result * np.exp(-gaussian * square if root is None else -gaussian * square - exponential * root)


def ball(partial: Partial, *place: arb) -> arb | None:
    weights, centres = partial.kernels.rationals
    offsets = np.array(place, object)[:, None] - centres
    square = sum(each * each * to_fmpq(scale) for each, scale in zip(offsets, partial.kernels.scales, strict=True))
    square = np.frompyfunc(arb.nonnegative_part, 1, 1)(square)
    if not partial.is_total and not np.all(square > 0):
        return None
    return arb((_terms(partial, offsets, square, lambda value: np.array(arb(to_fmpq(value)))) * weights).sum())


def estimate(partial: Partial, *place: Any) -> Any:
    weights, centres = partial.kernels.floats
    points, scales = np.array(np.broadcast_arrays(*place), float), np.array(partial.kernels.scales, float)
    flat, stride = points.reshape(len(place), -1), CACHED_CELLS // len(weights) + 1
    origin, values = centres.mean(axis=1, keepdims=True), np.empty(flat.shape[1])
    own, others = flat - origin, centres - origin
    left = np.vstack([own, scales @ own**2, np.ones(len(values))]).T
    right = np.vstack([-2 * scales[:, None] * others, np.ones(len(weights)), scales @ others**2])
    is_analytic = partial.kernels.profile.is_analytic  # or else a square root would magnify the product's rounding
    for at in range(0, len(values), stride):
        offsets = [
            x[at : at + stride, None] - c if order or not is_analytic else 0
            for x, c, order in zip(flat, centres, partial.orders, strict=True)
        ]
        if is_analytic:
            square: Any = left[at : at + stride] @ right
        else:
            square = sum(scale * each * each for scale, each in zip(scales, offsets, strict=True))
        values[at : at + stride] = _terms(partial, offsets, square, float) @ weights
    return values.reshape(points.shape[1:])

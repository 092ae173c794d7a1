"""The table of the graph's operations, which every general pass reads. A new operation is one entry.

`graph` says what each operation means. The passes treat a few themselves, because those shape the pass: the leaves,
`select`, whose branches are lazy, and `sum` and `product`, which are evaluated many at a time.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from envelope_cli.expr import crossings, forest_values, kernel_sums
from envelope_cli.expr.functions import FUNCTIONS, Function
from envelope_cli.expr.graph import ONE, ZERO, Node, call, either, linear, make, product, select, total
from envelope_cli.expr.splines import TABLES, constant
from envelope_cli.expr.term import ANY, EQ, GE, GT, NE, Condition, Fact, Signs
from envelope_cli.records import record


class Switch(NamedTuple):
    """An operation that equals one branch for each sign of its guard."""

    guard: Callable[[Node], Node]
    branch: Callable[[Node, int], Node]  # an argument, or the negative of the first


@record(kw_only=True)
class GraphOperation:
    """An operation is analytic on its domain, except at its edges and where its guard is 0, unless it `jumps`."""

    # The number of arguments, for an operation without data. A certificate may hold any such operation.
    arity: int | None = None
    # The chain rule, from the node, the derivatives of its arguments, and the input along which they were taken.
    derivative: Callable[[Node, Sequence[Node], str], Node] = lambda node, slopes, name: ZERO
    domain: Callable[[Node], list[Condition]] = lambda node: []
    # Where one of these is 0 there is an edge, as there is wherever the domain includes its boundary.
    cusps: Callable[[Node], Sequence[Node]] = lambda node: ()
    # Whether its derivatives up to an order are continuous even at its cusps.
    is_smooth: Callable[[Node, int], bool] = lambda node, order: False
    switch: Switch | None = None
    jumps: bool = False  # it may be discontinuous, or have kinks that no guard locates
    # Arguments, each with the floats near which the operation has kinks or jumps. Only the search reads them.
    breaks: Callable[[Node], Iterable[tuple[Node, Any]]] = lambda node: ()
    # The signs that it can have, from those of its arguments.
    signs: Callable[..., Signs] = lambda *arguments: ANY

    # The evaluations take the node's data, then the arguments' values.
    exact: Callable[..., Node] | None = None  # on constants in its domain, as a plain one; first comes `constants.sign`
    ball: Callable[..., Any] | None = None  # on finite Arb balls: an enclosure, or None unless it is defined on them
    interval: Callable[..., tuple[Any, Any]] | None = None  # on Intervals: an enclosure, and where it may be undefined
    estimate: Callable[..., Any] | None = None  # on arrays of floats; no verdict rests on it


def _product_rule(node: Node, slopes: Sequence[Node], name: str) -> Node:
    powers = dict(zip(node.args, node.data, strict=True))
    return linear(
        (power, product([*(powers | {base: power - 1}).items(), (slope, 1)]))
        for (base, power), slope in zip(powers.items(), slopes, strict=True)
        if slope is not ZERO
    )


def _product_domain(node: Node) -> list[Condition]:
    return [
        Condition(Fact(base, (NE if power < 0 else ANY) & (GE if power.denominator != 1 else ANY)))
        for base, power in zip(node.args, node.data, strict=True)
        if power < 0 or power.denominator != 1
    ]


def _pow_rule(node: Node, slopes: Sequence[Node], name: str) -> Node:
    base, exponent = node.args
    return node * total([slopes[1] * call("log", base), exponent * slopes[0] / base])


def _pow_domain(node: Node) -> list[Condition]:
    base, exponent = node.args
    return [Condition(Fact(base, GE)), Condition(Fact(exponent, GT), (Fact(base, EQ),))]


def _pow_interval(data: None, base: Any, exponent: Any) -> tuple[Any, Any]:
    value = (exponent * base.clip(0, None).rising("log")).rising("exp").clip(0, None)
    return value, ~(base.within(GT) | (base.within(GE) & exponent.within(GT)))


def _higher_derivative(node: Node, slopes: Sequence[Node], name: str) -> Node:
    body, along, names = node.data
    pairs = zip(names, slopes, strict=True)
    return total(make("d", node.args, (body, (*along, other), names)) * slope for other, slope in pairs)


def _table_rule(node: Node, slopes: Sequence[Node], name: str) -> Node:
    return total(
        node.data.slope(index).at(node.args) * slope
        for index, slope in enumerate(slopes)
        if slope is not ZERO and node.data.axes[index].degree
    )


def _table_domain(node: Node) -> list[Condition]:
    ends = ((place, *map(constant, axis.domain)) for place, axis in zip(node.args, node.data.axes, strict=True))
    return [Condition(Fact(margin, GT)) for place, low, high in ends for margin in (place - low, high - place)]


_TABLE = GraphOperation(
    derivative=_table_rule,
    domain=_table_domain,
    jumps=True,
    breaks=lambda node: [(place, axis.floats[1:-1]) for place, axis in zip(node.args, node.data.axes, strict=True)],
    exact=lambda sign, spline, *places: spline.exact(sign, places),
    ball=lambda spline, *places: spline.ball(places),
    estimate=lambda spline, *places: spline.estimate(places),
)


def _union(data: Any, first: Any, *others: Any) -> Any:
    for other in others:
        first = first.union(other)
    return first


def _member_interval(shape: Any, *coordinates: Any) -> tuple[Any, None]:
    first = coordinates[0]
    minus_low, high = np.nextafter(
        np.stack([each.ends.reshape(2, -1) for each in coordinates], 1).astype(float), np.inf
    )
    most = np.where(shape.misses(-minus_low, high), -1.0, 1.0).reshape(first.ends.shape[1:])
    return first.between(-np.ones(most.shape), most, first.arithmetic), None


def _seems_member(shape: Any, *coordinates: Any) -> Any:
    places = np.array(np.broadcast_arrays(*coordinates))
    inside = shape.seems_to_contain(np.nan_to_num(places).reshape(len(places), -1)).reshape(places.shape[1:])
    return np.where(np.isfinite(places).all(axis=0), 2.0 * inside - 1, np.nan)


def _smooth(name: str, function: Function) -> GraphOperation:
    """Its intervals and exact values follow from the function's shape and special values."""
    is_positive = function.bounds[0] in (0, 1)
    return GraphOperation(
        arity=1,
        derivative=lambda node, slopes, along: function.derivative(node.args[0], node) * slopes[0],
        domain=lambda node: [Condition(fact) for fact in function.domain(node.args[0])],
        cusps=lambda node: node.args if function.cusp else (),
        signs=lambda u: ANY if not is_positive else GT if function.lowest is None else GE,
        ball=lambda data, u: function.ball(u),
        estimate=lambda data, u: (_NOT_IN_NUMPY.get(name) or getattr(np, name))(u),
    )


_NOT_IN_NUMPY: dict[str, Callable[..., Any]] = {
    "erf": np.vectorize(math.erf, otypes=[float]),
    "sigmoid": lambda u: 1 / (1 + np.exp(-u)),
    "softplus": lambda u: np.logaddexp(0, u),
}

OPERATIONS: dict[str, GraphOperation] = {
    "const": GraphOperation(),
    "pi": GraphOperation(arity=0, signs=lambda: GT),
    "var": GraphOperation(derivative=lambda node, slopes, name: ONE),
    "zero": GraphOperation(),
    "sum": GraphOperation(derivative=lambda node, slopes, name: linear(zip(node.data[1], slopes, strict=True))),
    "product": GraphOperation(derivative=_product_rule, domain=_product_domain),
    "pow": GraphOperation(
        arity=2,
        derivative=_pow_rule,
        domain=_pow_domain,
        signs=lambda base, exponent: frozenset(map(abs, base)),
        ball=lambda data, base, exponent: base**exponent if base > 0 else None,
        interval=_pow_interval,
        estimate=lambda data, base, exponent: base**exponent,
    ),
    "abs": GraphOperation(
        arity=1,
        derivative=lambda node, slopes, name: select(node.args[0], -slopes[0], slopes[0], slopes[0]),
        switch=Switch(lambda node: node.args[0], lambda node, sign: node.args[0] if sign >= 0 else -node.args[0]),
        signs=lambda u: frozenset(map(abs, u)),
        exact=lambda sign, data, u: u * sign(u),
        ball=lambda data, u: abs(u),
        interval=lambda data, u: (abs(u), None),
        estimate=lambda data, u: abs(u),
    ),
    "max": GraphOperation(
        arity=2,
        derivative=lambda node, slopes, name: select(node.args[0] - node.args[1], slopes[1], slopes[0], slopes[0]),
        switch=Switch(
            lambda node: node.args[0] if node.args[1] is ZERO else node.args[0] - node.args[1],
            lambda node, sign: node.args[0] if sign >= 0 else node.args[1],
        ),
        signs=lambda u, v: frozenset(max(first, second) for first in u for second in v),
        exact=lambda sign, data, u, v: u if sign(u - v) >= 0 else v,
        ball=lambda data, u, v: u.max(v),
        interval=lambda data, u, v: (u.maximum(v), None),
        estimate=lambda data, u, v: np.maximum(u, v),
    ),
    "floor": GraphOperation(
        arity=1,
        jumps=True,
        ball=lambda data, u: u.floor(),
        interval=lambda data, u: (u.floor(), None),
        estimate=lambda data, u: np.floor(u),
    ),
    "trees": GraphOperation(
        jumps=True,
        breaks=lambda node: zip(node.args, node.data.thresholds, strict=True),
        exact=forest_values.exact,
        ball=forest_values.ball,
        interval=forest_values.interval,
        estimate=forest_values.estimate,
    ),
    "kernels": GraphOperation(
        derivative=kernel_sums.derivative,
        domain=kernel_sums.domain,
        cusps=kernel_sums.cusps,
        is_smooth=lambda node, order: node.data.kernels.profile.is_smooth(sum(node.data.orders) + order),
        exact=lambda sign, data, *place: make("kernels", place, data),
        ball=kernel_sums.ball,
        estimate=kernel_sums.estimate,
    ),
    "member": GraphOperation(
        jumps=True,
        signs=lambda *coordinates: NE,
        exact=lambda sign, shape, *place: ONE if shape.contains(place) else -ONE,
        ball=lambda shape, *place: arb(0, 1),
        interval=_member_interval,
        estimate=_seems_member,
    ),
    "select": GraphOperation(
        arity=4,
        derivative=lambda node, slopes, name: select(node.args[0], *slopes[1:]),
        switch=Switch(lambda node: node.args[0], lambda node, sign: node.args[2 + sign]),
        jumps=True,
        signs=lambda guard, *branches: frozenset().union(*branches),
        estimate=lambda data, guard, *branches: np.select([guard < 0, guard == 0, guard > 0], branches, np.nan),
    ),
    "either": GraphOperation(
        derivative=lambda node, slopes, name: either(slopes, (node.digest, name)),
        jumps=True,
        signs=lambda *candidates: frozenset().union(*candidates),
        ball=_union,
        estimate=lambda data, first, *others: first,
    ),
    **dict.fromkeys(TABLES, _TABLE),
    "crossing": GraphOperation(derivative=crossings.chain_rule, domain=crossings.domain, exact=crossings.exact),
    "rough_crossing": GraphOperation(
        derivative=lambda node, slopes, name: ZERO**-1, domain=crossings.in_box, jumps=True
    ),
    # Like `d`, it has no value until the kernel has put the located point in its place.
    "slice_point": GraphOperation(
        derivative=lambda node, slopes, name: ZERO**-1,
        interval=lambda data, *args: (args[0].widened(*[np.ones(args[0].ends.shape[1:], bool)] * 2), None),
    ),
    "d": GraphOperation(derivative=_higher_derivative),  # has no value until the kernel has resolved it
    "computed": GraphOperation(),  # what code returns, which only the kernel's analysis of rounding can tell
    **{name: _smooth(name, function) for name, function in FUNCTIONS.items()},
}

SWITCHES = {op: entry.switch for op, entry in OPERATIONS.items() if entry.switch}
JUMPS = tuple(op for op, entry in OPERATIONS.items() if entry.jumps)
UNGUARDED_JUMPS = tuple(op for op in JUMPS if op not in SWITCHES)  # no guard says where these jump

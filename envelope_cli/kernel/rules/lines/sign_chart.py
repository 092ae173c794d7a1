"""The sign chart of an analytic expression on an open interval: its zeros, and its signs between them."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cmp_to_key
from itertools import pairwise
from math import prod

import numpy as np
from flint import arb, ctx, fmpq_poly

from envelope_cli.exact.balls import to_fractions
from envelope_cli.exact.constants import Undefined, compare, sign
from envelope_cli.exact.limits import Approach, Limit
from envelope_cli.exact.region import Region, Span, affine_root, between
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, const, linear, var, walk
from envelope_cli.expr.rational_form import Ring, TooLarge, vanishes
from envelope_cli.expr.rationals import to_fmpq, to_fraction
from envelope_cli.expr.rewrite import factors, without_leading_power
from envelope_cli.expr.structure import SWITCHES, evident_signs, has, oriented, power_signs
from envelope_cli.expr.term import GT, LT, NE, Fact
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.enclosure.taylor import taylor_form
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.goals import Chart, Root, SignChart, require
from envelope_cli.kernel.proof.parameters import End, Rewriting, Side, as_product, constant, labelled
from envelope_cli.kernel.proof.prover import Prover, Refused, need
from envelope_cli.kernel.proof.tree import Subdivision
from envelope_cli.kernel.rules.boxes.cover import MAX_ORDER, REPLAY


def chart(prover: Prover, expr: Node, name: str, low: Node, high: Node) -> SignChart:
    """The caller knows the expression to be analytic on the open interval. The plainest forms need no step."""
    if not expr.free:
        return SignChart((), (sign(expr),))
    need(expr.free == {name}, "one-input")
    if evident_signs(expr) in (GT, LT):
        return SignChart((), tuple(evident_signs(expr)))
    if expr.op == "pow":  # it has the sign of its base
        return chart(prover, expr.args[0], name, low, high)
    if line := affine_root(expr, name):
        root, slope = line
        before, after = compare(low, root) < 0, compare(root, high) < 0
        if before and after:
            return SignChart((root,), (-slope, slope))
        return SignChart((), (-slope if before else slope,))
    unit, direction = oriented(expr)  # multiples share one chart
    found = prover.answer(Chart(unit, name, low, high))
    return SignChart(found.roots, tuple(direction * each for each in found.signs))


def sign_near(prover: Prover, expr: Node, span: Span, end: End) -> int:
    """The sign just inside this end."""
    signs = chart(prover, expr, *span).signs
    return signs[0] if end == "low" else signs[-1]


def limit(prover: Prover, expr: Node, span: Span, end: End) -> Limit:
    place = span.low if end == "low" else span.high
    return Approach(span.name, place, lambda part: sign_near(prover, part, span, end)).limit(expr)


def merged(charts: Sequence[SignChart]) -> tuple[list[Node], list[tuple[int, ...]]]:
    """All the roots in order, and for each gap the sign in each chart."""
    owned = [(root, index) for index, each in enumerate(charts) for root in each.roots]
    if len(charts) > 1:
        owned.sort(key=lambda entry: cmp_to_key(compare)(entry[0]))
    passed = [0] * len(charts)
    roots: list[Node] = []
    gaps = [tuple(each.signs[0] for each in charts)]
    for root, owner in owned:
        passed[owner] += 1
        if roots and len(charts) > 1 and compare(roots[-1], root) == 0:
            gaps.pop()
        else:
            roots.append(root)
        gaps.append(tuple(each.signs[count] for each, count in zip(charts, passed, strict=True)))
    return roots, gaps


def _joined(goal: Chart, cuts: Sequence[Node], parts: Sequence[SignChart]) -> SignChart:
    """Join the charts on both sides of each cut."""
    if any(part.signs == (0,) for part in parts):
        return SignChart((), (0,))  # by the identity theorem
    roots, signs = list(parts[0].roots), list(parts[0].signs)
    for cut, part in zip(cuts, parts[1:], strict=True):
        at_cut = sign(goal.expr, {goal.name: cut})
        need(at_cut == 0 or at_cut == signs[-1] == part.signs[0], "charts-agree")
        roots += [cut, *part.roots] if at_cut == 0 else part.roots
        signs += part.signs if at_cut == 0 else part.signs[1:]
    return SignChart(tuple(roots), tuple(signs))


def _from_slope(prover: Prover, goal: Chart, slope: SignChart) -> SignChart:
    """Between the roots of its slope an expression is strictly monotone, so its end values give its sign."""
    expr, name, low, high = goal.expr, goal.name, goal.low, goal.high
    if slope.signs == (0,):
        return SignChart((), (sign(expr, {name: between(low, high)}),))

    def at_end(end: End, if_unbounded: int) -> int:
        try:
            return sign(expr, {name: low if end == "low" else high})
        except Undefined:
            found = limit(prover, expr, Span(name, low, high), end)
            return sign(found) if isinstance(found, Node) else if_unbounded

    inner = (sign(expr, {name: root}) for root in slope.roots)
    at_knots = [at_end("low", -slope.signs[0]), *inner, at_end("high", slope.signs[-1])]
    parts = []
    for (left, right), (before, after) in zip(pairwise([low, *slope.roots, high]), pairwise(at_knots), strict=True):
        need(before or after, "monotone-piece")
        roots = (prover.answer(Root(expr, name, left, right)),) if before * after < 0 else ()
        parts.append(SignChart(roots, (before, after) if roots else (before or after,)))
    return _joined(goal, slope.roots, parts)


@Root.rule("at")
def _root(prover: Prover, goal: Root, at: Node) -> Node:
    """Exact evaluation. The constant may be a root that Krawczyk's test defines.

    Premises: the constant lies inside the interval, and the expression is exactly 0 there.
    Conclusion: it is a zero in the interval.
    """
    root = constant(at)
    need(compare(goal.low, root) < 0 < compare(goal.high, root), "root-inside")
    need(sign(goal.expr, {goal.name: root}) == 0, "value-zero")
    return root


def derivatives(expr: Node, name: str, order: int) -> list[Node]:
    found = [expr]
    for _ in range(order):
        found.append(derivative(found[-1], name))
    return found


def _exact(end: float | arb) -> Node:
    with ctx.workprec(tree.MAX_BITS):
        low, high = to_fractions(end) if isinstance(end, arb) else (Fraction(end),) * 2
    need(low == high, "cell-end-exact")
    return const(low)


@Chart.rule("cells")
def _cells(prover: Prover, goal: Chart, subdivision: Subdivision) -> SignChart:
    """Rolle's theorem on each cell of a bisection.

    Premises: the tree is complete. On a cell with the code ORDER + k, the enclosures show that the derivatives up to
    order k are defined, and that the last has one sign. Each lower derivative is then charted from the one above, as in
    the rule `slope`. A cell with the code HOLE has a chart of its own. Neighbouring charts agree at their common end.
    Conclusion: the charts of the cells, joined, are the chart.
    """
    need(not subdivision.holes and not subdivision.linear, "plain-subdivision")
    expr, name, low, high = goal.expr, goal.name, goal.low, goal.high
    root = tree.outer_box([Span(name, low, high)], tree.arithmetic_of(subdivision.bits))
    levels = tree.unfold(root, subdivision.tree)
    leaves = tree.gathered([tree.chosen(each, each.codes >= tree.FACE) for each in levels])
    orders = leaves.codes.astype(int) - tree.ORDER
    need(((leaves.codes == tree.HOLE) | ((orders >= 0) & (orders <= MAX_ORDER))).all(), "tree-codes")
    need(0 <= subdivision.order <= MAX_ORDER, "order-in-range")
    chain = derivatives(expr, name, max(0, int(orders.max())))
    arithmetic = REPLAY if prover.arb_only and root.arithmetic.bits == 53 else root.arithmetic
    with arithmetic.active():
        boxes = Interval(arithmetic.numbers(leaves.boxes), arithmetic)
        found = taylor_form(tuple(chain), (name,), subdivision.order, arithmetic)(boxes)
        own = found.values[np.maximum(orders, 0), np.arange(orders.size)]
        usable = found.defined | (np.arange(len(chain))[:, None] > orders)
        need(((orders < 0) | (own.within(NE) & usable.all(axis=0))).all(), "derivative-not-zero")
        signs = np.where(own.within(GT) | (orders < 0), 1, -1)
    with root.arithmetic.active():
        cells = sorted(zip(-leaves.boxes[0, 0], leaves.boxes[1, 0], orders.tolist(), signs.tolist(), strict=True))
    # Merge the neighbours with the same order and sign, and leave out what lies beyond the exact interval.
    cuts, kinds = [low], [cells[0][2:]]
    for start, _, *kind in cells:
        if tuple(kind) != kinds[-1] and compare(cut := _exact(start), high) < 0:
            if compare(cuts[-1], cut) < 0:
                cuts.append(cut)
            else:
                kinds.pop()
            kinds.append(tuple(kind))
    parts = []
    for (left, right), (order, side) in zip(pairwise([*cuts, high]), kinds, strict=True):
        part = chart(prover, expr, name, left, right) if order < 0 else SignChart((), (side,))
        for lower in reversed(chain[: max(order, 0)]):
            part = _from_slope(prover, Chart(lower, name, left, right), part)
        parts.append(part)
    return _joined(goal, cuts[1:], parts)


@Chart.rule("slope")
def _slope(prover: Prover, goal: Chart) -> SignChart:
    """The intermediate value theorem on each piece where the expression is strictly monotone.

    Premises: the slope has a chart. The signs at its zeros are known, and so are the signs of the values or limits at
    the two ends. Each piece whose ends have opposite signs has a Root.
    Conclusion: those roots, and the zeros of the slope where the value is 0, are all the zeros.
    """
    slope = derivative(goal.expr, goal.name)
    return _from_slope(prover, goal, chart(prover, slope, goal.name, goal.low, goal.high))


@Chart.rule("identity")
def _identity(prover: Prover, goal: Chart) -> SignChart:
    """An algebraic identity.

    Premise: the expression is 0 as a rational function of its atoms.
    Conclusion: it is 0 throughout.
    """
    need(vanishes(goal.expr), "vanishes")
    return SignChart((), (0,))


def open_interval(goal: Chart) -> Region:
    place = var(goal.name)
    box = Region((Span(goal.name, goal.low, goal.high),))
    return box.given(Fact(place - goal.low, GT), Fact(place - goal.high, LT))


@Chart.rule("signed")
def _signed(prover: Prover, goal: Chart, side: Side) -> SignChart:
    """A chart from a sign claim.

    Premise: the expression has this sign on the whole open interval.
    Conclusion: it has no zero there.
    """
    require(prover, goal.expr * side, GT, open_interval(goal), "one-sign")
    return SignChart((), (side,))


@Chart.rule("factors")
def _factors(prover: Prover, goal: Chart, rewriting: Rewriting) -> SignChart:
    """The rule of signs for a product.

    Premises: the expression, as written or factored exactly, is a number times powers of bases. No base has a switch
    (factoring may bring in `abs`, which is not analytic), and each has a chart.
    Conclusion: the zeros are those of the bases, and the sign between them is the product of the powers' signs.
    """
    scale, parts = factors(as_product(goal.expr, rewriting))
    need(not any(has(base, SWITCHES) for base, _ in parts), "factors-analytic")
    charts = [chart(prover, base, goal.name, goal.low, goal.high) for base, _ in parts]
    roots, gaps = merged(charts)
    signs = [
        sign(const(scale)) * prod(min(power_signs(frozenset([s]), k)) for s, (_, k) in zip(gap, parts, strict=True))
        for gap in gaps
    ]
    return SignChart(tuple(roots), tuple(signs)) if all(signs) else SignChart((), (0,))


@Chart.rule("leading-power")
def _leading_power(prover: Prover, goal: Chart, node: str) -> SignChart:
    """A positive factor changes no sign, and dividing by it removes a pole or a zero at an end.

    Premises: that part of the expression is positive on the interval.
    Conclusion: the chart is that of the expression divided by its least power of the part.
    """
    base = labelled(walk(goal.expr), node)
    need(not has(goal.expr, SWITCHES), "factors-analytic")
    need(chart(prover, base, goal.name, goal.low, goal.high).signs == (1,), "base-positive")
    return chart(prover, without_leading_power(goal.expr, base)[0], goal.name, goal.low, goal.high)


def numerator(expr: Node, name: str) -> fmpq_poly | None:
    """The numerator of a rational function with rational coefficients."""
    try:
        ring = Ring(expr)
    except TooLarge:
        return None
    if ring.atoms != [var(name)]:
        return None
    weights = {int(powers[0]): weight for powers, weight in ring.quotient(expr)[0].terms()}
    return fmpq_poly([weights.get(power, 0) for power in range(max(weights, default=0) + 1)])


def sign_changes(polynomial: fmpq_poly, low: Fraction, high: Fraction) -> int:
    """By Descartes' rule, the number of roots in (low, high), with multiplicity, if this is 0 or 1."""
    start, end = (to_fmpq(each) for each in (low, high))
    reverse = fmpq_poly(polynomial(fmpq_poly([start, end - start])).coeffs()[::-1])
    weights = [weight for weight in reverse(fmpq_poly([1, 1])).coeffs() if weight != 0]
    return sum(first * second < 0 for first, second in pairwise(weights))


@Chart.rule("polynomial")
def _polynomial(prover: Prover, goal: Chart, cuts: Sequence[Fraction]) -> SignChart:
    """Descartes' rule of signs.

    Premises: the expression is a rational function with rational coefficients, and is not 0. The cuts increase and
    span the interval. Between two cuts, the square-free part of the numerator has no sign change by Descartes' rule,
    or has one and a Root.
    Conclusion: those roots, and the cuts where the numerator is 0, are all the zeros. One value gives each gap's sign.
    """
    expr, name = goal.expr, goal.name
    polynomial = numerator(expr, name)
    if polynomial is None or polynomial.is_zero():
        raise Refused("rational-function")
    polynomial //= polynomial.gcd(polynomial.derivative())
    simple = linear((to_fraction(c), var(name) ** k) for k, c in enumerate(polynomial.coeffs()))
    need(cuts and compare(const(cuts[0]), goal.low) <= 0 <= compare(const(cuts[-1]), goal.high), "cuts-span-interval")
    roots = []
    for left, right in pairwise(map(const, cuts)):
        need(left.data < right.data, "cuts-in-order")
        changes = sign_changes(polynomial, left.data, right.data)
        need(changes <= 1, "at-most-one-root")
        roots += [left] if sign(simple, {name: left}) == 0 else []
        roots += [prover.answer(Root(simple, name, left, right))] if changes else []
    roots = [root for root in roots if compare(goal.low, root) < 0 < compare(goal.high, root)]
    samples = [between(*gap) for gap in pairwise([goal.low, *roots, goal.high])]
    return SignChart(tuple(roots), tuple(sign(expr, {name: sample}) for sample in samples))

"""Rule 5: the sign chart of an analytic expression on an open interval."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cmp_to_key
from itertools import pairwise
from math import prod

import numpy as np
from flint import arb, ctx, fmpq, fmpq_poly

from envelope_cli.exact.balls import to_fractions
from envelope_cli.exact.constants import Undefined, Unknown, compare, sign
from envelope_cli.exact.limits import Approach, Limit
from envelope_cli.exact.region import Region, Span, affine_root, between
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, const, linear, var
from envelope_cli.expr.rational_form import Ring, TooLarge, vanishes
from envelope_cli.expr.rewrite import factors
from envelope_cli.expr.structure import SWITCHES, evident_signs, has, oriented, power_signs
from envelope_cli.expr.term import GT, LT, NE, Fact
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.enclosure.taylor import taylor_form
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.goals import Chart, Root, SignChart, require
from envelope_cli.kernel.proof.prover import Prover, Step, as_product, constant, need
from envelope_cli.kernel.rules.cover import MAX_ORDER, REPLAY


def chart(prover: Prover, expr: Node, name: str, low: Node, high: Node) -> SignChart:
    if not expr.free:
        return SignChart((), (sign(expr),))
    need(expr.free == {name})
    if evident_signs(expr) in (GT, LT):
        return SignChart((), tuple(evident_signs(expr)))
    if expr.op == "pow":  # it has the sign of its base
        return chart(prover, expr.args[0], name, low, high)
    if line := affine_root(expr, name):
        root, slope = line
        before, after = compare(low, root) < 0, compare(root, high) < 0
        return (
            SignChart((root,), (-slope, slope)) if before and after else SignChart((), (-slope if before else slope,))
        )
    unit, direction = oriented(expr)  # multiples share one chart
    found = prover.answer(Chart(unit, name, low, high))
    return SignChart(found.roots, tuple(direction * each for each in found.signs))


def limit(prover: Prover, expr: Node, span: Span, end: int) -> Limit:
    """The limit at the low (0) or high (-1) end."""
    return Approach(span.name, span[1:][end], lambda part: chart(prover, part, *span).signs[end]).limit(expr)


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
        need(at_cut == 0 or at_cut == signs[-1] == part.signs[0], "two charts disagree")
        roots += [cut, *part.roots] if at_cut == 0 else part.roots
        signs += part.signs if at_cut == 0 else part.signs[1:]
    return SignChart(tuple(roots), tuple(signs))


def _from_slope(prover: Prover, goal: Chart, slope: SignChart) -> SignChart:
    """Between the roots of its slope an expression is strictly monotone, so its end values give its sign."""
    expr, name, low, high = goal.expr, goal.name, goal.low, goal.high
    if slope.signs == (0,):
        return SignChart((), (sign(expr, {name: between(low, high)}),))

    def at_end(end: int, if_unbounded: int) -> int:
        try:
            return sign(expr, {name: (low, high)[end]})
        except Undefined:
            found = limit(prover, expr, Span(name, low, high), end)
            return sign(found) if isinstance(found, Node) else if_unbounded

    inner = (sign(expr, {name: root}) for root in slope.roots)
    at_knots = [at_end(0, -slope.signs[0]), *inner, at_end(-1, slope.signs[-1])]
    parts = []
    for (left, right), (before, after) in zip(pairwise([low, *slope.roots, high]), pairwise(at_knots), strict=True):
        need(before or after, "a monotone piece has two roots")
        roots = (prover.answer(Root(expr, name, left, right)),) if before * after < 0 else ()
        parts.append(SignChart(roots, (before, after) if roots else (before or after,)))
    return _joined(goal, slope.roots, parts)


@Root.rule("at")
def _root(prover: Prover, goal: Root, step: Step) -> Node:
    root = constant(step["at"])
    need(compare(goal.low, root) < 0 < compare(goal.high, root))
    need(sign(goal.expr, {goal.name: root}) == 0)
    return root


def derivatives(expr: Node, name: str, order: int) -> list[Node]:
    found = [expr]
    for _ in range(order):
        found.append(derivative(found[-1], name))
    return found


def _exact(end: float | arb) -> Node:
    with ctx.workprec(tree.MAX_BITS):
        low, high = to_fractions(end) if isinstance(end, arb) else (Fraction(end),) * 2
    need(low == high, "a cell's end is too small to write down")
    return const(low)


@Chart.rule("cells")
def _cells(prover: Prover, goal: Chart, step: Step) -> SignChart:
    """On each cell of a bisection, the k-th derivative has no zero; descend from there. A HOLE is charted apart."""
    expr, name, low, high = goal.expr, goal.name, goal.low, goal.high
    root = tree.outer_box([Span(name, low, high)], tree.arithmetic_of(step["bits"]))
    leaves = tree.gathered([tree.chosen(each, each.codes >= tree.FACE) for each in tree.unfold(root, step["tree"])])
    orders = leaves.codes.astype(int) - tree.ORDER
    need(((leaves.codes == tree.HOLE) | ((orders >= 0) & (orders <= MAX_ORDER))).all())
    need(type(step["order"]) is int and 0 <= step["order"] <= MAX_ORDER)
    chain = derivatives(expr, name, max(0, int(orders.max())))
    arithmetic = REPLAY if prover.arb_only and root.arithmetic.bits == 53 else root.arithmetic
    with arithmetic.active():
        boxes = Interval(arithmetic.numbers(leaves.boxes), arithmetic)
        found = taylor_form(tuple(chain), (name,), step["order"], arithmetic)(boxes)
        own = found.values[np.maximum(orders, 0), np.arange(orders.size)]
        usable = found.defined | (np.arange(len(chain))[:, None] > orders)
        need(((orders < 0) | (own.within(NE) & usable.all(axis=0))).all(), "a derivative may vanish on its cell")
        labels = np.where(own.within(GT) | (orders < 0), 1, -1)
    with root.arithmetic.active():
        cells = sorted(zip(-leaves.boxes[0, 0], leaves.boxes[1, 0], orders.tolist(), labels.tolist(), strict=True))
    cuts, kinds = [low], [cells[0][2:]]
    for start, _, *kind in cells:
        if tuple(kind) != kinds[-1] and compare(cut := _exact(start), high) < 0:
            if compare(cuts[-1], cut) < 0:
                cuts.append(cut)
            else:
                kinds.pop()
            kinds.append(tuple(kind))
    parts = []
    for (left, right), (order, label) in zip(pairwise([*cuts, high]), kinds, strict=True):
        part = chart(prover, expr, name, left, right) if order < 0 else SignChart((), (label,))
        for lower in chain[: max(order, 0)][::-1]:
            part = _from_slope(prover, Chart(lower, name, left, right), part)
        parts.append(part)
    return _joined(goal, cuts[1:], parts)


@Chart.rule("slope")
def _slope(prover: Prover, goal: Chart, step: Step) -> SignChart:
    slope = derivative(goal.expr, goal.name)
    return _from_slope(prover, goal, chart(prover, slope, goal.name, goal.low, goal.high))


@Chart.rule("identity")
def _identity(prover: Prover, goal: Chart, step: Step) -> SignChart:
    need(vanishes(goal.expr))
    return SignChart((), (0,))


def open_interval(goal: Chart) -> Region:
    place = var(goal.name)
    box = Region((Span(goal.name, goal.low, goal.high),))
    return box.given(Fact(place - goal.low, GT), Fact(place - goal.high, LT))


@Chart.rule("signed")
def _signed(prover: Prover, goal: Chart, step: Step) -> SignChart:
    side = 1 if step["sign"] > 0 else -1
    require(prover, goal.expr * side, GT, open_interval(goal))
    return SignChart((), (side,))


@Chart.rule("factors")
def _factors(prover: Prover, goal: Chart, step: Step) -> SignChart:
    """Rule 3. Factoring may bring in `abs`, which is not analytic, and is then refused."""
    scale, parts = factors(as_product(goal.expr, step["spelling"]))
    need(not any(has(base, SWITCHES) for base, _ in parts))
    charts = [chart(prover, base, goal.name, goal.low, goal.high) for base, _ in parts]
    roots, gaps = merged(charts)
    signs = [
        sign(const(scale)) * prod(min(power_signs(frozenset([s]), k)) for s, (_, k) in zip(gap, parts, strict=True))
        for gap in gaps
    ]
    return SignChart(tuple(roots), tuple(signs)) if all(signs) else SignChart((), (0,))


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
    start, end = (fmpq(each.numerator, each.denominator) for each in (low, high))
    reverse = fmpq_poly(polynomial(fmpq_poly([start, end - start])).coeffs()[::-1])
    weights = [weight for weight in reverse(fmpq_poly([1, 1])).coeffs() if weight != 0]
    return sum(first * second < 0 for first, second in pairwise(weights))


@Chart.rule("polynomial")
def _polynomial(prover: Prover, goal: Chart, step: Step) -> SignChart:
    """The cuts part the real roots of a rational function: between two, the square-free numerator has at most one."""
    expr, name = goal.expr, goal.name
    polynomial = numerator(expr, name)
    if polynomial is None or polynomial.is_zero():
        raise Unknown("not a rational function")
    polynomial //= polynomial.gcd(polynomial.derivative())
    simple = linear((Fraction(int(c.p), int(c.q)), var(name) ** k) for k, c in enumerate(polynomial.coeffs()))
    cuts = [constant(cut) for cut in step["cuts"]]
    need(all(cut.op == "const" for cut in cuts) and compare(cuts[0], goal.low) <= 0 <= compare(cuts[-1], goal.high))
    roots = []
    for left, right in pairwise(cuts):
        changes = sign_changes(polynomial, left.data, right.data)
        need(left.data < right.data and changes <= 1)
        roots += [left] if sign(simple, {name: left}) == 0 else []
        roots += [prover.answer(Root(simple, name, left, right))] if changes else []
    roots = [root for root in roots if compare(goal.low, root) < 0 < compare(goal.high, root)]
    samples = [between(*gap) for gap in pairwise([goal.low, *roots, goal.high])]
    return SignChart(tuple(roots), tuple(sign(expr, {name: sample}) for sample in samples))

"""Strategies for sign charts."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from envelope_cli.exact.constants import Unknown, bounds, sign
from envelope_cli.exact.region import Region, Span, between
from envelope_cli.expr.graph import Node, walk
from envelope_cli.expr.rewrite import factors
from envelope_cli.expr.structure import conditions, edges
from envelope_cli.expr.term import NE
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.enclosure.taylor import taylor_form
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.goals import Chart
from envelope_cli.kernel.proof.parameters import label
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.lines.piecewise import Pieces
from envelope_cli.kernel.rules.lines.sign_chart import derivatives, numerator
from envelope_cli.search.bisection import call_work, kernel_effort, search_arithmetic
from envelope_cli.search.engine import Search, strategy
from envelope_cli.search.numeric.isolation import separating_cuts
from envelope_cli.search.numeric.sampling import Sampler
from envelope_cli.search.strategies.algebraic import REWRITINGS, factored_within_budget
from envelope_cli.search.strategies.substitutions import vanishing_bases
from envelope_cli.search.strategies.witnesses import exceeds_binary64

HIGHEST_ORDER, MAX_NODES = 10, 3000
NESTED_SLOPES = 3
MANY_CELLS, FEW_CELLS = 1 << 14, 256  # that may be open, in binary64 and in Arb
BUILD_WORK = 25  # to derive and compile a node


def _cells(search: Search, goal: Chart, bits: int, order: int, most: int = MANY_CELLS) -> Step | None:
    """Bisect until some derivative has no zero on each cell. A stubborn cell at an end may become a hole."""
    expr, name = goal.expr, goal.name
    arithmetic = search_arithmetic(bits)
    root = tree.outer_box([Span(name, goal.low, goal.high)], tree.arithmetic_of(bits)).ends
    levels: list[bytes] = []
    cells, highest, built = root, 1, 0
    limit, stride = search.work + search.allowance, 3 if bits == 53 else 1
    while count := cells.shape[2]:
        depth, codes = len(levels), np.zeros(count, np.uint8)
        if depth >= 2 * stride and (depth % stride == 0 or count > 64):
            # A multiple root keeps more and more cells open. A steep step keeps few, and needs only depth.
            overdue = depth >= 8 + 4 * highest or (depth >= 12 and count > 6 * 2**stride)
            if overdue and count <= 32 * 2**stride and highest < HIGHEST_ORDER and depth % 3 == 0:
                highest += 2 * (len(walk(derivatives(expr, name, highest + order)[-1])) < MAX_NODES // 4)
            form = taylor_form(tuple(derivatives(expr, name, highest)), (name,), order, arithmetic)
            size, steps = (each * (highest + order) for each in kernel_effort([expr]))
            search.work += call_work(form.size + size, form.steps + steps, count * max(1, bits // 192), arithmetic)
            search.work, built = search.work + BUILD_WORK * form.size * (highest > built), highest
            with arithmetic.active():
                found = form(Interval(arithmetic.numbers(cells), arithmetic))
                usable = np.logical_and.accumulate(found.defined) & found.values.within(NE)
            codes = np.where(usable.any(axis=0), tree.ORDER + usable.argmax(axis=0), 0).astype(np.uint8)
            singular = (cells == root).any(axis=(0, 1)) & ~found.defined.all(axis=0)
            codes[singular & (codes == 0) & (depth >= 12)] = tree.HOLE
            if search.work > limit or search.exhausted():
                search.starve()
                return None
            if (codes == 0).any() and (depth > bits - 6 or (codes == 0).sum() > (most if bits == 53 else FEW_CELLS)):
                return None
        level = tree.Level(cells, codes, np.zeros((1, count), np.uint8))
        levels.append(tree.level_bytes(level))
        with arithmetic.active():
            cells = tree.children(level, arithmetic)
    return {"rule": "cells", "subdivision": tree.Subdivision(tree.pack(levels), bits, order)}


def _is_quotient(expr: Node) -> bool:
    """Whether each term that varies has a denominator."""
    terms = expr.args if expr.op == "sum" else (expr,)
    return all(any(power < 0 for _, power in factors(term)[1]) for term in terms if term.free)


def _simpler_factors(search: Search, goal: Chart) -> Iterator[Step]:
    for rewriting in REWRITINGS:
        found = factored_within_budget(search, goal.expr, rewriting)
        if found and (len(parts := factors(found)[1]) != 1 or parts[0][1] != 1):
            yield {"rule": "factors", "rewriting": rewriting}


@strategy(Pieces)
def _pieces(search: Search, goal: Pieces) -> Iterator[Step]:
    yield {"rule": "cut"}


@strategy(Chart)
def _chart(search: Search, goal: Chart) -> Iterator[Step]:
    expr, name, low, high = goal.expr, goal.name, goal.low, goal.high
    above = [each.goal for each in search.attempts[:-1] if isinstance(each.goal, Chart)]
    in_hole = any(each.expr is expr for each in above)
    parts = factors(expr)[1]
    if len(parts) > 1 or parts[0][1] != 1:
        yield {"rule": "factors", "rewriting": None}
    if in_hole and any(node.op == "kernels" and not node.data.is_total for node in walk(expr)):
        return  # its enclosures are unbounded beside a centre, and no algebraic rule reads it
    try:
        middle = sign(expr, {name: between(low, high)})
    except Unknown:
        middle = 0
    if middle == 0:
        yield {"rule": "identity"}
    for base in vanishing_bases(expr, Region((Span(name, low, high),)))[:2] if in_hole else ():
        yield {"rule": "leading-power", "node": label(base)}
    simpler = _simpler_factors(search, goal)
    if not in_hole:
        wide = exceeds_binary64(expr, Sampler(Region((Span(name, low, high),)), [name]))
        if wide and _is_quotient(expr):  # a quotient of huge values is slow to enclose, and its numerator may be easy
            yield from islice(simpler, 1)
        if wide:
            yield from filter(None, (_cells(search, goal, bits, 1, FEW_CELLS) for bits in (53, 192)))
        if step := _cells(search, goal, 53, 1):
            yield step
    if (polynomial := numerator(expr, name)) is not None:
        cuts = separating_cuts(polynomial, bounds(low)[0], bounds(high)[1])
        if cuts:
            yield {"rule": "polynomial", "cuts": cuts}
    one_sign = iter([{"rule": "signed", "side": middle}] if middle else [])  # offered once, at its first chance
    if conditions(expr, edges):  # a claim can square roots away, and a chart cannot
        yield from one_sign
    yield from simpler
    if in_hole:
        yield from one_sign
    if not in_hole and len(walk(expr)) < 200 and (step := _cells(search, goal, 53, 5)):
        yield step
    if sum((each.low, each.high) == (low, high) for each in above) < NESTED_SLOPES:
        yield {"rule": "slope"}
    for bits in () if in_hole else (192, 768):
        if step := _cells(search, goal, bits, 1):
            yield step
    yield from one_sign

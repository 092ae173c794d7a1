"""Strategies that work on slices: for a count on every slice, and for an obligation that may fail on one."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from envelope_cli.estimate import Floats, formal
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, substitute, walk
from envelope_cli.kernel.clauses.context import Refutation
from envelope_cli.kernel.clauses.obligations import Obligation, slice_inputs
from envelope_cli.kernel.proof.goals import SliceCount
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.slice_counts import CROSSING
from envelope_cli.search.engine import Search, strategy
from envelope_cli.search.numeric.sampling import Sampler
from envelope_cli.search.strategies.witnesses import crossings, lines_through
from envelope_cli.spec.envelope import Count, Holds

MAX_SURFACES = 6
COLLARS = (Fraction(0), Fraction(1, 64), Fraction(1, 4096))
MAX_ROLLE_ORDER = 5


@strategy(SliceCount)
def _slice_count(search: Search, goal: SliceCount) -> Iterator[Step]:
    if goal.least == 0:
        sides = (1,) if goal.what in ("roots", "saddles") else (1, -1)
        yield from ({"rule": "none", "side": side} for side in sides)
        yield {"rule": "other-kind"}
    yield from ({"rule": "continuation", "collar": collar} for collar in COLLARS)
    ways: list[int | None] = [None] if goal.least == 0 else [CROSSING[goal.what]] if goal.what in CROSSING else [1, -1]
    bounds = [(1, 1), (1, -1), *((order, 1) for order in range(2, min(goal.most, MAX_ROLLE_ORDER) + 1))]
    for order, side in bounds:
        yield from ({"rule": "rolle", "order": order, "side": side, "crossing": each} for each in ways)


def _miscounted(sampler: Sampler, expr: Node, kind: Count) -> Iterator[Floats]:
    """Points on whose lines a grid suggests a wrong count."""
    if kind.along not in sampler.names or kind.along is None:
        return
    slope = derivative(expr, kind.along)
    grid = lines_through(sampler, sampler.points[:, :400], sampler.names.index(kind.along), 129)
    signs = np.sign(sampler.values([expr, slope, derivative(slope, kind.along)], grid))
    roots, turns, bends = np.nan_to_num(np.diff(np.where(sampler.feasible(grid), signs, np.nan), axis=2)) / 2
    counts = {
        "roots": abs(roots),
        "minima": turns > 0,
        "maxima": turns < 0,
        "extrema": abs(turns),
        "inflections": abs(bends),
    }
    for what, (least, most) in kind.wanted.items():
        found = counts[what].sum(axis=1) if what in counts else np.zeros(grid.shape[1])
        miss = np.maximum(least - found, found - most)
        yield from (sampler.points[:, line] for line in np.argsort(-miss, kind="stable")[:2] if miss[line] > 0)


def _candidates(search: Search, obligation: Obligation, sampler: Sampler) -> Iterator[tuple[str, Floats]]:
    region = sampler.region
    names = slice_inputs(obligation, region)
    exprs = [substitute(formal(term.value), region.fixed) for term in obligation.terms]
    exprs = [expr for expr in exprs if expr.free.issubset(sampler.names)]
    if isinstance(obligation.kind, Count) and exprs:
        yield from ((names[0], place) for place in _miscounted(sampler, exprs[0], obligation.kind))
    if stuck := search.stuck.get("point"):
        yield from ((name, sampler.floats([stuck])[:, 0]) for name in names[:4] if set(sampler.names) <= set(stuck))
    jumps = [node for node in walk(*exprs) if node.op in ("select", "floor")]
    surfaces = [each.fact.expr for expr in exprs for each in structure.conditions(expr, structure.seams)]
    tests = [node.args[0] - node - Fraction(1, 2) if node.op == "floor" else node.args[0] for node in jumps]
    for test in list(dict.fromkeys([*tests, *surfaces]))[:MAX_SURFACES]:
        spread = np.concatenate(
            [sampler.points[:, :1], sampler.points[:, ::-1][:, :64], sampler.points[:, 1:32]], axis=1
        )
        yield from ((name, place) for name, place in crossings(sampler, test, spread, 2) if name in names)
    sloped = any(structure.has(term.value, ["d"]) for term in obligation.terms)
    if surfaces or sloped or isinstance(obligation.kind, Count):
        yield from ((name, place) for name in names[:3] for place in sampler.points[:, :3].T)


@strategy(Obligation)
def _obligation(search: Search, obligation: Obligation) -> Iterator[Step]:
    yield {"rule": "direct"}
    if isinstance(obligation.kind, Holds) and search.stuck.get("cause") == "budget":  # it has a margin, and needs time
        return
    try:
        region = obligation.context.region(search, obligation.scope)
    except Refutation:
        return
    if len(region.free) < 2 or not slice_inputs(obligation, region):
        return
    sampler, tried = Sampler(region, region.free), []
    for name, place in _candidates(search, obligation, sampler) if sampler.points.size else ():
        for point in sampler.roundings(place)[1::4] or sampler.roundings(place):
            if (line := (name, {other: x for other, x in point.items() if other != name})) not in tried:
                tried.append(line)
                yield {"rule": "slice", "input": name, "point": point}

"""Strategies that work on slices: for a count on every slice, and for an obligation that may fail on one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice

import numpy as np

from envelope_cli.estimate import Floats, formal
from envelope_cli.exact.constants import Unknown
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import PI, Node, call, substitute, walk
from envelope_cli.kernel.clauses.context import Refutation
from envelope_cli.kernel.clauses.obligations import Obligation, slice_inputs
from envelope_cli.kernel.proof.goals import SliceCount
from envelope_cli.kernel.proof.parameters import label
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.special_points.slice_counts import CROSSING
from envelope_cli.kernel.rules.tables.table_cells import tables_in
from envelope_cli.search.engine import Search, strategy
from envelope_cli.search.numeric.sampling import Sampler
from envelope_cli.search.strategies import tables
from envelope_cli.search.strategies.witnesses import crossings, lines_through, zeros
from envelope_cli.spec.envelope import Count, Holds, Jumps, Oscillation

MAX_PARAMETER_VALUES = 33
MAX_SURFACES = 6
MAX_EARLY_NODES, MAX_EARLY_LINES = 100, 2
Candidates = Callable[[Search, Obligation, Sampler], Iterator[tuple[str, Floats]]]
COLLARS = (Fraction(0), Fraction(1, 64), Fraction(1, 4096))
MAX_ROLLE_ORDER = 5


@strategy(SliceCount)
def _slice_count(search: Search, goal: SliceCount) -> Iterator[Step]:
    if tables_in(goal.expr):
        yield from ({"rule": rule} for rule in ("corners", "crossings"))
    if goal.what == "roots" and structure.has(goal.expr, (*structure.JUMPS, *structure.SWITCHES)):
        yield from ({"rule": "monotone", "side": side} for side in (1, -1))
    if goal.least == 0:
        sides = (1,) if goal.what in ("roots", "saddles") else (1, -1)
        yield from ({"rule": "none", "side": side} for side in sides)
        yield {"rule": "other-kind"}
    if guards := structure.guards(goal.expr):
        yield from ({"rule": "cases", "node": label(each)} for each in guards[:1] if goal.name not in each.free)
        yield {"rule": "across-switches"}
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


def _miscounted_lines(search: Search, obligation: Obligation, sampler: Sampler) -> Iterator[tuple[str, Floats]]:
    if isinstance(kind := obligation.kind, Count) and kind.along:
        expr = substitute(formal(kind.of.value), sampler.region.fixed)
        if expr.free.issubset(sampler.names):
            yield from ((kind.along, place) for place in _miscounted(sampler, expr, kind))


def _candidates(search: Search, obligation: Obligation, sampler: Sampler) -> Iterator[tuple[str, Floats]]:
    region = sampler.region
    names = slice_inputs(obligation, region)
    exprs = [substitute(formal(term.value), region.fixed) for term in obligation.terms]
    exprs = [expr for expr in exprs if expr.free.issubset(sampler.names)]
    yield from _miscounted_lines(search, obligation, sampler)
    if stuck := search.stuck.get("point"):
        yield from ((name, sampler.floats([stuck])[:, 0]) for name in names[:4] if set(sampler.names) <= set(stuck))
    bodies = [substitute(body, region.fixed) for _, body in _differentiated_bodies(obligation)]
    exprs += [body for body in bodies if body.free.issubset(sampler.names)]
    yield from _on_surfaces(sampler, exprs, names)
    singular = any(structure.conditions(expr, structure.singularities) for expr in exprs)
    if singular or bodies or tables_in(*exprs) or isinstance(obligation.kind, Count):
        yield from ((name, place) for name in names[:3] for place in sampler.points[:, :3].T)


def _on_surfaces(sampler: Sampler, exprs: Sequence[Node], names: Sequence[str]) -> Iterator[tuple[str, Floats]]:
    """Points where a line along one of these inputs crosses a jump, a kink or an edge."""
    jumps = [node for node in walk(*exprs) if node.op in ("select", "floor")]
    surfaces = [each.fact.expr for expr in exprs for each in structure.conditions(expr, structure.singularities)]
    tests = [call("sin", PI * node.args[0]) if node.op == "floor" else node.args[0] for node in jumps]
    spread = np.concatenate([sampler.points[:, :1], sampler.points[:, ::-1][:, :64], sampler.points[:, 1:32]], axis=1)
    for test in list(dict.fromkeys([*tests, *surfaces]))[:MAX_SURFACES]:
        yield from ((name, place) for name, place in crossings(sampler, test, spread, 2) if name in names)


def _differentiated_bodies(obligation: Obligation) -> list[tuple[Sequence[str], Node]]:
    """For each derivative: its inputs, and what it is taken of. A formal derivative would hide the jumps."""
    nodes = (node for node in walk(*(term.value for term in obligation.terms)) if node.op == "d")
    return [
        (node.data[1], substitute(formal(node.data[0]), dict(zip(node.data[2], map(formal, node.args), strict=True))))
        for node in nodes
    ]


def _where_derivatives_may_fail(
    search: Search, obligation: Obligation, sampler: Sampler
) -> Iterator[tuple[str, Floats]]:
    """One line shows quickly that a derivative is missing, while trying to prove it there can take the whole budget."""
    for along, body in _differentiated_bodies(obligation):
        body = substitute(body, sampler.region.fixed)
        risky = structure.has(body, structure.JUMPS) or len(along) > 1
        if risky and body.free.issubset(sampler.names) and len(walk(body)) <= MAX_EARLY_NODES:
            names = [name for name in slice_inputs(obligation, sampler.region) if name in along]
            yield from islice(_on_surfaces(sampler, [body], names), MAX_EARLY_LINES)
            if body.free.isdisjoint(names):  # taken at a fixed place, it meets a joint only on the lines through it
                guards, starts = structure.guards(body), sampler.points[:, :8]
                joints = (point for guard in guards for point in zeros(search, sampler, guard, starts))
                for point in islice(joints, MAX_EARLY_LINES):
                    yield from ((name, sampler.floats([dict(point)])[:, 0]) for name in names)


def _slices(search: Search, obligation: Obligation, candidates: Candidates) -> Iterator[Step]:
    try:
        region = obligation.context.region(search, obligation.scope)
    except (Refutation, Unknown):
        return
    if not any(set(region.free) - {name} for name in slice_inputs(obligation, region)):
        return
    sampler, tried = Sampler(region, region.free), []
    for name, place in candidates(search, obligation, sampler) if sampler.points.size else ():
        for point in sampler.roundings(place)[1::4] or sampler.roundings(place):
            line = (name, {other: x for other, x in point.items() if other != name})
            if line[1] and line not in tried:
                tried.append(line)
                yield {"rule": "slice", "input": name, "point": point}


@strategy(Obligation)
def _obligation(search: Search, obligation: Obligation) -> Iterator[Step]:
    if _differentiated_bodies(obligation):
        yield from _slices(search, obligation, _where_derivatives_may_fail)
    if obligation.context.parameters and isinstance(obligation.kind, Count):
        yield from _slices(search, obligation, _miscounted_lines)
    yield {"rule": "direct"}
    has_margin = isinstance(obligation.kind, Holds) and search.stuck.get("cause") == "budget"  # it only needs time
    if isinstance(obligation.kind, Count):
        yield from tables.miscounted_slices(search, obligation, obligation.kind)
    if not has_margin:
        yield from _slices(search, obligation, _candidates)
    if obligation.context.parameters and isinstance(obligation.kind, Count | Jumps | Oscillation):
        with suppress(Refutation, Unknown):
            sampler = Sampler(region := obligation.context.region(search, obligation.scope), region.free)
            points = (sampler.roundings(place)[-1] for place in sampler.points.T[:MAX_PARAMETER_VALUES])
            values = {tuple(point.get(name) for name in obligation.context.parameters): point for point in points}
            yield from ({"rule": "parameters", "point": point} for point in values.values())

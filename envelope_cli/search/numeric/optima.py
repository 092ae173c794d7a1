"""The exact local minimum near a place, which may rest on faces, on a region's facts and on kinks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.balls import approximate
from envelope_cli.exact.constants import Point, Unknown, coordinates, simplified
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, const, substitute, total, var, walk
from envelope_cli.expr.rewrite import factors, terms
from envelope_cli.expr.term import NE
from envelope_cli.search.numeric.newton import refined
from envelope_cli.search.numeric.sampling import Sampler, typical_size

MAX_GUARDS = 32
# A constraint this close to 0, as a share of its typical size, may hold the minimum in place.
ACTIVE = (1e-5, 1e-3, 3e-2)


class Optimum(NamedTuple):
    point: Point
    multipliers: dict[Node, Node]  # Lagrange's, by constraint


def _resolved_at(expr: Node, sampler: Sampler, place: Floats) -> Node:
    """With the branches that it takes at a place."""
    while tests := structure.guards(expr)[:1]:
        side = np.nan_to_num(np.sign(sampler.values(tests, place[:, None])[0, 0]))
        expr, before = structure.assuming(expr, tests[0], int(side)), expr
        if expr is before:
            break
    return expr


def active(sampler: Sampler, exprs: Sequence[Node], place: Floats, tolerance: float = ACTIVE[0]) -> list[Node]:
    """Those of the expressions that are about 0 at the place, the closest first."""
    points = np.concatenate([place[:, None], sampler.box.points], axis=1)
    shares = [abs(row[0]) / (typical_size(row) or 1) for row in sampler.values(exprs, points)] if exprs else []
    return [exprs[index] for index in np.argsort(shares, kind="stable") if shares[index] <= tolerance]


def _solved(sampler: Sampler, expr: Node, place: Floats, faces: Point, constraints: Sequence[Node]) -> Optimum | None:
    """Lagrange's conditions along the inputs that are on no face."""
    inner = {name: float(x) for name, x in zip(sampler.names, place, strict=True) if name not in faces}
    goal, *resolved = (substitute(_resolved_at(each, sampler, place), faces) for each in (expr, *constraints))
    weights = [f"weight {index}" for index in range(len(resolved))]
    slopes = sampler.values([derivative(each, name) for each in (goal, *resolved) for name in inner], place[:, None])
    own, *others = np.nan_to_num(slopes).reshape(-1, len(inner))
    guess = np.linalg.lstsq(np.array(others).T, own)[0].tolist() if resolved else []
    lagrangian = goal - total(var(name) * each for name, each in zip(weights, resolved, strict=True))
    equations = (*(derivative(lagrangian, name) for name in inner), *resolved)
    start = inner | dict(zip(weights, guess, strict=True))
    scales = [*(float(sampler.width[sampler.names.index(name), 0]) for name in inner), *(abs(x) or 1 for x in guess)]
    # A point that the expression already mentions keeps its identity.
    known = (
        dict(zip(start, coordinates(n), strict=True)) for n in walk(expr) if n.op == "zero" and n.data[0] == equations
    )
    close = (
        each
        for each in known
        if all(abs(approximate(each[n]) - start[n]) < s / 64 for n, s in zip(inner, scales, strict=False))
    )
    try:
        solution = next(close, None) or refined(equations, start, scales)
    except Unknown:
        return None
    return _optimum(sampler, faces, solution, dict(zip(constraints, weights, strict=True)))


def _optimum(sampler: Sampler, faces: Point, solution: Point | None, weights: dict[Node, str]) -> Optimum | None:
    """From the solution of a system, if it lies in the box. `weights` names each constraint's multiplier in it."""
    if not solution:
        return None
    try:
        found = {**faces, **{name: simplified(value) for name, value in solution.items()}}
        sampler.box.region.member(found)
    except Unknown:
        return None
    return Optimum({name: found[name] for name in sampler.names}, {each: found[name] for each, name in weights.items()})


def _common_zero(sampler: Sampler, expr: Node, place: Floats, faces: Point) -> Optimum | None:
    """For a sum of even powers, the point where all their bases are 0."""
    powers = [factors(term)[1] if weight > 0 else [] for weight, term in terms(expr) if term.free]
    bases = [substitute(each[0][0], faces) for each in powers if len(each) == 1 and each[0][1] % 2 == 0]
    inner = [axis for axis, name in enumerate(sampler.names) if name not in faces]
    if not len(powers) == len(bases) == len(inner) > 1:
        return None
    start = {sampler.names[axis]: float(place[axis]) for axis in inner}
    return _optimum(sampler, faces, refined(bases, start, sampler.width[inner, 0].tolist()), {})


def local_minimum(sampler: Sampler, expr: Node, place: Floats) -> Optimum | None:
    ends = sampler.exact(place, 1e-9, lambda low, high: const(low))
    faces = {name: end for name, end in ends.items() if end in sampler.region.span(name)[1:]}
    if len(faces) == len(sampler.names):
        return Optimum(faces, {})
    if len(tests := structure.guards(expr)) > MAX_GUARDS:
        return None
    facts = [fact.expr for fact in sampler.region.facts if fact.signs != NE]
    candidates = [each for each in (*facts, *tests) if not each.free.issubset(faces)]
    nearest = (active(sampler, candidates, place, share)[: len(sampler.names) - len(faces)] for share in ACTIVE)
    unconstrained = cache(lambda: _solved(sampler, expr, place, faces, []))
    for constraints in dict.fromkeys(map(tuple, nearest)):
        if constraints:
            found = _solved(sampler, expr, place, faces, constraints)
        else:
            found = _common_zero(sampler, expr, place, faces) or unconstrained()
        if not candidates or (found and _improves(sampler, expr, sampler.floats([dict(found.point)])[:, 0], place)):
            return found
    return unconstrained()


def _improves(sampler: Sampler, expr: Node, new: Floats, old: Floats) -> bool:
    """Whether the new place is no higher, and inside the region or on its boundary."""
    ((after, before),) = sampler.values([expr], np.stack([new, old], axis=1))
    facts = [fact for fact in sampler.region.facts if not active(sampler, [fact.expr], new, 1e-12)]
    inside = all(np.sign(sampler.values([fact.expr], new[:, None])[0, 0]) in fact.signs for fact in facts)
    return inside and bool(after <= before + 1e-9 * typical_size(sampler.values([expr], sampler.points)))

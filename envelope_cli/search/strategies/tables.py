"""Steps for goals about tables: decide them from the corners, or find the corners at which they fail."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq

from envelope_cli.estimate import formal
from envelope_cli.exact.constants import Unknown
from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.graph import Node, replace
from envelope_cli.expr.rationals import to_fmpq
from envelope_cli.expr.splines import Exact, constant, nearest_floats
from envelope_cli.expr.term import ANY
from envelope_cli.kernel.clauses.context import Refutation
from envelope_cli.kernel.clauses.obligations import Obligation
from envelope_cli.kernel.proof.goals import Continuity, Convexity, Least, Monotonicity, SignClaim
from envelope_cli.kernel.proof.parameters import label
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.corners import order_of
from envelope_cli.kernel.rules.inequalities.signs import choices
from envelope_cli.kernel.rules.tables.corner_values import Corners, corners, signs
from envelope_cli.kernel.rules.tables.table_cells import count_cells, evaluated_tables, tables_in
from envelope_cli.search.engine import Search, opening
from envelope_cli.search.numeric.sampling import Sampler
from envelope_cli.spec.envelope import Count

CORNER_WORK = 1
LONG = 48  # cells, beyond which a line is slow to take piece by piece
NUDGES = (Fraction(1, 4), Fraction(1, 1000), Fraction(1, 10**9))  # of a cell, from a corner that is only a limit


def _corners(search: Search, expr: Node, region: Region, along: str | None = None) -> Corners | None:
    try:
        found = corners(expr, region, along) if tables_in(expr) else None
    except Unknown:
        return None
    search.work += CORNER_WORK * found.values.size if found else 0
    return found


def _near(found: Corners, region: Region, index: Sequence[int], nudge: Fraction) -> dict[str, Node]:
    """The corner, moved into its cell where it is a limit, and onto the box where it lies just outside."""
    point = {}
    for line, at in zip(found.lines, index, strict=True):
        place, side = line.places[at], int(line.sides[at])
        if side:
            beside = line.places[(line.places - place) * side > 0][0 if side > 0 else -1]
            place += (beside - place) * to_fmpq(nudge)
        ends = {0: region.span(line.name).low, len(line.places) - 1: region.span(line.name).high}
        point[line.name] = ends.get(at, line.coordinate(place))
    return point


def _nudges(found: Corners) -> Sequence[Fraction]:
    return NUDGES if any(line.jumps for line in found.lines) else NUDGES[:1]


def _worst(found: Corners, region: Region, badness: Exact, is_bad: np.ndarray) -> list[int] | None:
    """The index of the worst bad entry that seems to lie in the region. The arrays may be shorter than the lines."""
    indices = np.argwhere(is_bad)
    if region.facts and indices.size:
        sampler = Sampler(region, region.free)
        points = (sampler.low + sampler.high).repeat(len(indices), axis=1) / 2
        for line, own in zip(found.lines, indices.T, strict=True):
            scale = sampler.values([line.scale], points[:, :1])[0, 0]
            points[sampler.names.index(line.name)] = nearest_floats(line.places)[own] / scale
        indices = indices[sampler.feasible(points)]
    return indices[badness[tuple(indices.T)].argmax()].tolist() if indices.size else None


@opening(SignClaim)
def _claim(search: Search, claim: SignClaim) -> Iterator[Step]:
    """A slope's two sides are taken apart first, since each of them alone is a table."""
    if not tables_in(claim.expr):
        return
    if found := _corners(search, claim.expr, claim.region):
        yield {"rule": "corners"}
        yield from _witnesses(claim, found)
    sides = [each for each in choices(claim.expr) if not each.free]
    if sides:
        one_sided = replace(claim.expr, {side: side.args[0] for side in sides})
        if found := _corners(search, one_sided, claim.region):
            yield from _witnesses(claim, found)
        if found or not _is_violated(claim):
            yield {"rule": "choice", "node": label(sides[0])}


def _witnesses(claim: SignClaim, found: Corners) -> Iterator[Step]:
    is_bad = np.isin(signs(found.values), list(ANY - claim.signs))
    if (index := _worst(found, claim.region, np.abs(found.values), is_bad)) is not None:
        yield from ({"rule": "witness", "point": _near(found, claim.region, index, each)} for each in _nudges(found))


def _is_violated(claim: SignClaim) -> bool:
    sampler = Sampler(claim.region, claim.region.used(claim.expr))
    (values,) = sampler.values([claim.expr], sampler.points)
    return bool(np.isin(np.sign(values[np.abs(values) > 1e-9]), list(ANY - claim.signs)).any())


def by_halves(claim: SignClaim, *, if_long: bool = False) -> Iterator[Step]:
    """For a tie: on each cell the tables are polynomials, which the other rules can take apart."""
    for table in sorted(evaluated_tables(claim.expr), key=lambda each: -each.data.cells)[:1]:
        if if_long and table.data.cells <= LONG:
            return
        cells = [axis.cells for axis in table.data.axes]
        yield {"rule": "halves", "node": label(table), "axis": cells.index(max(cells))}


@opening(Monotonicity)
@opening(Convexity)
def _shape(search: Search, goal: Monotonicity | Convexity) -> Iterator[Step]:
    found = _corners(search, goal.expr, goal.region, goal.name)
    if found is None and count_cells(goal.expr) > LONG:
        yield {"rule": "slope", "positive": goal.strict} if isinstance(goal, Monotonicity) else {"rule": "slope"}
    if found is None or goal.name not in goal.region.free:
        return
    yield {"rule": "corners"}
    axis, order = found.axis(goal.name), 1 if isinstance(goal, Monotonicity) else 2
    if order == 2 and found.lines[axis].jumps:
        return
    changes = np.moveaxis(found.along(goal.name, order), -1, axis)
    is_bad = changes <= 0 if isinstance(goal, Monotonicity) and goal.strict else changes < 0
    if (index := _worst(found, goal.region, -changes, is_bad)) is None:
        return
    for nudge in _nudges(found):
        indices = ([at + step * (own == axis) for own, at in enumerate(index)] for step in range(order + 1))
        points = [_near(found, goal.region, each, nudge) for each in indices]
        places = [point.pop(goal.name) for point in points]
        yield {"rule": "pair" if order == 1 else "triple", "point": points[0], "places": places}


@opening(Least)
def _least(search: Search, goal: Least) -> Iterator[Step]:
    if _corners(search, goal.expr, goal.region):
        yield {"rule": "corners"}


@opening(Continuity)
def _continuity(search: Search, goal: Continuity) -> Iterator[Step]:
    if goal.expr.op == "table":
        yield {"rule": "table"}
    elif structure.operations(goal.expr) & set(structure.JUMPS) == {"table"}:
        yield {"rule": "composed"}
    elif (found := _corners(search, goal.expr, goal.region)) and (found.values == found.values.flat[0]).all():
        yield {"rule": "constant", "value": constant(found.values.flat[0])}


def _counts(pattern: np.ndarray, what: str) -> np.ndarray:
    """Roughly, for each grid line."""
    turns = pattern[..., 1:] * pattern[..., :-1] < 0
    if what in ("minima", "maxima"):
        turns &= pattern[..., 1:] == (1 if what == "minima" else -1)
    return np.asarray(turns.sum(axis=-1) * (what != "saddles") + (pattern == 0).sum(axis=-1) * (what == "roots"))


def miscounted_slices(search: Search, obligation: Obligation, kind: Count) -> Iterator[Step]:
    """Grid lines with a wrong count, and a line between two of them on which a sign passes through 0."""
    name, expr = kind.along, formal(kind.of.value)
    if name is None or not tables_in(expr):
        return
    try:
        region = obligation.context.region(search, obligation.scope)
    except (Refutation, Unknown):
        return
    if name not in region.free or (found := _corners(search, expr, region, name)) is None:
        return
    others = [line for line in found.lines if line.name != name]
    if any(line.jumps for line in found.lines):
        return

    def step(places: Sequence[fmpq]) -> Step:
        point = {line.name: line.coordinate(place) for line, place in zip(others, places, strict=True)}
        return {"rule": "slice", "input": name, "point": point}

    def places_at(index: Sequence[int]) -> list[fmpq]:
        return [line.places[at] for line, at in zip(others, index, strict=False)]

    for what, (least, most) in kind.wanted.items():
        tests = found.along(name, order_of(what))
        pattern = signs(tests)
        counts = _counts(pattern, what)
        yield from (step(places_at(index)) for index in np.argwhere((counts < least) | (counts > most))[:2])
        yield from (step(places_at(index)) for index in np.argwhere(pattern == 0)[:1])
        for axis, line in enumerate(others):
            for index in np.argwhere(np.delete(pattern, 0, axis) * np.delete(pattern, -1, axis) < 0)[:4]:
                at, places = index[axis], places_at(index)
                first, second = tests[tuple(index)], tests[tuple(index + (np.arange(len(index)) == axis))]
                places[axis] = line.places[at] + (line.places[at + 1] - line.places[at]) * first / (first - second)
                yield step(places)

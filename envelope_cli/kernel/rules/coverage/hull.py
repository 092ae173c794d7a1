"""Whether a region lies within the range, or the convex hull, of the data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from fractions import Fraction
from itertools import combinations, product
from math import comb

import numpy as np
from flint import fmpq, fmpq_mat

from envelope_cli.errors import InputError
from envelope_cli.exact import shapes
from envelope_cli.exact.constants import Point, compare, sign
from envelope_cli.exact.region import Region
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ONE, PI, ZERO, Node, linear, substitute, var
from envelope_cli.expr.rationals import to_fmpq, to_fraction
from envelope_cli.expr.rewrite import terms
from envelope_cli.expr.term import GE, LE, Fact
from envelope_cli.kernel.enclosure.natural import values
from envelope_cli.kernel.proof.goals import decide, is_empty
from envelope_cli.kernel.proof.parameters import constant, point_in, span_of
from envelope_cli.kernel.proof.prover import PROVED, Goal, Outcome, Prover, Refused, need, refuted
from envelope_cli.kernel.proof.samples import Samples
from envelope_cli.records import record
from envelope_cli.run import run_cache

MAX_CORNERS = 1 << 14


@record
class InHull(Goal[Outcome], tag="in-hull"):
    """The region lies in the convex hull of the data rows."""

    region: Region
    samples: Samples = field(compare=False)


@record
class Mixture(Goal[Outcome], tag="mixture"):
    """The point is a convex combination of data rows."""

    point: tuple[tuple[str, Node], ...]
    samples: Samples = field(compare=False)


def extreme_row(samples: Samples, name: str, direction: int) -> int:
    """A row where the input is greatest (1) or least (-1)."""
    low, high = samples.bounds(name)
    if direction < 0:
        low, high = -high, -low
    best, seen = int(np.argmax(low)), set()
    for row in np.flatnonzero(high >= low[best]).tolist():
        if (value := samples.exact(row)[name]) not in seen:
            seen.add(value)
            best = row if compare(value, samples.exact(best)[name]) == direction else best
    return best


def _linear_facts(region: Region) -> list[Node]:
    """Expressions with rational slopes that are not negative on the region."""
    plain = [fact for fact in region.facts if all(term.op == "var" or not term.free for _, term in terms(fact.expr))]
    return [fact.expr * side for fact in plain for side, signs in ((1, GE), (-1, LE)) if fact.signs <= signs]


def corners(region: Region) -> Iterator[Point]:
    """The vertices of a polytope that contains the region: its box, cut by its linear facts."""
    cuts, names = _linear_facts(region), region.free
    candidates = sum(comb(len(cuts), k) * comb(len(names), k) * 2 ** (len(names) - k) for k in range(len(names) + 1))
    need(candidates <= MAX_CORNERS, "few-enough-corners")
    polytope = Region(region.spans, tuple(Fact(cut, GE) for cut in cuts))
    for count in range(min(len(cuts), len(names)) + 1):
        for active, solved in product(combinations(cuts, count), combinations(names, count)):
            matrix = fmpq_mat(count, count, [_number(derivative(cut, name)) for cut in active for name in solved])
            if count and matrix.det() == 0:
                continue
            inverse = [[to_fraction(x) for x in row] for row in matrix.inv().tolist()] if count else []
            others = [span for span in region.spans if span.name not in solved]
            for ends in product(*(dict.fromkeys([span.low, span.high]) for span in others)):
                point = {span.name: end for span, end in zip(others, ends, strict=True)}
                rests = [-substitute(cut, {**point, **dict.fromkeys(solved, ZERO)}) for cut in active]
                point |= {name: linear(zip(row, rests, strict=True)) for name, row in zip(solved, inverse, strict=True)}
                if polytope.contains(point):
                    yield point


def _number(node: Node) -> fmpq:
    return to_fmpq(node.data)


def _combined(weights: Sequence[fmpq], nodes: Sequence[Node]) -> Node:
    return linear((to_fraction(x), node) for x, node in zip(weights, nodes, strict=True))


@run_cache(1 << 14)
def _exact_row(samples: Samples, row: int) -> Point:
    """Neighbouring corners are mixtures of much the same rows."""
    return samples.exact(row)


@Mixture.rule("rows")
def _rows(prover: Prover, goal: Mixture, rows: Sequence[int]) -> Outcome:
    """Barycentric coordinates, found by solving the normal equations exactly.

    Premises: the rows are affinely independent, and their coordinates are rational, if need be after dividing an input
    by pi or 1/pi, as for angles. The weights that combine them to the point, with sum 1, exist and are not negative.
    Conclusion: the point is a convex combination of the rows.
    """
    need(rows and all(0 <= row < len(goal.samples) for row in rows), "index-in-range")
    chosen = [_exact_row(goal.samples, row) for row in rows]
    system, targets = [[fmpq(1)] * len(rows)], [ONE]
    for name, target in goal.point:
        entries = [row[name] for row in chosen]
        if any(entry.op != "const" for entry in entries):
            unit = PI if all((entry / PI).op == "const" for entry in entries) else 1 / PI
            entries, target = [entry / unit for entry in entries], target / unit
        need(all(entry.op == "const" for entry in entries), "rational-data")
        system.append([_number(entry) for entry in entries])
        targets.append(target)
    matrix = fmpq_mat(system)
    gram = matrix.transpose() * matrix
    need(gram.det() != 0, "rows-independent")
    if all(target.op == "const" for target in targets):  # the same as below, without a node for each number
        column = fmpq_mat([[_number(target)] for target in targets])
        shares = gram.solve(matrix.transpose() * column)
        need(matrix * shares == column, "rows-combine-to-point")
        need(all(share >= 0 for share in shares.entries()), "weights-not-negative")
        return PROVED
    weights = [_combined(row, targets) for row in (gram.inv() * matrix.transpose()).tolist()]
    reached = (compare(_combined(row, weights), target) == 0 for row, target in zip(system, targets, strict=True))
    need(all(reached), "rows-combine-to-point")
    need(all(sign(weight) >= 0 for weight in weights), "weights-not-negative")
    return PROVED


@InHull.rule("corners")
def _corners(prover: Prover, goal: InHull) -> Outcome:
    """A polytope is the convex hull of its vertices (Minkowski's theorem).

    Premise: each vertex of the region's box, cut by its linear facts, is a convex combination of rows.
    Conclusion: the region lies in the hull.
    """
    for corner in corners(goal.region):
        need(prover.proves(Mixture(tuple(sorted(corner.items())), goal.samples)), "corner-in-hull")
    return PROVED


@InHull.rule("split")
def _split(prover: Prover, goal: InHull, input: str, at: Node) -> Outcome:
    """Proof by two cases.

    Premises: the parts where `input <= at` and where `input >= at` are each empty, or are answered.
    Conclusion: the region lies in the hull if both parts do. A point that refutes a part refutes the whole.
    """
    offset = var(span_of(goal.region, input).name) - constant(at)
    for side in (LE, GE):
        part = goal.region.given(Fact(offset, side))
        if not is_empty(prover, part) and not (found := prover.answer(InHull(part, goal.samples))).holds:
            return found
    return PROVED


@InHull.rule("condition")
def _condition(prover: Prover, goal: InHull) -> Outcome:
    """Premise: the condition that the inputs lie in the rows' hull is decided. Conclusion: the same answer."""
    try:
        fact = shapes.hull(goal.samples.points([span.name for span in goal.region.spans]))
    except InputError:
        raise Refused("rational-data") from None
    found = decide(prover, *fact, goal.region)
    if found is None:
        raise Refused("condition-decided")
    return found


@InHull.rule("plane")
def _plane(prover: Prover, goal: InHull, point: Point, normal: Mapping[str, Fraction]) -> Outcome:
    """A separating hyperplane.

    Premises: the point lies in the region, and every row lies strictly behind the plane through it with this normal.
    Conclusion: the point, and so the region, is not in the hull.
    """
    point, samples = point_in(goal.region, point), goal.samples
    need(normal.keys() == point.keys() and any(normal.values()), "normal-of-inputs")
    height = linear((normal[name], var(name) - place) for name, place in point.items())
    ((_, high, _),) = values([height], {name: samples.bounds(name) for name in point})
    unsure = np.flatnonzero(~(high < 0)).tolist()
    need(all(sign(height, samples.exact(row)) < 0 for row in unsure), "rows-behind-plane")
    return refuted(point)

"""Rule 9: whether a region lies within the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations, product
from math import comb

import numpy as np
from flint import fmpq, fmpq_mat

from envelope_cli.exact.constants import Point, Unknown, compare, sign
from envelope_cli.exact.region import Region
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ONE, PI, ZERO, Node, linear, substitute, var
from envelope_cli.expr.rewrite import terms
from envelope_cli.expr.term import GE, LE, Fact
from envelope_cli.kernel.enclosure.natural import values
from envelope_cli.kernel.proof.goals import is_empty
from envelope_cli.kernel.proof.prover import PROVED, Goal, Outcome, Prover, Step, constant, need, point_in, refuted
from envelope_cli.kernel.proof.samples import Samples

MAX_CORNERS = 1 << 14


@dataclass(frozen=True)
class InHull(Goal[Outcome]):
    region: Region
    samples: Samples = field(compare=False)


def extreme_row(samples: Samples, name: str, direction: int) -> int:
    """A row where the input is greatest (1) or least (-1)."""
    low, high = (direction * side for side in samples.bounds(name)[::direction])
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
    need(sum(comb(len(cuts), k) * comb(len(names), k) << len(names) - k for k in range(len(names) + 1)) <= MAX_CORNERS)
    polytope = Region(region.spans, tuple(Fact(cut, GE) for cut in cuts))
    for count in range(min(len(cuts), len(names)) + 1):
        for active, solved in product(combinations(cuts, count), combinations(names, count)):
            matrix = fmpq_mat(count, count, [_number(derivative(cut, name)) for cut in active for name in solved])
            if count and matrix.det() == 0:
                continue
            inverse = [[Fraction(int(x.p), int(x.q)) for x in row] for row in matrix.inv().tolist()] if count else []
            others = [span for span in region.spans if span.name not in solved]
            for ends in product(*(dict.fromkeys(span[1:]) for span in others)):
                point = {span.name: end for span, end in zip(others, ends, strict=True)}
                rests = [-substitute(cut, {**point, **dict.fromkeys(solved, ZERO)}) for cut in active]
                point |= {name: linear(zip(row, rests, strict=True)) for name, row in zip(solved, inverse, strict=True)}
                if polytope.contains(point):
                    yield point


def _number(node: Node) -> fmpq:
    return fmpq(node.data.numerator, node.data.denominator)


def _is_mixture(corner: Point, rows: Sequence[Point]) -> bool:
    """Whether exact weights, none negative and with sum 1, mix the rows to the corner."""
    columns = []
    for name in corner:
        entries = [row[name] for row in (*rows, corner)]
        unit = next((u for u in (ONE, PI, 1 / PI) if all((entry / u).op == "const" for entry in entries)), None)
        columns.append([entry / unit for entry in entries] if unit else entries)
    if not all(entry.op == "const" for column in columns for entry in column[:-1]):
        raise Unknown("the data are not rational")
    system = [[*map(_number, column[:-1])] for column in (*columns, [ONE] * (len(rows) + 1))]
    targets = [*(column[-1] for column in columns), ONE]
    matrix = fmpq_mat(system)
    try:
        solver = ((matrix.transpose() * matrix).inv() * matrix.transpose()).tolist()
    except ZeroDivisionError:
        return False

    def mix(row: Sequence[fmpq], nodes: Sequence[Node]) -> Node:
        return linear((Fraction(int(x.p), int(x.q)), node) for x, node in zip(row, nodes, strict=True))

    weights = [mix(row, targets) for row in solver]
    exact = all(compare(mix(row, weights), target) == 0 for row, target in zip(system, targets, strict=True))
    return exact and all(sign(weight) >= 0 for weight in weights)


@InHull.rule("corners")
def _corners(prover: Prover, goal: InHull, step: Step) -> Outcome:
    for corner, rows in zip(corners(goal.region), step["rows"], strict=True):
        need(rows and all(type(row) is int and 0 <= row < len(goal.samples) for row in rows))
        need(_is_mixture(corner, [goal.samples.exact(row) for row in rows]))
    return PROVED


@InHull.rule("split")
def _split(prover: Prover, goal: InHull, step: Step) -> Outcome:
    offset = var(goal.region.span(step["input"]).name) - constant(step["at"])
    for side in (LE, GE):
        part = goal.region.given(Fact(offset, side))
        if not is_empty(prover, part) and not (found := prover.answer(InHull(part, goal.samples))).holds:
            return found
    return PROVED


@InHull.rule("plane")
def _plane(prover: Prover, goal: InHull, step: Step) -> Outcome:
    """A plane through a point of the region has all the rows strictly on one side."""
    point, samples = point_in(goal.region, step["point"]), goal.samples
    height = linear((constant(step["normal"][name]).data, var(name) - place) for name, place in point.items())
    ((_, high, _),) = values([height], {name: samples.bounds(name) for name in point})
    need(all(sign(height, samples.exact(row)) < 0 for row in np.flatnonzero(~(high < 0)).tolist()))
    return refuted(point)

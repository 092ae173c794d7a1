"""In one input, cut an expression into analytic pieces, at its switches and at the edges of its domain."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from envelope_cli.exact.constants import Undefined, holds, settle, value_at
from envelope_cli.exact.region import Region, Span, between
from envelope_cli.exact.shapes import on_line
from envelope_cli.expr import structure
from envelope_cli.expr.graph import Node, const, rebuild, replace, transform, walk
from envelope_cli.expr.splines import TABLES
from envelope_cli.expr.term import Fact, Signs
from envelope_cli.kernel.proof.goals import SignChart
from envelope_cli.kernel.proof.prover import Goal, Prover, need
from envelope_cli.kernel.rules.lines.sign_chart import chart, merged
from envelope_cli.records import record

MAX_CELLS = 4096  # of a table that is taken piece by piece


class Piece(NamedTuple):
    span: Span
    formula: Node | None  # analytic and equal to the expression inside the span; None if that is undefined there


class Stretch(NamedTuple):
    """A connected part of a region on a line."""

    low: Node
    high: Node  # the same node as `low` for a single point
    has_low: bool = True
    has_high: bool = True

    def members(self, points: Sequence[Node]) -> Sequence[Node]:
        """Of points that run from end to end, those in the stretch."""
        return points[0 if self.has_low else 1 : None if self.has_high else -1]


@record
class Pieces(Goal[list[Piece]], tag="pieces"):
    """Open intervals, in order, that cover all of the span but their ends."""

    expr: Node
    span: Span


def pieces(prover: Prover, expr: Node, name: str, low: Node, high: Node) -> list[Piece]:
    need(expr.free <= {name}, "one-input")
    return [] if low is high else prover.answer(Pieces(expr, Span(name, low, high)))


@Pieces.rule("cut")
def _cut(prover: Prover, goal: Pieces) -> list[Piece]:
    """A composition of analytic functions is analytic where no guard is 0 and no argument is on an edge of a domain.

    Premises: working from the innermost operations outward, each guard and each domain condition has a sign chart on
    each interval so far. The intervals are cut at its zeros. The guards of an ensemble are its operands less their
    thresholds, and a table is a switch between its halves. There is no `floor`, and no unresolved derivative.
    Conclusion: on each interval, the expression is undefined throughout, or equals the analytic formula that is left
    when each switch is replaced by the branch that it takes there.
    """
    done: list[Piece] = []
    pending: list[tuple[Span, Node, dict[Node, int]]] = [(goal.span, goal.expr, {})]
    while pending:
        span, formula, known = pending.pop()
        try:
            tests, changes = _next_steps(formula, span, known)
        except Undefined:
            done.append(Piece(span, None))
            continue
        if changes:
            pending.append((span, replace(formula, changes), known))
        elif tests:
            roots, gaps = merged([chart(prover, test, *span) for test in tests])
            signs = [known | dict(zip(tests, gap, strict=True)) for gap in gaps]
            spans = (Span(span.name, *ends) for ends in pairwise([span.low, *roots, span.high]))
            pending += list(zip(spans, _branches(formula, tests, signs), signs, strict=True))[::-1]
        else:
            done.append(Piece(span, formula))
    return done


def _branches(formula: Node, tests: list[Node], gaps: list[dict[Node, int]]) -> list[Node]:
    """For each gap, the formula with the switches on these guards resolved. Neighbouring gaps share the work."""
    if len(tests) == 1:
        return [formula] * len(gaps)  # left to `_next_steps`, which never enters a branch
    steady = {test for test in tests if all(gap[test] == gaps[0][test] for gap in gaps)}

    def resolve(node: Node) -> Node:
        test = structure.guard(node) if node.op in structure.SWITCHES else None
        return structure.branch(node, gaps[0][test]) if test in steady else node

    formula = transform(formula, resolve) if steady else formula
    if len(gaps) == 1:
        return [formula]
    rest, middle = [test for test in tests if test not in steady], len(gaps) // 2
    return [*_branches(formula, rest, gaps[:middle]), *_branches(formula, rest, gaps[middle:])]


def _next_steps(formula: Node, span: Span, known: dict[Node, int]) -> tuple[list[Node], dict[Node, Node]]:
    """The analytic expressions whose signs are needed next, and the nodes that the known signs resolve."""
    tests: dict[Node, None] = {}
    changes: dict[Node, Node] = {}
    blocked: set[Node] = set()
    for node in walk(formula, into=lambda node: structure.evaluated(node) if node.free else ()):
        if not node.free:
            plain = value_at(node, {})
            if node.args and structure.has(plain, (*structure.SWITCHES, *TABLES, "floor")):
                plain = settle(node)
            if plain is not node:
                changes[node] = plain
                blocked.add(node)
            continue
        if not blocked.isdisjoint(structure.evaluated(node)):
            blocked.add(node)
            continue
        if node.op == "trees":
            try:
                changes[node] = _reached(node, known)
            except KeyError as missing_sign:
                tests[missing_sign.args[0]] = None
            blocked.add(node)
            continue
        is_table = node.op in TABLES
        need(is_table or node.op not in (*structure.UNGUARDED_JUMPS, "d"), "piecewise-analytic")
        need(not is_table or node.data.cells <= MAX_CELLS, "few-cells")
        domain = structure.domain(node)
        own = [each.fact.expr for each in (*structure.singularities(node), *domain) if not each.guards]
        if missing := [test for test in own if test not in known]:
            tests.update(dict.fromkeys(missing))
        elif node.op in structure.SWITCHES:
            changes[node] = structure.branch(node, known[own[0]])
        elif any(known[each.fact.expr] not in each.fact.signs for each in domain if not each.guards):
            raise Undefined
        elif is_table:
            changes[node] = node.data.as_switch(node.args)
        elif any(known[test] == 0 for test in own):
            # An argument rests on the edge of the domain, so the node is constant, if its exponent is.
            need(node.op != "pow" or not node.args[1].free, "exponent-constant")
            changes[node] = settle(node, {span.name: between(span.low, span.high)})
        else:
            continue
        blocked.add(node)
    return list(tests), changes


def _reached(ensemble: Node, known: dict[Node, int]) -> Node:
    """Its value where each moving operand is known to lie between two thresholds. Else the KeyError has a test."""

    def placed(index: int, operand: Node) -> Node:
        return const(Fraction(ensemble.data.representative(index, lambda place: known[operand - place])))

    return rebuild(ensemble, [placed(index, each) if each.free else each for index, each in enumerate(ensemble.args)])


@record
class SignLine:
    """Any expression's sign between consecutive points; None where it is undefined."""

    expr: Node
    name: str
    points: list[Node]  # from end to end
    signs: list[int | None]
    roots: frozenset[Node]  # the points where it is already known to be 0

    def has(self, signs: Signs, place: Node) -> bool:
        return 0 in signs if place in self.roots else holds(Fact(self.expr, signs), {self.name: place})


def sign_line(prover: Prover, expr: Node, name: str, low: Node, high: Node) -> SignLine:
    points = [low]
    signs: list[int | None] = []
    roots: set[Node] = set()
    for span, formula in pieces(prover, expr, name, low, high):
        found = None if formula is None else chart(prover, formula, *span)
        points += [*(found.roots if found else ()), span.high]
        signs += found.signs if found else [None]
        roots.update(found.roots if found else ())
    return SignLine(expr, name, points, signs, frozenset(roots))


def stretches(prover: Prover, region: Region, name: str) -> list[Stretch]:
    """The parts of a region whose facts mention no other free input."""
    _, low, high = region.span(name)
    if region.empty or not region.facts:
        return [] if region.empty else [Stretch(low, high)]
    need(low is not high, "input-free")
    facts = [on_line(fact, region.span(name)) for fact in region.facts]
    pairs = [(sign_line(prover, fact.expr, name, low, high), fact) for fact in facts]
    cuts, gaps = merged([SignChart(tuple(ln.points[1:-1]), tuple(s in f.signs for s in ln.signs)) for ln, f in pairs])
    points, open_gaps = [low, *cuts, high], [False, *map(all, gaps), False]
    found: list[Stretch] = []
    for place, (before, after) in zip(points, pairwise(open_gaps), strict=True):
        member = all(line.has(fact.signs, place) for line, fact in pairs)
        if before:
            found[-1] = found[-1]._replace(high=place, has_high=member)
        if (member and not before) or (after and not member):
            found.append(Stretch(place, place, member, member))
    return found

"""Narrow the tables of an expression to the cells that a region reaches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from envelope_cli.exact.balls import to_fractions
from envelope_cli.exact.constants import Unknown, compare, sign
from envelope_cli.exact.region import Region, between
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, const, replace, substitute, transform, walk
from envelope_cli.expr.splines import TABLES, Axis, Spline, constant
from envelope_cli.expr.term import GE, GT, LE, LT, NE, Fact
from envelope_cli.kernel.enclosure.natural import natural_extension
from envelope_cli.kernel.proof.goals import Continuity, SignClaim, is_total, require
from envelope_cli.kernel.proof.parameters import item, labelled
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, need
from envelope_cli.kernel.proof.tree import outer_box
from envelope_cli.kernel.rules.boxes.box_signs import holds_on_box, signs_on_box
from envelope_cli.kernel.rules.boxes.cover import REPLAY
from envelope_cli.kernel.rules.smoothness.continuity import is_continuous

FEW_CELLS = 16  # that are cheap to take piece by piece
MAX_HALVINGS = 16


def tables_in(*exprs: Node) -> list[Node]:
    """Innermost first."""
    return [node for node in walk(*exprs) if node.op in TABLES] if any(structure.has(e, TABLES) for e in exprs) else []


def count_cells(expr: Node) -> int:
    return sum(node.data.cells for node in tables_in(expr))


def slopes_of(expr: Node) -> dict[str, Node] | None:
    """The constant slope along each input, if the expression is affine: it is then a sum of such multiples."""
    if any(node.free and node.op not in ("var", "sum", "product") for node in walk(expr)):
        return None
    slopes = {name: derivative(expr, name) for name in expr.free}
    is_polynomial = not any(each.fact.expr.free for each in structure.conditions(expr, structure.domain))
    return slopes if is_polynomial and not any(slope.free for slope in slopes.values()) else None


def _extent(place: Node, region: Region) -> Sequence[Node]:
    """Constants below and above an expression on the region's box, exact if it is affine. Raises Unknown."""
    if (slopes := slopes_of(place)) is not None:
        spans = [(region.span(name), sign(slope)) for name, slope in slopes.items()]
        return [
            substitute(place, {name: high if own * side > 0 else low for (name, low, high), own in spans})
            for side in (-1, 1)
        ]
    names = tuple(span.name for span in region.spans)
    with REPLAY.active():
        found = natural_extension((place,), names, REPLAY)(outer_box(region.spans, REPLAY)).values
        ends = found.low[0, 0], found.high[0, 0]
        need(all(abs(end) < 2.0**1000 for end in ends), "finite-range")
        return [const(to_fractions(end)[side]) for side, end in enumerate(ends)]


def _cells(axis: Axis, place: Node, region: Region) -> tuple[int, int]:
    """The first and the last cell that are needed. At a break where two cells agree, the inner one will do."""
    first, last = (
        axis.cell_of(0, 0 if axis.jumps else inward, lambda other: compare(constant(other), end))  # noqa: B023
        for end, inward in zip(_extent(place, region), (1, -1), strict=True)
    )
    return min(first, last), last


def _without_idle_switches(place: Node, region: Region) -> Node:
    guards = structure.guards(place)[:2]  # those that hold a table's ends
    for guard, signs in zip(guards, signs_on_box(guards, region), strict=True) if guards else ():
        if signs and len(signs) == 1:
            return _without_idle_switches(structure.assuming(place, guard, min(signs)), region)
    return place


def narrowed(expr: Node, region: Region) -> Node:
    """An expression that is equal on the region's box, whose tables have only the cells that their arguments reach.

    So at a face of the box that lies on a break, a table has only the slope of the inner side.
    """
    names = {span.name for span in region.spans}

    def change(node: Node) -> Node:
        if node.op not in TABLES or not node.free <= names or structure.has(node, ["d"]):
            return node
        spline: Spline = node.data
        places = [_without_idle_switches(place, region) for place in node.args]
        for index, place in enumerate(places):
            try:
                spline = spline.window(index, *_cells(spline.axes[index], place, region))
            except Unknown:
                continue
        return spline.at(places)

    return transform(expr, change) if structure.has(expr, TABLES) and not region.empty else expr


def parts_with_roots(expr: Node, name: str, region: Region, halvings: int = 0) -> Iterator[tuple[Node, Region]]:
    """In order: closed parts of a line that hold all its roots, with the expression narrowed to each."""
    if count_cells(expr) <= FEW_CELLS or region.facts or name not in region.free or halvings == MAX_HALVINGS:
        yield expr, region
        return
    _, low, high = region.span(name)
    middle = between(low, high)
    for part in (region.within(name, low, middle), region.within(name, middle, high)):
        if not holds_on_box(Fact(form := narrowed(expr, part), NE), part):
            yield from parts_with_roots(form, name, part, halvings + 1)


def evaluated_tables(expr: Node) -> list[Node]:
    """The tables that are defined wherever the expression is, innermost first."""
    return [node for node in walk(expr, into=structure.evaluated) if node.op in TABLES]


@Continuity.rule("table")
def _continuous_table(prover: Prover, goal: Continuity) -> Outcome:
    """A composition of continuous functions is continuous.

    Premises: the expression is a table whose cells agree where they meet. It is defined, and its arguments are
    continuous.
    Conclusion: it is continuous.
    """
    need(goal.expr.op == "table", "continuous-operation")
    need(is_total(prover, goal.expr, goal.region), "defined")
    need(all(is_continuous(prover, place, goal.region) for place in goal.expr.args), "parts-continuous")
    return PROVED


@SignClaim.rule("halves")
def _halves(prover: Prover, claim: SignClaim, node: str, axis: int) -> Outcome:
    """Proof by cases on the side of a table's middle break along one axis.

    Premises: the node is a table that `e` evaluates, with several cells along that axis. The claim holds where its
    argument is below the break, with the lower half of the table in its place, and likewise above. The break belongs to
    both cases, or if the table jumps there, to the one that gives its value. All tables are narrowed to each case.
    Conclusion: the claim holds.
    """
    table = labelled(evaluated_tables(claim.expr), node)
    own: Axis = item(table.data.axes, axis)
    need(own.cells > 1, "several-cells")
    offset, below, above = table.data.halves(table.args, axis)
    sides = (LE, GE) if not own.jumps else (LE, GT) if own.side < 0 else (LT, GE)
    for half, signs in zip((below, above), sides, strict=True):
        region = claim.region.given(Fact(offset, signs))
        require(prover, narrowed(replace(claim.expr, {table: half}), region), claim.signs, region, "claim-on-half")
    return PROVED

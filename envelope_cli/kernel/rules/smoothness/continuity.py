"""Where formal derivatives can be believed, and the rules for Continuity."""

from collections.abc import Sequence

from envelope_cli.exact.constants import Point
from envelope_cli.exact.region import Region, affine_root
from envelope_cli.expr import structure
from envelope_cli.expr.graph import Node, product, substitute, walk
from envelope_cli.expr.rational_form import vanishes
from envelope_cli.expr.rewrite import factors
from envelope_cli.expr.splines import TABLES
from envelope_cli.expr.structure import JUMPS, UNGUARDED_JUMPS, conditions, has
from envelope_cli.expr.term import EQ, GE, GT, LE, NE, Fact
from envelope_cli.kernel.proof.goals import Continuity, SignClaim, all_hold, is_empty, is_total, require
from envelope_cli.kernel.proof.parameters import Rewriting, as_product, constant, labelled, point_in, span_of
from envelope_cli.kernel.proof.prover import PROVED, Goal, Outcome, Prover, Refused, need, refuted
from envelope_cli.kernel.rules.boxes.cover import MAX_ORDER
from envelope_cli.kernel.rules.lines.piecewise import stretches
from envelope_cli.kernel.rules.lines.shape import Shape
from envelope_cli.kernel.rules.lines.sign_chart import derivatives
from envelope_cli.records import record


def shapes(prover: Prover, expr: Node, name: str, region: Region) -> list[Shape]:
    """The shape on each stretch, for an expression and facts that mention no other free input."""
    expr = substitute(expr, region.fixed)
    need(set(region.used(expr)) <= {name}, "one-input")
    need(is_total(prover, expr, region), "defined")
    return [Shape(prover, expr, name, stretch) for stretch in stretches(prover, region, name)]


def is_analytic(prover: Prover, expr: Node, names: Sequence[str], region: Region) -> bool:
    """Whether an expression that is defined on the region is shown to be analytic in these inputs near each point."""
    needed = conditions(expr, structure.moving(structure.singularities, names))
    return not has(expr, (*UNGUARDED_JUMPS, "d")) and all_hold(prover, needed, region)


@record
class IsolatedZeros(Goal[Outcome], tag="isolated-zeros"):
    """The expression is 0 on no segment of the region along the input."""

    expr: Node
    name: str
    region: Region


@IsolatedZeros.rule("derivative")
def _nonzero_derivative(prover: Prover, goal: IsolatedZeros, order: int) -> Outcome:
    """On a segment of zeros, every derivative would be 0 too, at all but isolated points.

    Premises: the formal derivative of this order is the true one at all but isolated points of each segment. Where it
    is defined and the expression is 0, it is not 0. For order 0, there is no such place.
    Conclusion: the goal holds.
    """
    need(0 <= order <= MAX_ORDER, "order-in-range")
    need(not order or has_thin_edges(prover, goal.expr, goal.name, goal.region, order), "slope-exists")
    zeros = goal.region.given(Fact(goal.expr, EQ)) if order else goal.region
    require(prover, derivatives(goal.expr, goal.name, order)[-1], NE, zeros, "derivative-not-zero")
    return PROVED


def has_thin_edges(prover: Prover, expr: Node, name: str, region: Region, order: int = 1) -> bool:
    """Whether no segment along the input lies on an edge, such as where the argument of a root is 0.

    The formal derivatives up to the order are then the true ones at all but isolated points of each segment. A table's
    breaks do no harm: an argument meets one at isolated points, or else stays on it and has the slope 0.
    """
    for each in conditions(expr, structure.moving(structure.up_to(order, structure.edges), [name])):
        edge, part = each.fact.expr, region.given(*each.guards).opened([name])
        if not (SignClaim.that(edge, NE, part).is_evident() or prover.proves(IsolatedZeros(edge, name, part))):
            return False
    return not has(expr, {*UNGUARDED_JUMPS, "d"}.difference(TABLES))


def is_continuous(prover: Prover, expr: Node, region: Region) -> bool:
    if region.empty or not has(expr, JUMPS):
        return region.empty or is_total(prover, expr, region)
    return prover.proves(Continuity(expr, region))


@Continuity.rule("composed")
def _composed(prover: Prover, goal: Continuity) -> Outcome:
    """A composition of continuous functions is continuous, and every operation but `where` and `floor` is one.

    Premises: the expression is defined, and is not itself an operation that may jump. Its outermost parts that are
    such operations are continuous.
    Conclusion: the expression is continuous.
    """
    expr, region = goal.expr, goal.region
    need(expr.op not in JUMPS and not has(expr, ["d"]), "continuous-operation")
    need(is_total(prover, expr, region), "defined")
    outermost = [node for node in walk(expr, into=lambda n: () if n.op in JUMPS else n.args) if node.op in JUMPS]
    need(all(is_continuous(prover, node, region) for node in outermost), "parts-continuous")
    return PROVED


@Continuity.rule("line")
def _line(prover: Prover, goal: Continuity, input: str) -> Outcome:
    """The definition by limits, in one input.

    Premises: the expression is defined and is cut into analytic pieces, and its one-sided limits at the cuts are known.
    Conclusion: it is continuous if each limit equals the value. Otherwise the first cut where one does not refutes it.
    """
    name = span_of(goal.region, input).name
    for shape in shapes(prover, goal.expr, name, goal.region):
        if shape.jumps:
            return refuted(goal.region.member({name: shape.breaks[shape.jumps[0]]}))
    return PROVED


@Continuity.rule("segment")
def _segment(prover: Prover, goal: Continuity, input: str, point: Point, places: tuple[Node, Node]) -> Outcome:
    """The restriction of a continuous function is continuous.

    Premise: continuity is refuted on the part of the region that lies between the places on the line through the point.
    Conclusion: it is refuted on the region, at the same point.
    """
    name = span_of(goal.region, input).name
    others = {other: value for other, value in point_in(goal.region, point).items() if other != name}
    part = goal.region.at(others).within(name, *map(constant, places))
    found = prover.answer(Continuity(substitute(goal.expr, others), part))
    need(not found.holds, "jump-on-segment")
    return found


@Continuity.rule("constant")
def _constant(prover: Prover, goal: Continuity, value: Node) -> Outcome:
    """Premises: the expression is defined, and equals the value on the region. Conclusion: it is continuous."""
    need(is_total(prover, goal.expr, goal.region), "defined")
    require(prover, goal.expr - constant(value), EQ, goal.region, "value-constant")
    return PROVED


@Continuity.rule("switch")
def _switch(prover: Prover, goal: Continuity, node: str) -> Outcome:
    """The gluing lemma, across the switching surface on which a guard is 0.

    Premises: the guard is continuous. On each side of the surface that the region reaches, the branch taken there is
    continuous up to and on the surface, and equals there the branch taken on the surface, which is defined. If the
    region reaches neither side, the branch on the surface is continuous.
    Conclusion: the expression is continuous.
    """
    expr, region = goal.expr, goal.region
    guard = labelled(structure.guards(expr), node)
    need(is_continuous(prover, guard, region), "guard-continuous")
    surface, on = region.given(Fact(guard, EQ)), structure.assuming(expr, guard, 0)
    sides = [side for side in (-1, 1) if not is_empty(prover, region.given(Fact(guard * side, GT)))]
    need(is_total(prover, on, surface) if sides else is_continuous(prover, on, surface), "value-on-surface")
    for side in sides:
        beside = structure.assuming(expr, guard, side)
        need(is_continuous(prover, beside, region.given(Fact(guard, GE if side > 0 else LE))), "branch-continuous")
        require(prover, beside - on, EQ, surface, "branches-meet")
    return PROVED


@Continuity.rule("removable")
def _removable(prover: Prover, goal: Continuity, node: str, input: str, order: int, rewriting: Rewriting) -> Outcome:
    """L'Hopital's rule across a switching surface, on which the branches beside it are 0/0.

    Premises: the guard is a multiple of `input - r`. Each branch is continuous where it is taken. Each branch beside
    the surface is a quotient N/D, as written or factored exactly, and the guard, N and D are analytic on the surface.
    With `r` for the input, the derivatives of N and D below this order are 0 as algebraic identities, and so also just
    outside the region. That of D of this order is not 0, and that of N over it is the value on the surface.
    Conclusion: the expression is continuous. By Taylor's theorem along the input, N/D is the quotient of those
    derivatives at places between the point and the surface.
    """
    expr, region, name = goal.expr, goal.region, span_of(goal.region, input).name
    guard = labelled(structure.guards(expr), node)
    need(1 <= order <= MAX_ORDER, "order-in-range")
    if not (line := affine_root(guard, name)):
        raise Refused("guard-linear")
    surface, on, place = region.given(Fact(guard, EQ)), structure.assuming(expr, guard, 0), {name: line[0]}
    need(is_continuous(prover, guard, region), "guard-continuous")
    need(is_continuous(prover, on, surface), "value-on-surface")
    for side in (-1, 1):
        beside = structure.assuming(expr, guard, side)
        scale, parts = factors(as_product(beside, rewriting))
        top, bottom = (product((base, power * way) for base, power in parts if power * way > 0) for way in (1, -1))
        tops, bottoms = derivatives(top * scale, name, order), derivatives(bottom, name, order)
        need(all(vanishes(substitute(each, place)) for each in (*tops[:-1], *bottoms[:-1])), "vanishes")
        need(all(is_total(prover, each, surface) for each in (*tops, *bottoms)), "defined")
        need(all(is_analytic(prover, each, sorted(expr.free), surface) for each in (guard, top, bottom)), "analytic")
        require(prover, substitute(bottoms[-1], place), NE, surface, "derivative-not-zero")
        require(prover, substitute(tops[-1] - on * bottoms[-1], place), EQ, surface, "branches-meet")
        need(is_continuous(prover, beside, region.given(Fact(guard * side, GT))), "branch-continuous")
    return PROVED

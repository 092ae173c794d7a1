"""Where formal derivatives can be believed, and the rules for Continuity."""

from collections.abc import Sequence

from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.graph import Node, substitute, walk
from envelope_cli.expr.structure import JUMPS, conditions, has
from envelope_cli.expr.term import EQ, GE, GT, LE, NE, Fact
from envelope_cli.kernel.proof.goals import Continuity, all_hold, is_empty, is_total, require, shows
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, Step, named, need, refuted
from envelope_cli.kernel.rules.piecewise import stretches
from envelope_cli.kernel.rules.shape import Shape
from envelope_cli.kernel.rules.sign_chart import derivatives


def shapes(prover: Prover, expr: Node, name: str, region: Region) -> list[Shape]:
    """The shape on each stretch, for an expression and facts that mention no other free input."""
    expr = substitute(expr, region.fixed)
    need(set(region.used(expr)) <= {name} and is_total(prover, expr, region))
    return [Shape(prover, expr, name, stretch) for stretch in stretches(prover, region, name)]


def is_analytic(prover: Prover, expr: Node, names: Sequence[str], region: Region) -> bool:
    """Whether an expression that is defined on the region is shown to be analytic in these inputs near each point."""
    needed = conditions(expr, structure.moving(structure.seams, names))
    return not has(expr, ("floor", "either", "d")) and all_hold(prover, needed, region)


def has_thin_edges(prover: Prover, expr: Node, name: str, region: Region) -> bool:
    """Whether no segment along the input lies on an edge, such as where the argument of a root is 0.

    The formal derivative is then the true one at all but isolated points of each segment.
    """
    for each in conditions(expr, structure.moving(structure.edges, [name])):
        edge, part = each.fact.expr, region.given(*each.guards).opened([name])
        # On such a segment the edge's derivatives would be 0 too, at all but isolated points.
        if not any(
            shows(prover, test, NE, part.given(Fact(edge, EQ)) if order else part)
            for order, test in enumerate(derivatives(edge, name, 2))
        ):
            return False
    return not has(expr, ("floor", "either", "d"))


def is_continuous(prover: Prover, expr: Node, region: Region) -> bool:
    if region.empty or not has(expr, JUMPS):
        return region.empty or is_total(prover, expr, region)
    return prover.proves(Continuity(expr, region))


@Continuity.rule("composed")
def _composed(prover: Prover, goal: Continuity, step: Step) -> Outcome:
    """Every operation but a jump is continuous on its domain, so it is enough that the outermost jumps are."""
    expr, region = goal.expr, goal.region
    need(expr.op not in JUMPS and not has(expr, ["d"]) and is_total(prover, expr, region))
    outermost = [node for node in walk(expr, into=lambda n: () if n.op in JUMPS else n.args) if node.op in JUMPS]
    need(all(is_continuous(prover, node, region) for node in outermost))
    return PROVED


@Continuity.rule("line")
def _line(prover: Prover, goal: Continuity, step: Step) -> Outcome:
    name = goal.region.span(step["input"]).name
    for shape in shapes(prover, goal.expr, name, goal.region):
        for index in shape.jumps:
            return refuted(goal.region.member({name: shape.breaks[index]}))
    return PROVED


@Continuity.rule("seam")
def _seam(prover: Prover, goal: Continuity, step: Step) -> Outcome:
    """The gluing lemma: the branches are continuous up to a continuous guard's zeros, and agree on them."""
    expr, region = goal.expr, goal.region
    test = named(structure.guards(expr), step)
    need(is_continuous(prover, test, region))
    seam, on_seam = region.given(Fact(test, EQ)), structure.assuming(expr, test, 0)
    sides = [side for side in (-1, 1) if not is_empty(prover, region.given(Fact(test * side, GT)))]
    need(is_total(prover, on_seam, seam) if sides else is_continuous(prover, on_seam, seam))
    for side in sides:
        beside = structure.assuming(expr, test, side)
        need(is_continuous(prover, beside, region.given(Fact(test, GE if side > 0 else LE))))
        require(prover, beside - on_seam, EQ, seam)
    return PROVED

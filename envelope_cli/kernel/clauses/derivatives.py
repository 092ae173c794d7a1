"""Replace `d` and `floor` by what the other rules understand, with the same values on a region."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce

import numpy as np

from envelope_cli.exact.constants import compare
from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ZERO, Node, call, const, product, select, substitute, total, transform, var, walk
from envelope_cli.expr.rewrite import factors
from envelope_cli.expr.term import ANY, EQ, GE, GT, LE, Condition, Fact
from envelope_cli.kernel.enclosure.natural import program
from envelope_cli.kernel.proof.goals import Inhabited, all_hold, is_total, shows
from envelope_cli.kernel.proof.prover import Prover, need
from envelope_cli.kernel.proof.tree import outer_box
from envelope_cli.kernel.rules.box_signs import holds_on_box
from envelope_cli.kernel.rules.continuity import has_thin_edges, is_analytic, is_continuous, shapes
from envelope_cli.kernel.rules.cover import REPLAY
from envelope_cli.kernel.rules.shape import Shape
from envelope_cli.kernel.rules.sign_chart import derivatives

NO_VALUE = ZERO**-1
MAX_STEPS = 4096  # of a floor
MAX_PRUNED_GUARDS, MAX_LIFTED_GUARDS = 12, 3


def _switchboard(place: Node, cuts: Sequence[Node], at_cuts: Sequence[Node], beside: Sequence[Node]) -> Node:
    """A balanced tree of switches: `beside` has the forms before, between and after the cuts."""
    if not cuts:
        return beside[0]
    middle = len(cuts) // 2
    below = _switchboard(place, cuts[:middle], at_cuts[:middle], beside[: middle + 1])
    above = _switchboard(place, cuts[middle + 1 :], at_cuts[middle + 1 :], beside[middle + 1 :])
    return select(place - cuts[middle], below, at_cuts[middle], above)


def without_floors(expr: Node, region: Region) -> Node:
    """A floor with few steps on the region becomes switches. Arb gives the same range on every processor."""

    def change(node: Node) -> Node:
        if node.op != "floor" or structure.has(node, ["d"]):
            return node
        names = tuple(span.name for span in region.spans)
        with REPLAY.active():
            found = program((node,), names, REPLAY)(outer_box(region.spans, REPLAY)).values
            low, high = float(found.low[0, 0]), float(found.high[0, 0])
        if not (high - low <= MAX_STEPS and np.abs([low, high]).max() < 2**52):
            return node
        levels = [const(level) for level in range(int(low), int(high) + 1)]
        return _switchboard(node.args[0], levels[1:], levels[1:], levels)

    return transform(expr, change) if structure.has(expr, ["floor"]) else expr


def _with_plain_powers(expr: Node, region: Region) -> Node:
    """Spell powers so that their derivatives have tight enclosures.

    The root of a product becomes the product of roots: of its positive factors, or of all if none is negative.
    `1/(1 + exp(u))` becomes a sigmoid, which does not overflow.
    """

    def plain(base: Node, power: Fraction) -> Node:
        if power < 0 and base.op == "sum" and base.data == (1, (1,)) and base.args[0].op == "exp":
            return call("sigmoid", -base.args[0].args[0]) ** -power
        scale, parts = factors(base)
        if power.denominator == 1 or len(parts) < 2 or structure.has(base, ["d"]):
            return base**power
        each = [const(scale), *(inner**own for inner, own in parts)]
        signs = GE if all(holds_on_box(Fact(part, GE), region) for part in each) else GT
        safe = [part for part in each if holds_on_box(Fact(part, signs), region)]
        rest = product((part, 1) for part in each if part not in safe)
        return product((part, power) for part in (*safe, rest))

    def change(node: Node) -> Node:
        if node.op != "product" or all(power.denominator == 1 and power > 0 for power in node.data):
            return node
        return product((plain(*pair), 1) for pair in zip(node.args, node.data, strict=True))

    return transform(expr, change) if structure.has(expr, ["product"]) else expr


def resolved(prover: Prover, expr: Node, region: Region, domain: Region, side: int) -> Node:
    """At a kink a derivative is taken from this side, or in several inputs from either.

    Where a derivative does not exist the result is undefined. Raises Unknown if that cannot be told.
    """

    def change(node: Node) -> Node:
        if node.op != "d":
            return node
        body, along, names = node.data
        place = {name: substitute(arg, region.fixed) for name, arg in zip(names, node.args, strict=True)}
        here = all(arg is region.fixed.get(name, var(name)) for name, arg in place.items() if name in domain.free)
        near = region if here and set(along).issubset(region.free) else domain
        body = substitute(body, {name: arg for name, arg in place.items() if name not in along and not arg.free})
        body = resolved(prover, body, near, domain, side)
        return _derivative(prover, body, along, place, region, near, side, here and near is region)

    expr = _with_plain_powers(without_floors(expr, region), region)
    return without_floors(transform(expr, change), region) if structure.has(expr, ["d"]) else expr


def _derivative(
    prover: Prover,
    body: Node,
    along: Sequence[str],
    place: Mapping[str, Node],
    region: Region,
    near: Region,
    side: int,
    in_place: bool,
) -> Node:
    seams = structure.conditions(body, structure.moving(structure.seams, along))
    needed: list[Condition] = [each.at(place) for each in (*structure.conditions(body, structure.domain), *seams)]
    if not structure.has(body, ("floor", "either")) and all_hold(prover, needed, region):
        return substitute(reduce(derivative, along, body), place)
    if len(set(along)) == 1 and set(near.used(body)) <= set(along):
        found = shapes(prover, body, along[0], near)
        return substitute(_on_line(found, along[0], len(along), side), place)
    if len(set(along)) > 1:
        need(is_total(prover, body, near) and is_analytic(prover, body, along[:1], near))
        return _derivative(prover, derivative(body, along[0]), along[1:], place, region, near, side, in_place)
    need(in_place or not near.facts)
    name = along[0]
    need(_has_room(prover, near, name), "the region may leave no room to approach a kink")
    body = transform(_pruned(prover, body, near) if in_place else body, _with_switches_outside)
    # By the mean value theorem, a one-sided derivative of a continuous function is the limit of its derivative.
    *lower, last = derivatives(body, name, len(along) - 1)
    need(all(is_continuous(prover, each, near) for each in (*lower, last)) and has_thin_edges(prover, last, name, near))
    need(has_thin_edges(prover, body, name, near) and (in_place or not any(arg.free for arg in place.values())))
    slope = derivative(last, name, both_sides=True)
    need(is_total(prover, slope, near))
    return substitute(slope, {key: arg for key, arg in place.items() if arg is not var(key)})


def _with_switches_outside(node: Node) -> Node:
    """`max(u, 0)^1.5` as a switch between powers, so that no branch rests on an edge."""
    tests = [test for each in structure.edges(node) for test in structure.guards(each.fact.expr)]
    if not 0 < len(tests) <= MAX_LIFTED_GUARDS:
        return node
    return select(tests[0], *(_with_switches_outside(structure.assuming(node, tests[0], side)) for side in sorted(ANY)))


def _has_room(prover: Prover, region: Region, name: str) -> bool:
    """Whether the region has a segment along the input, and each fact that cuts such segments has two sides."""
    cutting = [fact for fact in region.facts if name in fact.expr.free]
    for expr, signs in cutting:
        steepness = total(derivative(expr, other) ** 2 for other in region.free)
        if signs == EQ or (signs in (GE, LE) and not shows(prover, steepness, GT, region.given(Fact(expr, EQ)))):
            return False
    return not cutting or prover.proves(Inhabited(name, region))


def _pruned(prover: Prover, body: Node, region: Region) -> Node:
    """Without the switches that take one branch on all of the region."""
    tests = structure.guards(body)
    for test in tests if len(tests) <= MAX_PRUNED_GUARDS else ():
        for form, signs in structure.alternatives(body, test).items():
            kink = all(structure.oriented(node.args[0])[0] is not test for node in walk(body) if node.op == "select")
            if signs != ANY and shows(prover, test, signs | {0} if kink else signs, region):
                body = form
                break
    return body


def _on_line(found: Sequence[Shape], name: str, order: int, side: int) -> Node:
    cuts: list[Node] = []
    at_cuts: list[Node] = []
    beside = [NO_VALUE]
    for shape in found:
        for index, cut in enumerate(shape.breaks):
            if cuts and index == 0 and compare(cuts[-1], cut) == 0:
                beside.pop()
            else:
                cuts.append(cut)
                at_cuts.append(_at_break(shape, index, order, side) if index in shape.members() else NO_VALUE)
            beside.append(derivatives(shape.formulas[index], name, order)[-1] if 1 in shape.sides(index) else NO_VALUE)
    return _switchboard(var(name), cuts, at_cuts, beside)


def _at_break(shape: Shape, index: int, order: int, side: int) -> Node:
    sides = shape.sides(index)
    if index in shape.jumps or not sides:
        return NO_VALUE
    for level in range(1, order + 1):
        limits = [found for each in sides if isinstance(found := shape.limit(index, each, level), Node)]
        if len(limits) < len(sides) or (level < order and compare(limits[0], limits[-1])):
            return NO_VALUE
    return limits[0 if side < 0 else -1]

"""Replace `d` and `floor` by what the other rules understand, with the same values on a region.

What `d(e, x)` means at a point:

- It is the one-sided derivative of `e`, from each side on which the *ambient region* approaches the point along `x`.
- The ambient region is the clause's region. It is the domain if the derivative is taken at another place, or if the
  clause's region fixes `x` or has the point as an isolated one.
- At a corner of a region with an interior, which may have no such side, it is the limit from the interior.
- It is undefined where `e` jumps or the slope is infinite, and a higher derivative also where a lower one jumps.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce

import numpy as np

from envelope_cli.exact.constants import Point, compare
from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative, one_sided_limits
from envelope_cli.expr.graph import (
    ZERO,
    Node,
    call,
    const,
    either,
    maximum,
    product,
    select,
    substitute,
    total,
    transform,
    true_derivative,
    var,
    walk,
)
from envelope_cli.expr.rewrite import factors
from envelope_cli.expr.splines import TABLES
from envelope_cli.expr.staircase import piecewise, staircase
from envelope_cli.expr.term import ANY, EQ, GE, GT, NE, Condition, Fact
from envelope_cli.kernel.enclosure.natural import natural_extension
from envelope_cli.kernel.proof.goals import Inhabited, all_hold, is_total, shows
from envelope_cli.kernel.proof.prover import Prover, Refused, need
from envelope_cli.kernel.proof.tree import outer_box
from envelope_cli.kernel.rules.boxes.box_signs import holds_on_box
from envelope_cli.kernel.rules.boxes.cover import REPLAY
from envelope_cli.kernel.rules.lines.piecewise import stretches
from envelope_cli.kernel.rules.lines.shape import Shape
from envelope_cli.kernel.rules.lines.sign_chart import derivatives
from envelope_cli.kernel.rules.smoothness.continuity import has_thin_edges, is_analytic, is_continuous, shapes
from envelope_cli.kernel.rules.tables.table_cells import count_cells, narrowed, tables_in
from envelope_cli.records import record
from envelope_cli.run import run_cache

NO_VALUE = ZERO**-1
MAX_STEPS = 4096  # of a floor
MAX_WRITTEN_CELLS = 48  # of the tables in a derivative
MAX_PRUNED_GUARDS, MAX_LIFTED_GUARDS, MAX_BOUNDARY_GUARDS = 12, 3, 5


def resolved(prover: Prover, expr: Node, region: Region, domain: Region, side: int) -> Node:
    """An expression with no `d`, which equals this one on the region, and is undefined where a derivative is.

    At a kink in one input, a derivative is taken from this side (-1 or 1) if the point has it, else from the other.
    In several inputs `either` nodes stand for both sides. Raises Unknown if no rule applies.
    """

    def change(node: Node) -> Node:
        return _Derivative(prover, node, region, domain, side).resolved() if node.op == "d" else node

    expr = _with_split_powers(without_floors(narrowed(expr, region), region), region)
    return without_floors(narrowed(transform(expr, change), region), region) if structure.has(expr, ["d"]) else expr


@record
class _Derivative:
    """One `d` node on a region, and the three rules that remove it: `_is_smooth`, `_on_line` and `_by_limits`."""

    prover: Prover
    node: Node
    region: Region
    domain: Region
    side: int

    @property
    def place(self) -> dict[str, Node]:
        """Where the derivative is taken, in terms of the region's inputs."""
        args = (substitute(arg, self.region.fixed) for arg in self.node.args)
        return dict(zip(self.node.data[2], args, strict=True))

    def resolved(self) -> Node:
        (written, along, _), region, domain, place = self.node.data, self.region, self.domain, self.place
        constants = {name: arg for name, arg in place.items() if name not in along and not arg.free}
        written = substitute(written, constants)
        unmoved = all(place[name] is region.fixed.get(name, var(name)) for name in domain.free)
        is_local = unmoved and set(along).issubset(region.free)
        if domain.facts:
            domain = domain.at({name: constants[name] for name in domain.free if name in constants})
        ambient = region if is_local else domain
        need(set(along).issubset(ambient.free) or not structure.has(written, TABLES), "room-to-approach")
        body = resolved(self.prover, written, ambient, self.domain, self.side)
        # These were replaced on the ambient region only, which says nothing around isolated points.
        if not (ambient.facts and structure.has(written, ("floor", "d", *TABLES))) and self._is_smooth(body, along):
            return substitute(reduce(derivative, along, body), place)
        if len(set(along)) == 1 and set(ambient.used(body)) <= set(along) and not _is_long(body, along):
            return substitute(self._on_line(written, body, ambient, is_local), place)
        # A larger region has every side that the ambient one has, and `_by_limits` commits to none of them.
        for outer in (ambient, domain, Region(self.domain.spans)):
            if all(has_room(self.prover, outer, name) for name in along):
                body = body if outer is ambient else resolved(self.prover, written, outer, self.domain, self.side)
                found = self._in_several_inputs(body, along, outer)
                # Another place, or another ambient region, has sides of its own.
                return substitute(found if outer is region and is_local else _with_own_choices(found, place), place)
        raise Refused("room-to-approach")

    def _in_several_inputs(self, body: Node, along: Sequence[str], ambient: Region) -> Node:
        """Of a mixed derivative, all but the steps along the last input must be smooth."""
        body = transform(_pruned(self.prover, body, ambient), _with_switches_outside)
        while not self._is_smooth(body, along):
            if len(set(along)) == 1:
                return self._by_limits(body, along, ambient)
            need(is_total(self.prover, body, ambient), "defined")
            need(is_analytic(self.prover, body, along[:1], ambient), "analytic")
            body, along = derivative(body, along[0]), along[1:]
        return reduce(derivative, along, body)

    def _hold_at_place(self, conditions: Sequence[Condition]) -> bool:
        place = self.place
        return all_hold(self.prover, [each.at(place) for each in conditions], self.region)

    def _is_smooth(self, body: Node, along: Sequence[str]) -> bool:
        """Premise: at the place, the body is defined, and on no switching surface or edge that moves with these inputs.

        Conclusion: the formal derivative is the true one. Theorem: the chain rule.
        """
        rough = structure.up_to(len(along), structure.singularities)
        singular = structure.conditions(body, structure.moving(rough, along))
        needed = [*structure.conditions(body, structure.domain), *singular]
        return not structure.has(body, (*structure.UNGUARDED_JUMPS, "d")) and self._hold_at_place(needed)

    def _on_line(self, written: Node, body: Node, ambient: Region, is_local: bool) -> Node:
        """Premises: the body and the ambient region depend on one input, and the body is defined on that region.

        Conclusion: inside each analytic piece the derivative is the formal one, and at each break it is `_at_break`.
        An isolated point of the clause's region counts as a region that fixes the input. One of the domain must be
        smooth.
        """
        along = self.node.data[1]
        name, order = along[0], len(along)

        def at_isolated(point: Node) -> Node:
            node = true_derivative(written, along, [span.name for span in ambient.spans])
            fixed = replace(self, node=node, region=ambient.at({name: point}))
            need(is_local or fixed._is_smooth(written, along), "room-to-approach")
            return fixed.resolved()

        cuts: list[Node] = []
        at_cuts: list[Node] = []
        beside = [NO_VALUE]
        for shape in shapes(self.prover, body, name, ambient):
            for index, cut in enumerate(shape.breaks):
                if cuts and index == 0 and compare(cuts[-1], cut) == 0:
                    beside.pop()  # two stretches that are parted by a missing point
                else:
                    cuts.append(cut)
                    at_cuts.append(_at_break(shape, index, order, self.side) if shape.spans else at_isolated(cut))
                continues = 1 in shape.sides(index)
                beside.append(derivatives(shape.formulas[index], name, order)[-1] if continues else NO_VALUE)
        return piecewise(var(name), cuts, at_cuts, beside)

    def _by_limits(self, body: Node, along: Sequence[str], ambient: Region) -> Node:
        """The derivative of some order along one input, in a region of several.

        Premises: on the ambient region the body is defined and continuous along the input, each lower derivative has
        equal limits from both sides, and no segment lies on an edge. The limits of the last derivative exist.
        Conclusion: those limits are the one-sided derivatives.
        Theorem: the formal derivatives are the true ones at all but isolated points of a segment. By the mean value
        theorem, a continuous function whose derivative has a one-sided limit has that one-sided derivative.
        """
        prover, name = self.prover, along[0]
        lower = derivatives(body, name, len(along) - 1)
        need(all(has_thin_edges(prover, each, name, ambient) for each in (body, lower[-1])), "thin-edges")
        for order, each in enumerate(lower):
            if not is_continuous(prover, each, ambient):
                limits = one_sided_limits(each, name)
                other = _with_own_choices(limits, {}) if order else body
                need(all(is_total(prover, form, ambient) for form in (body, limits)), "limits-exist")
                need(shows(prover, limits - other, EQ, ambient), "continuous")
        slope = derivative(lower[-1], name, both_sides=True)
        need(self._hold_at_place(structure.conditions(slope, structure.domain)), "slope-limits-exist")
        return slope


def _is_long(body: Node, along: Sequence[str]) -> bool:
    """Whether its tables are too long to write out piece by piece, and smooth enough for `_by_limits`."""
    smoothness = (axis.smoothness for table in tables_in(body) for axis in table.data.axes)
    return count_cells(body) > MAX_WRITTEN_CELLS and min(smoothness) >= len(along) - 1


def _at_break(shape: Shape, index: int, order: int, side: int) -> Node:
    """The derivative of this order at a break between analytic pieces, from this side if it has it.

    Premises: the expression is continuous there, and each derivative up to this order has a finite limit from each
    side; below this order, the two limits agree. Otherwise the derivative does not exist.
    Conclusion: it is the limit of the piece's derivative. Theorem: the mean value theorem.
    """
    sides = shape.sides(index)
    if index in shape.jumps or index not in shape.members():
        return NO_VALUE
    for level in range(1, order + 1):
        limits = [found for each in sides if isinstance(found := shape.limit(index, each, level), Node)]
        if len(limits) < len(sides) or (level < order and compare(limits[0], limits[-1])):
            return NO_VALUE
    return limits[0 if side < 0 else -1]


def has_room(prover: Prover, region: Region, name: str) -> bool:
    """Whether each point of the region is shown to be a limit of segments in it that are parallel to the input.

    Premises: the region has such a segment, and its facts are continuous around it. Those that allow 0 are all affine,
    or else each is 0 only alone, and there it is smooth and is made strict by a move along some input inside the box.
    Theorem: strict facts change nothing near a point. A convex set holds the hull of the point and the segment.
    Under the Mangasarian-Fromovitz condition, a region is the closure of its interior.
    """
    if region == region.ignoring(name):
        return name in region.free
    edges = [each for fact in region.facts for each in structure.conditions(fact.expr, structure.edges)]
    if any(structure.has(fact.expr, structure.JUMPS) for fact in region.facts) or not all_hold(prover, edges, region):
        return False
    closed = [fact for fact in region.facts if 0 in fact.signs and fact.signs != ANY]
    affine = not any(derivative(fact.expr, other).free for fact in closed for other in region.free)
    for expr, signs in () if affine else closed:
        boundary = region.given(Fact(expr, EQ))
        slopes = [(derivative(expr if 1 in signs else -expr, span.name), span) for span in region.spans]
        gain = total(maximum(slope * (high - var(key)), slope * (low - var(key))) for slope, (key, low, high) in slopes)
        alone = all(shows(prover, other.expr, NE, boundary) for other in closed if other.expr is not expr)
        is_small = len(structure.guards(expr)) <= MAX_BOUNDARY_GUARDS  # a network's boundary has kinks all over
        smooth = alone and is_small and signs != EQ and is_analytic(prover, expr, region.free, boundary)
        if not (smooth and shows(prover, gain, GT, boundary)):
            return False
    return prover.proves(Inhabited(name, region))


def has_isolated_point(prover: Prover, line: Region, name: str) -> bool:
    """For a region in which no other input is free."""
    return name not in line.free or any(each.low is each.high for each in stretches(prover, line, name))


def _with_own_choices(expr: Node, place: Point) -> Node:
    """A copy whose `either` nodes choose independently of the original's, and of those for other places."""

    def change(node: Node) -> Node:
        return either(node.args, ("copy", node.digest, *place.values())) if node.op == "either" else node

    return transform(expr, change) if structure.has(expr, ["either"]) else expr


def _pruned(prover: Prover, body: Node, region: Region) -> Node:
    """An expression that is equal on the region, without the switches that take one branch on all of it."""
    guards = structure.guards(body)
    for guard in guards if len(guards) <= MAX_PRUNED_GUARDS else ():
        for form, signs in structure.alternatives(body, guard).items():
            # Unlike those of `select`, the branches of `abs` and `max` agree where the guard is 0.
            kink = all(structure.oriented(node.args[0])[0] is not guard for node in walk(body) if node.op == "select")
            if signs != ANY and shows(prover, guard, signs | {0} if kink else signs, region):
                body = form
                break
    return body


def _with_switches_outside(node: Node) -> Node:
    """`max(u, 0)^1.5` as a switch between powers, so that no branch rests on an edge."""
    guards = [guard for each in structure.edges(node) for guard in structure.guards(each.fact.expr)]
    if not 0 < len(guards) <= MAX_LIFTED_GUARDS:
        return node
    branches = (structure.assuming(node, guards[0], sign) for sign in sorted(ANY))
    return select(guards[0], *map(_with_switches_outside, branches))


def without_floors(expr: Node, region: Region) -> Node:
    """An expression that is equal on the region, in which each floor with few steps has become switches.

    The steps come from an enclosure in Arb, which is the same on every processor.
    """

    def change(node: Node) -> Node:
        if node.op != "floor" or structure.has(node, ["d"]):
            return node
        names = tuple(span.name for span in region.spans)
        with REPLAY.active():
            found = natural_extension((node,), names, REPLAY)(outer_box(region.spans, REPLAY)).values
            low, high = float(found.low[0, 0]), float(found.high[0, 0])
        if not (high - low <= MAX_STEPS and np.abs([low, high]).max() < 2**52):
            return node
        return staircase(node.args[0], int(low), int(high))

    return transform(expr, change) if structure.has(expr, ["floor"]) else expr


@run_cache(256)
def _with_split_powers(expr: Node, region: Region) -> Node:
    """An expression that is equal on the region, with powers whose derivatives have tight enclosures.

    The root of a product becomes the product of roots: of its positive factors, or of all if none is negative.
    `1/(1 + exp(u))` and `exp(u)/(1 + exp(u))` become sigmoids, which do not overflow.
    """

    def split(base: Node, power: Fraction, beside: tuple[Node, ...]) -> Node:
        if power < 0 and base.op == "sum" and base.data == (1, (1,)) and (growth := base.args[0]).op == "exp":
            rate = growth.args[0]
            return (call("sigmoid", rate) / growth if growth in beside else call("sigmoid", -rate)) ** -power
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
        return product((split(*pair, node.args), 1) for pair in zip(node.args, node.data, strict=True))

    return transform(expr, change) if structure.has(expr, ["product"]) else expr

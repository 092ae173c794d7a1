"""Strategies for continuity, order and convexity."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice, product

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.constants import Point, Unknown, bounds, compare
from envelope_cli.exact.digits import short_between
from envelope_cli.exact.region import affine_root, between
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, const
from envelope_cli.expr.term import GE, GT
from envelope_cli.kernel.proof.goals import Continuity, Convexity, Monotonicity, SignClaim
from envelope_cli.kernel.proof.parameters import label
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.lines.shape import Shape
from envelope_cli.kernel.rules.lines.sign_chart import derivatives
from envelope_cli.kernel.rules.monotonicity.composition import moving_terms
from envelope_cli.kernel.rules.monotonicity.monotone import concave_breaks, falling_breaks, is_above_chord
from envelope_cli.kernel.rules.smoothness.continuity import IsolatedZeros, shapes
from envelope_cli.search.engine import Search, strategy
from envelope_cli.search.numeric.sampling import Sampler, estimator, typical_size
from envelope_cli.search.strategies import ensembles
from envelope_cli.search.strategies.algebraic import MAX_GUARDS
from envelope_cli.search.strategies.witnesses import lines_through, off_odd_ends

LINES, GRID = 24, 41
FEW_GUARDS = 3
NEARER = 600  # how often a witness may move closer to a jump or kink


def _jump_guards(expr: Node) -> list[Node]:
    """The guard to split at: of a jump, and with no jump inside it if possible."""
    tests = structure.guards(expr, ["select"])
    return tests[:1] if len(tests) <= MAX_GUARDS else []


@strategy(Continuity)
def _continuity(search: Search, goal: Continuity) -> Iterator[Step]:
    names = goal.region.used(goal.expr)
    if all(each.rule != "segment" for each in search.attempts):
        yield from ensembles.for_continuity(search, goal)
    if len(names) == 1:
        yield {"rule": "line", "input": names[0]}
    yield {"rule": "composed"}
    for test in _jump_guards(goal.expr):
        yield from _removable(goal, test)
        yield {"rule": "switch", "node": label(test)}


def _removable(goal: Continuity, guard: Node) -> Iterator[Step]:
    """For a switch that gives its surface a value of its own."""
    beside = structure.assuming(goal.expr, guard, 1)
    if beside is structure.assuming(goal.expr, guard, 0) or beside is not structure.assuming(goal.expr, guard, -1):
        return
    for name in [name for name in sorted(guard.free) if affine_root(guard, name)][:1]:
        for rewriting, order in product((None, "plain"), (1, 2, 3, 4)):
            yield {"rule": "removable", "node": label(guard), "input": name, "order": order, "rewriting": rewriting}


@strategy(IsolatedZeros)
def _isolated_zeros(search: Search, goal: IsolatedZeros) -> Iterator[Step]:
    yield from ({"rule": "derivative", "order": order} for order in range(3))


def _approaches(shape: Shape, index: int) -> Iterator[list[Node]]:
    """A break among its neighbours: two places on each side that it has, ever closer."""
    place, sides = shape.breaks[index], shape.sides(index)
    far = {side: between(*(shape.breaks[each] for each in sorted([index, index + side]))) for side in sides}
    near = dict(far)
    for _ in range(NEARER):
        for side in sides:
            towards = place + (near[side] - place) * Fraction(1, 5)
            near[side] = between(place, towards) if side > 0 else between(towards, place)
        yield [*([far[-1], near[-1]] if -1 in near else []), place, *([near[1], far[1]] if 1 in near else [])]


class Breaches:
    """Looks for two points out of order, or three that bend the wrong way, on lines along one input."""

    def __init__(self, search: Search, goal: Monotonicity | Convexity) -> None:
        self.goal, self.count = goal, 2 if isinstance(goal, Monotonicity) else 3
        self.strict = isinstance(goal, Monotonicity) and goal.strict
        region = goal.region
        names = [name for name in region.free if name in (goal.name, *region.used(goal.expr))]
        self.sampler, self.axis = Sampler(region, names), names.index(goal.name)
        search.work += 100 * estimator(goal.expr).size

    def on_lines(self, through: Floats) -> Iterator[Step]:
        sampler = self.sampler
        grid = lines_through(sampler, through, self.axis, GRID)
        values = np.where(sampler.feasible(grid), sampler.values([self.goal.expr], grid)[0], np.nan)
        best, where = -np.inf, (0, 0, 0)
        for stride in (each for each in (1, 2, 4, 7, 13, 20, 40) if each * (self.count - 1) < GRID):
            first, last = values[:, : -stride * (self.count - 1)], values[:, stride * (self.count - 1) :]
            gain = first - last if self.count == 2 else 2 * values[:, stride:-stride] - first - last
            gaps = np.cumsum(np.isnan(values), axis=1)
            joined = gaps[:, : first.shape[1]] == gaps[:, stride * (self.count - 1) :]
            gain = np.where(joined & ~np.isnan(gain), gain, -np.inf)
            if gain.size and gain.max() > best:
                line, start = divmod(int(gain.argmax()), gain.shape[1])
                best, where = gain.max(), (line, start, stride)
        if best > 1e-12 * typical_size(values) or (self.strict and best >= 0):
            line, start, stride = where
            options = [sampler.roundings(grid[:, line, start + k * stride]) for k in range(self.count)]
            for digits in (1, 3, -1):
                points: list[Point] = [each[min(digits, len(each) - 1)] for each in options]
                typed = [off_odd_ends(self.goal.region, point) for point in points]
                for each in [typed] if typed == points else [typed, points]:
                    yield self._step(each[0], [point[self.goal.name] for point in each])

    def around(self, point: Point) -> Iterator[Step]:
        """Ever closer around a point where the slope, or the bend, has the wrong sign."""
        name, low, high = self.goal.region.span(self.goal.name)
        first, last, middle = bounds(low)[1], bounds(high)[0], bounds(point[name], 400)[0]
        for digits in (2, 3, 4, 5, 7, 9, 12, 16, 22, 32, 48, 80):
            step = (last - first) / 10**digits
            for shift in (Fraction(1, 2), 0, 1) if self.goal.region.facts else (Fraction(1, 2),):
                start = min(max(first, middle - step * shift * (self.count - 1)), last - step * (self.count - 1))
                spots = [start + k * step for k in range(self.count)]
                places = [short_between(max(first, x - step / 8), min(last, x + step / 8)) for x in spots]
                yield self._step(point, list(map(const, places)))

    def _step(self, point: Point, places: list[Node]) -> Step:
        others = {name: value for name, value in point.items() if name != self.goal.name}
        return {"rule": "pair" if self.count == 2 else "triple", "point": others, "places": places}

    def by_chart(self, search: Search) -> Iterator[Step]:
        """In one input: the whole line, and failing that a witness near a break that goes the wrong way."""
        yield {"rule": "line"}
        goal = self.goal
        try:
            for shape in shapes(search, goal.expr, goal.name, goal.region):
                faults = falling_breaks(shape) if self.count == 2 else concave_breaks(shape)
                for index in faults[:1]:
                    yield from islice(self._near(shape, index), 1)
        except Unknown:
            return

    def _near(self, shape: Shape, index: int) -> Iterator[Step]:
        for around in _approaches(shape, index):
            for start in range(len(around) - self.count + 1):
                places = around[start : start + self.count]
                values = [shape.value(place) for place in places]
                if compare(*values) > 0 if self.count == 2 else is_above_chord(places, values):
                    yield self._step({}, places)

    def by_sampling(self) -> Iterator[Step]:
        points = self.sampler.points
        if points.shape[1]:
            chosen = sorted(set(np.linspace(0, points.shape[1] - 1, LINES).astype(int).tolist()))
            first = points[:, : 1 + min(LINES, 2 ** points.shape[0])]
            yield from self.on_lines(
                np.concatenate([first, points[:, chosen]], axis=1) if points.shape[0] > 1 else points[:, :1]
            )

    def by_claim(self, search: Search, test: Node) -> Iterator[Step]:
        """From a counterexample to the sign of a derivative."""
        claim = SignClaim.that(test, GE, self.goal.region)
        found = None if claim.is_evident() else search.ask(claim)
        if found and not found.holds:
            yield from self.on_lines(self.sampler.floats([dict(found.points[0])]))
            yield from self.around(found.points[0])
        elif (
            found
            and self.strict
            and (flat := search.ask(SignClaim.that(test, GT, self.goal.region)))
            and not flat.holds
        ):
            yield from self.on_lines(self.sampler.floats([dict(flat.points[0])]))
            yield from self.around(flat.points[0])


def _chains(goal: Monotonicity | Convexity) -> Iterator[Step]:
    if len(moving_terms(goal.expr, goal.name)) == 1:
        yield from ({"rule": "chain", "sign": side} for side in (1, -1))


@strategy(Monotonicity)
def _order(search: Search, goal: Monotonicity) -> Iterator[Step]:
    expr, name, region = goal.expr, goal.name, goal.region
    yield {"rule": "level"}
    if name not in region.free:
        return
    breaches, one_input = Breaches(search, goal), set(region.used(expr)) <= {name}
    yield from breaches.by_sampling()
    if not (yield from ensembles.for_order(search, goal)):
        return
    if one_input and structure.has(expr, structure.JUMPS):
        yield from breaches.by_chart(search)
    if structure.has(expr, ["floor"]):
        yield {"rule": "terms"}
    if structure.has(expr, ["floor"]) or (structure.conditions(expr, structure.edges) and not one_input):
        yield from _chains(goal)
    if not goal.strict or not one_input:
        yield from breaches.by_claim(search, derivative(expr, name))
    if goal.strict:
        yield {"rule": "slope", "positive": True}
        yield {"rule": "slope", "positive": True, "open": True}
    if not goal.strict or not one_input:
        yield {"rule": "slope"}
    if one_input:
        if not structure.has(expr, structure.JUMPS):  # else it has been tried
            yield {"rule": "line"}
        return
    guards = structure.guards(expr)
    tests = _jump_guards(expr) or (guards[:1] if len(guards) <= MAX_GUARDS else [])
    switches = ({"rule": "switch", "node": label(test), "direction": way} for test in tests for way in (1, -1))
    if goal.strict and len(guards) <= FEW_GUARDS:  # each branch is analytic, and so easier to show strict
        yield from switches
    for order in (2, 3, 5) if goal.strict else ():
        yield {"rule": "slope", "order": order}
    if structure.has(expr, structure.JUMPS):
        yield {"rule": "terms"}
    yield from switches


@strategy(Convexity)
def _convexity(search: Search, goal: Convexity) -> Iterator[Step]:
    expr, name, region = goal.expr, goal.name, goal.region
    if name in region.free:
        breaches = Breaches(search, goal)
        yield from breaches.by_sampling()
        if set(region.used(expr)) <= {name}:
            yield from breaches.by_chart(search)
        if structure.conditions(expr, structure.singularities):
            yield from _chains(goal)
        yield from breaches.by_claim(search, derivatives(expr, name, 2)[-1])
    if structure.has(expr, ("abs", "max")) and len(moving_terms(expr, name)) > 1:
        yield {"rule": "terms"}
    yield {"rule": "slope"}
    yield {"rule": "terms"}

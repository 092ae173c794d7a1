"""Clauses about a term's shape: continuity, jumps, direction and curvature. `expr` is the term in plain form."""

from collections.abc import Sequence

from envelope_cli.exact.constants import Point, Unknown, compare, value_at
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import ZERO, Node
from envelope_cli.expr.structure import JUMPS, has
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.findings import Amount, Finding
from envelope_cli.kernel.clauses.moving_jumps import moving_jumps
from envelope_cli.kernel.clauses.tolerances import small_falls, small_steps, step_sizes
from envelope_cli.kernel.proof.goals import Continuity, Convexity, Monotonicity, is_total
from envelope_cli.kernel.proof.prover import PROVED, Prover, need
from envelope_cli.kernel.rules.lines.shape import Shape
from envelope_cli.kernel.rules.smoothness.continuity import shapes
from envelope_cli.kernel.rules.smoothness.steps import Steps
from envelope_cli.spec.envelope import Continuous, Convex, Count, Jumps, Monotone, Oscillation


def continuous(
    prover: Prover, context: ProofContext, region: Region, kind: Continuous | Count | Oscillation, expr: Node
) -> Finding:
    """A composition of continuous operations is continuous where it is defined. Any other needs the goal Continuity."""
    if isinstance(kind, Continuous) and kind.tolerance and (kind.slope[1] or has(expr, JUMPS)):
        return small_steps(prover, context, region, kind, expr)
    if not has(expr, JUMPS):
        need(is_total(prover, expr, region), "defined")
        return context.proved("continuous", of=kind.of.text)
    if set(region.used(expr)).isdisjoint(context.parameters):
        found = prover.answer(Continuity(expr, region))
    elif prover.proves(Continuity(expr, region)):
        found = PROVED
    else:  # a step from one value of a parameter to the next does not count
        found = prover.answer(Steps(expr, ZERO, region, context.parameters))
    if not found.holds:
        sizes = step_sizes(prover, region, expr, found.points[0], kind.of.unit) if isinstance(kind, Continuous) else {}
        raise context.refutation("discontinuous", found.points, of=kind.of.text, **sizes)
    return context.proved("pieces_meet", of=kind.of.text)


def jumps(prover: Prover, context: ProofContext, region: Region, kind: Jumps, expr: Node) -> Finding:
    """Proved if the jumps on the line match the listed places one to one, and each has an allowed size."""
    if not set(region.used(expr)).isdisjoint(context.parameters):
        return moving_jumps(prover, context, region, kind, expr)
    name, of = kind.along, kind.of.text
    found = [(shape, index) for shape in shapes(prover, expr, name, region) for index in shape.jumps]
    places = [shape.breaks[index] for shape, index in found]
    points = [region.member({name: place}) for place in places]
    matches = [[i for i, x in enumerate(places) if compare(low, x) <= 0 <= compare(high, x)] for low, high in kind.at]
    if extra := [point for i, point in enumerate(points) if not any(i in match for match in matches)]:
        raise context.refutation("unlisted_jump", extra, of=of)
    for (low, high), match in zip(kind.at, matches, strict=True):
        listed_twice = bool(match) and matches.count(match) > 1
        if len(match) == 1 and not listed_twice:
            continue
        witness = [points[i] for i in match]
        if not match and low is high:
            witness = [{**region.fixed, name: low}]
        cause = "jump_listed_twice" if listed_twice else "wrong_jump_count"
        start, end = (Amount(place, context.units[name]) for place in (low, high))
        raise context.refutation(cause, witness, of=of, along=name, jumps=len(match), start=start, end=end)
    if kind.size:
        least, most = (Amount(end, kind.of.unit) for end in kind.size)
        for (shape, index), point in zip(found, points, strict=True):
            size = _jump_size(shape, index)
            if size is None:
                raise context.refutation("infinite_jump", [point], of=of, least=least, most=most)
            if compare(kind.size[0], size) > 0 or compare(size, kind.size[1]) > 0:
                amount = Amount(size, kind.of.unit)
                raise context.refutation("wrong_jump_size", [point], of=of, size=amount, least=least, most=most)
    return context.proved("jumps_as_listed", points, of=of, jumps=len(points))


def _jump_size(shape: Shape, index: int) -> Node | None:
    """At an end of the stretch, the value stands for the missing limit. None if a limit is infinite."""
    left, right = (
        shape.limit(index, side) if side in shape.sides(index) else shape.value(shape.breaks[index]) for side in (-1, 1)
    )
    return right - left if isinstance(left, Node) and isinstance(right, Node) else None


def monotone(prover: Prover, context: ProofContext, region: Region, kind: Monotone, expr: Node) -> Finding:
    """A term decreases exactly if its negative increases. The witness is two points on a segment, in order."""
    if kind.tolerance:
        return small_falls(prover, context, region, kind, expr)
    found = prover.answer(Monotonicity(expr * kind.direction, kind.along, kind.strict, region))
    of, direction = kind.of.text, "increasing" if kind.direction > 0 else "decreasing"
    if found.holds:
        cause = "strictly_monotone" if kind.strict else "monotone"
        return context.proved(cause, of=of, along=kind.along, direction=direction)
    first, last = _amounts(expr, found.points, kind.of.unit)
    is_level = first.node is not None and last.node is not None and compare(first.node, last.node) == 0
    cause = "stays_level" if is_level else "wrong_direction"
    raise context.refutation(cause, found.points, of=of, direction=direction, first=first, last=last)


def convex(prover: Prover, context: ProofContext, region: Region, kind: Convex, expr: Node) -> Finding:
    """A term is concave exactly if its negative is convex. The witness is three points on a segment, in order."""
    found = prover.answer(Convexity(expr * kind.direction, kind.along, region))
    of, direction = kind.of.text, "convex" if kind.direction > 0 else "concave"
    if found.holds:
        return context.proved("curvature_holds", of=of, along=kind.along, direction=direction)
    first, middle, last = _amounts(expr, found.points, kind.of.unit)
    raise context.refutation(
        "wrong_curvature", found.points, of=of, direction=direction, first=first, middle=middle, last=last
    )


def _amounts(expr: Node, points: Sequence[Point], unit: str) -> list[Amount]:
    try:
        return [Amount(value_at(expr, point), unit) for point in points]
    except Unknown:
        return [Amount(None, unit) for _ in points]

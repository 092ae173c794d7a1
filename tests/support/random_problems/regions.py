"""Conditions, polygons, hulls and neighbourhoods, with their truths worked out in whole numbers and fractions.

The oracle reads each region as a formula in comparisons that is 1 inside it, built in another way than the kernel's.
"""

import math
import operator
from fractions import Fraction
from functools import reduce
from itertools import combinations, pairwise, product

import numpy as np

from tests.support.random_problems.problems import Claim, Problem, spelt

WIDE = (Fraction(-6), Fraction(6))
HAIR = Fraction(1, 10**9)
TESTS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, ">=": operator.ge, ">": operator.gt}


def _every(texts):
    return reduce(lambda a, b: f"min({a}, {b})", texts)


def _some(texts):
    return reduce(lambda a, b: f"max({a}, {b})", texts)


def _linear(weights):
    return " + ".join(f"{spelt(int(weight))}*{name}" for weight, name in zip(weights, "xyz", strict=False))


def _covered(model, stated, indicator, truth, **others):
    """`holds: stated`. For the oracle it is a bound, which the model passes just where the indicator is 1."""
    return Claim("bound", truth, relation=">", level=f"{model} + 1 - 2*{indicator}", stated=stated, **others)


def _bounds(rng, vertices, indicator):
    """A convex model, and bounds on it over the region `shape`, which has its greatest value at one of the vertices."""
    weights, bend = [rng.choice([-3, -2, -1, 1, 2, 3]) for _ in vertices[0]], rng.choice([0, 0, 1])
    model = _linear(weights) + " + x**2 + y**2" * bend
    top = max(sum(map(operator.mul, weights, each)) + bend * (each[0] ** 2 + each[1] ** 2) for each in vertices)
    cases = [("<=", Fraction(1, 20), True), ("<=", -Fraction(1, 20), False), ("<", 0, False), ("<=", -HAIR, False)]
    region = {"where": f"{indicator} > 0", "condition": "shape"}
    return model, [
        Claim("bound", truth, relation=relation, level=spelt(top + excess), tie=abs(excess) <= HAIR, **region)
        for relation, excess, truth in [*cases, *[("<=", 0, True)] * (not bend)]
    ]


def _small_box(rng, width):
    starts = [Fraction(rng.randint(-6, 4), 2) for _ in range(width)]
    return {name: (start, start + Fraction(rng.randint(1, 3), 2)) for name, start in zip("xyz", starts, strict=False)}


def _condition(rng, depth):
    """Its text, its indicator, and its truth at a point. Its lines cut the plane into halves of unit squares."""
    if not depth:
        side, relation, limit = rng.choice(["x", "y", "x - y"]), rng.choice(list(TESTS)), rng.randint(-1, 1)
        weights, text = {"x": (1, 0), "y": (0, 1), "x - y": (1, -1)}[side], f"{side} {relation} {limit}"
        return text, f"({text})", lambda x, y: TESTS[relation](weights[0] * x + weights[1] * y, limit)
    word = rng.choice(["and", "or", "or", "not"])
    (a, first, one), (b, second, other) = (_condition(rng, rng.randrange(depth)) for _ in range(2))
    if word == "not":
        return f"not ({a})", f"(1 - {first})", lambda x, y: not one(x, y)
    join, pick = (_every, min) if word == "and" else (_some, max)
    return f"({a}) {word} ({b})", join([first, second]), lambda x, y: pick(one(x, y), other(x, y))


def conditions(rng):
    grid, claims = list(product([Fraction(k, 4) for k in range(-8, 9)], repeat=2)), []
    while len(claims) < 6:
        (cut, inside, is_inside), (text, indicator, is_true) = _condition(rng, 2), _condition(rng, 3)
        if points := [each for each in grid if is_inside(*each)]:
            truth = all(is_true(*each) for each in points)
            if truth or len(claims) % 2:
                claims.append(_covered("x", text, indicator, truth, where=f"{inside} > 0", condition=cut, tie=True))
    return Problem("x", dict.fromkeys("xy", (Fraction(-2), Fraction(2))), claims)


def polygons(rng):
    """Star-shaped about the origin, so a fan of triangles."""
    ways = {(a // math.gcd(a, b), b // math.gcd(a, b)) for a, b in product(range(-2, 3), repeat=2) if a or b}
    kept = [way for way in sorted(ways) if 0 in way or rng.random() < 0.4]
    ways = sorted(kept, key=lambda way: math.atan2(way[1], way[0]))
    vertices = [(a * size, b * size) for a, b in ways for size in [rng.randint(1, 5 // max(abs(a), abs(b)))]]

    def left_of(a, b):
        return f"({_linear((a[1] - b[1], b[0] - a[0]))} >= {spelt(a[1] * b[0] - a[0] * b[1])})"

    fan = [[(0, 0), a, b, (0, 0)] for a, b in pairwise([*vertices, vertices[0]])]
    indicator = _some(_every(left_of(*edge) for edge in pairwise(triangle)) for triangle in fan)
    model, claims = _bounds(rng, vertices, indicator)
    claims += [_covered(model, "shape", indicator, None, over=_small_box(rng, 2), tie=True) for _ in range(2)]
    sides = [left_of(*edge) for edge in pairwise(rng.choice(fan))]
    triangle = {"where": f"{_every(sides)} > 0", "condition": " and ".join(sides)}
    claims.append(_covered(model, "shape", indicator, True, tie=True, **triangle))
    listed = vertices[:: rng.choice([1, -1])]
    return Problem(model, dict.fromkeys("xy", WIDE), claims, shape={"polygon": listed})


def hulls(rng):
    """In three inputs, where a plane through three rows is a facet if no row is beyond it."""
    rows = [(4, 0, -3), (-3, 4, -3), (-3, -4, -3), (0, 0, 4)]
    rows += [tuple(rng.randint(-4, 4) for _ in range(3)) for _ in range(rng.randint(0, 6))]
    points, facets = np.array(rows), set()
    for a, b, c in combinations(points, 3):
        for normal in np.outer([1, -1], np.cross(b - a, c - a)):
            if normal.any() and (points @ normal).max() == a @ normal:
                facets.add((tuple(normal.tolist()), int(a @ normal)))
    indicator = _every(f"({_linear(normal)} <= {spelt(height)})" for normal, height in sorted(facets))
    model, claims = _bounds(rng, rows, indicator)
    for box in (_small_box(rng, 3) for _ in range(3)):
        corners = list(product(*box.values()))
        truth = all(sum(map(operator.mul, normal, each)) <= height for normal, height in facets for each in corners)
        claims.append(_covered(model, "shape", indicator, truth, over=box))
    return Problem(model, dict.fromkeys("xyz", WIDE), claims, rows=rows, shape={"hull": "data"})


def neighbourhoods(rng):
    """The boxes' ends are multiples of a half, so the middles of the cells between those decide coverage."""
    rows = [(rng.randint(-3, 3), rng.randint(-3, 3)) for _ in range(rng.choice([4, 14, 30]))]
    radii = [Fraction(rng.randint(1, 3), 2) for _ in range(2)]
    indicator = _some(
        _every(
            f"(abs({name} - {spelt(at)}) <= {spelt(radius)})" for name, at, radius in zip("xy", row, radii, strict=True)
        )
        for row in rows
    )
    vertices = [(x + a * radii[0], y + b * radii[1]) for x, y in rows for a, b in product((-1, 1), repeat=2)]
    model, claims = _bounds(rng, vertices, indicator)
    for box in (_small_box(rng, 2) for _ in range(3)):
        middles = product(
            *([low + Fraction(2 * k + 1, 4) for k in range(int(2 * (high - low)))] for low, high in box.values())
        )
        truth = all(any(abs(x - a) <= radii[0] and abs(y - b) <= radii[1] for a, b in rows) for x, y in middles)
        claims.append(_covered(model, "shape", indicator, truth, over=box))
    return Problem(model, dict.fromkeys("xy", WIDE), claims, rows=rows, shape={"near": "data", "within": radii})

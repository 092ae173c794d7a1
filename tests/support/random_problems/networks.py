"""Piecewise linear networks in two inputs. The oracle cuts the square exactly into polygons on which one is linear.

The weights are halves, so kinks often meet each other, the faces and the places where a search halves its boxes.
"""

from fractions import Fraction
from itertools import pairwise

from tests.support.mp_oracle import RELATIONS
from tests.support.random_problems.problems import Claim, Problem, spelt

ONE, LEAK = Fraction(1), Fraction(1, 8)
SQUARE = dict.fromkeys("xy", (-ONE, ONE))
# The text, the kinks, and the slope and offset of each piece.
RAMPS = [(text, [0], [(0, 0), (1, 0)]) for text in ("max(U, 0)", "max(0, U)", "relu(U)")]
OTHERS = [
    ("min(U, 0)", [0], [(1, 0), (0, 0)]),
    ("where(U >= 0, U, 0)", [0], [(0, 0), (1, 0)]),
    ("max(U, U/8)", [0], [(LEAK, 0), (1, 0)]),
    ("where(U > 0, U, U/8)", [0], [(LEAK, 0), (1, 0)]),
    ("(U/8 + 7*relu(U)/8)", [0], [(LEAK, 0), (1, 0)]),
    ("(relu(U) - relu(-U)/8)", [0], [(LEAK, 0), (1, 0)]),
    ("abs(U)", [0], [(-1, 0), (1, 0)]),
    ("min(max(U, 0), 1)", [0, 1], [(0, 0), (1, 0), (0, 1)]),
    ("(relu(U) - relu(U - 1))", [0, 1], [(0, 0), (1, 0), (0, 1)]),
]


def _at(plane, point):
    return plane[0] * point[0] + plane[1] * point[1] + plane[2]


def _mixed(weights, planes):
    return [sum(w * plane[k] for w, plane in zip(weights, planes, strict=False) if w) for k in range(3)]


def _clipped(polygon, plane, level, side):
    """The part where side * (plane - level) >= 0. It may be a segment, a point or empty."""
    corners, kept = [(point, side * (_at(plane, point) - level)) for point in polygon], []
    for (p, at_p), (q, at_q) in pairwise(corners + corners[:1]):
        kept += [p] * (at_p >= 0)
        if at_p * at_q < 0:
            kept.append(tuple(a + (b - a) * at_p / (at_p - at_q) for a, b in zip(p, q, strict=True)))
    return list(dict.fromkeys(kept))


def _has_segment(polygon, axis):
    """Whether it holds one that is parallel to this axis."""
    return len(polygon) > 2 or (len(polygon) == 2 and polygon[0][1 - axis] == polygon[1][1 - axis])


class Network:
    """Its values are x, y, 1 and then the units. Each has a text, and a plane on each cell."""

    def __init__(self):
        self.texts = ["x", "y", "1"]
        self.cells = [([(-ONE, -ONE), (ONE, -ONE), (ONE, ONE), (-ONE, ONE)], [(1, 0, 0), (0, 1, 0), (0, 0, 1)])]

    def text(self, weights):
        terms = [f"{spelt(w)}*{text}" for w, text in zip(weights, self.texts, strict=False) if w]
        return f"({' + '.join(terms) or 0})"

    def add(self, weights, activation):
        text, kinks, pieces = activation
        self.texts.append(text.replace("U", self.text(weights)))
        cells, self.cells = self.cells, []
        for polygon, planes in cells:
            argument = _mixed(weights, planes)
            for index, piece in enumerate(pieces):
                part = polygon
                for number, kink in enumerate(kinks):
                    part = _clipped(part, argument, kink, 1 if number < index else -1)
                if len(part) > 2:
                    self.cells.append((part, [*planes, _mixed(piece, [argument, planes[2]])]))
                    if part == polygon:
                        break

    def pieces(self, weights, limits):
        """Each cell's part on which the limits hold, with the plane of this form."""
        for polygon, planes in self.cells:
            for form, level, side in limits:
                polygon = _clipped(polygon, _mixed(form, planes), level, side)
            if polygon:
                yield polygon, _mixed(weights, planes)


def _form(rng, count, used):
    return [Fraction(rng.randint(-4, 4), 2) * (index in used) for index in range(count)]


def _network(rng):
    """With skips, and with units that are dead, copied, mirrored, or 0 on a whole region. Returns two outputs too."""
    network, last = Network(), [0, 1]
    activations = RAMPS * 3 + rng.choice([[], [], OTHERS, [rng.choice(OTHERS)] * 20])
    for width in rng.choice([[8], [8, 2], [7, 3], [3, 8]]):
        count, rows = len(network.texts), []
        for _ in range(width):
            used = rng.choice([[*last, 2]] * 5 + [last, [*last, 0, 2], [rng.choice(last), 2]])
            if rows and rng.random() < 0.15:
                factor = rng.choice([1, -1, 2])
                rows.append([factor * weight for weight in rng.choice(rows)])
            else:
                rows.append(_form(rng, count, used))
            network.add(rows[-1], rng.choice(activations))
        last = list(range(count, count + width))
    return network, *(_form(rng, len(network.texts), [*last, rng.choice([0, 2, 3])]) for _ in range(2))


def _box(ranges):
    (left, right), (bottom, top) = ranges
    return [([1], left, 1), ([1], right, -1), ([0, 1], bottom, 1), ([0, 1], top, -1)]


def _region(rng, network, other):
    """A claim's keys, and the same as limits on forms. Each region has a point."""
    point = [Fraction(rng.randint(-2, 2), 2) for _ in "xy"]
    match rng.choice(["whole", "whole", "box", "box", "half", "level"]):
        case "box":
            ranges = [sorted([x, rng.choice([x, -ONE, ONE, ONE * 3 / 10])]) for x in point]
            return {"over": dict(zip("xy", ranges, strict=True))}, _box(ranges)
        case "half" | "level" as kind:
            form = other if kind == "level" else [1, rng.choice([-1, 1, 2])]
            _, plane = next(network.pieces(form, _box([(x, x) for x in point])))
            level = _at(plane, point)
            return {"where": f"{network.text(form)} <= {spelt(level)}"}, [(form, level, -1)]
    return {}, []


def networks(rng):
    """Limits on the value and on a slope: at the truth, and a hair to each side. Order claims tilt the model."""
    network, output, other = _network(rng)
    axis, side, hair = rng.randrange(2), rng.choice([1, -1]), Fraction(1, 10 ** rng.choice([2, 5, 9, 20]))
    keys, limits = _region(rng, network, other)
    keys |= {"along": "xy"[axis]}
    pieces = list(network.pieces(output, limits))
    inside = [side * plane[axis] for polygon, plane in pieces if _has_segment(polygon, axis)]
    touching = [side * plane[axis] for _, plane in pieces]
    least, tilt = min(inside or touching), rng.choice([0, 0, hair, -hair])
    output[axis] += side * (tilt - least)
    values = [side * _at(plane, p) for polygon, plane in network.pieces(output, limits) for p in polygon]
    claims = []
    for relation in (">", ">="):
        holds, stated = RELATIONS[relation], relation if side > 0 else relation.replace(">", "<")
        for miss in (0, rng.choice([hair, -hair]), -ONE / 10):
            own = keys | {"relation": stated, "tie": abs(miss) < 1e-6}
            claims.append(Claim("bound", holds(0, miss), level=spelt(side * (min(values) + miss)), **own))
            # Where only a cell that touches the region breaks the limit, the referee judges a witness.
            truth = holds(min(touching) - least, miss) or (False if inside and not holds(0, miss) else None)
            claims.append(Claim("slope", truth, level=spelt(side * (tilt + miss)), **own))
        if inside:
            order = {"direction": side, "strict": relation == ">", "tie": abs(tilt) < 1e-6}
            claims += [Claim("order", holds(tilt, 0), **order, **keys)] * 2
    return Problem(network.text(output), SQUARE, rng.sample(claims, 5), exact_slopes=True)

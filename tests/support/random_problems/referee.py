"""Whether the oracle sees a claim fail at given points, and so whether a witness is real."""

import re
from dataclasses import replace
from fractions import Fraction
from itertools import product

from tests.support.mp_oracle import RELATIONS, minus, mp, number, special_places, value

STEPS = mp.mpf(10) ** -50, mp.mpf(10) ** -75
CURVATURE_STEPS = mp.mpf(10) ** -25, mp.mpf(10) ** -40
SLOPE_TOLERANCE, EXACT_SLOPE_TOLERANCE = 1e-7, 1e-30
WIDEST_BOX = Fraction(1, 10**6)


class Referee:
    """With `lenient`, a slope within the tolerance of its limit counts as failing; without, as holding."""

    def __init__(self, problem, claim, lenient):
        self.problem, self.claim, self.lenient = problem, claim, lenient
        self.box = {name: tuple(map(number, ends)) for name, ends in {**problem.inputs, **claim.over}.items()}

    def contains(self, point):
        inside = all(minus(point[name], low) >= 0 >= minus(point[name], high) for name, (low, high) in self.box.items())
        if inside and self.claim.only_if:
            return Referee(self.problem, self.claim.only_if, self.lenient).meets_slope(point)
        return inside and (not self.claim.where or bool(value(self.claim.where, point)))

    def lines(self):
        """Runs of grid points in the region, parallel to the claim's input."""
        name = self.claim.along
        count = 24 if len(self.box) == 1 else 8
        grids = {
            key: [low + (high - low) * k / count for k in range(count + 1)] for key, (low, high) in self.box.items()
        }
        others = [key for key in grids if key != name]
        for rest in product(*(dict.fromkeys(grids[key][::2]) for key in others)):
            points = [{**dict(zip(others, rest, strict=True)), name: x} for x in dict.fromkeys(grids[name])]
            yield [point for point in points if self.contains(point)]

    def model(self, point):
        return value(self.problem.model, point)

    def undefined(self, point):
        return self.model(point) is None or value(self.claim.level, point) is None

    def rises(self, point, name, steps=STEPS):
        """For each side from which the region approaches the point: the side, and the model's change at each step."""
        for side in (-1, 1):
            near = [{**point, name: point[name] + side * step} for step in steps]
            if all(map(self.contains, near)) and None not in (found := [self.model(each) for each in near]):
                yield side, [minus(each, self.model(point)) for each in found]

    def jumps(self, point):
        changes = (change for name in point for _, change in self.rises(point, name))
        return any(near and abs(near) > abs(far) / 2 for far, near in changes)

    def slopes(self, point):
        """The claim's one-sided derivatives, or None if they do not exist.

        They are taken in the domain at another place, and where the region has no side.
        """
        claim, name = self.claim, self.claim.along
        if claim.taken_at:
            point = {**point, "x": value(claim.taken_at, point)}
        if claim.taken_at or not any(self.rises(point, name)):
            whole = replace(claim, over={}, where="", taken_at="")
            return Referee(self.problem, whole, self.lenient).slopes(point) if whole != claim else None
        found = [
            _limit([side * change / step for change, step in zip(changes, STEPS, strict=True)])
            for side, changes in self.rises(point, name)
        ]
        if claim.order == 2 and None not in found:
            if abs(found[0] - found[-1]) > SLOPE_TOLERANCE:
                return None
            steps = [multiple * step for step in CURVATURE_STEPS for multiple in (1, 2)]
            found = [
                _limit([(changes[k + 1] - 2 * changes[k]) / steps[k] ** 2 for k in (0, 2)])
                for _, changes in self.rises(point, name, steps)
            ]
        return None if None in found else found

    def excesses(self, point):
        """How far each one-sided derivative is above the limit, with 0 for a tie. None if they do not exist."""
        found = self.slopes(point)
        excesses = [slope - value(self.claim.level, point) for slope in found or ()]
        tolerance = EXACT_SLOPE_TOLERANCE if self.problem.exact_slopes else SLOPE_TOLERANCE
        return found and [each if abs(each) >= tolerance else 0 for each in excesses]

    def meets_slope(self, point):
        found = self.excesses(point)
        return bool(found) and all(RELATIONS[self.claim.relation](excess, 0) for excess in found)

    def breaks_slope(self, point):
        """At a corner of a region in several inputs, the derivative is a limit that the referee does not take."""
        claim = self.claim
        cornered = len(set(re.findall(r"\b[xyz]\b", claim.where))) > 1 and not any(self.rises(point, claim.along))
        if cornered and not (claim.taken_at or self.lenient):
            return False
        found = self.excesses(point)
        exact = self.problem.exact_slopes
        return found is None or any(
            not RELATIONS[claim.relation](excess, 0) if excess or exact else self.lenient for excess in found
        )

    def segment(self, points):
        """The places along the input and the values, if the points seem to lie on a segment in the region."""
        name = self.claim.along
        first, last = points[0], points[-1]
        between = ({**first, name: first[name] + (last[name] - first[name]) * k / 16} for k in range(17))
        aligned = all(not minus(first[other], each[other]) for each in points for other in first if other != name)
        places = [each[name] for each in points]
        if aligned and len(set(places)) == len(places) and all(map(self.contains, between)):
            return sorted(zip(places, (self.model(each) * self.claim.direction for each in points), strict=True))
        return None

    def fails(self, points):
        """Whether these points show the claim to be false."""
        claim = self.claim
        if not all(map(self.contains, points)):
            return False
        if any(map(self.undefined, points)):
            return True
        match claim.kind, points:
            case "bound", [point]:
                return not RELATIONS[claim.relation](minus(self.model(point), value(claim.level, point)), 0)
            case "slope", [point]:
                return self.breaks_slope(point)
            case "order", [_, _] if found := self.segment(points):
                rise = minus(found[1][1], found[0][1])
                return rise < 0 or (claim.strict and rise == 0)
            case "bend", [_, _, _] if found := self.segment(points):
                (a, at_a), (b, at_b), (c, at_c) = found
                return minus(minus(at_b, at_a) * (c - b), minus(at_c, at_b) * (b - a)) > 0
            case "continuous" | "count" | "oscillation", [point] if claim.what != "roots":
                return self.jumps(point)
        return False

    def candidates(self, box):
        """Points of a witness box, among which should be the one that it stands for."""
        middle = {name: (low + high) / 2 for name, (low, high) in box.items()}
        wide = [name for name, (low, high) in box.items() if low < high]
        if found := [middle | place for place in self.problem.places if _within(place, box)]:
            return [*found, middle]
        text = f"({self.problem.model}) - ({self.claim.level})"
        corners = [dict(zip(box, ends, strict=True)) for ends in product(*box.values())] if len(wide) > 1 else []
        for start, name, formula in product([middle, *corners], wide, filter(None, [text, self.claim.where])):
            found += [{**start, name: x} for x in special_places(formula, start, name, *box[name])]
        return [*found, middle]

    def is_special(self, box):
        """Whether the box holds a point of the kind that the claim counts or names."""
        claim, points = self.claim, self.candidates(box)
        if claim.what in ("roots", "root"):
            values = [(self.model(point), value(claim.level, point)) for point in points]
            return any(None not in pair and not minus(*pair) for pair in values)
        if self.problem.places or claim.kind != "count":
            return any(_within(place, box) for place in self.problem.places)
        name, (low, high) = claim.along, box[claim.along]
        step = max(high - low, mp.mpf(10) ** -20) * 1000
        if self.undefined(points[-1]):
            return False
        rises = [change for _, (change,) in self.rises(points[-1], name, [step])]
        turn = {"minima": [1], "maxima": [-1], "extrema": [1, -1]}[claim.what]
        return any(all(rise * side >= 0 for rise in rises) for side in turn)


def _limit(quotients):
    """The nearer of two difference quotients, or None if they grow without bound."""
    far, near = quotients
    return None if abs(near) > 1000 * abs(far) and abs(near) > 1000 else near


def _within(place, box):
    return all(minus(x, box[name][0]) >= 0 >= minus(x, box[name][1]) for name, x in place.items())


def is_real(*case):
    """Whether a refutation's witness is narrow, and shows what it must. A tiny violation may need more digits."""
    if _shows(*case):
        return True
    with mp.workdps(600):
        return _shows(*case)


def _shows(problem, claim, frame, witness):
    exact = [
        {name: sorted(frame.original(Fraction(end)) for end in ends) for name, ends in box.items()} for box in witness
    ]
    for box, (name, (low, high)) in product(exact, problem.inputs.items()):
        if box[name][1] - box[name][0] > (high - low) * WIDEST_BOX:
            return False
    boxes = [{name: tuple(map(number, ends)) for name, ends in box.items()} for box in exact]
    referee = Referee(problem, claim, lenient=True)
    if claim.kind in ("range", "hull"):
        (point,) = ({name: low for name, (low, _) in box.items()} for box in exact)
        inside = referee.contains({name: number(x) for name, x in point.items()})
        return inside and not within_data(claim.kind, problem.rows, tuple(point.values()))
    if not boxes and claim.kind in ("bound", "slope"):  # a comparison of constants has no location
        return any(referee.fails([point]) for line in referee.lines() for point in line)
    located = claim.kind in ("count", "oscillation", "jumps", "point", "homogeneous")
    if located and all(map(referee.is_special, boxes)):
        return True
    return 0 < len(boxes) <= 3 and any(referee.fails(list(each)) for each in product(*map(referee.candidates, boxes)))


def within_data(kind, rows, point):
    """Exactly, for two inputs. A point outside the hull is beyond a line through two rows, or beyond their range."""
    if not all(min(column) <= x <= max(column) for x, column in zip(point, zip(*rows, strict=True), strict=True)):
        return False

    def side(a, b, c):
        return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])

    edges = [(a, b) for a, b in product(rows, repeat=2) if all(side(a, b, row) >= 0 for row in rows)]
    return kind == "range" or all(side(a, b, point) >= 0 for a, b in edges)

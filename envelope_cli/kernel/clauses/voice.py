"""Places and amounts in the user's names and units."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from envelope_cli.exact.balls import approximate
from envelope_cli.exact.constants import Point, Unknown, bounds, value_at
from envelope_cli.exact.digits import exact_text, outward, show
from envelope_cli.expr.graph import Node
from envelope_cli.expr.term import Term
from envelope_cli.kernel.clauses.findings import Box, Finding
from envelope_cli.kernel.proof.samples import Samples
from envelope_cli.spec.envelope import Envelope

DIGITS, MOST_DIGITS, TYPED_LENGTH = 5, 45, 50
LISTED = 4


def amount(value: Node, unit: str, digits: int = DIGITS) -> str:
    return f"{show(value, digits)} {unit}".rstrip()


def telling_digits(first: Node, second: Node) -> int:
    """Enough digits to tell two values apart, if they differ."""
    return next((n for n in range(DIGITS, MOST_DIGITS, 2) if show(first, n) != show(second, n)), DIGITS)


def plural(count: int, what: str) -> str:
    one = what[:-1] + "um" if what.endswith("a") else what[:-1]
    return f"{count} {one if count == 1 else what}"


class Voice:
    def __init__(self, envelope: Envelope, samples: Samples) -> None:
        self._samples = samples
        self.units = {each.name: "" if each.unit == "1" else each.unit for each in envelope.inputs}
        self._widths: dict[str, Fraction] = {
            each.name: abs(bounds(each.range[1] - each.range[0], 32)[1]) for each in envelope.inputs
        }

    def box(self, point: Point) -> Box:
        return {name: outward(point[name], width / 10**13) for name, width in self._widths.items() if name in point}

    def coordinate(self, name: str, value: Node, digits: int = DIGITS, longest: int = TYPED_LENGTH) -> str:
        """A short decimal is given in full, so that it can be typed in."""
        typed = exact_text(value)
        if typed and len(typed) <= longest:
            return f"{typed} {self.units[name]}".rstrip()
        return amount(value, self.units[name], digits)

    def place(self, point: Point, digits: int = DIGITS, longest: int = TYPED_LENGTH) -> str:
        moving = [name for name in self.units if name in point and self._widths[name]] or list(point)
        return ", ".join(f"{name} = {self.coordinate(name, point[name], digits, longest)}" for name in moving)

    def places(self, points: Sequence[Point]) -> str:
        """Points that differ in one input are listed by it: "v = 80, 90 km/h with m = 70 t"."""
        rest, points = f" and {len(points) - LISTED} more" if len(points) > LISTED else "", points[:LISTED]
        varying = self._varying(points)
        if len(varying) != 1:
            return "; ".join(map(self.place, points)) + rest
        (name,), unit = varying, self.units[varying[0]]
        listed = ", ".join(self.coordinate(name, point[name]).removesuffix(unit).rstrip() for point in points)
        return f"{name} = {listed} {unit}".rstrip() + rest + self.shared(points)

    def _varying(self, points: Sequence[Point]) -> list[str]:
        return [name for name in self.units if len({point.get(name) for point in points}) > 1]

    def shared(self, points: Sequence[Point]) -> str:
        """A clause that gives the coordinates which all the points have in common."""
        same = {name: x for name, x in points[0].items() if self._widths[name] and name not in self._varying(points)}
        return f", with {self.place(same)}" if same else ""

    def value(self, term: Term, value: Node, digits: int = DIGITS) -> str:
        """`text = amount`, or just the amount for a plain number."""
        shown = amount(value, term.unit, digits)
        literal = term.value.op == "const" and term.text.lstrip("(+-.")[:1].isdigit()
        return shown if literal else f"{term.text} = {shown}"

    def values(self, term: Term, expr: Node, points: Sequence[Point]) -> list[str]:
        """The value at each point, with the digits that show their differences. `shared` completes the places."""
        places = [self.place({name: point[name] for name in self._varying(points)}) for point in points]
        try:
            found = [value_at(expr, point) for point in points]
        except Unknown:
            return [f"{term.text} at {place}" for place in places]
        digits = max(telling_digits(found[0], other) for other in found)
        return [f"{amount(v, term.unit, digits)} at {place}" for v, place in zip(found, places, strict=True)]

    def near_data(self, point: Point, rows: int = 1) -> str:
        """A clause that says how far the nearest data rows are, with each input measured in its range."""
        moving: Mapping[str, float] = {name: float(width) for name, width in self._widths.items() if width}
        if not len(self._samples) or not moving:
            return ""
        offsets = [np.abs(self._samples.bounds(name)[0] - approximate(point[name])) / moving[name] for name in moving]
        distances = np.round(np.max(offsets, axis=0), 9)
        nearest = np.argsort(distances, kind="stable")[:rows].tolist()
        listed = " and ".join(
            f"{self._samples.label(row)} ({self.place(self._samples.exact(row))})"
            if len(moving) <= 2
            else self._samples.label(row)
            for row in nearest
        )
        share = show_share(float(distances[nearest[0]]))
        return f"; nearest data: {listed}, {share} of the range away"

    def refuted(self, reason: str, points: Sequence[Point] = (), rows: int = 0) -> Finding:
        context = self.near_data(points[0], rows) if points and rows else ""
        return Finding("refuted", reason + context, tuple(map(self.box, points)))

    def proved(self, figure: str = "", points: Sequence[Point] = ()) -> Finding:
        return Finding("proved", figure=figure, marks=tuple(map(self.box, points)))


def show_share(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}%"

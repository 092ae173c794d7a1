"""A clause and its finding in floating point: what it is about, where it was decided, and where it fails."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.expr.graph import ZERO, Node, true_derivative
from envelope_cli.expr.term import GE, LE, RELATIONS, Comparison, Signs, Term
from envelope_cli.kernel.arithmetic.interval import Mask
from envelope_cli.kernel.clauses.findings import Finding
from envelope_cli.records import record
from envelope_cli.report.plots.drawing import INK, RED, Series
from envelope_cli.report.plots.scene import Columns, Point, Scene, middle
from envelope_cli.spec.envelope import Convex, Holds, Kind, Monotone, Scope

MAX_RINGS = 12
# Samples this near a bound, relative to the values in view, are not taken as failing.
ROUNDING = 1e-12


def _drawn(link: Comparison) -> Sequence[Term]:
    """Of an `or`, only the comparisons of its first term that is no input, as the others count other units."""
    main = next((term.value for term in link.terms if term.value.free and term.value.op != "var"), None)
    kept = [side for sides in link.compared if any(each.value is main for each in sides) for side in sides]
    return kept or link.terms


@record
class PlottedClause:
    scene: Scene
    kind: Kind
    scope: Scope
    finding: Finding

    @property
    def proved(self) -> bool:
        return self.finding.verdict == "proved"

    @property
    def along(self) -> str | None:
        return getattr(self.kind, "along", None)

    @cached_property
    def sides(self) -> list[Term]:
        """The terms that the clause is about."""
        if isinstance(self.kind, Holds):
            sides = [side for link in self.kind.comparisons for side in _drawn(link)]
            return list({side.value: side for side in sides}.values()) or self.scene.envelope.terms[:1]
        return [getattr(self.kind, "of", self.scene.envelope.terms[0])]

    @property
    def is_about_places(self) -> bool:
        """Whether it is a condition on the inputs alone, such as a region's name, which only a map can show."""
        links = self.kind.comparisons if isinstance(self.kind, Holds) else ()
        is_plain = all(term.value.op == "var" or not term.value.free for link in links for term in link.terms)
        return bool(links) and is_plain and all(link.label for link in links)

    @cached_property
    def through(self) -> Point:
        """Where slices and maps are taken: at the first place of the finding, or else in the middle."""
        boxes = self.finding.witness or self.finding.marks
        return self.scene.centre(self.scope) | (middle(boxes[0]) if boxes else {})

    @cached_property
    def places(self) -> list[Point]:
        """The finding's points. A box without the input `along` names a whole slice, and is none."""
        boxes = self.finding.witness or self.finding.marks
        return [self.through | middle(box) for box in boxes if self.along is None or self.along in box]

    @property
    def place_name(self) -> str:
        found = "tightest point" if self.conditions else "points found"
        return {"refuted": "counterexample", "undecided": "place where the search stopped"}.get(
            self.finding.verdict, found
        )

    def marks(self, x: Sequence[float], y: Sequence[float]) -> Series:
        return Series("mark" if len(x) <= MAX_RINGS else "dots", x, y, INK if self.proved else RED, self.place_name)

    def derivative(self, order: int) -> Node:
        """Of the clause's term, along its input."""
        value = self.sides[0].value
        return true_derivative(value, [self.along] * order, list(self.scene.units)) if order and self.along else value

    @cached_property
    def conditions(self) -> list[tuple[Node, Node, Signs]]:
        """What the clause asks at each point, where it can be put that way: the signs of one value less another."""
        kind = self.kind
        if isinstance(kind, Holds):
            return [(link.left.value, link.right.value, RELATIONS[link.relation]) for link in kind.comparisons]
        if isinstance(kind, Convex) or (isinstance(kind, Monotone) and not kind.tolerance):
            return [(self.derivative(1 if isinstance(kind, Monotone) else 2), ZERO, GE if kind.direction > 0 else LE)]
        return []

    def margin(self, at: Columns) -> Floats:
        """How far the conditions are from failing: negative where one fails, and 0 where rounding hides the sign."""
        margins = []
        for left, right, signs in self.conditions:
            first, second = self.scene.values(left, at), self.scene.values(right, at)
            size, noise = np.abs(first - second), ROUNDING * np.nanmax(np.abs(first), initial=0)
            margins.append(
                np.where(size <= noise, 0, np.where(np.isin(np.sign(first - second), list(signs)), size, -size))
            )
        least: Floats = np.min(margins, axis=0)
        return least

    def undefined(self, at: Columns) -> Mask:
        links = self.kind.comparisons if isinstance(self.kind, Holds) else ()
        needed = [side for link in links for side in (link.left, link.right)] or self.sides
        missing: Mask = np.isnan(sum(self.scene.defined(side, at) for side in needed))
        return missing

    def is_gap(self, place: Point) -> bool:
        """A witness is rounded, so floating point seldom finds the model undefined right there."""
        gaps = (place | middle(box) for box in self.scene.result.defined.witness)
        return place in gaps or bool(self.undefined(place))

    @property
    def at_a_gap(self) -> bool:
        return self.finding.verdict == "refuted" and bool(self.places) and self.is_gap(self.through)

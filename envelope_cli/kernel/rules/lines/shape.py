"""The shape of an expression that is defined on a stretch of a line: jumps, slopes, bends and special points."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from envelope_cli.exact.constants import compare, sign, value_at
from envelope_cli.exact.limits import Limit
from envelope_cli.exact.region import Span
from envelope_cli.expr.graph import Node
from envelope_cli.expr.structure import JUMPS, has
from envelope_cli.kernel.proof.parameters import End
from envelope_cli.kernel.proof.prover import Prover, Refused
from envelope_cli.kernel.rules.lines.piecewise import Stretch, pieces
from envelope_cli.kernel.rules.lines.sign_chart import chart, derivatives, limit, sign_near
from envelope_cli.run import run_cache


class Part(NamedTuple):
    """An open gap, or a single place if the ends are one node, with the sign of some derivative on it."""

    low: Node
    high: Node
    sign: int


@run_cache(1 << 14)
def _value(expr: Node, name: str, place: Node) -> Node:
    """Many rules ask for the values at the breaks, and each costs a pass through all the choices."""
    return value_at(expr, {name: place})


class Shape:
    """The *breaks* are the ends of the analytic pieces, in order. A *side* is -1 for the left and 1 for the right."""

    def __init__(self, prover: Prover, expr: Node, name: str, stretch: Stretch) -> None:
        self.prover, self.expr, self.name, self.stretch = prover, expr, name, stretch
        self.spans: list[Span] = []
        self.formulas: list[Node] = []
        for span, formula in pieces(prover, expr, name, stretch.low, stretch.high):
            if formula is None:
                raise Refused("defined")
            self.spans.append(span)
            self.formulas.append(formula)
        self.breaks = [stretch.low, *(span.high for span in self.spans)]

    def value(self, place: Node) -> Node:
        return _value(self.expr, self.name, place)

    def members(self) -> list[int]:
        """The indices of the breaks that belong to the stretch."""
        first = 0 if self.stretch.has_low else 1
        return list(range(first, len(self.breaks) if self.stretch.has_high else len(self.breaks) - 1))

    def sides(self, index: int) -> list[int]:
        """The sides, -1 and 1, from which a break can be approached."""
        return [side for side in (-1, 1) if 0 <= index + side < len(self.breaks)]

    def _beside(self, index: int, side: int, order: int) -> tuple[Node, Span, End]:
        """A derivative on the piece beside a break, that piece, and its end at the break."""
        piece = index - 1 if side < 0 else index
        return derivatives(self.formulas[piece], self.name, order)[-1], self.spans[piece], "high" if side < 0 else "low"

    def limit(self, index: int, side: int, order: int = 0) -> Limit:
        """The one-sided limit of a derivative at a break."""
        return limit(self.prover, *self._beside(index, side, order))

    def _infinite_sign(self, index: int, side: int, order: int) -> int:
        return sign_near(self.prover, *self._beside(index, side, order))

    def excess(self, index: int, side: int) -> int:
        """The sign of the limit from one side minus the value."""
        if not has(self.expr, JUMPS):
            return 0
        found = self.limit(index, side)
        if isinstance(found, Node):
            return compare(found, self.value(self.breaks[index]))
        return self._infinite_sign(index, side, 0)

    @cached_property
    def jumps(self) -> list[int]:
        """The indices of the breaks at which the expression is discontinuous."""
        return [index for index in self.members() if any(self.excess(index, side) for side in self.sides(index))]

    def kink(self, index: int) -> int:
        """The sign of the slope's right limit minus its left limit, at an inner break."""
        left, right = self.limit(index, -1, 1), self.limit(index, 1, 1)
        if isinstance(left, Node) and isinstance(right, Node):
            return compare(right, left)
        before = 0 if isinstance(left, Node) else self._infinite_sign(index, -1, 1)
        after = 0 if isinstance(right, Node) else self._infinite_sign(index, 1, 1)
        return 1 if after > before else -1 if after < before else 0

    def gaps(self, order: int) -> Iterator[Part]:
        """The open gaps on which this derivative has one sign."""
        for span, formula in zip(self.spans, self.formulas, strict=True):
            found = chart(self.prover, derivatives(formula, self.name, order)[-1], *span)
            for ends, each in zip(pairwise([span.low, *found.roots, span.high]), found.signs, strict=True):
                yield Part(*ends, each)

    def stationary(self) -> dict[str, list[Node]]:
        """The inner minima, maxima and saddles of a continuous expression with no level stretch."""
        found: dict[str, list[Node]] = {"minima": [], "maxima": [], "extrema": [], "saddles": []}
        for before, after in pairwise(self.gaps(1)):
            if before.sign != after.sign:
                found["minima" if before.sign < 0 else "maxima"].append(after.low)
                found["extrema"].append(after.low)
            elif after.low not in self.breaks or self._is_flat(self.breaks.index(after.low)):
                found["saddles"].append(after.low)
        return found

    def _is_flat(self, index: int) -> bool:
        return all(isinstance(slope := self.limit(index, side, 1), Node) and not sign(slope) for side in (-1, 1))

    def bends(self) -> Iterator[Part]:
        """The gaps and kinks that curve up or down, in order."""
        inner = {place: index for index, place in enumerate(self.breaks[1:-1], 1)}
        for gap in self.gaps(2):
            if gap.low in inner and (kink := self.kink(inner[gap.low])):
                yield Part(gap.low, gap.low, kink)
            if gap.sign:
                yield gap

    def inflections(self) -> list[Part]:
        """The fewest cuts that leave convex or concave pieces, each from as early to as late as it can be.

        Extending each piece as far as possible is optimal. A cut on a kink removes that kink.
        """
        cuts = []
        last: Part | None = None
        for bend in self.bends():
            if last and last.sign != bend.sign:
                cuts.append(Part(last.high, bend.low, bend.sign))
                last = None if bend.low is bend.high else bend
            else:
                if cuts and not last and bend.sign != cuts[-1].sign:
                    cuts[-1] = cuts[-1]._replace(low=cuts[-1].high)  # the kink before fits neither side
                last = bend
        return cuts

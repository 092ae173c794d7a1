"""A table's rows in the spec's units, and which of them satisfy conditions: by binary64 bounds, else exactly."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from envelope_cli.exact import constants
from envelope_cli.exact.balls import approximate
from envelope_cli.expr.graph import ONE, ZERO, Node, const, var
from envelope_cli.expr.term import Condition, Signs
from envelope_cli.formula.delimited.table import Floats, Indices, Table
from envelope_cli.kernel.arithmetic.interval import Mask
from envelope_cli.kernel.enclosure import natural

Point = dict[str, Node]
Enclosed = tuple[Floats, Floats, Mask]  # low, high, and where it is surely defined
BATCH_CELLS = 1 << 18


class Rows:
    def __init__(self, table: Table, conversions: Mapping[str, tuple[Node, Node]]) -> None:
        """`conversions` has each column's scale and offset."""
        self.table = table
        self.conversions = conversions
        self.approximate: dict[str, Floats] = {}
        self.bounds: dict[str, tuple[Floats, Floats]] = {}
        for name, (scale, offset) in conversions.items():
            nearest = table.nearest[name]
            ends = np.nextafter(nearest, -np.inf), np.nextafter(nearest, np.inf)
            if scale is not ONE or offset is not ZERO:
                ends = natural.values([scale * var(name) + offset], {name: ends})[0][:2]
                factor, shift = self.approximate_conversion(name)
                with np.errstate(over="ignore"):
                    nearest = nearest * factor + shift
            self.approximate[name], self.bounds[name] = nearest, ends

    def approximate_conversion(self, name: str) -> tuple[float, float]:
        scale, offset = self.conversions[name]
        return approximate(scale), approximate(offset)

    def enclosures(self, nodes: Sequence[Node], rows: Indices) -> Iterator[tuple[slice, list[Enclosed]]]:
        """Bounds on the nodes, for one stretch of `rows` after another."""
        free = frozenset().union(*(node.free for node in nodes))
        names = [name for name in self.bounds if name in free] or list(self.bounds)
        stride = max(1024, BATCH_CELLS // (len(nodes) + 1))
        for start in range(0, len(rows), stride):
            part = slice(start, start + stride)
            boxes = {name: (self.bounds[name][0][rows[part]], self.bounds[name][1][rows[part]]) for name in names}
            yield part, natural.values(nodes, boxes)

    def ends(self, node: Node, rows: Indices) -> tuple[Floats, Floats]:
        """Bounds on a node that is defined in these rows."""
        low, high = np.empty((2, len(rows)))
        for part, [(below, above, _)] in self.enclosures([node], rows):
            low[part], high[part] = below, above
        return low, high

    def distinct(self, names: Collection[str], rows: Indices) -> tuple[Iterator[Point], Indices]:
        """The exact points that the rows have in these columns, and for each row the position of its point."""
        names = sorted(names)
        columns = [self.table.cells(name, rows) for name in names]
        keys: Sequence[object] = columns[0] if len(names) == 1 else list(zip(*columns, strict=True)) or [()] * len(rows)
        firsts: dict[object, int] = {}
        first_alike = np.fromiter(map(firsts.setdefault, keys, range(len(rows))), np.intp, len(rows))
        points = (
            {name: self._exact(name, cells[at], rows[at]) for name, cells in zip(names, columns, strict=True)}
            for at in firsts.values()
        )
        return points, np.searchsorted(np.fromiter(firsts.values(), np.intp), first_alike)

    def _exact(self, name: str, cell: str, row: int) -> Node:
        scale, offset = self.conversions[name]
        value = const(self.table.decimal(cell, row))
        return value if scale is ONE and offset is ZERO else scale * value + offset

    def satisfying(self, conditions: Sequence[Condition], rows: Indices) -> tuple[Mask, Mask]:
        """For each of the rows: whether the conditions may all hold, and whether they surely do."""
        possible, sure = np.ones((2, len(rows)), bool)
        doubts: dict[Condition, list[Indices]] = {condition: [] for condition in self._in_question(conditions)}
        for part, found in self.enclosures(_expressions(doubts), rows if doubts else rows[:0]):
            for condition, (holds, fails) in zip(doubts, _decide(doubts, found), strict=True):
                possible[part] &= ~fails
                doubts[condition].append(part.start + np.flatnonzero(~holds & possible[part]))
        for condition, parts in doubts.items():
            doubtful = np.concatenate([rows[:0], *parts])
            if (doubtful := doubtful[possible[doubtful]]).size:
                names = frozenset().union(*(expr.free for expr in _expressions([condition])))
                points, alike = self.distinct(names, rows[doubtful])
                outcomes = np.array([_outcome(condition, point) for point in points])[alike]
                possible[doubtful] = outcomes >= 0
                sure[doubtful] &= outcomes > 0
        return possible, sure & possible

    def _in_question(self, conditions: Sequence[Condition]) -> list[Condition]:
        """Those not shown to hold on the box around all the rows."""
        if not conditions:
            return []
        found = natural.values(_expressions(conditions), self._extent)
        return [each for each, (holds, _) in zip(conditions, _decide(conditions, found), strict=True) if not holds[0]]

    @cached_property
    def _extent(self) -> dict[str, tuple[Floats, Floats]]:
        return {name: (low.min(keepdims=True), high.max(keepdims=True)) for name, (low, high) in self.bounds.items()}


def _expressions(conditions: Iterable[Condition]) -> list[Node]:
    return [fact.expr for condition in conditions for fact in (condition.fact, *condition.guards)]


def _decide(conditions: Iterable[Condition], found: Iterable[Enclosed]) -> Iterator[tuple[Mask, Mask]]:
    """From bounds on their `_expressions`: where each condition surely holds, and where it surely does not."""
    bounds = iter(found)
    for condition in conditions:
        holds, fails = _decide_fact(condition.fact.signs, *next(bounds))
        for guard in condition.guards:
            applies, excused = _decide_fact(guard.signs, *next(bounds))
            holds, fails = holds | excused, fails & applies
        yield holds, fails


def _decide_fact(signs: Signs, low: Floats, high: Floats, defined: Mask) -> tuple[Mask, Mask]:
    may_hold, may_fail = np.zeros_like(defined), ~defined
    for sign, occurs in ((-1, low < 0), (0, (low <= 0) & (high >= 0)), (1, high > 0)):
        if sign in signs:
            may_hold |= occurs
        else:
            may_fail |= occurs
    return ~may_fail, ~may_hold


def _outcome(condition: Condition, point: Point) -> int:
    """1 if it holds, -1 if not, 0 if the kernel cannot tell."""
    try:
        return 1 if constants.satisfies([condition], point) else -1
    except constants.Unknown:
        return 0

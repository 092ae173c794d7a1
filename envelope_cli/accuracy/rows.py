"""A table's rows in the spec's units, and which of them satisfy conditions: by binary64 bounds, else exactly."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from envelope_cli.accuracy.table import Floats, Indices, Table
from envelope_cli.formula.graph import ONE, ZERO, Node, const, var, walk
from envelope_cli.formula.term import Condition, Signs
from envelope_cli.kernel import enclose, exact
from envelope_cli.kernel.balls import approximate
from envelope_cli.kernel.interval import Mask

Point = dict[str, Node]
BATCH_CELLS = 1 << 18


class Rows:
    def __init__(self, table: Table, conversions: Mapping[str, tuple[Node, Node]]) -> None:
        """`conversions` has each column's scale and offset."""
        self.table = table
        self._conversions = conversions
        self.approximate: dict[str, Floats] = {}
        self.bounds: dict[str, tuple[Floats, Floats]] = {}
        for name, (scale, offset) in conversions.items():
            nearest = table.nearest[name]
            ends = np.nextafter(nearest, -np.inf), np.nextafter(nearest, np.inf)
            if scale is not ONE or offset is not ZERO:
                ends = enclose.values([scale * var(name) + offset], {name: ends})[0][:2]
                with np.errstate(over="ignore"):
                    nearest = nearest * approximate(scale) + approximate(offset)
            self.approximate[name], self.bounds[name] = nearest, ends

    def enclosures(
        self, nodes: Sequence[Node], rows: Indices
    ) -> Iterator[tuple[slice, list[tuple[Floats, Floats, Mask]]]]:
        """Bounds on the nodes, for one stretch of `rows` after another."""
        free = frozenset().union(*(node.free for node in nodes))
        names = [name for name in self.bounds if name in free] or list(self.bounds)
        stride = max(1024, BATCH_CELLS // len(nodes))
        for start in range(0, len(rows), stride):
            part = slice(start, start + stride)
            boxes = {name: (self.bounds[name][0][rows[part]], self.bounds[name][1][rows[part]]) for name in names}
            yield part, enclose.values(nodes, boxes)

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
        scale, offset = self._conversions[name]
        value = const(self.table.decimal(cell, row))
        return value if scale is ONE and offset is ZERO else scale * value + offset

    def satisfying(self, conditions: Sequence[Condition], rows: Indices) -> tuple[Mask, Mask]:
        """For each of the rows: whether the conditions may all hold, and whether they surely do."""
        possible, sure = np.ones(len(rows), bool), np.ones(len(rows), bool)
        for condition in dict.fromkeys(Condition(each.fact, each.guards) for each in conditions):
            facts = (condition.fact, *condition.guards)
            positions = np.flatnonzero(possible)
            holds, fails = np.zeros((2, len(positions)), bool)
            for part, found in self.enclosures([fact.expr for fact in facts], rows[positions]):
                true, false = np.array(
                    [_decide(fact.signs, *it) for fact, it in zip(facts, found, strict=True)]
                ).swapaxes(0, 1)
                holds[part], fails[part] = true[0] | false[1:].any(axis=0), false[0] & true[1:].all(axis=0)
            possible[positions[fails]] = False
            if (doubtful := positions[~holds & ~fails]).size:
                points, alike = self.distinct(frozenset().union(*(fact.expr.free for fact in facts)), rows[doubtful])
                outcomes = np.array([_outcome(condition, point) for point in points])[alike]
                possible[doubtful] = outcomes >= 0
                sure[doubtful] &= outcomes > 0
        return possible, sure & possible


def _decide(signs: Signs, low: Floats, high: Floats, defined: Mask) -> tuple[Mask, Mask]:
    """Where a fact surely holds, and where it surely does not."""
    allowed = {-1: low < 0, 0: (low <= 0) & (high >= 0), 1: high > 0}
    wrong = np.any([mask for sign, mask in allowed.items() if sign not in signs], axis=0)
    return defined & ~wrong, ~np.any([allowed[sign] for sign in signs] or [np.zeros_like(defined)], axis=0)


def _outcome(condition: Condition, point: Point) -> int:
    """1 if it holds, -1 if not, 0 if the kernel cannot tell."""
    try:
        return 1 if exact.satisfies([condition], point) else -1
    except exact.Unknown:
        return 0


@lru_cache(64)
def size(node: Node) -> int:
    """The operations in one evaluation."""
    return sum(len(part.args) for part in walk(node))

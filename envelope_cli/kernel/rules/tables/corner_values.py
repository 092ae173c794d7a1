"""The exact values of an expression in tables at all corners of its cells, as one array.

The breaks of all its tables cut the box into cells. The expression has one of three *forms* inside each cell:

- `linear`: along each input, if the others are fixed. A value is then a weighted mean of those at the cell's corners.
- `concave`: along each input, as `1 - abs(linear)` is. A value is then no less than that mean.
- `monotone`: a multiple of one cubic table plus a constant, which is level or strictly monotone in each cell.

Along an input where a table jumps, a corner is taken as the limit from inside each cell, and also at the break itself.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from envelope_cli.exact.constants import bounds, rational, sign
from envelope_cli.exact.region import Region, Span
from envelope_cli.expr.graph import ONE, ZERO, Node, substitute, var, walk
from envelope_cli.expr.rationals import to_fmpq
from envelope_cli.expr.rewrite import terms
from envelope_cli.expr.splines import TABLES, Axis, Exact, constant, exact_array, polynomial
from envelope_cli.kernel.proof.prover import Refused, need
from envelope_cli.kernel.rules.tables.table_cells import narrowed, slopes_of, tables_in
from envelope_cli.run import run_cache

MAX_CORNERS = 2_000_000
Form = Literal["linear", "concave", "monotone"]
SignArray = NDArray[np.int8]


class Line(NamedTuple):
    """The corners along one input, in order. `places` count the input times `scale`, so that they are rational."""

    name: str
    scale: Node
    places: Exact
    sides: SignArray  # 0 for the value at the place, else the side of the limit
    is_exact: bool  # otherwise the first and the last place lie a little outside the box

    @property
    def jumps(self) -> bool:
        return bool(self.sides.any())

    def coordinate(self, place: fmpq) -> Node:
        return constant(place) / self.scale


class Corners(NamedTuple):
    lines: tuple[Line, ...]
    values: Exact  # with a dimension for each line
    form: Form

    def axis(self, name: str) -> int:
        names = [line.name for line in self.lines]
        need(name in names, "input-free")
        return names.index(name)

    def point(self, index: Sequence[int]) -> dict[str, Node]:
        return {line.name: line.coordinate(line.places[at]) for line, at in zip(self.lines, index, strict=True)}

    def along(self, name: str, order: int) -> Exact:
        """With that input last: the values, their differences (order 1), or those of the slopes (order 2)."""
        values = np.moveaxis(self.values, self.axis(name), -1)
        if order == 2:
            values = np.diff(values) / np.diff(self.lines[self.axis(name)].places)
        return np.diff(values) if order else values

    def need_plain(self, region: Region, *forms: Form) -> None:
        """That the corners are points of the region, which is all of its box, and nothing jumps."""
        need(self.form in forms, "form-on-cells")
        need(not region.facts and all(line.is_exact and not line.jumps for line in self.lines), "plain-box")


def signs(values: Exact) -> SignArray:
    tops = (int(each.numerator) for each in values.flat)  # Python's integers compare faster than FLINT's rationals
    return np.fromiter(((top > 0) - (top < 0) for top in tops), np.int8, values.size).reshape(values.shape)


class _Argument(NamedTuple):
    """An argument of a table that is `slope * input + offset`."""

    name: str
    slope: fmpq
    offset: fmpq


def _argument(place: Node) -> _Argument:
    slopes = slopes_of(place)
    if slopes is None or len(slopes) != 1:
        raise Refused("arguments-affine")
    ((name, slope),) = slopes.items()
    numbers = rational(slope), rational(substitute(place, {name: ZERO}))
    if not numbers[0] or numbers[1] is None:
        raise Refused("arguments-affine")
    return _Argument(name, to_fmpq(numbers[0]), to_fmpq(numbers[1]))


def _scales(expr: Node) -> dict[str, Node]:
    """For an input that a table takes times an irrational number, such as 180/pi, the size of that number."""
    slopes = (slopes_of(place) or {} for table in tables_in(expr) for place in table.args)
    return {name: slope * sign(slope) for each in slopes for name, slope in each.items() if slope.op != "const"}


def _degrees(expr: Node) -> tuple[Counter[str], Form]:
    """Inside a cell: a bound on the degree along each input of the polynomials that it is made of, and the form."""
    degrees: dict[Node, Counter[str]] = {}
    bends: dict[Node, set[int]] = {}  # 1 if it has a convex part, and -1 if a concave one
    for node in walk(expr, into=lambda node: () if node.op in TABLES else node.args):
        own: Counter[str] = Counter(node.free if node.op == "var" else ())
        bends[node] = set()
        if node.op in TABLES:
            for place, axis in zip(node.args, node.data.axes, strict=True):
                own[_argument(place).name] += axis.degree
        elif node.op == "product":
            need(all(power > 0 and power.denominator == 1 for power in node.data), "form-on-cells")
            need(not any(bends[arg] for arg in node.args), "form-on-cells")
            for arg, power in zip(node.args, node.data, strict=True):
                own.update({name: degree * int(power) for name, degree in degrees[arg].items()})
        elif node.op == "sum":
            bends[node] = {
                b if w > 0 else -b for w, arg in zip(node.data[1], node.args, strict=True) for b in bends[arg]
            }
        elif node.op in ("abs", "max"):
            need(all(bends[arg] <= ({1} if node.op == "max" else set()) for arg in node.args), "form-on-cells")
            bends[node] = {1}
        else:
            need(node.op in ("const", "var"), "form-on-cells")
        degrees[node] = reduce(Counter.__or__, map(degrees.__getitem__, () if node.op in TABLES else node.args), own)
    need(1 not in bends[expr], "form-on-cells")
    if max(degrees[expr].values(), default=0) <= 1:
        return degrees[expr], "concave" if bends[expr] else "linear"
    moving = [term for _, term in terms(expr) if term is not ONE]
    need(len(moving) == 1 and moving[0].op == "table" and _has_monotone_cells(moving[0]), "form-on-cells")
    return degrees[expr], "monotone"


@run_cache(64)
def _has_monotone_cells(table: Node) -> bool:
    """A cubic is monotone if each end's slope lies between 0 and three times the secant's (Fritsch and Carlson)."""
    axis, *others = table.data.axes
    if others or axis.degree != 3:
        return False
    first, second, third, last = table.data.controls[axis.controls_of(np.arange(axis.cells))]
    return all(((inner - first) * (last - inner) >= 0).all() for inner in (second, third))


def _line(span: Span, scale: Node, axes: Sequence[tuple[Axis, _Argument]], is_level: bool) -> Line:
    """If `is_level`, nothing changes along the input inside a cell, so one corner stands for both."""
    ends = [end * scale for end in span[1:]]
    exact = list(map(rational, ends))
    low, high = (to_fmpq(bounds(ends[side], 64)[side] if end is None else end) for side, end in enumerate(exact))
    breaks, owners = [exact_array([low, high])], set()
    for axis, (_, slope, offset) in axes:
        need(all(axis.domain[0] < slope * end + offset < axis.domain[1] for end in (low, high)), "inside-table")
        own = (axis.breaks[1:-1] - offset) / slope
        breaks.append(own[(low < own) & (own < high)])
        owners |= {axis.side if slope > 0 else -axis.side} if axis.jumps else set()
    places = np.sort(np.concatenate(breaks), kind="stable")
    places = places[np.append(True, places[1:] != places[:-1])]
    wanted = np.zeros((len(places), 3), bool)  # for each place: the limit from below, the value, the limit from above
    wanted[:, 1] = len(owners) != 1  # if all tables take their value from one side, it is a limit too
    wanted[[0, -1], 1] = True
    if owners:
        wanted[1:, 0], wanted[:-1, 2] = True, not is_level
    index, side = np.nonzero(wanted)
    return Line(span.name, scale, places[index], (side - 1).astype(np.int8), None not in exact)


def _at_corners(table: Node, lines: Sequence[Line]) -> Exact:
    """The spline's controls become values, one axis at a time."""
    values: Exact = table.data.controls
    names, moved = [line.name for line in lines], []
    for axis, (name, slope, offset) in zip(table.data.axes, map(_argument, table.args), strict=True):
        line, inner = lines[names.index(name)], axis.breaks[1:-1]
        places, sides = line.places * slope + offset, line.sides * (1 if slope > 0 else -1)
        # Beyond the grid, a cubic need not be monotone.
        need(axis.degree < 2 or axis.breaks[0] <= min(places) <= max(places) <= axis.breaks[-1], "inside-table")
        cells = np.searchsorted(inner, places)
        on_break = (cells < len(inner)) & (axis.breaks[cells + 1] == places)
        cells += on_break & (np.where(sides, sides, axis.side) > 0)
        at_end = places == axis.breaks[cells + 1]
        if not axis.degree or (at_end | (places == axis.breaks[cells])).all():
            values = values[cells * axis.stride + at_end * axis.degree]
        else:
            shares = axis.share(cells, places).reshape(-1, *[1] * (values.ndim - 1))
            values = polynomial(values[axis.controls_of(cells)], shares)
        values = np.moveaxis(values, 0, -1)
        moved.append(names.index(name))
    need(len(set(moved)) == len(moved), "arguments-affine")
    return np.moveaxis(values.reshape(*values.shape, *[1] * (len(lines) - len(moved))), range(len(moved)), moved)


@run_cache(8)
def _grid(
    tables: tuple[Node, ...], spans: tuple[tuple[Span, Node, bool], ...]
) -> tuple[tuple[Line, ...], dict[Node, Exact]]:
    """The lines, and the values of the tables and the inputs, which many claims share."""
    axes = [(axis, _argument(place)) for each in tables for axis, place in zip(each.data.axes, each.args, strict=True)]
    lines = tuple(
        _line(span, scale, [pair for pair in axes if pair[1].name == span.name], is_level)
        for span, scale, is_level in spans
    )
    need(prod(len(line.places) for line in lines) <= MAX_CORNERS, "few-corners")
    inputs = zip(lines, np.ix_(*(line.places for line in lines)), strict=True)
    return lines, {var(line.name): own for line, own in inputs} | {each: _at_corners(each, lines) for each in tables}


def corners(expr: Node, region: Region, along: str | None = None) -> Corners:
    """On the region's box, in the free inputs that the expression mentions and `along`, wherever it is defined.

    Raises Refused for an expression with no table, or of none of the forms.
    """
    return _corners(substitute(expr, region.fixed), region.spans, along if along not in expr.free else None)


@run_cache(8)
def _corners(expr: Node, spans: tuple[Span, ...], along: str | None) -> Corners:
    need(tables_in(expr), "has-table")
    expr = narrowed(expr, Region(spans))
    used = [span for span in spans if span.low is not span.high and span.name in (*expr.free, along)]
    need(expr.free <= {span.name for span in used} and used, "inputs-exist")
    scales = _scales(expr)
    expr = substitute(expr, {name: var(name) / scale for name, scale in scales.items()})
    degrees, form = _degrees(expr)
    lines, known = _grid(
        tuple(tables_in(expr)), tuple((span, scales.get(span.name, ONE), not degrees[span.name]) for span in used)
    )
    values: dict[Node, Any] = dict(known)
    for node in walk(expr, into=lambda node: () if node in known else node.args):
        if node not in known:
            values[node] = _apply(node, [values[arg] for arg in node.args])
    return Corners(lines, np.broadcast_to(values[expr], [len(line.places) for line in lines]), form)


def _apply(node: Node, args: list[Any]) -> Any:
    if node.op == "const":
        return np.array(to_fmpq(node.data), object)
    if node.op == "sum":
        scaled = (arg if weight == 1 else arg * to_fmpq(weight) for arg, weight in zip(args, node.data[1], strict=True))
        return reduce(np.add, scaled) + to_fmpq(node.data[0])
    if node.op == "product":
        return reduce(np.multiply, (arg ** int(power) for arg, power in zip(args, node.data, strict=True)))
    return np.abs(*args) if node.op == "abs" else np.maximum(*args)

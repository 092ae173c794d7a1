"""Rigorous binary64 bounds on the table's functions: from Arb at each point, or for many from tables."""

from functools import cache, lru_cache
from math import factorial, inf

import numpy as np
from flint import arb, ctx

from envelope_cli.exact.balls import ball
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import Node, call, var
from envelope_cli.kernel.arithmetic.interval import Array
from envelope_cli.kernel.arithmetic.tabled import TABLED, from_tables

DEGREE = 8
CELLS_PER_UNIT = 32
FEW_POINTS = 24  # up to this many, Arb is quicker than the tables
POINTS_PER_CELL = 40  # below this, a cell costs more than it saves
CELL_ACCURACY = 2.0**-44  # relative; a looser bound is left to Arb
UNDERFLOW = 2.0**-1000
_EVEN_CELLS = {"tan", "sinh", "cosh"}  # for the others, cells grow with the argument


def float_ends(value: arb) -> tuple[float, float]:
    """(-low, high). At 53 bits an end converts exactly unless it underflows, which UNDERFLOW covers, or overflows."""
    with ctx.workprec(53):
        return _float_ends(value)


def _float_ends(value: arb) -> tuple[float, float]:
    if not value.is_finite():
        return inf, inf
    low, high = value.lower(), value.upper()
    minus_low, top = -float(low), float(high)
    if -UNDERFLOW < minus_low < UNDERFLOW:
        minus_low = UNDERFLOW if low < 0 else 0.0
    if -UNDERFLOW < top < UNDERFLOW:
        top = UNDERFLOW if high > 0 else 0.0
    return minus_low, top


def function_ends(name: str, points: Array) -> Array:
    """(-low, high) at each point."""
    ends = np.empty((2, points.size))
    bulk, least = (from_tables, FEW_POINTS) if name in TABLED else (_from_cells, 32 * POINTS_PER_CELL)
    pending = ~bulk(name, points, ends) if points.size > least else np.ones(points.size, bool)
    if listed := points[pending].tolist():
        function = FUNCTIONS[name].ball
        with ctx.workprec(53):
            found = {point: _float_ends(function(arb(point))) for point in set(listed)}
        ends[:, pending] = np.array([found[point] for point in listed]).T
    return ends


def _from_cells(name: str, points: Array, ends: Array) -> Array:
    """Fill in `ends`, and return where they are tight. Cell widths are powers of 2, so the offsets are exact."""
    scale = np.frexp(points)[1] - 1
    scale = np.zeros_like(scale) if name in _EVEN_CELLS else scale if name == "log" else np.maximum(scale, 0)
    index = np.rint(np.ldexp(points * CELLS_PER_UNIT, -scale))
    usable = (np.abs(index) < 1 << 18) & (np.abs(scale) < 64)
    keys = np.where(usable, index * 128 + (scale + 64), 64).astype(np.int64)
    least = int(keys.min())
    dense = int(keys.max()) - least < 8 * keys.size
    cells = np.flatnonzero(np.bincount(keys - least)) + least if dense else np.unique_counts(keys).values
    if cells.size * POINTS_PER_CELL > points.size:
        return np.zeros(points.size, bool)
    table = np.array([_cell(name, key >> 7, (key & 127) - 64) for key in cells.tolist()]).T.copy()
    if dense:
        lookup = np.zeros(int(cells[-1]) - least + 1, np.intp)
        lookup[cells - least] = np.arange(cells.size)
    position = lookup[keys - least] if dense else np.searchsorted(cells, keys)
    offset = points - np.ldexp(index / CELLS_PER_UNIT, scale)
    value = table[DEGREE][position]
    for row in table[DEGREE - 1 :: -1]:
        value *= offset
        value += row[position]
    error = table[-1][position]
    ends[0], ends[1] = error - value, error + value
    return np.asarray(usable & np.isfinite(value) & (error < np.abs(value) * CELL_ACCURACY))


@cache
def _derivatives(name: str) -> list[Node]:
    nodes = [call(name, var("x"))]
    for _ in range(DEGREE + 1):
        nodes.append(derivative(nodes[-1], "x"))
    return nodes


@lru_cache(1 << 16)
def _cell(name: str, index: int, scale: int) -> tuple[float, ...]:
    """Taylor coefficients about the cell's centre, then a bound on the error of Horner's rule anywhere in the cell.

    The bound is Lagrange's remainder, plus the coefficients' own errors, plus rounding: term k passes through at most
    2k + 1 roundings in Horner's rule, and one more when the bound is added, each of relative size 2**-53.
    """
    *known, last = _derivatives(name)
    with ctx.workprec(80):
        radius = arb(2) ** scale / (2 * CELLS_PER_UNIT)
        centre = 2 * index * radius
        error = abs(ball(last, {"x": arb(centre, radius)})) * radius ** (DEGREE + 1) / factorial(DEGREE + 1)
        coefficients = []
        shared: dict[Node, arb] = {}
        for order, node in enumerate(known):
            exact = ball(node, {"x": centre}, shared) / factorial(order)
            coefficients.append(float(exact.mid()))
            error += (abs(exact - coefficients[-1]) + abs(exact) * (2 * order + 3) * 2.0**-53) * radius**order
        return (*coefficients, float_ends(error * (1 + 2.0**-20) + 2.0**-500)[1])

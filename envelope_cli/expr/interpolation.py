"""The spline through a table's values, in exact arithmetic, for each interpolation as SciPy defines it."""

from typing import Literal, get_args

import numpy as np
from flint import fmpq

from envelope_cli.expr.splines import Axis, Exact, Spline, exact_array

Interpolation = Literal["linear", "nearest", "pchip", "spline"]
INTERPOLATIONS: tuple[Interpolation, ...] = get_args(Interpolation)
CUBIC = ("pchip", "spline")  # these take one input


def interpolant(knots: tuple[Exact, ...], values: Exact, interpolation: Interpolation) -> Spline:
    """Each axis has at least two knots, in rising order. Halfway between two, `nearest` takes the lower one."""
    if interpolation == "nearest":
        halfway = (np.concatenate([each[:1], (each[:-1] + each[1:]) / 2, each[-1:]]) for each in knots)
        return Spline.of([Axis(breaks, 0, -1) for breaks in halfway], values)
    if interpolation == "linear" or values.size == 2:
        return Spline.of([Axis(breaks, 1, 0) for breaks in knots], values)
    (breaks,) = knots
    slopes, thirds = knot_slopes(breaks, values, interpolation), np.diff(breaks) / 3
    cells = np.stack([values[:-1], values[:-1] + slopes[:-1] * thirds, values[1:] - slopes[1:] * thirds], axis=1)
    return Spline.of([Axis(breaks, 3, 1 if interpolation == "pchip" else 2)], np.append(cells, values[-1:]))


def knot_slopes(knots: Exact, values: Exact, interpolation: Interpolation) -> Exact:
    """The slope at each knot, for a cubic interpolation. Each cell is the Hermite cubic of its two ends."""
    widths = np.diff(knots)
    secants = np.diff(values) / widths
    if len(secants) == 1:
        return np.repeat(secants, 2)
    slopes = _pchip if interpolation == "pchip" else _not_a_knot
    return exact_array(slopes(list(widths), list(secants)))


def _parabola_slope(widths: list[fmpq], secants: list[fmpq]) -> fmpq:
    """At the outer end of two cells, the slope of the parabola through their three knots."""
    return secants[0] + (secants[0] - secants[1]) * widths[0] / (widths[0] + widths[1])


def _pchip(widths: list[fmpq], secants: list[fmpq]) -> list[fmpq]:
    """Fritsch and Butland's weighted harmonic mean inside, and Moler's limited parabola at the ends."""

    def inner(before: fmpq, after: fmpq, left: fmpq, right: fmpq) -> fmpq:
        if left * right <= 0:
            return fmpq(0)
        return 3 * (before + after) / ((2 * after + before) / left + (after + 2 * before) / right)

    def end(widths: list[fmpq], secants: list[fmpq]) -> fmpq:
        slope = _parabola_slope(widths, secants)
        if slope * secants[0] <= 0:
            return fmpq(0)
        return 3 * secants[0] if abs(slope) > 3 * abs(secants[0]) else slope

    middle = map(inner, widths, widths[1:], secants, secants[1:])
    return [end(widths, secants), *middle, end(widths[::-1], secants[::-1])]


def _not_a_knot(widths: list[fmpq], secants: list[fmpq]) -> list[fmpq]:
    """The second derivative is continuous, and so is the third at the second knot and the last but one.

    That is a tridiagonal system (de Boor, A Practical Guide to Splines, chapter IV). Three knots give their parabola.
    """
    if len(widths) == 2:
        first, last = _parabola_slope(widths, secants), _parabola_slope(widths[::-1], secants[::-1])
        return [first, 2 * secants[0] - first, last]

    def end(h: list[fmpq], m: list[fmpq]) -> tuple[fmpq, fmpq, fmpq]:
        """The coefficients of the end's slope and of its neighbour's, and the right-hand side."""
        return h[1], h[0] + h[1], ((3 * h[0] + 2 * h[1]) * h[1] * m[0] + h[0] ** 2 * m[1]) / (h[0] + h[1])

    rows = [(fmpq(0), *end(widths, secants))]  # below the diagonal, on it, above it, and the right-hand side
    for before, after, left, right in zip(widths, widths[1:], secants, secants[1:], strict=False):
        rows.append((after, 2 * (before + after), before, 3 * (after * left + before * right)))
    own, neighbour, wanted = end(widths[::-1], secants[::-1])
    rows.append((neighbour, own, fmpq(0), wanted))
    reduced = [(fmpq(0), fmpq(0))]  # each slope is the second number, less the first times the next slope
    for below, on, above, wanted in rows:
        pivot = on - below * reduced[-1][0]
        reduced.append((above / pivot, (wanted - below * reduced[-1][1]) / pivot))
    slopes = [fmpq(0)]
    for factor, rest in reduced[:0:-1]:
        slopes.append(rest - factor * slopes[-1])
    return slopes[:0:-1]

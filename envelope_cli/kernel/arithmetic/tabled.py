"""The commonest functions on many points, from two tables of Arb's values and a polynomial, in IEEE 754 `+ - * /`."""

from collections.abc import Callable
from functools import cache
from math import factorial
from typing import NamedTuple

import numpy as np
from flint import acb, arb, ctx

from envelope_cli.kernel.arithmetic.interval import Array

ACCURACY = 2.0**-45  # relative: 256 u, for u = 2**-53
SMALLEST, LARGEST = 2.0**-200, 600.0  # of an argument's size, so that nothing underflows or overflows
_COARSE = 151


@cache
def _tables() -> tuple[Array, Array]:
    """exp(4 i) and expm1(j / 32), each to within 2 u."""
    with ctx.workprec(80):
        coarse = [float(arb(4 * i).exp()) for i in range(-_COARSE, _COARSE + 1)]
        return np.array(coarse), np.array([float(arb(j / 32).expm1()) for j in range(128)])


def _split(points: Array) -> tuple[Array, Array, Array]:
    """The tables' rows for i and j, and r, where x = 4 i + j / 32 + r exactly and |r| <= 1/64."""
    steps = np.rint(points * 32)
    index = steps.astype(np.intp)
    return (index >> 7) + _COARSE, index & 127, points - steps / 32


def _parts(points: Array) -> tuple[Array, Array]:
    """h to within 2 u and q > -1/64 to within 26 u, with exp(x) = h (1 + q). For 0 <= x < 3.9, h is exactly 1.

    Horner's rule gives p = expm1(r) to within 4 u, of which the series' remainder is under 1/10.
    Then q = m + p + m p for m = expm1(j / 32). Each of these terms is off by at most
    8 u of its size, and their sizes add up to less than 3.2 |q|.
    """
    (coarse, fine), (whole, part, rest) = _tables(), _split(points)
    small = rest / factorial(8)
    for order in range(7, 0, -1):
        small += 1 / factorial(order)
        small *= rest
    middle = fine.take(part)
    return coarse.take(whole), middle + (small + middle * small)


def _exp(points: Array) -> Array:
    """To within 30 u."""
    large, rest = _parts(points)
    return np.asarray(large + large * rest)


def _tanh(points: Array) -> Array:
    """m / (m + 2) for m = expm1(2 |x|), which is within 34 u and passes on no more. Past 100, tanh gains under u."""
    large, rest = _parts(2 * np.minimum(np.abs(points), 100))
    grown = (large - 1) + large * rest
    return np.asarray(np.copysign(grown / (grown + 2), points))


@cache
def _turns() -> tuple[Array, Array]:
    """exp(4 i I) and exp(j I / 32) for the imaginary unit I, each to within 2 u."""
    with ctx.workprec(80):
        coarse = [complex(acb(0, 4 * i).exp()) for i in range(-_COARSE, _COARSE + 1)]
        return np.array(coarse), np.array([complex(acb(0, j / 32).exp()) for j in range(128)])


def _circle(points: Array) -> Array:
    """cos x + I sin x, to within 12 u: three factors of size 1 that are within 2 u, and two products within 3 u."""
    (coarse, fine), (whole, part, rest) = _turns(), _split(points)
    square = rest * rest
    cosine = 1 - square * (1 / 2 - square * (1 / 24 - square / 720))
    sine = rest * (1 - square * (1 / 6 - square * (1 / 120 - square / 5040)))
    return np.asarray(coarse.take(whole) * fine.take(part) * (cosine + 1j * sine))


class Tabled(NamedTuple):
    function: Callable[[Array], Array]
    largest: float = LARGEST  # size of an argument
    least: float = 0  # size of a value: an absolute error of 12 u is relatively small only away from 0


TABLED = {
    "exp": Tabled(_exp),
    "sigmoid": Tabled(lambda points: 1 / (1 + _exp(-points))),
    "tanh": Tabled(_tanh, largest=np.inf),
    "sin": Tabled(lambda points: _circle(points).imag, least=1 / 16),
    "cos": Tabled(lambda points: _circle(points).real, least=1 / 16),
}


def from_tables(name: str, points: Array, ends: Array) -> Array:
    """Fill in `ends` with (-low, high), and return where they are valid."""
    (function, largest, least), sizes = TABLED[name], np.abs(points)
    usable = (sizes > SMALLEST) & (sizes < largest)
    value = function(np.where(usable, points, 0))
    error = np.abs(value) * ACCURACY
    ends[0], ends[1] = error - value, error + value
    return np.asarray(usable & (error > least * ACCURACY))

"""exp, sigmoid and tanh on many points, from two tables of Arb's values and a polynomial, in IEEE 754 `+ - * /`."""

from collections.abc import Callable
from functools import cache
from math import factorial

import numpy as np
from flint import arb, ctx

from envelope_cli.kernel.interval import Array

ACCURACY = 2.0**-47  # relative: 64 u, for u = 2**-53
SMALLEST, LARGEST = 2.0**-200, 600.0  # of an argument's size, so that nothing underflows or overflows
_COARSE = 151


@cache
def _tables() -> tuple[Array, Array]:
    """exp(4 i) and expm1(j / 32), each to within 2 u."""
    with ctx.workprec(80):
        coarse = [float(arb(4 * i).exp()) for i in range(-_COARSE, _COARSE + 1)]
        return np.array(coarse), np.array([float(arb(j / 32).expm1()) for j in range(128)])


def _parts(points: Array) -> tuple[Array, Array]:
    """h to within 2 u and q > -1/64 to within 26 u, with exp(x) = h (1 + q). For 0 <= x < 3.9, h is exactly 1.

    x = 4 i + j / 32 + r exactly, with |r| <= 1/64. Horner's rule gives p = expm1(r) to within 4 u, of which the
    series' remainder is under 1/10. Then q = m + p + m p for m = expm1(j / 32). Each of these terms is off by at most
    8 u of its size, and their sizes add up to less than 3.2 |q|.
    """
    coarse, fine = _tables()
    steps = np.rint(points * 32)
    rest, index = points - steps / 32, steps.astype(np.intp)
    small = rest / factorial(8)
    for order in range(7, 0, -1):
        small += 1 / factorial(order)
        small *= rest
    middle = fine.take(index & 127)
    return coarse.take((index >> 7) + _COARSE), middle + (small + middle * small)


def _exp(points: Array) -> Array:
    """To within 30 u."""
    large, rest = _parts(points)
    return np.asarray(large + large * rest)


def _tanh(points: Array) -> Array:
    """m / (m + 2) for m = expm1(2 |x|), which is within 34 u and passes on no more. Past 100, tanh gains under u."""
    large, rest = _parts(2 * np.minimum(np.abs(points), 100))
    grown = (large - 1) + large * rest
    return np.asarray(np.copysign(grown / (grown + 2), points))


FAMILY: dict[str, Callable[[Array], Array]] = {"exp": _exp, "sigmoid": lambda x: 1 / (1 + _exp(-x)), "tanh": _tanh}


def from_tables(name: str, points: Array, ends: Array) -> Array:
    """Fill in `ends` with (-low, high), and return where they are valid."""
    sizes = np.abs(points)
    usable = (sizes > SMALLEST) & (sizes < (np.inf if name == "tanh" else LARGEST))
    value = FAMILY[name](np.where(usable, points, 0))
    error = np.abs(value) * ACCURACY
    ends[0], ends[1] = error - value, error + value
    return np.asarray(usable)

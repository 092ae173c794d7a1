"""Awkward numbers, and exact views of both arithmetics' results."""

import math
from fractions import Fraction

import numpy as np
import pytest
from flint import arb

from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.arithmetic.multiprecision import Multiprecision
from tests.support.mp_oracle import mp

each_arithmetic = pytest.mark.parametrize("arithmetic", [BINARY64, Multiprecision(64)], ids=["binary64", "arb"])

LANDMARKS = (
    *(0.0, 0.5, 1.0, 2.0, 3.0, 0.1, 2.0**-22, 2.0**-27, 2.0**52, 2.0**53, 1e22),
    *(math.pi / 2, math.pi, 3 * math.pi / 2, 2 * math.pi, 1e6 * math.pi),
    *(5e-324, 2.0**-1022, 2.0**-1000, 2.0**-480, 2.0**-240),  # underflow
    *(332.0, 377.0, 709.782712893384, 745.2, 2.0**480, 2.0**544, 1.7e308),  # overflow
)


def awkward(rng):
    """A float near 0, a power of two, a domain's edge, a turn, underflow or overflow; or an ordinary one."""
    match rng.randrange(4):
        case 0:
            return rng.uniform(-4, 4)
        case 1:
            return math.ldexp(rng.uniform(-1, 1), rng.choice([rng.randint(-30, 8), rng.randint(-1074, 1023)]))
    x = rng.choice(LANDMARKS) * rng.choice([-1, 1])
    return math.nextafter(x, rng.choice([-math.inf, x, math.inf]))


def awkward_ends(rng):
    x = awkward(rng)
    return sorted([x, rng.choice([x, x, awkward(rng), x + rng.random(), x * (1 - rng.random() / 1000)])])


def batch(pairs, arithmetic):
    """From an array whose last axis has the two ends."""
    pairs = np.array(pairs, float)
    with arithmetic.active():
        return Interval.between(pairs[..., 0], pairs[..., 1], arithmetic)


def real(end):
    """An end of either arithmetic, or a rational, as the oracle's number."""
    if isinstance(end, Fraction):
        return mp.mpf(end.numerator) / end.denominator
    if isinstance(end, arb):
        assert end.is_exact() or not end.is_finite()
        return mp.ldexp(*map(int, end.man_exp())) if end.is_finite() else mp.mpf(float(end))
    return mp.mpf(float(end))


def ends_of(interval, *index):
    minus_low, high = interval.ends[(slice(None), *index)]
    return -real(minus_low), real(high)


def encloses(interval, index, value, tolerance=0):
    low, high = ends_of(interval, *index)
    return low - tolerance <= value <= high + tolerance


def ball_encloses(ball, value, tolerance=0):
    return abs(real(ball.mid()) - value) <= real(ball.rad()) + tolerance


def term(text):
    return read_model(SourceFile("model.txt", text.encode()), ModelRequest(dict.fromkeys("xyz", ""), {"f": ""})).term

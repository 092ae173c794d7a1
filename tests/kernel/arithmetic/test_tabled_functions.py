"""The functions that come from tables, against mpmath."""

import mpmath
import numpy as np
import pytest

from envelope_cli.kernel.arithmetic import tabled
from envelope_cli.kernel.arithmetic.binary64 import BINARY64

EXACT = {
    "sin": mpmath.sin,
    "cos": mpmath.cos,
    "exp": mpmath.exp,
    "tanh": mpmath.tanh,
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
}


def awkward_points():
    """All sizes, and both sides of the places where the tables change their entry."""
    rng = np.random.default_rng(7)
    seams = np.concatenate([np.arange(1, 40, 2), rng.integers(1, 38_000, 150)]) / rng.choice([64, 128], 170)
    sizes = [2.0 ** rng.uniform(-220, 11, 300), rng.uniform(0, 8, 500), seams, np.nextafter(seams, 0), [0, 4, 599.99]]
    return np.concatenate([*sizes, -np.concatenate(sizes)])


@pytest.mark.parametrize("name", EXACT)
def test_the_tables_meet_their_error_bound_with_room(name):
    points = awkward_points()
    ends = np.empty((2, points.size))
    usable = tabled.from_tables(name, points, ends)
    assert usable.mean() > 0.6
    with mpmath.workprec(200):
        for x, (minus_low, high) in zip(points[usable].tolist(), ends.T[usable].tolist(), strict=True):
            exact = EXACT[name](mpmath.mpf(x))
            room = abs(exact) * tabled.ACCURACY / 2
            assert -minus_low + room < exact < high - room and high + minus_low < 5 * room, x


@pytest.mark.parametrize("name", EXACT)
def test_points_beyond_the_tables_are_enclosed_too(name):
    points = np.array([0, 1e-300, -1e-70, 600, -650, -800, 1e9, -1e9, *np.linspace(-3, 3, 40)])
    with BINARY64.active():
        ends = BINARY64.function(name, points)
    with mpmath.workprec(2000):
        for x, (minus_low, high) in zip(points.tolist(), ends.T.tolist(), strict=True):
            assert -minus_low <= EXACT[name](mpmath.mpf(x)) <= high, x
    assert -ends[0, 0] == ends[1, 0] == EXACT[name](0)

"""The linear lower bound of a network, and the relaxations that it is made of, against the oracle."""

import random
from itertools import product

import numpy as np
import pytest

from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.derivative import derivative
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.network import relaxation
from envelope_cli.kernel.network.backsubstitution import network
from tests.support.enclosures import each_arithmetic, real, term
from tests.support.mp_oracle import mp, value

CURVES = (
    "tanh(@)",
    "relu(@)",
    "abs(@)",
    "sigmoid(@)*(@)",
    "sin(3*(@))",
    "(@)**2",
    "floor(@)",
    "relu(@ - 0.3)",
    "cbrt(@)",
)
JOINS = ("max(@, #)", "(@)*(#)", "where(@ > 0, #, x)", "tanh(@)*exp(-(@))", "min(@, -(@))")


def random_network(rng, depth):
    def mix(parts):
        return " + ".join(f"({rng.uniform(-1.5, 1.5):.2f})*{part}" for part in (*parts, "1"))

    units = ["x", "y"]
    for _ in range(depth):
        form = rng.choice(CURVES + JOINS)
        units = [f"({form})".replace("@", mix(units)).replace("#", mix(units)) for _ in range(2)]
    return mix(units)


def least_on(node, boxes, arithmetic):
    low, high = np.array(boxes, float).T
    with arithmetic.active():
        return network(node, arithmetic)(np.stack([-low, high])).least


def grid(box, count=3):
    axes = [[mp.mpf(low) + (mp.mpf(high) - low) * k / (count - 1) for k in range(count)] for low, high in box]
    return [dict(zip("xy", at, strict=True)) for at in product(*axes)]


def random_boxes(rng, count):
    starts = [[rng.choice([0, rng.uniform(-2, 2)]) for _ in "xy"] for _ in range(count)]
    return [[[x, x + width] for x in start] for start in starts for width in [rng.choice([0, 1e-6, 0.05, 0.5, 2])]]


@pytest.mark.parametrize("seed", range(3))
@each_arithmetic
def test_the_bound_lies_below_the_network(seed, arithmetic):
    rng, close = random.Random(seed), 0
    for _ in range(12 if arithmetic is BINARY64 else 1):
        text, boxes = random_network(rng, rng.choice([1, 1, 2])), random_boxes(rng, 8)
        with mp.workdps(40):
            values = [[value(text, point) for point in grid(box)] for box in boxes]
        for side in (1, -1):
            for box, found, own in zip(
                boxes, least_on(term(text).value * side, boxes, arithmetic), values, strict=True
            ):
                least = min(side * each for each in own)
                assert found <= least, (text, side, box)
                close += found > least - 1e-3
    assert close


@each_arithmetic
def test_a_relaxations_error_passes_through_later_layers(arithmetic):
    node = term("-relu(3*relu(abs(x) + y + 5) + y - 17.5)").value
    assert least_on(node, [[[-1, 1], [0, 0]]], arithmetic)[0] <= -0.5
    assert least_on(term("-relu(x*y - 0.5)").value, [[[-1, 1], [-1, 1]]], arithmetic)[0] <= -0.5


def test_a_switch_with_a_third_value_is_no_network():
    with pytest.raises(Unknown):
        network(term("where(x == 0, -5, y)").value, BINARY64)


@each_arithmetic
def test_the_bound_lies_below_both_slopes_at_a_kink(arithmetic):
    slope = derivative(term("y*relu(x) - y*relu(2*x) + x*y").value, "x", both_sides=True)
    assert least_on(slope, [[[0, 0], [1, 1]]], arithmetic)[0] <= 0
    assert least_on(-slope, [[[0, 0], [1, 1]]], arithmetic)[0] <= -1


@each_arithmetic
@pytest.mark.parametrize("text", ["sqrt(x + y)", "1/(x - y)", "log(x)*y", "tanh(sqrt(x) + y)", "tan(2*x + y)"])
def test_there_is_no_bound_where_the_network_is_undefined(text, arithmetic):
    assert np.isnan(least_on(term(text).value, [[[-0.001, 1], [0, 0.5]]], arithmetic)).all()


@each_arithmetic
@pytest.mark.parametrize("scale", ["1e-200", "1e-20", "1", "1e17", "1e200"])
def test_rounding_is_covered_when_large_terms_cancel(scale, arithmetic):
    rng = random.Random(scale)
    for text in ("@*(x/3 - y/7)", "relu(@*(x/3 - y/7)) - 1e-3*@*y/7", "(@*x/3 + y)*(x/3 - y/7)"):
        text, points = text.replace("@", scale), [[3 * t, 7 * t] for t in (rng.random() for _ in range(12))]
        for side in (1, -1):
            found = least_on(term(text).value * side, [[[x, x] for x in point] for point in points], arithmetic)
            for least, (x, y) in zip(found, points, strict=True):
                assert not least > side * value(text, {"x": mp.mpf(x), "y": mp.mpf(y)}), (text, x, y)


@pytest.mark.parametrize("curve", CURVES)
def test_a_curve_lies_in_its_relaxations(curve, monkeypatch):
    monkeypatch.setattr(relaxation, "SLOTS", relaxation.BLOCK)  # so that the hashes collide
    rng, text = random.Random(curve), curve.replace("@", "z")
    low = np.array([[rng.uniform(-2, 1) for _ in range(16)]])
    high = low + np.array([rng.choice([1e-3, 0.1, 1, 3]) * rng.uniform(1, 2) for _ in range(16)])
    with BINARY64.active():
        table = relaxation.RelaxationTable(term(text).value, BINARY64)
        table.on(low + 1, high + 1)
        band = table.on(low, high)
    with mp.workdps(40):
        for column, (start, end) in enumerate(zip(low[0], high[0], strict=True)):
            slope, offset, error, middle, radius = (real(row[0, column]) for row in band[:5])
            share = np.full(low.shape, rng.random())
            below, above = (band.line(np.full(low.shape, side), share)[:, 0, column].tolist() for side in (False, True))
            for z in map(mp.mpf, np.linspace(start, end, 24).tolist()):
                y = value(text, {"z": z})
                assert abs(y - slope * z - offset) <= error and abs(y - middle) <= radius
                assert below[0] + below[1] * z <= y <= above[0] + above[1] * z

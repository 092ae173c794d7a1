"""Every function of the table, and its derivatives, against mpmath: on intervals, on Taylor cells and on balls."""

import math
import random
from fractions import Fraction

import pytest
from flint import arb, ctx

from envelope_cli.exact.balls import ball
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import call, real_power, var
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.enclosure.natural import DOUBTFUL, natural_extension
from tests.support.enclosures import awkward_ends, ball_encloses, batch, each_arithmetic, encloses, ends_of, real
from tests.support.mp_oracle import mp

X, Y = var("x"), var("y")
REFERENCES = {
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "erf": lambda x: mp.erf(x) if abs(x) < 30 else mp.sign(x) * (1 - mp.eps),
    "tanh": lambda x: mp.tanh(x) if abs(x) < 300 else mp.sign(x) * (1 - mp.eps),
    "sigmoid": lambda x: min(1 / (1 + mp.exp(-x)), 1 - mp.eps),
    "softplus": lambda x: max(x, 0) + mp.log1p(mp.exp(-abs(x))),
}
each_function = pytest.mark.parametrize("name", FUNCTIONS)


def reference(name, x):
    """None outside the domain."""
    found = REFERENCES.get(name, getattr(mp, name, None))(mp.mpf(x))
    return found if isinstance(found, mp.mpf) and mp.isfinite(found) else None


def probes(low, high):
    """The ends and the middle, and the places where some function turns or has an edge."""
    first = mp.ceil(low / (mp.pi / 2))
    turns = [(first + k) * mp.pi / 2 for k in range(4)] if abs(low) < 1e30 else []
    return [x for x in (low, high, low / 2 + high / 2, -1, 0, 1, *turns) if low <= x <= high]


def has_pole(low, high):
    with mp.workprec(1200):
        return mp.floor(high / mp.pi - 0.5) >= mp.ceil(low / mp.pi - 0.5)


def enclosed(node, boxes, arithmetic):
    return natural_extension((node,), ("x", "y")[: len(boxes)], arithmetic)(batch(boxes, arithmetic))


@each_arithmetic
@each_function
def test_a_function_on_awkward_intervals(name, arithmetic):
    rng = random.Random(name)
    boxes = [awkward_ends(rng) for _ in range(90)] + [[x, x + 0.5] for x in (-1.5, -1, -0.5, 0, 0.5, 1)]
    found, grades = enclosed(call(name, X), [boxes], arithmetic)
    for index, (low, high) in enumerate(boxes):
        values = [reference(name, x) for x in probes(low, high)]
        assert all(encloses(found, [0, index], value) for value in values if value is not None), (low, high)
        if None in values or (name == "tan" and has_pole(low, high)):
            assert grades[0, index] == DOUBTFUL, (low, high)
    assert (grades < DOUBTFUL).any()


@each_function
def test_a_function_on_balls(name):
    rng = random.Random(name)
    for low, high in [awkward_ends(rng) for _ in range(60)] + [[-1, 1], [0, 1], [1, 2], [-1, -1], [0, 0], [1, 1]]:
        with ctx.workprec(rng.choice([20, 64, 200])):
            found = ball(call(name, X), {"x": arb(low).union(arb(high)) if low < high else arb(low)})
        for value in (reference(name, x) for x in probes(low, high)) if found.is_finite() else ():
            assert value is not None and ball_encloses(found, value, abs(value) * 2.0**-480), (low, high)


@each_function
def test_a_function_at_many_close_points(name):
    """Enough points for Taylor cells, which reach their ends, where the remainder is largest."""
    rng = random.Random(name)
    centres = [0, 0.3125, -0.875, 0.96875, 1.0625, 1.5625, 2, -5.5, 24, 320]
    points = [x + rng.choice([-1, 1, rng.uniform(-1, 1)]) / 64 * 0.999999 for x in centres for _ in range(150)]
    points += [1e9] * 5 if name in ("sin", "cos", "tan") else [1e30] * 5 if name in ("atan", "asinh") else []
    found, _ = enclosed(call(name, X), [[[x, x] for x in points]], BINARY64)
    with mp.workprec(120):
        for index, x in list(enumerate(points))[::5]:
            if (value := reference(name, x)) is not None:
                low, high = ends_of(found, 0, index)
                assert low <= value <= high and high - low <= abs(value) * 1e-12 + 1e-140, x


@each_function
def test_a_functions_derivatives(name):
    node, checked = call(name, X), 0
    for order in (1, 2, 3):
        node = derivative(node, "x")
        for x in (-2.5, -0.99, -0.3, 2.0**-20, 0.7, 1.01, 3):
            if reference(name, x) is not None:
                with ctx.workprec(100), mp.workprec(200):
                    wanted = mp.diff(lambda t: reference(name, t), x, order)
                    assert ball_encloses(ball(node, {"x": arb(x)}), wanted, (1 + abs(wanted)) * 1e-25), (order, x)
                checked += 1
    assert checked


@each_function
def test_what_the_table_says_of_a_function(name):
    function = FUNCTIONS[name]
    with ctx.workprec(200):
        for argument, value in function.exact.items():
            assert ball_encloses(ball(value), reference(name, real(ball(argument).mid())), 1e-25)
        for x in (-2.5, -0.6, 0.3, 1.7):
            if (wanted := reference(name, x)) is not None:
                assert not function.parity or reference(name, -x) == function.parity * wanted
                assert not function.identity or ball_encloses(ball(function.identity(X), {"x": arb(x)}), wanted)
    for x in (-2.5, -1, -0.6, 0, 0.3, 1, 1.7):
        signs = [(ball(fact.expr, {"x": arb(x)}), fact.signs) for fact in function.domain(X)]
        assert all((value > 0) - (value < 0) in allowed for value, allowed in signs) == (reference(name, x) is not None)


def power(base, exponent, whole=False):
    if base < 0 and not whole:
        return None
    return mp.mpf(base) ** exponent if base or exponent > 0 else None


@each_arithmetic
@pytest.mark.parametrize("exponent", [*map(Fraction, ("1/2", "-1/2", "3/2", "1/3", "-2/3", "-1", "-2", "5")), None])
def test_powers(exponent, arithmetic):
    """A constant exponent, or else an input."""
    rng = random.Random(str(exponent))
    bases = [awkward_ends(rng) for _ in range(80)] + [[0, 0], [0, 1], [-1, 0], [-1, 1]] * 6
    exponents = [sorted(rng.choices([0, 0, 0.5, -1, 2, math.pi], k=2)) for _ in bases]
    node = X**exponent if exponent else real_power(X, Y)
    found, grades = enclosed(node, [bases, exponents], arithmetic)
    for index, (base, other) in enumerate(zip(bases, exponents, strict=True)):
        with ctx.workprec(64):
            on_ball = ball(node, {"x": arb(base[0]).union(arb(base[1])), "y": arb(other[0]).union(arb(other[1]))})
        for x in probes(*base)[:6]:
            for y in [real(exponent)] if exponent else other:
                value = power(x, y, exponent and exponent.denominator == 1)
                if value is None:
                    assert grades[0, index] == DOUBTFUL and not on_ball.is_finite(), (base, other)
                else:
                    assert encloses(found, [0, index], value, abs(value) * 1e-140), (base, other)
                    assert not on_ball.is_finite() or ball_encloses(on_ball, value, abs(value) * 1e-140), (base, other)

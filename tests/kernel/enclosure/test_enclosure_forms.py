"""Random formulas against the oracle: natural extensions, mean-value and Taylor forms, slopes, balls and Hessians."""

import random
from contextlib import suppress
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from flint import arb, ctx

from envelope_cli.errors import InputError
from envelope_cli.exact.balls import ball
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import call, make, var
from envelope_cli.kernel.enclosure.inertia import UNSURE, positive_eigenvalues
from envelope_cli.kernel.enclosure.natural import DOUBTFUL, natural_extension
from envelope_cli.kernel.enclosure.taylor import taylor_form
from tests.support.enclosures import ball_encloses, batch, each_arithmetic, encloses, ends_of, term
from tests.support.mp_oracle import Beyond, mp, value
from tests.support.random_problems.wild import formula

NAMES = ("x", "y")
PLACES = (-1, -0.5, 0, 0, 0.25, 0.5, 1, 1, 2)
# Kinks, jumps and edges, where a formal derivative says too little.
ROUGH = (
    "abs(x) + y",
    "abs(x*y)*x",
    "relu(x)**2 - max(x, y)",
    "sign(x) + x*y",
    "floor(x + y)",
    "floor(x)*x - ceil(y)",
    "where(x == 0, 5, x) + y",
    "where(x < y, x**2, 1 - y)",
    "where(x >= 0, sqrt(x), y) + 1",
    "where(sqrt(x) > y, 1, 2) + y",
    "sqrt(x) - x*y",
    "x**1.5 + cbrt(y)",
    "sqrt(x**2 + y**2)",
    "x**y",
    "atan2(y, x)",
    "1/x + tan(2*y)",
    "exp(x*y) - x**3*y**2",
)


def formulas(seed, count):
    rng = random.Random(seed)
    for text in (*ROUGH, *(formula(rng, "xy", rng.choice([2, 3])) for _ in range(count))):
        with suppress(InputError):
            yield text, term(text).value


def boxes(rng, count):
    """Their ends are often on a switch or an edge, and some have no width."""

    def ends():
        start, width = rng.choice(PLACES), rng.choice([0, 2.0**-30, 2.0**-6, 0.25, 1])
        return rng.choice([[start, start + width], [start - width, start], [start - width / 4, start + width]])

    return [[ends() for _ in range(count)] for _ in NAMES]


def samples(text, box):
    """The oracle's value at each point of a small grid."""
    axes = [
        dict.fromkeys([low, high, *(x for x in (0, 1) if low < x < high), (low + 3 * high) / 4]) for low, high in box
    ]
    with mp.workdps(130):
        try:
            return {at: value(text, dict(zip(NAMES, map(mp.mpf, at), strict=True))) for at in product(*axes)}
        except Beyond:
            return {}


def noise(found):
    return (1 + abs(found)) * 1e-40


@pytest.fixture(scope="module")
def cases():
    rng, found = random.Random(0), []
    for text, node in formulas(0, 40):
        ends = boxes(rng, 24 if text in ROUGH else 6)
        found.append((text, node, ends, [samples(text, box) for box in zip(*ends, strict=True)]))
    return found


@each_arithmetic
@pytest.mark.parametrize("order", [0, 1, 2, 3])
def test_a_form_encloses_values_and_slopes(cases, order, arithmetic, monkeypatch):
    monkeypatch.setattr("envelope_cli.kernel.enclosure.taylor.MANY_BOXES", 10)  # some cases have more, and some fewer
    for text, node, ends, sampled in cases:
        with arithmetic.active():
            found = taylor_form((node,), NAMES, order, arithmetic)(batch(ends, arithmetic))
        for index, values in enumerate(sampled):
            where = text, ends[0][index], ends[1][index]
            known = {at: each for at, each in values.items() if each is not None}
            assert text not in ROUGH or known == values or not found.defined[0, index], where
            for each in (min(known.values()), max(known.values())) if known else ():
                assert encloses(found.values, [0, index], each, noise(each)), where
            for first, second, axis in product(known, known, (0, 1)) if order == 1 else ():
                if first[axis] < second[axis] and first[1 - axis] == second[1 - axis]:
                    slope = (known[second] - known[first]) / (mp.mpf(second[axis]) - first[axis])
                    assert encloses(found.slopes, [0, axis, index], slope, noise(slope)), where


def test_a_finite_ball_encloses_the_values(cases):
    finite = 0
    for text, node, ends, sampled in cases:
        for *box, values in zip(*ends, sampled, strict=True):
            with ctx.workprec(64):
                found = ball(
                    node, {name: arb(low).union(arb(high)) for name, (low, high) in zip(NAMES, box, strict=True)}
                )
            for each in values.values() if found.is_finite() else ():
                finite += 1
                assert text not in ROUGH if each is None else ball_encloses(found, each, noise(each)), (text, box)
    assert finite > 1000


@each_arithmetic
def test_both_slopes_at_a_kink_are_enclosed(arithmetic):
    slope = derivative(term("abs(x)").value, "x", both_sides=True)
    for node in (slope, derivative(term("abs(sin(x))").value, "x", both_sides=True)):
        low, high = ends_of(natural_extension((node,), ("x",), arithmetic)(batch([[[0, 0]]], arithmetic)).values, 0, 0)
        assert low <= -1 and high >= 1
    assert ball_encloses(found := ball(slope, {"x": arb(0)}), -1) and ball_encloses(found, 1)
    alike = derivative(term("where(x == 0, x, 0) - where(x > 0, x, 0)").value, "x", both_sides=True)
    low, high = ends_of(natural_extension((alike,), ("x",), arithmetic)(batch([[[0, 0]]], arithmetic)).values, 0, 0)
    assert low <= -1 and high >= 0


@each_arithmetic
def test_a_root_that_does_not_exist_is_doubtful(arithmetic):
    root = make("zero", (), ((term("x**2 + 1").value,), ("x",), ((Fraction(1), Fraction(2)),), 0))
    assert (
        natural_extension((call("sin", root) + var("x"),), ("x",), arithmetic)(batch([[[0, 1]]], arithmetic)).grades
        == DOUBTFUL
    )


@each_arithmetic
def test_a_higher_order_sees_through_cancellation(arithmetic):
    node, widths = term("exp(x) - 1 - x - x**2/2").value, []
    for order in (0, 1, 3):
        with arithmetic.active():
            found = taylor_form((node,), ("x",), order, arithmetic)(batch([[[-0.01, 0.01]]], arithmetic))
        low, high = ends_of(found.values, 0, 0)
        widths.append(high - low)
    assert widths[0] > 1e-2 > widths[1] > 1e-5 > widths[2]


@each_arithmetic
@pytest.mark.parametrize(
    "text", ["x**2 + 1.9*x*y + y**2", "x**3 - y**2", "x**2 + 2*x*y**2 + y**2", "sin(x)*cos(y)", "x**2 + y**2 - abs(x)"]
)
def test_eigenvalues_have_their_signs_on_the_whole_box(text, arithmetic):
    ends = boxes(random.Random(text), 40)
    found = positive_eigenvalues(term(text).value, NAMES, batch(ends, arithmetic))
    assert (found != UNSURE).any()
    for count, *box in zip(found, *ends, strict=True):
        for at in samples("0", box) if count != UNSURE and all(low < high for low, high in box) else ():

            def height(a, b, at=at):
                return value(text, {"x": at[0] + a * mp.mpf(1e-9), "y": at[1] + b * mp.mpf(1e-9)})

            mixed = (height(1, 1) - height(1, -1) - height(-1, 1) + height(-1, -1)) / 4
            own = [height(*step) - 2 * height(0, 0) + height(-step[0], -step[1]) for step in ((1, 0), (0, 1))]
            eigenvalues = np.linalg.eigvalsh(np.array([[own[0], mixed], [mixed, own[1]]], float) * 1e18)
            assert (eigenvalues > 0).sum() == count and np.abs(eigenvalues).min() > 1e-14, (box, at)

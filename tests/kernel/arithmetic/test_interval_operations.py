"""The operations of both arithmetics against exact rationals."""

import math
import operator
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from flint import arb, ctx

from envelope_cli.exact.balls import to_fractions
from envelope_cli.exact.region import Span
from envelope_cli.expr.graph import PI, const
from envelope_cli.expr.term import EQ, GE, GT, LE, LT, NE
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.proof.tree import FACE, HIGH, KEEP, Level, children, outer_box
from tests.support.enclosures import awkward, awkward_ends, batch, each_arithmetic, encloses, ends_of, real
from tests.support.mp_oracle import mp

COUNT = 300
BINARY = {
    "add": (operator.add, operator.add),
    "subtract": (operator.sub, operator.sub),
    "multiply": (operator.mul, operator.mul),
    "maximum": (Interval.maximum, max),
    "hull": (Interval.hull, min),
}
UNARY = {
    "negate": (operator.neg, operator.neg),
    "abs": (abs, abs),
    "floor": (Interval.floor, lambda x: Fraction(math.floor(x))),
    "reciprocal": (Interval.reciprocal, lambda x: 1 / x if x else None),
    "sqrt": (Interval.sqrt, lambda x: mp.sqrt(real(x)) if x >= 0 else None),
    "clip": (lambda interval: interval.clip(-1, 2), lambda x: Fraction(min(max(x, -1), 2))),
    **{
        f"power {k}": (lambda interval, k=k: interval.power(k), lambda x, k=k: x**k if x or k > 0 else None)
        for k in (-3, -2, 2, 3, 4, 7)
    },
}


@pytest.fixture(autouse=True)
def exact_products():
    with mp.workprec(4400):
        yield


def members(ends):
    low, high = map(Fraction, ends)
    return [low, high, (low + high) / 2, *([Fraction(0)] if low < 0 < high else [])]


def as_real(value):
    return real(value) if isinstance(value, Fraction) else value


@each_arithmetic
@pytest.mark.parametrize("name", BINARY)
def test_two_operands(name, arithmetic):
    rng, (operation, exact) = random.Random(name), BINARY[name]
    first, second = ([awkward_ends(rng) for _ in range(COUNT)] for _ in range(2))
    with arithmetic.active():
        found = operation(batch(first, arithmetic), batch(second, arithmetic))
    for index, pair in enumerate(zip(first, second, strict=True)):
        values = [exact(*operands) for operands in product(*map(members, pair))]
        assert encloses(found, [index], real(min(values))) and encloses(found, [index], real(max(values))), pair


@each_arithmetic
@pytest.mark.parametrize("name", UNARY)
def test_one_operand(name, arithmetic):
    rng, (operation, exact) = random.Random(name), UNARY[name]
    operands = [awkward_ends(rng) for _ in range(COUNT)]
    with arithmetic.active():
        found = operation(batch(operands, arithmetic))
    for index, ends in enumerate(operands):
        values = [as_real(value) for value in map(exact, members(ends)) if value is not None]
        assert all(encloses(found, [index], value) for value in values), ends


@each_arithmetic
@pytest.mark.parametrize("name", ["add", "subtract", "multiply"])
def test_ordinary_results_are_tight_and_zero_is_exact(name, arithmetic):
    operation, exact = BINARY[name]
    with arithmetic.active():
        found = operation(batch([[0.1] * 2, [0, 0]], arithmetic), batch([[0.7] * 2, [0, 0]], arithmetic))
    low, high = ends_of(found, 0)
    assert high - low <= abs(exact(0.1, 0.7)) * 2.0**-49
    assert ends_of(found, 1) == (0, 0)


@each_arithmetic
def test_linear_maps_survive_cancellation_and_extreme_weights(arithmetic):
    rng = random.Random(1)
    for width in (1, 2, 3, 40):
        for wide in (False, True):
            draw = awkward if wide else lambda rng: rng.uniform(-4, 4)
            weights = [[Fraction(draw(rng) or 1) / 3 for _ in range(width + 1)] for _ in range(6)]
            points = [[draw(rng) for _ in range(12)] for _ in range(width)]
            weights[0][-1] = -sum(weight * Fraction(row[0]) for weight, row in zip(weights[0], points, strict=False))
            rows = [(row[-1], list(enumerate(row[:-1]))) for row in weights]
            operands = batch(np.stack([points, points], axis=-1), arithmetic)
            with arithmetic.active():
                found = Interval(arithmetic.linear_map(rows, width)(operands.ends), arithmetic)
                total = operands.sum()
            for column, point in enumerate(zip(*points, strict=True)):
                assert encloses(total, [column], real(sum(map(Fraction, point))))
                for index, row in enumerate(weights):
                    assert encloses(
                        found, [index, column], real(sum(map(operator.mul, row, map(Fraction, (*point, 1)))))
                    )


@each_arithmetic
def test_a_tiny_weight_does_not_underflow(arithmetic):
    with arithmetic.active():
        apply = arithmetic.linear_map([(Fraction(0), [(0, Fraction(1, 2**900))])], 1)
        found = Interval(apply(batch([[[2.0**-400] * 2]], arithmetic).ends), arithmetic)
    assert encloses(found, [0, 0], mp.ldexp(1, -1300))


@each_arithmetic
def test_signs_are_read_strictly(arithmetic):
    intervals = batch([[-2, -1], [-1, 0], [0, 0], [0, 1], [1, 2], [-1, 1], [5e-324, 1], [-1, 5e-324]], arithmetic)
    found = {signs: np.flatnonzero(intervals[:6].within(signs)).tolist() for signs in (LT, LE, EQ, GE, GT, NE)}
    assert found == {LT: [0], LE: [0, 1, 2], EQ: [2], GE: [2, 3, 4], GT: [4], NE: [0, 4]}
    assert intervals.within(GE)[6] and not intervals.within(LE)[7]


@each_arithmetic
def test_the_middle_lies_between_the_ends(arithmetic):
    rng = random.Random(2)
    boxes = batch([awkward_ends(rng) for _ in range(COUNT)], arithmetic)
    with arithmetic.active():
        middles = arithmetic.middle(boxes.low, boxes.high)
    assert all(encloses(boxes, [index], real(middle)) for index, middle in enumerate(middles))


@each_arithmetic
@pytest.mark.parametrize("exponent", [0, -1, -481, -1001, -1080, -5000, 481, 545, 1024, 5000])
@pytest.mark.parametrize("numerator", [-1, 1])
def test_a_ball_is_rounded_outward(numerator, exponent, arithmetic):
    with ctx.workprec(200):
        ball = arb(numerator) / 3 * arb(2) ** exponent
        low, high = to_fractions(ball)
    with arithmetic.active():
        assert encloses(Interval.of_ball(ball, arithmetic), [0], mp.ldexp(mp.mpf(numerator) / 3, exponent))
    assert low < Fraction(numerator, 3) * Fraction(2) ** exponent < high


@each_arithmetic
def test_a_trees_root_contains_the_exact_box(arithmetic):
    root = outer_box([Span("x", const(Fraction(-1, 3)), PI)], arithmetic)
    assert encloses(root, [0, 0], -mp.one / 3) and encloses(root, [0, 0], +mp.pi)


def test_both_halves_of_a_box_stay_beside_a_face_of_another():
    boxes = np.array([[[-0.0, -4.0]], [[2.0, 6.0]]])
    below, above = children(Level(boxes, np.array([0, FACE]), np.array([[KEEP, HIGH]])), BINARY64)
    assert list(zip(-below[0], above[0], strict=True)) == [(0, 1), (1, 2), (6, 6)]


@pytest.mark.parametrize("side", [-1, 1])
def test_an_astronomically_small_ball_keeps_its_side(side):
    low, high = to_fractions(side * arb(2) ** -(10**8))
    assert low <= 0 <= high and (high if side > 0 else low) != 0

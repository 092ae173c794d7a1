"""Tables as functions: each way of evaluating one, against SciPy and against each other."""

import pickle
import random
from fractions import Fraction

import numpy as np
import pytest
from flint import ctx

from envelope_cli.estimate import estimate
from envelope_cli.exact.balls import ball, from_fraction
from envelope_cli.exact.constants import Undefined, settle, sign, value_at
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import PI, const, var
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.arithmetic.multiprecision import Multiprecision
from envelope_cli.kernel.enclosure.natural import CONTINUOUS, natural_extension
from tests.support.tables import KINDS, NAMES, random_grid


def drawn(seed):
    rng = random.Random(seed)
    grid = random_grid(rng, *KINDS[seed % len(KINDS)])
    names = NAMES[: len(grid.knots)]
    return rng, grid, names, grid.spline().at([var(name) for name in names])


def places(rng, knots):
    """Knots, places halfway between them, and others."""
    low, high = sorted(rng.choices(knots, k=2))
    return low + (high - low) * rng.choice([0, Fraction(1, 2), Fraction(rng.randrange(64), 64)])


@pytest.mark.parametrize("seed", range(3 * len(KINDS)))
def test_values_and_slopes_are_those_of_scipy(seed):
    rng, grid, names, node = drawn(seed)
    for _ in range(6):
        point = [places(rng, knots) for knots in grid.knots]
        exact = value_at(node, dict(zip(names, map(const, point), strict=True))).data
        assert float(exact) == pytest.approx(grid.scipy()(np.array([point], float))[0], abs=1e-9)
        assert estimate(node, dict(zip(names, np.array(point, float)[:, None], strict=True))) == pytest.approx(
            float(exact)
        )
        with ctx.workprec(128):
            assert ball(node, dict(zip(names, map(from_fraction, point), strict=True))).overlaps(from_fraction(exact))
    if grid.interpolation in ("pchip", "spline"):
        inner = np.array(grid.knots[0][:-1], float) + 1 / 32
        for order, each in enumerate([node := derivative(node, "x"), derivative(node, "x")], 1):
            assert estimate(each, {"x": inner}) == pytest.approx(grid.scipy()(inner[:, None], order), abs=1e-8)


@pytest.mark.parametrize("arithmetic", [BINARY64, Multiprecision(128)], ids=["binary64", "arb"])
@pytest.mark.parametrize("seed", range(3 * len(KINDS)))
def test_enclosures_hold_every_exact_value(seed, arithmetic):
    rng = random.Random(seed)
    grid = random_grid(rng, *KINDS[seed % len(KINDS)], step=Fraction(1, 10))
    names = NAMES[: len(grid.knots)]
    node = grid.spline().at([var(name) for name in names])
    slope = derivative(node, "x")
    exprs = node, slope, derivative(slope, names[-1])
    boxes = np.array([[sorted(float(places(rng, knots)) for _ in "ab") for knots in grid.knots] for _ in range(12)])
    boxes[::3, :, 1] = boxes[::3, :, 0]
    boxes[1::3] += np.array([-1e-9, 1e-9])
    with arithmetic.active():
        found, _ = natural_extension(exprs, names, arithmetic)(Interval.between(*boxes.T, arithmetic))
        low, high = found.low.astype(float), found.high.astype(float)
    for index, box in enumerate(boxes.tolist()):
        for _ in range(3):
            ends = [list(map(Fraction, each)) for each in box]
            point = {name: const(places(rng, each)) for name, each in zip(names, ends, strict=True)}
            for row, expr in enumerate(exprs):
                assert low[row, index] <= float(value_at(expr, point).data) <= high[row, index]
    if grid.interpolation != "nearest":
        assert (high - low)[0, ::3].max() < 1e-11


def test_a_box_of_many_cells_gets_its_exact_range():
    grid = random_grid(random.Random(1), "linear", 2, sizes=(30, 30))
    node = grid.spline().at([var("x"), var("y")])
    ends = np.array([[knots[3], knots[27]] for knots in grid.knots], float) + np.array([1e-9, -1e-9])
    with BINARY64.active():
        found, grades = natural_extension((node,), ("x", "y"), BINARY64)(
            Interval.between(*ends.T[:, :, None], BINARY64)
        )
    block = np.array(grid.values, float)[3:28, 3:28]
    assert [found.low.item(), found.high.item()] == pytest.approx([block.min(), block.max()])
    assert grades.item() == CONTINUOUS


def test_an_irrational_place_is_settled_and_one_outside_is_undefined():
    spline = random_grid(random.Random(2), "linear", 1, sizes=(9,)).spline()
    start = const(Fraction(str(spline.axes[0].breaks[0])))
    node = spline.at([start + PI / 10])
    assert settle(node).op != "table" and sign(node - settle(node)) == 0
    with pytest.raises(Undefined):
        sign(spline.at([start - 1]))


def test_a_table_is_the_same_node_in_another_process():
    *_, node = drawn(1)
    assert pickle.loads(pickle.dumps(node)) is node

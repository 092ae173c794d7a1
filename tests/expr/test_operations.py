"""The columns of the table of operations agree with each other."""

import random
from fractions import Fraction

import numpy as np
import pytest

from envelope_cli.estimate import estimate
from envelope_cli.exact import constants
from envelope_cli.exact.balls import ball
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import const, make, substitute, var
from envelope_cli.expr.operations import OPERATIONS
from envelope_cli.expr.structure import branch, domain, guard, signs_of
from envelope_cli.kernel.enclosure.natural import values


@pytest.mark.parametrize("op", [op for op, entry in OPERATIONS.items() if entry.arity])
def test_every_evaluation_gives_the_same_value_and_domain(op):
    entry, generator, checked = OPERATIONS[op], random.Random(op), 0
    names = "abcd"[: entry.arity]
    node = make(op, tuple(map(var, names)))
    for _ in range(12):
        floats = {name: generator.uniform(-2, 2) for name in names}
        point = {name: const(Fraction(value)) for name, value in floats.items()}
        [(low, high, defined)] = values([node], {name: (np.array([x]), np.array([x])) for name, x in floats.items()})
        enclosure = ball(substitute(node, point))
        assert defined[0] == enclosure.is_finite() == constants.satisfies(domain(node), point)
        if not defined[0]:
            continue
        value, checked = float(estimate(node, floats)), checked + 1
        exact = constants.settle(node, point)
        assert [low[0], high[0], float(enclosure), float(ball(exact))] == pytest.approx([value] * 4)
        assert constants.sign(exact) in entry.signs(*(signs_of(x) for x in floats.values()))
        for name, x in floats.items():
            after, before = (estimate(node, floats | {name: x + step}) for step in (1e-7, -1e-7))
            slope = estimate(derivative(node, name), floats)
            assert slope == pytest.approx((after - before) / 2e-7, rel=1e-4, abs=1e-6)
        if entry.switch:
            assert estimate(branch(node, int(np.sign(estimate(guard(node), floats)))), floats) == value
    assert checked

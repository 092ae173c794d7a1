"""A finding's decimals enclose the constants that they stand for."""

import random
from fractions import Fraction

from mpmath import mp

from envelope_cli.expr.graph import call, const
from envelope_cli.kernel.clauses.findings import Amount, enclose, enclose_all


def test_values_of_any_size_are_enclosed_tightly():
    draw = random.Random(0)
    with mp.workdps(80):
        for _ in range(200):
            power, factor = Fraction(draw.randint(-(10**9), 10**9), 10 ** draw.randint(1, 9)), draw.choice((-3, 7))
            low, high = map(mp.mpf, enclose(call("exp", const(power)) * factor))
            true = factor * mp.exp(mp.mpf(power.numerator) / power.denominator)
            assert low <= true <= high <= low + abs(true) * 1e-15


def test_close_values_get_the_digits_that_part_them():
    third = Fraction(1, 3)
    close = enclose_all({"a": Amount(const(third)), "b": Amount(const(third + Fraction(1, 10**30))), "c": Amount(None)})
    assert Fraction(close["a"].bounds[0]) <= third <= Fraction(close["a"].bounds[1]) < Fraction(close["b"].bounds[0])
    assert close["c"].bounds is None

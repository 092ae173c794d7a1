import math
import random
from fractions import Fraction

import pytest
from scipy.stats import beta

from envelope_cli.accuracy.binomial import bound_is_at_most, trials_needed, upper_bound


def test_the_bound_is_that_of_scipy_rounded_up():
    generator = random.Random(0)
    for trials in (1, 2, 10, 59, 300, 5000, 100_000, 5_000_000):
        for events in {0, min(3, trials - 1), generator.randrange(trials) % 20_000, trials - 1}:
            confidence = Fraction(generator.choice(["0.5", "0.9", "0.95", "0.999999"]))
            exact = beta.isf(float(1 - confidence), events + 1, trials - events)
            assert exact * (1 - 1e-9) <= upper_bound(events, trials, confidence) <= exact * (1 + 1.001e-4)
    assert upper_bound(7, 7, Fraction("0.95")) == 1


@pytest.mark.parametrize(
    ("events", "trials", "share"), [(0, 2, "1/2"), (1, 9, "0.3"), (4, 60, "0.15"), (20, 41, "1/2")]
)
def test_a_tie_is_settled_exactly(events, trials, share):
    p, hair = Fraction(share), Fraction(1, 10**120)
    confidence = 1 - sum(math.comb(trials, k) * p**k * (1 - p) ** (trials - k) for k in range(events + 1))
    assert bound_is_at_most(p, events, trials, confidence) is True
    assert bound_is_at_most(p, events, trials, confidence + hair) is False
    assert bound_is_at_most(p - hair, events, trials, confidence) is False


def test_the_sizes_of_tests_without_a_failure():
    pairs = [("0.05", "0.95"), ("0.01", "0.95"), ("0.1", "0.9"), ("0.001", "0.99")]
    assert [trials_needed(*map(Fraction, pair)) for pair in pairs] == [59, 299, 22, 4603]

"""Rounding to a format, against the processor's and Python's own conversions."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

from envelope_cli.formula.program.formats import FLOAT16, FLOAT32, FLOAT64, rounded_number


@pytest.mark.parametrize("format", [FLOAT16, FLOAT32])
def test_narrow_formats_round_as_the_processor_does(format):
    """Two bits more than the format has give many ties. The exponents pass both ends of its range."""
    generator, reach = random.Random(0), format.highest.bit_length()
    for _ in range(3000):
        bits = generator.choice([1, format.precision + 1, format.precision + 2, 50])
        whole = generator.choice([generator.getrandbits(bits), (1 << bits) - 1]) * generator.choice([-1, 1])
        exponent = generator.choice([-reach - format.precision, -reach, 0, reach]) + generator.randint(-2, 5)
        number = math.ldexp(whole, exponent - bits)
        with np.errstate(over="ignore"):
            assert str(rounded_number(Fraction(number), format)) == str(float(np.array(number).astype(format.name)))


def test_binary64_rounds_as_division_of_integers_does():
    generator = random.Random(1)
    for _ in range(2000):
        top, bottom = generator.getrandbits(54), generator.choice([1 << 54, generator.getrandbits(54) | 1 << 53])
        number = Fraction(top, bottom) * Fraction(2) ** (generator.choice([-1073, -1022, 0, 1020]) + top % 3)
        assert rounded_number(number, FLOAT64) == float(number)
    edge = Fraction(2**1024 - 2**970)
    assert (rounded_number(edge, FLOAT64), rounded_number(1 - edge, FLOAT64)) == (math.inf, -FLOAT64.highest)

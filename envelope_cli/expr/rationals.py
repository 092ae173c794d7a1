"""Exact conversions between Python's fractions and FLINT's."""

from fractions import Fraction
from typing import Any

from flint import fmpq


def to_fmpq(value: Fraction | int) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def to_fraction(value: Any) -> Fraction:
    """A rational of FLINT or of sympy, both of which call its parts `p` and `q`."""
    return Fraction(int(value.p), int(value.q))

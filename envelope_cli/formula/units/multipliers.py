"""The bare numbers that multiply a value, kept to notice a conversion by hand that would be applied again.

They can only cause a refusal, and never enter a value, so floating point serves.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import combinations, islice, product
from typing import TypeAlias

from envelope_cli.expr.graph import PI, Node

Multipliers: TypeAlias = tuple[tuple[float, ...], ...]  # for each term of a sum, the logarithms of its numbers
NONE: Multipliers = ((),)
TOLERANCE = 0.003  # 0.0175 passes for pi/180, and 2.2 for the pounds in a kilogram
TOLERANCE_OF_PART = 0.001  # tighter, as a conversion has many parts that a number may resemble by chance
_MOST_TERMS, _MOST_NUMBERS = 16, 8


def log_size(constant: Node) -> float:
    """The logarithm of the size of a product of powers of fractions and pi, such as a unit's scale."""
    if constant.op == "sum":
        return _log(constant.data[1][0]) + log_size(constant.args[0])
    if constant.op == "product":
        return sum(float(power) * log_size(base) for base, power in zip(constant.args, constant.data, strict=True))
    return math.log(math.pi) if constant is PI else _log(constant.data)


def _log(number: Fraction) -> float:
    return math.log(abs(number.numerator) or 1) - math.log(number.denominator)


def of_number(number: Node) -> Multipliers:
    return ((size,),) if (size := log_size(number)) else NONE


def of_sum(terms: Iterable[Multipliers]) -> Multipliers:
    return tuple(islice(dict.fromkeys(numbers for term in terms for numbers in term), _MOST_TERMS))


def of_product(factors: Iterable[tuple[Multipliers, Fraction | int]]) -> Multipliers:
    terms = NONE
    for factor, exponent in factors:
        if factor != NONE and -100 < exponent < 100:
            pairs = islice(product(terms, factor), _MOST_TERMS)
            terms = tuple((*old, *(float(exponent) * size for size in new))[-_MOST_NUMBERS:] for old, new in pairs)
    return terms


def _partial_products(multipliers: Multipliers) -> Iterator[float]:
    for numbers in multipliers:
        for count in range(1, 5):
            yield from map(sum, combinations(numbers, count))


def contain(multipliers: Multipliers, factor: Node, tolerance: float = TOLERANCE) -> bool:
    """Whether some numbers of one term multiply to about `factor`."""
    size = log_size(factor)
    return abs(size) > 2 * TOLERANCE and any(abs(each - size) < tolerance for each in _partial_products(multipliers))


def lean_to(multipliers: Multipliers, factor: Node) -> bool:
    """Whether the numbers of every term multiply to something nearer to `factor` than to 1."""
    size = log_size(factor)
    return abs(size) > 3 and all(abs(total - size) < abs(total) for total in map(sum, multipliers))

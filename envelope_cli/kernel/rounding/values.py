"""The values of a format, held exactly in binary64: rounding to them, their spacing, and their order."""

from math import inf

import numpy as np
from numpy.typing import ArrayLike

from envelope_cli.exact.constants import Gap, bounds, rational
from envelope_cli.expr.graph import Node
from envelope_cli.formula.program.formats import Format
from envelope_cli.formula.program.formats import rounded_number as rounded_number
from envelope_cli.formula.program.formats import tiniest as tiniest
from envelope_cli.kernel.arithmetic.interval import Array, Mask

MAX_WHOLE = 2.0**52  # beyond this, integers are not followed


def highest(format: Format) -> float:
    return float(format.highest or 0) if format.kind == "float" else min(float(format.highest or 0), MAX_WHOLE)


def lowest(format: Format) -> float:
    return max(float(format.lowest or 0), -highest(format) - (format.kind == "integer" and highest(format) < MAX_WHOLE))


def includes(format: Format, other: Format) -> bool:
    """Whether each value of the other format is one of this."""
    if other.kind == "real":
        return False
    if format.kind == "float":
        return other.precision <= format.precision if other.kind == "float" else highest(other) < 2**format.precision
    return other.kind != "float" and lowest(format) <= lowest(other) and highest(other) <= highest(format)


def nearest(numbers: ArrayLike, format: Format) -> Array:
    """By IEEE 754 conversion, with ties to even and overflow to infinity. For an integer format, they are whole."""
    array = np.asarray(numbers)
    return (array.astype(format.name) if format.kind == "float" else array).astype(float, copy=False)


def following(values: Array, format: Format) -> Array:
    """The next value above each."""
    if format.kind != "float":
        return values + 1
    typed = values.astype(format.name)
    return np.asarray(np.nextafter(typed, np.array(inf, typed.dtype)), float)


def at_least(numbers: Array, format: Format) -> Array:
    """The least value that is no smaller."""
    if format.kind != "float":
        return np.asarray(np.ceil(numbers))
    near = nearest(numbers, format)
    return np.where(near < numbers, following(near, format), near)


def rank(values: Array, format: Format) -> Array:
    """Whole numbers that count the values in order, with 0 for both zeros."""
    if format.kind != "float":
        return values.astype(np.int64)
    sizes = np.abs(values).astype(format.name)
    return np.asarray(sizes.view(f"i{sizes.itemsize}").astype(np.int64) * np.where(values < 0, -1, 1))


def ranked(ranks: Array, format: Format) -> Array:
    """The inverse of `rank`."""
    if format.kind != "float":
        return ranks.astype(float)
    sizes = np.abs(ranks).astype(f"i{np.dtype(format.name).itemsize}").view(format.name)
    return np.asarray(sizes.astype(float) * np.where(ranks < 0, -1, 1))


def is_power_of_two(sizes: Array) -> Mask:
    return np.asarray(np.frexp(sizes)[0] == 0.5)


def spacing_below(sizes: Array, format: Format, share: float = 1) -> Array:
    """This share, 1 or 1/2, of the widest gap between the values in [-size, size]; more if that underflows."""
    fraction, exponent = np.frexp(sizes)
    gap = np.ldexp(share * (sizes > 0), exponent - (fraction == 0.5) - format.precision)
    return np.where(sizes < inf, np.maximum(gap, share * tiniest(format) or tiniest(format)), inf)


def spacing_above(sizes: Array, format: Format) -> Array:
    """A power of two that divides every value of at least this size."""
    if format.kind != "float":
        return np.full(sizes.shape, 0.0 if format.kind == "real" else 1.0)
    return np.asarray(np.maximum(np.ldexp(1.0 * (sizes > 0), np.frexp(sizes)[1] - format.precision), tiniest(format)))


def rounded_constant(constant: Node, format: Format) -> float:
    """The nearest value of a float format. Raises Unknown."""
    if constant.op == "const":
        return rounded_number(constant.data, format)
    low, high = (rounded_number(end, format) for end in bounds(constant, 256))
    if low == high:
        return high
    if (number := rational(constant)) is None:
        raise Gap("constants_tie")
    return rounded_number(number, format)

"""Which tables can be built. A refusal has no place yet."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

from envelope_cli.errors import InputError
from envelope_cli.expr.interpolation import CUBIC, INTERPOLATIONS, Interpolation
from envelope_cli.expr.splines import Exact
from envelope_cli.formula.wording import listing, shorten

MAX_INPUTS = 6
# Each exact slope of a not-a-knot spline depends on every knot, and has about as many bits as all their spacings.
MAX_SPLINE_KNOTS, MAX_SPLINE_BITS = 2_000, 40_000


def find_interpolation(name: str | None) -> Interpolation:
    if name is not None and name.lower() not in INTERPOLATIONS:
        raise InputError(f"unknown interpolation {shorten(name)}; choose {listing(INTERPOLATIONS, 'or')}")
    return cast(Interpolation, (name or "linear").lower())


def require_inputs(count: int, interpolation: Interpolation) -> None:
    if count > MAX_INPUTS:
        raise InputError(f"a table has at most {MAX_INPUTS} inputs, but this one would have {count}")
    if count > 1 and interpolation in CUBIC:
        raise InputError(f"{interpolation} takes one input, but this table has {count}; use linear or nearest")


def require_size(knots: Sequence[Exact], interpolation: Interpolation) -> None:
    if interpolation != "spline":
        return
    widths = knots[0][1:] - knots[0][:-1]
    bits = sum((after / before).height_bits() + 1 for before, after in pairwise(widths))
    if len(knots[0]) > MAX_SPLINE_KNOTS or bits > MAX_SPLINE_BITS:
        raise InputError(
            f"a not-a-knot spline is exact only up to the limit of {MAX_SPLINE_KNOTS:,} points, and fewer if their"
            " spacings have many digits; use pchip or linear, which take any number, or round or thin the points"
        )

"""The enclosure of an implicit function, from the signs of its test on both sides."""

from collections.abc import Callable, Sequence

import numpy as np

from envelope_cli.exact.balls import ball
from envelope_cli.expr.crossings import Crossing
from envelope_cli.expr.term import GT, LT
from envelope_cli.heuristics.root_guesses import newton
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Array, Interval, Mask

REACHES = np.array([1.125, 1.5, 3, 10, 100, np.inf])[:, None]  # times a guess's uncertainty: where signs are tested
CALLS = 2 * len(REACHES) + 6  # about how often the test is evaluated


def enclose(
    data: Crossing, args: Sequence[Interval], test_and_slope: Callable[[Interval], Interval]
) -> tuple[Interval, Mask, Mask]:
    """The values, where the arguments are inside the node's box, and where the test surely changes its sign.

    Where it is defined, the test is negative before its one zero and positive after it. So each place at which the test
    is negative on a whole box is a lower bound there, and each at which it is positive is an upper bound. If there are
    both, the test has those signs at the two ends as well, since it passes through 0 only upward.
    """
    arithmetic, shape = args[0].arithmetic, args[0].ends.shape[1:]
    columns = np.stack([arg.ends.reshape(2, -1) for arg in args], axis=1)
    (below_start, start), (below_end, end) = (BINARY64.ends(ball(each)) for each in (data.low, data.high))
    first, last = float(start), -float(below_end)  # these lie in the range

    def at(places: Array) -> Interval:
        flat = places.reshape(1, -1)
        own = Interval.between(flat, flat, arithmetic).ends
        return test_and_slope(Interval(np.concatenate([own, np.tile(columns, len(places))], axis=1), arithmetic))

    def roughly(places: Array) -> tuple[Array, Array, Array]:
        negated, high = at(places[None]).ends.astype(float)
        return high[0] / 2 - negated[0] / 2, high[0] / 2 + negated[0] / 2, high[1] / 2 - negated[1] / 2

    guess, blur = newton(roughly, first, last, columns.shape[2])
    with np.errstate(all="ignore"):
        places = np.fmin(np.fmax(np.concatenate([guess - blur * REACHES, guess + blur * REACHES]), first), last)
    values = at(places)[0]
    before, after = (values.within(signs).reshape(places.shape) & (first <= last) for signs in (LT, GT))
    low = np.where(before, places, -float(below_start)).max(axis=0)
    high = np.where(after, places, float(end)).min(axis=0)
    changes, inside = np.reshape(before.any(axis=0) & after.any(axis=0), shape), np.ones(shape, bool)
    for arg, (least, most) in zip(args, data.box, strict=True):
        inside &= (arg.low > float(least)) & (arg.high < float(most))
    return (
        Interval.between(np.minimum(low, high).reshape(shape), np.maximum(low, high).reshape(shape), arithmetic),
        inside,
        changes,
    )

"""The strategy for one zero in an interval."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from envelope_cli.exact.constants import bounds, simplest_between
from envelope_cli.expr.graph import const, walk
from envelope_cli.kernel.proof.goals import Root
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.search.engine import Search, strategy
from envelope_cli.search.numeric.newton import enclosed, evaluator, exact_fraction

PRECISIONS = (96, 320, 1280)
NODE_WORK = 200


def _bracketed(context: Any, function: Callable[[Any], Any], low: Any, high: Any) -> Any:
    """The zero of a monotone function, or None if this precision sees no sign change."""
    inset = context.ldexp(high - low, 12 - context.prec * 3 // 4)
    low, high = low + inset, high - inset
    at_low, at_high = function(low), function(high)
    if not at_low * at_high < 0:
        return None
    # Bisect until the function is nearly straight, for only then is a secant method quick.
    for _ in range(context.prec):
        middle = (low + high) / 2
        value = function(middle)
        straight = abs(2 * value - at_low - at_high) < abs(at_high - at_low) / 8
        if not value:
            return middle
        low, at_low, high, at_high = (
            (middle, value, high, at_high) if value * at_low > 0 else (low, at_low, middle, value)
        )
        if straight:
            break
    width, rise = high - low, at_high - at_low
    return low + width * context.findroot(lambda t: function(low + width * t) / rise, (0, 1), "anderson", verify=False)


@strategy(Root)
def _root(search: Search, goal: Root) -> Iterator[Step]:
    from mpmath import mp

    expr, name = goal.expr, goal.name
    for bits in PRECISIONS:
        search.work += NODE_WORK * len(walk(expr))
        low, high = bounds(goal.low, bits)[1], bounds(goal.high, bits)[0]
        with mp.workprec(bits):
            evaluate = evaluator(mp, [expr], [name])
            ends = (mp.mpf(end.numerator) / end.denominator for end in (low, high))
            try:
                found = _bracketed(mp, lambda x, evaluate=evaluate: evaluate(x)[0], *ends) if low < high else None  # type: ignore[misc]
            except ArithmeticError:
                continue
        if found is None or not low < (root := exact_fraction(found)) < high:
            continue
        radius = min(root - low, high - root, max(abs(root), (high - low) / 2 ** (bits // 8))) / 2 ** (bits * 5 // 8)
        simple = simplest_between(root - radius, root + radius)
        if simple.denominator**2 * radius < Fraction(1, 1 << 16):
            yield {"rule": "at", "at": const(simple)}
        if point := enclosed([expr], [name], [root], [radius]):
            yield {"rule": "at", "at": point[name]}

"""Locate the zeros of systems with mpmath, as boxes that the kernel confirms by Krawczyk's test."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import count
from typing import Any

from flint import arb, ctx

from envelope_cli.exact.balls import crossing
from envelope_cli.exact.constants import Unknown, bounds, value_at
from envelope_cli.expr import kernel_sums
from envelope_cli.expr.crossings import CROSSINGS
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, make, walk
from envelope_cli.expr.operations import JUMPS

BITS = 320
LARGEST_BITS = 256  # of a function's argument; mpmath would take for ever on a huge one
MAX_EVALUATIONS = 100


def evaluator(context: Any, roots: Sequence[Node], names: Sequence[str]) -> Callable[..., list[Any]]:
    """Evaluates analytic expressions in mpmath."""

    def number(value: Fraction) -> Any:
        return context.mpf(value.numerator) / value.denominator

    special: dict[str, Callable[..., Any]] = {
        "sigmoid": lambda x: 1 / (1 + context.exp(-x)),
        "softplus": lambda x: context.log1p(context.exp(x)),
        "cbrt": lambda x: context.sign(x) * context.cbrt(abs(x)),
        "pow": context.power,
        "abs": abs,
        "max": max,
    }
    nodes = walk(*roots, into=lambda node: node.args if node.free else ())
    constants = {node: number(bounds(node, context.prec + 8)[0]) for node in nodes if not node.free}
    steps = [node for node in nodes if node.free and node.args]
    numbers = {
        node: [number(each) for each in ((*node.data[1], node.data[0]) if node.op == "sum" else node.data)]
        for node in steps
        if node.op in ("sum", "product")
    }

    def evaluate(*place: Any) -> list[Any]:
        known = constants | {node: place[names.index(node.data)] for node in nodes if node.op == "var"}
        for node in steps:
            args = [known[arg] for arg in node.args]
            if node.op == "sum":
                known[node] = context.fdot([*args, 1], numbers[node])
            elif node.op == "product":
                known[node] = context.fprod(map(context.power, args, numbers[node]))
            elif max(map(context.mag, args)) > LARGEST_BITS:
                raise OverflowError
            elif node.op in CROSSINGS:
                with ctx.workprec(context.prec + 64):
                    zero = crossing(node.data, list(map(arb, args)), is_rough=node.op != "crossing")
                known[node] = context.mpf(zero.mid()) if zero.is_finite() else context.nan
            elif node.op == "kernels":
                with ctx.workprec(context.prec + 64):
                    value = kernel_sums.ball(node.data, *map(arb, args))
                known[node] = context.mpf(value.mid()) if value is not None and value.is_finite() else context.nan
            else:
                known[node] = (special.get(node.op) or getattr(context, node.op))(*args)
        return [context.re(known[root]) for root in roots]

    return evaluate


def exact_fraction(value: Any) -> Fraction:
    negative, mantissa, exponent, _ = value._mpf_
    return Fraction(-int(mantissa) if negative else int(mantissa)) * Fraction(2) ** int(exponent)


def enclosed(
    equations: Sequence[Node], names: Sequence[str], centre: Sequence[Fraction], radii: Sequence[Fraction]
) -> dict[str, Node] | None:
    """The zero near the centre, if the kernel confirms it."""
    box = []
    for middle, radius in zip(centre, radii, strict=True):
        step = Fraction(2) ** (radius.numerator.bit_length() - radius.denominator.bit_length())
        box.append(((round(middle / step) - 2) * step, (round(middle / step) + 2) * step))
    point = {name: make("zero", (), (tuple(equations), tuple(names), tuple(box), i)) for i, name in enumerate(names)}
    try:
        value_at(point[names[0]], {})
    except Unknown:
        return None
    return point


def refined(equations: Sequence[Node], start: Mapping[str, float], scales: Sequence[float]) -> dict[str, Node] | None:
    """The simple zero of a system to which Newton's method leads from the start."""
    from mpmath import mp

    names = list(start)
    slopes = [derivative(equation, name) for equation in equations for name in names]
    if any(node.op in JUMPS for node in walk(*equations, *slopes)):
        return None
    with mp.workprec(BITS):
        evaluate, flat, calls = evaluator(mp, equations, names), evaluator(mp, slopes, names), count()

        def residuals(*place: Any) -> list[Any]:
            if next(calls) > MAX_EVALUATIONS:  # the damping of mpmath's steps has no limit of its own
                raise ArithmeticError
            return evaluate(*place)

        def jacobian(*place: Any) -> Any:
            entries = flat(*place)
            return mp.matrix([entries[row : row + len(names)] for row in range(0, len(entries), len(names))])

        try:
            found = mp.findroot(
                residuals, list(start.values()), solver="mdnewton", J=jacobian, verify=False, maxsteps=12
            )
        except (ArithmeticError, TypeError, ValueError):
            return None
        if not all(mp.isfinite(x) and abs(x) < 1e300 for x in found):
            return None
        centre = [exact_fraction(x) if abs(x) > 1e-300 else Fraction(0) for x in found]
    return enclosed(equations, names, centre, [Fraction(scale) / 2**120 for scale in scales])

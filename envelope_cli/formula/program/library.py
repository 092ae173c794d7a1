"""The library functions that a program may call, in terms of the graph's few operations."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from envelope_cli.expr import graph
from envelope_cli.expr.functions import FUNCTIONS, HALF
from envelope_cli.expr.graph import ONE, PI, ZERO, Node, call, const, select
from envelope_cli.expr.term import GE, NE, Fact


class LibraryFunction(NamedTuple):
    value: Callable[..., Node]
    # Each fact that the arguments must meet, with what its violation means. None if the function is total.
    domain: Callable[..., list[tuple[Fact, str]]] | None = None


def _smooth(name: str, shift: int = 0, finish: Callable[[Node], Node] = lambda value: value) -> LibraryFunction:
    """`finish` of one of `FUNCTIONS`, taken at the argument plus `shift`."""
    function = FUNCTIONS[name]
    below, above = ("below", "above") if function.closed else ("not above", "not below")
    faults = [f"is {below} {function.lowest - shift}"] if function.lowest is not None else []
    faults += [f"is {above} {function.highest - shift}"] if function.highest is not None else []
    faults += ["is at a pole"] if function.pole else []

    def domain(u: Node) -> list[tuple[Fact, str]]:
        facts = function.domain(u + shift if shift else u)
        return [(fact, "its argument {0} " + fault) for fact, fault in zip(facts, faults, strict=True)]

    return LibraryFunction(lambda u: finish(call(name, u + shift if shift else u)), domain if faults else None)


def _atan2(y: Node, x: Node) -> Node:
    """By the half-angle formula, which is smooth across x = 0."""
    radius = (x**2 + y**2) ** HALF
    right, left = 2 * call("atan", y / (radius + x)), 2 * call("atan", -y / (radius - x))
    return select(x, select(y, left - PI, PI, left + PI), right, right)


def truncated(u: Node) -> Node:
    """Rounded to a whole number, towards 0."""
    return select(u, -graph.floor(-u), graph.floor(u), graph.floor(u))


LIBRARY: dict[str, LibraryFunction] = {
    **{name: _smooth(name) for name in FUNCTIONS},
    "expm1": _smooth("exp", finish=lambda value: value - 1),
    "log1p": _smooth("log", shift=1),
    "log2": _smooth("log", finish=lambda value: value / call("log", const(2))),
    "log10": _smooth("log", finish=lambda value: value / call("log", const(10))),
    "sqrt": LibraryFunction(lambda u: u**HALF, lambda u: [(Fact(u, GE), "its argument {0} is negative")]),
    "atan2": LibraryFunction(_atan2, lambda y, x: [(Fact(x**2 + y**2, NE), "both of its arguments are 0")]),
    "abs": LibraryFunction(graph.absolute),
    "sign": LibraryFunction(lambda u: select(u, -ONE, ZERO, ONE)),
    "floor": LibraryFunction(graph.floor),
    "ceil": LibraryFunction(lambda u: -graph.floor(-u)),
    "max": LibraryFunction(graph.maximum),
    "min": LibraryFunction(graph.minimum),
    # The code is `u < 0 ? slope * u : u`. This form shows that it is continuous.
    "leaky_relu": LibraryFunction(lambda u, slope: slope * u + (1 - slope) * graph.maximum(u, ZERO)),
}

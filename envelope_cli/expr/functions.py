"""The table of smooth functions of one argument. Adding a function means one entry here."""

from collections.abc import Callable, Mapping
from dataclasses import field
from fractions import Fraction
from typing import Any, Literal

from envelope_cli.expr.graph import ONE, PI, ZERO, Node, call, const
from envelope_cli.expr.term import GE, GT, NE, Fact
from envelope_cli.records import record

HALF = Fraction(1, 2)


@record
class Function:
    """A function that is continuous on its domain, and analytic except where one of its `edges` is 0."""

    derivative: Callable[[Node, Node], Node]  # from the argument and the function's own node
    ball: Callable[[Any], Any]  # the function on an Arb ball
    shape: Literal["rising", "falling", "valley", "wave", "branches"] = "rising"
    lowest: int | None = None  # the ends of the domain
    highest: int | None = None
    closed: bool = True  # whether the domain has its ends
    bounds: tuple[int | None, int | None] = (None, None)  # of the values
    exact: Mapping[Node, Node] = field(default_factory=dict)  # argument -> value
    parity: int = 0  # 1 if even, -1 if odd
    pole: Callable[[Node], Node] | None = None  # undefined where this is 0
    cusp: bool = False  # has a vertical tangent at 0
    identity: Callable[[Node], Node] | None = None  # the function in terms of more basic ones

    def domain(self, argument: Node) -> list[Fact]:
        """What must hold for the function to be defined."""
        inside = GE if self.closed else GT
        facts = [Fact(argument - self.lowest, inside)] if self.lowest is not None else []
        facts += [Fact(self.highest - argument, inside)] if self.highest is not None else []
        return facts + ([Fact(self.pole(argument), NE)] if self.pole else [])

    def edges(self, argument: Node) -> list[Node]:
        return [fact.expr for fact in self.domain(argument)] + ([argument] if self.cusp else [])


def _exp(u: Node) -> Node:
    return call("exp", u)


def _cube_root(x: Any) -> Any:
    return x if x.is_zero() else -(-x).root(3) if x < 0 else x.root(3)


_ORIGIN = {ZERO: ZERO}
_ROOT2, _ROOT3 = const(2) ** HALF, const(3) ** HALF
_SINES = {ZERO: ZERO, const(HALF): PI / 6, _ROOT2 / 2: PI / 4, _ROOT3 / 2: PI / 3, ONE: PI / 2}

FUNCTIONS: dict[str, Function] = {
    "exp": Function(lambda u, f: f, lambda x: x.exp(), bounds=(0, None), exact={ZERO: ONE}),
    "log": Function(lambda u, f: 1 / u, lambda x: x.log(), lowest=0, closed=False, exact={ONE: ZERO}),
    "cbrt": Function(lambda u, f: f**-2 / 3, _cube_root, exact={ZERO: ZERO, ONE: ONE}, parity=-1, cusp=True),
    "sin": Function(lambda u, f: call("cos", u), lambda x: x.sin(), "wave", bounds=(-1, 1), exact=_ORIGIN, parity=-1),
    "cos": Function(
        lambda u, f: -call("sin", u), lambda x: x.cos(), "wave", bounds=(-1, 1), exact={ZERO: ONE}, parity=1
    ),
    "tan": Function(
        lambda u, f: 1 + f**2,
        lambda x: x.tan(),
        "branches",
        pole=lambda u: call("cos", u),
        identity=lambda u: call("sin", u) / call("cos", u),
    ),
    "asin": Function(
        lambda u, f: (1 - u**2) ** -HALF, lambda x: x.asin(), lowest=-1, highest=1, exact=_SINES, parity=-1
    ),
    "acos": Function(
        lambda u, f: -((1 - u**2) ** -HALF),
        lambda x: x.acos(),
        "falling",
        lowest=-1,
        highest=1,
        bounds=(0, None),
        identity=lambda u: PI / 2 - call("asin", u),
    ),
    "atan": Function(
        lambda u, f: 1 / (1 + u**2),
        lambda x: x.atan(),
        exact={ZERO: ZERO, _ROOT2 - 1: PI / 8, _ROOT3 / 3: PI / 6, ONE: PI / 4, _ROOT3: PI / 3},
        parity=-1,
    ),
    "sinh": Function(lambda u, f: call("cosh", u), lambda x: x.sinh(), identity=lambda u: (_exp(u) - _exp(-u)) / 2),
    "cosh": Function(
        lambda u, f: call("sinh", u),
        lambda x: x.cosh(),
        "valley",
        bounds=(1, None),
        identity=lambda u: (_exp(u) + _exp(-u)) / 2,
    ),
    "tanh": Function(
        lambda u, f: 1 - f**2, lambda x: x.tanh(), bounds=(-1, 1), identity=lambda u: 1 - 2 / (_exp(2 * u) + 1)
    ),
    "asinh": Function(lambda u, f: (u**2 + 1) ** -HALF, lambda x: x.asinh(), exact=_ORIGIN, parity=-1),
    "acosh": Function(
        lambda u, f: (u**2 - 1) ** -HALF, lambda x: x.acosh(), lowest=1, bounds=(0, None), exact={ONE: ZERO}
    ),
    "atanh": Function(
        lambda u, f: 1 / (1 - u**2), lambda x: x.atanh(), lowest=-1, highest=1, closed=False, exact=_ORIGIN, parity=-1
    ),
    "erf": Function(
        lambda u, f: 2 * PI**-HALF * _exp(-(u**2)), lambda x: x.erf(), bounds=(-1, 1), exact=_ORIGIN, parity=-1
    ),
    "sigmoid": Function(
        lambda u, f: f * (1 - f), lambda x: 1 / (1 + (-x).exp()), bounds=(0, 1), identity=lambda u: 1 / (1 + _exp(-u))
    ),
    "softplus": Function(
        lambda u, f: call("sigmoid", u),
        lambda x: x.exp().log1p(),
        bounds=(0, None),
        identity=lambda u: call("log", 1 + _exp(u)),
    ),
}

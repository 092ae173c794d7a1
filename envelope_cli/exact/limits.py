"""One-sided limits of an expression that is analytic on an open interval."""

from collections.abc import Callable
from fractions import Fraction
from math import lcm
from typing import Literal, TypeAlias

from envelope_cli.exact.constants import Gap, Undefined, Unknown, settle, sign, value_at
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import PI, ZERO, Node, call, const, product, rebuild
from envelope_cli.expr.rational_form import TooLarge, factored
from envelope_cli.expr.structure import SWITCHES, has

INFINITE: Literal["infinite"] = "infinite"  # the size grows without bound
Limit: TypeAlias = Node | Literal["infinite"]
HOPITAL_DEPTH, MAX_ROOT = 10, 4


class Approach:
    """The input tends to `place` from one side. `side_sign` gives an expression's sign on the last part of the way."""

    def __init__(self, name: str, place: Node, side_sign: Callable[[Node], int]) -> None:
        self._name, self._place, self._side_sign = name, place, side_sign
        self._known: dict[Node, Limit] = {}
        self._steps = 0

    def limit(self, expr: Node) -> Limit:
        """The limit of the expression, or INFINITE. Raises Unknown if no rule finds it.

        Premise: the expression is analytic on an open interval that ends at the place.
        Theorem: every operation is continuous on its domain, so a value at the place is the limit.
        """
        if expr not in self._known:
            try:
                self._known[expr] = value_at(expr, {self._name: self._place})
            except Undefined:
                self._known[expr] = self._singular(expr)
        return self._known[expr]

    def _singular(self, expr: Node) -> Limit:
        """The limit of an expression that has no value at the place, from its arguments' limits."""
        if expr.op == "pow":
            return self.limit(call("exp", expr.args[1] * call("log", expr.args[0])))
        if expr.op == "product":
            return self._product(expr)
        limits = [self.limit(arg) for arg in expr.args]
        finite = [each for each in limits if isinstance(each, Node)]
        if expr.op == "sum":
            if len(limits) - len(finite) > 1:
                return self._as_one_fraction(expr)
            return rebuild(expr, finite) if len(finite) == len(limits) else INFINITE
        function = FUNCTIONS.get(expr.op)
        if function is None:
            raise Gap("no_limit")
        if finite:
            try:
                return settle(call(expr.op, finite[0]))
            except Undefined:
                return INFINITE  # log, tan and atanh at the open ends of their domains
        if function.shape not in ("rising", "valley"):
            raise Gap("no_limit")
        side = self._side_sign(expr.args[0])
        if expr.op == "atan":
            return PI * side / 2
        bound = function.bounds[side > 0] if function.shape == "rising" else None
        return INFINITE if bound is None else const(bound)

    def _as_one_fraction(self, expr: Node) -> Limit:
        """The limit of a sum of several infinite terms, which may cancel, over a common denominator."""
        self._spend()
        try:
            fraction = factored(expr, "basic")
            fraction = factored(expr, "plain") if has(fraction, SWITCHES) else fraction
        except TooLarge:
            fraction = expr
        if fraction is expr:
            raise Gap("no_limit")
        return self.limit(fraction)

    def _product(self, expr: Node) -> Limit:
        """The limit of a product, whose factors tend to 0, grow, stay bounded, or have another limit.

        Theorems: a bounded factor times one that tends to 0 tends to 0. L'Hopital's rule settles 0 times infinity; its
        premise, that the divisor's derivative is not 0 near the place, is checked.
        """
        small, large, rest, bounded = [], [], [], False
        for base, exponent in zip(expr.args, expr.data, strict=True):
            try:
                found = self.limit(base)
            except Unknown:
                if base.op not in ("sin", "cos") or exponent < 0:
                    raise
                bounded = True
                continue
            if isinstance(found, Node) and sign(found):
                rest.append((found, exponent))
            elif isinstance(found, Node) == (exponent > 0):
                small.append((base, exponent))
            else:
                large.append((base, exponent))
        if bounded and (large or not small):
            raise Gap("no_limit")
        if not (small and large):
            return INFINITE if large else ZERO if small else product(rest)
        degree = lcm(*(exponent.denominator for _, exponent in (*small, *large)))
        if 1 < degree <= MAX_ROOT and any(base.op != "var" for base, power in small + large if power.denominator > 1):
            # Differentiating never removes a root, but a power does.
            whole = product([*small, *large])
            found, side = self.limit(whole**degree), self._side_sign(whole)
            if not isinstance(found, Node):
                return found
            return (found * sign(found)) ** Fraction(1, degree) * side * product(rest)
        # L'Hopital's rule, as 0/0 if that removes the growing factors, else as infinity/infinity.
        self._spend()
        removable = all(exponent < 0 for _, exponent in large) and all(base.op != "exp" for base, _ in small)
        top, bottom = (small, large) if removable else (large, small)
        divisor = derivative(product(bottom) ** -1, self._name)
        if not self._side_sign(divisor):
            raise Gap("no_limit")
        found = self.limit(derivative(product(top), self._name) / divisor)
        return found * product(rest) if isinstance(found, Node) else found

    def _spend(self) -> None:
        """Count one step that may make the expression larger, so that the recursion ends."""
        self._steps += 1
        if self._steps > HOPITAL_DEPTH:
            raise Gap("no_limit")

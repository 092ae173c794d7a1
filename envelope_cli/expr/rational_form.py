"""Exact algebra: an expression as a quotient of polynomials in opaque atoms.

Wherever the expression is defined, its atoms are defined, the denominator is not 0, and the quotient equals it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import comb, prod
from typing import Any, TypeAlias

from flint import fmpq_mpoly_ctx

from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import ONE, ZERO, Node, call, linear, product, rebuild, transform, walk
from envelope_cli.expr.rationals import to_fmpq, to_fraction
from envelope_cli.expr.rewrite import basic, common_measure, single_angles
from envelope_cli.run import run_cache

Polynomial: TypeAlias = Any
Quotient: TypeAlias = tuple[Polynomial, Polynomial]
MAX_TERMS, MAX_DEGREE, MAX_ATOMS = 20_000, 400, 120
MAX_FACTORED_TERMS = 1500
MAX_ROOT_POWER = 48  # roots of one base share an atom if they are at most this power of it


class TooLarge(Exception):
    """The normal form would pass a limit."""


def _radical(node: Node) -> tuple[Node, int] | None:
    """(base, k) if node ** k is a rational function of simpler things."""
    if node.op == "cos":
        return 1 - call("sin", node.args[0]) ** 2, 2
    if node.op == "abs":
        return node.args[0] ** 2, 2
    return (node.args[0], 3) if node.op == "cbrt" else None


class Ring:
    """Polynomials over the rationals in the atoms of some expressions.

    An atom is a part that is no sum, product or constant, or a root of any part. Atoms count as independent variables,
    so an identity of polynomials holds for their real values too. A polynomial that is not 0 shows nothing.
    """

    def __init__(self, *roots: Node) -> None:
        def operands(node: Node) -> Sequence[Node]:
            radical = _radical(node)
            return node.args if node.op in ("sum", "product") else radical[:1] if radical else ()

        nodes = walk(*roots, into=operands)
        exponents: dict[Node, set[Fraction]] = {}
        for node in nodes:
            for arg, power in zip(node.args, node.data, strict=True) if node.op == "product" else ():
                exponents.setdefault(arg, set()).add(power)
            for arg in node.args if node.op == "sum" else ():
                exponents.setdefault(arg, set()).add(Fraction(1))
        for root in roots:
            exponents.setdefault(root, set()).add(Fraction(1))
        size = sum(node.op not in ("sum", "product", "const") for node in nodes)
        size += sum(power.denominator != 1 or base.op == "exp" for base, own in exponents.items() for power in own)
        if size > MAX_ATOMS:
            raise TooLarge
        self._context = fmpq_mpoly_ctx.get(("a", size + 1), "lex")
        self._one = self._context.constant(1)
        self.atoms: list[Node] = []
        self._relations: list[tuple[Polynomial, Quotient]] = []  # monomial = quotient, outermost last
        self._values: dict[tuple[Node, Fraction], Quotient] = {}
        for node in nodes:
            self._convert(node, exponents.get(node, set()))

    def _atom(self, node: Node) -> Polynomial:
        if node not in self.atoms:
            self.atoms.append(node)
        return self._context.gen(self.atoms.index(node))

    def _convert(self, node: Node, exponents: set[Fraction]) -> None:
        """Record the quotient for each power of the node that is used. Related powers share one atom."""
        one = Fraction(1)
        if node.op == "exp":
            unit = common_measure(exponents or [one])
            shared = max(map(abs, exponents or [one])) <= unit * MAX_ROOT_POWER
            for power in sorted(exponents or [one]):
                step = unit if shared else abs(power)
                atom = self._atom(call("exp", node.args[0] * step))
                self._values[node, power] = self._power((atom, self._one), int(power / step))
            return
        fractional = sorted(power for power in exponents if power.denominator != 1)
        degree = common_measure([one, *fractional]).denominator
        shared = bool(fractional) and degree <= 12
        if shared and node.op not in ("sum", "product", "const") and not _radical(node):
            value = self._atom(node ** Fraction(1, degree)) ** degree, self._one
        else:
            value = self._evaluate(node)
            if shared:
                self._relations.append((self._atom(node ** Fraction(1, degree)) ** degree, value))
        self._values[node, one] = value
        for power in sorted(exponents):
            if power.denominator == 1:
                self._values[node, power] = self._power(value, int(power))
            elif shared:
                root = self._atom(node ** Fraction(1, degree)), self._one
                self._values[node, power] = self._power(root, int(power * degree))
            else:
                root = self._atom(node ** (power % 1)), self._one
                self._values[node, power] = self._product(root, self._power(value, power // 1))

    def _evaluate(self, node: Node) -> Quotient:
        """The quotient for a node whose operands have theirs."""
        if node.op == "const":
            return self._one * to_fmpq(node.data), self._one
        if node.op == "product":
            result = self._one, self._one
            for key in zip(node.args, node.data, strict=True):
                result = self._product(result, self._values[key])
            return result
        if node.op == "sum":
            top, bottom = self._one * to_fmpq(node.data[0]), self._one
            for weight, arg in zip(node.data[1], node.args, strict=True):
                over, under = self._values[arg, Fraction(1)]
                common = bottom.gcd(under)
                top = self.times(top, under / common) + self.times(over, bottom / common) * to_fmpq(weight)
                bottom = self.times(bottom, under / common)
            return top, bottom
        atom = self._atom(node)
        if (radical := _radical(node)) and (radical[0], Fraction(1)) in self._values:
            self._relations.append((atom ** radical[1], self._values[radical[0], Fraction(1)]))
        return atom, self._one

    @staticmethod
    def times(first: Polynomial, second: Polynomial) -> Polynomial:
        """The product. Raises TooLarge."""
        if len(first) * len(second) > 50 * MAX_TERMS or first.total_degree() + second.total_degree() > MAX_DEGREE:
            raise TooLarge
        result = first * second
        if len(result) > MAX_TERMS:
            raise TooLarge
        return result

    def _product(self, first: Quotient, second: Quotient) -> Quotient:
        return self.times(first[0], second[0]), self.times(first[1], second[1])

    def _power(self, value: Quotient, exponent: int) -> Quotient:
        count = abs(exponent)
        for part in value:
            if count > MAX_DEGREE or part.total_degree() * count > MAX_DEGREE:
                raise TooLarge
            dense = prod(int(degree) * count + 1 for degree in part.degrees())
            if count > 1 and len(part) > 1 and min(comb(len(part) + count - 1, count), dense) > MAX_TERMS:
                raise TooLarge
        if exponent < 0 and value[0].is_zero():
            raise TooLarge
        top, bottom = value if exponent >= 0 else value[::-1]
        return top**count, bottom**count

    def quotient(self, root: Node) -> Quotient:
        """The numerator and the denominator of one of the roots, in lowest terms."""
        top, bottom = self._values[root, Fraction(1)]
        common = top.gcd(bottom)
        return top / common, bottom / common

    def reduce(self, polynomial: Polynomial) -> Quotient:
        """A quotient that equals the polynomial wherever the atoms are defined, with lower powers of related atoms.

        The relations are (u^(1/k))^k = u, cbrt(u)^3 = u, |u|^2 = u^2 and cos(u)^2 = 1 - sin(u)^2.
        """
        divisor = self._one
        for monomial, (top, bottom) in reversed(self._relations):
            while not (split := divmod(polynomial, monomial))[0].is_zero():
                polynomial = self.times(split[0], top) + self.times(split[1], bottom)
                divisor = self.times(divisor, bottom)
        return polynomial, divisor

    def node(self, polynomial: Polynomial) -> Node:
        """The polynomial as an expression."""
        return linear(
            (to_fraction(weight), product(zip(self.atoms, map(int, powers), strict=False)))
            for powers, weight in polynomial.terms()
        )

    def factor(self, polynomial: Polynomial) -> tuple[Fraction, list[tuple[Polynomial, int]]]:
        """A rational, and the irreducible factors with their powers. Raises TooLarge."""
        if len(polynomial) > MAX_FACTORED_TERMS:
            raise TooLarge
        scale, parts = polynomial.factor()
        return to_fraction(scale), [(part, int(power)) for part, power in parts]


def expanded(root: Node) -> Node:
    """One fraction of expanded polynomials, or the expression itself if that is too large."""
    try:
        ring = Ring(root)
        top, bottom = ring.quotient(root)
        return ring.node(top) / ring.node(bottom)
    except TooLarge:
        return root


def without_squared_roots(root: Node) -> Node:
    """`expanded`, with no squares of square roots or of absolute values."""
    try:
        ring = Ring(root)
        (top, over), (bottom, under) = map(ring.reduce, ring.quotient(root))
        return ring.node(top * under) / ring.node(bottom * over)
    except TooLarge:
        return root


@run_cache(1024)
def canonical(root: Node) -> Node:
    """`basic`, with the arguments of atoms expanded."""

    def expand_arguments(node: Node) -> Node:
        if node.op == "product":
            powers = zip(node.args, node.data, strict=True)
            return rebuild(node, [base if power.denominator == 1 else expanded(base) for base, power in powers])
        return rebuild(node, [expanded(arg) for arg in node.args]) if node.op in (*FUNCTIONS, "abs", "pow") else node

    return basic(transform(basic(root), expand_arguments))


@run_cache(4096)
def vanishes(root: Node) -> bool:
    """Whether the expression is shown to be 0 wherever it is defined. False shows nothing.

    Premise: in one of its normal forms, the numerator reduces to the zero polynomial.
    Theorem: rewrites and relations keep the value, and the denominator is not 0 where the expression is defined.
    """
    for form in (rewrite(root) for rewrite in REWRITINGS.values()):
        try:
            ring = Ring(form)
            if ring.reduce(ring.quotient(form)[0])[0].is_zero():
                return True
        except TooLarge:
            continue
    return False


REWRITINGS: dict[str, Callable[[Node], Node]] = {
    "plain": lambda root: root,
    "basic": canonical,
    "angles": lambda root: single_angles(canonical(root)),
}


@run_cache(1024)
def factored(root: Node, rewriting: str) -> Node:
    """The expression as a product of powers of irreducible polynomials in its atoms. Raises TooLarge."""
    root = REWRITINGS[rewriting](root)
    ring = Ring(root)
    top, bottom = ring.quotient(root)
    sides = [(top, 1), (bottom, -1)]
    if rewriting != "plain":
        sides[:1] = zip(ring.reduce(top), (1, -1), strict=True)
    if sides[0][0].is_zero():
        return ZERO
    result = ONE
    for polynomial, direction in sides:
        scale, parts = ring.factor(polynomial)
        result *= product((ring.node(part), power * direction) for part, power in parts) * scale**direction
    return result

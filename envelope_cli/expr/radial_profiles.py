"""The profile of a radial kernel: its value as a function of the squared distance s from its centre."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import NamedTuple

from envelope_cli.expr.functions import HALF
from envelope_cli.expr.graph import ONE, Node, call, linear, product
from envelope_cli.records import record

Powers = tuple[Fraction, Fraction]


class Shape(NamedTuple):
    """What a profile shares with its derivatives."""

    gaussian: Fraction
    exponential: Fraction
    offset: Fraction  # this and the slope are positive
    slope: Fraction


@record
class Profile:
    """exp(-gaussian s - exponential sqrt(s)) times the sum of the terms, each c s^p (offset + slope s)^q.

    Each 2 p is whole. The Gaussian, Matérn, rational quadratic and multiquadric kernels have this form, and so has
    the derivative of any profile. It is analytic for s > 0. It is defined and continuous at 0 if no p is negative.
    """

    shape: Shape
    terms: tuple[tuple[Powers, Fraction], ...]  # (p, q) and c

    def with_terms(self, terms: Iterable[tuple[Powers, Fraction]]) -> Profile:
        collected: dict[Powers, Fraction] = {}
        for powers, coefficient in terms:
            collected[powers] = collected.get(powers, 0) + coefficient
        return replace(self, terms=tuple(sorted(term for term in collected.items() if term[1])))

    @cached_property
    def slope(self) -> Profile:
        """The derivative for s > 0."""
        gaussian, exponential, _, slope = self.shape
        return self.with_terms(
            term
            for (p, q), c in self.terms
            for term in (
                ((p - 1, q), c * p),
                ((p, q - 1), c * q * slope),
                ((p, q), -c * gaussian),
                ((p - HALF, q), -c * exponential / 2),
            )
        )

    def derivative(self, order: int) -> Profile:
        return self.slope.derivative(order - 1) if order else self

    @property
    def is_analytic(self) -> bool:
        """At 0 too."""
        return not self.shape.exponential and all(p >= 0 and p.denominator == 1 for (p, _), _ in self.terms)

    def is_smooth(self, order: int) -> bool:
        """Whether the derivatives up to this order are continuous at 0, and so are the true ones there."""
        if self.is_analytic:
            return True
        return all(p >= 0 for (p, _), _ in self.terms) and (not order or self.slope.is_smooth(order - 1))

    @cached_property
    def smoothness(self) -> float:
        """The order up to which the kernel's partial derivatives are Lipschitz around its centre.

        With no negative p, a profile is A(s) + r B(s) for r = sqrt(s) and analytic A and B. If its derivative of order
        j has that form, then the kernel is analytic but for a multiple of r^(2j + 1), so that the order is 2j.
        """
        if self.is_analytic:
            return inf
        return max(self.slope.smoothness + 2, 0) if self.is_smooth(0) else -inf

    @property
    def is_mixture_of_gaussians(self) -> bool:
        """Then the kernel is analytic, and positive definite in every dimension (Schoenberg).

        A negative power of offset + slope s is a Laplace transform of a positive function.
        """
        is_mixture = all(p == 0 and q <= 0 and c > 0 for (p, q), c in self.terms)
        return is_mixture and self.shape.gaussian >= 0 and not self.shape.exponential

    def at(self, square: Node) -> Node:
        gaussian, exponential, offset, slope = self.shape
        decay = call("exp", -gaussian * square - exponential * square**HALF) if gaussian or exponential else ONE
        base = offset + slope * square
        return decay * linear((c, product([(square, p), (base, q)])) for (p, q), c in self.terms)

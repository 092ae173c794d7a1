"""Part the real roots of a polynomial exactly, with sympy."""

from fractions import Fraction
from itertools import pairwise

from flint import fmpq_poly

from envelope_cli.expr.rationals import to_fraction
from envelope_cli.kernel.rules.lines.sign_chart import sign_changes

MAX_DEGREE, MAX_CUTS = 80, 2000


def separating_cuts(polynomial: fmpq_poly, low: Fraction, high: Fraction) -> list[Fraction] | None:
    """Cuts from low to high, with at most one sign change by Descartes' rule between neighbours."""
    if not 0 <= polynomial.degree() <= MAX_DEGREE:
        return None
    from sympy import Poly, Rational, Symbol

    simple = polynomial // polynomial.gcd(polynomial.derivative())
    exact = Poly([int(weight) for weight in simple.numer().coeffs()[::-1]], Symbol("x"))
    intervals = exact.intervals(inf=Rational(low), sup=Rational(high), sqf=True, fast=True)
    ends = {to_fraction(end) for interval in intervals for end in interval}
    pending = list(pairwise(sorted({low, high} | {end for end in ends if low < end < high})))[::-1]
    cuts = [low]
    while pending and len(cuts) + len(pending) < MAX_CUTS:
        left, right = pending.pop()
        if sign_changes(simple, left, right) <= 1:
            cuts.append(right)
        else:  # complex roots lie close
            pending += [((left + right) / 2, right), (left, (left + right) / 2)]
    return None if pending else cuts

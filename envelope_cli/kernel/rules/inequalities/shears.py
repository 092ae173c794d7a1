"""The rule that answers a SignClaim in oblique coordinates, so that boxes can lie along the ridges of a network."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from envelope_cli.exact.region import Region, Span
from envelope_cli.expr.graph import linear, substitute, var
from envelope_cli.kernel.proof.goals import SignClaim, require
from envelope_cli.kernel.proof.parameters import span_of
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, need


class Shear(NamedTuple):
    """From here on, the input's name stands for that input plus these multiples of others."""

    input: str
    weights: Mapping[str, Fraction]


def sheared(claim: SignClaim, shears: Sequence[Shear]) -> SignClaim:
    """The same claim in the coordinates that the shears lead to, one after another.

    Throughout, each point of the claim's region is the value of `old` at some point of `box`.
    """
    box = Region(claim.region.spans)
    old = {span.name: var(span.name) for span in box.spans}
    for name, weights in shears:
        need(name not in weights, "other-inputs")
        terms = [(weight, span_of(box, each)) for each, weight in {name: Fraction(1), **weights}.items()]
        low = linear((weight, span.low if weight > 0 else span.high) for weight, span in terms)
        high = linear((weight, span.high if weight > 0 else span.low) for weight, span in terms)
        box = Region(tuple(Span(name, low, high) if span.name == name else span for span in box.spans))
        before = var(name) - linear((weight, var(each)) for each, weight in weights.items())
        old = {each: substitute(value, {name: before}) for each, value in old.items()}
    region = box.given(*(fact.at(old) for fact in claim.region.constraints))
    return SignClaim.that(substitute(claim.expr, old), claim.signs, region)


@SignClaim.rule("oblique")
def _oblique(prover: Prover, claim: SignClaim, shears: Sequence[Shear]) -> Outcome:
    """A linear change of coordinates takes the region to another, and changes no value.

    Premises: the claim holds in the new coordinates, on their ranges, where the old facts and the old bounds hold.
    Conclusion: the claim holds.
    """
    new = sheared(claim, shears)
    require(prover, new.expr, new.signs, new.region, "claim-sheared")
    return PROVED

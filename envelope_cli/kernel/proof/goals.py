"""The goals that every clause comes down to. The modules in `rules` register the rules for them."""

from __future__ import annotations

from typing import NamedTuple

from envelope_cli.exact.constants import Point, Unknown, holds
from envelope_cli.exact.region import Region, flipped
from envelope_cli.expr.graph import ZERO, Node, substitute
from envelope_cli.expr.structure import conditions, domain, evident_signs, oriented
from envelope_cli.expr.term import ANY, LE, Condition, Fact, Signs
from envelope_cli.kernel.proof.prover import PROVED, Goal, Outcome, Prover, need
from envelope_cli.records import record
from envelope_cli.run import run_cache


@run_cache(256)
def _filled_in(expr: Node, values: tuple[tuple[str, Node], ...]) -> Node:
    return substitute(expr, dict(values))


@record
class SignClaim(Goal[Outcome], tag="sign"):
    """At every point of the region where the expression is defined, it has one of these signs."""

    expr: Node
    signs: Signs
    region: Region

    @staticmethod
    def that(expr: Node, signs: Signs, region: Region) -> SignClaim:
        """In normal form: fixed inputs filled in, and an upper bound turned into a lower one."""
        expr = _filled_in(expr, tuple(region.fixed.items()))
        if -1 in signs and signs <= LE:
            return SignClaim(-expr, flipped(signs), region)
        return SignClaim(expr, signs, region)

    def is_evident(self) -> bool:
        """Whether it needs no step: the form of the expression, a fact or exact evaluation shows it."""
        if self.region.empty or self.signs == ANY or evident_signs(self.expr) <= self.signs:
            return True
        unit, direction = oriented(self.expr)
        for expr, signs in self.region.facts:
            if (given := oriented(expr))[0] is unit and flipped(signs, given[1] * direction) <= self.signs:
                return True
        try:
            return not self.expr.free and holds(Fact(self.expr, self.signs), {})
        except Unknown:
            return False


class SignChart(NamedTuple):
    roots: tuple[Node, ...]  # in order
    signs: tuple[int, ...]  # before, between and after them; (0,) if the expression is 0 throughout


@record
class Chart(Goal[SignChart], tag="sign-chart"):
    """The sign pattern of an expression that the asker knows to be analytic on the open interval."""

    expr: Node
    name: str
    low: Node
    high: Node


@record
class Root(Goal[Node], tag="root"):
    """A zero in the open interval."""

    expr: Node
    name: str
    low: Node
    high: Node


@record
class Continuity(Goal[Outcome], tag="continuous"):
    """The expression is defined on the region, and continuous for approaches from inside it."""

    expr: Node
    region: Region


@record
class Monotonicity(Goal[Outcome], tag="increasing"):
    """The expression is defined on the region, and rises along every segment in it that is parallel to the input."""

    expr: Node
    name: str
    strict: bool
    region: Region


@record
class Convexity(Goal[Outcome], tag="convex"):
    """The expression is defined on the region, and convex on every segment in it that is parallel to the input."""

    expr: Node
    name: str
    region: Region


@record
class Stationary(Goal[list[tuple[Point, str]]], tag="stationary"):
    """The strict local extrema and the saddles inside the region, as "minima", "maxima" or "saddles"."""

    expr: Node
    region: Region


@record
class SliceCount(Goal[Outcome], tag="slice-count"):
    """On every line along the input, the region holds from `least` to `most` special points of this kind."""

    expr: Node
    name: str
    region: Region
    what: str  # "roots", "minima", "maxima", "extrema", "saddles" or "inflections"
    least: int
    most: int


@record
class Least(Goal[Outcome], tag="least"):
    """The one point where the expression is least; refuted by two such points."""

    expr: Node
    region: Region


@record
class Inhabited(Goal[Outcome], tag="inhabited"):
    """The region has a point, and if an input is named, a segment along it. Refuted only if it is empty."""

    name: str | None
    region: Region


def shows(prover: Prover, expr: Node, signs: Signs, region: Region) -> bool:
    claim = SignClaim.that(expr, signs, region)
    return claim.is_evident() or prover.proves(claim)


def require(prover: Prover, expr: Node, signs: Signs, region: Region, premise: str) -> None:
    need(shows(prover, expr, signs, region), premise)


def is_empty(prover: Prover, region: Region) -> bool:
    return region.empty or (bool(region.facts) and shows(prover, ZERO, frozenset(), region))


def decide(prover: Prover, expr: Node, signs: Signs, region: Region) -> Outcome | None:
    if signs == ANY:
        return PROVED
    claim = SignClaim.that(expr, signs, region)
    return PROVED if claim.is_evident() else prover.ask(claim)


def all_hold(prover: Prover, wanted: list[Condition], region: Region) -> bool:
    return all(shows(prover, *each.fact, region.given(*each.guards)) for each in wanted)


def is_total(prover: Prover, expr: Node, region: Region) -> bool:
    """Whether the graph is shown to be defined on all of the region."""
    return all_hold(prover, conditions(expr, domain), region)

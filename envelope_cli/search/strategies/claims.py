"""The strategy for a sign claim: hunt for a counterexample, bisect, and reason about ties."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np
from flint import arb, ctx

from envelope_cli.estimate import Floats
from envelope_cli.exact.balls import to_fractions
from envelope_cli.exact.constants import Point
from envelope_cli.exact.region import between
from envelope_cli.expr import structure
from envelope_cli.expr.graph import const, walk
from envelope_cli.expr.term import EQ, GE, GT, NE, Fact
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.inequalities.signs import claim_guards
from envelope_cli.search.bisection import Bisection, by_natural_enclosure
from envelope_cli.search.data_regions import DataBisection
from envelope_cli.search.engine import Search, strategy
from envelope_cli.search.numeric.data_regions import memberships
from envelope_cli.search.numeric.sampling import TIE, Sampler, estimator, typical_size
from envelope_cli.search.oblique import ObliqueBisection
from envelope_cli.search.strategies import (
    at_crossings,
    data_regions,
    ensembles,
    logic,
    relu,
    substitutions,
    tables,
    witnesses,
)
from envelope_cli.search.strategies.algebraic import Reducer
from envelope_cli.search.strategies.contacts import Contacts

FIRST_TRY = 25_000  # work for a bisection before any hunt
NEAR_TIE = 1e-2
MAX_NESTING = 14
SMALL = 300  # nodes of an expression whose form is worth a look


class ClaimSearch:
    def __init__(self, search: Search, claim: SignClaim) -> None:
        self.search, self.claim, self.refute = search, claim, search.attempts[-1].refute
        self.sampler = Sampler(claim.region, claim.region.used(claim.expr))
        self.reducer = Reducer(search, claim, self.sampler)
        (self.values,) = self.sampler.values([claim.expr], self.sampler.points)
        self.noise = TIE * typical_size(self.values)
        self.one_input = len(self.sampler.names) == 1
        search.work += 30 * estimator(claim.expr).size
        # What the hunt minimises: the claim fails where this is negative.
        self.cost = claim.expr if claim.signs <= GE else claim.expr**2
        self.cost = -(claim.expr**2) if claim.signs == EQ else self.cost
        self.contacts = Contacts(search, claim, self.sampler, self.noise)
        self._factors_tried = self._cases_tried = False

    def steps(self) -> Iterator[Step]:
        claim = self.claim
        if not claim.expr.free or not claim.signs:
            yield from self._emptiness()
        elif claim.signs == EQ:
            yield from self._equality()
        elif claim.signs == NE:
            yield from self._nonzero()
        else:
            yield from self._bound()

    def with_margin(self, work: float) -> Iterator[Step]:
        """One bisection of the whole region, unless samples show a tie or a violation."""
        if (self.values > self.noise).all():
            yield from self._cover(work)

    def _bisection(self, bits: int = 53) -> Bisection:
        key = (self.claim.digest, bits)
        if key not in self.search.scratch:
            goal = Fact(self.claim.expr, self.claim.signs)
            self.search.scratch[key] = (
                Bisection((goal,), self.claim.region, self.sampler.names, bits)
                if bits != 53
                else DataBisection(goal, self.sampler)
                if memberships(self.claim.region)
                else ObliqueBisection(self.claim, self.sampler.names)
            )
        found: Bisection = self.search.scratch[key]
        return found

    def _cover(self, allowance: float | None = None, bits: int = 53) -> Iterator[Step]:
        bisection = self._bisection(bits)
        state = bisection.run(self.search, self.search.allowance if allowance is None else allowance)
        if state == "done":
            self.search.scratch["lowest", self.claim.expr] = self.sampler.names, bisection.place.astype(float)
            yield bisection.step()
        elif state == "violated":
            yield from self._violation(bisection.place.astype(float)[:, None])
            with ctx.workprec(bits):
                exact = [const(to_fractions(arb(x))[0]) for x in bisection.place]
            yield {"rule": "witness", "point": dict(zip(self.sampler.names, exact, strict=True))}
        elif state == "open" and allowance is None:
            self.search.starve()

    def _violation(self, starts: Floats) -> Iterator[Step]:
        """Descend to the worst violation nearby, and write it in few digits."""
        place = self._descend(starts)[0]
        for point in islice(self.sampler.typable(self.cost, place), 0, None, 1 if self.refute else 4):
            if self.refute and (typed := witnesses.off_odd_ends(self.claim.region, point)) != point:
                yield {"rule": "witness", "point": typed}
            yield {"rule": "witness", "point": point}

    def _descend(self, starts: Floats) -> tuple[Floats, float]:
        self.search.work += 150 * estimator(self.cost).size + 3000
        return self.sampler.descend(self.cost, starts, enough=1e-4)

    def _hunt(self) -> tuple[Floats, float]:
        key = "hunt", self.claim.digest, self.search.allowance
        if key not in self.search.scratch:
            size = estimator(self.cost).size + sum(len(walk(fact.expr)) for fact in self.claim.region.facts)
            count = min(1 << 17, 512 * int(1 + self.search.allowance / 400 / size))
            starts = [self.sampler.sample(count), self._bisection().place[:, None]]
            self.search.scratch[key] = self._descend(np.concatenate(starts, axis=1))
        found: tuple[Floats, float] = self.search.scratch[key]
        return found

    def _line(self) -> Iterator[Step]:
        if self.one_input and not structure.has(self.claim.expr, ["floor"]):
            yield from tables.by_halves(self.claim, if_long=True)
            yield {"rule": "line"}

    def _emptiness(self) -> Iterator[Step]:
        """A false constant: the claim holds only if the region is empty."""
        yield {"rule": "witness", "point": {}}
        for index in range(min(3, self.sampler.points.shape[1])):
            for point in self.sampler.roundings(self.sampler.points[:, index])[::4]:
                yield {"rule": "witness", "point": point}
        if self.sampler.names:
            yield from self._line()
            yield from self._cover(FIRST_TRY)
            if not self.sampler.points.size:
                yield from logic.by_contradiction(self.claim)
            yield from self.reducer.by_shear()
        yield from self.reducer.by_cases()
        if self.sampler.names and not self.sampler.points.size:
            yield from self._cover()

    def _equality(self) -> Iterator[Step]:
        sizes = [
            typical_size(row)
            for row in self.sampler.values(self.claim.expr.args or [self.claim.expr], self.sampler.points)
        ]
        if (np.abs(self.values) > TIE * max(sizes)).any():
            yield from self._violation(self.sampler.points)
        yield {"rule": "identity"}
        yield from substitutions.by_logarithms(self.claim)
        yield from substitutions.by_zero_slope(self.claim, self.sampler)
        yield from data_regions.at_a_tie(self.claim)
        for index in range(min(4, self.sampler.points.shape[1])):
            yield {"rule": "witness", "point": self.sampler.roundings(self.sampler.points[:, -1 - index])[0]}
        yield from self._line()
        yield from self.reducer.by_facts()
        yield from self.reducer.by_shear()
        yield from self.reducer.by_cases()
        yield from self.reducer.by_factors("plain")
        yield from tables.by_halves(self.claim)
        yield from self._cover(FIRST_TRY)

    def _nonzero(self) -> Iterator[Step]:
        expr, sampler = self.claim.expr, self.sampler
        sides = [side for side in (1, -1) if (self.values * side > self.noise).any()]
        for index in np.flatnonzero(self.values == 0)[:2]:
            for point in sampler.roundings(sampler.points[:, index])[::4]:
                yield {"rule": "witness", "point": point}
        starts = sampler.points[:, :160]
        if len(sides) == 1:
            found = self.search.ask(SignClaim.that(expr * sides[0], GT, self.claim.region), refute=self.refute)
            if found and found.holds:
                yield {"rule": "parts", "parts": [], "signs": [frozenset(sides)]}
            elif found:
                yield {"rule": "witness", "point": found.points[0]}
                starts = np.concatenate([sampler.floats([dict(found.points[0])]), starts], axis=1)
        smooth = not structure.has(expr, structure.JUMPS)
        if not self.refute and len(sides) == 2 and smooth and not self.claim.region.facts:
            return
        yield from self._line()
        for zero in () if self.one_input else witnesses.zeros(self.search, sampler, expr, starts):
            yield {"rule": "witness", "point": zero}
        yield from self._cover(FIRST_TRY)
        yield from self.reducer.by_form()
        yield from self._ties(self._hunt()[0])
        yield from self._cover()
        yield from self.reducer.by_algebra()
        yield from self.reducer.by_cases()
        yield from self.reducer.by_shear()
        self._give_up(self._hunt()[0], "contact")

    def _bound(self) -> Iterator[Step]:
        if (self.values < -self.noise).any():
            if not self.refute and self._clearly_false(self.sampler.points[:, np.nanargmin(self.values)]):
                return
            yield from self._violation(self.sampler.points)
        touching = (self.values <= self.noise).any()
        if touching and 0 not in self.claim.signs:
            yield from self._ties(self.sampler.points[:, np.nanargmin(self.values)], deeply=False)
        yield from self._cover(1 if touching else FIRST_TRY)
        if not (self.values < -self.noise).any():
            yield from substitutions.by_remainder(self.claim, self.sampler)
            yield from substitutions.by_subexpression(self.claim, self.sampler)
            yield from substitutions.by_shared_threshold(self.claim)
            yield from substitutions.by_sides_of_gap(self.claim)
            if self._is_beside_gap():
                yield from self._rationed(self.reducer.by_form())
                yield from self._rationed(self.reducer.by_factors("plain"))
                yield from self.reducer.by_face()
                yield from self.reducer.by_shear()
        if touching and estimator(self.claim.expr).size < SMALL:
            yield from self._plainly()
        overflows = witnesses.exceeds_binary64(self.claim.expr, self.sampler)
        if overflows and not (self.values < -self.noise).any():
            yield from self._line()
        place, least = self._hunt()
        if abs(least) <= self.noise * NEAR_TIE / TIE and estimator(self.claim.expr).size < SMALL:
            yield from data_regions.at_a_tie(self.claim)
        if least < -self.noise:
            yield from self._violation(place[:, None])
            if self._clearly_false(place):
                return
        if self.noise < least < self.noise * NEAR_TIE / TIE and self.claim.region.facts and not self.one_input:
            place, least = self._polished(place, least)
        tie = least <= self.noise or self._bisection().state == "stuck"
        if tie and overflows and least >= 0:
            yield from self._cover(self.search.allowance, bits=128)
        if not tie or (least > 0 and not self._dips(place, least)):
            yield from self._cover()
            tie = tie or self._bisection().state == "stuck"
        if self._bisection().state == "stuck" and not least <= self.noise:
            place = self._bisection().place
        if not tie and self._bisection().cover.linear:  # a network with a margin needs nothing but more boxes
            self._give_up(place, "budget")
            return
        if not tie:
            yield from self._ties(place, deeply=False)
            yield from self._line()
        if len(self.search.attempts) <= MAX_NESTING:
            yield from self._reason(place) if tie else self._reduce()
        if tie:
            yield from self._cover()
            for bits in (128, 512) if self._bisection().state == "stuck" else ():
                yield from self._cover(bits=bits)
                if self._bisection(bits).state != "stuck":
                    break
        self._give_up(place, "contact" if tie else "budget")

    def _is_beside_gap(self) -> bool:
        """Whether the region is one side of a surface that is left out, where no enclosure may settle a box."""
        is_open = not self.one_input and any(0 not in fact.signs for fact in self.claim.region.facts)
        return is_open and self.reducer.within("literal") > 0 and estimator(self.claim.expr).size < SMALL

    def _polished(self, place: Floats, least: float) -> tuple[Floats, float]:
        """Descent stalls on a region's boundary, so solve for the minimum there."""
        if estimator(self.cost).size < SMALL and (optimum := self.contacts.optimum(place)):
            better = self.sampler.floats([dict(optimum.point)])
            if (value := float(self.sampler.values([self.cost], better)[0, 0])) < least:
                return better[:, 0], value
        return place, least

    def _dips(self, place: Floats, least: float) -> bool:
        """Whether the value is far below those nearby, unlike that of an expression that merely fades."""
        nearby = place[:, None] + (self.sampler.points[:, :64] - place[:, None]) / 64
        return bool(least < 1e-4 * np.nan_to_num(self.sampler.values([self.cost], nearby)).max(initial=0))

    def _rationed(self, steps: Iterator[Step]) -> list[Step]:
        with self.search.rationed():
            return list(steps)

    def _plainly(self) -> Iterator[Step]:
        """Reductions that need no point of contact, and lose nothing."""
        self._factors_tried = True
        yield from self._rationed(self.reducer.by_factors(None))
        if not self.one_input or structure.has(self.claim.expr, ["either"]):
            yield from self._by_cases()

    def _by_cases(self) -> Iterator[Step]:
        if not self._cases_tried:
            self._cases_tried = True
            yield from self.reducer.by_cases()

    def _clearly_false(self, place: Floats) -> bool:
        point = self.sampler.roundings(place)[-1]
        found = witnesses.sign_or_none(self.claim.expr, self.claim.region, point)
        return found is not None and found < 0

    def _ties(self, place: Floats, *, deeply: bool = True) -> Iterator[Step]:
        """Witnesses that floating point cannot see."""
        for point in self._tie_points(place, deeply=deeply):
            if witnesses.sign_or_none(self.claim.expr, self.claim.region, point) not in (None, *self.claim.signs):
                for typed in (*witnesses.decimals_near(point), point):
                    yield {"rule": "witness", "point": typed}

    def _tie_points(self, place: Floats, *, deeply: bool = True) -> Iterator[Point]:
        yield from self.sampler.guesses(place)
        if deeply and (optimum := self.contacts.optimum(place)):
            yield optimum.point
        if deeply and not self.one_input:
            yield from witnesses.on_boundary(self.search, self.sampler, place)

    def _reduce(self) -> Iterator[Step]:
        """For a claim with a margin, on which bisection is slow."""
        if estimator(self.claim.expr).size < SMALL:
            yield from self._by_cases()
            yield from self.reducer.by_form(product=not self._factors_tried)
            yield from self.reducer.by_factors("plain")
            if any(0 not in fact.signs for fact in self.claim.region.facts):  # the margin may fade at an open boundary
                yield from self.reducer.by_shear()
                yield from self.reducer.by_face()

    def _reason(self, place: Floats) -> Iterator[Step]:
        reducer, several = self.reducer, not self.one_input
        if not (np.abs(self.values) > 1e-9).any():
            yield {"rule": "identity"}
            yield from substitutions.by_logarithms(self.claim)
            yield from substitutions.by_zero_slope(self.claim, self.sampler)
        yield from self._ties(place, deeply=several)
        yield from self._line()
        if several:
            yield from substitutions.by_leading_power(self.claim)
            yield from self.contacts.at(place)
        yield from self._rationed(reducer.by_form(product=not self._factors_tried))
        yield from self._by_cases()
        yield from tables.by_halves(self.claim)
        if reducer.within("cases") and claim_guards(self.claim):
            return  # the other rules get their turn before the first switch is taken apart, and after the last
        yield from self._rationed(reducer.by_factors("plain"))
        if several:
            yield from self.contacts.around(place, regular=True)
            if optimum := self.contacts.exact(place):
                yield from reducer.by_shifted_terms(optimum.point)
            yield from reducer.by_collar(place)
        yield from reducer.by_face()
        yield from reducer.by_squares()
        yield from reducer.by_algebra()
        yield from substitutions.by_logarithms(self.claim)
        yield from reducer.by_multiplier(place)
        yield from reducer.by_shear()
        yield from reducer.by_completed_square()
        if several:
            yield from reducer.by_diagonal()
            yield from self.contacts.around(place, regular=False)
            yield from self.contacts.split(place)

    def _give_up(self, place: Floats, cause: str) -> None:
        near = self.sampler.roundings(place)
        middle = {name: low if low is high else between(low, high) for name, low, high in self.claim.region.spans}
        self.search.note_stuck(middle | near[min(3, len(near) - 1)], cause)


@strategy(SignClaim)
def _claim(search: Search, claim: SignClaim) -> Iterator[Step]:
    if step := search.scratch.get(("covered", claim.digest)):  # by the bisection of a claim in other coordinates
        yield step
    if not (yield from relu.for_claim(search, claim)):
        return
    if step := by_natural_enclosure(Fact(claim.expr, claim.signs), claim.region):
        yield step
    yield from data_regions.as_facts(claim)
    yield from logic.by_multipliers(claim)
    if work := logic.work_of_pieces(claim):
        yield from ClaimSearch(search, claim).with_margin(work)
    yield from logic.before_bisection(claim)
    if (yield from ensembles.for_claim(search, claim)):
        yield from at_crossings.steps(search, claim)
    yield from ClaimSearch(search, claim).steps()

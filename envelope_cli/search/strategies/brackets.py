"""Margins and measures: raise the proved lower bound, and lower the best value, until the two nearly meet."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.constants import Point, Unknown, bounds, rational, value_at
from envelope_cli.exact.digits import rounded, short_between
from envelope_cli.expr.crossings import CROSSINGS
from envelope_cli.expr.graph import ZERO, const
from envelope_cli.expr.structure import has
from envelope_cli.expr.term import GE, GT
from envelope_cli.kernel.proof.goals import SignClaim, decide, shows
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.inequalities.infimum import SHARE_OF_SPREAD, Infimum
from envelope_cli.search.engine import MARGIN_WORK, Search, strategy
from envelope_cli.search.networks import is_network
from envelope_cli.search.numeric.sampling import TIE, PreciseSampler, Sampler, estimator, typical_size
from envelope_cli.search.strategies import ensembles

# The lower end is sought between these shares of the upper end, so that the width is under a tenth of either.
AIM = Fraction(91, 100), Fraction(925, 1000)
WIDTH_AIM = (
    Fraction(9, 10),
    Fraction(7, 10),
)  # a measure's lower end is sought these shares of its width below the upper
MOST_CLAIMS = 12
ROUND_DIGITS, EXACT_WORK = 4, 100_000
MEASURE_SAMPLES = 4096
SHORT_TRY = 1 / 8  # of the verdict's work
LONG_PROOF = 200_000  # the work from which checking a claim takes noticeable time
SMALL = 300  # nodes of an expression that is worth sampling in Arb


class BracketSearch:
    """Heights are measured from the known lower bound."""

    def __init__(self, search: Search, goal: Infimum) -> None:
        self.search, self.region, self.known_low = search, goal.region, goal.known_low or ZERO
        self.height = goal.expr - self.known_low
        self.sampler = Sampler(goal.region, goal.region.used(goal.expr))
        self.low, self.high = Fraction(0), Fraction(0)
        self.is_bounded = goal.known_low is not None  # whether `low` is proved
        self.point: Point | None = None
        self.noise = TIE * typical_size(self.sampler.values([self.height], self.sampler.points))

    def descend(self, starts: Floats) -> None:
        sampler = self.sampler
        place, least = sampler.descend(self.height, starts, 12, 1e-4)
        self._take_first(sampler.typable(self.height, place, 1e-4))
        if self.high and least <= self.noise:
            for guess in sampler.guesses(place):
                self._take_first([guess])
            for name in sampler.names if self.high else ():  # what fades is least at an end
                for end in self.region.span(name)[1:]:
                    self._take_first([{**(self.point or {}), name: end}])
        blurred = self.high and not self.high * 49 / 50 < least < self.high * 51 / 50
        blurred = blurred and not has(self.height, CROSSINGS)  # in Arb, their enclosures are no tighter
        blurred = blurred and (least <= self.noise or not is_network(self.height))  # it has found another valley
        if blurred and sampler.names and type(sampler) is Sampler and estimator(self.height).size < SMALL:
            self.sampler = PreciseSampler(self.region, sampler.names)
            self.descend(np.concatenate([self.sampler.sample(128), place[:, None]], axis=1))

    def _take_first(self, points: Iterable[Point]) -> None:
        """Keep the first of the points that has a value, if that is the lowest so far."""
        for point in points:
            try:
                member = self.region.member(point)
                least, value = bounds(value_at(self.height, member))
            except Unknown:
                continue
            value = Fraction(0) if least <= 0 <= value else value  # most likely a 0 in disguise
            if self.point is None or value < self.high:
                self.point, self.high = member, value
            return

    def target(self, open_at: Fraction | None, refutations: int) -> Fraction | None:
        """The next lower bound to claim, unless the bracket is narrow enough."""
        ceiling = self.high if open_at is None else min(self.high, open_at)
        fading = refutations > 2 and self.high < self.noise  # as it does toward an open boundary
        touching = self.high < self.noise and has(self.height, CROSSINGS)  # as a bound at a slice's own optimum is
        if self.low >= ceiling * AIM[0] or fading or touching:
            return None
        # A point that descent cannot improve may be far from the lowest, so bisect after two of them.
        aimed = (self.low + ceiling) / 2 if open_at is not None or refutations > 1 else ceiling
        target = short_between(aimed * AIM[0], aimed * AIM[1])
        return target if target > self.low else short_between(ceiling * AIM[0], ceiling * AIM[1])

    def tighten(self, most_claims: int = MOST_CLAIMS) -> None:
        """Each claim is proved, or gives a lower point. After an open one, only weaker claims are tried."""
        refutations, open_at = 0, None
        for _ in range(most_claims):
            if (target := self.target(open_at, refutations)) is None or self.search.exhausted():
                return
            with self.search.rationed():
                found = decide(self.search, self.height - target, GE, self.region)
            if found is None:
                if open_at is not None:
                    return
                open_at = target
            elif found.holds:
                self.low, self.is_bounded, refutations = target, True, 0
            else:
                refutations += 1
                self._take_first(found.points)
                self.descend(self.sampler.floats([dict(found.points[0])]))

    def step(self) -> Step:
        return {"rule": "bracket", "point": self.point, "low": self.known_low + const(self.low) if self.low else None}


class MeasureSearch(BracketSearch):
    """No lower bound is known at first, and the width is absolute. It goes on from one round to the next."""

    def __init__(self, search: Search, goal: Infimum) -> None:
        super().__init__(search, goal)
        self.within, self.far, self.far_value = goal.within, None, None
        starts = self.sampler.sample(MEASURE_SAMPLES)
        if starts.shape[1]:
            self._take_first(self.sampler.typable(-self.height, self.sampler.descend(-self.height, starts, 8)[0]))
        elif (found := decide(search, ZERO, frozenset(), self.region)) and found.points:
            self._take_first(found.points)
        self.far, self.far_value = self.point, self.high
        if starts.shape[1]:
            self.descend(starts)

    @property
    def spread(self) -> Fraction:
        return (self.far_value or 0) - self.high

    @property
    def width(self) -> Fraction:
        """Where all the values found are equal, there is no spread to take a share of."""
        return bounds(self.within)[0] if self.within else self.spread * SHARE_OF_SPREAD

    def descend(self, starts: Floats) -> None:
        place, least = self.sampler.descend(self.height, starts, 40, 1e-15)
        if not np.isfinite(least):
            return
        self._take_first(self.sampler.roundings(place)[:1])
        share = min(self.width / 50 / Fraction(abs(least) or 1), Fraction(1))
        for point in self.sampler.typable(self.height, place, float(share)):
            self._take_first([point])
            if self.high <= Fraction(least) + self.width / 20:
                return
        for guess in self.sampler.guesses(place):
            self._take_first([guess])

    def target(self, open_at: Fraction | None, refutations: int) -> Fraction | None:
        """A loose bound comes first, so that there is a bracket whenever the work ends."""
        width, gap = self.width, self.high - self.low
        if not self.is_bounded:
            width = (self.spread or abs(self.high) or 1) * 4**refutations * (1 if open_at is None else 1024)
        elif gap <= width:
            return None
        elif open_at is not None:
            width = max(self.high - open_at, gap / 2**20) * 8
        elif refutations > 1:
            width = max(width, gap / 2)
        target = short_between(*(self.high - width * share for share in WIDTH_AIM))
        return target if target > self.low or not self.is_bounded else None

    def _close(self) -> None:
        """A round value is likely to be the extreme itself, which a little work may show."""
        value = rational(value_at(self.height, self.point or {}))
        if value is not None and value == rounded(value, ROUND_DIGITS) and estimator(self.height).size < SMALL:
            with self.search.for_margin(EXACT_WORK):
                if shows(self.search, self.height - value, GE, self.region):
                    self.low, self.high, self.is_bounded = value, value, True

    def steps(self) -> Iterator[Step]:
        if self.point is None:
            return
        if not self.height.free:
            yield {"rule": "bracket", "point": self.point, "low": self.height}
        self.tighten(4 * MOST_CLAIMS)
        self._close()
        if self.is_bounded:
            yield {"rule": "bracket", "point": self.point, "low": const(self.low), "far": self.far}


@strategy(Infimum)
def _bracket(search: Search, goal: Infimum) -> Iterator[Step]:
    if goal.known_low is None:
        if ("measure", goal.digest) not in search.scratch:
            search.scratch["measure", goal.digest] = MeasureSearch(search, goal)
        yield from search.scratch["measure", goal.digest].steps()
        return
    yield from ensembles.for_infimum(search, goal)
    bracket = BracketSearch(search, goal)
    sampler = bracket.sampler
    names, lowest = search.scratch.get(("lowest", goal.expr), ((), None))
    starts = np.concatenate([sampler.points, *([lowest[:, None]] if names == sampler.names and names else [])], axis=1)
    if starts.shape[1]:
        bracket.descend(starts)
    if bracket.point is not None:
        work = search.work_of_verdict
        # On a network, a tighter claim needs more boxes than the verdict did, and no other rule is likely to help.
        is_costly = search.margins and work > MARGIN_WORK and is_network(bracket.height)
        with search.for_margin(work * SHORT_TRY if is_costly else None):
            bracket.tighten()
        if bracket.low and work > LONG_PROOF:
            # The margin implies the claim, so the kernel need not check a cover for each.
            step = {"rule": "parts", "parts": [const(bracket.low)], "signs": [GT, GE]}
            for signs in (GE, GT):
                search.prefer(SignClaim.that(bracket.height, signs, goal.region), step)
        yield bracket.step()

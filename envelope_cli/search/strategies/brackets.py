"""The strategy for a margin: raise the proved lower bound, and lower the best value, until the two nearly meet."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.constants import Point, Unknown, bounds, value_at
from envelope_cli.exact.digits import short_between
from envelope_cli.expr.graph import const
from envelope_cli.expr.term import GE
from envelope_cli.kernel.proof.goals import decide
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.infimum import Infimum
from envelope_cli.search.engine import Search, strategy
from envelope_cli.search.numeric.sampling import PreciseSampler, Sampler, estimator, typical_size
from envelope_cli.search.strategies import ensembles

# The lower end is sought between these shares of the upper end, so that the width is under a tenth of either.
AIM = Fraction(91, 100), Fraction(925, 1000)
MOST_CLAIMS = 12
SMALL = 300  # nodes of an expression that is worth sampling in Arb
TIE = 1e-7  # a value below this share of the typical size may be a rounded 0


class BracketSearch:
    """Heights are measured from the known lower bound."""

    def __init__(self, search: Search, goal: Infimum) -> None:
        self.search, self.region, self.known_low = search, goal.region, goal.known_low
        self.height = goal.expr - goal.known_low
        self.sampler = Sampler(goal.region, goal.region.used(goal.expr))
        self.low, self.high = Fraction(0), Fraction(0)
        self.point: Point | None = None
        self.noise = TIE * typical_size(self.sampler.values([self.height], self.sampler.points))

    def descend(self, starts: Floats) -> None:
        sampler = self.sampler
        place, least = sampler.descend(self.height, starts, 12, 1e-4)
        self._take_first(sampler.typable(self.height, place, 1e-4))
        if self.high and least <= self.noise:
            for guess in sampler.guesses(place):
                self._take_first([guess])
        blurred = self.high and not self.high * 49 / 50 < least < self.high * 51 / 50
        if blurred and sampler.names and type(sampler) is Sampler and estimator(self.height).size < SMALL:
            self.sampler = PreciseSampler(self.region, sampler.names)
            self.descend(np.concatenate([self.sampler.sample(128), place[:, None]], axis=1))

    def _take_first(self, points: Iterable[Point]) -> None:
        """Keep the first of the points that has a value, if that is the lowest so far."""
        for point in points:
            try:
                member = self.region.member(point)
                value = bounds(value_at(self.height, member))[1]
            except Unknown:
                continue
            if self.point is None or value < self.high:
                self.point, self.high = member, value
            return

    def tighten(self) -> None:
        """Each claim is proved, or gives a lower point. After an open one, only weaker claims are tried."""
        refutations, open_at = 0, None
        for _ in range(MOST_CLAIMS):
            ceiling = self.high if open_at is None else min(self.high, open_at)
            fading = refutations > 2 and self.high < self.noise  # as it does toward an open boundary
            if self.low >= ceiling * AIM[0] or fading or self.search.exhausted():
                return
            # A point that descent cannot improve may be far from the lowest, so bisect after two of them.
            aimed = (self.low + ceiling) / 2 if open_at is not None or refutations > 1 else ceiling
            target = short_between(aimed * AIM[0], aimed * AIM[1])
            target = target if target > self.low else short_between(ceiling * AIM[0], ceiling * AIM[1])
            with self.search.rationed():
                found = decide(self.search, self.height - target, GE, self.region)
            if found is None:
                if open_at is not None:
                    return
                open_at = target
            elif found.holds:
                self.low, refutations = target, 0
            else:
                refutations += 1
                self._take_first(found.points)
                self.descend(self.sampler.floats([dict(found.points[0])]))

    def step(self) -> Step:
        return {"rule": "bracket", "point": self.point, "low": self.known_low + const(self.low) if self.low else None}


@strategy(Infimum)
def _bracket(search: Search, goal: Infimum) -> Iterator[Step]:
    yield from ensembles.for_infimum(search, goal)
    bracket = BracketSearch(search, goal)
    sampler = bracket.sampler
    names, lowest = search.scratch.get(("lowest", goal.expr), ((), None))
    starts = np.concatenate([sampler.points, *([lowest[:, None]] if names == sampler.names and names else [])], axis=1)
    if starts.shape[1]:
        bracket.descend(starts)
    if bracket.point is not None:
        with search.for_margin():
            bracket.tighten()
        yield bracket.step()

"""For a bound that touches 0 at points: cut a hole around each, where local rules apply, and bisect the rest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.balls import approximate
from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, const, total
from envelope_cli.expr.term import GE, Fact
from envelope_cli.kernel.proof.goals import SignClaim, shows
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.boxes.cover import hole_spans, in_holes, inside
from envelope_cli.kernel.rules.inequalities.tangency import Multiplier
from envelope_cli.search.bisection import Bisection
from envelope_cli.search.engine import Search
from envelope_cli.search.numeric.optima import Optimum, local_minimum
from envelope_cli.search.numeric.sampling import Sampler, estimator
from envelope_cli.search.strategies.witnesses import sign_or_none

HOLE_RADII = (2.0**-3, 2.0**-6, 2.0**-10, 2.0**-16)  # of a range
MAX_HOLES = 24
NEWTON_WORK = 100  # for a node and an input
FIRST_TRY = 100_000  # work for a bisection before a look for another contact


@dataclass
class Contacts:
    search: Search
    claim: SignClaim
    sampler: Sampler
    noise: float

    def optimum(self, place: Floats) -> Optimum | None:
        key = "optimum", self.claim.digest, place.tobytes()
        self.search.work += NEWTON_WORK * estimator(self.claim.expr).size * len(self.sampler.names)
        if key not in self.search.scratch:
            self.search.scratch[key] = local_minimum(self.sampler, self.claim.expr, place)
        found: Optimum | None = self.search.scratch[key]
        return found

    def exact(self, place: Floats) -> Optimum | None:
        zeros = (
            each for each in self.sampler.guesses(place) if sign_or_none(self.claim.expr, self.claim.region, each) == 0
        )
        return self.optimum(place) or next((Optimum(point, {}) for point in zeros), None)

    def at(self, place: Floats) -> Iterator[Step]:
        """The expression may be convex on the whole box."""
        if optimum := self.exact(place):
            yield from contact_steps(self.sampler, self.claim.expr, optimum)

    def split(self, place: Floats) -> Iterator[Step]:
        """Move the contact onto a face."""
        point = optimum.point if (optimum := self.exact(place)) else {}
        inner = [name for name in point if point[name] not in self.claim.region.span(name)[1:]]
        yield from ({"rule": "split", "input": name, "at": point[name]} for name in inner[:1])

    def around(self, place: Floats, *, regular: bool) -> Iterator[Step]:
        """With `regular`, only holes on which the contact rule applies at once."""
        search, claim, sampler = self.search, self.claim, self.sampler
        if any(search.scratch.get(("holes", each.goal.digest)) for each in search.attempts[:-1]):
            return
        search.scratch["holes", claim.digest] = True
        bisection, optimum = (
            Bisection((Fact(claim.expr, claim.signs),), claim.region, sampler.names),
            self.exact(place),
        )
        while optimum and bisection.holes.shape[2] < MAX_HOLES and self._add_hole(bisection, optimum, regular):
            if bisection.run(search, FIRST_TRY) == "open":
                other, least = sampler.descend(claim.expr, bisection.middles())
                distant = (np.abs(other[:, None] - sampler.floats([dict(optimum.point)])) > 1e-3 * sampler.width).any()
                if least <= self.noise and distant and not _is_covered(bisection, other):
                    optimum = self.exact(other)
                    continue
            if bisection.run(search, search.allowance) == "done":
                yield bisection.step()
            elif bisection.state == "open":
                search.starve()
            optimum = self.exact(bisection.place) if bisection.state == "stuck" else None
        search.scratch["holes", claim.digest] = False

    def _add_hole(self, bisection: Bisection, optimum: Optimum, regular: bool) -> bool:
        claim, names = self.claim, self.sampler.names
        centre, width = self.sampler.floats([dict(optimum.point)])[:, 0], self.sampler.width[:, 0]
        for radius in HOLE_RADII if claim.signs <= GE and not _is_covered(bisection, centre) else ():
            low, high = centre - radius * width, centre + radius * width
            (spans,) = hole_spans(np.stack([-low, high])[:, :, None], names)
            local = SignClaim.that(claim.expr, claim.signs, inside(claim.region, spans))
            if (not regular or self._is_strictly_convex(local, optimum)) and shows(
                self.search, local.expr, local.signs, local.region
            ):
                bisection.add_hole(low, high)
                return True
        return False

    def _is_strictly_convex(self, local: SignClaim, optimum: Optimum) -> bool:
        for step in contact_steps(Sampler(local.region, self.sampler.names), local.expr, optimum):
            self.search.work += NEWTON_WORK * estimator(local.expr).size
            try:
                return self.search.apply(local, step).holds
            except Unknown:
                continue
        return False


def contact_steps(sampler: Sampler, expr: Node, optimum: Optimum) -> Iterator[Step]:
    """With ever larger penalties, which make the Lagrangian convex across the constraints that hold the point."""
    region, step = sampler.region, {"rule": "contact", "point": optimum.point}
    box, place = sampler.box, sampler.floats([dict(optimum.point)])
    weights = {i: optimum.multipliers[f.expr] for i, f in enumerate(region.facts) if f.expr in optimum.multipliers}
    lagrangian = expr - total(weight * region.facts[index].expr for index, weight in weights.items())
    slopes = np.nan_to_num(sampler.values([derivative(lagrangian, span.name) for span in region.spans], place))[:, 0]
    for axis, ((name, low, high), slope) in enumerate(zip(region.spans, slopes.tolist(), strict=True)):
        end, offset = (low, 0) if slope > 0 else (high, 1)
        if slope and optimum.point.get(name) is end:
            weights[len(region.facts) + 2 * axis + offset] = const(Fraction(abs(slope) / 2))
    if not weights:
        yield step
        return
    sizes = np.nan_to_num(np.abs(box.values([region.constraints[index].expr for index in weights], box.points))).max(
        axis=1
    )
    room = np.nan_to_num(np.abs(list(map(approximate, weights.values()))) / sizes).tolist()
    for share in (0, 1 / 32, 1 / 2):
        entries = zip(weights.items(), room, strict=True)
        multipliers = [Multiplier(index, weight, const(Fraction(share * each))) for (index, weight), each in entries]
        yield step | {"multipliers": multipliers}


def _is_covered(bisection: Bisection, place: Floats) -> bool:
    return bool(in_holes(np.stack([-place, place])[:, :, None], bisection.holes).any())

"""Steps for a sign claim that is tight all along an implicit function, where no bisection would end."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from envelope_cli.exact.constants import Unknown, settle
from envelope_cli.expr.graph import substitute
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.parameters import label
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.inequalities.at_crossings import crossings_in
from envelope_cli.search.engine import Search
from envelope_cli.search.numeric.sampling import TIE, Sampler, typical_size


def steps(search: Search, claim: SignClaim) -> Iterator[Step]:
    nodes = crossings_in(claim)
    if not nodes or any(
        attempt.rule == "crossing" and isinstance(attempt.goal, SignClaim) for attempt in search.attempts
    ):
        return
    sampler = Sampler(claim.region, claim.region.used(claim.expr))
    points = sampler.sample(32)
    for node in (each for each in nodes if each.data.input in claim.expr.free):
        values, at_crossing = sampler.values([claim.expr, substitute(claim.expr, {node.data.input: node})], points)
        noise = TIE * typical_size(values)
        if (np.abs(at_crossing) <= noise).all() and not (claim.signs <= {0, 1} and (values < -noise).any()):
            if 0 not in claim.signs and points.size:
                through = sampler.roundings(points[:, 0])[-1]
                with suppress(Unknown):
                    yield {"rule": "witness", "point": through | {node.data.input: settle(node, through)}}
            yield from ({"rule": "crossing", "node": label(node), "least": least} for least in (False, True))

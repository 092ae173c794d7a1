"""A search that wants a proof: it never offers a counterexample, and it tries proof rules whether or not they fit.

The real search hunts for a counterexample first, which would hide an unsound proof rule from any test. A hostile
certificate has no such manners, and neither has this search. On a false claim the kernel must leave it empty-handed.
"""

from itertools import product
from unittest.mock import patch

from envelope_cli.exact.constants import Unknown
from envelope_cli.expr import structure
from envelope_cli.expr.graph import walk
from envelope_cli.expr.rewrite import factors, terms
from envelope_cli.kernel.checker import MALFORMED
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.goals import Chart, Continuity, Convexity, Order, SignClaim
from envelope_cli.kernel.proof.prover import Prover, label
from envelope_cli.kernel.rules.signs import claim_guards
from envelope_cli.search.certify import certify
from envelope_cli.search.engine import STRATEGIES, Search

REFUTING = {"witness", "pair", "triple", "slice", "plane", "tie"}
DEPTH = 4  # of the goals on which every rule is tried
COMPOSED = ({"rule": "terms"}, {"rule": "chain", "sign": 1}, {"rule": "chain", "sign": -1})
SIGN_SETS = ([1], [0, 1], [-1], [-1, 0], [-1, 1])


def corners(region):
    ends = [dict.fromkeys([low, (low + high) / 2, high]) for _, low, high in region.spans[:2]]
    return [dict(zip((span.name for span in region.spans), place, strict=False)) for place in product(*ends)]


def claim_steps(claim):
    width = len(claim.region.used(claim.expr))
    yield from ({"rule": "identity"}, {"rule": "branches"})
    for order in (0, 1, 2) if width else ():
        yield {"rule": "cover", "bits": 53, "order": order, "tree": tree.pack([bytes([tree.HOLDS])])}
    for name, end in product(claim.region.free, ("low", "high")):
        yield {"rule": "face", "input": name, "end": end}
    for point in corners(claim.region) if width else ():
        yield {"rule": "contact", "point": point}
    for rule, count in (("terms", len(terms(claim.expr))), ("factors", len(factors(claim.expr)[1]))):
        for signs in product(SIGN_SETS, repeat=count) if count == 2 else ():
            yield {"rule": rule, "spelling": None, "signs": list(signs)}
    for index, signs in product(range(len(claim.region.facts)), SIGN_SETS):
        yield {"rule": "given", "fact": index, "signs": signs}
    for test in claim_guards(claim)[:2]:
        yield {"rule": "cases", "node": label(test)}
    for node in walk(claim.expr):
        if node.op == "either":
            yield {"rule": "choice", "node": label(node)}


def order_steps(goal):
    yield from ({"rule": "level"}, *COMPOSED)
    for options in (
        {"positive": True},
        {"positive": True, "open": True},
        {},
        {"open": True},
        {"order": 2},
        {"order": 3},
    ):
        yield {"rule": "slope", **options}
    for test, direction in product(structure.guards(goal.expr)[:2], (1, -1)):
        yield {"rule": "seam", "node": label(test), "direction": direction}


def continuity_steps(goal):
    yield {"rule": "composed"}
    yield from ({"rule": "seam", "node": label(test)} for test in structure.guards(goal.expr)[:2])


EVERY_STEP = {
    SignClaim: claim_steps,
    Order: order_steps,
    Continuity: continuity_steps,
    Convexity: lambda goal: [*COMPOSED, {"rule": "slope"}],
    Chart: lambda goal: [{"rule": "identity"}],
}


def _apply(search, goal, step):
    """As in the checker, a step that does not fit its goal shows nothing."""
    try:
        return Prover.apply(search, goal, step)
    except MALFORMED as error:
        raise Unknown from error


def steered_search(case, steer, effort=0.02):
    """Certificates from the steps of `steer(search, goal, own)`, where `own` has the real search's steps."""
    strategies = {
        kind: lambda search, goal, own=own: steer(search, goal, own(search, goal)) for kind, own in STRATEGIES.items()
    }
    with patch.dict(STRATEGIES, strategies), patch.multiple(Search, rehearsal=False, apply=_apply):
        return certify(case.envelope, case.samples, effort=effort)


def _biased(search, goal, own):
    if len(search.attempts) <= DEPTH and type(goal) in EVERY_STEP:
        yield from EVERY_STEP[type(goal)](goal)
    yield from (step for step in own if step["rule"] not in REFUTING)


def biased_search(case, effort=0.02):
    return steered_search(case, _biased, effort)

"""A search that wants a proof: it never offers a counterexample, and it tries proof rules whether or not they fit.

The real search hunts for a counterexample first, which would hide an unsound proof rule from any test. A hostile
certificate has no such manners, and neither has this search. On a false claim the kernel must leave it empty-handed.
"""

from fractions import Fraction
from itertools import product
from unittest.mock import patch

from envelope_cli.expr import structure
from envelope_cli.expr.graph import walk
from envelope_cli.expr.rewrite import factors, terms
from envelope_cli.expr.term import GE, GT, LE, LT, NE
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.goals import Chart, Continuity, Convexity, Monotonicity, SignClaim, SliceCount
from envelope_cli.kernel.proof.parameters import label
from envelope_cli.kernel.rules.inequalities.signs import claim_guards
from envelope_cli.search.certify import certify
from envelope_cli.search.engine import STRATEGIES, Search
from envelope_cli.search.strategies import code  # noqa: F401  (so that its strategies are steered too)

REFUTING = {"witness", "pair", "triple", "slice", "plane", "tie"}
DEPTH = 4  # of the goals on which every rule is tried
COMPOSED = ({"rule": "terms"}, {"rule": "chain", "sign": 1}, {"rule": "chain", "sign": -1})
SIGN_SETS = (GT, GE, LT, LE, NE)


def corners(region):
    ends = [dict.fromkeys([low, (low + high) / 2, high]) for _, low, high in region.spans[:2]]
    return [dict(zip((span.name for span in region.spans), place, strict=False)) for place in product(*ends)]


def claim_steps(claim):
    width = len(claim.region.used(claim.expr))
    yield from ({"rule": "identity"}, {"rule": "branches"})
    for order in (0, 1, 2) if width else ():
        yield {"rule": "cover", "subdivision": tree.Subdivision(tree.pack([bytes([tree.HOLDS])]), 53, order)}
    for name, end in product(claim.region.free, ("low", "high")):
        yield {"rule": "face", "input": name, "end": end}
    for point in corners(claim.region) if width else ():
        yield {"rule": "contact", "point": point}
    for signs in product(SIGN_SETS, repeat=2):
        if len(terms(claim.expr)) == 2:
            yield {"rule": "terms", "signs": signs}
        if len(factors(claim.expr)[1]) == 2:
            yield {"rule": "factors", "rewriting": None, "signs": signs}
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
        yield {"rule": "switch", "node": label(test), "direction": direction}


def continuity_steps(goal):
    yield {"rule": "composed"}
    yield from ({"rule": "switch", "node": label(test)} for test in structure.guards(goal.expr)[:2])


def slice_count_steps(goal):
    yield from ({"rule": "other-kind"}, {"rule": "none", "side": 1}, {"rule": "none", "side": -1})
    yield from ({"rule": "continuation", "collar": Fraction(share, 8)} for share in (0, 1))
    for order, side, crossing in product((1, 2), (1, -1), (None, 1, -1)):
        yield {"rule": "rolle", "order": order, "side": side, "crossing": crossing}


EVERY_STEP = {
    SliceCount: slice_count_steps,
    SignClaim: claim_steps,
    Monotonicity: order_steps,
    Continuity: continuity_steps,
    Convexity: lambda goal: [*COMPOSED, {"rule": "slope"}],
    Chart: lambda goal: [{"rule": "identity"}],
}


class CheckingSearch(Search):
    """Its covers may come from anywhere, so it checks their boxes."""

    def _accept_cover(self, goal):
        step = {"rule": "enclosures"}
        self._record(goal, step, [], self.apply(goal, step))


def steered_search(case, steer, effort=0.02):
    """Certificates from the steps of `steer(search, goal, own)`, where `own` has the real search's steps."""
    strategies = {
        kind: lambda search, goal, own=own: steer(search, goal, own(search, goal)) for kind, own in STRATEGIES.items()
    }
    with patch.dict(STRATEGIES, strategies), patch.object(Search, "_accept_cover", CheckingSearch._accept_cover):
        return certify(case.envelope, case.samples, effort=effort)


def _biased(search, goal, own):
    if len(search.attempts) <= DEPTH and type(goal) in EVERY_STEP:
        yield from EVERY_STEP[type(goal)](goal)
    yield from (step for step in own if step["rule"] not in REFUTING)


def biased_search(case, effort=0.02):
    return steered_search(case, _biased, effort)

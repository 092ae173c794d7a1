"""Steps that take apart the `and` and `or` of a claim and of its region."""

from collections.abc import Iterator
from fractions import Fraction
from math import lcm

import numpy as np
from flint import fmpq

from envelope_cli.exact.balls import approximate
from envelope_cli.exact.region import affine_root
from envelope_cli.expr import logic
from envelope_cli.expr.graph import ONE, ZERO, var, walk
from envelope_cli.expr.rationals import to_fraction
from envelope_cli.expr.rewrite import terms
from envelope_cli.expr.term import EQ, GE, GT, Fact
from envelope_cli.heuristics.hull_choices import exact_weights
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.parameters import label
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.inequalities.logic import against, pruned, simplified

FEW_ALTERNATIVES, MANY_ALTERNATIVES, MOST_FACTS = 4, 16, 64
PIECE_WORK = 3_000


def _joined(claim: SignClaim) -> list[Fact]:
    return [fact for fact in (Fact(claim.expr, claim.signs), *claim.region.facts) if not logic.is_literal(fact)]


def _place(literal: Fact) -> float | None:
    """Where a bound on a single input lies."""
    line = affine_root(literal.expr, min(literal.expr.free)) if len(literal.expr.free) == 1 else None
    return approximate(line[0]) if line else None


def _split_on(literal: Fact) -> Step:
    return {"rule": "literal", "node": label(literal.expr), "signs": literal.signs}


def _tidied(claim: SignClaim) -> Iterator[Step]:
    own, region = Fact(claim.expr, claim.signs), claim.region
    has_parts = len(logic.conjuncts(own)) > 1 or len(logic.literals(pruned(own, region))) < len(logic.literals(own))
    if (
        has_parts
        or len(logic.literals(*simplified(region).facts)) < len(logic.literals(*region.facts))
        or any(len(logic.conjuncts(fact)) > 1 for fact in region.facts)
    ):
        yield {"rule": "conjuncts"}


def _is_linear(literal: Fact) -> bool:
    return literal.signs != EQ and all(affine_root(literal.expr, name) for name in literal.expr.free)


def work_of_pieces(claim: SignClaim) -> int:
    """About what it costs to take a region of many alternatives piece by piece. 0 for any other region."""
    pieces = max((len(logic.alternatives(fact)) for fact in claim.region.facts), default=0)
    is_plain = claim.expr.free and claim.signs in (GE, GT) and logic.is_literal(Fact(claim.expr, claim.signs))
    return PIECE_WORK * pieces if is_plain and pieces > MANY_ALTERNATIVES else 0


def before_bisection(claim: SignClaim) -> Iterator[Step]:
    """Conjuncts are quicker one by one, and so are the pieces of a region.

    Bisection never finishes along a line on which two pieces of a polygon meet.
    """
    joined = _joined(claim)
    cuts = [fact for fact in joined if fact in claim.region.facts]
    if step := next(_tidied(claim), None) if joined else None:
        yield step
    elif len(cuts) == 1 and (len(logic.alternatives(cuts[0])) <= FEW_ALTERNATIVES or _is_polygonal(cuts)):
        yield {"rule": "alternatives", "fact": claim.region.facts.index(cuts[0])}
    elif joined and _is_polygonal(cuts or joined):
        yield from _by_literal(cuts or joined)


def _is_polygonal(facts: list[Fact]) -> bool:
    return all(map(_is_linear, logic.literals(*facts)))


def _by_literal(facts: list[Fact]) -> Iterator[Step]:
    """The middle one of the bounds on a single input, or else the simplest."""
    literals = logic.literals(*facts)
    if bounds := sorted((place, index) for index, each in enumerate(literals) if (place := _place(each)) is not None):
        yield _split_on(literals[bounds[len(bounds) // 2][1]])
    elif inequalities := [each for each in literals if each.signs != EQ]:
        yield _split_on(min(inequalities, key=lambda each: len(walk(each.expr))))


def at_a_tie(claim: SignClaim) -> Iterator[Step]:
    """One step toward a claim about a literal, on a region of literals."""
    joined = _joined(claim)
    if len(joined) == 1 and joined[0] in claim.region.facts:
        yield {"rule": "alternatives", "fact": claim.region.facts.index(joined[0])}
    else:
        yield from _by_literal(joined)


def by_contradiction(claim: SignClaim) -> Iterator[Step]:
    """For a region that seems empty. The largest facts come first, as the rules do more with a claim than a fact."""
    facts = sorted(enumerate(claim.region.facts), key=lambda entry: -len(walk(entry[1].expr)))
    for index, fact in facts[:FEW_ALTERNATIVES]:
        if logic.is_literal(fact) and fact.signs != EQ:
            yield {"rule": "contradiction", "fact": index}


def by_multipliers(claim: SignClaim) -> Iterator[Step]:
    """For a linear claim under several linear facts. Exact weights exist whenever it is true (Motzkin's theorem)."""
    slanted = sum(len(fact.expr.free) > 1 for fact in claim.region.facts)
    if not 2 <= slanted <= MOST_FACTS or any(term.op != "var" and term.free for _, term in terms(claim.expr)):
        return
    facts, names = against(claim), [var(span.name) for span in claim.region.spans]
    columns = {(len(facts), Fraction(0)): [0] * len(names) + [1, 1]}  # by fact and factor; this one is for 1 > 0
    for index, (expr, signs) in enumerate(facts):
        weights = {term: weight for weight, term in terms(expr)}
        if weights.keys() <= {*names, ONE} and expr is not ZERO:
            scale = lcm(*(weight.denominator for weight in weights.values()))
            for factor in (side * scale for side in (1, -1) if -side not in signs):
                column = [int(weights.get(term, 0) * factor) for term in (*names, ONE)]
                columns[index, Fraction(factor)] = [*column, int(0 not in signs)]
    target = [fmpq(0)] * (len(names) + 1) + [fmpq(1)]
    if found := exact_weights(np.array(list(columns.values()), object).T, target, [])[0]:
        shares = [Fraction(0)] * (len(facts) + 1)
        for position, (index, multiple) in enumerate(columns):
            shares[index] += multiple * to_fraction(found.get(position, fmpq(0)))
        yield {"rule": "multipliers", "weights": shares[:-1]}

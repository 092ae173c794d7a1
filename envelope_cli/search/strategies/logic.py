"""Steps that take apart the `and` and `or` of a claim and of its region."""

from collections.abc import Iterator

from envelope_cli.exact.balls import approximate
from envelope_cli.exact.region import affine_root
from envelope_cli.expr import logic
from envelope_cli.expr.graph import walk
from envelope_cli.expr.term import EQ, Fact
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.parameters import label
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.logic import pruned, simplified

FEW_ALTERNATIVES = 4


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


def before_bisection(claim: SignClaim) -> Iterator[Step]:
    """Conjuncts are quicker one by one, and so are a few pieces of a region, or any number of boxes."""
    joined = _joined(claim)
    if step := next(_tidied(claim), None) if joined else None:
        yield step
        return
    for index, fact in enumerate(claim.region.facts):
        if fact in joined:
            parts = logic.alternatives(fact)
            is_few = len(parts) <= FEW_ALTERNATIVES and len(joined) == 1
            if is_few or (len(joined) <= 2 and None not in map(_place, logic.literals(fact))):
                yield {"rule": "alternatives", "fact": index}
                return


def at_a_tie(claim: SignClaim) -> Iterator[Step]:
    """One step toward a claim about a literal, on a region of literals."""
    joined = _joined(claim)
    if len(joined) == 1 and joined[0] in claim.region.facts:
        yield {"rule": "alternatives", "fact": claim.region.facts.index(joined[0])}
        return
    literals = logic.literals(*joined)
    if bounds := sorted((place, index) for index, each in enumerate(literals) if (place := _place(each)) is not None):
        yield _split_on(literals[bounds[len(bounds) // 2][1]])
    elif inequalities := [each for each in literals if each.signs != EQ]:
        yield _split_on(min(inequalities, key=lambda each: len(walk(each.expr))))


def by_contradiction(claim: SignClaim) -> Iterator[Step]:
    """For a region that seems empty. The largest facts come first, as the rules do more with a claim than a fact."""
    facts = sorted(enumerate(claim.region.facts), key=lambda entry: -len(walk(entry[1].expr)))
    for index, fact in facts[:FEW_ALTERNATIVES]:
        if logic.is_literal(fact) and fact.signs != EQ:
            yield {"rule": "contradiction", "fact": index}

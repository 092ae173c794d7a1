"""The rules for a SignClaim whose claim or facts are joined by `and` and `or`, as `expr/logic.py` writes them."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from envelope_cli.exact.constants import sign
from envelope_cli.exact.region import Region
from envelope_cli.expr import logic
from envelope_cli.expr.graph import linear, post_order
from envelope_cli.expr.structure import product_signs, signs_of, sum_signs
from envelope_cli.expr.term import Fact, Signs
from envelope_cli.kernel.proof.goals import SignClaim, decide, require
from envelope_cli.kernel.proof.parameters import item, labelled, paired, point_in
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, need, refuted
from envelope_cli.run import run_cache


def _is_evident(literal: Fact, region: Region) -> bool:
    """Whether the literal holds wherever it is defined in the region, by its form, a fact or an input's range."""
    if SignClaim.that(*literal, region).is_evident():
        return True
    return len(literal.expr.free) == 1 and Region(region.spans).given(logic.negated(literal)).empty


@run_cache(4096)
def pruned(fact: Fact, region: Region) -> Fact:
    """A fact with the same truth wherever this one is defined in the region, without the literals that are evident."""

    def parts(joined: Fact) -> list[Fact]:
        if logic.is_literal(joined):
            return []
        return logic.alternatives(joined) if logic.is_disjunction(joined) else logic.conjuncts(joined)

    new: dict[Fact, Fact] = {}
    for each in post_order([fact], parts):
        kept = [new[part] for part in parts(each)]
        if not kept:
            fails = logic.negated(each)
            new[each] = logic.TRUE if _is_evident(each, region) else logic.FALSE if _is_evident(fails, region) else each
        elif logic.is_disjunction(each):
            joined = logic.any_of(part for part in kept if part != logic.FALSE)
            new[each] = logic.TRUE if logic.TRUE in kept else joined
        else:
            kept = [part for part in kept if part != logic.TRUE]
            new[each] = logic.FALSE if logic.FALSE in kept else logic.all_of(kept) if kept else logic.TRUE
    return new[fact]


def simplified(region: Region, *more: Fact) -> Region:
    """A region with every point of this one at which the further facts hold. Conjuncts become facts of their own."""
    parts = [part for fact in (*region.facts, *more) for part in logic.conjuncts(fact)]
    plain = Region(region.spans, (), region.empty).given(*filter(logic.is_literal, parts))
    joined = (pruned(part, plain) for part in parts if not logic.is_literal(part))
    return plain.given(*(part for fact in joined for part in logic.conjuncts(fact)))


def _by_parts(prover: Prover, claim: SignClaim, regions: Iterable[Region]) -> Outcome:
    """For regions that cover the claim's: proved if each conjunct of the claim holds on each of them.

    A point that refutes a conjunct counts only once it is checked against the whole claim.
    """
    shown = True
    for region in regions:
        for part in logic.conjuncts(pruned(Fact(claim.expr, claim.signs), region)):
            found = decide(prover, *part, region)
            if found and not found.holds:
                point = point_in(claim.region, found.points[0])
                need(sign(claim.expr, point) not in claim.signs, "sign-violated")
                return refuted(point)
            shown &= found is not None
    need(shown, "claim-in-each-part")
    return PROVED


@SignClaim.rule("conjuncts")
def _conjuncts(prover: Prover, claim: SignClaim) -> Outcome:
    """Introduction of `and`.

    Premise: with the evident literals left out, each conjunct of the claim holds on the region.
    Conclusion: the claim holds. May refute.
    """
    return _by_parts(prover, claim, [simplified(claim.region)])


@SignClaim.rule("alternatives")
def _alternatives(prover: Prover, claim: SignClaim, fact: int) -> Outcome:
    """Elimination of `or`.

    Premise: the claim holds with each alternative of that fact in its place.
    Conclusion: the claim holds. May refute.
    """
    chosen = item(claim.region.facts, fact)
    rest = claim.region.without(chosen)
    return _by_parts(prover, claim, (simplified(rest, each) for each in logic.alternatives(chosen)))


@SignClaim.rule("literal")
def _literal(prover: Prover, claim: SignClaim, node: str, signs: Signs) -> Outcome:
    """The law of the excluded middle.

    Premises: the node is the expression of a literal in the claim or in a fact, so it is defined wherever they are.
    The claim holds where it has these signs, and where it has the others.
    Conclusion: the claim holds. May refute.
    """
    literals = logic.literals(Fact(claim.expr, claim.signs), *claim.region.facts)
    case = Fact(labelled((each.expr for each in literals), node), signs)
    return _by_parts(prover, claim, (simplified(claim.region, each) for each in (case, logic.negated(case))))


@SignClaim.rule("contradiction")
def _contradiction(prover: Prover, claim: SignClaim, fact: int) -> Outcome:
    """Premise: that fact is false wherever it is defined and the other facts hold.

    Conclusion: the region is empty, so the claim holds.
    """
    chosen = item(claim.region.facts, fact)
    require(prover, *logic.negated(chosen), claim.region.without(chosen), "fact-false")
    return PROVED


def against(claim: SignClaim) -> tuple[Fact, ...]:
    """What holds at a counterexample: the region's facts, the ends of its box, and the opposite of the claim."""
    return (*claim.region.constraints, logic.negated(Fact(claim.expr, claim.signs)))


@SignClaim.rule("multipliers")
def _multipliers(prover: Prover, claim: SignClaim, weights: Sequence[Fraction]) -> Outcome:
    """The easy half of Farkas's lemma.

    Premises: the expressions of `against`, each times its weight, add up to a constant. By the rule of signs, terms
    with the signs that those facts allow cannot have a sum with that constant's sign.
    Conclusion: there is no counterexample.
    """
    pairs = list(paired(weights, against(claim)))
    possible = sum_signs(product_signs([signs_of(weight), fact.signs]) for weight, fact in pairs if weight)
    combined = linear((weight, fact.expr) for weight, fact in pairs)
    need(not combined.free and sign(combined) not in possible, "sum-impossible")
    return PROVED

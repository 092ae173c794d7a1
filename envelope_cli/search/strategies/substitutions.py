"""Steps that restate a claim in another form, or in other variables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np

from envelope_cli.exact.balls import approximate
from envelope_cli.exact.constants import Unknown, value_at
from envelope_cli.exact.region import Region
from envelope_cli.expr import structure
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import ONE, ZERO, Node, replace, transform, var, walk
from envelope_cli.expr.rewrite import factors, terms, without_leading_power
from envelope_cli.expr.staircase import as_staircase
from envelope_cli.expr.term import EQ, GT, NE
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.parameters import label
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.inequalities.signs import claim_guards, thresholds
from envelope_cli.kernel.rules.inequalities.substitution import evaluated_parts
from envelope_cli.search.networks import LEAST_WIDTH, is_network
from envelope_cli.search.numeric.sampling import Sampler, decimal, estimator, typical_size

MAX_CANDIDATES, MAX_NODES, MAX_THRESHOLDS = 6, 300, 64
PADDINGS = (0.25, 0.01, 1e-4)  # shares of a subexpression's range
_VALUE = var("value of the subexpression")


def _outer_function(expr: Node, inner: Node) -> Node | None:
    """The expression as a function of `inner` alone. Sums and products are flat, so it may be spread among others."""
    own_terms = [(weight, term) for weight, term in terms(inner) if term.free]
    own_factors = [pair for pair in factors(inner)[1] if pair[0].free]
    spreads = {"sum": {term for _, term in own_terms}, "product": {base for base, _ in own_factors}}
    if not any(_is_only_whole(expr, inner, parts, op) for op, parts in spreads.items()):
        return None
    rest, (base, power) = replace(expr, {inner: _VALUE}), own_factors[0]

    def divided(node: Node) -> Node:
        times = dict(factors(node)[1]).get(base, Fraction(0)) / power if node.op == "product" else Fraction(0)
        return node * (_VALUE / inner) ** times if times.denominator == 1 else node

    def forms() -> Iterator[Node]:
        yield rest
        yield transform(rest, divided)
        yield from (replace(rest, {term: (_VALUE - inner) / weight + term}) for weight, term in own_terms[:3])

    return next((form for form in forms() if form.free == _VALUE.free), None)


def _is_only_whole(expr: Node, inner: Node, parts: set[Node], op: str) -> bool:
    """Whether inputs occur only in `inner`, or where a sum or a product has all of its parts. It builds no graph."""

    def others(node: Node) -> Sequence[Node]:
        is_whole = (node.op == op or len(parts) == 1) and parts.issubset(node.args)
        return () if node is inner else [arg for arg in node.args if not (is_whole and arg in parts)]

    return all(node.op != "var" for node in walk(expr, into=others))


def _end_of_range(inner: Node, outer: Node, sampler: Sampler, side: int) -> tuple[Node, bool]:
    """Beyond the subexpression's range if the function seems to allow that, or else its extreme value and True."""
    place, least = sampler.descend(inner * -side, sampler.points, rounds=8)
    extreme, width = -side * least, np.ptp(np.nan_to_num(sampler.values([inner], sampler.points)))
    for pad in (width * share * side for share in PADDINGS):
        beyond = estimator(outer)({_VALUE.data: extreme + pad * np.linspace(0.01, 1, 64)})
        if pad and (beyond > 0).all() and np.isfinite(beyond).all():
            return decimal(*sorted([Fraction(extreme + pad / 2), Fraction(extreme + pad)])), False
    return value_at(inner, next(sampler.guesses(place))), True


def by_subexpression(claim: SignClaim, sampler: Sampler) -> Iterator[Step]:
    """For a lower bound on an expression that depends on its inputs through one subexpression."""
    expr = claim.expr
    if len(expr.free) < 2 or not sampler.points.size or len(walk(expr)) > MAX_NODES:
        return
    if expr.op == "sum" and len(expr.args) >= LEAST_WIDTH and is_network(expr):
        return  # each unit has an argument of its own
    arguments = (arg for part in evaluated_parts(expr) if part.op != "sum" for arg in structure.evaluated(part))
    for inner in list(dict.fromkeys(arg for arg in arguments if arg.free == expr.free))[:MAX_CANDIDATES]:
        if (outer := _outer_function(expr, inner)) and (
            len(walk(outer)) > 2 or (claim.region.facts and outer.op in FUNCTIONS)
        ):
            with suppress(Unknown):
                (low, at_low), (high, at_high) = (_end_of_range(inner, outer, sampler, side) for side in (-1, 1))
                step = {"rule": "subexpression", "node": label(inner), "outer": outer, "low": low, "high": high}
                yield step
                if any(0 not in fact.signs for fact in claim.region.facts):
                    ends = dict.fromkeys([(at_low, False), (False, at_high), (at_low, at_high)])
                    yield from ({**step, "strict": strict} for strict in ends if any(strict))
            return


def by_remainder(claim: SignClaim, sampler: Sampler) -> Iterator[Step]:
    """If samples suggest that the claim holds whatever the remainders of its floors are."""
    if not structure.has(claim.expr, ["floor", "select"]) or not sampler.points.size:
        return
    parts = evaluated_parts(claim.expr)
    floors = {part: part.args[0] for part in parts if part.op == "floor"}
    floors |= {part: steps[0] for part in parts if (steps := as_staircase(part)) and steps[2] - steps[1] > 2}
    for part, argument in list(floors.items())[::-1][:MAX_CANDIDATES]:
        forms = [replace(claim.expr, {part: argument - Fraction(k, 4)}) for k in range(5)]
        found = sampler.values(forms, sampler.points)
        if not (found < -1e-9 * typical_size(sampler.values([argument, *forms], sampler.points))).any():
            yield {"rule": "remainder", "node": label(part)}
            return


def by_logarithms(claim: SignClaim) -> Iterator[Step]:
    for node in walk(claim.expr):
        roots = [base for base, power in factors(node)[1] if power.denominator != 1]
        inner = [base for base in (node.args if node.op == "log" else roots) if base.free]
        if node.op == "pow" or any(terms(base)[0][1].op == "product" and len(terms(base)) == 1 for base in inner):
            yield {"rule": "logarithms"}
            if node.op == "pow" and claim.signs == EQ:  # a base that reaches 0 is a case of its own
                yield {"rule": "leading-power", "node": label(node.args[0])}
            return


def by_zero_slope(claim: SignClaim, sampler: Sampler) -> Iterator[Step]:
    """For an identity among inverse functions, whose slopes are algebraic. It is plainest at 0 or 1."""
    expr = claim.expr
    inverses = ("log", "atan", "asin", "acos", "asinh", "acosh", "atanh")
    if structure.has(expr, inverses) and not structure.has(expr, structure.SWITCHES):
        names = [name for name in sampler.names if name in expr.free][:3]
        for name, at in [*((n, at) for at in (ZERO, ONE) for n in names), *(claim.region.span(n)[:2] for n in names)]:
            moved = sampler.points[:, :32].copy()
            moved[sampler.names.index(name)] = approximate(at)
            if (np.abs(sampler.values([expr], moved)) < 1e-9).all():
                yield {"rule": "level", "input": name, "at": at}


def vanishing_bases(expr: Node, region: Region) -> list[Node]:
    """The bases of fractional powers that are 0 somewhere on the box, and of which the expression has a power."""
    parts = (pair for node in evaluated_parts(expr) if node.op == "product" for pair in factors(node)[1])
    bases = list(dict.fromkeys(base for base, power in parts if power.denominator != 1 and base.free))
    if not bases:
        return []
    sampler = Sampler(Region(region.spans), region.free)
    rows = zip(bases, np.abs(np.nan_to_num(sampler.values(bases, sampler.points))), strict=True)
    return [base for base, row in rows if row.min() <= 1e-6 * row.max() and without_leading_power(expr, base)[1]]


def by_leading_power(claim: SignClaim) -> Iterator[Step]:
    """Square roots are left to the rules that square them away."""
    if all(power.denominator <= 2 for node in walk(claim.expr) if node.op == "product" for power in node.data):
        return
    for base in vanishing_bases(claim.expr, claim.region)[:2]:
        yield {"rule": "leading-power", "node": label(base)}


def by_shared_threshold(claim: SignClaim) -> Iterator[Step]:
    """Nested choices repeat one test in many branches. Enclosures take those as independent, so decide it first."""
    if len(claim.expr.free) > 1 and structure.has(claim.expr, ["select"]):
        outer = claim_guards(claim)
        shared = [guard for guard, uses in Counter(thresholds(claim.expr)).items() if uses > 1 and guard not in outer]
        shared.sort(key=lambda guard: (min(guard.free), guard.data[0] if guard.op == "sum" else 0))
        if 0 < len(shared) <= MAX_THRESHOLDS:
            yield {"rule": "cases", "node": label(shared[len(shared) // 2])}


def by_sides_of_gap(claim: SignClaim) -> Iterator[Step]:
    """Where a surface is left out of the region, a divisor may change sign across it."""
    gaps = [fact.expr for fact in claim.region.facts if fact.signs == NE] if len(claim.expr.free) > 1 else []
    powers = (pair for node in walk(claim.expr) if node.op == "product" for pair in factors(node)[1]) if gaps else ()
    if any(k < 0 and k.denominator == 1 and structure.evident_signs(base) >= NE for base, k in powers):
        yield from [
            {"rule": "literal", "node": label(gap), "signs": GT} for gap in gaps if structure.evident_signs(gap) >= NE
        ][:1]

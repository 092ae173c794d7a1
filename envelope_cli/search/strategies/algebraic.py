"""Steps that reduce a claim by its form. Samples choose the signs to ask for."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import combinations, islice

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.balls import approximate
from envelope_cli.exact.constants import Point, Unknown, simplest_between, simplified, value_at
from envelope_cli.exact.region import affine_root
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ZERO, Node, call, const, var, walk
from envelope_cli.expr.rational_form import TooLarge, expanded, factored
from envelope_cli.expr.rewrite import LARGEST_POWER, factors, terms
from envelope_cli.expr.term import ANY, EQ, GE, GT, LE, LT, NE, Signs
from envelope_cli.kernel.proof.goals import SignClaim, shows
from envelope_cli.kernel.proof.parameters import Rewriting, label
from envelope_cli.kernel.proof.prover import Step
from envelope_cli.kernel.rules.inequalities.signs import choices, claim_guards, monotone_direction, quotient
from envelope_cli.run import run_cache
from envelope_cli.search.engine import Search
from envelope_cli.search.numeric.sampling import Sampler, typical_size
from envelope_cli.search.strategies import logic

MAX_GUARDS, MAX_PARTS, MAX_SQUARINGS = 16, 60, 3
MAX_DERIVED_NODES, MAX_FACTORED_NODES = 200, 2000
MAX_RESOLVED_GUARDS = 128
REWRITINGS: tuple[Rewriting, ...] = ("plain", "basic", "angles")
ALGEBRA_WORK = 100  # for a node
COLLARS = [Fraction(1, 4**k) for k in range(9)]  # shares of a range
_INVERSES: dict[str, Callable[[Node], Node]] = {
    "exp": lambda y: call("log", y),
    "log": lambda y: call("exp", y),
    "cbrt": lambda y: y**3,
    "sigmoid": lambda y: call("log", y / (1 - y)),
    "softplus": lambda y: call("log", call("exp", y) - 1),
    **{f"a{name}": partial(call, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: partial(call, f"a{name}") for name in ("sinh", "tanh")},
}


def _may_divide(divisor: Node, expr: Node) -> bool:
    """A linear form has no factors, so it divides only as one of the expression's. A polygon has hundreds to try."""
    if divisor.op != "sum" or any(term.op != "var" for term in divisor.args) or not expr.free:
        return True
    bases = _irreducible_bases(expr)
    return bases is None or structure.oriented(divisor)[0] in bases


@run_cache(64)
def _irreducible_bases(expr: Node) -> set[Node] | None:
    try:
        return {structure.oriented(base)[0] for base, _ in factors(factored(expr, "plain"))[1]}
    except TooLarge:
        return None


def factored_within_budget(search: Search, expr: Node, rewriting: Rewriting) -> Node | None:
    """None if the result is far larger or steeper than the expression, and so of no help."""
    if rewriting is None:
        return expr
    size = len(walk(expr))
    if size > MAX_FACTORED_NODES or search.exhausted():
        return None
    try:
        found = factored(expr, rewriting)
    except TooLarge:
        search.work += 10 * ALGEBRA_WORK * size
        return None
    search.work += ALGEBRA_WORK * (size + len(walk(found)))
    # A steep tanh, written with exp, overflows.
    steep = _steepness(found) > max(Fraction(LARGEST_POWER), _steepness(expr))
    return found if len(walk(found)) < 200 + 10 * size and not steep else None


def _steepness(expr: Node) -> Fraction:
    """The largest exponent, or factor inside an exponential."""
    powers = (power for node in walk(expr) if node.op == "product" for power in node.data)
    rates = (weight for node in walk(expr) if node.op == "exp" for weight, _ in terms(node.args[0]))
    return max(map(abs, (*powers, *rates)), default=Fraction(0))


class Reducer:
    def __init__(self, search: Search, claim: SignClaim, sampler: Sampler) -> None:
        self.search, self.claim, self.sampler = search, claim, sampler
        self.weak = 0 in claim.signs

    def _shown(self, expr: Node, strict: bool) -> Signs:
        """Signs that the expression is shown to keep to, or ANY."""
        evident = structure.evident_signs(expr)
        if evident in (GT, LT) or (evident in (GE, LE) and not strict):
            return evident
        (found,) = self.sampler.values([expr], self.sampler.points)
        noise = 1e-9 * typical_size(found)
        options = [side for side, broken in ((GT, found < -noise), (LT, found > noise)) if not broken.any()]
        wishes = [*(options or [NE]), *(side | EQ for side in options)] if strict else [side | EQ for side in options]
        return next((signs for signs in wishes if shows(self.search, expr, signs, self.claim.region)), evident)

    def by_factors(self, rewriting: Rewriting) -> Iterator[Step]:
        expr, region = self.claim.expr, self.claim.region
        if (product := factored_within_budget(self.search, expr, rewriting)) is None:
            return
        parts = factors(product)[1]
        if len(parts) == 1 and parts[0][1] == 1 and parts[0][0] in (expr, -expr):
            return
        if self.claim.signs == EQ:
            for zero in (base for base, power in parts if power > 0 and shows(self.search, base, EQ, region)):
                yield {"rule": "factors", "rewriting": rewriting, "signs": [EQ if b is zero else ANY for b, _ in parts]}
            return
        listed = []
        for base, power in parts:
            free = (power % 2 == 0 or power.denominator != 1) and (self.weak or power < 0)
            if free or (power < 0 and self.claim.signs == NE):
                listed.append(ANY)
            elif power % 2 == 0 or self.claim.signs == NE:
                listed.append(NE)
            elif (signs := self._shown(base, not self.weak and power > 0)) == ANY:
                return
            else:
                listed.append(signs)
        yield {"rule": "factors", "rewriting": rewriting, "signs": listed}

    def by_terms(self) -> Iterator[Step]:
        parts = [weight * term for weight, term in terms(self.claim.expr)]
        if not 1 < len(parts) <= MAX_PARTS or not self.claim.signs <= GE:
            return
        found = self.sampler.values(parts, self.sampler.points)
        yield from ({"rule": "terms", "signs": signs} for signs in self._signs_of_parts(found))

    def _signs_of_parts(self, found: Floats) -> Iterator[list[Signs]]:
        """Signs to ask of a sum's parts, if no sample of them is negative. A strict claim needs one positive part."""
        if not (found < -1e-9 * typical_size(found)).any():
            for strict in [-1] if self.weak else np.argsort(-np.nan_to_num(found).min(axis=1, initial=np.inf))[:4]:
                yield [GT if index == strict else GE for index in range(len(found))]

    def by_shifted_terms(self, point: Point) -> Iterator[Step]:
        """Each term is least at the point of contact."""
        moving = [weight * term for weight, term in terms(self.claim.expr) if term.free]
        if not 1 < len(moving) <= MAX_PARTS or not self.claim.signs <= GE:
            return
        try:
            parts = [part - simplified(value_at(part, point)) for part in moving]
        except Unknown:
            return
        found = np.nan_to_num(self.sampler.values(parts, self.sampler.points))
        for signs in self._signs_of_parts(found) if parts != moving else ():
            yield {"rule": "parts", "parts": parts, "signs": [*signs, GE]}

    def by_facts(self) -> Iterator[Step]:
        expr = self.claim.expr
        for fixed in (fact.expr for fact in self.claim.region.facts if fact.signs == EQ):
            weight, term = terms(fixed)[0]
            for node in (node for node in walk(expr)[:-1] if node.op == "sum" and term in node.args):
                if not (value := node - fixed * (node.data[1][node.args.index(term)] / weight)).free:
                    yield {"rule": "constant", "node": label(node), "value": value}
        for index, fact in enumerate(self.claim.region.facts):
            if not _may_divide(fact.expr, expr):
                continue
            try:
                factor = quotient(expr, fact.expr)
            except Unknown:
                continue
            if len(walk(factor)) <= len(walk(expr)) + 2 and not any(
                power < 0 and structure.oriented(base)[0] is structure.oriented(expanded(fact.expr))[0]
                for base, power in factors(factor)[1]
            ):
                signs = ANY if fact.signs == EQ else self._shown(factor, not self.weak)
                yield {"rule": "given", "fact": index, "signs": signs}

    def by_multiplier(self, place: Floats) -> Iterator[Step]:
        """At a contact on the edge of a fact, the gradients are parallel."""
        names = self.sampler.names
        for fact in self.claim.region.facts:
            rows = [derivative(expr, name) for expr in (self.claim.expr, fact.expr) for name in names]
            own, other = np.nan_to_num(self.sampler.values(rows, place[:, None])).reshape(2, -1)
            ratio = float(own @ other / (other @ other)) if other.any() else 0.0
            if ratio and np.abs(own - ratio * other).max() <= 1e-2 * np.abs(own).max():
                close = sorted((Fraction(ratio * (1 - 1e-3)), Fraction(ratio * (1 + 1e-3))))
                part = fact.expr * simplest_between(*close)
                signs = structure.product_signs([fact.signs, GT if ratio > 0 else LT])
                rest = GE if signs == GT else self.claim.signs
                if signs <= GE and not structure.has(part, ["either"]):
                    yield {"rule": "parts", "parts": [part], "signs": [signs, rest]}

    def by_completed_square(self) -> Iterator[Step]:
        """Complete the square in an input in which the expression is quadratic."""
        expr = self.claim.expr
        for name in self.sampler.names if self.claim.signs <= GE and not (choices(expr) or self._is_swollen()) else ():
            (bends,) = self.sampler.values([derivative(derivative(expr, name), name)], self.sampler.points)
            if not bends.size or not np.ptp(bends) <= 1e-9 * bends.max():
                continue
            slope = expanded(derivative(expr, name))
            bend = expanded(derivative(slope, name))
            if bend.op == "const" and bend.data > 0 and len(expr.free) > 1:
                rest = expanded(expr - slope**2 / (2 * bend))
                parts = [slope**2 / (2 * bend), expr - slope**2 / (2 * bend) - rest]
                yield {"rule": "parts", "parts": parts, "signs": [GE, EQ, self.claim.signs]}
                return

    def by_squares(self) -> Iterator[Step]:
        """Put the terms with a square root, or an absolute value, on one side."""
        parts = [weight * term for weight, term in terms(self.claim.expr)]
        if not 1 < len(parts) <= MAX_PARTS or not self.claim.signs <= GE or self.within("squares") >= MAX_SQUARINGS:
            return
        roots = [
            [base for base, power in factors(part)[1] if base.free and (power.denominator == 2 or base.op == "abs")]
            for part in parts
        ]
        found = np.nan_to_num(self.sampler.values(parts, self.sampler.points))
        noise = 1e-9 * typical_size(found)
        for root in sorted(dict.fromkeys(base for own in roots for base in own), key=lambda base: -len(walk(base)))[:2]:
            marked = np.array([root in own for own in roots])
            for chosen in (marked, ~marked) if not marked.all() else ():
                larger, smaller = found[chosen].sum(axis=0), -found[~chosen].sum(axis=0)
                if not (larger < -noise).any():
                    everywhere = not (larger + smaller < -noise).any()
                    yield {"rule": "squares", "larger": np.flatnonzero(chosen).tolist(), "everywhere": everywhere}

    def _is_swollen(self) -> bool:
        """Whether derivatives of derivatives have grown too large to differentiate again."""
        return self.within("slope") > 0 and len(walk(self.claim.expr)) * self.within("slope") > MAX_DERIVED_NODES

    def within(self, rule: str) -> int:
        """How many steps of this rule the claim serves."""
        return sum(attempt.rule == rule for attempt in self.search.attempts[:-1])

    def by_outer_function(self) -> Iterator[Step]:
        moving = [(weight, term) for weight, term in terms(self.claim.expr) if term.free]
        for (first, term), (second, twin) in combinations(moving if len(moving) == 2 else [], 2):
            if first == -second and (term.op, term.data) == (twin.op, twin.data) and monotone_direction(term):
                yield {"rule": "outer", "node": label(term), "at": twin.args[0]}
        if len(moving) == 1 and monotone_direction(term := moving[0][1]):
            level = term - self.claim.expr / moving[0][0]
            if term.op == "product":
                negative = level.op == "const" and level.data < 0
                place = -((-level) ** (1 / term.data[0])) if negative else level ** (1 / term.data[0])
            else:
                place = _INVERSES[term.op](level) if term.op in _INVERSES else ZERO
            try:
                yield {"rule": "outer", "node": label(term), "at": simplified(place)}
            except Unknown:
                return

    def by_cases(self) -> Iterator[Step]:
        yield from logic.at_a_tie(self.claim)
        tests = claim_guards(self.claim)
        if 2 < len(tests) <= MAX_RESOLVED_GUARDS and not choices(self.claim.expr):
            yield {"rule": "branches"}
        plain = [test for test in tests if not choices(test)]
        sides = choices(self.claim.expr, *(fact.expr for fact in self.claim.region.facts))
        if plain and len(tests) <= MAX_GUARDS:
            yield {"rule": "cases", "node": label(plain[0])}
        in_facts = choices(*(fact.expr for fact in self.claim.region.facts))  # on a joint, such a fact has no truth yet
        if (in_facts or not plain) and 0 < len(sides) <= MAX_GUARDS:
            yield {"rule": "choice", "node": label(sides[-1])}

    def by_shear(self) -> Iterator[Step]:
        facts = sorted(enumerate(self.claim.region.facts), key=lambda entry: entry[1].signs != EQ)
        for index, fact in facts:
            if len(fact.expr.free) < 2 or (
                self.within("shear") >= min(2, len(self.sampler.names) - 1) and fact.signs != EQ
            ):
                continue
            for name in sorted(fact.expr.free):
                if (line := affine_root(fact.expr, name)) and not structure.has(fact.expr, ["either"]):
                    box = self.sampler.spread(np.random.default_rng(0).random((len(self.sampler.names), 64)))
                    size = np.nanmax(np.abs([box[self.sampler.names.index(name)], *self.sampler.values(line[:1], box)]))
                    yield {"rule": "shear", "fact": index, "input": name, "reach": const(16 << int(np.log2(size + 1)))}

    def by_face(self) -> Iterator[Step]:
        if self._is_swollen():
            return
        names, points = self.sampler.names, self.sampler.box.points
        slopes = self.sampler.values([derivative(self.claim.expr, name) for name in names], points)
        for name, found in zip(names, slopes, strict=True):
            noise = 1e-9 * typical_size(found)
            for end, broken in (("low", found < -noise), ("high", found > noise)):
                if name in self.claim.expr.free and not broken.any() and self.claim.signs <= GE:
                    yield {"rule": "face", "input": name, "end": end}

    def by_collar(self, place: Floats) -> Iterator[Step]:
        """Where the contact fills a whole slice, split there, and then close by, so that the face rule applies."""
        if self._is_swollen():
            return
        box, expr = self.sampler.box, self.claim.expr
        noise = 1e-9 * typical_size(box.values([expr], box.points))
        guesses = list(islice(box.guesses(place), 6))
        for axis, name in enumerate(box.names):
            _, low, high = box.region.span(name)
            for cut in dict.fromkeys([low, high, *(guess[name] for guess in guesses)]):
                on_cut = box.points.copy()
                on_cut[axis] = approximate(cut)
                if not (np.abs(box.values([expr], on_cut)) <= noise).all():
                    continue
                if cut not in (low, high):
                    yield {"rule": "split", "input": name, "at": cut}
                    return
                for share in COLLARS:
                    near = on_cut + (box.points - on_cut) * min(1.0, 2.0 * share)
                    slopes = box.values([derivative(expr if cut is low else -expr, name)], near)
                    if not (slopes < -1e-9 * typical_size(slopes)).any():
                        if share < 1:
                            yield {"rule": "split", "input": name, "at": cut + (low + high - 2 * cut) * share}
                        else:
                            yield {"rule": "face", "input": name, "end": "low" if cut is low else "high"}
                        break

    def by_diagonal(self) -> Iterator[Step]:
        """Where the contact fills the plane on which two inputs are equal, split there, so that a shear applies."""
        box, expr = self.sampler.box, self.claim.expr
        noise = 1e-9 * typical_size(box.values([expr], box.points))
        for first, second in combinations(range(len(box.names)), 2) if not self.claim.region.facts else ():
            on_cut = box.points.copy()
            on_cut[first] = on_cut[second]
            if (np.abs(box.values([expr], on_cut)) <= noise).all():
                yield {"rule": "split", "input": box.names[first], "at": var(box.names[second])}

    def by_form(self, *, product: bool = True) -> Iterator[Step]:
        """The cheap reductions, which make the claim strictly simpler."""
        yield from self.by_facts()
        if product:
            yield from self.by_factors(None)
        yield from self.by_outer_function()
        yield from self.by_terms()

    def by_algebra(self) -> Iterator[Step]:
        for rewriting in REWRITINGS:
            yield from self.by_factors(rewriting)

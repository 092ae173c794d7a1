"""`and`, `or` and `not` of facts, each as one fact again. All of it speaks of the points where every part is defined.

Each part is written as `slack >= 0` or `slack > 0`, and `or` takes the greatest slack. So a condition is continuous
if its parts are, and are all strict or all closed. A *literal* is a fact that is joined from no others.
"""

from collections.abc import Iterable, Sequence

from envelope_cli.expr.graph import ONE, Node, absolute, maximum, select
from envelope_cli.expr.term import ANY, GE, GT, Fact

MINUS_ONE = -ONE
TRUE, FALSE = Fact(ONE, GT), Fact(MINUS_ONE, GT)


def negated(fact: Fact) -> Fact:
    return Fact(fact.expr, ANY - fact.signs)


def as_lower_bound(fact: Fact) -> Fact:
    """The same condition, with the signs GE or GT."""
    expr, signs = fact
    if (1 in signs) == (-1 in signs):
        expr = absolute(expr)
    return Fact(expr if 1 in signs else -expr, GE if 0 in signs else GT)


def _closed(slack: Node) -> Node:
    """At least 0 exactly where the slack is above 0."""
    return select(slack, slack, MINUS_ONE, slack)


def _greatest(slacks: Sequence[Node]) -> Node:
    half = len(slacks) // 2
    return maximum(_greatest(slacks[:half]), _greatest(slacks[half:])) if half else slacks[0]


def any_of(facts: Iterable[Fact]) -> Fact:
    parts = list(dict.fromkeys(facts))
    if len(parts) < 2:
        return parts[0] if parts else FALSE
    bounds = [as_lower_bound(part) for part in parts]
    if all(signs == GT for _, signs in bounds):
        return Fact(_greatest([slack for slack, _ in bounds]), GT)
    return Fact(_greatest([slack if signs == GE else _closed(slack) for slack, signs in bounds]), GE)


def all_of(facts: Iterable[Fact]) -> Fact:
    return negated(any_of(map(negated, facts)))


def _unwrapped(fact: Fact) -> Fact:
    """The same condition, without the factors, `abs` and `_closed` around its expression."""
    while True:
        expr, signs = fact
        if expr.op == "sum" and len(expr.args) == 1 and not expr.data[0]:
            outer = (-1, 0, 1) if expr.data[1][0] > 0 else (1, 0, -1)
        elif expr.op == "abs":
            outer = (1, 0, 1)
        elif expr.op == "select" and expr is _closed(expr.args[0]):
            outer = (-1, -1, 1)
        else:
            return fact
        fact = Fact(expr.args[0], frozenset(inner for inner in ANY if outer[inner + 1] in signs))


def alternatives(fact: Fact) -> list[Fact]:
    """Facts of which one holds exactly where this one does."""
    found, pending = [], [fact]
    seen: set[Fact] = set()
    while pending:
        if (part := _unwrapped(pending.pop())) not in seen:
            seen.add(part)
            if is_disjunction(part):
                pending += [Fact(arg, part.signs) for arg in reversed(part.expr.args)]
            else:
                found.append(part)
    return found


def conjuncts(fact: Fact) -> list[Fact]:
    """Facts that all hold exactly where this one does."""
    return [negated(part) for part in alternatives(negated(fact))]


def is_disjunction(fact: Fact) -> bool:
    expr, signs = _unwrapped(fact)
    return expr.op == "max" and signs in (GE, GT)


def is_literal(fact: Fact) -> bool:
    return not is_disjunction(fact) and not is_disjunction(negated(fact))


def literals(*facts: Fact) -> list[Fact]:
    """Those that the facts are joined from. Each is defined wherever its fact is."""
    found: dict[Fact, None] = {}
    pending = list(reversed(facts))
    while pending:
        if (part := _unwrapped(pending.pop())) not in found:
            found[part] = None
            pending += () if is_literal(part) else [Fact(arg, part.signs) for arg in reversed(part.expr.args)]
    return list(filter(is_literal, found))

"""Conditions: comparisons and the names of regions, joined by `and`, `or` and `not`.

A comparison is true, false or, where a side is undefined, neither. `not` swaps true and false, `or` is true where some
part is, and `and` where all are (Kleene's logic). So `not` moves onto the comparisons, and a condition becomes a list
of comparisons that must all be defined and hold.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from envelope_cli.expr import logic, structure
from envelope_cli.expr.graph import ZERO
from envelope_cli.expr.term import ANY, RELATIONS, SYMBOLS, Comparison, Condition, Fact, Term
from envelope_cli.formula.program.operations import choose


class Truth(NamedTuple):
    """Where a condition is true, and where it is false. In each, all the comparisons are defined and hold."""

    true: tuple[Comparison, ...]
    false: tuple[Comparison, ...]

    @property
    def negated(self) -> Truth:
        return Truth(self.false, self.true)

    @staticmethod
    def of(comparison: Comparison) -> Truth:
        return Truth((comparison,), (replace(comparison, relation=SYMBOLS[ANY - RELATIONS[comparison.relation]]),))

    @staticmethod
    def named(fact: Fact, name: str, terms: Sequence[Term] = ()) -> Truth:
        """For a fact that is defined wherever these terms are."""
        needed = [each for term in terms for each in term.conditions]
        true, false = (
            tuple(_comparison(part, needed, text, [tuple(terms)]) for part in logic.conjuncts(each))
            for each, text in ((fact, name), (logic.negated(fact), f"not {name}"))
        )
        return Truth(true, false)


def conjunction(parts: Sequence[Truth], text: str, opposite: str) -> Truth:
    """`text` and `opposite` say the condition and its negation."""
    if len(parts) == 1:
        return parts[0]
    true = tuple(link for part in parts for link in part.true)
    return Truth(tuple(dict.fromkeys(true)), (_some([part.false for part in parts], opposite),))


def disjunction(parts: Sequence[Truth], text: str, opposite: str) -> Truth:
    return conjunction([part.negated for part in parts], opposite, text).negated


def _comparison(fact: Fact, needed: Sequence[Condition], text: str, compared: Iterable[tuple[Term, ...]]) -> Comparison:
    side = Term(fact.expr, tuple(dict.fromkeys(needed)), text)
    return Comparison(side, SYMBOLS[fact.signs], Term(ZERO, text="0"), text, tuple(dict.fromkeys(compared)))


def _some(alternatives: Sequence[Sequence[Comparison]], text: str) -> Comparison:
    """One comparison that is defined and holds exactly where all those of some alternative are.

    What all the alternatives need first stays a condition of the whole. Where any other condition fails, only its own
    alternative does. But whether a derivative exists is no fact, so an alternative with one is taken last, and must be
    defined wherever those before it fail.
    """
    facts = [logic.all_of(link.fact for link in links) for links in alternatives]
    needs = [[each for link in links for each in link.conditions] for links in alternatives]
    shared = takewhile(lambda row: len({(each.fact, each.guards) for each in row}) == 1, zip(*needs, strict=False))
    needed = [row[0] for row in shared]
    plain, with_derivative, count = [], [], len(needed)
    for fact, own in zip(facts, (own[count:] for own in needs), strict=True):
        if any(structure.has(part.expr, ["d"]) for each in own for part in (each.fact, *each.guards)):
            with_derivative.append((fact, own))
        else:
            slack, signs = logic.as_lower_bound(fact)
            plain.append(Fact(choose([each.as_fact for each in own], slack, logic.MINUS_ONE), signs))
            needed += [each for each in own if each.fact.signs == ANY]  # that a named point exists
    whole = logic.any_of(plain)
    for fact, own in with_derivative:
        needed += [replace(each, guards=(logic.negated(whole), *each.guards)) for each in own]
        slack, signs = logic.as_lower_bound(fact)
        whole = Fact(choose([whole], -logic.MINUS_ONE, slack), signs)
    compared = (sides for links in alternatives for link in links for sides in link.compared or [link.terms])
    return _comparison(whole, needed, text, compared)

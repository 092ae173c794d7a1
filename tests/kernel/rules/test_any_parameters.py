"""A rule copes with every value of its declared types: it answers or refuses, and raises nothing else."""

import os
import random
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from types import NoneType
from typing import Literal, get_args, get_origin

import pytest

from envelope_cli.exact.constants import Unknown
from envelope_cli.expr import structure
from envelope_cli.expr.graph import ZERO, Node, var, walk
from envelope_cli.expr.term import ANY, Signs
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.decoding import declared
from envelope_cli.kernel.proof.parameters import label
from envelope_cli.kernel.proof.prover import PROVED, Goal, Prover
from envelope_cli.kernel.rules.boxes.cover import Covered
from tests.support.crafted_steps import STEPS, node
from tests.support.damage import RULES_BY_GOAL

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))  # for each rule
RULES = [(tag, rule) for tag, rules in RULES_BY_GOAL.items() for rule in rules]
NODES = [*map(node, (0, 0, 1, -1, 0.5, -0.5, "pi", 1e300, "x", "y", "x*y", "sqrt(x)")), var("q"), ZERO**-1]
CODES = (0, 1, 5, tree.FACE, tree.HOLDS, tree.OUTSIDE, tree.HOLE, tree.REFINED, tree.ORDER, tree.ORDER + 2, 255)
PLAIN = {
    bool: (False, True),
    int: (0, 0, 0, 1, 1, 2, -1, 53, 10**30),
    float: (-1.0, 1.0, 0.0, 0.5, 1e308, -1e308),
    Fraction: tuple(map(Fraction, (0, 1, -1, "1/8", "-1/2", 10**400))),
    Node: NODES,
}


class Credulous(Prover):
    """It grants each premise that is true or false, so that a rule runs on past it."""

    def ask(self, goal, *, refute=True):
        if isinstance(goal, Covered):
            return self.apply(goal, {"rule": "enclosures"})
        return None if goal.tag in ("sign-chart", "root", "pieces", "stationary") else PROVED


def any_value(rng, kind, name, labels):
    origin, arguments = get_origin(kind), get_args(kind)
    if name == "tree":
        return rng.choice([tree.pack([bytes(rng.choices(CODES, k=rng.choice([1, 1, 3])))])] * 9 + ["é", "="])
    if name == "bits":
        return rng.choice([53, 53, 53, 64, 0])
    if kind is str:
        return rng.choice(labels if name == "node" else ["x", "x", "y", "q"])
    if kind == Signs:
        return frozenset(rng.sample(sorted(ANY), rng.randrange(4)))
    if kind in PLAIN:
        return rng.choice(PLAIN[kind])
    if origin is Literal:
        return rng.choice(arguments)
    if origin is Mapping:
        return {key: any_value(rng, arguments[1], "", labels) for key in "xyq" if rng.random() < 0.9 - (key == "q") / 2}
    if origin in (Sequence, tuple):
        kinds = arguments * rng.randrange(3) if origin is Sequence else arguments
        return tuple(any_value(rng, each, "", labels) for each in kinds)
    if NoneType in arguments:
        return rng.choice([None, any_value(rng, arguments[0], name, labels)])
    return kind(**any_fields(rng, declared(kind), labels))


def any_fields(rng, fields, labels):
    given = {name: kind for name, (kind, required) in fields.items() if required or rng.random() < 0.6}
    return {name: any_value(rng, kind, name, labels) for name, kind in given.items()}


GOALS = {}
for _, (crafted, _) in STEPS.values():
    GOALS.setdefault(crafted.tag, []).append(crafted)


@pytest.mark.parametrize(("tag", "rule"), [each for each in RULES if each[0] in GOALS])
def test_a_rule_answers_or_refuses(tag, rule):
    rng, fields = random.Random(rule), declared(Goal.kinds[tag].rules[rule], 2)
    for _ in range(ROUNDS):
        goal = rng.choice(GOALS[tag])
        expr = getattr(goal, "expr", ZERO)
        labels = ["", *map(label, (*walk(expr), *structure.guards(expr) * 3))]
        with suppress(Unknown):
            Credulous().apply(goal, {"rule": rule, **any_fields(rng, fields, labels)})


@pytest.mark.parametrize(("tag", "rule"), RULES)
def test_a_rule_states_its_premises_and_its_conclusion(tag, rule):
    assert re.search(r"Premises?:.*Conclusion:", Goal.kinds[tag].rules[rule].__doc__, re.DOTALL)

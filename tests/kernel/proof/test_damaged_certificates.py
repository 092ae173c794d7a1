"""Real certificates of every rule, damaged field by field or moved to another claim, never give a false verdict."""

import json
import os
import random
from contextlib import suppress
from functools import cache
from unittest.mock import patch

import pytest

from envelope_cli.expr.term import GT
from envelope_cli.kernel.proof.certificate import Malformed, loads
from envelope_cli.kernel.proof.checker import Checker
from envelope_cli.kernel.proof.prover import Goal
from tests.support.biased_search import steered_search
from tests.support.damage import damaged, pruned_trees
from tests.support.proving import check
from tests.support.twins import AVOIDED, TWINS, twin

# How many changes to each certificate are tried. DAMAGES=all tries every one.
MOST = None if os.environ.get("DAMAGES") == "all" else 12
VERDICTS = {True: "proved", False: "refuted"}
each_claim = pytest.mark.parametrize(("name", "truth"), [(name, truth) for name in TWINS for truth in VERDICTS])


@cache
def genuine(name, truth):
    case = twin(name, truth)
    return case, steered_search(case, lambda _, __, own: (s for s in own if s["rule"] != AVOIDED.get(name)), 0.1)


def verdict(case, certificates, arithmetic="binary64"):
    return check(case, certificates, arithmetic).clauses["c1"].verdict


def damages(name, truth):
    """The certificates, with one change in one of them."""
    certificates = genuine(name, truth)[1]
    changes = [(key, changed) for key, text in certificates.items() for changed in damaged(json.loads(text))]
    chosen = random.Random(name).sample(changes, MOST) if MOST else changes
    return [{**certificates, key: json.dumps(changed)} for key, changed in chosen]


@each_claim
def test_the_genuine_certificate_checks_in_both_arithmetics(name, truth):
    assert {verdict(*genuine(name, truth), arithmetic) for arithmetic in ("binary64", "arb")} == {VERDICTS[truth]}


def test_the_certificates_use_every_rule():
    unused = {(goal, rule) for goal in Goal.kinds.values() for rule in goal.rules}
    apply = Checker.apply

    def recording(checker, goal, step):
        unused.discard((type(goal), step["rule"]))
        return apply(checker, goal, step)

    with patch.object(Checker, "apply", recording):
        for name in TWINS:
            for truth in VERDICTS:
                check(*genuine(name, truth))
    # An empty region ends in an error, not in a certificate; test_crafted_steps.py has that rule.
    assert {f"{goal.tag}/{rule}" for goal, rule in unused} == {"inhabited/empty"}, "add a pair to twins.py"


@each_claim
def test_damage_never_turns_a_verdict_round(name, truth):
    case = genuine(name, truth)[0]
    found = {verdict(case, certificates) for certificates in damages(name, truth)}
    assert found <= {VERDICTS[truth], "undecided"}


@each_claim
def test_steps_moved_to_the_opposite_claim_show_nothing_false(name, truth):
    """Filed under the wrong keys they would not even be read, so each step, whole or damaged, is tried everywhere."""
    other, steps = genuine(name, not truth)[0], {}
    for certificates in (genuine(name, truth)[1], *damages(name, truth)):
        for text in certificates.values():
            with suppress(Malformed):
                steps |= {repr(entry[:2]): entry for entry in loads(text).steps.values()}

    def offered(search, goal, own):
        return (entry.step for entry in steps.values() if entry.goal == goal.tag)

    assert verdict(other, genuine(name, truth)[1]) != VERDICTS[truth]
    assert verdict(other, steered_search(other, offered, 0.1)) != VERDICTS[truth]


def trees_of_the_verdict(steps, entry):
    """A margin's trees are left out, for the verdict stands without them."""
    if entry.step.get("subdivision"):
        yield entry.step["subdivision"].tree
    for premise in (steps[key] for key in entry.premises if steps[key].goal != "infimum"):
        yield from trees_of_the_verdict(steps, premise)


@pytest.mark.parametrize("name", ["bound", "network", "roots", "stationary"])
def test_a_tree_without_one_of_its_leaves_does_not_check(name):
    case, certificates = genuine(name, True)
    steps = loads(certificates["clause-1"]).steps
    (root,) = (entry for entry in steps.values() if entry.goal == "obligation")
    packed = max(trees_of_the_verdict(steps, root), key=len)
    for pruned in pruned_trees(packed):
        changed = certificates["clause-1"].replace(packed, pruned)
        assert verdict(case, {**certificates, "clause-1": changed}) == "undecided"


def test_a_step_cannot_be_its_own_premise():
    case = twin("bound", False)

    def circular(search, goal, own):
        steps = {"obligation": [{"rule": "direct"}], "sign": [{"rule": "parts", "parts": [], "signs": [GT]}]}
        return steps.get(goal.tag, [])

    with patch("envelope_cli.kernel.rules.inequalities.signs.require"):
        certificates = steered_search(case, circular)
    document = json.loads(certificates["clause-1"])
    assert len(document["steps"]) == 2
    for step in document["steps"].values():
        step["premises"] = list(document["steps"])
    assert verdict(case, {**certificates, "clause-1": json.dumps(document)}) == "undecided"

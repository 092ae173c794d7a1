"""The bounds on slopes of ReLU networks against exact values, crafted trees, and whole proofs in both arithmetics."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

from envelope_cli.exact.constants import value_at
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ONE, ZERO, const, either, select
from envelope_cli.expr.term import GE, GT, LE
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.network import domain_trees
from envelope_cli.kernel.network.relu import Relaxed
from envelope_cli.kernel.network.slopes import SlopeBounds, SlopeNetwork
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.checker import Checker
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.prover import Here, Refused
from envelope_cli.kernel.rules.inequalities.relu import LEAF, root_domain
from envelope_cli.kernel.rules.inequalities.relu_slopes import EMPTY, Patterns, SlopeSign, is_empty, narrowed_children
from envelope_cli.search.certify import certify
from envelope_cli.search.relu.simplex import deepest
from tests.support.crafted_steps import box, node
from tests.support.proving import check, subject
from tests.support.relu_networks import ARITHMETICS, arguments_at, dense, premise, random_forms


@ARITHMETICS
@pytest.mark.parametrize("seed", range(6))
def test_a_point_stays_in_some_domain_that_is_not_empty_and_above_its_bound(seed, arithmetic):
    rng = np.random.default_rng(seed)
    slope = derivative(random_forms(rng)[0], "x")
    slopes, plain = SlopeNetwork(slope, (), arithmetic), SlopeNetwork(slope, (), BINARY64).network
    for point in rng.uniform(-1, 1, (3 if arithmetic is BINARY64 else 1, 2)):
        exact = value_at(slope, {"x": const(Fraction(point[0])), "y": const(Fraction(point[1]))}).data
        columns, network = arguments_at(plain, point), slopes.network
        with arithmetic.active():
            domains = Relaxed(network, root_domain(network, box(x=(-1, 1), y=(-1, 1)))).domains
            for column in rng.permutation(network.columns):
                bounds = SlopeBounds(slopes, domains)
                assert bounds.least()[0][0] <= exact
                assert exact >= 0 or not bounds.is_not_negative()[0]
                assert not is_empty(network, domains, rng.random((1, network.columns)) ** 4)[0]
                both = narrowed_children(network, domains, np.array([column]))
                domains = both[[int(columns[column] > both[0, 1, column])]]
            assert 0 < exact - Fraction(SlopeBounds(slopes, domains).least()[0][0]) < 1e-9


def gate(guard, operand=1):
    """One that may be on or off at its kink."""
    operand = node(operand) if isinstance(operand, int | str) else operand
    return select(node(guard), ZERO, either([ZERO, operand], guard), operand)


def crafted(slope, columns, multipliers=(), limits=(), strict=False, region=None):
    fields = np.array(columns, "<i2"), np.array(multipliers, "<f4")
    patterns = Patterns(*(tree.pack([field.tobytes()]) for field in fields))
    return SlopeSign(slope, strict, tuple(map(node, limits)), region or box(x=(-1, 1)), patterns)


def column_of(guard, slope):
    network = SlopeNetwork(slope, (), BINARY64).network
    offset = value_at(node(guard), {"x": ZERO}).data
    return 1 + network.layers[1].offsets.tolist().index(float(offset))


def nested(gap, multiplier=1):
    """Where x >= 0.5 the tree calls it impossible that x <= 0.5 - gap."""
    inner = f"x - 0.5 + {gap}"
    slope = gate(inner) - gate("x - 0.5") + Fraction(1, 2)
    columns = [column_of("x - 0.5", slope), LEAF, column_of(inner, slope), EMPTY, LEAF]
    return crafted(slope, columns, [0, multiplier, multiplier])


TINY, HALF = const(Fraction(1, 10**400)), Fraction(1, 2)
REFUSED = {
    "a gate that may be on": ("box-settled", crafted(HALF - gate("x"), [LEAF])),
    "a gate that may be off": ("box-settled", crafted(gate("x") - HALF, [LEAF])),
    "a lower child": ("box-settled", crafted(gate("x") - HALF, [1, LEAF, LEAF])),
    "an upper child": ("box-settled", crafted(HALF - gate("x"), [1, LEAF, LEAF])),
    "a kink at the low end": ("box-settled", crafted(gate("x + 1") - HALF, [LEAF])),
    "a kink at the high end": ("box-settled", crafted(HALF - gate("x - 1"), [LEAF])),
    "a kink where a box is halved": ("box-settled", crafted(gate("x") + gate("-x") - HALF, [0, LEAF, LEAF])),
    "a gate that faces the other way": ("box-settled", crafted(select(node("x + 2"), ONE, ONE, ZERO) - HALF, [LEAF])),
    "0 is not positive": ("box-settled", crafted(gate("x"), [LEAF], strict=True)),
    "a miss by less than a rounding": ("box-settled", crafted(node("1/3 - 1e-30") - gate("x") / 3, [LEAF])),
    "a weight that rounds to 0": ("box-settled", crafted(-TINY * gate("x"), [LEAF])),
    "an operand that rounds to 0": ("box-settled", crafted(gate("x", -TINY), [LEAF])),
    "a negative operand": ("box-settled", crafted(gate("x", gate("x + 0.5") - 2 * gate("x - 0.5")), [LEAF])),
    "a positive operand": ("box-settled", crafted(-gate("x", -gate("x + 0.5", -1)), [LEAF])),
    "an operand of both signs": ("box-settled", crafted(gate("x", 1 - 2 * gate("x - 0.5")) + node("0.9"), [LEAF])),
    "a pattern that some points have": ("domain-empty", nested("-0.25")),
    "a pattern on a thin strip": ("domain-empty", nested("-1e-14")),
    "no multiplier at all": ("domain-empty", nested("0.25", 0)),
    "a limit that one point meets": ("domain-empty", crafted(-gate("x"), [EMPTY], [1, 0, 0], ["1 - x"])),
    "a unit taken for a limit": ("domain-empty", crafted(-gate("x + 2"), [EMPTY], [1, 1])),
    "a negative multiplier": ("multipliers-not-negative", crafted(-gate("x"), [EMPTY], [-1, 0, 0], ["x - 2"])),
    "too few multipliers": ("tree-complete", crafted(gate("x"), [EMPTY], [1])),
    "a missing child": ("tree-complete", crafted(gate("x"), [1, LEAF])),
    "no root": ("tree-complete", crafted(gate("x"), [])),
    "a column past the last": ("tree-codes", crafted(gate("x"), [2, LEAF, LEAF])),
    "a leaf of no kind": ("tree-codes", crafted(-gate("x"), [-3])),
    "a third value at the kink": ("relu-slope", crafted(select(node("x"), ZERO, -ONE, ONE), [LEAF])),
    "no branch that is 0": ("relu-slope", crafted(select(node("x"), ONE, ONE, -ONE), [LEAF])),
    "two gates of one unit": ("relu-slope", crafted(gate("x") - select(node("x"), ZERO, ONE, ONE), [1, LEAF, LEAF])),
    "an input among the gates": ("relu-slope", crafted(gate("x") + node("x"), [LEAF])),
    "no gate": ("relu-slope", crafted(ONE, [LEAF])),
    "a curved guard": ("relu-network", crafted(gate("x**2 - 0.5"), [LEAF])),
    "a huge operand": ("sizes-moderate", crafted(gate("x", "1e40"), [LEAF])),
}
ACCEPTED = {
    "a slope that is 0 in places": crafted(gate("x", gate("x + 0.5")) - gate("-x", -1), [LEAF]),
    "a pattern that no point has": nested("0.25"),
    "a limit that no point meets": crafted(-gate("x"), [EMPTY], [1, 0, 0], ["1.5 - x"]),
    "a halved box": crafted(gate("x + 0.5") + gate("0.5 - x") - HALF, [0, LEAF, LEAF], strict=True),
    "terms that cancel": crafted(gate("x + 2", gate("x")) - gate("x") + HALF, [LEAF], strict=True),
}


@pytest.mark.parametrize("arb_only", [False, True])
def test_crafted_trees(arb_only):
    found = {name: premise(goal, arb_only) for name, (_, goal) in REFUSED.items()}
    assert found == {name: tag for name, (tag, _) in REFUSED.items()}
    assert {name: premise(goal, arb_only) for name, goal in ACCEPTED.items()} == dict.fromkeys(ACCEPTED, True)


def test_the_claim_is_a_lower_bound_and_needs_its_tree():
    class Direct(Checker):
        def ask(self, goal, refute=True):
            return self.apply(goal, {"rule": "enclosures"})

    goal = crafted(gate("x"), [LEAF])
    step = {"rule": "relu-slope", "patterns": goal.patterns}
    assert Direct(False, Here()).apply(SignClaim(goal.slope, GE, goal.box), step).holds
    for prover, signs, tag in ((Direct, LE, "lower-bound"), (Direct, GT, "box-settled"), (Checker, GE, "slope-sign")):
        with pytest.raises(Refused, match=tag):
            prover(False, Here()).apply(SignClaim(goal.slope, signs, goal.box), step)


def strips(low):
    """A full tree halves the box into 32 strips. The slope is negative on one of them, or on none."""
    return crafted(gate(f"x - {low} - 1/64") - gate(f"x - {low}") + HALF, [0] * 31 + [LEAF] * 32)


@pytest.mark.parametrize(("limit", "cells"), [("TASK_CELLS", 72), ("BATCH_CELLS", 1)])
def test_each_leaf_of_each_task_and_batch_is_checked(limit, cells, monkeypatch):
    monkeypatch.setattr(domain_trees, limit, cells)
    assert premise(strips(2)) is True
    assert {premise(strips(f"({index}/16 + 1/64)")) for index in range(-16, 16)} == {"box-settled"}


def test_a_tree_that_is_too_wide_is_refused(monkeypatch):
    monkeypatch.setattr(domain_trees, "MAX_WAITING", 100)
    assert premise(strips(2)) == "tree-width"


def test_each_task_needs_an_answer(monkeypatch):
    monkeypatch.setattr(domain_trees, "TASK_CELLS", 72)

    class Silent(Here):
        def map(self, function, tasks):
            assert len(tasks) > 1
            return super().map(function, tasks[1:])

    with pytest.raises(Refused, match="box-settled"):
        Checker(False, Silent()).apply(strips(2), {"rule": "enclosures"})


def test_the_deepest_points_agree_with_scipy():
    rows = np.random.default_rng(0).normal(size=(20, 7, 4))
    found = deepest(rows)
    for own, point, depth, multipliers in zip(rows, *found[:3], strict=True):
        matrix, ranges = np.column_stack([-own[:, :3], np.ones(7)]), [(-1, 1)] * 3 + [(None, 1)]
        best = -linprog([0, 0, 0, -1], matrix, own[:, 3], bounds=ranges).fun
        if best > 0:
            assert depth == pytest.approx(best, abs=1e-6) and (own @ [*point, 1]).min() > best - 1e-6
        else:
            assert abs(multipliers @ own[:, :3]).sum() + multipliers @ own[:, 3] < 0
    assert 0 < (found.depths > 0).sum() < 20


@pytest.mark.parametrize("widths", [(2, 5, 4), (2, 12, 8), (3, 6, 6, 6), (7, 8, 6)], ids=str)
def test_random_networks_get_true_verdicts_in_both_arithmetics(widths, monkeypatch):
    monkeypatch.setattr(domain_trees, "TASK_CELLS", 1000)
    rng = np.random.default_rng(len(widths) + widths[0])
    text, inputs, outputs = dense(rng, widths)
    points = np.clip(rng.uniform(-1.3, 1.3, (20_000, len(inputs))), -1, 1) * 0.999
    f, g = outputs(points)
    slope = (outputs(points + 1e-6 * np.eye(len(inputs))[0])[0] - f) / 1e-6
    part, clauses = slope[g < np.median(g)], []
    for share in (0.25, -1e-3):
        clauses += [
            {"holds": f"d(f, x0) < {slope.max() + share * np.ptp(slope):.9f}"},
            {"holds": f"d(f, x0) >= {part.min() - share * np.ptp(slope):.9f}", "where": f"g <= {np.median(g):.9f}"},
            {"increasing": f"f - ({slope.min() - share * np.ptp(slope):.9f})*x0", "along": "x0"},
        ]
    case = subject(text, {name: [-1, 1] for name in inputs}, clauses, outputs=["f", "g"])
    certificates = certify(case.envelope, case.samples, effort=0.2, margins=False)
    if max(widths) >= 6:  # a narrower one is read as a formula
        assert all('"relu-slope"' in certificates[f"clause-{n}"] for n in (1, 2, 3))
    for arithmetic in ("binary64", "arb"):
        verdicts = [each.verdict for each in check(case, certificates, arithmetic).clauses.values()]
        assert verdicts == ["proved"] * 3 + ["refuted"] * 3

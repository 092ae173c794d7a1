"""The planes below ReLU networks against exact values, crafted trees, and whole proofs in both arithmetics."""

from fractions import Fraction

import numpy as np
import pytest

from envelope_cli.exact.constants import value_at
from envelope_cli.expr.graph import const
from envelope_cli.expr.term import EQ, GE, GT, LE, NE, Fact
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.network import domain_trees
from envelope_cli.kernel.network.domain_trees import children
from envelope_cli.kernel.network.relu import Relaxed, ReluNetwork
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.checker import Checker
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.proof.prover import Here, Refused
from envelope_cli.kernel.rules.inequalities.relu import (
    LEAF,
    Branching,
    Infeasible,
    root_domain,
    violation_forms,
)
from tests.support.crafted_steps import box, node
from tests.support.proving import check, search, subject
from tests.support.relu_networks import ARITHMETICS, arguments_at, dense, premise, random_forms


@ARITHMETICS
@pytest.mark.parametrize("seed", range(8))
def test_a_point_stays_in_some_domain_and_above_its_planes(seed, arithmetic):
    rng = np.random.default_rng(seed)
    forms = random_forms(rng)
    network, plain = ReluNetwork(forms, arithmetic), ReluNetwork(forms, BINARY64)
    for point in (*rng.uniform(-1, 1, (4, 2)), rng.choice([-1.0, 1.0], 2)):
        exact = [
            value_at(form, {"x": const(Fraction(point[0])), "y": const(Fraction(point[1]))}).data for form in forms
        ]
        columns, domains = arguments_at(plain, point), root_domain(network, box(x=(-1, 1), y=(-1, 1)))
        for _ in range(8):
            multipliers, tuning = rng.random((1, 1, 2)), rng.uniform(-0.5, 2, (1, network.columns))
            with arithmetic.active():
                relaxed = Relaxed(network, domains)
                found = [relaxed.below(multipliers), relaxed.below(multipliers, tuning)]
            assert (domains[0, 0] <= columns).all() and (columns <= domains[0, 1]).all()
            for planes in found:
                slopes = planes.slopes[0, 0].astype(float)
                rise = slopes @ (point - np.where(slopes > 0, *domains[0, :, :2]))
                assert planes.least[0, 0] + rise <= np.dot(list(map(Fraction, multipliers[0, 0])), exact)
            column = rng.choice([0, 1, *np.flatnonzero((domains[0, 0] < 0) & (domains[0, 1] > 0))])
            both = children(domains, np.array([column]), 2)
            domains = both[[int(columns[column] > both[0, 1, column])]]


@ARITHMETICS
def test_rounding_never_lifts_a_plane_above_the_value_at_a_point(arithmetic):
    rng = np.random.default_rng(0)
    forms, points = random_forms(rng), rng.uniform(-1, 1, (40, 2))
    for form in (*forms, node("x/3 + y/7 + 0.1")):
        network = ReluNetwork((form,), arithmetic)
        with arithmetic.active():
            domains = np.concatenate([network.whole(np.array([-at, at])[:, :, None]) for at in points])
            least = Relaxed(network, domains).below(np.ones((1, len(points), 1))).least[0]
        for bound, (x, y) in zip(least.tolist(), points.tolist(), strict=True):
            assert 0 <= value_at(form, {"x": const(Fraction(x)), "y": const(Fraction(y))}).data - Fraction(bound) < 1e-8


def test_a_last_digit_does_not_choose_the_lower_line():
    """Arb and other processors round the ends differently, and must accept the same tree."""
    network = ReluNetwork((node("max(x, 0)"),), BINARY64)
    domains = np.array([[[-1, -1], [1, 1 + miss]] for miss in (-1e-12, 0, 1e-12, 1e-3)])
    assert Relaxed(network, domains, narrow=False).lines[1].lower.ravel().tolist() == [0, 0, 0, 1]


def crafted(forms, columns, clips=(), multipliers=None, tunings=(), region=None):
    """A tree over x in [-1, 1]. Clips and multipliers that are left out are 0 and 1."""
    clips = [*clips, *[0] * (2 * len(columns) - len(clips))]
    multipliers = [1] * len(forms) * len(columns) if multipliers is None else multipliers
    fields = zip((columns, clips, multipliers, tunings), ("<i2", "u1", "<f2", "<f2"), strict=True)
    packed = (tree.pack([np.array(field, kind).tobytes()]) if len(field) else "" for field, kind in fields)
    return Infeasible(tuple(map(node, forms)), region or box(x=(-1, 1)), Branching(*packed))


RAMP, SPLIT = "max(x, 0)", [0, LEAF, LEAF]
REFUSED = {
    "a zero at a corner": ("box-settled", crafted(["x + 1"], [LEAF])),
    "a miss by less than a rounding": ("box-settled", crafted([f"1/3 - {RAMP}/3 - 1e-30"], [LEAF])),
    "a zero in the lower half": ("box-settled", crafted(["x + 0.5"], SPLIT)),
    "a zero in the upper half": ("box-settled", crafted(["0.5 - x"], SPLIT)),
    "a zero at the kink": ("box-settled", crafted([f"2*{RAMP} - x"], [1, LEAF, LEAF])),
    "no multiplier at all": ("box-settled", crafted(["x", "x - 1"], [LEAF], multipliers=[0, 0])),
    "a negative multiplier": ("multipliers-not-negative", crafted(["x - 2"], [LEAF], multipliers=[-1])),
    "a multiplier that is NaN": ("multipliers-not-negative", crafted(["x"], [LEAF], multipliers=[np.nan])),
    "a multiplier without end": ("box-settled", crafted(["x + 0.5"], [LEAF], multipliers=[np.inf])),
    "a lower line that is too steep": ("box-settled", crafted([f"{RAMP} - 2*x + 0.5"], [LEAF], tunings=[0, 2])),
    "a lower line that falls": ("box-settled", crafted([f"{RAMP} + x + 0.5"], [LEAF], tunings=[0, -1])),
    "a low slab with a zero": ("slab-settled", crafted(["x + 0.9"], SPLIT, [64, 0])),
    "a high slab with a zero": ("slab-settled", crafted(["0.9 - x"], SPLIT, [0, 64])),
    "a slab that is clear only at its start": ("slab-settled", crafted(["-x - 0.5"], SPLIT, [128, 0])),
    "a slab that ends at the zero": ("slab-settled", crafted(["x + 1"], SPLIT, [1, 0])),
    "a missing child": ("tree-complete", crafted(["x + 0.5"], [0, LEAF])),
    "no root": ("tree-complete", crafted(["x"], [])),
    "too few multipliers": ("tree-complete", crafted(["x", "-x"], [LEAF], multipliers=[1])),
    "a column past the last": ("tree-codes", crafted(["x"], [1, LEAF, LEAF])),
    "a column before the first": ("tree-codes", crafted(["x"], [-2, LEAF, LEAF])),
    "a maximum of two forms": ("relu-network", crafted(["max(x, -1) + 2"], [LEAF])),
    "a square": ("relu-network", crafted(["x**2 + 2"], [LEAF])),
    "no input": ("relu-network", crafted(["1"], [LEAF])),
    "an input without a range": ("inputs-bounded", crafted(["y + 2"], [LEAF])),
    "a huge range": ("sizes-moderate", crafted(["x/1e40 + 1"], [LEAF], region=box(x=(-1, "1e40")))),
    "a huge weight": ("sizes-moderate", crafted([f"1e40*{RAMP} + 1e40"], [LEAF])),
}
ACCEPTED = {
    "two forms that exclude each other": crafted(["x + 0.1", "0.1 - x"], [LEAF]),
    "a tuned lower line": crafted([f"{RAMP} - x/2 + 0.1"], [LEAF], tunings=[0, 0.5]),
    "the signs of a split unit": crafted([f"2*{RAMP} - x + 0.1"], [1, LEAF, LEAF], tunings=[0, 0, 0, 1, 0, 1]),
    "clipped slabs": crafted(["x + 0.1", "0.1 - x"], SPLIT, [100, 100], multipliers=[1, 0, 1, 1, 1, 1]),
}


@pytest.mark.parametrize("arb_only", [False, True])
def test_crafted_trees(arb_only):
    assert {name: premise(goal, arb_only) for name, (_, goal) in REFUSED.items()} == {
        name: tag for name, (tag, _) in REFUSED.items()
    }
    assert {name: premise(goal, arb_only) for name, goal in ACCEPTED.items()} == dict.fromkeys(ACCEPTED, True)


def test_the_claim_needs_its_tree_and_the_tree_a_limit(monkeypatch):
    goal, checker = ACCEPTED["clipped slabs"], Checker(False, Here())
    with pytest.raises(Refused, match="infeasible"):
        checker.apply(SignClaim(node("x"), GT, goal.box), {"rule": "relu", "branching": goal.branching})
    monkeypatch.setattr(domain_trees, "MAX_WAITING", 1)
    with pytest.raises(Refused, match="tree-width"):
        checker.apply(goal, {"rule": "enclosures"})


def test_the_forms_say_no_more_than_the_violation():
    x, y, region = node("x"), node("x + y"), box(x=(-1, 1), y=(-1, 1))
    found = [violation_forms(SignClaim(x, GE, region.given(Fact(y, signs)))) for signs in (GE, LE, EQ, NE)]
    assert found == [(x, -y), (x, y), (x, y, -y), (x,)]


@pytest.mark.parametrize("widths", [(2, 8, 8), (3, 8, 6, 6), (8, 8, 6), (40, 7, 6)], ids=str)
def test_random_networks_get_true_verdicts_in_both_arithmetics(widths):
    rng = np.random.default_rng(len(widths) + widths[0])
    text, inputs, outputs = dense(rng, widths)
    points = np.clip(rng.uniform(-2, 2, (20_000, len(inputs))), -1, 1) / 4
    f, g = outputs(points)
    sampled = {
        "f > {0}": f,
        f"f > {{0}} + {np.median(f)} or g > {{0}} + {np.median(g)}": np.maximum(f - np.median(f), g - np.median(g)),
        "g > {0} or x0 + x1 > 0": g[points[:, 0] + points[:, 1] <= 0],
    }
    room = 1 if len(inputs) > 8 else 0.1
    clauses = [
        {"holds": claim.format(f"({values.min() + share * np.ptp(values):.9f})")}
        for claim, values in sampled.items()
        for share in (-room, 1e-4)
    ]
    case = subject(text, {name: [-0.25, 0.25] for name in inputs}, clauses, outputs=["f", "g"])
    certificates = search(case, 0.2)
    assert all('"relu"' in certificates[f"clause-{n}"] for n in (1, 3, 5))
    for arithmetic in ("binary64", "arb"):
        assert [each.verdict for each in check(case, certificates, arithmetic).clauses.values()] == [
            "proved",
            "refuted",
        ] * 3

"""Oblique coordinates, against the same shears on exact points."""

import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from envelope_cli.exact.constants import value_at
from envelope_cli.expr.graph import const
from envelope_cli.expr.term import GE
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.rules.inequalities.shears import Shear, sheared
from envelope_cli.search import oblique
from envelope_cli.search.certify import certify
from tests.support.crafted_steps import box, cut, node
from tests.support.proving import check
from tests.support.twins import twin


@pytest.mark.parametrize("seed", range(8))
def test_each_point_keeps_its_value_and_its_membership(seed):
    rng, shears = random.Random(seed), []
    for name in rng.choices("xyz", k=rng.randrange(1, 5)):
        shears.append(Shear(name, {other: Fraction(rng.randrange(-9, 9), 7) for other in "xyz" if other != name}))
    region = cut(box(x=(-1, 2), y=(3, 4), z=(-7, -5) if seed else (-7, -7)), "3*x**2 - y + 1")
    new = sheared(SignClaim(node("x*y**2 - z/3"), GE, region), shears)
    for x, y, z in product((-2, -1, 0, 2), (3, 4, 5), (-8, -7, -5)):
        point = {"x": Fraction(x), "y": Fraction(y), "z": Fraction(z)}
        for name, weights in shears:
            point[name] += sum(weight * point[other] for other, weight in weights.items())
        moved = {name: const(value) for name, value in point.items()}
        inside = x >= -1 and y <= 4 and -7 <= z <= (-5 if seed else -7) and 3 * x**2 - y + 1 >= 0
        assert new.region.contains(moved) == inside
        assert not inside or value_at(new.expr, moved) is const(x * y**2 - Fraction(z, 3))


def test_conjugate_shears_make_a_form_diagonal():
    rows = np.random.default_rng(0).normal(size=(6, 4)) + 2
    form = rows.T @ rows
    shears, gain = oblique.conjugate_shears(form)
    change = np.eye(4)
    for pivot, weights in shears:
        change[pivot] += weights
    new = np.linalg.inv(change).T @ form @ np.linalg.inv(change)
    assert abs(new - np.diag(new.diagonal())).max() < 1e-3 * form.max()
    assert gain == pytest.approx((form.diagonal().prod() / np.linalg.det(form)) ** 0.5, rel=0.05)


@pytest.mark.parametrize(("growth", "rule"), [(0, "oblique"), (np.inf, "cover")])
def test_either_winner_of_the_race_proves_the_claim(monkeypatch, growth, rule):
    monkeypatch.setattr(oblique, "RACE_BOXES", 0)
    monkeypatch.setattr(oblique.Bisection, "growth", growth)
    monkeypatch.setattr(oblique.ObliqueBisection, "growth", 1)
    case = twin("ridges", True)
    certificates = certify(case.envelope, case.samples, effort=0.1, margins=False)
    assert check(case, certificates).clauses["c1"].verdict == "proved"
    assert any('"oblique"' in text for text in certificates.values()) == (rule == "oblique")

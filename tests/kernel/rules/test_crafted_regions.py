"""Crafted steps about the hull and the neighbourhood of the data. Each must be refused for its own premise."""

from fractions import Fraction

import numpy as np
import pytest

from envelope_cli.expr.graph import substitute
from envelope_cli.expr.logic import negated
from envelope_cli.expr.term import GT, NE, Fact
from envelope_cli.kernel.proof.tree import HOLDS, HOLE
from tests.support.crafted_steps import (
    IN_HULL,
    LINE,
    NEAR,
    SPACE,
    assert_refused,
    at,
    boxes,
    claim,
    heeding,
    in_hull,
    mixture,
    node,
)

ON_PARABOLA = substitute(IN_HULL.expr, {"x": node("1 - x^2"), "y": node(0), "z": node(0)})
FAR = negated(NEAR).at({"x": node("2^1100*x")})


def by_planes(text, *normals):
    return claim(text, "planes", SPACE.given(IN_HULL), fact=0, normals=[list(map(Fraction, each)) for each in normals])


def covered(text, **subdivision):
    return claim(text, "data-cover", SPACE.given(IN_HULL), **boxes(HOLDS, **subdivision))


# name: the premise that must fail, and the goal with its step
WRONG = {
    "a curve that leaves the hull between its ends": ("arguments-affine", claim(ON_PARABOLA, "vertices", LINE, GT)),
    "a bound that a row above the planes passes": ("claim-by-planes", by_planes("0.79 - x", (-1, 0, 0))),
    "a fact that holds inside and outside": (
        "fact-is-membership",
        claim(
            "0.9 - x",
            "planes",
            SPACE.given(Fact(IN_HULL.expr, NE)),
            fact=0,
            normals=[[Fraction(k) for k in (-1, 0, 0)]],
        ),
    ),
    "a bound that a row's box passes": ("claim-by-boxes", claim("0.99 - x", "boxes", SPACE.given(NEAR), fact=0)),
    "a bound that fails outside the boxes": (
        "claim-by-boxes",
        claim("0.99 - z", "boxes", SPACE.given(negated(NEAR)), fact=0),
    ),
}
# Without their premises, these would raise another exception, be refused for another premise, or be right.
MALFORMED = {
    "a cell beyond the floats": ("finite-box", heeding("-1", FAR, HOLDS, near=0, cells=[-1])),
    "a code without a cell": ("cell-codes", heeding("-1", negated(NEAR), HOLDS, near=0, cells=[-1, -1])),
    "a cell inside the box of no row": ("cell-codes", heeding("-1", negated(NEAR), near=0, cells=[-15])),
    "a cut at the box of no row": ("cell-codes", heeding("-1", negated(NEAR), near=0, cells=[78, -1, -1])),
    "a cover in another precision": ("plain-subdivision", covered("2 - x", bits=128)),
    "a cover with a hole": ("plain-subdivision", covered("0.79 - x", holes=[[[-1.0, 1.0]] * 3])),
    "a leaf left to a hull that is not named": ("box-settled", heeding("0.79 - x", IN_HULL, HOLE, normal=(-1, 0, 0))),
    "an infinite normal": ("real-number", heeding("-1", IN_HULL, HOLE, normal=(np.inf, 0, 0), hull=0)),
    "a cover of no inputs": ("inputs-in-range", claim("-1", "data-cover", **boxes(HOLDS))),
    "a normal that is too short": ("one-entry-each", by_planes("0.79 - x", (-1, 0))),
    "a row before the first": ("index-in-range", mixture(0, 0, [-1])),
    "a row after the last": ("index-in-range", mixture(0, 0, [5])),
    "a normal that lacks an input": (
        "normal-of-inputs",
        in_hull((0, 2), (0, 0), "plane", point=at(1), normal={"x": Fraction(1)}),
    ),
}
STEPS = WRONG | MALFORMED


@pytest.mark.parametrize("name", STEPS)
def test_a_crafted_step_is_refused_for_its_own_premise(name):
    assert_refused(*STEPS[name])

"""Steps for sign claims that would give a wrong answer, each stopped by one premise of its rule."""

import pytest

from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.graph import var
from envelope_cli.expr.logic import all_of
from envelope_cli.expr.term import EQ, GE, GT, Fact
from envelope_cli.kernel.proof.prover import Prover
from tests.support.crafted_steps import (
    LINE,
    STAIRS,
    UNIT,
    answer,
    assert_refused,
    box,
    claim,
    label,
    node,
    refused_for,
    through,
)

REMAINDER = f"remainder {label('floor(x)')}"


def conjuncts(*parts):
    expr, signs = all_of([Fact(node(part), GE) for part in parts])
    return claim(expr, "conjuncts", LINE, signs)


# name: the premise that must fail, and the goal with its step
STEPS = {
    "0 from both sides is not positive": ("zero-allowed", claim("sin(x)^2 + cos(x)^2 - 1", "both-sides", LINE, GT)),
    "an outer function of two variables": ("one-input", through("sin(x*y)", "x*y", "sin(x*y)", -1, 1)),
    "a remainder that is already an input": (
        "input-new",
        claim(
            node("x - floor(x)") - var(REMAINDER),
            "remainder",
            box(**{"x": (-1, 1), REMAINDER: (0, 1)}),
            EQ,
            node=label("floor(x)"),
        ),
    ),
    "a part with an input that the region lacks": (
        "part-defined",
        claim("x", "parts", parts=[node("y")], signs=[GE, GE]),
    ),
    "steps that end too early": (
        "within-range",
        claim(1 - node("x") + STAIRS, "remainder", box(x=(0, 5)), node=label(STAIRS)),
    ),
    "a slice on which a negative level has no value": (
        "defined",
        claim("-sin(log(x))^2 - cos(log(x))^2", "level", box(x=(1, 2)), input="x", at=node(-1)),
    ),
    "logarithms with a negative sum": ("claim-substituted", claim("log(x*y)", "logarithms", box(x=(0.5, 2), y=(1, 2)))),
    "level, but negative": ("claim-on-slice", claim("sin(x)^2 + cos(x)^2 - 2", "level", input="x", at=node(0))),
    "a higher power that takes over": (
        "claim-substituted",
        claim("x^0.3 - 2*x^0.7", "leading-power", UNIT, node=label("x")),
    ),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_crafted_step_is_refused_for_its_own_premise(name):
    assert_refused(*STEPS[name])


def test_a_conjunct_that_fails_only_where_the_claim_is_undefined_refutes_nothing():
    with pytest.raises(Unknown):
        answer(*conjuncts("x", "sqrt(x)"))


class NoAnswers(Prover):
    """Like a certificate that leaves out every premise."""

    def ask(self, goal, *, refute=True):
        return None


def test_a_false_conjunct_that_is_left_open_proves_nothing():
    with refused_for("claim-in-each-part"):
        NoAnswers().apply(*conjuncts("x^2", "x^3"))

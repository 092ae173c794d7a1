"""Crafted steps about joints, jumps, falls and derivatives. Each must be refused for its own premise."""

from fractions import Fraction

import pytest

from envelope_cli.exact.region import Span
from envelope_cli.expr.graph import substitute, true_derivative
from envelope_cli.expr.term import EQ
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.derivatives import resolved
from envelope_cli.kernel.clauses.obligations import Obligation
from envelope_cli.kernel.rules.lines.piecewise import Pieces
from envelope_cli.kernel.rules.smoothness.steps import Steps
from tests.support.crafted_steps import (
    HAT,
    LINE,
    SQUARE,
    STEP,
    UNIT,
    assert_refused,
    at,
    box,
    chart,
    continuous,
    core,
    cut,
    falls,
    guard,
    label,
    node,
    ready_prover,
    refused_for,
    removable,
    rises,
    steps,
)
from tests.support.proving import subject

ONE_BUT_AT_0 = "sin(1/y)^2 + cos(1/y)^2"
SHIFTED = "(x - where(y > 0, 3, -3))"
LEAPING = "(x + where(x > 0, 1, -1))"


def falls_across(text, test, direction=1):
    return falls(text, "switch", node=guard(test), direction=direction, share=Fraction(0))


def removable_across(text, test):
    goal, step = removable(text)
    return goal, {**step, "node": guard(test)}


def in_pieces(text):
    return Pieces(node(text), Span("x", *core())), {"rule": "cut"}


def for_each_k(model, clause, ends=(-0.5, 0.5), rule="direct", **step):
    parameters = {"k": {"nominal": 0, "range": ends}}
    case = subject(model, {"x": [-1, 1]}, [clause], parameters=parameters)
    goal = Obligation("clause-1", case.envelope.clauses[0], ProofContext(case.envelope, case.samples))
    return goal, {"rule": rule, **step}


def one_jump(model, place=(-1, 1), ends=(-0.5, 0.5), where=None, **size):
    clause = {"jumps": {"of": "f", "at": [place], **size}, **({"where": where} if where else {})}
    return for_each_k(model, clause, ends)


# name: the premise that must fail, and the goal with its step
WRONG = {
    # Continuity
    "a constant with a gap": ("defined", continuous("sin(1/x)^2 + cos(1/x)^2", "constant", value=node(1))),
    "a guard that leaps over its surface": (
        "guard-continuous",
        removable_across(f"where({SHIFTED} > 0, 1, 2)*sin{SHIFTED}/{SHIFTED}", SHIFTED),
    ),
    "a gap in the value on the surface": (
        "value-on-surface",
        removable(f"where(x == y, {ONE_BUT_AT_0}, sin(x - y)/(x - y))"),
    ),
    "a numerator that blows up at one point of the surface": (
        "defined",
        removable("where(x == y, 1, (sin(x - y) + (x - y)^2*exp(1/(x^2 + y^2)))/(x - y))"),
    ),
    "a numerator with a kink on the surface": (
        "analytic",
        removable("where(x == y, 2, (x - y + abs(sin(x - y)))/(x - y))"),
    ),
    "a pole away from the surface": (
        "branch-continuous",
        removable("where(x == y, -1, sin(x - y)/(x - y)/(x - y - 1))"),
    ),
    # Steps
    "the slope of what is undefined": ("analytic", steps("log(y)", "line", slope=("x", 1), input="y", point=at(0))),
    "a step in the formal slope of 0": (
        "analytic",
        steps("where(x == 0, x*sign(y), 0)", "line", slope=("x", 1), input="y", point=at(0)),
    ),
    "a kink at an isolated point": (
        "room-to-approach",
        (
            Steps(node("abs(x)"), node(0.1), cut(LINE, "x^3", EQ), (), "x", 1, True),
            {"rule": "line", "input": "x", "point": {"x": node(0)}},
        ),
    ),
    "cells that touch where their guard leaps": ("guard-continuous", steps(f"sign({STEP} - 0.5)", "cells", LINE)),
    "cells that leave out where their guard is undefined": (
        "defined",
        steps("where(log(y) > -1, x, 2*x)", "cells", frozen=("y",)),
    ),
    # Falls and rises
    "a line that falls": ("increasing", falls("-x", "none")),
    "small falls around a gap": ("defined", falls("sin(1/x)/100", "pairs")),
    "rising branches of an undefined guard": ("defined", falls_across("where(log(y) > -1, x, 2*x)", "log(y) + 1")),
    "a fall on some lines": ("branch-rises", falls_across("where(y > 0, -x, x)", "y")),
    "a drop where the guard leaps over 0": (
        "guard-continuous",
        falls_across(f"-sign{LEAPING}", LEAPING),
    ),
    "a drop that is read backward": ("guard-monotone", falls_across("-sign(x)", "x", -1)),
    "a fall after a kink": ("branch-rises", falls_across("-abs(x)", "x")),
    "one rising term of two": ("one-moving-term", rises("x^3 - 9*x", "chain", sign=1)),
    # Pieces
    "a floor as one piece": ("piecewise-analytic", in_pieces("floor(x)")),
    "0 to a power that changes sign": ("exponent-constant", in_pieces("max(x, 0)^(x + 0.9)")),
    # Jumps for every value of a parameter
    "a jump that the region leaves out": ("whole-lines", one_jump("sign(x - k)", where="not x == k")),
    "a jump that leaves its listed place": ("jump-at-place", one_jump("sign(x - k)", (0, 1))),
    "a jump that vanishes at the start": ("jump-inside", one_jump("where(x < k, 0, 1)", ends=(-1, 0))),
    "a jump that vanishes at the end": ("jump-inside", one_jump("where(x > k, 1, 0)", ends=(0, 1))),
    "a jump that shrinks to nothing": ("limits-differ", one_jump("k*sign(x)")),
    "a jump that gets too small": ("size-allowed", one_jump("(1 + k)*sign(x)", size=[1.5, 3])),
    "a jump that gets too large": ("size-allowed", one_jump("(1 + k)*sign(x)", size=[1, 2.5])),
    "a second jump": ("continuous", one_jump("sign(x - k) + sign(x - 0.9)", (-0.6, 0.6))),
    "a limit that is not the branch's value": (
        "branch-continuous",
        one_jump("where(x > k, 1 + nearest(x - k, [-2, 2], [0, 2]), 0)", size=[0, 2]),
    ),
    "a slope along a parameter, from outside its range": (
        "slice-can-refute",
        for_each_k(
            "x",
            {"count": {"of": "f - d(abs(k), k)/2", "roots": 1}, "along": "x", "where": "k >= 0 and x >= 0"},
            rule="parameters",
            point={"k": node(0)},
        ),
    ),
}
# These would give no wrong answer, but they lie outside what their rules are stated for.
OUT_OF_SCOPE = {
    "a limit of order 0": ("order-in-range", removable("where(x == y, 1, exp(x - y))", order=0)),
    "a cell with an edge": ("analytic", steps("x^1.5", "cells", UNIT, slope=("x", 1))),
    "a pair along a fixed input": (
        "input-free",
        falls("-x", "pair", box(x=(0, 0), y=(0, 1)), point=at(0), places=core(0, 1)),
    ),
    "a chart with a switch": ("factors-analytic", chart("x*abs(x) + x^3", "leading-power", (0, 1), node=label("x"))),
    "one value of a parameter for a comparison": (
        "slice-can-refute",
        for_each_k("x + k", {"holds": "f > 0"}, rule="parameters", point={}),
    ),
}
STEPS = WRONG | OUT_OF_SCOPE


@pytest.mark.parametrize("name", STEPS)
def test_a_crafted_step_is_refused_for_its_own_premise(name):
    assert_refused(*STEPS[name])


def slope(text, along, domain, **place):
    """The derivative without its `d`, on all of the domain or at one place."""
    names = [span.name for span in domain.spans]
    expr = substitute(true_derivative(node(text), tuple(along), names), {name: node(x) for name, x in place.items()})
    return resolved(ready_prover(), expr, domain, domain, 1)


# name: the premise that must fail, the expression, the inputs to differentiate along, the domain, and the place
SLOPES = {
    "a table's kink where the domain is a point": ("room-to-approach", HAT, "x", box(x=(0, 0)), {}),
    "a kink at an isolated point of the domain": (
        "room-to-approach",
        "abs(x)",
        "x",
        cut(LINE, "x^2*(x - 0.5)"),
        {"x": 0},
    ),
    "a pole that the first of two derivatives drops": ("defined", "1/y + x*y", "xy", SQUARE, {}),
    "a pole that the derivative drops": ("limits-exist", "1/y + abs(x - y)", "x", SQUARE, {}),
    "a floor with too many steps to write out": ("thin-edges", "floor(5000*x + y)", "x", SQUARE, {}),
}


@pytest.mark.parametrize("name", SLOPES)
def test_a_derivative_that_may_not_exist_is_refused(name):
    premise, text, along, domain, place = SLOPES[name]
    with refused_for(premise):
        slope(text, along, domain, **place)

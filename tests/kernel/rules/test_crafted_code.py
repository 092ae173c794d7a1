"""Steps about floating-point code, each stopped by one premise of its rule. The real search supplies the rest."""

import json
from fractions import Fraction

import pytest

from envelope_cli.evidence.subject import Study
from envelope_cli.expr.term import EQ, GE, LE, LT, NE
from envelope_cli.formula.program.implementation import computed
from envelope_cli.formula.source import SourceFile
from envelope_cli.kernel.proof.tree import HOLDS, OUTSIDE
from envelope_cli.kernel.rules.floating_point.code import ComputedSign, Finite, RoundingError
from envelope_cli.kernel.rules.floating_point.code_partition import EACH
from envelope_cli.search.strategies import code  # noqa: F401  (so that the search can answer goals about code)
from tests.support.code_steps import MONOTONE, cover, margin, witness
from tests.support.crafted_steps import LINE, UNIT, assert_refused, box, node


def shipped(model, region):
    """The implementation and its output. A formula is computed in float32, and C in its own types."""
    is_c = "return" in model
    spec = {
        "envcert": 1,
        "inputs": {span.name: [0, 1] for span in region.spans},
        "clauses": [{"rounding": "f", "within": 1}],
        **({} if is_c else {"implementation": "float32"}),
    }
    study = Study(SourceFile("spec.yaml", json.dumps(spec).encode()), [])
    found = study.subject(SourceFile("model.c" if is_c else "model.txt", model.encode())).envelope.implementation
    return found, computed("f", found.program.inputs)


def finite(model, step, on=UNIT):
    implementation, output = shipped(model, on)
    return Finite((output,), on, implementation), step


def error(model, limit, step, on=UNIT):
    implementation, output = shipped(model, on)
    return RoundingError(output, on, None if limit is None else node(limit), implementation), step


def compared(model, signs, limit, step, on=UNIT, times=1):
    implementation, output = shipped(model, on)
    return ComputedSign(output * times, signs, node(limit), on, implementation), step


THIRD = "x/3"  # At x = 1, float32 rounds it up by 1e-8.
FEW_INPUTS = box(x=("1 - 2^-20", 1))
BYTE = "int f(unsigned char x) { return x; }"
THIRD_BESIDE_DOUBLE = "float f(float x, double y) { return x/3.0f; }"
WIDENED_NINTH = "double f(float x, float y) { return fmax((x*x)/(y*y), 0.0); }"  # float32 rounds 1/9 up by 8e-10.

# name: the premise that must fail, and the goal with its step
WRONG = {
    # Witnesses against true claims
    "an irrational input": ("point-is-input", error("x", 0, witness("sqrt(0.5)"))),
    "an input between two floats": ("point-is-input", error("x", 0, witness("0.1"))),
    "an input above the greatest float": ("point-is-input", finite("x", witness("2^128"), box(x=(0, "2^128")))),
    "an input that its integer type cannot hold": (
        "point-is-input",
        compared(BYTE, LE, 255, witness(256), box(x=(0, 256))),
    ),
    "a finite output taken for an overflow": ("not-finite", finite("x", witness(1))),
    "an error above no limit": ("limit-exceeded", error(THIRD, None, witness(1))),
    "an error within the limit": ("limit-exceeded", error(THIRD, "1e-8", witness(1))),
    "an output on a closed limit": ("sign-violated", compared("x", LE, 1, witness(1))),
    # Partitions
    "a bound above the limit": ("bound-within-limit", error(THIRD, "1e-9", cover(HOLDS, bound=Fraction(1)))),
    "a worst point that is no input": (
        "point-is-input",
        error(THIRD, 1, cover(HOLDS, bound=Fraction(1), point={"x": node("0.1")})),
    ),
    "a negative bound": ("bound-in-range", error("x", None, cover(HOLDS, bound=Fraction(-1)))),
    "a cut that skips the one bad input": (
        "cut-is-value",
        compared("x", NE, 0.5, cover(0, HOLDS, HOLDS, cuts=[0.5 - 2**-40])),
    ),
    "a cut beyond the box": ("cut-inside", compared("x", LE, 0.5, cover(0, HOLDS, HOLDS, cuts=[2]))),
    "an upper part without a code": ("tree-complete", compared("x", LE, 0.5, cover(0, HOLDS, cuts=[0.5]))),
    "a cut without a place": ("tree-complete", compared("x", LE, 0.5, cover(0, HOLDS, HOLDS))),
    "a bad part called outside": ("tree-codes", compared("x", LE, 0.5, cover(0, HOLDS, OUTSIDE, cuts=[0.5]))),
    "a box that overflows": ("box-settled", finite("x*x", cover(HOLDS), box(x=(0, "1e20")))),
    "a box that passes the limit by rounding": ("box-settled", compared(THIRD, LE, "1/3", cover(HOLDS))),
    "one bad input among a few": ("each-settled", compared(THIRD, LE, "1/3", cover(EACH), FEW_INPUTS)),
    "too many inputs to take one by one": ("few-points", compared("x", LT, 1, cover(EACH), box(x=(0.99, 1)))),
    "a negative order": ("order-in-range", compared("x", LT, 1, cover(HOLDS, order=-1))),
    "too many Taylor terms": (
        "order-in-range",
        compared("x*y*z", LT, 1, cover(HOLDS, order=16), box(x=(0, 1), y=(0, 1), z=(0, 1))),
    ),
    # Margins
    "an equation with room for an error": ("inequality", compared(THIRD, EQ, THIRD, margin("1e-6"))),
    "a margin below the error": ("error", compared(THIRD, LE, "1/3", margin(0))),
    "a margin that the real function lacks": ("real-margin", compared(THIRD, LE, "1/3", margin("1e-6"))),
    # Monotone rounding
    "a strict limit that rounding reaches": (
        "closed-inequality",
        compared("1 - x", LT, 1, MONOTONE, box(x=("1e-9", 1))),
    ),
    "a multiple of the output": ("one-output", compared(THIRD, LE, 1, MONOTONE, times=3)),
    "a limit that is a fixed input": (
        "limit-is-value",
        compared(THIRD_BESIDE_DOUBLE, LE, "y", MONOTONE, box(x=(0, 1), y=("1/3", "1/3"))),
    ),
    "a limit that is a wider input": (
        "limit-is-value",
        compared(THIRD_BESIDE_DOUBLE, LE, "y", MONOTONE, box(x=(0, 1), y=("1/3", 1))),
    ),
    "a limit that is a formula": ("limit-is-value", compared(THIRD, LE, THIRD, MONOTONE)),
    "a limit between two floats": ("limit-is-value", compared(THIRD, LE, "1/3", MONOTONE)),
    "a limit that is passed before rounding": ("unrounded-claim", compared(THIRD, LE, 0.25, MONOTONE)),
    "an integer output": ("float-output", compared(BYTE, LE, 0, MONOTONE)),
    "a root that is NaN": ("steps-finite", compared("sqrt(x)", GE, 0, MONOTONE, LINE)),
    "a float rounding under a double limit": (
        "one-format",
        compared(WIDENED_NINTH, LE, "(2^36 + 8)/9/2^36", MONOTONE, box(x=(0, 1), y=(3, 4))),
    ),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_crafted_step_is_refused_for_its_own_premise(name):
    assert_refused(*WRONG[name])

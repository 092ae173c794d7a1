import math
from fractions import Fraction

import pytest

from envelope_cli.errors import InputError
from tests.support.reading import model, value

INPUTS = {"a": "", "b": ""}


@pytest.mark.parametrize(
    ("dialect", "text", "a", "expected"),
    [
        ("gplearn", "sub(mul(X0, X1), add(X1, -1.500))", 2, 4.5),
        ("gplearn", "div(X1, X0)", "0.001", 1),
        ("gplearn", "div(X1, X0)", "-0.002", -1500),
        ("gplearn", "div(X1, X0)", 0, 1),
        ("gplearn", "inv(a)", "-0.001", 0),
        ("gplearn", "inv(a)", -4, -0.25),
        ("gplearn", "log(X0)", 0, 0),
        ("gplearn", "log(X0)", -2, math.log(2)),
        ("gplearn", "sqrt(neg(X0))", 4, 2),
        ("operon", "((2.000 * X1) - ((-0.500) * X2))", 1, 3.5),
        ("operon", "log(X1)", -1, None),
        ("julia", "cond(x1, x₂) + 1.5f-1", 2, 3.15),
        ("pysr", "(-1.5) ^ 2 - 2 ^ x0 + -(3 ^ x0) + -2**2", 1, -6.75),
        ("pysr", "x₀ * x1 + 1.5f-1", 2, 6.15),
        ("pysr", "div(plus(x1, 1), sub(mult(x0, 2), 2))", 1, None),
        ("pysr", "cond(x0, x1) + greater(x0, 0) + less(x0, 1)", 0, 1),
        ("pysr", "cond(x0, 1/x0)", 0, None),
        ("pysr", "log_abs(x0) + sqrt_abs(4*x0)", -1, 2),
        ("pysr", "log_abs(x0)", 0, None),
        ("pysr", "mod(x0, x1) + logical_or(x0, x1) + logical_and(x0, x1)", -1, 3),
        ("PySR", "soft(x1) = x1/(1 + abs(x1))\nsoft(x0) * x1", 1, 1.5),
    ],
)
def test_each_producer_keeps_its_own_meanings(dialect, text, a, expected):
    found = value(model(text, INPUTS, dialect=dialect).term, a=Fraction(a), b=3)
    assert found == (expected if expected is None else pytest.approx(expected))


def test_the_mapping_of_variables_is_kept():
    assert model("X2 * X1", INPUTS, dialect="operon").variables == {"X1": "a", "X2": "b"}


def test_inputs_that_look_numbered_are_read_by_name_only_when_that_is_certain():
    inputs = {"x1": "", "x2": ""}
    assert value(model("x1 - x2", inputs, dialect="pysr").term, x1=5, x2=1) == 4
    assert value(model("x0", inputs, dialect="pysr").term, x1=5, x2=1) == 5
    with pytest.raises(InputError, match="could be the input of that name, or x2"):
        model("x1", inputs, dialect="pysr")


@pytest.mark.parametrize(
    ("dialect", "text", "cause"),
    [
        ("operon", "X0", "from X1 to X2"),
        ("julia", "x0", "from x1 to x2"),
        ("pysr", "x1 * -1.5 ^ x0", r"is \(-1.5\)\^y as pysr prints it, but -\(1.5\^y\)"),
        ("julia", "-2 ^ 2", "as julia prints it"),
        (None, "x1", r"pysr \(which counts from x0\) or julia \(which counts from x1\)"),
        ("gplearn", "X2", "from X0 to X1"),
        ("gplearn", "add(X0, X1, X1)", "2 arguments"),
        ("pysr", "custom(x0)", "define it on an earlier line"),
        ("pysr", "Complexity,Loss,Equation\n1,0.5,x0", "envcert select"),
        ("eureqa", "a", "pysr, julia, operon, gplearn or excel"),
        (None, "add(a, b)", "--dialect gplearn"),
    ],
)
def test_mistakes_name_the_remedy(dialect, text, cause):
    with pytest.raises(InputError, match=cause):
        model(text, INPUTS, dialect=dialect)


@pytest.mark.parametrize(
    ("dialect", "text", "warning"),
    [
        ("operon", "(0.125 * X1) ^ 2", "precision=20"),
        ("gplearn", "mul(X0, 0.125)", "3 decimals"),
        ("operon", "0.12500000000000000000 * X1", None),
        (None, "0.125*a + 0.0001", None),
    ],
)
def test_rounded_constants_draw_a_warning(dialect, text, warning):
    warnings = model(text, INPUTS, dialect=dialect).warnings
    assert warning in warnings[0] if warning else not warnings

"""sympy's expressions keep their meaning."""

import random

import numpy as np
import pytest
import sympy as sp

from envelope_cli import InputError, check
from envelope_cli.estimate import estimate
from envelope_cli.objects.arguments import read_arguments

x, y = sp.symbols("x y")
SPEC = {"inputs": {"x": [-2, 2], "y": [-2, 2]}}


def read(model, spec=SPEC, **options):
    return read_arguments({"clauses": [{"holds": "1 > 0"}], **spec}, model, **options)[0].model


def random_expression(rng, depth):
    """Left unevaluated, so that signs and powers nest in ways that sympy would tidy away."""
    if not depth:
        return rng.choice([x, y, x, y, sp.Rational(-2, 3), sp.Float(-0.3), sp.Integer(2), sp.pi, sp.S.NegativeOne])
    a, b = (random_expression(rng, rng.randrange(depth)) for _ in range(2))
    raw = {"evaluate": rng.random() < 0.3}
    positive = sp.Add(sp.Pow(b, 2, evaluate=False), 1, evaluate=False)
    return rng.choice(
        [
            lambda: sp.Add(a, b, **raw),
            lambda: sp.Add(a, sp.Mul(-1, b, **raw), **raw),
            lambda: sp.Mul(a, b, **raw),
            lambda: sp.Mul(a, sp.Pow(positive, rng.choice([-1, -2, sp.Rational(-1, 2)]), **raw), **raw),
            lambda: sp.Pow(a, rng.choice([2, 3]), **raw),
            lambda: sp.Pow(positive, sp.sin(a), **raw),
            lambda: rng.choice([sp.atan, sp.cos, sp.erfc, sp.sech, sp.tanh])(a),
            lambda: sp.Piecewise((a, (x > 0.1) & (y < 1) | (x < -1)), (b, True)),
            lambda: a * sp.Heaviside(x) + sp.Mod(y, -0.7) - sp.Max(x, y) * sp.Abs(x) + sp.atan2(y, x),
        ]
    )()


def test_random_expressions_agree_with_sympy():
    rng = random.Random(5)
    for _ in range(60):
        expression, at = random_expression(rng, 4), {"x": rng.uniform(-2, 2), "y": rng.uniform(-2, 2)}
        expected = float(expression.xreplace({x: sp.Float(at["x"]), y: sp.Float(at["y"])}))
        np.testing.assert_allclose(estimate(read(expression).term.value, at), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (sp.Float(0.1), "0.1"),
        (sp.Float(0.1 + 0.2), "0.30000000000000004"),  # sympy prints 0.300000000000000
        (sp.Float("1.000000000000000000000001", 40), "1.000000000000000000000001"),
        (sp.Float(1.5e-30), "1.5e-30"),
        (sp.Float(250.0), "250"),
    ],
)
def test_a_float_keeps_all_its_digits(number, text):
    assert read(number * x).lines == (f"f = {text}*x",)


@pytest.mark.parametrize("name", ["E", "I", "pi", "gamma", "lambda", "e", "S", "α"])
def test_a_symbol_is_the_input_of_its_name(name):
    symbol = sp.Symbol(name)
    model = read(sp.E * symbol + sp.pi + symbol**x, {"inputs": {name: [1, 3], "x": [0, 2]}})
    np.testing.assert_allclose(estimate(model.term.value, {name: 2.0, "x": 2.0}), 2 * np.e + np.pi + 4)


def test_a_minus_sign_takes_a_whole_sum():
    assert read(sp.Mul(-1, x + y, evaluate=False)).lines == ("f = -(x + y)",)


def test_equations_lambdas_and_dicts():
    p, q = sp.symbols("p q")
    assert read(sp.Eq(sp.Function("g")(x, y), x * y)).lines == ("g = x*y",)
    assert read(sp.Lambda((y, x), x / y)).lines == ("f = x/y",)
    assert read(sp.Lambda(x, 2 * x), {"inputs": {"E": [0, 1]}}).lines == ("f = 2*E",)
    assert read({p: x * y, "q": sp.Eq(q, 2 * p)}, {**SPEC, "outputs": ["q", "p"]}).lines == ("p = x*y", "q = 2*p")
    assert read(sp.Symbol("x1") ** 2, dialect="pysr").variables == {"x1": "y"}


def test_the_model_is_undefined_where_no_piece_applies():
    assert (
        check({**SPEC, "clauses": [{"continuous": "f"}]}, sp.Piecewise((x, x > -1)), jobs=1).defined.verdict
        == "refuted"
    )


@pytest.mark.parametrize(
    ("model", "inputs", "message"),
    [
        (sp.Symbol("pi") * x, "x", "the symbol pi is none of"),
        (sp.Symbol("e") ** x, "x", "the symbol e is none of"),
        (sp.sympify("I**2*R"), "I R", "imaginary unit"),  # this is -R
        (sp.sympify("E*x"), "E x", "Euler's number"),
        (sp.I * x, "x", "cannot read I"),
        (sp.oo * x, "x", "cannot read oo"),
        (sp.gamma(x), "x", "cannot read gamma"),
        (sp.Function("sin")(x), "x", "cannot read sin"),
        (sp.Derivative(x**2, x), "x", "doit"),
        (sp.Dummy("x") + x, "x", "no plain Symbol"),
        (sp.Eq(x**2, y), "x y", "left side"),
        (sp.Eq(sp.Function("g")(2 * x), x), "x", "distinct symbols"),
        (sp.Eq(sp.Function("g")(x, x), x), "x y", "distinct symbols"),
        ({"u": x, "f": sp.Abs(sp.Symbol("u", positive=True))}, "x", "assumes positive=True of u"),
        (x > 1, "x", "one number"),
        (sp.Lambda(x, x + y), "y", "the symbol x is none of"),
        ({"f": x, "g": y}, "x y", "the one output f"),
        (sp.Abs(sp.Symbol("x", positive=True)), "x", "assumes positive=True of x"),
        (sp.Symbol("x", integer=True), "x", "assumes integer=True of x"),
        (sp.Symbol("x", nonzero=True), "x", "sympy assumes"),
    ],
)
def test_refusals(model, inputs, message):
    with pytest.raises(InputError, match=message):
        read(model, {"inputs": {name: [-1, 1] for name in inputs.split()}})


def test_assumptions_that_the_range_meets_are_accepted():
    assert read(sp.Symbol("x", positive=True), {"inputs": {"x": [1, 2]}}).lines == ("f = x",)
    assert read(sp.Symbol("x", nonnegative=True), {"inputs": {"x": [0, 2]}}).lines == ("f = x",)


def test_a_dialect_may_not_change_the_functions():
    with pytest.raises(InputError, match="sympy's meanings"):
        read(sp.log(x), dialect="gplearn")

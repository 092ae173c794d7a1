import pytest

from envelope_cli.errors import InputError
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from tests.support.reading import model, value


def read(text):
    return read_model(SourceFile("model.txt", text.encode()), ModelRequest({"x": ""}, {"CD": ""}))


@pytest.mark.parametrize(
    "text",
    [
        "cd = 2*x\nrmse = 0.003",
        "drag = 2*x\nR2 = 0.99\nn = 26",
        "drag = 2*x\n0.003",
        "drag = 2*x\n(1)",
        "drag = 2*x\nerror = 0.01*x",
        "drag = 2*x\nrmse = 0.003\n  + 0.1*x",
        "drag(x) = 2*x\nerror = 0.01*x",
        "drag(v) = 2*v\nrmse = 0.003",
        "drag(x) = 2*x\ncheck = drag(pi)",
        "C_d = 2*x\nglide = x/C_d",
        "drag = 2*x\nCD = 0.003",
        "drag = 2*x\nupper = drag + 0.003",
        "drag = 2*x\nglide = x/drag",
        "drag = 6\nrmse = 0.003",
    ],
)
def test_a_note_under_the_formula_is_refused_and_the_hint_keeps_the_formula(text):
    name = text.split()[0].partition("(")[0]
    with pytest.raises(InputError, match=r"the model could be \w+, or the last line.*put # before each line below"):
        read(text)
    assert value(read(text.replace("\n", "\n# ").replace("v", "x")).term, x=3) == 6, name


@pytest.mark.parametrize(
    "text",
    [
        "u = x/3\ny = 6*u",
        "u = x/3\nC_d = 6*u",
        "u = x/3\n6*u",
        "rmse = 0.003\nn = 26\ndrag = 2*x",
        "CL = 0.1*x\nCD = 2*x",
        "cd = x\nCD = 2*cd",
        "soft(x) = x/(1 + abs(x))\n2*x",
        "twice(u) = 2*u\ndrag = twice(x)",
        "scaled(k) = k*x\nspare = 1\ndrag = scaled(2)",
        "a = 2\nb = 3\ndrag = a*b",
    ],
)
def test_a_clear_last_line_is_the_model(text):
    assert value(read(text).term, x=3) == 6


@pytest.mark.parametrize("text", ["2*x +- 0.003", "f = 2*x\n  +- 0.003"])
def test_an_uncertainty_is_no_term(text):
    with pytest.raises(InputError, match="plus or minus"):
        model(text)
    assert value(model(text.replace("+- ", "+-")).term, x=1) == pytest.approx(1.997)


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        (None, "1 - 0.000*x"),
        (None, "1 + x*-0.00"),
        (None, "c = 0.000000\n1 + c*x"),
        (None, "exp(0.000 [1/s] * x)"),
        ("operon", "1.250 + ((-0.000) * X1)"),
        ("operon", "1.250 + ((-0.003) * X1)"),
        ("gplearn", "mul(X0, 0.000)"),
    ],
)
def test_a_coefficient_that_printing_erased_is_refused(dialect, text):
    with pytest.raises(InputError, match=r"0\.00\d* .*could be .*if it is exact"):
        model(text, dialect=dialect)


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        (None, "x + 0*y + 0.0*y + 0.000e+00*y"),
        (None, "where(x > 0.000, max(x, 0.000), 0.000) - 0.000"),
        (None, "start = 0.00\nx - start"),
        ("operon", "1.000*X1 + 0.0030*X2"),
    ],
)
def test_a_zero_that_hides_nothing_is_read(dialect, text):
    assert value(model(text, dialect=dialect).term, x=2, y=0) == 2

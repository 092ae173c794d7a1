import math
import pickle
from fractions import Fraction
from random import Random
from xml.etree import ElementTree

import pytest

from envelope_cli.errors import InputError
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.builtins import BUILTINS
from envelope_cli.formula.text.tables import LOOKUPS
from tests.support.reading import model, value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", -4),
        ("-2^2", -4),
        ("(-2)^2", 4),
        ("x^3^2", 512),
        ("x**-1*y", "3/2"),
        ("2^-x^2", "1/16"),
        ("12/x/y", 2),
        ("12/(x/y)", 18),
        ("12/x*y", 18),
        ("x - y - 1", -2),
        ("x - (y - (1 - x))", -2),
        ("x - -y + --1", 6),
        ("0.1 + 0.2", "3/10"),
        ("010 + .5 + 1. + 1E+1 + 25e-1", 24),
        ("3 − x × y", -3),
        ("(-x)^(4/2) + (-x)^3.0", -4),
        ("(-x)^sqrt(4)", 4),
        ("0^0", 1),
        ("(x < y) + 10*(x >= y) + 100*(x != y) + 1000*(x == 2)", 1101),
        ("(1 < x <= 2) + 10*(1 < y <= 2) + 100*((3 < 2) < 1)", 101),
        ("where(x - 2, 5, 7) + np.where(y, 10, 20)", 17),
        ("MAX(x, y, 1) + math.Min(x, y, 5)", 5),
        ("floor(-x/y) + 10*ceil(x/y) + sign(x - 2) + relu(-x)", 9),
        ("square(x) + cube(x) + neg(y) + inv(x) + pow(x, y)", "35/2"),
        ("a = 2 # two\n\nb = a*x +\n1\nf = (b\n- 1)\n  # still going\n  * y", 12),
        ("pi = 3\ne = 2\nf = pi + e^x", 7),
        ("twice(x) = 2*x\nmix(a, b) = twice(a) - b + x\ng(x, y) = mix(y, twice(x))", 4),
        ("sqrt(u) = sqrt(abs(u))\nsqrt(-2*x)", 2),
    ],
)
def test_text_has_its_exact_value(text, expected):
    assert value(model(text).term, x=2, y=3) == Fraction(expected)


IN_MATH = "sqrt cbrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf"
REFERENCE = {name: getattr(math, name) for name in IN_MATH.split()} | {
    "floor": math.floor,
    "ceil": math.ceil,
    "abs": abs,
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "softplus": lambda x: math.log1p(math.exp(x)),
    "sign": lambda x: (x > 0) - (x < 0),
    "relu": lambda x: max(x, 0),
    "square": lambda x: x * x,
    "cube": lambda x: x**3,
    "neg": lambda x: -x,
    "inv": lambda x: 1 / x,
    "deg2rad": math.radians,
    "rad2deg": math.degrees,
}
for name in ("sin", "cos", "tan"):
    REFERENCE[f"{name}d"] = lambda x, name=name: getattr(math, name)(math.radians(x))
    REFERENCE[f"a{name}d"] = lambda x, name=name: math.degrees(getattr(math, f"a{name}")(x))


def test_the_reference_covers_every_function_of_one_argument():
    assert BUILTINS - set(REFERENCE) == {"atan2", "atan2d", "pow", "where", "min", "max", *LOOKUPS}


@pytest.mark.parametrize("name", REFERENCE)
def test_functions_have_the_values_and_domains_of_the_math_module(name):
    term = model(f"{name}(x)").term
    for x in (-2, -1, -0.5, 0, 0.5, 1, 2.5):
        try:
            expected = pytest.approx(REFERENCE[name](x), abs=1e-13)
        except (ValueError, ZeroDivisionError):
            expected = None
        assert value(term, x=x) == expected


def test_atan2_in_every_quadrant_and_on_the_axes():
    term = model("arctan2(y, x)").term
    for x in (-3, 0, 2):
        for y in (-1, 0, 5):
            assert value(term, x=x, y=y) == (pytest.approx(math.atan2(y, x)) if x or y else None)


@pytest.mark.parametrize(
    ("text", "undefined", "defined"),
    [
        ("x/x", 0, 1),
        ("0/x", 0, 1),
        ("1/(1/x)", 0, 1),
        ("x^-2*x^2", 0, -1),
        ("sqrt(x)^2", -1, 0),
        ("0*log(x)", 0, 1),
        ("log(x)^0", 0, 1),
        ("x^(1/3)", -8, 0),
        ("x^-0.5", 0, 1),
        ("x^pi", -1, 0),
        ("x^x", 0, 1),
        ("x^(x + 2)", -1, 0),
        ("tan(pi*x) - tan(pi*x)", 0.5, 1),
        ("a = 1/x\nb = a - a\nf = b + 1", 0, 1),
        ("first(a, b) = a\nfirst(1, 1/x)", 0, 1),
        ("max(1, 0/x)", 0, 1),
        ("(1/x > 0)*0", 0, 1),
        ("where(1/x > 0, 1, 1)", 0, 1),
        ("where(x >= 0, 1/x, log(-x))", 0, -1),
        ("where(0 < x < 1, 1, 1/(x*(x - 2)*(x - 0.5)))", 2, 0.5),
        ("where(0 < x < 1, 1, 1/(x*(x - 2)*(x - 0.5)))", 0, 0.5),
        ("a = 1/x\nf = where(x > 0, a, 0) + 0*a", 0, 1),
        ("a = 1/(x*(x - 1))\nf = where(x > 0, a, 0)", 1, 0),
        ("where(x > 0, 1/0, 1)", 1, 0),
    ],
)
def test_a_formula_is_defined_only_where_it_is_as_written(text, undefined, defined):
    term = model(text).term
    assert value(term, x=undefined) is None
    assert value(term, x=defined) is not None


def test_conditions_are_distinct_and_in_the_users_words():
    conditions = model("log(x - 2)/(y + 1) + 3/(1 + y) + 1/2").term.conditions
    assert [(each.subject, each.problem) for each in conditions] == [
        ("log(x - 2)", "its argument x - 2 is not above 0"),
        ("log(x - 2)/(y + 1)", "its divisor y + 1 is 0"),
    ]


def test_an_unused_assignment_is_reported_and_adds_no_condition():
    read = model("a = 1/x\nf = x")
    assert read.term.conditions == ()
    assert "does not use a" in read.warnings[0]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "no formula"),
        ("2x", 1, "operator is missing"),
        ("x (y)", 1, "not a function"),
        ("sin(x)(y)", 1, "operator is missing"),
        ("1,5*x", 1, "decimals with a point"),
        ("x²^3", 1, r"power with \^"),
        ("x +", 1, "unexpected end"),
        ("a = (1\nf = x", 1, "never closed"),
        ("x)", 1, "no opening"),
        ("x [m]", 1, "must follow a number"),
        ("\n\nsinn(x)", 3, r"did you mean sinh?\?"),
        ("speed = 1\nf = sped", 2, "did you mean speed"),
        ("a = nothing\nf = x", 1, "unknown name nothing"),
        ("2*e", 1, r"exp\(1\)"),
        ("a = 1\na = 2", 2, "twice"),
        ("x = 1\nf = x", 1, "is an input"),
        ("a = b\nb = 1\nf = a", 1, "before it is assigned"),
        ("g(u) = g(u)\nf = g(x)", 1, "before it is assigned"),
        ("g(u) = u\nf = g", 2, "is a function"),
        ("g(u, u) = u\nf = g(x, y)", 1, "same name"),
        ("f(t) = t", 1, "no input"),
        ("f = x\n- 1", 1, "must be the last"),
        ("g = x\n- 1", 2, "could continue"),
        ("x == y", 1, "comparison"),
        ("x + 1 = y", 1, "cannot assign"),
        ("max(x)", 1, "2 arguments"),
        ("=-x^2", 1, "spreadsheet"),
        ("__import__(x)", 1, "unknown function"),
        ("os.sin(x)", 1, "unknown function"),
        ("1.5f-3", 1, "--dialect pysr"),
        ("X1 + X2", 1, "--dialect operon .* or gplearn"),
        ("3 [furlongz]", 1, "unknown unit"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        model(text)
    assert (caught.value.file, caught.value.line) == ("model.txt", line)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_read_alike_however_they_are_saved(encoding, line_end):
    text = "µ = 2 # °\nf = µ*x\n  + 1\n"
    source = SourceFile("model.txt", text.replace("\n", line_end).encode(encoding))
    assert read_model(source, ModelRequest({"x": ""}, {"f": ""})).term == model(text).term


def test_the_encoding_does_not_depend_on_what_the_text_looks_like():
    rng = Random(1)
    for _ in range(200):
        text = "°" + "".join(rng.choices("°µ²–€ü×\xa0#1,\x0c\n", k=rng.choice([0, 3, 40, 2000])))
        text = rng.choice(["", "# coding: cp1252\n", "x\n" * 3000]) + text
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
            assert SourceFile("d.csv", text.encode(encoding)).text == text


def test_other_encodings_and_missing_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"m\.txt:1: .*UTF-8"):
        read_model(SourceFile("m.txt", "x\n# °".encode("shift_jis")), ModelRequest({"x": ""}, {"f": ""}))
    with pytest.raises(InputError, match="cannot read"):
        SourceFile.read(tmp_path / "absent.txt")


def test_a_model_keeps_its_lines_and_survives_pickling():
    read = pickle.loads(pickle.dumps(model("c  =  2 # gain\nc*x +\n  1")))
    assert read.lines == ("c = 2", "f = c*x + 1")
    assert read.complexity == 6


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("x - (y - 1)", "f=x−(y−1)"),
        ("((x + y) + 1)", "f=x+y+1"),
        ("(x + 1)*y", "f=(x+1)⋅y"),
        ("x*-2 + -3", "f=x⋅(−2)+(−3)"),
        ("(-2)^x - 2^x", "f=(−2)x−2x"),
        ("1e-3^x", "f=(1×10−3)x"),
        ("(x < y)", "f=(x<y)"),
        ("where(x <= 1, 2 [m]^2, 0)/1 [m^2]", "f=where(x≤1,(2[m])2,0)1[m^2]"),
    ],
)
def test_mathml_is_well_formed_and_keeps_the_grouping(text, shown):
    (markup,) = model(text).mathml
    assert "".join(ElementTree.fromstring(markup).itertext()) == shown


def test_mathml_of_a_deep_formula_stays_shallow():
    (markup,) = model("sin(" * 2000 + "x < 1" + ")" * 2000).mathml
    assert "x &lt; 1" in markup
    assert markup.count("<mrow>") < 200

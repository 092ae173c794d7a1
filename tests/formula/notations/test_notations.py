import math
from fractions import Fraction
from xml.etree import ElementTree

import pytest

from envelope_cli.errors import InputError
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from tests.support.reading import model, value

X = {"x": ""}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("% drag\n%{\nk = 9;\n%}\nk = 1/2; % half\nf = k.*x.^2 ./ 4 ... more\n+ 1;", 1.5),
        ("function g = drag(x)\n  k = 3;\n  g = k*x^(1/1);\nend\n", 6),
        ("g = @(x) x.^2 % square", 4),
        ("f = 1.5D-1*x**2 + &\n  & 1.0_dp + DSQRT(8d0*x) ! a fit", 5.6),
        ("where(1.lt.x .AND. x /= 3, 1, 0)", 1),
        ("const double k = 1; /* gain */\nreturn k/2*powf(x, 2.0f) + fmax(x, 1.0f-0.5f); // done", 4),
        ("f = x > 3 ? 1 : x > 1 && x < 2.5 ? (x < 0 ? 5 : 6) + 1 : 8;", 7),
        ("f = x > 1 ? x > 3 ? 1 : 2 : 3;", 2),
        ("k = 3;\nreturn x > 1 ? k : 0;", 3),
        ("f = mod(-x, 3);", 1),
        ("f = MOD(-x, 3.)*x**2", -8),
        ("floored_mod(-x, 3) - truncated_mod(-x, 3)", 3),
        ("A = 3d0\nf = DMOD(-x, A)", -2),
        ("real(8) :: k = 2.5d0, m = 1\nf = k*x + m/2", 5.5),
        ("DOUBLE PRECISION K, M\nk = 0.25d0*x\nf = k", 0.5),
        ("n = 3\nmu = dble(n)/2 + int(-1.7d0) + nint(x + 0.5d0)", 3.5),
        ("n = trunc(x/0.8d0)\nf = n*x", 4),
        ("      f = 1d0 + x\n     &  + 2d0", 5),
        ("double a = 1, b = 2;\nconst int n = 3;\nf = a/b*n + floor(x)/4;", 2),
        ("f = (x >= 0 & x < 1).*x + (x >= 1 | x < -2).*7;", 7),
        ("pow(4*x, 1.0/3) + (4*x)**(1/3)*1/2", 3),
        ("SQRT(x^2)*(1/2)", 1),
        ("f = MOD(-x, 3d0) + DBLE(1)", -1),
        ("fmod(-7.0, x) + hypot(3, 2*x)", 4),
        ("f\xa0=\xa02·π×x² − √(x + 2) + x⁻¹ – 1.5×10⁻¹ ÷ 3", 8 * math.pi - 1.55),
        ("-x² + √x + 𝑥", math.sqrt(2) - 2),
        ("Max(x, E) + Abs(-x)", math.e + 2),
        ("Piecewise((1, (x < 0) | Eq(x, 1)), (Rational(1, 3)**2*x, x <= 2), (E, True))", 2 / 9),
        ("Piecewise((1, x < 0))", None),
        ("Heaviside(x - 2) + Mod(-x, 3)", 1.5),
        ("import numpy as np\nk = 3\nf = k*np.sqrt(2*x) % 4", 2),
        ("import math\npi = 3\nf = math.pi - pi + x", math.pi - 1),
        ("x if x > 3 else -x", -2),
        ("# define the gain\nf = (not(x > 3)).*x;", 2),
        ("(not (x - 1)^2 > 3) + where(.not. x > 3, 1, 0)", 2),
        ("def f(x): return 1 if not (x > 3)*x > 0.5 else 0", 1),
        ("g(E) = Max(E, 0)\ng(x)", 2),
        ("%{\n%}\nk = 3;\n%{\nk = 9;\n%}\nf = k*x;", 6),
        ("x¹⁰·2 + x⁺² + x⁻¹·x² + x×1013", 4080),
    ],
)
def test_a_spelling_has_the_meaning_of_its_language(text, expected):
    read = model(text, X)
    assert value(read.term, x=2) == (expected and pytest.approx(expected))
    assert [ElementTree.fromstring(markup) for markup in read.mathml]


PYTHON = [
    "def f(x): return -x**2 + (-x)**2*2**-1 - (1 - x) + 7 // x + -7 % x + 1_0.5e-1",
    "def f(x, k=2):\n    t = k*x\n    t -= 1\n"
    "    if t > 1:\n        t *= t\n    elif t < -2:\n        t = 0\n    return t",
    "import math as m\ndef f(x):\n    if x < 0:\n        raise ValueError(x)\n    return m.log(x, 2)",
    "def f(x):\n    a = 1/x\n    return a if x > 0 else 0",
    "def f(x):\n    if x > -1:\n        a = 1/x\n    return 1",
    "def f(x):\n    if x > 0:\n        a = 1/x\n    if x < 0:\n        return 2\n    return a",
    "def f(x):\n    if x > 0:\n        return 1",
    "def f(x):\n    assert -1 < x <= 1\n    return x",
    "def g(a, b=1):\n    return a - b\ndef f(x):\n    a, b = 2, x\n    a, b = b, a\n    return g(b=a, a=b) * g(x + 1)",
    "C = [1, -2, 3]\ndef f(x):\n    y = 0\n    for i, c in enumerate(C):\n        y += c*x**i\n    return y + C[-1]",
    "C = (1, 2)\nf = lambda x: sum(C[i]*x**(i + 1) for i in range(len(C))) + int(x/2) + max(x, 0, -x)",
    "import math, numpy as np\ndef f(x):\n    return np.where(x > 0, math.log(x), 0)",
    "import numpy as np\ndef f(x):\n    u = np.sqrt(x*x)\n    return np.where((x > 0) & (x < 2), u, 0)",
    "from math import log\nimport numpy as np\ndef f(x):\n    u = log(x)\n    return np.where(x > 0, u, 0)",
    "import math\ndef f(x):\n    return (x > 0)*(math.log(x) > 0)",
    "import math\ndef f(x):\n    return 3 if (x < 0) | (math.sqrt(x) > 1) | (x == 1) else 4",
    "C = [1, 2, 3]\ndef f(x):\n    n = len(C) - 1\n    return sum(C[n - i]*x**i for i in range(2*n - 1))",
    "C = [1, 2, 3]\ndef f(x):\n    y = sum(C[:0:-1])\n    for c in reversed(C):\n        y = y*x + c\n    return y",
    "P = [2, 3]\ndef g(x, a, b):\n    from math import exp\n    return a*exp(x) + b\ndef f(x):\n    return g(x, *P)",
    "import numpy as np\ndef f(x):\n    return np.dot([1, 2], [x, np.remainder(x, -2)]) + np.clip(x, a_max=1, a_min=0)",
    "import numpy as np\ndef f(x):\n    return float(np.select([x < 0, x < 2], [1, x], default=5))",
    "K = 1\ndef f(x, k=K):\n    return k*x + K\nK = 5",
    "from math import *\ndef f(x):\n    pi = 3\n    return pi*e*fmod(x, 2)*(x > 0 and not x > 2)",
    "import numpy as np\ndef f(x):\n"
    "    return np.clip(np.polyval([1, 0, -1], x), None, 2) + np.interp(x, [0, 1], [1, 3])",
]


@pytest.mark.parametrize("text", PYTHON)
def test_a_function_has_the_values_that_python_gives(text):
    term, names = model(text, X).term, {}
    exec(text, names)
    for x in (-3.0, -0.5, 0.0, 1.0, 2.5):
        try:
            expected = names["f"](x)
        except (ArithmeticError, ValueError, AssertionError, UnboundLocalError):
            expected = None
        assert value(term, x=x) == (None if expected is None else pytest.approx(expected)), x


def test_decimals_are_exact_and_places_are_those_of_the_file():
    term = model("\n  def f(x):\n      é = 0.1 + 0.20000000000000000001\n      u = é/x\n      return u", X).term
    assert value(term, x=1) == Fraction("0.30000000000000000001")
    with pytest.raises(InputError, match=r"model\.txt:3: unknown name z"):
        model("a = 1; b = 2; c = ...\n 3;\nf = a*b*c*z;", X)


def test_python_gives_outputs_by_name_and_functions_by_choice():
    text = b"def a(x):\n    lift = 2*x\n    drag = lift**2\n    return lift, drag\ndef b(x):\n    return x"
    request = ModelRequest(X, {"drag": "", "lift": ""}, by_name=True, function="a")
    terms = read_model(SourceFile("m.py", text), request).terms
    assert [value(terms[name], x=3) for name in ("lift", "drag")] == [6, 36]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("=-x^2+2^3^2-X^2+LOG(100)+LOG(8,2)+50%", 69.5),
        ("=IF(AND(x>1;x<>3);0,5*x;9)", 1),
        ("=IF(AND(x>3,LN(x-3)>0),1,2)", None),
        ("=ATAN2(x,0)+MOD(-x,3)+INT(-0.5)+ROUND(-2.5,0)+IF(x=1,7)", -3),
        ("B1 = 3\n=$B$1*A2^2", 12),
        ("y = -x3 + 1.25E-01x2 - 2x + 1R² = 0.99", -10.5),
        ("y = 0,5x + 1,25", 2.25),
        ("y = 3e-0.5x", 3 / math.e),
        ("y = 3x^-0.5", 3 / math.sqrt(2)),
        ("y = 3x0.5", 3 * math.sqrt(2)),
        ("y = 2x⁻¹ - x² + 3", 0),
        ("=(x-2)^0", None),
        ("B1 = 0\n=POWER(x-2,B1)", None),
        ("B1 = 2\n=(x-2)^B1+(x-4)^B1+x^0", 5),
        ("=MEDIAN(0,x,1)+AND(x,1)+NOT(x)", 2),
        ("y = 3x - 0.5", 5.5),
        ("y = -3ln(x) + 1", 1 - 3 * math.log(2)),
    ],
)
def test_excel_has_its_own_meanings(text, expected):
    assert value(model(text, X, dialect="excel").term, x=2) == (expected and pytest.approx(expected))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("=IF(0<x<1,1,2)", "no range"),
        ("=SUM(A1:A3)", "range"),
        ("=$B$1*2", "unknown name B1"),
        ("=LOG(1,5*x)", "decimals, or come before the base"),
        ("x2 = 3\ny = x2 + x", "could be that name"),
        ("=A2*B2", "unknown name A2"),
        ("u = x-0.5\n=2*u", "or a difference"),
        ("B1 = x>1\n=SUM(B1,2)", "skips B1"),
        ("B1 = x>1\n=IF(b1=1,5,6)", "ranks TRUE"),
        ("=IF(IF(x>9,7)>3,1,2)", "ranks TRUE"),
        ("y = 2E-05x3 + 1.5x", "one digit"),
        ("y = 2e-3x", "could be"),
        ("y = 2.5x-0.31", r"write 2\.5x\^-0\.31 or 2\.5x - 0\.31"),
        ("y = 10²x", "unexpected"),
        ("y = 2x + 10⁻³", "unexpected"),
        ("y = 2x-1", "could have the power"),
        ("y = -x^2 + 1", "in a cell"),
        ("y = 1,234x + 5", "thousands"),
    ],
)
def test_doubtful_excel_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        model(text, X, dialect="excel")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("f = 1/2*x;", "in C drops the fraction"),
        ("1.0d0*x**(1/3)", "in Fortran drops"),
        ("n = 2\nf = 1d0*x*(1/n)", "in Fortran drops"),
        ("pow(x, 1/3)", "in C drops"),
        ("1/2*SQRT(x)", "in Fortran drops"),
        ("k = 2.5d0\nf = k*x", "I to N.*real :: k"),
        ("m = x/3\nf = EXP(m)**2", "I to N"),
        ("g(n) = n/2\nf = 1d0*g(x)", "in Fortran drops"),
        ("int(x)/3", "in Fortran drops"),
        ("int n = x;\nf = 2*n;", "as double"),
        ("f = (double)1/2*x;", "cast"),
        ("mod(x, 3)", "sign of b.*that of a"),
        ("f = mod(x, 3d0);", "sign of b.*that of a"),
        ("f = (x > 0 | x < -1 && x > 5);", "not part of a formula"),
        ("log(x) + ln(x)", "base 10"),
        ("sin²(x)", "after the argument"),
        ("def f(x): return x\nplt.plot(f(1))", "put it under"),
        ("1d0*x*10**(-3)", "in Fortran is 0"),
        ("a = 1d0\nA = 2\nf = a*A*x", "one in Fortran"),
        ("x.^2.^3", r"\(a\^b\)\^c in MATLAB"),
        ("f = 0 < x < 1 ? 1.0 : 2.0;", "is a range"),
        ("abs(x)*1.0f", "fabs"),
        ("d = 2\nf = 3d-1*x*d", "power of ten"),
        ("2.^3.^x", "in MATLAB"),
        ("f = x.^2\n    + 1;", "does not continue"),
        ("      f = 1d0*x\n     * -2", "does not continue"),
        ("f = 010*x;", "octal"),
        ("x*5 % of span", "percentage"),
        ("def cd_model(x): return x\ndef glide(x): return x/cd_model(x)", "cd_model or glide"),
        ("x % 2", "remainder"),
        ("x // 2", "round down"),
        ("f = x;\n  + 1;", "may continue"),
        ("0·5*x", "decimal point"),
        ("1.5×10-3×x", "lowered"),
        ("1.5 × 10 −3 × x", "lowered"),
        ("x/2×10³", "divisor"),
        ("1.5 × 1012 × x", "lowered"),
        *((text, "raised digits") for text in ("x¹.⁵", "x⁰·⁵", "x²⁻¹", "x²⁺¹", "x²5", "x² ³")),
        ("double k = 10^3;\nreturn k*x;", "exclusive or"),
        ("y = x;\n#if 0\ng = 2*y;\n#endif", "leaves lines out"),
        ("#define pi 3.14\npi*x", "macro in C"),
        ("#define\te\t0.5\ne^x", "macro in C"),
        ("#  define M_PI 3.0\ndouble f = M_PI*x;", "macro in C"),
        ("#define f(x) (k*(x))\nstatic const double k = 2.0;", "macro in C"),
        ("f = (not(x > 1).*x > 0.5);", "first parentheses or all"),
        ("(not (x > 1) - x > 0)", "first parentheses or all"),
        ("(not(x) < 1)", "first parentheses or all"),
        ("f = (not (x) < 1);", "first operand in C and MATLAB"),
        ("double f = (not x > 1) ? 1.0 : 0.0;", "first operand in C;"),
        ("% wave\nf = square(x);", "square wave"),
        ("y = x;\n%{\n%{\nold\n%}\ng = 2*y;\n%}", "holds another"),
        ("function [cl, cd] = polar(x)\ncl = 2*x;\ncd = cl^2;\nend", "could be cl or cd"),
        ("      f = 1d0 +\n     12.0*x", "column 6"),
        ("def h(a, f): return f, a\ndef model(x):\n    f = 2*x\n    return h(x, f)", "must return f"),
        ("def f(x):\n    z = zip([1], [2])\n    return sum(a for a, b in z) + sum(b for a, b in z)", "first use"),
        ("√x/2", "under the root"),
        ("E*x", "Euler"),
        ("def f(x): return x^2", "exclusive or"),
        ("def f(x): return np.max(x, 0)", "axis"),
        ("def f(x): return (x > 0) + (x > 1)", "'or' for arrays"),
        ("def f(x): return x > 0 & x < 1", "comparison in parentheses"),
        ("def f(x): return f(x - 1)", "calls itself|could be"),
        ("def f(x): return open('gain.txt').read()", "never runs"),
        ("from mine import exp\ndef f(x): return exp(x)", "never runs"),
        ("C = [1]\nC.insert(0, 2)\ndef f(x): return C[0]", "never runs"),
        ("K = 1\ndef f(x): return K*x\nif __name__ == '__main__':\n    K = 2", "imported"),
        ("@scaled\ndef f(x): return x", "decorator"),
        ("def a(x): return x\ndef b(x): return -x", "a or b.*--function"),
        ("def f(X=1): return X", "does not take the input x"),
        ("x = 3\ndef f(t): return x*t", "no input"),
        ("def f(x):\nreturn x", "model.txt:2: this is read as Python"),
        ("envcert: 1\ninputs: {}", "this is a spec"),
        ('{"cells": []}', "this is a notebook"),
        ("x f\n1 2\n3 4\n", "this is a table"),
        ("double f(double x) { return x; }", "this is C"),
        ("function y = f(x)\nif x > 0\n y = 1;\nelse\n y = 2;\nend\nend", "MATLAB program"),
        ("%PDF-1.7\n1 0 obj", "PDF"),
    ],
)
def test_another_reading_or_another_kind_of_file_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        model(text, X)

"""Random formulas, each written three times: for envcert, in C, and for mpmath."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import mpmath as mp

NAMES = ("x", "y")
NUMBERS = ["0", "1", "2", "3", "0.5", "0.25", "0.1", "0.7", "1.3", "7", "10", "1e-3", "1024", "16777217"]
EXTREMES = {"float32": ["1e-20", "1e-38", "3e-42", "1e19", "3e38"], "float64": ["1e-160", "1e-308", "1e150", "1e308"]}
FUNCTIONS = ["exp", "log", "sin", "cos", "tan", "atan", "tanh", "asin", "sinh", "erf", "log10", "expm1", "log1p"]
RELATIONS = {"<": "__lt__", "<=": "__le__", ">": "__gt__", ">=": "__ge__", "==": "__eq__"}
TYPES = {"float32": ("float", "f"), "float64": ("double", ""), "extended": ("long double", "l")}
# In C, `@` stands for the suffix of a constant or a function, and `T` for the type.
PRELUDE = """
static T interp_@(T x, int n, const T *k, const T *v) {
    int i = 0;
    x = fmin@(fmax@(x, k[0]), k[n - 1]);
    while (i < n - 2 && x >= k[i + 1]) i++;
    return v[i] + (x - k[i]) / (k[i + 1] - k[i]) * (v[i + 1] - v[i]);
}
static T sign_@(T x) { return (T) ((x > 0) - (x < 0)); }
"""


class Written(NamedTuple):
    text: str
    c: str
    real: Callable  # of a mapping from names to exact numbers. It raises ArithmeticError where it is undefined.
    calls_library: bool = False


def in_c(text, format):
    type, suffix = TYPES[format]
    return text.replace("@", suffix).replace("T", type)


def _approximate(function):
    """Rational arithmetic stays exact, so that ties and branches are."""

    def value(*numbers):
        with mp.workprec(2400):
            if any(abs(each) > 10**5 for each in numbers):
                raise OverflowError
            result = function(*(mp.mpf(each.numerator) / each.denominator for each in numbers))
            if not isinstance(result, mp.mpf) or not mp.isfinite(result) or abs(mp.mag(result or 1)) > 20_000:
                raise ArithmeticError
            return int(mp.sign(result)) * int(result.man) * Fraction(2) ** int(result.exp)

    return value


def _apply(text, c, function, *parts, library=False):
    return Written(
        text.format(*(each.text for each in parts)),
        c.format(*(each.c for each in parts)),
        lambda at: Fraction(function(*(each.real(at) for each in parts))),
        library or any(each.calls_library for each in parts),
    )


def _literal(text):
    return text + ("@" if "." in text or "e" in text else ".0@")


def _number(text):
    return Written(text, _literal(text), lambda at: Fraction(text))


def _where(relation, left, right, then, otherwise):
    parts = left, right, then, otherwise
    chosen = _apply(f"where({{}} {relation} {{}}, {{}}, {{}})", f"({{}} {relation} {{}} ? {{}} : {{}})", None, *parts)
    test = getattr(Fraction, RELATIONS[relation])
    return chosen._replace(real=lambda at: (then if test(left.real(at), right.real(at)) else otherwise).real(at))


def _table(random, argument):
    knots = sorted(random.sample(["-3", "-0.7", "0", "0.1", "0.3", "1", "1.3", "2", "7"], 4), key=float)
    values = [random.choice(NUMBERS[:-1]) for _ in knots]
    k, v = ([*map(Fraction, each)] for each in (knots, values))

    def real(x):
        x = min(max(x, k[0]), k[-1])
        i = sum(x >= each for each in k[1:-1])
        return v[i] + (x - k[i]) / (k[i + 1] - k[i]) * (v[i + 1] - v[i])

    arrays = ", ".join("(const T[]){{" + ", ".join(map(_literal, each)) + "}}" for each in (knots, values))
    return _apply(
        f"interp({{}}, [{', '.join(knots)}], [{', '.join(values)}])", f"interp_@({{}}, 4, {arrays})", real, argument
    )


def random_formula(random, format, names=NAMES, depth=4):
    """Parts recur, so that errors are correlated. Half of the formulas call no library function."""
    made, with_library = [], random.random() < 0.5

    def build(depth):
        if made and random.random() < 0.2:
            return random.choice(made)
        if depth == 0 or random.random() < 0.1:
            if random.random() < 0.6:
                name = random.choice(names)
                return Written(name, name, lambda at: at[name])
            return _number(random.choice(EXTREMES[format] if random.random() < 0.08 else NUMBERS))
        made.append(operation(build(depth - 1), lambda: build(depth - 1)))
        return made[-1]

    def operation(a, other):
        kind = random.choice(
            [*"++--***//", "sqrt", "exact", "extreme", "power", "where", "table", *["call"] * 4 * with_library]
        )
        if kind in "+-*/":
            function = {"+": Fraction.__add__, "-": Fraction.__sub__, "*": Fraction.__mul__, "/": Fraction.__truediv__}
            return _apply(f"({{}} {kind} {{}})", f"({{}} {kind} {{}})", function[kind], a, other())
        if kind == "sqrt":
            return _apply("sqrt({})", "sqrt@({})", _approximate(mp.sqrt), a)
        if kind == "exact":
            choices = [
                ("abs", "fabs@", abs),
                ("floor", "floor@", Fraction.__floor__),
                ("ceil", "ceil@", Fraction.__ceil__),
            ]
            name, c, function = random.choice(
                [*choices, ("neg", "-", Fraction.__neg__), ("sign", "sign_@", lambda u: (u > 0) - (u < 0))]
            )
            return _apply(name + "({})", f"({c}({{}}))", function, a)
        if kind == "extreme":
            function = random.choice([min, max])
            return _apply(function.__name__ + "({}, {})", f"f{function.__name__}@({{}}, {{}})", function, a, other())
        if kind == "power":
            power = random.choice([2, 2, 3, -2])
            product = " * ".join(["{0}"] * abs(power))
            return _apply(
                f"(({{}})^({power}))", f"({product})" if power > 0 else f"(1 / ({product}))", lambda u: u**power, a
            )
        if kind == "where":
            b = other()
            branches = random.choice([(a, b), (b, a), (other(), other()), (operation(a, other), b)])
            return _where(random.choice(list(RELATIONS)), a, b, *branches)
        if kind == "table":
            return _table(random, a)
        name = random.choice([*FUNCTIONS, "pow", "atan2"])
        if name == "pow":
            power = _number(random.choice(["1.3", "0.5", "2.5"]))
            return _apply("(({})^{})", "pow@({}, {})", _approximate(mp.power), a, power, library=True)
        if name == "atan2":
            angle = _approximate(lambda u, v: mp.atan2(u, v) if u or v else None)
            return _apply("atan2({}, {})", "atan2@({}, {})", angle, a, other(), library=True)
        return _apply(name + "({})", name + "@({})", _approximate(getattr(mp, name)), a, library=True)

    return operation(build(depth - 1), lambda: build(depth - 1))

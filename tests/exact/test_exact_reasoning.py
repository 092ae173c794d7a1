"""Signs of constants, algebraic rewrites, limits, isolated roots and decimal text, against the oracle."""

import random
from contextlib import suppress
from fractions import Fraction
from itertools import product
from math import isqrt

import pytest
from flint import ctx

from envelope_cli.errors import InputError
from envelope_cli.exact import constants
from envelope_cli.exact.balls import ball
from envelope_cli.exact.digits import exact_text, outward, short_between
from envelope_cli.exact.limits import INFINITE, Approach
from envelope_cli.exact.region import Region, Span
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import one_sided_limits
from envelope_cli.expr.graph import ONE, ZERO, const, floor, make, replace, select, substitute, var, walk
from envelope_cli.expr.rational_form import REWRITINGS, TooLarge, factored, vanishes
from envelope_cli.expr.term import ANY, Fact
from tests.support.enclosures import ball_encloses, real, term
from tests.support.mp_oracle import Beyond, minus, mp, value
from tests.support.random_problems.wild import formula

PLACES = ("0", "1", "(-1)", "0.5", "(-1.5)", "2", "pi/2", "sqrt(2)")
# Each rewrite has a side condition that one of these would break.
DELICATE = (
    *("(sqrt(1/x + 1) + 1)**2", "x**(-1/13) + 1", "sqrt(-2*x)"),
    *(f"{name}(x + {k}*pi/12)" for name, k in product(("sin", "cos"), (-7, -2, 1, 3, 4, 6, 13, 20))),
    *("sin(2*x - y)", "cos(-3*x) - cos(x)", "tan(x)*cos(x)", "asin(-x/2) + acos(x/2)", "erf(-x) + atan(-y)"),
    *(
        "sqrt(x**2)",
        "sqrt(12*x**4)*y",
        "(x**2)**1.5",
        "(x**2)**(1/3)",
        "sqrt(x*y)",
        "sqrt(x**3)",
        "cbrt(x)**4 + cbrt(-8)",
    ),
    *(
        "log(x**2)",
        "log(-x**3)",
        "log(x*y)",
        "log(6*sqrt(x)*exp(y))",
        "log(-2*x)",
        "exp(2*log(x) - y/3)",
        "12**(x + 0.5)",
    ),
    *("abs(-2*x + y)", "abs(x)**3 - x**3", "cos(x)**3 + sin(x)**2", "tanh(x)*cosh(x)", "softplus(x) - sigmoid(-x)"),
    *(
        "1 - sin(x)*cos(y)",
        "1 - sin(x)**2",
        "1 + tanh(x)*cos(y)",
        "1 - 2*sigmoid(x)",
        "1 - 1/cos(x)",
        "acos(x) + acosh(y)",
    ),
    *("floor(x**2) - 2", "floor(-x**2)", "max(x**2, 2) - 2", "sqrt(2 - x**2)", "1/(x**2 - 2)", "x**y", "(x**2 - 2)**y"),
)


def test_signs_and_rewrites_agree_with_the_oracle():
    rng, decided = random.Random(0), 0
    for text in (*DELICATE, *(formula(rng, "xy", rng.choice([2, 3])) for _ in range(120))):
        with suppress(InputError, Beyond):
            read = term(text)
            forms = [rewrite(read.value) for rewrite in REWRITINGS.values()]
            with suppress(TooLarge):
                forms += [factored(read.value, name) for name in REWRITINGS]
            for x in PLACES if text in DELICATE else rng.sample(PLACES, 3):
                places = {"x": x, "y": rng.choice(PLACES)}
                wanted = value(text, {name: value(place) for name, place in places.items()})
                point = {name: term(place).value for name, place in places.items()}
                decided += agrees(read, forms, point, wanted, (text, places))
    assert decided > 600


def agrees(read, forms, point, wanted, where):
    """Asserts it, and returns whether the kernel could tell."""
    try:
        assert constants.satisfies(read.conditions, point) == (wanted is not None), where
        if wanted is not None:
            assert constants.sign(read.value, point) == mp.sign(wanted), where
            assert mp.sign(wanted) in structure.evident_signs(read.value), where
            assert not wanted or not vanishes(read.value), where
            for form in forms:
                found = constants.enclosure(constants.value_at(form, point))
                assert ball_encloses(found, wanted, (1 + abs(wanted)) * 1e-50), where
    except constants.Undefined:
        raise AssertionError(where) from None
    except constants.Unknown:
        return False
    return True


@pytest.mark.parametrize(
    "text", ["sqrt(-x)", "1/(x - 1)", "log(x - 1)", "(x - 1)**(-x)", "(x - 1)**(x - 1)", "(-x)**x"]
)
def test_a_value_that_does_not_exist_is_undefined(text):
    with pytest.raises(constants.Undefined):
        constants.value_at(term(text).value, {"x": term("sin(1)**2 + cos(1)**2").value})


def test_a_chain_of_choices_takes_the_right_branch_at_and_beside_each_threshold():
    rng, chain, links = random.Random(0), 1 / var("x"), []
    for number in range(0, 60, 2):
        slope, place = Fraction(rng.choice([-7, -1, 2, 5]), rng.randint(1, 9)), Fraction(number // 2 + 1, 7)
        branches = [chain, const(number), const(number + 1)][:: 1 if slope > 0 else -1]
        chain = select((var("x") - place) * slope, *branches)
        links.insert(0, (place, number))
    for x in (Fraction(k, 14) for k in range(-2, 64) if k):
        wanted = next((number + (x > place) for place, number in links if x >= place), 1 / x)
        assert constants.value_at(chain, {"x": const(x)}) is const(wanted)
    with pytest.raises(constants.Undefined):
        constants.value_at(chain, {"x": ZERO})


@pytest.mark.parametrize("zero", ["sqrt(2)*sqrt(3) - sqrt(6)", "4*atan(1) - pi", "sin(1)**2 + cos(1)**2 - 1"])
@pytest.mark.parametrize("digits", [20, 60, 200, 1000])
def test_a_tiny_difference_is_no_tie(zero, digits):
    node, tiny = term(zero).value, const(Fraction(1, 10**digits))
    assert [constants.sign(node + side * tiny) for side in (-1, 0, 1)] == [-1, 0, 1]
    assert constants.simplified(node + 1 + tiny) is not ONE
    assert [constants.sign(floor(node + side * tiny)) for side in (-1, 0, 1)] == [-1, 0, 0]


def root(equation, low, high):
    return make("zero", (), ((term(equation).value,), ("x",), ((Fraction(low), Fraction(high)),), 0))


@pytest.mark.parametrize(
    ("equation", "low", "high"),
    [
        ("x**2 - 2", "1.42", "1.5"),
        ("x**2 - 2", "1.3", "1.41"),
        ("x**2 - 2", "-2", "2"),
        ("x**3 - x", "-1.5", "1.5"),
        ("x**2 + 1", "0.5", "1"),
        ("x + floor(x) - 1.5", "0.9", "1.6"),
        ("x + 1e-9*log(x - 1) - 1e-9*log(2*x - 2)", "-1", "1"),
        ("x + 0.25 + 1e-9*log(x) - 1e-9*log(2*x)", "-1", "2"),
        ("x - 1 + 1e-9*log(-1)", "0", "2"),
    ],
)
def test_a_root_that_is_missing_or_not_alone_has_no_value(equation, low, high):
    with pytest.raises(constants.Unknown):
        constants.value_at(root(equation, low, high), {})


def test_roots_are_enclosed_and_told_apart():
    node, near = root("cos(x) - x", "0.7", "0.8"), root("cos(x) - x - 1e-200", "0.7", "0.8")
    with ctx.workprec(300):
        assert ball_encloses(ball(node), mp.findroot(lambda x: mp.cos(x) - x, 0.7))
    assert constants.sign(term("cos(x) - x").value, {"x": node}) == 0
    assert constants.compare(node, root("x - cos(x)", "0.73", "0.74")) == 0
    assert constants.compare(node, near) == 1
    assert constants.simplified(root("x**3 - 2*x", "1.41", "1.42")) is not ZERO
    for own, other in ((0, 1), (1, 0)):
        middle, reach = Fraction(isqrt(2 * 10**600 + own * 10**400), 10**300), Fraction(1, 10**205)
        twin = root("(x**2 - 2)*(x**2 - 2 - 1e-200)", middle - reach, middle + reach)
        assert constants.sign(term(f"x**2 - 2 - {other}e-200").value, {"x": twin}) == own - other
    assert constants.compare(root("x - 1 - 1e-200*x**2", "0.9", "1.1"), ONE) == 1
    assert constants.sign(term("x**2 - 2").value, {"x": root("(x**2 - 2)*(x - 5)", "1.41", "1.42")}) == 0
    assert constants.sign(term("x**2 - 2").value, {"x": root("x**2 - 2 - 1e-200", "1.41", "1.42")}) == 1


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        *(
            ("sin(x)/x", "1"),
            ("(3 + x)*sin(2*x)/x", "6"),
            ("x*log(x)", "0"),
            ("sin(-x)/sqrt(1 - cos(x))", "-sqrt(2)"),
            ("x**x", "1"),
            ("1/x - 1/sin(x)", "0"),
        ),
        *(("1/x - 1/(x + x**2)", "1"), ("x*sin(1/x)", "0"), ("atan(-1/x)", "-pi/2"), ("tanh(1/x)", "1")),
        *(("erf(log(x))", "-1"), ("exp(-1/x)", "0"), ("sigmoid(1/x) + 2", "3"), ("1/log(x)", "0")),
        *(("log(x)", INFINITE), ("sin(x)/x**2", INFINITE), ("cosh(-1/x)", INFINITE), ("exp(1/x) + 1", INFINITE)),
        *(("sin(1/x)", None), ("sin(1/x)*cos(x)", None), ("sin(1/x)/x", None), ("x/sin(1/x)", None)),
    ],
)
def test_limits_from_the_right_of_0(text, wanted):
    approach = Approach("x", ZERO, lambda node: constants.sign(node, {"x": const(Fraction(1, 1000))}))
    if wanted is None:
        with pytest.raises(constants.Unknown):
            approach.limit(term(text).value)
    elif wanted == INFINITE:
        assert approach.limit(term(text).value) == INFINITE
    else:
        assert constants.compare(approach.limit(term(text).value), term(wanted).value) == 0


def test_cutting_a_region_keeps_exactly_the_points_that_meet_the_facts():
    rng, x, y = random.Random(0), var("x"), var("y")
    grid = [Fraction(k, 2) for k in range(-1, 6)]
    for _ in range(150):
        cuts = [
            (rng.choice([(1, 0), (-2, 0), (0, 1), (1, -1)]), rng.randint(-2, 2), frozenset(rng.sample(sorted(ANY), k)))
            for k in rng.choices([1, 2, 2, 2], k=rng.randint(1, 3))
        ]
        box = Region(tuple(Span(name, ZERO, const(2)) for name in "xy"))
        region = box.given(*(Fact(a * x + b * y + c, signs) for (a, b), c, signs in cuts))
        for p, q in product(grid, repeat=2):
            meets = all(mp.sign(real(a * p + b * q + c)) in signs for (a, b), c, signs in cuts)
            assert region.contains({"x": const(p), "y": const(q)}) == (meets and 0 <= p <= 2 and 0 <= q <= 2), cuts


def test_looking_up_every_span_takes_one_pass():
    passes = []

    class Counted(tuple):
        def __iter__(self):
            passes.append(1)
            return super().__iter__()

    spans = tuple(Span(f"x{k}", ZERO, const(k)) for k in range(50))
    region = Region(Counted(spans))
    assert all(region.span(each.name) is each for each in spans) and len(passes) == 1
    assert region == Region(spans) and region.within("x9", ONE, ONE).span("x9") == Span("x9", ONE, ONE)


@pytest.mark.parametrize("text", ["1/3", "-2/3", "pi*1e30", "-exp(-700)", "sqrt(2) + 1e6", "0.1", "1 + 1/(3*10**20)"])
def test_decimal_text_is_rounded_outward(text):
    node, width = term(text).value, Fraction(1, 10**15)
    low, high = map(Fraction, outward(node, width))
    assert minus(real(low), value(text)) <= 0 <= minus(real(high), value(text)) and high - low <= width
    assert (exact_text(node) is not None) == (text == "0.1")
    assert low <= short_between(low, high) <= high


@pytest.mark.parametrize(("place", "is_defined"), [("-1", True), ("0.5", False), ("2", True)])
def test_a_branch_needs_a_value_only_where_it_is_taken(place, is_defined):
    conditions = term("where(x > 0, log(x - 1), 0)").conditions
    assert constants.satisfies(conditions, {"x": term(place).value}) == is_defined


def for_each_choice(expr):
    choice = next((node for node in walk(expr) if node.op == "either"), None)
    if choice is None:
        return {expr}
    return set().union(*(for_each_choice(replace(expr, {choice: each})) for each in choice.args))


@pytest.mark.parametrize(
    ("text", "left", "right"),
    [("where(sign(x) > 0.5, 7, 3)", 3, 7), ("(x**3 > 0) + 2*(x**3 == 0)", 0, 1), ("sign(x) + (x >= 0)", -1, 2)],
)
def test_some_choice_gives_each_one_sided_limit(text, left, right):
    limits = for_each_choice(one_sided_limits(term(text).value, "x"))
    assert {const(left), const(right)} <= {substitute(each, {"x": ZERO}) for each in limits}

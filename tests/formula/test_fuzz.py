"""Seeded random input. Set ENVCERT_FUZZ to a factor for a longer run."""

import os
import random
import re
from fractions import Fraction
from xml.etree import ElementTree

import pytest

from envelope_cli.errors import InputError
from envelope_cli.formula import limits
from tests.spec.test_reading import EVERYTHING
from tests.support.reading import ONE_INPUT, envelope, model, value

FACTOR = int(os.environ.get("ENVCERT_FUZZ", "1"))
SUM, PRODUCT, SIGNED, POWER, ATOM = range(5)


def random_formula(rng, depth):
    """Text with the fewest parentheses, how tightly it binds, and its meaning, which raises where it is undefined."""

    def part(binding):
        text, own, meaning = random_formula(rng, depth - 1)
        return (text if own >= binding and rng.random() < 0.9 else f"({text})"), meaning

    if not depth or rng.random() < 0.1:
        text = rng.choice(["x", "y", "x", "0", "1", "2", "0.5"])
        return text, ATOM, lambda point: point[text] if text in point else Fraction(text)
    form, binding, needs, apply = rng.choice(
        [
            ("{} + {}", SUM, (SUM, PRODUCT), lambda a, b: a() + b()),
            ("{} - {}", SUM, (SUM, PRODUCT), lambda a, b: a() - b()),
            ("{}*{}", PRODUCT, (PRODUCT, SIGNED), lambda a, b: a() * b()),
            ("{}/{}", PRODUCT, (PRODUCT, SIGNED), lambda a, b: a() / b()),
            ("-{}", SIGNED, (SIGNED,), lambda a: -a()),
            ("{}^2", POWER, (ATOM,), lambda a: a() ** 2),
            ("{}**-1", POWER, (ATOM,), lambda a: 1 / a()),
            ("{}^0", POWER, (ATOM,), lambda a: a() ** 0),
            ("abs({})", ATOM, (SUM,), lambda a: abs(a())),
            ("ceil({})", ATOM, (SUM,), lambda a: Fraction(a().__ceil__())),
            ("min({}, {})", ATOM, (SUM, SUM), lambda a, b: min(a(), b())),
            ("({} >= {})", ATOM, (SUM, SUM), lambda a, b: Fraction(a() >= b())),
            ("where({} < {}, {}, {})", ATOM, (SUM,) * 4, lambda a, b, c, d: c() if a() < b() else d()),
            ("where({}, {}, {})", ATOM, (SUM,) * 3, lambda a, b, c: b() if a() else c()),
        ]
    )
    texts, meanings = zip(*map(part, needs), strict=True)
    return form.format(*texts), binding, lambda point: apply(*(lambda each=each: each(point) for each in meanings))


def test_random_formulas_have_the_value_and_domain_that_they_were_built_with():
    rng, undefined = random.Random(1), 0
    for _ in range(500 * FACTOR):
        text, _, meaning = random_formula(rng, 4)
        term = model(text).term
        for _ in range(4):
            point = {name: Fraction(rng.randint(-4, 4), 2) for name in "xy"}
            try:
                expected = meaning(point)
            except ZeroDivisionError:
                expected, undefined = None, undefined + 1
            assert value(term, **point) == expected, (text, point)
    assert undefined > 100


LENGTHS = {"m": 1, "km": 1000, "ft": Fraction("0.3048"), "mm": Fraction(1, 1000)}


def test_the_choice_of_units_does_not_change_a_quantity():
    rng = random.Random(2)
    for _ in range(150 * FACTOR):
        text, _, _ = random_formula(rng, 3)
        x, y, out, literal = (rng.choice(list(LENGTHS)) for _ in range(4))
        ratios = text.replace("x", f"(x/1 [{literal}])").replace("y", "((y - x)/1 [m])")
        found = value(model(f"({ratios}) * 1 [m]", {"x": x, "y": y}, out).term, x=2, y=3)
        plain = value(
            model(text).term, x=Fraction(2 * LENGTHS[x]) / LENGTHS[literal], y=3 * LENGTHS[y] - 2 * LENGTHS[x]
        )
        assert found == (None if plain is None else plain / LENGTHS[out]), (ratios, x, y, out)


PIECES = [
    *"()[]{},:-+*/^=<>#&!|'\"%.\\?@ \t\n0é²",
    *(
        "\n  ",
        "- ",
        ": ",
        "1e9999",
        "1e-400",
        "0.000",
        "pi",
        "e",
        "d(",
        "vs",
        "v",
        "x",
        "X0",
        "where(",
        "log(",
        "&a ",
        "*a",
    ),
    *("[degC]", "[K]", "[Hz]", "[rpm]", "[m^0.5]", "[%]", "[dB]", "v_ld", "degF", "null", "[]", "{}", "\x1b", "\u2028"),
]


def damaged(rng, text):
    words = re.findall(r"\w+|.|\n", text)
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(words))
        words[place : place + rng.randint(0, 2)] = [rng.choice([*PIECES, *words]) if rng.random() < 0.8 else ""]
    return "".join(words)


def is_read(read, text):
    """Whether the text is read. If it is not, the refusal must be one short, placed line."""
    try:
        read(text)
    except InputError as error:
        assert error.file and 1 <= error.line <= text.count("\n") + 1, (text, str(error))
        assert len(str(error)) < 700 and str(error).isprintable(), (text, str(error))
        return False
    return True


def test_damaged_models_are_read_or_refused():
    rng = random.Random(3)
    samples = [
        "c = 2.5 [km/h]\ng(u) = u/(1 + abs(u))\nf = where(x > c, x*g(x/c)^1.5, -c)\n  + 1e-3 [m/s]*exp(y/300 [K])",
        "atan2(y, x) - sqrt(max(x, y, 2^-x))*floor(log10(e^y)) + (x < 1)",
        "add(div(X0, -0.250), mul(log(X1), inv(sqrt(X0))))",
    ]

    def read(text):
        found = model(text, {"x": "m/s", "y": "degC"}, "kt", rng.choice([None, None, "gplearn", "pysr"]))
        assert len([ElementTree.fromstring(markup) for markup in found.mathml]) == len(found.lines)

    outcomes = [is_read(read, damaged(rng, rng.choice(samples))) for _ in range(2500 * FACTOR)]
    assert 20 < sum(outcomes) < len(outcomes)


def test_damaged_specs_are_read_or_refused():
    rng = random.Random(4)
    outcomes = [is_read(lambda text: envelope(text, "0.01*v"), damaged(rng, EVERYTHING)) for _ in range(400 * FACTOR)]
    assert 10 < sum(outcomes) < len(outcomes)


TERMS = [f"({index}.5 / (x + {index}))" for index in range(1, 5001)]


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        pytest.param(" + ".join(TERMS), None, id="flat"),
        pytest.param("(" * 5000 + "0" + "".join(f" + {term})" for term in TERMS), "operon", id="grouped-left"),
        pytest.param("".join(f"({term} + " for term in TERMS) + "0" + ")" * 5000, None, id="grouped-right"),
        pytest.param("add(" * 5000 + "0" + "".join(f", {term})" for term in TERMS), "gplearn", id="prefix"),
    ],
)
def test_a_sum_of_5000_terms_is_one_flat_sum(text, dialect):
    term = model(text, dialect=dialect).term
    assert len(term.value.args) == len(term.conditions) == 5000


def test_each_of_300_pieces_keeps_its_own_guards():
    term = model("".join(f"where(x < {n}, 1/(x - {n}), " for n in range(300)) + "x" + ")" * 300).term
    assert [len(each.guards) for each in term.conditions] == list(range(1, 301))


@pytest.mark.parametrize(
    "text",
    [
        "1e10001",
        "1e-" + "9" * 5000,
        "0." + "1" * 1001,
        "10^10^10",
        "pi^pi^pi^pi",
        "exp(exp(100))",
        "exp(20000)*exp(20000)",
        "1e9999*1e9999*x",
        "(x^1001)^1000",
        "1e9999*1e-9999 + " * 1001 + "x",
        "a0 = 1.000000001\n" + "".join(f"a{n + 1} = a{n}*a{n}\n" for n in range(60)),
        "g0(u) = sin(u)\n" + "".join(f"g{n + 1}(u) = g{n}(u) + g{n}(u + 1)\n" for n in range(60)) + "g60(x)",
        "-" * (limits.MAX_NESTING + 1) + "x",
        "x" + " " * limits.MAX_MODEL_BYTES,
    ],
    ids=lambda text: text[:20],
)
def test_a_model_past_a_limit_is_refused(text, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 50_000)
    with pytest.raises(InputError, match=r"model\.txt:\d+: .*limit"):
        model(text)


@pytest.mark.parametrize(
    "text",
    [
        "name: " + "[" * 5000,
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "define:\n  a0: sin(x)\n" + "".join(f"  a{n + 1}: a{n}(a{n})\n" for n in range(60)),
        "clauses:\n- holds: d(f" + ", x" * 21 + ") > 0",
        "#" * (1 << 20),
    ],
    ids=lambda text: text[:12],
)
def test_a_spec_past_a_limit_is_refused(text, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 50_000)
    with pytest.raises(InputError, match=r"spec\.yaml:\d+: .*limit"):
        envelope(ONE_INPUT + text)

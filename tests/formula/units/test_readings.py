"""Text with two readings is refused, its hints keep the meaning, and rewriting a clause never changes its verdict."""

import math
import random
import re

import pytest

from envelope_cli.errors import InputError
from tests.support.reading import envelope, model, value

ROUNDS = 40
INPUTS = {
    "v": ("km/h", 90), "u": ("m/s", 20), "T": ("degC", 30), "S": ("degC", 22), "F": ("degF", 77), "k": ("K", 290),
    "a": ("deg", 30), "b": ("rad", 1), "eta": ("%", 80), "x": ("1", 2), "n": ("rpm", 600), "r": ("m", 3),
    "t": ("s", 4), "P": ("W", 50),
}  # fmt: skip


def margin(text):
    """How far the right side is above the left at the values of INPUTS."""
    inputs = ", ".join(f"{name}: {{range: [0, 999], unit: '{unit}'}}" for name, (unit, _) in INPUTS.items())
    bound = envelope(f"envcert: 1\ninputs: {{{inputs}}}\nclauses:\n- holds: '{text}'")
    (link,) = bound.clauses[0].kind.comparisons
    point = {name: number for name, (_, number) in INPUTS.items()}
    return float(value(link.right, **point)) - float(value(link.left, **point))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x*(1 - 5 [%]) < 2", 0.1),
        ("x < 1 - 5 [%]", -1.05),
        ("P*5 [%] < 3", 0.5),
        ("abs(x - 1) < 5 [%]", -0.95),
        ("abs(eta) < 90", 10),
        ("eta/100 < 0.9", 0.1),
        ("eta*(1 - 5 [%]) < 77", 1),
        ("sind(a) < sin(a) + sind(15*x)", 0.5),
        ("sin(radians(a)) < 1", 0.5),
        ("a < atand(x/2)", 15),
        ("a < degrees(atan2(x, x))", 15),
        ("a < 1*180/pi", 180 / math.pi - 30),
        ("x < 2*pi*a", math.pi**2 / 3 - 2),
        ("0.5*(T - 20) < 6", 1),
        ("abs(T - 20) < 11 [K]", 1),
        ("min(T - S, 5 [degC]) < 6", 1),
        ("(T - S)/T < 1", 1 - 8 / 303.15),
        ("(v - u)/v < 1", 0.8),
        ("u < n*r", 60 * math.pi - 20),
        ("abs(eta - 79 [%]) < 0.01*eta", -0.2),
        ("x < sind(30) + sind(rad2deg(45))", math.sin(45) - 1.5),
    ],
)
def test_text_with_one_reading_has_it(text, expected):
    assert margin(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "eta > 90 - 5 [%]",
            "eta > 75 - 0.05 [1]",
            "100 - eta < 5",
            "eta*P > 50",
            "eta*eta > 0.5",
            "P*eta/100 > 5 [W]",
            "100*x < 5 [%]",
        ),
        *("v > 40 [kt] + 3", "v > 2*(40 [kt] + 3)", "v > u + 3", "max(v, 40 [kt] + 3) > u", "v/3.6 > u", "v > 3.6*u"),
        *("(T + 5)/T < 1", "(T - 5)*x < T*x", "T^2 < 900", "T*r > 0", "T/10 [degC] < 3", "T - 300 [K] < 5 [degC]"),
        "-k < -6 - S",
        "-T < -20 [degC] - S",
        *("T + 273.15 [K] < k", "k + 5 [degC] < 300 [K]", "T - S - 2 [degC] < 0 [K]", "max(T - 20, 5 [K]) < k"),
        *(f"sin({angle}) < 1" for angle in ("0.01745*a", "a/57.3", "a/57", "2*pi*a/360", "(a + 5)*pi/180", "pi*a/15")),
        *("sin(a + pi/2) < 1", "sind(a*pi/180) < 1", "sind(b) < 1", "sind(atan(x)) < 1", "degrees(a) < 1"),
        *("a < atan(x)*180/pi", "a < 57.3*b", "a < atand(x)*180/pi", "x < 0.1*a", "a < atan(x) + 5", "a/b < 1"),
        *("n < 5 [s^-1]", "n < 5 [1/h]", "n < 1/t", "n < u/r", "n/(50 [1/s]) < 1", "u < 2*pi*n*r", "u < n*r*0.1047"),
        *("eta/100 < 90 [%]", "90 [%] > 0.01*eta", "x < cos(30)", "pi*n*r < 5 [m/s]"),
        *(
            "5 [N]*r*n*2*pi/60 < 3 [kW]",
            "5 [N]*r*n/9.549 < 3 [kW]",
            "5 [kN]*v/3.6 < P",
            "1 [kg/m^3]*v^2/1000 < 1 [kPa]",
        ),
    ],
)
def test_text_with_two_readings_is_refused(text):
    with pytest.raises(InputError, match=r"spec\.yaml:4: in "):
        margin(text)


@pytest.mark.parametrize(
    ("text", "margins"),
    [
        ("{1} - eta < 0", [-20, 79]),
        ("v < 50 [kt] + {3}", [5.6, 8.156]),
        ("v - u < {20}", [2, 15]),
        ("v/u < {2}", [0.75, -2.5]),
        ("eta*P < {50}", [10, -3950]),
        ("T - 20 [degC] < {10 [degC]}*2", [10, 556.3]),
    ],
)
def test_each_spelling_that_a_hint_offers_is_accepted_and_has_its_reading(text, margins):
    doubtful = re.search("{(.*)}", text)
    with pytest.raises(InputError) as refusal:
        margin(text.replace(doubtful[0], doubtful[1]))
    offered = re.findall(r"[\d.]+ \[.*?\]", refusal.value.message.rpartition("; ")[2])
    assert [margin(text.replace(doubtful[0], each)) for each in offered] == pytest.approx(margins)


@pytest.mark.parametrize(
    ("text", "hint", "followed", "expected"),
    [
        ("sin(a*pi/180) < 1", "remove the factor pi/180", "sin(a) < 1", 0.5),
        ("sin(0.1*a) < 1", "with [1]", "sin(0.1 [1]*a) < 1", 1 - math.sin(math.pi / 60)),
        ("x < 0.1*a", "[1/deg]", "x < 0.1 [1/deg]*a", 1),
        ("v/3.6 < u", "remove the factor", "v < u", -18),
        ("a < pi/4", "multiply it by 1 [rad]", "a < pi/4 * 1 [rad]", 15),
        ("n < 20 [1/s]", "by 1 [turn]", "n < 20 [1/s] * 1 [turn]", 600),
        ("n < u/r", "or 1 [rad]", "n < u/r * 1 [rad]", 200 / math.pi - 600),
        ("(T + S)/2 < 30", "(T - 0 [degC]); only", "((T - 0 [degC]) + (S - 0 [degC]))/2 < 30", 4),
        ("T^2 < 1000", "subtract", "(T - 0 [degC])^2 < 1000", 100),
        ("abs(T) < 40", "subtract 0 [degC]", "abs(T - 0 [degC]) < 40", 10),
        ("(T + 5)/T < 2", "delta_degC", "(T + 5 [delta_degC])/T < 2", 1 - 5 / 303.15),
        ("T + 273.15 [K] < k", "remove the term", "T < k", -13.15),
        ("floor(a) < 31", "x / 1 [deg]", "floor(a / 1 [deg]) < 31", 1),
    ],
)
def test_a_hint_that_is_followed_keeps_the_meaning(text, hint, followed, expected):
    with pytest.raises(InputError, match=re.escape(hint)):
        margin(text)
    assert margin(followed) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "x_unit", "unit", "hint", "followed", "expected"),
    [
        ("sin(2*x)", "deg", "", "write sind for sin", "sind(2*x)", math.sqrt(3) / 2),
        ("sin(2*x)", "deg", "", "sind(rad2deg(...))", "sind(rad2deg(2*x))", math.sin(60)),
        ("cos(abs(x - 90)/2)", "deg", "", "write cosd", "cosd(abs(x - 90)/2)", math.sqrt(3) / 2),
        ("sin(x/10)", "deg", "", "write sind", "sind(x/10)", math.sin(math.pi / 60)),
        ("cos(0.85*x - 2.5)", "deg", "", "write cosd", "cosd(0.85*x - 2.5)", math.cos(math.radians(23))),
        ("sin(x*180/pi)", "deg", "", "with no conversion", "sind(x)", 0.5),
        ("tilt = 60\nx*cos(tilt)", "N", "N", "cosd(60)", "x*cosd(60)", 15),
        ("x*cos(60)", "N", "N", "cosd(60)", "x*cos(60 [deg])", 15),
        ("sind(x)", "rad", "", "write sin for sind", "sin(x)", math.sin(30)),
        ("sind(x*pi/180)", "deg", "", "remove the factor", "sind(x)", 0.5),
        ("atan(x/30)", "1", "deg", "atand", "atand(x/30)", 45),
        ("90 - atan2(x, 30)", "1", "deg", "atan2d", "90 - atan2d(x, 30)", 45),
        ("5*(1 - x)", "%", "", "(x/100)", "5*(1 - (x/100))", 3.5),
        ("1 [m]*(100 - x)", "%", "m", "100 [%]", "1 [m]*(100 [%] - x)", 0.7),
        ("1 [m]*cos(x + 30)", "deg", "m", "30 [deg]", "1 [m]*cos(x + 30 [deg])", 0.5),
        ("atan(x/30 [m])*180/pi", "m", "deg", "remove the factor", "atan(x/30 [m])", 45),
        ("x - 273.15 [K]", "K", "degC", "automatically", "x + 0 [K]", -243.15),
    ],
)
def test_a_models_hint_that_is_followed_keeps_the_meaning(text, x_unit, unit, hint, followed, expected):
    with pytest.raises(InputError, match=rf"model\.txt:{len(text.splitlines())}: .*{re.escape(hint)}"):
        model(text, {"x": x_unit}, unit)
    assert value(model(followed, {"x": x_unit}, unit).term, x=30) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "dialect", "expected"),
    [
        ("sin(0.37*x)", None, math.sin(11.1)),
        ("sin(X1)", "operon", math.sin(30)),
        ("12.3*atan(x)", None, 12.3 * math.atan(30)),
        ("sin(x*pi/180)", None, 0.5),
        ("atan(tan(radians(x)))*180/pi", None, 30),
    ],
)
def test_a_model_fitted_to_degrees_or_converted_by_hand_takes_plain_numbers(text, dialect, expected):
    assert value(model(text, {"x": "deg"}, "deg", dialect).term, x=30) == pytest.approx(expected)


@pytest.mark.parametrize("text", ["sin(a*(1 + 0.1*x))", "cos(a*exp(-x))"])
def test_a_gain_on_an_angle_converts_nothing(text):
    with pytest.raises(InputError, match="a is in deg"):
        model(text, {"a": "deg", "x": ""})


# In each family: inputs, and constants, each with spellings of one value in several units.
FAMILIES = [
    (["v", "u", "2*v"], [["36 [km/h]", "10 [m/s]"], ["50 [kt]", "92.6 [km/h]"], ["7"], ["41"]]),
    (["eta", "x"], [["5 [%]", "0.05 [1]", "50000 [ppm]"], ["70 [%]", "0.7 [1]"], ["1"], ["75"]]),
    (["a", "b", "x"], [["45 [deg]", "0.125 [turn]", "2700 [arcmin]"], ["0.2 [rad]", "200 [mrad]"], ["1"], ["25"]]),
    (["T", "S", "F", "k"], [["20 [degC]", "68 [degF]"], ["5 [K]", "9 [degR]"], ["5 [delta_degC]", "9 [delta_degF]"],
                            ["300 [K]", "540 [degR]"], ["6"], ["27"]]),
]  # fmt: skip


def grouped(terms, rng):
    """The sum of signed terms, in random parentheses."""
    if len(terms) <= 1:
        return "0" if not terms else terms[0][1] if terms[0][0] > 0 else f"(-({terms[0][1]}))"
    cut = rng.randrange(1, len(terms))
    sign = terms[cut][0]
    return f"({grouped(terms[:cut], rng)} {'+-'[sign < 0]} {grouped([(s * sign, t) for s, t in terms[cut:]], rng)})"


def rewritten(terms, rng):
    """The claim that the sum is negative, with its terms shuffled, moved across, regrouped and in other units."""
    sides = [[], []]
    for sign, spellings in rng.sample(terms, len(terms)):
        side = rng.random() < (0.3 if sign > 0 else 0.7)
        sides[side].append((-sign if side else sign, rng.choice(spellings)))
    return " < ".join(grouped(sorted(side, key=lambda term: -term[0]), rng) for side in sides)


@pytest.mark.parametrize(("inputs", "constants"), FAMILIES)
def test_a_rewritten_clause_keeps_its_verdict_or_is_refused(inputs, constants):
    rng, compared = random.Random(1), 0
    for _ in range(ROUNDS):
        names = [[name] for name in rng.sample(inputs, rng.randint(1, 2))]
        terms = [(rng.choice((1, -1)), each) for each in names + rng.sample(constants, rng.randint(1, 2))]
        verdicts = {}
        for text in {rewritten(terms, rng) for _ in range(6)}:
            try:
                verdicts[text] = margin(text) > 1e-9
            except InputError:
                continue
        assert len(set(verdicts.values())) <= 1, verdicts
        compared += len(verdicts) > 1
    assert compared >= ROUNDS // 8


def test_a_pure_term_beside_a_ratio_of_speeds_converts_no_part_of_it():
    read = model("x/1 [m/s] + 0.001*(x > 0)", {"x": "km/h"})
    assert value(read.term, x=36) == pytest.approx(10.001)
    with pytest.raises(InputError, match="seem to do that again"):
        model("x/1 [m/s] + 3.6*(x > 0)", {"x": "km/h"})

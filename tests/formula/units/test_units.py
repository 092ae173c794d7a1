import math
from fractions import Fraction

import pytest

from envelope_cli.errors import InputError
from envelope_cli.expr.graph import ONE, PI, ZERO, const
from envelope_cli.formula.units.unit import conversion
from tests.support.reading import POLAR, clause, envelope, model, value


@pytest.mark.parametrize(
    ("source", "target", "scale", "offset"),
    [
        ("km/h", "m/s", const(Fraction(5, 18)), ZERO),
        ("furlong per fortnight", "furlong/week", const(Fraction(1, 2)), ZERO),
        ("m s^-2", "m/s/s", ONE, ZERO),
        ("kg·m²/s²", "N*m", ONE, ZERO),
        ("J/(kg*degC)", "kJ/kg/K", const(Fraction(1, 1000)), ZERO),
        ("(m/s)**2", "m^2/s^2", ONE, ZERO),
        ("km^(1/2)*mm^0.5", "m", ONE, ZERO),
        ("deg", "1", PI / 180, ZERO),
        ("rpm", "rad/s", PI / 30, ZERO),
        ("kHz", "1/s", const(1000), ZERO),
        ("%", "", const(Fraction(1, 100)), ZERO),
        ("°C", "degF", const(Fraction(9, 5)), const(32)),
        ("celsius", "K", ONE, const(Fraction("273.15"))),
    ],
)
def test_conversions_are_exact(source, target, scale, offset):
    assert conversion(source, target) == (scale, offset)


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ("rpm", "Hz", "ambiguous"),
        ("megahertz", "rad/s", "ambiguous"),
        ("1/min", "rpm", "ambiguous"),
        ("m", "s", "dimensions"),
        ("dB", "1", "dimensions"),
        ("degC", "delta_degC", "difference"),
        ("J/kg K", "1", "parentheses"),
        ("Kg", "1", "did you mean kg"),
        *((text, "1", "cannot read") for text in ("m/", "(m", "m)", "m^2^2", "2 m", "()", "*m", "9**9**9", "-")),
        ("m^9999", "1", "limit"),
        ("cm3", "1", r"power with \^"),
    ],
)
def test_doubtful_conversions_are_refused(source, target, cause):
    with pytest.raises(InputError, match=cause):
        conversion(source, target)


@pytest.mark.parametrize(
    ("text", "x_unit", "unit", "expected"),
    [
        ("x * 10 [s]", "km/h", "m", 100),
        ("x + 1 [m/s]", "km/h", "m/s", 11),
        ("2 [m]^2 * x", "1", "m^2", 144),
        ("1/2 [s] * x", "m", "m/s", 18),
        ("(x / 1 [m/s])^2", "km/h", "1", 100),
        ("2^(x / 5 [m/s])", "km/h", "1", 4),
        ("sqrt(x * 1 [mm])", "km", "m", 6),
        ("max(x - 20 [m/s], 0) + where(x > 5 [m/s], 1 [m/s], 0)", "km/h", "km/h", 3.6),
        ("1 [m] * cos(x + 24 [deg])", "deg", "m", 0.5),
        ("atan2(x, 36000 [m])", "km", "deg", 45),
        ("x * 1 [m]", "rpm", "m/s", 1.2 * math.pi),
        ("x * 1 [turn]", "Hz", "rpm", 2160),
        ("x * 2 [J/K]", "degC", "J", 618.3),
        ("x - -4 [degC]", "degC", "K", 40),
        ("x + 9 [delta_degF]", "degC", "degC", 41),
        ("15 [degC] - 0.5 [K/km] * x", "km", "degF", 26.6),
        ("288.15 [K] - 0.5 [degC/km] * x", "km", "degC", -3),
        ("(x - 0 [degC]) * 2 [ohm/degC]", "degC", "ohm", 72),
        ("exp(-309.15 [K]/x)", "degC", "1", 1 / math.e),
        ("max(x, 212 [degF])", "degC", "degC", 100),
    ],
)
def test_a_model_with_unit_literals_is_evaluated_as_quantities(text, x_unit, unit, expected):
    read = model(text, {"x": x_unit}, unit)
    assert read.homogeneity_fault is None
    assert value(read.term, x=36) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("x + 1 [m] + 2 [s]", "2 [s] is in s"),
        ("x + 1 [m] + 2", "2 is a pure number"),
        ("1 [m] * sin(x)", "sin(x)"),
        ("1 [m] * 2^x", "2^x"),
        ("1 [m] * floor(x)", "floor(x)"),
        ("where(x > 1, 1 [m], x)", "1 is a pure number"),
        ("x * 1 [s]", "but f is in m"),
    ],
)
def test_a_model_that_is_not_homogeneous_has_no_value(text, named):
    read = model(text, {"x": "m"}, "m")
    assert named in read.homogeneity_fault
    assert value(read.term, x=1) is None


@pytest.mark.parametrize(
    ("text", "x_unit", "unit", "cause"),
    [
        ("x + 1 [Hz]", "rpm", "rpm", "ambiguous"),
        ("x + 5 [degC]", "degC", "degC", "adds temperatures"),
        ("x - 5 [degC]", "degC", "degC", "difference"),
        ("0.004 [1/degC] * x", "degC", "1", "subtract 0"),
        ("abs(x) + 1 [K]", "degC", "K", "subtract 0"),
        ("floor(x) * 1 [m]", "deg", "m", "divide by the step"),
        ("x^1e-9999 * 1 [m]", "km", "m", "limit"),
        ("x * 1 [m]", "m", "", "declare the unit"),
        ("atand(x / 1 [m])", "m", "", "declare the unit"),
    ],
)
def test_a_model_whose_units_leave_its_meaning_open_is_refused(text, x_unit, unit, cause):
    with pytest.raises(InputError, match=rf"model\.txt:1: .*{cause}"):
        model(text, {"x": x_unit}, unit)


@pytest.mark.parametrize(
    ("text", "units", "named"),
    [
        ("0.5*x*y", ("km/h", "h", "km"), None),
        ("sqrt(x^2 + y^2)", ("m", "m", "m"), None),
        ("x*y", ("kg", "m/s^2", "N"), None),
        ("x*y", ("km/h", "s", "km"), "x*y"),
        ("2*(x + y)", ("m", "ft", "m"), "in x + y"),
        ("x*sin(0.37*y)", ("m", "deg", "m"), "in sin(0.37*y)"),
        ("x*sind(y)", ("m", "deg", "m"), None),
        ("x + 1", ("m", "m", "m"), "1 is a pure number"),
        ("2*x", ("degC", "m", "degC"), "2*x"),
    ],
)
def test_a_plain_model_takes_numbers_and_is_homogeneous_only_without_conversions(text, units, named):
    read = model(text, {"x": units[0], "y": units[1]}, units[2])
    assert read.term.value is model(text).term.value
    assert named in read.homogeneity_fault if named else read.homogeneity_fault is None


@pytest.mark.parametrize(
    ("text", "left", "right", "unit"),
    [
        ("vs < 2.5", 1, 2.5, "m/s"),
        ("9 [km/h] > vs", 2.5, 1, "m/s"),
        ("v > vs", 100, 3.6, "km/h"),
        ("v - 10 [km/h] > 25 [m/s]", 90, 90, "km/h"),
        ("v/vs > 25 [1]", 250 / 9, 25, ""),
        ("v/vs > 0", 100, 0, "(km/h)/(m/s)"),
        ("vs(25 [m/s]) < vs(180)", 0.9, 1.8, "m/s"),
        ("vs < where(v > 90, 2, 3)", 1, 2, "m/s"),
    ],
)
def test_both_sides_of_a_comparison_count_one_unit(text, left, right, unit):
    (link,) = clause(POLAR, f"holds: '{text}'", "0.01*v").kind.comparisons
    assert (value(link.left, v=100), value(link.right, v=100)) == pytest.approx((left, right))
    assert link.left.unit == link.right.unit == unit


@pytest.mark.parametrize(
    "body",
    [
        "holds: v/vs > 25",
        "holds: 2*v/vs - 25 > 0",
        "holds: d(vs, v) < 0.1",
        "holds: v - vs > 25",
        "jumps: {of: v/vs, at: [100], size: [1, 2]}",
    ],
)
def test_a_bare_number_with_two_readings_is_refused(body):
    with pytest.raises(InputError, match="bare number is ambiguous"):
        clause(POLAR, body, "0.01*v")


def test_a_named_ratio_lists_its_factor():
    bound = envelope(POLAR + "define: {g: {expr: v/vs, unit: 1}}\nclauses: [holds: g > 25]", "0.01*v")
    assert value(bound.defines["g"], v=100) == Fraction(250, 9)
    assert bound.conversions == ("1 (km/h)/(m/s) = 5/18",)


HEAT = """envcert: 1
inputs: {x: {range: [0, 50], unit: degC}, k: {range: [250, 350], unit: K}}
output: {name: T, unit: degC}
"""


@pytest.mark.parametrize(
    ("text", "margin"),
    [
        ("T < 30", 5),
        ("T < 300 [K]", 1.85),
        ("T < k", 1.85),
        ("-4 [degF] < T", 45),
        ("T - x < 7", 2),
        ("T - x < 7 [K]", 2),
        ("abs(T - x) < 7 [degC]", 2),
        ("T - x < 18 [degF]", 5),
        ("abs(T - 20) < 7", 2),
        ("30 - T < 7", 2),
        ("x - 5 < T", 10),
        ("T < x + 7 [K]", 2),
        ("T/k < 1", 1 - 298.15 / 300),
    ],
)
def test_temperatures_are_absolute_and_their_differences_are_not(text, margin):
    (link,) = clause(HEAT, f"holds: '{text}'", "x + 5").kind.comparisons
    assert value(link.right, x=20, k=300) - value(link.left, x=20, k=300) == pytest.approx(margin)


@pytest.mark.parametrize(
    "text", ["2*T < 90", "-T < 0", "abs(T) < 40", "T - k < 5", "T - 20 < 5 [K]", "k - 280 [K] < 5 [degC]", "T - x < x"]
)
def test_a_temperature_with_two_readings_is_refused(text):
    with pytest.raises(InputError, match=r"spec\.yaml:5"):
        clause(HEAT, f"holds: '{text}'", "x + 5")


def test_errors_jumps_and_spacings_of_temperatures_are_differences():
    bound = envelope(
        HEAT + "data: d.csv\naccuracy:\n  rmse: 9 [degF]\nclauses:\n"
        "- {jumps: {of: T, at: ['68 [degF]'], size: ['1 [K]', '9 [degF]']}, over: {k: [300, 300]}}\n"
        "- {oscillation: {of: T, min_spacing: '2 [K]'}, over: {k: [300, 300]}}\n"
    )
    jumps, oscillation = (each.kind for each in bound.clauses)
    assert bound.outputs[0].limits["rmse"].value is const(5)
    assert (jumps.at, jumps.size) == (((const(20), const(20)),), (ONE, const(5)))
    assert oscillation.min_spacing is const(2)


def test_angles_are_radians_unless_they_are_bare():
    head = "envcert: 1\ninputs: {x: {range: [0, 90], unit: deg}}\n"
    assert value(clause(head, "holds: x < atan(1)").kind.comparisons[0].right) == pytest.approx(45)

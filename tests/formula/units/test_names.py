import math
from fractions import Fraction

import pint
import pytest

from envelope_cli.errors import InputError
from envelope_cli.expr.graph import ZERO, const
from envelope_cli.formula.units import table
from envelope_cli.formula.units.names import define, known_names
from envelope_cli.formula.units.unit import conversion

# pint reads these names as other units, or has another definition.
DIFFERENT = """Nm mcd hbar amps pct cfm rads cycle cycles gauss gausss Mx maxwell maxwells oersted oersteds Oe
fathom fathoms furlong furlongs acre acres acre_foot acre_foots acre_feet acre_feets px pixel pixels At ampere_turn
ampere_turns dB dBW dBm dBu Np oct"""
LOGARITHMIC = ("decibel", "neper", "decade", "octave")


def names_in(text):
    return [name for line in text.strip().splitlines() for name in " ".join(line.split("|")[:2]).split()]


def test_no_name_is_defined_twice():
    rows = [line for text in (table.PREFIXED, table.UNPREFIXED, table.AMBIGUOUS) for line in text.strip().splitlines()]
    names = [name for row in rows for name in set(names_in(row))]
    assert len(names) == len(set(names))


def test_no_symbol_splits_into_a_prefix_and_a_unit_in_two_ways():
    prefixes, units = (
        [name for line in text.strip().splitlines() for name in line.split("|")[0].split()]
        for text in (table.PREFIXES, table.PREFIXED)
    )
    names = [prefix + unit for prefix in prefixes for unit in units]
    assert len(names) == len(set(names))


def test_the_table_agrees_with_pint():
    registry, compared = pint.UnitRegistry(), 0
    prefixed = [prefix + name for prefix in ("k", "µ") for name in ("m", "Pa", "W", "L", "ohm")]
    for name in [*names_in(table.PREFIXED), *names_in(table.UNPREFIXED), *prefixed, "kilometers", "millibars"]:
        if name in DIFFERENT.split() or name.startswith(LOGARITHMIC) or name not in registry:
            continue
        expected, (scale, powers, offset) = registry.Quantity(1.0, name).to_root_units(), define(name)
        found = float(scale) * math.pi ** float(powers.get("pi", 0)) + float(offset)
        assert found == pytest.approx(expected.magnitude, rel=1e-8, abs=0), name
        assert {k: n for k, n in powers.items() if k not in ("pi", "counted_cycle")} == dict(expected.unit_items()), (
            name
        )
        compared += 1
    assert compared > 300


def test_every_name_has_a_definition():
    assert all(define(name).scale > 0 for name in known_names().keys() - names_in(table.AMBIGUOUS))


@pytest.mark.parametrize(
    ("name", "other", "factor"),
    [
        ("Nm", "N*m", 1),
        ("kNm", "J", 1000),
        ("pct", "%", 1),
        ("cfm", "ft^3/h", 60),
        ("kts", "m/h", 1852),
        ("NM", "km", "1.852"),
        ("amps", "A", 1),
        ("rads", "rad", 1),
        ("cycles/s", "Hz", 1),
        ("slug*ft/s^2", "lbf", 1),
        ("acre", "ft^2", 43560),
        ("kilometres per hour", "km/h", 1),
        *((name, "degC", 1) for name in ("deg C", "° C", "℃", "ºC", "degrees Celsius", "Deg. C")),
    ],
)
def test_names_have_the_meaning_that_engineers_give_them(name, other, factor):
    assert conversion(name, other) == (const(Fraction(factor)), ZERO)


@pytest.mark.parametrize("name", [*names_in(table.AMBIGUOUS), "tons", "gallons"])
def test_an_ambiguous_name_is_refused_with_both_readings(name):
    with pytest.raises(InputError, match=r"could be .* or "):
        define(name)

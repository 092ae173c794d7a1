"""What each unit's name means, exactly. pint is the authority; the table spares its start-up for the common names."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from envelope_cli.errors import InputError
from envelope_cli.formula.wording import suggestion

# Powers that are no physical dimension: they keep pi exact, and tell Hz from rad/s.
PI_POWER, ANGLE, CYCLES = "pi", "radian", "counted_cycle"
CELSIUS_ZERO = Fraction("273.15")


class Definition(NamedTuple):
    """A reading r of the unit is (r * scale + offset) times the product of the base units' powers."""

    scale: Fraction
    powers: Mapping[str, Fraction]
    offset: Fraction = Fraction(0)


def _of(scale: str | int | Fraction = 1, **powers: int) -> Definition:
    return Definition(Fraction(scale), {base: Fraction(power) for base, power in powers.items()})


def _family(base: Definition, sizes: Mapping[str, str | int | Fraction]) -> dict[str, Definition]:
    return {
        name: base._replace(scale=base.scale * Fraction(size))
        for names, size in sizes.items()
        for name in names.split()
    }


def _metric(symbol: str, prefixes: str) -> dict[str, str]:
    decades = {"p": -12, "n": -9, "u": -6, "µ": -6, "m": -3, "c": -2, "d": -1, "h": 2, "k": 3, "M": 6, "G": 9}
    return {symbol: "1"} | {prefix + symbol: f"1e{decades[prefix]}" for prefix in prefixes}


_INCH, _POUND, _GRAVITY = Fraction("0.0254"), Fraction("0.45359237"), Fraction("9.80665")
_LBF = _POUND * _GRAVITY
_LENGTHS = {
    "meter metre": Fraction(1),
    "in inch": _INCH,
    "ft foot feet": 12 * _INCH,
    "mi mile": 63360 * _INCH,
}
_PRESSURES = {"atm": Fraction(101325), "psi": _LBF / _INCH**2, "ksi": 1000 * _LBF / _INCH**2}
_ENERGIES = {"Wh": 3600, "kWh": 3600_000, "MWh": 3600 * 10**6}

COMMON: dict[str, Definition] = {
    **_family(_of(), {"dimensionless": 1, "% percent": "0.01", "ppm": "1e-6"}),
    **_family(_of(meter=1), _metric("m", "nuµmcdk") | _LENGTHS | {"nmi": 1852}),
    **_family(_of("0.001", meter=3), _metric("L", "m") | _metric("l", "m")),
    **_family(_of(second=1), _metric("s", "nuµm") | {"second": 1, "min": 60, "h hr hour": 3600, "d day": 86400}),
    **_family(_of(86400, second=1), {"year yr": "365.25"}),
    **_family(_of(gram=1), _metric("g", "mk") | {"t tonne": 10**6, "lb": 1000 * _POUND}),
    **_family(_of(meter=1, second=-1), {"kt kn knot": "1852/3600", "mph": "0.44704", "kph": "5/18"}),
    **_family(_of(1000, gram=1, meter=1, second=-2), _metric("N", "mkM") | {"lbf": _LBF, "kgf": _GRAVITY}),
    **_family(
        _of(1000, gram=1, meter=-1, second=-2), _metric("Pa", "mhkMG") | _PRESSURES | {"bar": "1e5", "mbar": 100}
    ),
    **_family(_of(1000, gram=1, meter=2, second=-2), _metric("J", "mkMG") | _ENERGIES),
    **_family(_of(1000, gram=1, meter=2, second=-3), _metric("W", "mkMG") | {"hp": 6600 * _INCH * _LBF}),
    **_family(_of(ampere=1), _metric("A", "uµmk")),
    **_family(_of(ampere=1, second=1), {"C": 1, "Ah": 3600, "mAh": "3.6"}),
    **_family(_of(1000, gram=1, meter=2, second=-3, ampere=-1), _metric("V", "mk")),
    **_family(_of(1000, gram=1, meter=2, second=-3, ampere=-2), _metric("ohm", "mkM") | _metric("Ω", "mkM")),
    **_family(_of(mole=1), _metric("mol", "mk")),
    **_family(_of(counted_cycle=1, second=-1), _metric("Hz", "kMG")),
    **_family(_of(radian=1), _metric("rad", "m") | {"radian": 1}),
    **_family(_of("1/180", pi=1, radian=1), {"deg degree °": 1, "turn revolution": 360}),
    "rpm": _of("1/30", pi=1, radian=1, second=-1),
    **_family(_of(kelvin=1), {"K kelvin delta_degC": 1, "degR delta_degF": "5/9"}),
    **_family(_of(kelvin=1)._replace(offset=CELSIUS_ZERO), {"degC °C": 1}),
    **_family(_of(kelvin=1)._replace(offset=CELSIUS_ZERO - Fraction(160, 9)), {"degF °F": "5/9"}),
    "dB": _of(decibel=1),
}

# No factor converts a logarithmic unit, so each is a dimension of its own.
_LOGARITHMIC = ("decibel", "decibelwatt", "decibelmilliwatt", "decibelmicrowatt", "decade", "octave", "neper")


def define(name: str) -> Definition:
    return COMMON.get(name) or ask_pint(name)


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry(None, non_int_type=Fraction, on_redefinition="ignore")
    registry.load_definitions(str(files("pint") / "default_en.txt"))
    for line in (f"{PI_POWER} = [pi] = π", f"{CYCLES} = []", f"hertz = {CYCLES} / second = Hz"):
        registry.define(line)
    return registry


@cache
def ask_pint(name: str) -> Definition:
    import pint

    registry = _registry()
    try:
        canonical = registry.get_name(name.replace("°", "degree"))
    except pint.PintError:
        advice = "write a power with ^, as in m^2" if name[-1].isdigit() else suggestion(name, COMMON)
        advice = advice or "units are spelt as in pint, such as km/h, N*m, m^2 or degC"
        raise InputError(f"unknown unit {name}; {advice}") from None
    if canonical in _LOGARITHMIC:
        return _of(1, **{canonical: 1})
    inexact = InputError(f"the unit {name} has no exact positive conversion factor; use SI units")
    try:
        zero, one = (registry.Quantity(Fraction(reading), canonical).to_root_units() for reading in (0, 1))
    except pint.PintError:
        raise inexact from None
    if not isinstance(one.magnitude, Fraction | int) or one.magnitude <= zero.magnitude:
        raise inexact
    powers = {base: Fraction(power) for base, power in one.unit_items()}
    return Definition(Fraction(one.magnitude - zero.magnitude), powers, Fraction(zero.magnitude))

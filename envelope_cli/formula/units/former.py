"""Names of units that release 0.1.0 took from pint, for the sake of its evidence."""

from envelope_cli.errors import InputError
from envelope_cli.formula.units.names import define
from envelope_cli.guards import note_change, refuse

# Of the ambiguous names, those to which it gave a meaning that a user may have had in mind.
_MEANINGS = {
    "gal": "US_gal",
    "gallon": "US_gal",
    "qt": "liquid_quart",
    "quart": "liquid_quart",
    "pt": "US_pint",
    "pint": "US_pint",
    "floz": "US_fluid_ounce",
    "fluid_ounce": "US_fluid_ounce",
    "ton": "short_ton",
    "gr": "grain",
}
_CHANGED = {
    "Nm": "a length for each mass",
    "pct": "a picocarat",
    "cfm": "a centifermi",
    "amps": "an attometre a second",
    "rads": "a dose of radiation",
    "cycle": "an angle",
    **dict.fromkeys(("acre", "acre_foot", "acre_feet", "fathom", "furlong"), "defined by the US survey foot"),
}


def symbol_for(name: str) -> str:
    """The name itself, if the table has it. Else it is refused.

    Where that is waived, a name without a known meaning is a dimension of its own. So what needs no conversion reads
    as it did, and no factor is guessed.
    """
    if former := _CHANGED.get(name) or _CHANGED.get(name.removesuffix("s")):
        note_change(f"the unit {name} was {former}, and now has its usual meaning", releases=["0.1.0"])
    try:
        define(name)
    except InputError as error:
        meaning = _MEANINGS.get(name.removesuffix("s"))
        refuse(error, reading=f"the unit {name} is {meaning or 'only a label, and converts to no other'}")
        return meaning or f"[{name}]"
    return name

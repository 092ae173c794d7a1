"""Which of a spec's inputs each of an estimator's features is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from envelope_cli.errors import InputError
from envelope_cli.expr.graph import ONE, ZERO
from envelope_cli.formula.delimited.header import Heading, quoted
from envelope_cli.formula.units.unit import conversion
from envelope_cli.formula.wording import listing
from envelope_cli.spec.envelope import DataSource


def feature_names(estimator: Any) -> list[str] | None:
    """The columns of the data frame that it was fitted to. LightGBM makes names up for an array."""
    while (names := getattr(estimator, "feature_names_in_", None)) is None and hasattr(estimator, "steps"):
        steps = (step for _, step in estimator.steps if hasattr(step, "fit"))  # the first may be "passthrough"
        estimator = next(steps, None)
    if names is None or list(names) == [f"Column_{index}" for index in range(len(names))]:
        return None
    return [str(name) for name in names]


def inputs_of(features: Sequence[str], units: Mapping[str, str], data: Sequence[DataSource]) -> list[str]:
    """By name, or by the heading that a data set's `columns` gives. Nothing is converted, so the units must agree."""
    names: list[str] = []
    for feature in features:
        heading = Heading.read(feature)
        own = {_spelling(heading.text), _spelling(heading.name)}
        renamed = {name for each in data for name, text in each.columns.items() if _spelling(text) in own}
        found = [name for name in units if name in renamed or name == heading.name]
        found = found or [name for name in units if _spelling(name) in own]
        if len(found) != 1:
            fault = f"could be {listing(found, 'or')}" if found else f"is none of the inputs {listing(units)}"
            raise InputError(
                f"the feature {quoted(feature)} {fault}; give each input the name of its feature, or that name as its"
                " heading under columns in the spec's data"
            )
        if (name := found[0]) in names:
            raise InputError(f"{name} could be the feature {quoted(features[names.index(name)])} or {quoted(feature)}")
        if _differs(heading.unit, units[name]):
            raise InputError(
                f"it was fitted to {quoted(feature)}, but the spec has {name} in {units[name]}; give {name} the unit"
                f" {heading.unit}, in which the estimator takes it"
            )
        names.append(name)
    return names


def _spelling(text: str) -> str:
    """Letter case may differ, as for data, and LightGBM writes _ for a space."""
    return " ".join(text.replace("_", " ").split()).casefold()


def _differs(fitted: str, declared: str) -> bool:
    if fitted in ("", declared) or not declared:
        return False
    try:
        return conversion("1" if fitted == "-" else fitted, declared) != (ONE, ZERO)
    except InputError:
        return True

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


def fitted_steps(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def kept_columns(transformer: Any) -> list[tuple[str, Any, Sequence[int]]]:
    """The parts of a ColumnTransformer that have a result, each with its name and the positions of its columns."""
    indices = transformer._transformer_to_input_indices
    return [(name, it, indices[name]) for name, it, _ in transformer.transformers_ if it != "drop" and indices[name]]


def _receivers(estimator: Any) -> list[Any]:
    """The innermost parts that are given the features as they are. Their wrappers may not know these."""
    if hasattr(estimator, "steps"):
        inner = fitted_steps(estimator)[:1]
    elif type(estimator).__name__ in ("VotingRegressor", "MultiOutputRegressor"):
        inner = getattr(estimator, "estimators_", [])
    else:
        inner = [getattr(estimator, key) for key in ("best_estimator_", "regressor_") if hasattr(estimator, key)]
    return [each for part in inner for each in _receivers(part)] or [estimator]


def feature_count(estimator: Any) -> int:
    if (count := getattr(_receivers(estimator)[0], "n_features_in_", None)) is None:
        raise InputError("this estimator is not fitted; call its fit first")
    return int(count)


def fitted_columns(estimator: Any) -> list[str]:
    """Of the data frame that it was fitted to, if they had names. XGBoost and LightGBM name others by position."""
    names = [str(name) for name in getattr(_receivers(estimator)[0], "feature_names_in_", ())]
    return [] if all(name in (str(at), f"Column_{at}") for at, name in enumerate(names)) else names


def feature_names(estimator: Any) -> list[str]:
    """The fitted columns, but for those that a ColumnTransformer drops at once."""
    names, receivers = fitted_columns(estimator), _receivers(estimator)
    if not names or any(type(each).__name__ != "ColumnTransformer" for each in receivers):
        return names
    kept = {range(len(names))[at] for each in receivers for *_, indices in kept_columns(each) for at in indices}
    return [names[at] for at in sorted(kept)]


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

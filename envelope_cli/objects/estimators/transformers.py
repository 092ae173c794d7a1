"""Pipelines and transformers. Scalers keep scikit-learn's order of operations, which decides a tree's thresholds."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from envelope_cli.objects.estimators.features import fitted_steps, kept_columns
from envelope_cli.objects.estimators.graph import Tensor, in_sklearn, known_class, side_by_side, unsupported

_FUNCTIONS: dict[Any, Callable[[Tensor], Tensor]] = {
    None: lambda x: x,
    np.log: lambda x: x.apply("Log"),
    np.log1p: lambda x: (x + 1).apply("Log"),
    np.exp: lambda x: x.apply("Exp"),
    np.expm1: lambda x: x.apply("Exp") - 1,
    np.sqrt: lambda x: x.apply("Sqrt"),
    np.square: lambda x: x * x,
}


def _centre_and_scale(scaler: Any) -> tuple[Any, Any]:
    if type(scaler).__name__ == "StandardScaler":
        return scaler.mean_ if scaler.with_mean else 0, scaler.scale_ if scaler.with_std else 1
    return scaler.center_ if scaler.with_centering else 0, scaler.scale_ if scaler.with_scaling else 1


def _standardised(scaler: Any, x: Tensor) -> Tensor:
    centre, scale = _centre_and_scale(scaler)
    return (x - centre) / scale


def _unstandardised(scaler: Any, y: Tensor) -> Tensor:
    centre, scale = _centre_and_scale(scaler)
    return y * scale + centre


def _clipped(scaler: Any, x: Tensor, low: float, high: float) -> Tensor:
    return x.apply("Clip", low, high) if getattr(scaler, "clip", False) else x


def _polynomial(features: Any, x: Tensor) -> Tensor:
    columns = [x.columns([index]) for index in range(features.n_features_in_)]
    terms = []
    for powers in features.powers_:
        factors = [column for column, power in zip(columns, powers, strict=True) for _ in range(power)]
        terms.append(reduce(Tensor.__mul__, factors) if factors else columns[0] * 0 + 1)
    return side_by_side(terms)


def _principal_components(analysis: Any, x: Tensor) -> Tensor:
    scores = x @ analysis.components_.T - analysis.mean_.reshape(1, -1) @ analysis.components_.T
    if not analysis.whiten:
        return scores
    scale = np.sqrt(analysis.explained_variance_)
    return scores / np.maximum(scale, np.finfo(scale.dtype).eps)


def _function(transformer: Any, function: Any, arguments: Any, x: Tensor) -> Tensor:
    if arguments or not any(function is known for known in _FUNCTIONS):
        raise unsupported(transformer, "a function other than NumPy's log, log1p, exp, expm1, sqrt or square")
    return _FUNCTIONS[function](x)


def _by_columns(transformer: Any, x: Tensor) -> Tensor:
    parts = []
    for name, each, indices in kept_columns(transformer):
        part, weight = x.columns(indices).through(each), (transformer.transformer_weights or {}).get(name)
        parts.append(part if weight is None else part * weight)
    return side_by_side(parts)


def _is_nan(value: object) -> bool:
    return isinstance(value, float | np.floating) and bool(np.isnan(value))


def _imputed(imputer: Any, x: Tensor) -> Tensor:
    """The inputs are numbers, so none is missing."""
    if imputer.add_indicator or not _is_nan(imputer.missing_values) or any(map(_is_nan, imputer.statistics_)):
        raise unsupported(imputer, "indicators, empty columns or missing values other than NaN")
    return x


def _undone(y: Tensor, transformer: Any) -> Tensor:
    return _INVERSES[known_class(transformer, _INVERSES, " as a target's transformer")](transformer, y)


_INVERSES = in_sklearn(
    {
        "StandardScaler RobustScaler": _unstandardised,
        "MinMaxScaler": lambda scaler, y: (y - scaler.min_) / scaler.scale_,
        "MaxAbsScaler": lambda scaler, y: y * scaler.scale_,
        "FunctionTransformer": lambda it, y: _function(it, it.inverse_func, it.inv_kw_args, y),
        "Pipeline": lambda pipeline, y: reduce(_undone, reversed(fitted_steps(pipeline)), y),
    }
)


CONVERTERS = in_sklearn(
    {
        "Pipeline": lambda pipeline, x: reduce(Tensor.through, fitted_steps(pipeline), x),
        "ColumnTransformer": _by_columns,
        "TransformedTargetRegressor": lambda model, x: _undone(x.through(model.regressor_), model.transformer_),
        "StandardScaler RobustScaler": _standardised,
        "MinMaxScaler": lambda scaler, x: _clipped(scaler, x * scaler.scale_ + scaler.min_, *scaler.feature_range),
        "MaxAbsScaler": lambda scaler, x: _clipped(scaler, x / scaler.scale_, -1, 1),
        "PolynomialFeatures": _polynomial,
        "PCA": _principal_components,
        "FunctionTransformer": lambda it, x: _function(it, it.func, it.kw_args, x),
        "SimpleImputer": _imputed,
    }
)

"""Linear models, networks, kernel models, and the regressors that combine others."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from envelope_cli.objects.estimators.graph import (
    Indices,
    Tensor,
    dense,
    in_sklearn,
    known_class,
    side_by_side,
    unsupported,
)

_LINEAR = """LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV Lars LarsCV LassoLars LassoLarsCV
    LassoLarsIC MultiTaskLasso MultiTaskLassoCV MultiTaskElasticNet MultiTaskElasticNetCV OrthogonalMatchingPursuit
    OrthogonalMatchingPursuitCV BayesianRidge ARDRegression HuberRegressor QuantileRegressor TheilSenRegressor
    SGDRegressor LinearSVR"""
_ACTIVATIONS = {"identity": "Identity", "logistic": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "exp": "Exp"}


def _linear(model: Any, x: Tensor) -> Tensor:
    return x @ np.atleast_2d(dense(model.coef_)).T + model.intercept_


def inverse_link(model: Any, loss: Any, score: Tensor) -> Tensor:
    if (link := type(loss.link).__name__) not in ("IdentityLink", "LogLink"):
        raise unsupported(model, link)
    return score.apply("Exp") if link == "LogLink" else score


def _generalised_linear(model: Any, x: Tensor) -> Tensor:
    return inverse_link(model, model._base_loss, _linear(model, x))


def _network(model: Any, x: Tensor) -> Tensor:
    activations = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
    for weights, bias, activation in zip(model.coefs_, model.intercepts_, activations, strict=True):
        x = (x @ weights + bias).apply(_ACTIVATIONS[activation])
    return x


def _squared_distances(x: Tensor, centres: Any, scale: Any = 1) -> Tensor:
    return ((x.apply("Unsqueeze", Indices([1])) - centres) / scale).apply("ReduceSumSquare", Indices([2]), keepdims=0)


def _named_kernel(model: Any, x: Tensor, centres: Any, gamma: float) -> Tensor:
    if model.kernel == "rbf":
        return (_squared_distances(x, centres) * -gamma).apply("Exp")
    if model.kernel not in ("poly", "polynomial", "sigmoid"):
        raise unsupported(model, "a kernel other than rbf, linear, poly or sigmoid")
    line = x @ centres.T * gamma + model.coef0
    return line.apply("Tanh") if model.kernel == "sigmoid" else line.apply("Pow", model.degree)


def _without_rows(x: Tensor, rows: Any, weights: Any) -> Tensor:
    """`x @ rows.T @ weights`, in a form that holds no training row. Each exact product is a sum of float64 matrices."""
    exact = np.frompyfunc(Fraction, 1, 1)
    rest, parts = exact(dense(rows).T) @ exact(dense(weights)), list[Tensor]()
    while (part := rest.astype(float)).any() or not parts:
        parts.append(x @ part)
        rest = rest - exact(part)
    return reduce(Tensor.__add__, parts)


def _kernel_sum(model: Any, x: Tensor, centres: Any, gamma: float, weights: Any) -> Tensor:
    if model.kernel == "linear":
        return _without_rows(x, centres, weights)
    return _named_kernel(model, x, centres, gamma) @ weights


def _support_vectors(model: Any, x: Tensor) -> Tensor:
    if not model.support_.size:
        return x.columns([0]) * 0 + model.intercept_
    return _kernel_sum(model, x, model.support_vectors_, model._gamma, model.dual_coef_.T) + model.intercept_


def _kernel_ridge(model: Any, x: Tensor) -> Tensor:
    gamma = 1 / model.n_features_in_ if model.gamma is None else model.gamma
    return _kernel_sum(model, x, model.X_fit_, gamma, model.dual_coef_.reshape(len(model.dual_coef_), -1))


def _radial(kernel: Any, x: Tensor, centres: Any) -> Tensor:
    """RBF is the Matérn kernel of infinite order."""
    squares = _squared_distances(x, centres, np.asarray(kernel.length_scale))
    if (order := getattr(kernel, "nu", math.inf)) == math.inf:
        return (squares * -0.5).apply("Exp")
    if order not in (0.5, 1.5, 2.5):
        raise unsupported(kernel, f"nu={order}")
    reach = squares.apply("Sqrt") * math.sqrt(2 * order)
    decay = reach.apply("Neg").apply("Exp")
    return decay if order == 0.5 else (reach + 1 if order == 1.5 else reach + 1 + reach * reach / 3) * decay


def _rational_quadratic(kernel: Any, x: Tensor, centres: Any) -> Tensor:
    base = _squared_distances(x, centres) / (2 * kernel.alpha * kernel.length_scale**2) + 1
    return base.apply("Pow", -kernel.alpha)


def _periodic(kernel: Any, x: Tensor, centres: Any) -> Tensor:
    sine = (_squared_distances(x, centres).apply("Sqrt") * math.pi / kernel.periodicity).apply("Sin")
    return ((sine / kernel.length_scale).apply("Pow", 2) * -2).apply("Exp")


def _constant(value: float, x: Tensor, centres: Any) -> Tensor:
    return x @ np.zeros(centres.T.shape) + value


_KERNELS: dict[str, Any] = {
    "sklearn.RBF": _radial,
    "sklearn.Matern": _radial,
    "sklearn.RationalQuadratic": _rational_quadratic,
    "sklearn.ExpSineSquared": _periodic,
    "sklearn.DotProduct": lambda kernel, x, centres: x @ centres.T + kernel.sigma_0**2,
    "sklearn.ConstantKernel": lambda kernel, *points: _constant(kernel.constant_value, *points),
    "sklearn.WhiteKernel": lambda kernel, *points: _constant(0, *points),  # noise has no part in a prediction
    "sklearn.Sum": lambda kernel, *points: _covariance(kernel.k1, *points) + _covariance(kernel.k2, *points),
    "sklearn.Product": lambda kernel, *points: _covariance(kernel.k1, *points) * _covariance(kernel.k2, *points),
    "sklearn.Exponentiation": lambda kernel, *points: _covariance(kernel.kernel, *points).apply("Pow", kernel.exponent),
}


def _covariance(kernel: Any, x: Tensor, centres: Any) -> Tensor:
    values: Tensor = _KERNELS[known_class(kernel, _KERNELS)](kernel, x, centres)
    return values


def _gaussian_process(model: Any, x: Tensor) -> Tensor:
    """Its mean."""
    weights = model.alpha_.reshape(len(model.alpha_), -1)
    standardised = _covariance(model.kernel_, x, np.asarray(model.X_train_)) @ weights
    return standardised * model._y_train_std + model._y_train_mean


def _voting(model: Any, x: Tensor) -> Tensor:
    weights = np.array(model._weights_not_none or [1] * len(model.estimators_), float)
    votes = (x.through(each) * weight for each, weight in zip(model.estimators_, weights, strict=True))
    return reduce(Tensor.__add__, votes) / weights.sum()


def _bagging(model: Any, x: Tensor) -> Tensor:
    members = zip(model.estimators_, model.estimators_features_, strict=True)
    return reduce(Tensor.__add__, (x.columns(used).through(each) for each, used in members)) / len(model.estimators_)


CONVERTERS = in_sklearn(
    {
        _LINEAR: _linear,
        "PoissonRegressor GammaRegressor TweedieRegressor": _generalised_linear,
        "MLPRegressor": _network,
        "SVR NuSVR": _support_vectors,
        "KernelRidge": _kernel_ridge,
        "GaussianProcessRegressor": _gaussian_process,
        "RANSACRegressor": lambda model, x: x.through(model.estimator_),
        "GridSearchCV RandomizedSearchCV": lambda search, x: x.through(search.best_estimator_),
        "MultiOutputRegressor": lambda model, x: side_by_side([x.through(each) for each in model.estimators_]),
        "VotingRegressor": _voting,
        "BaggingRegressor": _bagging,
    }
)

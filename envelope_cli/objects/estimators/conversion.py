"""An estimator as an ONNX file, and the comparison of that file with the estimator's own `predict`."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from envelope_cli.errors import InputError, MissingExtra
from envelope_cli.estimate import Estimator
from envelope_cli.formula.model import Model, ModelRequest
from envelope_cli.formula.wording import listing, shorten
from envelope_cli.objects.estimators.features import feature_count, feature_names, fitted_columns, inputs_of
from envelope_cli.records import record
from envelope_cli.spec.envelope import DataSource

SAMPLES = 500
TOLERANCE = 1e-5  # of the largest prediction; XGBoost adds in float32


@record
class Converted:
    estimator: Any
    content: bytes
    inputs: Sequence[str] | None  # for each feature, if they go by name

    def require_agreement(self, model: Model, ranges: Mapping[str, tuple[float, float]]) -> None:
        """This guards against a release or a setting that the converters do not know. It proves nothing."""
        names, random = list(model.program.inputs), np.random.default_rng(0)
        if unranged := [name for name in names if name not in ranges]:
            raise InputError(f"{unranged[0]} must be an input, since the estimator is a reference")
        shares = random.random((SAMPLES, len(names)))
        shares[: SAMPLES // 10] = shares[: SAMPLES // 10].round()  # corners
        lows, highs = np.array([ranges[name] for name in names]).T
        columns = dict(zip(names, (lows * (1 - shares) + highs * shares).T, strict=True))
        ours = Estimator([term.value for term in model.terms.values()])(columns).T
        if not (defined := np.isfinite(ours).all(axis=1)).any():
            return
        rows, ours = np.column_stack([columns[name] for name in self.inputs or names])[defined], ours[defined]
        theirs = predicted(self.estimator, rows)
        if theirs.shape != ours.shape:
            raise InputError(f"it predicts {theirs.shape[1]} numbers for a row, but the spec has {ours.shape[1]}")
        if not ((gaps := np.abs(ours - theirs)) <= TOLERANCE * np.abs(ours).max(axis=0)).all():
            row, output = np.unravel_index(gaps.argmax(), gaps.shape)
            place = ", ".join(f"{name} = {x:.6g}" for name, x in zip(self.inputs or names, rows[row], strict=True))
            raise InputError(
                f"at {shorten(place)}, predict gives {theirs[row, output]:.9g} but the fitted numbers give"
                f" {ours[row, output]:.9g}, so a proof would not be about this estimator; if its weights are huge"
                " and cancel, fit it with more regularisation"
            )


def predicted(estimator: Any, rows: Any) -> Any:
    """`rows` has only the features that are not dropped."""
    features, used = fitted_columns(estimator), feature_names(estimator)
    rows = rows[:, [used.index(name) if name in used else 0 for name in features]] if features else rows.copy()
    for library, keyword in (("pandas", "columns"), ("polars", "schema")):
        if features and library in sys.modules:
            rows = sys.modules[library].DataFrame(rows, **{keyword: features})
            break
    try:
        with warnings.catch_warnings(action="ignore"):
            return np.asarray(estimator.predict(rows), float).reshape(len(rows), -1)
    except Exception as error:  # a library's own, of any kind
        raise InputError(f"its predict fails within the spec's ranges: {shorten(str(error))}") from error


def _require_fitted_regressor(estimator: Any) -> None:
    from sklearn.base import is_classifier
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if getattr(estimator, "refit", None) is False:
        raise InputError("this search has refit=False, so it has no best model; fit one with its best_params_")
    if is_classifier(estimator) or not hasattr(estimator, "predict"):
        raise InputError("this is no regressor: envcert checks a number that predict gives, not a class or a transform")
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InputError("this estimator is not fitted; call its fit first") from None


def convert(estimator: Any, request: ModelRequest | None, data: Sequence[DataSource]) -> Converted:
    """Named features become named inputs of the graph. Others are the columns of one, in the spec's order."""
    if find_spec("onnx") is None:
        raise MissingExtra('converting an estimator needs an extra; in envcert\'s folder, run: pip install ".[onnx]"')
    from envelope_cli.objects.estimators import regressors, transformers, trees
    from envelope_cli.objects.estimators.graph import EXPORT_IT, Graph, side_by_side

    _require_fitted_regressor(estimator)
    graph, width = Graph(regressors.CONVERTERS | transformers.CONVERTERS | trees.CONVERTERS), feature_count(estimator)
    inputs = None
    if request and (features := feature_names(estimator)):
        inputs = inputs_of(features, {**request.inputs, **request.parameters}, data)
        declared = [*request.inputs, *(request.parameters if request.parameters.keys() & inputs else ())]
        feeds = {name: graph.input(name, 1) for name in declared}
        used = dict(zip(features, inputs, strict=True))  # any input can stand in for a column that is dropped
        x = side_by_side([feeds[used.get(column, inputs[0])] for column in fitted_columns(estimator)])
    elif request and width not in (len(request.inputs), len(request.inputs) + len(request.parameters)):
        raise InputError(
            f"it takes {width} features, but the spec has {len(request.inputs)} ({listing(request.inputs)}); list the"
            " spec's inputs in the order of the columns that it was fitted to"
        )
    else:
        x = graph.input("X", width)
    try:
        result = x.through(estimator)
    except AttributeError as error:
        raise InputError(f"a part is not fitted, or is from an unknown release ({error}); {EXPORT_IT}") from error
    library = sys.modules[type(estimator).__module__.partition(".")[0]]
    producer = f"{library.__name__} {library.__version__} {type(estimator).__name__}"
    return Converted(estimator, graph.content(result, producer), inputs)

"""A converted estimator is the estimator's own function, or is refused."""

import pickle

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn import compose, ensemble, linear_model, neighbors, preprocessing, svm, tree
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline

from envelope_cli import InputError, check
from envelope_cli.estimate import Estimator
from envelope_cli.objects.arguments import read_arguments
from envelope_cli.objects.estimators import regressors

pytestmark = pytest.mark.filterwarnings("ignore")

X = np.random.default_rng(1).uniform([1, 10], [2, 30], (24, 2))
Y = 2 + X[:, 0] ** 2 + np.sin(X[:, 1] / 5)
FRAME = pd.DataFrame(X, columns=["a", "b"])
SPEC = {"inputs": {"a": [1, 2], "b": [10, 30]}, "clauses": [{"holds": "f > -1000"}]}
SEEDED = {"random_state": 0}


def process(kernel):
    return GaussianProcessRegressor(kernel, alpha=1e-3, optimizer=None, normalize_y=True)


def scaled(model):
    return make_pipeline(preprocessing.StandardScaler(), model)


def values(model, rows, spec=SPEC):
    terms = read_arguments(spec, model)[0].model.terms.values()
    return Estimator([term.value for term in terms])({"a": rows[:, 0], "b": rows[:, 1]}).T.squeeze()


SMOOTH = [
    linear_model.Ridge(),
    linear_model.LinearRegression(fit_intercept=False),
    linear_model.BayesianRidge(),
    linear_model.PoissonRegressor(),
    linear_model.TweedieRegressor(power=0),
    linear_model.RANSACRegressor(max_trials=2, **SEEDED),
    scaled(linear_model.SGDRegressor(**SEEDED)),
    *(
        scaled(MLPRegressor(hidden_layer_sizes=(3, 2), activation=each, max_iter=2, **SEEDED))
        for each in ("relu", "tanh", "logistic", "identity")
    ),
    *(scaled(svm.SVR(kernel=each, coef0=0.3)) for each in ("rbf", "linear", "poly", "sigmoid")),
    svm.SVR(epsilon=100),
    KernelRidge(kernel="rbf"),
    process(2 * kernels.RBF([1, 9]) + kernels.WhiteKernel()),
    *(process(kernels.Matern(5, nu=nu)) for nu in (0.5, 1.5, 2.5)),
    scaled(process(kernels.RationalQuadratic(2, 0.7) + kernels.DotProduct() ** 2)),
    process(kernels.ExpSineSquared(3, 200)),
    make_pipeline(preprocessing.MinMaxScaler(clip=True), preprocessing.PolynomialFeatures(3), linear_model.Ridge()),
    make_pipeline("passthrough", SimpleImputer(), preprocessing.RobustScaler(), PCA(whiten=True), linear_model.Ridge()),
    make_pipeline(
        compose.make_column_transformer(
            (preprocessing.FunctionTransformer(np.log), [1]), remainder=preprocessing.MaxAbsScaler()
        ),
        linear_model.Ridge(),
    ),
    compose.TransformedTargetRegressor(linear_model.Ridge(), func=np.log, inverse_func=np.exp),
    *(
        compose.TransformedTargetRegressor(linear_model.Ridge(), transformer=each())
        for each in (preprocessing.StandardScaler, preprocessing.MinMaxScaler, preprocessing.MaxAbsScaler)
    ),
    compose.TransformedTargetRegressor(
        linear_model.Ridge(),
        transformer=make_pipeline(preprocessing.FunctionTransformer(np.log, np.exp), preprocessing.StandardScaler()),
    ),
    make_pipeline(SimpleImputer(strategy="constant"), linear_model.Ridge()),
    pickle.loads(pickle.dumps(make_pipeline(SimpleImputer(), linear_model.Ridge()))),
    GridSearchCV(linear_model.Ridge(), {"alpha": [1, 2]}, cv=2),
    ensemble.VotingRegressor([("r", linear_model.Ridge()), ("s", svm.SVR())], weights=[1, 3]),
]
TREES = [
    tree.DecisionTreeRegressor(**SEEDED),
    tree.DecisionTreeRegressor(min_samples_split=100),
    ensemble.RandomForestRegressor(3, **SEEDED),
    ensemble.ExtraTreesRegressor(3, **SEEDED),
    ensemble.GradientBoostingRegressor(n_estimators=3, **SEEDED),
    ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=3, min_samples_leaf=2),
    ensemble.BaggingRegressor(n_estimators=3, max_features=1, **SEEDED),
]


@pytest.mark.parametrize("model", SMOOTH + TREES, ids=lambda model: type(model).__name__)
def test_it_is_predict_to_the_last_digits(model):
    """Weights in float32 would be 100,000 times further off."""
    rows = np.random.default_rng(2).uniform([1, 10], [2, 30], (50, 2))
    np.testing.assert_allclose(values(model.fit(X, Y), rows), model.predict(rows), rtol=1e-12, atol=1e-13)


def around_steps(model):
    """The two adjacent float64 numbers at some steps of `predict`, found by bisection along each input."""
    random = np.random.default_rng(3)
    low = random.uniform([1, 10], [2, 30], (60, 2))
    high = np.where(np.arange(60)[:, None] % 2 == [0, 1], [2, 30], low)
    for _ in range(54):
        middle = (low + high) / 2
        below, between = model.predict(np.vstack([low, middle])).reshape(2, -1, 1)
        low, high = np.where(below == between, middle, low), np.where(below == between, high, middle)
    assert (model.predict(low) != model.predict(high)).sum() > 10
    return np.vstack([low, high])


@pytest.mark.parametrize(
    "model",
    [
        tree.ExtraTreeRegressor(**SEEDED),
        scaled(tree.DecisionTreeRegressor(**SEEDED)),
        make_pipeline(preprocessing.MinMaxScaler(), ensemble.GradientBoostingRegressor(n_estimators=3, **SEEDED)),
        make_pipeline(preprocessing.MinMaxScaler((-1, 2), clip=True), tree.DecisionTreeRegressor(**SEEDED)),
        ensemble.HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=2),
    ],
)
def test_trees_step_exactly_where_predict_does(model):
    rows = around_steps(model.fit(X, Y))
    np.testing.assert_allclose(values(model, rows), model.predict(rows), rtol=1e-13)


@pytest.mark.parametrize(
    ("library", "name", "options"),
    [
        ("xgboost", "XGBRegressor", {}),
        ("xgboost", "XGBRFRegressor", {"objective": "reg:squaredlogerror", "min_child_weight": 0}),
        ("lightgbm", "LGBMRegressor", {"min_child_samples": 2, "verbose": -1}),
        ("lightgbm", "LGBMRegressor", {"min_child_samples": 2, "verbose": -1, "objective": "gamma"}),
    ],
)
def test_boosters_of_other_libraries(library, name, options):
    model = getattr(pytest.importorskip(library), name)(n_estimators=4, n_jobs=1, **options).fit(pd.DataFrame(X), Y)
    rows = around_steps(model)
    np.testing.assert_allclose(values(model, rows), model.predict(rows), rtol=1e-6)


def test_a_leaf_that_float32_would_round_onto_the_limit_is_refuted():
    model = tree.DecisionTreeRegressor().fit([[1, 10], [2, 30]], [0, 1 + 1e-9])
    assert check({**SPEC, "clauses": [{"holds": "f <= 1"}]}, model, jobs=1).clauses[0].verdict == "refuted"


@pytest.mark.parametrize("model", [process(2 * kernels.Matern(5, nu=2.5) + kernels.WhiteKernel()), svm.SVR(epsilon=0)])
def test_kernel_sums_are_recognised_and_the_file_is_valid(model):
    subject, source = read_arguments(SPEC, model.fit(X, Y))
    assert "Radial kernels: 24." in subject.model.summary
    onnx.checker.check_model(source.content, full_check=True)


@pytest.mark.parametrize("model", [linear_model.Ridge(), TREES[2], MultiOutputRegressor(svm.SVR())])
def test_several_outputs_go_in_order(model):
    model.fit(X, np.column_stack([Y, -X[:, 0]]))
    spec = {**SPEC, "outputs": ["p", "q"], "clauses": [{"holds": "p > q"}]}
    np.testing.assert_allclose(values(model, X, spec), model.predict(X), rtol=1e-12)
    with pytest.raises(InputError, match="gives 2 numbers"):
        check(SPEC, model)


@pytest.mark.parametrize(
    ("features", "columns"),
    [(["b", "a"], {}), (["B", "a [m]"], {}), (["speed", "a"], {"b": "speed"}), (["b"], {})],
)
def test_features_go_by_name(features, columns):
    frame = pd.DataFrame(X[:, ::-1][:, : len(features)], columns=features)
    model = linear_model.Ridge().fit(frame, Y)
    data = FRAME.rename(columns=columns).assign(f=Y)
    spec = {
        **SPEC,
        "inputs": {**SPEC["inputs"], "a": {"range": [1, 2], "unit": "m"}},
        "data": {"file": data, "columns": columns},
    }
    np.testing.assert_allclose(values(model, X, spec), model.predict(frame), rtol=1e-12)


@pytest.mark.parametrize(
    ("features", "columns", "message"),
    [
        (["a", "c"], {}, "'c' is none of the inputs"),
        (["a [ft]", "b"], {}, "fitted to 'a .ft.', but the spec has a in m"),
        (["a", "b"], {"a": "b", "b": "a"}, "could be a or b"),
        (["a", "A"], {}, "a could be the feature"),
    ],
)
def test_features_in_doubt_are_refused(features, columns, message):
    model = linear_model.Ridge().fit(pd.DataFrame(X, columns=features), Y)
    spec = {"inputs": {"a": {"range": [1, 2], "unit": "m"}, "b": [10, 30]}}
    with pytest.raises(InputError, match=message):
        check({**spec, "data": {"file": FRAME.assign(f=Y), "columns": columns}}, model)


def test_unnamed_features_in_another_order_are_refused_if_the_data_tell():
    data = FRAME.assign(f=Y)
    assert check(SPEC, svm.SVR().fit(X, Y), data=data, jobs=1).passed
    with pytest.raises(InputError, match="could be a, b as in the spec, or b, a"):
        check(SPEC, linear_model.Ridge(0.01).fit(X[:, ::-1], Y), data=data)


def test_outputs_in_another_order_are_refused_if_the_data_tell():
    data = FRAME.assign(lift=Y, drag=-X[:, 0])
    model = linear_model.Ridge(0.01).fit(FRAME, data[["lift", "drag"]])
    spec = {**SPEC, "data": data, "clauses": [{"holds": "drag > 0"}]}
    assert check({**spec, "outputs": ["lift", "drag"]}, model, jobs=1).verdict == "fail"
    with pytest.raises(InputError, match="calls lift fits the data for drag far better"):
        check({**spec, "outputs": ["drag", "lift"]}, model)


@pytest.mark.parametrize(
    ("length", "power", "message"), [(1, 1e6, "give a the"), (1000, 1, "give f the"), (1, 1, "give a and f the")]
)
def test_numbers_in_the_units_of_the_data_are_refused_if_the_data_tell(length, power, message):
    data = pd.DataFrame({"a [km]": X[:, 0], "b": X[:, 1], "f [MW]": Y})
    inputs = {"a": {"range": [1000, 2000], "unit": "m"}, "b": [10, 30]}
    spec = {**SPEC, "inputs": inputs, "output": {"name": "f", "unit": "W"}, "data": data}
    assert check(spec, linear_model.Ridge(0.01).fit(X * [1000, 1], 1e6 * Y), jobs=1).passed
    with pytest.raises(InputError, match=message):
        check(spec, linear_model.Ridge(0.01).fit(X * [length, 1], power * Y))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: inner,
        lambda inner: GridSearchCV(make_pipeline("passthrough", inner), {}, cv=2),
        lambda inner: compose.TransformedTargetRegressor(make_pipeline(None, inner)),
        lambda inner: ensemble.VotingRegressor([("one", make_pipeline(None, inner)), ("two", inner)]),
    ],
)
def test_wrapped_features_go_by_name_and_dropped_columns_are_no_inputs(wrap):
    frame = FRAME.assign(pilot="Someone", run=range(24))[["pilot", "b", "run", "a"]]
    columns = compose.make_column_transformer((preprocessing.StandardScaler(), [-1]), ("passthrough", ["b"]))
    model = wrap(make_pipeline(columns, linear_model.Ridge())).fit(frame, Y)
    np.testing.assert_allclose(values(model, X), model.predict(frame), rtol=1e-12)
    assert b"pilot" not in read_arguments(SPEC, model)[1].content


def test_numbers_that_were_set_as_a_list_keep_their_fractions():
    """The comparison with predict would not see this one."""
    model = linear_model.Ridge().fit(X, 1e6 * Y)
    model.intercept_ = [0.75]
    np.testing.assert_allclose(values(model, X), model.predict(X), rtol=1e-13)


def test_sparse_weights():
    model = linear_model.SGDRegressor(**SEEDED).fit(X / 30, Y).sparsify()
    np.testing.assert_allclose(values(model, X), model.predict(X), rtol=1e-13)


@pytest.mark.parametrize("model", [KernelRidge(), svm.SVR(kernel="linear", epsilon=0)])
def test_a_linear_kernel_leaves_no_training_row_in_the_file(model):
    content = read_arguments(SPEC, model.fit(X, Y))[1].content
    assert not any(number.tobytes() in content for number in X.flat)
    np.testing.assert_allclose(values(model, X), model.predict(X), rtol=1e-9)


class Capped(linear_model.Ridge):
    def predict(self, rows):
        return np.minimum(super().predict(rows), 1e9)


def patched():
    model = linear_model.Ridge().fit(X, Y)
    model.predict = Capped().fit(X, Y).predict
    return model


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (linear_model.Ridge, "not fitted"),
        (GaussianProcessRegressor, "not fitted"),
        (lambda: linear_model.LogisticRegression().fit(X, Y > 4), "no regressor"),
        (lambda: scaled(tree.DecisionTreeClassifier()).fit(X, Y > 4), "no regressor"),
        (lambda: preprocessing.StandardScaler().fit(X), "no regressor"),
        (lambda: Capped().fit(X, Y), "derived from Ridge"),
        (lambda: scaled(Capped()).fit(X, Y), "derived from Ridge"),
        (lambda: GridSearchCV(svm.SVR(), {}, cv=2, refit=False).fit(X, Y), "refit=False"),
        (lambda: compose.TransformedTargetRegressor(transformer=PCA()).fit(X, Y), "PCA as a target's transformer"),
        (patched, "its own predict"),
        (lambda: neighbors.KNeighborsRegressor().fit(X, Y), "does not convert KNeighborsRegressor; export"),
        (lambda: make_pipeline(preprocessing.FunctionTransformer(abs), svm.SVR()).fit(X, Y), "a function other"),
        (lambda: linear_model.Ridge().fit(X[:, :1], Y), "takes 1 features"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(InputError, match=message):
        check(SPEC, make())


def test_a_claim_about_rounding_is_refused():
    with pytest.raises(InputError, match="how an estimator's predict rounds"):
        check({**SPEC, "implementation": "float64"}, linear_model.Ridge().fit(X, Y))


def test_a_faulty_converter_is_caught_by_predict(monkeypatch):
    monkeypatch.setitem(regressors.CONVERTERS, "sklearn.Ridge", lambda it, x: regressors._linear(it, x) * 1.0001)
    model = linear_model.Ridge().fit(X, Y)
    with pytest.raises(InputError, match=r"Ridge\.onnx: at a = .* predict gives"):
        check(SPEC, model)
    with pytest.raises(InputError, match=r"old\.onnx: at a = .* predict gives"):
        check({**SPEC, "references": {"old": model}}, "a + b")

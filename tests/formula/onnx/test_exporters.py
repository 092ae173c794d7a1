"""Operators as exporters combine them, against onnxruntime, and the files that are not ONNX."""

import pickle

import numpy as np
import onnx
import onnxruntime
import pytest

from envelope_cli.errors import InputError
from envelope_cli.estimate import estimate
from envelope_cli.exact import constants
from envelope_cli.expr.graph import const
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from tests.support.onnx_graphs import NAMES, read
from tests.support.programs import execute

RANDOM = np.random.default_rng(0)
POINTS = np.concatenate([RANDOM.normal(size=(12, 3)), [[0, 1, -1], [0, 0, 0]]]).astype(np.float32)


def numbers(count):
    return ", ".join(f"{each:.3f}" for each in RANDOM.normal(size=count))


def model(body, opset=20, shape="N, 3"):
    """The body gives Y from X."""
    text = f"""<ir_version: 10, opset_import: ["" : {opset}, "ai.onnx.ml" : 1, "com.microsoft" : 1]>
        m (float[{shape}] X) => (float[] Y) {{ {body} }}"""
    return onnx.parser.parse_model(text).SerializeToString()


def ints(name, *values):
    return f"{name} = Constant <value_ints = {list(values)}> () "


def floats(name, *shape):
    return f"{name} = Constant <value = float{list(shape)} {{{numbers(int(np.prod(shape)))}}}> () "


def weighed(body, count):
    """Y is a weighted sum of the entries of Z."""
    return f"{body} F = Flatten(Z) {floats('V', count, 1)} Y = MatMul(F, V)"


def support_vectors(kind):
    return f"""Y = ai.onnx.ml.SVMRegressor <kernel_type = "{kind}", kernel_params = [0.3, 0.5, 3.0], n_supports = 20,
        support_vectors = [{numbers(60)}], coefficients = [{numbers(20)}], rho = [0.7]> (X)"""


IMAGE = floats("W", 3, 40) + ints("S", 1, 2, 4, 5) + "L = MatMul(X, W) I = Reshape(L, S) "
IMPUTE = "ai.onnx.ml.Imputer <imputed_value_floats = [0.25], replaced_value_float"
BODIES = {
    **{kind: support_vectors(kind) for kind in ("RBF", "POLY", "SIGMOID", "LINEAR")},
    "linear SVM": "Y = ai.onnx.ml.SVMRegressor <kernel_params = [0.0, 0.0, 0.0],"
    " coefficients = [1.0, 2.0, 3.0], rho = [0.5]> (X)",
    "CDist": weighed(floats("C", 4, 3) + 'Z = com.microsoft.CDist <metric = "euclidean"> (X, C)', 4),
    "softmax": weighed("Z = Softmax(X)", 3),
    "log softmax": weighed("Z = LogSoftmax(X)", 3),
    "grouped convolution": weighed(
        IMAGE
        + floats("K", 4, 1, 2, 2)
        + floats("B", 4)
        + "Z = Conv <group = 2, dilations = [2, 1], strides = [1, 2], pads = [1, 0, 0, 1]> (I, K, B)",
        36,
    ),
    "max pool": weighed(IMAGE + "Z = MaxPool <kernel_shape = [3, 2], strides = [2, 2], ceil_mode = 1> (I)", 12),
    "average pool": weighed(
        IMAGE + "Z = AveragePool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1,"
        " count_include_pad = 1> (I)",
        18,
    ),
    "same pool": weighed(IMAGE + 'Z = AveragePool <kernel_shape = [2, 2], auto_pad = "SAME_LOWER"> (I)', 40),
    "reflection": weighed(ints("P", 0, 1, 0, 2) + 'Z = Pad <mode = "reflect"> (X, P)', 6),
    "computed shape": weighed(ints("A", 0, 0) + "S = Shape(X) T = Add(S, A) Z = Expand(X, T)", 3),
    "computed index": floats("T", 3) + "I = ArgMax <axis = 1> (X) Y = Gather(T, I)",
    "general power": weighed("E = Exp(X) Z = Pow(E, X)", 3),
    "L1": weighed('Z = ai.onnx.ml.Normalizer <norm = "L1"> (X)', 3),
    "L2": weighed('Z = ai.onnx.ml.Normalizer <norm = "L2"> (X)', 3),
    "binarizer": weighed("Z = ai.onnx.ml.Binarizer <threshold = 1.0> (X)", 3),
    "imputed number": weighed(f"Z = {IMPUTE} = 1.0> (X)", 3),
    "imputed NaN": weighed(
        "N = Constant <value_float = 0.0> () O = Div(X, X) U = Add(X, O) L = Log(U) M = Mul(L, N) R = Sqrt(U)"
        f" S = Add(R, M) Z = {IMPUTE}: float = nan> (S)",
        3,
    ),
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_the_value_and_the_program_match_the_runtime(body):
    content = model(body)
    session, found = onnxruntime.InferenceSession(content), read(content)
    for point in POINTS:
        expected = pytest.approx(session.run(None, {"X": point[None]})[0].item(), rel=1e-4, abs=1e-4)
        place = dict(zip(NAMES, point.tolist(), strict=True))
        assert estimate(found.term.value, place) == expected
        assert execute(found.program, place)["f"] == expected
    assert constants.satisfies(found.term.conditions, dict(zip(NAMES, map(const, (0, 1, -1)), strict=True)))


def test_a_normalizer_is_undefined_where_runtimes_differ():
    conditions = read(model(weighed('Z = ai.onnx.ml.Normalizer <norm = "MAX"> (X)', 3))).term.conditions
    for least, is_defined in ((-2, True), (-3, False)):
        assert constants.satisfies(conditions, dict(zip(NAMES, map(const, (1, 2, least)), strict=True))) == is_defined


@pytest.mark.parametrize(
    ("opset", "shape", "body", "expected"),
    [
        (
            4,
            "1, 3",
            """C = Reshape <shape = [3, 1]> (X) S = Concat(C, C, C) W = Constant <value = float[3] {1, 10, 100}> ()
            P = Mul <broadcast = 1, axis = 0> (S, W) Y = ReduceSum(P)""",
            963,
        ),
        (5, "1, 3", 'C = Cast <to = "FLOAT"> (X) Y = Slice <starts = [1], ends = [2], axes = [1]> (C)', 2),
        (9, "1, 3", "U = Unsqueeze <axes = [2]> (X) S = Softmax <axis = 0> (U) Y = ReduceSum(S)", 1),
        (11, "1, 3", "A, Y = Split <axis = 1, split = [2, 1]> (X)", 3),
        (8, "1, 1, 1, 3", "Y = ReduceSum(X)", 6),
        (13, "3, 1", "W = Constant <value = float[1, 3] {1, 10, 100}> () Y = MatMul(W, X)", 321),
    ],
)
def test_old_opsets_and_other_shapes(opset, shape, body, expected):
    assert estimate(read(model(body, opset, shape)).term.value, {"a": 1, "b": 2, "c": 3}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "content", "conversion"),
    [
        ("m.onnx", pickle.dumps([1]), "pickle.*skl2onnx"),
        ("m.joblib", b"x\x5e compressed", "joblib.*skl2onnx"),
        ("m.bin", b"PK\x03\x04" + bytes(26) + b"archive/data.pkl", "PyTorch.*torch.onnx.export"),
        ("m.keras", b"PK\x03\x04", "Keras.*model.export"),
        ("m.json", b'{"learner":{"attributes":{}}}', "XGBoost.*convert_xgboost"),
        ("m.model", b"{L" + bytes(7) + b"\x07learner", "XGBoost.*convert_xgboost"),
        ("m.txt", b"tree\r\nversion=v4\r\n", "LightGBM.*convert_lightgbm"),
        ("m", b"CBM1\x10\x20\0\0", "CatBoost.*save_model"),
    ],
)
def test_a_saved_model_is_named_with_its_conversion(name, content, conversion):
    with pytest.raises(InputError, match=f"{name}:1: this is .*{conversion}"):
        read_model(SourceFile(name, content), ModelRequest({"x": ""}, {"f": ""}))

import random
import sys
from fractions import Fraction

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper

from envelope_cli.errors import InputError
from envelope_cli.estimate import estimate
from envelope_cli.exact import constants
from envelope_cli.expr.graph import ZERO, call, const, linear, maximum, var
from tests.support.onnx_graphs import NAMES, Builder, read


def assert_matches_runtime(add):
    points = add.normal(40, 3)
    expected = onnxruntime.InferenceSession(add.content()).run(None, {"X": points})[0].ravel()
    found = estimate(read(add.content()).term.value, dict(zip(NAMES, points.T.astype(float), strict=True)))
    assert found == pytest.approx(expected, rel=1e-4, abs=1e-4)


def scikit_network(activation):
    add = Builder()
    values = add("Cast", add("Scaler", "X", offset=[1.0, 2.0, 0.1], scale=[0.5, 0.3, 2.0]), to=TensorProto.FLOAT)
    for width, following in ((3, 5), (5, 4), (4, 1)):
        values = add("Add", add("MatMul", values, add.normal(width, following)), add.normal(1, following))
        values = add(activation, values) if following > 1 else values
    add("Reshape", values, [-1, 1])
    return add


@pytest.mark.parametrize("activation", ["Tanh", "Sigmoid", "Relu", "Identity"])
def test_scikit_learn_networks(activation):
    assert_matches_runtime(scikit_network(activation))


def test_scikit_learn_polynomials():
    add = Builder()
    scaled = add("Div", add("Sub", "X", add.normal(3)), add.normal(3))
    column = add("Shape", add("ArrayFeatureExtractor", scaled, [0]))
    features = [add("ConstantOfShape", column, value=numpy_helper.from_array(np.ones(1, np.float32)))]
    for powers in ([0], [1], [0, 0], [0, 2], [1, 1, 2]):
        features.append(add("ReduceProd", add("ArrayFeatureExtractor", scaled, powers), [1]))
    add("LinearRegressor", add("Concat", *features, axis=1), coefficients=add.normal(6).tolist(), intercepts=[0.3])
    assert_matches_runtime(add)


def through(add, values, element_type):
    return add("Cast", add("Cast", values, to=element_type), to=TensorProto.FLOAT)


ONE, TWO = np.float32(1), np.float32(2)
ELEMENTWISE = ["Softplus", "Erf", "Exp", "Sin", "Cos", "Atan", "LeakyRelu", "Elu", "Selu", "Gelu", "Softsign"]
ELEMENTWISE += ["Mish", "Neg", "Abs", "Dropout", "Flatten"]
LAYERS = {
    **{name: lambda add, x, name=name: add(name, x) for name in ELEMENTWISE},
    "tanh GELU": lambda add, x: add("Gelu", x, approximate="tanh"),
    "steep leak": lambda add, x: add("LeakyRelu", x, alpha=1.5),
    "softplus with threshold": lambda add, x: add("Where", add("Greater", x, ONE), x, add("Softplus", x)),
    "mask": lambda add, x: add("Mul", x, add("Cast", add("LessOrEqual", x, ONE), to=TensorProto.FLOAT)),
    "truth": lambda add, x: through(add, add("Relu", x), TensorProto.BOOL),
    "truncation": lambda add, x: through(add, x, TensorProto.INT32),
    "integer division": lambda add, x: add(
        "Cast", add("Div", add("Cast", x, to=TensorProto.INT64), -2), to=TensorProto.FLOAT
    ),
    "float16 weights": lambda add, x: add("Mul", x, through(add, add.normal(4) * 100, TensorProto.FLOAT16)),
    "weights on the left": lambda add, x: add("Transpose", add("MatMul", add.normal(4, 4), add("Transpose", x))),
    "computed weights": lambda add, x: add("MatMul", x, add("Tanh", add.normal(4, 4))),
    "layer used twice": lambda add, x: add("Mul", y := add("MatMul", x, add.normal(4, 4)), add("Add", y, ONE)),
    "layer norm": lambda add, x: add("LayerNormalization", x, *add.normal(2, 4)),
    "mean": lambda add, x: add("Sub", x, add("ReduceMean", x, [1])),
    "PReLU": lambda add, x: add("PRelu", x, add.normal(4)),
    "SiLU": lambda add, x: add("Mul", x, add("Sigmoid", x)),
    "Hardtanh": lambda add, x: add("Clip", x, -ONE, ONE),
    "upper clip": lambda add, x: add("Clip", x, "", ONE),
    "residual": lambda add, x: add("Sum", x, add("Tanh", add.linear(x, 4, 4)), add.normal(4)),
    "extremes": lambda add, x: add("Min", add("Max", x, add.normal(4)), TWO),
    "roots": lambda add, x: add("Reciprocal", add("Sqrt", add("Add", add("Pow", x, TWO), ONE))),
    "logarithm": lambda add, x: add("Log", add("Add", add("Pow", x, 4), add("Constant", value_float=0.5))),
    "batch norm": lambda add, x: add("BatchNormalization", x, *add.normal(3, 4), add.normal(4) ** 2),
    "scaled Gemm": lambda add, x: add(
        "Gemm", add("Transpose", x), add.normal(4, 4), ONE, transA=1, alpha=0.3, beta=2.0
    ),
    "slices": lambda add, x: add(
        "Concat", add("Slice", x, [-1], [0], [1], [-1]), add("Gather", x, [2], axis=1), axis=-1
    ),
    "axes": lambda add, x: add("Add", add("Squeeze", add("Unsqueeze", x, [1]), [1]), add("ReduceSum", x, [-1])),
    "kept length": lambda add, x: add("Reshape", x, [0, -1]),
}


@pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
def test_pytorch_layers(layer):
    add = Builder()
    add.linear(layer(add, add.linear("X", 3, 4)), 4, 1)
    assert_matches_runtime(add)


@pytest.mark.parametrize(
    ("activation", "neuron"), [("Tanh", lambda u: call("tanh", u)), ("Relu", lambda u: maximum(u, ZERO))]
)
def test_a_neuron_is_an_activation_of_one_sum_with_exact_weights(activation, neuron):
    add = Builder()
    add(activation, add("Add", add("MatMul", "X", np.float32([[0.1], [2], [-3]])), ONE))
    tenth = Fraction(13421773, 1 << 27)
    assert read(add.content()).term.value is neuron(linear(zip([tenth, 2, -3], map(var, NAMES), strict=True), 1))


def test_a_network_is_summarised():
    assert "3 inputs → scaling → dense 5 → Tanh → dense 4" in read(scikit_network("Tanh").content()).summary[2]


def test_a_division_counts_as_written():
    add = Builder()
    add("ReduceSum", add("Div", "X", "X"), [1])
    conditions = read(add.content()).term.conditions
    assert constants.satisfies(conditions, dict.fromkeys(NAMES, const(1)))
    assert not constants.satisfies(conditions, {"a": const(1), "b": ZERO, "c": const(1)})


def is_defined(content, *point):
    return constants.satisfies(read(content).term.conditions, dict(zip(NAMES, map(const, point), strict=True)))


def test_where_needs_only_the_branch_that_it_chooses():
    add = Builder()
    add("ReduceSum", add("Where", add("Greater", "X", -ONE), add("Log", "X"), "X"), [1])
    assert is_defined(add.content(), 1, -1, -2)
    assert not is_defined(add.content(), 1, 0, -2)


@pytest.mark.parametrize(
    ("element_type", "fits", "overflows"),
    [
        (TensorProto.FLOAT, 2**128 - 2**103 - 1, 2**128 - 2**103),
        (TensorProto.INT8, Fraction("-128.9"), -129),
        (TensorProto.UINT8, Fraction("255.9"), 256),
    ],
)
def test_a_cast_is_undefined_where_it_overflows(element_type, fits, overflows):
    add = Builder()
    add("ReduceSum", through(add, "X", element_type), [1])
    content = add.content(element_type=TensorProto.DOUBLE)
    assert is_defined(content, 0, fits, 0)
    assert not is_defined(content, 0, overflows, 0)


def test_a_float16_input_is_refused():
    add = Builder()
    add("ReduceSum", add("Cast", "X", to=TensorProto.FLOAT), [1])
    with pytest.raises(InputError, match="the input 'X' is in float16"):
        read(add.content(element_type=TensorProto.FLOAT16))


def external(add):
    add.linear("X", 3, 1)
    add.weights[0].data_location = TensorProto.EXTERNAL
    add.weights[0].external_data.add(key="location", value="weights.bin")


def squared_again_and_again(add):
    value = np.float32(1.1)
    for _ in range(60):
        value = add("Mul", value, value)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda add: add("LSTM", add("DFT", "X")), "unsupported ONNX operator: 'DFT', 'LSTM'"),
        (lambda add: add.linear("X", 3, 2), "gives 2 numbers"),
        (lambda add: add.linear("X", 4, 1), "cannot read the operator Gemm"),
        (lambda add: add("Relu", "missing"), "cannot read the operator Relu"),
        (lambda add: add("Cast", "X", to=TensorProto.FLOAT16), "Cast is in float16"),
        (lambda add: add("Cast", "X", to=TensorProto.BFLOAT16), "unsupported type bfloat16"),
        (lambda add: add("Cast", np.float64(1e39), to=TensorProto.FLOAT), "cannot hold it"),
        (lambda add: add("Mul", "X", np.float32("nan")), "not a number"),
        (lambda add: add("ConstantOfShape", [10**6, 10**6]), "larger than the limit"),
        (external, "separate file"),
        (squared_again_and_again, "grows beyond"),
    ],
)
def test_refusals_name_the_cause(build, message):
    add = Builder()
    build(add)
    with pytest.raises(InputError, match="m.onnx:1: .*" + message):
        read(add.content())


def test_the_number_of_inputs_must_agree():
    with pytest.raises(InputError, match="takes 3 inputs, but the spec has 2"):
        read(scikit_network("Tanh").content(), ["a", "b"])


def test_a_missing_extra_gets_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match=r'pip install "\.\[onnx\]"'):
        read(b"")


def test_damaged_bytes_give_a_model_or_a_refusal():
    generator, content, refused = random.Random(0), scikit_network("Tanh").content(), 0
    for _ in range(1500):
        damaged = bytearray(content)
        for _ in range(generator.randint(1, 3)):
            damaged[generator.randrange(len(damaged))] = generator.randrange(256)
        try:
            assert read(bytes(damaged)).term.value.free <= set(NAMES)
        except InputError:
            refused += 1
    assert 0 < refused < 1500

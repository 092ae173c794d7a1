import random
import sys
from fractions import Fraction

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from envelope_cli.errors import InputError
from envelope_cli.estimate import estimate
from envelope_cli.exact import constants
from envelope_cli.expr.graph import ZERO, call, const, linear, maximum, var
from envelope_cli.formula.onnx.reader import read_onnx
from envelope_cli.formula.source import SourceFile

NAMES = ["a", "b", "c"]
ML = {"Scaler", "LinearRegressor", "ArrayFeatureExtractor"}


class Builder:
    """A graph on one input X of shape [N, 3], whose last result is the output. Arrays become initializers."""

    def __init__(self):
        self.nodes, self.weights, self.random = [], [], np.random.default_rng(0)

    def normal(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    def __call__(self, operator, *inputs, **attributes):
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.weights.append(numpy_helper.from_array(np.asarray(value), f"w{len(self.weights)}"))
            names.append(value if isinstance(value, str) else self.weights[-1].name)
        domain = "ai.onnx.ml" if operator in ML else ""
        self.nodes.append(helper.make_node(operator, names, [f"t{len(self.nodes)}"], domain=domain, **attributes))
        return self.nodes[-1].output[0]

    def linear(self, values, inputs, outputs):
        """As PyTorch exports `nn.Linear`."""
        return self("Gemm", values, self.normal(outputs, inputs), self.normal(outputs), transB=1)

    def content(self, feeds=(("X", 3),)):
        inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width]) for name, width in feeds]
        output = helper.make_tensor_value_info(self.nodes[-1].output[0], TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "model", inputs, [output], self.weights)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("ai.onnx.ml", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def read(content, names=NAMES):
    return read_onnx(SourceFile("m.onnx", content), names)


def assert_matches_runtime(add):
    points = add.normal(40, 3)
    expected = onnxruntime.InferenceSession(add.content()).run(None, {"X": points})[0].ravel()
    found = estimate(read(add.content()).value, dict(zip(NAMES, points.T.astype(float), strict=True)))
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


ONE, TWO = np.float32(1), np.float32(2)
ELEMENTWISE = ["Softplus", "Erf", "Exp", "Sin", "Cos", "Atan", "LeakyRelu", "Elu", "Selu", "Gelu", "Softsign"]
ELEMENTWISE += ["Mish", "Neg", "Abs", "Dropout", "Flatten"]
LAYERS = {
    **{
        name: lambda add, x, name=name: add(name, x)
        for name in [
            "Softplus",
            "Erf",
            "Exp",
            "Sin",
            "Cos",
            "Atan",
            "LeakyRelu",
            "Elu",
            "Selu",
            "Gelu",
            "Softsign",
            "Neg",
            "Abs",
            "Dropout",
            "Flatten",
        ]
    },
    "tanh GELU": lambda add, x: add("Gelu", x, approximate="tanh"),
    "steep leak": lambda add, x: add("LeakyRelu", x, alpha=1.5),
    "softplus with threshold": lambda add, x: add("Where", add("Greater", x, ONE), x, add("Softplus", x)),
    "mask": lambda add, x: add("Mul", x, add("Cast", add("LessOrEqual", x, ONE), to=TensorProto.FLOAT)),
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
    assert read(add.content()).value is neuron(linear(zip([tenth, 2, -3], map(var, NAMES), strict=True), 1))


def test_a_network_is_summarised():
    assert "3 inputs → scaling → dense 5 → Tanh → dense 4" in read(scikit_network("Tanh").content()).summary[2]


def test_a_division_counts_as_written():
    add = Builder()
    add("ReduceSum", add("Div", "X", "X"), [1])
    conditions = read(add.content()).conditions
    assert constants.satisfies(conditions, dict.fromkeys(NAMES, const(1)))
    assert not constants.satisfies(conditions, {"a": const(1), "b": ZERO, "c": const(1)})


def test_separate_inputs_are_matched_by_name():
    add = Builder()
    add("Sub", "b", "a")
    assert read(add.content([("b", 1), ("a", 1)]), ["a", "b"]).value is var("b") - var("a")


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
        (lambda add: add("Softmax", add("Conv", "X")), "unsupported ONNX operator: 'Conv', 'Softmax'"),
        (lambda add: add.linear("X", 3, 2), "gives 2 numbers"),
        (lambda add: add.linear("X", 4, 1), "cannot read the operator Gemm"),
        (lambda add: add("Relu", "missing"), "cannot read the operator Relu"),
        (lambda add: add("Cast", "X", to=TensorProto.INT64), "Cast from real numbers"),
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
            assert read(bytes(damaged)).value.free <= set(NAMES)
        except InputError:
            refused += 1
    assert 0 < refused < 1500

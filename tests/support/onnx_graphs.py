"""ONNX models built in memory."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile

NAMES = ["a", "b", "c"]
ML = {"Scaler", "LinearRegressor", "ArrayFeatureExtractor"}


class Builder:
    """A graph on one input X of shape [N, 3], whose last result is the output. Arrays become initializers."""

    def __init__(self, seed=0):
        self.nodes, self.weights, self.random = [], [], np.random.default_rng(seed)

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

    def content(self, feeds=(("X", 3),), element_type=TensorProto.FLOAT):
        inputs = [helper.make_tensor_value_info(name, element_type, [None, *shape]) for name, *shape in feeds]
        output = helper.make_tensor_value_info(self.nodes[-1].output[0], TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "model", inputs, [output], self.weights)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("ai.onnx.ml", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def read(content, names=NAMES):
    return read_model(SourceFile("m.onnx", content), ModelRequest(dict.fromkeys(names, ""), {"f": ""}))


def heads(widths):
    """A model of two inputs, in which each output of the given width has a dense layer of its own."""
    rng, value = np.random.default_rng(0), helper.make_tensor_value_info
    weights = [numpy_helper.from_array(rng.normal(size=(2, n)).astype("f"), f"W{name}") for name, n in widths.items()]
    nodes = [helper.make_node("MatMul", ["X", f"W{name}"], [name]) for name in widths]
    outputs = [value(name, TensorProto.FLOAT, [None, width]) for name, width in widths.items()]
    body = helper.make_graph(nodes, "heads", [value("X", TensorProto.FLOAT, [None, 2])], outputs, weights)
    return helper.make_model(body, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()

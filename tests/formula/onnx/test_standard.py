"""The standard's own cases for each operator. Every float in them is an input, so it is read as a computed value."""

import warnings
from importlib import import_module

import numpy as np
import pytest
from onnx import helper
from onnx.backend.test.case import node as cases

from envelope_cli.exact.balls import approximate
from envelope_cli.formula.onnx.graphs import Graph
from envelope_cli.formula.onnx.tensors import Operator, Reading, stored
from envelope_cli.formula.program.instructions import Place

MODULES = """acos acosh argmax argmin asin asinh atanh ceil celu clip concat conv cosh cumsum equal expand floor gather
gatherelements globalaveragepool globalmaxpool groupnormalization hardmax hardsigmoid hardswish
layernormalization logsoftmax matmul max mean pow prelu reducel1 reducel2 reduce_log_sum_exp reducemax reducemin
reducesumsquare reshape round shrink sign sinh size softmax split tan thresholdedrelu tile trilu where xor
and_ not_ or_ instance_normalization"""
LARGEST = 64  # entries in a tensor


def is_plain(array):
    is_number = np.asarray(array).dtype.name in ("float32", "float64", "int32", "int64", "bool")
    return is_number and 0 < np.size(array) <= LARGEST and np.isfinite(array).all()


@pytest.mark.parametrize("module", MODULES.split())
def test_node_cases(module, monkeypatch):
    found = []

    def record(node, inputs, outputs, name, **options):
        if all(map(is_plain, [*inputs, *outputs])) and "int" not in name:
            opset = options["opset_imports"][0].version if "opset_imports" in options else 21
            found.append((node, inputs, outputs, name, opset))

    # Importing a module runs its cases. The usual `expect` would also expand each into a model, which is slow.
    monkeypatch.setattr(cases, "expect", record)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        import_module(f"{cases.__name__}.{module}")
    assert found
    for node, inputs, outputs, name, opset in found:
        reading = Reading(opset=opset)
        op = Operator(reading, {}, Place())
        graph = helper.make_graph([node], name, [], [helper.make_empty_tensor_value_info(node.output[0])])
        tensors = [op.computed(stored(it, it.dtype)) if it.dtype.kind == "f" else np.asarray(it) for it in inputs]
        (result,) = Graph(graph, reading).run(dict(zip(filter(None, node.input), tensors, strict=True)))
        values = np.reshape([approximate(reading.lower(entry)) for entry in op.computed(result).flat], result.shape)
        assert values.shape == np.shape(outputs[0]), name
        assert np.allclose(values, outputs[0], 1e-3, 1e-4), name

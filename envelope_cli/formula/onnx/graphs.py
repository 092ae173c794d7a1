"""Running an ONNX graph on tensors of instructions, a node at a time."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from envelope_cli.formula.onnx.activations import ACTIVATIONS
from envelope_cli.formula.onnx.messages import array_of, message_classes, value_of
from envelope_cli.formula.onnx.operators import OPERATORS
from envelope_cli.formula.onnx.tensors import Operator, Reading, Tensor, Unsupported, format_of, stored
from envelope_cli.formula.program.formats import FORMATS, Format
from envelope_cli.formula.program.instructions import Place
from envelope_cli.formula.program.lowering import conditions_of


def format_named(element_type: int, subject: str) -> Format:
    name = message_classes().TensorProto.DataType.Name(element_type).lower()
    if format := FORMATS.get({"float": "float32", "double": "float64"}.get(name, name)):
        return format
    raise Unsupported(f"{subject} has the unsupported type {name}; export the model in float32 or float64")


def _tensor(proto: Any, reading: Reading, *, of_trees: bool = False) -> Tensor:
    """Trees cost less than weights, may have infinite thresholds, and part their sets by NaNs."""
    if proto.data_location == proto.EXTERNAL or proto.external_data:
        raise Unsupported(
            "the weights are in a separate file, which the evidence would not cover; save the model as one file"
            " (PyTorch: `external_data=False`)"
        )
    format = format_named(proto.data_type, f"the tensor {proto.name[:40]!r}")
    reading.reserve(proto.dims, weight=0.01 if of_trees else 1)
    array = array_of(proto, format.name)
    return array if of_trees else stored(array, format.name)


def _operator(node: Any, reading: Reading) -> Operator:
    values = {attribute.name: value_of(attribute) for attribute in node.attribute}
    if node.op_type == "Cast":  # before opset 6, the type is given by its name
        to, types = values["to"], message_classes().TensorProto.DataType
        values["to"] = format_named(types.Value(to.decode()) if type(to) is bytes else to, "a Cast")
    of_trees = node.op_type.startswith("TreeEnsemble")
    tensors = {it.name: _tensor(it.t, reading, of_trees=of_trees) for it in node.attribute if it.type == it.TENSOR}
    place = Place(f"the ONNX operator {node.op_type}")
    return Operator(reading, values | tensors, place, len(node.output))


def _subgraphs(node: Any) -> dict[str, Any]:
    return {attribute.name: attribute.g for attribute in node.attribute if attribute.type == attribute.GRAPH}


def all_nodes(graph: Any) -> list[Any]:
    """With those of the graphs that its nodes hold."""
    nodes = list(graph.node)
    for node in nodes:
        nodes += [inner for subgraph in _subgraphs(node).values() for inner in subgraph.node]
    return nodes


@contextmanager
def reading_of(subject: str) -> Iterator[None]:
    """Shapes or attributes that do not fit together show as errors of NumPy or Python."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        cause = ascii(str(error))[1:-1][:120]
        message = f"cannot read {subject} ({cause}); export the model again, with an example of one row"
        raise Unsupported(message) from None


class Graph:
    def __init__(self, proto: Any, reading: Reading) -> None:
        self.inputs = [each.name for each in proto.input]
        self._outputs = [each.name for each in proto.output]
        with reading_of("the weights"):
            self._weights = {each.name: _tensor(each, reading) for each in proto.initializer}
        self._steps = []
        for node in proto.node:
            with reading_of(f"the operator {node.op_type}"):
                inner = {name: Graph(subgraph, reading) for name, subgraph in _subgraphs(node).items()}
                self._steps.append((node, _operator(node, reading), inner))

    def run(self, inputs: dict[str, Tensor], outer: MutableMapping[str, Tensor] | None = None) -> list[Tensor]:
        """`outer` has the tensors of the graphs around this one."""
        tensors = ChainMap(self._weights | inputs, outer or {})
        for node, op, inner in self._steps:
            if inner:
                bodies = {name: partial(graph._call, tensors) for name, graph in inner.items()}
                op = replace(op, attributes=op.attributes | bodies)
            with reading_of(f"the operator {node.op_type}"):
                results = _apply(node.op_type, op, [tensors[name] if name else None for name in node.input])
            tensors.update(zip(node.output, results, strict=False))  # an optional result is missed only if it is used
        with reading_of("the output"):
            return [tensors[name] for name in self._outputs]

    def _call(self, outer: MutableMapping[str, Tensor], *operands: Tensor) -> list[Tensor]:
        return self.run(dict(zip(self.inputs, operands, strict=True)), outer)


def _apply(name: str, op: Operator, operands: list[Any]) -> list[Tensor]:
    if op.attributes.get("broadcast") and "axis" in op.attributes:  # before opset 7: where the second operand starts
        first, second = operands
        trailing = first.ndim - range(first.ndim)[op.attributes["axis"]] - second.ndim
        operands = [first, second.reshape(second.shape + (1,) * trailing)]
    given = OPERATORS[name](op, *operands)
    results = [np.asarray(each) for each in (given if isinstance(given, list) else [given])]
    op.reading.reserve([1], weight=5)
    for result in results:
        op.reading.reserve(result.shape, weight=0.1 if result.dtype == object else 0.01)
    if name in ACTIVATIONS:
        op.reading.layers.append(name)
    if any(each is not None and each.dtype == object for each in operands):
        return results
    return [_folded(result, op.reading) for result in results]


def _folded(tensor: Tensor, reading: Reading) -> Tensor:
    """Integers and truths that follow from stored ones are stored too, so that they can serve as shapes and indices."""
    if tensor.dtype != object or not tensor.size or format_of(tensor).kind == "float":
        return tensor
    numbers = [reading.lower(entry).rational for entry in tensor.flat]
    if None in numbers or any(map(conditions_of, tensor.flat)):
        return tensor
    return np.array([int(number or 0) for number in numbers], format_of(tensor).name).reshape(tensor.shape)

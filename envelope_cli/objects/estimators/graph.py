"""Writing an ONNX graph, and choosing each estimator's converter by its exact class."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from envelope_cli.errors import InputError
from envelope_cli.records import record

OUTPUT = "predict(X)"
EXPORT_IT = "export it to ONNX and pass that, for a proof about the exported model"

# Takes an estimator and the tensor of its features, of the shape [N, k], and gives that of its result.
Converter: TypeAlias = Callable[[Any, "Tensor"], "Tensor"]


class Indices(list[int]):
    """Positions or axes. Any other list holds numbers, such as weights that a user has set."""


class Graph:
    def __init__(self, converters: Mapping[str, Converter]) -> None:
        self.converters = converters  # by the library and the name of the class, as in "sklearn.Ridge"
        self.inputs: list[Any] = []
        self.nodes: list[Any] = []
        self.weights: list[Any] = []

    def input(self, name: str, width: int) -> Tensor:
        self.inputs.append(helper.make_tensor_value_info(name, TensorProto.DOUBLE, [None, width]))
        return Tensor(self, name)

    def name_of(self, operand: Any) -> str:
        """Of a tensor, or of a constant that is stored for it: as float64, unless it is `Indices`."""
        if isinstance(operand, Tensor):
            return operand.name
        array = np.asarray(operand, np.int64) if isinstance(operand, Indices) else dense(operand)
        self.weights.append(numpy_helper.from_array(array, name := f"constant {len(self.weights)}"))
        return name

    def content(self, result: Tensor, producer: str) -> bytes:
        last = helper.make_node("Identity", [result.name], [OUTPUT])
        output = helper.make_tensor_value_info(OUTPUT, TensorProto.DOUBLE, [None, None])
        graph = helper.make_graph([*self.nodes, last], "estimator", self.inputs, [output], self.weights)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10, producer_name=producer)
        return bytes(model.SerializeToString(deterministic=True))


@record
class Tensor:
    graph: Graph
    name: str

    def apply(self, operator: str, *others: Any, **attributes: Any) -> Tensor:
        operands, name = [self.name, *map(self.graph.name_of, others)], f"value {len(self.graph.nodes)}"
        self.graph.nodes.append(helper.make_node(operator, operands, [name], **attributes))
        return Tensor(self.graph, name)

    def __add__(self, other: object) -> Tensor:
        return self.apply("Add", other)

    def __sub__(self, other: object) -> Tensor:
        return self.apply("Sub", other)

    def __mul__(self, other: object) -> Tensor:
        return self.apply("Mul", other)

    def __truediv__(self, other: object) -> Tensor:
        return self.apply("Div", other)

    def __matmul__(self, other: object) -> Tensor:
        return self.apply("MatMul", other)

    def columns(self, indices: Any) -> Tensor:
        return self.apply("Gather", Indices(map(int, indices)), axis=1)

    def through(self, estimator: Any) -> Tensor:
        """The estimator's `predict`, or a transformer's `transform`. A subclass may compute anything else."""
        if estimator is None or (isinstance(estimator, str) and estimator == "passthrough"):
            return self
        return self.graph.converters[known_class(estimator, self.graph.converters)](estimator, self)


def known_class(estimator: Any, known: Mapping[str, object], role: str = "") -> str:
    own, *parents = (f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in type(estimator).__mro__)
    name = type(estimator).__name__
    if own not in known:
        parent = next((each.partition(".")[2] for each in parents if each in known), None)
        doubt = f", which is derived from {parent} and may compute something else" if parent else ""
        raise InputError(f"envcert does not convert {name}{role}{doubt}; {EXPORT_IT}")
    methods = [key for key in vars(estimator) if callable(getattr(type(estimator), key, None))]
    if methods:
        raise InputError(f"this {name} has its own {methods[0]}, which may compute something else; remove it")
    return own


def unsupported(estimator: Any, setting: str) -> InputError:
    return InputError(f"envcert does not convert {type(estimator).__name__} with {setting}; {EXPORT_IT}")


def dense(numbers: Any) -> Any:
    return np.asarray(numbers.toarray() if hasattr(numbers, "toarray") else numbers, np.float64)


def side_by_side(parts: Sequence[Tensor]) -> Tensor:
    return parts[0].apply("Concat", *parts[1:], axis=1) if parts[1:] else parts[0]


def in_sklearn(converters: Mapping[str, Converter]) -> dict[str, Converter]:
    """A key has the names of any number of classes."""
    return {f"sklearn.{name}": converter for names, converter in converters.items() for name in names.split()}

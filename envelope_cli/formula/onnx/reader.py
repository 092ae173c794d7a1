"""Reading an ONNX model as one scalar expression, with its weights exact.

The graph is run on a batch of one row, whose entries are variables. `onnx_operators` has the operators.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from envelope_cli.errors import InputError, MissingExtra
from envelope_cli.expr.graph import Node, lift, var, walk
from envelope_cli.expr.term import Condition
from envelope_cli.formula.onnx.operators import ACTIVATIONS, OPERATORS
from envelope_cli.formula.onnx.tensors import Operation, Run, Tensor, Unsupported, exact
from envelope_cli.formula.source import SourceFile

MAX_BYTES = 16 << 20
MAX_OPERATIONS = 20_000
DOMAINS = ("", "ai.onnx", "ai.onnx.ml")


@dataclass(frozen=True)
class OnnxModel:
    value: Node
    conditions: tuple[Condition, ...]
    summary: tuple[str, ...]  # a sentence an entry
    complexity: int  # the number of weights and operations in the expression


def read_onnx(source: SourceFile, input_names: Sequence[str]) -> OnnxModel:
    """The model's columns are the inputs, in order."""
    model = _parse(source)
    try:
        return _convert(model, list(input_names))
    except Unsupported as error:
        raise InputError(str(error), source.name, 1) from None


def count_inputs(source: SourceFile) -> int | None:
    """How many numbers the model takes, if it says."""
    widths = [_width(feed) for feed in _feeds(_parse(source).graph)]
    return sum(width or 0 for width in widths) if all(widths) else None


def _parse(source: SourceFile) -> Any:
    try:
        import onnx
        from google.protobuf.message import DecodeError
    except ImportError:
        message = 'reading ONNX needs an extra; in envcert\'s folder, run: pip install ".[onnx]"'
        raise MissingExtra(message, source.name, 1) from None
    source.limit_size(MAX_BYTES)
    try:
        model = onnx.load_model_from_string(source.content)
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.output:
        raise InputError("this is not an ONNX model, or it is damaged; export it again", source.name, 1)
    return model


def _feeds(graph: Any) -> list[Any]:
    weights = {tensor.name for tensor in graph.initializer}
    return [feed for feed in graph.input if feed.name not in weights]


def _width(feed: Any) -> int | None:
    """The numbers in one row of a graph input."""
    tensor = feed.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    last = tensor.shape.dim[-1].dim_value if tensor.shape.dim else 1
    return max(last, 0) or (1 if len(tensor.shape.dim) == 1 else None)


def _variables(graph: Any, names: list[str]) -> dict[str, Tensor]:
    feeds = _feeds(graph)
    if sorted(feed.name for feed in feeds) == sorted(names):
        names = [feed.name for feed in feeds]
    widths = [_width(feed) or (len(names) if len(feeds) == 1 else 1) for feed in feeds]
    if sum(widths) != len(names):
        raise Unsupported(
            f"the model takes {sum(widths)} inputs, but the spec has {len(names)} ({', '.join(names)});"
            " list the spec's inputs in the order of the model's columns"
        )
    tensors, remaining = {}, iter(names)
    for feed, width in zip(feeds, widths, strict=True):
        if not _is_float(feed.type.tensor_type.elem_type):
            raise Unsupported(f"the input {feed.name[:40]!r} is not floating-point; export the model with float inputs")
        rank = min(len(feed.type.tensor_type.shape.dim) or 2, 8)
        row = np.array([var(next(remaining)) for _ in range(width)], object)
        tensors[feed.name] = row.reshape((1,) * (rank - 1) + (width,))
    return tensors


def _is_float(element_type: int) -> bool:
    from onnx import TensorProto

    return element_type in (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)


def _tensor(proto: Any, run: Run) -> Tensor:
    from onnx import TensorProto, numpy_helper

    if proto.data_location == TensorProto.EXTERNAL or proto.external_data:
        raise Unsupported(
            "the weights are in a separate file, which the evidence would not cover; save the model as one file"
            " (PyTorch: `external_data=False`)"
        )
    if not _is_float(proto.data_type) and proto.data_type not in (TensorProto.INT32, TensorProto.INT64):
        raise Unsupported(
            f"the tensor {proto.name[:40]!r} has an unsupported type; export with float or double weights"
        )
    run.reserve(proto.dims)
    array = numpy_helper.to_array(proto)
    return exact(array) if array.dtype.kind == "f" else array.astype(np.int64)


def _attributes(node: Any, run: Run) -> dict[str, Any]:
    from onnx import TensorProto, helper

    values = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    if node.op_type == "Cast":
        values["to_float"] = _is_float(values.pop("to"))
    return {name: _tensor(value, run) if isinstance(value, TensorProto) else value for name, value in values.items()}


def _convert(model: Any, names: list[str]) -> OnnxModel:
    graph, run = model.graph, Run()
    if len(graph.node) > MAX_OPERATIONS:
        raise Unsupported(f"the model has more than the limit of {MAX_OPERATIONS:,} operations; use a smaller one")
    unknown = {
        node.op_type if node.domain in DOMAINS else f"{node.domain}.{node.op_type}"
        for node in graph.node
        if node.op_type not in OPERATORS or node.domain not in DOMAINS
    }
    if unknown:
        raise Unsupported(
            f"unsupported ONNX operator: {', '.join(ascii(name[:60]) for name in sorted(map(str, unknown))[:8])};"
            " envcert reads dense networks and polynomials, so export one of those or write the model as a formula"
        )
    if any(each.domain in DOMAINS[:2] and each.version < 7 for each in model.opset_import) or model.functions:
        raise Unsupported("the model has local functions or an opset below 7; export it again without them")
    step = "the weights"
    try:
        tensors = {proto.name: _tensor(proto, run) for proto in graph.initializer} | _variables(graph, names)
        for node in graph.node:
            step = f"the operator {node.op_type}"
            operation = Operation(run, _attributes(node, run))
            result = np.asarray(OPERATORS[node.op_type](operation, *[tensors[at] if at else None for at in node.input]))
            run.reserve(result.shape, weight=0.1)
            tensors[node.output[0]] = result
            if node.op_type in ACTIVATIONS:
                run.layers.append(node.op_type)
        step = "the output"
        outputs = [lift(entry) for output in graph.output for entry in tensors[output.name].ravel().tolist()]
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        cause = ascii(str(error))[1:-1][:120]
        raise Unsupported(f"cannot read {step} ({cause}); export the model again, with an example of one row") from None
    if len(outputs) != 1:
        raise Unsupported(f"the model gives {len(outputs)} numbers for a row; export it with one output")
    complexity = sum(len(node.args) + (node.op == "sum") for node in walk(outputs[0]))
    return OnnxModel(outputs[0], tuple(run.conditions), _summary(model, names, run), max(complexity, 1))


def _summary(model: Any, names: list[str], run: Run) -> tuple[str, ...]:
    producer = " ".join(filter(str.isprintable, f"{model.producer_name} {model.producer_version}".split()))[:60]
    counts = Counter(node.op_type for node in model.graph.node)
    return (
        f"ONNX model from {producer or 'an unnamed producer'}, read in real arithmetic with its weights exact.",
        f"Inputs: {', '.join(names)}.",
        f"Layers: {' → '.join([f'{len(names)} inputs', *run.layers][:40])}.",
        f"Operators: {', '.join(f'{count} {name}' for name, count in sorted(counts.items()))}.",
    )

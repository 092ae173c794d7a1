"""Reading an ONNX model as a program, with its weights exact.

The graph is run on a batch of one row, whose entries are the program's inputs. Each operator writes its instructions.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from envelope_cli.errors import InputError, MissingExtra
from envelope_cli.expr.graph import walk
from envelope_cli.formula.onnx import trees
from envelope_cli.formula.onnx.inputs import Feed, assign_inputs, feeds_of
from envelope_cli.formula.onnx.operators import ACTIVATIONS, OPERATORS
from envelope_cli.formula.onnx.tensors import Operator, Reading, Tensor, Unsupported, in_float16, stored
from envelope_cli.formula.program.formats import FLOAT16, FORMATS, Format
from envelope_cli.formula.program.instructions import Instruction, Place, Program
from envelope_cli.formula.program.operations import Input
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import shorten

MAX_BYTES = 64 << 20
MAX_OPERATIONS = 20_000
DOMAINS = ("", "ai.onnx", "ai.onnx.ml")


@dataclass(frozen=True)
class OnnxModel:
    program: Program  # its outputs have the graph's names, with the column where there are several: "Y[:, 0]"
    variables: Mapping[str, str]  # the graph's input, named in the same way -> the spec's input
    summary: tuple[str, ...]  # a sentence an entry
    complexity: int  # the number of weights and operations in the outputs' expressions


def read_onnx(source: SourceFile, input_names: Sequence[str]) -> OnnxModel:
    model = _parse(source)
    try:
        return _convert(model, input_names)
    except Unsupported as error:
        raise InputError(str(error), source.name, 1) from None


def count_inputs(source: SourceFile) -> int | None:
    """How many numbers the model takes, if it says."""
    widths = [feed.width for feed in feeds_of(_parse(source).graph)]
    return sum(widths) if all(widths) else None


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


def _format(element_type: int, subject: str) -> Format:
    from onnx import TensorProto

    name = TensorProto.DataType.Name(element_type).lower()
    if format := FORMATS.get({"float": "float32", "double": "float64"}.get(name, name)):
        return format
    raise Unsupported(f"{subject} has the unsupported type {name}; export the model in float32 or float64")


def _columns(name: str, width: int) -> list[str]:
    return [name] if width == 1 else [f"{name}[:, {column}]" for column in range(width)]


def _inputs(feed: Feed, names: list[str]) -> Tensor:
    subject = f"the input {shorten(feed.name)!r}"
    format = _format(feed.element_type, subject)
    if format is FLOAT16:
        raise in_float16(subject)
    if format.kind != "float":
        raise Unsupported(f"{subject} is not floating-point; export the model with float inputs")
    return np.array([Instruction(Input(name), (), format, Place(name)) for name in names], object).reshape(feed.shape)


def _tensor(proto: Any, reading: Reading, *, of_trees: bool = False) -> Tensor:
    """Trees cost less than weights, may have infinite thresholds, and part their sets by NaNs."""
    from onnx import TensorProto, numpy_helper

    if proto.data_location == TensorProto.EXTERNAL or proto.external_data:
        raise Unsupported(
            "the weights are in a separate file, which the evidence would not cover; save the model as one file"
            " (PyTorch: `external_data=False`)"
        )
    format = _format(proto.data_type, f"the tensor {proto.name[:40]!r}")
    reading.reserve(proto.dims, weight=0.01 if of_trees else 1)
    if of_trees:
        return numpy_helper.to_array(proto)
    return stored(numpy_helper.to_array(proto), format.name)


def _operator(node: Any, reading: Reading) -> Operator:
    from onnx import TensorProto, helper

    values = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    if node.op_type == "Cast":
        values["to"] = _format(values["to"], "a Cast")
    of_trees = node.op_type.startswith("TreeEnsemble")
    tensors = {name: _tensor(it, reading, of_trees=of_trees) for name, it in values.items() if type(it) is TensorProto}
    return Operator(reading, values | tensors, Place(f"the ONNX operator {node.op_type}"))


def _refuse_unsupported(model: Any) -> None:
    graph = model.graph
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
            " envcert reads dense networks, polynomials and regression trees; export one of those, or write a formula"
        )
    if any(each.domain in DOMAINS[:2] and each.version < 7 for each in model.opset_import) or model.functions:
        raise Unsupported("the model has local functions or an opset below 7; export it again without them")


def _convert(model: Any, names: Sequence[str]) -> OnnxModel:
    _refuse_unsupported(model)
    graph, reading = model.graph, Reading()
    feeds = assign_inputs(feeds_of(graph), names)
    step = "the weights"
    try:
        tensors = {proto.name: _tensor(proto, reading) for proto in graph.initializer}
        tensors |= {feed.name: _inputs(feed, filling) for feed, filling in feeds.items()}
        inputs = {entry.operation.name: entry for feed in feeds for entry in tensors[feed.name].flat}
        for node in graph.node:
            step = f"the operator {node.op_type}"
            operands = [tensors[name] if name else None for name in node.input]
            result = np.asarray(OPERATORS[node.op_type](_operator(node, reading), *operands))
            reading.reserve(result.shape, weight=0.1 if result.dtype == object else 0.01)
            tensors[node.output[0]] = result
            if node.op_type in ACTIVATIONS:
                reading.layers.append(node.op_type)
        step = "the output"
        outputs = _outputs(graph, tensors, Operator(reading, {}, Place(step)))
        values = [reading.lower(output) for output in outputs.values()]
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        cause = ascii(str(error))[1:-1][:120]
        raise Unsupported(f"cannot read {step} ({cause}); export the model again, with an example of one row") from None
    variables = {
        column: name
        for feed, filling in feeds.items()
        for column, name in zip(_columns(shorten(feed.name), feed.width), filling, strict=True)
    }
    complexity = sum(len(node.args) + (node.op == "sum") for node in walk(*values))
    complexity += sum(forest.splits.operand.size for forest in reading.forests)
    program = Program({name: inputs[name] for name in names}, outputs, may_fuse=True)
    return OnnxModel(program, variables, _summary(model, names, reading), max(complexity, 1))


def _outputs(graph: Any, tensors: Mapping[str, Tensor], op: Operator) -> dict[str, Instruction]:
    outputs: dict[str, Instruction] = {}
    for output in graph.output:
        entries = op.each(lambda entry: entry, tensors[output.name]).ravel()
        for name, entry in zip(_columns(str(output.name), len(entries)), entries, strict=True):
            if name in outputs:
                raise Unsupported(f"two outputs of the model have the name {shorten(name)!r}; export it again")
            outputs[name] = entry
    return outputs


def _summary(model: Any, names: Sequence[str], reading: Reading) -> tuple[str, ...]:
    producer = " ".join(filter(str.isprintable, f"{model.producer_name} {model.producer_version}".split()))[:60]
    counts = Counter(node.op_type for node in model.graph.node)
    return (
        f"ONNX model from {producer or 'an unnamed producer'}, read in real arithmetic with its weights exact.",
        f"Inputs: {', '.join(names)}.",
        f"Layers: {' → '.join([f'{len(names)} inputs', *reading.layers][:40])}.",
        *trees.summary(reading.forests),
        f"Operators: {', '.join(f'{count} {name}' for name, count in sorted(counts.items()))}.",
    )

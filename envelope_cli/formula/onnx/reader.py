"""Reading an ONNX model as a program, with its weights exact.

The graph is run on a batch of one row, whose entries are the program's inputs. Each operator writes its instructions.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from envelope_cli.errors import InputError, MissingExtra
from envelope_cli.expr.graph import walk
from envelope_cli.expr.kernel_sums import KernelSum
from envelope_cli.formula.onnx import trees
from envelope_cli.formula.onnx.graphs import Graph, all_nodes, format_named, reading_of
from envelope_cli.formula.onnx.inputs import Feed, assign_inputs, feeds_of
from envelope_cli.formula.onnx.messages import message_classes
from envelope_cli.formula.onnx.operators import OPERATORS
from envelope_cli.formula.onnx.tensors import Operator, Reading, Tensor, Unsupported, refuse_float16
from envelope_cli.formula.program.formats import FLOAT16
from envelope_cli.formula.program.instructions import Instruction, Place, Program
from envelope_cli.formula.program.operations import Input
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import shorten
from envelope_cli.records import record

MAX_BYTES = 64 << 20
MAX_OPERATIONS = 20_000
DOMAINS = ("", "ai.onnx", "ai.onnx.ml")


@record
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
        from google.protobuf.message import DecodeError

        model = message_classes().ModelProto()
    except ImportError:
        message = 'reading ONNX needs an extra; in envcert\'s folder, run: pip install ".[onnx]"'
        raise MissingExtra(message, source.name, 1) from None
    source.limit_size(MAX_BYTES)
    try:
        is_whole = model.ParseFromString(source.content) == len(source.content)
    except DecodeError:
        is_whole = False
    if not is_whole or not model.graph.output:
        raise InputError("this is not an ONNX model, or it is damaged; export it again", source.name, 1)
    return model


def _columns(name: str, width: int) -> list[str]:
    return [name] if width == 1 else [f"{name}[:, {column}]" for column in range(width)]


def _inputs(feed: Feed, names: list[str]) -> Tensor:
    subject = f"the input {shorten(feed.name)!r}"
    format = format_named(feed.element_type, subject)
    if format is FLOAT16:
        refuse_float16(subject)
    if format.kind != "float":
        raise Unsupported(f"{subject} is not floating-point; export the model with float inputs")
    return np.array([Instruction(Input(name), (), format, Place(name)) for name in names], object).reshape(feed.shape)


def _refuse_unsupported(model: Any, nodes: Sequence[Any]) -> None:
    if len(nodes) > MAX_OPERATIONS:
        raise Unsupported(f"the model has more than the limit of {MAX_OPERATIONS:,} operations; use a smaller one")
    if model.functions:
        raise Unsupported("the model has local functions; expand them with `onnx.inliner.inline_local_functions`")
    known = {(domain, name) for domain in DOMAINS for name in OPERATORS} | {("com.microsoft", "CDist")}
    unknown = {
        node.op_type if node.domain in DOMAINS else f"{node.domain}.{node.op_type}"
        for node in nodes
        if (node.domain, node.op_type) not in known
    }
    if unknown:
        raise Unsupported(
            f"unsupported ONNX operator: {', '.join(ascii(name[:60]) for name in sorted(map(str, unknown))[:8])};"
            " envcert reads networks, polynomials, regression trees and kernel models; export one of those,"
            " or write a formula"
        )


def _opset(model: Any) -> int:
    """Files from before opsets were numbered have the first."""
    versions = {each.version for each in model.opset_import if each.domain in DOMAINS[:2]} or {1}
    if len(versions) > 1:
        raise Unsupported("the model names two opsets of the standard operators; export it again")
    return int(versions.pop())


def _convert(model: Any, names: Sequence[str]) -> OnnxModel:
    _refuse_unsupported(model, all_nodes(model.graph))
    graph, reading = model.graph, Reading(opset=_opset(model))
    feeds = assign_inputs(feeds_of(graph), names)
    with reading_of("the inputs"):
        tensors = {feed.name: _inputs(feed, filling) for feed, filling in feeds.items()}
    inputs = {entry.operation.name: entry for tensor in tensors.values() for entry in tensor.flat}
    results = Graph(graph, reading).run(tensors)
    with reading_of("the output"):
        outputs = _outputs(graph, results, Operator(reading, {}, Place("the output")))
        values = [reading.lower(output) for output in outputs.values()]
    variables = {
        column: name
        for feed, filling in feeds.items()
        for column, name in zip(_columns(shorten(feed.name), feed.width), filling, strict=True)
    }
    nodes = walk(*values)
    sums = list(dict.fromkeys(node.data.kernels for node in nodes if node.op == "kernels"))
    complexity = sum(len(node.args) + (node.op == "sum") for node in nodes)
    complexity += sum(len(each.weights) * (len(each.scales) + 1) for each in sums)
    complexity += sum(forest.splits.operand.size for forest in reading.forests)
    program = Program({name: inputs[name] for name in names}, outputs, may_fuse=True)
    return OnnxModel(program, variables, _summary(model, names, reading, sums), max(complexity, 1))


def _outputs(graph: Any, results: Sequence[Tensor], op: Operator) -> dict[str, Instruction]:
    outputs: dict[str, Instruction] = {}
    for output, result in zip(graph.output, results, strict=True):
        entries = op.each(lambda entry: entry, result).ravel()
        for name, entry in zip(_columns(str(output.name), len(entries)), entries, strict=True):
            if name in outputs:
                raise Unsupported(f"two outputs of the model have the name {shorten(name)!r}; export it again")
            outputs[name] = entry
    return outputs


def _summary(model: Any, names: Sequence[str], reading: Reading, sums: Sequence[KernelSum]) -> tuple[str, ...]:
    producer = " ".join(filter(str.isprintable, f"{model.producer_name} {model.producer_version}".split()))[:60]
    counts = Counter(node.op_type for node in model.graph.node)
    return (
        f"ONNX model from {producer or 'an unnamed producer'}, read in real arithmetic with its weights exact.",
        f"Inputs: {', '.join(names)}.",
        f"Layers: {' → '.join([f'{len(names)} inputs', *reading.layers][:40])}.",
        *trees.summary(reading.forests),
        *([f"Radial kernels: {sum(len(each.weights) for each in sums):,}."] if sums else []),
        f"Operators: {', '.join(f'{count} {name}' for name, count in sorted(counts.items()))}.",
    )

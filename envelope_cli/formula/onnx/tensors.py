"""The tensors that ONNX operators work on, and the limits on their size.

A tensor that is stored in the file, or only rearranged from such, is a NumPy array of its own type. Any other is an
object array of the instructions that compute its entries.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from envelope_cli.expr.forest import Forest
from envelope_cli.expr.graph import Node, post_order
from envelope_cli.formula.program.formats import BOOL, FLOAT16, FORMATS, REAL, Format
from envelope_cli.formula.program.instructions import Instruction, Operation, Place
from envelope_cli.formula.program.lowering import node_of
from envelope_cli.formula.program.operations import (
    ADD,
    DIVIDE,
    MULTIPLY,
    Call,
    Cast,
    Choose,
    Compare,
    Constant,
    Dense,
    Element,
    Sum,
)
from envelope_cli.guards import refuse
from envelope_cli.records import record

Tensor: TypeAlias = NDArray[Any]
MAX_WORK = 1_100_000  # weights read, and terms built
MAX_WEIGHTS = 500_000  # roughly what that allows
MAX_CONSTANT_BITS = 1 << 14


class Unsupported(Exception):
    """A model that cannot be read. The message has the remedy."""


@dataclass
class Reading:
    """What one pass through the graph gathers."""

    layers: list[str] = field(default_factory=list)
    forests: list[Forest] = field(default_factory=list)
    work: float = 0
    opset: int = 0  # of the standard's own operators

    def reserve(self, shape: Sequence[int], weight: float = 1) -> None:
        """Count the work for a tensor before it is built."""
        self.work += math.prod(max(abs(int(length)), 1) for length in shape) * weight
        if self.work > MAX_WORK:
            raise Unsupported(f"the model is larger than the limit of about {MAX_WEIGHTS:,} weights; use a smaller one")

    def lower(self, result: Instruction) -> Node:
        """`node_of`, a step at a time, so that neither the terms nor their numbers can grow without limit."""
        for step in post_order([result], lambda step: [each for each in step.operands if each.lowered is None]):
            if step.lowered is None and isinstance(step.operation, Dense):
                # Operands that are sums, as after a layer with no activation, are multiplied out.
                terms = sum(len(node.args) if node.op == "sum" else 1 for node in map(node_of, step.operands))
                self.reserve([terms, len(step.operation.weights)])
            if isinstance(node := node_of(step), Node):
                self.reserve([len(node.args)], weight=0 if isinstance(step.operation, Element) else 0.1)
                _limit_numbers(node)
        return node_of(result)


def _limit_numbers(node: Node) -> None:
    numbers = (node.data,) if node.op == "const" else node.data if node.op == "product" else ()
    if node.op == "sum":
        numbers = (node.data[0], *node.data[1][:2])
    if any(max(abs(it.numerator), it.denominator).bit_length() > MAX_CONSTANT_BITS for it in numbers):
        raise Unsupported(f"a constant in the model grows beyond {MAX_CONSTANT_BITS} bits; simplify the model")


@record
class Operator:
    """One node of the ONNX graph, which writes its instructions."""

    reading: Reading
    attributes: dict[str, Any]
    place: Place
    results: int = 1  # how many the node names

    def emit(self, operation: Operation, *operands: Instruction, format: Format | None = None) -> Instruction:
        """An instruction, by default in the format of its last operand."""
        format = format or operands[-1].format
        if format is FLOAT16 and operands:
            refuse_float16(self.place.text)
        return Instruction(operation, operands, format, self.place)

    def call(self, function: str, *operands: Instruction) -> Instruction:
        return self.emit(Call(function), *operands)

    def constant(self, number: Fraction | float, like: Instruction) -> Instruction:
        return self.emit(Constant(Fraction(number)), format=like.format)

    def plus(self, x: Instruction, term: Fraction | float) -> Instruction:
        return self.emit(ADD, x, self.constant(term, x))

    def times(self, x: Instruction, factor: Fraction | float) -> Instruction:
        return self.emit(MULTIPLY, x, self.constant(factor, x))

    def square(self, x: Instruction) -> Instruction:
        return self.emit(MULTIPLY, x, x)

    def total(self, entries: Sequence[Instruction]) -> Instruction:
        return self.emit(Sum((1,) * len(entries)), *entries)

    def divide(self, dividend: Instruction, divisor: Instruction) -> Instruction:
        """A quotient of integers is truncated."""
        if dividend.format.kind == "float":
            return self.emit(DIVIDE, dividend, divisor)
        return self.cast(self.emit(DIVIDE, dividend, divisor, format=REAL), dividend.format)

    def cast(self, x: Instruction, format: Format) -> Instruction:
        return x if x.format is format else self.emit(Cast(), x, format=format)

    def test(self, left: Instruction, relation: str, right: Instruction | Fraction | float) -> Instruction:
        right = right if isinstance(right, Instruction) else self.constant(right, left)
        return self.emit(Compare(relation), left, right, format=BOOL)

    def choose(self, condition: Instruction, then: Instruction, otherwise: Instruction) -> Instruction:
        return self.emit(Choose(), condition, then, otherwise)

    def number(self, name: str, default: float) -> float:
        """A float attribute. Its default is single precision too."""
        return float(stored(self.attributes.get(name, default)))

    def computed(self, tensor: Tensor) -> Tensor:
        """The tensor as instructions."""
        if tensor.dtype == object:
            return tensor
        format = FORMATS[tensor.dtype.name]
        entries = [self.emit(Constant(Fraction(number)), format=format) for number in tensor.ravel().tolist()]
        return np.array(entries, object).reshape(tensor.shape)

    def each(self, function: Callable[..., Instruction], *tensors: Tensor) -> Tensor:
        """Apply a function of instructions to each entry, with broadcasting."""
        self.reading.reserve(np.broadcast_shapes(*(tensor.shape for tensor in tensors)), weight=2)
        return np.asarray(np.frompyfunc(function, len(tensors), 1)(*map(self.computed, tensors)), object)


def each(function: Callable[..., Instruction]) -> Callable[..., Tensor]:
    """The operator that applies a function, of itself and an entry of each operand, to every entry."""
    return lambda op, *tensors: op.each(lambda *entries: function(op, *entries), *tensors)


def integers(op: Operator, name: str, given: Tensor | None = None) -> list[int]:
    """A list that is an attribute in older opsets, and an input in newer ones. It is empty if there is neither."""
    if given is not None and given.dtype == object:
        raise Unsupported(f"in {op.place.text}, `{name}` is computed; export the model with it constant")
    return [int(entry) for entry in np.ravel(op.attributes.get(name, ()) if given is None else given)]


def refuse_float16(subject: str) -> None:
    refuse(
        Unsupported(
            f"{subject} is in float16, which keeps about 3 digits and overflows above 65504, so real arithmetic"
            " does not describe the model; export it in float32 (weights may be stored in float16 and cast up)"
        ),
        reading="the model computes in real arithmetic",
    )


def format_of(tensor: Tensor) -> Format:
    format: Format = tensor.flat[0].format if tensor.dtype == object else FORMATS[tensor.dtype.name]
    return format


def stored(values: ArrayLike, dtype: Any = np.float32) -> Tensor:
    """Numbers from the file. Those of attributes are in single precision."""
    with np.errstate(all="ignore"):
        array = np.asarray(values, dtype)
    if not np.isfinite(array).all():
        raise Unsupported("a weight is infinite or not a number; train or export the model again")
    return array

"""The tensors that ONNX operators work on, and the limits on their size.

A tensor of real numbers is an object array of Fractions and Nodes. An int64 array holds shapes and indices only.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from envelope_cli.expr.graph import Node, lift
from envelope_cli.expr.term import Condition, Fact

Tensor: TypeAlias = NDArray[Any]
MAX_WORK = 1_000_000  # weights read, and terms built
MAX_CONSTANT_BITS = 1 << 14


class Unsupported(Exception):
    """A model that cannot be read. The message has the remedy."""


@dataclass
class Run:
    """What one pass through the graph gathers."""

    conditions: dict[Condition, None] = field(default_factory=dict)
    layers: list[str] = field(default_factory=list)
    work: float = 0

    def reserve(self, shape: Sequence[int], weight: float = 1) -> None:
        """Count the work for a tensor before it is built."""
        self.work += math.prod(max(abs(int(length)), 1) for length in shape) * weight
        if self.work > MAX_WORK:
            raise Unsupported(
                f"the model is larger than the limit of about {MAX_WORK // 2:,} weights; use a smaller one"
            )


@dataclass(frozen=True)
class Operation:
    run: Run
    attributes: dict[str, Any]

    def number(self, name: str, default: float) -> Fraction:
        """A float attribute. Its default is single precision too."""
        return Fraction(self.attributes.get(name, float(np.float32(default))))

    def each(self, function: Callable[..., Node], *tensors: Tensor) -> Tensor:
        """Apply a function of nodes to each entry, with broadcasting."""
        if any(tensor.dtype != object for tensor in tensors):
            raise Unsupported("the model computes with integers; export it with floating-point numbers throughout")
        self.run.reserve(np.broadcast_shapes(*(tensor.shape for tensor in tensors)), weight=2)
        apply = np.frompyfunc(lambda *entries: self.entry(function(*map(lift, entries))), len(tensors), 1)
        return np.asarray(apply(*tensors), object)

    def entry(self, node: Node) -> Node | Fraction:
        """The node as a tensor holds it. Repeated squaring must not grow its numbers without limit."""
        self.run.reserve([len(node.args)], weight=0.1)
        numbers = (node.data,) if node.op == "const" else node.data if node.op == "product" else ()
        if node.op == "sum":
            numbers = (node.data[0], *node.data[1][:2])
        if any(max(abs(it.numerator), it.denominator).bit_length() > MAX_CONSTANT_BITS for it in numbers):
            raise Unsupported(f"a constant in the model grows beyond {MAX_CONSTANT_BITS} bits; simplify the model")
        return node.data if node.op == "const" else node

    def require(self, fact: Fact, subject: str, problem: str) -> None:
        value = fact.expr.rational
        if value is None or (value > 0) - (value < 0) not in fact.signs:
            self.run.conditions[Condition(fact, (), f"the ONNX operator {subject}", problem)] = None


def exact(values: ArrayLike) -> Tensor:
    array = np.asarray(values, float)
    if not np.isfinite(array).all():
        raise Unsupported("a weight is infinite or not a number; train or export the model again")
    return np.array([Fraction(value) for value in array.ravel().tolist()], object).reshape(array.shape)

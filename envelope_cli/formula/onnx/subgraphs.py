"""The ONNX operators that run a graph of their own. The reader gives it as a function from inputs to outputs."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from envelope_cli.formula.onnx.layout import joined
from envelope_cli.formula.onnx.tensors import Operator, Tensor, Unsupported, integers


def _scan(op: Operator, *tensors: Tensor) -> list[Tensor]:
    """The loop is unrolled."""
    if op.reading.opset < 9:
        raise Unsupported("Scan is supported from opset 9; export the model with a later opset")
    count = op.attributes["num_scan_inputs"]
    states, steps = list(tensors[:-count]), []

    def layout(side: str, index: int) -> tuple[int, int]:
        """The axis, and the step along it."""
        axes, directions = (integers(op, f"scan_{side}_{name}") for name in ("axes", "directions"))
        return axes[index] if axes else 0, -1 if directions and directions[index] else 1

    layouts = [layout("input", index) for index in range(count)]
    scanned = [np.moveaxis(it, axis, 0)[::step] for it, (axis, step) in zip(tensors[-count:], layouts, strict=True)]
    for index, _ in enumerate(zip(*scanned, strict=True)):
        results = op.attributes["body"](*states, *(it[index, ...] for it in scanned))
        states = results[: len(states)]
        steps.append(results[len(states) :])
    for index, parts in enumerate(zip(*steps, strict=True)):
        axis, step = layout("output", index)
        states.append(joined(op, [np.expand_dims(part, axis) for part in parts[::step]], axis))
    return states


def _if(op: Operator, condition: Tensor) -> list[Tensor]:
    """Only the branch that is taken has to be defined."""
    then, otherwise = op.attributes["then_branch"], op.attributes["else_branch"]
    if condition.dtype != object:
        return list((then if condition.item() else otherwise)())
    pairs = list(zip(then(), otherwise(), strict=True))
    if any(first.shape != second.shape for first, second in pairs):
        raise ValueError("its branches give different shapes")
    return [op.each(op.choose, condition.reshape(()), *pair) for pair in pairs]


SUBGRAPHS: dict[str, Callable[..., list[Tensor]]] = {"Scan": _scan, "If": _if}

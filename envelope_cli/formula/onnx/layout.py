"""The ONNX operators that only make, cast or rearrange tensors."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from envelope_cli.formula.onnx.tensors import Operator, Tensor, Unsupported, format_of, stored
from envelope_cli.formula.program.formats import Format
from envelope_cli.formula.program.operations import Cast


def _cast(op: Operator, values: Tensor) -> Tensor:
    target: Format = op.attributes["to"]
    if values.dtype == object:
        return values if format_of(values) is target else op.each(lambda x: op.emit(Cast(), x, format=target), values)
    if (limits := target.overflows) and not all(limits[0] < number < limits[1] for number in values.ravel().tolist()):
        raise Unsupported(f"a constant is cast to {target.name}, which cannot hold it; export the model again")
    return values.astype(target.name)


def _dropout(op: Operator, values: Tensor, ratio: Tensor | None = None, training: Tensor | None = None) -> Tensor:
    if training is not None:
        raise Unsupported("Dropout with a training mode is unsupported; call `eval()` before exporting")
    return values


def axes_of(op: Operator, axes: Tensor | None) -> tuple[int, ...] | None:
    """An attribute in older opsets, an input in newer ones."""
    return tuple(op.attributes.get("axes", ()) if axes is None else axes.ravel().tolist()) or None


def _reshape(op: Operator, values: Tensor, shape: Tensor) -> Tensor:
    return values.reshape([length or values.shape[axis] for axis, length in enumerate(shape.tolist())])


def _constant(op: Operator) -> Tensor:
    [(name, value)] = op.attributes.items()
    if name.startswith("value_int"):
        return np.array(value, np.int64)
    return value if isinstance(value, np.ndarray) else stored(value)


def _constant_of_shape(op: Operator, shape: Tensor) -> Tensor:
    op.reading.reserve(shape.tolist())
    return np.full(shape.tolist(), op.attributes.get("value", stored(0)).reshape(()))


def _take(op: Operator, values: Tensor, indices: Tensor, axis: int) -> Tensor:
    op.reading.reserve([values.size // values.shape[axis], indices.size])
    return np.asarray(np.take(values, indices, axis), values.dtype)


def _concat(op: Operator, *tensors: Tensor) -> Tensor:
    op.reading.reserve([sum(tensor.size for tensor in tensors)])
    if any(tensor.dtype == object for tensor in tensors):
        tensors = tuple(map(op.computed, tensors))
    return np.concatenate(tensors, op.attributes["axis"], dtype=tensors[0].dtype, casting="no")


def _slice(op: Operator, values: Tensor, starts: Tensor, ends: Tensor, *rest: Tensor | None) -> Tensor:
    axes, steps = (*rest, None, None)[:2]
    index = [slice(None)] * values.ndim
    for at, axis in enumerate(range(len(starts)) if axes is None else axes):
        index[axis] = slice(starts[at], ends[at], None if steps is None else steps[at])
    return values[tuple(index)]


LAYOUT: dict[str, Callable[..., Tensor]] = {
    "Cast": _cast,
    "Identity": lambda op, values: values,
    "Dropout": _dropout,
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Shape": lambda op, it: np.array(it.shape[op.attributes.get("start") : op.attributes.get("end")], np.int64),
    "Reshape": _reshape,
    "Flatten": lambda op, values: values.reshape(math.prod(values.shape[: op.attributes.get("axis", 1)]), -1),
    "Squeeze": lambda op, values, axes=None: np.squeeze(values, axes_of(op, axes)),
    "Unsqueeze": lambda op, values, axes=None: np.expand_dims(values, axes_of(op, axes) or ()),
    "Transpose": lambda op, values: values.transpose(op.attributes.get("perm")),
    "Concat": _concat,
    "Slice": _slice,
    "Gather": lambda op, values, indices: _take(op, values, indices, op.attributes.get("axis", 0)),
    "ArrayFeatureExtractor": lambda op, values, indices: _take(op, np.atleast_2d(values), indices.ravel(), -1),
}

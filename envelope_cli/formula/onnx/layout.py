"""The ONNX operators that only make, cast or rearrange tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import zip_longest

import numpy as np

from envelope_cli.formula.onnx.tensors import Operator, Tensor, Unsupported, format_of, integers, stored
from envelope_cli.formula.program.formats import Format
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.operations import Undefined


def _cast(op: Operator, values: Tensor, like: Tensor | None = None) -> Tensor:
    target: Format = op.attributes["to"] if like is None else format_of(like)
    if values.dtype == object:
        return values if format_of(values) is target else op.each(lambda x: op.cast(x, target), values)
    if (limits := target.overflows) and not all(limits[0] < number < limits[1] for number in values.ravel().tolist()):
        raise Unsupported(f"a constant is cast to {target.name}, which cannot hold it; export the model again")
    return values.astype(target.name)


def _dropout(op: Operator, values: Tensor, ratio: Tensor | None = None, training: Tensor | None = None) -> Tensor:
    is_training = not op.attributes.get("is_test") if op.reading.opset < 7 else training is not None
    if is_training and (training is None or training.dtype == object or training.any()):
        raise Unsupported("Dropout with a training mode is unsupported; call `eval()` before exporting")
    return values


def _reshape(op: Operator, values: Tensor, shape: Tensor | None = None) -> Tensor:
    lengths = integers(op, "shape", shape)
    if not op.attributes.get("allowzero"):
        lengths = [length or values.shape[axis] for axis, length in enumerate(lengths)]
    return values.reshape(lengths)


def _constant(op: Operator) -> Tensor:
    [(name, value)] = op.attributes.items()
    if name.startswith("value_int"):
        return np.array(value, np.int64)
    return value if isinstance(value, np.ndarray) else stored(value)


def _constant_of_shape(op: Operator, shape: Tensor) -> Tensor:
    op.reading.reserve(shape.tolist())
    return np.full(shape.tolist(), op.attributes.get("value", stored(0)).reshape(()))


def _range(op: Operator, *limits: Tensor) -> Tensor:
    if limits[0].dtype.kind != "i":
        raise Unsupported("Range is supported on constant integers; export the model with its result as a constant")
    entries = range(*(limit.item() for limit in limits))
    op.reading.reserve([len(entries)])
    return np.array(entries, limits[0].dtype)


def _picked(op: Operator, index: Instruction, entries: Sequence[Instruction], first: int) -> Instruction:
    """The entry at a computed index, which is `first` for the first of them."""
    if len(entries) == 1:
        return entries[0]
    half = len(entries) // 2
    lower, upper = _picked(op, index, entries[:half], first), _picked(op, index, entries[half:], first + half)
    return op.choose(op.test(index, "<", first + half), lower, upper)


def _take(op: Operator, values: Tensor, indices: Tensor, axis: int) -> Tensor:
    if indices.dtype != object:
        op.reading.reserve([values.size // values.shape[axis], indices.size])
        return np.asarray(np.take(values, indices, axis), values.dtype)
    op.reading.reserve([values.size, indices.size], weight=8)
    axis, rows = range(values.ndim)[axis], np.moveaxis(op.computed(values), axis, -1)
    outside = op.emit(Undefined("its index is out of range"), format=format_of(values))
    picked = [
        [_picked(op, index, [outside, *row, *row, outside], -len(row) - 1) for index in indices.flat]
        for row in rows.reshape(-1, rows.shape[-1])
    ]
    taken = np.moveaxis(np.array(picked, object).reshape(*rows.shape[:-1], -1), -1, axis)
    return taken.reshape(values.shape[:axis] + indices.shape + values.shape[axis + 1 :])


def _columns(op: Operator, values: Tensor, indices: Tensor) -> Tensor:
    return _take(op, np.atleast_2d(values), indices.ravel(), -1)


def _gather_elements(op: Operator, values: Tensor, indices: Tensor) -> Tensor:
    index = list(np.indices(indices.shape))
    index[op.attributes.get("axis", 0)] = np.reshape(integers(op, "indices", indices), indices.shape)
    return np.asarray(values[tuple(index)])


def joined(op: Operator, tensors: Sequence[Tensor], axis: int) -> Tensor:
    op.reading.reserve([sum(tensor.size for tensor in tensors)])
    if any(tensor.dtype == object for tensor in tensors):
        tensors = [op.computed(tensor) for tensor in tensors]
    return np.concatenate(tensors, axis, dtype=tensors[0].dtype, casting="no")


def _split(op: Operator, values: Tensor, sizes: Tensor | None = None) -> list[Tensor]:
    axis = op.attributes.get("axis", 0)
    length = values.shape[axis]
    each = -(-length // op.results)
    lengths = integers(op, "split", sizes) or [*[each] * (op.results - 1), length - each * (op.results - 1)]
    if sum(lengths) != length or min(lengths) < 0:
        raise ValueError("its parts do not add up to its input")
    return np.split(values, np.cumsum(lengths)[:-1], axis)


def _slice(op: Operator, values: Tensor, *given: Tensor | None) -> Tensor:
    names = ("starts", "ends", "axes", "steps")
    starts, ends, axes, steps = (integers(op, name, it) for name, it in zip_longest(names, given))
    index = [slice(None)] * values.ndim
    for at, axis in enumerate(axes or range(len(starts))):
        index[axis] = slice(max(starts[at], -values.shape[axis]), ends[at], steps[at] if steps else None)
    return values[tuple(index)]


def _expand(op: Operator, values: Tensor, shape: Tensor) -> Tensor:
    lengths = np.broadcast_shapes(values.shape, integers(op, "shape", shape))
    op.reading.reserve(lengths)
    return np.broadcast_to(values, lengths)


def _tile(op: Operator, values: Tensor, repeats: Tensor) -> Tensor:
    counts = integers(op, "repeats", repeats)
    op.reading.reserve([values.size, *counts])
    return np.tile(values, counts)


def _pad(op: Operator, values: Tensor, *given: Tensor | None) -> Tensor:
    """A negative pad removes entries."""
    pads, filling, axes = (*given, None, None, None)[:3]
    widths = np.zeros((values.ndim, 2), int)
    widths[integers(op, "axes", axes) or slice(None)] = np.reshape(integers(op, "pads", pads), (2, -1)).T
    mode = op.attributes.get("mode", b"constant").decode()
    if mode not in ("constant", "edge", "reflect", "wrap") or (mode != "constant" and widths.min() < 0):
        raise ValueError("its mode is unknown, or removes entries")
    op.reading.reserve(values.shape + abs(widths).sum(axis=1))
    places = np.pad(np.arange(1, values.size + 1).reshape(values.shape), np.maximum(widths, 0), mode)
    places = places[tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in widths)]
    filling = stored(op.attributes.get("value", 0), format_of(values).name) if filling is None else filling
    return np.asarray(joined(op, [filling.reshape(1), values.ravel()], 0)[places])


def _triangle(op: Operator, values: Tensor, diagonal: Tensor | None = None) -> Tensor:
    [offset] = integers(op, "k", diagonal) or [0]
    rows, columns = np.indices(values.shape[-2:])
    kept = columns - rows >= offset if op.attributes.get("upper", 1) else columns - rows <= offset
    zero = stored(0, format_of(values).name)
    return np.where(kept, values, op.computed(zero) if values.dtype == object else zero)


LAYOUT: dict[str, Callable[..., Tensor | list[Tensor]]] = {
    "Cast": _cast,
    "CastLike": _cast,
    "Identity": lambda op, values: values,
    "Dropout": _dropout,
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Range": _range,
    "Shape": lambda op, it: np.array(it.shape[op.attributes.get("start") : op.attributes.get("end")], np.int64),
    "Size": lambda op, values: np.array(values.size, np.int64),
    "Reshape": _reshape,
    "Flatten": lambda op, values: values.reshape(math.prod(values.shape[: op.attributes.get("axis", 1)]), -1),
    "Squeeze": lambda op, values, axes=None: np.squeeze(values, tuple(integers(op, "axes", axes)) or None),
    "Unsqueeze": lambda op, values, axes=None: np.expand_dims(values, integers(op, "axes", axes)),
    "Transpose": lambda op, values: values.transpose(op.attributes.get("perm")),
    "Concat": lambda op, *tensors: joined(op, tensors, op.attributes.get("axis", 1)),
    "Split": _split,
    "Slice": _slice,
    "Expand": _expand,
    "Tile": _tile,
    "Pad": _pad,
    "Trilu": _triangle,
    "Gather": lambda op, values, indices: _take(op, values, indices, op.attributes.get("axis", 0)),
    "GatherElements": _gather_elements,
    "ArrayFeatureExtractor": _columns,
}

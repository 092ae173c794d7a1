"""The ONNX operators that slide a window: convolution and pooling."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from envelope_cli.formula.onnx import dense
from envelope_cli.formula.onnx.elementwise import extreme
from envelope_cli.formula.onnx.tensors import Operator, Tensor, Unsupported, integers

PADDING, BEYOND = -1, -2  # a place in the padding, and one past it, which only `ceil_mode` reaches


def _places(op: Operator, axis: int, sizes: Sequence[int], width: int) -> Tensor:
    """For each window along one axis, and each of its taps: the index of an entry, PADDING or BEYOND."""
    size, mode = sizes[axis], op.attributes.get("auto_pad", b"NOTSET")
    stride, dilation = ((integers(op, name) or [1] * len(sizes))[axis] for name in ("strides", "dilations"))
    before, after = (integers(op, "pads") or [0] * 2 * len(sizes))[axis :: len(sizes)]
    if min(stride, dilation, width) < 1 or min(before, after) < 0 or (mode != b"NOTSET" and before + after):
        raise ValueError("its strides, dilations or pads are not valid")
    span = (width - 1) * dilation + 1
    if mode not in (b"NOTSET", b"VALID"):
        needed = (-(-size // stride) - 1) * stride + span - size
        if needed < -1:  # runtimes then start at different entries
            raise Unsupported(f"{op.place.text} has a stride longer than its window; export it with explicit pads")
        needed = max(needed, 0)
        before = {b"SAME_UPPER": needed // 2, b"SAME_LOWER": needed - needed // 2}[mode]
        after = needed - before
    count, rest = divmod(size + before + after - span + stride, stride)
    count += bool(rest and op.attributes.get("ceil_mode") and count * stride < size + before)
    op.reading.reserve([count, width])
    places = np.arange(count)[:, None] * stride + np.arange(width) * dilation - before
    return np.select([places >= size + after, (places < 0) | (places >= size)], [BEYOND, PADDING], places)


def _windows(op: Operator, values: Tensor, widths: Sequence[int]) -> tuple[Tensor, tuple[int, ...]]:
    """As `_places`, for flat indices into all the axes after the channel. Also returns the windows' shape."""
    sizes = values.shape[2:]
    if len(widths) != len(sizes):
        raise ValueError("its window and its input have different numbers of axes")
    axes = [_places(op, axis, sizes, width) for axis, width in enumerate(widths)]
    op.reading.reserve([*values.shape[:2], *(places.size for places in axes)])
    flat = np.zeros((1, 1), int)
    for size, places in zip(sizes, axes, strict=True):
        outer, inner = flat[:, None, :, None], places[None, :, None, :]
        worst = np.minimum(outer, inner)
        flat = np.where(worst < 0, worst, outer * size + inner).reshape(len(flat) * len(places), -1)
    return flat, tuple(map(len, axes))


def _convolution(op: Operator, values: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    """For each window and group of channels, a dense layer."""
    windows, shape = _windows(op, values, weights.shape[2:])
    groups, entries = op.attributes.get("group", 1), op.computed(values).reshape(*values.shape[:2], -1)
    if groups * weights.shape[1] != values.shape[1] or len(weights) % groups:
        raise ValueError("its channels do not match its weights")
    taps = np.where(windows < 0, np.array(op.constant(0, entries.flat[0])), entries[:, :, np.maximum(windows, 0)])
    result, each = np.empty((len(values), len(weights), len(windows)), object), len(weights) // groups
    for row, group, window in np.ndindex(len(values), groups, len(windows)):
        own = slice(group * each, (group + 1) * each)
        patch = taps[row, group * weights.shape[1] : (group + 1) * weights.shape[1], window]
        layer = dense.product(op, patch.ravel(), weights[own].reshape(each, -1).T)
        result[row, own, window] = layer if bias is None else dense.add(op, layer, bias[own])
    op.reading.layers.append(f"convolution {len(weights)}")
    return result.reshape(result.shape[:2] + shape)


def _pool(op: Operator, values: Tensor, *, is_average: bool) -> Tensor:
    windows, shape = _windows(op, values, integers(op, "kernel_shape"))
    least = PADDING if op.attributes.get("count_include_pad") else 0
    results = []
    for channel in op.computed(values).reshape(math.prod(values.shape[:2]), -1):
        for window in windows:
            entries, count = list(channel[window[window >= 0]]), int((window >= least).sum())
            results.append(
                op.divide(op.total(entries), op.constant(count, entries[0])) if is_average else extreme(op, entries)
            )
    op.reading.layers.append("pooling")
    return np.array(results, object).reshape(values.shape[:2] + shape)


WINDOWS: dict[str, Callable[..., Tensor]] = {
    "Conv": _convolution,
    "MaxPool": lambda op, values: _pool(op, values, is_average=False),
    "AveragePool": lambda op, values: _pool(op, values, is_average=True),
}

"""The ONNX operators that combine the entries along axes: reductions, softmax and normalisation."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from itertools import accumulate
from typing import TypeAlias

import numpy as np

from envelope_cli.formula.onnx import dense
from envelope_cli.formula.onnx.elementwise import extreme, mean
from envelope_cli.formula.onnx.tensors import Operator, Tensor, Unsupported, integers
from envelope_cli.formula.program.formats import FORMATS
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.operations import ADD, DIVIDE, MULTIPLY, SUBTRACT, Constant, Product, Restated

Row: TypeAlias = Sequence[Instruction]


def along(op: Operator, values: Tensor, axes: Sequence[int], change: Callable[[Operator, Row], Row]) -> Tensor:
    """Change each row of entries along these axes into another of the same length, or into a single entry."""
    op.reading.reserve(values.shape, weight=3)
    last = range(-len(axes), 0)
    moved = np.moveaxis(op.computed(values), axes, last)
    kept = moved.shape[: moved.ndim - len(axes)]
    rows = np.array([change(op, list(row)) for row in moved.reshape(math.prod(kept), -1)], object)
    return np.moveaxis(rows.reshape(moved.shape if rows.size == moved.size else kept + (1,) * len(axes)), last, axes)


def _reduced(op: Operator, values: Tensor, axes: Sequence[int], combine: Callable[..., Instruction]) -> Tensor:
    result = along(op, values, axes, lambda op, row: [combine(op, row)])
    return result if op.attributes.get("keepdims", 1) else result.squeeze(tuple(axes))


def _reduction(combine: Callable[[Operator, Row], Instruction]) -> Callable[..., Tensor]:
    def operator(op: Operator, values: Tensor, axes: Tensor | None = None) -> Tensor:
        every = () if op.attributes.get("noop_with_empty_axes") else range(values.ndim)
        return _reduced(op, values, integers(op, "axes", axes) or every, combine)

    return operator


def sum_of_sizes(op: Operator, row: Row) -> Instruction:
    return op.total([op.call("abs", x) for x in row])


def sum_of_squares(op: Operator, row: Row) -> Instruction:
    return op.total([op.square(x) for x in row])


def _length(op: Operator, row: Row) -> Instruction:
    return _real(op, "sqrt", sum_of_squares(op, row))


def _real(op: Operator, function: str, x: Instruction) -> Instruction:
    if x.format.kind != "float":
        raise Unsupported(f"{op.place.text} is supported on floats; cast its input first")
    return op.call(function, x)


def _exponentials(op: Operator, row: Row, shift: Instruction) -> list[Instruction]:
    return [_real(op, "exp", op.emit(SUBTRACT, x, shift)) for x in row]


def _log_sum_exp(op: Operator, row: Row) -> Instruction:
    """A runtime shifts by the greatest entry. Any shift gives the same value, and the first entry adds no kinks."""
    shifts = extreme(op, row), row[0]
    forms = (op.emit(ADD, op.call("log", op.total(_exponentials(op, row, shift))), shift) for shift in shifts)
    return op.emit(Restated(), *forms)


def _softmax(op: Operator, row: Row, *, logarithm: bool = False) -> Row:
    """A runtime shifts by the greatest entry. Each result is restated with its own entry as the shift."""
    op.reading.reserve([len(row), len(row)], weight=2)
    greatest = extreme(op, row)
    terms = _exponentials(op, row, greatest)
    total, results = op.total(terms), []
    for index, (x, term) in enumerate(zip(row, terms, strict=True)):
        plain = op.total([op.constant(1, x), *_exponentials(op, [*row[:index], *row[index + 1 :]], x)])
        if logarithm:
            computed = op.emit(SUBTRACT, op.emit(SUBTRACT, x, greatest), op.call("log", total))
            results.append(op.emit(Restated(), computed, op.times(op.call("log", plain), -1)))
        else:
            computed = op.emit(MULTIPLY, term, op.emit(DIVIDE, op.constant(1, x), total))
            results.append(op.emit(Restated(), computed, op.emit(DIVIDE, op.constant(1, x), plain)))
    return results


def _position(op: Operator, row: Row, name: str = "max") -> Instruction:
    """Of the first entry that is the greatest or least, or of the last."""
    order = list(range(len(row)))[:: 1 if op.attributes.get("select_last_index") else -1]
    places = [op.emit(Constant(Fraction(index)), format=FORMATS["int64"]) for index in range(len(row))]
    best, position = row[order[0]], places[order[0]]
    for index in order[1:]:
        position = op.choose(op.test(row[index], ">=" if name == "max" else "<=", best), places[index], position)
        best = op.call(name, row[index], best)
    return position


def _arg(name: str) -> Callable[..., Tensor]:
    return lambda op, values: _reduced(op, values, [op.attributes.get("axis", 0)], partial(_position, name=name))


def _hardmax(op: Operator, row: Row) -> Row:
    position = _position(op, row)
    return [op.cast(op.test(position, "==", index), x.format) for index, x in enumerate(row)]


def _from_axis(values: Tensor, axis: int) -> range:
    return range(range(values.ndim)[axis], values.ndim)


def _over_classes(change: Callable[[Operator, Row], Row]) -> Callable[..., Tensor]:
    def operator(op: Operator, values: Tensor) -> Tensor:
        if op.reading.opset < 13:
            return along(op, values, _from_axis(values, op.attributes.get("axis", 1)), change)
        return along(op, values, [op.attributes.get("axis", -1)], change)

    return operator


def _cumulative_sum(op: Operator, values: Tensor, axis: Tensor) -> Tensor:
    def running(op: Operator, row: Row) -> Row:
        step = -1 if op.attributes.get("reverse") else 1
        sums = list(accumulate(row[::step], lambda total, x: op.emit(ADD, total, x)))
        return ([op.constant(0, row[0]), *sums[:-1]] if op.attributes.get("exclusive") else sums)[::step]

    return along(op, values, integers(op, "axis", axis), running)


def _deviation(op: Operator, variance: Instruction) -> Instruction:
    return op.call("sqrt", op.plus(variance, op.number("epsilon", 1e-5)))


def _by_channel(values: Tensor, statistic: Tensor) -> Tensor:
    return statistic.reshape(statistic.shape + (1,) * (values.ndim - 1 - statistic.ndim))


def _batch_normalization(op: Operator, values: Tensor, *statistics: Tensor) -> Tensor:
    if op.attributes.get("training_mode") or op.results > 1:
        raise Unsupported("BatchNormalization is supported in inference mode; call `eval()` before exporting")

    def normalise(x: Instruction, *entries: Instruction) -> Instruction:
        scale, bias, centre, variance = entries
        scaled = op.emit(MULTIPLY, op.emit(SUBTRACT, x, centre), scale)
        return op.emit(ADD, op.emit(DIVIDE, scaled, _deviation(op, variance)), bias)

    op.reading.layers.append("batch normalisation")
    return op.each(normalise, values, *(_by_channel(values, statistic) for statistic in statistics))


def _unit_scale(op: Operator, row: Row) -> Row:
    deviation = _deviation(op, mean(op, [op.square(x) for x in row]))
    return [op.emit(DIVIDE, x, deviation) for x in row]


def _standardised(op: Operator, row: Row) -> Row:
    centre = mean(op, row)
    return _unit_scale(op, [op.emit(SUBTRACT, x, centre) for x in row])


def _rescaled(op: Operator, values: Tensor, scale: Tensor, bias: Tensor | None = None) -> Tensor:
    op.reading.layers.append("layer normalisation")
    scaled = op.each(lambda x, factor: op.emit(MULTIPLY, x, factor), values, scale)
    return scaled if bias is None else dense.add(op, scaled, bias)


def _layer_normalization(change: Callable[[Operator, Row], Row]) -> Callable[..., Tensor]:
    def operator(op: Operator, values: Tensor, *rest: Tensor) -> Tensor:
        return _rescaled(op, along(op, values, _from_axis(values, op.attributes.get("axis", -1)), change), *rest)

    return operator


def _group_normalization(op: Operator, values: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    """`InstanceNormalization` has a group for each channel. Before opset 21, a group shares its scale and bias."""
    channels = values.shape[1]
    [count] = integers(op, "num_groups") or [channels]
    groups = along(op, values.reshape(len(values), count, -1), [2], _standardised)
    factors = (_by_channel(values, np.repeat(it, channels // it.size)) for it in (scale, bias))
    return _rescaled(op, groups.reshape(values.shape), *factors)


def divided_unless_zero(op: Operator, x: Instruction, norm: Instruction, quotient: Instruction) -> Instruction:
    return op.choose(op.test(norm, "==", 0), x, quotient)


def _lp_normalization(op: Operator, values: Tensor) -> Tensor:
    def normalised(op: Operator, row: Row) -> Row:
        norm = {1: sum_of_sizes, 2: _length}[op.attributes.get("p", 2)](op, row)
        return [divided_unless_zero(op, x, norm, op.emit(DIVIDE, x, norm)) for x in row]

    return along(op, values, [op.attributes.get("axis", -1)], normalised)


REDUCTIONS: dict[str, Callable[..., Tensor]] = {
    "ReduceSum": _reduction(Operator.total),
    "ReduceMean": _reduction(mean),
    "ReduceProd": _reduction(lambda op, row: op.emit(Product((1,) * len(row)), *row)),
    "ReduceMax": _reduction(extreme),
    "ReduceMin": _reduction(partial(extreme, name="min")),
    "ReduceL1": _reduction(sum_of_sizes),
    "ReduceL2": _reduction(_length),
    "ReduceSumSquare": _reduction(sum_of_squares),
    "ReduceLogSum": _reduction(lambda op, row: _real(op, "log", op.total(row))),
    "ReduceLogSumExp": _reduction(_log_sum_exp),
    "GlobalAveragePool": lambda op, values: _reduced(op, values, range(2, values.ndim), mean),
    "GlobalMaxPool": lambda op, values: _reduced(op, values, range(2, values.ndim), extreme),
    "ArgMax": _arg("max"),
    "ArgMin": _arg("min"),
    "CumSum": _cumulative_sum,
    "Softmax": _over_classes(_softmax),
    "LogSoftmax": _over_classes(partial(_softmax, logarithm=True)),
    "Hardmax": _over_classes(_hardmax),
    "BatchNormalization": _batch_normalization,
    "LayerNormalization": _layer_normalization(_standardised),
    "RMSNormalization": _layer_normalization(_unit_scale),
    "GroupNormalization": _group_normalization,
    "InstanceNormalization": _group_normalization,
    "LpNormalization": _lp_normalization,
}

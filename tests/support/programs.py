"""Runs a program in floating point, an instruction at a time, without the graph. NaN stands for undefined."""

import math
import operator
from functools import reduce

import numpy as np

from envelope_cli.exact.balls import approximate
from envelope_cli.formula.program import operations as ops

RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
NOT_IN_NUMPY = {
    "max": max,
    "min": min,
    "erf": math.erf,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(0, x),
    "leaky_relu": lambda x, slope: slope * x if x < 0 else x,
    "atan2": lambda y, x: math.atan2(y + 0.0, x) if x or y else math.nan,
}


def step(instruction, args, point):
    match instruction.operation:
        case ops.Input(name):
            return point[name]
        case ops.Constant(number):
            return float(number)
        case ops.Expression(node):
            return approximate(node)
        case ops.After():
            return args[-1]
        case ops.Undefined():
            return np.nan
        case ops.Restated():
            return args[0]
        case ops.Sum(signs):
            return reduce(operator.add, (arg if sign > 0 else -arg for sign, arg in zip(signs, args, strict=True)))
        case ops.Product(exponents):
            return args[0] / args[1] if -1 in exponents else math.prod(args)
        case ops.Power():
            return args[0] ** args[1]
        case ops.Call(name):
            return (NOT_IN_NUMPY.get(name) or getattr(np, name))(*args)
        case ops.Convert(scale, offset):
            return args[0] * approximate(scale) + approximate(offset)
        case ops.Cast():
            return {"bool": np.bool_, "integer": np.trunc}.get(instruction.format.kind, np.float64)(args[0])
        case ops.Compare(relation):
            return RELATIONS[relation](*args)
        case ops.All():
            return all(args)
        case ops.Dense(weights, bias):
            return weights @ np.array(args) + (0 if bias is None else bias)
        case ops.Element(index):
            return args[0][index]
    raise NotImplementedError(instruction.operation)


def execute(program, point):
    """The outputs. An instruction without a format of its own computes in float64."""
    values = {}
    for instruction in program.instructions:
        args = [values[operand] for operand in instruction.operands]
        if isinstance(instruction.operation, ops.Choose):
            value = args[0] if np.isnan(args[0]) else args[1] if args[0] else args[2]
        else:
            with np.errstate(all="ignore"):
                value = np.nan if any(np.isnan(arg).any() for arg in args) else step(instruction, args, point)
            if np.ndim(value) == 0 and isinstance(instruction.operation, ops.Dense):
                value = np.full(len(instruction.operation.weights), np.nan)
        dtype = instruction.format.name if instruction.format.kind == "float" else float
        values[instruction] = np.where(np.isfinite(value), value, np.nan).astype(dtype)[()]
    return {name: values[output] for name, output in program.outputs.items()}

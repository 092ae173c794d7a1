"""The kernel's bounds on code, over boxes of its inputs."""

from __future__ import annotations

import numpy as np

from envelope_cli.formula.program.implementation import Implementation, computed
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Array
from envelope_cli.kernel.rounding.code import Code
from envelope_cli.kernel.rounding.compiler import compile_code
from envelope_cli.kernel.rounding.errors import Errors
from envelope_cli.kernel.rounding.ranges import Range, ranges


def _code(implementation: Implementation) -> Code:
    names = tuple(implementation.program.inputs)
    return compile_code(implementation, tuple(computed(it, names) for it in implementation.program.outputs), names, ())


def output_ranges(implementation: Implementation, low: Array, high: Array) -> list[Range]:
    """For each output, what the code can return on each box. The ends have a row for each input."""
    code = _code(implementation)
    with BINARY64.active():
        found = ranges(code, low, high)
    return [found.at(slot) for slot in code.roots]


def largest_error(implementation: Implementation, low: Array, high: Array) -> float:
    """Of the only output, on all the boxes. It is infinite if there is no bound."""
    code = _code(implementation)
    with BINARY64.active():
        found = ranges(code, low, high)
        error = Errors(code, found).of(code.roots[0])
    sizes = np.maximum(-error.low, error.high)
    return float(sizes.max()) if (found.at(code.roots[0]).is_finite & np.isfinite(sizes)).all() else np.inf

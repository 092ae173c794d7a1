"""Tables and trees as C functions."""

from __future__ import annotations

from fractions import Fraction
from itertools import product

import numpy as np

from envelope_cli.codegen.definitions import Definitions
from envelope_cli.codegen.syntax import c_type, literal, part, suffix
from envelope_cli.errors import InputError
from envelope_cli.expr.forest import LEAF, Forest
from envelope_cli.expr.interpolation import CUBIC, knot_slopes
from envelope_cli.expr.splines import Exact
from envelope_cli.formula.program.formats import Format, rounded_number
from envelope_cli.formula.program.tables import Table
from envelope_cli.kernel.rounding import values

MAX_TREE_DEPTH = 60  # C99 promises 127 nested blocks, and an `if` with braces is two


def _rounded(numbers: Exact, format: Format) -> np.ndarray:
    return np.array([rounded_number(Fraction(int(it.p), int(it.q)), format) for it in numbers.ravel()])


def table(table: Table, format: Format, definitions: Definitions) -> str:
    """The function's name. Its real function is as smooth as the table's, apart from a spline's second derivative.

    So a cubic stores values and slopes, which neighbouring cells share, and the end cells go on beyond the grid. A
    clamp would leave a level piece between an exact end and the rounded one.
    """
    type, is_nearest = c_type(format), table.interpolation == "nearest"

    def write(name: str) -> str:
        exact = [axis.breaks for axis in table.spline.axes] if is_nearest else table.knots
        knots = [_rounded(each, format) for each in exact]
        if not all((np.diff(each) > 0).all() for each in knots):
            raise InputError(f"two knots of a table coincide in {format.name}; merge them, or use float64")
        axes = [(definitions.array(f"{name}_knots", each, format), len(each)) for each in knots]
        stored = definitions.array(f"{name}_values", _rounded(table.values, format), format)
        search = definitions.define(
            ("cell", format, is_nearest), "find_cell", lambda it: part("find_cell", it, type, is_nearest)
        )
        if table.interpolation in CUBIC:
            slopes = _rounded(knot_slopes(table.knots[0], table.values, table.interpolation), format)
            named = definitions.array(f"{name}_slopes", slopes, format)
            return part("cubic", name, type, search, *axes[0], stored, named)
        strides = [int(np.prod(table.values.shape[axis + 1 :])) for axis in range(len(axes))]
        if is_nearest:
            return part("nearest", name, type, search, axes, strides, stored)
        between = definitions.helper("between", format)
        texts = [f"{stored}[first{f' + {sum(it)}' if any(it) else ''}]" for it in product(*([0, s] for s in strides))]
        for axis in reversed(range(len(axes))):
            texts = [f"{between}({a}, {b}, t{axis})" for a, b in zip(texts[::2], texts[1::2], strict=True)]
        return part("linear", name, type, suffix(format), search, axes, strides, texts[0], table.holds_ends)

    return definitions.define(
        (table, format), f"{table.headings[-1].split()[0]}_table" if table.headings else "table", write
    )


def ensemble(forest: Forest, compared: Format, format: Format, definitions: Definitions) -> str:
    """The name of a function of an array of features. Each of their values takes the branches that it did."""
    splits = forest.splits
    thresholds = values.at_least(splits.number, compared)

    def nodes(node: int, depth: int) -> list[str]:
        if depth > MAX_TREE_DEPTH:
            raise InputError(f"a tree is deeper than {MAX_TREE_DEPTH} levels, which C may not nest; limit its depth")
        if splits.operand[node] == LEAF:
            return [f"leaf = {literal(float(values.nearest(splits.number[node], format)), format)};"]
        if not np.isfinite(thresholds[node]):
            return nodes(splits.below[node], depth)
        above, below = (["    " + line for line in nodes(it[node], depth + 1)] for it in (splits.above, splits.below))
        test = f"x[{splits.operand[node]}] >= {literal(thresholds[node], compared)}"
        return [f"if ({test}) {{", *above, "} else {", *below, "}"]

    def tree(lines: list[str]) -> str:
        types = c_type(format), c_type(compared)
        return definitions.define((*types, *lines), "tree", lambda name: part("tree", name, *types, lines))

    def write(name: str) -> str:
        return part("ensemble", name, c_type(format), c_type(compared), [tree(nodes(it, 0)) for it in splits.roots])

    return definitions.define((forest, compared, format), "ensemble", write)

"""Steps about tables and trees, each stopped by one premise of its rule. The real search supplies the rest."""

import numpy as np
import pytest
from flint import fmpq

from envelope_cli.expr.splines import Axis, Spline, exact_array
from envelope_cli.kernel.rules.tables.corner_counts import places_on_line, strict_extrema
from envelope_cli.kernel.rules.tables.table_cells import narrowed
from tests.support.crafted_steps import (
    HAT,
    LINE,
    LOWER_HALF,
    QUADRANT,
    SQUARE,
    STEP,
    TREES,
    assert_refused,
    box,
    cells,
    claim,
    continuous,
    convex,
    counted,
    cut,
    falls,
    label,
    least,
    node,
    refused_for,
    rises,
)


def table(controls, *places, degree=1):
    """With no clamp at its ends. The breaks along each argument are -1, 0 and 1, unless it has only two controls."""
    controls = np.frompyfunc(fmpq, 1, 1)(np.array(controls, object))
    breaks = [(-1, 1) if degree and size == 2 else (-1, 0, 1) for size in controls.shape]
    axes = [Axis(exact_array(list(map(fmpq, each))), degree, 0 if degree else -1) for each in breaks]
    return Spline.of(axes, controls).at(list(map(node, places)))


RAMP = "interp(x, [-1, 0, 1], [0, 0, 1])"
TEETH = f"0.25 - abs({HAT} - 0.5)"  # It is -0.25 at each corner, and 0.25 in the middle of each cell.
EASED = table([0, 0, 0, 0, 0, 1, 1], "x", degree=3)  # It rises up to x = 1, and falls just beyond.
ONE_CELL_IN_Y = table([[0, 0], [1, 2], [0, 0]], "x", "y")
FIXED_X = box(x=(0, 0), y=(-1, 1))

# name: the premise that must fail, and the goal with its step
WRONG = {
    # Forms
    "a pole between corners": ("form-on-cells", claim(f"1/({HAT} - 0.5) + 3", "corners")),
    "a kink inside a product": ("form-on-cells", claim(f"y*abs({HAT} - 0.5) - y/2", "corners", QUADRANT)),
    "a kink inside a kink": ("form-on-cells", claim(f"0.25 - abs(abs({HAT} - 0.5) - 0.5)", "corners")),
    "a wave between corners": ("form-on-cells", claim(f"sin(7*{HAT})", "corners")),
    "a difference of rising cubics": (
        "form-on-cells",
        claim(EASED - table([0, 0, 0, 0, 1, 1, 1], "x", degree=3), "corners"),
    ),
    # Corners
    "a rise beyond the end of its table": ("defined", rises(table([0, 1, 3], "x"), "corners", box(x=(0.5, 2)))),
    "a fall between level corners": ("form-on-cells", rises(TEETH, "corners")),
    "a peak between level corners": ("form-on-cells", convex(TEETH, "corners")),
    "steps taken for a polygon": ("continuous", convex(STEP, "corners")),
    "a least corner that is a line": ("every-input", least(f"-{HAT}", "corners")),
    "a cubic that turns beyond its grid": ("inside-table", rises(EASED, "corners", box(x=(-1, "1 + 1e-7")))),
    "one input on two axes": ("arguments-affine", claim(table([[-1, 1], [1, 1]], "x", "x", degree=0), "corners")),
    "a table of no input of the region": ("inputs-exist", claim(f"{HAT} - y", "corners")),
    "corners along no input": ("inputs-exist", claim(f"{RAMP} - 1", "corners", box(x=(-0.75, -0.25)))),
    "corners along a fixed input": ("input-free", rises(table([0, 1, 0], "y"), "corners", FIXED_X)),
    "corners without a table": ("has-table", claim("x", "corners")),
    # Counts on slices
    "slices that stop short of a root": (
        "whole-lines",
        counted(f"{HAT} - 0.5", "roots", (2, 2), "corners", cut(SQUARE, "x - y")),
    ),
    "a stretch of zeros taken for one root": ("count-allowed", counted(f"{RAMP}*(y + 2)", "roots", (1, 1), "corners")),
    "two roots taken for one": ("count-allowed", counted(f"{HAT} - 0.5 + y/4", "roots", (1, 1), "corners")),
    "a peak that crosses nothing": ("kind-roots", counted(f"{HAT} + 2 + y", "maxima", (0, 0), "crossings")),
    "roots between negative corners": ("form-on-cells", counted(TEETH, "roots", (0, 0), "crossings")),
    "a step taken for a root": ("plain-box", counted(f"{STEP} - 0.5", "roots", (1, 1), "crossings")),
    "more crossings than allowed": ("count-allowed", counted(f"{HAT} - 0.5", "roots", (0, 1), "crossings")),
    # Cells
    "a table that ends inside the region": ("defined", continuous(table([0, 1, 3], "2*x"), "table")),
    "halves of one cell": (
        "several-cells",
        claim(ONE_CELL_IN_Y - 1, "halves", SQUARE, node=label(ONE_CELL_IN_Y), axis=1),
    ),
    # Trees
    "cells of an input that the region lacks": ("has-ensemble", cells(TREES - 1, [-1], on=LINE)),
    "steps along a fixed input": ("weak-order", rises(TREES, "steps", FIXED_X)),
    "operands along a fixed input": ("weak-order", rises(TREES, "operands", FIXED_X, directions=[1])),
    "falls along a fixed input": ("input-free", falls(TREES, "ensembles", FIXED_X)),
    "falls without a value": ("defined", falls(TREES + node("sqrt(y)"), "ensembles", LOWER_HALF)),
    "operands without a value": ("defined", rises(TREES + node("sqrt(y)"), "operands", LOWER_HALF, directions=[1])),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_crafted_step_is_refused_for_its_own_premise(name):
    assert_refused(*WRONG[name])


# No step chooses these readings. After a refusal, the general rules do the counting.
MISREAD = {
    "inflections on a line": ("kind-changes-sign", places_on_line, (HAT, "x", LINE, "inflections")),
    "roots along another input": ("one-input", places_on_line, (table([-1, 1, 2], "y"), "x", FIXED_X, "roots")),
    "a root beyond the table": ("inside-table", places_on_line, (table([3, 2, 1], "x"), "x", box(x=(-1, 3)), "roots")),
    "saddles at corners": ("kind-changes-sign", strict_extrema, (f"{HAT}*y", SQUARE, "saddles")),
    "a ridge taken for a peak": ("every-input", strict_extrema, (HAT, SQUARE, "maxima")),
}


@pytest.mark.parametrize("name", MISREAD)
def test_corners_give_no_count_where_they_cannot_tell(name):
    premise, read, (text, *others) = MISREAD[name]
    with refused_for(premise):
        read(node(text), *others)


def test_an_argument_without_bounds_keeps_every_cell():
    expr = table([0, 1, 3], "0.1/x")
    assert narrowed(expr, LINE) is expr

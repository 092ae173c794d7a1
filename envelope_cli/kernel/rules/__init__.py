"""The proof rules. Importing the package registers them all, though those about code load only when needed."""

# ruff: noqa: F401
from envelope_cli.kernel.proof.prover import Goal
from envelope_cli.kernel.rules import corners
from envelope_cli.kernel.rules.coverage import data_regions, hull
from envelope_cli.kernel.rules.inequalities import (
    at_crossings,
    infimum,
    logic,
    relu,
    relu_slopes,
    shears,
    signs,
    substitution,
    tangency,
)
from envelope_cli.kernel.rules.monotonicity import composition, monotone
from envelope_cli.kernel.rules.special_points import points, slice_counts, stationary, switched_counts
from envelope_cli.kernel.rules.tables import table_cells
from envelope_cli.kernel.rules.trees import cells

Goal.deferred |= dict.fromkeys(("finite", "rounding-error", "computed-sign"), f"{__name__}.floating_point.code")

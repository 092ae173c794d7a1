"""The proof rules. Importing the package registers them all."""

from envelope_cli.kernel.rules import (  # noqa: F401
    at_crossings,
    cells,
    composition,
    corners,
    data_regions,
    hull,
    infimum,
    logic,
    monotone,
    points,
    relu,
    signs,
    slice_counts,
    stationary,
    substitution,
    switched_counts,
    table_cells,
    tangency,
)

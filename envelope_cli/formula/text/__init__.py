"""The reader of formulas."""

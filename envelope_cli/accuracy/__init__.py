"""Data sets, and a model's errors on them."""

"""The rules for monotonicity and convexity."""

"""Numerical exploration, which only suggests where to look."""

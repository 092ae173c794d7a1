"""Expressions in tables, read from the corners of their cells."""

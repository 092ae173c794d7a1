"""Lookup tables in CSV files."""

"""Roots, extrema and inflections: their counts, and the points that a spec names."""

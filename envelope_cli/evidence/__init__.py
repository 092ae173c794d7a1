"""Bundles, reports, plots, signatures and dossiers, and their verification. Nothing here imports the search."""

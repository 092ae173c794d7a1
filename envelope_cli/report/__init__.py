"""Wording, plots and documents. No verdict rests on them."""

"""Formulas in other notations, each rewritten as the plain text that the report shows and the one grammar reads."""

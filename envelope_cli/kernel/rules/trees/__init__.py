"""The rules for tree ensembles."""

"""A model as C99, for `export`. None of this is trusted: the C is read back, and the verdicts are about that."""

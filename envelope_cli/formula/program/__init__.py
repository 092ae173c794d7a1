"""A model as an ordered, typed program, and its lowering to the expression graph."""

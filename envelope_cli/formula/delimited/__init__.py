"""Numbers in delimited text files, which data sets and lookup tables both are."""

"""The hull and the neighbourhood of the data."""

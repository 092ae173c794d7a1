"""Interval arithmetic, in binary64 and in Arb."""

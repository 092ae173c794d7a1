"""Expressions over exact rationals, and what follows from their form. Part of the trusted base."""

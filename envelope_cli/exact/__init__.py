"""Exact constants, limits and regions. Part of the trusted base."""

"""Enclosures of expressions on boxes."""

"""Symbolic regression inside an envelope."""

"""Continuity, differentiability, and the sizes of steps."""

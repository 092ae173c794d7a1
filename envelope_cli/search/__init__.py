"""Finds certificates. Nothing here is trusted: the kernel checks all that it proposes."""

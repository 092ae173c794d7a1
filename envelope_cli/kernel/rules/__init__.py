"""The proof rules."""

"""Prove that a model stays inside its behaviour envelope."""

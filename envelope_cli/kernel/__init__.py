"""Arithmetic, proof rules and the certificate checker. Part of the trusted base."""

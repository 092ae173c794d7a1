"""Linear bounds on networks."""

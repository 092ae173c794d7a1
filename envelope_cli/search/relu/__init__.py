"""Branch and bound on ReLU networks."""

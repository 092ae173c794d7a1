"""An expression in one input, as pieces with their signs and their shapes."""

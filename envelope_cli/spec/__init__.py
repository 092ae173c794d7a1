"""From YAML to an envelope. Part of the trusted base."""

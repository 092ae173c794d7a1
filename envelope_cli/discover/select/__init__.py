"""The most accurate candidate that passes."""

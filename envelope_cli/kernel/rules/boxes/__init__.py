"""What enclosures show on boxes."""

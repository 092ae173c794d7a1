"""What floating-point code computes: its exact emulation, its range on boxes, and bounds on its rounding error."""

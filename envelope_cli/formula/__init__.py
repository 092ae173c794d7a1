"""From text or ONNX to one expression graph. Part of the trusted base."""

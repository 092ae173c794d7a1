"""Python's objects as files. Each is written out and read like any file, so the evidence holds what was checked."""

import sys


def is_instance(value: object, module: str, name: str) -> bool:
    """Without importing the module: if it is not loaded, nothing is of its classes."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))

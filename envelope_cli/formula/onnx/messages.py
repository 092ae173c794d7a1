"""The protobuf messages of an ONNX file, and the values that they hold, as `onnx.proto` lays them out."""

from __future__ import annotations

import sys
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The field for the numbers of a tensor without `raw_data`, and its type. Other formats use `int32_data`.
_NUMBER_FIELDS = {
    "float32": ("float_data", "float32"),
    "float64": ("double_data", "float64"),
    "int64": ("int64_data", "int64"),
    "uint32": ("uint64_data", "uint64"),
    "uint64": ("uint64_data", "uint64"),
}
# The field for an attribute with one value. That for a list has the name of its type, as `floats` for FLOATS.
_VALUE_FIELDS = {
    "FLOAT": "f",
    "INT": "i",
    "STRING": "s",
    "TENSOR": "t",
    "GRAPH": "g",
    "SPARSE_TENSOR": "sparse_tensor",
    "TYPE_PROTO": "tp",
}


def message_classes() -> Any:
    """A module with `ModelProto` and the others. Raises ImportError if the package `onnx` is not installed."""
    return import_module("onnx") if "onnx" in sys.modules else _generated_module()


@cache
def _generated_module() -> Any:
    """The package's generated classes alone. The rest of it loads `ml_dtypes`, which costs more than a small check."""
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations or [])
    if not spec or not spec.loader:
        raise ImportError("no module onnx.onnx_ml_pb2")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def array_of(tensor: Any, format: str) -> NDArray[Any]:
    """The numbers of a tensor, in the format that its type names. Raises ValueError unless they fill its shape."""
    if tensor.HasField("segment"):
        raise ValueError("a tensor is stored in segments")
    if any(length < 0 for length in tensor.dims):
        raise ValueError("a tensor has a negative length")
    if tensor.HasField("raw_data"):
        numbers = np.frombuffer(tensor.raw_data, np.dtype("uint8" if format == "bool" else format).newbyteorder("<"))
    else:
        field, field_format = _NUMBER_FIELDS.get(format, ("int32_data", "int32"))
        numbers = np.array(getattr(tensor, field), field_format)
        if format == "float16":  # stored as its bits
            numbers = numbers.astype(np.uint16).view(np.float16)
    return numbers.astype(format, copy=False).reshape(tuple(tensor.dims))


def value_of(attribute: Any) -> Any:
    """Raises ValueError for an attribute that has no value of its own."""
    kind = attribute.AttributeType.Name(attribute.type)
    if attribute.ref_attr_name or kind == "UNDEFINED":
        raise ValueError(f"the attribute {attribute.name[:40]!r} has no type, or refers to another")
    if kind in _VALUE_FIELDS:
        return getattr(attribute, _VALUE_FIELDS[kind])
    return list(getattr(attribute, kind.lower()))

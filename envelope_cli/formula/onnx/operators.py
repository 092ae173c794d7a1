"""The table of the ONNX operators that can be read. Each gives its result, or a list if it has several."""

from __future__ import annotations

from collections.abc import Callable

from envelope_cli.formula.onnx import dense, trees
from envelope_cli.formula.onnx.activations import ACTIVATIONS
from envelope_cli.formula.onnx.elementwise import ELEMENTWISE
from envelope_cli.formula.onnx.kernel_methods import KERNEL_METHODS
from envelope_cli.formula.onnx.layout import LAYOUT
from envelope_cli.formula.onnx.reductions import REDUCTIONS
from envelope_cli.formula.onnx.subgraphs import SUBGRAPHS
from envelope_cli.formula.onnx.tensors import Tensor
from envelope_cli.formula.onnx.transformers import TRANSFORMERS
from envelope_cli.formula.onnx.windows import WINDOWS

OPERATORS: dict[str, Callable[..., Tensor | list[Tensor]]] = {
    **LAYOUT,
    **ELEMENTWISE,
    **ACTIVATIONS,
    **REDUCTIONS,
    **WINDOWS,
    **TRANSFORMERS,
    **KERNEL_METHODS,
    **SUBGRAPHS,
    "Add": dense.add,
    "MatMul": dense.matmul,
    "Gemm": dense.gemm,
    "LinearRegressor": dense.linear_regressor,
    "TreeEnsembleRegressor": trees.tree_ensemble_regressor,
    "TreeEnsemble": trees.tree_ensemble,
}

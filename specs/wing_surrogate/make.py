"""Make this example again: compute the table, and fit the network to it.

Run `python specs/wing_surrogate/make.py`, with the extra `onnx`. The table comes out the same everywhere. The weights
may differ between processors and versions of SciPy, so check the new network against the spec.
"""

import math
from itertools import product
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from scipy.optimize import least_squares

HERE = Path(__file__).parent
TABLE = HERE.parents[1] / "data" / "wing_computed.csv"
OUTPUTS = ("CL", "CD", "Cm")
UNITS, DECAY = 8, 0.003


def coefficients(alpha: float, de: float) -> tuple[float, float, float]:
    """An invented light aircraft, with angles in degrees: its lift bends toward a stall, and its elevator tires."""
    stall = math.log1p(math.exp((alpha - 13) / 2))
    elevator = 25 * math.tanh(de / 25) * (1 - 0.12 * stall)
    lift = 0.25 + 0.09 * alpha - 0.17 * stall + 0.007 * elevator
    drag = 0.027 + 0.05 * lift**2 + 0.02 * stall + 2e-5 * de**2
    return lift, drag, 0.05 - 0.014 * alpha - 0.02 * stall - 0.02 * elevator


def table() -> str:
    lines = ["# Computed, not measured: see specs/wing_surrogate/make.py.", "alpha [deg],de [deg]," + ",".join(OUTPUTS)]
    for alpha, de in product(range(-4, 17, 2), range(-20, 21, 5)):
        lines.append(f"{alpha},{de}," + ",".join(f"{value:.4f}" for value in coefficients(alpha, de)))
    return "\n".join([*lines, ""])


def fitted(inputs: np.ndarray, outputs: np.ndarray) -> dict[str, np.ndarray]:
    """The weights of one tanh layer and a linear one, by least squares on standardised columns."""
    x, y = ((each - each.mean(axis=0)) / each.std(axis=0) for each in (inputs, outputs))

    def layers(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return weights[: 3 * UNITS].reshape(3, UNITS), weights[3 * UNITS :].reshape(UNITS + 1, -1)

    def residuals(weights: np.ndarray) -> np.ndarray:
        hidden, last = layers(weights)
        return np.append(np.tanh(x @ hidden[:-1] + hidden[-1]) @ last[:-1] + last[-1] - y, DECAY * weights)

    start = np.random.default_rng(0).normal(0, 0.5, 3 * UNITS + (UNITS + 1) * len(OUTPUTS))
    hidden, last = layers(least_squares(residuals, start, max_nfev=300).x)
    first, last = hidden[:-1] / inputs.std(axis=0)[:, None], last * outputs.std(axis=0)
    weights = {"W": first, "b": hidden[-1] - inputs.mean(axis=0) @ first}
    for column, name in enumerate(OUTPUTS):
        weights |= {f"W_{name}": last[:-1, [column]], f"b_{name}": last[-1, [column]] + outputs[:, column].mean()}
    return weights


def network(weights: dict[str, np.ndarray]) -> onnx.ModelProto:
    nodes = [
        helper.make_node("Concat", ["alpha", "de"], ["x"], axis=1),
        helper.make_node("Gemm", ["x", "W", "b"], ["z"]),
        helper.make_node("Tanh", ["z"], ["h"]),
        *(helper.make_node("Gemm", ["h", f"W_{name}", f"b_{name}"], [name]) for name in OUTPUTS),
    ]
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", 1]) for name in names]
        for names in (("alpha", "de"), OUTPUTS)
    )
    stored = [numpy_helper.from_array(each.astype(np.float32), name) for name, each in weights.items()]
    graph = helper.make_graph(nodes, "wing", inputs, outputs, stored)
    return helper.make_model(graph, producer_name="make.py", opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


if __name__ == "__main__":
    TABLE.write_text(table())
    rows = np.loadtxt(TABLE, delimiter=",", skiprows=2)
    onnx.save(network(fitted(rows[:, :2], rows[:, 2:])), HERE / "network.onnx")

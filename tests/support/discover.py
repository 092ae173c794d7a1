"""What the tests of init, select and fit share."""

import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
X = np.linspace(0, 10, 21)


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def write_rows(name, header, *columns):
    np.savetxt(name, np.column_stack(columns), "%.8g", ",", header=header, comments="")
    return name


def write_spec(**entries):
    spec = {"envcert": 1, "inputs": "{x: [0, 10]}", "output": "y", "data": "rows.csv", **entries}
    return write("spec.yaml", "".join(f"{key}: {value}\n" for key, value in spec.items() if value))


def envcert(*arguments):
    command = [sys.executable, "-m", "envelope_cli", *arguments]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def write_network(name, inputs):
    """tanh(the sum of the inputs) + 2"""
    import onnx

    weights = "{" + ", ".join(["1"] * inputs) + "}"
    text = f"""<ir_version: 10, opset_import: ["" : 20]>
        net (float[N, {inputs}] X) => (float[N, 1] Y) <float[{inputs}, 1] W = {weights}, float[1] B = {{2}}>
        {{ Z = MatMul(X, W) A = Tanh(Z) Y = Add(A, B) }}"""
    onnx.save(onnx.parser.parse_model(text), name)
    return name

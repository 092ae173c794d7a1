"""Whole commands, each against a yardstick that is run in turn with it, by CPU time and peak memory."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SAILPLANE = Path(__file__).resolve().parents[3] / "specs" / "mini_nimbus"
ENVCERT = [sys.executable, "-m", "envelope_cli"]
SPEC = "envcert: 1\ninputs: {x: [0, 1], y: [0, 1]}\nclauses:\n- holds: f >= 0\n- {increasing: f, along: x}\n"
ROWS, REPEATS = 1_000_000, 5
WRITE_ROWS = f"""
import numpy as np
rng = np.random.default_rng(0)
x, y = rng.random((2, {ROWS}))
table = np.column_stack([x, y, x**2 + x * y + np.exp(-y) + rng.normal(0, 0.01, x.size)])
np.savetxt("rows.csv", table, "%.6f", ",", header="x,y,f", comments="")
"""
NETWORK_SPEC = (
    "envcert: 1\ninputs: {a: [0, 1], b: [0, 1], c: [0, 1], d: [0, 1]}\ndata: wide.csv\naccuracy: {rmse: 0.02}\n"
)
WRITE_NETWORK = f"""
import numpy as np, onnx
from onnx import helper, numpy_helper
rng = np.random.default_rng(0)
values = inputs = rng.random(({ROWS}, 4))
nodes, constants, last = [], [], "x"
for k, width in enumerate((16, 16, 1)):
    weights = rng.normal(0, values.shape[1] ** -0.5, (values.shape[1], width)).astype("f")
    offsets = rng.normal(0, 0.3, width).astype("f")
    constants += [numpy_helper.from_array(weights, f"w{{k}}"), numpy_helper.from_array(offsets, f"b{{k}}")]
    nodes.append(helper.make_node("Gemm", [last, f"w{{k}}", f"b{{k}}"], [last := f"z{{k}}"]))
    values = values @ weights + offsets
    if width > 1:
        nodes.append(helper.make_node("Tanh", [last], [last := f"h{{k}}"]))
        values = np.tanh(values)
x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, n]) for name, n in (("x", 4), (last, 1)))
onnx.save(helper.make_model(helper.make_graph(nodes, "network", [x], [y], constants)), "network.onnx")
table = np.column_stack([inputs, values + rng.normal(0, 0.01, values.shape)])
np.savetxt("wide.csv", table, "%.6f", ",", header="a,b,c,d,f", comments="")
"""
WRITE_SMALL_NETWORK = """
import numpy as np, onnx
from onnx import helper, numpy_helper
rng = np.random.default_rng(0)
weights = {"A": rng.random((2, 8)), "a": rng.normal(size=8), "B": rng.random((8, 1)), "b": np.array([9])}
layers = [("Gemm", ["X", "A", "a"], ["h"]), ("Tanh", ["h"], ["t"]), ("Gemm", ["t", "B", "b"], ["Y"])]
ends = [[helper.make_tensor_value_info(name, 1, [None, width])] for name, width in [("X", 2), ("Y", 1)]]
stored = [numpy_helper.from_array(np.float32(values), name) for name, values in weights.items()]
graph = helper.make_graph([helper.make_node(*layer) for layer in layers], "small", *ends, stored)
onnx.save(helper.make_model(graph), "small.onnx")
"""


def python(code):
    return [sys.executable, "-c", code]


def cost(command, folder):
    """CPU seconds and megabytes. Bytecode is kept between runs, as in an installed package."""
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    environment = {**os.environ, **bytecode, "XDG_CONFIG_HOME": str(folder / "config")}
    child = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    complaint = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed: {complaint.decode()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def write_inputs(folder):
    (folder / "model.txt").write_text("x^2 + x*y + exp(-y)\n")
    (folder / "small.yaml").write_text(SPEC)
    (folder / "rows.yaml").write_text(SPEC + "data: {file: rows.csv}\naccuracy: {rmse: 0.02}\n")
    cost(python(WRITE_SMALL_NETWORK), folder)
    cost(python(WRITE_ROWS), folder)  # not here, because a child's peak memory counts that of its parent
    (folder / "network.yaml").write_text(NETWORK_SPEC)
    cost(python(WRITE_NETWORK), folder)


def compare():
    """Print a row for each command. A ratio is the command's time over its yardstick's."""
    sailplane = [*ENVCERT, "check", SAILPLANE / "spec.yaml", SAILPLANE / "symbolic.txt", "--jobs", "1", "--out"]
    quiet = ["model.txt", "--no-report", "--jobs", "1"]
    pairs = {
        "small check / import numpy": ([*ENVCERT, "check", "small.yaml", *quiet], python("import numpy")),
        "small network / import onnx": (
            [*ENVCERT, "check", "small.yaml", "small.onnx", *quiet[1:]],
            python("import onnx"),
        ),
        "sailplane bundle / import sympy": ([*sailplane, "again"], python("import sympy")),
        f"{ROWS:,} rows / numpy.loadtxt": (
            [*ENVCERT, "check", "rows.yaml", *quiet],
            python("import numpy; numpy.loadtxt('rows.csv', delimiter=',', skiprows=1)"),
        ),
        "the same through a network": (
            [*ENVCERT, "check", "network.yaml", "network.onnx", *quiet[1:]],
            python("import numpy; numpy.loadtxt('wide.csv', delimiter=',', skiprows=1)"),
        ),
        "verify / check, sailplane": ([*ENVCERT, "verify", "bundle", "--jobs", "1"], [*sailplane, "again"]),
    }
    print(f"{'whole process':40}{'seconds':>10}{'yardstick':>10}{'ratio':>8}{'MB':>8}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)
        cost([*sailplane, "bundle"], folder)
        for label, commands in pairs.items():
            runs = []
            for _ in range(REPEATS):
                shutil.rmtree(folder / "again", ignore_errors=True)
                runs.append([cost(command, folder) for command in commands])
            (own, memory), (yardstick, _) = map(min, zip(*runs, strict=True))
            print(f"{label:40}{own:10.3f}{yardstick:10.3f}{own / yardstick:8.2f}{memory:8.0f}", flush=True)

"""A small and a large job for each feature, from seeded, computed data. Each writes its files in the current folder.

All inputs run from 0 to 1. A bound lies a twentieth of the sampled range beyond the sampled extreme.
"""

import itertools
from pathlib import Path

import numpy as np
import yaml
from onnx import helper

from tests.support import kernel_models, tree_models
from tests.support.onnx_graphs import Builder

FEATURES = {}  # by name: the function that writes the job, what its size counts, and the two sizes
RISES = {"increasing": "f", "along": "x0"}


def feature(name, counted, small, large, **options):
    def register(write):
        FEATURES[name] = (lambda size: write(size, **options), counted, (small, large))
        return write

    return register


def names(width):
    return [f"x{at}" for at in range(width)]


def truth(x):
    """Smooth, and rising along the first input. `x` has a row for each point."""
    others = sum(np.sin(2.5 * x[:, at] + at) * (1 + x[:, at - 1]) / (1 + at) for at in range(1, x.shape[1]))
    return 2 * x[:, 0] + np.tanh(3 * x[:, 0] - 1) + others


def truth_text(width):
    others = (f" + sin(2.5*x{at} + {at})*(1 + x{at - 1})/{1 + at}" for at in range(1, width))
    return "2*x0 + tanh(3*x0 - 1)" + "".join(others)


def points(count, width, seed=0):
    return np.random.default_rng(seed).random((count, width))


def probes(width):
    """Random points, many of them on faces and corners."""
    return (1.4 * points(20_000, width, 1) - 0.2).clip(0, 1)


def bounds(values, name="f"):
    room = np.ptp(values) / 20
    return {"holds": f"{values.min() - room:.5g} <= {name} <= {values.max() + room:.5g}"}


def write(path, content):
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_rows(path, x, values):
    header = ",".join([*names(x.shape[1]), "f"])
    np.savetxt(path, np.column_stack([x, values]), "%.7g", ",", header=header, comments="")
    return path


def job(model, width, clauses, command="check", options=None, **spec):
    inputs = {name: [0, 1] for name in names(width)}
    write("spec.yaml", yaml.safe_dump({"envcert": 1, "inputs": inputs, "clauses": clauses} | spec, sort_keys=False))
    return {"command": command, "arguments": ["spec.yaml", model], "options": options or {}}


def onnx_job(content, width, clauses=(), **more):
    values = tree_models.runtime(content)(probes(width))
    return job(write("model.onnx", content), width, [bounds(values), *clauses], **more)


def network(width, hidden, outputs=1, change=0.0):
    add, values, noise = Builder(), "X", np.random.default_rng(1)
    for at, (before, after) in enumerate(itertools.pairwise([width, hidden, hidden, outputs])):
        weights = add.normal(after, before) * (1 + change * noise.normal(size=(after, before))) / before**0.5
        values = add("Gemm", values, weights.astype("f"), add.normal(after) / 4, transB=1)
        values = add("Tanh", values) if at < 2 else values
    return add.content((("X", width),))


@feature("several outputs", "outputs of a 3-32-32 network", 3, 60)
def several_outputs(count):
    content, outputs = network(3, 32, count), [f"y{at}" for at in range(count)]
    clauses = list(map(bounds, tree_models.runtime(content)(probes(3)).T, outputs))
    return job(write("model.onnx", content), 3, clauses, outputs=outputs)


@feature("reference", "units a layer, in 3 inputs", 8, 64)
def reference(hidden):
    new, old = network(3, hidden), network(3, hidden, change=0.02)
    gap = np.abs(tree_models.runtime(new)(probes(3)) - tree_models.runtime(old)(probes(3))).max()
    clauses = [{"holds": f"abs(f - old) <= {2 * gap:.3g}"}]
    return job(write("model.onnx", new), 3, clauses, references={"old": write("old.onnx", old)})


def grid(side, width):
    return np.array(list(itertools.product(np.linspace(0, 1, side).round(6), repeat=width)))


@feature("spline", "points", 20, 2_000, width=1, interpolation="spline")
@feature("pchip", "points", 20, 100_000, width=1, interpolation="pchip")
@feature("table in 4 inputs", "points", 256, 104_976, width=4)
@feature("table in 2 inputs", "points", 100, 99_856, width=2)
@feature("table in 1 input", "points", 20, 100_000, width=1)
def table(count, width, interpolation="linear", **more):
    x = grid(round(count ** (1 / width)), width)
    model, clauses = write_rows("model.csv", x, truth(x)), [bounds(truth(x)), RISES, {"continuous": "f"}]
    return job(model, width, clauses, options={"interpolation": interpolation}, **more)


@feature("table against a formula", "points in 2 inputs", 100, 99_856)
def table_against_formula(count):
    x = grid(round(count**0.5), 2)
    references = {"measured": write_rows("measured.csv", x, truth(x))}
    clauses = [{"holds": f"abs(f - measured) <= {max(3 / count, 1e-3):.3g}"}]
    return job(write("model.txt", truth_text(2)), 2, clauses, references=references)


def boosted_trees(count):
    from sklearn.ensemble import GradientBoostingRegressor

    x, rate = points(1_000, 4), min(0.5, 10 / count)
    settings = {"max_depth": 5, "learning_rate": rate, "init": "zero", "max_features": 2, "random_state": 0}
    fitted = GradientBoostingRegressor(n_estimators=count, **settings).fit(x.round(2), truth(x))

    def split(tree, at=0):
        if tree.children_left[at] < 0:
            return rate * tree.value[at].item()
        children = split(tree, tree.children_left[at]), split(tree, tree.children_right[at])
        return tree_models.Split(int(tree.feature[at]), "BRANCH_LEQ", tree.threshold[at], *children)

    return tree_models.model_file([tree_models.regressor([split(each.tree_) for (each,) in fitted.estimators_])], 4)


@feature("export of trees", "trees of depth 5", 10, 200, command="export")
@feature("trees", "trees of depth 5", 10, 1_000)
def trees(count, **more):
    return onnx_job(boosted_trees(count), 4, [RISES | {"level": "advisory"}], **more)


@feature("Matérn 3/2 process", "points in 4 inputs", 30, 300, kind="Matern 3/2")
@feature("Matérn 5/2 process", "points in 4 inputs", 30, 300, kind="Matern 5/2")
@feature("RBF process", "points in 4 inputs", 30, 1_000, kind="Gaussian")
def gaussian_process(count, kind):
    from sklearn.gaussian_process.kernels import RBF, Matern

    process = kernel_models.GaussianProcess(kind, 4, count=1)
    x, order = points(count, 4), {"Matern 3/2": 1.5, "Matern 5/2": 2.5}.get(kind)
    kernel = Matern(process.lengths * (2 * order) ** 0.5, nu=order) if order else RBF(process.lengths / 2**0.5)
    measured = truth(x) + np.random.default_rng(2).normal(0, 0.02, count)
    process.centres, process.weights = x, np.linalg.solve(kernel(x) + 1e-3 * np.eye(count), measured)
    values = kernel(probes(4), x) @ process.weights
    return job(write("model.onnx", process.content()), 4, [bounds(values), RISES])


@feature("support vectors", "rows in 4 inputs", 50, 1_000)
def support_vectors(count):
    from sklearn.svm import SVR

    x = points(count, 4)
    fitted = SVR(C=10, gamma=3, epsilon=0.02).fit(x, truth(x) + np.random.default_rng(2).normal(0, 0.05, count))
    settings = {
        "coefficients": fitted.dual_coef_.ravel().tolist(),
        "support_vectors": fitted.support_vectors_.ravel().tolist(),
        "rho": fitted.intercept_.tolist(),
        "n_supports": len(fitted.support_),
        "kernel_type": "RBF",
        "kernel_params": [3.0, 0.0, 3.0],
    }
    node = helper.make_node("SVMRegressor", ["X"], ["Y"], domain="ai.onnx.ml", **settings)
    slopes = (fitted.predict(probes(4) + np.eye(4)[0] * 1e-4) - fitted.predict(probes(4))) / 1e-4
    return onnx_job(tree_models.model_file([node], 4), 4, [bounds(slopes, "d(f, x0)")])


@feature("export of a formula", "inputs", 2, 12, command="export")
@feature("rounding of a formula", "inputs", 2, 12)
def rounded_formula(width, **more):
    values = truth(probes(width))  # in many inputs, samples stay far from the extremes
    clauses = [bounds(1.2 * values - 0.2 * values.mean()), {"rounding": "f", "within": 2e-5}]
    return job(write("model.txt", truth_text(width)), width, clauses, implementation="float32", **more)


@feature("export of a network", "units a layer, in 3 inputs", 8, 64, command="export")
@feature("rounding of a network", "units a layer, in 3 inputs", 8, 64)
def rounded_network(hidden, **more):
    return onnx_job(network(3, hidden), 3, [{"rounding": "f", "within": 1e-3}], implementation="float32", **more)


@feature("export of a pchip", "points", 20, 500, width=1, interpolation="pchip", command="export")
@feature("export of a table", "points in 2 inputs", 25, 2_500, width=2, command="export")
@feature("rounding of a table", "points in 2 inputs", 100, 99_856, width=2)
def rounded_table(count, **more):
    return table(count, implementation="float32", **more)


def c_array(values):
    if np.ndim(values):
        return "{" + ", ".join(map(c_array, values)) + "}"
    return f"{values:.6f}f"


BILINEAR = """
static int cell(const float *knots, float x)
{
    int i = 0;
    while (i < N - 2 && x >= knots[i + 1])
        i++;
    return i;
}

float f(float x0, float x1)
{
    const int i = cell(axis, x0), j = cell(axis, x1);
    const float s = (x0 - axis[i]) / (axis[i + 1] - axis[i]), t = (x1 - axis[j]) / (axis[j + 1] - axis[j]);
    const float low = values[i][j] + t * (values[i][j + 1] - values[i][j]);
    const float high = values[i + 1][j] + t * (values[i + 1][j + 1] - values[i + 1][j]);
    return low + s * (high - low);
}
"""


@feature("C: bilinear table", "points", 16, 400)
def c_table(count):
    side = round(count**0.5)
    values = truth(grid(side, 2)).reshape(side, side)
    axis = f"static const float axis[N] = {c_array(np.linspace(0, 1, side))};"
    text = f"#define N {side}\n{axis}\nstatic const float values[N][N] = {c_array(values)};\n{BILINEAR}"
    return job(write("model.c", text), 2, [bounds(values), RISES])


def c_layer(hidden, seed=0):
    """The text of a network with one hidden layer that rises along x0, and its function."""
    random = np.random.default_rng(seed)
    w, b, v = random.normal(size=(hidden, 2)), random.normal(size=hidden), random.random(hidden) / hidden
    w[:, 0] = np.abs(w[:, 0])
    arrays = f"static const float w[][2] = {c_array(w)}, b[] = {c_array(b)}, v[] = {c_array(v)};"
    loop = f"for (int i = 0; i < {hidden}; i++) sum += v[i] * tanhf(w[i][0] * x0 + w[i][1] * x1 + b[i]);"
    text = f"#include <math.h>\n{arrays}\nfloat f(float x0, float x1) {{ float sum = 0; {loop} return sum; }}\n"
    return text, lambda x: np.tanh(x @ w.T + b) @ v


@feature("C: loop over a layer", "units", 8, 500)
def c_network(hidden):
    text, function = c_layer(hidden)
    return job(write("model.c", text), 2, [bounds(function(probes(2))), RISES, {"rounding": "f", "within": 1e-4}])


@feature("convex polygon", "vertices", 6, 500, dents=0)
@feature("polygon", "vertices", 6, 500, dents=0.08)
def polygon(count, dents):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    outline = (0.5 + (0.4 + dents * np.sin(5 * angles)) * np.array([np.cos(angles), np.sin(angles)])).T.round(7)
    regions = {"inside": {"polygon": outline.tolist(), "of": names(2)}}
    clauses = [bounds(truth(outline)), RISES]
    return job(write("model.txt", truth_text(2)), 2, clauses, regions=regions, where="inside")


@feature("neighbourhood", "rows in 8 inputs", 100, 10_000, kind="near")
@feature("hull", "rows in 8 inputs", 100, 10_000, kind="hull")
def region_of_data(count, kind):
    x = 0.6 * points(count, 8) + 0.4 * points(count, 1, 3)
    shape = {kind: "data"} | ({"within": dict.fromkeys(names(8), 0.005)} if kind == "near" else {})
    data, model = write_rows("rows.csv", x, truth(x)), write("model.txt", truth_text(8))
    return job(model, 8, [bounds(truth(x))], data=data, regions={"tested": shape}, where="tested")


@feature("parameters", "parameters", 2, 30)
def parameters(count):
    gains = "".join(f"k{at} = {1 / (1 + at):.4f}\n" for at in range(count))
    terms = " + ".join(f"k{at}*tanh({1 + at % 4}*x0 + {at % 3 - 1}*x1 - {at % 5}/3)" for at in range(count))
    x0, x1 = probes(2).T
    values = sum(np.tanh((1 + at % 4) * x0 + (at % 3 - 1) * x1 - at % 5 / 3) / (1 + at) for at in range(count))
    tolerances = {f"k{at}": {"tolerance": "2%"} for at in range(count)}
    return job(write("model.txt", f"{gains}f = {terms}"), 2, [bounds(values), RISES], parameters=tolerances)


@feature("points on slices", "inputs", 2, 6)
def points_on_slices(width):
    load = " + ".join(f"x{at}/{at * width}" for at in range(1, width))
    model = write("model.txt", f"(0.3 + x0)^3 + (0.4 + {load})^2/(0.3 + x0)")
    clauses = [{"holds": "0.1 < best < 0.6"}, {"holds": "0.4 < f(best) < 2.5"}, {"increasing": "best", "along": "x1"}]
    return job(model, width, clauses, points={"best": {"argmin": "f", "along": "x0"}})


@feature("measures", "inputs", 2, 8)
def measures(width):
    asked = {"most": {"max": "f"}, "least": {"min": "f"}, "steepest": {"max": "d(f, x0)"}}
    return job(write("model.txt", truth_text(width)), width, [], measures=asked)


@feature("tolerances", "pieces", 3, 1_000)
def tolerances(count):
    knots = np.linspace(0, 1, count + 1)
    values = truth(knots[:, None])
    slopes = np.diff(values) * count
    lines = [
        f"{slope:.5f}*x0 + {value - slope * knot:.5f}"
        for slope, value, knot in zip(slopes, values, knots, strict=False)
    ]
    steps = [f"p{at} = where(x0 < {knots[at]:.5f}, p{at - 1}, {lines[at]})" for at in range(1, count)]
    model = write("model.txt", "\n".join([f"p0 = {lines[0]}", *steps, f"f = p{count - 1}"]))
    return job(model, 1, [{"continuous": "f", "tolerance": 1e-4}, RISES | {"tolerance": 1e-4}])


@feature("Parquet", "rows", 100, 1_000_000, suffix="parquet")
@feature("workbook", "rows", 100, 50_000, suffix="xlsx")
@feature("CSV", "rows", 100, 1_000_000, suffix="csv")
def data_file(count, suffix):
    x, path = points(count, 3), f"rows.{suffix}"
    headings, rows = [*names(3), "f"], np.column_stack([x, truth(x)]).round(5)
    if suffix == "csv":
        write_rows(path, rows[:, :-1], rows[:, -1])
    elif suffix == "parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.table(dict(zip(headings, rows.T, strict=True))), path)
    else:
        import openpyxl

        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [headings, *rows.tolist()]:
            sheet.append(row)
        book.save(path)
    return job(write("model.txt", truth_text(3)), 3, [], data=path, accuracy={"rmse": 0.001})


@feature("Excel notation", "terms", 5, 500, path="cell.txt", line="={}", term="{}*TANH({}*x0-{})", dialect="excel")
@feature("MATLAB notation", "terms", 5, 500, path="f.m", line="f = @(x0) {};", term="{}.*tanh({}.*x0 - {})")
@feature(
    "Python notation",
    "terms",
    5,
    500,
    path="f.py",
    line="import math\ndef f(x0):\n return {}",
    term="{}*math.tanh({}*x0 - {})",
)
def notation(count, path, line, term, **options):
    numbers = (points(count, 3) * [1, 5, 3] + 0.1).round(6)
    values = np.tanh(probes(1) * numbers[:, 1] - numbers[:, 2]) @ numbers[:, 0]
    model = write(path, line.format(" + ".join(term.format(*row) for row in numbers)))
    return job(model, 1, [bounds(values), RISES], options=options)


def init_job(model, width, function):
    x = points(1_000, width)
    return {"command": "init", "arguments": [model, write_rows("rows.csv", x, function(x))], "options": {}}


@feature("init on a table", "points in 2 inputs", 100, 10_000)
def init_on_table(count):
    return init_job(table(count, 2)["arguments"][1], 2, truth)


@feature("init on trees", "trees of depth 5", 10, 200)
def init_on_trees(count):
    return init_job(write("model.onnx", boosted_trees(count)), 4, truth)


@feature("init on C", "units", 8, 100)
def init_on_c(hidden):
    text, function = c_layer(hidden)
    return init_job(write("model.c", text), 2, function)


@feature("select among C files", "files", 3, 30)
def select_among_c(count):
    x, function = points(1_000, 2), c_layer(8)[1]
    found = job(None, 2, [bounds(function(probes(2))), RISES], "select", data=write_rows("rows.csv", x, function(x)))
    found["arguments"][1] = [write(f"model{seed}.c", c_layer(8, seed)[0]) for seed in range(count)]
    return found

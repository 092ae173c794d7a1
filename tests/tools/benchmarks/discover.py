"""How accuracy compares with reading the file, and how init and select grow with their input. All data is computed.

Run it as a script. Times are CPU seconds in one process, after a warm-up.
"""

import resource
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

import envelope_cli

TERMS = ("x{}^2", "log(x{})", "exp(-x{}/3)*x0")
FLAWS = ("", " + 1e-6/(x0 - 2.00005)", " + 0.01*sin(900*x0)")
USUAL = {"rows": 10_000, "inputs": 3, "candidates": 20}


def formula(weights):
    return " + ".join(f"{weight:.6f}*{TERMS[at % 3].format(at)}" for at, weight in enumerate(weights))


def write_problem(rows, inputs, candidates):
    """A third of the candidates pass, a third have a pole, and a third are not monotone."""
    random, names = np.random.default_rng(0), [f"x{at}" for at in range(inputs)]
    x, weights = random.uniform(1, 3, (inputs, rows)), random.uniform(0.5, 1, inputs)
    y = sum(w * (x[at] ** 2, np.log(x[at]), np.exp(-x[at] / 3) * x[0])[at % 3] for at, w in enumerate(weights))
    table = np.vstack([x, y + random.normal(0, 0.01, rows)]).T
    np.savetxt("rows.csv", table, "%.4f", ",", header=",".join([*names, "y"]), comments="")
    Path("model.txt").write_text(formula(weights))
    equations = (formula(weights + random.normal(0, 0.01, inputs)) + FLAWS[at % 3] for at in range(candidates))
    Path("hall_of_fame.csv").write_text("\n".join(["Equation", *equations]))
    spec = f"envcert: 1\ninputs: {dict.fromkeys(names, '@')}\noutput: y\ndata: rows.csv\n".replace("'@'", "[1, 3]")
    Path("accuracy.yaml").write_text(spec + "accuracy: {rmse: 0.02}")
    Path("spec.yaml").write_text(spec + "clauses: [{continuous: y}, {increasing: y, along: x0}, {holds: y > 0}]")


def seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def init_and_select(**sizes):
    write_problem(**USUAL | sizes)
    init = seconds(envelope_cli.init, "model.txt", "rows.csv", jobs=1)
    return np.array([init, seconds(envelope_cli.select, "spec.yaml", "hall_of_fame.csv", jobs=1)])


def main():
    init_and_select(rows=100, inputs=2)
    usual = init_and_select()
    print(f"{USUAL}: init {usual[0]:.2f} s, select {usual[1]:.2f} s")
    for name, size in USUAL.items():
        init, select = init_and_select(**{name: 10 * size}) / usual
        print(f"ten times the {name}: init takes {init:.1f} times as long, select {select:.1f}")
    for inputs in (1, 3):
        write_problem(1_000_000, inputs, 1)
        loading = min(seconds(np.loadtxt, "rows.csv", delimiter=",", skiprows=1) for _ in range(3))
        checking = min(seconds(envelope_cli.check, "accuracy.yaml", "model.txt", jobs=1) for _ in range(3))
        print(f"1,000,000 rows of {inputs + 1} columns: accuracy takes {checking / loading:.1f} times numpy.loadtxt")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()

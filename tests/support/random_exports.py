"""Random designs for `export`, of each kind of model."""

import json
from itertools import product

import numpy as np

from envelope_cli.codegen.delivery import Delivery
from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile
from tests.support import random_code, tree_models
from tests.support.onnx_graphs import Builder


def _formula(random, format, names):
    return "model.txt", random_code.random_formula(random, format, names, random.choice([2, 3, 4])).text.encode(), None


def _table(random, format, names):
    knots = [sorted(random.sample(range(-30, 30), random.randint(2, 5))) for _ in names]
    rows = [[*(each / 10 for each in place), random.randint(-999, 999) / 100] for place in product(*knots)]
    text = "".join(",".join(map(str, row)) + "\n" for row in [[*names, "f"], *rows])
    if len(names) > 1 and random.random() < 0.4:  # a cubic has one input
        values = [random.randint(-99, 99) / 10 for _ in knots[0]]
        return "model.txt", f"{random.choice(['pchip', 'spline'])}(x * y, {knots[0]}, {values})".encode(), None
    return "model.csv", text.encode(), random.choice(["linear", "nearest"])


def _network(random, format, names):
    add, width, hidden = Builder(random.getrandbits(32)), len(names), "X"
    for _ in range(random.randint(1, 2)):
        size = random.randint(1, 5)
        hidden = add(
            random.choice(["Relu", "Tanh", "Sigmoid", "LeakyRelu", "Softplus"]), add.linear(hidden, width, size)
        )
        hidden, width = add("Mul", hidden, add.normal(size)) if random.random() < 0.5 else hidden, size
    add.linear(hidden, width, 1)
    return "model.onnx", add.content((("X", len(names)),)), None


def _trees(random, format, names):
    trees = [tree_models.random_tree(random, len(names), 3) for _ in range(random.choice([1, 3, 10]))]
    return "model.onnx", tree_models.model_file([tree_models.regressor(trees)], len(names), np.float32), None


def random_delivery(random, format, names, name):
    """Raises InputError if `export` refuses the design."""
    file, content, interpolation = random.choice([_formula, _formula, _table, _network, _trees])(random, format, names)
    spec = {"envcert": 1, "inputs": {each: [0, 1] for each in names}, "clauses": [{"holds": "f < 1"}]}
    study = Study(SourceFile("spec.yaml", json.dumps({**spec, "implementation": format}).encode()))
    source = SourceFile(file, content)
    return Delivery(study.subject(source, None, interpolation), source, name, None, domain_test=False)

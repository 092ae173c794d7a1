"""Store this release's evidence, which every later release must verify: `python -m tests.tools.store`.

It is a dossier of a passing and a failing bundle, and a tiny bundle for each case below, signed with a key that is then
thrown away. The release and its templates are entered in `templates/editions.txt`.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import envelope_cli
from envelope_cli.evidence import editions

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "specs" / "mini_nimbus"

# By name: the spec after its first lines, the formula (None for a network), and the options of `check`.
CASES = {
    "refuted": (
        """inputs: {x: [0, 2]}
data: rows.csv
accuracy: {rmse: 0.001}
clauses:
  - {id: ceiling, holds: y < 1.75}
  - {id: rising, increasing: y}
  - {id: bent, concave: y}
  - {id: smooth, continuous: y}
  - {id: pole, holds: abs(1 / (x - 1)) > 0.5}
""",
        "y = (x - 0.75)^2 + where(x < 1.5, 1, 1.25)",
        {},
    ),
    "undecided": ("inputs: {x: [0, 2]}\nclauses: [{holds: y > 0.999}]\n", "y = exp(x) - x", {"timeout": 0}),
    "several-inputs": (
        """inputs: {x: [0, 2], z: [-1, 1]}
where: x + z <= 2.5
clauses:
  - {id: bounded, holds: -2 < y < 8}
  - {id: rising, increasing: y, along: x}
  - {id: falling, decreasing: y, along: z}
  - {id: one-root, count: {of: y - 1, roots: 1}, along: x}
""",
        "y = x * (2 + z) + sin(z) + x^2 / 4",
        {},
    ),
    "network": ("inputs: {x: [-1, 1], z: [-1, 1]}\nclauses: [{holds: y < 3}, {holds: y > 0}]\n", None, {}),
}


def _network():
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper

    weights = {"w1": [[1, -0.5, 0.25], [0.5, 1, -1]], "b1": [0, 0.25, -0.5], "w2": [[1], [-0.75], [0.5]], "b2": [0.5]}
    nodes = [
        helper.make_node("Gemm", ["inputs", "w1", "b1"], ["sums"]),
        helper.make_node("Relu", ["sums"], ["hidden"]),
        helper.make_node("Gemm", ["hidden", "w2", "b2"], ["y"]),
    ]
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, n])] for name, n in (("inputs", 2), ("y", 1))]
    constants = [numpy_helper.from_array(np.array(values, np.float32), name) for name, values in weights.items()]
    graph = helper.make_graph(nodes, "tiny", *ends, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8).SerializeToString()


def write_cases(scratch):
    """Yields each case's name, spec, model and options."""
    (scratch / "rows.csv").write_text("# Computed, not measured.\nx,y\n0,1.56\n1,1.06\n2,2.81\n")
    for name, (body, formula, options) in CASES.items():
        spec, model = scratch / f"{name}.yaml", scratch / f"{name}.{'txt' if formula else 'onnx'}"
        spec.write_text(f"envcert: 1\nname: {name}\noutput: y\n{body}")
        model.write_bytes(formula.encode() if formula else _network())
        yield name, spec, model, options


def store(folder, register):
    from envelope_cli.evidence.keys import KEY_VARIABLE, local_key_path

    if folder.exists():
        sys.exit(f"{folder} exists. Stored evidence is never made again; give the release a new version.")
    with TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = scratch
        os.environ.pop(KEY_VARIABLE, None)
        for name, spec, model, options in write_cases(Path(scratch)):
            envelope_cli.check(spec, model, out=folder / name, jobs=1, **options)
        bundles = [Path(scratch, model) for model in ("symbolic", "rippled")]
        for bundle in bundles:
            envelope_cli.check(EXAMPLE / "spec.yaml", EXAMPLE / f"{bundle.name}.txt", out=bundle, jobs=1)
        envelope_cli.dossier(bundles, folder / "dossier", jobs=1)
        public = local_key_path().with_suffix(".pub").read_text()
    (folder / "allowed_signers").write_text(f"stored-example {public}")
    if (release := editions.current()) not in editions.released():
        with register.open("a") as stream:
            stream.write(f"{release.edition} {release.version}\n")


if __name__ == "__main__":
    store(ROOT / "tests" / "compatibility" / envelope_cli.__version__, ROOT / "templates" / "editions.txt")

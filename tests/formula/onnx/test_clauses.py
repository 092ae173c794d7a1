"""Every kind of clause, on networks small enough to work out by hand."""

import onnx
import pytest

import envelope_cli

SPEC = """\
envcert: 1
inputs: {x: {range: [-2, 2], unit: 1}}
output: {name: f, unit: 1}
data: rows.csv
points: {lowest: {argmin: f}}
clauses:
"""
# act(x + b) + act(-x + b) + c, for the b and c given: each is even, with one minimum at 0, which is negative.
NETWORKS = {"Tanh": ("-1, -1", 1), "Sigmoid": ("-1, -1", -0.6), "Relu": ("0, 0", -1)}
CLAUSES = {
    "holds: f(lowest) < 0": "proved",
    "holds: 'abs(d(f, x)) <= 1'": "proved",
    "holds: f < 0": "refuted",
    "continuous: f": "proved",
    "jumps: {of: f, at: [0]}": "refuted",
    "increasing: f, over: {x: [0.1, 2]}": "proved",
    "decreasing: f": "refuted",
    "convex: f, over: {x: [-0.5, 0.5]}": "proved",
    "concave: f": "refuted",
    "count: {of: f, roots: 2, minima: 1, maxima: 0, saddles: 0}": "proved",
    "count: {of: f, inflections: 5}": "refuted",
    "oscillation: {of: f, min_spacing: 1}": "proved",
    "within_data: hull": "proved",
    "homogeneous: true": "proved",
}


@pytest.mark.parametrize("activation", NETWORKS)
def test_every_kind_of_clause_is_decided(activation, tmp_path):
    biases, offset = NETWORKS[activation]
    text = f"""<ir_version: 10, opset_import: ["" : 20]>
        net (float[N, 1] X) => (float[N, 1] Y)
        <float[1, 2] W = {{1, -1}}, float[2] B = {{{biases}}}, float[2, 1] V = {{1, 1}}, float[1] C = {{{offset}}}>
        {{ Z = Gemm(X, W, B) A = {activation}(Z) Y = Gemm(A, V, C) }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
    (tmp_path / "rows.csv").write_text("x,f\n-2,1\n2,1\n")
    (tmp_path / "spec.yaml").write_text(SPEC + "".join(f"  - {{{clause}}}\n" for clause in CLAUSES))
    result = envelope_cli.check(tmp_path / "spec.yaml", tmp_path / "net.onnx", jobs=1)
    assert dict(zip(CLAUSES, (clause.verdict for clause in result.clauses), strict=True)) == CLAUSES

"""Random claims about random Gaussian processes. Their values from onnxruntime on a fine grid give the truth.

A claim is true if the samples leave it much room, and false if they break it. Otherwise its truth is None.
"""

import json
import random

import numpy as np
import onnx
import onnxruntime

from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile
from tests.support.kernel_models import PROFILES, GaussianProcess
from tests.support.tables import verdicts

KINDS = list(PROFILES)
NAMES = "xy"
SAMPLES = {1: 2001, 2: 81}  # along each input


def _bounds(expr, values, share):
    least, most, room = values.min(), values.max(), share * np.ptp(values) + 1e-3
    yield {"holds": f"{least - room:.9f} < {expr} < {most + room:.9f}"}, True
    yield {"holds": f"{expr} > {least + 1e-6:.9f}"}, False
    yield {"holds": f"{expr} < {most - 1e-6:.9f}"}, False


def _is_positive(values):
    return False if values.min() < -1e-6 else True if values.min() > 0.2 * values.max() else None


def _claims(kind, x, values):
    step = x.flat[-1] - x[-2].flat[0]
    slopes = np.diff(values, axis=0) / step
    yield from _bounds("f", values, 0.03)
    yield from _bounds("f*cos(3*x) + x^2", values * np.cos(3 * x) + x**2, 0.03)
    yield {"continuous": "f"}, True
    yield {"increasing": "f", "along": "x"}, _is_positive(slopes)
    yield {"decreasing": "f", "along": "x"}, _is_positive(-slopes)
    if (fall := (np.maximum.accumulate(values) - values).max()) > 0.01:
        yield {"increasing": "f", "along": "x", "tolerance": f"{0.99 * fall:.6f}"}, False
    if kind != "Matern 1/2":  # which has no slope at its centres
        yield from _bounds("d(f, x)", slopes, 0.2)
    if kind not in ("Matern 1/2", "Matern 3/2"):  # whose curvature there is not enclosed
        yield {"concave": "f", "along": "x"}, _is_positive(-np.diff(slopes, axis=0) / step)


def trial(seed):
    """Each claim with its truth and its verdict, as `tables.faults` takes them."""
    rng, kind, width = random.Random(seed), KINDS[seed % len(KINDS)], 1 + seed % 2
    content = GaussianProcess(kind, width, seed).content()
    inputs = {name: [rng.randint(-2, 4) / 10, rng.randint(5, 12) / 10] for name in NAMES[:width]}
    points = np.stack(np.meshgrid(*(np.linspace(*ends, SAMPLES[width]) for ends in inputs.values()), indexing="ij"), -1)
    model = onnx.load_model_from_string(content)
    model.graph.output[0].ClearField("type")  # the runtime infers it
    session = onnxruntime.InferenceSession(model.SerializeToString())
    values = session.run(None, {"X": points.reshape(-1, width)})[0].reshape(points.shape[:-1])
    claims = [each for each in _claims(kind, points[..., 0], values) if each[1] is not None]
    spec = json.dumps({"envcert": 1, "inputs": inputs, "clauses": [clause for clause, _ in claims]})
    subject = Study(SourceFile("spec.yaml", spec.encode())).subject(SourceFile("model.onnx", content))
    return [(*claim, verdict) for claim, verdict in zip([("defined", True), *claims], verdicts(subject), strict=True)]

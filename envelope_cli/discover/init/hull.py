"""Whether to offer the convex hull of the data as the domain."""

import numpy as np

from envelope_cli.evidence.subject import Subject
from envelope_cli.heuristics.hull_choices import HullGuide

REGION = "tested"
MOSTLY_EMPTY = 0.5  # of the box
SAMPLES = 1000
MAX_INPUTS, MAX_COORDINATES = 12, 400_000


def share_in_hull(subject: Subject) -> float | None:
    """An estimate of the share of the data's box that their hull fills, if that is little. It proves nothing."""
    (dataset,) = subject.datasets
    rows = np.array([dataset.approximate[name] for name in dataset.inputs])
    if rows.size > MAX_COORDINATES or len(rows) > MAX_INPUTS:
        return None
    rows = rows[np.ptp(rows, axis=1) > 0]
    if len(rows) < 2:
        return None
    places = np.random.default_rng(0).uniform(rows.min(axis=1), rows.max(axis=1), (SAMPLES, len(rows))).T
    share = float(HullGuide(rows).seems_inside(places).mean())
    return share if share < MOSTLY_EMPTY else None


def share_text(share: float) -> str:
    return f"about {share:.0%}" if share >= 0.01 else "less than 1%"

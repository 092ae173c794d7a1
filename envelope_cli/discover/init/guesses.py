"""What samples suggest about a model. Each is only a claim to put to the kernel."""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import Decimal

import numpy as np

from envelope_cli.estimate import Estimator, Floats, estimate
from envelope_cli.expr.graph import Node

Ranges = Mapping[str, tuple[float, float]]
SAMPLES, DESCENT_SAMPLES, DESCENT_STEPS = 20_001, 256, 40
SPAN_DIGITS = 3


def extremes(node: Node, ranges: Ranges) -> tuple[float, float] | None:
    """About the least and greatest value: the best samples, some on the faces, and a shrinking search around them."""
    generator, estimator = np.random.default_rng(0), Estimator([node])
    low, high = np.array(list(ranges.values())).T[:, :, None]
    found = []
    for side in (1, -1):
        best, least = np.full_like(low, 0.5), math.inf
        for step in range(DESCENT_STEPS):
            moves = generator.uniform(-0.7, 0.7, (len(ranges), DESCENT_SAMPLES if step else SAMPLES))
            shares = np.clip(best + moves * 0.8**step, 0, 1)
            values = side * estimator(dict(zip(ranges, low + shares * (high - low), strict=True)))[0]
            at = np.argmin(np.nan_to_num(values, nan=np.inf, posinf=np.inf))
            if values[at] < least:
                best, least = shares[:, at, None], float(values[at])
        found.append(side * least)
    return (found[0], found[1]) if math.isfinite(found[1] - found[0]) else None


def beyond(value: float, span: float, side: int) -> str:
    """A short decimal at or just below (side -1) or above (side 1) the value."""
    power = math.floor(math.log10(span or 1)) + 1 - SPAN_DIGITS
    steps = side * math.ceil(side * Decimal(value).scaleb(-power) - Decimal("1e-6"))
    return f"{float(Decimal(steps).scaleb(power)):.15g}"


def along(node: Node, ranges: Ranges, name: str) -> tuple[Floats, Floats]:
    """Evenly spaced places along the only free input, and the values there."""
    places = np.linspace(*ranges[name], SAMPLES)
    return places, estimate(node, {other: ends[0] for other, ends in ranges.items()} | {name: places})


def places_with_values(node: Node, ranges: Ranges, name: str) -> Floats:
    places, values = along(node, ranges, name)
    return places[~np.isnan(values)]


def turns(values: Floats, order: int) -> tuple[int, int]:
    """How often the first or second difference turns positive, and negative. Rounding noise is passed over."""
    values = values[:: 10 ** (order - 1)]
    differences = np.diff(values, order)
    signs = np.sign(differences[np.abs(differences) > 1e-13 * np.abs(np.nan_to_num(values)).max()])
    changes = np.diff(signs)
    return int((changes > 0).sum()), int((changes < 0).sum())

"""What samples suggest about a model. Each is only a claim to put to the kernel."""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction

import numpy as np

from envelope_cli.estimate import Floats, estimate
from envelope_cli.exact.region import Region, Span
from envelope_cli.expr.graph import Node, const
from envelope_cli.search.numeric.sampling import Sampler

Ranges = Mapping[str, tuple[float, float]]
SAMPLES = 20_001
SPAN_DIGITS = 3


def extremes(node: Node, ranges: Ranges) -> tuple[float, float] | None:
    """About the least and greatest value: the best samples, and a pattern search from them."""
    spans = tuple(Span(name, const(Fraction(low)), const(Fraction(high))) for name, (low, high) in ranges.items())
    sampler = Sampler(Region(spans), list(ranges))
    starts = sampler.sample(SAMPLES)
    least, greatest = sampler.descend(node, starts)[1], -sampler.descend(-node, starts)[1]
    return (least, greatest) if math.isfinite(greatest - least) else None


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

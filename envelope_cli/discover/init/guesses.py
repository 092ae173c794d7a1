"""What samples suggest about a model. Each is only a claim to put to the kernel."""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from envelope_cli.estimate import Floats, estimate
from envelope_cli.exact import digits
from envelope_cli.expr.graph import Node

Ranges = Mapping[str, tuple[float, float]]
SAMPLES = 20_001
SPAN_DIGITS = 3


def rounded_beyond(value: Decimal, span: Decimal, side: int) -> str:
    """Like `beyond`, but exact so that a proved bound stays one."""
    step = Decimal(1).scaleb((span or Decimal(1)).adjusted() + 1 - SPAN_DIGITS)
    return digits.text(value.quantize(step, ROUND_CEILING if side > 0 else ROUND_FLOOR).normalize() + 0)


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

"""A metric's bounds as a figure for people. No verdict rests on a figure."""

from __future__ import annotations

import math
from fractions import Fraction

from envelope_cli.accuracy.residuals import Bounds, Residuals
from envelope_cli.exact.digits import rounded, short_between
from envelope_cli.spec.envelope import Metric

DIGITS = 9
# Up to this much work is spent on a figure's last digits. Beyond it, the coarser of these two tolerances will do.
CHEAP_WORK = 50_000
OF_FIGURE, OF_MEASUREMENT = 1e-6, 1e-10


def _round_alike(low: float, high: float) -> bool:
    return math.isfinite(high - low) and rounded(Fraction(low), DIGITS) == rounded(Fraction(high), DIGITS)


def figure(low: float, high: float) -> float | None:
    """What lies between the bounds: correctly rounded if they settle that, else in as few digits as they allow."""
    if not math.isfinite(high - low):
        return None
    chosen = Fraction(low) if _round_alike(low, high) else short_between(Fraction(low), Fraction(high))
    return float(rounded(chosen, DIGITS))


def settled(residuals: Residuals, metric: Metric) -> Bounds:
    """Bounds on a metric, after refining the rows that blur its figure."""
    low, high = residuals.bounds(metric)
    least, most = (1.0, 1.0) if metric.relative else residuals.mean_measurement
    if _round_alike(low, high) and (not least or _round_alike(low / most, high / least)):
        return low, high
    size = max(low, -high, 0)
    blurring = residuals.blurring(metric, size * 10.0 ** -(DIGITS + 4))
    if residuals.work(blurring) > CHEAP_WORK:
        tolerance = max(size * OF_FIGURE, least * OF_MEASUREMENT)
        if high - low <= tolerance:
            return low, high
        residuals.tighten(residuals.blurring(metric, tolerance / 2))
        blurring = residuals.blurring(metric, tolerance / 2)
    residuals.refine(blurring)
    return residuals.bounds(metric)

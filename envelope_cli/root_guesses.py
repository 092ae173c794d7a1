"""Guesses at the zeros of many functions at once. Not trusted: the kernel only tests signs near a guess."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

MOST_STEPS = 40


def newton(
    evaluate: Callable[[Array], tuple[Array, Array, Array]], low: float, high: float, count: int
) -> tuple[Array, Array]:
    """Where each rising function passes through 0, and about how far off that may be.

    `evaluate` gives the values, their uncertainties and the slopes. A step that leaves the bracket halves it instead.
    """
    below, above = np.full(count, low), np.full(count, high)
    place = below / 2 + above / 2
    with np.errstate(all="ignore"):
        for _ in range(MOST_STEPS):
            value, noise, slope = evaluate(place)
            below, above = np.where(value < 0, place, below), np.where(value > 0, place, above)
            step, blur = value / slope, np.abs(noise / slope) + np.abs(place) * 2.0**-51 + (high - low) * 2.0**-70
            is_inside = (below <= place - step) & (place - step <= above) & (slope > 0)
            error = np.where(is_inside, np.abs(step), above - below)
            place = np.where(is_inside, place - step, below / 2 + above / 2)
            if not ((error > blur) & (error > (high - low) * 2.0**-24 * ~is_inside) & np.isfinite(value)).any():
                break
    return place, np.where(np.isfinite(blur), blur, high - low)

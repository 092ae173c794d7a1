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
    No result depends on the other functions, since the search and the checker put different ones together.
    """
    below, above = np.full(count, low), np.full(count, high)
    place, blur, is_open = below / 2 + above / 2, np.full(count, high - low), np.ones(count, bool)
    with np.errstate(all="ignore"):
        for _ in range(MOST_STEPS):
            value, noise, slope = evaluate(place)
            below, above = np.where(value < 0, place, below), np.where(value > 0, place, above)
            step = value / slope
            latest = np.abs(noise / slope) + np.abs(place) * 2.0**-51 + (high - low) * 2.0**-70
            is_near = (np.abs(step) <= latest) & np.isfinite(latest)
            is_inside = (((below < place - step) & (place - step < above)) | is_near) & (slope > 0)
            latest = np.where(is_inside, latest, above - below)
            blur = np.where(is_open & np.isfinite(latest), latest, blur)
            place = np.where(is_open, np.where(is_inside, place - step, below / 2 + above / 2), place)
            is_open &= np.where(is_inside, np.abs(step) > blur, above - below > (high - low) * 2.0**-26)
            if not (is_open := is_open & np.isfinite(value)).any():
                break
    return place, blur

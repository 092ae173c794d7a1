"""Affine enclosures of the lookups in a network: the tables and ensembles that it is compared with or that feed it."""

from typing import NamedTuple

import numpy as np

from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Interval, Mask
from envelope_cli.kernel.enclosure.taylor import taylor_form
from envelope_cli.kernel.network.layers import Layers
from envelope_cli.kernel.network.relaxation import HUGE, ROUNDING, TINY, ceiling, exactly


class Lookups(NamedTuple):
    """Each lookup on each box is within `error` of `affine` @ (t, 1), and within `radius` of `middle`."""

    affine: Array  # (inputs + 1, lookups, boxes)
    error: Array
    middle: Array
    radius: Array
    size: Array  # bounds the sum of the terms' sizes in either
    moderate: Mask  # for each box: every lookup is defined and bounded
    blame: Array  # (inputs, lookups, boxes), in floats: about how much of the error is due to each input's width


def _middle_and_radius(interval: Interval) -> tuple[Array, Array, Mask]:
    """And where they are finite. Elsewhere they are 0."""
    ends = ceiling(interval.ends, interval.arithmetic)
    is_finite = np.asarray((np.abs(ends) < HUGE).all(axis=0))
    minus_low, high = exactly(np.where(is_finite, ends, 0), interval.arithmetic)
    return (high - minus_low) / 2, (high + minus_low) / 2, is_finite


def enclose_lookups(layers: Layers, ends: Array, middles: Array, radii: Array, arithmetic: Arithmetic) -> Lookups:
    """The mean-value form, with the middle of each slope's enclosure as the slope and its radius in the error.

    Where that error is the larger, or a lookup jumps, the form is the constant middle of its range.
    """
    found = taylor_form(layers.lookups, layers.inputs, 1, arithmetic)(Interval(arithmetic.numbers(ends), arithmetic))
    middle, radius, is_bounded = _middle_and_radius(found.values)
    centre, centre_radius, has_centre = _middle_and_radius(found.centres)
    slopes, slope_radii, has_slopes = (each.swapaxes(0, 1) for each in _middle_and_radius(found.slopes))
    extent = (abs(middles) + radii + TINY)[:, None]
    size = abs(centre) + centre_radius + ((abs(slopes) + slope_radii) * extent).sum(axis=0)
    blame = slope_radii * radii[:, None]
    error = centre_radius + blame.sum(axis=0)
    is_sloped = has_centre & has_slopes.all(axis=0) & (error.astype(float) < radius.astype(float))
    size = abs(middle) + radius + np.where(is_sloped, size, 0 * size) + TINY
    affine = np.concatenate(
        [np.where(is_sloped, slopes * radii[:, None], 0 * size), [np.where(is_sloped, centre, middle)]]
    )
    steepness = np.where(has_slopes, ((abs(slopes) + slope_radii) * radii[:, None]).astype(float), np.inf)
    blame = np.where(is_sloped, blame.astype(float), np.minimum(steepness, radius.astype(float)))
    error = np.where(is_sloped, error, radius) + size * ROUNDING
    return Lookups(affine, error, middle, radius, size, np.asarray((is_bounded & found.defined).all(axis=0)), blame)

"""What a certificate records for each domain: multipliers, clips, and the input to split."""

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.kernel.network.relu import Planes, Relaxed
from envelope_cli.kernel.rules.inequalities.relu import CLIP_STEPS

MIXING_STEPS = 12
FALL_SHARE = 0.3  # how much a plane's own fall along an input counts, beside the relaxations' errors
LATER_SHARE = 0.3  # how much a unit's error counts for the later ranges that it widens
SPARE = 1e-7  # of a plane's fall across its box, so that the choices also check on another processor


def as_recorded(numbers: Floats) -> Floats:
    return np.clip(np.nan_to_num(numbers), 0, 6e4).astype("<f2").astype(float)


def surely(planes: Planes, radius: Floats) -> Floats:
    """Each plane's least value, with some to spare."""
    return np.asarray(planes.least - SPARE * np.einsum("fdi,di->fd", abs(planes.slopes), radius))


def mixture(planes: Planes, radius: Floats) -> Floats:
    """Multipliers under which the planes' mixture is about highest at its lowest corner, by multiplicative weights."""
    tilts = planes.slopes * radius
    falls = abs(tilts).sum(axis=2)
    centres = planes.least + falls
    scales = 1 / (falls + abs(centres) + 1e-300)
    tilts, centres = tilts * scales[:, :, None], centres * scales
    weights = np.full(centres.shape, 1 / len(centres))
    best, highest = weights, np.full(len(radius), -np.inf)
    for step in range(MIXING_STEPS):
        tilt = np.einsum("fd,fdi->di", weights, tilts)
        heights = centres - np.einsum("fdi,di->fd", tilts, tilt / (abs(tilt) + 0.02))
        height = np.einsum("fd,fd->d", weights, centres) - abs(tilt).sum(axis=1)
        best, highest = np.where(height > highest, weights, best), np.maximum(height, highest)
        heights -= heights.max(axis=0)
        weights = weights * np.exp(heights * (3 / (1 + step / 2)) / (1e-9 - heights.min(axis=0)))
        weights /= weights.sum(axis=0)
    best = best * scales
    return as_recorded((best / best.max(axis=0)).T)


def clips(least: Floats, slopes: Floats, radius: Floats) -> Floats:
    """For each domain, side and input, the most steps that lie where some plane is positive."""
    rise = 2 * slopes * radius
    share = np.clip(np.nan_to_num(1 + least[:, :, None] / abs(rise)), 0, 1)
    sides = np.stack([(share * (rise < 0)).max(axis=0), (share * (rise > 0)).max(axis=0)], axis=1)
    sides /= np.maximum(sides.sum(axis=1, keepdims=True), 1)
    return np.asarray(np.maximum(np.floor(sides * CLIP_STEPS - 0.01), 0))


def input_scores(relaxed: Relaxed, planes: Planes, radius: Floats, kept: Floats) -> Floats:
    """For each domain and input, about how much of the first plane's shortfall is due to the input's kept radius."""
    scores = abs(planes.slopes[0]) * radius * FALL_SHARE
    (count, width), network = radius.shape, relaxed.network
    later = {depth: np.zeros(lines.gap.shape) for depth, lines in relaxed.lines.items()}  # the cost of a unit's error
    for depth, coefficients in planes.coefficients.items():
        (owners, units, slopes), lines = relaxed.unstable[depth], relaxed.lines[depth]
        place = owners, units
        loss = (abs(coefficients[0][place]) + LATER_SHARE * later[depth][place]) * lines.gap[place]
        shares = (abs(slopes[0]) + abs(slopes[1])) * radius[owners]
        shares *= (loss / (shares.sum(axis=1) + 1e-300))[:, None]
        cells = (owners[:, None] * width + np.arange(width)).ravel()
        scores += np.bincount(cells, shares.ravel(), count * width).reshape(count, width)
        low, high = relaxed.domains[owners, :, network.blocks[depth].start + units].T
        rate = later[depth] * (lines.lower + lines.extra)
        rate[place] += loss / (high - low + 1e-300)
        for source in later.keys() & network.layers[depth].weights.keys():
            later[source] += rate @ abs(network.layers[depth].weights[source])
    return np.asarray(np.nan_to_num(scores * kept / radius))

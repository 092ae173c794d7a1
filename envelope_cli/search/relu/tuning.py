"""Raise each domain's plane by gradient ascent on its multipliers and its tuning, as in beta-CROWN."""

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.kernel.network.relu import Planes, Relaxed
from envelope_cli.search.relu.choices import as_recorded
from envelope_cli.search.relu.hunt import apply

ROOT_STEPS, STEPS = 40, 12
SLOPE_RATE, SIGN_RATE, MIXTURE_RATE, DECAY = 0.25, 0.25, 0.2, 0.92


def _gradient(relaxed: Relaxed, planes: Planes, tuning: Floats) -> tuple[Floats, Floats, Floats]:
    """The gradient of the planes' least values, a step's length for each column, and the gain from splitting it.

    They are read from the relaxed network at the corner where the plane is lowest.
    """
    network, (low, high) = relaxed.network, relaxed.domains.swapaxes(0, 1)
    gradient, rates, gains = (np.zeros(low.shape) for _ in range(3))
    values = [np.where(planes.slopes[0] > 0, low[:, network.blocks[0]], high[:, network.blocks[0]])]
    for depth, forms in network.layers.items():
        block, lines, own = network.blocks[depth], relaxed.lines[depth], planes.coefficients[depth][0]
        arguments, unstable = apply(forms, values), (low[:, block] < 0) & (high[:, block] > 0)
        lower = np.where(unstable, tuning[:, block], lines.lower)
        values.append(np.where(own < 0, (lines.lower + lines.extra) * arguments + lines.gap, lower * arguments))
        side = (high[:, block] == 0) * 1.0 - (low[:, block] == 0)
        gradient[:, block] = arguments * np.where(unstable, np.maximum(own, 0), side)
        rates[:, block] = np.where(unstable, SLOPE_RATE, SIGN_RATE * (abs(own) + abs(own).mean(axis=1)[:, None]) / 2)
        gains[:, block] = unstable * lines.gap * (np.maximum(-own, 0) + abs(own) / 100 + 1e-100)
    return np.hstack([apply(network.outputs, values), gradient]), rates, gains


def tuned(relaxed: Relaxed, radius: Floats, start: Floats, scales: Floats) -> tuple[Floats, Planes, Floats, int]:
    """The best multipliers and tunings side by side, their planes, each split's gain, and the steps that it took."""
    (low, high), forms, steps = relaxed.domains.swapaxes(0, 1), len(scales), STEPS if start.size else ROOT_STEPS
    unstable, was_split = (low < 0) & (high > 0), (low == 0) | (high == 0)
    unstable[:, : radius.shape[1]] = False
    scales = scales / scales.max()
    duals = start if start.size else np.hstack([scales[None], high > -low])
    duals[:, forms:] = np.where(unstable, abs(duals[:, forms:]), np.maximum(-duals[:, forms:], 0) * was_split)
    best, highest = duals, np.full(len(duals), -np.inf)
    momentum, variance = np.zeros(duals.shape), np.zeros(duals.shape)
    for step in range(1, steps + 1):
        planes = relaxed.below(duals[None, :, :forms], duals[:, forms:])
        best = np.where((planes.least[0] > highest)[:, None], duals, best)
        highest = np.maximum(highest, planes.least[0])
        if (highest > 0).all():
            break
        gradient, rates, _ = _gradient(relaxed, planes, duals[:, forms:])
        gradient[:, :forms] *= scales
        gradient[:, :forms] -= gradient[:, :forms].mean(axis=1)[:, None]
        momentum, variance = 0.6 * momentum + 0.4 * gradient, 0.9 * variance + 0.1 * gradient**2
        move = momentum / (1 - 0.6**step) / (np.sqrt(variance / (1 - 0.9**step)) + 1e-300) * DECAY**step
        shares = np.maximum(duals[:, :forms] / scales + MIXTURE_RATE * move[:, :forms], 1e-6)
        tuning = np.clip(duals[:, forms:] + rates * move[:, forms:], 0, np.where(unstable, 1, np.inf))
        duals = np.hstack([shares / shares.mean(axis=1)[:, None] * scales, tuning])
    best = as_recorded(best)
    planes = relaxed.below(best[None, :, :forms], best[:, forms:])
    gains = np.nan_to_num(_gradient(relaxed, planes, best[:, forms:])[2])
    # A sign tells a child which numbers are multipliers, as a unit may have been split since.
    best[:, forms:] *= np.where(unstable, 1, -1)
    return best, planes, gains, step

"""Random tree ensembles, with claims whose truth comes from running onnxruntime on a point of every cell."""

import random

import numpy as np

from tests.support import tree_models as models

NAMES = "xyz"
ENDS = [-2, -1.5, -0.7, -0.4, 0, 0.3, 1, 1.2, 1.7]  # most are thresholds too


def _rising(tree, generator, low=-2.0, high=2.0):
    """The tree with leaves that never fall along x, as a booster's constraint makes them."""
    if not isinstance(tree, models.Split):
        return generator.randint(int(8 * low), int(8 * high)) / 8
    middle = (low + high) / 2 * 8 // 1 / 8
    parts = (
        [(low, middle), (middle, high)][:: 1 if "_L" in tree.mode else -1] if tree.feature == 0 else [(low, high)] * 2
    )
    return models.Split(
        *tree[:3], *(_rising(each, generator, *ends) for each, ends in zip(tree[3:], parts, strict=True))
    )


def _mirrored(tree):
    """The tree with each leaf negated."""
    return models.Split(*tree[:3], *map(_mirrored, tree[3:])) if isinstance(tree, models.Split) else -tree


def problem(seed):
    """The model's file, its inputs, and clauses, each with its truth and a test of the outputs at a witness."""
    generator = random.Random(seed)
    is_constrained = seed % 3 == 0
    modes, depth = models.MODES[: 4 if is_constrained else 6], generator.choice([2, 4, 4, 9])
    trees = [models.random_tree(generator, 3, depth, modes) for _ in range(generator.randint(1, 6))]
    if is_constrained:  # with a pair that cancels, it rises as a whole but not tree by tree
        trees = [*(_rising(each, generator) for each in trees), *[trees[0], _mirrored(trees[0])] * (seed % 2)]
    content = models.model_file([generator.choice([models.regressor, models.ensemble])(trees)], 3)
    ends = sorted(generator.sample(ENDS, 2))
    inputs = {"x": sorted(generator.sample(ENDS, 2)), "y": ends, "z": ends}
    grid = models.every_cell(inputs.values())
    values = models.runtime(content)(grid.reshape(-1, 3)).reshape(grid.shape[:-1])
    least, most, swapped = values.min(), values.max(), (values - values.swapaxes(1, 2)).max()
    level, line = generator.choice(np.unique(values)), values[:, 0, 0]
    on_line = {"over": {"y": [ends[0]] * 2, "z": [ends[0]] * 2}}
    fall = (np.maximum.accumulate(values) - values).max()
    claims = [
        ({"increasing": "f", "along": "x", "tolerance": fall + 0.0625}, True, None),
        (
            {"increasing": "f", "along": "x", "tolerance": abs(fall - 0.0625)},
            fall == 0,
            lambda found: found[0] - found[1] == fall,
        ),
        ({"holds": f"{least} <= f <= {most}"}, True, None),
        ({"holds": f"f > {least}"}, False, lambda found: found[0] == least),
        ({"holds": f"-3*f >= {-3 * most} + 1e-9"}, False, lambda found: found[0] == most),
        ({"holds": f"f == {level}"}, least == most, lambda found: found[0] != level),
        ({"holds": f"exp(f) < exp({most} + 0.01)"}, True, None),
        ({"holds": f"exp(f) < exp({most} - 0.01)"}, False, lambda found: found[0] == most),
        ({"holds": f"f - f(x, z, y) < {swapped} + 0.01"}, True, None),
        ({"holds": f"f - f(x, z, y) < {swapped} - 0.01"}, False, None),
        ({"holds": f"f < {level} + 0.1", "where": f"f < {level} + 0.05"}, True, None),
        ({"continuous": "f"}, least == most, None),
        ({"jumps": {"of": "f", "at": []}, **on_line}, np.ptp(line) == 0, None),
        ({"increasing": "exp(f)", "along": "x"}, (np.diff(values, axis=0) >= 0).all(), None),
    ]
    for axis, name in enumerate(NAMES):
        steps = np.diff(values, axis=axis)
        claims.append(({"increasing": "f", "along": name}, (steps >= 0).all(), lambda found: found[0] > found[1]))
        claims.append(({"decreasing": "f", "along": name}, (steps <= 0).all(), lambda found: found[0] < found[1]))
    return content, inputs, claims

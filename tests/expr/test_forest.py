"""A forest's bounds and steps, against a walk through its trees at a point of every cell."""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest

from envelope_cli.expr.forest import LEAF, Splits, before, unfolded

PLACES = [-1.0, 0.0, 5e-324, 0.3, 0.1 + 0.2, 2.0]  # with two pairs of neighbouring numbers
NUMBERS = sorted({*PLACES, *before(PLACES).tolist(), 3.0})


def random_splits(generator, size=30):
    """With shared nodes, branches that no input takes, and leaves whose sums round."""
    inner = range(size - 8)
    operand = [generator.randrange(2) for _ in inner] + [LEAF] * 8
    number = [generator.choice(PLACES) for _ in inner]
    number += [generator.uniform(-1, 1) * 10.0 ** generator.choice([0, 0, -20]) for _ in range(8)]
    below, above = ([generator.randrange(at + 1, min(at + 9, size)) for at in inner] + [0] * 8 for _ in "ba")
    return Splits(*map(np.array, ([0, 1, 5], operand, number, below, above)))


def leaves_at(splits, point):
    for node in splits.roots:
        while splits.operand[node] != LEAF:
            node = (splits.above if point[splits.operand[node]] >= splits.number[node] else splits.below)[node]
        yield Fraction(splits.number[node])


@pytest.mark.parametrize("has_masks", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_the_bound_is_the_sum_of_the_least_reachable_leaves(seed, has_masks):
    generator = random.Random(seed)
    splits = random_splits(generator)
    forest = unfolded(splits, 2)
    forest.leaves.has_masks &= has_masks
    for _ in range(20):
        box = [sorted(generator.choices(NUMBERS, k=2)) for _ in range(2)]
        points = itertools.product(*([x for x in NUMBERS if low <= x <= high] for low, high in box))
        expected = sum(map(min, zip(*(leaves_at(splits, point) for point in points), strict=True)))
        low, high = np.array(box).T
        assert forest.exact_least(low, high) == expected
        assert 0 <= expected - Fraction(forest.least(low[:, None], high[:, None])[0]) <= forest.leaves.loss


@pytest.mark.parametrize("seed", range(6))
def test_steps_are_just_below_the_true_gain(seed):
    splits, top = random_splits(random.Random(seed)), PLACES[seed]
    steps = unfolded(splits, 2).steps(0, top)
    for x, y in itertools.product(NUMBERS, repeat=2):
        gain = sum(leaves_at(splits, [-before(-x) if x < top else x, y])) - sum(leaves_at(splits, [x, y]))
        assert 0 <= gain - steps.exact_least([x, y], [x, y]) < 1e-14

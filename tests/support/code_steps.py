"""Steps of the rules about floating-point code."""

from fractions import Fraction

import numpy as np

from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.rules.floating_point.code_partition import Partition
from tests.support.crafted_steps import node


def cover(*codes, cuts=(), **others):
    boxes = Partition(tree.pack([bytes(codes)]), tree.pack([np.array(cuts, "<f8").tobytes()]))
    return {"rule": "cover", "boxes": boxes, **others}


def witness(x):
    return {"rule": "witness", "point": {"x": node(x)}}


def margin(size):
    return {"rule": "margin", "error": Fraction(size)}


MONOTONE = {"rule": "monotone"}

"""What a checked certificate used and computed. No verdict rests on it."""

from collections import Counter
from collections.abc import Collection

from envelope_cli.kernel.checker import Checked
from envelope_cli.kernel.proof.goals import Chart, Root
from envelope_cli.kernel.proof.tree import count_leaves
from envelope_cli.result import Statistics

_BISECTIONS = ("cover", "cells", "isolate", "only")


def statistics(steps: Collection[Checked]) -> Statistics:
    cells, boxes = 0, Counter[int]()
    for goal, step in steps:
        if step["rule"] in _BISECTIONS and "tree" in step:
            if isinstance(goal, Chart):
                cells += count_leaves(step["tree"])
            else:
                boxes[step["bits"]] += count_leaves(step["tree"])
    return Statistics(
        steps=len(steps),
        rules=tuple(sorted({f"{type(goal).__name__}.{step['rule']}" for goal, step in steps})),
        cells=cells,
        zeros=sum(isinstance(goal, Root) for goal, _ in steps),
        boxes={str(bits): count for bits, count in sorted(boxes.items())},
    )

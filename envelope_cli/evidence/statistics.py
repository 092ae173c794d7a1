"""What a checked certificate used and computed. No verdict rests on it."""

from collections import Counter
from collections.abc import Collection

from envelope_cli.kernel.proof.checker import Checked
from envelope_cli.kernel.proof.goals import Chart, Root
from envelope_cli.kernel.proof.tree import count_leaves, unpack
from envelope_cli.kernel.rules.inequalities.relu import LEAF
from envelope_cli.kernel.rules.trees.cells import WHOLE
from envelope_cli.result import Statistics


def statistics(steps: Collection[Checked]) -> Statistics:
    cells, boxes = 0, Counter[int]()
    for goal, step in steps:
        if subdivision := step.get("subdivision"):
            if isinstance(goal, Chart):
                cells += count_leaves(subdivision.tree)
            else:
                boxes[subdivision.bits] += count_leaves(subdivision.tree)
        if partition := step.get("partition"):
            boxes[53] += int((unpack(partition.inputs, "<i2") == WHOLE).sum())
        if branching := step.get("branching") or step.get("patterns"):
            boxes[53] += int((unpack(branching.columns, "<i2") <= LEAF).sum())
        if inputs := step.get("boxes"):
            boxes[53] += count_leaves(inputs.tree)
    return Statistics(
        steps=len(steps),
        rules=tuple(sorted({f"{goal.tag}/{step['rule']}" for goal, step in steps})),
        cells=cells,
        zeros=sum(isinstance(goal, Root) for goal, _ in steps),
        boxes={str(bits): count for bits, count in sorted(boxes.items())},
    )

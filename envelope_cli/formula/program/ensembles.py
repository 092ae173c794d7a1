"""The operation for a sum of decision trees."""

from collections.abc import Sequence

from envelope_cli.expr.forest import Forest
from envelope_cli.expr.graph import Node, trees
from envelope_cli.formula.program.instructions import Instruction, Operation
from envelope_cli.records import record


@record
class TreeEnsemble(Operation):
    """The sum of the leaves that the operands reach, one in each tree, added in an order that is not specified.

    `forest.splits` has the trees. A split compares in binary64, whatever the operand's format: it goes `above` if
    `(double) operand >= number`. The leaves are numbers of the instruction's format.
    """

    forest: Forest

    def value(self, operands: Sequence[Node], instruction: Instruction) -> Node:
        return trees(self.forest, operands)

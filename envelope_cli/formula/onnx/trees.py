"""The ONNX operators for tree ensembles.

At a threshold, the least rounding changes the result by a whole step. So a split is not read in real arithmetic: each
threshold becomes the first binary64 input that a runtime sends the other way, after it has converted that input to the
model's format and applied any scaling or clipping by constants.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from envelope_cli.expr import forest as forests
from envelope_cli.expr.forest import LARGEST, LEAF, Floats, Forest, Indices, Splits
from envelope_cli.formula.onnx.tensors import Operator, Tensor, Unsupported, format_of, stored
from envelope_cli.formula.program.ensembles import TreeEnsemble
from envelope_cli.formula.program.formats import FLOAT32, FLOAT64, Format
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.operations import ADD, DIVIDE, MULTIPLY, NEGATE, SUBTRACT, Call, Cast, Constant

# In the order of their codes in `TreeEnsemble`.
MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF")
LEQ, LT, _, GT, EQ, NEQ, MEMBER, END = range(len(MODES))
AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
MAX_TARGETS, MAX_LEAF = 256, 1e290
_ARITHMETIC: dict[Any, Any] = {ADD: np.add, SUBTRACT: np.subtract, MULTIPLY: np.multiply, DIVIDE: np.divide}
_ARITHMETIC |= {Call("min"): np.minimum, Call("max"): np.maximum}


class Tests(NamedTuple):
    """The trees as the file has them, with an entry a node."""

    roots: Indices
    mode: Indices
    feature: Indices
    value: Floats
    if_true: Indices
    if_false: Indices


class Votes(NamedTuple):
    leaf: Indices
    target: Indices
    weight: Floats


def tree_ensemble_regressor(op: Operator, features: Tensor) -> Tensor:
    codes = {mode.encode(): code for code, mode in enumerate(MODES) if code != MEMBER}
    mode = np.array([codes[each] for each in op.attributes["nodes_modes"]], np.intp)
    trees, ids = _whole(op, "nodes_treeids", mode.size), _whole(op, "nodes_nodeids", mode.size)
    keys, order = np.unique(trees << 32 | ids, return_index=True)
    starts = np.flatnonzero(np.diff(trees, prepend=-1))
    _require(keys.size == mode.size, "two nodes have the same id")
    _require(starts.size == np.unique(trees).size and not ids[starts].any(), "a tree's nodes do not follow its node 0")

    def find(tree_ids: Indices, node_ids: Indices) -> Indices:
        places = keys.searchsorted(wanted := tree_ids << 32 | node_ids) % keys.size
        _require((keys[places] == wanted).all(), "a node is missing")
        return order[places]

    branch = mode != END
    children = (find(trees, _whole(op, f"nodes_{side}nodeids", mode.size, branch)) for side in ("true", "false"))
    feature = _whole(op, "nodes_featureids", mode.size, branch)
    tests = Tests(starts, mode, feature, _reals(op, "nodes_values"), *children)
    weights = _reals(op, "target_weights")
    tree_ids, node_ids, targets = (_whole(op, f"target_{name}", weights.size) for name in ("treeids", "nodeids", "ids"))
    _refuse_transform(op.attributes.get("post_transform", b"NONE").decode())
    aggregate = op.attributes.get("aggregate_function", b"SUM").decode()
    results = _targets(op, features, tests, Votes(find(tree_ids, node_ids), targets, weights), aggregate)
    if (bases := stored(_reals(op, "base_values"), float).tolist()) and len(bases) != len(results):
        raise ValueError("the base values are not one for each target")
    if bases:
        results = [op.emit(ADD, each, op.constant(base, each)) for each, base in zip(results, bases, strict=True)]
    singles = [each if each.format is FLOAT32 else op.emit(Cast(), each, format=FLOAT32) for each in results]
    return np.array([singles], object)


def tree_ensemble(op: Operator, features: Tensor) -> Tensor:
    """Its leaves are numbered apart. Here they follow the other nodes."""
    mode, weights = np.asarray(op.attributes["nodes_modes"], np.intp), _reals(op, "leaf_weights")
    count, roots = mode.size, np.array(op.attributes["tree_roots"], np.intp)
    _require(((mode >= 0) & (mode < END)).all() and ((roots >= 0) & (roots < count)).all(), "a code is out of range")
    columns: list[Any] = [mode, _whole(op, "nodes_featureids", count), _reals(op, "nodes_splits")]
    for side in ("true", "false"):
        child, is_leaf = _whole(op, f"nodes_{side}nodeids", count), _whole(op, f"nodes_{side}leafs", count) != 0
        _require((child < np.where(is_leaf, weights.size, count)).all(), "a node is missing")
        columns.append(child + count * is_leaf)
    padded = (np.append(each, np.full(weights.size, END if each is mode else 0)) for each in columns)
    tests = _without_sets(Tests(roots, *padded), _reals(op, "membership_values"))
    votes = Votes(count + np.arange(weights.size), _whole(op, "leaf_targetids", weights.size), weights)
    _refuse_transform(dict(enumerate(TRANSFORMS))[op.attributes.get("post_transform", 0)])
    aggregate = dict(enumerate(AGGREGATES))[op.attributes.get("aggregate_function", 1)]
    return np.array([_targets(op, features, tests, votes, aggregate)], object)


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _whole(op: Operator, name: str, count: int, used: Any = True) -> Indices:
    values = np.array(op.attributes[name], np.intp)
    _require(values.shape == (count,), f"{name} has the wrong length")
    values *= used
    _require(((values >= 0) & (values < 1 << 31)).all(), f"{name} is out of range")
    return values


def _reals(op: Operator, name: str) -> Floats:
    _require(name not in op.attributes or f"{name}_as_tensor" not in op.attributes, f"{name} is given twice")
    return np.array(op.attributes.get(name, op.attributes.get(f"{name}_as_tensor", ())), float).ravel()


def _refuse_transform(name: str) -> None:
    if name != "NONE":
        raise Unsupported(
            f"trees with the post_transform {name[:20]!a} are unsupported, as runtimes differ on when they apply it;"
            " export the raw score, and follow it with an operator such as Sigmoid"
        )


def _without_sets(tests: Tests, members: Floats) -> Tests:
    """Each test for membership as a chain of tests for equality. A NaN ends each set."""
    nodes, ends = np.flatnonzero(tests.mode == MEMBER), np.flatnonzero(np.isnan(members))
    _require(nodes.size == ends.size and members.size == ends.max(initial=-1) + 1, "the sets do not match their nodes")
    owner, links = nodes[ends.searchsorted(np.arange(members.size))], tests.mode.size + np.arange(members.size)
    is_end = np.isnan(members)
    if_false = np.where(is_end, tests.if_false[owner], links + 1)
    if_true = np.where(is_end, if_false, tests.if_true[owner])
    added = np.where(is_end, LT, EQ), tests.feature[owner], np.where(is_end, -np.inf, members), if_true, if_false
    found = Tests(tests.roots, *(np.append(*pair) for pair in zip(tests[1:], added, strict=True)))
    # No number is below minus infinity, so each such node passes on to the start of its chain.
    found.mode[nodes], found.value[nodes] = LT, -np.inf
    found.if_false[nodes] = tests.mode.size + np.append(0, ends + 1)[:-1]
    return found


class Feature(NamedTuple):
    """A column that the trees test, as a monotone function of an operand."""

    operand: Instruction
    computed: Callable[[Floats], Floats]  # with a runtime's rounding
    rises: bool


def _traced(column: Instruction) -> Feature:
    """Follow casts, and arithmetic and clipping with constants, back to where they start."""
    steps: list[tuple[Any, float, str]] = []
    rises = True
    while column.format in (FLOAT32, FLOAT64) and column.operands:
        operation, (operand, *others) = column.operation, column.operands
        if operation in (Cast(), NEGATE):
            rises ^= operation == NEGATE
            steps.append((np.multiply, -1 if operation == NEGATE else 1, column.format.name))
        elif function := next((found for known, found in _ARITHMETIC.items() if known == operation), None):
            if len(others) != 1:
                break
            if is_swapped := operation != DIVIDE and isinstance(operand.operation, Constant):
                operand, others = others[0], [operand]
            constant, scales = others[0].operation, operation in (MULTIPLY, DIVIDE)
            number = float(constant.number) if isinstance(constant, Constant) else None
            if number is None or (scales and not stored(number, column.format.name)):
                break
            if is_swapped and operation == SUBTRACT:  # c - x is -(x - c), with the same rounding
                rises = not rises
                steps.append((np.multiply, -1, column.format.name))
            rises ^= scales and number < 0
            steps.append((function, number, column.format.name))
        else:
            break
        column = operand
    first = "float32" if column.format is FLOAT32 else "float64"

    def computed(values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            found = values.astype(first)
            for function, number, name in reversed(steps):
                found = function(found.astype(name), np.array(number, name))
        return found.astype(float)

    return Feature(column, computed, rises)


def _first_beyond(feature: Feature, values: Floats, strict: Any) -> Floats:
    """For each test `column >= value`, or `>` if strict: the least operand beyond which its result no longer changes.

    That is the lowest finite number if it never differs from there on, and infinity if it has not changed by the last.
    """

    def number(rank: Any) -> Floats:
        return np.asarray(np.copysign(np.abs(rank).view(float), rank))

    top = np.float64(LARGEST).view(np.int64)
    low, high = np.full(values.size, -top), np.full(values.size, top + 1)
    while (open_ := low < high).any():
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        column = feature.computed(number(middle))
        beyond = ((column > values) | ((column == values) & ~strict)) == feature.rises
        low, high = np.where(open_ & ~beyond, middle + 1, low), np.where(beyond, middle, high)
    return number(low)


def _as_splits(tests: Tests, features: Sequence[Feature], used: Indices) -> Splits:
    """A test for equality is two splits: `>=`, and above that `>`. The second ones are appended."""
    _, mode, feature, value, if_true, if_false = tests
    equal = np.flatnonzero((mode == EQ) | (mode == NEQ))
    true_is_below = (mode == LEQ) | (mode == LT) | (mode == NEQ)
    below, above = np.where(true_is_below, if_true, if_false), np.where(true_is_below, if_false, if_true)
    below, above = np.append(below, above[equal]), np.append(above, below[equal])
    above[equal] = mode.size + np.arange(equal.size)
    strict = np.append((mode == LEQ) | (mode == GT), np.ones(equal.size, bool))
    operand = np.where(mode == END, LEAF, used.searchsorted(feature))
    operand, number = np.append(operand, operand[equal]), np.append(value, value[equal])
    _require(not np.isnan(number[operand != LEAF]).any(), "a threshold is not a number")
    for index, each in enumerate(features):
        for kind in (False, True):
            nodes = np.flatnonzero((operand == index) & (strict == kind))
            values, places = np.unique(number[nodes], return_inverse=True)
            number[nodes] = _first_beyond(each, values, np.bool_(kind))[places]
            if not each.rises:
                below[nodes], above[nodes] = above[nodes], below[nodes]
    return Splits(tests.roots, operand, number, below, above)


def _targets(op: Operator, values: Tensor, tests: Tests, votes: Votes, aggregate: str) -> list[Instruction]:
    format, count = format_of(values), op.attributes.get("n_targets", 1)
    if format not in (FLOAT32, FLOAT64) or values.size != values.shape[-1]:
        raise Unsupported("trees are supported on a row of float32 or float64 numbers; export them with such an input")
    _require(aggregate in AGGREGATES, "the aggregate function is unknown")
    _require(tests.roots.size and tests.value.size == tests.mode.size, "the trees are incomplete")
    _require(0 < count <= MAX_TARGETS and (votes.target < count).all(), "a target is out of range")
    _require((tests.mode[votes.leaf] == END).all(), "a weight belongs to no leaf")
    _require(np.unique(votes.leaf * count + votes.target).size == votes.leaf.size, "a leaf votes twice for one target")
    _require((np.abs(weights := stored(votes.weight, format.name)) < np.float64(MAX_LEAF)).all(), "a leaf is too large")
    used, columns = np.unique(tests.feature[tests.mode != END]), op.computed(values).ravel().tolist()
    features = [_traced(columns[index]) for index in used]
    splits, results = _as_splits(tests, features, used), []
    for target in range(count):
        chosen, numbers = votes.target == target, np.where(splits.operand == LEAF, 0, splits.number)
        numbers[votes.leaf[chosen]] = weights[chosen]
        own = splits._replace(number=numbers)
        if aggregate in ("MIN", "MAX"):
            parts = [own._replace(roots=root[None]) for root in _voting_roots(op, own, votes.leaf[chosen], len(used))]
            singles = [_emit(op, part, features, format) for part in parts]
            result = reduce(lambda first, second: op.call(aggregate.lower(), first, second), singles)
        else:
            result = _emit(op, own, features, format)
        if aggregate == "AVERAGE":
            result = op.emit(DIVIDE, result, op.constant(tests.roots.size, result))
        results.append(result)
    return results


def _voting_roots(op: Operator, splits: Splits, voters: Indices, width: int) -> Indices:
    """The trees that take part in a minimum or maximum."""
    marks = np.where(splits.operand == LEAF, np.isin(np.arange(splits.operand.size), voters), splits.number)
    leaves = _unfolded(op, splits._replace(number=marks), width).leaves
    all_vote, some_vote = (each.reduceat(leaves.values, leaves.first) > 0 for each in (np.minimum, np.maximum))
    if (all_vote != some_vote).any() or not some_vote.any():
        raise Unsupported("trees joined by MIN or MAX must vote for a target in every leaf or none; export them again")
    return splits.roots[all_vote]


def _unfolded(op: Operator, splits: Splits, width: int) -> Forest:
    try:
        forest = forests.unfolded(splits, width)
    except forests.TooLarge:
        raise Unsupported(
            f"the trees run in a circle, or exceed {forests.MAX_NODES:,} nodes or {forests.MAX_DEPTH:,} levels;"
            " use smaller ones"
        ) from None
    op.reading.reserve([forest.splits.operand.size + 2000], weight=0.1)
    return forest


def _emit(op: Operator, splits: Splits, features: Sequence[Feature], format: Format) -> Instruction:
    """Only the features that some split still tests become operands."""
    splits = _unfolded(op, splits, len(features)).splits
    kept = np.unique(splits.operand[splits.operand != LEAF])
    forest = Forest(
        splits._replace(operand=np.where(splits.operand == LEAF, LEAF, kept.searchsorted(splits.operand))), kept.size
    )
    op.reading.layers.append(f"{forest.trees:,} trees" if forest.trees > 1 else "1 tree")
    op.reading.forests.append(forest)
    if not kept.size:
        return op.emit(Constant(sum(map(Fraction, splits.number.tolist()), Fraction(0))), format=format)
    return op.emit(TreeEnsemble(forest), *(features[index].operand for index in kept), format=format)


def summary(found: Sequence[Forest]) -> list[str]:
    """Sentences on the trees of a model, if it has any."""
    if not found:
        return []
    trees, leaves = sum(each.trees for each in found), sum(int((each.splits.operand == LEAF).sum()) for each in found)
    depth = max(sum(1 for _ in each.levels()) for each in found) - 1
    thresholds = sum(own.size for each in found for own in each.thresholds)
    return [
        f"Trees: {trees:,}, with {leaves:,} leaves, {thresholds:,} thresholds and a depth of up to {depth}.",
        "At a threshold, an input takes the branch that it takes in a runtime, after rounding to the model's format.",
    ]

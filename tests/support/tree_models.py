"""Random tree ensembles as ONNX files, and what onnxruntime makes of them."""

import itertools
from typing import NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER"]
AGGREGATES = ["AVERAGE", "SUM", "MIN", "MAX"]
PLACES = [-1.5, -0.7, -0.1, 0.0, 0.3, 1.0, 1.7]  # of the thresholds


class Split(NamedTuple):
    """A tree is a Split, or the value of its one leaf."""

    feature: int
    mode: str
    value: object  # a threshold, or the members of a set
    if_true: object
    if_false: object


def random_tree(generator, width, depth, modes=MODES[:4]):
    if depth == 0 or generator.random() < 0.1:
        return generator.randrange(-16, 17) / 8
    mode = generator.choice(modes)
    value = generator.sample([0, 1, 2], 2) if mode == "BRANCH_MEMBER" else generator.choice(PLACES)
    return Split(
        generator.randrange(width), mode, value, *(random_tree(generator, width, depth - 1, modes) for _ in "tf")
    )


def _append(columns, **values):
    for name, value in values.items():
        columns.setdefault(name, []).append(value)


def regressor(trees, source="X", targets=1, **attributes):
    """A `TreeEnsembleRegressor`. Tree k votes for target k modulo `targets`."""
    columns = {}
    for number, root in enumerate(trees):
        queue = [root]
        for index, node in enumerate(queue):
            split = node if isinstance(node, Split) else Split(0, "LEAF", 0.0, None, None)
            first = len(queue) if split is node else 0
            _append(columns, nodes_treeids=number, nodes_nodeids=index, nodes_modes=split.mode)
            _append(columns, nodes_featureids=split.feature, nodes_values=float(split.value))
            _append(columns, nodes_truenodeids=first, nodes_falsenodeids=first and first + 1)
            if split is node:
                queue.extend([node.if_true, node.if_false])
            else:
                _append(columns, target_treeids=number, target_nodeids=index, target_ids=number % targets)
                _append(columns, target_weights=float(node))
    settings = columns | {"n_targets": targets} | attributes
    return helper.make_node("TreeEnsembleRegressor", [source], ["Y"], domain="ai.onnx.ml", **settings)


def ensemble(trees, source="X", targets=1, dtype=np.float32, **attributes):
    """A `TreeEnsemble`, of ai.onnx.ml 5."""
    rows, leaves, roots = [], [], []

    def add(node, target):
        if not isinstance(node, Split):
            leaves.append((node, target))
            return len(leaves) - 1, 1
        rows.append(row := [node])
        index = len(rows) - 1
        row += [*add(node.if_true, target), *add(node.if_false, target)]
        return index, 0

    for number, root in enumerate(trees):
        roots.append(add(root if isinstance(root, Split) else Split(0, MODES[0], 0, root, root), number % targets)[0])
    splits, *links = zip(*rows, strict=True)
    names = ("nodes_truenodeids", "nodes_trueleafs", "nodes_falsenodeids", "nodes_falseleafs")
    tensors = {
        "nodes_modes": np.array([MODES.index(each.mode) for each in splits], np.uint8),
        "nodes_splits": np.array([0 if each.mode == MODES[6] else each.value for each in splits], dtype),
        "leaf_weights": np.array([value for value, _ in leaves], dtype),
        "membership_values": np.array([x for s in splits if s.mode == MODES[6] for x in (*s.value, np.nan)], dtype),
    }
    settings = {name: numpy_helper.from_array(array) for name, array in tensors.items() if array.size}
    settings |= dict(zip(names, links, strict=True)) | {"tree_roots": roots, "n_targets": targets}
    settings |= {"nodes_featureids": [s.feature for s in splits], "leaf_targetids": [target for _, target in leaves]}
    return helper.make_node("TreeEnsemble", [source], ["Y"], domain="ai.onnx.ml", **settings | attributes)


def model_file(nodes, width, dtype=np.float32, **weights):
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    is_new = any(node.op_type == "TreeEnsemble" for node in nodes)
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info("X", element, [None, width])],
        [helper.make_tensor_value_info(nodes[-1].output[0], element if is_new else TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.array(array, dtype), name) for name, array in weights.items()],
    )
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("ai.onnx.ml", 5 if is_new else 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def runtime(content):
    """A function from rows to the outputs' rows."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(content, options)
    dtype = np.float32 if "float" in session.get_inputs()[0].type else float
    return lambda rows: session.run(None, {"X": np.array(rows, dtype)})[0].astype(float)


def every_cell(ranges):
    """A grid with a float32 point in each cell of the box, for trees whose thresholds are among PLACES."""
    at = np.array(PLACES, np.float32)
    near = np.concatenate([at, np.nextafter(at, np.float32(-9)), np.nextafter(at, np.float32(9))])
    axes = [np.unique(near.clip(*np.array(ends, np.float32))) for ends in ranges]
    return np.array(list(itertools.product(*axes))).reshape(*map(len, axes), len(axes))

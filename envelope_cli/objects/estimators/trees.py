"""Trees, with each library's own comparison, on the features as that library rounds them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, numpy_helper

from envelope_cli.formula.onnx.trees import AGGREGATES, LEQ, LT
from envelope_cli.objects.estimators.graph import Tensor, in_sklearn, side_by_side, unsupported
from envelope_cli.objects.estimators.regressors import inverse_link

# LightGBM takes a feature up to this size as 0.
_LIGHTGBM_ZERO = float(np.float32(1e-35))
# The objectives that predict the sum of the leaves, or its exponential.
_XGBOOST_SUMS = [f"reg:{loss}error" for loss in ("squared", "squaredlog", "absolute", "pseudohuber", "quantile")]
_LIGHTGBM_SUMS = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
_LIGHTGBM_EXPONENTIALS = ("poisson", "gamma", "tweedie")


class Tree(NamedTuple):
    """An entry a node, with the root first. A leaf has a negative `left`."""

    left: Any
    right: Any
    feature: Any
    threshold: Any
    value: Any


def _ensemble(trees: Sequence[Tree], x: Tensor, mode: int = LEQ, aggregate: str = "SUM") -> Tensor:
    """ONNX numbers the leaves apart from the branches. A tree that is one leaf gets a branch to it on both sides."""
    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, right, feature, threshold, value = map(np.concatenate, zip(*trees, strict=True))
    is_leaf, own, start = left < 0, np.arange(left.size), np.repeat(roots, sizes)
    is_branch = ~is_leaf | (own == start)
    leaf_number, branch_number = np.cumsum(is_leaf) - 1, np.cumsum(is_branch) - 1
    lists = {"nodes_featureids": np.where(is_leaf, 0, feature)[is_branch], "tree_roots": branch_number[roots]}
    for side, children in (("true", left), ("false", right)):
        child = np.where(is_leaf, own, start + children)[is_branch]
        lists[f"nodes_{side}leafs"] = is_leaf[child]
        lists[f"nodes_{side}nodeids"] = np.where(is_leaf[child], leaf_number[child], branch_number[child])
    return x.apply(
        "TreeEnsemble",
        domain="ai.onnx.ml",
        n_targets=1,
        aggregate_function=AGGREGATES.index(aggregate),
        nodes_modes=numpy_helper.from_array(np.full(is_branch.sum(), mode, np.uint8)),
        nodes_splits=numpy_helper.from_array(np.where(is_leaf, 0, threshold)[is_branch].astype(float)),
        leaf_weights=numpy_helper.from_array(value[is_leaf].astype(float)),
        leaf_targetids=[0] * int(is_leaf.sum()),
        **{name: entries.astype(int).tolist() for name, entries in lists.items()},
    )


def _in_float32(x: Tensor) -> Tensor:
    return x.apply("Cast", to=TensorProto.FLOAT).apply("Cast", to=TensorProto.DOUBLE)


def _tree(model: Any, output: int = 0, scale: float = 1) -> Tree:
    tree = model.tree_
    return Tree(tree.children_left, tree.children_right, tree.feature, tree.threshold, scale * tree.value[:, output, 0])


def _forest(members: Sequence[Any], x: Tensor) -> Tensor:
    x, outputs = _in_float32(x), range(members[0].n_outputs_)
    aggregate = "AVERAGE" if members[1:] else "SUM"
    return side_by_side([_ensemble([_tree(each, at) for each in members], x, LEQ, aggregate) for at in outputs])


def _boosting(model: Any, x: Tensor) -> Tensor:
    if model.init not in (None, "zero"):
        raise unsupported(model, "an estimator as init")
    trees = [_tree(each, scale=model.learning_rate) for each in model.estimators_[:, 0]]
    return _ensemble(trees, _in_float32(x)) + (0 if model.init else model.init_.constant_)


def _histogram_boosting(model: Any, x: Tensor) -> Tensor:
    if model.is_categorical_ is not None:
        raise unsupported(model, "categorical features")
    trees = []
    for (predictor,) in model._predictors:
        nodes = predictor.nodes
        left, right = (np.where(nodes["is_leaf"], -1, nodes[side].astype(int)) for side in ("left", "right"))
        trees.append(Tree(left, right, nodes["feature_idx"], nodes["num_threshold"], nodes["value"]))
    return inverse_link(model, model._loss, _ensemble(trees, x) + model._baseline_prediction)


def _xgboost(model: Any, x: Tensor) -> Tensor:
    booster = model.get_booster()
    if hasattr(model, "best_iteration"):  # `predict` stops there
        booster = booster[: model.best_iteration + 1]
    learner = json.loads(booster.save_raw("json"))["learner"]
    objective, settings = learner["objective"]["name"], learner["learner_model_param"]
    if objective not in _XGBOOST_SUMS:
        raise unsupported(model, f"the objective {objective}")
    if learner["gradient_booster"]["name"] != "gbtree" or int(settings["num_target"]) != 1:
        raise unsupported(model, "several targets, or a booster other than gbtree")
    stored = learner["gradient_booster"]["model"]["trees"]
    if not (model.missing is None or np.isnan(model.missing)) or any(any(each["split_type"]) for each in stored):
        raise unsupported(model, "categorical features, or a number that counts as missing")
    if any(each.get("weight_drop") for each in (learner["gradient_booster"], learner["gradient_booster"]["model"])):
        raise unsupported(model, "dropout")
    trees = []
    for each in stored:
        numbers = np.array(each["split_conditions"], np.float32)  # a leaf has its value there
        links = (np.array(each[key]) for key in ("left_children", "right_children", "split_indices"))
        trees.append(Tree(*links, numbers, numbers))  # type: ignore[call-arg]
    return _ensemble(trees, _in_float32(x), LT) + np.float32(settings["base_score"].strip("[]"))


def _lightgbm(model: Any, x: Tensor) -> Tensor:
    dump = model.booster_.dump_model()  # up to the best iteration, like `predict`
    if (objective := dump.get("objective")) not in (*_LIGHTGBM_SUMS, *_LIGHTGBM_EXPONENTIALS):
        raise unsupported(model, f"the objective {objective}")
    trees = []
    for each in dump["tree_info"]:
        nodes, rows = [each["tree_structure"]], []
        for node in nodes:
            if "leaf_coeff" in node or node.get("decision_type") == "==" or node.get("missing_type") == "Zero":
                raise unsupported(model, "linear trees, categorical features, or zero as missing")
            if "leaf_value" in node:
                rows.append((-1, -1, 0, 0, node["leaf_value"]))
            else:
                threshold = node["threshold"]
                threshold = np.nextafter(threshold, -1) if threshold == -_LIGHTGBM_ZERO else threshold
                rows.append((len(nodes), len(nodes) + 1, node["split_feature"], threshold, 0))
                nodes += [node["left_child"], node["right_child"]]
        trees.append(Tree(*map(np.array, zip(*rows, strict=True))))
    score = _ensemble(trees, x, LEQ, "AVERAGE" if dump["average_output"] else "SUM")
    return score.apply("Exp") if objective in _LIGHTGBM_EXPONENTIALS else score


CONVERTERS = {
    "xgboost.XGBRegressor": _xgboost,
    "xgboost.XGBRFRegressor": _xgboost,
    "lightgbm.LGBMRegressor": _lightgbm,
    **in_sklearn(
        {
            "DecisionTreeRegressor ExtraTreeRegressor": lambda model, x: _forest([model], x),
            "RandomForestRegressor ExtraTreesRegressor": lambda model, x: _forest(model.estimators_, x),
            "GradientBoostingRegressor": _boosting,
            "HistGradientBoostingRegressor": _histogram_boosting,
        }
    ),
}

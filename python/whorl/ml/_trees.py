"""Trees, forests and boosted trees in integers. Treelite reads each library's models into one form."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import Error
from .._tabular import optional
from ._estimator import Estimator, library_of, unsupported
from ._grids import Grid, quantile_grid
from ._quantised import MAX_SCORE_BITS, Quantised, missing_rule

DEFAULT_BITS = 12
# A classifier's scores have this many bits more than its features. Each costs a bootstrap only if the server
# finds the class.
_EXTRA_SCORE_BITS = 8

_SINGLE = ("DecisionTree", "ExtraTree")
_ENSEMBLES = ("RandomForest", "ExtraTrees", "GradientBoosting", "HistGradientBoosting")
_LINKS = {
    "identity": "identity",
    "identity_multiclass": "share",
    "exponential": "exponential",
    "sigmoid": "logistic",
    "multiclass_ova": "logistic",
    "softmax": "softmax",
}

# A node as Treelite's JSON has it.
Node = dict[str, Any]


def _family(model: Any) -> str:
    return type(model).__name__.removesuffix("Classifier").removesuffix("Regressor")


def is_made_of_trees(model: Any) -> bool:
    return library_of(model) != "sklearn" or _family(model) in _SINGLE + _ENSEMBLES


def as_treelite(model: Any) -> Any:
    treelite = optional("treelite", "whorl-fhe[ml]")
    try:
        if library_of(model) == "lightgbm":
            return treelite.frontend.from_lightgbm(_lightgbm_booster(model))
        if library_of(model) == "xgboost":
            return treelite.frontend.from_xgboost(_xgboost_booster(model))
        return treelite.sklearn.import_model(_as_forest(model) if _family(model) in _SINGLE else model)
    except (treelite.TreeliteError, NotImplementedError, ValueError) as cause:
        reason = str(cause).partition("\n")[0]
        raise Error(f"this {type(model).__name__} cannot be read: {reason}", "Circuit") from None


def takes_missing(estimator: Estimator) -> bool:
    """Whether missing values reach the trees, and those have a way for them."""
    if estimator.fillers is not None:
        return False
    return estimator.is_booster or bool(estimator.model.__sklearn_tags__().input_tags.allow_nan)


def booster_predictions(booster: Any, rows: Any, is_classifier: bool) -> Any:
    """What a `Booster` predicts, as an estimator's `predict` would give it."""
    outputs = optional("treelite", "whorl-fhe[ml]").gtil.predict(as_treelite(booster), rows)
    outputs = outputs.reshape(len(rows), -1)
    if not is_classifier:
        return outputs
    return outputs.argmax(axis=1) if outputs.shape[1] > 1 else (outputs[:, 0] > 0.5).astype(int)


def _lightgbm_booster(model: Any) -> Any:
    booster = getattr(model, "booster_", model)
    if booster.params.get("linear_tree") or booster.params.get("zero_as_missing"):
        raise unsupported(model, " with linear_tree or zero_as_missing")
    return booster


def _xgboost_booster(model: Any) -> Any:
    if not hasattr(model, "get_booster"):
        return model
    if not np.isnan(model.missing):
        raise unsupported(model, " whose missing value is not NaN")
    # After early stopping, `predict` leaves out the later trees.
    best = getattr(model, "best_iteration", None)
    return model.get_booster() if best is None else model.get_booster()[: best + 1]


def _as_forest(tree: Any) -> Any:
    """Treelite reads a lone tree only as a forest of one."""
    from sklearn import ensemble

    is_classifier = hasattr(tree, "classes_")
    forest = (ensemble.RandomForestClassifier if is_classifier else ensemble.RandomForestRegressor)(1)
    forest.estimators_ = [tree]
    for name in ("n_features_in_", "n_outputs_", "n_classes_", "classes_"):
        if hasattr(tree, name):
            setattr(forest, name, getattr(tree, name))
    return forest


@dataclass
class _Feature:
    """One feature's codes, as splits compare them."""

    grid: Grid
    # For each of the grid's codes, a value as the model would see it.
    seen: Any
    takes_missing: bool

    @property
    def width(self) -> int:
        """Where a value may be missing, the codes start at 1, and a further bit marks that."""
        if self.takes_missing:
            return (self.grid.steps + 1).bit_length() + 1
        return max(self.grid.steps.bit_length(), 1)

    def test(self, node: Node) -> dict[str, int]:
        side = {"<=": "right", "<": "left"}[node["comparison_op"]]
        codes_to_the_left = int(np.searchsorted(self.seen, node["threshold"], side))
        ignores_mark = self.takes_missing and node["default_left"]
        return {"bits": self.width - ignores_mark, "threshold": self.takes_missing + codes_to_the_left}


def _features(estimator: Estimator, rows: Any, bits: int) -> list[_Feature]:
    model = estimator.model
    is_coded = takes_missing(estimator)
    has_doubles = library_of(model) == "lightgbm" or _family(model) == "HistGradientBoosting"
    features = []
    for column, scale, offset in zip(
        estimator.filled(rows).T, estimator.scale, estimator.offset, strict=True
    ):
        column = column[~np.isnan(column)]
        grid = quantile_grid(column, 2**bits - 1 - is_coded)
        # A threshold cuts through one code, which then goes the way of its commonest calibration value.
        values = grid.values()
        distinct, counts = np.unique(column, return_counts=True)
        commonest_last = distinct[np.argsort(counts, kind="stable")]
        values[grid.codes(commonest_last)] = commonest_last
        seen = (offset + scale * values).astype(np.float64 if has_doubles else np.float32)
        features.append(_Feature(grid, seen.astype(np.float64), is_coded))
    return features


@dataclass
class _Tree:
    splits: list[dict[str, int]]
    # A row for each leaf.
    leaves: Any


def _tree(nodes: list[Node], features: list[_Feature]) -> _Tree:
    by_id = {node["node_id"]: node for node in nodes}
    parents_first = [by_id[0]]
    for node in parents_first:
        parents_first += [by_id[node[child]] for child in ("left_child", "right_child") if child in node]
    inner = [node for node in parents_first if "leaf_value" not in node]
    leaves = [node for node in parents_first if "leaf_value" in node]
    places = {node["node_id"]: place for place, node in enumerate(inner + leaves)}
    splits = []
    for node in inner:
        feature = node["split_feature_id"]
        children = {"left": places[node["left_child"]], "right": places[node["right_child"]]}
        splits.append({"feature": feature, **features[feature].test(node), **children})
    return _Tree(
        splits, np.array([leaf["leaf_value"] for leaf in leaves], dtype=float).reshape(len(leaves), -1)
    )


def _ensembles(read: dict[str, Any], features: list[_Feature]) -> list[tuple[Any, list[_Tree]]]:
    """The trees that add to the same scores, after the values that those start from."""
    trees = [_tree(tree["nodes"], features) for tree in read["trees"]]
    start = np.array(read["base_scores"], dtype=float)
    if np.prod(read["leaf_vector_shape"]) > 1:
        ensembles = [(start, trees)]
    else:
        # There are several targets or several classes, never both.
        places = [
            max(target, 0) + max(label, 0)
            for target, label in zip(read["target_id"], read["class_id"], strict=True)
        ]
        ensembles = [
            (start[[score]], [tree for tree, place in zip(trees, places, strict=True) if place == score])
            for score in range(len(start))
        ]
    for _, members in ensembles if read["average_tree_output"] else ():
        for tree in members:
            tree.leaves /= len(members)
    return ensembles


def _classes(estimator: Estimator, read: dict[str, Any]) -> Any:
    if estimator.is_booster:
        return np.arange(max(read["num_class"][0], 2)) if read["task_type"].endswith("Clf") else None
    return getattr(estimator.model, "classes_", None)


def _link(model: Any, read: dict[str, Any], is_classifier: bool) -> tuple[str, float]:
    """With the factor that the scores take before it."""
    name = read["postprocessor"]
    if name not in _LINKS or (name == "sigmoid" and read["num_target"] > 1):
        raise unsupported(model, f" with the output function {name}")
    if is_classifier and read["num_target"] > 1:
        raise unsupported(model, " with several labels for a row")
    factor = 2.0 if getattr(model, "loss", None) == "exponential" else 1.0
    return _LINKS[name], factor * (read["sigmoid_alpha"] if _LINKS[name] == "logistic" else 1.0)


def quantise(estimator: Estimator, rows: Any, bits: int) -> Quantised:
    text = as_treelite(estimator.model).dump_as_json(pretty_print=False)
    # A split that parts missing values from the rest has an infinite threshold, which Treelite leaves blank.
    read = json.loads(text.replace('"threshold":,', '"threshold":Infinity,'))
    if any(tree["has_categorical_split"] for tree in read["trees"]):
        raise unsupported(estimator.model, " with categorical splits")
    classes = _classes(estimator, read)
    link, factor = _link(estimator.model, read, classes is not None)
    features = _features(estimator, rows, bits)

    ensembles = _ensembles(read, features)
    reaches = [abs(start) + sum(abs(tree.leaves).max(axis=0) for tree in trees) for start, trees in ensembles]
    score_bits = MAX_SCORE_BITS if classes is None else bits + _EXTRA_SCORE_BITS
    unit = (np.concatenate(reaches).max() or 1.0) / 2**score_bits

    def units(values: Any) -> Any:
        return np.round(values / unit).astype(int).tolist()

    model = {
        "feature_bits": [feature.width for feature in features],
        "ensembles": [
            {
                "start": units(start),
                "trees": [{"splits": tree.splits, "leaves": units(tree.leaves)} for tree in trees],
            }
            for start, trees in ensembles
        ],
    }
    described = []
    for place, (name, feature) in enumerate(zip(estimator.names, features, strict=True)):
        rule = (
            {"coded": 2 ** (feature.width - 1)} if feature.takes_missing else missing_rule(estimator, place)
        )
        described.append(feature.grid.described(name, rule))
    scores = len(read["base_scores"])
    return Quantised({"trees": model}, described, [unit * factor] * scores, [0.0] * scores, link, classes)

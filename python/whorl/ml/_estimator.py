"""A fitted estimator or pipeline, taken apart: its scalers as one affine map, and the model at its end."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import Error

SUPPORTED = (
    "whorl.ml takes scikit-learn's linear models, trees, forests, gradient boosting and MLPs, XGBoost and "
    "LightGBM, alone or in a Pipeline after scalers and a SimpleImputer"
)


@dataclass
class Estimator:
    """`model` sees `offset + scale * x` for each feature x."""

    whole: Any
    model: Any
    names: list[str]
    is_named: bool
    scale: Any
    offset: Any
    fillers: Any = None

    @property
    def is_booster(self) -> bool:
        """Whether it is XGBoost's or LightGBM's own class, which has none of scikit-learn's calls."""
        return type(self.model).__name__ == "Booster"

    def ask(self, method: str, rows: Any) -> Any:
        """The float model's own answer."""
        with warnings.catch_warnings():
            # It would warn that an array has no names.
            warnings.simplefilter("ignore")
            return np.asarray(getattr(self.whole, method)(rows))

    def transformed(self, rows: Any) -> Any:
        return self.offset + self.scale * self.filled(rows)

    def filled(self, rows: Any) -> Any:
        return rows if self.fillers is None else np.where(np.isnan(rows), self.fillers, rows)


def library_of(model: Any) -> str:
    return str(type(model).__module__).partition(".")[0]


def unsupported(model: Any, detail: str = "") -> Error:
    return Error(f"{type(model).__name__}{detail} is not supported: {SUPPORTED}", "Circuit")


def take_apart(fitted: Any) -> Estimator:
    whole = getattr(fitted, "best_estimator_", fitted)
    *transforms, model = _steps(whole) or [whole]
    if isinstance(model, type) or library_of(model) not in ("sklearn", "xgboost", "lightgbm"):
        raise unsupported(model)
    names, is_named = _feature_names([*transforms, model])
    estimator = Estimator(whole, model, names, is_named, np.ones(len(names)), np.zeros(len(names)))
    for step in transforms:
        if type(step).__name__ == "SimpleImputer":
            _fold_imputer(estimator, step)
        else:
            scale, offset = _affine(step)
            estimator.scale, estimator.offset = scale * estimator.scale, scale * estimator.offset + offset
    return estimator


def _steps(estimator: Any) -> list[Any]:
    if estimator is None or isinstance(estimator, str):
        return []
    if type(estimator).__name__ != "Pipeline":
        return [getattr(estimator, "best_estimator_", estimator)]
    return [inner for _, step in estimator.steps for inner in _steps(step)]


def _feature_names(steps: list[Any]) -> tuple[list[str], bool]:
    first = steps[0]
    if type(first).__name__ != "Booster":
        for step in steps:
            _check_fitted(step)
        count, names = first.n_features_in_, getattr(first, "feature_names_in_", None)
    elif library_of(first) == "xgboost":
        count, names = first.num_features(), first.feature_names
    else:
        count, names = first.num_feature(), first.feature_name()
    # LightGBM makes up such names for an array's columns.
    if names is None or list(names) == [f"Column_{place}" for place in range(count)]:
        return [f"x{place}" for place in range(count)], False
    return list(map(str, names)), True


def _check_fitted(step: Any) -> None:
    if not hasattr(step, "fit"):
        raise unsupported(step)
    if not hasattr(step, "n_features_in_"):
        raise Error(f"the {type(step).__name__} is not fitted: call its fit(X, y) first", "Circuit")


def _affine(step: Any) -> tuple[Any, Any]:
    """The scale and the offset that a scaler applies."""
    name = type(step).__name__
    if getattr(step, "clip", False):
        raise unsupported(step, " with clip=True")
    if name == "MinMaxScaler":
        return step.scale_, step.min_
    if name == "StandardScaler":
        centre = step.mean_ if step.with_mean else None
    elif name == "RobustScaler":
        centre = step.center_
    elif name == "MaxAbsScaler":
        centre = None
    else:
        raise unsupported(step, " in a pipeline")
    scale = 1.0 if step.scale_ is None else 1 / step.scale_
    return scale, 0.0 if centre is None else -centre * scale


def _fold_imputer(estimator: Estimator, imputer: Any) -> None:
    fills_nan = isinstance(imputer.missing_values, float) and np.isnan(imputer.missing_values)
    fillers = np.asarray(imputer.statistics_, dtype=float)
    if not fills_nan or imputer.add_indicator or np.isnan(fillers).any():
        raise unsupported(imputer, " that adds or drops columns, or fills anything but NaN,")
    if estimator.fillers is None:
        estimator.fillers = (fillers - estimator.offset) / estimator.scale

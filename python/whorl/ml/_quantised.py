"""A model in integers, as the native half lowers it."""

from dataclasses import dataclass
from typing import Any

from ._estimator import Estimator

# A wide sum has 32 bits with its sign. This leaves one more for what rounding adds.
MAX_SCORE_BITS = 30


@dataclass
class Quantised:
    model: dict[str, Any]
    features: list[dict[str, Any]]
    # What one unit of each score is worth.
    scales: list[float]
    # What each score counts from.
    origins: list[float]
    link: str
    # None for a regression.
    classes: Any


def missing_rule(estimator: Estimator, feature: int) -> Any:
    """What becomes of a missing value, for a model that cannot take one itself."""
    return "refused" if estimator.fillers is None else {"filled": float(estimator.fillers[feature])}

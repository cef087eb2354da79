"""Each feature's quantiser, from the calibration rows alone. It says nothing of the model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# Trees cut a feature where its values lie thickest, so each of this many quantiles gets as many codes.
_STRETCHES = 16


@dataclass
class Grid:
    """Codes from 0 to `steps`. Each stretch between two knots has an equal share of them."""

    knots: Any
    steps: int

    def codes(self, values: Any) -> Any:
        positions = np.interp(values, self.knots, np.linspace(0, self.steps, len(self.knots)))
        return np.floor(positions + 0.5).astype(int)

    def values(self) -> Any:
        """The middle of each code."""
        return np.interp(np.arange(self.steps + 1), np.linspace(0, self.steps, len(self.knots)), self.knots)

    def described(self, name: str, missing: Any) -> dict[str, Any]:
        return {"name": name, "knots": self.knots.tolist(), "steps": self.steps, "missing": missing}


def even_grid(values: Any, most_steps: int) -> Grid:
    """Equal steps, as a weighted sum needs. Whole numbers stay exact if they fit."""
    ends = _ends(values)
    span = _whole_span(values)
    if len(ends) == 1:
        return Grid(ends, 0)
    return Grid(ends, most_steps // span * span if 0 < span <= most_steps else most_steps)


def quantile_grid(values: Any, most_steps: int) -> Grid:
    """For comparisons, which need only the order. Whole numbers that fit take only the codes they need."""
    ends = _ends(values)
    span = _whole_span(values)
    if len(ends) == 1 or 0 < span <= most_steps:
        return Grid(ends, span)
    shares = np.linspace(0, 1, min(_STRETCHES, most_steps) + 1)
    # Quantiles of the distinct values, so that a common value does not take the codes of all others.
    return Grid(np.unique(np.quantile(np.unique(values), shares)), most_steps)


def _ends(values: Any) -> Any:
    return np.unique([values.min(), values.max()]) if len(values) else np.zeros(1)


def _whole_span(values: Any) -> int:
    """0 unless all are whole numbers."""
    return int(values.max() - values.min()) if len(values) and (values == np.round(values)).all() else 0

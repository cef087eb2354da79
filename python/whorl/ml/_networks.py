"""Linear models and MLPs in integers.

Each layer reads integer *codes*. A hidden neuron's sum is scaled so that its top bits count the steps of
a window around its calibrated values, and a table of those bits gives the code of its activation.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._estimator import Estimator, unsupported
from ._grids import even_grid
from ._quantised import MAX_SCORE_BITS, Quantised, missing_rule

LINEAR_BITS = 14
NETWORK_BITS = 8
# Fresh inputs are quiet enough for weights whose sizes add up to about 2^18.
_MOST_WEIGHT = 2.0**17
# A window leaves this much room beyond the calibrated values. Past it, an activation saturates.
_WINDOW_ROOM = 1.5
# A table has at most about this many bits more than its window.
_MOST_EXTRA_TABLE_BITS = 3

_OTHER_LINEAR = ("LinearSVC", "LinearSVR", "LinearDiscriminantAnalysis")


def _logistic(sums: Any) -> Any:
    return (1 + np.tanh(sums / 2)) / 2


_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "identity": lambda sums: sums,
    "relu": lambda sums: np.maximum(sums, 0),
    "tanh": np.tanh,
    "logistic": _logistic,
}


def has_hidden_layers(model: Any) -> bool:
    return len(getattr(model, "coefs_", ())) > 1


def _layers(model: Any) -> list[tuple[Any, Any]]:
    """Each layer's weights, with a row for each input, and its biases."""
    name = type(model).__name__
    if name in ("MLPClassifier", "MLPRegressor"):
        return list(zip(model.coefs_, model.intercepts_, strict=True))
    is_linear = type(model).__module__.startswith("sklearn.linear_model") or name in _OTHER_LINEAR
    if not is_linear or not hasattr(model, "coef_") or not hasattr(model, "intercept_"):
        raise unsupported(model)
    weights = np.atleast_2d(model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_).T
    return [(weights, np.broadcast_to(model.intercept_, weights.shape[1]))]


@dataclass
class _Inputs:
    """A layer's inputs, each of which is `low + step * code`."""

    low: Any
    step: Any
    # A row for each calibration row.
    values: Any

    def mean_codes(self) -> Any:
        return (self.values.mean(axis=0) - self.low) / np.where(self.step > 0, self.step, 1)


def _neuron(inputs: _Inputs, weights: Any, bias: float, scale: float) -> dict[str, Any]:
    """`scale` times the sum, over codes. The bias makes up for the weights' rounding on an average row."""
    exact = weights * inputs.step * scale
    rounded = np.round(exact)
    constant = (bias + inputs.low @ weights) * scale + (exact - rounded) @ inputs.mean_codes()
    return {"weights": rounded.astype(int).tolist(), "bias": round(constant)}


def _total_weight(inputs: int, bits: int) -> float:
    """With this much, rounding the weights loses about as much as rounding the inputs does."""
    return float(min(max(inputs / 6, 1) * 2**bits, _MOST_WEIGHT, 2.0 ** (MAX_SCORE_BITS - 2 - bits)))


def _window(activation: str, sums: Any, bits: int) -> tuple[float, float]:
    """The sums that the activation tells apart."""
    middle, half = (sums.max() + sums.min()) / 2, _WINDOW_ROOM * (sums.max() - sums.min()) / 2
    if activation == "identity":
        return middle - half, middle + half
    if activation == "relu":
        return 0.0, _WINDOW_ROOM * max(sums.max(), 0.0)
    # Beyond this, the function is within a step of its limit.
    flat = (bits + 1) * math.log(2) / (2 if activation == "tanh" else 1)
    low, high = np.clip([middle - half, middle + half], -flat, flat)
    return low, high


def _hidden(
    inputs: _Inputs, weights: Any, bias: float, activation: str, bits: int
) -> tuple[dict[str, Any], float, float]:
    """A hidden neuron, with the low end and the step of its output."""
    top = 2**bits - 1
    low, high = _window(activation, inputs.values @ weights + bias, bits)
    weight = abs(weights * inputs.step).sum()
    step = max((high - low) / top, weight / 2**_MOST_EXTRA_TABLE_BITS) or 1.0
    shift = max(round(math.log2(step * _total_weight(len(weights), bits) / weight)), 0) if weight else 0
    neuron = _neuron(inputs, weights, bias - low + step / 2, 2**shift / step)

    # The table covers the sum of any codes. The window starts at a multiple of its own length, so that its
    # codes are the table's low bits.
    least = neuron["bias"] + top * sum(min(each, 0) for each in neuron["weights"])
    greatest = neuron["bias"] + top * sum(max(each, 0) for each in neuron["weights"])
    start = -(least >> (shift + bits)) << bits
    neuron["bias"] += start << shift
    entries = 2 ** max((start + (greatest >> shift)).bit_length(), 1)

    outputs = _ACTIVATIONS[activation](low + step * np.arange(top + 1))
    output_step = (outputs[-1] - outputs[0]) / top or 1.0
    codes = np.round((outputs - outputs[0]) / output_step).astype(int)
    table = codes[np.clip(np.arange(entries) - start, 0, top)]
    return {"neuron": neuron, "shift": shift, "table": table.tolist()}, outputs[0], output_step


def _output_scales(inputs: _Inputs, weights: Any, biases: Any, bits: int, is_first: bool) -> Any:
    """The most that each score can be scaled by. Only fresh inputs' noise grows with the weights."""
    weight = abs(weights.T * inputs.step).sum(axis=1)
    reach = abs(biases + inputs.low @ weights) + weight * 2**bits
    total = _total_weight(len(weights), bits) * (1 if is_first else 16)
    tiny = np.finfo(np.float32).tiny
    return np.minimum(total / np.maximum(weight, tiny), 2**MAX_SCORE_BITS / np.maximum(reach, tiny))


def _link(estimator: Estimator, rows: Any, scores: Any, classes: Any) -> str:
    """What makes the model's own answers of these scores. Trying them also checks our reading."""
    with np.errstate(all="ignore"):
        if classes is None:
            wanted = estimator.ask("predict", rows).reshape(scores.shape)
            candidates = {"identity": scores, "exponential": np.exp(scores)}
        elif hasattr(estimator.model, "predict_proba"):
            wanted = estimator.ask("predict_proba", rows)
            both = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
            weights = {"logistic": _logistic(both), "softmax": np.exp(both - both.max(axis=1, keepdims=True))}
            candidates = {name: each / each.sum(axis=1, keepdims=True) for name, each in weights.items()}
        else:
            return "identity"
    errors = {
        name: np.nan_to_num(abs(found - wanted).mean(), nan=np.inf) for name, found in candidates.items()
    }
    best = min(errors, key=errors.__getitem__)
    # A model that was fitted on single-precision numbers answers in them.
    if errors[best] <= 1e-4 * (abs(wanted).mean() or 1.0):
        return best
    if classes is None:
        raise unsupported(estimator.model, ", whose predictions are not its weighted sums,")
    return "identity"


def quantise(estimator: Estimator, rows: Any, bits: int) -> Quantised:
    model = estimator.model
    layers = [(np.asarray(weights, float), np.asarray(biases, float)) for weights, biases in _layers(model)]
    classes = getattr(model, "classes_", None)
    if classes is not None and estimator.ask("predict", rows[:1]).ndim > 1:
        raise unsupported(model, " with several labels for a row")

    grids = [even_grid(column, 2**bits - 1) for column in estimator.filled(rows).T]
    lows = np.array([grid.knots[0] for grid in grids])
    steps = np.array([(grid.knots[-1] - grid.knots[0]) / max(grid.steps, 1) for grid in grids])
    inputs = _Inputs(estimator.transformed(lows), estimator.scale * steps, estimator.transformed(rows))
    hidden = []
    for weights, biases in layers[:-1]:
        each = [
            _hidden(inputs, *neuron, model.activation, bits) for neuron in zip(weights.T, biases, strict=True)
        ]
        neurons, lows, steps = zip(*each, strict=True)
        hidden.append(neurons)
        values = _ACTIVATIONS[model.activation](inputs.values @ weights + biases)
        inputs = _Inputs(np.array(lows), np.array(steps), values)

    weights, biases = layers[-1]
    scores = inputs.values @ weights + biases
    origins = scores.mean(axis=0) * (classes is None)
    biases = biases - origins
    scales = _output_scales(inputs, weights, biases, bits, is_first=not hidden)
    if classes is not None:
        scales[:] = scales.min()
    outputs = [_neuron(inputs, *neuron) for neuron in zip(weights.T, biases, scales, strict=True)]
    features = [
        grid.described(name, missing_rule(estimator, place))
        for place, (name, grid) in enumerate(zip(estimator.names, grids, strict=True))
    ]
    link = _link(estimator, rows, scores, classes)
    network = {"input_bits": bits, "hidden": hidden, "outputs": outputs}
    return Quantised({"network": network}, features, (1 / scales).tolist(), origins.tolist(), link, classes)

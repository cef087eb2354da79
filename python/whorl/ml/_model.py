"""Compiling a fitted model, and the two parts that come of it."""

import json
import os
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .. import _native, _netlist, table
from .._circuit import Circuit
from .._errors import Error, Misuse, Path, checked, instance, path_text, warn, whole
from .._keys import EncryptionKey, SecretKey, ServerKey, keygen
from .._options import ProgressSetting, options
from .._types import Type
from . import _networks, _trees
from ._client import ClientPart, Output
from ._data import matrix
from ._estimator import Estimator, take_apart
from ._quantised import Quantised

_CLIENT_FILE = "client.model"
_SERVER_FILE = "server.model"
_MAX_BITS = 16
# The report compares the models on at most this many of the calibration rows.
_REPORT_ROWS = 500
_LEAST_AGREEMENT = 0.98


@dataclass(frozen=True)
class Report:
    """How a compiled model compares with the float one, and what one prediction costs.

    `agreement` is the share of `rows` calibration rows with the same class. For a regression it is the R² of
    the predictions against the float model's. `seconds` is the cost model's time on one thread.
    """

    bits: int
    rows: int
    agreement: float
    bootstraps: int
    seconds: float
    bytes_to_server: int
    bytes_to_client: int

    def __str__(self) -> str:
        return (
            f"agreement with the float model: {self.agreement:.2%} on {self.rows} rows, at {self.bits} bits\n"
            f"one prediction: about {self.seconds * 1e3:,.0f} ms on one thread, "
            f"with {self.bootstraps:,} bootstraps\n"
            f"bytes: {self.bytes_to_server:,} to the server, {self.bytes_to_client:,} back"
        )


class Model:
    """Both parts of a compiled model. `server` is an ordinary circuit, with the weights or the trees."""

    @checked
    def __init__(self, client: ClientPart, server: Circuit) -> None:
        self.client = instance(client, ClientPart, "the client's part")
        self.server = instance(server, Circuit, "the server's part")
        # Only `compile` has the float model to compare with.
        self.report: Report | None = None
        client._handle.check_server(server._native_circuit())

    @checked
    def simulate(self, rows: Any, *, output: Output = "predictions", threads: int | None = None) -> Any:
        """What encryption would give, by the real program in the clear."""
        program = self.server._fixed().program(None, 1)
        predictions = self.client._handle.simulate(program, self.client._rows(rows), options(threads=threads))
        return self.client._array(predictions, output)

    @checked
    def keygen(self, *, threads: int | None = None) -> tuple[SecretKey, ServerKey]:
        """The default keys, as from `whorl.keygen()`. They serve any model or circuit."""
        return keygen(threads=threads)

    @checked
    def encrypt(
        self, key: EncryptionKey, rows: Any, *, out: Path | None = None, progress: ProgressSetting = None
    ) -> table.Table:
        """See `ClientPart.encrypt`."""
        return self.client.encrypt(key, rows, out=out, progress=progress)

    @checked
    def run(self, server: ServerKey, rows: table.Table, **settings: Any) -> table.Table:
        """Predicts for each encrypted row. It takes the settings of `whorl.table.run`."""
        result: table.Table = table.run(self.server, server, rows, **settings)
        return result

    @checked
    def decrypt(self, secret: SecretKey, result: table.Table, *, output: Output = "predictions") -> Any:
        """See `ClientPart.decrypt`."""
        return self.client.decrypt(secret, result, output=output)

    @checked
    def save(self, directory: Path) -> None:
        """Writes `client.model` and `server.model` into a directory, which is made if it is missing."""
        folder = path_text(directory)
        try:
            os.makedirs(folder, exist_ok=True)
        except OSError as cause:
            raise Error(f"cannot make the directory {folder}: {cause.strerror}", "Io") from None
        self.server.save(os.path.join(folder, _SERVER_FILE))
        self.client.save(os.path.join(folder, _CLIENT_FILE))

    def __repr__(self) -> str:
        title = repr(self.client).replace("ClientPart", "Model")
        return title if self.report is None else f"{title}\n{self.report}"


@checked
def load(directory: Path) -> Model:
    """Reads both parts from where `Model.save` wrote them."""
    folder = path_text(directory)
    client = ClientPart.load(os.path.join(folder, _CLIENT_FILE))
    return Model(client, _netlist.load(os.path.join(folder, _SERVER_FILE), yosys=False))


@checked
def compile(
    fitted: Any, calibration: Any, *, bits: int | None = None, reveal: Literal["scores", "class"] = "scores"
) -> Model:
    """Turns a fitted estimator or pipeline into a model that predicts on encrypted rows.

    The `calibration` rows, usually those that it was fitted on, set each feature's range. `bits` is the
    precision of features and activations. With `reveal="class"` the server finds the class, and the client
    learns no score.
    """
    if reveal not in ("scores", "class"):
        raise Misuse('reveal must be "scores" or "class"')
    estimator = take_apart(fitted)
    rows = matrix(calibration, estimator.names, estimator.is_named, "the calibration data")
    has_trees = _trees.is_made_of_trees(estimator.model)
    _check_calibration(estimator, rows, has_trees)
    bits = _default_bits(estimator.model) if bits is None else whole(bits, "bits", 2, _MAX_BITS)
    quantised = (_trees if has_trees else _networks).quantise(estimator, rows, bits)
    if reveal == "class" and quantised.classes is None:
        raise Error('a regression has no class: leave out reveal="class"')

    client, server = _native.ml.lower(_as_json(quantised, estimator, reveal), options())
    types = tuple(Type(*type) for _, type in server.outputs())
    model = Model(ClientPart._wrap(client), _netlist._circuit_of(server, types))
    model.report = report = _report(model, estimator, rows, bits)
    if report.agreement < _LEAST_AGREEMENT:
        warn(
            f"at {bits} bits the model agrees with the float one to only {report.agreement:.1%}: "
            "compile it with more bits, or clip the outliers in its features"
        )
    return model


def _default_bits(model: Any) -> int:
    if _trees.is_made_of_trees(model):
        return _trees.DEFAULT_BITS
    return _networks.NETWORK_BITS if _networks.has_hidden_layers(model) else _networks.LINEAR_BITS


def _check_calibration(estimator: Estimator, rows: Any, has_trees: bool) -> None:
    if len(rows) < 2:
        raise Error(
            "the calibration data needs at least two rows, and is best all that the model was fitted on"
        )
    is_refused = np.isinf(rows)
    if not (has_trees and _trees.takes_missing(estimator)):
        is_refused |= np.isnan(estimator.filled(rows))
    if is_refused.any():
        row, feature = np.argwhere(is_refused)[0]
        raise Error(
            f"in the calibration data, the row at index {row} has {rows[row, feature]} for the feature "
            f"{estimator.names[feature]!r}, which this model cannot take"
        )


def _as_json(quantised: Quantised, estimator: Estimator, reveal: str) -> str:
    labels = [] if quantised.classes is None else np.asarray(quantised.classes).tolist()
    if not all(isinstance(label, bool | int | float | str) for label in labels) or len(labels) == 1:
        raise Error("a classifier needs two or more classes, which are numbers or strings", "Circuit")
    readout = {
        "labels": labels,
        "scales": quantised.scales if reveal == "scores" else [],
        "origins": quantised.origins,
        "link": quantised.link,
    }
    client = {"features": quantised.features, "is_named": estimator.is_named, "readout": readout}
    return json.dumps({"model": quantised.model, "reveal": reveal, "client": client})


def _report(model: Model, estimator: Estimator, rows: Any, bits: int) -> Report:
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _REPORT_ROWS)).astype(int)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = model.simulate(rows)
    is_classifier = model.client.classes is not None
    if estimator.is_booster:
        wanted = _trees.booster_predictions(estimator.model, rows, is_classifier)
    else:
        wanted = estimator.ask("predict", rows)
    wanted = wanted.reshape(found.shape)
    if is_classifier:
        agreement = (found == wanted).mean()
    elif np.allclose(found, wanted, rtol=1e-6, atol=0):
        agreement = 1.0
    else:
        spread = np.maximum(wanted.var(axis=0), np.finfo(np.float32).tiny)
        agreement = 1 - np.max(((found - wanted) ** 2).mean(axis=0) / spread)
    stats = model.server.plan(threads=1)
    sizes = model.client._handle.bytes_each_way()
    return Report(bits, len(rows), float(agreement), stats.bootstraps, stats.seconds(1), *sizes)

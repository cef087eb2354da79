"""The client's part of a model."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .. import _native, _rows
from .._errors import Error, Misuse, Path, checked, described, instance, path_text
from .._keys import EncryptionKey, SecretKey, ServerKey
from .._options import ProgressSetting, options
from .._stored import Stored
from .._tabular import destination
from ..client import ServedCircuit
from ..table import Table
from ._data import matrix

if TYPE_CHECKING:
    from .._native.ml import _Prediction

Output = Literal["predictions", "probabilities", "scores"]


class ClientPart(Stored):
    """A model's quantiser and labels: all that encrypting rows and reading results needs. It has no weights.

    Rows are an array, a frame, a list of rows, one row, or a CSV file's path. An `output` is "predictions",
    as from `predict`; "probabilities", as from `predict_proba`; or "scores", as from `decision_function`.
    """

    _native_class = _native.ml.ClientPart
    _handle: _native.ml.ClientPart

    @property
    def features(self) -> list[str]:
        """Their names, in order. They are x0, x1, ... if the model was fitted without any."""
        return self._handle.features()

    @property
    def classes(self) -> Any:
        """The labels, in the order of their probabilities; None for a regression."""
        labels = self._handle.labels()
        return np.array(labels) if labels else None

    @checked
    def encrypt(
        self, key: EncryptionKey, rows: Any, *, out: Path | None = None, progress: ProgressSetting = None
    ) -> Table:
        """Quantises and encrypts rows, with a secret or public key."""
        if not isinstance(key, EncryptionKey):
            raise Misuse(
                f"the first argument of encrypt must be a secret or public key, not {described(key)}"
            )
        if out is not None and _rows.is_path(rows):
            _native.check_output(path_text(out), [path_text(rows)])
        settings = options(progress=progress)
        return Table._wrap(self._handle.encrypt(key._handle, self._rows(rows), destination(out), settings))

    @checked
    def decrypt(self, secret: SecretKey, result: Table, *, output: Output = "predictions") -> Any:
        """An array with an entry for each row of a run's result."""
        instance(secret, SecretKey, "the first argument of decrypt")
        instance(result, Table, "the result")
        return self._array(self._handle.decrypt(secret._handle, result._handle), output)

    @checked
    def call(
        self,
        served: ServedCircuit,
        secret: SecretKey,
        server: ServerKey,
        rows: Any,
        *,
        output: Output = "predictions",
    ) -> Any:
        """Encrypts each row, has `whorl serve` run the server's part on it, and decrypts."""
        instance(served, ServedCircuit, "the first argument of call")
        instance(secret, SecretKey, "the second argument of call")
        predictions = []
        for row in self.encrypt(secret, rows):
            result = _native.table.Table.repeating(served.run(server, row)._handle)
            predictions += self._handle.decrypt(secret._handle, result)
        return self._array(predictions, output)

    def __repr__(self) -> str:
        labels = self._handle.labels()
        kind = f"{len(labels)} classes" if labels else "a regression"
        return f"<ClientPart of {len(self.features)} features and {kind}>"

    def _rows(self, rows: Any) -> list[list[float]]:
        if _rows.is_path(rows):
            return self._handle.read_csv(path_text(rows), None, options(progress=False))
        listed: list[list[float]] = matrix(
            rows, self.features, self._handle.has_feature_names(), "X"
        ).tolist()
        return listed

    def _array(self, predictions: "list[_Prediction]", output: Output) -> Any:
        classes, count = self.classes, len(predictions)
        if output not in ("predictions", "probabilities", "scores"):
            raise Misuse('output must be "predictions", "probabilities" or "scores"')
        if output == "predictions" and classes is not None:
            return classes[np.array([place for place, _, _ in predictions], dtype=int)]
        if output == "probabilities":
            if not self._handle.has_probabilities():
                raise Error("this model has no probabilities, or was compiled to reveal only the class")
            return np.array([shares for _, _, shares in predictions]).reshape(count, len(classes))
        if any(not values for _, values, _ in predictions):
            raise Error("this model was compiled to reveal only the class")
        values = np.array([values for _, values, _ in predictions]).reshape(count, self._handle.outputs())
        return values[:, 0] if values.shape[1] == 1 else values

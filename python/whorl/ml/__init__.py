"""Private predictions from a fitted model. It needs the extra `whorl-fhe[ml]`; a client needs only NumPy."""

from .._errors import Error

try:
    from ._client import ClientPart
    from ._model import Model, Report, compile, load
except ModuleNotFoundError as missing:
    raise Error(f"whorl.ml needs {missing.name}: pip install 'whorl-fhe[ml]'", "Io") from None

__all__ = ["ClientPart", "Model", "Report", "compile", "load"]

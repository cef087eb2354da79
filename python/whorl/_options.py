"""The settings of long calls, and their progress."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from . import _native
from ._errors import Misuse, described, whole

_QUIET_SECONDS = 2.0


@dataclass(frozen=True)
class Progress:
    """How far a long call has come. `total` is 0 if it is not known."""

    stage: str
    done: int
    total: int


ProgressSetting = Callable[[Progress], object] | bool | None


class _ProgressLine:
    """One line on standard error, rewritten five times a second."""

    def __init__(self, delay: float) -> None:
        self._next = time.monotonic() + delay
        self._is_open = False

    def __call__(self, progress: Progress) -> None:
        finished = progress.done == progress.total > 0
        if time.monotonic() < self._next and not (finished and self._is_open):
            return
        self._next, self._is_open = time.monotonic() + 0.2, not finished
        total = f" of {progress.total:,} ({progress.done / progress.total:.0%})" if progress.total else ""
        line = f"\r{progress.stage}: {progress.done:,}{total}"
        print(line, end="\n" if finished else "", file=sys.stderr, flush=True)


def _someone_is_watching() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


def thread_count(threads: int | None) -> int:
    """0 stands for all cores."""
    return 0 if threads is None else whole(threads, "threads", 1, 1 << 16)


def options(
    *,
    threads: int | None = None,
    progress: ProgressSetting = None,
    insecure: bool = False,
    memory_limit: int | None = None,
    small_key: bool = False,
    repeatable: bool = False,
) -> _native.Options:
    """`progress` is a callback, True or False; None shows a line in a terminal or notebook after 2 s."""
    if progress is None:
        progress = _someone_is_watching() and _ProgressLine(_QUIET_SECONDS)
    elif progress is True:
        progress = _ProgressLine(0.0)
    if progress is not False and not callable(progress):
        raise Misuse(f"progress must be a function, True or False, not {described(progress)}")
    for name, flag in {"insecure": insecure, "small": small_key, "repeatable": repeatable}.items():
        if not isinstance(flag, bool):
            raise Misuse(f"{name} must be True or False, not {described(flag)}")
    callback = progress

    def report(stage: str, done: int, total: int) -> None:
        if callable(callback):
            callback(Progress(stage, done, total))

    limit = None if memory_limit is None else whole(memory_limit, "memory_limit", 1, 1 << 62)
    return _native.Options(thread_count(threads), limit, insecure, report, small_key, repeatable)

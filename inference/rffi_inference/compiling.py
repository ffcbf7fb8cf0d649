"""Leaves the compiling of kernels to a short-lived process, since whatever compiles them keeps over 100 MB for good."""

import subprocess
import sys
import threading
from collections.abc import Callable, Sequence

from numba.core import event


class _NotCached(BaseException):
    """No Exception, which the compiler might take for a fault in the kernel."""


class _Refusal(event.Listener):  # type: ignore[misc]
    """Stops this thread from compiling what another process could leave in the cache."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def on_start(self, compiling: event.Event) -> None:
        if threading.get_ident() == self._thread and compiling.data["dispatcher"].stats.cache_path:
            raise _NotCached

    def on_end(self, compiling: event.Event) -> None:
        pass


def from_cache(work: Callable[[], None], same_work: Sequence[str]) -> None:
    """Do the work. If it needs kernels that are not cached, Python is first run with the arguments `same_work`."""
    try:
        with event.install_listener("numba:compile", _Refusal()):
            return work()
    except _NotCached:
        # Should that fail, the work fails alike here, with its own error.
        subprocess.run([sys.executable, "-P", *same_work], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    work()

"""Keeps the compiler's memory out of a worker. A process that compiles the kernels holds 700 MB more for good."""

import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial

from llvmlite.binding import parse_bitcode
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher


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


def pack_loaded_code() -> None:
    """numba keeps each kernel's LLVM module, 40 MB in all, in case a caller is compiled. Bitcode is far smaller.

    This reads private fields of numba's. A version that lacks them keeps its modules.
    """
    # Not by gc.get_objects(), whose references break any tuple that another thread is building.
    modules = [module for name, module in sys.modules.copy().items() if name.startswith("rffi_")]
    kernels = {one for module in modules for one in vars(module).copy().values() if isinstance(one, Dispatcher)}
    with global_compiler_lock:  # LLVM takes one thread at a time
        for library in [overload.library for kernel in kernels for overload in kernel.overloads.values()]:
            if getattr(library, "_shared_module", None) and hasattr(library, "_get_module_for_linking"):
                library._get_module_for_linking = partial(parse_bitcode, library._shared_module.as_bitcode())
                library._shared_module = None

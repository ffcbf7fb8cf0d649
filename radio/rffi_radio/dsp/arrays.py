"""Array types, and the decorator that compiles inner loops."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.complex64]
Complex = complex | np.complex64
Complexes = NDArray[np.complexfloating[Any, Any]]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(function: Kernel) -> Kernel:
    """Compile on first call, cached on disk, without the GIL. Sums may be reordered; NaN stays NaN."""
    return _compile(function)


def compiled_leaf(function: Kernel) -> Kernel:
    """The same for a kernel that neither makes nor returns an array, and calls none that does.

    It then counts no references to its arguments, which in a small function can take nine tenths of the time.
    """
    return _compile(function, _nrt=False)


def _compile(function: Kernel, **options: bool) -> Kernel:
    import numba  # half a second, which only users of a front end should pay

    flags = {"reassoc", "contract", "arcp", "nsz", "afn"}
    kernel = numba.njit(nogil=True, fastmath=flags, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    # Or it would be compiled again for each constant that another kernel passes it.
    template = kernel.get_call_template
    kernel.get_call_template = lambda kinds, named: template(tuple(map(numba.types.unliteral, kinds)), named)
    with suppress(RuntimeError):  # no folder can be written, so each start compiles
        kernel.enable_caching()
    return cast(Kernel, kernel)

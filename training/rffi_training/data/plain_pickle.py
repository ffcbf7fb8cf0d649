"""Read a pickle of arrays and plain containers without running anything that it names."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


class _Dtype:
    """Stands in for numpy.dtype, whose own state could describe an array of raw object pointers."""

    def __init__(self, name: str, *_: object) -> None:
        self.value = np.dtype(str(name))
        if self.value.kind not in "biufcSU":
            raise pickle.UnpicklingError(f"it holds an array of {self.value}, which is neither numbers nor text")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.value = self.value.newbyteorder(state[1])


class _Array:
    """Stands in for numpy.ndarray. `np.asarray` gives a view of the pickle's bytes."""

    def __init__(self, *_: object) -> None:
        self.value = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        *_, shape, dtype, fortran, data = state
        self.value = _view(data, dtype, shape, "F" if fortran else "C")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.value, dtype, copy=copy)


def _view(data: bytes, dtype: _Dtype, shape: tuple[int, ...], order: Any) -> NDArray[Any]:
    return np.frombuffer(data, dtype.value).reshape(shape, order=order)


def _from_buffer(*arguments: Any) -> _Array:
    array = _Array()
    array.value = _view(*arguments)
    return array


ALLOWED = {
    "numpy.dtype": _Dtype,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda dtype, data: _view(data, dtype, (), "C").item(),
    "numpy.core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),  # how protocol 2 spells bytes
    "__builtin__.bytes": lambda: b"",
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = ALLOWED.get(f"{module.replace('numpy._core', 'numpy.core')}.{name}")
        if found is None:
            raise pickle.UnpicklingError(f"it names {module}.{name}, and only arrays and plain containers are allowed")
        # A fresh callable each time, so that the pickle cannot set attributes on anything that outlives it.
        return lambda *arguments: found(*arguments)  # type: ignore[operator]


def load_plain(path: Path) -> Any:
    with path.open("rb") as file:
        try:
            return _Unpickler(file).load()
        except (pickle.UnpicklingError, EOFError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"{path.name} cannot be read as a pickle: {error}") from None

"""Samples held as arrays: in memory, or in .npy, .mat and WAV files."""

import math
import mmap
import struct
import warnings
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rffi_radio.errors import RadioError
from rffi_radio.files.contents import Contents, Request, stored
from rffi_radio.samples import FORMATS

DATATYPES = {form.component: datatype for datatype, form in FORMATS.items()}
MATLAB_SETTINGS = {
    **dict.fromkeys(("fs", "sample_rate", "samplerate", "samp_rate"), "sample_rate"),
    **dict.fromkeys(("fc", "center_frequency", "centerfrequency", "center_freq"), "center_frequency"),
}


def from_array(array: NDArray[Any], given: Mapping[str, object], *, rows_are_packets: bool = True) -> Contents:
    """Take complex [time] or [packet, time], or real I and Q: interleaved, [2, time], or on a last axis of 2."""
    if array.dtype.kind not in "cfiu":
        raise RadioError("body", f"holds {array.dtype} values, not complex numbers or I and Q pairs")
    pairs = _pairs(np.atleast_1d(array.squeeze()))
    stated: dict[str, object] = {}
    if pairs.ndim == 3:
        rows, columns = pairs.shape[:2]
        if given.get("packet_samples") == rows and (rows != columns or not rows_are_packets):
            pairs = pairs.swapaxes(0, 1)
        elif given.get("packet_samples") != columns and not rows_are_packets:
            raise RadioError("packet_samples", f"pass a packet's length, {rows} or {columns} (--packet-samples)")
        stated["packet_samples"] = pairs.shape[1]
    datatype, count = DATATYPES.get(pairs.dtype, "cf32_le"), pairs.size // 2
    if isinstance(array, np.memmap) and _is_whole_file(array) and pairs.flags.c_contiguous and pairs.dtype in DATATYPES:
        contents = stored(Path(str(array.filename)), datatype, array.offset, array.nbytes)
        contents.stated = stated
        return contents
    samples = pairs.reshape(-1, 2)
    component = FORMATS[datatype].component
    return Contents(datatype, count, lambda at, n: np.asarray(samples[at : at + n], component).tobytes(), stated)


def _is_whole_file(array: np.memmap[Any, Any]) -> bool:
    """A slice of a mapped array keeps the whole array's offset, so only an unsliced one can be read by offset."""
    return array.mode == "r" and isinstance(array.base, mmap.mmap)


def _pairs(array: NDArray[Any]) -> NDArray[Any]:
    """Return a real [..., time, 2] view."""
    shape = array.shape
    if array.dtype.kind == "c" and array.ndim <= 2:
        return array[..., None].view(array.real.dtype)
    if array.dtype.kind != "c":
        if array.ndim == 1 and len(array) % 2 == 0:
            return array.reshape(-1, 2)
        if array.ndim in (2, 3) and shape[-1] == 2:
            return array
        if array.ndim in (2, 3) and shape[-2] == 2:
            return array.swapaxes(-1, -2)
    raise RadioError("body", f"a {array.dtype} array of shape {shape} is neither complex samples nor I and Q pairs")


def read_npy(request: Request) -> Contents:
    try:
        array = np.lib.format.open_memmap(request.path, mode="r")
    except (ValueError, EOFError, OverflowError) as error:
        raise RadioError("body", f"not a whole NumPy array of numbers ({error})") from None
    return from_array(array, request.given)


def read_wav(request: Request) -> Contents:
    """I is the left channel and Q the right."""
    from scipy.io import wavfile

    try:
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):  # about extra chunks
            rate, array = wavfile.read(request.path, mmap=True)
    except (ValueError, struct.error, UnboundLocalError, ZeroDivisionError, TypeError) as error:
        raise RadioError("body", f"not a whole 8, 16 or 32-bit WAV file ({error})") from None
    if array.ndim != 2 or array.shape[1] != 2:
        raise RadioError("body", f"has {math.prod(array.shape[1:])} channel(s); an I/Q recording has two")
    contents = from_array(np.memmap(request.path, array.dtype, "r", array.offset, array.shape), request.given)
    contents.stated["sample_rate"] = rate
    return contents


def read_mat(request: Request) -> Contents:
    """The samples are the one long variable, or the one that `variable` names; `fs` and `fc` are read too."""
    from scipy.io import matlab

    try:
        sizes = {name: math.prod(shape) for name, shape, kind in matlab.whosmat(request.path) if _is_numeric(kind)}
        chosen = request.given.get("variable")
        long = [name for name, size in sizes.items() if size > 16 and chosen in (None, name)]
        if len(long) != 1:
            held = ", ".join(sizes) or "no numeric array"
            raise RadioError("variable", f"name the one with the samples (--variable); the file holds {held}")
        request.check_size(16 * sizes[long[0]])
        scalars = [name for name, size in sizes.items() if size == 1 and name.lower() in MATLAB_SETTINGS]
        variables = matlab.loadmat(request.path, variable_names=long + scalars)
    except NotImplementedError:
        raise RadioError("body", "is in MATLAB's v7.3 format; save it with '-v7'") from None
    except RadioError:
        raise
    except (ValueError, TypeError, IndexError, OSError, zlib.error, matlab.MatReadError) as error:
        raise RadioError("body", f"not a whole MATLAB file ({error})") from None
    contents = from_array(variables[long[0]], request.given, rows_are_packets=False)
    contents.stated |= {MATLAB_SETTINGS[name.lower()]: variables[name].item() for name in scalars}
    return contents


def _is_numeric(matlab_class: str) -> bool:
    return matlab_class.startswith(("double", "single", "int", "uint"))

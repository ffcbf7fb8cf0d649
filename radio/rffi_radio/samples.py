"""Bytes to samples and back."""

from typing import NamedTuple

import numpy as np

from rffi_radio.checks.errors import RadioError
from rffi_radio.dsp.arrays import Complexes, Samples
from rffi_radio.settings import Datatype

Buffer = bytes | bytearray | memoryview

# Integer samples read as floats come out near 1e19 or as NaN; the widest converters give 2**31.
LARGEST_PLAUSIBLE = 1e12
# Stands for a value that was NaN, infinite or past that. It adds up as 0 does, and no converter gives it.
SPOILED = np.float32(1.2345e-30)
# NaNs come in a few stretches, and a huge value counts as one. With the wrong datatype, one starts every few values.
FEW_STRETCHES, VALUES_PER_STRETCH = 8, 256


class Format(NamedTuple):
    component: np.dtype[np.generic]
    zero: float
    full_scale: float


FORMATS: dict[Datatype, Format] = {
    "cf32_le": Format(np.dtype("<f4"), 0, 1),
    "cf32_be": Format(np.dtype(">f4"), 0, 1),
    "cf64_le": Format(np.dtype("<f8"), 0, 1),
    "cf64_be": Format(np.dtype(">f8"), 0, 1),
    "ci32_le": Format(np.dtype("<i4"), 0, 2**31),
    "ci32_be": Format(np.dtype(">i4"), 0, 2**31),
    "ci16_le": Format(np.dtype("<i2"), 0, 32768),
    "ci16_be": Format(np.dtype(">i2"), 0, 32768),
    "ci8": Format(np.dtype("i1"), 0, 128),
    "cu32_le": Format(np.dtype("<u4"), 2**31, 2**31),
    "cu32_be": Format(np.dtype(">u4"), 2**31, 2**31),
    "cu16_le": Format(np.dtype("<u2"), 32768, 32768),
    "cu16_be": Format(np.dtype(">u2"), 32768, 32768),
    "cu8": Format(np.dtype("u1"), 128, 128),
}


def bytes_per_sample(datatype: Datatype) -> int:
    return 2 * FORMATS[datatype].component.itemsize


def count_samples(size_bytes: int, datatype: Datatype) -> int:
    """Return how many samples a body of this size holds; it must be a whole number, and not zero."""
    count, rest = divmod(size_bytes, bytes_per_sample(datatype))
    if rest:
        width = bytes_per_sample(datatype)
        raise RadioError("body", f"{size_bytes} bytes is not a whole number of {width}-byte {datatype} samples")
    if not count:
        raise RadioError("body", "holds no samples")
    return count


def decode(data: Buffer, datatype: Datatype, *, part: bool = False) -> Samples:
    """Return [time] samples, with integer full scale at 1. Native cf32 is a view of `data`, not a copy.

    part: they are only a stretch of a capture, so it is no fault if every one is spoiled.
    """
    count_samples(len(data), datatype)
    component, zero, full_scale = FORMATS[datatype]
    values = np.frombuffer(data, component)
    if component.kind != "f":
        if zero and component.itemsize == 4:  # single precision would round a weak signal away beside so large a zero
            values, zero = values.astype(np.int64) - int(zero), 0
        scaled = np.multiply(values, np.float32(1 / full_scale), dtype=np.float32)
        if zero:
            scaled -= np.float32(zero / full_scale)
        return scaled.view(np.complex64)
    if not float(np.vdot(values, values)) <= LARGEST_PLAUSIBLE**2 * len(values):
        with np.errstate(invalid="ignore"):
            sound, finite = np.abs(values) <= LARGEST_PLAUSIBLE, np.isfinite(values)
        whole = sound[::2] & sound[1::2]
        stretches = np.count_nonzero(whole[:-1] & ~whole[1:]) + np.count_nonzero(finite & ~sound)
        if stretches > FEW_STRETCHES + len(values) // VALUES_PER_STRETCH or not (part or whole.any()):
            raise RadioError("datatype", f"read as {datatype}, many samples are NaN, infinite or past 1e12")
        values = np.where(sound, values, SPOILED)
    return values.astype(np.float32, copy=False).view(np.complex64)


def encode(samples: Complexes, datatype: Datatype) -> bytes:
    """The inverse of `decode`; integer formats round, and saturate at full scale."""
    component, zero, full_scale = FORMATS[datatype]
    values = np.ascontiguousarray(samples, np.complex64).view(np.float32)
    if component.kind != "f":
        scaled = values * (np.float64(full_scale) if component.itemsize == 4 else full_scale)
        values = np.clip(np.rint(scaled), -full_scale, full_scale - 1) + zero
    return values.astype(component).tobytes()

"""Phasors and frequency shifts."""

from typing import Any

import numpy as np

from rffi_radio.dsp.arrays import Complex, Samples, compiled
from rffi_radio.dsp.lanes import Lanes, complex_of, rounded


@compiled
def _turned(half: Any) -> tuple[Any, Any]:
    """The cosine and sine of twice an angle within a quarter turn, in single precision: one number, or lanes."""
    one, square = np.float32(1), half * half
    sine, cosine = one - square * np.float32(1 / (12 * 13)), one - square * np.float32(1 / (12 * 11))
    for order in (10, 8, 6, 4, 2):
        sine = one - sine * square * np.float32(1 / (order * (order + 1)))
        cosine = one - cosine * square * np.float32(1 / (order * (order - 1)))
    sine *= half
    return cosine * cosine - sine * sine, (sine + sine) * cosine


@compiled
def phasor(cycles: float) -> np.complex64:
    """Return exp(j 2 pi cycles) to 1e-6, by a series that vectorises where sin and cos do not."""
    return np.complex64(complex(*_turned(np.float32(np.pi * (cycles - np.rint(cycles))))))


@compiled
def phasors(cycles: Lanes) -> Lanes:
    """The same for real lanes, whose single precision suits only a few cycles."""
    cosine, sine = _turned(np.pi * (cycles - rounded(cycles)))
    return complex_of(cosine, sine)


@compiled
def rotate(samples: Samples, cycles_per_sample: float) -> Samples:
    """Return x[n] exp(j 2 pi f n)."""
    out = np.empty(len(samples), np.complex64)
    within = np.empty(min(len(samples), 128), np.complex64)
    for n in range(len(within)):
        within[n] = phasor(cycles_per_sample * n)
    for first in range(0, len(samples), 128):
        start, source, target = phasor(cycles_per_sample * first), samples[first : first + 128], out[first:]
        for n in range(len(source)):
            target[n] = source[n] * (start * within[n])
    return out


@compiled
def correlate(first: Samples, second: Samples) -> np.complex64:
    """Return the sum of first[n] conj(second[n]) over the length of `first`."""
    real = imaginary = np.float32(0)
    for n in range(len(first)):
        real += first[n].real * second[n].real + first[n].imag * second[n].imag
        imaginary += first[n].imag * second[n].real - first[n].real * second[n].imag
    return np.complex64(complex(real, imaginary))


@compiled
def cycles_of(value: Complex) -> float:
    """The phase of `value`, in cycles."""
    return np.arctan2(value.imag, value.real) / (2 * np.pi)


@compiled
def power_of(value: Complex) -> float:
    return value.real * value.real + value.imag * value.imag  # type: ignore[return-value]  # keeps its precision

"""The synthesiser's responses to a wrap, and to a step between symbols.

The envelope is constant, so the Volterra series is taken in the frequency that the radio is told to send:

    received / ideal = product over wraps of wrap(t - t_i) * exp(j sum over steps of size_i * step(t - t_i))

Wraps and steps have a kernel each, since real radios and narrow filters treat them differently.
"""

import numpy as np

from rffi_radio.dsp.arrays import Complexes, Floats, Samples, compiled
from rffi_radio.dsp.lanes import LANES, first_lanes, give, take
from rffi_radio.dsp.rotation import phasor, phasors, power_of
from rffi_radio.protocols.lora.bases import (
    AFTER,
    BEFORE,
    EQUALISED,
    EQUALISER_TAPS,
    FIRST_LAG,
    FLANK,
    LAGS,
)
from rffi_radio.protocols.lora.folding import Rows
from rffi_radio.protocols.lora.nuisances import FADE
from rffi_radio.protocols.lora.sweeps import SETTLING, Sweeps
from rffi_radio.protocols.lora.terms import CUBIC, CURVATURE, TILT

STEP_ROUNDS = 4  # of Gauss-Newton: enough for a kernel of two radians


@compiled
def _over(value: complex, divisor: complex) -> complex:
    return value * np.conj(divisor) * (1 / max(power_of(divisor), FADE))


@compiled
def _channel(terms: Complexes, f: float) -> complex:
    return 1 + f * (terms[TILT] + f * (terms[CURVATURE] + f * terms[CUBIC]))


@compiled
def _frequency(lag: float, size: int, direction: int) -> float:
    return direction * (lag / (2 * size) + (0.5 if lag < 0 else -0.5))


@compiled
def flank_span(size: int) -> float:
    """How far apart in frequency the middles of a wrap's flanks lie."""
    return 1 - (2 * SETTLING - FIRST_LAG + FLANK) / (2 * size)


@compiled
def wrap_kernel(
    mean: Samples, size: int, direction: int, terms: Complexes, equaliser: Samples, oversampled: bool
) -> tuple[Samples, complex]:
    """Return wrap - 1 at each lag from the mean of the wraps, and the tilt that its flanks still showed.

    The channel has been divided out at the ideal frequency, but in a wrap the real one is far from that. So where the
    samples allow, the channel is put back and taken out again by a zero-forcing filter.

    In a narrow capture the level about a wrap is the receiver's filter, met at a pace that depends on the spreading
    factor and at a place that gives away the carrier offset. So there only the phase is kept.
    """
    after = _frequency(2 * SETTLING + (FLANK - 1) / 2, size, direction)
    tilt = complex(mean[BEFORE] - mean[AFTER]) * (direction / flank_span(size))
    level = mean[AFTER] - tilt * after
    kernel, signal, ideal = np.empty(LAGS, np.complex64), np.empty(LAGS, np.complex64), np.empty(LAGS, np.complex64)
    for n in range(LAGS):
        chips, f = (n + FIRST_LAG) / 2, _frequency(float(n + FIRST_LAG), size, direction)
        ideal[n] = phasor(chips * (f - direction * chips / (2 * size)))
        kernel[n] = _over(complex(mean[n]), level + tilt * f) - 1
        signal[n] = mean[n] * ideal[n] * _channel(terms, f)
    if oversampled:
        taps, half = np.zeros(EQUALISER_TAPS, np.complex64), EQUALISER_TAPS // 2
        for i in range(len(EQUALISED)):
            response = np.complex64(_over(1 + 0j, _channel(terms, EQUALISED[i]) * (level + tilt * EQUALISED[i])))
            for tap in range(EQUALISER_TAPS):
                taps[tap] += equaliser[tap, i] * response
        for n in range(half, LAGS - half):
            filtered = np.complex64(0)
            for tap in range(EQUALISER_TAPS):
                filtered += taps[tap] * signal[n + tap - half]
            kernel[n] = filtered * np.conj(ideal[n]) - 1
    else:
        for n in range(LAGS):
            kernel[n] = (kernel[n] + 1) * (1 / np.sqrt(power_of(kernel[n] + 1) + 1e-12)) - 1
    return kernel, _over(tilt, level)


@compiled
def step_phases(rows: Rows, sizes: Floats) -> None:
    """Replace each row by its own estimate of the step kernel, in radians per bandwidth, and weigh it by its size.

    An angle is biased at low SNR, so each is linearised about the kernel that all the rows fit.
    """
    kernel, left = np.zeros(LAGS + 2, np.float32), np.zeros((len(sizes), LAGS + 2), np.float32)
    weight, pull = np.full(LAGS + 2, 1e-9, np.float32), np.zeros(LAGS + 2, np.float32)
    for row in range(len(sizes)):
        for n in range(LAGS + 2):
            rows.weights[row, n] *= sizes[row] ** 2
            weight[n] += rows.weights[row, n]
    for _ in range(STEP_ROUNDS):
        for n in range(LAGS):
            kernel[n] += pull[n] / weight[n]
            pull[n] = 0
        for row in range(len(sizes)):
            cycles, inverse = np.float32(-sizes[row] / (2 * np.pi)), np.float32(1 / sizes[row])
            values, weights, out = rows.values[row], rows.weights[row], left[row]
            for n in range(0, LAGS, LANES):
                off = (take(values, n) * phasors(take(kernel, n) * cycles)).imag * first_lanes(LAGS - n) * inverse
                give(out, n, off)
                give(pull, n, take(pull, n) + take(weights, n) * off)
    for row in range(len(sizes)):
        for n in range(LAGS + 2):
            rows.values[row, n] = kernel[n] + left[row, n]


@compiled
def step_kernel(mean: Samples, fitted_slope: float, flank_slope: float) -> Samples:
    """Return the steps' mean without the delay that it still holds, given as phase slopes in radians per bandwidth.

    fitted_slope has been divided out at the ideal frequency and not the real one; flank_slope has not been at all.
    """
    kernel = np.empty(LAGS, np.complex64)
    for n in range(LAGS):
        low, high = n - (n not in (0, -FIRST_LAG)), min(n + 1, LAGS - 1)  # the kernel has a corner at the step
        off_course = (mean[high].real - mean[low].real) / (high - low) / np.pi
        side = 0.5 if n >= -FIRST_LAG else -0.5
        kernel[n] = mean[n].real - (fitted_slope + flank_slope) * off_course - flank_slope * side
    return kernel


@compiled
def modelled(sweeps: Sweeps, wrap: Samples, step: Samples) -> Samples:
    """Return received / ideal on half chips, as the means of the wraps and of the steps predict it for up-chirps."""
    out, own = np.ones(2 * sweeps.begin[-1], np.complex64), np.empty(LAGS, np.complex64)
    for k in range(len(sweeps.step)):
        if sweeps.step[k] and sweeps.direction[k] > 0:
            cycles, at = sweeps.step[k] / (2 * np.pi), 2 * sweeps.begin[k] + FIRST_LAG
            if sweeps.step[k] != -1:
                for n in range(LAGS):
                    own[n] = phasor(cycles * step[n].real)
            part = out[max(0, at) : at + 2 * SETTLING - FIRST_LAG]
            factors = (wrap if sweeps.step[k] == -1 else own)[max(0, -at) :]
            for n in range(len(part)):
                part[n] *= factors[n]
    return out


@compiled
def fade_depth(terms: Complexes) -> float:
    """How far zero forcing has to change the signal, at the worst frequency: 0 for a flat channel."""
    worst = 0.0
    for f in EQUALISED[1:-1]:
        worst = max(worst, power_of(_over(1 + 0j, _channel(terms, f)) - 1))
    return np.sqrt(worst)

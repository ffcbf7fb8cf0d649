"""Take the carrier, the channel and the receiver out of known symbols. `terms` has the model."""

from typing import NamedTuple

import numpy as np

from rffi_radio.dsp.arrays import Complexes, Samples, compiled
from rffi_radio.dsp.lanes import LANES, conj, give, running_total, spread, take, total
from rffi_radio.dsp.rotation import power_of, rotate
from rffi_radio.protocols.lora.carrier import SymbolGains, carrier_removal
from rffi_radio.protocols.lora.sweeps import Capture, Sampling, Sweeps, frequency_at, sample_at, steady_parts
from rffi_radio.protocols.lora.terms import (
    BLOCKER,
    CLOCK,
    CUBIC,
    CURVATURE,
    DC,
    DROOP,
    GAIN,
    IMAGE,
    LEAK,
    MIRROR,
    RAMP,
    TERMS,
    TILT,
    fit_terms,
)

FADE = 1e-3  # of the power at the carrier: a deeper fade is not lifted all the way


class Cleaned(NamedTuple):
    ratio: Samples  # [time]: received / ideal, without any of the terms; 1 for a flawless radio
    terms: Complexes  # [term], relative to the gain
    covariance: Complexes  # [term, term], for white noise of unit power
    dc: Samples  # [time]: a tone at the receiver's 0 Hz, over the ideal signal
    sums: Samples  # [time]: what a DC blocker has gathered


@compiled
def _running_sum(samples: Samples) -> Samples:
    """Of the samples before each one, less their mean, and scaled to about unit size."""
    gathered, scale = spread(0j), len(samples) ** -0.5
    for n in range(0, len(samples), LANES):
        gathered += take(samples, n)
    out, mean, before = np.empty(len(samples), np.complex64), total(gathered) * np.float32(1 / len(samples)), spread(0j)
    for n in range(0, len(samples), LANES):
        values = take(samples, n) - mean
        give(out, n, (before + running_total(values) - values) * scale)
        before += total(values)
    return out


@compiled
def _remove_added(ratio: Samples, ideal: Samples, dc: Samples, sums: Samples, terms: Samples) -> None:
    leak, image, pace = terms[LEAK], terms[IMAGE], np.float32(2 / len(ratio))
    offset, ramp, blocker, mirror = terms[DC], terms[RAMP], terms[BLOCKER], terms[MIRROR]
    for n in range(len(ratio)):
        t, back = np.float32(n) * pace - np.float32(1), np.conj(ideal[n])
        slow = offset + np.complex64(complex(ramp.real * t, ramp.imag * t)) + blocker * sums[n]
        ratio[n] -= back * (leak + image * back) + dc[n] * (slow + mirror * dc[n])


@compiled
def _remove_gains(ratio: Samples, sweeps: Sweeps, sampling: Sampling, terms: Samples) -> None:
    h0, h1, h2, h3, droop, clock = terms[GAIN], terms[TILT], terms[CURVATURE], terms[CUBIC], terms[DROOP], terms[CLOCK]
    floor, pace = np.float32(FADE * power_of(h0)), np.float32(2 / sampling.length)
    for k in range(len(sweeps.symbol)):
        low = sample_at(sweeps.begin[k], sampling)
        part = ratio[low : sample_at(sweeps.begin[k + 1], sampling)]
        start = np.float32(frequency_at(sweeps, k, sampling.first + low / sampling.per_chip))
        rise, then = np.float32(sweeps.direction[k] / sweeps.size / sampling.per_chip), np.float32(low * pace - 1)
        for n in range(len(part)):
            f, t = start + rise * np.float32(n), then + pace * np.float32(n)
            real = h0.real + t * droop.real + f * (h1.real + t * clock.real + f * (h2.real + f * h3.real))
            imaginary = h0.imag + t * droop.imag + f * (h1.imag + t * clock.imag + f * (h2.imag + f * h3.imag))
            scale = np.float32(1) / max(real * real + imaginary * imaginary, floor)
            part[n] *= np.complex64(complex(real * scale, -imaginary * scale))


@compiled
def clean(received: Samples, ideal: Samples, sweeps: Sweeps, symbols: SymbolGains, capture: Capture) -> Cleaned:
    """The terms are fitted where the synthesiser is steady."""
    sampling, ratio = capture.sampling, rotate(received, -capture.dc_frequency)
    sums, dc = _running_sum(ratio), carrier_removal(symbols, sampling.length, capture.dc_frequency)
    for n in range(0, len(ratio), LANES):
        tone = take(dc, n) * conj(take(ideal, n))
        give(dc, n, tone)
        give(ratio, n, take(ratio, n) * tone)
    terms, covariance, _ = fit_terms(ratio, ideal, dc, sums, sweeps, capture, steady_parts(sweeps))
    single = terms.astype(np.complex64)
    _remove_added(ratio, ideal, dc, sums, single)
    _remove_gains(ratio, sweeps, sampling, single)
    inverse = np.conj(terms[GAIN]) * (1 / power_of(terms[GAIN]))
    for i in range(TERMS):
        terms[i] *= inverse
    return Cleaned(ratio, terms, covariance, dc, sums)


@compiled
def refit(
    cleaned: Cleaned, ideal: Samples, flaws: Samples, sweeps: Sweeps, capture: Capture
) -> tuple[Complexes, Complexes, float]:
    """Fit what is left of the terms on all of the up-chirps, once the `flaws` about each step are known.

    At SF7 that is nearly twice as many samples. Returns as `fit_terms` does, and overwrites `flaws` and `cleaned.dc`.
    """
    left, ratio, dc = np.empty(len(flaws), np.complex64), cleaned.ratio, cleaned.dc
    for n in range(0, len(flaws), LANES):
        flaw = take(flaws, n)
        give(left, n, (take(ratio, n) - flaw) * conj(flaw))
        give(dc, n, take(dc, n) * conj(flaw))
        give(flaws, n, flaw * take(ideal, n))
    parts = np.empty((len(sweeps.step), 2))
    for k in range(len(parts)):
        last = k + 1 == len(parts) or sweeps.direction[k + 1] < 0
        parts[k, 0] = sweeps.begin[k] + (sweeps.settling[k] if sweeps.step[k] == 0 else 0)
        parts[k, 1] = sweeps.begin[k + 1] - (sweeps.settling[k + 1] // 3 if last else 0)
    return fit_terms(left, flaws, dc, cleaned.sums, sweeps, capture, parts)

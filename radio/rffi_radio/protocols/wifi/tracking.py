"""Follow a decoded frame: its channel, each symbol's gain and phase, and the sample clock.

    heard[s, k] = gain[s] exp(j 2 pi clock t[s] k / 64) channel[k] sent[s, k]

Symbols that were read wrongly, or that something else landed on, stand out from this model and are left out.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rffi_radio.dsp.arrays import Floats, Ints, Samples, compiled
from rffi_radio.dsp.lanes import (
    LANES,
    Lanes,
    across_lanes,
    add_product,
    conj,
    give,
    larger,
    load,
    new_rows,
    power,
    spread,
    store,
    take,
    total,
)
from rffi_radio.dsp.rotation import phasor, phasors, power_of
from rffi_radio.protocols.wifi.coding import Mode, tones
from rffi_radio.protocols.wifi.decoding import Decoded, Symbols, has_56_tones
from rffi_radio.protocols.wifi.preamble import FFT_SIZE

Flags = NDArray[np.bool_]

SUBCARRIERS = np.fft.fftfreq(FFT_SIZE, 1 / FFT_SIZE).astype(np.float32)
_BINS = {ht: np.sort(tones(ht) % FFT_SIZE) for ht in (False, True)}
CLOCK_SPREAD = 40e-6  # the standard allows a sender 25 ppm, and a receiver adds its own
# From this many symbols on, a free channel on each tone costs under a tenth of what they show.
FREE_SYMBOLS = 12
_DELAYS, _RANK = np.linspace(-8, 11, 200), 24  # the paths of a shorter frame's channel, and the functions to span them
# A symbol is an outlier past twice the usual error (7 standard deviations) and -25 dB. An amplifier's peaks stay
# under that, and five wrong bits of 64-QAM, the fewest that a decoding error makes, do not.
_OUTLIER_RATIO, _OUTLIER_FLOOR = 2, 0.003


class InLanes(NamedTuple):
    """Symbols as rows of lanes, [16 symbols, bin], and their clock."""

    heard: Floats
    sent: Floats
    bins: Ints  # those in use
    times: Floats  # [symbol]: in samples from the middle
    clock: float  # cycles of phase for each subcarrier and sample


class Tracked(NamedTuple):
    symbols: Symbols  # those that can be trusted
    channel: Samples  # [bin], with the value at 0 Hz interpolated
    gains: Samples  # [symbol], about 1 in size
    lanes: InLanes
    smoother: Samples  # [bin, bin]: from an estimate on each tone to the channel
    freedom: int  # how many values of `heard` the model leaves free


@cache
def _smoother(ht: bool, free: bool) -> tuple[Samples, int]:
    """Return the projection onto the channels allowed, as `estimate @ projection`, and its rank."""
    used = tones(ht)
    left, strength, basis = np.linalg.svd(np.exp(-2j * np.pi * np.outer(_DELAYS, used) / FFT_SIZE), False)
    analysis = basis[:_RANK].conj().T
    out = np.zeros((FFT_SIZE, FFT_SIZE), np.complex64)
    out[np.ix_(used, used)] = np.eye(len(used)) if free else analysis @ basis[:_RANK]
    out[used, 0] = analysis @ (left.conj().sum(0) / strength)[:_RANK]
    return out, len(used) if free else _RANK


@compiled
def retiming(times: Lanes, clock: float, k: int) -> Lanes:
    """The factor that undoes the clock's drift on a bin."""
    return phasors(times * (-clock * SUBCARRIERS[k])) if clock else spread(1 + 0j)


@compiled
def _follow(
    heard: Samples, sent: Samples, positions: Ints, bins: Ints, smoother: Samples
) -> tuple[Samples, Samples, Floats, tuple[Floats, Floats, Ints, Floats, float]]:
    """Return the channel, the gains, each symbol's error energy and the fields of `InLanes`, by alternating fits."""
    count, rows, ideals = len(heard), across_lanes(heard), across_lanes(sent)
    times, middle = np.empty(count, np.float32), (positions[0] + positions[-1]) / 2
    gains, errors, channel = (
        np.empty(count, np.complex64),
        np.empty(count, np.float32),
        np.empty(FFT_SIZE, np.complex64),
    )
    timed, sums, estimate = new_rows(1, FFT_SIZE), new_rows(2, FFT_SIZE), np.zeros(FFT_SIZE, np.complex64)
    for s in range(count):
        times[s] = positions[s] - middle
    for k in range(FFT_SIZE):
        channel[k] = heard[0, k] * np.conj(sent[0, k])
    clock, rounds = 0.0, 3 if count < 64 else 4  # a long frame's timing drifts by up to a sample
    for done in range(rounds + 1):
        sums[:] = 0
        # The error along each symbol's timing is regressed on time: sums of 1, t, t^2, error and t error.
        weight = moment = square = tilt = trend = 0.0
        for block in range(len(rows)):
            time = take(times, block * LANES)
            match, ramped = spread(0j), spread(0j)
            size, centroid, reach, energy = spread(1e-20), spread(0), spread(0), spread(0)
            for k in bins:
                value, model = load(rows, block, k) * retiming(time, clock, k), load(ideals, block, k) * channel[k]
                store(timed, 0, k, value)
                product, strength, tone = value * conj(model), power(model), SUBCARRIERS[k]
                match, ramped, energy = match + product, ramped + product * tone, energy + power(value)
                size, centroid, reach = size + strength, centroid + strength * tone, reach + strength * (tone * tone)
            gain = match / size
            if done == rounds:
                give(gains, block * LANES, gain)
                give(errors, block * LANES, larger(energy - power(match) / size, 1e-9))
                continue
            for k in bins:
                ideal = load(ideals, block, k) * gain
                store(sums, 0, k, add_product(load(sums, 0, k), load(timed, 0, k), conj(ideal)))
                store(sums, 1, k, load(sums, 1, k).real + power(ideal))
            lever, off = power(gain) * (reach - centroid * centroid / size), (ramped * conj(gain)).imag
            weight, moment, square = (
                weight + total(lever),
                moment + total(lever * time),
                square + total(lever * time * time),
            )
            tilt, trend = tilt + total(off), trend + total(off * time)
        if done == rounds:
            break
        for k in bins:
            estimate[k] = total(load(sums, 0, k)) * (1 / (total(load(sums, 1, k).real) + 1e-20))
        channel = np.dot(estimate, smoother)
        if count > 2 and weight > 0:
            step = (trend - tilt * moment / weight) / (square - moment**2 / weight + 1e-20) / (2 * np.pi)
            limit = 3 * CLOCK_SPREAD / FFT_SIZE
            step = min(limit, max(-limit, clock + step)) - clock
            clock += step
            for k in range(FFT_SIZE):  # the channel was taken at the weighted middle
                channel[k] *= phasor(-step * moment / weight * SUBCARRIERS[k])
    return channel, gains, errors, (rows, ideals, bins, times, clock)


def _read_rightly(channel: Samples, noise: Floats, mode: Mode) -> Flags:
    """Whether each symbol lies so near what was decoded that it must be what was sent. noise: [symbol], on one tone.

    A code of R bits a tone can come no nearer to a signal that it did not make than a capacity of R shows. The
    convolutional code is reliable from about 1 + 1.25 R (3 dB at 6 Mb/s, 20 dB at 54).
    """
    used = tones(mode.ht)
    capacity = np.log2(1 + np.abs(channel[used]) ** 2 / noise[:, None]).mean(axis=1)
    return capacity > 1 + 1.25 * mode.data_bits / (len(used) - 4)


@compiled
def _usual(errors: Floats, gains: Samples, kept: Flags) -> Flags:
    """Narrow `kept` to the symbols whose error is no outlier among them, and that are there at all."""
    relative = np.empty(len(errors), np.float32)
    for s in range(len(errors)):
        relative[s] = errors[s] / (power_of(gains[s]) + 1e-12)
    if kept.any():
        limit = _OUTLIER_RATIO * np.median(relative[kept]) + _OUTLIER_FLOOR * 52
        for s in range(len(errors)):
            kept[s] &= relative[s] < limit and power_of(gains[s]) > 0.1
    return kept


def track(symbols: Symbols, decoded: Decoded) -> Tracked | None:
    """Fit the model to those of `symbols` that can be trusted; None if there are none."""
    ht = has_56_tones(symbols.sent)
    bins = _BINS[ht]
    width = len(bins)
    for attempt in range(4):
        heard, sent, positions, guard, signalling = symbols
        count = len(heard)
        smoother, rank = _smoother(ht, count >= FREE_SYMBOLS)
        channel, gains, errors, lanes = _follow(heard, sent, positions, bins, smoother)
        freedom, kept = count * (width - 1) - rank + 1, np.ones(count, bool)
        if count > signalling:
            if not decoded.checked:
                kept = _read_rightly(channel, errors * (count / freedom) / (np.abs(gains) ** 2 + 1e-12), decoded.mode)
            kept = _usual(errors, gains, kept)
            kept[:signalling] = True
        if kept.all():
            return Tracked(symbols, channel, gains, InLanes(*lanes), smoother, freedom)
        if attempt == 2 and not decoded.checked:  # each fit finds more wrong, so none of the data can be relied on
            kept[signalling:] = False
        if not kept.any():
            return None
        symbols = Symbols(heard[kept], sent[kept], positions[kept], guard, signalling)
    return None

"""Equalise a tracked frame, and set up the least-squares problem for what is left.

Each column is one cause of error, on every tone of every symbol: the transmitter's terms, then five that are not
the transmitter's and are fitted only so that they drop out, and last the error itself.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from rffi_radio.dsp.arrays import Complexes, Floats, Ints, Samples, compiled
from rffi_radio.dsp.fourier import place_of
from rffi_radio.dsp.gram import add_complex_products
from rffi_radio.dsp.lanes import LANES, add_product, conj, load, new_rows, power, spread, store, take, total
from rffi_radio.dsp.rotation import correlate, phasor, power_of
from rffi_radio.protocols.wifi.decoding import Decoded
from rffi_radio.protocols.wifi.equalisation import equaliser_weights
from rffi_radio.protocols.wifi.estimates import RECEIVER_IMAGE
from rffi_radio.protocols.wifi.preamble import FFT_SIZE
from rffi_radio.protocols.wifi.spectra import lead, spectra_in_lanes
from rffi_radio.protocols.wifi.tracking import CLOCK_SPREAD, FREE_SYMBOLS, SUBCARRIERS, InLanes, Tracked, retiming
from rffi_radio.protocols.wifi.volterra import TERM_COUNT, TERMS, write_terms

FADED = 10  # a tone with less than this SNR is equalised by MMSE, and any other by zero forcing

_IMAGE, _DC, _BLOCKER, _DC_DRIFT, _CLOCK, ERROR, COLUMNS = range(TERM_COUNT, TERM_COUNT + 7)
# The receiver's image; its DC, against the signal; the corner of its DC blocker in radians per sample (2 kHz); and
# the drift per sample that such a blocker makes of a capture's mean, which has been taken out of `burst`.
SIZES = np.array([*TERMS.values(), RECEIVER_IMAGE, 1.0, 6e-4, 2e-6, CLOCK_SPREAD])


class Equations(NamedTuple):
    # Rows of [16 symbols and column, place in `bins`], weighted so that noise is white, less what tracking absorbs.
    columns: Floats
    absorbed: Floats  # rows of [16 symbols, column]: how much of each went into the symbol's gain
    normal: Complexes  # [column, column]: their products
    bins: Ints  # those in use, and 0 Hz
    equaliser: Samples  # [bin]


@compiled
def _receiver_dc(
    burst: Samples, positions: Ints, early: int, dc: float, cfo: float, level: float
) -> tuple[Samples, Samples]:
    """Return the spectrum of the receiver's DC, and [3, symbol]: its size, the work of its DC blocker, and its drift.

    A blocker subtracts the running sum of its own output, which both the leak and the guards add to.
    """
    kernel, sizes = np.zeros(FFT_SIZE, np.complex64), np.zeros((3, len(positions)), np.complex64)
    if abs(dc) >= 0.55:  # resampling has filtered it out
        return kernel, sizes
    within, tapered = np.empty(FFT_SIZE, np.complex64), np.empty(FFT_SIZE, np.complex64)
    ripple = np.sin(np.pi * (dc - cfo) * FFT_SIZE)
    for k in range(FFT_SIZE):  # the transform of a steady tone: Dirichlet's kernel
        off = dc - cfo - SUBCARRIERS[k] / FFT_SIZE
        ratio = (-ripple if k % 2 else ripple) / np.sin(np.pi * off) if abs(off - np.rint(off)) > 1e-9 else FFT_SIZE
        kernel[k] = phasor(off * ((FFT_SIZE - 1) / 2 - early)) * (ratio / FFT_SIZE)
    for n in range(FFT_SIZE):
        within[n] = phasor(dc * n)
        tapered[n] = within[n] * np.float32(FFT_SIZE - 0.5 - n)
    gathered, at = 0j, positions[0] - early
    for s in range(len(positions)):
        first = positions[s] - early
        while at < first:
            count = min(FFT_SIZE, first - at)
            gathered += complex(correlate(burst[at : at + count], within) * phasor(-dc * at))
            at += count
        inside = correlate(burst[first : first + FFT_SIZE], tapered)  # the sum's mean over the transform
        phase = phasor((dc - cfo) * positions[s])
        sizes[0, s] = phase * np.float32(np.sqrt(52))
        sizes[1, s] = phase * (FFT_SIZE * gathered + inside * phasor(-dc * first)) * level
        sizes[2, s] = sizes[0, s] * np.float32(positions[s] - positions[0])
    return kernel, sizes


@compiled
def _project(
    columns: Floats, sent: Floats, bins: Ints, weight: Floats, factor: Samples, smoother: Samples
) -> tuple[Floats, Complexes]:
    """Remove from each column what a change of the channel or of a symbol's gain explains.

    Return the latter, and the columns' products. smoother: empty if the channel is free on each tone.
    """
    changes = np.zeros((COLUMNS, FFT_SIZE), np.complex64)
    for at, k in enumerate(bins):
        energy = spread(0)
        for block in range(len(sent)):
            energy += power(load(sent, block, k))
        scale = np.conj(factor[k]) * (np.float32(1) / (total(energy) + np.float32(1e-20)))
        for i in range(COLUMNS):
            change = spread(0j)
            for block in range(len(sent)):
                change = add_product(change, load(columns, block * COLUMNS + i, at), conj(load(sent, block, k)))
            changes[i, k] = total(change) * scale
    if len(smoother):
        changes = np.dot(changes, smoother)
    for i in range(COLUMNS):
        for k in range(FFT_SIZE):
            changes[i, k] *= -factor[k]
    absorbed, model, sums = new_rows(len(sent), COLUMNS), new_rows(1, len(bins)), new_rows(COLUMNS, COLUMNS + 2)
    sums[:] = 0
    for block in range(len(sent)):
        size = spread(1e-20)
        for at, k in enumerate(bins):
            store(model, 0, at, load(sent, block, k) * weight[k])
            size += power(load(model, 0, at))
        for i in range(COLUMNS):
            row, gain = block * COLUMNS + i, spread(0j)
            for at, k in enumerate(bins):
                left = add_product(load(columns, row, at), load(sent, block, k), changes[i, np.uint64(k)])
                store(columns, row, at, left)
                gain += left * conj(load(model, 0, at))
            gain /= size
            store(absorbed, block, i, gain)
            for at in range(len(bins)):
                store(columns, row, at, add_product(load(columns, row, at), load(model, 0, at), 0 - gain))
        add_complex_products(columns, block * COLUMNS, COLUMNS, sums)
    normal = np.empty((COLUMNS, COLUMNS), np.complex128)
    for i in range(COLUMNS):
        for j in range(i, COLUMNS):
            normal[i, j] = total(load(sums, i, j))
            normal[j, i] = np.conj(normal[i, j])
    return absorbed, normal


@compiled
def _set_up(
    burst: Samples,
    tuning: tuple[int, float, float, float],
    positions: Ints,
    tracked: InLanes,
    gains: Samples,
    channel: Samples,
    equaliser: Samples,
    smoother: Samples,
) -> tuple[Floats, Floats, Complexes, Ints]:
    """An equalised tone is weighted by the inverse of its noise, so that a faded one counts for little."""
    (early, cfo, dc, level), (heard, sent, used, times, clock) = tuning, tracked
    bins, weight, factor = (
        np.zeros(len(used) + 1, np.int64),
        np.zeros(FFT_SIZE, np.float32),
        np.zeros(FFT_SIZE, np.complex64),
    )
    for at, k in enumerate(used):
        bins[at + 1] = k
    for k in bins:
        if equaliser[k] != 0:
            factor[k] = equaliser[k] * (1 / np.sqrt(power_of(equaliser[k])))
            weight[k] = (factor[k] * channel[k]).real
    columns = new_rows(len(sent) * COLUMNS, len(bins))
    write_terms(sent, len(gains), bins, weight, columns)
    kernel, sizes = _receiver_dc(burst, positions, early, dc, cfo, level)
    # The receiver's image is the burst mirrored about its DC. So it turns at twice the carrier offset, and comes
    # through the mirrored channel; the sender's does neither.
    mirrored = spectra_in_lanes(np.conj(burst[: positions[-1] + FFT_SIZE]), positions, early, cfo - 2 * dc, level)
    for block in range(len(sent)):
        first, symbol = block * COLUMNS, block * LANES
        time, gain = take(times, symbol), take(gains, symbol)
        back, drift = conj(gain) / (power(gain) + 1e-12), time * (2j * np.pi / FFT_SIZE)
        steady, blocked, drifting = take(sizes[0], symbol), take(sizes[1], symbol), take(sizes[2], symbol)
        for at in range(len(bins)):
            k = int(bins[at])
            undo, ideal = retiming(time, clock, k) * back * factor[k], load(sent, block, k) * weight[k]
            lands, tone = abs(2 * dc - SUBCARRIERS[k] / FFT_SIZE) <= 0.5, undo * kernel[k]
            store(columns, first + _IMAGE, at, load(mirrored, block, place_of(k, FFT_SIZE)) * undo * np.float32(lands))
            store(columns, first + _DC, at, tone * steady)
            store(columns, first + _BLOCKER, at, tone * blocked)
            store(columns, first + _DC_DRIFT, at, tone * drifting)
            store(columns, first + _CLOCK, at, ideal * drift * SUBCARRIERS[k])
            store(columns, first + ERROR, at, load(heard, block, k) * undo - ideal)
    absorbed, normal = _project(columns, sent, bins, weight, factor, smoother)
    return columns, absorbed, normal, bins


def equations(burst: Samples, cfo: float, dc: float, decoded: Decoded, tracked: Tracked) -> Equations:
    """burst: as it was decoded. cfo, and dc (where the receiver's DC lies): cycles per sample."""
    symbols, channel, gains, lanes, smoother, _ = tracked
    noise, tuning = np.float32(decoded.noise), (lead(symbols.guard), cfo, float(dc), decoded.level)
    equaliser = equaliser_weights(channel, noise * (np.abs(channel) < sqrt(FADED * noise)))
    smoother = smoother[:0] if len(gains) >= FREE_SYMBOLS else smoother
    made = _set_up(burst, tuning, symbols.positions, lanes, gains, channel, equaliser, smoother)
    return Equations(*made, equaliser)

"""The frame's part of a fingerprint: a Volterra fit to every symbol after the preamble that was read rightly.

The values are `volterra.TERMS`, then the droop. The residual is what the equaliser and the fit leave on each of 56
tones, in two rows: its correlation with the mirror tone; then its size, as the real part, with the size of its
steady part (a spur) as the imaginary. The conditions are the SNR, four numbers on the channel, how far the leak is
from the receiver's DC, the length, and the data's bits per tone, by which senders set their power.

Everything is a sum over symbols of what is left once the data is taken out, so none of it holds the payload.
"""

from cmath import isfinite

import numpy as np

from rffi_radio.dsp.arrays import Complexes, Floats, Ints, Samples, compiled
from rffi_radio.dsp.lanes import LANES, add_product, conj, give, load, new_rows, power, spread, store, take, total
from rffi_radio.dsp.resampling import cut
from rffi_radio.dsp.rotation import correlate, power_of
from rffi_radio.protocols.fits import Fit, FrameFit
from rffi_radio.protocols.wifi.decoding import Decoded, decode
from rffi_radio.protocols.wifi.droop import DROOP_COUNT, fit_droop
from rffi_radio.protocols.wifi.duplicates import lacks_leak
from rffi_radio.protocols.wifi.equations import COLUMNS, ERROR, SIZES, Equations, equations
from rffi_radio.protocols.wifi.estimates import (
    CHANNEL_CONDITIONS,
    capped,
    describe_channel,
    regress,
    separation,
    unshrunk,
)
from rffi_radio.protocols.wifi.frame_damage import frame_damage
from rffi_radio.protocols.wifi.frames import LONGEST
from rffi_radio.protocols.wifi.preamble import FFT_SIZE
from rffi_radio.protocols.wifi.tracking import SUBCARRIERS, Tracked, track
from rffi_radio.protocols.wifi.volterra import TERM_COUNT
from rffi_radio.protocols.wifi.wide import EDGE, carrier_at_edge

_EDGE_TONE = 28
VALUES, POSITIONS, CONDITIONS = TERM_COUNT + DROOP_COUNT, 4 * _EDGE_TONE, CHANNEL_CONDITIONS + 4

_PRIOR_FREEDOM = 16  # the weight of the preamble's noise beside the frame's own, which one symbol shows poorly
_LEAST_NOISE = 1e-6  # single precision shows no less


@compiled
def _solve(normal: Complexes, freedom: int, guess: float) -> tuple[Complexes, Floats, float]:
    """Return the coefficients' posterior means and variances, and the noise on one tone."""
    guess = max(guess, _LEAST_NOISE)
    means, variances = regress(normal, SIZES, guess)
    left, free = normal[ERROR, ERROR].real, float(freedom)
    for i in range(ERROR):
        left -= (np.conj(means[i]) * normal[i, ERROR]).real + guess * power_of(means[i]) / SIZES[i] ** 2
        free -= 1 - variances[i] / SIZES[i] ** 2
    noise = max(_LEAST_NOISE, (max(left, 0.0) + _PRIOR_FREEDOM * guess) / (free + _PRIOR_FREEDOM))
    means, variances = regress(normal, SIZES, noise)
    return means, variances, noise


@compiled
def _leftovers(
    system: Equations,
    means: Complexes,
    noise: float,
    sent: Floats,
    gains: Samples,
) -> tuple[Samples, Samples, Floats]:
    """Take the terms out of the error. Return the residual, the gains less what the terms put in, and the excess.

    That is how many times each term's variance exceeds that from white noise, judged by its symbols' scatter. A real
    transmitter's own noise rises with the signal's peaks, which is where the nonlinear terms are measured; and a
    receiver is noisier near 0 Hz, where the leak is.
    """
    (columns, absorbed, normal, bins, equaliser), count = system, len(gains)
    error, sums = new_rows(1, len(bins)), new_rows(3, len(bins))  # sums: with the mirror tone, alone, and of power
    cleared, excess, less = np.empty(count, np.complex64), np.zeros(TERM_COUNT), np.empty(ERROR, np.complex64)
    sums[:] = 0
    for i in range(ERROR):
        less[i] = -means[i]
    for block in range(len(sent)):
        first, change = block * COLUMNS, load(absorbed, block, ERROR) + 1
        for i in range(ERROR):
            change = add_product(change, load(absorbed, block, i), less[i])
        give(cleared, block * LANES, take(gains, block * LANES) * change)
        for at, k in enumerate(bins):
            left = load(columns, first + ERROR, at)
            for i in range(ERROR):
                left += load(columns, first + i, at) * less[i]
            store(error, 0, at, left)
            store(sums, 0, at, add_product(load(sums, 0, at), left, load(sent, block, -k % FFT_SIZE)))
            store(sums, 1, at, load(sums, 1, at) + left)
            store(sums, 2, at, load(sums, 2, at) + power(left))
        for i in range(TERM_COUNT):
            along = spread(0j)
            for at in range(len(bins)):
                along += load(error, 0, at) * conj(load(columns, first + i, at))
            excess[i] += total(power(along))
    for i in range(TERM_COUNT):
        ratio = excess[i] / (noise * normal[i, i].real + 1e-30)
        # One standard deviation is allowed for chance, so that white noise keeps its own error.
        excess[i] = max(1.0, ratio * count / max(1, count - 1) - count**-0.5)
    residual = np.zeros(POSITIONS, np.complex64)
    for at in range(1, len(bins)):
        tone, scale = int(SUBCARRIERS[bins[at]]), np.sqrt(power_of(equaliser[bins[at]])) / count  # undoes the weighting
        place, size = tone + _EDGE_TONE - (tone > 0), np.sqrt(total(load(sums, 2, at).real) * count)
        residual[place] = total(load(sums, 0, at)) * scale
        residual[2 * _EDGE_TONE + place] = complex(size, np.sqrt(power_of(total(load(sums, 1, at))))) * scale
    return residual, cleared, excess


@compiled
def _describe(
    estimates: tuple[Complexes, Floats, float],
    excess: Floats,
    channel: Samples,
    gains: Samples,
    positions: Ints,
    legacy: int,
    apart: float,
    bits_per_tone: int,
) -> tuple[Samples, Floats, Floats, bool]:
    """Return the values, their errors, the conditions, and whether all are finite. legacy: as for `fit_droop`."""
    (means, variances, noise), signal = estimates, float(correlate(channel[1:], channel[1:]).real)
    values, errors = np.empty(VALUES, np.complex64), np.empty(VALUES, np.float32)
    for i in range(TERM_COUNT):
        value, error = unshrunk(means[i], variances[i], SIZES[i])
        values[i], errors[i] = capped(value, error * np.sqrt(excess[i]), SIZES[i])
    fit_droop(gains, positions, legacy, noise / signal, values[TERM_COUNT:], errors[TERM_COUNT:])
    conditions = np.empty(CONDITIONS, np.float32)
    conditions[0] = np.log10(signal / FFT_SIZE / noise) / 2
    describe_channel(channel, SUBCARRIERS, channel[0], conditions[1:])
    conditions[-3] = separation(apart, float(positions[-1] - positions[0]))
    conditions[-2], conditions[-1] = np.log10(len(gains)), bits_per_tone / 4
    return values, errors, conditions, np.isfinite(values.sum() + errors.sum() + conditions.sum())


def _fit(parts: list[Tracked], systems: list[Equations], decoded: Decoded, apart: float) -> Fit | None:
    """apart: from the leak to the receiver's DC, in cycles per sample."""
    counts = [len(part.gains) for part in parts]
    normal = sum((system.normal for system in systems[1:]), systems[0].normal)
    estimates = means, _, noise = _solve(normal, sum(part.freedom for part in parts) + sum(counts), decoded.noise)
    left = [
        _leftovers(system, means, noise, part.lanes.sent, part.gains)
        for part, system in zip(parts, systems, strict=True)
    ]
    main = counts.index(max(counts))
    (residual, gains, excess), positions = left[main], parts[main].symbols.positions
    if len(parts) > 1:
        gains = np.concatenate([gains for _, gains, _ in left])
        positions = np.concatenate([part.symbols.positions for part in parts])
    values, errors, conditions, finite = _describe(
        estimates, excess, parts[main].channel, gains, positions, counts[0], apart, decoded.mode.bits_per_tone
    )
    return Fit(values, errors, residual, conditions) if finite and isfinite(residual.sum()) else None


def fit_frame(baseband: Samples, start: int, cfo: float, dc_frequency: float) -> FrameFit:
    """Decode and fit the burst at `start`. `stop` counts samples of `baseband`.

    cfo, and dc_frequency (where the receiver's DC lies in `baseband`): cycles per sample.
    """
    burst = (
        baseband[start : start + LONGEST] if start >= 0 else cut(baseband, start, min(len(baseband) - start, LONGEST))
    )
    decoded = decode(burst, cfo)
    found = FrameFit(None, decoded.address, start + decoded.stop, decoded.unsupported)
    if found.unsupported:
        return found
    parts = [part for symbols in decoded.parts if (part := track(symbols, decoded))]
    if not parts:
        return found
    last = parts[-1]
    if decoded.maybe_duplicate and carrier_at_edge(
        last.symbols.heard[:, EDGE].copy(), last.gains, last.symbols.positions, cfo
    ):
        return found._replace(unsupported=True)
    found = found._replace(damaged=frame_damage(parts, decoded.noise))
    fit = _fit(
        parts, [equations(burst, cfo, dc_frequency, decoded, part) for part in parts], decoded, dc_frequency - cfo
    )
    return found._replace(fit=fit, maybe_wide=bool(fit and decoded.maybe_duplicate and lacks_leak(fit)))

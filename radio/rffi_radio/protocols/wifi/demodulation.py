"""From OFDM symbols to bits: follow the channel, weigh each coded bit, and undo the convolutional code."""

from functools import cache

import numpy as np

from rffi_radio.dsp.arrays import Floats, Ints, Samples, compiled
from rffi_radio.dsp.lanes import (
    LANES,
    Lanes,
    complex_of,
    conj,
    give,
    greater,
    interleaved,
    larger,
    load,
    new_rows,
    power,
    rounded,
    spread,
    store,
    take,
    total,
)
from rffi_radio.dsp.rotation import cycles_of, phasor, phasors
from rffi_radio.protocols.wifi.coding import GENERATORS, TAIL_BITS, Mode, level_step, places, tones
from rffi_radio.protocols.wifi.preamble import FFT_SIZE

STATES = 64
SLOPE_GAIN = 0.4  # of the loop that follows the sender's sample clock
CHANNEL_GAIN = np.float32(0.08)  # of the one that follows each tone

# A state is the last six inputs, newest lowest. [output, state under 32]: +1 where a 0 input then gives a 1.
_SIGNS = np.array(
    [
        [2 * (int(f"{generator:07b}"[::-1], 2) & state << 1).bit_count() % 4 - 1 for state in range(STATES // 2)]
        for generator in GENERATORS
    ],
    np.float32,
)
_START = np.where(np.arange(STATES), -1e30, 0).astype(np.float32)


@compiled
def _nearest(value: Lanes, top: float) -> Lanes:
    """The nearest odd number from -top to top."""
    return larger(-top, 0 - larger(-top, -1 - 2 * rounded(0.5 * value - 0.5)))


@compiled
def _soft_bits(
    spectra: Samples, channel: Samples, axis: complex, bins: Ints, pilots: Floats, step: float, order: Ints, width: int
) -> Floats:
    """Return each output of the code, positive for a 1 and zero where punctured.

    bins: the subcarriers in use, of which the last four are pilots.
    """
    count, data = len(bins), len(bins) - 4
    per_tone = len(order) // data
    per_axis, axes = max(1, per_tone // 2), min(2, per_tone)
    top, out = 2.0**per_axis - 1, np.zeros((len(spectra), width), np.float32)
    # Each is by tone, and padded with zeros to whole lanes.
    response, heard = np.zeros(FFT_SIZE, np.complex64), np.zeros(FFT_SIZE, np.complex64)
    used, units, known = np.zeros(FFT_SIZE, np.float32), np.zeros(FFT_SIZE, np.float32), np.zeros(FFT_SIZE, np.float32)
    kept, soft = new_rows(2, FFT_SIZE // LANES), np.empty((2 * per_axis, FFT_SIZE), np.float32)
    for k in range(count):
        response[k], used[k], units[k] = channel[bins[k]] * (axis if k < data else 1), bins[k], step * (k < data)
    phase = slope = 0.0
    for s in range(len(spectra)):
        agreement = np.complex64(0)
        for k in range(count):
            heard[k] = spectra[s, np.uint64(bins[k] & FFT_SIZE - 1)]
        for k in range(data, count):
            known[k] = pilots[s % len(pilots), k - data]
            agreement += heard[k] * np.conj(response[k] * phasor(phase + slope * used[k])) * known[k]
        phase += cycles_of(agreement)
        # The pilots give the phase roughly; the nearest points on every tone then give it and its slope finely.
        error, tilt, weight, lever = spread(0), spread(0), spread(0), spread(0)
        for at in range(FFT_SIZE // LANES):
            tone, own, unit = take(used, at * LANES), take(response, at * LANES), take(units, at * LANES)
            value = take(heard, at * LANES) * phasors(tone * -slope - (phase - np.rint(phase)))
            gain, matched = power(own) + 1e-20, value * conj(own)
            levels = matched / (gain * step)
            ideal = complex_of(_nearest(levels.real, top), _nearest(levels.imag, top) * (axes - 1)) * unit
            ideal += take(known, at * LANES)
            off, energy = (matched * conj(ideal)).imag, gain * power(ideal)
            error, weight, tilt, lever = error + off, weight + energy, tilt + off * tone, lever + energy * tone * tone
            store(kept, 0, at, value)
            store(kept, 1, at, ideal)
        radians = total(error) / total(weight)
        phase += float(radians) / (2 * np.pi)
        slope += SLOPE_GAIN * float(total(tilt) / total(lever)) / (2 * np.pi)
        for at in range(FFT_SIZE // LANES):
            value, ideal, own = load(kept, 0, at) * complex(1, -radians), load(kept, 1, at), take(response, at * LANES)
            give(response, at * LANES, own + (value - own * ideal) * conj(ideal) * CHANNEL_GAIN)
            matched, edge = value * conj(own), (power(own) + 1e-20) * ((top + 1) * step)
            for bit in range(per_axis):  # each further bit of a Gray code folds the axis
                give(soft, bit * FFT_SIZE + at * LANES, matched.real)
                give(soft, (per_axis + bit) * FFT_SIZE + at * LANES, matched.imag)
                edge *= 0.5
                sizes = larger(matched.real, 0 - matched.real), larger(matched.imag, 0 - matched.imag)
                matched = complex_of(edge - sizes[0], edge - sizes[1])
        for bit in range(per_tone):
            for k in range(data):
                out[s, np.uint64(order[np.uint64(k * per_tone + bit)])] = soft[bit, k]
    return out.ravel()


@compiled
def _survivors(low: Lanes, high: Lanes, branch: Lanes) -> tuple[tuple[Lanes, Lanes], np.uint64]:
    """One step for 16 states under 32, and the 16 that lie 32 above them. Both lead to the same 32 states.

    Return the scores of those, and for each a bit that says it came from a high one: the odd states' are 32 bits up.
    """
    after_0, after_1 = larger(low + branch, high - branch), larger(low - branch, high + branch)
    from_high = greater(high - branch, low + branch) | greater(high + branch, low - branch) << np.uint64(STATES // 2)
    return interleaved(after_0, after_1), from_high


@compiled
def _viterbi(soft: Floats, count: int) -> Ints:
    """Return the likeliest `count` inputs that start and end in the zero state. Outputs past `soft` are unknown."""
    from_high, one = np.empty(count, np.uint64), np.uint64(1)
    a, b, c, d = take(_START, 0), take(_START, LANES), take(_START, 2 * LANES), take(_START, 3 * LANES)
    for n in range(count):
        first, second = (soft[2 * n], soft[2 * n + 1]) if 2 * n < len(soft) else (np.float32(0), np.float32(0))
        if n % LANES == LANES - 1:  # only differences matter, and sums would outgrow single precision
            level = total(a) / np.float32(LANES)
            a, b, c, d = a - level, b - level, c - level, d - level
        early, early_bits = _survivors(a, c, take(_SIGNS[0], 0) * first + take(_SIGNS[1], 0) * second)
        late, late_bits = _survivors(b, d, take(_SIGNS[0], LANES) * first + take(_SIGNS[1], LANES) * second)
        (a, b), (c, d), from_high[n] = early, late, early_bits | late_bits << np.uint64(LANES)
    bits, state = np.empty(count, np.uint8), np.uint64(0)
    for n in range(count - 1, -1, -1):
        bits[n] = state & one
        state = state >> one | (from_high[n] >> (state >> one | (state & one) << np.uint64(5)) & one) << np.uint64(5)
    return bits


@cache
def _tables(mode: Mode) -> tuple[Ints, float, Ints, int]:
    return tones(mode.ht), level_step(mode.bits_per_tone), places(mode), 2 * mode.data_bits


def read_bits(spectra: Samples, channel: Samples, mode: Mode, pilots: Floats, count: int, axis: complex = 1) -> Ints:
    """Return a field's first `count` bits, the last six being its tail, or as many as a field cut short holds.

    spectra: [symbol, bin]. channel: [bin]. axis: j where the data is rotated by 90°.
    """
    bins, step, order, width = _tables(mode)
    soft = _soft_bits(spectra, channel, complex(axis), bins, pilots, step, order, width)
    if len(soft) < 2 * count:  # a tail of unknown bits lets the code end in any state
        return _viterbi(soft, len(soft) // 2 + TAIL_BITS)[:-TAIL_BITS]
    return _viterbi(soft, count)

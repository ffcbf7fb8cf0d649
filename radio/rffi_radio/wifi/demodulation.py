"""From OFDM symbols to bits: follow the channel, weigh each coded bit, and undo the convolutional code."""

import numpy as np

from rffi_radio.arrays import Floats, Ints, Samples, compiled
from rffi_radio.rotation import cycles_of, power_of, turn
from rffi_radio.wifi.coding import GENERATORS, Mode, level_step, places, tones
from rffi_radio.wifi.preamble import FFT_SIZE

STATES = 64
SLOPE_GAIN = 0.4  # of the loop that follows the sender's sample clock
CHANNEL_GAIN = 0.08  # of the one that follows each tone

# A state is the last six inputs, newest lowest. [output, state under 32]: +1 where a 0 input then gives a 1.
_SIGNS = np.array(
    [
        [2 * (int(f"{generator:07b}"[::-1], 2) & state << 1).bit_count() % 4 - 1 for state in range(STATES // 2)]
        for generator in GENERATORS
    ],
    np.float32,
)


@compiled
def _soft_bits(
    spectra: Samples, channel: Samples, used: Ints, pilots: Floats, axis: complex, step: float, order: Ints, width: int
) -> Floats:
    """Return [symbol, code output], positive for a 1 and zero where punctured.

    spectra: [symbol, bin]. channel: [used tone]. axis: 1, or j where the data is turned a quarter.
    """
    data = len(used) - 4
    per_tone = len(order) // data
    per_axis = max(1, per_tone // 2)
    top = 2.0**per_axis - 1
    out = np.zeros((len(spectra), width), np.float32)
    response, heard = np.empty(len(used), np.complex64), np.empty(len(used), np.complex64)
    ideal = np.empty(len(used), np.complex64)
    for k in range(len(used)):
        response[k] = channel[k] * (axis if k < data else 1)
    phase = slope = 0.0
    for s in range(len(spectra)):
        agreement = 0j
        for k in range(data, len(used)):
            ideal[k] = pilots[s % len(pilots), k - data]
            agreement += spectra[s, used[k]] * turn(-phase - slope * used[k]) * np.conj(response[k] * ideal[k])
        phase += cycles_of(agreement)
        # The pilots give the phase roughly; the nearest points on every tone then give it and its slope finely.
        error = tilt = 0.0
        weight = spread = 1e-20
        for k in range(len(used)):
            heard[k] = spectra[s, used[k]] * turn(-phase - slope * used[k])
            gain, matched = power_of(response[k]) + 1e-20, heard[k] * np.conj(response[k])
            if k < data:
                i = min(top, max(-top, 2 * np.floor(matched.real / (2 * step * gain)) + 1))
                q = min(top, max(-top, 2 * np.floor(matched.imag / (2 * step * gain)) + 1)) if per_tone > 1 else 0.0
                ideal[k] = complex(i * step, q * step)
            off, energy = (matched * np.conj(ideal[k])).imag / (2 * np.pi), gain * power_of(ideal[k])
            error, weight = error + off, weight + energy
            tilt, spread = tilt + off * used[k], spread + energy * used[k] * used[k]
        phase += error / weight
        slope += SLOPE_GAIN * tilt / spread
        correction = turn(-error / weight)
        for k in range(len(used)):
            value = heard[k] * correction
            if k < data:
                matched, unit = value * np.conj(response[k]), step * power_of(response[k])
                for half in range(per_tone // per_axis):
                    soft, edge = np.float64(matched.imag if half else matched.real), (top + 1) * unit
                    for bit in range(per_axis):  # each further bit of a Gray code folds the axis
                        out[s, order[k * per_tone + half * per_axis + bit]] = soft
                        edge /= 2
                        soft = edge - abs(soft)
            response[k] += CHANNEL_GAIN * (value - response[k] * ideal[k]) * np.conj(ideal[k])
    return out


@compiled
def _viterbi(soft: Floats, count: int) -> Ints:
    """Return the likeliest `count` inputs that start and end in the zero state."""
    half = STATES // 2
    scores, after = np.empty(STATES, np.float32), np.empty(STATES, np.float32)
    for state in range(STATES):
        scores[state] = -1e30 if state else 0
    from_high = np.empty((count, 2, half), np.uint8)
    for n in range(count):
        first, second, level = soft[2 * n], soft[2 * n + 1], scores[0]
        for state in range(half):
            branch = first * _SIGNS[0, state] + second * _SIGNS[1, state]
            low, high = scores[state] - level, scores[state + half] - level
            from_high[n, 0, state], from_high[n, 1, state] = high - branch > low + branch, high + branch > low - branch
            after[state], after[state + half] = max(low + branch, high - branch), max(low - branch, high + branch)
        for state in range(half):
            scores[2 * state], scores[2 * state + 1] = after[state], after[state + half]
    bits, state = np.empty(count, np.uint8), 0
    for n in range(count - 1, -1, -1):
        bits[n] = state & 1
        state = (state >> 1) + half * from_high[n, state & 1, state >> 1]
    return bits


def read_bits(spectra: Samples, channel: Samples, mode: Mode, pilots: Floats, count: int, axis: complex = 1) -> Ints:
    """Return a field's first `count` bits, the last six being its tail. spectra: [symbol, bin]. channel: [bin]."""
    assert spectra.shape[1] == FFT_SIZE and count <= len(spectra) * mode.data_bits  # the kernels check no bounds
    used, step = tones(mode.ht), level_step(mode.bits_per_tone)
    soft = _soft_bits(spectra, channel[used], used, pilots, complex(axis), step, places(mode), 2 * mode.data_bits)
    return _viterbi(soft.ravel(), count)

"""From bits to the tones that carried them: the ideal waveform that a decoded frame is compared with."""

from functools import cache

import numpy as np

from rffi_radio.dsp.arrays import Floats, Ints, Samples, compiled
from rffi_radio.protocols.wifi.coding import GENERATORS, Mode, level_step, places, tones
from rffi_radio.protocols.wifi.preamble import FFT_SIZE

# [last seven inputs, newest highest, output]
_OUTPUTS = np.array([[(code & inputs).bit_count() % 2 for code in GENERATORS] for inputs in range(128)], np.uint8)


@cache
def constellation(bits_per_tone: int) -> Samples:
    """The point for each group of bits, read with the first highest. Each axis is Gray coded."""
    per_axis = max(1, bits_per_tone // 2)
    rank = np.arange(2**per_axis)
    levels = (2 * np.argsort(rank ^ rank >> 1) - rank[-1]) * level_step(bits_per_tone)
    return (levels if bits_per_tone == 1 else levels[:, None] + 1j * levels).astype(np.complex64).ravel()


@compiled
def _modulate(bits: Ints, per_symbol: int, order: Ints, used: Ints, points: Samples, pilots: Floats) -> Samples:
    data = len(used) - 4
    per_tone = len(order) // data
    out = np.zeros((len(bits) // per_symbol, FFT_SIZE), np.complex64)
    coded, inputs = np.empty(2 * per_symbol, np.uint8), 0
    for s in range(len(out)):
        for n in range(per_symbol):
            inputs = inputs >> 1 | bits[s * per_symbol + n] << 6
            coded[2 * n], coded[2 * n + 1] = _OUTPUTS[inputs, 0], _OUTPUTS[inputs, 1]
        for k in range(data):
            group = 0
            for bit in range(per_tone):
                group = 2 * group + coded[order[k * per_tone + bit]]
            out[s, used[k]] = points[group]
        for k in range(4):
            out[s, used[data + k]] = pilots[s % len(pilots), k]
    return out


@cache
def _tables(mode: Mode, axis: complex) -> tuple[int, Ints, Ints, Samples]:
    return mode.data_bits, places(mode), tones(mode.ht), constellation(mode.bits_per_tone) * np.complex64(axis)


def modulate(bits: Ints, mode: Mode, pilots: Floats, axis: complex = 1) -> Samples:
    """Return [symbol, bin] for the whole symbols in `bits`, each tone at a mean power of 1.

    axis: j to rotate the data by 90°.
    """
    return _modulate(bits, *_tables(mode, axis), pilots)

"""The spectra of a burst's OFDM symbols, 16 symbols at a time."""

import numpy as np

from rffi_radio.dsp.arrays import Floats, Ints, Samples, compiled
from rffi_radio.dsp.fourier import place_of, transform_lanes, twiddles
from rffi_radio.dsp.lanes import LANES, load, new_rows, store, take
from rffi_radio.dsp.rotation import phasor
from rffi_radio.protocols.wifi.preamble import FFT_SIZE

_ROOTS = twiddles(FFT_SIZE)


def lead(guard: int) -> int:
    """The samples by which a transform starts inside its guard: echoes need more room than early paths do."""
    return 3 * guard // 8


@compiled
def spectra_in_lanes(burst: Samples, positions: Ints, early: int, frequency: float, level: float) -> Floats:
    """Return rows of [`place_of` each bin], moved down by `frequency` (cycles per sample) and multiplied by `level`.

    Each is cut `early` samples inside its guard, and those go at its end, where the same samples were sent again.
    Every one must lie within `burst`.
    """
    rows = new_rows(-(-len(positions) // LANES), FFT_SIZE)
    within, phases = np.empty(FFT_SIZE, np.complex64), np.empty(len(positions), np.complex64)
    for n in range(FFT_SIZE):
        within[n] = phasor(-frequency * (n - FFT_SIZE * (n >= FFT_SIZE - early))) * np.float32(level)
    rows[-1] = 0
    for s in range(len(positions)):
        row, lane, source = np.uint64(s // LANES), np.uint64(s % LANES), burst[positions[s] - early :]
        for n in range(FFT_SIZE):
            at = np.uint64(n - early & FFT_SIZE - 1)
            rows[row, at, lane], rows[row, at, lane + np.uint64(LANES)] = source[n].real, source[n].imag
        phases[s] = phasor(-frequency * positions[s])
    for block in range(len(rows)):
        phase = take(phases, block * LANES)
        for n in range(FFT_SIZE):
            store(rows, block, n, load(rows, block, n) * (phase * within[n]))
        transform_lanes(rows, block, _ROOTS)
    return rows


@compiled
def spectra(burst: Samples, positions: Ints, early: int, frequency: float, level: float) -> Samples:
    """The same as [symbol, bin]."""
    rows = spectra_in_lanes(burst, positions, early, frequency, level)
    out = np.empty((len(positions), FFT_SIZE), np.complex64)
    for s in range(len(out)):
        row, lane = np.uint64(s // LANES), np.uint64(s % LANES)
        for k in range(FFT_SIZE):
            at = np.uint64(place_of(k, FFT_SIZE))
            out[s, k] = complex(rows[row, at, lane], rows[row, at, lane + np.uint64(LANES)])
    return out

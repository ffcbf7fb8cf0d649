"""Find runs of like chirps, any of which may be a preamble."""

import numpy as np

from rffi_radio.dsp.arrays import Ints, Samples, compiled
from rffi_radio.dsp.resampling import cut
from rffi_radio.dsp.rotation import power_of

RUN = 5  # whole windows that the shortest preamble, 6 up-chirps, is sure to fill


@compiled
def dechirp_windows(chips: Samples, first: int, windows: int, chirp: Samples) -> Samples:
    """Return [window, chip]: consecutive windows, each less its mean, times conj(chirp)."""
    size = len(chirp)
    out = cut(chips, first, windows * size).reshape(windows, size)
    for window in out:
        mean = np.complex64(window.sum() / size)
        for n in range(size):
            window[n] = (window[n] - mean) * np.conj(chirp[n])
    return out


@compiled
def find_runs(spectra: Samples) -> Ints:
    """Return [run, (first window, last window + 1, bin)] where RUN or more windows peak in the same place."""
    windows, size = spectra.shape
    # Three bins together, since a fractional delay splits the peak; in units of the window's mean power.
    near = np.empty((windows, size), np.float32)
    power = np.empty(size + 2, np.float32)
    for w in range(windows):
        total = np.float32(1e-20)
        for k in range(size):
            power[k + 1] = power_of(spectra[w, k])
            total += power[k + 1]
        power[0], power[size + 1] = power[size], power[1]
        for k in range(size):
            near[w, k] = (power[k] + power[k + 1] + power[k + 2]) * (size / total)
    runs = np.empty((windows // RUN + 1, 3), np.int64)
    count, w = 0, 0
    steady = np.empty(size, np.float32)
    while w + RUN <= windows:
        for k in range(size):
            total = np.float32(0)
            for later in range(RUN):
                total += near[w + later, k]
            steady[k] = total
        peak = int(np.argmax(steady))
        if steady[peak] < 40 + np.log2(size) or near[w : w + RUN, peak].min() * 4 * RUN < steady[peak]:
            w += 1
            continue
        end, k = w + RUN, peak
        while end < windows:  # clock drift walks the peak along
            for beside in ((k - 1) % size, (k + 1) % size):
                if near[end, beside] > near[end, k]:
                    k = beside
            if near[end, k] * 3 * RUN < steady[peak]:
                break
            end += 1
        # A sliver of a strong preamble can start a run early, in windows that hold only noise.
        strongest = near[w:end, peak].max()
        while near[w, peak] * 4 < strongest:
            w += 1
        if end - w < RUN:
            continue
        runs[count, 0], runs[count, 1], runs[count, 2] = w, end, peak
        count += 1
        w = end
    return runs[:count]


def follows_chirps(windows: Samples, first: int) -> bool:
    """Whether a run has other symbols before it, as one does that a payload forms by chance."""
    peaks = np.abs(windows[max(0, first - 3) : first + RUN]).max(1)
    return bool(peaks[: -RUN - 1].max(initial=0) > 0.4 * np.median(peaks[-RUN:]))


def strength(windows: Samples, run: list[int]) -> float:
    """The power of a run's tone."""
    first, _, peak = run
    return float(
        np.median((np.abs(windows[first : first + RUN].take(range(peak - 2, peak + 3), 1, mode="wrap")) ** 2).sum(1))
    )

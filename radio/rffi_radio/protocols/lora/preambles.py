"""Time each run of up-chirps: tell its delay from its carrier offset."""

from collections.abc import Callable, Iterator

import numpy as np
import scipy.fft

from rffi_radio.dsp.arrays import Ints, Samples, compiled
from rffi_radio.dsp.resampling import cut
from rffi_radio.dsp.rotation import correlate, cycles_of, phasor, power_of, rotate
from rffi_radio.protocols.lora.chirps import SYMBOLS, down_chirp, reference, up_chirp
from rffi_radio.protocols.lora.runs import RUN, dechirp_windows, find_runs, follows_chirps, strength
from rffi_radio.protocols.lora.timing import BLOCKS, Timing, dechirped_blocks, settle

LONGEST = 32  # up-chirps within which the down-chirps are looked for
USUAL_DOWN = SYMBOLS + 2  # where LoRaWAN's down-chirps come, after the sync word
MISSING = 8  # chips that a preamble may lack at either end
LEAST_EVIDENCE = 45.0  # the best of all delays and offsets gives noise about 20
LOUDER = 2.0  # in power: a preamble that starts inside another's is a second sender's if it is this much stronger

# (first chip, count) -> that many samples at two per chip
FinerSamples = Callable[[float, int], Samples]
# (chips, run, its timing) -> a better one
SecondLook = Callable[[Samples, list[int], Timing | None], Timing | None]


@compiled
def _tone(chips: Samples, size: int, first: int) -> tuple[float, float, float]:
    """From RUN - 1 up-chirps: the offset's fraction of a bin, their tone (offset - delay) in bins, their power."""
    blocks = dechirped_blocks(chips, np.zeros(RUN - 1, np.int64), size, float(first), 0.0)
    flat = blocks.ravel()
    fraction = cycles_of(correlate(flat[BLOCKS:], flat))
    folded = np.zeros(BLOCKS, np.complex64)
    for index in range(RUN - 1):
        for b in range(BLOCKS):
            folded[b] += blocks[index, b] * phasor(-fraction * index)
    # The wrap may put a step in the phase anywhere in the outer quarters, so a plain transform will not do.
    rough = cycles_of(correlate(folded[2:], folded)) * BLOCKS / 2
    for b in range(BLOCKS):
        folded[b] *= phasor(-rough * b / BLOCKS)
    halves = folded[8:12].sum() * np.conj(folded[4:8].sum())
    return fraction, rough + 4 * cycles_of(halves), abs(halves) / (4 * (RUN - 1)) ** 2


@compiled
def _find_down_chirps(spectra: Samples, up_power: float) -> tuple[int, float]:
    """Return the first of the two windows that hold the down-chirps, or -1, and their tone (offset + delay)."""
    size = spectra.shape[1]
    best, pair, tone = 0.6 * up_power * size * size, -1, 0.0
    power = np.empty(size + 2, np.float32)
    for w in range(len(spectra) - 1):
        total = 0.0
        for k in range(size):
            power[k + 1] = power_of(spectra[w, k]) + power_of(spectra[w + 1, k])
            total += power[k + 1]
        power[0], power[size + 1] = power[size], power[1]
        floor = (8 + np.log2(size) / 2) * total / size
        for k in range(size):
            near = power[k] + power[k + 1] + power[k + 2]
            if near > best and near > floor:
                best, pair, tone = near, w, k + (power[k + 2] - power[k]) / near
    return pair, (tone + size / 2) % size - size / 2


def _bins_by_winding(finer: Samples, size: int, cfo_bins: float) -> int:
    """With no down-chirps: how many whole bins the offset lies above `cfo_bins`.

    finer: whole up-chirps at two samples per chip. A chirp's mean frequency is its carrier's, however slowly
    the synthesiser wraps, so over one symbol the phase winds once for each bin.
    """
    folded = rotate(finer, -cfo_bins / size / 2).reshape(-1, 2 * size).sum(0)
    return round(float(np.angle(folded * np.roll(folded, 1).conj()).sum()) / (2 * np.pi))


def _bins_by_onset(chips: Samples, size: int, start: float) -> int:
    """The same for a narrow capture, where only the burst's onset tells: each bin makes it seem a chip early."""
    first = round(start) - 3 * size // 2
    power = np.abs(cut(chips, first, 4 * size)) ** 2
    onset = first + int(np.argmax(np.cumsum(0.5 - np.minimum(power / power[-size:].mean(), 1)))) + 0.8
    return (round(onset - start) + size // 2) % size - size // 2


@compiled
def _first_symbol(chips: Samples, size: int, start: float, cfo_bins: float) -> float:
    """Return where the preamble starts, given a `start` that is from one symbol early to two late."""
    blocks = dechirped_blocks(chips, np.zeros(5, np.int64), size, start - 2 * size, cfo_bins)
    level = abs(blocks[3].sum()) + abs(blocks[4].sum())
    start += size
    for index in (2, 1, 0):
        if start - size < -MISSING or abs(blocks[index].sum()) < 0.3 * level:
            break
        start -= size
    return start


@compiled
def _up_chirps(chips: Samples, size: int, start: float, cfo_bins: float) -> Ints:
    """Return a zero for each whole up-chirp from `start`, at most SYMBOLS."""
    blocks = dechirped_blocks(chips, np.zeros(SYMBOLS, np.int64), size, start, cfo_bins)
    level = abs(blocks[1].sum()) + abs(blocks[2].sum())
    count = RUN
    while count < SYMBOLS and start + (count + 1) * size <= len(chips) + MISSING:
        if abs(blocks[count].sum()) < 0.25 * level:
            break
        count += 1
    return np.zeros(count, np.int64)


@compiled
def _check_down_chirps(chips: Samples, size: int, start: float, cfo_bins: float) -> int:
    """Return the shift of -1, 0 or 1 chips and bins that fits two down-chirps best; up-chirps cannot tell."""
    best, chosen = 0.0, 0
    for shift in (0, -1, 1):
        first = int(np.ceil(start + shift))
        ideal = reference(np.zeros(2, np.int64), size, first - start - shift, 1.0, 2 * size, -cfo_bins - shift)
        ratio = cut(chips, first, 2 * size) * ideal
        power = power_of(ratio[:size].sum()) + power_of(ratio[size:].sum())
        if power > best:
            best, chosen = power, shift
    return chosen


def _time_run(
    chips: Samples, finer: FinerSamples, oversampled: bool, windows: Samples, run: list[int]
) -> Timing | None:
    first_window, end_window, peak = run
    size = windows.shape[1]
    apparent = first_window * size + (-peak) % size  # where a symbol would start if there were no offset
    fraction, tone, power = _tone(chips, size, apparent)
    near_end = apparent + (min(end_window - first_window, LONGEST) - 3) * size
    spectra = scipy.fft.fft(dechirp_windows(chips, near_end, 8, down_chirp(size)), overwrite_x=True)
    down, down_tone = _find_down_chirps(spectra, power)
    if down < 0 and follows_chirps(windows, first_window):
        return None
    cfo_bins = fraction + (round((tone + down_tone) / 2 - fraction) if down >= 0 else 0)
    start = _first_symbol(chips, size, apparent + cfo_bins - tone, cfo_bins)
    if down < 0:
        if oversampled:
            shift = _bins_by_winding(finer(start + size / 2, 2 * size * (RUN - 1)), size, cfo_bins)
        else:
            shift = _bins_by_onset(chips, size, start)
        cfo_bins += shift
        start = _first_symbol(chips, size, start + shift, cfo_bins)
        # Nothing comes before a run at the start of the samples, but something may come before what it led to.
        if first_window < 2 and start >= size and follows_chirps(windows, int(start / size) + 1):
            return None
    extent = max(SYMBOLS + 5, round((near_end - start) / size) + down + 3 if down >= 0 else 0)
    timing = settle(chips, _up_chirps(chips, size, start, cfo_bins), size, start, cfo_bins, extent, LEAST_EVIDENCE)
    if timing is None or down < 0:
        return timing
    symbol = round((near_end - timing.start) / size) + down
    shift = _check_down_chirps(
        chips, size, timing.start + (symbol + timing.stretch * (symbol + 1)) * size, timing.cfo_bins
    )
    return timing._replace(start=timing.start + shift, cfo_bins=timing.cfo_bins + shift, first_down=symbol)


def _time_usual(
    chips: Samples, finer: FinerSamples, oversampled: bool, windows: Samples, run: list[int]
) -> Timing | None:
    """Time a long run from its end, if it is a preamble of the usual length with something else before it.

    A frame's padding is a row of like symbols. If they share a bin with the next frame's preamble, both are one run.
    """
    (_, end_window, peak), size = run, windows.shape[1]
    tail = _time_run(chips, finer, oversampled, windows, [end_window - RUN - 1, end_window, peak])
    if tail is None or not tail.first_down:
        return None
    start = tail.start + (tail.first_down - USUAL_DOWN) * size * (1 + tail.stretch)
    blocks = dechirped_blocks(chips, np.zeros(3, np.int64), size, start - size, tail.cfo_bins)
    before, first, second = np.abs(blocks.reshape(3, 4, -1).sum(2))  # by quarters
    if before.min() > second.mean() / 2 or first.mean() < second.mean() / 2:  # it is longer or shorter
        return None
    timing = settle(chips, np.zeros(SYMBOLS, np.int64), size, start, tail.cfo_bins, SYMBOLS + 5, LEAST_EVIDENCE)
    return timing and timing._replace(first_down=USUAL_DOWN)


def find_preambles(
    chips: Samples, finer: FinerSamples, oversampled: bool, size: int, second_look: SecondLook | None = None
) -> Iterator[Timing]:
    """Time each preamble in `chips`, which has one sample per chip."""
    if len(chips) < RUN * size:
        return
    spectra = scipy.fft.fft(dechirp_windows(chips, 0, len(chips) // size, up_chirp(size)), overwrite_x=True)
    free_from, last_run = -np.inf, [0, 0, 0]
    for run in find_runs(spectra).tolist():
        timing = _time_run(chips, finer, oversampled, spectra, run)
        place = timing.first_down if timing else 0
        if place > USUAL_DOWN or (not place and run[1] - run[0] > SYMBOLS):
            timing = _time_usual(chips, finer, oversampled, spectra, run) or timing
        if second_look:
            timing = second_look(chips, run, timing)
        if timing and (timing.start >= free_from or _is_another(timing, run, last_run, spectra)):
            free_from, last_run = _end_of(timing, run, size), run
            yield timing


def _end_of(timing: Timing, run: list[int], size: int) -> float:
    """Up to where a later run is taken for part of this preamble, as it is after lost samples."""
    if timing.first_down:
        return timing.start + (timing.first_down + 2) * size
    # With no down-chirps and nothing heard before it, a run may be only the padding of a frame that began earlier.
    return (run[1] - 1) * size if run[0] < 2 else max(timing.start + (timing.extent - 1) * size, (run[1] + 2) * size)


def _is_another(timing: Timing, run: list[int], last_run: list[int], spectra: Samples) -> bool:
    """Whether a preamble that starts inside the last one is a second sender's."""
    whole = timing.first_down == USUAL_DOWN and timing.start >= (last_run[1] - 1) * spectra.shape[1]
    return whole or strength(spectra, run) > LOUDER * strength(spectra, last_run)

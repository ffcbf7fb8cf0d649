"""Read LoRa symbols one after another, following the sender's clock and carrier as they drift.

A Kalman filter holds the next symbol's start and the carrier offset, and how each changes per symbol. Against
the symbol that was read, the phase is offset * time - delay * frequency, as in `timing`.
"""

from functools import cache
from math import ceil, floor
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rffi_radio.dsp.arrays import Floats, Samples, compiled
from rffi_radio.dsp.fourier import fft, twiddles
from rffi_radio.dsp.levels import centre
from rffi_radio.dsp.resampling import cut, interpolate, low_pass
from rffi_radio.dsp.rotation import cycles_of, power_of, rotate
from rffi_radio.protocols.lora.chirps import SYMBOLS, down_chirp
from rffi_radio.protocols.lora.sweeps import DOWN
from rffi_radio.protocols.lora.timing import BLOCKS, CLOCK_PRIOR
from rffi_radio.settings import RadioSettings

FILTER_CHIPS = 4  # half the filter's length
DRIFT_HZ_PER_S = 50.0  # of a crystal that its own amplifier warms
PHASE_FLOOR = 0.02  # cycles: what a real chirp departs from the ideal, however strong
WORST_CLOCK = 1e-3  # no crystal is off by more, so noise cannot lead the filter further
DOWN_CHIRPS = 2.25
SAMPLES_AT_ONCE = 2**20  # bounds the memory that a long frame takes
START, LENGTH, OFFSET, DRIFT = range(4)  # chips, chips per symbol, bins, bins per symbol
_NEVER = 1 << 30

# What is kept of each symbol. The start is in samples, the offset in bins, and the strength is that of its value.
TRACK = np.dtype([("value", np.int64), ("start", float), ("offset", float), ("strength", float)])
Track = NDArray[np.void]


class Source(Protocol):
    """Samples by their place in a stream, as `Window` gives them."""

    @property
    def limit(self) -> float: ...

    def reaches(self, stop: float) -> bool: ...

    def samples(self, first: int, count: int) -> Samples: ...


@compiled
def _correct(dechirped: Samples, value: int, roots: Samples, state: Floats, covariance: Floats) -> None:
    """Update the filter in place with the phase of each block of a symbol."""
    size, width = len(dechirped), len(dechirped) // BLOCKS
    blocks, mean, power = np.empty(BLOCKS, np.complex64), np.complex64(0), 0.0
    for b in range(BLOCKS):
        block = np.complex64(0)
        for n in range(b * width, (b + 1) * width):
            block += dechirped[np.uint64(n)] * roots[np.uint64(value * n & size - 1)]
        blocks[b], mean, power = block, mean + block, power + power_of(block) / BLOCKS
    noise = PHASE_FLOOR**2 + (power * BLOCKS**2 / (power_of(mean) + 1e-20) - 1) / (8 * np.pi**2)
    start, offset, gain = state[START], state[OFFSET], np.empty(4)
    for b in range(BLOCKS):
        time, wrapped = (b + 0.5) / BLOCKS - 0.5, b * width + value & size - 1
        # Leave out the block with the wrap, and any that lie beyond the edge of a narrow capture.
        if wrapped + width > size or not 4 * power_of(blocks[b]) > power:
            continue
        pull = 0.5 - (wrapped + width / 2) / size
        surprise = (
            cycles_of(blocks[b] * np.conj(mean)) - pull * (state[START] - start) - time * (state[OFFSET] - offset)
        )
        for i in range(4):
            gain[i] = covariance[i, START] * pull + covariance[i, OFFSET] * time
        inverse = 1 / (gain[START] * pull + gain[OFFSET] * time + noise)
        for i in range(4):
            state[i] += gain[i] * surprise * inverse
            for j in range(4):
                covariance[i, j] -= gain[i] * gain[j] * inverse
    state[LENGTH] = min(max(state[LENGTH], size * (1 - WORST_CLOCK)), size * (1 + WORST_CLOCK))


@compiled
def _advance(state: Floats, covariance: Floats, wander: Floats) -> None:
    for moved in (START, OFFSET):
        state[moved] += state[moved + 1]
        for i in range(4):
            covariance[moved, i] += covariance[moved + 1, i]
        for i in range(4):
            covariance[i, moved] += covariance[i, moved + 1]
    for i in range(4):
        covariance[i, i] += wander[i]


@compiled
def _chips(samples: Samples, first: int, taps: Floats, per_chip: float, size: int, state: Floats) -> Samples:
    """The next symbol, on its own chips and with its carrier offset removed. `samples` begin at sample `first`."""
    start, margin = state[START] * per_chip, (FILTER_CHIPS + 1) * per_chip
    low = int(np.floor(start - margin))
    own = centre(cut(samples, low - first, int(np.ceil(size * per_chip + 2 * margin))))
    own = rotate(own, -state[OFFSET] / size / per_chip)
    return interpolate(own, taps, start - low, state[LENGTH] * per_chip / size, size)


@compiled
def _strengths(chips: Samples, chirp: Samples, roots: Samples, out: Floats) -> tuple[Samples, int]:
    """Fill in the strength of each value, and return the dechirped symbol and the strongest value."""
    dechirped = np.empty(len(chips), np.complex64)
    for n in range(len(chips)):
        dechirped[n] = chips[n] * chirp[n]
    spectrum, best = fft(dechirped, roots), 0
    for n in range(len(out)):
        out[n] = np.sqrt(power_of(spectrum[n]))
    peak = out[0]
    for n in range(len(out)):
        if out[n] > peak:
            best, peak = n, out[n]
    return dechirped, best


@compiled
def _read(
    samples: Samples,
    first: int,
    tables: tuple[Floats, float, Samples, Samples, Floats],
    state: Floats,
    covariance: Floats,
    down_from: int,
    strengths: Floats,
    track: Track,
) -> int:
    """Fill in rows of `strengths` and `track`, and return how many. From row `down_from`, stop at a down-chirp."""
    taps, per_chip, down, roots, wander = tables
    size = len(down)
    for index in range(len(strengths)):
        chips = _chips(samples, first, taps, per_chip, size, state)
        dechirped, value = _strengths(chips, down, roots, strengths[index])
        if index >= down_from:
            falling = np.empty(size, np.float32)
            _strengths(chips, np.conj(down), roots, falling)
            if max(falling[-1], falling[0], falling[1]) > strengths[index, value]:
                return index
        if strengths[index, value] < np.inf:
            _correct(dechirped, value, roots, state, covariance)
        kept = track[index]
        kept["value"], kept["strength"] = value, strengths[index, value]
        kept["start"], kept["offset"] = state[START] * per_chip, state[OFFSET]
        _advance(state, covariance, wander)
    return len(strengths)


@cache
def _prior(size: int, bandwidth_hz: float) -> tuple[Floats, Floats]:
    """The filter's first covariance, and what each symbol adds to its diagonal."""
    spread = np.array([0.15, CLOCK_PRIOR * size, 0.05, DRIFT_HZ_PER_S * (size / bandwidth_hz) ** 2])
    root = np.diag(spread)
    root[OFFSET, DRIFT] = -(SYMBOLS - 1) / 2 * spread[DRIFT]  # the offset was measured in the middle of the burst
    return root @ root.T, (spread * [0.03, 0.01, 0.1, 0.1]) ** 2


class Demodulator:
    """Reads from sample `start`, where the carrier lies `offset_hz` above the samples' 0 Hz.

    stretch, drift: first guesses at the sender's clock, as in `Timing`, and at its drift in bins per symbol.
    """

    def __init__(
        self,
        source: Source,
        settings: RadioSettings,
        start: float,
        offset_hz: float,
        stretch: float = 0.0,
        drift: float = 0.0,
    ) -> None:
        self.settings, self._source, self._size = settings, source, 2**settings.spreading_factor
        self._per_chip = per_chip = settings.sample_rate / settings.bandwidth
        covariance, wander = _prior(self._size, settings.bandwidth)
        taps = low_pass(0.5 / per_chip, FILTER_CHIPS * per_chip)
        self._tables = (taps, per_chip, down_chirp(self._size), twiddles(self._size), wander)
        offset = offset_hz * self._size / settings.bandwidth
        self._state = np.array([start / per_chip, self._size * (1 + stretch), offset, drift])
        self._covariance = covariance.copy()
        self._track = [np.empty(0, TRACK)]

    def track(self) -> Track:
        """A TRACK record for each symbol so far. The down-chirps have the value DOWN, and no strength."""
        return np.frombuffer(b"".join(part.tobytes() for part in self._track), TRACK)

    def sample_after(self, symbols: float) -> float:
        """Where the stream will be that many symbols on."""
        return (self._state.item(START) + symbols * self._state.item(LENGTH)) * self._per_chip

    def room(self, most: int) -> int:
        """How many more symbols, up to `most`, end half a symbol or more before the source's limit."""
        left = (self._source.limit - self.sample_after(0.5)) / (self._size * self._per_chip)
        return max(0, int(min(left, most)))

    def read(self, count: int, down_from: int = _NEVER) -> Floats:
        """Return the strength of each [symbol, value]. From symbol `down_from` on, stop before a down-chirp."""
        self._source.reaches(self.sample_after(count + 0.5))  # waits once for them all
        strengths, track = np.empty((count, self._size), np.float32), np.empty(count, TRACK)
        done, at_once = 0, max(1, int(SAMPLES_AT_ONCE / self._size / self._per_chip))
        while done < count:
            stop = min(count, done + at_once)
            first = floor(self.sample_after(-0.25))
            samples = self._source.samples(first, ceil(self.sample_after(stop - done + 0.25)) - first)
            rows = strengths[done:stop], track[done:stop]
            done += _read(samples, first, self._tables, self._state, self._covariance, down_from - done, *rows)
            if done < stop:
                break
        self._track.append(track[:done])
        return strengths[:done]

    def skip_down_chirps(self) -> None:
        offset, drift = self._state[OFFSET:].tolist()
        self._track.append(np.array([(DOWN, self.sample_after(k), offset + k * drift, 0) for k in (0, 1)], TRACK))
        self._state[::2] += DOWN_CHIRPS * self._state[1::2]

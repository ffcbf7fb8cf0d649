"""Time a preamble again where a cheap receiver's crystal has moved it too far for the first search.

That search hears one bandwidth around the channel, and takes the sender's clock as nearly right. Past a quarter of
the bandwidth it cannot tell the offset from one that is half a bandwidth less. At 100 ppm, an 868 MHz carrier is 0.7
of 125 kHz away, and an SF12 preamble is three chips longer than it should be.
"""

from functools import partial

import numpy as np

from rffi_radio.dsp.arrays import Floats, Samples, compiled
from rffi_radio.dsp.resampling import cut, interpolate
from rffi_radio.dsp.rotation import correlate, cycles_of, power_of, rotate
from rffi_radio.protocols.lora.chirps import down_chirp
from rffi_radio.protocols.lora.preambles import USUAL_DOWN, find_preambles
from rffi_radio.protocols.lora.runs import RUN
from rffi_radio.protocols.lora.timing import BLOCKS, Timing, dechirped_blocks
from rffi_radio.settings import RadioSettings

MOST_OFFSET_HZ = 115e3  # 100 ppm in the receiver and 24 in the sender, at 928 MHz; the next channel is 200 kHz away
MOST_STRETCH = 200e-6
LEAST_WALK = 0.1  # chips per symbol: the timing's own fit follows up to here
LEAST_UNHEARD = 3  # sixteenths of a chirp: an offset takes as large a share of it outside the filter
BETTER = 1.03  # in the power explained: what a timing loses when its ends are a fifth of a chip out
_STEPS = np.arange(-4, 5) / 4  # the tunings to try, in bandwidths
_BEFORE, _AFTER = 4, 7  # symbols around a run that its timing looks at


@compiled
def _first_look(chips: Samples, size: int, apparent: float) -> tuple[float, int, float]:
    """From a run's chirps: their energy, how many sixteenths of each go unheard, and how many chips each slips."""
    blocks = dechirped_blocks(chips, np.zeros(RUN - 1, np.int64), size, apparent, 0.0)
    energy, turns, tilt = np.zeros(BLOCKS), np.empty(RUN - 2, np.complex64), 0j
    for s in range(RUN - 1):
        for b in range(BLOCKS):
            energy[b] += power_of(blocks[s, b])
        if s:
            turn = blocks[s] * np.conj(blocks[s - 1])
            turns[s - 1], tilt = turn.sum(), tilt + complex(correlate(turn[2:], turn))
    # A drifting carrier moves the tone too, but it alone changes the turn from one symbol to the next.
    walk = cycles_of(correlate(turns[1:], turns)) - cycles_of(tilt) * BLOCKS / 2
    return energy.sum(), (energy < 0.25 * np.sort(energy)[-2]).sum(), walk


class Retuner:
    """narrow, wide: the filters to one and to two samples per chip."""

    def __init__(self, settings: RadioSettings, narrow: Floats, wide: Floats, oversampled: bool) -> None:
        self._size, self._per_chip = 2**settings.spreading_factor, settings.sample_rate / settings.bandwidth
        self._narrow, self._wide, self._oversampled = narrow, wide, oversampled
        self._most_bins = self._size * max(0.5, MOST_OFFSET_HZ / settings.bandwidth)
        self._tunings: list[float] = _STEPS[np.abs(_STEPS) <= self._per_chip / 2 - 0.25].tolist()

    def _tuned(self, baseband: Samples, origin: float, chips: int, tuning: float) -> tuple[Samples, float]:
        """The samples of that many chips, moved down by `tuning` bandwidths, and where chip `origin` lies in them."""
        first = int((origin - 4) * self._per_chip)
        samples = cut(baseband, first, int((chips * (1 + MOST_STRETCH) + 8) * self._per_chip))
        return rotate(samples, -tuning / self._per_chip), origin * self._per_chip - first

    def _best_tunings(self, baseband: Samples, apparent: int) -> list[float]:
        """The three that hear most of the run's chirps: a fade can put wrong ones first."""
        count, energies = (RUN - 1) * self._size, []
        for tuning in self._tunings:
            samples, first = self._tuned(baseband, apparent, count, tuning)
            chips = rotate(interpolate(samples, self._narrow, first, self._per_chip, count), tuning)
            energies.append(_first_look(chips, self._size, 0.0)[0])
        return [self._tunings[index] for index in np.argsort(energies)[:-4:-1]]

    def _timings(self, baseband: Samples, origin: int, stop: int, tuning: float, stretch: float) -> list[Timing]:
        (samples, first), step = self._tuned(baseband, origin, stop - origin, tuning), self._per_chip * (1 + stretch)

        def sample(taps: Floats, per_chip: int, chip: float, count: int) -> Samples:
            return interpolate(samples, taps, first + chip * step, step / per_chip, count)

        chips = sample(self._narrow, 1, 0.0, round((stop - origin) / (1 + stretch)))
        return [
            timing._replace(
                start=origin + timing.start * (1 + stretch),
                cfo_bins=timing.cfo_bins / (1 + stretch) + tuning * self._size,
                stretch=timing.stretch + stretch,
            )
            for timing in find_preambles(chips, partial(sample, self._wide, 2), self._oversampled, self._size)
        ]

    def _explained(self, baseband: Samples, timing: Timing) -> float:
        """The power of the up-chirps that this timing describes."""
        count = len(timing.symbols) * self._size
        samples, first = self._tuned(baseband, timing.start, count, timing.cfo_bins / self._size)
        chips = interpolate(samples, self._narrow, first, self._per_chip * (1 + timing.stretch), count)
        return float(np.mean(np.abs(chips.reshape(-1, self._size) @ down_chirp(self._size)) ** 2))

    def second_look(self, baseband: Samples, chips: Samples, run: list[int], timing: Timing | None) -> Timing | None:
        """Return the run's timing, given that of the first search, which stands wherever it was right."""
        (first_window, end_window, peak), size = run, self._size
        apparent = first_window * size + (-peak) % size
        _, unheard, walk = _first_look(chips, size, float(apparent))
        tunings = self._best_tunings(baseband, apparent) if unheard >= LEAST_UNHEARD and self._tunings[-1] else [0.0]
        stretch = walk / size if LEAST_WALK < abs(walk) < MOST_STRETCH * size else 0.0
        if not (tunings[0] or stretch):
            return timing
        origin, stop = max(0, first_window - _BEFORE) * size, min(len(chips), (end_window + _AFTER) * size)
        # A wrong clock can put a timing one chip and one bin out, which explains the up-chirps as well.
        if (
            timing
            and abs(tunings[0]) >= 0.5
            and _first_look(chips, size, timing.start - timing.cfo_bins)[1] > BLOCKS / 3
        ):
            timing = None  # the first search heard only the edge of it
        best, most = timing, (1 / BETTER if stretch else BETTER) * self._explained(baseband, timing) if timing else 0.0
        for tuning in tunings:
            for again in self._timings(baseband, origin, stop, tuning, stretch):
                apart = (again.start - again.cfo_bins - apparent + size / 2) % size - size / 2
                same_run = abs(apart) < size / BLOCKS and again.start < (end_window - 3) * size
                # In a deep fade, half a symbol out can explain more. The down-chirps' usual place then decides.
                misplaced = timing and timing.first_down == USUAL_DOWN and abs(again.first_down - USUAL_DOWN) == 1
                if same_run and not misplaced and (explained := self._explained(baseband, again)) > most:
                    best, most = again, BETTER * explained
        if timing and best and abs(best.start - timing.start) < 0.1 and abs(best.cfo_bins) < 0.24 * size:
            return timing if len(timing.symbols) >= len(best.symbols) else best
        return best if best and abs(best.cfo_bins) <= self._most_bins else None  # further out lies another channel

"""Whether a LoRa preamble or header reached the samples whole. A preamble's start is looked at closely as well."""

from math import ceil

import numpy as np

from rffi_radio.bursts import LOST_SAMPLES, MISSING_START, POOR_FIT, WRONG_SAMPLE_RATE
from rffi_radio.dsp.arrays import Floats, Samples, compiled
from rffi_radio.dsp.resampling import cut, interpolate
from rffi_radio.dsp.rotation import correlate, cycles_of, phasor, power_of, rotate
from rffi_radio.dsp.steps import SIGMAS
from rffi_radio.protocols.lora.cells import cells_of, equalised
from rffi_radio.protocols.lora.chirps import SYMBOLS
from rffi_radio.protocols.lora.damage import (
    LEAST_ADDED,
    clock_damage,
    misfit,
    noise_in,
    steadied,
    symbols_damage,
)
from rffi_radio.protocols.lora.frames import SYNC_SYMBOLS
from rffi_radio.protocols.lora.preambles import USUAL_DOWN
from rffi_radio.protocols.lora.runs import RUN
from rffi_radio.protocols.lora.sweeps import SETTLING, Sampling, sweeps_of, waveform
from rffi_radio.protocols.lora.timing import Timing
from rffi_radio.protocols.lora.turn_on_damage import CELL_CHIPS, began_earlier, began_late, step_damage
from rffi_radio.settings import RadioSettings

RAMP_S = 64e-6  # an amplifier usually comes up in 40 microseconds, and may do so in steps


@compiled
def _up_chirps_damage(
    chips: Samples,
    symbols: int,
    size: int,
    sampling: Sampling,
    held: tuple[float, float],
    stretch: float,
    short: bool,
    per_chip: float,
    ramp_chips: float,
) -> int:
    """chips: a lead-in, and then `sampling`'s. held: from and to which chip the capture goes.

    short: there are fewer up-chirps than LoRaWAN's eight.
    """
    sweeps = sweeps_of(np.zeros(symbols, np.int64), size, 0, SETTLING)
    received, ideal = chips[-sampling.length :], waveform(sweeps, sampling)
    ratio = steadied(received, ideal, sweeps, sampling)
    parts = np.empty((len(sweeps.symbol), 2))
    for k in range(len(parts)):  # all but the wraps, which differ with where the samples fall
        parts[k, 0] = max(sweeps.begin[k] + CELL_CHIPS, held[0] + 2)
        parts[k, 1] = min(sweeps.begin[k + 1] - CELL_CHIPS, held[1] - 2)
    cells = cells_of(ratio, sweeps, sampling, parts, size // CELL_CHIPS)
    noise = noise_in(cells)
    clock, slip = clock_damage(cells, noise, size, stretch)
    if clock == WRONG_SAMPLE_RATE:
        return clock
    for s in range(len(cells.gains) if slip else 0):  # or the slip would show as a step at each wrap
        cells.gains[s] = rotate(cells.gains[s], slip * s * CELL_CHIPS / size) * phasor(-slip * s / 2)
    gains, weights = equalised(cells, 1)
    settled = SETTLING // CELL_CHIPS + 1
    for c in range(settled):  # the first symbol follows no wrap, so its phase there is not the usual one
        own = cells.gains[0, c] * np.conj(cells.gains[0, settled]) * gains[0, settled]
        gains[0, c] = own * (abs(gains[0, c]) / (abs(own) + 1e-20))
    wrong = misfit(cells, gains, weights, noise, LEAST_ADDED)
    if wrong == POOR_FIT:
        return wrong
    symbol = round(size * sampling.per_chip)
    if began_late(received, symbol, noise) > max(CELL_CHIPS, held[0] + 2) * sampling.per_chip:
        return MISSING_START
    gain = correlate(received[symbol // 8 : symbol // 2], ideal[symbol // 8 :])
    gain *= np.sqrt(max(float(np.median(cells.power)) - noise, 0.0)) / (abs(gain) + 1e-20)
    if began_earlier(chips[: -sampling.length], size, sampling, gain, noise, short):
        return MISSING_START
    return wrong or clock or step_damage(gains.ravel(), weights.ravel(), noise, size, per_chip, ramp_chips)


@compiled
def _winds(finer: Samples) -> bool:
    """Whether up-chirps surely lie whole bins from the carrier that was taken out. finer: [2 symbols, half chip].

    Over one symbol the phase winds once for each bin. That shows only if the level stays clear of zero throughout.
    """
    folded, apart, turns = finer[0] + finer[1], finer[0] - finer[1], 0.0
    noise = correlate(apart, apart).real / len(folded)
    least = max(0.1 * correlate(folded, folded).real / len(folded), SIGMAS**2 * noise / 2)
    for n in range(len(folded)):
        turn = cycles_of(folded[n] * np.conj(folded[n - 1]))
        if power_of(folded[n]) < least or abs(turn) > 0.4:
            return False
        turns += turn
    return abs(turns) > 0.5


class PreambleCheck:
    """narrow, wide: the filters to one and to two samples per chip. A narrow capture is checked on its own samples."""

    def __init__(self, settings: RadioSettings, narrow: Floats, wide: Floats, oversampled: bool) -> None:
        self._header, self._size = settings.segment == "header", 2**settings.spreading_factor
        self._per_chip, self._ramp_chips = settings.sample_rate / settings.bandwidth, RAMP_S * settings.bandwidth
        self._narrow, self._wide, self._oversampled = narrow, wide, oversampled

    def damage(self, baseband: Samples, timing: Timing) -> int:
        """Return a place in `DAMAGES`."""
        size, per_chip = self._size, self._per_chip * (1 + timing.stretch)
        # Up-chirps that slipped were not measured, but the down-chirps' place shows that they were sent.
        symbols = max(len(timing.symbols), min(SYMBOLS, timing.first_down - SYNC_SYMBOLS))
        start, lead, count = timing.start * self._per_chip, size // 8, symbols * size
        first, cfo = int(start - (lead + 4) * per_chip), timing.cfo_bins / size / self._per_chip
        around = rotate(cut(baseband, first, int((lead + count + 8) * per_chip)), -cfo)
        if self._oversampled:
            sampling = Sampling(0.0, 1.0, count)
            chips = interpolate(around, self._narrow, start - first - lead * per_chip, per_chip, lead + count)
        else:
            sampling = Sampling((ceil(start) - start) / per_chip, per_chip, int(count * per_chip))
            chips = around[ceil(start) - first - ceil(lead * per_chip) : ceil(start) - first + sampling.length]
        if self._header and not np.ptp(timing.symbols):  # a preamble's up-chirps, one bin out
            return POOR_FIT
        if self._header:
            return symbols_damage(
                chips[-sampling.length :], sweeps_of(timing.symbols, size, 0, SETTLING), sampling, timing.stretch
            )
        held, short = (-timing.start, len(baseband) / self._per_chip - timing.start), 0 < timing.first_down < USUAL_DOWN
        if damage := _up_chirps_damage(
            chips, symbols, size, sampling, held, timing.stretch, short, per_chip, self._ramp_chips
        ):
            return damage
        # Samples may also be lost later, but before the down-chirps that part the delay from the offset. The
        # up-chirps then stop too soon, or wrap elsewhere than the down-chirps say.
        if symbols <= RUN and timing.first_down:
            return LOST_SAMPLES
        if symbols < SYMBOLS and not timing.first_down:
            down_chirps = cut(baseband, int(start + (count + 3 * size) * per_chip), int(size * per_chip))
            return LOST_SAMPLES if np.var(down_chirps) > np.var(around) / 2 else 0
        if not (timing.first_down and self._oversampled):
            return 0
        finer = interpolate(around, self._wide, start - first + 1.5 * size * per_chip, per_chip / 2, 4 * size)
        return LOST_SAMPLES if _winds(finer.reshape(2, -1)) else 0

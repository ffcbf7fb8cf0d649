"""Whether a LoRa preamble or header reached the samples whole. A preamble's start is looked at closely as well."""

from math import ceil

import numpy as np

from rffi_radio.bursts import GAIN_STEP, LOST_SAMPLES, MISSING_START, POOR_FIT, WRONG_SAMPLE_RATE
from rffi_radio.dsp.arrays import Floats, Samples, compiled
from rffi_radio.dsp.resampling import cut, interpolate
from rffi_radio.dsp.rotation import correlate, cycles_of, phasor, power_of, rotate
from rffi_radio.dsp.steps import SIGMAS, late_onset, sharpest_step
from rffi_radio.protocols.lora.cells import cells_of, equalised
from rffi_radio.protocols.lora.chirps import SYMBOLS, reference
from rffi_radio.protocols.lora.damage import (
    LEAST_ADDED,
    LEAST_STEP,
    clock_damage,
    level_damage,
    misfit,
    noise_in,
    steadied,
    symbols_damage,
)
from rffi_radio.protocols.lora.frames import SYNC_SYMBOLS
from rffi_radio.protocols.lora.preambles import USUAL_DOWN
from rffi_radio.protocols.lora.runs import RUN
from rffi_radio.protocols.lora.sweeps import SETTLING, Sampling, Sweeps, sweeps_of, waveform
from rffi_radio.protocols.lora.timing import Timing
from rffi_radio.settings import RadioSettings

CELL_CHIPS = 4  # the turn-on is fitted from the second cell on
LEAST_TURN = 0.06  # radians
LINE_FIT = 0.007  # radians: how near a real radio keeps to a line for one symbol, beyond the noise
LOUDEST_START = 1.45  # no amplifier starts this far above its level, and a receiver's AGC does
TURN_ON_CHIPS = 48  # a turn-on changes the level and the phase most within this many
RAMP_S = 64e-6  # an amplifier usually comes up in 40 microseconds, and may do so in steps


@compiled
def _began_late(received: Samples, symbol: int, noise: float) -> int:
    """How many samples are silent at the start. The next two symbols show what level each should have."""
    count = min(symbol, 1024)
    usual = (np.abs(received[symbol : symbol + count]) + np.abs(received[2 * symbol : 2 * symbol + count])) / 2.0
    return late_onset(
        np.abs(received[:count]) / (usual.astype(np.float64) + 1e-9), usual.astype(np.float64) ** 2, noise
    )


@compiled
def _began_earlier(before: Samples, size: int, sampling: Sampling, gain: complex, noise: float, short: bool) -> bool:
    """Whether the samples before the first whole up-chirp hold the end of another.

    After lost samples that one no longer lines up, and only a preamble's shortness tells it from another packet.
    """
    step, power, gap = 1 / sampling.per_chip, abs(gain) ** 2, int(CELL_CHIPS * sampling.per_chip)
    tail, near = before[:-gap], before[-4 * gap : -gap]
    ideal = reference(np.zeros(1, np.int64), size, size + sampling.first - len(before) * step, step, len(tail), 0.0)
    along = (correlate(tail, ideal) / len(tail) * np.conj(gain)).real
    if along > 0.5 * power + SIGMAS * np.sqrt(noise * power / 2 / len(tail)):
        return True
    return short and float(correlate(near, near).real) / len(near) > 0.3 * power + 3 * noise


@compiled
def _scatter(values: Floats, weights: Floats) -> float:
    return (values**2 * weights).sum() - (values * weights).sum() ** 2 / (weights.sum() + 1e-20)


@compiled
def _slips_at_first(phases: Floats, weights: Floats, noise: float, per_chip: float) -> bool:
    """Whether a few samples were lost within the first symbol, whose cells these are.

    Near its middle, where the chirp stands still, that makes no step. But until there the phase lies on a line whose
    slope the sample rate fixes exactly, and a turn-on would have to match it by chance.
    """
    frequency = (np.arange(len(phases)) + 0.5) / len(phases) - 0.5
    allowed = 0.75 * noise * len(phases) + LINE_FIT**2 * weights.sum()
    if _scatter(phases, weights) < 6 * allowed:
        return False
    for lost in range(1, 4):
        for place in np.arange(-10, 17) / 32:
            line = 2 * np.pi * lost / per_chip * frequency * (frequency < place)
            if _scatter(phases + line, weights * (np.abs(frequency - place) > 1 / 32)) < allowed:
                return True
    return False


@compiled
def _steps(gains: Samples, weights: Floats, noise: float, size: int, per_chip: float, ramp_chips: float) -> int:
    """Look for a step in level or phase, more leniently during the turn-on. gains, weights: [cell], in time order."""
    levels, chips = np.abs(gains).astype(np.float64), np.arange(len(gains)) * CELL_CHIPS
    early = np.exp(-np.minimum(chips / TURN_ON_CHIPS, 30.0))
    falls = LEAST_STEP + 0.04 * early
    damage = level_damage(levels, weights, noise, np.where(chips < ramp_chips, 0.5, falls), falls, 1)
    if damage:
        return damage
    if levels[1:4].mean() > LOUDEST_START + SIGMAS * np.sqrt(noise / (weights[1:4].sum() + 1e-20)):
        return GAIN_STEP
    if noise > np.median(weights) / 8:  # a cell's phase is then anywhere
        return 0
    phases = np.angle(gains).astype(np.float64)
    first = size // CELL_CHIPS
    if _slips_at_first(phases[:first], weights[:first] * (chips[:first] > SETTLING), noise, per_chip):
        return LOST_SAMPLES
    # Only the first and last symbols need this: elsewhere, lost samples show in the delay from one to the next.
    outer = (chips < size - 2 * CELL_CHIPS) | (chips > chips[-1] - size + 4 * CELL_CHIPS)
    turns = np.where(outer, LEAST_TURN + 0.04 * early, np.where(chips < 1.25 * size, 6 * LEAST_TURN, np.inf))
    # Lost samples leave no time to settle, so the windows need be no wider than the noise asks.
    widest = min(64, int(2 * SIGMAS**2 * noise / np.median(weights) / LEAST_TURN**2))
    return LOST_SAMPLES if sharpest_step(phases, weights, 0.7 * noise, turns, turns, 1, widest)[0] >= 0 else 0


@compiled
def _up_chirps_damage(
    chips: Samples,
    sweeps: Sweeps,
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
    size, received, ideal = sweeps.size, chips[-sampling.length :], waveform(sweeps, sampling)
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
    for s in range(len(cells.gains)):  # or the slip would show as a step at each wrap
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
    if _began_late(received, symbol, noise) > max(CELL_CHIPS, held[0] + 2) * sampling.per_chip:
        return MISSING_START
    gain = correlate(received[symbol // 8 : symbol // 2], ideal[symbol // 8 :])
    gain *= np.sqrt(max(float(np.median(cells.power)) - noise, 0.0)) / (abs(gain) + 1e-20)
    if _began_earlier(chips[: -sampling.length], size, sampling, gain, noise, short):
        return MISSING_START
    return wrong or clock or _steps(gains.ravel(), weights.ravel(), noise, size, per_chip, ramp_chips)


@compiled
def _winds(finer: Samples) -> bool:
    """Whether up-chirps surely lie whole bins from the carrier that was taken out. finer: [symbol, half chip].

    Over one symbol the phase winds once for each bin. That shows only if the level stays clear of zero throughout.
    """
    folded, turns = finer.sum(0), 0.0
    noise = (correlate(finer.ravel(), finer.ravel()).real - correlate(folded, folded).real / len(finer)) / len(folded)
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
        sweeps = sweeps_of(np.resize(timing.symbols, symbols), size, 0, SETTLING)
        if self._header and not np.ptp(timing.symbols):  # a preamble's up-chirps, one bin out
            return POOR_FIT
        if self._header:
            return symbols_damage(chips[-sampling.length :], sweeps, sampling, timing.stretch)
        held, short = (-timing.start, len(baseband) / self._per_chip - timing.start), 0 < timing.first_down < USUAL_DOWN
        if damage := _up_chirps_damage(
            chips, sweeps, sampling, held, timing.stretch, short, per_chip, self._ramp_chips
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
        finer = interpolate(around, self._wide, start - first + 1.5 * size * per_chip, per_chip / 2, 6 * size)
        return LOST_SAMPLES if _winds(finer.reshape(3, -1)) else 0

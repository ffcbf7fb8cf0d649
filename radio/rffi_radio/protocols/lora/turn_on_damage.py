"""Tell damage at the start of a LoRa preamble from the radio's own turn-on, which is smooth and begins at silence."""

import numpy as np

from rffi_radio.bursts import GAIN_STEP, LOST_SAMPLES
from rffi_radio.dsp.arrays import Floats, Samples, compiled
from rffi_radio.dsp.rotation import correlate
from rffi_radio.dsp.steps import SIGMAS, late_onset, sharpest_step
from rffi_radio.protocols.lora.chirps import reference
from rffi_radio.protocols.lora.damage import LEAST_STEP, level_damage
from rffi_radio.protocols.lora.sweeps import SETTLING, Sampling

CELL_CHIPS = 4  # the turn-on is fitted from the second cell on
LEAST_TURN = 0.06  # radians
LINE_FIT = 0.007  # radians: how near a real radio keeps to a line for one symbol, beyond the noise
LOUDEST_START = 1.45  # no amplifier starts this far above its level, and a receiver's AGC does
TURN_ON_CHIPS = 48  # a turn-on changes the level and the phase most within this many


@compiled
def began_late(received: Samples, symbol: int, noise: float) -> int:
    """How many samples are silent at the start. The next two symbols show what level each should have."""
    count = min(symbol, 1024)
    usual = (np.abs(received[symbol : symbol + count]) + np.abs(received[2 * symbol : 2 * symbol + count])) / 2.0
    return late_onset(
        np.abs(received[:count]) / (usual.astype(np.float64) + 1e-9), usual.astype(np.float64) ** 2, noise
    )


@compiled
def began_earlier(before: Samples, size: int, sampling: Sampling, gain: complex, noise: float, short: bool) -> bool:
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
def step_damage(gains: Samples, weights: Floats, noise: float, size: int, per_chip: float, ramp_chips: float) -> int:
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
    if _slips_at_first(phases[::-1][:first].copy(), weights[::-1][:first].copy(), noise, per_chip):  # or at the last
        return LOST_SAMPLES
    # Only the first and last symbols need this: elsewhere, lost samples show in the delay from one to the next.
    outer = (chips < size - 2 * CELL_CHIPS) | (chips > chips[-1] - size + 4 * CELL_CHIPS)
    turns = np.where(outer, LEAST_TURN + 0.04 * early, np.where(chips < 1.25 * size, 6 * LEAST_TURN, np.inf))
    # Lost samples leave no time to settle, so the windows need be no wider than the noise asks.
    widest = min(64, int(2 * SIGMAS**2 * noise / np.median(weights) / LEAST_TURN**2))
    return LOST_SAMPLES if sharpest_step(phases, weights, 0.7 * noise, turns, turns, 1, widest)[0] >= 0 else 0

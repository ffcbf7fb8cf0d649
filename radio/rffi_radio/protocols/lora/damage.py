"""Whether LoRa symbols reached the samples whole: each is the same chirp, at the same level, on a steady clock.

The limits lie just beyond what real and simulated radios show by themselves: `python -m benchmarks.faults undamaged`.
"""

import numpy as np

from rffi_radio.bursts import COLLISION, GAIN_STEP, LOST_SAMPLES, POOR_FIT, WRONG_SAMPLE_RATE
from rffi_radio.dsp.arrays import Floats, Samples, compiled
from rffi_radio.dsp.rotation import power_of
from rffi_radio.dsp.steps import SIGMAS, sharpest_step
from rffi_radio.protocols.lora.carrier import carrier_removal, symbol_gains
from rffi_radio.protocols.lora.cells import Cells, cells_of, delay_steps, equalised
from rffi_radio.protocols.lora.sweeps import Sampling, Sweeps, steady_parts, waveform

WORST_CLOCK = 250e-6  # twice what the cheapest receiver and the sender can be out by together
FRAME_CELLS = 16  # in each symbol of a header
LEAST_STEP, LEAST_DELAY = 0.03, 0.025  # of the level; chips
LEAST_ADDED = 0.01  # of the signal's power: a weaker second signal counts as noise


@compiled
def steadied(received: Samples, ideal: Samples, sweeps: Sweeps, sampling: Sampling) -> Samples:
    """Return received / ideal, without the carrier's slow changes."""
    symbols = symbol_gains(received, ideal, sweeps, sampling, np.zeros(sweeps.symbol[-1] + 1))
    ratio = carrier_removal(symbols, len(received), 0.0)
    for n in range(len(ratio)):
        ratio[n] *= received[n] * np.conj(ideal[n])
    return ratio


@compiled
def noise_in(cells: Cells) -> float:
    """The power of the noise, from the quieter symbols."""
    known = np.sort(cells.scatter[np.isfinite(cells.scatter)])
    return 1.15 * known[len(known) // 4] + 1e-9 if len(known) else np.inf


@compiled
def clock_damage(cells: Cells, noise: float, size: int, stretch: float) -> tuple[int, float]:
    """Also return the chips by which each symbol slips, which the timing has left."""
    steps, variances, wander = delay_steps(cells, noise)
    known = np.isfinite(variances)
    if known.sum() < 4:
        return 0, 0.0
    usual = float(np.median(steps[known]))
    scatter = max(wander, 1.5 * np.median(np.abs(steps[known] - usual)))
    doubt = max(scatter, np.sqrt(np.median(variances[known])))
    doubt *= SIGMAS * 1.25 / np.sqrt(known.sum())  # of a median
    if abs(usual + stretch * size) > WORST_CLOCK * size + doubt:
        return WRONG_SAMPLE_RATE, usual
    for s in range(1, len(steps)):  # the first symbol's phase is the turn-on's
        # Samples that are lost within a symbol share their delay between the steps on either side of it.
        slipped = abs(steps[s] - usual + (steps[s + 1] - usual if s + 1 < len(steps) and known[s + 1] else 0.0))
        if max(slipped, abs(steps[s] - usual)) > LEAST_DELAY + SIGMAS * max(scatter, np.sqrt(variances[s])):
            return LOST_SAMPLES, usual
    return 0, usual if abs(usual) > doubt else 0.0


@compiled
def misfit(cells: Cells, gains: Samples, weights: Floats, noise: float, least_added: float) -> int:
    """Look for symbols that hold something else than their chirp."""
    symbols = len(gains)
    signal = float(np.median(cells.power)) - noise
    # A narrower signal with the same slope matches part of each chirp. A fade would leave no power in the rest.
    if np.nanmax(cells.across) > 4 * np.nanmin(cells.across) + 0.4 * np.median(cells.power):
        return POOR_FIT
    wrong, added = np.zeros(symbols, np.bool_), False
    for s in range(symbols):
        total, energy, weight = 0j, 0.0, 1e-20
        for c in range(gains.shape[1]):
            total, weight = total + gains[s, c] * weights[s, c], weight + weights[s, c]
            energy += power_of(gains[s, c]) * weights[s, c] - noise * (weights[s, c] > 0)
        if not np.isfinite(cells.scatter[s]):
            continue
        level, doubt = abs(total) / weight, SIGMAS * np.sqrt(noise / weight)
        wrong[s] = level + doubt < max(0.25, 0.8 * np.sqrt(max(0.0, energy / weight)))
        excess = cells.scatter[s] - 2.5 * noise
        if excess > least_added * max(signal, 0.0):
            coherent = (cells.power[s] - cells.scatter[s]) / max(signal, 1e-9)
            if coherent > 0.7 and cells.power[s] - signal - noise > excess / 2:
                added = True
            else:
                wrong[s] = True
    stretches = wrong[0] + (wrong[1:] & ~wrong[:-1]).sum()
    return COLLISION if added else POOR_FIT if stretches > 1 else LOST_SAMPLES if stretches else 0


@compiled
def level_damage(levels: Floats, weights: Floats, noise: float, rises: Floats, falls: Floats, narrowest: int) -> int:
    at, size = sharpest_step(levels, weights, 0.7 * noise, rises, falls, narrowest, 64)
    if at < 0:
        return 0
    before = (levels[:at] * weights[:at]).sum() / (weights[:at].sum() + 1e-20)
    after = (levels[at:] * weights[at:]).sum() / (weights[at:].sum() + 1e-20)
    return GAIN_STEP if (after - before) / size > 0.4 else LOST_SAMPLES  # a level that comes back had a gap in it


@compiled
def symbols_damage(received: Samples, sweeps: Sweeps, sampling: Sampling, stretch: float) -> int:
    """Return a place in `DAMAGES` for a header. stretch: as in `Timing`."""
    ratio = steadied(received, waveform(sweeps, sampling), sweeps, sampling)
    cells = cells_of(ratio, sweeps, sampling, steady_parts(sweeps), FRAME_CELLS)
    noise = noise_in(cells)
    clock, _ = clock_damage(cells, noise, sweeps.size, stretch)
    if clock == WRONG_SAMPLE_RATE:
        return clock
    gains, weights = equalised(cells, 0)
    least = np.full(gains.size, 2 * LEAST_STEP)
    return (
        misfit(cells, gains, weights, noise, 5 * LEAST_ADDED)
        or clock
        or level_damage(np.abs(gains).ravel().astype(np.float64), weights.ravel(), noise, least, least, 4)
    )

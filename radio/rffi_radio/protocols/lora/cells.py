"""Known symbols as a grid of gains, by symbol and by frequency. What the radio and the channel do is alike in each."""

from typing import NamedTuple

import numpy as np

from rffi_radio.dsp.arrays import Floats, Ints, Samples, compiled
from rffi_radio.dsp.rotation import cycles_of, power_of
from rffi_radio.protocols.lora.sweeps import STEADY_FROM, STEADY_TO, Sampling, Sweeps, frequency_at, sample_at


class Cells(NamedTuple):
    gains: Samples  # [symbol, cell]: the mean of received / ideal
    weights: Floats  # [symbol, cell]: samples
    first: Ints  # [symbol]: the cell in which it starts
    scatter: Floats  # [symbol]: the power within its steady cells that their gains leave; NaN if it has none
    power: Floats  # [symbol]: all the power in those cells
    across: Floats  # [eighth of the band]: the scatter again, by frequency; NaN where too few cells are steady


@compiled
def cells_of(ratio: Samples, sweeps: Sweeps, sampling: Sampling, parts: Floats, count: int) -> Cells:
    """parts: [sweep, (from, to)], the chips to use. count: cells across the band. Down-chirps are left out."""
    symbols, width = sweeps.symbol[-1] + 1, sweeps.size / count
    gains, weights = np.zeros((symbols, count), np.complex64), np.zeros((symbols, count))
    first, (scatter, power, freedom, total) = np.full(symbols, -1), np.zeros((4, symbols))
    across, counted = np.zeros((2, 8))
    for k in range(len(parts)):
        symbol, origin = sweeps.symbol[k], sweeps.size * (-0.5 - frequency_at(sweeps, k, 0.0))
        if first[symbol] < 0:
            first[symbol] = int((sweeps.begin[k] - origin) / width + 0.5) % count
        for cell in range(count if sweeps.direction[k] > 0 else 0):
            low = sample_at(max(parts[k, 0], origin + cell * width), sampling)
            high = sample_at(min(parts[k, 1], origin + (cell + 1) * width), sampling)
            gain, energy = np.complex64(0), 0.0
            for n in range(low, high):
                gain, energy = gain + ratio[np.uint64(n)], energy + power_of(ratio[np.uint64(n)])
            if low < high and energy > 0:
                gains[symbol, cell] += gain
                weights[symbol, cell] += high - low
                if STEADY_FROM <= (cell + 0.5) / count - 0.5 <= STEADY_TO:
                    scatter[symbol] += energy - power_of(gain) / (high - low)
                    across[8 * cell // count] += energy - power_of(gain) / (high - low)
                    counted[8 * cell // count] += high - low - 1
                    power[symbol] += energy
                    freedom[symbol] += high - low - 1
                    total[symbol] += high - low
    for symbol in range(symbols):
        for cell in range(count):
            gains[symbol, cell] *= np.float32(1 / max(1.0, weights[symbol, cell]))
        scatter[symbol] = scatter[symbol] / freedom[symbol] if freedom[symbol] >= 16 else np.nan
        power[symbol] /= max(1.0, total[symbol])
    return Cells(gains, weights, first, scatter, power, np.where(counted >= 32, across / counted, np.nan))


@compiled
def delay_steps(cells: Cells, noise: float) -> tuple[Floats, Floats, float]:
    """Return how many chips later each symbol lies than the one before, with its variance from white noise; and the
    standard error that phase noise adds.

    A delay tilts the phase across the band. Cells a quarter of the band apart show up to two chips.
    """
    gains, weights = cells.gains, cells.weights
    symbols, count = gains.shape
    steps, variances, apart = np.zeros(symbols - 1), np.full(symbols - 1, np.inf), count // 4
    wander = np.zeros(symbols - 1)
    for s in range(symbols - 1):
        total, size, energy, white = 0j, 1e-30, 0.0, 0.0
        for low in range(count - apart):
            high = low + apart
            weight = min(weights[s, low], weights[s, high], weights[s + 1, low], weights[s + 1, high])
            turn = gains[s + 1, high] * np.conj(gains[s, high] * gains[s + 1, low]) * gains[s, low]
            length = np.sqrt(np.float64(turn.real) ** 2 + np.float64(turn.imag) ** 2)
            total, size, energy = total + turn * weight, size + length * weight, energy + np.sqrt(length) * weight
            white += 2 * noise * np.sqrt(length) * (weight > 0)
        if energy > 0:
            steps[s], variances[s] = -4 * cycles_of(total), (4 / (2 * np.pi)) ** 2 * 1.5 * noise / energy
            # Of a random walk's turns, the mean varies about half as much as each does about that mean.
            wander[s] = 2 * (1 - abs(total) / size) - white / size
    return steps, variances, 4 / (2 * np.pi) * np.sqrt(max(0.0, np.median(wander)) / 2)


@compiled
def equalised(cells: Cells, skipped: int) -> tuple[Samples, Floats]:
    """Return the gains over what is usual at their frequency, and their weights, both as [symbol, cell] in time order.

    skipped: how many symbols, from the first, have no say in what is usual.
    """
    gains, weights = cells.gains, cells.weights
    symbols, count = gains.shape
    usual, own = np.ones(count, np.complex128), np.ones(symbols, np.complex128)
    for _ in range(2):
        for s in range(symbols):
            total, energy = 0j, 1e-20
            for c in range(count):
                total += weights[s, c] * gains[s, c] * np.conj(usual[c])
                energy += weights[s, c] * power_of(usual[c])
            own[s] = total * (1 / energy)
        own *= 1 / (np.median(np.abs(own)) + 1e-20)
        for c in range(count):
            total, energy = 0j, 1e-20
            for s in range(skipped, symbols):
                total += weights[s, c] * gains[s, c] * np.conj(own[s])
                energy += weights[s, c] * power_of(own[s])
            usual[c] = total * (1 / energy)
    out, worth = np.empty((symbols, count), np.complex64), np.empty((symbols, count))
    for s in range(symbols):
        for n in range(count):
            c = (n + cells.first[s]) % count
            out[s, n] = gains[s, c] * np.conj(usual[c]) * (1 / (power_of(usual[c]) + 1e-20))
            worth[s, n] = weights[s, c] * power_of(usual[c])
    return out, worth

"""Measure chirps of any kind, supported or not, from the samples alone.

A preamble repeats every symbol, which gives a symbol's length. The slope of its sweep then gives the chips in one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.fft

from rffi_radio.dsp.arrays import Samples

FACTORS = range(5, 13)  # every spreading factor that a LoRa radio has
SEGMENTS = 40  # of each length, half overlapping: from the first signal on, they span more than a frame
LEAST_REPEAT = 0.15  # how far a repeat's correlation stands above that at other lags: a signal at -7 dB
LEAST_SHARE = 0.45  # of what repeats, in one tone once dechirped: two symbols that are taken for one give a quarter


class Chirps(NamedTuple):
    spreading_factor: int
    symbol_samples: float

    def bandwidth_hz(self, rate_hz: float) -> float:
        return 2**self.spreading_factor * rate_hz / self.symbol_samples


def _repeats(samples: Samples) -> Iterator[tuple[Samples, int, float]]:
    """For each length: the segment that best repeats 4 to 8 times, its period, and how much of it repeats."""
    for length in (256 << shift for shift in range(14) if 256 << shift <= len(samples)):
        segments = np.lib.stride_tricks.sliding_window_view(samples, length)[:: length // 2][:SEGMENTS]
        power = np.abs(scipy.fft.fft(segments - segments.mean(1, keepdims=True))) ** 2
        lags = np.abs(scipy.fft.rfft(power)[:, : length // 4 + 2])
        shares = lags[:, length // 8 - 1 :] / (lags[:, :1] + 1e-30)
        shares -= np.median(shares, axis=1, keepdims=True)
        segment, lag = np.unravel_index(np.argmax(shares), shares.shape)
        if shares[segment, lag] > LEAST_REPEAT + 2 / np.sqrt(length):
            yield segments[segment] - segments[segment].mean(), int(lag) + length // 8 - 1, shares[segment, lag]


def _exact_period(segment: Samples, period: int) -> float:
    """From the peak of the correlation three periods on, between the samples."""
    power, frequency = np.abs(scipy.fft.fft(segment)) ** 2, scipy.fft.fftfreq(len(segment))
    lag = 3.0 * period
    for step in (0.5, 0.1, 0.02):
        lags = lag + step * np.arange(-5, 6)
        lag = lags[np.argmax([abs(power @ np.exp(2j * np.pi * frequency * one)) for one in lags])]
    return lag / 3


def _share_in_one_tone(segment: Samples, period: int, factor: int) -> float:
    """Rising or falling, and from whichever of four starts lies nearest to a symbol's."""
    windows = np.array([segment[period + quarter * period // 4 :][:period] for quarter in range(4)])
    sweep = np.exp(1j * np.pi * 2**factor * (np.arange(period) / period) ** 2).astype(np.complex64)
    size = scipy.fft.next_fast_len(2 * period)
    peaks = np.abs(scipy.fft.fft(np.array([windows * sweep, windows * sweep.conj()]), size)).max(axis=2) ** 2
    return float((peaks / (period * (np.abs(windows) ** 2).sum(1) + 1e-30)).max())


def measure_chirps(samples: Samples) -> Chirps | None:
    """Return None unless they hold a run of like chirps soon after their first signal."""
    power = np.abs(samples[: len(samples) // 128 * 128] - samples.mean()).reshape(-1, 128).mean(1)
    first = 128 * int(np.argmax(power >= (power.max() + power.min()) / 2)) if len(power) else 0
    fits = [
        (share, factor, period, segment)
        for segment, period, repeated in _repeats(samples[first:])
        for factor in FACTORS
        if 2**factor < 1.1 * period and (share := _share_in_one_tone(segment, period, factor)) > LEAST_SHARE * repeated
    ]
    if not fits:
        return None
    _, factor, period, segment = max(fits, key=lambda fit: fit[0])
    return Chirps(factor, _exact_period(segment, period))

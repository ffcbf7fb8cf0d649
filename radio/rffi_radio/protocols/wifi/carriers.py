"""Take out a steady carrier that lies between a channel's tones and its edge. It would hide every preamble."""

import numpy as np
import scipy.fft

from rffi_radio.dsp.arrays import Ints, Samples, compiled
from rffi_radio.dsp.rotation import correlate, power_of, rotate
from rffi_radio.protocols.wifi.preamble import FFT_SIZE

STRETCH, GLIMPSES = 4096, 4  # each stretch of this many samples is looked at this often, for a symbol's time
NEAREST = 27.5 / FFT_SIZE  # cycles per sample: the 52 tones end at 26, and 802.11n's at 28
LEAST_SHARE = 0.005  # of the strongest signal's power: a weaker carrier counts as noise
MOST_CARRIERS = 3
_SMOOTHING, _BLOCK = np.hanning(19)[1:-1], 32  # a carrier is followed over 512 samples, or 80 kHz
_GUARD = np.arange(29, 36)
_WAVES = np.hanning(FFT_SIZE) * np.exp(2j * np.pi * np.outer(_GUARD, np.arange(FFT_SIZE)) / FFT_SIZE)
_WAVES = (_WAVES / np.hanning(FFT_SIZE).sum()).astype(np.complex64)


@compiled
def _suspects(samples: Samples) -> Ints:
    """The stretches in which one bin of the guard band stands out at every glimpse. The last takes what is over."""
    count = max(1, len(samples) // STRETCH) * (len(samples) >= GLIMPSES * FFT_SIZE)
    suspect = np.zeros(count, np.bool_)
    for index in range(count):
        part = samples[index * STRETCH : len(samples) if index + 1 == count else (index + 1) * STRETCH]
        least, mean, power = np.full(len(_GUARD), np.inf), np.zeros(len(_GUARD)), 0.0
        for glimpse in range(GLIMPSES):
            first = (len(part) - FFT_SIZE) * (2 * glimpse + 1) // (2 * GLIMPSES)
            symbol = part[first : first + FFT_SIZE]
            power += float(correlate(symbol, symbol).real) / (FFT_SIZE * GLIMPSES)
            for k in range(len(_GUARD)):
                line = power_of(correlate(symbol, _WAVES[k]))
                least[k], mean[k] = min(least[k], line), mean[k] + line / GLIMPSES
        suspect[index] = least.max() > min(power / 8, max(LEAST_SHARE * power, 8 * mean.min()))
    return np.flatnonzero(suspect)


def _carrier(samples: Samples, signal_power: float) -> Samples | None:
    """The strongest one, if there is one."""
    size = scipy.fft.next_fast_len(4 * len(samples))
    first = round(NEAREST * size)
    power = np.abs(scipy.fft.fft(samples, size)[first:-first] / len(samples)) ** 2
    peak = 1 + int(np.argmax(power[1:-1]))
    if not power[peak] > max(LEAST_SHARE * signal_power, 30 * np.median(power)):
        return None
    below, at, above = power[peak - 1 : peak + 2]
    frequency = float(first + peak + np.clip((above - below) / (4 * at - 2 * (above + below) + 1e-30), -1, 1)) / size
    firsts = np.arange(0, len(samples), _BLOCK)
    counts = np.diff(firsts, append=len(samples))
    sums, weights = (
        np.convolve(values, _SMOOTHING)[len(_SMOOTHING) // 2 :][: len(firsts)]
        for values in (np.add.reduceat(rotate(samples, -frequency), firsts), counts)
    )
    envelope = np.interp(np.arange(len(samples)), firsts + (counts - 1) / 2, sums / weights)
    return rotate(envelope.astype(np.complex64), frequency)


def without_carriers(samples: Samples) -> Samples:
    """samples: at 20 MS/s. They are returned as they are if they hold no such carrier."""
    suspects = _suspects(samples)
    out, margin = samples.copy() if len(suspects) else samples, _BLOCK * len(_SMOOTHING) // 2
    for first in (suspects * STRETCH).tolist():
        stop = first + STRETCH if first + 2 * STRETCH <= len(samples) else len(samples)
        low = max(0, first - margin)
        part = samples[low : stop + margin].copy()
        symbols = part[: len(part) // FFT_SIZE * FFT_SIZE].reshape(-1, FFT_SIZE)
        signal_power = float(symbols.var(1).max())
        for _ in range(MOST_CARRIERS):
            if (carrier := _carrier(part, signal_power)) is None:
                break
            part -= carrier
            signal_power = float(symbols.var(1).max())
        out[first:stop] = part[first - low : stop - low]
    return out

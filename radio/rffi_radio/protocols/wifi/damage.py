"""Whether a Wi-Fi preamble reached the samples whole. Each field repeats, whatever the radio and the channel did.

The limits lie just beyond what real and simulated radios show by themselves: `python -m benchmarks.faults undamaged`.
"""

import numpy as np

from rffi_radio.bursts import COLLISION, GAIN_STEP, LOST_SAMPLES, MISSING_START, POOR_FIT, SWAPPED_IQ, WRONG_SAMPLE_RATE
from rffi_radio.dsp.arrays import Floats, Samples, compiled
from rffi_radio.dsp.fourier import fft, twiddles
from rffi_radio.dsp.levels import centre
from rffi_radio.dsp.resampling import cut
from rffi_radio.dsp.rotation import correlate, cycles_of, power_of, rotate
from rffi_radio.dsp.steps import SIGMAS, late_onset, sharpest_step
from rffi_radio.protocols.wifi.preamble import FFT_SIZE, LONG_TONES, PREAMBLE_SAMPLES, SHORT_PERIOD, SHORT_TONES

WORST_CLOCK = 300e-6  # twice what the cheapest receiver and the sender can be out by together
EDGE = 8  # samples at each end of a field that mix with its neighbour, and are not fitted
LEAST_STEP = 0.03  # of the level
LOUDEST_START = 1.4  # no amplifier starts this far above its level, and a receiver's AGC does

# Windows of 16 samples, each compared with the one a period later: first in the short field, then in the long.
_SHORT_WINDOWS, _LONG_WINDOWS = np.arange(EDGE, 121, 8), np.arange(176, 233, 8)
_WINDOWS, _FIRST_LONG = np.concatenate([_SHORT_WINDOWS, _LONG_WINDOWS]), len(_SHORT_WINDOWS)
# The share of each that may fail to repeat: more at the start of a field, for the turn-on and for echoes.
_UNREPEATED = 0.008 + np.concatenate([0.1 * 0.8 ** np.arange(_FIRST_LONG), 0.02 * 0.3 ** np.arange(8)])
_SHORT_STOP, _STEADY_FROM = 152, 72
_SAMPLES = np.arange(EDGE, _SHORT_STOP)
_FALLS = LEAST_STEP + 0.05 * np.exp(-(_SAMPLES - EDGE) / 16)
_RISES = np.where(_SAMPLES < 17, 0.5, _FALLS)  # an amplifier may ramp up in steps, within the first period
_SHORT_AT, _LONG_AT, _ROOTS = 24, 182, twiddles(FFT_SIZE)
_ALIGN = np.exp(2j * np.pi * np.arange(FFT_SIZE) * (_LONG_AT - 192 - _SHORT_AT) / FFT_SIZE)
_SHORT_TO_LONG = (_ALIGN * LONG_TONES * SHORT_TONES.conj() * 3 / 13).astype(np.complex64)


@compiled
def _repeats(burst: Samples, first: int) -> tuple[Floats, Floats, Floats]:
    """For each window: the energy that does not repeat at any gain, its own energy, and that a period later."""
    left, early, late = np.zeros((3, len(_WINDOWS)))
    for w in range(len(_WINDOWS)):
        at, lag = max(_WINDOWS[w], first + 2), SHORT_PERIOD if w < _FIRST_LONG else FFT_SIZE
        one, other = burst[at : at + SHORT_PERIOD], burst[at + lag : at + lag + SHORT_PERIOD]
        early[w], late[w] = correlate(one, one).real + 1e-9, correlate(other, other).real + 1e-9
        left[w] = (early[w] + late[w]) / 2 - np.sqrt((early[w] - late[w]) ** 2 / 4 + power_of(correlate(one, other)))
    return left, early, late


@compiled
def _short_levels(burst: Samples, first: int) -> tuple[Floats, Floats]:
    """Each sample's envelope over that of the field's steady end, and its weight."""
    usual = np.zeros(SHORT_PERIOD)
    levels, weights = np.empty(_SHORT_STOP), np.zeros(_SHORT_STOP)
    for n in range(_SHORT_STOP):
        levels[n] = np.sqrt(power_of(burst[n]))
        usual[n % SHORT_PERIOD] += levels[n] * (SHORT_PERIOD / (_SHORT_STOP - _STEADY_FROM)) * (n >= _STEADY_FROM)
    for n in range(_SHORT_STOP):
        levels[n] /= usual[n % SHORT_PERIOD] + 1e-9
        weights[n] = usual[n % SHORT_PERIOD] ** 2 * (n >= first)
    return levels, weights


@compiled
def _delay(early: Samples, late: Samples, used: Samples) -> float:
    """By how many samples the second of two like symbols is late, given their spectra."""
    total = 0j
    for k in range(-26, 11):
        if used[k] and used[k + 16]:
            total += late[k + 16] * np.conj(early[k + 16] * late[k]) * early[k]
    return -cycles_of(total) * FFT_SIZE / 16


@compiled
def _smoothness(long: Samples, mirrored: bool) -> float:
    """How alike the channel is on neighbouring tones: near 1 for any real channel, if the tones are the standard's."""
    total, energy, last = 0j, 1e-20, 0j
    for k in range(-26, 27):
        channel = (np.conj(long[-k]) if mirrored else long[k]) * LONG_TONES[k]
        total, energy, last = total + channel * np.conj(last), energy + power_of(channel), channel
    return abs(total) / energy * 52 / 50


@compiled
def _between_fields(short: Samples, long: Samples) -> tuple[float, float]:
    """On their common tones: the share by which their channels differ in shape, and the log of the long's gain."""
    match, first, second = 0j, 1e-20, 1e-20
    for k in range(-24, 25, 4):
        one, other = short[k] * _SHORT_TO_LONG[k], long[k] * (k != 0)
        match, first, second = match + one * np.conj(other), first + power_of(one), second + power_of(other)
    return 1 - abs(match) / np.sqrt(first * second), np.log(second / first) / 2


@compiled
def _spectra(burst: Samples) -> tuple[Samples, Samples, Samples, Samples]:
    short, long, size = burst[_SHORT_AT:], burst[_LONG_AT:], FFT_SIZE
    return (
        fft(short[:size], _ROOTS),
        fft(short[size : 2 * size], _ROOTS),
        fft(long[:size], _ROOTS),
        fft(long[size : 2 * size], _ROOTS),
    )


@compiled
def _aligned(samples: Samples, start: int, cfo: float) -> Samples:
    first = max(0, start)
    return rotate(cut(centre(samples[first : start + PREAMBLE_SAMPLES]), start - first, PREAMBLE_SAMPLES), -cfo)


@compiled
def stretch_of(samples: Samples, start: int, cfo: float) -> float:
    """How much longer than nominal the preamble's symbols are, as a fraction."""
    _, _, long, again = _spectra(_aligned(samples, start, cfo))
    return _delay(long, again, LONG_TONES) / FFT_SIZE


@compiled
def _name_break(share: Floats, left: Floats, early: Floats, late: Floats) -> int:
    """A second signal adds its energy, and goes on. Lost samples spoil only the windows that span the gap."""
    spoiled = share > 8 * share.min() + _UNREPEATED
    short, long = spoiled[:_FIRST_LONG].sum(), spoiled[_FIRST_LONG:].sum()
    if short > 5 or (short and long > 3):
        return COLLISION
    added = late[_FIRST_LONG:].sum() - early[_FIRST_LONG:].sum()
    return COLLISION if not short and added > left[_FIRST_LONG:].sum() else LOST_SAMPLES


@compiled
def _gain(early: Samples, late: Samples) -> float:
    return np.log((correlate(late, late).real + 1e-20) / (correlate(early, early).real + 1e-20)) / 2


@compiled
def _steps_later(early: Floats, late: Floats, short: float, between: float, long: float, spread: float) -> bool:
    """Whether the level steps after the short field, by more than a slow transient would carry it on.

    short, between, long: the log of its change over 64 samples of the short field, the next 94 and the last 64.
    """
    sign = np.sign(between)
    if abs(between) - 1.5 * max(0.0, sign * short, sign * long) > 2 * LEAST_STEP + SIGMAS * 0.22 * spread:
        return True
    usual = early[_FIRST_LONG:].mean()
    for count in (1, 2, 3):  # windows of 16, 32 and 48 samples
        for w in range(_FIRST_LONG, len(early) - 2 * count + 2):
            before, after = early[w : w + 2 * count : 2].sum(), late[w : w + 2 * count : 2].sum()
            change, error = np.log(after / before) / 2, spread * np.sqrt(usual / SHORT_PERIOD / min(before, after))
            if abs(change) - max(0.0, np.sign(change) * between / 1.5) > LEAST_STEP + SIGMAS * error:
                return True
    return False


@compiled
def preamble_damage(samples: Samples, start: int, cfo: float) -> int:
    """Return a place in `DAMAGES`. samples: at 20 MS/s. cfo: cycles per sample."""
    burst, first = _aligned(samples, start, cfo), max(0, -start)
    left, early, late = _repeats(burst, first)
    energy = np.empty(len(left))  # of a window of that field; the long symbol's own varies with its peaks
    energy[:_FIRST_LONG] = np.maximum(early, late)[:_FIRST_LONG]
    energy[_FIRST_LONG:] = np.maximum(early, late)[_FIRST_LONG:].mean()
    share = left / energy
    noise = min(np.median(share[2:_FIRST_LONG]), np.median(share[_FIRST_LONG:])) * 1.15 + 1e-6  # over the signal
    spread = np.sqrt(noise / max(0.2, 1 - noise))

    short, short_again, long, long_again = _spectra(burst)
    both = long + long_again
    smooth, mirrored = _smoothness(both, False), _smoothness(both, True)
    if mirrored > max(smooth, 0.6):
        return SWAPPED_IQ
    early_delay, delay = _delay(short, short_again, SHORT_TONES), _delay(long, long_again, LONG_TONES)
    doubt = SIGMAS * 0.1 * spread  # in samples: 52 tones time a symbol to a tenth of the noise's amplitude
    if abs(delay + early_delay) / 2 > WORST_CLOCK * FFT_SIZE + doubt and 0.5 < early_delay / delay < 2:
        return WRONG_SAMPLE_RATE

    levels, weights = _short_levels(burst, first)
    power = weights[_STEADY_FROM:].mean()
    if late_onset(levels, weights, noise * power) > EDGE:
        return MISSING_START
    broken = share - 3.5 * noise - _UNREPEATED
    unlike, change = _between_fields(short_again, long)
    # Energy does not depend on what repeats, so a gain step is told from a break by a level that stays changed.
    lasting = abs(np.log(late[_FIRST_LONG - 1] / early[0])) > 0.4 and broken[_FIRST_LONG:].max() <= 0
    if broken.max() > 0 and not (lasting and share.max() < 0.3 and (broken > 0).sum() <= 4):
        stepped = np.abs(np.log(late / early))[_FIRST_LONG:].max() > 0.4 and share.max() < 0.1
        return GAIN_STEP if stepped and (broken > 0).sum() <= 3 else _name_break(share, left, early, late)
    if broken.max() > 0:
        return GAIN_STEP
    if abs(delay) > WORST_CLOCK * FFT_SIZE + 1.5 * doubt:  # the short field times less surely
        return WRONG_SAMPLE_RATE if early_delay / delay > 0.25 else LOST_SAMPLES
    if unlike > 0.02 + 2 * spread**2:
        return LOST_SAMPLES
    if smooth < 0.6 - spread**2 / 4:
        return POOR_FIT

    if sharpest_step(levels[EDGE:], weights[EDGE:], 0.6 * noise * power, _RISES, _FALLS, 4, 32)[0] >= 0:
        return GAIN_STEP
    if np.sqrt(early[0] / late[_FIRST_LONG - 1]) > LOUDEST_START + SIGMAS * spread / 4:
        return GAIN_STEP
    return (
        GAIN_STEP
        if _steps_later(early, late, _gain(short, short_again), change, _gain(long, long_again), spread)
        else 0
    )

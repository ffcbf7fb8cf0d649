"""Decode a burst and modulate it again, to pair each symbol that was heard with the one that was sent."""

from typing import NamedTuple

import numpy as np

from rffi_radio.dsp.arrays import Ints, Samples, compiled
from rffi_radio.dsp.rotation import phasor, power_of
from rffi_radio.protocols.addresses import wifi_sender
from rffi_radio.protocols.wifi import frames
from rffi_radio.protocols.wifi.coding import GUARD, HT_LONG_TONES, SHORT_GUARD, SIGNAL_MODE, Mode
from rffi_radio.protocols.wifi.frames import LONG, LONGEST, SIGNAL, SYMBOL
from rffi_radio.protocols.wifi.modulation import modulate
from rffi_radio.protocols.wifi.preamble import FFT_SIZE, LONG_TONES, PREAMBLE_SAMPLES
from rffi_radio.protocols.wifi.signalling import SIGNALLING_SYMBOLS, Layout, legacy_channel, read_signalling
from rffi_radio.protocols.wifi.spectra import lead, spectra
from rffi_radio.protocols.wifi.wide import announces_duplicate, is_management

# About 1 ms. By then noise at 15 dB moves the image less than the real router's own moves between captures (0.0015).
FITTED_SYMBOLS = 256
FITTED_SAMPLES = PREAMBLE_SAMPLES + (SIGNALLING_SYMBOLS + FITTED_SYMBOLS) * SYMBOL

_OPENING = np.array([*LONG, *range(SIGNAL, SIGNAL + SIGNALLING_SYMBOLS * SYMBOL, SYMBOL)])
_HT_SCALE = np.float32(np.sqrt(52 / 56))  # 56 tones share the power of 52
_LONG_WEIGHT = np.abs(LONG_TONES)


class Symbols(NamedTuple):
    """Symbols that passed through one channel. The HT fields have their own, as antennas are delayed afresh."""

    heard: Samples  # [symbol, bin], less the carrier offset, with a mean power of about 1 on each tone
    sent: Samples  # [symbol, bin]; a legacy tone has a mean power of 1
    positions: Ints  # [symbol]: where each starts, after its guard, in samples from the start of the preamble
    guard: int
    signalling: int  # this many, from the first, are known to be read rightly


class Decoded(NamedTuple):
    stop: int  # the sample after the last one read, from the start of the preamble
    unsupported: bool = False
    parts: tuple[Symbols, ...] = ()
    address: str | None = None
    checked: bool = False  # the frame's check vouches for every data symbol
    mode: Mode = SIGNAL_MODE  # of the data
    noise: float = 1.0  # on one tone, from the difference between the long symbols
    level: float = 1.0  # by which the transforms were multiplied
    maybe_duplicate: bool = True  # nothing in it rules out copies on the neighbouring channels


def has_56_tones(sent: Samples) -> bool:
    """Whether [symbol, bin] has the four tones that HT and HE add to the legacy 52."""
    return bool(sent[0, 28])


def _at_unit_power(sent: Samples) -> Samples:
    return sent * _HT_SCALE if has_56_tones(sent) else sent


def _held(positions: range, guard: int, length: int) -> range:
    """Those of the symbols that a burst of `length` samples holds."""
    return range(positions.start, min(positions.stop, length - FFT_SIZE + lead(guard) + 1), positions.step)


@compiled
def _lateness(burst: Samples, positions: Ints, early: int, cfo: float) -> int:
    """Return how many samples later to cut symbols with a short guard: where the guard best repeats their end.

    The preamble's timing is not enough, since an antenna's cyclic shift moves it by up to half of that guard.
    """
    phase, mismatch = phasor(-cfo * FFT_SIZE), np.zeros(SHORT_GUARD + 4)
    for position in positions:
        first = position - early - SHORT_GUARD // 2
        if first + len(mismatch) + FFT_SIZE <= len(burst):
            for n in range(len(mismatch)):
                mismatch[n] += power_of(burst[first + n] - burst[first + n + FFT_SIZE] * phase)
    best, least = 0, np.inf
    for n in range(1, len(mismatch) - 1):
        around = mismatch[n - 1] + mismatch[n] + mismatch[n + 1]
        if 0 < around < least:
            best, least = n - SHORT_GUARD // 2, around
    return best


@compiled
def _padded(bits: Ints, period: Ints, count: int) -> Ints:
    """After the tail come scrambled zeros."""
    out = np.empty(count, np.uint8)
    for n in range(min(count, len(bits))):
        out[n] = bits[n]
    for n in range(len(bits), count):
        out[n] = period[n % len(period)]
    return out


@compiled
def _noise(opening: Samples) -> float:
    """On one tone, from the difference between the long symbols."""
    energy = 0.0
    for k in range(FFT_SIZE):
        energy += power_of(opening[0, k] - opening[1, k]) * _LONG_WEIGHT[k]
    return energy / (2 * 52)


def decode(burst: Samples, cfo: float) -> Decoded:
    """burst: 20 MS/s from the start of a preamble, as far as the capture goes. cfo: cycles per sample."""
    count = len(_held(range(SIGNAL, _OPENING[-1] + 1, SYMBOL), GUARD, len(burst)))
    nothing = Decoded(min(len(burst), PREAMBLE_SAMPLES))
    if not count:
        return nothing
    long = burst[LONG[0] : PREAMBLE_SAMPLES]
    power = float(np.vdot(long, long).real) * FFT_SIZE / (2 * 52)
    if not 0 < power < np.inf:
        return nothing
    level = power**-0.5
    opening = spectra(burst, _OPENING[: 2 + count], lead(GUARD), cfo, level)
    sent, clear, layout, unsupported = read_signalling(opening)
    count = len(sent)
    signalling = Symbols(opening[2 : 2 + count], _at_unit_power(sent), _OPENING[2 : 2 + count], GUARD, count)
    stop, noise = min(len(burst), PREAMBLE_SAMPLES + count * SYMBOL), _noise(opening)
    states_width = count > 2  # HT, VHT or HE signalling passed its check
    found = Decoded(stop, unsupported, (signalling,), noise=noise, level=level, maybe_duplicate=not states_width)
    if layout is not None:
        found = _decode_data(burst, cfo, legacy_channel(opening), layout, found)
    return found if clear or found.checked or found.address or found.unsupported else nothing


def _decode_data(burst: Samples, cfo: float, channel: Samples, layout: Layout, found: Decoded) -> Decoded:
    mode, guard, [signalling] = layout.mode, layout.guard, found.parts
    held = _held(frames.data_positions(layout), guard, min(len(burst), LONGEST))
    if not held:
        return found
    positions = np.arange(held.start - held.step, held.stop, held.step)  # from the HT-LTF, or the L-SIG
    if guard == SHORT_GUARD:
        positions += _lateness(burst, positions[1:], lead(guard), cfo)
        positions = positions[positions + FFT_SIZE - lead(guard) <= len(burst)]
    heard = spectra(burst, positions, lead(guard), cfo, found.level)
    bits = frames.read_data(heard[1:], heard[0] * HT_LONG_TONES if mode.ht else channel, layout)
    sound = frames.passing(frames.frames_in(bits, layout))

    count = min(len(positions), FITTED_SYMBOLS)
    padded = _padded(bits, frames.scrambling(bits), (count - 1) * mode.data_bits)
    data = modulate(padded, mode, frames.data_pilots(mode))
    sent = _at_unit_power(np.concatenate([HT_LONG_TONES[None] if mode.ht else signalling.sent, data]))
    part = Symbols(heard[:count], sent, positions[:count], guard, 0 if mode.ht else 1)
    duplicate = not mode.ht and any(announces_duplicate(frame, bits) for frame in sound)
    return Decoded(
        stop=min(len(burst), int(positions[-1]) + FFT_SIZE),
        unsupported=duplicate or (found.unsupported and not sound),
        parts=(signalling, part) if mode.ht else (part,),
        address=next(filter(None, map(wifi_sender, sound)), None),
        checked=bool(sound) and not layout.aggregate,
        mode=mode,
        noise=found.noise,
        level=found.level,
        maybe_duplicate=found.maybe_duplicate and not any(map(is_management, sound)),
    )

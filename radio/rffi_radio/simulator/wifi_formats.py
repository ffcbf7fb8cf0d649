"""Wi-Fi frames that a 20 MHz legacy or HT receiver hears but mostly cannot read: 40 and 80 MHz, and 802.11ax uplinks.

Everything up to the end of HT-SIG, VHT-SIG-A or HE-SIG-A is the standard's, and so is the whole of a non-HT
duplicate. Later symbols fill the right tones for the right time, but with random values, pilots included.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rffi_radio.dsp.arrays import Ints
from rffi_radio.protocols.wifi.coding import (
    GUARD,
    HT_MODES,
    LEGACY_MODES,
    SERVICE_BITS,
    SIGNAL_MODE,
    TAIL_BITS,
    Mode,
    crc8,
    pilots,
)
from rffi_radio.protocols.wifi.modulation import constellation
from rffi_radio.protocols.wifi.preamble import FFT_SIZE
from rffi_radio.simulator.traffic import WideFormat, one_of
from rffi_radio.simulator.wifi_frames import (
    LEGACY_TONES,
    ROTATIONS,
    SHORT_FIELD,
    Field,
    Frame,
    bits_of,
    duration_signal,
    frame_fields,
    ht_signal,
    modulate,
)

HE_FFT_SIZE, HE_GUARD = 256, 32  # 12.8 and 1.6 µs
HE_MOST_SYMBOLS = 375  # that fit in the 5.484 ms that an L-SIG can announce
MOST_POWER_CONTROL_DB = 10  # the access point turns near stations down, so that all arrive alike


class Allocation(NamedTuple):
    """The subcarriers that data symbols fill."""

    subcarriers: Ints
    data_tones: int
    bins: int

    def symbols_for(self, size_bytes: int, mode: Mode) -> int:
        data_bits = self.data_tones * mode.data_bits // 52
        return -(-(SERVICE_BITS + 8 * size_bytes + TAIL_BITS) // data_bits)


def _both_sides(least: int, most: int) -> Ints:
    return np.r_[-most : 1 - least, least : most + 1]


HT40, VHT80 = Allocation(_both_sides(2, 58), 108, 128), Allocation(_both_sides(2, 122), 234, 256)
# The whole 242-tone resource unit, and either 106-tone one.
RESOURCE_UNITS = (
    Allocation(_both_sides(2, 122), 234, HE_FFT_SIZE),
    Allocation(np.arange(-122, -16), 102, HE_FFT_SIZE),
    Allocation(np.arange(17, 123), 102, HE_FFT_SIZE),
)


def _random_field(where: Allocation, symbols: int, bits_per_tone: int, rng: Generator, every: int = 1) -> Field:
    used = where.subcarriers[where.subcarriers % every == 0]
    tones = np.zeros((symbols, where.bins), np.complex64)
    tones[:, used] = rng.choice(constellation(bits_per_tone), (symbols, len(used))) * np.sqrt(LEGACY_TONES / len(used))
    return Field(tones)


def _duplicated(fields: list[Field], channels: int) -> list[Field]:
    return [field.duplicated(channels) for field in fields]


def _mcs(mode: Mode) -> int:
    """9 Mb/s has no twin, and becomes MCS 0."""
    twin = mode._replace(ht=True)
    return HT_MODES.index(twin) if twin in HT_MODES else 0


def wide_frame(format: WideFormat, data: bytes, mode: Mode, rng: Generator) -> Frame:
    """`data` at the format's nearest rate to `mode`."""
    channels, mcs = 2 if format.endswith("40") else 4, _mcs(mode)
    if format.startswith("duplicate"):
        legacy = mode._replace(ht=False)
        legacy = legacy if legacy in LEGACY_MODES.values() else LEGACY_MODES[0b1100]
        fields = _duplicated(frame_fields(data, legacy, rng).fields, channels)
        return Frame(fields, format, mode.bits_per_tone, channels)
    where = HT40 if format == "ht40" else VHT80
    symbols = where.symbols_for(len(data), HT_MODES[mcs])
    if format == "ht40":
        training = 1  # HT-LTF
        signal = [ht_signal(mcs | 1 << 7, len(data))]
    else:
        training = 2  # VHT-LTF and VHT-SIG-B
        # 80 MHz, group 63 (one user), a partial AID, one stream, the long guard and BCC; reserved bits are set.
        value = 2 | 1 << 2 | 63 << 4 | int(rng.integers(512)) << 13 | 1 << 23 | mcs << 28 | 1 << 33
        bits = bits_of(value | crc8(value, 34) << 34, 48)
        plain, turned = (modulate(bits, SIGNAL_MODE, pilots(1, False), axis=axis).tones for axis in (1, 1j))
        signal = [Field(np.array([plain[0], turned[1]]))]
    head = _duplicated([duration_signal(3 + training + symbols), *signal, SHORT_FIELD], channels)
    rotation = np.fft.ifftshift(np.repeat(ROTATIONS[channels], FFT_SIZE))
    rest = [_random_field(where, training, 1, rng), _random_field(where, symbols, mode.bits_per_tone, rng)]
    return Frame([*head, *(Field(field.tones * rotation) for field in rest)], format, mode.bits_per_tone, channels)


def triggered_frame(size_bytes: int, mode: Mode, rng: Generator) -> Frame:
    """An 802.11ax trigger-based uplink (HE TB PPDU) of 20 MHz."""
    where = one_of(RESOURCE_UNITS, rng)
    symbols = min(HE_MOST_SYMBOLS, where.symbols_for(size_bytes, HT_MODES[_mcs(mode)]))
    later = [
        _random_field(where, 1, 1, rng, every=8)._replace(first=0, stop=160),  # HE-STF: five periods of 1.6 µs
        _random_field(where, 1, 1, rng, every=2)._replace(first=-HE_GUARD, stop=HE_FFT_SIZE // 2),  # 2x HE-LTF
        _random_field(where, symbols, mode.bits_per_tone, rng)._replace(first=-HE_GUARD, stop=HE_FFT_SIZE),
    ]
    # A length of 1 modulo 3 and a repeated L-SIG mark the format. Four more tones sound the channel's edges.
    duration = 3 + -(-sum(field.length for field in later) // (FFT_SIZE + GUARD))
    legacy = np.concatenate([duration_signal(duration, short_by=2, position=n).tones for n in (0, 1)])
    legacy[:, [-28, -27, 27, 28]] = [-1, -1, -1, 1]
    # Format 0, a BSS colour, no spatial reuse, 20 MHz, no TXOP duration; reserved bits are set. Half a CRC-8.
    value = int(rng.integers(1, 64)) << 1 | 1 << 23 | 127 << 26 | 511 << 33
    signal = modulate(bits_of(value | (crc8(value, 42) & 15) << 42, 52), HT_MODES[0], pilots(2, False))
    level = np.float32(np.sqrt(LEGACY_TONES / 56))  # the preamble's tones are as strong as the 56 that follow
    fields, control_db = [Field(legacy * level), signal, *later], rng.uniform(0, MOST_POWER_CONTROL_DB)
    return Frame(fields, "he_tb", mode.bits_per_tone, preamble_level=float(level), control_db=control_db)

"""How 802.11 encodes bits as tones at 20 MHz: rates, scrambler, convolutional code, interleaver and pilots."""

from functools import cache
from typing import NamedTuple

import numpy as np

from rffi_radio.dsp.arrays import Floats, Ints, Samples, compiled
from rffi_radio.protocols.wifi.preamble import LONG_TONES

GENERATORS = (0o133, 0o171)  # the highest bit is the newest input
SERVICE_BITS, TAIL_BITS = 16, 6
GUARD, SHORT_GUARD = 16, 8
PILOT_TONES = np.array([-21, -7, 7, 21])
DELIMITER_SIGNATURE = 0x4E  # of each frame in an aggregate

HT_LONG_TONES: Samples = LONG_TONES.copy()
HT_LONG_TONES[[-28, -27, 27, 28]] = [1, 1, -1, -1]

# Which of the code's outputs are sent.
_HALF, _TWO_THIRDS, _THREE_QUARTERS, _FIVE_SIXTHS = "11", "1110", "111001", "1110011001"


class Mode(NamedTuple):
    bits_per_tone: int
    kept: str
    ht: bool = False

    @property
    def coded_bits(self) -> int:
        """Per symbol."""
        return self.bits_per_tone * (52 if self.ht else 48)

    @property
    def data_bits(self) -> int:
        """Per symbol."""
        return self.coded_bits * len(self.kept) // (2 * self.kept.count("1"))

    def symbols_for(self, size_bytes: int) -> int:
        return -(-(SERVICE_BITS + 8 * size_bytes + TAIL_BITS) // self.data_bits)


SIGNAL_MODE = Mode(1, _HALF)
# By the L-SIG's rate field, first bit lowest: 6, 9, 12, 18, 24, 36, 48 and 54 Mb/s.
LEGACY_MODES = {
    0b1011: SIGNAL_MODE,
    0b1111: Mode(1, _THREE_QUARTERS),
    0b1010: Mode(2, _HALF),
    0b1110: Mode(2, _THREE_QUARTERS),
    0b1001: Mode(4, _HALF),
    0b1101: Mode(4, _THREE_QUARTERS),
    0b1000: Mode(6, _TWO_THIRDS),
    0b1100: Mode(6, _THREE_QUARTERS),
}
# MCS 0 to 7.
HT_MODES = [
    *(mode._replace(ht=True) for mode in LEGACY_MODES.values() if mode != Mode(1, _THREE_QUARTERS)),
    Mode(6, _FIVE_SIXTHS, ht=True),
]


@cache
def scrambler(first_seven: int) -> Ints:
    """One period, 127 bits, of x^7 + x^4 + 1, given its first seven with the first lowest."""
    bits = [first_seven >> n & 1 for n in range(7)]
    while len(bits) < 127:
        bits.append(bits[-7] ^ bits[-4])
    return np.array(bits, np.uint8)


@cache
def tones(ht: bool) -> Ints:
    """The data subcarriers in order, then the four pilots."""
    edge = 28 if ht else 26
    return np.r_[np.setdiff1d(np.arange(-edge, edge + 1), [0, *PILOT_TONES]), PILOT_TONES]


@cache
def pilots(first: int, rotating: bool) -> Floats:
    """One period of [symbol, pilot], from the `first`th symbol after the preamble. HT data rotates the pattern."""
    symbol = np.arange(4 * 127)[:, None]
    polarity = 1 - 2.0 * scrambler(0b1110000)[(first + symbol) % 127]
    return (polarity * np.array([1, 1, 1, -1])[(np.arange(4) + symbol * rotating) % 4]).astype(np.float32)


@cache
def places(mode: Mode) -> Ints:
    """For each bit on a symbol's tones, its place among the code's outputs for that symbol."""
    count, columns, step = mode.coded_bits, 13 if mode.ht else 16, max(1, mode.bits_per_tone // 2)
    coded = np.arange(count)
    spread = count // columns * (coded % columns) + coded // columns
    sent_as = step * (spread // step) + (spread + count - columns * spread // count) % step
    kept = np.flatnonzero(np.resize([flag == "1" for flag in mode.kept], 2 * mode.data_bits))
    return kept[np.argsort(sent_as)]


def level_step(bits_per_tone: int) -> float:
    """Half the distance between neighbouring points, at unit power."""
    return 1.0 if bits_per_tone == 1 else (1.5 / (2**bits_per_tone - 1)) ** 0.5


def crc8(value: int, bits: int) -> int:
    """The check on the HT-SIG and on a delimiter; in both numbers the first bit sent is lowest."""
    register = 0xFF
    for n in range(bits):
        register = register >> 1 ^ (0xE0 if (register ^ value >> n) & 1 else 0)
    return register ^ 0xFF


@compiled
def number(bits: Ints) -> int:
    """First bit lowest; at most 63 of them."""
    value = 0
    for n in range(len(bits)):
        value |= int(bits[n]) << n
    return value

"""How LoRa encodes bytes as symbols: header, whitening, Hamming code, diagonal interleaver and Gray code.

A block of 4 + parity symbols carries as many nibbles as each symbol has bits. The first block has the header,
and two bits fewer than the spreading factor; in the low-rate mode, so have the rest.
"""

from binascii import crc_hqx
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from rffi_radio.dsp.arrays import Floats, Ints, compiled

HEADER_NIBBLES, HEADER_PARITY = 5, 4
_HEADER_CHECKS = (0x12F, 0x257, 0x49A, 0x8E1, 0xF00)  # the header's bits that each bit of its checksum covers
_HAMMING = (0b0111, 0b1110, 0b1011, 0b1101)


class Header(NamedTuple):
    size_bytes: int
    parity: int  # bits per nibble: the coding rate is 4 / (4 + parity)
    has_crc: bool

    def nibbles(self) -> list[int]:
        fields = self.size_bytes << 4 | self.parity << 1 | self.has_crc
        check = sum((fields & mask).bit_count() % 2 << bit for bit, mask in enumerate(_HEADER_CHECKS))
        return [fields >> 8, fields >> 4 & 15, fields & 15, check >> 4, check & 15]

    @classmethod
    def parse(cls, nibbles: list[int]) -> Self | None:
        header = cls(nibbles[0] << 4 | nibbles[1], nibbles[2] >> 1, bool(nibbles[2] & 1))
        return header if 1 <= header.parity <= 4 and header.nibbles() == nibbles[:HEADER_NIBBLES] else None

    def later_blocks(self, spreading_factor: int, bits: int) -> int:
        """How many blocks of `bits` bits a symbol follow the first."""
        left = HEADER_NIBBLES + 2 * self.size_bytes + 4 * self.has_crc - (spreading_factor - 2)
        return max(0, -(-left // bits))


@cache
def _whitening() -> bytes:
    """One period, which is as long as the longest payload."""
    states = [0xFF]
    while len(states) < 255:
        states.append((states[-1] << 1 & 0xFF) | (states[-1] & 0xB8).bit_count() % 2)
    return bytes(states)


def whiten(data: bytes) -> bytes:
    """Its own inverse. data: at most 255 bytes."""
    return (int.from_bytes(data) ^ int.from_bytes(_whitening()[: len(data)])).to_bytes(len(data))


def crc(payload: bytes) -> bytes:
    """The payload's remainder by the CCITT polynomial, as sent."""
    return (crc_hqx(payload[:-2], 0) ^ int.from_bytes(payload[-2:], "big")).to_bytes(2, "little")


@cache
def _codewords(parity: int) -> Ints:
    """[nibble, bit]"""
    masks = (1, 2, 4, 8, *((0b1111,) if parity == 1 else _HAMMING[:parity]))
    return np.array([[(nibble & mask).bit_count() % 2 for mask in masks] for nibble in range(16)])


def encode_block(nibbles: Ints, parity: int, spreading_factor: int) -> Ints:
    bits, symbol = len(nibbles), np.arange(4 + parity)[:, None]
    gray = _codewords(parity)[nibbles[(symbol + np.arange(bits)) % bits], symbol]
    index = np.bitwise_xor.accumulate(gray[:, ::-1], axis=1) @ (1 << np.arange(bits)[::-1])
    return ((index << spreading_factor - bits) + 1) % 2**spreading_factor


@compiled
def _soft_bits(strengths: Floats, bits: int) -> Floats:
    """Return [symbol, bit], lowest bit first: the strongest value that sets it, less the strongest that does not.

    With two bits fewer than the spreading factor, each value reads as the nearest that is 1 modulo 4.
    """
    symbols, size = strengths.shape
    soft, best, merged = np.empty((symbols, bits), np.float32), np.empty(size, np.float32), size >> bits
    for symbol in range(symbols):
        for index in range(1 << bits):
            best[index] = 0
            for value in range(index * merged + 1 - merged // 4, (index + 1) * merged + 1 - merged // 4):
                best[index] = max(best[index], strengths[symbol, np.uint64(value & size - 1)])
        # A Gray code's lowest bit runs 0, 1, 1, 0. Merging neighbours leaves the same code, one bit shorter.
        for bit in range(bits):
            ones = zeros = np.float32(0)
            for pair in range(1 << bits - bit - 1):
                even, odd = best[np.uint64(2 * pair)], best[np.uint64(2 * pair + 1)]
                ones, zeros = max(ones, even if pair & 1 else odd), max(zeros, odd if pair & 1 else even)
                best[pair] = max(even, odd)
            soft[symbol, bit] = ones - zeros
    return soft


@compiled
def _likeliest(soft: Floats, codewords: Ints) -> Ints:
    width, bits = codewords.shape[1], soft.shape[1]
    nibbles, own = np.zeros(len(soft) // width * bits, np.int64), np.empty(width, np.float32)
    for at in range(len(nibbles)):
        for symbol in range(width):
            own[symbol] = soft[at // bits * width + symbol, (at - symbol) % bits]
        best = -np.inf
        for nibble in range(16):
            score = 0.0
            for symbol in range(width):
                score += own[symbol] * codewords[nibble, symbol]
            if score > best:
                best, nibbles[at] = score, nibble
    return nibbles


def decode_blocks(strengths: Floats, bits: int, parity: int) -> list[int]:
    """Return the likeliest nibbles of whole blocks, from the strength of each [symbol, value]."""
    return _likeliest(_soft_bits(strengths, bits), _codewords(parity)).tolist()

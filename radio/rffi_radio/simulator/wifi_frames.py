"""Wi-Fi frames, and the OFDM symbols that follow the preamble to carry them."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from rffi_radio.dsp.arrays import Floats, Ints, Samples
from rffi_radio.protocols.addresses import MAC_BYTES, address_bytes
from rffi_radio.protocols.wifi import coding, modulation
from rffi_radio.protocols.wifi.coding import GUARD, SERVICE_BITS, SIGNAL_MODE, TAIL_BITS, Mode, crc8, pilots
from rffi_radio.protocols.wifi.preamble import FFT_SIZE, LONG_TONES, SHORT_TONES

LEGACY_TONES = 52  # every symbol has the power of this many unit tones
MOST_BYTES = 4095  # that an L-SIG can announce
# By the number of 20 MHz channels: what each is multiplied by, lowest first, to keep a wide frame's peaks down.
ROTATIONS = {
    count: np.array(phasors, np.complex64) for count, phasors in {1: [1], 2: [1, 1j], 4: [1, -1, -1, -1]}.items()
}
_RATE_FIELDS = {mode: rate for rate, mode in coding.LEGACY_MODES.items()}


class Field(NamedTuple):
    """For each symbol, the samples (at 20 MS/s) from `first` to `stop` of the periodic signal with its tones."""

    tones: Samples  # [symbol, bin], in FFT order across the frame's whole width
    first: int = -GUARD
    stop: int = FFT_SIZE

    @property
    def length(self) -> int:
        return len(self.tones) * (self.stop - self.first)

    def duplicated(self, channels: int) -> Self:
        """The same on each of several 20 MHz channels, at the same total power."""
        copies = np.kron(ROTATIONS[channels] / np.float32(np.sqrt(channels)), np.fft.fftshift(self.tones, 1))
        return self._replace(tones=np.fft.ifftshift(copies, 1))


class Frame(NamedTuple):
    """Everything after the legacy preamble."""

    fields: list[Field]
    format: str
    bits_per_tone: int  # of its data, which sets the transmit power
    channels: int = 1  # of 20 MHz
    preamble_level: float = 1
    control_db: float | None = None  # how far the access point that triggered it has turned its power down


SHORT_FIELD = Field(SHORT_TONES[None])
_HT_LONG_FIELD = Field(coding.HT_LONG_TONES[None] * np.float32(np.sqrt(LEGACY_TONES / 56)))


def filler(mode: Mode, rng: Generator) -> Frame:
    """Two symbols that mean nothing, at the power of a frame in `mode`."""
    tones = np.where(rng.random((2, FFT_SIZE)) < 0.5, LONG_TONES, -LONG_TONES)
    return Frame([Field(tones)], "ht" if mode.ht else "legacy", mode.bits_per_tone)


def with_check(frame: bytes) -> bytes:
    return frame + zlib.crc32(frame).to_bytes(4, "little")


def data_frame(address: str, size_bytes: int, rng: Generator) -> bytes:
    """A frame from `address` with random contents, and its check."""
    if len(sender := address_bytes(address)) != MAC_BYTES:
        raise ValueError(f"{address} is not a MAC address")
    return with_check(b"\x08\x01" + rng.bytes(8) + sender + rng.bytes(max(8, size_bytes - 20)))


def aggregate(frames: Sequence[bytes]) -> bytes:
    out = b""
    for frame in frames:
        head = len(frame) << 4
        out += bytes(-len(out) % 4) + head.to_bytes(2, "little") + bytes([crc8(head, 16), coding.DELIMITER_SIGNATURE])
        out += frame
    return out


def bits_of(value: int, count: int) -> Ints:
    """Lowest first."""
    packed = np.frombuffer(value.to_bytes(-(-count // 8), "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little")


def modulate(bits: Ints, mode: Mode, pilot_values: Floats, guard: int = GUARD, axis: complex = 1) -> Field:
    """axis: j to rotate the data by a quarter."""
    tones = modulation.modulate(bits, mode, pilot_values, axis)
    return Field(tones * np.float32((LEGACY_TONES / len(coding.tones(mode.ht))) ** 0.5), -guard)


def _legacy_signal(mode: Mode, size_bytes: int, position: int = 0) -> Field:
    if size_bytes > MOST_BYTES:
        raise ValueError(f"the frame is too long: an L-SIG announces at most {MOST_BYTES} bytes, or 5.484 ms")
    signal = _RATE_FIELDS[mode] | size_bytes << 5
    return modulate(bits_of(signal | signal.bit_count() % 2 << 17, 24), SIGNAL_MODE, pilots(position, False))


def duration_signal(symbols: int, short_by: int = 0, position: int = 0) -> Field:
    """An L-SIG that says only how many 4 µs `symbols` follow it. position: 1 for its repeat."""
    return _legacy_signal(SIGNAL_MODE, 3 * symbols - 3 - short_by, position)


def ht_signal(mcs_and_width: int, size_bytes: int, aggregated: bool = False, short_guard: bool = False) -> Field:
    if size_bytes >= 2**16:
        raise ValueError("the frame is too long: an HT-SIG announces at most 65535 bytes")
    signal = mcs_and_width | size_bytes << 8 | 0b111 << 24 | aggregated << 27 | short_guard << 31
    return modulate(bits_of(signal | crc8(signal, 34) << 34, 48), SIGNAL_MODE, pilots(1, False), axis=1j)


def frame_fields(
    data: bytes, mode: Mode, rng: Generator, *, short_guard: bool = False, aggregated: bool = False
) -> Frame:
    """A 20 MHz frame that carries `data`. Only HT has the short guard and aggregates."""
    symbols, stop = mode.symbols_for(len(data)), SERVICE_BITS + 8 * len(data)
    count = symbols * mode.data_bits
    bits = np.tile(coding.scrambler(int(rng.integers(1, 128))), count // 127 + 1)[:count]
    bits[SERVICE_BITS:stop] ^= np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
    bits[stop : stop + TAIL_BITS] = 0
    if not mode.ht:
        fields = [_legacy_signal(mode, len(data)), modulate(bits, mode, pilots(1, False))]
        return Frame(fields, "legacy", mode.bits_per_tone)
    guard = coding.SHORT_GUARD if short_guard else GUARD
    fields = [
        duration_signal(4 + -(-symbols * (FFT_SIZE + guard) // (FFT_SIZE + GUARD))),
        ht_signal(coding.HT_MODES.index(mode), len(data), aggregated, short_guard),
        SHORT_FIELD,
        _HT_LONG_FIELD,
        modulate(bits, mode, pilots(3, True), guard),
    ]
    return Frame(fields, "ht", mode.bits_per_tone)

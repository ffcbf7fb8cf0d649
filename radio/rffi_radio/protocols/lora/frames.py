"""Read a LoRa frame with an explicit header."""

from typing import NamedTuple

import numpy as np

from rffi_radio.dsp.arrays import Floats
from rffi_radio.protocols.lora import coding
from rffi_radio.protocols.lora.chirps import SYMBOLS
from rffi_radio.protocols.lora.coding import HEADER_NIBBLES, HEADER_PARITY, Header
from rffi_radio.protocols.lora.demodulation import Demodulator
from rffi_radio.protocols.lora.preambles import LONGEST
from rffi_radio.protocols.lora.runs import RUN
from rffi_radio.protocols.window import Window

SYNC_SYMBOLS = 2
MOST_UP_CHIRPS = 1024  # a second at SF7, as is sent to wake a sleeping receiver; a stream holds them all meanwhile
_AT_ONCE = 24


class Frame(NamedTuple):
    header: Header
    payload: bytes
    checked: bool  # it has a CRC, which is right


def _pass_preamble(symbols: Demodulator) -> bool:
    """The usual preamble is tried first, so that a stream need not wait for a long one."""
    done, count = 0, symbols.room(SYMBOLS + SYNC_SYMBOLS + 1)
    while count:
        strengths = symbols.read(count, down_from=RUN + SYNC_SYMBOLS - done)
        if len(strengths) < count:
            symbols.skip_down_chirps()
            return True
        done += count
        if done > LONGEST and np.count_nonzero(strengths.argmax(1)) > count / 2:  # the up-chirps have stopped
            break
        count = symbols.room(min(_AT_ONCE, MOST_UP_CHIRPS + SYNC_SYMBOLS + 1 - done))
    return False


def _read(symbols: Demodulator, count: int) -> Floats | None:
    return symbols.read(count) if symbols.room(count) == count else None


def decode(symbols: Demodulator) -> Frame | None:
    """Return None if there is no header that passes its check, or the frame is cut short."""
    bits = factor = symbols.settings.spreading_factor
    if symbols.settings.segment == "preamble" and not _pass_preamble(symbols):
        return None
    if (first_block := _read(symbols, 4 + HEADER_PARITY)) is None:
        return None
    nibbles = coding.decode_blocks(first_block, factor - 2, HEADER_PARITY)
    if (header := Header.parse(nibbles)) is None:
        return None
    width = 4 + header.parity
    if (later := _read(symbols, width * header.later_blocks(factor, bits))) is None:
        return None
    # No field announces the low-rate mode, and senders differ on when to use it. Its values are all 1 modulo 4.
    if np.count_nonzero(later.argmax(1) % 4 == 1) > 0.75 * len(later):
        bits -= 2
        if (rest := _read(symbols, width * header.later_blocks(factor, bits) - len(later))) is None:
            return None
        later = np.concatenate([later, rest])
    nibbles += coding.decode_blocks(later, bits, header.parity)
    pairs = zip(nibbles[HEADER_NIBBLES::2], nibbles[HEADER_NIBBLES + 1 :: 2], strict=False)
    data, size = bytes(low | high << 4 for low, high in pairs), header.size_bytes
    payload = coding.whiten(data[:size])
    return Frame(header, payload, header.has_crc and data[size : size + 2] == coding.crc(payload))


def follow(window: Window, start: float, cfo_hz: float) -> Demodulator:
    """A crystal that moves the carrier moves the clock too, and a mistuning does not. From halfway, either is found."""
    settings = window.settings
    stretch = -cfo_hz / settings.carrier_hz / 2 if settings.carrier_hz else 0.0
    return Demodulator(window, settings, start, settings.tuning_offset_hz + cfo_hz, np.clip(stretch, -60e-6, 60e-6))


def read_frame(window: Window, start: float, cfo_hz: float) -> Frame | None:
    """`decode` the burst that starts at that sample. Raises NotYet."""
    return decode(follow(window, start, cfo_hz))


def checked_frames(window: Window, start: float, cfo_hz: float) -> list[bytes]:
    frame = read_frame(window, start, cfo_hz)
    return [frame.payload] if frame and frame.checked else []

"""Read a Wi-Fi frame after its preamble: legacy OFDM, and single-stream HT in the mixed format."""

import zlib
from collections.abc import Iterator
from math import ceil

import numpy as np
import scipy.fft

from rffi_radio.dsp.arrays import Floats, Ints, Samples, compiled
from rffi_radio.dsp.resampling import downconvert
from rffi_radio.protocols.wifi import coding
from rffi_radio.protocols.wifi.carriers import without_carriers
from rffi_radio.protocols.wifi.coding import GUARD, SERVICE_BITS, TAIL_BITS, Mode, crc8, number, pilots
from rffi_radio.protocols.wifi.demodulation import read_bits
from rffi_radio.protocols.wifi.preamble import FFT_SIZE, LONG_START, PREAMBLE_SAMPLES
from rffi_radio.protocols.wifi.signalling import SIGNALLING_SYMBOLS, Layout, legacy_channel, read_signalling
from rffi_radio.protocols.window import Window
from rffi_radio.settings import WIFI_BANDWIDTH_HZ

SYMBOL = GUARD + FFT_SIZE
EARLY = 3  # samples by which each transform starts inside its guard, clear of the next symbol
LONGEST = 110_000  # samples: the most that an L-SIG can announce
# Where each field's first transform starts.
SIGNAL = PREAMBLE_SAMPLES + GUARD
HT_LONG = SIGNAL + 4 * SYMBOL
LONG = [LONG_START, LONG_START + FFT_SIZE]
_BINS = np.arange(FFT_SIZE)


def _spectra(window: Window, start: float, cfo_hz: float, positions: list[int]) -> Samples:
    """Return [position, bin], from positions in 20 MS/s samples after `start`."""
    settings = window.settings
    ratio = settings.sample_rate / WIFI_BANDWIDTH_HZ
    first, count = round(start + (SYMBOL - EARLY) * ratio), ceil((positions[-1] + FFT_SIZE - SYMBOL + 4) * ratio)
    offset_hz = settings.tuning_offset_hz + cfo_hz
    samples = downconvert(window.samples(first, count), settings.sample_rate, WIFI_BANDWIDTH_HZ, offset_hz)
    return scipy.fft.fft(without_carriers(samples)[np.array(positions)[:, None] + (_BINS - SYMBOL)], overwrite_x=True)


def _read_layout(window: Window, start: float, cfo_hz: float) -> Layout | None:
    return read_signalling(
        _spectra(window, start, cfo_hz, [*LONG, SIGNAL, SIGNAL + SYMBOL, SIGNAL + 2 * SYMBOL])
    ).layout


def frame_stop(window: Window, start: float, cfo_hz: float) -> float:
    """The end of the data if we can decode it, or else of the signalling symbols."""
    stop = PREAMBLE_SAMPLES + SIGNALLING_SYMBOLS * SYMBOL
    if layout := _read_layout(window, start, cfo_hz):
        stop = min(LONGEST, max(stop, data_positions(layout)[-1] + FFT_SIZE))
    return start + stop * window.settings.sample_rate / WIFI_BANDWIDTH_HZ


def read_frames(window: Window, start: float, cfo_hz: float) -> list[bytes]:
    """Return the burst's MAC frames unchecked: one, several from an aggregate, or none if it cannot be read."""
    layout = _read_layout(window, start, cfo_hz)
    if layout is None:
        return []
    data = data_positions(layout)
    stop = data[-1] + FFT_SIZE
    if stop > LONGEST or not window.reaches(start + stop * window.settings.sample_rate / WIFI_BANDWIDTH_HZ):
        return []
    training = [HT_LONG] if layout.mode.ht else LONG
    spectra = _spectra(window, start, cfo_hz, [*training, *data])
    channel = spectra[0] * coding.HT_LONG_TONES if layout.mode.ht else legacy_channel(spectra)
    return frames_in(read_data(spectra[len(training) :], channel, layout), layout)


def data_positions(layout: Layout) -> range:
    """Where each data symbol starts, after its guard, in samples from the start of the preamble."""
    pitch = FFT_SIZE + layout.guard
    first = (HT_LONG if layout.mode.ht else SIGNAL) + pitch
    return range(first, first + layout.mode.symbols_for(layout.size_bytes) * pitch, pitch)


def read_data(spectra: Samples, channel: Samples, layout: Layout) -> Ints:
    """Return the data field's bits, still scrambled, as far as its tail. spectra: [symbol, bin]."""
    count = SERVICE_BITS + 8 * layout.size_bytes + TAIL_BITS
    return read_bits(spectra, channel, layout.mode, data_pilots(layout.mode), count)


def data_pilots(mode: Mode) -> Floats:
    return pilots(3 if mode.ht else 1, mode.ht)


def scrambling(bits: Ints) -> Ints:
    """Return one period of the sequence that scrambled a data field, which starts with zeros."""
    return coding.scrambler(number(bits[:7]))


@compiled
def _plain_bytes(bits: Ints, period: Ints, most: int) -> Ints:
    stop = min(len(bits), SERVICE_BITS + 8 * most)
    out, at = np.zeros(max(0, stop - SERVICE_BITS + 7) // 8, np.uint8), SERVICE_BITS
    for byte in range(len(out)):
        value = 0
        for n in range(min(8, stop - SERVICE_BITS - 8 * byte)):
            value |= (bits[np.uint64(SERVICE_BITS + 8 * byte + n)] ^ period[np.uint64(at)]) << n
            at = at + 1 if at + 1 < len(period) else 0
        out[byte] = value
    return out


def frames_in(bits: Ints, layout: Layout) -> list[bytes]:
    """Return the MAC frames in a data field's scrambled bits, unchecked."""
    data = _plain_bytes(bits, scrambling(bits), layout.size_bytes).tobytes()
    return list(_unpack(data)) if layout.aggregate else [data]


def _unpack(aggregate: bytes) -> Iterator[bytes]:
    """Stops at a damaged delimiter: a search for the next could find one that a payload only quotes."""
    at = 0
    while at + 4 <= len(aggregate):
        head = int.from_bytes(aggregate[at : at + 2], "little")
        if aggregate[at + 2 : at + 4] != bytes([crc8(head, 16), coding.DELIMITER_SIGNATURE]):
            return
        if size := head >> 4:
            yield aggregate[at + 4 : at + 4 + size]
        at += 4 + size + -size % 4


def passing(frames: list[bytes]) -> list[bytes]:
    """Return the frames that pass their check, without it."""
    return [frame[:-4] for frame in frames if zlib.crc32(frame[:-4]).to_bytes(4, "little") == frame[-4:]]


def checked_frames(window: Window, start: float, cfo_hz: float) -> list[bytes]:
    return passing(read_frames(window, start, cfo_hz))

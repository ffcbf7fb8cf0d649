"""The symbols after a Wi-Fi preamble that say what kind of frame follows.

| format | after the L-SIG | told by |
|---|---|---|
| legacy (a, g) | data | anything else |
| HT (n) | HT-SIG | both symbols are BPSK turned a quarter |
| VHT (ac) | VHT-SIG-A | only its second symbol is |
| HE (ax), EHT (be) | RL-SIG, then HE-SIG-A or U-SIG | the RL-SIG repeats the L-SIG |
"""

from typing import NamedTuple

import numpy as np

from rffi_radio.dsp.arrays import Samples, compiled
from rffi_radio.dsp.rotation import power_of
from rffi_radio.protocols.wifi import coding
from rffi_radio.protocols.wifi.coding import GUARD, HT_MODES, SIGNAL_MODE, Mode, crc8, number, pilots
from rffi_radio.protocols.wifi.demodulation import read_bits
from rffi_radio.protocols.wifi.modulation import modulate
from rffi_radio.protocols.wifi.preamble import FFT_SIZE, LONG_TONES

SIGNALLING_SYMBOLS = 4  # the most that are read
# A field read rightly at 2 dB agrees 0.97 with its symbols; the codeword nearest to random BPSK, about 0.75.
AGREES = 0.93
# Of a symbol's energy, the share that its ideal tones explain: 0.4 at 0 dB, and 0.25 for the nearest to mere noise.
PRESENT = 0.36
TURNED = 0.4  # of `_quarter_turn`: what BPSK gives at 0 dB, and three standard deviations for noise

_DATA = np.isin(np.arange(FFT_SIZE), coding.tones(False)[:-4] % FFT_SIZE)
_QUARTER = np.where(_DATA, 1j, 1).astype(np.complex64)  # pilots are never turned
_HT_AXES, _VHT_AXES = np.array([_QUARTER, _QUARTER]), np.array([np.ones_like(_QUARTER), _QUARTER])
_HE_EDGES = np.zeros(FFT_SIZE, np.complex64)  # four more tones in the L-SIG and RL-SIG, which train HE-SIG-A's
_HE_EDGES[[-28, -27, 27, 28]] = [-1, -1, -1, 1]
_HALF_LONG = LONG_TONES / 2
_HE_MODE = HT_MODES[0]  # HE-SIG-A has the same 52 data tones and interleaver


class Layout(NamedTuple):
    mode: Mode
    size_bytes: int
    guard: int = GUARD
    aggregate: bool = False


class Signalling(NamedTuple):
    tones: Samples  # [symbol, bin]: what was sent, from the L-SIG on
    clear: bool  # the samples agree with `tones`, so they were read rightly
    layout: Layout | None = None  # of the data, where we can decode it
    # Wider than 20 MHz, or sent on an access point's carrier; or of a format that can be, and unreadable.
    unsupported: bool = False


def legacy_channel(spectra: Samples) -> Samples:
    """spectra: [symbol, bin], starting with the two long symbols."""
    return (spectra[0] + spectra[1]) * _HALF_LONG


@compiled
def _match(spectra: Samples, channel: Samples, sent: Samples) -> tuple[float, float]:
    """Return how far BPSK symbols agree in sign with `sent`, from -1 to 1, and the share of their energy explained.

    Each is that of the worst symbol.
    """
    agreement = present = 1.0
    for s in range(len(sent)):
        total, heard, expected, size = 0j, 1e-30, 1e-30, 1e-30
        for k in range(FFT_SIZE):
            total += spectra[s, k] * np.conj(channel[k] * sent[s, k])
            heard += power_of(spectra[s, k]) * (channel[k] != 0)
            expected += power_of(channel[k] * sent[s, k])
        for k in range(FFT_SIZE):
            size += abs((spectra[s, k] * np.conj(channel[k] * sent[s, k] * total)).real)
        agreement, present = min(agreement, power_of(total) / size), min(present, power_of(total) / heard / expected)
    return agreement, present


def _agrees(spectra: Samples, channel: Samples, sent: Samples) -> bool:
    agreement, present = _match(spectra, channel, sent)
    return agreement > AGREES and present > PRESENT


@compiled
def _quarter_turn(spectrum: Samples, channel: Samples) -> float:
    """Return 1 for BPSK that is turned a quarter, -1 for plain BPSK, and about 0 for noise or silence."""
    turned, heard, expected = 0.0, 0.0, 1e-30
    for k in range(FFT_SIZE):
        matched = spectrum[k] * np.conj(channel[k]) * _DATA[k]
        turned -= (matched * matched).real
        heard += power_of(matched)
        expected += power_of(channel[k]) ** 2 * _DATA[k]
    return turned / max(heard, expected)


def read_signalling(spectra: Samples) -> Signalling:
    """spectra: [symbol, bin]: the two long symbols, the L-SIG and up to three more."""
    channel, symbols = legacy_channel(spectra), spectra[2:]
    bits = read_bits(symbols[:1], channel, SIGNAL_MODE, pilots(0, False), 24)
    signal, sent = number(bits), modulate(bits, SIGNAL_MODE, pilots(0, False))
    mode, length = coding.LEGACY_MODES.get(signal & 0x1F), signal >> 5 & 0xFFF
    if mode is None or signal.bit_count() % 2:
        return Signalling(sent, clear=False)
    legacy = Signalling(sent, _agrees(symbols, channel, sent), Layout(mode, length))
    if mode != SIGNAL_MODE or len(symbols) < 2:  # every later format announces 6 Mb/s
        return legacy
    unread = legacy._replace(layout=None)
    if _agrees(symbols[1:], channel, sent):  # the first two symbols have the same pilots
        return _read_he(symbols, channel, unread, length)
    turns = [_quarter_turn(symbol, channel) for symbol in symbols[1:3]]
    ht = turns[0] > 0
    if not ht and turns[-1] < TURNED:
        return legacy
    if len(symbols) < 3:
        return unread
    axes = _HT_AXES if ht else _VHT_AXES
    bits = read_bits(symbols[1:3] * axes.conj(), channel, SIGNAL_MODE, pilots(1, False), 48)
    signal, more = number(bits), modulate(bits, SIGNAL_MODE, pilots(1, False)) * axes
    if crc8(signal, 34) != signal >> 34:
        sure = turns[1] > TURNED and abs(turns[0]) > TURNED  # of the format, though not of the bandwidth
        return (unread if ht else legacy)._replace(unsupported=legacy.clear and sure)
    clear = legacy.clear and _agrees(symbols[1:], channel, more)
    wide = signal >> 7 & 1 if ht else signal & 0b11
    return Signalling(np.concatenate([sent, more]), clear, _ht_layout(signal) if ht else None, clear and wide > 0)


def _ht_layout(signal: int) -> Layout | None:
    # The low byte is the MCS and the 40 MHz flag. The mask is of STBC, LDPC and extension streams.
    if signal & 0xFF >= len(HT_MODES) or signal >> 28 & 0b110111:
        return None
    guard = coding.SHORT_GUARD if signal >> 31 & 1 else GUARD
    return Layout(HT_MODES[signal & 0xFF], signal >> 8 & 0xFFFF, guard, bool(signal >> 27 & 1))


def _read_he(symbols: Samples, channel: Samples, legacy: Signalling, length: int) -> Signalling:
    """symbols: from the L-SIG on. length: the L-SIG's field, whose remainder by 3 tells the formats apart."""
    repeated = legacy._replace(tones=np.repeat(legacy.tones + _HE_EDGES, 2, axis=0))
    if len(symbols) < SIGNALLING_SYMBOLS:
        return repeated
    channel = channel + (symbols[0] + symbols[1]) * (_HE_EDGES / 2)
    bits = read_bits(symbols[2:], channel, _HE_MODE, pilots(2, False), 52)
    signal, more = number(bits), modulate(bits, _HE_MODE, pilots(2, False))
    # The extended-range format fails here, as it should: its preamble is sent 3 dB louder.
    if crc8(signal, 42) & 0xF != signal >> 42 or not _agrees(symbols[2:], channel, more):
        return repeated._replace(unsupported=all(abs(_quarter_turn(one, channel)) > TURNED for one in symbols[2:]))
    if length % 3 == 1:  # one user; bit 0 is clear in a trigger-based frame
        width, triggered = signal >> 19 & 0b11, not signal & 1
    elif length % 3 == 2:  # several users
        width, triggered = signal >> 15 & 0b111, False
    else:  # U-SIG: an uplink (bit 6) of type 0 is trigger-based
        width, triggered = signal >> 3 & 0b111, bool(signal >> 6 & 1) and not signal >> 26 & 0b11
    return Signalling(np.concatenate([repeated.tones, more]), legacy.clear, None, width > 0 or triggered)

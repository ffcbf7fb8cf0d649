"""Signs that a legacy frame is one copy of several, sent side by side across 40 MHz or more (non-HT duplicate).

Its L-SIG does not say so. But the carrier then lies outside the channel, and the amplifier sees every copy, so
the leak, the image and the compression all differ from those of the same radio at 20 MHz.
"""

import numpy as np

from rffi_radio.dsp.arrays import Ints, Samples, compiled
from rffi_radio.dsp.rotation import correlate, phasor, power_of
from rffi_radio.protocols.addresses import wifi_sender
from rffi_radio.protocols.wifi.preamble import FFT_SIZE, LONG_START, LONG_TONES

EDGE = FFT_SIZE // 2  # the bin at 10 MHz either way
_MANAGEMENT, _CONTROL = 0, 1
_EDGE_ODDS = 1e7  # against noise making such a line
_EDGE_SYMBOLS = 5  # in fewer, what spills from like symbols can look steady
_EDGE_LEAST = 0.002  # of the signal's amplitude: a weaker line may be any spur
_NEAREST, _TONES_TRIED, _FEWEST_TONES = FFT_SIZE - 26, 16, 6  # of the next channel's tones
_COPY_LEAST = 0.03  # of the channel's power: a copy may be faded or filtered, but splatter is 28 dB down
_COPY_COHERENCE = 0.7  # a copy at 4 dB gives this much


def _is_of_kind(frame: bytes, kind: int) -> bool:
    """And names its sender."""
    return bool(frame) and frame[0] >> 2 & 3 == kind and wifi_sender(frame) is not None


def announces_duplicate(frame: bytes, bits: Ints) -> bool:
    """Whether a control frame says that it is wide. bits: its data field, still scrambled.

    The group bit of the sender's address says that bits 5 and 6 of the scrambling sequence give the bandwidth.
    """
    signals = _is_of_kind(frame, _CONTROL) and frame[10] & 1
    return bool(signals and (bits[5] or bits[6]))


def is_management(frame: bytes) -> bool:
    """Beacons and their like are sent on one channel, below 6 GHz. So is a frame whose signalling says 20 MHz.

    Some access points keep their carrier in the middle of 40 MHz even then. These frames let one be recognised.
    """
    return _is_of_kind(frame, _MANAGEMENT)


@compiled
def carrier_at_edge(edge: Samples, gains: Samples, positions: Ints, cfo: float) -> bool:
    """Whether the sender's carrier leaks at the channel's edge, as it does in the middle of 40 MHz.

    edge: [symbol], the bin at 10 MHz. A line that follows the sender's phase is told from one
    of the receiver's own, which stands still at 10 MHz.
    """
    count = len(edge)
    spur = np.empty(count, np.complex64)
    for s in range(count):
        spur[s] = phasor(-cfo * positions[s])
    shared, spurious = correlate(gains, spur), correlate(edge, spur)
    apart = correlate(gains, gains).real - power_of(shared) / count
    if count < _EDGE_SYMBOLS or apart < 0.01 * count:
        return False
    line = (correlate(edge, gains) - spurious * np.conj(shared) / count) / apart
    left = correlate(edge, edge).real - power_of(spurious) / count - power_of(line) * apart
    # An F test, since the noise here is unlike that on the tones: filtered, but with their spill in it.
    significant = power_of(line) * apart > left * (_EDGE_ODDS ** (1 / (count - 2)) - 1)
    return significant and power_of(line) > 52 * _EDGE_LEAST**2


@compiled
def _long_tones(
    samples: Samples, ratio: float, start: float, centre: float, first: int, step: int, count: int
) -> Samples:
    """Return [symbol, tone]: the response on `count` subcarriers from `first`, in each of the two long symbols."""
    out, length = np.empty((2, count), np.complex64), int(FFT_SIZE * ratio + 0.5)
    origin, wave = start + LONG_START * ratio, np.empty(length, np.complex64)
    for i in range(count):
        tone = first + step * i
        frequency = (centre + tone / FFT_SIZE) / ratio
        for n in range(length):
            wave[n] = phasor(frequency * n)
        for symbol in range(2):
            at = int(origin + (symbol * FFT_SIZE - 8) * ratio)
            out[symbol, i] = correlate(samples[at : at + length], wave) * phasor(-frequency * (at - origin))
            out[symbol, i] *= LONG_TONES[tone % FFT_SIZE]
    return out


def fills_next_channel(samples: Samples, ratio: float, start: float, centre: float) -> bool:
    """Whether a capture wider than the channel holds the same long symbols in the channel above or below.

    ratio: the sample rate over 20 MS/s. centre: the burst's frequency in `samples`, in units of 20 MHz.
    """
    for side in (1, -1):
        count = min(_TONES_TRIED, int((ratio / 2 - side * centre) * FFT_SIZE) - _NEAREST)
        if count < _FEWEST_TONES:
            continue
        copy = _long_tones(samples, ratio, start, centre, side * _NEAREST, side, count)
        power = np.vdot(copy, copy).real
        # Each tone must match the next one in the other symbol, which noise and other signals do not.
        if abs(np.vdot(copy[:, 1:], copy[::-1, :-1])) > _COPY_COHERENCE * power * (count - 1) / count:
            own = _long_tones(samples, ratio, start, centre, -25, 4, 13)
            if power / count > _COPY_LEAST * np.vdot(own, own).real / 13:
                return True
    return False

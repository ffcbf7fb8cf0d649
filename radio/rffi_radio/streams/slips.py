"""Find where a stream of 8-bit samples has lost one byte, after which every I is read as a Q."""

from collections.abc import Sequence

import numpy as np

from rffi_radio.dsp.arrays import Ints, Samples, compiled
from rffi_radio.front_end import FrontEnd, FrontEndSpec, receiver_for
from rffi_radio.samples import bytes_per_sample, decode
from rffi_radio.settings import RadioSettings
from rffi_radio.streams.plans import preamble_samples

MOST_TRIES = 2  # of the signals that start in one stretch; the next stretch has others
LOUDER = 3.0  # in power: a signal starts where the level rises by this much
# Swapped I and Q, or a LoRa downlink, also turn the right way when read a byte late. They then lie a sample apart.
CLEARER_DB = 1.0
_GLIMPSE = 32  # samples in each cell that give its level


def can_slip(settings: RadioSettings) -> bool:
    """Drivers lose whole bytes. With wider samples that leaves nothing but noise, which the diagnosis explains."""
    return bytes_per_sample(settings.datatype) == 2 and not settings.packet_samples and settings.segment == "preamble"


@compiled
def _onsets(values: Ints, signed: bool, cell: int, first: int, stop: int) -> Ints:
    """Return a sample shortly before each of the first signals that start between those two. values: bytes."""
    count, flip = max(0, min(stop // cell + 1, len(values) // (2 * cell)) - first // cell), np.uint8(128 * signed)
    means, power = np.empty(count), np.empty(count)
    for index in range(count):
        part = values[2 * cell * (first // cell + index) :][: 2 * _GLIMPSE]
        total = energy = np.int32(0)
        for n in range(len(part)):
            value = np.int32(np.uint8(part[n] ^ flip))
            total, energy = np.int32(total + value), np.int32(energy + value * value)
        means[index], power[index] = total / len(part), energy / len(part)
    zero = means.sum() / max(1, count)
    power += zero * (zero - 2 * means) + 1  # about the receiver's DC, and never under its rounding
    rises = np.minimum(power[2:-1], power[3:]) > LOUDER * power[:-3]
    rises[1:] &= ~rises[:-1]
    return (first // cell + np.flatnonzero(rises)[:MOST_TRIES]) * cell


def _snr_db(samples: Samples, settings: RadioSettings) -> float:
    bursts = FrontEnd(FrontEndSpec(protocol=settings.protocol)).read(samples, settings, only_first=True).bursts
    return float(bursts.snr_db[bursts.usable()].max(initial=-np.inf))


def _on_loudest_channel(samples: Samples, targets: Sequence[RadioSettings]) -> list[RadioSettings]:
    power, rate_hz = np.abs(np.fft.fft(samples - samples.mean())) ** 2, targets[0].sample_rate
    frequency_hz, half_hz = np.fft.fftfreq(len(samples), 1 / rate_hz), targets[0].signal_bandwidth_hz / 2
    offsets_hz = {target.tuning_offset_hz for target in targets}
    loudest_hz = max(offsets_hz, key=lambda offset_hz: power[np.abs(frequency_hz - offset_hz) < half_hz].sum())
    return [target for target in targets if target.tuning_offset_hz == loudest_hz]


def find_slip(data: bytes, targets: Sequence[RadioSettings], first: int, stop: int) -> int | None:
    """Return a sample between those two from which a whole burst shows only if `data` is read one byte later."""

    def read(at: int, target: RadioSettings, late: int) -> Samples:
        count = min(2 * preamble_samples(target), (len(data) - 1) // 2 - at)
        return decode(data[2 * at + late : 2 * (at + count) + late], target.datatype)

    signed, cell = targets[0].datatype == "ci8", receiver_for(targets[0]).lead_samples
    for at in _onsets(np.frombuffer(data, np.uint8), signed, cell, first, stop).tolist():
        for target in _on_loudest_channel(read(at, targets[0], 1), targets) if len(targets) > 1 else targets:
            if (snr_db := _snr_db(read(at, target, 1), target)) > -np.inf:
                as_read = read(at, target, 0)
                if snr_db > CLEARER_DB + max(_snr_db(as_read, target), _snr_db(as_read.conj(), target)):
                    return at
    return None

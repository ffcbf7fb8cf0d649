"""Other ways to read a capture, each with what to tell the user if it fits."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rffi_radio.checks.errors import RadioError
from rffi_radio.dsp.arrays import Floats, Samples
from rffi_radio.dsp.resampling import downconvert
from rffi_radio.protocols.implementation import Alternative, rate_flag
from rffi_radio.protocols.registry import PROTOCOLS
from rffi_radio.samples import FORMATS, bytes_per_sample, decode
from rffi_radio.settings import Datatype, RadioSettings

MOST_HEADER_BYTES = 1 << 14


class Guess(NamedTuple):
    advice: str
    samples: Samples
    settings: RadioSettings


def changed(base: Guess, alternatives: Iterable[Alternative]) -> Iterator[Guess]:
    """Leaves out those that change nothing or repeat another, and settings that cannot be."""
    seen = {base.settings}
    for advice, changes in alternatives:
        with suppress(RadioError):
            if (settings := base.settings.but(**changes)) not in seen:
                seen.add(settings)
                yield Guess(f"{base.advice} {advice}".strip(), base.samples, settings)


def other_settings(base: Guess) -> list[Alternative]:
    """Of the same protocol."""
    descriptor = base.settings.descriptor
    rates = (
        Alternative(f"The sample rate is wrong: pass {rate_flag(rate_hz)}.", {"sample_rate": rate_hz})
        for rate_hz in descriptor.usual_sample_rates_hz
    )
    return [*descriptor.implementation.alternatives(base.samples, base.settings), *rates]


def other_protocols(base: Guess) -> Iterator[Guess]:
    defaults = {name: own.default for name, own in base.settings.descriptor.settings.items()}
    others = (name for name in PROTOCOLS if name != base.settings.protocol)
    return changed(
        base,
        (
            Alternative(f"It is another protocol: pass --protocol {name}.", defaults | {"protocol": name})
            for name in others
        ),
    )


def views(base: Guess, power: Floats) -> Iterator[Guess]:
    """The samples mirrored, moved to the middle, or both. power: their spectrogram."""
    settings, rate = base.settings, base.settings.sample_rate
    swapped = f"{settings.descriptor.implementation.mirrored_cause}: save the complex conjugate."
    yield Guess(swapped, base.samples.conj(), settings)
    # The band that rises furthest above the noise; a median filter keeps the receiver's DC spike out of it.
    spectrum = power.mean(0)
    spectrum = np.median([np.roll(spectrum, shift) for shift in range(-3, 4)], axis=0)
    width = max(1, round(len(spectrum) * settings.signal_bandwidth_hz / rate))
    middle = np.convolve(spectrum, np.ones(width), "valid").argmax() + (width - 1) / 2
    offset = round((middle / len(spectrum) - 0.5) * rate, -3)
    if abs(offset - settings.tuning_offset_hz) > settings.signal_bandwidth_hz / 64:
        centre = settings.center_frequency
        flags = (
            f"its channel as --channel-frequency, near {(centre + offset) / 1e6:.3f}M"
            if centre
            else "--center-frequency and --channel-frequency"
        )
        advice = f"The signal is about {offset / 1e3:+.0f} kHz off centre: pass {flags}."
        moved = downconvert(base.samples, rate, rate, offset)
        yield Guess(advice, moved, settings.but(channel_frequency=None))
        yield Guess(f"{swapped} {advice}", moved.conj(), settings.but(channel_frequency=None))


def other_bytes(data: bytes, settings: RadioSettings) -> Iterator[Guess]:
    """The bytes as another datatype, or from a later one on."""
    for datatype in FORMATS:
        if datatype != settings.datatype:
            yield from _read(
                f"The datatype is wrong: pass --datatype {datatype}.", data, settings.but(datatype=datatype)
            )
    for out_of_step in range(bytes_per_sample(settings.datatype)):
        if skipped := out_of_step + _header_bytes(data[out_of_step:], settings.datatype):
            cause = "The samples are out of step, after a header or lost bytes" if out_of_step else "It has a header"
            cure = f"cut {skipped} byte(s) from the start (tail -c +{skipped + 1}), or state core:header_bytes"
            yield from _read(f"{cause}: {cure}.", data[skipped:], settings)


def _read(advice: str, data: bytes, settings: RadioSettings) -> Iterator[Guess]:
    unit = bytes_per_sample(settings.datatype) * (settings.packet_samples or 1)
    with suppress(RadioError):
        yield Guess(advice, decode(data[: len(data) // unit * unit], settings.datatype), settings)


def _header_bytes(data: bytes, datatype: Datatype) -> int:
    """Up to the last float near the start that is far larger than any later one. It would drown the signal."""
    component, width = FORMATS[datatype].component, bytes_per_sample(datatype)
    if component.kind != "f" or len(data) < 4 * width:
        return 0
    sizes = np.abs(np.frombuffer(data, component, len(data) // width * 2))
    head = min(MOST_HEADER_BYTES // component.itemsize, len(sizes) // 4)
    with np.errstate(invalid="ignore"):
        wild = np.flatnonzero(sizes[:head] / 100 > sizes[head:].max())
    return (int(wild[-1]) // 2 + 1) * width if len(wild) else 0

"""What a capture shows when no setting fits it, and what each fault of a burst means."""

import numpy as np

from rffi_radio.bursts import Damage, Fault
from rffi_radio.dsp.arrays import Floats, Samples
from rffi_radio.samples import SPOILED
from rffi_radio.settings import RadioSettings

CURES: dict[Damage | Fault, str] = {
    "clipped": "are clipped: lower the gain",
    "low_snr": "are too weak: move closer",
    "unsupported_frame": "are of a kind that cannot be compared, such as 40 MHz frames",
    "lost_samples": "lost samples: lower the sample rate, or record to a faster disk",
    "gain_step": "have a step in gain: turn the receiver's AGC off",
    "missing_start": "lack their start: turn the squelch off, and keep some samples before each packet",
    "collision": "collided with another signal",
    "wrong_sample_rate": "do not keep time with the stated sample rate",
    "swapped_iq": "have I and Q swapped",
    "poor_fit": "do not fit these settings, and may be another kind of signal",
}
LOUDER = 3.0  # in power; over a column of 64 samples or more, noise alone varies less
CARRIER = 30.0  # times the power beside it


def spoiled_samples(samples: Samples, first: int) -> str | None:
    places = first + np.flatnonzero((samples.real == SPOILED) | (samples.imag == SPOILED))
    return f"{len(places)} samples from {places[0]} to {places[-1]} are NaN or infinite." if len(places) else None


def carrier(power: Floats, settings: RadioSettings) -> str | None:
    """power: a spectrogram. The receiver's own DC is left out."""
    steady, bins = np.median(power, axis=0), power.shape[1]
    lines = steady / (np.median([np.roll(steady, shift) for shift in range(-6, 7)], axis=0) + 1e-30)
    lines[bins // 2 - 2 : bins // 2 + 3] = 0
    offset_hz = (int(np.argmax(lines)) / bins - 0.5) * settings.sample_rate
    if lines.max() < CARRIER or abs(offset_hz - settings.tuning_offset_hz) > settings.signal_bandwidth_hz:
        return None
    return f"A steady carrier lies about {offset_hz / 1e6:+.3g} MHz from the centre, and may hide the bursts."


def is_noise(power: Floats) -> bool:
    """Whether the level is alike at all times and, but for a filter's edges and steady lines, at all frequencies."""
    loudness, spectrum = power.sum(1), power.mean(0)
    spectrum = np.median([np.roll(spectrum, shift) for shift in range(-3, 4)], axis=0)
    return bool(
        loudness.max() < LOUDER * np.percentile(loudness, 10) and spectrum.max() < LOUDER * np.percentile(spectrum, 40)
    )

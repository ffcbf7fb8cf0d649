"""The Wi-Fi settings to try on a capture that does not fit, and the kinds of Wi-Fi that have no fingerprint here."""

from collections.abc import Iterator

import numpy as np

from rffi_radio.dsp.arrays import Samples
from rffi_radio.dsp.resampling import downconvert
from rffi_radio.protocols.implementation import Alternative, rate_flag
from rffi_radio.protocols.wifi.damage import WORST_CLOCK, stretch_of
from rffi_radio.protocols.wifi.detection import find_preambles
from rffi_radio.settings import WIFI_BANDWIDTH_HZ, RadioSettings

BARKER = np.repeat([1, -1, 1, 1, -1, 1, 1, 1, -1, -1, -1], 2)  # one 802.11b symbol, at 22 MS/s


def _measured_rate_hz(samples: Samples, settings: RadioSettings) -> float | None:
    """From the length of the long symbols. A preamble is found only at a rate that is within about 1%."""
    for factor in (1, 1.015, 0.985, 1.03, 0.97):
        rate_hz = factor * settings.sample_rate
        baseband = downconvert(samples - samples.mean(), rate_hz, WIFI_BANDWIDTH_HZ, settings.tuning_offset_hz)
        if stretches := [stretch_of(baseband, int(start), cfo) for start, cfo in find_preambles(baseband).tolist()]:
            return float(f"{rate_hz * (1 + np.median(stretches)):.5g}")
    return None


def alternatives(samples: Samples, settings: RadioSettings) -> Iterator[Alternative]:
    """Nothing in the samples tells a narrower channel from a faster recording."""
    for slower in (2, 4):
        faster_hz = slower * settings.sample_rate
        kind = f"It is a {20 // slower} MHz channel (802.11p), which is not supported"
        advice = f"{kind}; or else the sample rate is wrong: pass {rate_flag(faster_hz)}."
        yield Alternative(advice, {"sample_rate": faster_hz})
    if rate_hz := _measured_rate_hz(samples, settings):
        doubt = WORST_CLOCK + abs(rate_hz / settings.sample_rate - 1) / 50  # a large error is measured less exactly
        if all(abs(rate_hz / usual_hz - 1) > doubt for usual_hz in settings.descriptor.usual_sample_rates_hz):
            yield Alternative(f"The sample rate is wrong: pass {rate_flag(rate_hz)}.", {"sample_rate": rate_hz})


def unsupported(samples: Samples, rate_hz: float) -> str | None:
    if _is_barker_coded(samples, rate_hz):
        return "This is 802.11b, which has no OFDM preamble: disable the 1 to 11 Mb/s rates on the access point."
    return None


def _is_barker_coded(samples: Samples, rate_hz: float) -> bool:
    """Despread 802.11b peaks once a microsecond, at up to 11 times its mean power; noise and OFDM do not."""
    samples = downconvert(samples - samples.mean(), rate_hz, 22e6)
    power = np.abs(np.correlate(samples, BARKER.astype(np.complex64), "same")) ** 2
    symbols = 64  # in one stretch; even the short preamble has 72
    stretches = power[: len(power) // (symbols * 22) * symbols * 22].reshape(-1, symbols, 22)
    typical = np.median(stretches, axis=1)
    return bool((typical.max(1) > 4 * typical.mean(1)).any())

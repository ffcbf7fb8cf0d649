"""The LoRa settings to try on a capture that does not fit, and the kinds of LoRa that have no fingerprint here."""

from collections.abc import Iterable, Iterator
from itertools import product

from rffi_radio.dsp.arrays import Samples
from rffi_radio.protocols.implementation import Alternative, rate_flag
from rffi_radio.protocols.lora.descriptor import SPREADING_FACTORS, Bandwidth
from rffi_radio.protocols.lora.sweep_rate import measure_chirps
from rffi_radio.settings import RadioSettings

NARROWER_HZ = tuple(500e3 / divisor for divisor in (8, 12, 16, 24, 32, 48, 64))
AT_2_4_GHZ_HZ = (203_125.0, 406_250.0, 812_500.0, 1_625_000.0)
SAME = 250e-6  # two rates that lie this near are one, seen through two crystals
NEAR = 0.1  # a rate that is out by less than this is likelier than any other fault


def _nearest(value: float, choices: Iterable[float], within: float) -> float | None:
    best = min(choices, key=lambda choice: abs(value / choice - 1))
    return best if abs(value / best - 1) < within else None


def _unsupported_kind(factor: int, bandwidth_hz: float) -> str | None:
    if wide_hz := _nearest(bandwidth_hz, AT_2_4_GHZ_HZ, 8 * SAME):
        return f"2.4 GHz LoRa (SF{factor} at {wide_hz / 1e3:g} kHz)"
    if narrow_hz := _nearest(bandwidth_hz, NARROWER_HZ, 8 * SAME):
        return f"LoRa at {narrow_hz / 1e3:.4g} kHz (SF{factor})"
    return None if factor in SPREADING_FACTORS else f"LoRa at SF{factor}"


def _alternative(settings: RadioSettings, factor: int, seems_hz: float) -> Iterator[Alternative]:
    """What explains chirps that seem so wide. Nothing in the samples tells a wider signal from a slower recording."""
    width, usual_hz = (
        _nearest(seems_hz, Bandwidth, NEAR) or settings.bandwidth,
        settings.descriptor.usual_sample_rates_hz,
    )

    def rate_for(bandwidth_hz: float) -> float:
        rate_hz = settings.sample_rate * bandwidth_hz / seems_hz
        return _nearest(rate_hz, (settings.sample_rate, *usual_hz), SAME) or float(f"{rate_hz:.5g}")

    def flags(bandwidth_hz: float) -> str:
        changed = [f"--spreading-factor {factor}"] * (factor != settings.spreading_factor)
        changed += [f"--bandwidth {bandwidth_hz / 1e3:g}k"] * (bandwidth_hz != settings.bandwidth)
        return " ".join(
            changed + [rate_flag(rate_for(bandwidth_hz))] * (rate_for(bandwidth_hz) != settings.sample_rate)
        )

    if kind := _unsupported_kind(factor, seems_hz):
        if rate_for(width) not in usual_hz:
            return
        advice = f"It is {kind}, which is not supported; or else the sample rate is wrong: pass {flags(width)}."
    elif rate_for(width) != settings.sample_rate:
        advice = f"The sample rate is wrong: pass {flags(width)}."
    else:
        advice = (
            f"It has another {'spreading factor' if width == settings.bandwidth else 'bandwidth'}: pass {flags(width)}."
        )
    if width != settings.bandwidth:
        advice += f" If the bandwidth is right, the sample rate is not: pass {flags(settings.bandwidth)}."
    yield Alternative(advice, {"spreading_factor": factor, "bandwidth": int(width), "sample_rate": rate_for(width)})


def alternatives(samples: Samples, settings: RadioSettings) -> Iterator[Alternative]:
    """What the chirps measure as; then every setting, since weak ones cannot be measured and headers do not repeat."""
    if (chirps := measure_chirps(samples)) and chirps.spreading_factor in SPREADING_FACTORS:
        yield from _alternative(settings, chirps.spreading_factor, chirps.bandwidth_hz(settings.sample_rate))
    for bandwidth_hz, factor in product((*Bandwidth, NARROWER_HZ[0]), SPREADING_FACTORS):
        yield from _alternative(settings, factor, bandwidth_hz)
    segment = "header" if settings.segment == "preamble" else "preamble"
    yield Alternative(f"It holds {segment}s: pass --segment {segment}.", {"segment": segment})


def unsupported(samples: Samples, rate_hz: float) -> str | None:
    chirps = measure_chirps(samples)
    if chirps and (kind := _unsupported_kind(chirps.spreading_factor, chirps.bandwidth_hz(rate_hz))):
        return f"There are signals, but they are {kind}, which is not supported."
    return None

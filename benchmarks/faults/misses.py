"""Clean packets in a stream, at random places, read in pieces of random size."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from benchmarks.trials.fleets import Rows
from rffi import Client
from rffi_radio.dsp.arrays import Floats
from rffi_radio.samples import encode
from rffi_radio.settings import RadioSettings
from rffi_radio.simulator.hardware import CRYSTAL
from rffi_radio.simulator.scene import Scene
from rffi_radio.streams.channels import cut_bursts
from rffi_radio.streams.plans import preamble_samples

PACKETS, PER_STREAM, SEED = 50_000, 100, 9
WIFI = RadioSettings(protocol="wifi", sample_rate=20e6, center_frequency=2.437e9, datatype="ci16_le")
LORA = RadioSettings(protocol="lora", sample_rate=250e3, center_frequency=868.1e6, datatype="ci16_le")


def stream(settings: RadioSettings, seed: int, packets: int, ppm: float = 0.0) -> tuple[bytes, Floats]:
    """Return a fleet's packets at 20 to 30 dB, and their starts. Half are whole frames, and some follow at once."""
    rng, oscillator = np.random.default_rng(seed), CRYSTAL._replace(centre=ppm)
    scene = Scene(settings.but(datatype="cf32_le"), seed, snr_db=(60, 60), frame_bytes=(14, 20), oscillator=oscillator)
    parts, starts, at = [], [], 0
    for device in range(packets // 10):
        sent = scene.record(device, 0, 10, scene.address(device) if device % 2 else None)
        for samples, start in zip(sent.samples, sent.start_sample, strict=True):
            gap = int(rng.choice([0.05, 1, 4]) * rng.random() * preamble_samples(settings))
            samples = samples - samples.mean()
            level = np.std(samples[round(start) :][: preamble_samples(settings)])
            parts += [np.zeros(gap, np.complex64), samples * np.float32(0.15 * 10 ** (-rng.random() / 2) / level)]
            starts.append(at + gap + start)
            at += gap + len(samples)
    noise = 0.15 * 10 ** (-30 / 20) * np.sqrt(settings.sample_rate / settings.signal_bandwidth_hz / 2)
    heard = np.concatenate(parts) + np.float32(noise) * rng.standard_normal(2 * at, np.float32).view(np.complex64)
    return encode(heard, settings.datatype), np.array(starts)


def pieces(data: bytes, rng: Generator) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        yield data[at : at + (size := int(2 ** rng.uniform(4, 19)))]
        at += size


def compare(settings: RadioSettings, seed: int, packets: int, ppm: float = 0.0) -> tuple[Floats, Floats]:
    """Return the starts that were missed, and those that were found where no packet starts."""
    data, starts = stream(settings, seed, packets, ppm)
    batches = cut_bursts(pieces(data, np.random.default_rng(seed)), [settings])
    found = np.array([cut.start_sample for cuts in batches for cut in cuts])
    near = np.abs(starts[:, None] - found) < 8 * settings.sample_rate / settings.signal_bandwidth_hz
    return starts[~near.any(1)], found[~near.any(0) | (near.cumsum(1) > 1).any(0)]


def missed(_: Client) -> Rows:
    for title, settings, packets, ppm in (
        ("Wi-Fi", WIFI, PACKETS, 0),
        ("LoRa", LORA, PACKETS, 0),
        ("LoRa, the receiver 100 ppm out", LORA.but(sample_rate=500e3), PACKETS // 10, 100),
    ):
        seeds = range(1000 * SEED, 1000 * SEED + packets // PER_STREAM)
        results = [compare(settings, seed, PER_STREAM, ppm * (-1) ** seed) for seed in seeds]
        lost, extra = (sum(map(len, column)) for column in zip(*results, strict=True))
        yield title, {"packets": packets, "missed": lost, "extra": extra}

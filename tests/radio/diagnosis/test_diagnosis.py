import re

import numpy as np
import pytest

from rffi_radio.diagnosis.advice import diagnose
from rffi_radio.dsp.resampling import downconvert
from rffi_radio.files import open_capture
from rffi_radio.protocols.lora.chirps import modulate
from rffi_radio.samples import encode
from rffi_radio.settings import RadioSettings
from rffi_radio.simulator.scene import Scene

LORA = {"protocol": "lora", "sample_rate": 1e6, "center_frequency": 868.1e6}
WIFI = {"protocol": "wifi", "sample_rate": 20e6, "center_frequency": 2.437e9}


def noise(count):
    return 0.003 * np.random.default_rng(0).standard_normal(2 * count).view(complex)


def recorded(settings, **truth):
    packet = Scene(RadioSettings(**settings | truth)).record(0, 0, 1).samples[0]
    return np.concatenate([noise(len(packet)), packet, noise(len(packet))])


def chirps(factor, bandwidth_hz):
    values = np.r_[np.zeros(8, int), np.random.default_rng(0).integers(2**factor, size=12)]
    sent = modulate(values, factor, np.arange(0, len(values) * 2**factor, bandwidth_hz / LORA["sample_rate"]))
    return np.r_[noise(3000), 0.1 * sent + noise(len(sent))]


def barker(symbols=400):
    bits = np.random.default_rng(0).choice([-1, 1], symbols)
    chips = np.kron(bits, np.repeat([1, -1, 1, 1, -1, 1, 1, 1, -1, -1, -1], 4)).astype(np.complex64)
    samples = downconvert(0.1 * chips, 44e6, 20e6, 40e3)
    return np.concatenate([noise(5000), samples + 5 * noise(len(samples))])


CASES = {
    "I and Q are swapped: ": (WIFI, lambda: recorded(WIFI).conj()),
    "I and Q are swapped, or": (LORA, lambda: recorded(LORA).conj()),
    "pass --spreading-factor 9.": (LORA, lambda: recorded(LORA, spreading_factor=9)),
    "pass --bandwidth 250k. If the bandwidth is right, the sample rate is not: pass --sample-rate 0.5M": (
        LORA,
        lambda: recorded(LORA, bandwidth=250_000),
    ),
    "--sample-rate 2.4M": (LORA, lambda: recorded(LORA, sample_rate=2.4e6)),
    "--sample-rate 25M": (WIFI, lambda: recorded(WIFI, sample_rate=25e6)),
    "--channel-frequency, near 868.3": (LORA, lambda: recorded(LORA, channel_frequency=868.35e6)),
    "M. It has another spreading factor: pass --spreading-factor 8": (
        LORA,
        lambda: recorded(LORA, channel_frequency=867.8e6, spreading_factor=8),
    ),
    "pass --spreading-factor 9 --bandwidth 250k.": (LORA, lambda: recorded(LORA, spreading_factor=9, bandwidth=250e3)),
    "The sample rate is wrong: pass --sample-rate 1M": (LORA | {"sample_rate": 1.024e6}, lambda: recorded(LORA)),
    "--sample-rate 1.003": (LORA, lambda: recorded(LORA, sample_rate=1.0035e6)),
    "--sample-rate 30M": (WIFI | {"sample_rate": 30.72e6}, lambda: recorded(WIFI, sample_rate=30e6)),
    "--sample-rate 20.2": (WIFI, lambda: recorded(WIFI, sample_rate=20.25e6)),
    "--protocol wifi": (WIFI | {"protocol": "lora"}, lambda: recorded(WIFI)),
    "LoRa at SF5, which is not": (LORA, lambda: chirps(5, 125e3)),
    "LoRa at SF6, which is not": (LORA, lambda: chirps(6, 500e3)),
    "LoRa at 62.5 kHz (SF8), which is not": (LORA, lambda: chirps(8, 62.5e3)),
    "2.4 GHz LoRa (SF9 at 812.5 kHz), which is not": (LORA, lambda: chirps(9, 812.5e3)),
    "802.11p), which is not": (WIFI, lambda: recorded(WIFI, sample_rate=40e6)),
    "carrier lies about +2.5 MHz": (WIFI, lambda: noise(50_000) + np.exp(0.25j * np.pi * np.arange(50_000))),
    "500 samples from 100 to 599 are NaN": (WIFI, lambda: np.r_[noise(100), np.full(500, np.nan), noise(50_000)]),
    "no other setting fits": (WIFI, lambda: noise(50_000) * np.repeat([30, 30, 30, 1, 30], 10_000)),
    "802.11b": (WIFI, barker),
    "probably noise": (WIFI, lambda: noise(50_000)),
    "too short": (LORA, lambda: noise(5000)),
    "got nothing": (LORA, lambda: np.zeros(50_000)),
    "none with a whole preamble": (WIFI, lambda: noise(50_000) * np.repeat([1, 1, 30, 1, 1], 10_000)),
}


@pytest.mark.parametrize("cause", CASES)
def test_the_likeliest_cause_is_the_true_one(tmp_path, cause):
    settings, samples = CASES[cause]
    (tmp_path / "a.cfile").write_bytes(encode(samples(), "cf32_le"))
    capture = open_capture(tmp_path / "a.cfile", settings)
    assert cause in diagnose(capture, capture.settings)[0]


@pytest.mark.parametrize(
    ("true", "given"),
    [("ci16_le", "cf32_le"), ("cf32_le", "ci16_le"), ("cu8", "ci16_le"), ("ci8", "cu8"), ("ci32_le", "ci16_le")],
)
def test_a_wrong_datatype_is_named(tmp_path, true, given):
    (tmp_path / "a.bin").write_bytes(encode(recorded(LORA), true))
    capture = open_capture(tmp_path / "a.bin", LORA | {"datatype": given})
    assert f"--datatype {true}" in diagnose(capture, capture.settings)[0]


@pytest.mark.parametrize("datatype", ["cf32_le", "ci16_le"])
def test_a_header_that_puts_the_samples_out_of_step_is_named(tmp_path, datatype):
    (tmp_path / "a.bin").write_bytes(b"Recorded on Monday\n" + encode(recorded(LORA), datatype))
    capture = open_capture(tmp_path / "a.bin", LORA | {"datatype": datatype})
    skipped = re.search(r"out of step.*cut (\d+) byte", diagnose(capture, capture.settings)[0])
    assert int(skipped[1]) == (19 if datatype == "cf32_le" else 3)  # integers that are left over do no harm

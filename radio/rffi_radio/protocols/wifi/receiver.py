"""Wi-Fi bursts from samples at any rate."""

from math import ceil
from typing import ClassVar

import numpy as np

from rffi_radio.dsp.arrays import Ints, Samples
from rffi_radio.dsp.levels import centre
from rffi_radio.dsp.resampling import downconvert
from rffi_radio.protocols.receiver import Found
from rffi_radio.protocols.wifi import distortion
from rffi_radio.protocols.wifi.carriers import without_carriers
from rffi_radio.protocols.wifi.damage import preamble_damage
from rffi_radio.protocols.wifi.detection import find_preambles
from rffi_radio.protocols.wifi.preamble import PREAMBLE_SAMPLES, preamble
from rffi_radio.settings import WIFI_BANDWIDTH_HZ, RadioSettings

# An excerpt ends inside the L-SIG, which gives only the rate and length. The earliest path is 7 samples early.
KEPT_SAMPLES = 392


class WifiReceiver:
    feature_length: ClassVar[int] = distortion.FEATURES
    measured_length: ClassVar[int] = distortion.MEASURED

    def __init__(self, settings: RadioSettings) -> None:
        self._rate_hz, self._offset_hz = settings.sample_rate, settings.tuning_offset_hz
        self._ratio = settings.sample_rate / WIFI_BANDWIDTH_HZ
        self._dc = -self._offset_hz / WIFI_BANDWIDTH_HZ
        self.setting = "preamble at 20 MHz"
        self.lead_samples = ceil(48 * self._ratio)
        self.reach_samples = ceil(432 * self._ratio)
        self._kept_samples = int(KEPT_SAMPLES * self._ratio)
        self.block_samples = max(2**17, 16 * self.reach_samples)
        self.short_samples = 16384

    @staticmethod
    def examples() -> list[tuple[Samples, RadioSettings]]:
        rate_hz = 2 * WIFI_BANDWIDTH_HZ
        return [
            (downconvert(preamble(), WIFI_BANDWIDTH_HZ, rate_hz), RadioSettings(protocol="wifi", sample_rate=rate_hz))
        ]

    def baseband(self, samples: Samples) -> Samples:
        return without_carriers(downconvert(centre(samples), self._rate_hz, WIFI_BANDWIDTH_HZ, self._offset_hz))

    def find(self, baseband: Samples) -> list[Found]:
        ratio = self._ratio
        return [
            Found(
                start * ratio, cfo * WIFI_BANDWIDTH_HZ, PREAMBLE_SAMPLES * ratio, self._kept_samples, (int(start), cfo)
            )
            for start, cfo in find_preambles(baseband).tolist()
        ]

    def measure(self, baseband: Samples, burst: Found, features: Samples) -> float:
        start, cfo = burst.timing
        return distortion.measure(baseband, start, cfo, self._dc, features)

    def damage(self, baseband: Samples, burst: Found) -> int:
        return preamble_damage(baseband, *burst.timing)

    def align(self, baseband: Samples, burst: Found) -> tuple[Samples, Ints]:
        return distortion.align(baseband, *burst.timing), np.zeros(0, np.int64)

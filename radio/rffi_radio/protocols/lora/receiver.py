"""LoRa bursts from samples at any rate."""

from collections.abc import Iterable
from functools import partial
from math import ceil, log10
from typing import ClassVar

import numpy as np

from rffi_radio.dsp.arrays import Ints, Samples
from rffi_radio.dsp.levels import centre
from rffi_radio.dsp.resampling import cut, interpolate, low_pass
from rffi_radio.dsp.rotation import rotate
from rffi_radio.protocols.lora import kernels
from rffi_radio.protocols.lora.chirps import SYMBOLS, modulate
from rffi_radio.protocols.lora.demodulation import DOWN_CHIRPS
from rffi_radio.protocols.lora.drift import SHORTEST_S, steady_timing
from rffi_radio.protocols.lora.header import find_header
from rffi_radio.protocols.lora.preamble_damage import PreambleCheck
from rffi_radio.protocols.lora.preambles import LONGEST, find_preambles
from rffi_radio.protocols.lora.retuning import Retuner
from rffi_radio.protocols.lora.timing import Timing
from rffi_radio.protocols.receiver import Found
from rffi_radio.settings import RadioSettings

PASSBAND = 0.85  # bandwidths either side of the carrier that are measured: a wrap overshoots the band's edge
FILTER_CHIPS = 2.5  # half the length of the filters


class LoraReceiver:
    """Bursts are found at one sample per chip, and measured at two where the capture is wide enough.

    A narrower capture is measured on its own samples: at the wrap a chirp fills the band, so no filter could
    interpolate between them.
    """

    feature_length: ClassVar[int] = kernels.FEATURES
    measured_length: ClassVar[int] = kernels.FEATURES

    def __init__(self, settings: RadioSettings) -> None:
        self._header = settings.segment == "header"
        self._size = 2**settings.spreading_factor
        self._bin_hz = settings.bandwidth / self._size
        self._per_chip = per_chip = settings.sample_rate / settings.bandwidth
        self._oversampled = per_chip >= 2 * PASSBAND
        self._narrow = low_pass(0.5 / per_chip, 2 * per_chip)
        self._wide = low_pass(min(0.5, PASSBAND / per_chip), FILTER_CHIPS * per_chip)
        self._check = PreambleCheck(settings, self._narrow, self._wide, self._oversampled)
        self._retuner = Retuner(settings, self._narrow, self._wide, self._oversampled)
        self._dc = -settings.tuning_offset_hz / settings.sample_rate
        self.setting = f"{'' if self._oversampled else 'narrow '}{settings.segment} at {settings.bandwidth // 1000} kHz"
        symbol = self._size * per_chip
        self.lead_samples = ceil(symbol / 2)
        self.reach_samples = ceil((LONGEST + 6) * symbol)
        # Blocks overlap by 40 symbols, so longer ones save work; but a live verdict waits for the end of its block.
        self.block_samples = ceil(max(128 * symbol, min(0.4 * settings.sample_rate, 2**19)))
        self.short_samples = min(2**16, ceil(8192 * per_chip))

    @staticmethod
    def examples() -> list[tuple[Samples, RadioSettings]]:
        contents = {"preamble": np.zeros(SYMBOLS, int), "header": 4 * np.array([7, 24, 2, 18, 29, 11, 21, 5]) + 1}
        return [
            (
                modulate(symbols, 7, np.arange(1024 * per_chip) / per_chip),
                RadioSettings(protocol="lora", sample_rate=125e3 * per_chip, segment=segment),
            )
            for segment, symbols in contents.items()
            for per_chip in (1, 2)
        ]

    def baseband(self, samples: Samples) -> Samples:
        return rotate(centre(samples), self._dc) if self._dc else centre(samples)

    def _finer(self, baseband: Samples, first_chip: float, count: int) -> Samples:
        return interpolate(baseband, self._wide, first_chip * self._per_chip, self._per_chip / 2, count)

    def _timings(self, baseband: Samples) -> Iterable[Timing]:
        chips, per_chip = baseband, self._per_chip
        if per_chip > 1:
            chips = interpolate(baseband, self._narrow, 0.0, per_chip, round(len(baseband) / per_chip))
        if self._header:
            return filter(None, [find_header(chips, self._size)])
        finer, second_look = partial(self._finer, baseband), partial(self._retuner.second_look, baseband)
        return find_preambles(chips, finer, self._oversampled, self._size, second_look)

    def find(self, baseband: Samples) -> Iterable[Found]:
        symbol = self._size * self._per_chip
        for timing in self._timings(baseband):
            start, cfo_hz = timing.start * self._per_chip, timing.cfo_bins * self._bin_hz
            yield Found(start, cfo_hz, len(timing.symbols) * symbol, self._kept_samples(timing), timing)

    def _kept_samples(self, timing: Timing) -> int:
        """An excerpt ends with the down-chirps, or the header: even a sliver of the next symbol gives its value."""
        if self._header:
            return ceil(SYMBOLS * self._size * self._per_chip)
        symbols = timing.first_down + DOWN_CHIRPS if timing.first_down else len(timing.symbols) + 0.5
        return int((symbols * self._size * (1 + timing.stretch) - FILTER_CHIPS) * self._per_chip)

    def _rates(self, timing: Timing) -> tuple[float, float]:
        """Samples per chip of the sender's clock, and its carrier offset in cycles per sample."""
        return self._per_chip * (1 + timing.stretch), timing.cfo_bins / self._size / self._per_chip

    def _two_per_chip(self, baseband: Samples, burst: Found) -> Samples:
        """The burst with its offset removed, sampled on its own half chips."""
        per_chip, cfo = self._rates(burst.timing)
        chips = len(burst.timing.symbols) * self._size
        first = int(burst.start - 4 * per_chip)
        around = rotate(cut(baseband, first, int((chips + 8) * per_chip)), -cfo)
        return interpolate(around, self._wide, burst.start - first, per_chip / 2, 2 * chips)

    def measure(self, baseband: Samples, burst: Found, features: Samples) -> float:
        symbols = burst.timing.symbols
        per_chip, cfo = self._rates(burst.timing)
        if self._oversampled:
            received, dc = self._two_per_chip(baseband, burst), (self._dc - cfo) * per_chip / 2
            snr_db = kernels.measure(received, symbols, self._size, 0.0, 2.0, dc, features)
            return snr_db + 10 * log10(1.75 * PASSBAND)  # the filter's noise bandwidth
        first = ceil(burst.start)
        received = rotate(cut(baseband, first, int(len(symbols) * self._size * per_chip)), -cfo)
        lag = (first - burst.start) / per_chip
        return kernels.measure(received, symbols, self._size, lag, per_chip, self._dc - cfo, features) + 10 * log10(
            per_chip
        )

    def _steady(self, baseband: Samples, burst: Found) -> tuple[Timing, float]:
        if self._header or self._bin_hz * SHORTEST_S > 1:
            return burst.timing, 0.0
        return steady_timing(baseband, burst.timing, self._size, self._per_chip, self._timings)

    def damage(self, baseband: Samples, burst: Found) -> int:
        return self._check.damage(baseband, self._steady(baseband, burst)[0])

    def align(self, baseband: Samples, burst: Found) -> tuple[Samples, Ints]:
        waveform = self._two_per_chip(baseband, burst)
        # A short preamble is continued by repeating it.
        waveform = np.resize(waveform, 2 * SYMBOLS * self._size) / np.sqrt(np.mean(np.abs(waveform) ** 2))
        return waveform, np.resize(burst.timing.symbols, SYMBOLS)

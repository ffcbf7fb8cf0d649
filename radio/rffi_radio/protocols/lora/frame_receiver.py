"""Whole LoRa frames from samples at any rate."""

from typing import ClassVar

import numpy as np

from rffi_radio.dsp.arrays import Samples
from rffi_radio.protocols.fits import Fit, FrameFit, Layout
from rffi_radio.protocols.lora import fitting, kernels
from rffi_radio.protocols.lora.examples import ideal_frames
from rffi_radio.protocols.lora.parts import PartFitter
from rffi_radio.protocols.lora.receiver import PASSBAND, LoraReceiver
from rffi_radio.protocols.receiver import Found
from rffi_radio.settings import RadioSettings


class LoraFrameReceiver(LoraReceiver):
    layout: ClassVar[Layout] = Layout(fitting.PREAMBLE_VALUES, fitting.PREAMBLE_RESIDUAL, fitting.PREAMBLE_CONDITIONS)
    frame_layout: ClassVar[Layout] = Layout(fitting.FRAME_VALUES, fitting.FRAME_RESIDUAL, fitting.FRAME_CONDITIONS)

    def __init__(self, settings: RadioSettings) -> None:
        super().__init__(settings)
        self._parts = PartFitter(settings, self._wide if self._oversampled else None, 1.75 * PASSBAND)

    @staticmethod
    def examples() -> list[tuple[Samples, RadioSettings]]:
        return ideal_frames()

    def fit_preamble(self, baseband: Samples, burst: Found) -> tuple[Fit, float]:
        if self._header and not self._oversampled:
            return self._narrow_header(baseband, burst)
        return self._parts.preamble(baseband, self._steady(baseband, burst)[0])

    def _narrow_header(self, baseband: Samples, burst: Found) -> tuple[Fit, float]:
        """Its kernel and ripple are expanded on Haar boxes over its own samples, as version 1 has them.

        The wavelet fit must interpolate across each wrap. On real boards that doubles the error.
        """
        measured, layout = np.empty(kernels.FEATURES, np.complex64), self.layout
        snr_db = self.measure(baseband, burst, measured)
        values, errors = np.zeros(layout.values, np.complex64), np.full(layout.values, fitting.BAND_CAP, np.float32)
        values[: kernels.BOXES], errors[: kernels.BOXES] = measured[: kernels.BOXES], 10 ** (-snr_db / 20)
        conditions = np.zeros(layout.conditions, np.float32)
        conditions[fitting.CONDITIONS.index("snr")] = snr_db / 20
        return Fit(values, errors, np.zeros(layout.residual, np.complex64), conditions), snr_db

    def fit_frame(self, baseband: Samples, burst: Found, samples: Samples) -> FrameFit:
        return self._parts.frame(baseband[: len(samples)], *self._steady(baseband, burst))

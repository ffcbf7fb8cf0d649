"""Whole Wi-Fi frames from samples at any rate."""

from math import ceil
from typing import ClassVar

from rffi_radio.dsp.arrays import Samples
from rffi_radio.protocols.fits import Fit, FrameFit, Layout
from rffi_radio.protocols.receiver import Found
from rffi_radio.protocols.wifi import frame_fit, preamble_fit
from rffi_radio.protocols.wifi.duplicates import FRAME_CHANGES, PREAMBLE_CHANGES
from rffi_radio.protocols.wifi.examples import ideal_frames
from rffi_radio.protocols.wifi.frames import SYMBOL
from rffi_radio.protocols.wifi.preamble import PREAMBLE_SAMPLES
from rffi_radio.protocols.wifi.receiver import WifiReceiver
from rffi_radio.protocols.wifi.wide import fills_next_channel
from rffi_radio.settings import RadioSettings

# It takes three symbols to tell the formats apart, less what each transform starts early. Less is a bare preamble.
SHORTEST = PREAMBLE_SAMPLES + 3 * SYMBOL - 8


class WifiFrameReceiver(WifiReceiver):
    layout: ClassVar[Layout] = Layout(
        preamble_fit.VALUES, preamble_fit.POSITIONS, preamble_fit.CONDITIONS, PREAMBLE_CHANGES
    )
    frame_layout: ClassVar[Layout] = Layout(frame_fit.VALUES, frame_fit.POSITIONS, frame_fit.CONDITIONS, FRAME_CHANGES)

    @staticmethod
    def examples() -> list[tuple[Samples, RadioSettings]]:
        return ideal_frames()

    def fit_preamble(self, baseband: Samples, burst: Found) -> tuple[Fit, float]:
        start, cfo = burst.timing
        return preamble_fit.fit_preamble(baseband, start, cfo, self._dc)

    def fit_frame(self, baseband: Samples, burst: Found, samples: Samples) -> FrameFit:
        (start, cfo), ratio = burst.timing, self._ratio
        held = ceil(len(samples) / ratio)
        if held < start + SHORTEST:
            frame = FrameFit(None, None, min(held, start + PREAMBLE_SAMPLES), False)
        else:
            frame = frame_fit.fit_frame(baseband[:held], start, cfo, self._dc)
        if fills_next_channel(samples, ratio, burst.start, cfo - self._dc):
            frame = frame._replace(fit=None, unsupported=True)
        return frame._replace(stop=int(frame.stop * ratio))

"""Wi-Fi's signal processing, gathered for its descriptor."""

from typing import Any

from numpy.random import Generator

from rffi_radio.protocols.addresses import wifi_sender
from rffi_radio.protocols.implementation import FrontEndCode, Implementation
from rffi_radio.protocols.representations import Representation
from rffi_radio.protocols.wifi import advice, frames
from rffi_radio.protocols.wifi.decoding import FITTED_SAMPLES
from rffi_radio.protocols.wifi.equalisation import ROW_LENGTH, paper_rows
from rffi_radio.protocols.wifi.frame_receiver import WifiFrameReceiver
from rffi_radio.protocols.wifi.preamble import preamble
from rffi_radio.protocols.wifi.receiver import WifiReceiver
from rffi_radio.protocols.wifi.reconstruction import fitted_preambles
from rffi_radio.protocols.wifi.wisig import wisig_rows
from rffi_radio.settings import RadioSettings

_PAPERS = {
    "preamble": Representation(
        options=("equaliser", "keep_cfo"),
        length=lambda options: ROW_LENGTH,
        values=lambda aligned, options: paper_rows(aligned, options.equaliser, options.keep_cfo),
    ),
    "wisig": Representation(
        options=("equaliser", "keep_cfo"),
        length=lambda options: ROW_LENGTH,
        values=lambda aligned, options: wisig_rows(aligned, options.equaliser, options.keep_cfo),
    ),
}


def _draw_setting_families(usual: RadioSettings, rng: Generator) -> list[dict[str, Any]]:
    """There is one family, whatever the sample rate."""
    return [{"sample_rate": rng.choice([20e6, 20e6, 25e6, 40e6])} for _ in range(3)]


IMPLEMENTATION = Implementation(
    front_ends={
        1: FrontEndCode(WifiReceiver, fitted_preambles, _PAPERS),
        2: FrontEndCode(WifiFrameReceiver, fitted_preambles, {}, "frame"),
    },
    decode=frames.checked_frames,
    frame_stop=frames.frame_stop,
    fitted_chips=lambda settings: FITTED_SAMPLES,
    sender=wifi_sender,
    modulate=lambda symbols, settings: preamble(),
    draw_setting_families=_draw_setting_families,
    alternatives=advice.alternatives,
    unsupported=advice.unsupported,
)

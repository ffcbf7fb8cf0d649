"""LoRa's signal processing, gathered for its descriptor."""

from typing import Any

from numpy.random import Generator

from rffi_radio.protocols.addresses import lorawan_sender
from rffi_radio.protocols.implementation import FrontEndCode, Implementation
from rffi_radio.protocols.lora import advice, extent, frames, volterra
from rffi_radio.protocols.lora.descriptor import Bandwidth
from rffi_radio.protocols.lora.frame_receiver import LoraFrameReceiver
from rffi_radio.protocols.lora.receiver import LoraReceiver
from rffi_radio.protocols.lora.reconstruction import fitted_chirps, ideal_chirps
from rffi_radio.protocols.representations import Representation
from rffi_radio.settings import RadioSettings

_PAPERS = {
    "volterra": Representation(
        options=("keep_cfo", "wavelet", "scales", "memory", "ridge"),
        length=lambda options: volterra.term_count(options.wavelet, options.scales, options.memory),
        values=lambda aligned, options: volterra.coefficients(
            aligned, options.wavelet, options.scales, options.memory, options.ridge, options.keep_cfo
        ),
        fitted=lambda aligned, options: volterra.fitted(
            aligned, options.wavelet, options.scales, options.memory, options.ridge
        ),
    ),
}


def _draw_setting_families(usual: RadioSettings, rng: Generator) -> list[dict[str, Any]]:
    """Each family twice at the fleet's own bandwidth, and once at another."""
    other = int(rng.choice([width for width in Bandwidth if width != usual.bandwidth]))
    return [
        {
            "segment": segment,
            "bandwidth": width,
            "sample_rate": width * rng.choice(per_chip),
            "spreading_factor": 7 if segment == "header" else int(rng.choice([7, 7, 7, 8, 9])),
        }
        for segment in ("preamble", "header")
        for per_chip in ([1, 1, 1, 1.6], [2, 2.4, 4, 8])
        for width in (usual.bandwidth, usual.bandwidth, other)
    ]


IMPLEMENTATION = Implementation(
    front_ends={
        1: FrontEndCode(LoraReceiver, fitted_chirps, _PAPERS),
        2: FrontEndCode(LoraFrameReceiver, fitted_chirps, {}, "frame"),
    },
    decode=frames.checked_frames,
    frame_stop=extent.frame_stop,
    fitted_chips=extent.fitted_chips,
    sender=lorawan_sender,
    modulate=ideal_chirps,
    draw_setting_families=_draw_setting_families,
    mirrored_cause="I and Q are swapped, or these are LoRa downlinks",
    alternatives=advice.alternatives,
    unsupported=advice.unsupported,
)

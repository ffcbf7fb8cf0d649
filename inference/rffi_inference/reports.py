"""The parts of a verdict that are only reported, and decide nothing."""

from functools import lru_cache
from typing import Any

from rffi_inference.model import Model
from rffi_inference.verdict import BurstReport, Classification
from rffi_matching.fingerprints import Floats
from rffi_radio.bursts import Burst
from rffi_radio.settings import RadioSettings


def burst_report(row: Burst) -> BurstReport:
    return {
        "start_sample": round(row.start_sample),
        "snr_db": round(row.snr_db, 1),
        "cfo_hz": round(row.cfo_hz, 1),
        "clipped": round(row.clipped, 3),
        "damage": row.damage,
    }


@lru_cache(maxsize=1024)
def channel_report(settings: RadioSettings) -> dict[str, Any]:
    """What a network server also reports of an uplink."""
    own = {name: getattr(settings, name) for name, one in settings.descriptor.settings.items() if one.searchable}
    return own | ({"channel_frequency": settings.carrier_hz} if settings.carrier_hz else {})


def classification(model: Model, probabilities: Floats) -> Classification | None:
    """probabilities: [burst, class]. They are averaged, since bursts that share a channel are not independent."""
    if not len(probabilities):
        return None
    mean = probabilities.mean(0)
    best = int(mean.argmax())
    return {"label": model.bundle.manifest.classes[best], "probability": round(float(mean[best]), 6)}

"""The rffi command, the Python client, and the pipeline as a library.

The layers need torch, so `from rffi import *` leaves them out.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rffi.client import Client, ServiceError, ServiceUnavailable
    from rffi.identifier import Identifier
    from rffi.stages import Heard, Scorer, Scores, VolterraFit, align, fingerprint, fit_volterra
    from rffi_inference.verdict import Verdict
    from rffi_matching.enrolment.admission import EnrolmentConflict
    from rffi_radio.bursts import Aligned
    from rffi_radio.protocols.wifi.equalisation import equalise, estimate_channel
    from rffi_radio.simulator.scene import usual_scene
    from rffi_training.networks.complex_cnn import ComplexConv1d as ComplexConv1d
    from rffi_training.networks.complex_cnn import ToReal as ToReal
    from rffi_training.networks.complex_cnn import complex_trunk as complex_trunk
    from rffi_training.networks.kan import KANLinear as KANLinear

__all__ = [
    "Aligned",
    "Client",
    "EnrolmentConflict",
    "Heard",
    "Identifier",
    "Scorer",
    "Scores",
    "ServiceError",
    "ServiceUnavailable",
    "Verdict",
    "VolterraFit",
    "align",
    "equalise",
    "estimate_channel",
    "fingerprint",
    "fit_volterra",
    "usual_scene",
]

_NAMES = {
    "rffi.client": ("Client", "ServiceError", "ServiceUnavailable"),
    "rffi.identifier": ("Identifier",),
    "rffi.stages": ("Heard", "Scorer", "Scores", "VolterraFit", "align", "fingerprint", "fit_volterra"),
    "rffi_inference.verdict": ("Verdict",),
    "rffi_matching.enrolment.admission": ("EnrolmentConflict",),
    "rffi_radio.bursts": ("Aligned",),
    "rffi_radio.protocols.wifi.equalisation": ("equalise", "estimate_channel"),
    "rffi_radio.simulator.scene": ("usual_scene",),
    "rffi_training.networks.complex_cnn": ("ComplexConv1d", "ToReal", "complex_trunk"),
    "rffi_training.networks.kan": ("KANLinear",),
}


def __getattr__(name: str) -> object:
    """Import each on first use, so that a command loads only what it needs."""
    for module, names in _NAMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'rffi' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]

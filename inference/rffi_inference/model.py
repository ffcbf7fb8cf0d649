"""A bundle, loaded: bursts in, fingerprints out."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from rffi_inference.compiling import from_cache, pack_loaded_code
from rffi_inference.fingerprinting import MEASUREMENTS_ALONE, Fingerprinter
from rffi_inference.narrowing import columns_of, marginal, narrowed
from rffi_inference.runtime import Provider, Runtime
from rffi_matching.calibration import Calibration
from rffi_matching.fingerprints import Dated, Fingerprints, Floats
from rffi_matching.gallery import Gallery
from rffi_matching.templates import Context, Template, build_template
from rffi_radio.bursts import Bursts
from rffi_radio.front_end import FrontEnd, receiver_for
from rffi_radio.settings import RadioSettings
from rffi_store.bundle import FRAME, Bundle

_EXERCISE = """
import pathlib, sys
from rffi_inference.model import Bundle, Model
Model(Bundle.open(pathlib.Path(sys.argv[1])), "cpu").exercise()
"""


@lru_cache(maxsize=256)
def context_of(settings: RadioSettings) -> Context:
    return Context(settings.receiver, receiver_for(settings).setting)


class Model:
    def __init__(self, bundle: Bundle, provider: Provider = "auto") -> None:
        self.bundle = bundle
        self.name, self.protocol, self.checksum = bundle.name, bundle.protocol, bundle.checksum
        self.front_end = FrontEnd(bundle.manifest.front_end)
        self.runtime = Runtime(bundle, provider)
        self.provider = self.runtime.provider
        layout = self.front_end.frame_layout
        self._frame_runtime = Runtime(bundle, provider, FRAME) if layout else self.runtime
        embed_frame = self._frame_runtime.embed if layout else None
        self.network_at = Fingerprinter(bundle.manifest.embedding_size, self.runtime.embed, embed_frame, layout)
        # The carrier offset is free to forge, so a network that sees it may classify, but has no say in a verdict.
        self.sees_offset = bundle.manifest.front_end.keep_cfo
        self.fingerprint_at = MEASUREMENTS_ALONE if self.sees_offset else self.network_at

    def may_use_gpu(self, bursts: int) -> bool:
        """Whether a batch of this size may wait for a GPU."""
        return bursts >= min(self.runtime.gpu_from, self._frame_runtime.gpu_from)

    @cached_property
    def calibration(self) -> Calibration:
        """The bundle's. One of format 1 does not say what a transmitter with no flaws measures as, so that is added."""
        calibration, measured = self.bundle.manifest.calibration, {}
        if self.sees_offset:
            calibration = marginal(calibration, columns_of(calibration, network=False))
        for samples, settings in self.front_end.examples():
            if calibration.of(setting := context_of(settings).setting).flawless is None:
                measured[setting] = self.fingerprint(self.front_end.analyse(samples, settings), settings).values[0]
        return calibration.with_flawless(measured)

    def warm_up(self) -> None:
        """Load the compiled kernels, compiling any that are not cached, so that no request has to."""
        from_cache(self.exercise, ["-c", _EXERCISE, str(self.bundle.path)])
        pack_loaded_code()

    def exercise(self) -> None:
        """Run every kernel that a verdict can need."""
        for samples, settings in self.front_end.examples():
            context, prints = (
                context_of(settings),
                self.fingerprint(self.front_end.analyse(samples, settings), settings),
            )
        template = self.template("", context, [Dated(prints, np.zeros(len(prints)))])
        Gallery(self.calibration, [template]).match(context, prints)

    def fingerprint(self, bursts: Bursts, settings: RadioSettings) -> Fingerprints:
        return self.fingerprint_at(bursts, settings.carrier_hz or 0.0)

    def from_cache(self, rows: NDArray[np.float32]) -> Fingerprints:
        """Fingerprints that this bundle gave earlier, perhaps in a release that kept an embedding of the offset."""
        prints = Fingerprints(rows)
        return narrowed(prints, np.arange(-self.front_end.measurement_count, 0)) if self.sees_offset else prints

    def class_probabilities(self, bursts: Bursts, fingerprints: Fingerprints) -> Floats:
        """[burst, class], for the manifest's classes. The bursts' fingerprints spare a second run of the network."""
        prints = self.network_at(bursts, 0.0) if self.sees_offset else fingerprints
        size = self.network_at.embedding_size
        logits = self.runtime.logits(np.concatenate([prints.values[:, :size], prints.errors[:, :size]], axis=1))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def template(
        self, device_id: str, context: Context, enrolments: Sequence[Dated], retired: bool = False
    ) -> Template:
        preamble_size = self.calibration.of(context.setting).preamble_size
        return build_template(device_id, context, enrolments, preamble_size, retired=retired)

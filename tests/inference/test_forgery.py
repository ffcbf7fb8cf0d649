"""The starter models, today's and those of format 1, against forgers on the victim's own carrier offset."""

from collections import defaultdict

import numpy as np
import pytest

from benchmarks.trials.fleets import hear
from benchmarks.trials.forgery import SNRS_DB, simulated_attempts
from rffi_inference.model import Model, context_of
from rffi_inference.pipeline import find_bursts
from rffi_matching.fingerprints import Dated
from rffi_matching.gallery import Gallery
from rffi_radio.simulator.scene import usual_scene
from rffi_store.bundle import Bundle, starter
from tests.store.test_bundle import unpack_format_1


@pytest.mark.parametrize("protocol", ["wifi", "lora"])
@pytest.mark.parametrize("format_1", [False, True])
def test_forgers_fail_at_every_snr_and_gallery_size_and_owners_pass(protocol, format_1, tmp_path):
    bundle = Bundle.open(unpack_format_1(protocol, tmp_path)) if format_1 else starter(protocol)
    model, scene, rng = Model(bundle, "cpu"), usual_scene(protocol, 52), np.random.default_rng(0)
    context = context_of(scene.settings)

    def measured(heard):
        body = heard.body()
        return model.fingerprint(find_bursts(model, body.data, body.settings), body.settings)

    enrolments = [measured(hear(scene, device, 0, 20)) for device in range(30)]
    templates = [model.template(f"d{d}", context, [Dated(e, np.zeros(len(e)))]) for d, e in enumerate(enrolments)]
    passed = defaultdict(list)
    for victim in range(30):
        fleets = [templates[victim : victim + 1], [templates[victim - 1], templates[victim]], templates]
        galleries = [Gallery(model.calibration, fleet) for fleet in fleets]
        for kind, name, heard in simulated_attempts(scene, victim, 3, 2):
            for snr_db in SNRS_DB:
                bursts = measured(heard.noisier(snr_db, rng))
                for size, gallery in zip((1, 2, 30), galleries, strict=True):
                    passed[kind, snr_db, size] += [m.decision == "accept" for m in gallery.match(context, bursts, name)]
    for (kind, snr_db, size), accepts in passed.items():
        if kind in ("retuned", "flawless"):
            assert np.mean(accepts) <= 0.05, (kind, snr_db, size)
        elif (kind, snr_db) == ("genuine", 25):  # one fleet of 30 gives this to within ten points
            # Two Wi-Fi preambles that lie close by chance look like a close batch, and are trusted less.
            assert np.mean(accepts) >= (0.6 if (protocol, size) == ("wifi", 2) else 0.8), size

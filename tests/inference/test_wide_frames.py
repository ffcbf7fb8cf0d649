from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.trials.fleets import scene_of
from benchmarks.wide_frames import DUPLICATES, enrol, hear, outcomes, senders, unmarked
from rffi_inference.enrolment import pick_bursts
from rffi_inference.model import Model, context_of
from rffi_inference.pipeline import Question, answer
from rffi_matching.gallery import Gallery
from rffi_store.bundle import starter

DEVICES = 12
SCENES = [scene_of("wifi", seed) for seed in (100, 101)]  # one fleet trims its leak each day, and one does not


def wide(scene, share=1):
    return replace(scene, wide_share=share, wide_formats=DUPLICATES)


@pytest.fixture(scope="module")
def model():
    return Model(starter("wifi"), "cpu")


@pytest.fixture(scope="module")
def fleets(model):
    return [(scene, enrol(model, scene, DEVICES)) for scene in SCENES]


@pytest.mark.parametrize("claimed", [False, True])
def test_a_devices_duplicates_are_not_rejected_and_forgers_still_are(model, fleets, claimed):
    now, otherwise, total = Counter(), Counter(), Counter()
    for scene, gallery in fleets:
        for device in range(DEVICES):
            for kind, bursts in senders(model, scene, device):
                claim = f"d{device}" if claimed else None
                after, before = (outcomes(model, gallery, scene, own, claim) for own in (bursts, unmarked(bursts)))
                assert [one == "accept" for one in after] == [one == "accept" for one in before]
                now[kind] += after.count("reject")
                otherwise[kind] += before.count("reject")
                total[kind] += len(bursts)
    assert otherwise["its duplicates"] > 0.2 * total["its duplicates"]
    assert now["its duplicates"] <= 0.03 * total["its duplicates"]
    for kind in ("a stranger", "a retuned forger", "a flawless forger"):
        assert now[kind] >= 0.93 * otherwise[kind] > 0.7 * total[kind]


def test_several_duplicates_in_one_body_are_not_rejected(model, fleets):
    decisions = Counter()
    for scene, gallery in fleets:
        for device in range(DEVICES):
            bursts = hear(model, wide(scene), device, frames=6)
            if len(bursts := bursts.take(bursts.usable())) > 1:
                questions = [Question(own, scene.settings, f"d{device}") for own in (unmarked(bursts), bursts)]
                decisions[tuple(one.verdict["decision"] for one in answer(model, gallery, questions))] += 1
    assert decisions["reject", "inconclusive"] > 5 and decisions["reject", "reject"] <= 1


def test_the_duplicates_of_a_revoked_device_or_under_anothers_name_are_still_rejected(model, fleets):
    scene, gallery = fleets[1]
    revoked = Gallery(model.calibration, gallery.templates, revoked={f"d{device}" for device in range(DEVICES)})
    found = Counter()
    for device in range(DEVICES):
        bursts = hear(model, wide(scene), device)
        bursts = bursts.take(bursts.usable())
        for known, claim in ((revoked, None), (revoked, f"d{device}"), (gallery, f"d{(device + 1) % DEVICES}")):
            found.update(outcomes(model, known, scene, bursts, claim))
        found.update(outcomes(model, gallery, scene, bursts, "nobody"))
    assert found["reject"] > 50 and not found["unsupported_frame"] and not found["accept"]


def test_a_template_of_bare_preambles_knows_its_devices_duplicates(model):
    scene, found = SCENES[1], []
    for device in range(DEVICES):
        sent = scene.record(device, 0, 24)
        picked = pick_bursts(model, sent.body(), sent.settings)
        gallery = Gallery(model.calibration, [model.template("d", context_of(sent.settings), [picked.dated()])])
        found += outcomes(model, gallery, scene, hear(model, wide(scene), device), "d")
    assert found.count("reject") <= 1 and "unsupported_frame" in found


def test_an_enrolment_leaves_out_duplicates_and_keeps_ordinary_frames(model):
    kept, sent = Counter(), Counter()
    for device in range(DEVICES):
        packets = wide(SCENES[1], 0.4).record(device, 0, 24, SCENES[1].address(device))
        picked = pick_bursts(model, packets.body(), packets.settings)
        found = model.front_end.analyse(packets.samples.ravel(), packets.settings)
        duplicate = np.isin(packets.formats, DUPLICATES)
        chosen = np.isclose(found.cfo_hz[:, None], picked.fingerprints.cfo_hz, rtol=0, atol=0.05).any(1)
        kept.update(duplicate[chosen].tolist())
        sent.update(duplicate[found.usable()].tolist())
        assert len(picked.bursts) + sum(picked.skipped.values()) == 24
    assert kept[False] >= 0.98 * sent[False] and kept[True] <= sent[True] / 3  # where the leak is faint

"""Duplicates that only the gallery can tell from ordinary frames."""

import time
from dataclasses import replace

from benchmarks.trials.fleets import scene_of
from rffi_radio.files.times import write_time
from tests.service.incidents.street import kinds
from tests.service.radios import enrol

SCENE = scene_of("wifi", 101)
ADDRESS = SCENE.address(0)


def frames(scene, day, count):
    packets = scene.record(0, day, count, ADDRESS)
    return packets, packets.settings.model_dump(exclude_defaults=True, warnings=False)


def test_a_run_of_duplicates_is_no_spoofing_and_no_hiding_place(serve):
    api, start_s, reasons = serve(), time.time() - 86400, []
    packets, query = frames(SCENE, 0, 24)
    enrol(api, "radio", (packets.body(), query), address=ADDRESS).raise_for_status()
    for scene, count in ((SCENE, 40), (replace(SCENE, wide_share=1, wide_formats=["duplicate80"]), 12)):
        packets, query = frames(scene, 1, count)
        assert not any(one["fault"] for one in api.send_samples("/inspect", (packets.body(), query)).json()["bursts"])
        for samples in packets.samples:
            when = write_time(start_s + 600 * len(reasons))
            reply = api.send_samples("/scan", (samples.tobytes(), query), decode=True, captured_at=when)
            reasons += [verdict["reason"] for verdict in reply.json()["verdicts"]]
    assert "unsupported_frame" not in reasons[:40] and set(reasons[40:]) == {"unsupported_frame"}
    assert kinds(api) == [("frames_unjudged", "radio")]

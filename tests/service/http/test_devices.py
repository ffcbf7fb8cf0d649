"""Enrolment, and a device's life after it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rffi_radio.samples import decode, encode
from rffi_radio.settings import RadioSettings
from rffi_service.admin import data_folder as admin
from tests.service.harness import eventually, probe, recording


def test_a_device_from_enrolment_to_erasure(api):
    assert api.identify(0)["reason"] == "unknown_transmitter"
    body, settings = recording("wifi", 0, 0, 24)
    first = api.send_samples("/enroll", (body[: len(body) // 3], settings), device_id="radio-0").json()
    assert (first["state"], first["bursts_used"] + sum(first["bursts_skipped"].values())) == ("pending", 8)
    assert api.identify(0)["decision"] != "accept"

    second = api.send_samples("/enroll", (body[len(body) // 3 :], settings), device_id="radio-0").json()
    assert (second["state"], second["bursts_total"]) == ("active", first["bursts_used"] + second["bursts_used"])
    assert api.get("/devices/radio-0").json()["last_seen"] is None
    verdict = api.identify(0)
    device = api.get("/devices/radio-0").json()
    assert device["last_score"] == verdict["candidates"][0]["score"]
    assert device["last_seen"] is not None and device["cfo_drift_hz"] is not None
    assert [enrolment["enrolment_id"] for enrolment in device["enrolments"]] == [
        first["enrolment_id"],
        second["enrolment_id"],
    ]

    labels = {"room": "<b>Büro</b> 'A'; 100%"}
    revoked = api.patch("/devices/radio-0", json={"labels": labels, "revoked": True}).json()
    assert (revoked["state"], revoked["labels"], api.identify(0)["reason"]) == ("revoked", labels, "revoked")
    assert api.patch("/devices/radio-0", json={"revoked": False}).json()["labels"] == labels
    assert api.identify(0)["decision"] == "accept"
    assert [api.get("/devices", params={"search": text}).json()["total"] for text in ("Büro", "RADIO", "1%0")] == [
        1,
        1,
        0,
    ]

    assert api.delete("/devices/radio-0").status_code == 204
    assert api.identify(0)["candidates"] == []
    assert api.get("/devices").json() == {"devices": [], "total": 0, "next": None}
    assert api.delete("/devices/radio-0").status_code == 404


def test_deleting_a_device_erases_its_samples_from_the_disk(serve):
    api = serve()
    api.enrol(0).raise_for_status()
    body = recording("wifi", 0, 0, 24)[0]
    pieces = [body[start : start + 64] for start in range(0, len(body) - 64, len(body) // 50)]

    def found():
        stored = b"".join(path.read_bytes() for path in api.config.data_dir.glob("rffi.db*") if "shm" not in path.name)
        return sum(piece in stored for piece in pieces)

    assert found()
    api.delete("/devices/radio-0")
    assert not found()


def test_a_repeated_enrolment_is_stored_once(api):
    def enrol(device, key):
        return api.send_samples("/enroll", recording("wifi", device, 0, 24), {"idempotency-key": key}, device_id="a")

    with ThreadPoolExecutor(4) as pool:
        replies = [reply.json() for reply in pool.map(enrol, [0] * 4, ["once"] * 4)]
    assert sorted(reply["replayed"] for reply in replies) == [False, True, True, True]
    assert len({reply["enrolment_id"] for reply in replies}) == len(api.get("/devices/a").json()["enrolments"]) == 1
    assert enrol(1, "once").json()["field"] == "Idempotency-Key"


def test_conflicts_store_nothing_until_they_are_resolved(serve):
    api = serve()
    api.enrol(0).raise_for_status()
    twin, other = api.enrol(0, device_id="twin"), api.enrol(1, device_id="radio-0")
    assert (twin.status_code, twin.json()["kind"]) == (409, "matches_another_device")
    assert (other.status_code, other.json()["kind"]) == (409, "differs_from_earlier")
    (busy, settings), (quiet, _) = recording("wifi", 1, 0, 48), recording("wifi", 3, 0, 24)
    both = api.send_samples("/enroll", (busy + quiet, settings), device_id="radio-3")
    assert (both.status_code, both.json()["kind"]) == (409, "several_transmitters")
    assert api.get("/devices").json()["total"] == len(api.get("/devices/radio-0").json()["enrolments"]) == 1

    api.send_samples("/enroll", (busy + quiet, settings), device_id="radio-3", group=1).raise_for_status()
    assert (api.identify(3)["device_id"], api.identify(1)["device_id"]) == ("radio-3", None)
    api.enrol(0, device_id="twin", force=True).raise_for_status()
    assert api.get("/devices/twin").json()["enrolments"][0]["forced"]


def test_devices_are_paged_in_order(fleet):
    first = fleet.get("/devices", params={"limit": 2}).json()
    second = fleet.get("/devices", params={"limit": 2, "after": first["next"]}).json()
    listed = first["devices"] + second["devices"]
    assert [device["device_id"] for device in listed] == ["radio-0", "radio-1", "radio-2"]
    assert (first["total"], second["next"]) == (3, None)
    assert {template["protocol"] for template in listed[0]["templates"]} == {"wifi", "lora"}


def test_the_gallery_as_a_whole(fleet):
    receivers = fleet.get("/receivers").json()["receivers"]
    assert sorted((entry["protocol"], entry["offset_ppm"]) for entry in receivers) == [("lora", None), ("wifi", None)]
    assert fleet.get("/gallery/check").json().keys() == {"wifi", "lora"}
    for drawn in fleet.get("/gallery/map").json()["maps"]:
        assert len({tuple(drawn["points"][f"radio-{device}"]) for device in range(3)}) == 3


def test_strangers_that_come_back_are_grouped_until_they_are_enrolled(serve):
    api = serve()
    assert api.get("/strangers").json() == {"strangers": []}
    for device, packets in ((0, 48), (1, 24)):
        api.send_samples("/scan", recording("wifi", device, 0, packets))
    busy, quiet = api.get("/strangers").json()["strangers"]
    assert 24 < busy["bursts"] <= 48 and 12 < quiet["bursts"] <= 24
    assert busy["cfo_hz"] == pytest.approx(api.identify(0)["bursts"][0]["cfo_hz"], abs=3000)
    api.send_samples("/enroll", recording("wifi", 0, 0, 48), device_id="a").raise_for_status()
    left = api.get("/strangers").json()["strangers"][0]
    assert left | {"nearest": None} == quiet and left["nearest"]["device_id"] == "a"


def test_a_reference_device_tracks_the_receivers_drift_for_every_worker(serve):
    api, other = serve(), serve()
    for device in range(3):
        api.enrol(device, "lora").raise_for_status()

    def drifted(device, packets=4):
        body, settings = probe("lora", device, packets)
        datatype = settings.get("datatype", "cf32_le")
        samples = decode(body, datatype)
        rotation = np.exp(2j * np.pi * 1800 / settings["sample_rate"] * np.arange(len(samples)))
        return encode((samples - samples.mean()) * rotation + samples.mean(), datatype), settings

    def score():
        return other.send_samples("/identify", drifted(1)).json()["candidates"][0]["score"]

    untracked = api.send_samples("/identify", drifted(1)).json()["candidates"][0]["score"]
    eventually(lambda: score() == untracked)  # once the other worker too has learned the fleet
    for _ in range(2):
        api.patch("/devices/radio-0", json={"reference": True})
        for _ in range(4):
            api.send_samples("/scan", drifted(0))
        assert api.get("/receivers").json()["receivers"][0]["offset_ppm"] == pytest.approx(1800 / 868.1, abs=0.2)
        assert score() > untracked
        api.patch("/devices/radio-0", json={"reference": False})
        assert score() == untracked

    api.patch("/devices/radio-0", json={"reference": True})
    api.send_samples("/scan", drifted(0, packets=12))
    api.get("/receivers")
    api.send_samples("/enroll", drifted(3, packets=24), device_id="radio-3").raise_for_status()
    stored_hz = api.get("/devices/radio-3").json()["templates"][0]["cfo_hz"]
    assert stored_hz == pytest.approx(api.identify(3, "lora")["bursts"][-1]["cfo_hz"], abs=200)


def test_an_enrolment_made_offline_reaches_a_running_service(serve):
    api = serve()
    body, settings = recording("wifi", 0, 0, 24)
    with admin.enrolling(api.config.data_dir, "wifi") as enrol:
        added = [enrol("radio-0", body, RadioSettings.parse(settings), False) for _ in range(2)]
        assert added == [24, 0]
        body, settings = recording("wifi", 1, 0, 24)
        api.send_samples("/enroll", (body, settings), device_id="radio-1").raise_for_status()
        assert enrol("radio-1", body, RadioSettings.parse(settings), False) == 0
    assert api.identify(0)["device_id"] == "radio-0"

from datetime import datetime

import numpy as np
import pytest

from benchmarks.incidents.town import HOUR_S, RECEIVERS, Town
from rffi_service.admin.backup import back_up, restore
from tests.service.incidents.street import (
    FIRST_MIDNIGHT_S,
    METERS,
    TOWN,
    WATCHED_FROM,
    OneReceiver,
    incidents,
    inventory,
    kinds,
    name,
    routine,
    send,
    spoofed,
    swapped,
)
from tests.service.radios import key_for

VICTIM, NOW = METERS[0], WATCHED_FROM


@pytest.fixture(autouse=True)
def looks_only_when_asked(monkeypatch):
    """So that the packets fall into the same batches on any machine."""
    monkeypatch.setattr("rffi_service.incidents.watch.FLUSH_S", 3600)


def since_s(incident, field="since"):
    return datetime.fromisoformat(incident[field]).timestamp() - FIRST_MIDNIGHT_S


def test_an_hourly_spoofer_is_one_incident_that_counts_each_packet_once(street_on_each_database):
    api, attack = street_on_each_database, spoofed(VICTIM, NOW + 2, 5)
    send(api, sorted(routine(NOW, 8) + attack))
    send(api, attack[-1:])  # as a sensor does when it misses the answer
    [incident] = incidents(api)
    assert (incident["kind"], incident["state"], incident["device_id"]) == ("spoofing", "open", name(VICTIM))
    assert (incident["bursts"], incident["addresses"], incident["owner_heard"]) == (5, [TOWN.address(VICTIM)], True)
    times = [since_s(incident, field) for field in ("since", "last_at")]
    assert times == pytest.approx([attack[0].time_s, attack[-1].time_s], abs=0.1)
    detail = api.get(f"/incidents/{incident['id']}").json()
    theirs, own = ([p for p in detail["trail"] if p["sender"] == sender] for sender in ("other", "owner"))
    assert [point["frame_counter"] for point in theirs] == [uplink.counter for uplink in attack]
    assert len(own) == 8 and min(p["score"] for p in own) > 0 > max(p["score"] for p in theirs)
    assert detail["stored_bursts"] >= 5
    assert api.metric("rffi_incidents", kind="spoofing", state="open") == 1


def test_weak_packets_add_up_though_few_of_them_are_rejected(street):
    attack = spoofed(VICTIM, NOW + 3, 20, gap_s=20, snr_db=2)
    send(street, routine(NOW, 4, [VICTIM]))
    decisions = [verdict["decision"] for verdict in send(street, attack)]
    assert decisions.count("inconclusive") > len(decisions) / 2
    assert kinds(street) == [("spoofing", name(VICTIM))]


def test_workers_share_the_evidence_in_any_order_and_a_restore_keeps_it(street, serve, tmp_path):
    other, attack = serve(), spoofed(VICTIM, NOW + 1, 4)
    traffic = sorted(routine(NOW, 6, [VICTIM]) + attack)
    for number, uplink in enumerate(reversed(traffic)):
        for turn, receiver in enumerate(RECEIVERS, number):
            send((street, other)[turn % 2], [uplink], only=[receiver])
    incidents(other)
    [incident] = incidents(street)
    assert (incident["kind"], incident["bursts"], incidents(other)) == ("spoofing", 4, [incident])
    back_up(street.config, tmp_path / "later.zip")
    restored = serve("restored")
    restore(restored.config, tmp_path / "later.zip")
    path = f"/incidents/{incident['id']}"
    assert restored.get(path).json() == street.get(path).json()


def test_a_new_radio_is_not_called_spoofing_until_the_old_one_is_heard_too(street):
    send(street, routine(NOW, 3, [VICTIM]) + swapped(VICTIM, NOW + 3, 5))
    [changed] = incidents(street)
    assert (changed["kind"], changed["bursts"]) == ("radio_changed", 5)
    send(street, routine(NOW + 8, 2, [VICTIM]))
    [after] = incidents(street, changed_after=changed["change"])
    assert (after["id"], after["kind"]) == (changed["id"], "spoofing")


@pytest.mark.parametrize("together", [1, 7, 36])
@pytest.mark.parametrize(("first_radio", "look_alikes"), [(950, 0), (2950, 1)])
def test_spoofing_every_address_at_once_is_not_put_down_to_the_receiver(street, first_radio, look_alikes, together):
    send(street, routine(NOW, 3))
    attack = sorted(one for meter in METERS for one in spoofed(meter, NOW + 2, 6, gap_s=5, radio=first_radio + meter))
    for first in range(0, len(attack), together):
        send(street, attack[first : first + together])
        incidents(street)  # makes the watch look at what it has
    found = [(one["kind"], one["state"]) for one in incidents(street)]
    assert set(found) == {("spoofing", "open")} and len(found) >= len(METERS) - look_alikes


def retuned(by_hz):
    def change(body):
        samples = np.frombuffer(body, np.int8).astype(np.float32).view(np.complex64)
        samples = samples * np.exp(2j * np.pi * by_hz / 250e3 * np.arange(len(samples))).astype(np.complex64)
        return samples.view(np.float32).round().clip(-128, 127).astype(np.int8).tobytes()

    return change


@pytest.mark.parametrize("by_hz", [600, 9000])
def test_a_swapped_sdr_is_one_incident_and_a_cold_morning_none(street, by_hz):
    cold = Town(TOWN.seed, cold_day=NOW // 24)
    send(street, routine(NOW, 12), cold)
    assert kinds(street) == []
    busiest = max(street.get("/receivers").json()["receivers"], key=lambda one: one["enrolled"])["receiver"]
    for uplink in routine(NOW + 12, 6):
        send(street, [uplink], only=[busiest], change=retuned(by_hz))
        send(street, [uplink], only=set(RECEIVERS) - {busiest})
    assert kinds(street) == [("receiver_changed", busiest)]
    states = {one["receiver"]: one["state"] for one in street.get("/receivers").json()["sensors"]}
    assert states == dict.fromkeys(RECEIVERS, "ok") | {busiest: "changed"}


def test_a_spoofer_is_told_from_the_owner_on_a_receiver_that_is_far_off(street):
    nearest, attack = RECEIVERS[TOWN.best_links_db(VICTIM).argmax()], spoofed(VICTIM, NOW + 3, 8)
    for uplink in sorted(routine(NOW, 12) + attack):
        send(street, [uplink], only=[nearest], change=retuned(9000))
        send(street, [uplink], only=set(RECEIVERS) - {nearest})
        incidents(street)
    [incident] = incidents(street, device_id=name(VICTIM))
    assert (incident["kind"], incident["bursts"]) == ("spoofing", len(attack))


def test_a_harmless_change_of_receiver_does_not_excuse_other_radios(serve):
    api, meters = serve(), range(12)

    def hear(uplinks, by_hz):
        send(api, [one._replace(snr_db=22) for one in uplinks], OneReceiver("roof"), change=retuned(by_hz))
        return kinds(api)

    api.post("/learning", json=inventory(meters, days=4)).raise_for_status()
    hear(routine(0, NOW, meters, every=4), 0)
    api.post("/learning/finish").raise_for_status()
    hear(routine(NOW, 2, meters), 0)
    assert hear(routine(NOW + 2, 1, meters), 600) == [("receiver_changed", "roof")]
    for hour in range(NOW + 3, NOW + 11):
        hear([one._replace(radio=950 + one.meter, retuned=True) for one in routine(hour, 1, meters)], 600)
    assert len(incidents(api, kind="radio_changed", state="open")) > len(meters) / 2
    assert "offset stepped" in incidents(api, kind="receiver_changed")[0]["detail"]


def test_a_receiver_that_distorts_every_device_alike_blames_none(street):
    def distorted(body):
        """Another filter, with a passband that is far from flat."""
        samples = np.convolve(
            np.frombuffer(body, np.int8).astype(np.float32).view(np.complex64), (0.8, 0, -0.4), "same"
        )
        return samples.astype(np.complex64).view(np.float32).round().clip(-128, 127).astype(np.int8).tobytes()

    strong = np.array([TOWN.best_links_db(meter) > 8 for meter in METERS])
    busiest = int(strong.sum(0).argmax())
    meters, receiver = np.array(METERS)[strong[:, busiest]].tolist(), RECEIVERS[busiest]
    send(street, routine(NOW, 1, meters), only=[receiver])
    verdicts = send(street, routine(NOW + 1, 4, meters), only=[receiver], change=distorted)
    assert np.median([verdict["evidence"]["hardware"] for verdict in verdicts]) < -1
    assert [one for one in kinds(street, state="open") if "silent" not in one[0]] == [("receiver_changed", receiver)]
    assert "too distorted" in incidents(street, kind="receiver_changed")[0]["detail"]
    links = [link for device in street.get("/survey").json()["devices"] for link in device["links"]]
    assert {link["receiver"] for link in links if link["protected"]} == set(RECEIVERS) - {receiver}


def test_silence_is_reported_of_a_device_or_of_its_receiver_and_ends_by_itself(street):
    send(street, routine(NOW, 10) + routine(NOW + 10, 8, METERS[1:]))
    [silent] = incidents(street)
    assert (silent["kind"], silent["device_id"]) == ("device_silent", name(VICTIM))
    assert since_s(silent) == pytest.approx(TOWN.due(VICTIM, NOW + 9).time_s, abs=0.1)
    assert since_s(silent, "opened_at") - since_s(silent) == pytest.approx(6 * HOUR_S, abs=1)
    send(street, routine(NOW + 18, 1))
    assert incidents(street)[0]["resolution"] == "heard_again"
    dead = RECEIVERS[TOWN.best_links_db(METERS[1]).argmax()]
    send(street, routine(NOW + 19, 9), only=set(RECEIVERS) - {dead})
    assert kinds(street, state="open") == [("receiver_silent", dead)]


def test_a_revoked_radio_is_told_from_another_on_its_address(street):
    for meter in METERS[:2]:
        street.patch(f"/devices/{name(meter)}", json={"revoked": True}).raise_for_status()
    send(street, routine(NOW, 3, METERS[:1]) + spoofed(METERS[1], NOW, 5))
    assert kinds(street) == [("revoked_active", name(METERS[0])), ("spoofing", name(METERS[1]))]


def test_frames_that_cannot_be_judged_are_no_hiding_place(street):
    def clipped(body):
        return (np.frombuffer(body, np.int8).astype(int) * 16).clip(-128, 127).astype(np.int8).tobytes()

    send(street, routine(NOW, 4, [VICTIM]))
    attack = spoofed(VICTIM, NOW + 3, 6, gap_s=30)
    assert {verdict["reason"] for verdict in send(street, attack[:2], change=clipped)} == {"clipped"}
    assert kinds(street) == []
    send(street, attack[2:], change=clipped)
    [incident] = incidents(street)
    assert (incident["kind"], incident["bursts"], incident["detail"]) == ("frames_unjudged", 6, "clipped")


def test_the_read_scope_reads_and_does_nothing_else(street):
    send(street, spoofed(VICTIM, NOW, 5))
    reader, path = key_for(street, "read"), f"/incidents/{incidents(street)[0]['id']}"
    for readable in (path, "/incidents", "/devices", "/events", "/strangers", "/receivers", "/models", "/survey"):
        assert street.get(readable, headers=reader).status_code == 200
    assert street.patch(path, json={"state": "muted"}, headers=reader).status_code == 403
    assert street.get("/keys", headers=reader).status_code == 403
    assert street.get("/incidents", params={"limit": 1001}).status_code == 422


def test_metrics_name_receivers_up_to_a_bound(street):
    [(_, settings, body), *_] = TOWN.hear(TOWN.due(VICTIM, NOW))
    for number in range(40):
        street.send_samples("/scan", (body, settings.model_dump(exclude_none=True)), receiver=f"made-up-{number}")
    street.send_samples("/scan", (body, settings.model_dump(exclude_none=True))).raise_for_status()
    counts = [street.metric("rffi_receiver_verdicts_total", receiver=one) for one in ("(other)", settings.receiver)]
    assert counts == [40 - 32, 1]

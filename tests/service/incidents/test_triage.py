import pytest
from sqlalchemy import func, select

from rffi_service.admin import data_folder as admin
from rffi_service.database.watch_tables import heard
from tests.service.incidents.street import (
    METERS,
    TOWN,
    WATCHED_FROM,
    OneReceiver,
    incidents,
    kinds,
    name,
    routine,
    send,
    spoofed,
    swapped,
)
from tests.service.radios import heard as recorded
from tests.service.radios import key_for

VICTIM, NOW = METERS[0], WATCHED_FROM
DEVICE = f"/devices/{name(VICTIM)}"


def triage(api, **step):
    return api.patch(f"/incidents/{incidents(api)[-1]['id']}", json=step)


def outcomes(api, uplinks):
    return {
        verdict["device_id"] or verdict["reason"]
        for verdict in send(api, uplinks)
        if verdict["bursts"][0]["snr_db"] > 15
    }


def test_each_step_is_audited_and_an_attack_that_goes_on_opens_another(street):
    attack = spoofed(VICTIM, NOW, 12, gap_s=60)
    send(street, routine(NOW, 1, [VICTIM]) + attack[:5])
    triage(street, state="acknowledged", note="on it").raise_for_status()
    triage(street, state="muted").raise_for_status()
    send(street, attack[5:7])
    assert [(one["state"], one["bursts"], one["note"]) for one in incidents(street)] == [("muted", 7, "on it")]
    for _ in range(2):
        assert triage(street, resolution="attack").json()["state"] == "resolved"
    assert triage(street, resolution="genuine").status_code == 409
    steps = street.get("/events", params={"kind": "incident_triaged", "after": 0}).json()["events"]
    assert [one["details"]["state"] for one in steps] == ["acknowledged", "muted", "resolved"]
    send(street, attack[7:8])
    assert kinds(street, state="open") == []
    send(street, attack[8:])
    assert [one["bursts"] for one in incidents(street)] == [5, 7]


def test_genuine_bursts_join_the_template_until_that_is_undone(street):
    before = street.get(DEVICE).json()["bursts"]
    send(street, swapped(VICTIM, NOW, 5))
    resolved = triage(street, resolution="genuine").raise_for_status().json()
    assert street.get(DEVICE).json()["bursts"] == before + resolved["stored_bursts"]
    street.delete(f"{DEVICE}/enrolments/{resolved['enrolments'][0]}").raise_for_status()
    assert before <= street.get(DEVICE).json()["bursts"] < before + resolved["stored_bursts"]
    triage(street, state="open").raise_for_status()
    assert street.get(DEVICE).json()["bursts"] == before
    assert len(street.get("/events", params={"kind": "enrolment_undone"}).json()["events"]) == 2


def test_a_replaced_radio_takes_over_and_the_old_one_is_reported(street_on_each_database):
    api = street_on_each_database
    send(api, swapped(VICTIM, NOW, 5))
    assert triage(api, resolution="replaced").json()["kind"] == "too_few"
    send(api, swapped(VICTIM, NOW + 5, 15))
    triage(api, resolution="replaced").raise_for_status()
    assert outcomes(api, swapped(VICTIM, NOW + 20, 2)) == {name(VICTIM)}
    assert outcomes(api, routine(NOW + 22, 3, [VICTIM])) == {"revoked"}
    assert kinds(api, state="open") == [("revoked_active", name(VICTIM))]
    retired = next(one for one in api.get(DEVICE).json()["enrolments"] if one["retired"])
    assert api.delete(f"{DEVICE}/enrolments/{retired['enrolment_id']}").status_code == 409
    triage(api, state="open").raise_for_status()
    assert outcomes(api, routine(NOW + 25, 2, [VICTIM])) == {name(VICTIM)}


@pytest.mark.parametrize(("resolution", "frames"), [("replaced", 16), ("genuine", 9)])
def test_two_radios_in_one_incident_are_enrolled_only_by_force(street, resolution, frames):
    before = street.get(DEVICE).json()["bursts"]
    second = [one._replace(time_s=one.time_s + 900) for one in spoofed(VICTIM, NOW, frames, radio=907)]
    send(street, sorted(spoofed(VICTIM, NOW, frames) + second))
    refusal = triage(street, resolution=resolution)
    assert (refusal.status_code, refusal.json().get("kind")) == (409, "several_transmitters")
    assert (street.get(DEVICE).json()["bursts"], incidents(street)[-1]["state"]) == (before, "open")
    assert triage(street, resolution=resolution, force=True).json()["enrolments"]


def test_a_second_radio_that_only_another_receiver_hears_is_not_enrolled_with_the_first(street):
    meter = max(METERS, key=lambda one: len(street.get(f"/devices/{name(one)}").json()["templates"]))
    near, far, *_ = (one["receiver"] for one in street.get(f"/devices/{name(meter)}").json()["templates"])
    second = [one._replace(time_s=one.time_s + 900) for one in spoofed(meter, NOW, 16, radio=907)]
    for one, other in zip(spoofed(meter, NOW, 16), second, strict=True):
        send(street, [one], OneReceiver(near))
        send(street, [other], OneReceiver(far))
    assert triage(street, resolution="genuine").json().get("kind") == "several_transmitters"


def test_deleting_a_device_erases_the_bursts_that_claimed_it(street):
    send(street, routine(NOW, 2, [VICTIM]) + spoofed(VICTIM, NOW, 5))
    assert street.get("/strangers").json()["strangers"][0]["spoofs"] == [name(VICTIM)]
    street.delete(DEVICE).raise_for_status()
    assert incidents(street)[0]["resolution"] == "deleted"
    with admin.opened(street.config) as (database, _), database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(heard)) == 0


def test_a_stranger_is_kept_within_a_bound_and_can_be_enrolled_by_any_worker(serve, monkeypatch):
    monkeypatch.setattr("rffi_service.incidents.watch.PRUNE_S", 0)
    api, other = serve(keep_strangers=20), serve(keep_strangers=20)
    body, settings = recorded("lora", 3, packets=30)
    for first in range(0, len(body), len(body) // 3):
        api.send_samples("/identify", (body[first : first + len(body) // 3], settings)).raise_for_status()
    [stranger] = api.get("/strangers").json()["strangers"]
    assert stranger["bursts"] == 20 and other.get("/strangers").json()["strangers"] == [stranger]
    enrolled = other.post(f"/strangers/{stranger['id']}/enroll", json={"device_id": "gate"}).json()
    assert (enrolled["state"], enrolled["bursts"]) == ("active", 20)
    assert api.send_samples("/identify", recorded("lora", 3, packets=4)).json()["device_id"] == "gate"
    assert api.get("/strangers").json()["strangers"] == []


def test_an_address_moves_in_one_step_and_its_former_owner_is_not_blamed(street):
    joiner, eui, address = METERS[1], "70b3d57ed0000001", TOWN.address(VICTIM)
    street.patch(f"/devices/{name(joiner)}", json={"addresses": [eui, TOWN.address(joiner)]}).raise_for_status()
    rejoined = [uplink._replace(meter=VICTIM) for uplink in routine(NOW, 8, [joiner])]
    send(street, rejoined[:4])
    moved = street.post("/addresses/move", json={"address": address, "to": eui}, headers=key_for(street, "addresses"))
    assert moved.json() == {"device_id": name(joiner), "taken_from": name(VICTIM)}
    assert [street.get(f"/devices/{name(one)}").json()["addresses"] for one in METERS[:2]] == [[], [address, eui]]
    assert outcomes(street, rejoined[4:]) == {name(joiner)}
    assert [one["resolution"] for one in incidents(street)] == ["readdressed"]

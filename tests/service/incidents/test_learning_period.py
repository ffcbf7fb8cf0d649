import pytest

from tests.service.harness import eventually
from tests.service.incidents.street import METERS, SPOOFER, TOWN, OneReceiver, inventory, name, routine, send, spoofed


def states(period):
    return {one["device_id"]: one["state"] for one in period["devices"]}


def test_a_period_enrols_the_listed_devices_flags_two_radios_and_ends_by_its_traffic(api):
    sound, doubled, rare, unheard, unlisted = METERS[:5]
    listed = inventory([sound, doubled, rare, unheard], days=1)
    listed["devices"][0] |= {"addresses": ["70B3D57ED0000001", TOWN.address(sound)], "labels": {"name": "Mill Lane 1"}}
    for _ in range(2):
        api.post("/learning", json=listed).raise_for_status()
    assert api.post("/learning", json=listed | {"days": 2}).status_code == 409
    traffic = routine(0, 26, [sound, doubled, unlisted]) + routine(0, 26, [rare], every=4) + spoofed(doubled, 6, 10)
    send(api, sorted(one for one in traffic if one.time_s < 12 * 3600))
    halfway = api.get("/learning").json()
    assert (halfway["state"], halfway["heard"], api.get("/devices").json()["total"]) == ("listening", 3, 0)
    assert 0.4 < halfway["progress"] <= 0.5
    send(api, sorted(one for one in traffic if one.time_s >= 12 * 3600))
    period = api.get("/learning").json()
    expected = {sound: "enrolled", doubled: "flagged", rare: "too_few", unheard: "unheard"}
    assert (period["state"], states(period)) == ("finished", {name(meter): state for meter, state in expected.items()})
    [device] = api.get("/devices").json()["devices"]
    assert (device["addresses"], device["labels"]) == (
        [TOWN.address(sound), "70b3d57ed0000001"],
        {"name": "Mill Lane 1"},
    )
    send(api, routine(26, 3, [sound]))
    assert api.get(f"/devices/{name(sound)}").json()["bursts"] == device["bursts"]
    survey = api.get("/survey").json()
    assert (survey["protected"], survey["false_alarms_per_day"], survey["basis"]) == (1, 0.001, "design")


def test_a_period_ends_by_the_clock_and_a_cancelled_one_enrols_nothing(serve):
    api = serve()
    api.post("/learning", json=inventory(days=1e-6)).raise_for_status()
    eventually(lambda: api.get("/learning").json()["state"] == "finished")
    api.post("/learning", json=inventory()).raise_for_status()
    send(api, routine(0, 18, METERS[:1]))
    api.delete("/learning").raise_for_status()
    assert (api.post("/learning/finish").json()["state"], api.get("/devices").json()["total"]) == ("cancelled", 0)


@pytest.mark.parametrize("place", [0, 3])
def test_one_frame_with_a_false_time_does_not_end_a_period(serve, place):
    api, uplinks = serve(), routine(100, 5, METERS[:1])
    api.post("/learning", json=inventory(METERS[:1])).raise_for_status()
    send(api, [*uplinks[:place], *routine(0, 1, METERS[:1]), *uplinks[place:]])
    assert api.get("/learning").json()["state"] == "listening"


def test_a_spoofer_is_not_learned_because_the_owner_sent_too_little_to_enrol(serve):
    api, meter = serve(), METERS[2]
    api.post("/learning", json=inventory([meter])).raise_for_status()
    send(api, routine(0, 56, [meter], every=4), OneReceiver("near"))
    send(api, spoofed(meter, 0, 18), OneReceiver("far"))
    assert states(api.post("/learning/finish").json()) == {name(meter): "flagged"}


def test_learning_an_enrolled_device_again_takes_only_its_own_radio(street):
    own, taken = METERS[:2]
    before = {meter: street.get(f"/devices/{name(meter)}").json()["bursts"] for meter in (own, taken)}
    street.post("/learning", json={"days": 1, "devices": [{"addresses": [TOWN.address(m)]} for m in (own, taken)]})
    send(street, sorted(routine(72, 18, [own]) + spoofed(taken, 72, 18)))
    assert states(street.post("/learning/finish").json()) == {name(own): "enrolled", name(taken): "flagged"}
    grown = [street.get(f"/devices/{name(meter)}").json()["bursts"] > bursts for meter, bursts in before.items()]
    assert grown == [True, False]
    stolen = {"days": 1, "devices": [{"device_id": "another", "addresses": [TOWN.address(own)]}]}
    assert street.post("/learning", json=stolen).json()["kind"] == "address_taken"


@pytest.mark.parametrize(
    ("enrolled", "lag_s", "snr_db"), [(False, 900, 14), (True, 900, 14), (False, 1, 14), (False, 1, 30), (True, 1, 30)]
)
def test_a_radio_that_only_another_receiver_hears_must_be_the_same_one(request, serve, enrolled, lag_s, snr_db):
    api, (sound, attacked) = request.getfixturevalue("street") if enrolled else serve(), METERS[2:4]
    api.post("/learning", json=inventory([sound, attacked])).raise_for_status()
    send(api, routine(72, 40, [sound, attacked]))
    later = [one._replace(time_s=one.time_s + lag_s) for one in routine(72, 17, [sound, attacked])]
    forged = {"radio": SPOOFER, "snr_db": snr_db, "retuned": True}
    send(api, [one._replace(**forged) if one.meter == attacked else one for one in later], OneReceiver("far"))
    assert states(api.post("/learning/finish").json()) == {name(sound): "enrolled", name(attacked): "flagged"}
    devices = api.get("/devices").json()["devices"]
    assert [one["device_id"] for one in devices if any(t["receiver"] == "far" for t in one["templates"])] == [
        name(sound)
    ]

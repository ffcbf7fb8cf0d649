"""What the log and the strangers' list say of who sent a burst, and the searches that lead there."""

from rffi_inference.model import Model
from rffi_radio.simulator.scene import usual_scene
from rffi_service.admin import data_folder as admin
from rffi_service.database.event_search import Event
from rffi_service.incidents.senders import sender_of_event
from rffi_service.state.recogniser import Recogniser
from tests.service.harness import probe, recording
from tests.service.radios import enrol

SCENE = usual_scene("lora")
ADDRESS = SCENE.address(0)


def frames(radio, count, address=ADDRESS):
    packets = SCENE.record(radio, 0, count, address)
    return packets.body(), packets.settings.model_dump(exclude_defaults=True, warnings=False)


def verdicts(api, **query):
    return api.get("/events", params={"kind": "verdict"} | query).raise_for_status().json()["events"]


def strangers(api, **query):
    return api.get("/strangers", params=query).raise_for_status().json()["strangers"]


def test_a_culprit_is_named_and_a_bystander_is_not(serve):
    api = serve()
    for device in range(3):
        api.enrol(device, "lora")

    def sender(radio, claim):
        api.send_samples("/verify", probe("lora", radio), device_id=claim)
        return tuple((verdicts(api)[0]["sender"] or {}).values())

    assert sender(0, "radio-0") == ()
    assert sender(1, "radio-0") == sender(1, "never-enrolled") == ("enrolled", "radio-1")
    assert sender(7, "radio-0") == ("stranger", None)
    api.patch("/devices/radio-0", json={"revoked": True})
    assert [sender(radio, "radio-0") for radio in (0, 1, 7)] == [
        ("refused_radio", "radio-0"),
        ("enrolled", "radio-1"),
        ("stranger", None),
    ]
    api.enrol(5, "lora", device_id="radio-2", replace=True).raise_for_status()
    assert sender(2, "radio-2") == ("refused_radio", "radio-2")


def test_a_narrow_refusal_blames_nobody(serve):
    api = serve()
    for device in range(2):
        api.enrol(device, "lora")
    api.send_samples("/verify", probe("lora", 7), device_id="radio-0")
    event, model = (
        Event.model_validate(verdicts(api)[0]),
        Model(admin.active_bundle(api.config.data_dir, "lora"), "cpu"),
    )
    with admin.opened(api.config) as (database, _):
        recognisers = {"lora": Recogniser.load(database, model, api.config.stranger_accept_rate)}

    def kind(own, hardware, rival):
        candidates = [{"device_id": "radio-0", "score": own}, {"device_id": "radio-1", "score": rival}]
        event.verdict["candidates"] = sorted(candidates, key=lambda one: -one["score"])
        event.verdict["evidence"] = {"hardware": hardware, "carrier_offset": own - hardware}
        return sender_of_event(recognisers, event).kind

    assert kind(-0.5, -0.5, -9) == kind(-6, 4, -9) == "near_miss"
    assert [kind(-8, -5, rival) for rival in (-3, 0.9, 12)] == ["stranger", "unclear", "enrolled"]


def test_a_spoofer_is_found_by_address_and_by_burst_even_on_a_revoked_address(api):
    for radio in range(3):
        enrol(api, f"radio-{radio}", frames(radio, 24, SCENE.address(radio)), address=SCENE.address(radio))
    api.send_samples("/scan", frames(3, 4, SCENE.address(3)), decode=True)
    api.send_samples("/scan", frames(7, 6), decode=True)
    api.patch("/devices/radio-0", json={"revoked": True})
    api.send_samples("/scan", frames(7, 5), decode=True)
    api.send_samples("/scan", frames(1, 6, SCENE.address(2)), decode=True)

    spelled = f"0x{ADDRESS.upper()}"
    assert len(found := verdicts(api, address=spelled)) == 11
    [spoofer] = strangers(api, address=spelled)
    assert (spoofer["bursts"], spoofer["spoofs"], len(strangers(api))) == (11, ["radio-0"], 2)
    assert strangers(api, heard_at=found[0]["time"], cfo_hz=found[0]["verdict"]["bursts"][0]["cfo_hz"]) == [spoofer]
    for address, sender in ((spelled, ["stranger", None]), (SCENE.address(2), ["enrolled", "radio-1"])):
        [incident] = api.get("/incidents", params={"address": address}).json()["incidents"]
        assert list(api.get(f"/incidents/{incident['id']}/sender").json().values()) == sender
    assert api.get("/events", params={"address": "2601"}).json()["field"] == "address"


def test_a_fused_verdict_is_logged_with_its_total_and_an_ids_past_can_be_left_out(api):
    api.enrol(0)
    bursts = api.send_samples("/identify", recording("wifi", 0, 0, 41)).json()["bursts"]
    medians = {name: sorted(burst[name] for burst in bursts)[20] for name in ("snr_db", "cfo_hz")}
    assert verdicts(api)[0]["details"]["bursts"] == {"count": 41} | medians
    api.delete("/devices/radio-0")
    api.enrol(1, device_id="radio-0")
    own = {"device_id": "radio-0", "received_since": api.get("/devices/radio-0").json()["created"]}
    assert [event["kind"] for event in api.get("/events", params=own).json()["events"]] == ["device_enrolled"]


def test_a_label_change_keeps_the_other_labels(api):
    def change(**labels):
        return api.patch("/devices/radio-0", json={"label_changes": labels})

    api.enrol(0)
    change(site="roof", owner="ana")
    assert change(owner=None, floor="", absent=None).json()["labels"] == {"site": "roof", "floor": ""}
    assert change(**{str(number): "" for number in range(31)}).json()["field"] == "labels"

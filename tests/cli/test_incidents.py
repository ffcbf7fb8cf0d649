import json
import subprocess
import sys

from rffi.inventory import Listed, read_devices
from tests.service.harness import Api
from tests.service.incidents.street import METERS, TOWN, routine, send, spoofed

EUI = "70b3d57ed0001234"


def test_a_name_with_spaces_is_a_label_and_a_dev_eui_comes_first(tmp_path):
    (path := tmp_path / "fleet.csv").write_text(
        f"Name,DevAddr,DevEUI\nMill Lane 1,26011F3A,{EUI}\nm-2,26011f3b,\n,26011f3c,"
    )
    assert read_devices(path) == [
        Listed(None, [EUI, "26011f3a"], {"name": "Mill Lane 1"}),
        Listed("m-2", ["26011f3b"], {}),
        Listed(None, ["26011f3c"], {}),
    ]


def test_from_an_inventory_to_a_resolved_incident(client, _shared_service, run, tmp_path):
    meter = METERS[0]
    (inventory := tmp_path / "fleet.csv").write_text(
        f"name,dev_addr,dev_eui\nMill Lane 1,{TOWN.address(meter)},{EUI}\n"
    )
    assert "0 of 1 devices heard" in run("learn", "--inventory", inventory, "--days", 1).stdout
    with Api(_shared_service.port) as api:
        send(api, routine(0, 24, [meter]))
        assert "finished: 1 enrolled" in run("learn", "--wait").stdout
        assert client.device(EUI)["labels"] == {"name": "Mill Lane 1"}
        assert "1 of 1 devices are protected" in run("survey", "--all").stdout
        command = [sys.executable, "-m", "rffi", "incidents", "--follow", "--json", "--device", EUI]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
            try:
                send(api, routine(24, 2, [meter]) + spoofed(meter, 25, 20, gap_s=10))
                opened = json.loads(follower.stdout.readline())
                assert f"a second radio has been using {EUI}'s address" in run("incidents").stdout
                assert run("incidents", "show", opened["id"]).stdout.count(" other ") == 20
                run("incidents", "resolve", opened["id"], "attack", "--note", "van outside")
                closed = json.loads(follower.stdout.readline())
            finally:
                follower.terminate()
    assert (opened["kind"], closed["id"], closed["note"]) == ("spoofing", opened["id"], "van outside")
    stranger = next(one for one in run("strangers", "--json").lines[0]["strangers"] if one["spoofs"] == [EUI])
    assert "van:" in run("strangers", "enroll", stranger["id"], "van").stdout

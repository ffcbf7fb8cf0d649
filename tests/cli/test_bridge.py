"""Against a real Mosquitto, with messages made by ChirpStack's own package."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.cli.air import WIFI, packets
from tests.service.harness import eventually, free_port

integration = pytest.importorskip("chirpstack_api.integration")
json_format = pytest.importorskip("google.protobuf.json_format")
publish = pytest.importorskip("paho.mqtt.publish")

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
EUIS = {"a": "70b3d57ed000000a", "b": "70b3d57ed000000b", "unknown": "70b3d57ed000000c"}


class Broker:
    def __init__(self, folder):
        self.port, self._config = free_port(), folder / "mosquitto.conf"
        self._config.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\n")

    def start(self):
        self._process = subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=subprocess.DEVNULL)

        def answers():
            with suppress(ConnectionError):
                return self.send("ready", b"") or True

        eventually(answers)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def send(self, kind, payload):
        publish.single(f"application/1/device/x/event/{kind}", payload, 1, hostname="127.0.0.1", port=self.port)

    def event(self, kind, device, dev_addr, as_json=True):
        event = integration.JoinEvent() if kind == "join" else integration.UplinkEvent(data=b"a private reading")
        event.dev_addr, event.device_info.dev_eui = dev_addr, EUIS[device]
        self.send(kind, json_format.MessageToJson(event) if as_json else event.SerializeToString())


@pytest.mark.skipif(not MOSQUITTO, reason="Mosquitto is not installed")
def test_the_bridge_moves_addresses_through_bad_messages_and_a_lost_broker(client, tmp_path):
    for number, device in enumerate("ab"):
        client.enroll(device, packets(number), **WIFI)
        client.update_device(device, addresses=[EUIS[device], f"0000000{number}"])
    broker, log = Broker(tmp_path), tmp_path / "log"

    def owned():
        return [[address for address in one["addresses"] if len(address) == 8] for one in client.devices()]

    command = [sys.executable, "-m", "rffi", "bridge", "chirpstack", "--broker", f"mqtt://127.0.0.1:{broker.port}"]
    broker.start()
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as bridge:
        try:
            eventually(lambda: "following" in log.read_text())
            for junk in (b"{", b"[]", b"\xff\xfe", b'{"devAddr": "a private reading"}', b'{"deviceInfo": 3}', b""):
                broker.send("join", junk)
            broker.event("join", "b", "00000000")
            eventually(lambda: owned() == [[], ["00000000"]])
            broker.stop()
            broker.start()
            eventually(lambda: log.read_text().count("following") == 2)
            broker.event("up", "a", "26011F3A", as_json=False)  # whose join was missed
            eventually(lambda: owned() == [["26011f3a"], ["00000000"]])
            broker.event("join", "unknown", "00000000")
            broker.event("up", "b", "26011f3a")  # and now two devices share one
            eventually(lambda: owned() == [[], []])
        finally:
            bridge.terminate()
            broker.stop()
    said = log.read_text()
    assert (bridge.returncode, "private" in said) == (0, False)
    assert "4 events followed, 6 malformed messages skipped" in said

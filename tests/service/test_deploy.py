"""The files in deploy/."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from rffi_radio.settings import RadioSettings
from rffi_radio.simulator.scene import Scene
from tests.service.harness import ADMIN_KEY

DEPLOY = Path(__file__).parents[2] / "deploy"
UNIT = (DEPLOY / "rffi.service").read_text()


def test_the_unit_has_a_home_that_it_may_read():
    """libpq looks there for certificates, and if it is denied, connects without TLS."""
    [state], [home] = (
        re.findall(r"^StateDirectory=(\S+)", UNIT, re.M),
        re.findall(r"^Environment=.*\bHOME=(\S+)", UNIT, re.M),
    )
    assert home == f"/var/lib/{state}"


def test_the_sensors_unit_pipes_its_recorder_into_a_decoded_scan(serve, tmp_path):
    """Its command line, as systemd would run it, with the example's settings and a file in place of the radio."""
    api, unit = serve(), (DEPLOY / "rffi-sensor@.service").read_text()
    [command] = re.findall(r"^ExecStart=(.*)", unit, re.M)
    command = command.replace("$$", "$").replace("/opt/rffi/bin/rffi", f"{sys.executable} -m rffi")
    example = dict(word.split("=", 1) for word in shlex.split((DEPLOY / "sensor.env").read_text(), comments=True))
    tuning = {"sample_rate": 2e6, "center_frequency": 867.8e6, "channel_frequency": 868.1e6}
    packets = Scene(RadioSettings(protocol="lora", datatype="cu8", **tuning)).record(0, 0, 2, "26011f3a")
    (tmp_path / "air").write_bytes(packets.body())
    own = {"RECORDER": f"cat {tmp_path}/air", "RFFI_URL": f"http://127.0.0.1:{api.port}", "RFFI_KEY": ADMIN_KEY}
    subprocess.run(shlex.split(command), env=os.environ | example | own | {"RFFI_RECEIVER": "north"}, check=True)
    events = api.get("/events", params={"kind": "verdict"}).json()["events"]
    joined = ("claimed_address", "channel_frequency", "spreading_factor")
    assert [[one["verdict"][name] for name in joined] for one in events] == [["26011f3a", 868.1e6, 7]] * 2
    assert all(one["verdict"]["frame_counter"] is not None and one["verdict"]["captured_at"] for one in events)
    assert [one["receiver"] for one in api.get("/receivers").json()["sensors"]] == ["north"]

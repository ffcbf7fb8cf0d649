"""The guide's commands, as written, on a simulated street whose traffic arrives between them."""

import os
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.incidents.town import Town
from rffi_radio.settings import RadioSettings
from rffi_radio.simulator.scene import Scene
from tests.service.conftest import serving
from tests.service.harness import ADMIN_KEY
from tests.service.incidents.street import METERS, TOWN, WATCHED_FROM, incidents, name, routine, send, spoofed, swapped
from tests.service.incidents.test_incidents import retuned

GUIDE = Path(__file__).parents[1] / "docs" / "first-month.md"
RTL_SDR = RadioSettings(
    protocol="lora", sample_rate=2e6, datatype="cu8", center_frequency=867.8e6, channel_frequency=868.1e6
)
VICTIM, REPLACED, NOW = *METERS[:2], WATCHED_FROM


class Renamed:
    """The town, once one receiver has a new SDR and a new name."""

    def __init__(self, receiver):
        self._old, self._town = receiver, Town(TOWN.seed, swaps={receiver: 0})

    def hear(self, uplink):
        for heard in self._town.hear(uplink):
            if heard.settings.receiver == self._old:
                yield heard._replace(settings=heard.settings.but(receiver="roof-2"))


def test_the_first_month_goes_as_the_guide_says(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.S)
    listed = "".join(f"{name(meter)},{TOWN.address(meter)}\n" for meter in METERS)
    (tmp_path / "fleet.csv").write_text(f"device_id,dev_addr\n{listed}")
    (tmp_path / "air.cu8").write_bytes(Scene(RTL_SDR, 1).record(0, 0, 2, TOWN.address(VICTIM)).body())
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RFFI_")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(count=1, about=None, flags="-eo"):
        """The guide's next blocks. about: the kind of incident that `$id` names."""
        script = "rtl_sdr() { cat air.cu8; }\n" + "".join(blocks.pop(0) for _ in range(count))
        variables = environment | {"id": str(incidents(api, kind=about)[0]["id"]) if about else ""}
        command = ["bash", flags, "pipefail", "-c", script]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, script + done.stdout + done.stderr
        return done.stdout

    with serving(tmp_path / "data") as api:
        url = f"http://127.0.0.1:{api.port}"
        environment |= {"RFFI_URL": url, "RFFI_KEY": ADMIN_KEY, "RFFI_DATA_DIR": str(tmp_path / "data")}
        assert len(re.findall(f"{TOWN.address(VICTIM)} +reject", run(2))) == 2

        run()
        send(api, routine(0, NOW + 2, every=2))
        assert re.search("finished: 6 enrolled.*6 devices are protected.*saved learned.zip", run(), re.S)

        send(api, sorted(routine(NOW + 2, 6) + spoofed(VICTIM, NOW + 2, 24, gap_s=600)))
        assert re.search(f"spoofing +open .* {name(VICTIM)}'s address.*false alarms a day", run(2), re.S)
        assert re.search(f"acknowledged.*{TOWN.address(VICTIM)} +{name(VICTIM)}", run(about="spoofing"), re.S)
        assert "resolved: attack" in run(about="spoofing")

        others = [meter for meter in METERS if meter != REPLACED]
        send(api, sorted(swapped(REPLACED, NOW + 8, 20) + routine(NOW + 8, 20, others, every=2)))
        assert "resolved: replaced" in run(about="radio_changed")
        assert name(REPLACED) in {verdict["device_id"] for verdict in send(api, swapped(REPLACED, NOW + 28, 2))}

        busiest = max(api.get("/receivers").json()["receivers"], key=lambda one: one["enrolled"])["receiver"]
        send(api, routine(NOW + 30, 4, others), only=[busiest], change=retuned(9000))
        run()
        send(
            api, sorted(routine(NOW + 34, 80, others, every=4) + swapped(REPLACED, NOW + 34, 80)[::4]), Renamed(busiest)
        )
        ending = run(about="receiver_changed", flags="-o")  # `rffi learn` exits with 1 if it flags a weak device
        assert re.search("finished: [4-6] enrolled.*lora +roof-2 .*resolved: dismissed", ending, re.S)
        verdicts = send(api, routine(NOW + 114, 2, others), Renamed(busiest))
        assert {verdict["device_id"] for verdict in verdicts} - {None} <= set(map(name, others))
        assert any(verdict["decision"] == "accept" for verdict in verdicts)
    assert not blocks

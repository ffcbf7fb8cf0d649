"""Each way in to the same work: HTTP, the client, `Identifier` and the command, on small and large inputs."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

from benchmarks.speed.load import Row, interleaved, seconds_of
from benchmarks.speed.rig import FRAME_SCENES, NAMES, Rig, query_of
from rffi import Client, Identifier
from rffi_radio.simulator.dataset import write_recording
from tests.service.harness import ADMIN_KEY

LARGE = 200  # frames


def features(rig: Rig) -> Iterator[Row]:
    service = rig.service(*NAMES)
    url = f"http://127.0.0.1:{service.port}"

    def compare(measure: str, rounds: int, ways: dict[str, Callable[[], object]]) -> Row:
        times = interleaved(rounds, *(partial(seconds_of, way) for way in ways.values()))
        first, *others = times_ms = [1e3 * median(own) for own in times]
        detail = "; ".join(f"{name} {ms:,.2f}" for name, ms in zip(ways, times_ms, strict=True))
        return Row(f"{measure}: the slowest against the first", max(others) / first, "x", f"ms: {detail}")

    with Client(url, ADMIN_KEY) as client, Identifier(rig.data_dir) as identifier:
        for protocol, scene in FRAME_SCENES.items():
            for call, count, rounds in (("identify", 1, 30 * rig.rounds), ("scan", LARGE, rig.rounds)):
                packets = scene.record(0, 1, count, scene.address(0))
                sent = packets.body(), query_of(packets.settings)
                ways = {
                    "HTTP": partial(service.api.send_samples, f"/{call}", sent),
                    "with `classify`": partial(service.api.send_samples, f"/{call}", sent, classify=True),
                    "`Client`": partial(getattr(client, call), packets.samples, **sent[1]),
                    "`Identifier`": partial(getattr(identifier, call), packets.samples, **sent[1]),
                }
                yield compare(f"`{call}` of {count} {NAMES[protocol]}", rounds, ways)

    environment = os.environ | {"RFFI_URL": url, "RFFI_KEY": ADMIN_KEY, "RFFI_DATA_DIR": str(rig.data_dir)}
    run, scene = partial(subprocess.run, env=environment, stdout=subprocess.DEVNULL, check=True), FRAME_SCENES["wifi"]
    for count in (1, LARGE):
        write_recording(rig.folder / f"frames-{count}", scene.record(0, 1, count, scene.address(0)), "wifi-0", "day")
        command = [sys.executable, "-m", "rffi", "identify", rig.folder / f"frames-{count}.sigmf-meta"]
        ways = {
            f"`{flag}`" if flag else "plain": partial(run, command + flag.split())
            for flag in ("", "--classify", "--offline")
        }
        yield compare(f"`rffi identify` of {count} Wi-Fi", rig.rounds, ways)

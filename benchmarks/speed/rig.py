"""The servers and simulated radios that the rows share. Each is made when first asked for."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.speed.load import PINNED, Load, Requests, Server
from benchmarks.streams import CASES, traffic
from rffi_matching.templates import ENOUGH_BURSTS
from rffi_radio.settings import Protocol, RadioSettings
from rffi_radio.simulator.scene import Scene, usual_scene
from tests.service.harness import Api, ServiceProcess, eventually, free_port

NAMES: dict[Protocol, str] = {"wifi": "Wi-Fi", "lora": "LoRa SF7"}
ENROLLED, STRANGERS, PROBES_EACH = 100, 25, 4
ENROLMENT_BURSTS = 24
FRAME_SCENES: dict[Protocol, Scene] = {
    "wifi": replace(usual_scene("wifi"), frame_bytes=(100, 300)),  # at 6 Mb/s, which makes them longest
    "lora": Scene(usual_scene("lora").settings.but(sample_rate=250e3), frame_bytes=24),
}


def query_of(settings: RadioSettings) -> dict[str, object]:
    return settings.model_dump(exclude_defaults=True, warnings=False)


def record_probes(scene: Scene, devices: int, each: int) -> Requests:
    """One packet to a body, from the day after the enrolment."""
    packets = [scene.record(device, 1, each) for device in range(devices)]
    bodies = [packet.body() for packet in packets]
    size = len(bodies[0]) // each
    return Requests(
        [body[at : at + size] for body in bodies for at in range(0, len(body), size)], query_of(scene.settings)
    )


@cache
def probes(protocol: Protocol) -> Requests:
    return record_probes(usual_scene(protocol), ENROLLED + STRANGERS, PROBES_EACH)


@cache
def frames(scene: Scene) -> Requests:
    """One whole frame to a body, each as long as it needs."""
    senders = range(ENROLLED + STRANGERS)
    bodies = [scene.record(device, 1, 1, scene.address(device)).body() for device in senders]
    return Requests(bodies, query_of(scene.settings))


@cache
def _traffic(protocol: Protocol) -> tuple[bytes, int, float, RadioSettings]:
    case = next(case for case in CASES if case.settings.protocol == protocol)
    return *traffic(case), case.loop_s, case.settings


def scan_capture(api: Api, protocol: Protocol, megabytes: float, **options: object) -> float:
    """Send about this much of a continuous capture to `/scan`, check the answer, and return its seconds of signal."""
    loop, bursts, loop_s, settings = _traffic(protocol)
    loops = max(1, round(megabytes * 1e6 / len(loop)))
    answer = api.send_samples("/scan", (iter([loop] * loops), query_of(settings)), **options).raise_for_status()
    # Counted, since parsing the answer would hold up the client's core.
    if answer.content.count(b'"decision"') < 0.99 * bursts * loops:
        raise SystemExit(f"/scan missed over 1% of the {protocol} bursts")
    if options.get("decode") and answer.content.count(b'"claimed_device":"') < 0.9 * bursts * loops:
        raise SystemExit(f"/scan read the sender of under 90% of the {protocol} frames")
    return loops * loop_s


def server_of(service: ServiceProcess) -> Server:
    return Server(service.port, service.process.pid)


class Rig(ExitStack):
    def __init__(self, rounds: int, seconds: int) -> None:
        super().__init__()
        self.rounds, self.seconds = rounds, seconds
        self.folder = Path(self.enter_context(TemporaryDirectory(prefix="rffi-speed-")))
        self.data_dir = self.folder / "data"
        self._enrolled: set[Protocol] = set()

    @cached_property
    def _service(self) -> ServiceProcess:
        return self.enter_context(ServiceProcess(self.data_dir, prefix=PINNED))

    def service(self, *protocols: Protocol) -> ServiceProcess:
        """`rffi serve` with its defaults, and a fleet enrolled from whole frames under these protocols."""
        for protocol in set(protocols) - self._enrolled:
            for device in range(ENROLLED):
                address = FRAME_SCENES[protocol].address(device)
                packets = FRAME_SCENES[protocol].record(device, 0, ENOUGH_BURSTS + 1, address)
                sent, name = (packets.body(), query_of(packets.settings)), f"{protocol}-{device}"
                self._service.api.send_samples("/enroll", sent, device_id=name, address=address, force=True)
            assert self._service.api.metric("rffi_devices", protocol=protocol) == ENROLLED
            self._enrolled.add(protocol)
        return self._service

    def load(self, requests: Requests, server: Server, path: str = "/identify", **options: float) -> Callable[[], Load]:
        """One round, for `interleaved`."""
        return lambda: requests.send(server, path, self.seconds, **options)

    def peer(self, stack: ExitStack, module: str, *arguments: object) -> Server:
        """Start a module of `peers` on the server's core; it ends with `stack`."""
        port = free_port()
        command = [*PINNED, sys.executable, "-m", f"benchmarks.speed.peers.{module}", str(port), *map(str, arguments)]
        log = self.folder / f"{module}.log"
        with log.open("w") as file:
            process = stack.enter_context(subprocess.Popen(command, stdout=file, stderr=file))
        stack.callback(process.terminate)

        def listening() -> bool:
            assert process.poll() is None, log.read_text()
            with Api(port) as api, suppress(httpx.TransportError):
                return bool(api.get("/"))
            return False

        eventually(listening, 120)
        return Server(port, process.pid)

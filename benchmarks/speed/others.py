"""The other ways in, each against the plain call that does the same work."""

import base64
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from statistics import median

import numpy as np
import orjson

from benchmarks.speed.load import Requests, Row, interleaved, rates, ratio, seconds_of
from benchmarks.speed.rig import ENROLMENT_BURSTS, NAMES, Rig, probes, record_probes, server_of
from rffi import Client
from rffi_radio.settings import Protocol
from rffi_radio.simulator.dataset import write_recording
from rffi_radio.simulator.scene import Scene, usual_scene
from tests.service.harness import ADMIN_KEY, recording

OTHER_RADIOS: dict[Protocol, dict[str, dict[str, object]]] = {
    "wifi": {"ci16": {"datatype": "ci16_le"}, "30.72 MS/s": {"sample_rate": 30.72e6}},
    "lora": {
        "cu8": {"datatype": "cu8"},
        "2.048 MS/s cu8": {"sample_rate": 2.048e6, "datatype": "cu8"},
        "250 kS/s": {"sample_rate": 250e3},
        "SF12 (32 times the samples)": {"spreading_factor": 12},
    },
}


def _as_json(sent: Requests, field: str) -> Requests:
    def value(body: bytes) -> object:
        return base64.b64encode(body).decode() if field == "samples" else np.frombuffer(body, "<f4").reshape(-1, 2)

    texts = [
        orjson.dumps({**sent.query, field: value(body)}, option=orjson.OPT_SERIALIZE_NUMPY) for body in sent.bodies
    ]
    return Requests(texts, {}, "application/json")


def inputs(rig: Rig) -> Iterator[Row]:
    for protocol, name in NAMES.items():
        server, plain, settings = server_of(rig.service(protocol)), probes(protocol), usual_scene(protocol).settings
        few = plain._replace(bodies=plain.bodies[::10])
        claims = plain._replace(query={**plain.query, "device_id": f"{protocol}-0"})
        variants = {
            "`/verify`": rig.load(claims, server, "/verify"),
            "JSON with base64": rig.load(_as_json(few, "samples"), server),
            "JSON with `iq` pairs": rig.load(_as_json(few, "iq"), server, connections=16),
        }
        for what, changes in OTHER_RADIOS[protocol].items():
            variants[what] = rig.load(record_probes(Scene(settings.but(**changes)), 10, 1), server, connections=32)
        usual, *others = interleaved(rig.rounds, rig.load(plain, server), *variants.values())
        for what, loads in zip(variants, others, strict=True):
            measure = f"{name}, {what}: time against a raw cf32 `/identify`"
            yield Row(measure, ratio(usual, loads), "x", rates(loads, usual))


def calls(rig: Rig) -> Iterator[Row]:
    service = rig.service(*NAMES)
    url = f"http://127.0.0.1:{service.port}"

    def compare(measure: str, rounds: int, *calls: partial[object]) -> Row:
        ours, plain = (1e3 * median(s) for s in interleaved(rounds, *(partial(seconds_of, call) for call in calls)))
        return Row(measure, ours / plain, "x", f"{ours:,.2f} against {plain:,.2f} ms")

    def post(path: str, sent: object, **query: object) -> object:
        return service.api.send_samples(path, sent, **query).raise_for_status().json()

    for protocol, name in NAMES.items():
        for packets in (ENROLMENT_BURSTS, 10 * ENROLMENT_BURSTS):
            sent = recording(protocol, 0, 0, packets)
            enrol = partial(post, "/enroll", sent, device_id="newcomer", force=True)
            measure = f"`/enroll` of {packets} {name} packets against `/scan` of them"
            yield compare(measure, 2 * rig.rounds, enrol, partial(post, "/scan", sent))
            service.api.delete("/devices/newcomer").raise_for_status()

    with Client(url, ADMIN_KEY) as client:
        for call, packets, rounds in ((client.identify, 1, 100), (client.scan, 1000, 2)):
            body, query = sent = recording("wifi", 0, 1, packets)
            ours = partial(call, np.frombuffer(body, np.complex64), **query)
            measure = f"`Client.{call.__name__}` of {packets:,} Wi-Fi against the same call by httpx"
            yield compare(measure, rounds * rig.rounds, ours, partial(post, f"/{call.__name__}", sent))

    environment = os.environ | {"RFFI_URL": url, "RFFI_KEY": ADMIN_KEY}
    run = partial(subprocess.run, env=environment, stdout=subprocess.DEVNULL, check=True)
    write_recording(rig.folder / "probe", usual_scene("wifi").record(0, 0, 1), "wifi-0", "day")
    for arguments, needs in (
        (["--help"], "typer.rich_utils"),
        (["devices", "list"], "typer, httpx"),
        (["identify", rig.folder / "probe.sigmf-meta"], "typer, httpx, numpy, pydantic.main"),
    ):
        ours, imports = [sys.executable, "-m", "rffi", *arguments], [sys.executable, "-c", f"import {needs}"]
        measure = f"`rffi {arguments[0]}` against `import {needs}`"
        yield compare(measure, rig.rounds, partial(run, ours), partial(run, imports))

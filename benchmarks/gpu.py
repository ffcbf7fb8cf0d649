"""Check a GPU against the CPU, and time both: `python -m benchmarks.gpu`. Without a GPU, it runs the CPU's half.

It needs the `train` extra. All radios are simulated, and the papers' networks get only a few steps of training.
The exit status is 1 if any two paths disagree.
"""

import http.client
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Annotated
from unittest.mock import patch
from urllib.parse import urlencode

import numpy as np
import torch
import typer

from benchmarks.papers.common import print_table
from rffi import Client, Identifier
from rffi_inference.runtime import PARITY_TOLERANCE, ProviderError, Runtime, disagreement, seconds_per_call
from rffi_inference.sessions import BoundGraph, cuda_version, open_session
from rffi_radio.front_end import FrontEnd
from rffi_radio.simulator.scene import usual_scene
from rffi_service.admin import data_folder as admin
from rffi_store.bundle import EMBEDDING, FRAME, Bundle, starter
from rffi_store.store import PROTOCOLS, ModelStore
from rffi_training.bundling import package
from rffi_training.data.loading import simulated_table
from rffi_training.learning import learn
from rffi_training.recipe import load_recipe
from tests.service.harness import ADMIN_KEY, RAW, ServiceProcess

ENROLLED, STRANGERS, CONNECTIONS = 4, 2, 32
NARROW = ("network.channels=[4,8]", "network.blocks=1")
SCORE_TOLERANCE = 0.05  # of a log-likelihood ratio
Rows = Iterator[list[object]]


class Run:
    def __init__(self, folder: Path, quick: bool) -> None:
        self.folder, self.quick, self.faults = folder, quick, 0
        self.batches, self.steps, self.load_s = ((1, 8), 2, 0.3) if quick else ((1, 8, 64, 512), 8, 3)
        self.bundles = {protocol: starter(protocol) for protocol in PROTOCOLS}  # by recipe
        self.providers = ["cpu"]
        try:
            Runtime(starter("wifi"), "cuda")
            self.providers.append("cuda")
        except ProviderError as error:
            print(f"No GPU serves in this run: {error}. This ONNX Runtime is built for CUDA {cuda_version()}.")
        print(f"torch {torch.__version__}:", torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU")

    def checked(self, text: str, agrees: bool) -> str:
        self.faults += not agrees
        return text if agrees else f"**{text}, FAILED**"

    def training(self) -> Rows:
        """Also makes the papers' bundles, from the last processor's weights. Export checks them against torch."""
        for protocol in PROTOCOLS:
            for name in (protocol, f"{protocol}-paper"):
                changes = ["training.epochs=1", "simulation.rehearsal_fleets=0", "simulation.calibration_fleets=6"]
                changes += NARROW if self.quick and name != protocol else ()
                recipe = load_recipe(name, [*changes, f"training.steps={self.steps}"])
                scenes, cache = [usual_scene(protocol)], self.folder / "cache"
                table = simulated_table(scenes, range(ENROLLED), {0: 10, 1: 10}, recipe.front_end, cache)
                for on_gpu in range(1 + torch.cuda.is_available()):
                    with patch("torch.cuda.is_available", return_value=bool(on_gpu)):
                        learn(load_recipe(name, [*changes, "training.steps=1"]), table, np.arange(len(table)))  # warms
                        started = time.perf_counter()
                        learned = learn(recipe, table, np.arange(len(table)))
                    step_ms = 1e3 * (time.perf_counter() - started) / self.steps
                    yield [f"`{name}`", ("cpu", "cuda")[on_gpu], f"{step_ms:,.0f}", f"{learned.history[0].loss:.3f}"]
                if name != protocol:
                    files = package(learned, recipe, table, np.arange(len(table)), "simulated", cache)
                    self.bundles[name] = ModelStore(self.folder / "models").publish(files)

    def networks(self) -> Rows:
        for name, bundle in self.bundles.items():
            scene, files = usual_scene(bundle.protocol), bundle.files()
            sent = scene.record(0, 0, 12, scene.address(0))
            bursts = FrontEnd(bundle.manifest.front_end).analyse(sent.samples.ravel(), sent.settings)
            for network, features in ((EMBEDDING, bursts.features), (FRAME, bursts.frames))[: 1 + (FRAME in files)]:
                expected = Runtime(bundle, "cpu", network).embed(features)
                for provider in self.providers:
                    runtime = Runtime(bundle, provider, network)
                    # The CPU's row checks the GPU path's padding and binding, with the buffers in main memory.
                    run = runtime.embed if provider == "cuda" else BoundGraph(open_session(files[network]), "cpu", (8,))
                    difference = disagreement(run(features), expected)
                    times_us = (1e6 * seconds_per_call(runtime.embed, runtime.probe(n)) / n for n in self.batches)
                    parity = self.checked(f"{difference:.1e}", difference <= PARITY_TOLERANCE)
                    yield [f"`{name}`, {network}", provider, parity, *(f"{one:,.1f}" for one in times_us)]

    def services(self) -> Rows:
        """Each service has the Wi-Fi and the LoRa model of one kind, and is held against `Identifier` on the CPU."""
        for kind in ("", "-paper"):
            data_dir, bundles = self.folder / f"data{kind}", [self.bundles[protocol + kind] for protocol in PROTOCOLS]
            expected = [_enrol_and_judge(data_dir, bundle) for bundle in bundles]
            for provider in (*self.providers, "auto") if "cuda" in self.providers else self.providers:
                with ServiceProcess(data_dir, "--provider", provider) as service:
                    for protocol, verdicts in zip(PROTOCOLS, expected, strict=True):
                        bodies, query = _probes(protocol)
                        with Client(f"http://127.0.0.1:{service.port}", ADMIN_KEY) as client:
                            alike = sum(map(_alike, client.scan(b"".join(bodies), classify=True, **query), verdicts))
                        waits_ms = 1e3 * _load(service.port, bodies, query, self.load_s)
                        parity = self.checked(f"{alike} of {len(bodies)}", alike == len(bodies))
                        rate, (p50, p99) = len(waits_ms) / self.load_s, np.percentile(waits_ms, [50, 99])
                        yield [f"`{protocol}{kind}`", provider, parity, f"{rate:,.0f}", f"{p50:.1f}", f"{p99:.1f}"]


def _probes(protocol: str) -> tuple[list[bytes], dict[str, object]]:
    scene = usual_scene(protocol)
    sent = [scene.record(device, 1, 4, scene.address(device)) for device in range(ENROLLED + STRANGERS)]
    query = sent[0].settings.model_dump(exclude_defaults=True, warnings=False)
    return [row.tobytes() for one in sent for row in one.samples], query


def _enrol_and_judge(data_dir: Path, bundle: Bundle) -> list[dict]:
    admin.active_bundle(data_dir, bundle.protocol)
    admin.promote(data_dir, ModelStore(data_dir / "models").publish(bundle.files()).name)
    scene, (bodies, query) = usual_scene(bundle.protocol), _probes(bundle.protocol)
    with Identifier(data_dir, provider="cpu") as identifier:
        for device in range(ENROLLED):
            samples = scene.record(device, 0, 20, scene.address(device)).samples
            identifier.enroll(f"{bundle.protocol}-{device}", samples, force=True, **query)
        return identifier.scan(b"".join(bodies), classify=True, **query)


def _alike(one: dict, other: dict) -> bool:
    """The label is not compared: a head with next to no training has classes that tie."""
    scores = [[candidate["score"] for candidate in verdict["candidates"]] for verdict in (one, other)]
    sureness = [(verdict["classification"] or {}).get("probability", 0) for verdict in (one, other)]
    return (
        all(one[field] == other[field] for field in ("decision", "device_id", "reason"))
        and np.allclose(*scores, rtol=PARITY_TOLERANCE, atol=SCORE_TOLERANCE)
        and np.allclose(*sureness, atol=0.01)
    )


def _load(port: int, bodies: list[bytes], query: dict[str, object], seconds: float) -> np.ndarray:
    """Post whole frames to `/identify` from many connections, and return each one's wait in seconds."""
    stop, headers = time.perf_counter() + seconds, RAW | {"authorization": f"Bearer {ADMIN_KEY}"}

    def post(first: int) -> list[float]:
        waits: list[float] = []
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            while (started := time.perf_counter()) < stop:
                body = bodies[(first + len(waits)) % len(bodies)]
                connection.request("POST", f"/identify?classify=true&{urlencode(query)}", body, headers)
                reply = connection.getresponse()
                if (text := reply.read()) and reply.status != 200:
                    raise SystemExit(f"/identify answered {reply.status}: {text!r}")
                waits.append(time.perf_counter() - started)
        return waits

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return np.concatenate(list(pool.map(post, range(CONNECTIONS))))


def main(
    quick: Annotated[bool, typer.Option("--quick", help="Narrow networks and short loads, as in CI")] = False,
) -> None:
    """Check parity, and time the starters, the papers' networks, training and the service on each processor."""
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory(prefix="rffi-gpu-") as folder:
        run = Run(Path(folder), quick)
        print_table("Training", ["recipe", "on", "ms a step", "loss"], run.training())
        batches = (f"µs a burst, of {size}" for size in run.batches)
        print_table("Networks", ["network", "on", "difference from the CPU's", *batches], run.networks())
        head = ["model", "on", "verdicts as the CPU's", "requests a second", "p50, ms", "p99, ms"]
        print_table(f"The service, with {CONNECTIONS} connections", head, run.services())
    raise typer.Exit(int(run.faults > 0))


if __name__ == "__main__":
    typer.run(main)

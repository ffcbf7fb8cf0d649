"""Long captures, large galleries and data sets, and what a start costs."""

import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.reliability.load import memory_mb
from benchmarks.speed.load import PINNED, Row, family_seconds, interleaved, rates, ratio, seconds_of
from benchmarks.speed.rig import ENROLMENT_BURSTS, FRAME_SCENES, NAMES, Rig, frames, probes, scan_capture, server_of
from rffi_inference.enrolment import Enrolment, StoredBurst
from rffi_inference.model import Model
from rffi_matching.fingerprints import Fingerprints
from rffi_radio.front_end import FrontEndSpec
from rffi_radio.simulator.dataset import write_recording
from rffi_radio.simulator.scene import usual_scene
from rffi_service.admin import data_folder as admin
from rffi_service.config import Config
from rffi_service.database.enrolments import add_enrolment
from rffi_training.data.loading import Source
from tests.service.harness import ServiceProcess, recording

GALLERIES = (100, 1000, 10_000)
SIMULATED = 500  # devices, from which those of the galleries are made


class Cost(NamedTuple):
    seconds: float
    added_mb: float  # at the peak


def capture(rig: Rig) -> Iterator[Row]:
    for protocol, what, target in (
        ("wifi", "Wi-Fi, 20 MS/s ci16, 1,000 frames a second", 2),
        ("lora", "LoRa SF7, 1 MS/s cu8, 2 frames a second", 120),
    ):
        scan = partial(scan_capture, rig.service(protocol).api, protocol, 160, decode=True)
        signal_s, pid = scan(), rig.service().process.pid
        before_s, took_s = family_seconds(pid), median(seconds_of(scan) for _ in range(rig.rounds))
        busy_s = (family_seconds(pid) - before_s) / rig.rounds
        detail = f"{signal_s:g} s of signal in {took_s:.2f} s; {signal_s / busy_s:.3g}x by the server's processor time"
        yield Row(f"decoded `/scan` of a capture against real time: {what}", signal_s / took_s, "x", detail, target)


def start(rig: Rig) -> Iterator[Row]:
    rig.service(*NAMES)
    starts = []
    for _ in range(rig.rounds):
        with ExitStack() as stack:
            service = ServiceProcess(rig.data_dir, prefix=PINNED)
            starts.append(seconds_of(stack.enter_context, service))
            if len(starts) == rig.rounds:
                for protocol in NAMES:
                    rig.load(probes(protocol), server_of(service))()
            peak_mb = memory_mb(service, "VmHWM")
    yield Row("ready to serve", median(starts), " s", "warm cache, both protocols", at_most=5)
    yield Row("resident memory of a worker", peak_mb, " MB", "its peak, after load on both protocols", at_most=400)


def memory(rig: Rig) -> Iterator[Row]:
    """The first start has an empty cache of kernels, which the second finds full."""
    folder = _gallery_of(rig.folder, GALLERIES[-1])
    for which in ("its first start", "a later start"):
        with ExitStack() as stack:
            service = ServiceProcess(folder, prefix=PINNED, NUMBA_CACHE_DIR=str(rig.folder / "kernels"))
            start_s = seconds_of(stack.enter_context, service)
            for scene in FRAME_SCENES.values():
                frames(scene).send(server_of(service), "/identify", 3 * rig.seconds)
            detail = f"after load on both protocols; peak {memory_mb(service, 'VmHWM')} MB; ready in {start_s:.1f} s"
            yield Row(
                f"a worker's memory with 10,000 devices, on {which}", memory_mb(service), " MB", detail, at_most=450
            )


def gallery(rig: Rig) -> Iterator[Row]:
    rig.service()  # a first start compiles the kernels
    with ExitStack() as stack:
        services = [ServiceProcess(_gallery_of(rig.folder, size), prefix=PINNED) for size in GALLERIES]
        starts = [seconds_of(stack.enter_context, service) for service in services]
        if any(device["state"] != "active" for device in services[0].api.get("/devices").json()["devices"]):
            raise SystemExit("some devices of the galleries are pending, so their requests would cost too little")
        yield Row("ready to serve 10,000 devices", starts[2], " s", f"{starts[1]:.1f} s for 1,000", at_most=5)
        small, middle, large = interleaved(rig.rounds, *(rig.load(probes("wifi"), server_of(s)) for s in services))
        yield Row("10,000 devices against 100: throughput", ratio(large, small), "x", rates(large, small), 0.5)
        measure = "ten times the gallery (10,000): time for a request"
        yield Row(measure, ratio(middle, large), "x", rates(large, middle), at_most=12)

        devices = count(GALLERIES[-1])

        def enrol(service: ServiceProcess) -> float:
            device = next(devices)
            sent, send = recording("wifi", device, 0, ENROLMENT_BURSTS), service.api.send_samples
            return seconds_of(lambda: send("/enroll", sent, device_id=str(device), force=True).raise_for_status())

        small, middle, large = map(median, interleaved(3 * rig.rounds, *(partial(enrol, s) for s in services)))
        detail = f"with its {ENROLMENT_BURSTS} bursts; {1e3 * middle:.0f} ms into 1,000, {1e3 * small:.0f} ms into 100"
        yield Row("enrolling one more into 10,000", 1e3 * large, " ms", detail, at_most=100)
        yield _slowest_verdict(services[-1], partial(enrol, services[-1]), 10 * rig.rounds)


def _slowest_verdict(service: ServiceProcess, enrol: Callable[[], float], enrolments: int) -> Row:
    """Verdicts are asked for one after another, while enrolments make the service learn its fleet again."""
    sent, waits = recording("wifi", 0, 1), []
    with ThreadPoolExecutor(1) as pool:
        enrolling = pool.submit(lambda: [enrol() for _ in range(enrolments)])
        while not enrolling.done():
            waits.append(1e3 * seconds_of(lambda: service.api.send_samples("/identify", sent).raise_for_status()))
        slowest_ms = 1e3 * max(enrolling.result())
    detail = f"median {median(waits):.1f} ms; slowest of {enrolments} enrolments {slowest_ms:.0f} ms"
    return Row("slowest verdict while enrolling into 10,000", max(waits), " ms", detail, at_most=100)


@cache
def _gallery_of(parent: Path, size: int) -> Path:
    """Make a data folder of Wi-Fi devices, without HTTP, which would take minutes."""
    folder, scene = parent / f"gallery-{size}", usual_scene("wifi")
    model = Model(admin.active_bundle(folder, "wifi"), "cpu")

    def fingerprints(device: int, bursts: int) -> Fingerprints:
        packets = scene.record(device, 0, bursts, scene.address(device))
        return model.fingerprint(model.front_end.analyse(packets.samples.ravel(), packets.settings), scene.settings)

    # Simulating them all would take a minute. Each lies among two that are, and has one full enrolment's scatter.
    full, some = fingerprints(0, ENROLMENT_BURSTS), Fingerprints.join(fingerprints(n, 1) for n in range(SIMULATED))
    centre, mean, pairs = some.mean(), full.mean(), np.random.default_rng(0).integers(len(some), size=(size, 2))
    stored = [StoredBurst(b"", None, time.time())] * len(full)  # only their cached fingerprints are read
    with admin.opened(Config.load(data_dir=folder)) as (database, _), database.write() as connection:
        for device, pair in enumerate(pairs):
            prints, two = full.copy(), some[pair]
            prints.values[:] += centre.values + (two.values - centre.values).sum(0) / 2**0.5 - mean.values
            prints.cfo_hz[:] += centre.cfo_hz + (two.cfo_hz - centre.cfo_hz).sum() / 2**0.5 - mean.cfo_hz
            enrolment = Enrolment(stored, prints, scene.settings, {})
            add_enrolment(connection, admin.COMMAND_LINE, str(device), enrolment, model.checksum, True, None, None)
    return folder


def tenfold(rig: Rig) -> Iterator[Row]:
    service = rig.service("wifi")
    api, (body, query) = service.api, recording("wifi", 0, 0, 10_000)  # distinct, since copies are enrolled once

    def served(call: Callable[[int], object], size: int) -> Cost:
        Path(f"/proc/{service.process.pid}/clear_refs").write_text("5")  # forgets the peak so far
        before = memory_mb(service)
        return Cost(seconds_of(call, size), memory_mb(service, "VmHWM") - before)

    def post(path: str, bursts: int, **options: object) -> None:
        api.send_samples(path, (body[: len(body) // 10_000 * bursts], query), **options).raise_for_status()

    def enrol(bursts: int) -> Cost:
        cost = served(partial(post, "/enroll", device_id="newcomer", force=True), bursts)
        api.delete("/devices/newcomer").raise_for_status()
        return cost

    scan_capture(api, "wifi", 1)
    for what, run, size in (
        ("the capture to `/scan` (320 MB)", partial(served, partial(scan_capture, api, "wifi")), 32),
        ("the bursts to `/identify` (10,000)", partial(served, partial(post, "/identify")), 1000),
        ("the bursts to `/enroll` (10,000)", enrol, 1000),
        ("the data set for training to read (40,000 bursts)", partial(_read_data_set, rig.folder), 4000),
    ):
        yield _tenfold_row(what, *interleaved(rig.rounds, partial(run, size), partial(run, 10 * size)))


def _tenfold_row(what: str, small: Sequence[Cost], large: Sequence[Cost]) -> Row:
    (small_s, large_s), (small_mb, large_mb) = np.transpose([np.median(small, 0), np.median(large, 0)])
    detail = f"{large_s:.2f} against {small_s:.3f} s; {large_mb:.0f} against {small_mb:.0f} MB added"
    return Row(f"ten times {what}", large_s / small_s, "x", detail, at_most=12)


def _read_data_set(parent: Path, bursts: int) -> Cost:
    """From SigMF files, through the front end, to the table that training draws its batches from."""
    folder = parent / f"data-set-{bursts}"
    if not folder.exists():
        packets = usual_scene("wifi").record(0, 0, 200)
        for device in range(bursts // 200):
            write_recording(folder / str(device), packets, str(device), "day")

    def read() -> None:
        with TemporaryDirectory() as cache:
            Source(folder).table(FrontEndSpec(protocol="wifi"), Path(cache, "tables"))

    seconds = seconds_of(read)
    tracemalloc.start()
    read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Cost(seconds, peak / 1e6)
